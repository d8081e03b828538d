//! Replies as models write them: what runs, and what does not.

use std::iter::repeat_n;

use crate::support::model_server::Step;
use crate::support::run::Run;

/// The model says `reply`, and from then on only that it is done.
fn replying(reply: &str) -> Run {
    super::scripted([Step::text(reply)].into_iter().chain(repeat_n(Step::text("DONE: ok"), 8)))
}

#[test]
fn a_command_that_is_only_thought_of_does_not_run() {
    for (open, close) in [
        ("<thought>", "</thought>"),
        ("[THINK]", "[/THINK]"),
        ("", "</seed:think>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ] {
        let reply =
            format!("{open}I could:\n```sh\nmv a b\n```\nNo, a must stay.{close}\n```sh\ncp a b\n```");
        let ran = replying(&reply).file("a", "x").task("copy a to b");
        assert!(ran.place.has("a") && ran.place.has("b"), "{reply}");
    }
}

#[test]
fn a_fence_in_quoted_text_reaches_the_file() {
    let text = "Build it:\n```sh\ntouch built\n```\n";
    for script in
        [format!("cat > README.md <<'END-DOC'\n{text}END-DOC"), format!("printf %s '{text}' > README.md")]
    {
        let ran = replying(&format!("```sh\n{script}\n```\nThat's it.")).task("write README.md");
        assert_eq!((ran.read("README.md").as_str(), ran.place.has("built")), (text, false));
    }
}

#[test]
fn a_block_runs_though_done_is_in_it_or_after_it() {
    for reply in [
        "```sh\ncat > a.yml <<EOF\ndone: true\nEOF\n```",
        "```sh\necho 'done: true' > a.yml\n```\nDONE: written",
    ] {
        assert_eq!(replying(reply).task("write a.yml").read("a.yml"), "done: true\n");
    }
}

#[test]
fn a_count_of_zero_and_an_error_in_a_log_are_answers() {
    let log = "bash: line 1: backup: command not found";
    for (task, block, answer) in [
        ("how many lines of cron.log have ERROR?", "n=$(grep -c ERROR cron.log); echo $n", "0"),
        ("what is the last line of cron.log?", "tail -n 1 cron.log", log),
    ] {
        let ran =
            super::scripted(vec![Step::script(block); 8]).file("cron.log", format!("{log}\n")).task(task);
        assert!(ran.status() == "done" && ran.summary().contains(answer), "{block}: {}", ran.summary());
    }
}

#[test]
fn a_reply_of_twenty_thousand_fences_ends_the_task() {
    let ran = replying(&"```sh\n#\n```\n".repeat(20_000)).task("write a.txt");
    assert_eq!((ran.status(), ran.all("action").len()), ("incomplete", 0));
}
