//! Puts an overlay view's mounts together, in the mounter's namespace.
//!
//! They are staged in scratch space, so that every real path stays in sight until the end.

use std::collections::VecDeque;
use std::ffi::CString;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{CWD, Mode, OFlags};
use rustix::mount::{self, MountFlags, MoveMountFlags, OpenTreeFlags};

use super::failure::failure;
use super::mounts::Mounts;
use super::parts::{Part, Parts};
use super::stand_in::{DirectoryCopier, Hole};
use super::{entries, upper};
use crate::executor::rehearsal::confine::HARMLESS_DEVICES;
use crate::executor::sys;

const STAGE: &str = "view";
/// Their files are the kernel's, or devices.
const SYSTEM: [&str; 3] = ["/proc", "/sys", "/dev"];

pub struct Assembly<'a> {
    mounts: &'a Mounts,
    pub parts: Parts,
    /// Names the directories in scratch space.
    count: usize,
}

impl<'a> Assembly<'a> {
    /// Starts from the real tree, read-only. The current directory is then the scratch space.
    pub fn start(mounts: &'a Mounts, budget: u64) -> io::Result<Self> {
        sys::freeze_mounts().map_err(|error| failure("mounts cannot be made read-only", error))?;
        let real = clone_tree(Path::new("/")).map_err(|error| failure("mounts cannot be cloned", error))?;
        upper::enter(budget)?;
        fs::create_dir(STAGE)?;
        attach(real, Path::new(STAGE))?;
        Ok(Self { mounts, parts: Parts::default(), count: 0 })
    }

    /// Makes `top` a layer, and as much as can be of what is mounted below it. The rest is frozen.
    pub fn cover(&mut self, top: &Path, anchors: &[PathBuf]) -> io::Result<Result<(), io::Error>> {
        let mut stand_ins = DirectoryCopier::new(self.mounts, anchors);
        let mut holes = match self.add_layer(top, &mut stand_ins) {
            Ok(holes) => VecDeque::from(holes),
            Err(refusal) => return Ok(Err(refusal)),
        };
        while let Some(Hole { path, is_directory }) = holes.pop_front() {
            if is_directory
                && !self.mounts.is_remote(&path)
                && let Ok(inner) = self.add_layer(&path, &mut stand_ins)
            {
                holes.extend(inner);
                continue;
            }
            match self.bind(&path, is_directory) {
                // Other people go on working.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    fs::remove_dir(staged(&path)).or_else(|_| fs::remove_file(staged(&path)))?;
                }
                bound => bound.map_err(|error| failure(&path.to_string_lossy(), error))?,
            }
        }
        Ok(Ok(()))
    }

    /// Puts the view on top of `/`, where a process that enters the namespace starts.
    pub fn finish(self) -> io::Result<Parts> {
        if self.parts.at(Path::new("/dev")) == Some(Part::Frozen) {
            for device in HARMLESS_DEVICES.map(Path::new).into_iter().filter(|device| device.exists()) {
                mount::mount_bind(device, staged(device))?;
            }
        }
        mount::mount_move(STAGE, "/")?;
        Ok(self.parts)
    }

    /// Whether no path leads to a real FIFO. One in a layer has a pipe of its own.
    pub fn hides_real_fifos(&self) -> bool {
        let root = Path::new("/");
        let is_fifo = |entry: fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_fifo());
        let may_hold_one = |(path, part): (&Path, Part)| {
            part == Part::Frozen && !is_system(path) && (self.mounts.is_remote(path) || path.is_dir())
        };
        self.parts.at(root) == Some(Part::Layer)
            && !self.parts.within(root).any(may_hold_one)
            && fs::read_dir("/dev").is_ok_and(|entries| !entries.flatten().any(is_fifo))
    }

    fn add_layer(&mut self, directory: &Path, stand_ins: &mut DirectoryCopier) -> io::Result<Vec<Hole>> {
        if is_system(directory) {
            return Err(io::Error::other("it holds no ordinary files"));
        }
        entries::require_ordinary_files(directory)?;
        self.count += 1;
        let scratch = PathBuf::from(format!("upper{}", self.count));
        let mut holes = Vec::new();
        if self.mounts.below(directory).next().is_none() {
            overlay(directory, &scratch, Path::new(&format!("work{}", self.count)))?;
        } else {
            holes = stand_ins.make(directory, &scratch)?;
            mount::mount_bind(scratch, staged(directory))?;
        }
        self.parts.0.insert(directory.to_owned(), Part::Layer);
        Ok(holes)
    }

    /// Landlock lets commands open all that lies below a layer, so the mount has to keep them from devices.
    fn bind(&mut self, path: &Path, is_directory: bool) -> io::Result<()> {
        let tree = clone_tree(path)?;
        sys::forbid_devices(tree.as_fd())?;
        attach(tree, &staged(path))?;
        let is_file = !is_directory && path.is_file() && entries::require_ordinary_files(path).is_ok();
        self.parts.0.insert(path.to_owned(), if is_file { Part::Borrowed } else { Part::Frozen });
        Ok(())
    }
}

fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|system| path == Path::new(system))
}

fn staged(real: &Path) -> PathBuf {
    Path::new(STAGE).iter().chain(real.iter().skip(1)).collect()
}

fn clone_tree(path: &Path) -> io::Result<impl AsFd + use<>> {
    let whole = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::AT_RECURSIVE;
    let as_it_is = OpenTreeFlags::AT_NO_AUTOMOUNT | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    Ok(mount::open_tree(CWD, path, whole | as_it_is | OpenTreeFlags::OPEN_TREE_CLOEXEC)?)
}

fn attach(tree: impl AsFd, place: &Path) -> io::Result<()> {
    Ok(mount::move_mount(tree, "", CWD, place, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

fn overlay(directory: &Path, upper: &Path, work: &Path) -> io::Result<()> {
    // By descriptor, so that no character of the path needs escaping.
    let handle = rustix::fs::open(directory, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let lower = format!("/proc/self/fd/{}", handle.as_raw_fd());
    fs::create_dir(upper)?;
    fs::create_dir(work)?;
    upper::register(directory, upper)?;
    // The top of an overlay has the attributes of its upper layer.
    entries::copy_attributes(upper, &fs::File::from(handle.try_clone()?).metadata()?)?;
    let (upper, work, rest) = (upper.display(), work.display(), upper::OVERLAY_OPTIONS);
    let options = CString::new(format!("lowerdir={lower},upperdir={upper},workdir={work},{rest}"))?;
    Ok(mount::mount("overlay", staged(directory), "overlay", MountFlags::empty(), &*options)?)
}
