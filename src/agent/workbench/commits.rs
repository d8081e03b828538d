//! The commits that a task has made, read from what it added to git's reflog.

use super::link::Link;
use super::requests::ReadFile;
use crate::agent::halt::Halt;
use crate::agent::report::Commit;
use crate::protocol::text::cut_middle;
use crate::protocol::workspace::Change;

const REFLOG: &str = "logs/HEAD";
const MOST_REPOSITORIES: usize = 4;
const REFLOG_BYTES: usize = 4096;
const SUBJECT_BYTES: usize = 200;

pub fn made_by(link: &mut Link, changes: &[Change]) -> Result<Vec<Commit>, Halt> {
    let reflogs = changes.iter().filter_map(|change| {
        let repository = change.path.strip_suffix(REFLOG)?;
        (repository == ".git/" || repository.ends_with("/.git/")).then_some((repository, change))
    });
    let mut commits = Vec::new();
    for (repository, Change { path, before, after, .. }) in reflogs.take(MOST_REPOSITORIES) {
        let [offset, end] = [before, after].map(|state| state.as_ref().map_or(0, |state| state.size));
        let added = usize::try_from(end.saturating_sub(offset)).unwrap_or(usize::MAX);
        let page = link.query(&ReadFile {
            path,
            offset,
            max_bytes: Some(added.clamp(1, REFLOG_BYTES)),
            ..ReadFile::default()
        })?;
        let text = page.and_then(|page| page.content).unwrap_or_default();
        commits.extend(text.split_inclusive('\n').filter_map(|line| commit(repository, line)));
    }
    Ok(commits)
}

/// A line is `OLD NEW WHO WHEN\tcommit (amend): SUBJECT`, for what `git commit` did.
fn commit(repository: &str, line: &str) -> Option<Commit> {
    let (head, message) = line.strip_suffix('\n')?.split_once('\t')?;
    let (_, subject) = message.strip_prefix("commit")?.split_once(": ")?;
    let id = head.split(' ').nth(1).filter(|id| id.len() <= 64)?.to_owned();
    Some(Commit { repository: repository.to_owned(), id, subject: cut_middle(subject, SUBJECT_BYTES) })
}
