use std::fs;
use std::process::Command;

use crate::support::hh_tools;

fn stdout(arguments: &[&str]) -> String {
    let state = tempfile::tempdir().unwrap();
    let output = hh_tools(state.path()).args(arguments).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The words of `command` and of every command under it, each with its help.
fn help_pages(command: &[&str]) -> Vec<(Vec<String>, String)> {
    let help = stdout(&[command, &["-h"]].concat());
    let listing = help.split_once("Commands:\n").map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
    let names = listing.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let mut pages = vec![(command.iter().map(|&word| word.to_owned()).collect(), help.clone())];
    for name in names.filter(|name| !["", "help"].contains(name)) {
        pages.extend(help_pages(&[command, &[name]].concat()));
    }
    pages
}

#[test]
fn every_command_has_an_example_and_a_man_page() {
    let directory = tempfile::tempdir().unwrap();
    let man1 = directory.path().join("man/man1");
    stdout(&["generate", "man", man1.to_str().unwrap()]);

    let pages = help_pages(&[]);
    assert!(pages.iter().any(|(words, _)| words == &["sandbox", "up"]));
    for (words, help) in pages {
        assert!(help.contains("\nExample"), "{words:?} has no example");
        let name = [vec!["hh-tools".to_owned()], words].concat().join("-");
        let page = fs::read_to_string(man1.join(format!("{name}.1"))).unwrap();
        assert!(page.contains(".SH SYNOPSIS") && page.contains("Example"), "{name}: {page}");
    }
    assert_eq!(stdout(&["generate", "man"]), fs::read_to_string(man1.join("hh-tools.1")).unwrap());
}

#[test]
fn bash_completes_commands_and_flags() {
    let directory = tempfile::tempdir().unwrap();
    let script = directory.path().join("completions");
    fs::write(&script, stdout(&["generate", "completions", "bash"])).unwrap();
    let complete = r#"source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        handler=$(complete -p hh-tools); handler=${handler#*-F }; handler=${handler%% *}
        "$handler" hh-tools "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}""#;
    for (typed, offered) in [
        ("hh-tools sand", "sandbox"),
        ("hh-tools run --allo", "--allow"),
        ("hh-tools sandbox up --ima", "--image"),
    ] {
        let output =
            Command::new("bash").args(["-c", complete]).arg(&script).args(typed.split(' ')).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), offered, "{typed}: {output:?}");
    }
}

#[test]
fn a_closed_pipe_is_a_normal_end() {
    let state = tempfile::tempdir().unwrap();
    for arguments in [&["generate", "completions", "fish"][..], &["generate", "man"]] {
        let (_, closed) = std::io::pipe().unwrap();
        let output = hh_tools(state.path()).args(arguments).stdout(closed).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments:?}: {output:?}");
    }
}
