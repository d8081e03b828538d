//! The files that releases left on the host.

use std::fs;
use std::process::Output;

use serde_json::{Value, json};

use crate::support::model_server::{ModelServer, Step};
use crate::support::rig;
use crate::support::run::{Place, Run};
use crate::view::pty::Pty;

const FOLLOW_UP: &str = include_str!("fixtures/last-task.json");
/// The last task ran in `docs`, and the last that changed a file in `app`.
const LOCATION: &str = include_str!("fixtures/last-location.json");
/// Of both, for the sandbox behind `--via env`.
const FOLLOW_UP_NAME: &str = "c9f8176de87bc5fd.json";
const CHAT_HISTORY: &str = include_str!("fixtures/chat-history");
/// A model, the two replies of one task, and each kind of refusal.
const REPLAY: &str = include_str!("fixtures/replay.jsonl");
const TRANSCRIPT: &str = include_str!("fixtures/transcript.jsonl");
const RESULTS: &str = include_str!("fixtures/results.jsonl");
const SUITE: &str = include_str!("fixtures/suite.toml");
const MODELS: &str = include_str!("fixtures/models.toml");

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn store(place: &Place, directory: &str, name: &str, content: &str) {
    let directory = place.state().join("hh-tools").join(directory);
    fs::create_dir_all(&directory).unwrap();
    fs::write(directory.join(name), content).unwrap();
}

/// `--continue`, in the sandbox that the fixtures are about.
fn follow_up(place: &Place, steps: [Step; 2]) -> Run {
    // The executor installs itself under TMPDIR.
    let run = Run::new(steps).at(place).env("TMPDIR", place.state().to_str().unwrap());
    run.without("--engine").flags(&["--via", "env", "--continue"])
}

#[test]
fn a_follow_up_sees_all_of_the_last_task() {
    let place = Place::fresh();
    store(&place, "last-task", FOLLOW_UP_NAME, FOLLOW_UP);
    let steps = [Step::shell("echo aGkK | base64 -d"), Step::text("DONE: hi")];
    let ran = follow_up(&place, steps).task("now decode that");
    let prompt = ran.requests[0].to_string();
    for part in ["encode a greeting", "echo hi | base64", "it is encoded", "aGkK"] {
        assert!(prompt.contains(part), "{part}: {prompt}");
    }
}

#[test]
fn the_last_location_leads_history_and_a_follow_up_to_their_directories() {
    let place = Place::fresh();
    place.write("app/keep", "");
    place.write("docs/keep", "");
    store(&place, "last-location", FOLLOW_UP_NAME, LOCATION);
    let history =
        place.hh_tools().env("TMPDIR", place.state()).args(["history", "--via", "env"]).output().unwrap();
    assert!(String::from_utf8_lossy(&history.stderr).contains("ran in app"), "{history:?}");
    follow_up(&place, [Step::shell("touch next"), Step::text("DONE: fine")]).task("go on");
    assert!(place.has("docs/next"));
}

#[test]
fn a_chat_brings_back_the_lines_of_its_history() {
    let run = Run::new([]).subcommand("chat").without("--events").env("NO_COLOR", "1");
    store(&run.place, "chat", "history", CHAT_HISTORY);
    let mut pty = Pty::start(&run.command_without_task());
    pty.wait_for("› ");
    pty.press("\x1b[A\x1b[A; echo ad''ded\r");
    pty.wait_for("added");
    assert_eq!(run.place.read("log"), "café\n");
}

#[test]
fn a_replay_file_answers_in_the_servers_place() {
    // A key is a digest of the prompt, which a later build may word differently.
    let task = "make a file";
    let run = Run::new([Step::shell("echo hi > made"), Step::text("DONE: other words")]);
    let place = run.flags(&["--replay", "../tape"]).task(task).place;
    fs::remove_file(place.dir().join("made")).unwrap();
    let mut tape = REPLAY.to_owned();
    for (old, new) in json_lines(REPLAY).iter().zip(json_lines(&place.read("../tape"))).skip(1) {
        tape = tape.replace(old["key"].as_str().unwrap(), new["key"].as_str().unwrap());
    }

    let ran = Run::new([]).at(&place).file("../tape", &tape).flags(&["--replay", "../tape"]).task(task);
    assert_eq!((ran.summary(), ran.read("made").as_str()), ("made it", "hi\n"));
    assert_eq!((ran.server.received().len(), ran.read("../tape")), (0, tape));
}

