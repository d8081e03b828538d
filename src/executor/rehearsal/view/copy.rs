//! The view that needs no namespace: a copy of a small working directory, or of the repository around it.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use rustix::fs::{Mode, OFlags};
use rustix::thread::{CapabilitySet, capabilities};

use super::entries::{self, Size};
use super::mounts::Mounts;
use super::parts::{Part, Parts};
use super::places::temporary_directories;
use super::private::PrivateView;
use super::scratch::Scratch;
use super::space::ScratchSpace;
use crate::protocol::rehearsal::ViewKind;

const LIMIT: Size = Size { entries: 5000, bytes: 64 << 20 };

pub fn open(workdir: &Path, project: &Path) -> io::Result<PrivateView> {
    let scratch = Scratch::outside(project)?;
    let (entries, _) = entries::list(project, fs::metadata(project)?, LIMIT)?;
    let mounts = Mounts::read();
    let inner = mounts.below(project).filter(|mount| mount.is_dir()).map(Path::to_owned);
    let beside = temporary_directories().filter(|path| !path.starts_with(project));
    let parts =
        Parts(beside.chain([project.to_owned()]).chain(inner).map(|top| (top, Part::Layer)).collect());
    let mut view = PrivateView {
        kind: ViewKind::Copy,
        workdir: workdir.to_owned(),
        project: project.to_owned(),
        parts,
        mounts,
        hides_real_fifos: false,
        keeps_owners: capabilities(None)?.effective.contains(CapabilitySet::CHOWN),
        unsettled: BTreeSet::new(),
        namespaces: Vec::new(),
        space: ScratchSpace::share_for(scratch.path())?,
        root: rustix::fs::open("/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?,
        upper_layers: None,
        scratch: Some(scratch),
    };
    if !view.space.has_space_for(entries.iter().map(|(_, found)| found.len()).sum()) {
        return Err(io::Error::other("the temporary directory has too little space"));
    }
    for layer in view.parts.layers() {
        fs::create_dir_all(view.seen(layer))?;
    }
    entries::copy(&entries, |path| view.seen(path))?;
    Ok(view)
}
