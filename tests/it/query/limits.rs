//! In the sandbox: how a command finds the binary, and how much memory it may take.

use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use super::{File, ran};
use crate::support::BINARY;
use crate::support::executor::Executor;

#[test]
fn hello_gives_the_bare_name_only_if_it_leads_to_this_binary() {
    let own = std::fs::canonicalize(BINARY).unwrap();
    for (target, expected) in [(BINARY, "hh-tools"), ("/bin/sh", own.to_str().unwrap())] {
        let bin = TempDir::new().unwrap();
        symlink(target, bin.path().join("hh-tools")).unwrap();
        let mut executor = Executor::start_with(|command| {
            command.env("PATH", format!("{}:/usr/bin:/bin", bin.path().display()));
        });
        assert_eq!(executor.hello["binary"], expected);
        let command = format!("printf 'a,b\\n1,2\\n' | '{expected}' query - 'SELECT a + b FROM t'");
        assert_eq!(executor.call("run_shell", json!({"command": command}))["result"]["output"], "3\n");
    }
}

#[test]
fn a_file_larger_than_the_memory_allowed_is_queried() {
    let file = File::new("a.csv", format!("n,text\n{}", format!("1,{}\n", "x".repeat(20_000)).repeat(4000)));
    let script = "ulimit -d 64000 && exec \"$0\" query a.csv 'SELECT SUM(LENGTH(text)) FROM t'";
    ran(Command::new("sh").args(["-c", script, BINARY]).current_dir(file.dir.path())).assert(
        0,
        "80000000\n",
        "",
    );
}

#[test]
fn the_last_rows_of_a_long_file_have_their_say_in_its_types() {
    let rows = format!("{},1\n", "x".repeat(5000)).repeat(1000);
    for (last, expected) in [("y,2", "1002\n"), ("y,\"2,5\"", "1002.5\n"), (",1000", "1000\n")] {
        File::new("a.csv", format!("name,n\n{rows}{last}\n"))
            .run(&["SELECT SUM(n) FROM t"])
            .assert(0, expected, "");
    }
}
