//! The two kinds of private view, and the choice between them.

mod assembly;
mod copy;
mod entries;
mod failure;
mod mounts;
mod overlay;
mod parts;
mod places;
mod private;
mod relocate;
mod scratch;
mod space;
mod stand_in;
mod upper;
mod whiteouts;

use std::env;
use std::path::Path;

pub use self::parts::Part;
pub use self::places::{has_foreign_owner, temporary_directories};
pub use self::private::{PrivateView, ResolvedPath};
pub use self::scratch::forbids_execution;
use super::confine;
use crate::executor::store::places::Stores;

const CHOICE: &str = "HH_TOOLS_VIEW";
const FOR_A_VIEW: &str =
    "pass a smaller --workdir, or use a sandbox that allows user namespaces, as Podman's do";

/// The best view that can be had and why it is no overlay, or why there is none.
pub fn open(workdir: &Path) -> Result<(PrivateView, Option<String>), String> {
    let (mut view, shortfall) = choose(workdir)?;
    // Undo's records change between a rehearsal and its real run, which may be kept from touching them.
    let stores = Stores::new(workdir);
    view.parts.0.extend(stores.private().map(|store| (store.to_owned(), Part::Frozen)));
    Ok((view, shortfall))
}

fn choose(workdir: &Path) -> Result<(PrivateView, Option<String>), String> {
    let choice = env::var(CHOICE).unwrap_or_default();
    confine::check()?;
    let project = places::project(workdir);
    let no_overlay = match choice.as_str() {
        "" | "overlay" => match overlay::open(workdir, project) {
            Ok(view) => return Ok((view, None)),
            Err(error) if choice == "overlay" => return Err(format!("no overlay: {error}")),
            Err(error) => format!("no overlay: {error}"),
        },
        "copy" => format!("{CHOICE} is copy"),
        "none" => return Err(format!("{CHOICE} is none; unset it")),
        other => return Err(format!("{CHOICE} is {other:?}; set it to overlay, copy or none")),
    };
    let copied = copy::open(workdir, project)
        .or_else(|error| if project == workdir { Err(error) } else { copy::open(workdir, workdir) });
    match copied {
        Ok(view) => Ok((view, Some(no_overlay))),
        Err(error) => Err(format!("{no_overlay}; no copy: {error}; {FOR_A_VIEW}")),
    }
}
