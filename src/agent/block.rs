//! Finds the shell block in a reply.

use super::shell;

const SHELL_TAGS: [&str; 5] = ["sh", "bash", "shell", "console", "zsh"];

/// The first fence that is tagged as shell, with its indentation intact.
pub fn find(reply: &str) -> Option<String> {
    let mut lines = reply.lines();
    while let Some(line) = lines.next() {
        let Some((before, tag)) =
            line.split_once("```").filter(|(_, tag)| !tag.trim_start_matches('`').contains("```"))
        else {
            continue;
        };
        let margin = if before.trim().is_empty() { before } else { "" };
        let tag = tag.trim_start_matches('`').trim().to_lowercase();
        let mut body = String::new();
        let mut shortest = None;
        let mut closed = false;
        for line in lines.by_ref() {
            if line.trim().starts_with("```") && line.trim().trim_matches('`').is_empty() {
                // A fence inside a here-document is content, provided that the document ends later.
                closed = shell::parse(&body).unclosed_here_document.is_none();
                if closed {
                    break;
                }
                shortest.get_or_insert(body.len());
            }
            body.push_str(line.strip_prefix(margin).unwrap_or(line));
            body.push('\n');
        }
        body.truncate(shortest.filter(|_| !closed).unwrap_or(body.len()));
        if SHELL_TAGS.contains(&tag.as_str()) && !body.trim().is_empty() {
            return Some(without_prompts(body.trim_matches('\n')));
        }
    }
    None
}

/// A block that is written as a terminal session keeps only what was typed.
fn without_prompts(body: &str) -> String {
    if !body.starts_with("$ ") {
        return body.to_owned();
    }
    let mut typed = String::new();
    for line in body.lines() {
        let continues = typed.ends_with("\\\n") || shell::parse(&typed).unclosed_here_document.is_some();
        if let Some(line) = if continues { Some(line) } else { line.strip_prefix("$ ") } {
            typed.push_str(line);
            typed.push('\n');
        }
    }
    typed.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_the_first_shell_block() {
        for (reply, expected) in [
            ("Sure:\n```bash\nls\n```\n```bash\npwd\n```", Some("ls")),
            ("```python\nprint(1)\n```\n```sh\nif a; then\n  b\nfi\n```", Some("if a; then\n  b\nfi")),
            ("1. Do it:\n   ```bash\n   cat <<E\n     x\n   E\n   ```", Some("cat <<E\n  x\nE")),
            ("```bash\ncat >a.md <<E\n```\nx\n```\nE\n```", Some("cat >a.md <<E\n```\nx\n```\nE")),
            ("```bash\ncat <<E\nx\n```\nThat is all.", Some("cat <<E\nx")),
            ("```console\n$ ls\na.txt\n$ pwd\n```", Some("ls\npwd")),
            ("```bash\nls", Some("ls")),
            ("```\nls\n```", None),
            ("```bash\n```", None),
        ] {
            assert_eq!(super::find(reply).as_deref(), expected, "{reply}");
        }
    }
}
