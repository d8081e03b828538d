//! The tools `start_job` and `job`: jobs by name, and how long to wait for one.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::json;

use super::job::{Job, JobEnd, JobState};
use super::recorded_call::{CallEffects, RecordedCall};
use crate::agent::halt::Halt;
use crate::interrupt::Interrupt;
use crate::protocol::limits::LONGEST_TIMEOUT_SECONDS;
use crate::protocol::text::{clean, cut_middle};
use crate::protocol::tools::RUN_SHELL;
use crate::protocol::workspace::{JOB_TASK, OnLoss};
use crate::sandbox::{Client, Target};

const MOST_JOBS: usize = 8;
const NAME_BYTES: usize = 40;
/// How often a wait looks whether it has been cancelled.
const STEP: Duration = Duration::from_millis(50);
/// Output that stops in mid-line is a prompt. After a whole line, more is likelier to come.
const QUIET_AT_A_PROMPT: Duration = Duration::from_millis(200);
const QUIET_AFTER_A_LINE: Duration = Duration::from_secs(1);
/// For a program that has just been started or typed into, and may well stay silent.
const SILENT_START: Duration = Duration::from_secs(2);
/// For one that keeps printing.
const LONGEST_STREAM: Duration = Duration::from_secs(5);

/// Dropping it stops them all.
pub struct Jobs {
    target: Target,
    jobs: BTreeMap<String, Job>,
}

/// How a call waits for a job.
pub struct JobWait<'a> {
    pub until: Instant,
    pub interrupt: &'a Interrupt,
    pub output_bytes: usize,
    /// Is given the latest output, many times a second.
    pub progress: &'a mut dyn FnMut(&str),
}

pub struct JobNews {
    pub text: String,
    /// Once it has ended.
    pub end: Option<(Option<i64>, CallEffects)>,
}

/// The inner error is for the model.
type Answered = Result<Result<JobNews, String>, Halt>;

impl Jobs {
    pub fn new(target: &Target) -> Self {
        Self { target: target.clone(), jobs: BTreeMap::new() }
    }

    pub fn start(&mut self, name: &str, command: &str, on_loss: OnLoss, patience: JobWait) -> Answered {
        if name.trim().is_empty() || name.len() > NAME_BYTES || clean(name) != name || name.contains('\n') {
            return Ok(Err(format!("a job's name has 1 to {NAME_BYTES} printable bytes")));
        } else if self.jobs.contains_key(name) {
            return Ok(Err(format!("there is a job {name} already; stop it, or choose another name")));
        } else if self.is_full() {
            return Ok(Err(format!("there are {MOST_JOBS} jobs already; stop one of {}", self.names())));
        }
        let client = Client::attach(&self.target, patience.interrupt, &mut drop)?;
        let arguments =
            json!({"command": command, "terminal": true, "stream": true, "timeout": LONGEST_TIMEOUT_SECONDS});
        let call = RecordedCall {
            title: format!("{JOB_TASK}{name}: {command}"),
            name: RUN_SHELL,
            arguments,
            on_loss,
        };
        self.jobs.insert(name.to_owned(), Job::start(client, command.to_owned(), call)?);
        self.news(name, Some(""), patience)
    }

    pub fn is_full(&self) -> bool {
        self.jobs.len() >= MOST_JOBS
    }

    /// Takes over a command that is running for longer than its caller can wait.
    pub fn adopt(&mut self, job: Job, output_bytes: usize) -> (String, JobNews) {
        let name = (1..)
            .map(|number| format!("run-{number}"))
            .find(|name| !self.jobs.contains_key(name))
            .unwrap_or_default();
        let output = job.state().take_output(output_bytes);
        let note = format!(
            "[still running after {} s, as the job {name}: call job to wait for it, or to stop it]",
            job.started.elapsed().as_secs()
        );
        self.jobs.insert(name.clone(), job);
        (name, JobNews { text: format!("{}\n{note}", output.trim_end()).trim_start().to_owned(), end: None })
    }

    pub fn attend(&mut self, name: &str, input: Option<&str>, stop: bool, patience: JobWait) -> Answered {
        let (names, input) = (self.names(), input.filter(|input| !input.is_empty()));
        let Some(job) = self.jobs.get_mut(name) else {
            return Ok(Err(format!("there is no job {name}; the jobs are: {names}")));
        };
        match (input, job.keyboard()) {
            (Some(_), _) if stop => return Ok(Err("give input or stop, not both".to_owned())),
            (Some(_), None) => {
                return Ok(Err(format!(
                    "{name} has no terminal to type into; start_job gives a program one"
                )));
            }
            (Some(input), Some(keyboard)) => keyboard.type_in(&keys(input)),
            (None, _) if stop => job.stop(),
            (None, _) => {}
        }
        self.news(name, input, patience)
    }

