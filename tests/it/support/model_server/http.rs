//! As much HTTP as the scripted server needs: one request a connection, with a known length.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};

use serde_json::{Value, json};

use super::wire::Format;

#[derive(Clone, Debug)]
pub struct Received {
    pub path: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Value,
}

impl Received {
    pub fn is_preload(&self) -> bool {
        self.body["messages"] == json!([])
    }

    /// It ends with an example, so it asks nothing.
    pub fn is_warm_up(&self) -> bool {
        let last = self.body["messages"].as_array().and_then(|messages| messages.last());
        last.is_some_and(|last| last["role"] == "assistant")
            && (self.body["max_tokens"] == 1 || self.body["options"]["num_predict"] == 1)
    }

    pub fn is_question(&self) -> bool {
        self.assent().is_some()
    }

    /// The reply that says yes, if it asks what the request meant.
    pub fn assent(&self) -> Option<String> {
        let system = self.body.get("system").unwrap_or(&self.body["messages"][0]["content"]).to_string();
        if !system.contains("give each file one word") {
            return (system.contains("Say yes") || system.contains("yes or no.")).then(|| "yes".to_owned());
        }
        let question = self.body["messages"].as_array()?.last()?["content"].to_string();
        let (_, files) = question.rsplit_once("Files: ")?;
        Some(files.split('"').next()?.split(", ").map(|file| format!("{file}: delete\n")).collect())
    }

    pub fn is_chat(&self) -> bool {
        Format::of(&self.path).is_some() && !self.is_preload() && !self.is_warm_up() && !self.is_question()
    }
}

/// None when the client left first.
pub fn read(stream: impl Read) -> Option<Received> {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let path = lines.next()?.split(' ').nth(1)?.to_owned();
    let headers: HashMap<_, _> = lines
        .filter_map(|line| {
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
        })
        .collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    Some(Received { path, headers, body: serde_json::from_slice(&body).unwrap_or_default() })
}

pub fn write(mut stream: impl Write, status: u16, headers: &[String], body: &str) {
    let headers: String = headers.iter().flat_map(|header| [header, "\r\n"]).collect();
    let head = format!(
        "HTTP/1.1 {status} -\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n",
        body.len()
    );
    // A client that has had enough is no fault of the server's.
    let _ = stream.write_all((head + body).as_bytes()).and_then(|()| stream.flush());
}

/// A response whose body has more to come.
pub fn write_start(mut stream: impl Write, start: &str) {
    let head = "HTTP/1.1 200 -\r\ntransfer-encoding: chunked\r\n\r\n";
    let _ = write!(stream, "{head}{:x}\r\n{start}\r\n", start.len()).and_then(|()| stream.flush());
}
