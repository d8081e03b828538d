//! Without the grant: one model call, and no sandbox.

use super::conversation::Conversation;
use super::session::{Conclusion, Halt, Sampling, Session};
use super::{opening, prompts, text_calls};

pub fn run(session: &mut Session) -> Result<Conclusion, Halt> {
    let opening = format!("{}Task: {}", opening::background(session.task), session.task.text);
    let mut conversation = Conversation::plain(prompts::ADVICE_SYSTEM, &[], opening);
    let reply = session.ask(&mut conversation, Sampling::default())?;
    if reply.cut_off {
        session.notice("the advice was cut off; --num-predict gives the model more room");
    }
    session.notice("advice only, nothing was run: add --allow to let the model do the task");
    let advice = text_calls::own_words(&reply.content);
    let advice =
        Some(advice.trim()).filter(|advice| !advice.is_empty()).unwrap_or("(the model gave no advice)");
    Ok(Conclusion::Advised(advice.to_owned()))
}