#[test]
fn a_transcript_goes_on_with_lines_of_the_same_shape() {
    let run = Run::new([Step::text("hello")]).file("log", TRANSCRIPT).without("--allow");
    let whole = run.flags(&["--transcript", "log"]).task("say hello").read("log");
    let added = json_lines(whole.strip_prefix(TRANSCRIPT).unwrap());
    assert_eq!(added.len(), 2);
    for (old, new) in json_lines(TRANSCRIPT).iter().zip(&added) {
        assert_eq!(old["type"], new["type"]);
        for (field, value) in old.as_object().unwrap() {
            assert_eq!(std::mem::discriminant(value), std::mem::discriminant(&new[field]), "{field}");
        }
    }
}

#[test]
fn a_models_file_gives_each_profile_its_settings() {
    let server = ModelServer::start([Step::text("one"), Step::text("two")]);
    let place = Place::fresh();
    place.write("models.toml", MODELS.replace("http://127.0.0.1:11434", &server.url()));
    for profile in [&[][..], &["--profile", "lab"]] {
        let mut command = place.hh_tools();
        command.env("LAB_KEY", "x").args(["run", "--models-file", "models.toml"]).args(profile);
        let output = command.arg("say hello").output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    let [desk, lab] = &server.requests()[..] else { panic!("{:?}", server.requests()) };
    assert_eq!([&desk["model"], &lab["model"]], ["qwen2.5-coder:7b", "qwen2.5-coder-32b"]);
    assert_eq!(["num_ctx", "num_predict", "num_thread"].map(|name| &desk["options"][name]), [8192, 300, 3]);
    assert_eq!(lab["max_tokens"], 300);
}

/// The suite, and results that have a grade for the first of its two tasks.
struct HalfDone {
    place: Place,
    server: ModelServer,
    image: String,
}

impl HalfDone {
    fn new(image: &str) -> Self {
        let (place, server) = (Place::fresh(), ModelServer::start([Step::script("touch flag")]));
        let then = &json_lines(RESULTS)[0]["settings"];
        let url = then["variants"]["default"]["model_url"].as_str().unwrap();
        place.write(
            "results",
            RESULTS.replace(url, &server.url()).replace(then["image"].as_str().unwrap(), image),
        );
        place.write("suite.toml", SUITE);
        Self { place, server, image: image.to_owned() }
    }

    /// With the release's defaults spelled out, since a later build may have others.
    fn eval(&self, flags: &str) -> Output {
        let mut command = self.place.hh_tools();
        command.args(["eval", "--image", &self.image, "--model-url", &self.server.url()]);
        let fixed = "--suite suite.toml --results results --json --harness simple \
            --num-ctx 4096 --num-predict 512 --max-turns 5 --max-nudges 2";
        command.args(fixed.split_whitespace().chain(flags.split_whitespace())).output().unwrap()
    }

    fn graded(&self, flags: &str) -> Value {
        let output = self.eval(flags);
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["variants"][0]["tasks"].take()
    }
}

#[test]
fn results_open_whole_when_builds_may_be_mixed() {
    let half_done = HalfDone::new("unused");
    for (flags, cause) in [("", "--mix-builds"), ("--mix-builds --destructive deny", "destructive was")] {
        let refused = half_done.eval(&format!("--only bump-port {flags}"));
        assert!(
            refused.status.code() == Some(2) && String::from_utf8_lossy(&refused.stderr).contains(cause),
            "{refused:?}"
        );
    }
    let graded = half_done.graded("--only bump-port --mix-builds");
    for (field, value) in json_lines(RESULTS)[1].as_object().unwrap() {
        assert_eq!(&graded[0][field], value, "{field}");
    }
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn results_resume_with_the_tasks_that_they_lack() {
    let half_done = HalfDone::new(&rig("HH_TEST_IMAGE"));
    let graded = half_done.graded("--mix-builds");
    assert_eq!([&graded[0]["passed"], &graded[1]["passed"]], [&json!(true); 2]);
    assert_eq!(half_done.server.requests().len(), 1);
}
