//! Notices when another process changes a path that the running action has changed too.
//!
//! inotify does not say who caused an event. But each of the task's own calls is seen beforehand, so
//! its events are expected, and any other is someone else's. A call can fail, calls can overtake each
//! other, and the kernel merges equal events, so an expectation is given up only once /proc shows that
//! it cannot be met.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::mem::{self, MaybeUninit};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::intent::Intent;
use crate::executor::effects::Effects;
use crate::executor::effects::path::{RawPath, bytes_of};
use crate::executor::effects::state::{Timestamp, timestamp_of};
use crate::executor::processes;

const EVENTS: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::MOVE_SELF)
    .union(WatchFlags::DELETE);
/// A call that was let through this long ago has been made.
const BRIEFLY: Timestamp = 50_000_000;

#[derive(Default)]
pub struct OtherWriters {
    /// It lasts as long as the executor, because closing one takes milliseconds.
    inotify: Option<OwnedFd>,
    watches: BTreeMap<RawPath, i32>,
    directories: HashMap<i32, RawPath>,
    expected: HashMap<RawPath, Expected>,
    /// The paths for which more may be expected than can come.
    doubtful: HashSet<RawPath>,
    /// The process whose call is being answered.
    pub caller: Option<i32>,
    /// The last opener that was found to have exited.
    exited: Option<i32>,
    /// Between the two events of a rename: the old name, and the descriptors that may be open on it.
    moving: Option<(PathBuf, u16)>,
    /// The old name, by the new one, of each rename whose events are still to come.
    renamed_from: HashMap<RawPath, RawPath>,
    /// The paths that have been disturbed since that was last asked.
    news: Vec<RawPath>,
    findings: OtherWrites,
}

#[derive(Default)]
pub struct OtherWrites {
    /// A directory that someone else has moved, with paths of the task's in it.
    pub moved: Option<RawPath>,
    /// Events were lost, or a directory could not be watched.
    pub is_incomplete: bool,
}

#[derive(Default)]
struct Expected {
    closes: u16,
    /// One of them will not come under this name, which the file is about to lose.
    loses_a_close: bool,
    creations: u16,
    renames_and_removals: u16,
    /// Those of them that come only if another call has overtaken theirs.
    unlikely: u16,
    /// It is truncated or given a time, which needs no descriptor.
    modifications: bool,
    last_call: Timestamp,
    opener: Option<i32>,
}

impl OtherWriters {
    /// False if the directory is not there.
    pub fn watch(&mut self, directory: &Path) -> bool {
        if self.watches.contains_key(bytes_of(directory)) {
            return true;
        }
        self.inotify =
            self.inotify.take().or_else(|| inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok());
        let flags = EVENTS | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW | WatchFlags::EXCL_UNLINK;
        match self.inotify.as_ref().map(|inotify| inotify::add_watch(inotify, directory, flags)) {
            Some(Ok(watch)) => self.name(watch, RawPath::new(directory)),
            Some(Err(Errno::NOENT | Errno::NOTDIR)) => return false,
            Some(Err(_)) | None => self.findings.is_incomplete = true,
        }
        true
    }

    fn name(&mut self, watch: i32, directory: RawPath) {
        if let Some(former) = self.directories.insert(watch, directory.clone()) {
            self.watches.remove(&former);
        }
        self.watches.insert(directory, watch);
    }

    /// A call that `is_likely` succeeds as things stand.
    pub fn expect(&mut self, path: &RawPath, intent: Intent, is_likely: bool) {
        let expected = self.expected.entry(path.clone()).or_default();
        match intent {
            Intent::Open { .. } | Intent::Create { opens: true } => {
                (expected.opener, expected.last_call) = (self.caller, timestamp_of(SystemTime::now()));
                expected.closes = expected.closes.saturating_add(1);
                self.doubtful.insert(path.clone());
            }
            Intent::Create { opens: false } => expected.creations = expected.creations.saturating_add(1),
            Intent::Remove | Intent::Replace | Intent::MoveAway => {
                expected.loses_a_close =
                    expected.closes > 0 && expected.opener.is_some_and(|pid| holds(pid, path) == Some(true));
                expected.renames_and_removals = expected.renames_and_removals.saturating_add(1);
                if !is_likely {
                    (expected.unlikely, expected.last_call) =
                        (expected.unlikely.saturating_add(1), timestamp_of(SystemTime::now()));
                }
                if !is_likely || expected.closes > 0 {
                    self.doubtful.insert(path.clone());
                }
            }
            Intent::Truncate | Intent::SetTimes => expected.modifications |= expected.closes == 0,
            Intent::Adjust => {}
        }
    }

