//! Makes mounted projects usable from inside a container.

use std::process::{Command, Stdio};

use serde_json::json;

use super::client::Client;
use super::diagnosis::excerpt;
use super::error::SandboxError;
use super::mount::Mount;
use crate::interrupt::Interrupt;
use crate::protocol::ShellResult;
use crate::protocol::tools::RUN_SHELL;

const GIT_HEADING: &str = "# Added by hh-tools sandbox up";

/// `client` must be root's.
pub fn prepare(
    client: &mut Client,
    mounts: &[Mount],
    interrupt: &Interrupt,
    notice: &mut dyn FnMut(String),
) -> Result<(), SandboxError> {
    if mounts.is_empty() {
        return Ok(());
    }
    let mut sh = |command: &str, value: &str| {
        client.ask::<ShellResult>(RUN_SHELL, json!({"command": command, "env": {"VALUE": value}}), interrupt)
    };
    // The system's file, which a repository's own settings outrank, and which waits for git to be installed.
    let append =
        format!(r#"grep -qsx '{GIT_HEADING}' /etc/gitconfig || printf %s "$VALUE" >>/etc/gitconfig"#);
    let appended = sh(&append, &git_settings())?;
    if appended.exit_code != 0 {
        notice(format!("git may refuse to work in a mount: {}", excerpt(appended.output.as_bytes())));
    }
    for mount in mounts {
        let look = sh(r#"ls "$VALUE" >/dev/null && stat -c %u:%g "$VALUE""#, &mount.path.to_string_lossy())?;
        let (host, printed) = (mount.host.display(), excerpt(look.output.as_bytes()));
        if look.exit_code != 0 {
            notice(format!(
                "the sandbox cannot read {host} ({printed}); check its mode, and under SELinux allow it with \
                 `chcon -R -t container_file_t`"
            ));
        } else if mount.is_writable && !printed.starts_with("0:") {
            notice(format!(
                "{host} does not belong to the sandbox's root; give tasks --user {printed}, \
                 or the files that they make there will not be its owner's"
            ));
        }
    }
    Ok(())
}

/// Git refuses a repository that another user owns, and commits nothing without an author.
fn git_settings() -> String {
    let author = ["name", "email"].into_iter().filter_map(|key| {
        let value = host_git_setting(&format!("user.{key}"))?;
        Some(format!("\t{key} = \"{}\"\n", value.replace('\\', r"\\").replace('"', "\\\"")))
    });
    format!("\n{GIT_HEADING}\n[safe]\n\tdirectory = *\n[user]\n{}", author.collect::<String>())
}

fn host_git_setting(key: &str) -> Option<String> {
    let mut git = Command::new("git");
    let output = git.args(["config", "--get", key]).current_dir("/").stdin(Stdio::null()).output().ok()?;
    String::from_utf8(output.stdout).ok()?.lines().next().map(str::to_owned)
}
