//! When the loop stops, and what it says then.

use super::{last_message, messages, whole_prompt};
use crate::support::model_server::Step;
use crate::support::run::Run;

fn without_nudges(steps: impl IntoIterator<Item = Step>) -> Run {
    Run::new(steps).flags(&["--max-nudges", "0"])
}

#[test]
fn judges_a_reply_without_an_action() {
    let trailed = "[stopped — model's reply trailed off before it finished; task likely incomplete]";
    for (reply, status, summary) in [
        ("DONE: all set", "done", "all set"),
        ("Checked.\n**Done:** it is 3", "done", "it is 3"),
        ("**DONE: it is 3**", "done", "it is 3"),
        ("done: I will go now", "done", "I will go now"),
        ("It is 3.\nDONE:", "done", "It is 3."),
        ("DONE: I ran\n```sh\nfalse\n```", "done", "I ran\n```sh\nfalse\n```"),
        ("```\nDONE: it is 3\n```", "done", "it is 3"),
        ("It is 3.", "done", "It is 3."),
        ("I will explain. It is 3.", "done", "I will explain. It is 3."),
        ("It is 3. Let me know if you need more.", "done", "It is 3. Let me know if you need more."),
        ("", "incomplete", trailed),
        ("Here is the rest:", "incomplete", trailed),
        ("ok, let's proceed to the next step", "incomplete", trailed),
        ("That worked. Now I’ll write a.txt.", "incomplete", trailed),
    ] {
        let ran = without_nudges([Step::shell("true"), Step::text(reply)]).task("go");
        let quoted = if status == "done" || reply.is_empty() {
            String::new()
        } else {
            format!("\nThe model says: {reply}")
        };
        assert_eq!((ran.status(), ran.summary()), (status, &*format!("{summary}{quoted}")), "{reply}");
        assert_eq!(ran.code, i32::from(status != "done"));
    }
}

#[test]
fn a_claim_without_an_action_is_not_believed() {
    let ran = Run::new(vec![Step::text("DONE: made it"); 3]).task("go");
    assert_eq!(ran.summary(), "[stopped — model described the task but never ran a tool]");
    assert_eq!(ran.texts("nudge", "reason"), ["no_action", "no_action"]);
}

#[test]
fn a_plain_no_is_an_answer_and_other_exits_are_failures() {
    for (command, status) in [
        ("grep zebra a.txt", "done"),
        ("cat a.txt | grep -q zebra", "done"),
        ("[ -f nope ] && echo yes", "done"),
        ("ls nope", "done"),
        ("for n in 1 2; do test $n = 1 && echo up; done", "done"),
        ("command -v no-such-program", "done"),
        ("echo x | cmp - a.txt", "done"),
        ("grep zebra nope", "incomplete"),
        ("cd nope && grep x a.txt", "incomplete"),
        ("false && grep a a.txt", "incomplete"),
        ("grep a a.txt; false", "incomplete"),
    ] {
        let ran =
            without_nudges([Step::shell(command), Step::text("DONE: no")]).file("a.txt", "a\n").task("go");
        assert_eq!(ran.status(), status, "{command}");
    }
}

#[test]
fn a_trailed_off_run_finishes_only_with_nudges() {
    let steps = || {
        [
            Step::shell("mkdir d"),
            Step::text("ok, let's proceed to the next step"),
            Step::write("d/a", "x"),
            Step::text("DONE: wrote it"),
        ]
    };
    let nudged = Run::new(steps()).task("the whole job");
    assert_eq!((nudged.status(), nudged.summary(), nudged.read("d/a").as_str()), ("done", "wrote it", "x"));
    let nudge = &nudged.requests[2];
    assert_eq!(messages(nudge).last().unwrap()["role"], "user");
    assert!(last_message(nudge).contains("the whole job"));
    assert_eq!(nudge["tools"].as_array().unwrap().len(), 8);

    let alone = without_nudges(steps()).task("the whole job");
    assert_eq!((alone.status(), alone.place.has("d/a")), ("incomplete", false));
}

#[test]
fn a_script_that_exits_126_is_cured_or_reported() {
    let run = |steps: Vec<Step>| Run::new(steps).file("s.sh", "echo ran\n").task("go");
    let claim = Step::text("DONE: it ran");
    let cured =
        run(vec![Step::shell("./s.sh"), claim.clone(), Step::shell("chmod +x s.sh; ./s.sh"), claim.clone()]);
    assert_eq!((cured.status(), &cured.ending["last_output"]), ("done", &"ran\n".into()));
    assert!(["126", "chmod +x"].iter().all(|part| last_message(&cured.requests[2]).contains(part)));

    let stuck = run(vec![Step::shell("./s.sh"), claim.clone(), claim.clone(), claim]);
    assert_eq!(
        stuck.summary(),
        "[stopped — last command exited 126; task likely incomplete]\nThe model says: it ran"
    );
}

#[test]
fn model_calls_reach_the_cap_exactly() {
    let stalls = vec![Step::text("Let me think:"); 2];
    let actions = (0..9).map(|n| Step::shell(&format!("touch f{n}")));
    let ran = Run::new(stalls.into_iter().chain(actions)).flags(&["--max-turns=5"]).task("go");
    assert_eq!(ran.summary(), "[stopped — reached the turn cap; task likely incomplete]");
    assert_eq!([&ran.ending["turns"], &ran.ending["nudges"], &ran.ending["model_calls"]], [5, 2, 8]);
    assert_eq!((ran.requests.len(), ran.place.has("f4"), ran.place.has("f5")), (8, true, false));
}

