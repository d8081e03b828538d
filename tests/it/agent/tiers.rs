//! Advice, the simple harness, and the choice between the ways of working.

use crate::support::model_server::{Models, Step};
use crate::support::run::Run;

fn simple(script: &str) -> Run {
    Run::new([Step::script(script)]).flags(&["--harness", "simple"])
}

#[test]
fn without_the_grant_nothing_runs_and_no_sandbox_is_needed() {
    let ran = Run::new([Step::script("touch ran")])
        .without("--allow")
        .without("--engine")
        .flags(&["--via", "false"])
        .task("go");
    assert_eq!((ran.status(), ran.code, ran.place.has("ran")), ("advised", 0, false));
    assert!(ran.summary().contains("touch ran") && ran.has_notice("--allow"));
    assert!(ran.requests[0]["tools"].is_null());
}

#[test]
fn simple_runs_one_block_with_its_indentation() {
    let ran = simple("cat > a <<E\nif x:\n    y\nE").task("go");
    assert_eq!((ran.status(), ran.read("a").as_str(), ran.requests.len()), ("done", "if x:\n    y\n", 1));
}

#[test]
fn simple_reports_the_real_exit_code() {
    let ran = simple("sh -c 'exit 7'\necho fine").task("go");
    assert_eq!(ran.summary(), "[stopped — last command exited 7; task likely incomplete]");
}

#[test]
fn simple_keeps_to_its_caps() {
    for (script, runs) in [
        ("touch ran\n".repeat(20), true),
        ("touch ran\n".repeat(21), false),
        (format!("cat > ran <<E\n{}E", "line\n".repeat(100)), true),
        (format!("echo {} > ran", "x".repeat(8192)), false),
    ] {
        let ran = simple(&script).task("go");
        assert_eq!((ran.place.has("ran"), ran.status() == "done"), (runs, runs), "{}", ran.summary());
    }
}

#[test]
fn the_way_of_working_fits_the_model() {
    for (tools, parameter_size, flags, harness, dialect) in [
        (true, "7.6B", &[][..], "native", "tools"),
        (true, "4.0B", &[], "native", "script"),
        (false, "27B", &[], "native", "script"),
        (true, "1.7B", &["--dialect", "tools"], "native", "tools"),
        (false, "27B", &["--dialect", "tools"], "simple", "script"),
        (true, "7.6B", &["--harness", "plain"], "simple", "script"),
    ] {
        let models = Models { tools, parameter_size, pulled: None };
        let action = if dialect == "tools" { Step::shell } else { Step::script };
        let ran = Run::with(models, [action("touch ran"), Step::text("DONE: ok")]).flags(flags).task("go");
        assert_eq!(
            (ran.texts("start", "harness"), ran.texts("start", "dialect")),
            (vec![harness], vec![dialect])
        );
        assert_eq!((ran.status(), ran.place.has("ran")), ("done", true));
        assert_eq!(ran.has_notice("falling back"), !tools && !flags.is_empty());
    }
}

#[test]
fn a_refusal_of_tools_is_handled_too() {
    for (dialect, notice) in [("tools", "simple harness"), ("auto", "script dialect")] {
        let steps = [
            Step::status(400, "m does not support tools"),
            Step::script("touch ran"),
            Step::text("DONE: ok"),
        ];
        let ran = Run::new(steps).flags(&["--dialect", dialect]).task("go");
        assert_eq!((ran.status(), ran.place.has("ran"), ran.has_notice(notice)), ("done", true, true));
    }
}
