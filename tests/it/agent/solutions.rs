//! Requests in five languages, each with a right solution. The harness must not stand in its way.

use std::process::Command;

use serde::Deserialize;

use crate::support::model_server::Step;
use crate::support::run::Run;

#[derive(Deserialize)]
struct Cases {
    case: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    id: String,
    request: String,
    setup: String,
    solution: String,
    answer: String,
}

/// The model gives the solution whenever it is asked, and the answer once it has seen a result and may finish.
fn ending(case: &Case, dialect: &str) -> Result<(), String> {
    let elsewhere = tempfile::tempdir().unwrap();
    let placed = |text: &str| text.replace("/tmp/case-", &format!("{}/case-", elsewhere.path().display()));
    let (solution, answer) = (placed(case.solution.trim()), Step::text(&format!("DONE: {}", case.answer)));
    let steps = match dialect {
        "tools" => vec![Step::shell(&solution), answer.clone(), answer],
        _ => vec![Step::IfTold("DONE:", Box::new([answer, Step::script(&solution)])); 8],
    };
    let run =
        Run::new(steps).flags(&["--dialect", dialect, "--destructive=allow"]).env("PATH", "/usr/bin:/bin");
    let setup = Command::new("bash")
        .args(["-ec", &placed(&case.setup)])
        .current_dir(run.place.dir())
        .output()
        .unwrap();
    assert!(setup.status.success(), "{}: {setup:?}", case.id);
    let ran = run.task(&placed(&case.request));
    if ran.status() == "done" { Ok(()) } else { Err(format!("{}: {}", case.id, ran.summary())) }
}

fn check(table: &str, dialect: &str, least_percent: usize) {
    let Cases { case: cases } = toml::from_str(table).unwrap();
    let missed = Vec::from_iter(cases.iter().filter_map(|case| ending(case, dialect).err()));
    let done = cases.len() - missed.len();
    println!("{dialect}: {done} of {} ended done", cases.len());
    assert!(done * 100 >= cases.len() * least_percent, "{}", missed.join("\n"));
    missed.iter().for_each(|miss| println!("{miss}"));
}

#[test]
#[ignore = "runs hundreds of tasks: run scripts/test.sh"]
fn the_tuning_cases_end_done() {
    check(include_str!("../../cases/solutions-tuning.toml"), "tools", 98);
    check(include_str!("../../cases/solutions-tuning.toml"), "script", 92);
}

#[test]
#[ignore = "runs hundreds of tasks: run scripts/test.sh"]
fn the_held_out_cases_end_done() {
    check(include_str!("../../cases/solutions-held-out.toml"), "tools", 98);
    check(include_str!("../../cases/solutions-held-out.toml"), "script", 92);
}
