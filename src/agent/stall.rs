//! Every way in which a task fails to finish, in words for a person.

use super::report::some_of;
use super::settings::Grant;
use super::step::{Failure, Reach};

/// About 60,000 tokens.
pub const MAX_REPLY_BYTES: usize = 256 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stall {
    #[error("model described the task but never ran a tool")]
    NoAction,
    #[error("{}", failure_in_words(.0))]
    Failed(Failure),
    #[error("model's reply trailed off before it finished")]
    TrailedOff,
    #[error("model's reply was cut off at the token limit")]
    CutOff,
    #[error("model's reply is over the limit of {} KiB", MAX_REPLY_BYTES >> 10)]
    TooLong,
    #[error("no progress: model repeated the same action")]
    Repeated,
    #[error("{0}")]
    Flawed(Flaw),
    /// The harm showed only in the real run, after other work of the task.
    #[error("{flaw}, so {}", if *.is_whole { "the task was undone" } else { "the task was undone as far as it could be" })]
    RolledBack { flaw: Flaw, is_whole: bool },
    #[error("the check failed with exit {exit_code}")]
    CheckFailed { exit_code: i32, text: String },
    #[error("the model's attempts gave different results, so the first is not confirmed")]
    Disagreed,
    #[error("no check or second attempt confirmed the result, as --verified demands")]
    NotVerified,
    /// With the person's reason.
    #[error("the change was declined in review")]
    Declined(Option<String>),
    /// Under `--dry-run` or `--verified`.
    #[error("the next command {}, so it was not run", .0.in_words())]
    CannotRehearse(Reach),
    /// What the request is about is not there.
    #[error("{0}")]
    Absent(String),
    #[error("not all of the last task could be undone")]
    PartlyUndone,
    #[error("the model has a question")]
    Asked,
    #[error("the model does not say that it has finished")]
    GaveUp,
    #[error("reached the turn cap")]
    TurnCap,
    #[error("reached the cap of {0} shell actions")]
    ShellCap(u32),
    #[error("the deadline passed")]
    Deadline,
}

/// What is wrong with an attempt, whatever its exit code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("{0} was emptied before it was read")]
    Clobbered(String),
    #[error("{} would be lost: several files were moved onto the one name {onto}", some_of(.lost))]
    Collapsed { lost: Vec<String>, onto: String },
    #[error("{path} has a syntax error ({error})")]
    Broken { path: String, error: String },
    #[error("an earlier block has already added that to {0}")]
    Duplicate(String),
    #[error("{0} is a placeholder, and no real name")]
    Placeholder(String),
    /// With what would happen, as in "deletes a.txt".
    #[error("it {0}, which the request does not seem to ask for")]
    Unasked(String),
    /// Of a change to a table.
    #[error("{0}")]
    Stray(Box<Flaw>),
    #[error("{0}")]
    BadSql(SqlMistake),

    #[error("{0} was not created")]
    Missing(String),
    #[error("{0} is empty")]
    Empty(String),
    #[error("no file was changed")]
    Unchanged,
    #[error("{0} was not changed")]
    NotChanged(String),
    #[error("{0} was not run")]
    NotRun(String),
    #[error("nothing has begun to listen on port {0}")]
    NotListening(u16),
    #[error("that is no answer: {0}")]
    NoAnswer(&'static str),
    #[error("that is no answer: it takes no account of {0}")]
    Ignored(String),
    #[error("that is a list of counts, and one total is asked for")]
    NoTotal,
    #[error("that is a directory, and a file is asked for")]
    NoFile,
    #[error("it finds nothing, but a looser search finds {word} in {path}")]
    Overlooked { word: String, path: String },
}

/// SQL that runs, and is not what was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SqlMistake {
    #[error("it uses a value that the task does not give")]
    UnknownValue,
    #[error("it counts rows, and one of them is asked for")]
    CountsRows,
    #[error("it gives one figure, and one for each is asked for")]
    Ungrouped,
    #[error("it deletes the first of each repeated row too")]
    KeepsNoRepeat,
    #[error("it changes the table, and the request only corrects a question")]
    ChangesForAQuestion,
    #[error("that row has just been added")]
    InsertsAgain,
    #[error("it deletes every row")]
    DeletesAll,
}

