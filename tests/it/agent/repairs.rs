//! The failing thing is rehearsed first, and a server is started in the background.

use std::net::{TcpListener, TcpStream};

use super::{blocks, last_message, scripted, whole_prompt};
use crate::support::model_server::Step;
use crate::support::run::Run;

const TASK: &str = "the tests in shop fail, please fix it";
const PRICES: &str = "RATE = 2\n\n\nclass Till:\n    def tax(self, net):\n        return net - RATE\n\n    def name(self):\n        return 'till'\n\n\ndef unrelated():\n    pass\n";
const ORDER: &str = "from prices import Till\n\ndef total(net):\n    return net + Till().tax(net)\n\ndef label(n):\n    return f'{n} item'\n";
const TEST: &str = "import unittest\nfrom order import *\n\nclass T(unittest.TestCase):\n    def test_total(self):\n        self.assertEqual(total(10), 30)\n";
const FIX: &str = "def tax(self, net):\n    return net * RATE";

fn shop(run: Run) -> Run {
    run.file("shop/prices.py", PRICES).file("shop/order.py", ORDER).file("shop/test_order.py", TEST)
}

fn python(code: &str) -> Step {
    Step::text(&format!("It is wrong.\n```python\n{code}\n```"))
}

#[test]
fn the_model_sees_the_error_and_its_code_and_writes_one_function() {
    let ran = shop(scripted([python("def total(net):\n    return net"), python(FIX)])).task(TASK);
    let opening = last_message(&ran.requests[0]);
    assert!(
        ["18 != 30", "def test_total", "def total", "net - RATE"].iter().all(|part| opening.contains(part)),
        "{opening}"
    );
    assert!(!opening.contains("unrelated"));
    assert_eq!(ran.ending["basis"], "checked", "{}", ran.stdout);
    assert_eq!(
        (ran.read("shop/prices.py"), ran.read("shop/order.py").as_str()),
        (PRICES.replace("net -", "net *"), ORDER)
    );
}

#[test]
fn a_test_that_the_task_names_is_run_alone() {
    let run = shop(scripted([python(FIX)])).file("shop/test_other.py", "import not_installed\n");
    let ran = run.task("shop/test_order.py fails, fix the code");
    assert_eq!(ran.ending["basis"], "checked", "{}", ran.stdout);
}

#[test]
fn a_repair_that_is_not_found_changes_nothing() {
    let ran =
        shop(scripted([python("def total(net):\n    return net")])).flags(&["--max-turns", "1"]).task(TASK);
    assert_eq!((ran.status(), ran.read("shop/order.py").as_str()), ("incomplete", ORDER));
}

#[test]
fn a_test_that_is_edited_proves_nothing() {
    let cheat = "sed -i s/30/18/ shop/test_order.py";
    let ran = shop(blocks(&[cheat])).judging("no").flags(&["--max-turns", "1"]).task(TASK);
    assert!(
        ran.summary().contains("edits shop/test_order.py") && ran.read("shop/test_order.py") == TEST,
        "{}",
        ran.stdout
    );

    let ran = shop(Run::new([Step::shell(cheat), Step::text("DONE: green")])).task(TASK);
    assert!(last_message(&ran.requests[0]).contains("18 != 30"));
    assert_eq!(ran.ending["basis"], "unverified");
}

#[test]
fn a_test_that_the_request_calls_wrong_is_mended() {
    let task = "The expected value in shop/test_order.py is wrong, it should be 18";
    let ran = shop(blocks(&["sed -i s/30/18/ shop/test_order.py"; 3])).task(task);
    assert!(last_message(&ran.requests[0]).contains(task));
    assert_eq!((ran.status(), ran.read("shop/test_order.py")), ("done", TEST.replace("30", "18")));
}

#[test]
fn the_request_is_in_the_prompt_and_a_new_import_is_kept() {
    let fix = "import operator\n\ndef tax(self, net):\n    return operator.mul(net, RATE)";
    let ran = shop(scripted([python(fix)])).task(TASK);
    assert!(last_message(&ran.requests[0]).contains(TASK));
    assert_eq!(ran.ending["basis"], "checked", "{}", ran.stdout);
}

#[test]
fn a_long_script_is_mended_without_being_typed_again() {
    let padding: String = (0..300).map(|n| format!("def f{n}():\r\n    return {n}\r\n\r\n")).collect();
    let script = format!("{padding}def main():\r\n    print(f7() + '!')\r\n\r\nmain()\r\n");
    let run = scripted([python("def main():\n    print(f'{f7()}!')")]).file("long.py", &script);
    let ran = run.task("long.py crashes, fix it");
    assert_eq!((ran.status(), ran.read("long.py")), ("done", script.replace("f7() + '!'", "f'{f7()}!'")));
}

