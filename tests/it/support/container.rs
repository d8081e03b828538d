//! Real Podman containers that are removed when the test ends.

use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use super::rig;

pub struct Container {
    pub name: String,
}

impl Container {
    /// The Debian test image with the static binary as `/usr/local/bin/hh-tools`. `flags` go to
    /// `podman run`. The binary is mounted, so `--read-only` and `--user` are no obstacle.
    pub fn with_executor(flags: &[&str]) -> Self {
        Self::from_image_with_executor(&rig("HH_TEST_IMAGE"), flags)
    }

    pub fn from_image_with_executor(image: &str, flags: &[&str]) -> Self {
        let mount = format!("{}:/usr/local/bin/hh-tools:ro", rig("HH_TEST_BINARY"));
        Self::from_image(image, &[&["--volume", &mount], flags].concat())
    }

    /// The Debian test image, without hh-tools.
    pub fn bare(flags: &[&str]) -> Self {
        Self::from_image(&rig("HH_TEST_IMAGE"), flags)
    }

    /// It has no network and works in `/root`. PID 1 is `sleep`, unless `flags` has `--init`.
    pub fn from_image(image: &str, flags: &[&str]) -> Self {
        let container = Self::reserve();
        let fixed = ["run", "-d", "--name", &container.name, "--network", "none", "-w", "/root"];
        podman(&[&fixed, flags, &[image, "sleep", "infinity"]].concat());
        container
    }

    /// Only a unique name, for a container that the code under test makes.
    pub fn reserve() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        Self { name: format!("hh-test-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)) }
    }

    /// `podman exec -i FLAGS NAME`, to which the caller adds a command.
    pub fn exec(&self, flags: &[&str]) -> Command {
        let mut command = podman_command();
        command.args(["exec", "-i"]).args(flags).arg(&self.name);
        command
    }

    pub fn try_sh(&self, script: &str) -> Output {
        self.exec(&[]).args(["sh", "-c", script]).output().unwrap()
    }

    /// The stdout of a script that must succeed.
    pub fn sh(&self, script: &str) -> String {
        stdout_of(script, self.try_sh(script))
    }

    /// Writes a file as root, with a mode such as `"755"`.
    pub fn write(&self, path: &str, mode: &str, content: &str) {
        let script = r#"mkdir -p "$(dirname "$0")" && cat >"$0" && chmod "$1" "$0""#;
        let mut command = self.exec(&["--user", "0"]);
        let mut child = command.args(["sh", "-c", script, path, mode]).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(content.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success(), "cannot write {path}");
    }

    pub fn exists(&self) -> bool {
        Command::new("podman").args(["container", "exists", &self.name]).status().unwrap().success()
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        let _ = Command::new("podman").args(["rm", "--force", "--time=0", &self.name]).output();
    }
}

/// The stdout of a Podman command that must succeed.
pub fn podman(arguments: &[&str]) -> String {
    stdout_of(&arguments.join(" "), podman_command().args(arguments).output().unwrap())
}

/// Conmon leaves a file named `oom` in its directory when a container runs out of memory.
fn podman_command() -> Command {
    let mut command = Command::new("podman");
    command.current_dir(env!("CARGO_TARGET_TMPDIR"));
    command
}

fn stdout_of(what: &str, output: Output) -> String {
    super::assert_success(what, &output);
    String::from_utf8_lossy(&output.stdout).into_owned()
}
