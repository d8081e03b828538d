//! One value of a long settings file is changed by asking for its line alone.

use super::{last_message, outside, scripted};
use crate::support::model_server::Step;

fn settings(line: &str, end: &str) -> String {
    let filler = |section| (0..40).map(move |n| format!("{section}_{n} = {n}"));
    let lines = ["[web]".into(), "url = old".into()].into_iter().chain(filler("web"));
    let lines = lines.chain(["[db]".into(), line.into()]).chain(filler("db"));
    lines.map(|line: String| line + end).collect()
}

fn line(text: &str) -> Step {
    Step::text(&format!("```conf\n{text}\n```"))
}

#[test]
fn only_the_value_changes_whatever_characters_it_holds() {
    for (old, new, end) in [
        ("  url = old", "url = new", "\n"),
        ("url = old", "url = new", "\r\n"),
        (r"url = a|b.*[c]^$\d", r"url = it's|&\1/x", "\n"),
    ] {
        let ran = scripted([line(new)])
            .flags(&["--max-turns", "1"])
            .file("app.ini", settings(old, end))
            .task("change the url of db in app.ini");
        assert!(last_message(&ran.requests[0]).contains(old.trim()));
        assert_eq!(ran.status(), "done", "{}", ran.stdout);
        assert_eq!(ran.read("app.ini"), settings(&old.replace(old.trim(), new), end));
    }
}

#[test]
fn an_edit_outside_the_directory_is_done_only_if_the_file_changed() {
    let directory = outside();
    let path = directory.path().join("app.ini").display().to_string();
    std::fs::write(&path, settings("url = old", "\n")).unwrap();

    let missed = Step::script(&format!("sed -i '/^web_99/d' {path}"));
    let ran = scripted([missed]).flags(&["--max-turns", "1"]).task(&format!("remove web_9 from {path}"));
    assert_eq!(ran.status(), "incomplete", "{}", ran.stdout);

    let ran = scripted([line("url = new")]).task(&format!("set the url of db to new in {path}"));
    assert_eq!((ran.status(), ran.summary()), ("done", &*format!("Changed {path}.")), "{}", ran.stdout);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), settings("url = new", "\n"));
}