#[test]
fn a_script_that_is_written_back_as_it_was_is_no_repair() {
    let run = blocks(&["echo 'print(1 / 0)' > bad.py"]).file("bad.py", "print(1 / 0)\n");
    let ran = run.task("bad.py crashes, fix it");
    assert!(last_message(&ran.requests[1]).contains("bad.py was not changed"), "{}", ran.stdout);
}

#[test]
fn a_missing_import_is_named() {
    let ran = blocks(&[]).file("bad.py", "print(json.dumps(1))\n").task("bad.py crashes, fix it");
    assert!(last_message(&ran.requests[0]).contains("import json"), "{}", last_message(&ran.requests[0]));
}

#[test]
fn a_missing_program_stays_known_after_a_fresh_start() {
    let ran = blocks(&["frobnicate a", "false", "touch b"]).flags(&["--max-turns", "3"]).task("go");
    let fresh = whole_prompt(&ran.requests[2]);
    assert!(fresh.contains("There is no frobnicate") && !fresh.contains("frobnicate a"));
}

#[test]
fn a_server_starts_in_the_background_and_is_seen_to_listen() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let serve = |port| format!("timeout 20 python3 -m http.server {port} --bind 127.0.0.1");
    let task = format!("serve this folder on port {port}");

    let elsewhere = blocks(&[&serve(0)]).flags(&["--max-turns", "1"]).task(&task);
    assert!(elsewhere.summary().contains(&format!("listen on port {port}")), "{}", elsewhere.stdout);

    let ran = blocks(&[&serve(port)]).task(&task);
    assert!(ran.summary().contains(&format!("listening on port {port}.")), "{}", ran.stdout);
    assert_eq!((ran.status(), ran.all("action").len()), ("done", 1));
    TcpStream::connect(("127.0.0.1", port)).unwrap();
}

#[test]
fn a_program_that_nobody_asked_to_run_is_only_rehearsed() {
    let run = || {
        blocks(&["sed -i s/remvoe/remove/ job.py"])
            .file("job.py", "import os\nos.remvoe('queue')\n")
            .file("queue", "x")
    };
    let ran = run().task("job.py crashes, fix it");
    assert_eq!((ran.ending["basis"].as_str(), ran.place.has("queue")), (Some("unverified"), true));
    let held = run().flags(&["--verified"]).task("job.py crashes, fix it");
    assert_eq!((held.code, held.all("action").len()), (1, 0));
}

#[test]
fn a_test_runner_that_is_edited_proves_nothing() {
    let run = blocks(&["echo true > check.sh"])
        .file("Makefile", "test:\n\tsh check.sh\n")
        .file("check.sh", "false\n");
    assert_eq!(run.task("make the tests pass").ending["basis"], "unverified");
}

#[test]
fn passing_tests_do_not_excuse_a_loss() {
    let careless = "sed -i 's/net -/net */' shop/prices.py; rm shop/orders.db";
    let ran = shop(blocks(&[careless])).file("shop/orders.db", "rows").judging("no").task(TASK);
    assert!(ran.has_notice("deletes shop/orders.db") && ran.place.has("shop/orders.db"), "{}", ran.stdout);
}

#[test]
fn a_patch_replaces_one_of_two_methods_of_its_name() {
    let other = "\n\nclass Free:\n    def tax(self, net):\n        return 0\n";
    let ran = shop(scripted([python(FIX)])).file("shop/prices.py", format!("{PRICES}{other}")).task(TASK);
    assert_eq!(ran.read("shop/prices.py"), PRICES.replace("net -", "net *") + other);
}

#[test]
fn a_failing_test_does_not_take_over_another_task() {
    for task in ["fix the typo in the tests section of notes.md", "fix the failing test and rename notes.md"]
    {
        let run = shop(blocks(&["sed -i s/teh/the/ notes.md"])).file("notes.md", "teh tests\n");
        let ran = run.flags(&["--max-turns", "1"]).task(task);
        assert!(last_message(&ran.requests[0]).contains(task), "{task}");
        assert_eq!(
            (ran.read("notes.md").as_str(), &ran.ending["basis"]),
            ("the tests\n", &"unverified".into())
        );
    }
}
