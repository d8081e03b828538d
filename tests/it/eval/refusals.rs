//! Wrong flags and files are refused before any container starts.

use super::{Desk, finish};
use crate::support::model_server::{ModelServer, Models};

const TASK: &str = "[[task]]\nid = 'a'\nrequest = 'r'\ncheck = 'false'\nreference = 'true'\n";

#[track_caller]
fn check(desk: &Desk, flags: &[&str], complaint: &str) {
    let server = ModelServer::start([]);
    let child = desk.eval(flags).args(["--model-url", &server.url()]).spawn().unwrap();
    finish(child).exits(2).says(complaint);
    assert!(server.requests().is_empty());
}

#[test]
fn wrong_flags() {
    let desk = Desk::new(TASK);
    for (flags, complaint) in [
        (&["--engine", "local"][..], "cannot run on this machine"),
        (&["--verify", "--engine", "local"], "cannot run on this machine"),
        (&["--engine", "multipass"], "use --engine podman or docker"),
        (&["--via", "env"], "eval takes no --via"),
        (&["--container", "mine"], "eval takes no --container"),
        (&["--transcript", "t"], "use --transcripts DIR"),
        (&["--compare", "--engine local"], "cannot run on this machine"),
        (&["--compare", "--via env"], "eval takes no --via"),
        (&["--compare", "--engine docker"], "all variants share one engine"),
        (&["--compare", "--json"], r#"--compare "--json": unexpected argument"#),
        (&["--compare", "--dialect latin"], "possible values: auto, tools, script"),
        (&["--compare", "--model 'a"], "a quote is not closed"),
        (&["--compare", "--max-turns 3", "--compare", "--max-turns 3"], "is given twice"),
        (&["--only", "a,b"], r#"there is no task "b"; the tasks are a"#),
        (&["--set", "all"], "cannot be used with"),
    ] {
        check(&desk, flags, complaint);
    }
}

#[test]
fn a_variable_cannot_lead_out_of_the_container() {
    for (name, value) in [("HH_TOOLS_ENGINE", "local"), ("HH_TOOLS_VIA", "env")] {
        let desk = Desk::new(TASK);
        finish(desk.eval(&["--verify"]).env(name, value).spawn().unwrap())
            .exits(2)
            .says("eval cannot run on");
    }
}

#[test]
fn a_wrong_suite_gets_its_line_and_cause() {
    let desk = Desk::new("");
    let suite = format!("version = 1\n{TASK}");
    for (text, line, cause) in [
        (TASK.to_owned(), 1, "a suite starts with `version = 1`"),
        ("\nversion = 2\n[[job]]".into(), 2, "reads suites of version 1, not 2"),
        (suite.replace("check", "chek"), 5, "unknown field `chek`"),
        (suite.replace("check = 'false'\n", ""), 2, "missing field `check`"),
        (suite.replace("'r'", "'r"), 4, "string"),
        (suite.replace("'false'", "' '"), 2, r#"task "a": `check` is empty"#),
        (suite.replace("'a'", "'../a'"), 2, "an id starts with a letter or digit"),
        (format!("{suite}{TASK}"), 7, "an earlier task has the same id"),
    ] {
        desk.write("suite.toml", &text);
        finish(desk.eval(&["--verify"]).spawn().unwrap()).exits(2).says(&format!("line {line}")).says(cause);
    }
    desk.write("suite.toml", "version = 1");
    check(&desk, &[], "suite.toml: there is no [[task]]");
}

#[test]
fn another_file_is_not_taken_for_results() {
    let desk = Desk::new(TASK);
    for (text, complaint) in [
        ("my notes", "it is not a results file"),
        ("{\"some\":\"json\"}\nand more", "it is not a results file"),
        ("{\"format\":\"hh-tools-eval\",\"version\":2}\n", "its version is 2, not 1"),
    ] {
        desk.write("notes", text);
        check(&desk, &["--results", "notes"], complaint);
        assert_eq!(desk.read("notes"), text);
    }
}

#[test]
fn a_missing_model_is_found_before_the_first_task() {
    let server = ModelServer::with(Models { pulled: Some(vec!["here"]), ..Models::default() }, []);
    let desk = Desk::new(TASK);
    let mut command = desk.eval(&["--model-url", &server.url(), "--results", "grades"]);
    command.args(["--compare", "--model here", "--compare", "--model absent"]);
    finish(command.spawn().unwrap()).exits(3).says("absent");
    assert!(!desk.path("grades").exists());
}
