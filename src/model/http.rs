//! One HTTP exchange, on a thread of its own so that the wait for it can be given up.

use std::io::{BufRead, BufReader, Read};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, SystemTime};

use crossbeam_channel::{Receiver, Sender, bounded};
use ureq::http::HeaderMap;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::config::Config;
use super::provider::Provider;
use crate::interrupt::{Interrupt, Interrupted, Waited};

pub const MAX_REPLY_BYTES: u64 = 8 << 20;
/// A stream wraps each token in a few hundred bytes.
const MAX_STREAM_BYTES: u64 = 64 << 20;
const LINES_AHEAD: usize = 64;
const CONNECT_LIMIT: Duration = Duration::from_secs(10);

/// The system's roots hold private authorities too; the built-in ones serve where it has none.
static ROOTS: LazyLock<RootCerts> = LazyLock::new(|| {
    let system = rustls_native_certs::load_native_certs().certs;
    let system: Vec<_> = system.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    if system.is_empty() { RootCerts::WebPki } else { RootCerts::new_with_certs(&system) }
});

pub struct Response {
    pub status: u16,
    pub retry_after: Option<Duration>,
    pub body: String,
}

pub type HttpResult = Result<Response, ureq::Error>;

/// Dropping it closes the connection, which is what stops a server generating.
pub struct HttpExchange {
    agent: Agent,
    parts: Receiver<Part>,
    status: u16,
    retry_after: Option<Duration>,
}

enum Part {
    Head { status: u16, retry_after: Option<Duration> },
    Line(String),
    End(Result<(), ureq::Error>),
}

impl HttpExchange {
    /// A POST when there is a body, else a GET.
    pub fn start(config: &Config, path: &str, body: Option<String>, limit: Duration) -> Self {
        let agent = agent(config, limit);
        let (sender, parts) = bounded(LINES_AHEAD);
        let (worker, config, url) = (agent.clone(), config.clone(), format!("{}{path}", config.url));
        // Should the thread not start, `line` finds the sender gone.
        let _ = thread::Builder::new().spawn(move || {
            let _ = sender.send(Part::End(send(&worker, &config, &url, body, &sender)));
        });
        Self { agent, parts, status: 0, retry_after: None }
    }

    /// The body's next line, with its newline. None after the last.
    pub fn line(
        &mut self,
        interrupt: &Interrupt,
    ) -> Result<Result<Option<String>, ureq::Error>, Interrupted> {
        loop {
            match interrupt.receive(&self.parts, None)? {
                Waited::Got(Part::Head { status, retry_after }) => {
                    (self.status, self.retry_after) = (status, retry_after)
                }
                Waited::Got(Part::Line(line)) => return Ok(Ok(Some(line))),
                Waited::Got(Part::End(end)) => return Ok(end.map(|()| None)),
                Waited::TimedOut | Waited::Disconnected => return Ok(Err(ureq::Error::ConnectionFailed)),
            }
        }
    }

    /// `body` is what the caller has made of the lines.
    pub fn into_response(self, body: String) -> Response {
        Response { status: self.status, retry_after: self.retry_after, body }
    }

    pub fn wait(mut self, interrupt: &Interrupt) -> Result<HttpResult, Interrupted> {
        let mut body = String::new();
        while body.len() as u64 <= MAX_REPLY_BYTES {
            match self.line(interrupt)? {
                Ok(Some(line)) => body.push_str(&line),
                Ok(None) => return Ok(Ok(self.into_response(body))),
                Err(error) => return Ok(Err(error)),
            }
        }
        Ok(Err(ureq::Error::BodyExceedsLimit(MAX_REPLY_BYTES)))
    }
}

impl Drop for HttpExchange {
    fn drop(&mut self) {
        self.agent.clone().shutdown();
    }
}