    /// A line for each.
    pub fn list(&self) -> Vec<String> {
        let line = |(name, job): (&String, &Job)| {
            let state = if job.state().end.is_some() {
                "ended".to_owned()
            } else {
                format!("{} s", job.started.elapsed().as_secs())
            };
            format!("{name} ({state}): {}", cut_middle(job.command.lines().next().unwrap_or_default(), 100))
        };
        self.jobs.iter().map(line).collect()
    }

    pub fn stop(&mut self, name: &str) -> bool {
        self.jobs.remove(name).is_some()
    }

    /// Gives the names of those that were running.
    pub fn stop_all(&mut self) -> Vec<String> {
        std::mem::take(&mut self.jobs)
            .into_iter()
            .filter(|(_, job)| job.state().end.is_none())
            .map(|(name, _)| name)
            .collect()
    }

    fn names(&self) -> String {
        Some(Vec::from_iter(self.jobs.keys().map(String::as_str)).join(", "))
            .filter(|names| !names.is_empty())
            .unwrap_or("none".into())
    }

    /// `typed` is what it has just been given, which its terminal echoes.
    fn news(&mut self, name: &str, typed: Option<&str>, mut patience: JobWait) -> Answered {
        let (job, asked) = (&self.jobs[name], Instant::now());
        let has_news = |state: &JobState| {
            let is_echo = typed.is_some_and(|typed| clean(state.latest()).trim().len() <= typed.trim().len());
            let quiet = if state.latest().ends_with('\n') { QUIET_AFTER_A_LINE } else { QUIET_AT_A_PROMPT };
            match state.last_output_at.filter(|_| !state.latest().is_empty() && !is_echo) {
                // It has no input to wait for, so only its end is news.
                _ if job.keyboard().is_none() => false,
                Some(last) if typed.is_some() && last < asked => asked.elapsed() >= SILENT_START,
                Some(last) => last.elapsed() >= quiet || asked.elapsed() >= LONGEST_STREAM,
                None => typed.is_some() && asked.elapsed() >= SILENT_START,
            }
        };
        patience.wait(job, has_news)?;
        let mut state = job.state();
        let (output, end) = (state.take_output(patience.output_bytes), state.end.take());
        drop(state);
        let output = if output.trim().is_empty() { "[no new output]" } else { output.trim_end_matches('\n') };
        let Some(JobEnd { reply, effects, .. }) = end else {
            return Ok(Ok(JobNews { text: format!("{output}\n[{name} is running]"), end: None }));
        };
        let has_terminal = self.jobs.remove(name).is_some_and(|job| job.keyboard().is_some());
        let exit_code = reply.as_ref().ok().and_then(|reply| reply.result["exit_code"].as_i64());
        let text = match (reply, exit_code) {
            (Ok(_), Some(code)) if has_terminal => format!("{output}\n[{name} has ended with exit={code}]"),
            // Its result has the end of a long output, which its stream lacks.
            (Ok(reply), _) => format!("[{name} has ended]\n{}", reply.text),
            (Err(Halt::Interrupted(_)), _) => format!("{output}\n[{name} is stopped]"),
            (Err(halt), _) => format!("{output}\n[{name} is lost: {halt}]"),
        };
        Ok(Ok(JobNews { text: text + &effects.remarks.in_brackets(), end: Some((exit_code, effects)) }))
    }
}

impl JobWait<'_> {
    /// Until the job ends, `has_news`, or the time is up.
    pub fn wait(&mut self, job: &Job, has_news: impl Fn(&JobState) -> bool) -> Result<(), Halt> {
        loop {
            let state = job.wait(STEP.min(self.until.saturating_duration_since(Instant::now())));
            if state.end.is_some() || has_news(&state) || Instant::now() >= self.until {
                return Ok(());
            }
            self.interrupt.check()?;
            (self.progress)(state.latest());
        }
    }
}

/// Enter is a carriage return, which a terminal turns into a newline for programs that read lines.
fn keys(input: &str) -> String {
    match input.trim_end_matches('\n').as_bytes() {
        [b'^', letter @ (b'A'..=b'_' | b'a'..=b'z')] => char::from(letter & 0x1f).to_string(),
        [.., last] if last.is_ascii_control() && !input.ends_with('\n') => input.replace('\n', "\r"),
        _ => format!(
            "{}\r",
            input.strip_suffix('\n').unwrap_or(input).replace("\r\n", "\r").replace('\n', "\r")
        ),
    }
}
