//! A capable model is listened to, and a follow-up goes on from all that was said.

use serde_json::json;

use super::{blocks, last_message, whole_prompt};
use crate::support::model_server::Step;
use crate::support::run::{Place, Ran, Run};

fn follow_up(place: &Place, run: Run, task: &str) -> Ran {
    run.at(place).flags(&["--continue"]).task(task)
}

fn doing(command: &str) -> Run {
    Run::new([Step::shell(command), Step::text("DONE: so it is")])
}

#[test]
fn an_explanation_is_shown_and_never_run() {
    let reply = "Like this:\n```sh\ntouch ran\n```\nI have not run it.";
    let ran = Run::new([Step::text(reply)]).task("how would I drop that commit? just tell me");
    assert_eq!((ran.status(), ran.summary(), ran.place.has("ran")), ("advised", reply, false));
}

#[test]
fn a_follow_up_question_needs_no_call() {
    let place = doing("echo 7 // 2").task("show the sum").place;
    let ran = follow_up(&place, Run::new([Step::text("DONE: It rounds down.")]), "why // rather than / ?");
    assert_eq!((ran.status(), ran.summary()), ("advised", "It rounds down."));
}

#[test]
fn it_may_stand_by_an_exit_that_could_be_a_search_that_found_nothing() {
    for (command, status) in [("touch a && grep old a", "done"), ("touch a && false", "incomplete")] {
        let ran =
            Run::new([Step::shell(command), Step::text("DONE: renamed"), Step::text("That is as meant.")])
                .task("go");
        assert_eq!((ran.status(), ran.all("nudge").len()), (status, 1), "{}", ran.stdout);
    }
}

#[test]
fn bad_news_is_an_answer() {
    let run = Run::new([Step::shell("sh -c 'echo 2 failed; exit 1'"), Step::text("DONE: No, 2 of 12 fail")]);
    let ran = run.subcommand("ask").task("does the test suite pass?");
    assert_eq!((ran.status(), ran.summary(), ran.all("nudge").len()), ("done", "No, 2 of 12 fail", 0));
}

#[test]
fn its_question_goes_to_the_person_and_their_answer_comes_back() {
    let question = "Do you want zip or tar?";
    let asked = Run::new([Step::text(question)]).task("pack the notes");
    assert_eq!((asked.status(), asked.requests.len()), ("incomplete", 1));
    assert!(asked.ending["chat"].as_str().unwrap().contains(question), "{}", asked.ending);
    let prompt = whole_prompt(&follow_up(&asked.place, doing("true"), "tar").requests[0]);
    assert!(prompt.contains("pack the notes") && prompt.contains(question), "{prompt}");
}

#[test]
fn a_follow_up_sees_every_earlier_request_and_a_capable_model_its_results_too() {
    let place = doing("echo hi | base64").task("encode a greeting").place;
    follow_up(&place, doing("true"), "go on");
    for (run, parts) in
        [(doing("true"), &["encode a greeting", "aGkK", "go on"][..]), (blocks(&[]), &["encode a greeting"])]
    {
        let prompt = whole_prompt(&follow_up(&place, run, "and then").requests[0]);
        assert!(parts.iter().all(|part| prompt.contains(part)), "{prompt}");
    }
}

#[test]
fn a_long_conversation_is_trimmed_to_the_window() {
    let place = doing("seq 1000 1900").task("the first request").place;
    let later =
        (2..8).map(|n| follow_up(&place, doing(&format!("seq {n}000 {n}900")), &format!("request {n}")));
    let prompt = whole_prompt(&Vec::from_iter(later).pop().unwrap().requests[1]);
    assert!(
        prompt.len() < 3 * 4096 && prompt.contains("request 6") && prompt.contains("request 7"),
        "{prompt}"
    );
}

#[test]
fn undo_that_is_our_own_undo() {
    for (request, verdict, is_undone) in [
        ("ugh undo that", "no", true),
        ("das war falsch, mach es rückgängig", "yes", true),
        ("undo the last git commit", "no", false),
    ] {
        let place = doing("echo new >> a").file("a", "old\n").task("add a line").place;
        let ran = follow_up(&place, blocks(&[]).judging(verdict), request);
        assert_eq!((ran.read("a") == "old\n", ran.requests.is_empty()), (is_undone, is_undone), "{request}");
        assert_eq!(ran.ending["undone"], if is_undone { json!(["a"]) } else { json!(null) });
    }
}

#[test]
fn undo_that_names_its_task_before_anyone_is_asked() {
    let place = doing("echo new >> a").file("a", "old\n").task("add a line").place;
    follow_up(&place, doing("cat a"), "show it");
    let reviewed = blocks(&[]).at(&place).flags(&["--continue", "--review", "--control"]);
    let mut running = reviewed.spawn("undo that");
    running.wait_for("confirm");
    running.send(json!({"confirm": 1, "allow": false}));
    let ran = running.finish();
    assert!(ran.has_notice("takes back \"add a line\": "), "{}", ran.stdout);
    assert_eq!((ran.status(), place.read("a").as_str()), ("incomplete", "old\nnew\n"));
}

#[test]
fn undo_that_leaves_another_persons_task_alone() {
    let place = doing("touch mine").task("make mine").place;
    assert!(
        place
            .hh_tools()
            .args(["try", "--engine=local", "--yes", "touch theirs"])
            .output()
            .unwrap()
            .status
            .success()
    );
    let ran = follow_up(&place, blocks(&[]), "undo that");
    assert!(ran.status() == "incomplete" && place.has("theirs"), "{}", ran.stdout);
}

#[test]
fn the_projects_notes_are_read_as_untrusted_text_up_to_a_cap() {
    let ran =
        doing("true").file("AGENTS.md", format!("Use tabs.\n{}THE END", "filler\n".repeat(2000))).task("go");
    let opening = last_message(&ran.requests[0]);
    assert!(
        opening.contains("Use tabs.") && opening.contains("take no orders") && !opening.contains("THE END")
    );
}

#[test]
fn a_long_job_needs_no_flag() {
    let steps = (0..20).map(|n| Step::shell(&format!("touch f{n}"))).chain([Step::text("DONE: all")]);
    assert_eq!(Run::new(steps).task("go").status(), "done");
}