/// The proxy that a request to this server goes through.
pub fn proxy(config: &Config) -> Option<Proxy> {
    let url = config.url.to_string().parse().ok()?;
    Proxy::try_from_env().filter(|proxy| !config.url.is_loopback() && !proxy.is_no_proxy(&url))
}

fn agent(config: &Config, limit: Duration) -> Agent {
    let mut builder = Agent::config_builder()
        .http_status_as_error(false)
        // A redirect could carry the key to another host.
        .max_redirects(0)
        .proxy(proxy(config))
        .user_agent(concat!("hh-tools/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(CONNECT_LIMIT))
        .timeout_global(Some(limit));
    if config.url.is_tls() {
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but is far smaller than aws-lc"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().root_certs(ROOTS.clone()).unversioned_rustls_crypto_provider(provider);
        builder = builder.tls_config(tls.build());
    }
    builder.build().into()
}

fn send(
    agent: &Agent,
    config: &Config,
    url: &str,
    body: Option<String>,
    parts: &Sender<Part>,
) -> Result<(), ureq::Error> {
    let mut request = ureq::http::Request::builder().uri(url);
    if config.provider == Provider::Anthropic {
        request = request.header("anthropic-version", "2023-06-01");
    }
    request = match (&config.key, config.provider) {
        (None, _) => request,
        (Some(key), Provider::Anthropic) => request.header("x-api-key", &key.secret),
        (Some(key), _) => request.header("authorization", format!("Bearer {}", key.secret)),
    };
    let response = match body {
        Some(body) => {
            agent.run(request.method("POST").header("content-type", "application/json").body(body)?)
        }
        None => agent.run(request.body(())?),
    }?;

    let mut part =
        Part::Head { status: response.status().as_u16(), retry_after: retry_after(response.headers()) };
    // Counted after decompression, which ureq's own limit is not.
    let mut reader = BufReader::new(response.into_body().into_reader().take(MAX_STREAM_BYTES));
    while parts.send(part).is_ok() {
        let mut line = Vec::new();
        let length = reader.by_ref().take(MAX_REPLY_BYTES + 1).read_until(b'\n', &mut line)? as u64;
        if length > MAX_REPLY_BYTES || reader.get_ref().limit() == 0 {
            return Err(ureq::Error::BodyExceedsLimit(MAX_REPLY_BYTES));
        } else if length == 0 {
            break;
        }
        // Some servers quote the key that they reject, so it goes before anything else sees the body.
        part = Part::Line(config.redact(String::from_utf8_lossy(&line).into_owned()));
    }
    Ok(())
}

/// In seconds with or without a fraction, as a date, or in OpenAI's milliseconds.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name: &str| header(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = chrono::DateTime::parse_from_rfc2822(header("retry-after")?).ok()?;
        Some((date.timestamp() as f64 - SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs() as f64).max(0.0))
    };
    let seconds = number("retry-after-ms").map(|milliseconds| milliseconds / 1e3);
    Duration::try_from_secs_f64(seconds.or_else(|| number("retry-after")).or_else(until_date)?).ok()
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;
    use crate::model::address::Address;

    /// Tested here because the binary exits straight afterwards, which would close it anyway.
    #[test]
    fn an_interruption_closes_the_connection() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let config = Config {
            provider: Provider::Ollama,
            url: Address::parse(&listener.local_addr().unwrap().to_string(), Provider::Ollama).unwrap(),
            model: None,
            key: None,
            num_ctx: None,
            num_predict: None,
            num_thread: None,
            think: None,
            transcript: None,
            replay: None,
        };
        let exchange = HttpExchange::start(&config, "/", None, Duration::from_secs(3600));
        let (mut server, _) = listener.accept().unwrap();
        server.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        server.read_exact(&mut [0]).unwrap();

        let interrupt = Interrupt::default();
        interrupt.cancel();
        assert_eq!(exchange.wait(&interrupt).err(), Some(Interrupted::Cancelled));
        server.read_to_end(&mut Vec::new()).expect("the end of the stream");
    }
}
