//! The packages that a task installed or removed, told from the paths that it changed.

use std::collections::BTreeMap;

use super::changes::{ChangeKind, FileChange, some_of};

/// One line in the place of their paths.
pub struct Packages {
    pub names: BTreeMap<ChangeKind, Vec<String>>,
    pub paths: usize,
}

impl Packages {
    /// Such as "installed a, b; removed c".
    pub fn in_words(&self) -> String {
        let words = self.names.iter().map(|(change, names)| {
            let verb = match change {
                ChangeKind::Created => "installed",
                ChangeKind::Changed => "upgraded",
                ChangeKind::Deleted => "removed",
            };
            format!("{verb} {}", some_of(names))
        });
        format!("{} ({} paths)", Vec::from_iter(words).join("; "), self.paths)
    }
}

/// Takes the packages' own paths out of `changes`. Settings in `/etc` stay, and so does any deletion
/// that no package accounts for.
pub fn take_packages(changes: &mut Vec<FileChange>) -> Option<Packages> {
    let (mut names, mut python_directories, mut has_debian) =
        (BTreeMap::<_, Vec<_>>::new(), Vec::new(), false);
    for FileChange { path, change } in changes.iter() {
        if let Some(list) = regex!(r"^/var/lib/dpkg/info/([^:/]+)[^/]*\.list$").captures(path) {
            names.entry(*change).or_default().push(list[1].to_owned());
            has_debian = true;
        } else if let Some(info) = regex!(r"^(.*/(?:site|dist)-packages/)([^/]+)\.dist-info/$").captures(path)
            && !info[1].starts_with("/usr/lib/")
        {
            names.entry(*change).or_default().push(info[2].to_owned());
            python_directories.push(info[1].to_owned());
        }
    }
    python_directories.dedup();
    let only_adds = names.keys().eq([&ChangeKind::Created]);
    let is_theirs = |FileChange { path, change }: &FileChange| {
        let is_debian = has_debian && is_dpkg_territory(path);
        let is_python = python_directories.iter().any(|directory| path.starts_with(directory))
            || (!python_directories.is_empty() && path.contains(".cache/pip/"));
        (is_debian || is_python)
            && (*change != ChangeKind::Deleted || !only_adds || path.starts_with("/var/"))
    };
    let all = changes.len();
    changes.retain(|change| !is_theirs(change));
    (!names.is_empty()).then_some(Packages { names, paths: all - changes.len() })
}

/// What dpkg and apt keep for themselves.
pub fn is_dpkg_bookkeeping(path: &str) -> bool {
    regex!(
        r"^/(var/(cache|lib/(dpkg|apt))/|var/log/(dpkg|apt|alternatives)|etc/(alternatives/|ld\.so\.cache))"
    )
    .is_match(path)
}

/// That, and where Debian's policy leaves the files to them.
fn is_dpkg_territory(path: &str) -> bool {
    is_dpkg_bookkeeping(path)
        || (regex!(r"^/(usr|opt|s?bin|lib\w*)/").is_match(path) && !path.starts_with("/usr/local/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Paths start with `+`, `~` or `-`.
    #[track_caller]
    fn check(paths: &str, words: Option<&str>, rest: &str) {
        let change = |spelled: &str| {
            let kinds = [ChangeKind::Created, ChangeKind::Changed, ChangeKind::Deleted];
            FileChange { path: spelled[1..].to_owned(), change: kinds["+~-".find(&spelled[..1]).unwrap()] }
        };
        let mut changes = paths.split(' ').map(change).collect();
        assert_eq!(take_packages(&mut changes).map(|packages| packages.in_words()).as_deref(), words);
        assert_eq!(Vec::from_iter(changes.iter().map(|change| change.path.as_str())).join(" "), rest);
    }

    #[test]
    fn only_what_a_package_accounts_for_is_folded() {
        check("+/usr/bin/a ~/var/lib/dpkg/status", None, "/usr/bin/a /var/lib/dpkg/status");
        check(
            "+/etc/a.conf +/usr/bin/a -/usr/bin/b +/usr/local/c +/var/lib/dpkg/info/a:amd64.list +log",
            Some("installed a (2 paths)"),
            "/etc/a.conf /usr/bin/b /usr/local/c log",
        );
        check("-/usr/bin/a -/var/lib/dpkg/info/a.list", Some("removed a (2 paths)"), "");
        check(
            "+v/lib/site-packages/six-1.16.dist-info/ +v/lib/site-packages/six.py +v/bin/tool",
            Some("installed six-1.16 (2 paths)"),
            "v/bin/tool",
        );
    }
}
