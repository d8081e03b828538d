//! What a request may pick files by, and their names do not show.

use super::action::Action;
use super::halt::Halt;
use super::words;
use super::world::World;
use crate::shell::quoted;

// Each prints a fact about the file `$f`.
const AGE: &str = r#"echo "$((($(date +%s) - $(stat -c %Y "$f")) / 86400)) days old""#;
const SIZE: &str = r#"ls -lhn "$f" | { read -r _ _ _ _ size _; echo "${size}B"; }"#;
const SAMENESS: &str = r#"find . -type f -size "$(wc -c < "$f")c" ! -samefile "$f" -exec cmp -s "$f" {} \; -print |
    grep -q . && echo identical to another file || echo unique, not a duplicate"#;
const TRACKING: &str = r#"git ls-files --error-unmatch "$f" >/dev/null && echo in git || echo not in git"#;

/// The `files`, such as `a.log (9 days old)`, with the facts that the request turns on. `meaning` is the
/// request in English. None if it turns on none.
pub fn with_facts(
    world: &mut dyn World,
    files: &[String],
    request: &str,
    meaning: &str,
    action: &Action,
) -> Result<Option<Vec<String>>, Halt> {
    let criteria = [
        (regex!(words::BY_AGE), AGE),
        (regex!(words::BY_SIZE), SIZE),
        (regex!(words::BY_SAMENESS), SAMENESS),
        (regex!(words::BY_TRACKING), TRACKING),
    ];
    let spoken_of =
        criteria.into_iter().filter(|(words, _)| words.is_match(meaning) || words.is_match(request));
    let probes =
        spoken_of.map(|(_, probe)| probe.to_owned()).chain(sought_text(request, action).map(contains));
    let facts = Vec::from_iter(probes.map(|probe| format!("$({probe})"))).join(", ");
    if facts.is_empty() {
        return Ok(None);
    }
    let paths = Vec::from_iter(files.iter().map(|file| quoted(file))).join(" ");
    let lines =
        world.look(&format!(r#"for f in {paths}; do [ -f "$f" ] && printf %s "{facts}"; echo; done"#))?;
    let described = |(file, facts): (&String, &str)| match facts {
        "" => file.clone(),
        _ => format!("{file} ({facts})"),
    };
    let described = Vec::from_iter(files.iter().zip(lines.unwrap_or_default().lines()).map(described));
    Ok((described.len() == files.len() && described != files).then_some(described))
}

/// What `action` greps for. It must be in the request, so that the model learns nothing else of a file's text.
fn sought_text<'a>(request: &str, action: &'a Action) -> Option<&'a str> {
    let pattern = action.invocations().iter().find(|run| run.program == "grep")?.operands().next()?;
    let is_plain = !pattern.is_empty() && !pattern.contains('\n');
    (is_plain && request.to_lowercase().contains(&pattern.to_lowercase())).then_some(pattern)
}

fn contains(text: &str) -> String {
    let text = quoted(text);
    format!(r#"grep -qiF {text} "$f" && printf contains || printf 'does not contain'; printf ' "%s"' {text}"#)
}