    /// A file has its new name before the kernel reports the rename, so a write may be reported under that first.
    pub fn expect_rename(&mut self, from: &Path, to: &Path) {
        self.renamed_from.insert(RawPath::new(to), RawPath::new(from));
    }

    /// For a file below a directory that is renamed.
    pub fn carry_over(&mut self, from: &Path, to: &RawPath) {
        let closes = self.expected.get(bytes_of(from)).map_or(0, |expected| expected.closes);
        self.add_closes(to, closes);
    }

    fn add_closes(&mut self, path: &RawPath, closes: u16) {
        let expected = self.expected.entry(path.clone()).or_default();
        expected.closes = expected.closes.saturating_add(closes);
        if closes > 0 {
            self.doubtful.insert(path.clone());
        }
    }

    /// Notices if the close that was taken for the task's was not, since the task still has the file open.
    pub fn check_last_close(&mut self, path: &Path) {
        let expected =
            self.expected.get_mut(bytes_of(path)).filter(|it| it.closes == 0 && it.opener != self.exited);
        let Some(expected) = expected else { return };
        match expected.opener.and_then(|pid| holds(pid, path)) {
            None => self.exited = expected.opener,
            Some(false) => {}
            Some(true) => {
                expected.closes = 1;
                self.news.push(RawPath::new(path));
            }
        }
    }

    /// Gives up the expectations that cannot be met any more.
    pub fn let_lapse(&mut self) {
        let long_ago = timestamp_of(SystemTime::now()) - BRIEFLY;
        self.doubtful
            .retain(|path| self.expected.get(path).is_some_and(|it| it.closes > 0 || it.unlikely > 0));
        // On a loaded machine, an opener can wait that long for its turn.
        let is_busy = |pid| processes::Process::read(pid).is_some_and(|process| process.is_busy);
        let is_due = |path: &RawPath| {
            self.expected
                .get(path)
                .is_some_and(|it| it.last_call < long_ago && !it.opener.is_some_and(is_busy))
        };
        let due: Vec<_> = self.doubtful.extract_if(is_due).collect();
        if due.is_empty() {
            return;
        }
        // A process that is closed to us may have any of them open.
        let own = processes::families(|_| true).into_iter().map(|process| open_for_writing(process.pid));
        let Some(own) = own.collect::<Option<Vec<_>>>() else { return self.doubtful.extend(due) };
        let open: HashSet<_> = own.into_iter().flatten().collect();
        // After the look, so that whatever has been closed by then has been counted.
        self.read_events();
        for path in due {
            let Some(expected) = self.expected.get_mut(&path) else { continue };
            expected.renames_and_removals =
                expected.renames_and_removals.saturating_sub(mem::take(&mut expected.unlikely));
            if !open.contains(&*path) {
                expected.closes = 0;
            }
        }
    }

    /// Takes in the events so far.
    pub fn read_events(&mut self) {
        let Some(inotify) = self.inotify.take() else { return };
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let (mut events, mut taken) = (inotify::Reader::new(&inotify, &mut buffer), 0);
        while let Ok(event) = events.next() {
            self.take_in(
                event.wd(),
                event.events(),
                event.file_name().map(|name| OsStr::from_bytes(name.to_bytes())),
            );
            taken += 1;
            // So few cannot have filled the buffer, and another read would find nothing.
            if events.is_buffer_empty() && mem::take(&mut taken) < 32 {
                break;
            }
        }
        self.inotify = Some(inotify);
    }

    pub fn newly_disturbed(&mut self) -> Vec<RawPath> {
        mem::take(&mut self.news)
    }

    fn take_in(&mut self, watch: i32, event: ReadFlags, name: Option<&OsStr>) {
        self.findings.is_incomplete |= event.contains(ReadFlags::QUEUE_OVERFLOW);
        let Some(directory) = self.directories.get(&watch).cloned() else { return };
        let Some(name) = name else { return self.take_in_about_itself(watch, event, directory) };
        let path = directory.join(name);
        if event.contains(ReadFlags::MOVED_FROM) {
            self.moving = Some((path.clone(), self.expected.get(bytes_of(&path)).map_or(0, |it| it.closes)));
        }
        let arrived = event.contains(ReadFlags::MOVED_TO).then(|| self.moving.take()).flatten();
        let Some((key, expected)) = self.expected.get_key_value(bytes_of(&path)) else { return };
        let (key, had_closes) = (key.clone(), expected.closes);
        let is_early_write =
            event.intersects(ReadFlags::MODIFY | ReadFlags::CLOSE_WRITE) && expected.renames_and_removals > 0;
        let former = if arrived.is_some() {
            self.renamed_from.remove(&key)
        } else {
            self.renamed_from.get(&key).cloned()
        };
        let mut explains = |path: &RawPath| self.expected.get_mut(path).is_some_and(|it| it.explains(event));
        if !explains(&key) && !former.is_some_and(|former| is_early_write && explains(&former)) {
            self.news.push(key.clone());
        }
        match arrived {
            Some((from, _)) if event.contains(ReadFlags::ISDIR) => self.follow_directory(&from, &path),
            Some((_, closes)) => self.add_closes(&key, closes),
            // It may have been two closes.
            None if event.contains(ReadFlags::CLOSE_WRITE) && had_closes > 1 => _ = self.doubtful.insert(key),
            None => {}
        }
    }

