//! `--via` through a real sshd on loopback.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use super::host::{Host, assert_gone, assert_says};
use crate::support::model_server::Step;

struct Sshd {
    child: Child,
    /// The prefix that logs in.
    via: String,
}

impl Sshd {
    /// Its sessions have the scratch directory as `TMPDIR`, so a private copy lands there.
    fn start(host: &Host) -> Self {
        let (scratch, key) = (host.path("").display().to_string(), host.path("key").display().to_string());
        let keygen = Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", &key]).status();
        assert!(keygen.unwrap().success());
        let mut log = Vec::new();
        // Another test may take the port between our look and sshd's bind.
        for _ in 0..5 {
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            let settings = format!(
                "ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\nPidFile none\n\
                 StrictModes no\nUsePAM no\nAuthenticationMethods publickey\nSetEnv TMPDIR={scratch} HOME={scratch}\n"
            );
            fs::write(host.path("sshd_config"), settings).unwrap();
            fs::write(host.path("known"), format!("[127.0.0.1]:{port} {}", host.read("key.pub"))).unwrap();
            let mut command = Command::new("/usr/sbin/sshd");
            command.args(["-D", "-e", "-f"]).arg(host.path("sshd_config")).stderr(Stdio::piped());
            let via = format!(
                "ssh -F none -p {port} -i {key} -o IdentityAgent=none -o BatchMode=yes \
                 -o UserKnownHostsFile={scratch}known 127.0.0.1"
            );
            let mut sshd = Self { child: command.spawn().unwrap(), via };
            let lines = BufReader::new(sshd.child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
            if lines.inspect(|line| log.push(line.clone())).any(|line| line.contains("Server listening")) {
                return sshd;
            }
        }
        panic!("sshd does not start: {log:#?}");
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
#[ignore = "needs sshd: run scripts/test.sh"]
fn a_task_runs_over_ssh() {
    let host = Host::new();
    let sshd = Sshd::start(&host);
    fs::create_dir(host.path("it's here")).unwrap();
    let flags = ["--via", &sshd.via, "--workdir", "~/it's here"];
    let steps = [Step::write("a b.txt", "$HOME `id`\n"), Step::shell("cat 'a b.txt'; echo $SSH_CLIENT")];
    assert_says(host.start(&flags, steps).finish().output(), &["$HOME `id`\n127.0.0.1 "]);
    assert_eq!(host.read("it's here/a b.txt"), "$HOME `id`\n");

    let mut task = host.start(&flags, [Step::shell("sleep 600 & echo $$ $!; wait")]);
    let pids = task.wait_for_output();
    task.child.kill().unwrap();
    assert_eq!(task.finish().texts("notice"), "", "the second task installs nothing");
    assert_gone(&pids);
}

#[test]
#[ignore = "needs sshd: run scripts/test.sh"]
fn ssh_failures_are_explained() {
    let host = Host::new();
    let sshd = Sshd::start(&host);
    let with_terminal = sshd.via.replacen("ssh", "ssh -tt", 1);
    assert_says(host.run(&["--via", &with_terminal], "date").error(), &["gives a terminal"]);
    fs::remove_file(host.path("key.pub")).unwrap();
    assert_says(host.run(&["--via", &sshd.via], "date").error(), &["cannot enter", "Permission denied"]);
}
