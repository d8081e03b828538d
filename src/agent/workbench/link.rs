//! Typed calls to the executor, in the real sandbox or in the private view.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::requests::{HostRequest, ReadFile};
use crate::agent::halt::Halt;
use crate::agent::step::FileStart;
use crate::interrupt::Interrupt;
use crate::protocol::rehearsal::{Need, Outside, Rehearse, Rehearsed};
use crate::protocol::{ErrorCode, ToolError, ToolReply, limits, text};
use crate::sandbox::{self, Audience, Client};

pub struct Link {
    pub client: Client,
    pub interrupt: Interrupt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Venue {
    Real,
    /// The open view, or a new one.
    View,
}

impl Link {
    pub fn ask<R: HostRequest>(&mut self, request: &R) -> Result<R::Result, sandbox::SandboxError> {
        self.client.ask(R::NAME, json!(request), &self.interrupt)
    }

    /// A request of the loop's own, which it can do without.
    pub fn query<R: HostRequest>(&mut self, request: &R) -> Result<Option<R::Result>, Halt> {
        match self.ask(request) {
            Ok(result) => Ok(Some(result)),
            Err(sandbox::SandboxError::Refused(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The same for one of the three tools, in either place.
    pub fn query_in<R: HostRequest>(&mut self, place: Venue, request: &R) -> Result<Option<R::Result>, Halt> {
        if place == Venue::Real {
            return self.query(request);
        }
        let Rehearsed { reply, .. } = self.rehearse(request, false)?;
        Ok(serde_json::from_value(reply.result).ok())
    }

    pub fn call<R: HostRequest>(
        &mut self,
        request: &R,
        audience: &mut dyn Audience,
    ) -> Result<ToolReply, Halt> {
        Ok(self.client.call(R::NAME, json!(request), &self.interrupt, audience)?)
    }

    /// A view that cannot be opened just now is one that lacks what the call needs.
    pub fn rehearse<R: HostRequest>(&mut self, request: &R, diff: bool) -> Result<Rehearsed, Halt> {
        let request = Rehearse { name: R::NAME.to_owned(), arguments: json!(request), fresh: false, diff };
        let mut rehearsed = self.query(&request)?.unwrap_or_else(|| Rehearsed {
            reply: ToolReply::failure(
                json!(null),
                ToolError::new(ErrorCode::Io, "it could not be rehearsed"),
            ),
            changes: Vec::new(),
            partial: true,
            outside: Some(Outside { need: Need::Other, path: None }),
            diff: None,
            temporary: Vec::new(),
        });
        // The client holds only the outer reply to the protocol's bounds.
        let text_bytes = limits::text_bytes(&request.arguments);
        rehearsed.reply.text = text::cut_middle(&text::clean(&rehearsed.reply.text), text_bytes);
        Ok(rehearsed)
    }

    pub fn read(&mut self, place: Venue, path: &str, max_bytes: usize) -> Result<Option<FileStart>, Halt> {
        let page =
            self.query_in(place, &ReadFile { path, max_bytes: Some(max_bytes), ..ReadFile::default() })?;
        Ok(page.and_then(|page| {
            let decoded = || STANDARD.decode(page.content_base64?).ok();
            let mut bytes = page.content.map(String::into_bytes).or_else(decoded)?;
            // A page may end a few bytes late, after a whole character.
            bytes.truncate(max_bytes + 3);
            Some(FileStart { bytes, is_whole: page.next_offset.is_none() })
        }))
    }

    /// The start of a file that is text. Bytes that are not UTF-8 are replaced.
    pub fn read_text(&mut self, place: Venue, path: &str, max_bytes: usize) -> Result<Option<String>, Halt> {
        Ok(self.read(place, path, max_bytes)?.and_then(|file| file.text()))
    }
}
