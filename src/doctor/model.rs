//! The model server and the model. Nothing is loaded or generated, so a hosted one costs nothing.

use super::findings::{Diagnoses, Health};
use crate::interrupt::Interrupt;
use crate::model::{self, Config, Model, Provider};

const SERVER: &str = "model server";
const MODEL: &str = "model";
pub const PARTS: [&str; 2] = [SERVER, MODEL];

pub fn examine(config: Config, findings: &mut Diagnoses) {
    let config = Config { transcript: None, replay: None, ..config };
    let interrupt = Interrupt::default();
    let listed = match model::list(&config, &interrupt) {
        Ok(listed) => listed,
        Err(error) => return findings.fail(SERVER, error, &[MODEL]),
    };
    let server = format!("{} at {}", config.provider, config.url);
    let Some(listed) = listed else {
        let detail = format!("{server} answers, but has no list of models; if tasks fail, check --model-url");
        findings.add(SERVER, Health::Note, detail);
        return findings.skip(&[MODEL]);
    };
    findings.add(SERVER, Health::Ok, server);
    match Model::connect(&config, &interrupt) {
        Err(error) => findings.fail(MODEL, error, &[]),
        Ok(model) if config.provider == Provider::Ollama || model.is_sized_by_server() => {
            findings.add(MODEL, Health::Ok, describe(&model))
        }
        Ok(model)
            if listed
                .iter()
                .any(|name| name.trim_end_matches(":latest") == model.name().trim_end_matches(":latest")) =>
        {
            findings.add(MODEL, Health::Ok, describe(&model));
        }
        // Not a failure: hosted services leave their aliases out.
        Ok(model) => {
            let some = listed[..listed.len().min(5)].join(", ");
            let detail = format!(
                "the server does not list {}; if tasks fail, pass --model with one that it does ({some})",
                model.name()
            );
            findings.add(MODEL, Health::Note, detail);
        }
    }
}

fn describe(model: &Model) -> String {
    let size = model.billions_of_parameters().map(|billions| format!("{billions:.1}B parameters, "));
    let size = size.or_else(|| (!model.is_size_known()).then(|| "size unknown, ".to_owned()));
    let tools = match model.says_it_takes_tools() {
        Some(true) => "takes tools, ",
        Some(false) => "takes no tools, ",
        None => "",
    };
    format!(
        "{} ({}{tools}a window of {} tokens)",
        model.name(),
        size.unwrap_or_default(),
        model.limits().window
    )
}
