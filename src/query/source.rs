//! A file or stdin, as text that can be read more than once.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::Compression;
use flate2::read::{GzEncoder, MultiGzDecoder};

/// More than this of a pipe goes to a temporary file.
const PIPE_MEMORY_BYTES: usize = 16 << 20;
/// The encoding and the format are decided on this much.
pub const HEAD_BYTES: u64 = 256 << 10;
const LONG_BYTES: u64 = 4 << 20;
const BUFFER_BYTES: usize = 64 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

trait Rewindable: Read + Seek + Send {}
impl<T: Read + Seek + Send> Rewindable for T {}

pub struct DataFile {
    /// As it was typed.
    pub path: String,
    pub modified: SystemTime,
    bytes: Box<dyn Rewindable>,
    /// The path in `/proc` by which a regular file can be opened again.
    descriptor: Option<String>,
    /// Fixed at the start, so that every reading of a growing log sees the same rows.
    size: u64,
    encoding: &'static Encoding,
    has_byte_order_mark: bool,
    is_gzipped: bool,
    /// Says which encoding was detected, if that is not UTF-8.
    pub guess: Option<String>,
}

impl DataFile {
    pub fn open(path: &Path, stated: Option<&'static Encoding>) -> Result<Self> {
        let (mut modified, mut descriptor) = (SystemTime::now(), None);
        let mut bytes = if path == "-" {
            spool(io::stdin())?
        } else {
            let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
            let metadata = file.metadata()?;
            ensure!(!metadata.is_dir(), "{} is a directory; name a file in it", path.display());
            modified = metadata.modified()?;
            // Files in /proc claim to be empty.
            if metadata.is_file() && metadata.len() > 0 {
                descriptor = Some(format!("/proc/self/fd/{}", file.as_raw_fd()));
                Box::new(file)
            } else {
                spool(file)?
            }
        };
        let size = bytes.seek(io::SeekFrom::End(0))?;
        let path = if path == "-" { "stdin".to_owned() } else { path.display().to_string() };
        let (has_byte_order_mark, is_gzipped) = (false, false);
        let mut source = Self {
            path,
            modified,
            bytes,
            descriptor,
            size,
            encoding: UTF_8,
            has_byte_order_mark,
            is_gzipped,
            guess: None,
        };
        source.is_gzipped = source.head()?.starts_with(&GZIP_MAGIC);
        let head = source.head()?;
        let marked = Encoding::for_bom(&head).map(|(encoding, _)| encoding);
        source.has_byte_order_mark = marked.is_some();
        source.encoding = marked.or(stated).unwrap_or_else(|| detected(&head));
        source.guess = (marked.or(stated).is_none() && source.encoding != UTF_8)
            .then(|| format!("the text is read as {}; --encoding names another", source.encoding.name()));
        Ok(source)
    }

    /// The same bytes with a position of their own, if the file is long enough to be worth a second thread.
    pub fn reopen_if_long(&self) -> Option<Self> {
        let file = File::open(self.descriptor.as_ref().filter(|_| self.size > LONG_BYTES)?).ok()?;
        Some(Self {
            bytes: Box::new(file),
            descriptor: None,
            path: self.path.clone(),
            guess: self.guess.clone(),
            ..*self
        })
    }

    fn head(&mut self) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        let read = self.unpacked()?.take(HEAD_BYTES).read_to_end(&mut head);
        read.with_context(|| format!("cannot read {}", self.path))?;
        Ok(head)
    }

    fn unpacked(&mut self) -> io::Result<Box<dyn Read + '_>> {
        self.bytes.rewind()?;
        let raw = self.bytes.by_ref().take(self.size);
        Ok(if self.is_gzipped { Box::new(MultiGzDecoder::new(raw)) } else { Box::new(raw) })
    }

    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The stem and the lower-case extension, with `.gz` left out.
    pub fn stem_and_extension(&self) -> (&str, String) {
        let name = self.file_name().trim_end_matches(".gz");
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        (stem, extension.to_lowercase())
    }

    /// UTF-8, from the start.
    pub fn text(&mut self) -> io::Result<impl BufRead> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(self.encoding)).bom_override(true).strip_bom(true);
        Ok(BufReader::with_capacity(BUFFER_BYTES, decoder.build(self.unpacked()?)))
    }

    /// All of the text, provided that [`Self::encode`] makes the same bytes of it again.
    pub fn lossless_text(&mut self) -> Result<String> {
        let (text, mut bytes) = (io::read_to_string(self.text()?)?, Vec::new());
        self.unpacked()?.read_to_end(&mut bytes)?;
        ensure!(
            self.encode(&text).is_ok_and(|encoded| encoded == bytes),
            "not all of {} is {}, so its bytes could not be kept; name its encoding with --encoding",
            self.path,
            self.encoding.name()
        );
        Ok(text)
    }

    /// In the file's own encoding, with its byte order mark.
    pub fn encode(&self, text: &str) -> Result<Vec<u8>> {
        let mark = if self.has_byte_order_mark { "\u{feff}" } else { "" };
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            let to_bytes = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(mark.encode_utf16().chain(text.encode_utf16()).flat_map(to_bytes).collect());
        }
        let (bytes, _, is_lossy) = self.encoding.encode(text);
        let (path, name) = (&self.path, self.encoding.name());
        ensure!(
            !is_lossy,
            "{path} is {name}, which lacks a character of the new text; convert it with iconv first"
        );
        Ok([mark.as_bytes(), &bytes].concat())
    }

    /// The bytes of a file like this one that holds `text`.
    pub fn pack(&self, text: &str) -> Result<Vec<u8>> {
        let (bytes, mut packed) = (self.encode(text)?, Vec::new());
        if !self.is_gzipped {
            return Ok(bytes);
        }
        GzEncoder::new(&bytes[..], Compression::default()).read_to_end(&mut packed)?;
        Ok(packed)
    }

    /// How far the last reading got, from 0 to 1.
    pub fn share_read(&mut self) -> io::Result<f64> {
        Ok(self.bytes.stream_position()? as f64 / self.size as f64)
    }
}

fn detected(head: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(head, false);
    detector.guess(None, Utf8Detection::Allow)
}

fn spool(mut pipe: impl Read) -> Result<Box<dyn Rewindable>> {
    let mut copy = tempfile::spooled_tempfile(PIPE_MEMORY_BYTES);
    io::copy(&mut pipe, &mut copy)
        .context("cannot keep a copy of the input; name a file, or set TMPDIR to a directory with space")?;
    Ok(Box::new(copy))
}
