//! The view of any size: new user and mount namespaces, in which overlays cover the file system.
//!
//! A short-lived mounter makes them, since the keeper has to stay outside. Only the keeper's
//! descriptors hold them then, so the kernel frees everything when the keeper dies.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use nix::sched::{CloneFlags, unshare};
use rustix::fs::{Access, Mode, OFlags, access};
use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, getegid, geteuid, waitpid};
use serde::{Deserialize, Serialize};

use super::assembly::Assembly;
use super::failure::failure;
use super::mounts::Mounts;
use super::parts::{Part, Parts};
use super::places::{has_foreign_owner, temporary_directories};
use super::private::PrivateView;
use super::space::ScratchSpace;
use super::upper::UpperLayers;
use crate::executor::channel::Channel;
use crate::executor::sys;
use crate::protocol::rehearsal::ViewKind;

/// Each of the mounter's two steps ends in one.
type Step<T> = Result<T, String>;

/// What the mounter is to cover.
#[derive(Serialize, Deserialize)]
struct Plan {
    keeps_owners: bool,
    /// Outer ones first.
    tops: Vec<OsString>,
    /// Without a layer for this, a copy is the better view.
    required: Option<OsString>,
}

/// What the mounter has put in place, as [`PrivateView`] lists it.
#[derive(Serialize, Deserialize)]
struct Mounted {
    parts: Vec<(OsString, Part)>,
    hides_real_fifos: bool,
}

pub fn open(workdir: &Path, project: &Path) -> io::Result<PrivateView> {
    let mounts = Mounts::read();
    let (ours, theirs) = Channel::pair()?;
    let mut ours = Some(ours);
    // Each side closes the other's end, so as to notice its death.
    let mounter = sys::fork(|| {
        ours = None;
        let _ = mount(theirs, &mounts);
    })?;
    let view = direct(ours.ok_or(Errno::BADF)?, mounter, workdir, project, mounts);
    waitpid(Some(mounter), WaitOptions::empty())?;
    view
}

fn direct(
    mut mounter: Channel,
    pid: Pid,
    workdir: &Path,
    project: &Path,
    mounts: Mounts,
) -> io::Result<PrivateView> {
    mounter.receive::<Step<()>>()?.map_err(io::Error::other)?;
    let keeps_owners = map_ids(pid).map_err(|error| failure("the user cannot be mapped", error))?;
    mounter.send(&plan(workdir, project, keeps_owners))?;
    let Mounted { parts, hides_real_fifos } = mounter.receive::<Step<_>>()?.map_err(io::Error::other)?;
    let Ok([user, namespace, root, upper]) = <[OwnedFd; 4]>::try_from(mounter.take_descriptors()) else {
        return Err(io::Error::other("no descriptor is free"));
    };
    Ok(PrivateView {
        kind: ViewKind::Overlay,
        workdir: workdir.to_owned(),
        project: project.to_owned(),
        parts: Parts(parts.into_iter().map(|(path, part)| (path.into(), part)).collect()),
        mounts,
        keeps_owners,
        hides_real_fifos,
        unsettled: BTreeSet::new(),
        namespaces: vec![user, namespace],
        upper_layers: UpperLayers::if_without_xattrs(&upper)?,
        space: ScratchSpace::all_of(upper),
        root,
        scratch: None,
    })
}

/// An overlay cannot change what lies below a directory whose owner is not mapped. So without the
/// other users, each tree in which this one can write gets its own.
fn plan(workdir: &Path, project: &Path, keeps_owners: bool) -> Plan {
    let shared = ["/var/tmp", "/dev/shm"].map(PathBuf::from);
    let own = env::home_dir().into_iter().chain(env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from));
    let mut tops: Vec<_> = own.chain(shared).filter_map(|path| path.canonicalize().ok()).collect();
    tops.extend(temporary_directories().chain([project, workdir].map(Path::to_owned)));
    let is_writable = |path: &Path| access(path, Access::WRITE_OK).is_ok();
    if keeps_owners {
        tops.push("/".into());
    } else {
        let user = (geteuid().as_raw(), getegid().as_raw());
        let is_own = |path: &&Path| fs::metadata(path).is_ok_and(|it| (it.uid(), it.gid()) == user);
        let highest = |top: &PathBuf| top.ancestors().take_while(is_own).last().unwrap_or(top).to_owned();
        let higher: Vec<_> = tops.iter().map(highest).collect();
        tops.extend(higher);
        tops.retain(|top| is_writable(top));
    }
    tops.sort();
    tops.dedup();
    let required = is_writable(workdir).then(|| workdir.into());
    Plan { keeps_owners, tops: tops.into_iter().map(Into::into).collect(), required }
}

/// Maps every id to itself, and returns true. Without the right to, it maps only our own.
fn map_ids(pid: Pid) -> io::Result<bool> {
    let mut is_whole = true;
    for (file, own) in [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())] {
        let ours = fs::read_to_string(format!("/proc/self/{file}"))?;
        let ranges = ours.lines().filter_map(|line| {
            let mut fields = line.split_ascii_whitespace();
            let (first, count) = (fields.next()?, fields.nth(1)?);
            Some(format!("{first} {first} {count}\n"))
        });
        let theirs = format!("/proc/{pid}/{file}");
        if fs::write(&theirs, ranges.collect::<String>()).is_err() {
            is_whole = false;
            fs::write(format!("/proc/{pid}/setgroups"), "deny")?;
            fs::write(&theirs, format!("{own} {own} 1\n"))?;
        }
    }
    Ok(is_whole)
}

/// The mounter's side.
fn mount(mut keeper: Channel, mounts: &Mounts) -> io::Result<()> {
    let budget = ScratchSpace::budget();
    if let Err(errno) = unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS) {
        return keeper.send(&Step::<()>::Err(format!("user namespaces are refused ({})", errno.desc())));
    }
    keeper.send(&Step::Ok(()))?;
    match mount_all(keeper.receive()?, mounts, budget) {
        Ok((mounted, held)) => keeper.send_with(&Step::Ok(mounted), &held.each_ref().map(AsFd::as_fd)),
        Err(error) => keeper.send(&Step::<()>::Err(error.to_string())),
    }
}

fn mount_all(plan: Plan, mounts: &Mounts, budget: u64) -> io::Result<(Mounted, [OwnedFd; 4])> {
    let tops: Vec<_> = plan.tops.into_iter().map(PathBuf::from).collect();
    let mut assembly = Assembly::start(mounts, budget)?;
    for top in &tops {
        let is_covered = assembly
            .parts
            .layer_of(top)
            .is_some_and(|layer| plan.keeps_owners || !has_foreign_owner(top, layer));
        // Any other stays read-only, and a write there is a need for the outside.
        if !is_covered
            && let Err(refusal) = assembly.cover(top, &tops)?
            && plan.required.as_deref() == Some(top.as_os_str())
        {
            return Err(failure(&format!("{} cannot be a layer", top.display()), refusal));
        }
    }
    let hides_real_fifos = assembly.hides_real_fifos();
    let parts = assembly.finish()?.0.into_iter().map(|(path, part)| (path.into(), part)).collect();
    let held = [
        handle("/proc/self/ns/user", OFlags::RDONLY)?,
        handle("/proc/self/ns/mnt", OFlags::RDONLY)?,
        handle("/..", OFlags::PATH)?,
        handle(".", OFlags::PATH)?,
    ];
    Ok((Mounted { parts, hides_real_fifos }, held))
}

fn handle(path: &str, flags: OFlags) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path, flags | OFlags::CLOEXEC, Mode::empty())?)
}
