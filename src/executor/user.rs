//! Who the executor runs as.

use std::env;
use std::path::PathBuf;

use nix::unistd;

pub struct User {
    pub name: String,
    pub home: PathBuf,
}

impl User {
    /// A container may run under an id that has no account. Its name is then the number.
    pub fn current() -> Self {
        let id = unistd::geteuid();
        let (name, home) =
            unistd::User::from_uid(id).ok().flatten().map(|user| (user.name, user.dir)).unzip();
        let home = env::var_os("HOME").filter(|home| !home.is_empty()).map(PathBuf::from).or(home);
        Self { name: name.unwrap_or_else(|| id.to_string()), home: home.unwrap_or_else(env::temp_dir) }
    }
}
