//! A virtual machine that runs one executor at a time, and ends with the test.

use std::ops::{Deref, DerefMut};
use std::process::Command;

use serde_json::{Value, json};

use crate::rehearsal::stage::{Rehearse, Rehearsed};
use crate::support::executor::Executor;
use crate::support::rig;

/// Each is the start of a command. This is root with Podman's default capabilities.
pub const ROOT: &str = "cd /root; HOME=/root setpriv --bounding-set=-all,+chown,+dac_override,+fowner,+fsetid,\
    +kill,+net_bind_service,+setfcap,+setgid,+setpcap,+setuid,+sys_chroot";
pub const HARDENED: &str = "cd /root; HOME=/root setpriv --bounding-set=-all --no-new-privs";
pub const USER: &str = "cd /home/user; HOME=/home/user setpriv --reuid=1000 --regid=1000 --clear-groups";

const SERVE: &str = "hh-tools serve --abort-on-eof";

pub struct Guest(Executor);

impl Guest {
    /// Its first executor has every capability.
    pub fn boot() -> Self {
        let mut qemu = Command::new(rig("HH_TEST_GUEST"));
        qemu.arg(format!(
            "file={},format=raw,if=virtio,readonly=on",
            rig("HH_TEST_BINARY").replace(',', ",,")
        ));
        let mut guest = Self(Executor::after(qemu, &format!("{SERVE}\n")));
        let release = guest.output_of("uname -r");
        assert!(release.starts_with("6.1."), "{release}");
        guest
    }

    /// Ends the executor, and starts another by way of `launcher`.
    pub fn restart(&mut self, launcher: &str) {
        self.send_bytes(format!("\n{launcher} {SERVE}\n").as_bytes());
        self.hello = self.receive();
    }

    /// In a new view. An emulated processor on a busy machine can take longer than the default allows.
    pub fn rehearse_patiently(&mut self, command: &str) -> Rehearsed {
        let arguments = json!({"command": command, "timeout": 110});
        self.rehearse_with(json!({"name": "run_shell", "arguments": arguments, "fresh": true}))
    }

    /// The result of a request that must be served.
    #[track_caller]
    pub fn ask(&mut self, name: &str, arguments: Value) -> Value {
        let mut reply = self.call(name, arguments);
        assert_eq!(reply["ok"], true, "{name}: {reply}");
        reply["result"].take()
    }
}

impl Deref for Guest {
    type Target = Executor;

    fn deref(&self) -> &Executor {
        &self.0
    }
}

impl DerefMut for Guest {
    fn deref_mut(&mut self) -> &mut Executor {
        &mut self.0
    }
}
