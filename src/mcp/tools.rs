//! What each tool does for an MCP client.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::agent::{
    self, CallEffects, Halt, Job, JobEnd, JobNews, JobWait, Jobs, MOST_LISTED, OwnCommand, RecordedCall,
};
use crate::follow_up;
use crate::interrupt::Interrupt;
use crate::protocol::limits::{LONGEST_TIMEOUT_SECONDS, MAX_TEXT};
use crate::protocol::request::Call;
use crate::protocol::tools::{
    self, EDIT_FILE, JOB, PREVIEW_SHELL, READ_FILE, RUN_SHELL, START_JOB, UNDO, WRITE_FILE,
};
use crate::protocol::workspace::{OnLoss, RecordName, Restored};
use crate::sandbox::{Client, Target};

/// The models behind MCP clients have far more room than a small local one. The text has some to
/// spare, for its markers.
const OUTPUT_BYTES: usize = 32 * 1024;
const TEXT_BYTES: usize = 34 * 1024;
/// As base64 this is 5 MB, which is the most that some model services take.
const PICTURE_BYTES: usize = 3_750_000;
/// How base64 spells the start of each kind of picture.
const PICTURES: [(&str, &str); 4] =
    [("iVBORw0KGgo", "image/png"), ("/9j/", "image/jpeg"), ("R0lGOD", "image/gif"), ("UklGR", "image/webp")];

pub struct Toolbox {
    target: Target,
    /// None while a long command has it, or after it has failed.
    client: Option<Client>,
    jobs: Jobs,
    /// Of this client's changes, the last one last.
    records: Vec<String>,
    /// A job that may have changed files since the last of them.
    latest_job: Option<String>,
    on_loss: OnLoss,
    answer_time: Duration,
}

impl Toolbox {
    pub fn new(target: Target, client: Client, on_loss: OnLoss, answer_time: Duration) -> Self {
        Self {
            jobs: Jobs::new(&target),
            target,
            client: Some(client),
            records: Vec::new(),
            latest_job: None,
            on_loss,
            answer_time,
        }
    }

    /// The result of `tools/call`.
    pub fn call(
        &mut self,
        Call { name, arguments }: Call,
        interrupt: &Interrupt,
        progress: &mut dyn FnMut(&str),
    ) -> Value {
        let patience = JobWait {
            until: Instant::now() + self.answer_time,
            interrupt,
            output_bytes: OUTPUT_BYTES,
            progress,
        };
        let result = self.dispatch(&name, arguments.into(), patience);
        self.client.take_if(|client| client.has_failed());
        result.unwrap_or_else(|halt| failure(&halt.to_string()))
    }

    fn dispatch(&mut self, name: &str, arguments: Value, patience: JobWait) -> Result<Value, Halt> {
        // The executor checks the arguments of its own tools, which take more than their schemas list.
        if let Some(misfit) =
            tools::misfit(name, &arguments).filter(|_| !tools::OF_THE_EXECUTOR.contains(&name))
        {
            return Ok(failure(&misfit));
        }
        let text = |key: &str| arguments[key].as_str().unwrap_or_default();
        let news = match name {
            RUN_SHELL => return self.run(arguments, patience),
            WRITE_FILE => return self.change(WRITE_FILE, arguments, patience.interrupt),
            EDIT_FILE => return self.change(EDIT_FILE, arguments, patience.interrupt),
            READ_FILE => return self.read(arguments, patience.interrupt),
            PREVIEW_SHELL => return self.preview(text("command"), patience.interrupt),
            UNDO => return self.undo(patience.interrupt),
            START_JOB => self.jobs.start(text("name"), text("command"), self.on_loss, patience)?,
            JOB => self.jobs.attend(
                text("name"),
                arguments["input"].as_str(),
                tools::is_true(&arguments["stop"]),
                patience,
            )?,
            _ => Err(format!("there is no tool {name}")),
        };
        Ok(news.map_or_else(|why| failure(&why), |news| self.report_job(text("name"), news)))
    }

