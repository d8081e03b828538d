//! The one place that decides what a reply means. Pure: it sees the reply and what has run.

use super::action::Step;
use super::stall::Stall;
use super::{Dialect, text_calls};
use crate::model::{Reply, ToolCall};

#[derive(Debug)]
pub enum Verdict {
    /// Function calls, and the words that came with them.
    Calls {
        calls: Vec<ToolCall>,
        prose: String,
    },
    /// The first shell block, and whether others followed it.
    Block {
        command: String,
        more: bool,
    },
    Done(String),
    Stalled(Stall),
}

pub fn judge(reply: &Reply, dialect: Dialect, steps: &[Step]) -> Verdict {
    if reply.cut_off {
        return Verdict::Stalled(Stall::CutOff);
    }
    let words = text_calls::own_words(&reply.content);
    if !reply.calls.is_empty() {
        return Verdict::Calls { calls: reply.calls.clone(), prose: words };
    }
    let done = text_calls::find_done(&words);
    // Beside `DONE:` a block is a quotation, unless it is new and nothing has succeeded yet.
    let quotes =
        done.is_some() && steps.last().is_some_and(|step| step.failure.is_none() && !step.taken_back);
    let mut blocks = text_calls::shell_blocks(&words).into_iter();
    if let Some(command) = blocks.next().filter(|_| dialect == Dialect::Script) {
        if !quotes && done.is_none_or(|done| words[..done.start()].contains("```")) {
            return Verdict::Block { command, more: blocks.next().is_some() };
        }
    } else if let Some(found) = text_calls::recover(&reply.content) {
        return Verdict::Calls { calls: found.calls, prose: found.prose };
    }

    let Some(last) = steps.last() else { return Verdict::Stalled(Stall::NoAction) };
    if let Some(failure) = &last.failure {
        Verdict::Stalled(Stall::Failed(failure.clone()))
    } else if last.taken_back {
        Verdict::Stalled(Stall::TakenBack)
    } else if let Some(done) = done {
        Verdict::Done(summary(&words, done))
    } else if trails_off(words.trim()) {
        Verdict::Stalled(Stall::TrailedOff)
    } else {
        Verdict::Done(words.trim().to_owned())
    }
}

fn summary(words: &str, done: regex::Match) -> String {
    let (before, after) = (words[..done.start()].trim(), words[done.end()..].trim());
    // Emphasis that opened before the sentinel closes at the end of the line.
    let open_emphasis =
        done.as_str().trim_start().starts_with(['*', '_']) && done.as_str().trim_end().ends_with(':');
    let closed_early = done.as_str().contains("*:") || done.as_str().contains("_:");
    let after = if open_emphasis && !closed_early { after.trim_end_matches(['*', '_']) } else { after };
    // So does a fence around it.
    let is_fenced = before.matches("```").count() % 2 == 1;
    let (before, after) =
        if is_fenced { ("", after.trim_end_matches('`').trim_end()) } else { (before, after) };
    [after, before, "Done."].into_iter().find(|text| !text.is_empty()).unwrap_or_default().to_owned()
}

fn trails_off(words: &str) -> bool {
    let text = words.trim_end_matches(['*', '_']).replace('’', "'");
    let body = text.trim_end_matches(['.', '!', '…', ' ']);
    let start = ["\n", ". ", "! ", "? "].iter().filter_map(|end| body.rfind(end)).max().unwrap_or(0);
    let last_sentence = format!("{} ", &body[start..]);
    let announces = regex!(
        r"(?ix) (?: ^ | [^a-z] ) (?:
            let(?:'s|\ us|\ me) \s
          | (?:i|we) (?: 'll | \ will | \ shall | \ (?:now\ )?need\ to
                       | (?:'m|'re|\ am|\ are) \ (?:now\ )? (?:going|about) \ to ) \s
          | (?:the\ )?next\ step\ is | (?:proceeding|moving\ on)\ (?:to|with) )"
    );
    let offers = regex!(r"(?i)let (me|us) know|(if|should|when) you|happy to|glad to|be here");
    body.is_empty()
        || text.ends_with(':')
        || (announces.is_match(&last_sentence) && !offers.is_match(&last_sentence))
}
