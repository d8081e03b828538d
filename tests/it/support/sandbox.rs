//! Real containers of any engine, with the static binary in them.

use std::fs::File;
use std::process::Command;

use super::container::Container;
use super::rig;

pub const HARDENED: &str = "--cap-drop=ALL --security-opt=no-new-privileges --read-only \
    --tmpfs=/tmp:noexec --tmpfs=/var/tmp:noexec --tmpfs=/root:exec";

/// A container of any engine.
pub struct Sandbox {
    pub engine: String,
    pub name: String,
}

impl Sandbox {
    pub fn start(engine: &str, image: &str, flags: &str) -> Self {
        let sandbox = Self { engine: engine.to_owned(), name: Container::reserve().name.clone() };
        let mut run = Command::new(engine);
        run.args(["run", "-d", "--name", &sandbox.name, "--network=none", "-w", "/root"]);
        run.args(flags.split_whitespace()).arg("--tmpfs=/usr/local/bin:exec");
        succeed(run.args([&rig(image), "sleep", "infinity"]));
        // Not as a mount, since the user of a rootless engine may be unable to read it.
        let install = ["sh", "-c", "cd /usr/local/bin && cat >hh-tools && chmod 755 hh-tools"];
        succeed(sandbox.exec("").args(install).stdin(File::open(rig("HH_TEST_BINARY")).unwrap()));
        sandbox
    }

    pub fn debian(engine: &str, flags: &str) -> Self {
        Self::start(engine, "HH_TEST_IMAGE", flags)
    }

    pub fn exec(&self, flags: &str) -> Command {
        let mut command = Command::new(&self.engine);
        command.args(["exec", "-i"]).args(flags.split_whitespace()).arg(&self.name);
        command
    }

    /// The stdout of a script that must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        succeed(self.exec("").args(["sh", "-c", script]))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = Command::new(&self.engine).args(["kill", &self.name]).output();
        let _ = Command::new(&self.engine).args(["rm", "--force", &self.name]).output();
    }
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    super::assert_success(&format!("{command:?}"), &output);
    String::from_utf8_lossy(&output.stdout).into_owned()
}