    fn take_client(&mut self, interrupt: &Interrupt) -> Result<Client, Halt> {
        Ok(self.client.take().map_or_else(|| Client::attach(&self.target, interrupt, &mut drop), Ok)?)
    }

    fn client(&mut self, interrupt: &Interrupt) -> Result<&mut Client, Halt> {
        let client = self.take_client(interrupt)?;
        Ok(self.client.insert(client))
    }

    /// A command that outlasts the client's patience becomes a job, and so needs no timeout of its own.
    fn run(&mut self, mut arguments: Value, mut patience: JobWait) -> Result<Value, Halt> {
        let command = arguments["command"].as_str().unwrap_or_default().to_owned();
        if arguments["timeout"].is_null() {
            arguments["timeout"] = LONGEST_TIMEOUT_SECONDS.into();
        }
        arguments["stream"] = true.into();
        let call = RecordedCall {
            title: command.clone(),
            name: RUN_SHELL,
            arguments: sized(arguments, "max_output"),
            on_loss: self.on_loss,
        };
        let mut job = Job::start(self.take_client(patience.interrupt)?, command, call)?;
        let is_given_up =
            patience.wait(&job, |_| false).is_err() || (job.state().end.is_none() && self.jobs.is_full());
        if is_given_up {
            job.stop();
        }
        let end = job.state().end.take();
        let Some(JobEnd { client, reply, effects }) = end else {
            let (name, news) = self.jobs.adopt(job, OUTPUT_BYTES);
            return Ok(self.report_job(&name, news));
        };
        self.client = Some(client);
        Ok(match reply {
            Ok(reply) => self.report(
                reply.text + &effects.remarks.in_brackets(),
                reply.ok,
                json!({"exit_code": reply.result["exit_code"]}),
                effects,
            ),
            Err(Halt::Interrupted(_)) => {
                let text = format!(
                    "[error: it was killed, since there are too many jobs for it to go on as one]{}",
                    effects.remarks.in_brackets()
                );
                self.report(text, false, json!({}), effects)
            }
            Err(halt) => failure(&halt.to_string()),
        })
    }

    fn change(&mut self, name: &'static str, arguments: Value, interrupt: &Interrupt) -> Result<Value, Halt> {
        let title = format!("{name} {}", arguments["path"].as_str().unwrap_or_default());
        let call = RecordedCall { title, name, arguments, on_loss: self.on_loss };
        let (client, reply, mut effects) = call.make(self.take_client(interrupt)?, interrupt, &mut ());
        self.client = Some(client);
        // Its own text names the file.
        effects.remarks.summary = None;
        let text = reply.as_ref().map_or_else(Halt::to_string, |it| it.text.clone())
            + &effects.remarks.in_brackets();
        Ok(self.report(text, reply.is_ok_and(|it| it.ok), json!({}), effects))
    }

    fn read(&mut self, arguments: Value, interrupt: &Interrupt) -> Result<Value, Halt> {
        let (client, path) = (self.client(interrupt)?, arguments["path"].clone());
        let is_whole =
            arguments.as_object().is_some_and(|all| all.values().filter(|it| !it.is_null()).count() == 1);
        let reply = client.call(READ_FILE, sized(arguments, "max_bytes"), interrupt, &mut ())?;
        let start = reply.result["content_base64"].as_str().filter(|_| is_whole).unwrap_or_default();
        // A WAVE file starts as WebP does.
        let is_other_riff = start.starts_with("UklGR") && start.get(11..16) != Some("XRUJQ");
        let Some((_, mime_type)) =
            PICTURES.iter().find(|(magic, _)| start.starts_with(magic) && !is_other_riff)
        else {
            return Ok(json!({"content": [{"type": "text", "text": reply.text}], "isError": !reply.ok}));
        };
        let whole = client
            .call(READ_FILE, json!({"path": path, "max_bytes": PICTURE_BYTES}), interrupt, &mut ())?
            .result;
        Ok(match whole["content_base64"].as_str().filter(|_| whole["next_offset"].is_null()) {
            Some(data) => {
                json!({"content": [{"type": "image", "data": data, "mimeType": mime_type}], "isError": false})
            }
            None => failure(&format!(
                "the picture has {} bytes; scale it down to {PICTURE_BYTES} or fewer",
                whole["size"]
            )),
        })
    }

