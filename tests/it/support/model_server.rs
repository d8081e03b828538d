//! A scripted model server on loopback.
//!
//! ```ignore
//! let server = ModelServer::start([Step::shell("ls"), Step::text("DONE: listed")]);
//! command.args(["--model-url", &server.url()]);
//! assert_eq!(server.requests().len(), 2);
//! ```
//!
//! Each chat request takes the next step, in the wire format of the path that it came to. Preloads
//! and warm-ups take none, nor does a question for a yes or no, which gets a yes unless told otherwise.
//! A request beyond the script gets a 400 that says so.

mod http;
mod wire;

use std::collections::{HashMap, VecDeque};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

pub use http::Received;
use wire::Format;

const PATIENCE: Duration = Duration::from_secs(60);
/// What every model is said to hold, so that it has the limits of a small one whatever its size.
const WINDOW: u32 = 4096;

#[derive(Clone, Debug)]
pub enum Step {
    Reply {
        content: String,
        calls: Vec<(String, Value)>,
        cut_off: bool,
    },
    /// The first if the last message holds this text, and else the second.
    IfTold(&'static str, Box<[Step; 2]>),
    /// A word in each frame, with no end: the server then waits for the client to leave.
    Endless(String),
    /// Exactly this status and body. A 429 or 5xx asks for no pause, so that retries are quick.
    Raw {
        status: u16,
        headers: Vec<String>,
        body: String,
    },
    /// Closes the connection without a word.
    Drop,
    /// Says nothing until the client leaves.
    Hang,
}

impl Step {
    pub fn text(content: &str) -> Self {
        Self::Reply { content: content.into(), calls: Vec::new(), cut_off: false }
    }

    /// One `sh` block, as the script dialect and the simple harness expect.
    pub fn script(script: &str) -> Self {
        Self::text(&format!("```sh\n{script}\n```"))
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::text("").and_call(name, arguments)
    }

    pub fn shell(command: &str) -> Self {
        Self::call("run_shell", json!({"command": command}))
    }

    pub fn write(path: &str, content: &str) -> Self {
        Self::call("write_file", json!({"path": path, "content": content}))
    }

    pub fn and_call(mut self, name: &str, arguments: Value) -> Self {
        let Self::Reply { calls, .. } = &mut self else { panic!("only a reply has calls") };
        calls.push((name.into(), arguments));
        self
    }

    /// The same reply, ended by the token cap.
    pub fn cut_off(mut self) -> Self {
        let Self::Reply { cut_off, .. } = &mut self else { panic!("only a reply is cut off") };
        *cut_off = true;
        self
    }

    /// Ollama's reply of `start` and then one word, with the `odds` of that word and the rest for the `other`.
    pub fn unsure(start: &str, word: &str, odds: f64, other: &str) -> Self {
        let candidates = [(word, odds), (other, 1.0 - odds)]
            .map(|(token, odds)| json!({"token": token, "logprob": odds.ln()}));
        let tokens = [json!({"token": start}), json!({"token": word, "top_logprobs": candidates})];
        let message = json!({"role": "assistant", "content": format!("{start}{word}")});
        Self::raw(
            200,
            &format!(
                "{}\n",
                json!({"message": message, "logprobs": tokens[usize::from(start.is_empty())..], "done": true})
            ),
        )
    }

    /// Server-sent events with these data.
    pub fn events(frames: impl IntoIterator<Item = Value>) -> Self {
        Self::raw(200, &frames.into_iter().map(|frame| format!("data: {frame}\n\n")).collect::<String>())
    }

    pub fn json(body: Value) -> Self {
        Self::raw(200, &body.to_string())
    }

    pub fn status(status: u16, message: &str) -> Self {
        Self::raw(status, &json!({"error": message}).to_string())
    }

    pub fn raw(status: u16, body: &str) -> Self {
        let retried = status == 429 || status >= 500;
        let headers = retried.then(|| "retry-after: 0".to_owned()).into_iter().collect();
        Self::Raw { status, headers, body: body.into() }
    }
}

/// What the server says about its models.
#[derive(Clone, Debug)]
pub struct Models {
    /// Without them, a chat request that offers tools gets Ollama's 400 and takes no step.
    pub tools: bool,
    pub parameter_size: &'static str,
    /// None has every name pulled, and lists `qwen2.5:3b`.
    pub pulled: Option<Vec<&'static str>>,
}

impl Default for Models {
    /// Big enough that `--dialect auto` means `tools`.
    fn default() -> Self {
        Self { tools: true, parameter_size: "7.6B", pulled: None }
    }
}

pub struct ModelServer {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    models: Models,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    steps: VecDeque<Step>,
    /// By path, answers to look-ups in place of the usual ones. The last one stays.
    look_ups: HashMap<String, VecDeque<Step>>,
    /// The replies to questions about what the request meant. The last one stays.
    verdicts: VecDeque<Step>,
    received: Vec<Received>,
    hang_ups: usize,
    closed: bool,
}

impl ModelServer {
    pub fn start(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::with(Models::default(), steps)
    }