    fn take_in_about_itself(&mut self, watch: i32, event: ReadFlags, directory: RawPath) {
        if event.contains(ReadFlags::IGNORED) {
            self.directories.remove(&watch);
            if self.watches.get(&directory) == Some(&watch) {
                self.watches.remove(&directory);
            }
        } else if event.contains(ReadFlags::MOVE_SELF) && !self.expected.contains_key(&directory) {
            self.findings.moved = Some(directory);
        }
    }

    fn follow_directory(&mut self, from: &Path, to: &Path) {
        let below =
            self.watches.range(RawPath::new(from.join(""))..).take_while(|(path, _)| path.starts_with(from));
        let moved = self.watches.get_key_value(bytes_of(from)).into_iter().chain(below);
        let moved = moved.filter_map(|(path, watch)| {
            Some((*watch, to.iter().chain(path.strip_prefix(from).ok()?).collect()))
        });
        for (watch, path) in moved.collect::<Vec<(_, PathBuf)>>() {
            self.name(watch, RawPath::new(path));
        }
    }

    /// While the task has a file open, the writes of a service that holds it open too look like its own.
    pub fn check_holders(&mut self, effects: &Effects) {
        let was_long_open = |(path, expected): (&RawPath, &Expected)| {
            let (before, after) = effects.of(path)?.sides();
            let after = after.filter(|after| before.is_some_and(|before| before.inode == after.inode))?;
            (expected.opener.is_some() && after.modified > expected.last_call + BRIEFLY).then(|| path.clone())
        };
        let long_open: HashSet<_> = self.expected.iter().filter_map(was_long_open).collect();
        let processes = if long_open.is_empty() { Vec::new() } else { processes::all() };
        let held = processes.into_iter().filter_map(|process| open_for_writing(process.pid)).flatten();
        self.news.extend(held.filter_map(|path| long_open.get(bytes_of(&path)).cloned()));
    }

    /// Ends the action.
    pub fn finish(&mut self) -> OtherWrites {
        let Self { inotify, directories, findings, .. } = mem::take(self);
        if let Some(inotify) = &inotify {
            directories.keys().for_each(|watch| _ = inotify::remove_watch(inotify, *watch));
        }
        self.inotify = inotify;
        findings
    }
}

impl Expected {
    /// Whether the event is the task's, which uses up that expectation.
    fn explains(&mut self, event: ReadFlags) -> bool {
        let spend = |count: &mut u16| mem::replace(count, count.saturating_sub(1)) > 0;
        if event.contains(ReadFlags::MODIFY) {
            self.closes > 0 || self.modifications || event.contains(ReadFlags::ISDIR)
        } else if event.contains(ReadFlags::CREATE) {
            self.closes > 0 || spend(&mut self.creations)
        } else if event.contains(ReadFlags::CLOSE_WRITE) {
            self.loses_a_close = false;
            spend(&mut self.closes)
        } else {
            self.closes = self.closes.saturating_sub(mem::take(&mut self.loses_a_close).into());
            let is_expected = spend(&mut self.renames_and_removals);
            self.unlikely = self.unlikely.min(self.renames_and_removals);
            is_expected
        }
    }
}

/// Whether a process has the path open for writing. None if it has exited.
fn holds(pid: i32, path: &Path) -> Option<bool> {
    Some(open_for_writing(pid)?.iter().any(|open| open == path))
}

/// None if that cannot be seen. The mode of each link in /proc is that of its descriptor.
fn open_for_writing(pid: i32) -> Option<Vec<PathBuf>> {
    let links = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten();
    let links = links.filter(|link| link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0));
    let read = links
        .map(|link| fs::read_link(link.path()))
        .filter(|it| !it.as_ref().is_err_and(|it| it.kind() == ErrorKind::NotFound));
    read.collect::<Result<_, _>>().ok()
}