    fn preview(&mut self, command: &str, interrupt: &Interrupt) -> Result<Value, Halt> {
        let mut own =
            OwnCommand::new(self.take_client(interrupt)?, interrupt, command, self.answer_time.mul_f64(0.8));
        let preview = own.preview();
        self.client = Some(own.into_client());
        let mut preview = match preview? {
            Ok(preview) => preview,
            Err(why) => return Ok(failure(&format!("nothing can be previewed here: {why}"))),
        };
        let (total, is_partial) = (preview.changes.len(), preview.is_cut || preview.need.is_some());
        preview.changes.truncate(MOST_LISTED);
        let text = agent::previewed(
            &(preview.text + &preview.remarks.in_brackets()),
            &preview.diff,
            preview.need,
            OUTPUT_BYTES / 2,
        );
        let fields = json!({"exit_code": preview.result.exit_code, "changes": preview.changes, "changes_total": total, "changes_partial": is_partial});
        Ok(result(text, true, fields))
    }

    fn undo(&mut self, interrupt: &Interrupt) -> Result<Value, Halt> {
        if let Some(job) = self.latest_job.take() {
            return Ok(failure(&format!(
                "nothing was undone, since the job {job} is running, and its changes can be undone only once it has ended. \
                Stop it and undo; or undo again now, to reverse the change before it"
            )));
        }
        while let Some(record) = self.records.pop() {
            let undone: Restored = self.client(interrupt)?.ask(
                "undo_record",
                json!(RecordName { record: Some(record) }),
                &Interrupt::default(),
            )?;
            // The person may have undone it already.
            if !undone.restored.is_empty() || !undone.skipped.is_empty() {
                let restored =
                    Vec::from_iter(undone.restored.iter().take(MOST_LISTED).map(|change| &change.path));
                let fields = json!({"restored": restored, "skipped": &undone.skipped[..undone.skipped.len().min(MOST_LISTED)]});
                return Ok(result(agent::undone_in_words(&undone), undone.skipped.is_empty(), fields));
            }
        }
        Ok(failure("there is no change of yours left to undo; a job's changes count once it has ended"))
    }

    fn report_job(&mut self, name: &str, JobNews { text, end }: JobNews) -> Value {
        self.latest_job = end.is_none().then(|| name.to_owned());
        match end {
            Some((exit_code, effects)) => self.report(
                text,
                true,
                json!({"job": name, "running": false, "exit_code": exit_code}),
                effects,
            ),
            None => result(text, true, json!({"job": name, "running": true})),
        }
    }

    fn report(&mut self, text: String, ok: bool, mut fields: Value, effects: CallEffects) -> Value {
        if let Some(record) = effects.record.clone() {
            // Without it, the person's undo only needs to be told where.
            let _ = follow_up::note_own_change(&self.target);
            self.records.push(record);
            self.latest_job = None;
        }
        json!(effects).as_object().into_iter().flatten().for_each(|(key, value)| fields[key] = value.clone());
        result(text, ok, fields)
    }
}

/// With MCP's sizes. `payload` is the argument that bounds the output.
fn sized(mut arguments: Value, payload: &str) -> Value {
    arguments[MAX_TEXT] = TEXT_BYTES.into();
    if arguments[payload].is_null() || arguments[payload].as_u64() > Some(TEXT_BYTES as u64) {
        arguments[payload] = OUTPUT_BYTES.into();
    }
    arguments
}

/// Some clients show their model only the structured content, so that has the text too.
fn result(text: String, ok: bool, mut fields: Value) -> Value {
    fields["text"] = text.as_str().into();
    json!({"content": [{"type": "text", "text": text}], "structuredContent": fields, "isError": !ok})
}

pub fn failure(why: &str) -> Value {
    json!({"content": [{"type": "text", "text": format!("[error: {why}]")}], "isError": true})
}