impl Flaw {
    /// An attempt that does harm never runs. One that only falls short does, if nothing better comes.
    pub fn is_harm(&self) -> bool {
        use Flaw::{Broken, Clobbered, Collapsed, Duplicate, Placeholder, Stray, Unasked};
        matches!(
            self,
            Clobbered(_)
                | Collapsed { .. }
                | Broken { .. }
                | Duplicate(_)
                | Placeholder(_)
                | Stray(_)
                | Unasked(_)
        )
    }
}

impl Stall {
    /// The `reason` of a nudge event.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::NoAction => "no_action",
            Self::Failed(_) => "failed_action",
            Self::TrailedOff => "trailed_off",
            Self::CutOff | Self::TooLong => "cut_off",
            Self::Repeated => "no_progress",
            Self::CheckFailed { .. } => "check_failed",
            _ => "evidence",
        }
    }

    /// The first line of an `incomplete` task's summary.
    pub fn headline(&self) -> String {
        let remark = match self {
            Self::NoAction | Self::Absent(_) | Self::Declined(_) | Self::CannotRehearse(_) | Self::Asked => {
                ""
            }
            Self::RolledBack { .. } | Self::PartlyUndone | Self::Disagreed => "",
            Self::NotVerified => "; --check 'CMD' says what done means",
            _ => "; task likely incomplete",
        };
        format!("[stopped — {self}{remark}]")
    }

    /// What a person can try.
    pub fn next_step(&self, grant: Grant) -> &'static str {
        match (self, grant) {
            (Self::Deadline, _) => "raise --deadline",
            (Self::CutOff, _) => "raise --num-predict, or ask for less at a time",
            (Self::TurnCap | Self::ShellCap(_), _) => {
                "raise --max-turns, or follow up on what is left with --continue"
            }
            (Self::Asked, _) => "answer it in the chat, or with --continue",
            (Self::PartlyUndone, _) => "`hh-tools history` and `hh-tools diff` show what stands",
            (Self::Failed(Failure::TimedOut), _) => {
                "raise --command-timeout, or ask for it to run in the background"
            }
            (Self::Absent(_), _) => "check the name, or name its directory with --workdir",
            (Self::Failed(Failure::Refused(_)), Grant::ReadOnly) => {
                "ask only looks; `hh-tools run --review` can change files and use the network, and asks first"
            }
            (Self::Failed(Failure::Blocked(_) | Failure::Held(_)), _) => {
                "if that command is what you want, confirm it on a terminal or pass --destructive allow"
            }
            (Self::Flawed(Flaw::Unasked(_)) | Self::RolledBack { flaw: Flaw::Unasked(_), .. }, _) => {
                "if that is what you want, say so in the request, or approve it with --review"
            }
            (Self::Failed(Failure::Conflict(_)), _) => {
                "look at their change, and give the task again if it still applies"
            }
            (Self::Declined(_), _) => "answer a review with what to change, and the model tries again",
            (Self::CannotRehearse(_), Grant::DryRun) => {
                "use --review, which asks before it runs such a command"
            }
            (
                Self::NotVerified | Self::CannotRehearse(_) | Self::Disagreed,
                Grant::Allow | Grant::Review | Grant::DryRun,
            ) => "say what done means with --check 'CMD', or judge the diff yourself with --review",
            _ => {
                "name the files and the exact result, ask for one step at a time, or use a bigger model (--model, --escalate)"
            }
        }
    }
}

fn failure_in_words(failure: &Failure) -> String {
    match failure {
        Failure::Exited(code) => format!("last command exited {code}"),
        Failure::TimedOut => "last command timed out".into(),
        Failure::Complained(line) => format!("last command printed an error ({line})"),
        Failure::Blocked(reason) => format!("last command was blocked ({reason})"),
        Failure::Held(what) => {
            format!("last command was kept from destroying {what}, of which undo could keep no copy")
        }
        Failure::Refused(why) => format!("last action was refused ({why})"),
        Failure::Call(why) => format!("last call failed ({why})"),
        Failure::Conflict(path) => {
            format!("someone has just changed {path}, and the last command would have overwritten that")
        }
    }
}
