//! The messages that the model sees. They only grow, so that the server's prefix cache holds,
//! until the window is full, the loop starts afresh, or a real result replaces a rehearsed one.

use super::wording;
use crate::agent::step::Step;
use crate::model::{Message, Tool, ToolCall};
use crate::protocol::{text, tools};

/// Low for prose, about right for code and logs. The server has the last word.
const BYTES_PER_TOKEN: usize = 3;
const SHORTENED_BYTES: usize = 240;

#[derive(Clone, Debug)]
pub struct Conversation {
    messages: Vec<Message>,
    tools: Vec<Tool>,
    /// Where the earlier tasks' messages start. Those before them are never shortened or dropped.
    earlier: usize,
    /// The index of the task, which never is either.
    task: usize,
}

impl Conversation {
    /// With the tools on offer, after the exchanges of earlier tasks.
    pub fn with_tools(earlier: Vec<Message>, opening: String, is_small: bool) -> Self {
        let offered = |tool: tools::ToolDefinition| Tool {
            name: tool.name,
            description: tool.description,
            parameters: tool.parameters,
        };
        let system = Message::System(wording::TOOLS_SYSTEM.to_owned());
        let messages = Vec::from_iter([system].into_iter().chain(earlier).chain([Message::User(opening)]));
        Self {
            tools: tools::definitions()
                .into_iter()
                .take(if is_small { tools::FOR_SMALL_MODELS } else { usize::MAX })
                .map(offered)
                .collect(),
            earlier: 1,
            task: messages.len() - 1,
            messages,
        }
    }

    /// Each example is a message and its reply.
    pub fn new(system: &str, examples: impl IntoIterator<Item = (String, String)>, opening: String) -> Self {
        let mut messages = vec![Message::System(system.to_owned())];
        for (message, content) in examples {
            messages.extend([Message::User(message), Message::Assistant { content, calls: Vec::new() }]);
        }
        messages.push(Message::User(opening));
        Self { earlier: messages.len() - 1, task: messages.len() - 1, messages, tools: Vec::new() }
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// Whether the model has been told that it may reply with `DONE:`.
    pub fn offers_done(&self) -> bool {
        let offers = |message: &Message| matches!(message, Message::System(text) | Message::User(text) if text.contains("DONE:"));
        self.messages.iter().any(offers)
    }

    pub fn model_said(&mut self, content: &str, calls: Vec<ToolCall>) {
        // Some servers refuse an empty message.
        let content = if content.trim().is_empty() && calls.is_empty() { "(no reply)" } else { content };
        self.messages.push(Message::Assistant { content: content.to_owned(), calls });
    }

    /// Gives the calls back, each with an id.
    pub fn model_called(&mut self, prose: &str, mut calls: Vec<ToolCall>) -> Vec<ToolCall> {
        for (index, call) in calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
            call.id = format!("call_{}_{index}", self.messages.len());
        }
        self.model_said(prose, calls.clone());
        calls
    }

    /// All after the task's own message, as far as each call has its result.
    pub fn since_the_task(&self) -> Vec<Message> {
        let mut exchange = self.messages[self.task + 1..].to_vec();
        let results = exchange.iter().rev().take_while(|it| matches!(it, Message::ToolResult { .. })).count();
        let last_reply = exchange.len().saturating_sub(results + 1);
        if matches!(exchange.get(last_reply), Some(Message::Assistant { calls, .. }) if calls.len() > results)
        {
            exchange.truncate(last_reply);
        }
        exchange
    }

    /// Joins a user message that is still the last, since some templates want the roles to alternate.
    pub fn say(&mut self, text: &str) {
        match self.messages.last_mut() {
            Some(Message::User(last)) => *last = format!("{last}\n{text}"),
            _ => self.messages.push(Message::User(text.to_owned())),
        }
    }

    /// Says `text`, unless the last message already ends as it does.
    pub fn remind(&mut self, text: &str) {
        let ends_alike = |last: &str| last.lines().last().is_some_and(|line| text.ends_with(line));
        if !matches!(self.messages.last(), Some(Message::User(last)) if ends_alike(last)) {
            self.say(text);
        }
    }

    /// An action and its result, for a conversation that did not see them happen.
    pub fn recall(&mut self, step: &Step) {
        self.model_said(&wording::fenced(&step.action.describe()), Vec::new());
        self.say(&step.text);
    }

    pub fn answer(&mut self, call: &ToolCall, content: String) {
        self.messages.push(Message::ToolResult {
            call_id: call.id.clone(),
            name: call.name.clone(),
            content,
        });
    }

    pub fn replace_result(&mut self, index: usize, result: String) {
        if let Some(Message::ToolResult { content, .. }) = self.messages.get_mut(index) {
            *content = result;
        }
    }

    pub fn forget_the_last_reply(&mut self) {
        self.messages.pop_if(|last| matches!(last, Message::Assistant { .. }));
    }

    pub fn fit(&mut self, tokens: u32) {
        while self.bytes() / BYTES_PER_TOKEN > tokens as usize && self.shrink() {}
    }

    /// Gives up the least valuable part: the bulk of an old result, then the oldest exchange, and
    /// only then half of the newest result. False when nothing is left to give.
    pub fn shrink(&mut self) -> bool {
        let (own, is_reply) =
            (self.task + 1, |message: &Message| matches!(message, Message::Assistant { .. }));
        let newest = own + self.messages[own..].iter().rposition(is_reply).unwrap_or(0);
        let second = (own + 1..self.messages.len()).find(|index| is_reply(&self.messages[*index]));
        let is_old = |(index, message): &(usize, &mut Message)| {
            let is_earlier_result = *index >= self.earlier && matches!(message, Message::ToolResult { .. });
            *index < newest && (*index >= own || is_earlier_result)
        };
        if let Some(result) =
            self.messages.iter_mut().enumerate().filter(is_old).find_map(|(_, it)| long_result(it))
        {
            *result = text::cut_middle(result, SHORTENED_BYTES);
        } else if self.earlier < self.task {
            let next =
                (self.earlier + 1..self.task).find(|index| matches!(self.messages[*index], Message::User(_)));
            self.task -= self.messages.drain(self.earlier..next.unwrap_or(self.task)).count();
        } else if let Some(second) = second {
            self.messages.drain(own..second);
        } else if let Some(result) = self.messages[newest..].iter_mut().find_map(long_result) {
            *result = text::cut_middle(result, SHORTENED_BYTES.max(result.len() / 2));
        } else {
            return false;
        }
        true
    }

    fn bytes(&self) -> usize {
        let tools = self.tools.iter().map(|tool| tool.description.len() + tool.parameters.to_string().len());
        let messages = self.messages.iter().map(|message| match message {
            Message::System(content) | Message::User(content) | Message::ToolResult { content, .. } => {
                content.len()
            }
            Message::Assistant { content, calls } => {
                content.len() + calls.iter().map(|call| call.arguments.to_string().len()).sum::<usize>()
            }
        });
        tools.chain(messages).sum()
    }
}

fn long_result(message: &mut Message) -> Option<&mut String> {
    match message {
        Message::User(content) | Message::ToolResult { content, .. } if content.len() > SHORTENED_BYTES => {
            Some(content)
        }
        _ => None,
    }
}