    pub fn with(models: Models, steps: impl IntoIterator<Item = Step>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Mutex::new(State { steps: steps.into_iter().collect(), ..State::default() });
        let shared = Arc::new(Shared { models, state, changed: Condvar::new() });
        let server = Self { address: listener.local_addr().unwrap(), shared: shared.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.state().closed) {
                let shared = shared.clone();
                thread::spawn(move || shared.serve(stream));
            }
        });
        server
    }

    /// Has a look-up such as `/api/show` answered with `steps` in turn.
    pub fn answer(&self, path: &str, steps: impl IntoIterator<Item = Step>) {
        self.shared.state().look_ups.insert(path.into(), steps.into_iter().collect());
    }

    pub fn answer_questions(&self, verdicts: impl IntoIterator<Item = Step>) {
        self.shared.state().verdicts = verdicts.into_iter().collect();
    }

    /// The last message of each question for a yes or no.
    pub fn questions(&self) -> Vec<String> {
        let last =
            |it: Received| it.body["messages"].as_array()?.last()?["content"].as_str().map(str::to_owned);
        self.received().into_iter().filter(Received::is_question).filter_map(last).collect()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// Answers one request on a connection that the test has made itself, such as one with TLS.
    pub fn serve(&self, stream: impl Read + Write) {
        self.shared.serve(stream);
    }

    /// The bodies of the chat requests so far.
    pub fn requests(&self) -> Vec<Value> {
        self.received().into_iter().filter(Received::is_chat).map(|request| request.body).collect()
    }

    /// Every request so far, look-ups and preloads too.
    pub fn received(&self) -> Vec<Received> {
        self.shared.state().received.clone()
    }

    pub fn wait_for_requests(&self, count: usize) {
        let chats = |state: &State| state.received.iter().filter(|request| request.is_chat()).count();
        self.wait("a chat request", |state| chats(state) >= count);
    }

    pub fn wait_for_preload(&self) -> Received {
        self.wait("a preload", |state| state.received.iter().any(Received::is_preload));
        self.received().into_iter().find(Received::is_preload).unwrap()
    }

    pub fn wait_for_warm_up(&self) {
        self.wait("a warm-up", |state| state.received.iter().any(Received::is_warm_up));
    }

    /// Until a client has left a [`Step::Hang`] or a [`Step::Endless`].
    pub fn wait_for_hang_up(&self) {
        self.wait("the client to leave", |state| state.hang_ups > 0);
    }

    fn wait(&self, what: &str, done: impl Fn(&State) -> bool) {
        let waited =
            self.shared.changed.wait_timeout_while(self.shared.state(), PATIENCE, |state| !done(state));
        let timed_out = waited.unwrap().1.timed_out();
        assert!(!timed_out, "gave up waiting for {what}");
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.shared.state().closed = true;
        // Wakes the accepting thread, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn serve(&self, mut stream: impl Read + Write) {
        let Some(request) = http::read(&mut stream) else { return };
        let step = self.step_for(&request);
        self.state().received.push(request.clone());
        self.changed.notify_all();
        match step {
            Step::Reply { content, calls, cut_off } => {
                let format = Format::of(&request.path).unwrap();
                let whole = format.reply(&content, &calls, cut_off);
                let body =
                    if request.body["stream"] == true { format.streamed(&whole) } else { whole.to_string() };
                http::write(&mut stream, 200, &[], &body);
            }
            Step::Raw { status, headers, body } => http::write(&mut stream, status, &headers, &body),
            Step::Drop | Step::IfTold(..) => {}
            Step::Hang | Step::Endless(_) => {
                if let Step::Endless(text) = step {
                    http::write_start(&mut stream, &Format::of(&request.path).unwrap().word_by_word(&text));
                }
                let _ = std::io::copy(&mut stream, &mut std::io::sink());
                self.state().hang_ups += 1;
                self.changed.notify_all();
            }
        }
    }

    fn step_for(&self, request: &Received) -> Step {
        let Models { tools, parameter_size, pulled } = &self.models;
        if let Some(steps) = self.state().look_ups.get_mut(&request.path) {
            return next_or_last(steps).unwrap();
        }
        let ok = Step::json;
        let billions: f64 = parameter_size.trim_end_matches('B').parse().unwrap_or_default();
        let meta = json!({"n_params": billions * 1e9, "n_ctx_train": WINDOW});
        let listed = |field: &str| -> Value {
            let names = pulled.as_deref().unwrap_or(&["qwen2.5:3b"]);
            names.iter().map(|name| json!({field: name, "meta": meta})).collect()
        };
        let model = request.body["model"].as_str().unwrap_or_default();
        match request.path.as_str() {
            "/api/tags" => ok(json!({"models": listed("name")})),
            "/v1/models" => ok(json!({"data": listed("id")})),
            path if path != "/api/show" && Format::of(path).is_none() => Step::raw(404, "404 page not found"),
            _ if pulled.as_ref().is_some_and(|pulled| !pulled.contains(&model)) => {
                Step::status(404, &format!("model '{model}' not found"))
            }
            "/api/show" => {
                let capabilities =
                    if *tools { json!(["completion", "tools"]) } else { json!(["completion"]) };
                ok(json!({
                    "capabilities": capabilities,
                    "details": {"parameter_size": parameter_size},
                    "model_info": {"general.architecture": "llama", "llama.context_length": WINDOW},
                }))
            }
            _ if request.is_preload() => ok(json!({"done": true, "done_reason": "load"})),
            _ if request.is_warm_up() => Step::text("").cut_off(),
            _ if !tools && request.body["tools"].is_array() => {
                Step::status(400, &format!("{model} does not support tools"))
            }
            _ if request.is_question() => {
                next_or_last(&mut self.state().verdicts).unwrap_or(Step::text(&request.assent().unwrap()))
            }
            _ => match self.state().steps.pop_front() {
                Some(Step::IfTold(text, steps)) => {
                    let last = request.body["messages"].as_array().unwrap().last().unwrap();
                    steps[usize::from(!last["content"].as_str().unwrap().contains(text))].clone()
                }
                step => step.unwrap_or(Step::status(400, "the script has no more steps")),
            },
        }
    }
}

fn next_or_last(steps: &mut VecDeque<Step>) -> Option<Step> {
    if steps.len() > 1 { steps.pop_front() } else { steps.front().cloned() }
}
