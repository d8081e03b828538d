//! What the model is told.

use serde_json::json;

use super::{last_message, messages, scripted, whole_prompt};
use crate::support::model_server::Step;
use crate::support::run::Run;

#[test]
fn the_opening_says_where_the_task_is_and_shows_the_files_that_it_names() {
    let run = Run::new([Step::shell("true"), Step::text("DONE: ok")]);
    let ran =
        run.file("My Notes.txt", "first line\n").file("other.txt", "unasked\n").task("look at my notes.txt");
    let opening = last_message(&ran.requests[0]);
    for part in [ran.place.dir().to_str().unwrap(), "\"My Notes.txt\"", "other.txt", "first line"] {
        assert!(opening.contains(part), "{part} in {opening}");
    }
    assert!(!opening.contains("unasked") && opening.starts_with("Task: look at my notes.txt\n"));
}

#[test]
fn the_listing_is_bounded() {
    let run = Run::new([Step::shell("true"), Step::text("DONE: ok")]);
    let ran = (0..500).fold(run, |run, n| run.file(&format!("file-{n}"), "")).task("go");
    let opening = last_message(&ran.requests[0]);
    assert!(opening.len() < 700 && opening.contains('…'), "{opening}");
}

#[test]
fn only_the_last_four_room_messages_are_passed_on() {
    let lines: String =
        (1..=6).map(|n| format!("{}\n", json!({"role": "user", "content": format!("remark-{n}")}))).collect();
    let ran = Run::new([Step::shell("true"), Step::text("DONE: ok")])
        .file("room", lines)
        .flags(&["--context", "room"])
        .task("go");
    let prompt = whole_prompt(&ran.requests[0]);
    let passed: Vec<_> = (1..=6).filter(|n| prompt.contains(&format!("remark-{n}"))).collect();
    assert_eq!(passed, [3, 4, 5, 6]);
}

#[test]
fn the_history_only_grows() {
    let ran = Run::new([
        Step::shell("seq 50"),
        Step::text("Next:"),
        Step::shell("false"),
        Step::shell("true"),
        Step::text("DONE: ok"),
    ])
    .task("go");
    assert_eq!(ran.requests.len(), 5);
    for pair in ran.requests.windows(2) {
        assert!(messages(&pair[1]).starts_with(messages(&pair[0])));
    }
}

#[test]
fn everything_before_the_task_is_the_same_for_all_tasks() {
    let prefix = |task: &str, file: &str| {
        let ran = scripted([Step::text("no")]).flags(&["--max-nudges", "0"]).file(file, "x").task(task);
        messages(&ran.requests[0]).split_last().unwrap().1.to_vec()
    };
    assert_eq!(prefix("count a.txt", "a.txt"), prefix("delete b.log", "b.log"));
}

#[test]
fn a_full_window_shortens_old_results_and_keeps_the_task() {
    let floods = (1..=4).map(|n| Step::shell(&format!("seq {n}000 {n}999")));
    let ran = Run::new(floods.chain([Step::text("DONE: ok")])).task("the original task");
    let last = ran.requests.last().unwrap();
    assert!(whole_prompt(last).contains("the original task") && whole_prompt(last).len() < 3 * (4096 - 512));
    assert!(last_message(last).len() > 4000, "the newest result is whole");
}

#[test]
fn a_prompt_that_the_server_finds_too_long_is_shortened() {
    let too_long = Step::status(400, "the input length exceeds the context length");
    let ran = Run::new([Step::shell("seq 500"), too_long, Step::text("DONE: ok")]).task("go");
    assert_eq!(ran.status(), "done");
    assert!(whole_prompt(&ran.requests[2]).len() < whole_prompt(&ran.requests[1]).len());
}

#[test]
fn the_rest_of_a_cut_file_can_be_reached() {
    let read = |offset: u32| Step::call("read_file", json!({"path": "a", "offset": offset}));
    let ran = Run::new([read(0), read(204), Step::text("DONE: ok")])
        .flags(&["--max-output", "300"])
        .file("a", "x".repeat(204) + "the rest")
        .task("go");
    let page = last_message(&ran.requests[1]);
    assert!(page.len() <= 300 && page.contains("offset") && page.contains("204"), "{page}");
    assert_eq!(last_message(&ran.requests[2]), "the rest");
}

#[test]
fn naming_a_secret_does_not_put_it_in_the_prompt() {
    let long = format!("{}api_key = TOPSECRET\n", "option = 1\n".repeat(400));
    for (path, content, task) in [
        (".env", "A=TOPSECRET\n", "Add .env to .gitignore"),
        ("deploy", "-----BEGIN OPENSSH PRIVATE KEY-----\nTOPSECRET\n", "chmod 600 deploy"),
        ("app.ini", &long, "set api_key to x in app.ini"),
        ("users.csv", "name,password\nada,TOPSECRET\n", "how many rows does users.csv have?"),
    ] {
        let ran = super::blocks(&["true"; 8]).file(path, content).task(task);
        assert!(super::whole_prompt(&ran.requests[0]).contains(path));
        assert!(ran.requests.iter().all(|request| !request.to_string().contains("TOPSECRET")), "{task}");
    }
}
