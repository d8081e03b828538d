//! The loop's logic, against a scripted model.

mod accidents;
mod agreement;
mod answers;
mod context;
mod conversation;
mod evidence;
mod guard;
mod jobs;
mod limits;
mod losses;
mod modes;
mod neighbours;
mod promise;
mod repairs;
mod replies;
mod retyping;
mod script;
mod searching;
mod settings;
mod solutions;
mod stopping;
mod tables;
mod tiers;
mod tools;

use serde_json::Value;

use crate::support::model_server::Step;
use crate::support::run::{Run, blocks, scripted};

fn sql(query: &str) -> Step {
    Step::text(&format!("```sql\n{query};\n```"))
}

/// A model that insists on `command`, and says that it is done once that has been answered as a call.
fn in_both_dialects(command: &str) -> [Run; 2] {
    let calling = [Step::shell(command)].into_iter().chain(vec![Step::text("DONE: so it is"); 3]);
    [blocks(&[command; 8]), Run::new(calling)]
}

/// A directory that is neither the working one nor temporary. A copy view does not cover it.
fn outside() -> tempfile::TempDir {
    tempfile::tempdir_in("/var/tmp").unwrap()
}

fn messages(request: &Value) -> &[Value] {
    request["messages"].as_array().unwrap()
}

fn last_message(request: &Value) -> &str {
    messages(request).last().unwrap()["content"].as_str().unwrap()
}

fn whole_prompt(request: &Value) -> String {
    messages(request).iter().map(|message| message["content"].as_str().unwrap()).collect()
}