#[test]
fn the_wind_down_is_judged_like_any_reply() {
    for (command, status) in [("true", "done"), ("false", "incomplete")] {
        let ran =
            Run::new([Step::shell(command), Step::text("DONE: yes")]).flags(&["--max-turns", "1"]).task("go");
        assert_eq!((ran.status(), ran.requests.len()), (status, 2));
        assert!(last_message(&ran.requests[1]).contains("No more actions"));
    }
}

#[test]
fn a_nudge_survives_a_retry_and_is_sent_once() {
    let ran =
        Run::new([Step::text("hm"), Step::status(503, "busy"), Step::shell("true"), Step::text("DONE: ok")])
            .task("go");
    assert_eq!(ran.requests[1], ran.requests[2]);
    assert_eq!(whole_prompt(&ran.requests[3]).matches("Nothing has been run yet").count(), 1);
    assert_eq!((ran.summary(), &ran.ending["model_calls"]), ("ok", &3.into()));
}

#[test]
fn a_repeated_action_is_not_run_again() {
    let ran = Run::new([Step::shell("echo x >> n"), Step::shell("echo   x >>n"), Step::text("DONE: ok")])
        .task("go");
    assert_eq!((ran.status(), ran.read("n").as_str()), ("done", "x\n"));
    assert_eq!(ran.texts("nudge", "reason"), ["no_progress"]);

    let stuck = Run::new(vec![Step::shell("echo x >> n"); 8]).task("go");
    assert!(stuck.summary().starts_with("[stopped — no progress"), "{}", stuck.summary());
    assert_eq!(stuck.requests.len(), 4);
}

#[test]
fn spacing_in_content_is_no_repeat() {
    let steps = [
        Step::shell("cat >>n <<E\na b\nE"),
        Step::shell("cat >>n <<E\na  b\nE"),
        Step::write("m", "a b"),
        Step::write("m", "a  b"),
        Step::text("DONE: ok"),
    ];
    let ran = without_nudges(steps).task("go");
    assert_eq!(
        (ran.status(), ran.read("n").as_str(), ran.read("m").as_str()),
        ("done", "a b\na  b\n", "a  b")
    );
}

#[test]
fn a_look_may_repeat_until_its_result_stops_changing() {
    let changing = Step::shell("cat /proc/sys/kernel/random/uuid");
    let ran = without_nudges([changing.clone(), changing, Step::text("DONE: ok")]).task("go");
    assert_eq!(ran.status(), "done");

    let still = without_nudges(vec![Step::shell("tail log"); 3]).file("log", "x").task("go");
    assert_eq!((still.status(), still.all("result").len()), ("incomplete", 2));
}

#[test]
fn a_cut_off_reply_never_runs() {
    let cut = Step::shell("touch ran").cut_off();
    let ran = Run::new(vec![cut; 8]).task("go");
    assert!(ran.summary().contains("cut off") && !ran.place.has("ran"), "{}", ran.summary());
    let room: Vec<_> = ran.requests.iter().map(|request| &request["options"]["num_predict"]).collect();
    assert_eq!(room, [512, 1024, 512, 512]);
}

#[test]
fn the_check_has_the_last_word() {
    let steps =
        || [Step::shell("true"), Step::text("DONE: a"), Step::shell("touch ok"), Step::text("DONE: b")];
    let check = ["--check", "test -f ok || { echo lacks-ok; exit 4; }"];
    let ran = Run::new(steps()).flags(&check).task("go");
    assert_eq!(ran.summary(), "b");
    assert!(last_message(&ran.requests[2]).contains("lacks-ok"));
    let failed = without_nudges(steps()).flags(&check).task("go");
    assert_eq!(
        failed.summary(),
        "[stopped — the check failed with exit 4; task likely incomplete]\nThe model says: a"
    );
}

#[test]
fn the_deadline_ends_a_command_or_a_model_call() {
    for step in [Step::shell("sleep 600"), Step::Hang] {
        let ran = Run::new([step]).flags(&["--deadline", "1"]).task("go");
        assert_eq!((ran.code, ran.summary()), (1, "[stopped — the deadline passed; task likely incomplete]"));
    }
}

#[test]
fn a_timeout_is_a_failure() {
    let ran = without_nudges([Step::shell("sleep 600"), Step::text("DONE: ok")])
        .flags(&["--command-timeout", "0.2"])
        .task("go");
    assert_eq!(
        ran.summary(),
        "[stopped — last command timed out; task likely incomplete]\nThe model says: ok"
    );
}

#[test]
fn five_turns_run_twenty_shell_actions_at_most() {
    let many = (0..25).fold(Step::text(""), |step, n| {
        step.and_call("run_shell", serde_json::json!({"command": format!("echo {n} >>n")}))
    });
    let ran = Run::new([many]).flags(&["--max-turns=5"]).task("go");
    assert_eq!((ran.status(), ran.read("n").lines().count()), ("incomplete", 20));
}
