//! An answer comes from output that really ran, and the harness reads tables for the model.

use std::process::Command;

use super::{blocks, last_message, scripted, sql};
use crate::support::model_server::Step;
use crate::support::run::{Place, Run};

const SALES: &str = "Region,Note,Unit Price\nnorth,\"a, b\",10\nsouth,north,20\nnorth,,5\n";

fn asked(steps: impl IntoIterator<Item = Step>) -> Run {
    scripted(steps).file("sales.csv", SALES)
}

#[test]
fn a_question_about_a_table_is_one_query_by_column_name() {
    let first = sql("SELECT SUM(unit_price)\nFROM t WHERE region = 'north'");
    let second =
        sql("WITH picked AS (SELECT * FROM t WHERE region = 'north') SELECT SUM(unit_price) FROM picked");
    let ran = asked([first, second]).task("what is the total unit price in the north in sales.csv?");
    assert!(last_message(&ran.requests[0]).contains("unit_price (number)"));
    assert_eq!((ran.summary(), ran.ending["basis"].as_str()), ("15", Some("agreed")));

    let command = ran.ending["commands"][0].as_str().unwrap();
    let by_hand = Command::new("sh").args(["-c", command]).current_dir(ran.place.dir()).output().unwrap();
    assert_eq!(by_hand.stdout, b"15\n", "{command}");
}

#[test]
fn two_queries_that_find_nothing_confirm_nothing() {
    let steps = [
        sql("SELECT COUNT(*) FROM t WHERE note = 'east'"),
        sql("SELECT COUNT(1) FROM t WHERE note = 'east'"),
    ];
    let ran =
        asked(steps).flags(&["--max-turns", "2"]).task("how many sales in sales.csv are in the east region?");
    assert_eq!((ran.summary(), ran.ending["basis"].as_str()), ("0", Some("unverified")));
}

#[test]
fn after_a_query_that_fails_the_next_has_to_be_borne_out() {
    let task = "what is the highest unit price in sales.csv?";
    let floundering = || [sql("SELECT x FROM t"), sql("SELECT MAX(unit_price) FROM t")];
    let ran = asked(floundering()).flags(&["--max-turns", "2"]).task(task);
    assert_eq!(ran.status(), "incomplete", "{}", ran.stdout);

    let second = sql("WITH r AS (SELECT * FROM t) SELECT unit_price FROM r ORDER BY 1 DESC LIMIT 1");
    let ran = asked(floundering().into_iter().chain([second])).task(task);
    assert_eq!((ran.summary(), ran.ending["basis"].as_str()), ("20", Some("agreed")), "{}", ran.stdout);
}

#[test]
fn a_query_has_to_use_the_values_of_the_task_and_no_others() {
    for (query, why) in [
        ("SELECT SUM(unit_price) FROM t", "takes no account of south"),
        ("SELECT SUM(unit_price) FROM t WHERE region = 'south' OR note = 'Lima'", "the task does not give"),
    ] {
        let ran = asked([sql(query)])
            .flags(&["--max-turns", "1"])
            .task("what is the total unit price in the south in sales.csv?");
        assert!(ran.status() == "incomplete" && ran.summary().contains(why), "{query}: {}", ran.summary());
    }
}

#[test]
fn git_is_run_in_the_repository_that_the_task_names() {
    let run = blocks(&["git rev-list --count HEAD"]).flags(&["--max-turns", "1"]);
    let place = Place::fresh();
    let setup =
        "git init -q shop && git -C shop -c user.name=a -c user.email=a@b commit -q --allow-empty -m a";
    place.sh(setup);
    let ran = run.at(&place).task("how many commits has shop?");
    assert_eq!((ran.status(), ran.summary()), ("done", "1"), "{}", ran.stdout);
}

#[test]
fn what_is_about_the_file_itself_stays_with_the_shell() {
    for task in [
        "how many lines has sales.csv?",
        "who owns sales.csv?",
        "delete sales.csv",
        "make a copy of sales.csv called prices.csv",
        "compress sales.csv with gzip",
    ] {
        let ran = asked([]).task(task);
        assert!(last_message(&ran.requests[0]).starts_with("Task:"), "{task}");
    }
}

#[test]
fn nothing_or_a_dump_is_no_answer() {
    for (block, why) in [
        ("awk '/zebra/' notes", "nothing was printed"),
        ("which sort", "holds no number"),
        ("seq 50 | sort", "one total is asked for"),
        ("seq -f 'user %g' 50 | sort", "a long list"),
        ("echo 7", "typed in"),
    ] {
        let ran = blocks(&[block])
            .flags(&["--max-turns", "1"])
            .file("notes", "a\n")
            .task("how many users are there?");
        assert!(ran.status() == "incomplete" && ran.summary().contains(why), "{block}: {}", ran.summary());
    }
}

#[test]
fn a_figure_that_no_command_printed_is_not_believed() {
    let steps = [Step::script("ls"), Step::text("DONE: there are 12 users")];
    let ran =
        scripted(steps).flags(&["--max-nudges", "0"]).file("notes", "a\n").task("how many users are there?");
    assert!(ran.status() == "incomplete" && !ran.summary().contains("12"), "{}", ran.summary());
}

#[test]
fn there_is_no_figure_about_a_file_that_does_not_exist() {
    for block in ["wc -l < clients.csv", "cat clients.csv | grep -c ."] {
        let ran = blocks(&[block, "wc -l < notes"])
            .file("notes", "a\n")
            .task("how many rows are there in clients.csv?");
        assert!(ran.code == 1 && ran.summary().contains("there is no clients.csv"), "{}", ran.summary());
    }
}

#[test]
fn control_words_never_come_back_as_shell() {
    for program in
        ["if [ $exit -eq 0 ]; then\n  echo \"DONE:\"\nfi", "if [ $exit -eq 0 ]; then\n  DONE: yes\nfi"]
    {
        let ran = blocks(&["ls", program])
            .flags(&["--max-nudges", "0"])
            .file("a", "x")
            .task("how many users are there?");
        assert_eq!((ran.status(), ran.all("rehearsal").len()), ("incomplete", 1));
    }

    let ran = blocks(&["touch b\nexit=0\nDONE:"]).flags(&["--max-turns", "1"]).task("go");
    assert_eq!(ran.ending["commands"][0], "touch b");
}

#[test]
fn the_model_sees_what_is_under_the_encodings() {
    let ran = scripted([]).file("note.b64", "WTI5a1pTQnBjeUIwWldGc0NnPT0K\n").task("what does note.b64 say?");
    let opening = last_message(&ran.requests[0]);
    assert!(opening.contains("$ cat note.b64 | base64 -d | base64 -d\ncode is teal"), "{opening}");
}

#[test]
fn showing_a_fault_does_not_settle_a_complaint() {
    let run = blocks(&["sh hi.sh"; 8]).file("hi.sh", "echo bye\n");
    let ran = run.task("hi.sh should greet me, but it says bye");
    assert!(ran.summary().contains("hi.sh was not changed"), "{}", ran.stdout);
}
