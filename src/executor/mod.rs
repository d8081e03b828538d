//! The side that runs in the sandbox.
//!
//! It is one thread that sleeps in `poll`, so an idle executor never wakes, a call costs no
//! hand-over between threads, and a process limit cannot stop it from answering.
//!
//! Only replies reach stdout, one for each request. Output is capped while it is read.
//! Commands and files need no cgroup, capability or recent kernel.

mod arguments;
mod bytes;
mod caller;
mod channel;
mod directory;
mod done;
mod effects;
mod files;
mod helpers;
mod identity;
mod processes;
mod record;
mod rehearsal;
mod repository;
mod requests;
mod role;
mod screen;
mod seccomp;
pub mod server;
mod setuid;
mod shell;
mod signals;
mod store;
mod survey;
mod sys;
mod tree;
mod undo;
mod user;
mod utf16;

use std::io;

use serde_json::{Value, json};

use self::arguments::Arguments;
use self::caller::{Caller, Unattended};
use self::directory::Directory;
use self::done::{Done, Sizes};
pub use self::files::FileContent;
pub use self::helpers::run_if_helper;
use self::record::Recorder;
use self::rehearsal::Rehearsals;
use self::screen::SharedTerminal;
use self::shell::Shell;
use self::user::User;
use crate::protocol::rehearsal::{END_REHEARSAL, EndRehearsal, REHEARSAL_SUPPORT, REHEARSE, Rehearse};
use crate::protocol::request::{Call, Request, excerpt};
use crate::protocol::tools::{EDIT_FILE, OF_THE_EXECUTOR, READ_FILE, RUN_SHELL, WRITE_FILE};
use crate::protocol::{self, ErrorCode, Hello, ToolError, ToolReply};

/// Owns the process's children and signal handling, so a process has only one.
pub struct Executor {
    user: User,
    directory: Directory,
    screen: SharedTerminal,
    recorder: Recorder,
    rehearsals: Rehearsals,
    /// Dropped after the rehearsals, so that it can wait for their processes.
    shell: Shell,
}

impl Executor {
    pub fn start() -> io::Result<Self> {
        signals::install()?;
        sys::hide_inherited_descriptors();
        let user = User::current();
        let directory = Directory::current(user.home.clone());
        let recorder = Recorder::new(directory.default().to_owned());
        let rehearsals = Rehearsals::new(directory.default().to_owned());
        let (shell, screen) = (Shell::new(&user)?, SharedTerminal::default());
        Ok(Self { user, directory, shell, screen, recorder, rehearsals })
    }

    pub fn hello(&self) -> Hello {
        Hello {
            hello: "hh-tools".to_owned(),
            protocol: protocol::VERSION,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            features: protocol::FEATURES.map(str::to_owned).into(),
            user: self.user.name.clone(),
            cwd: self.directory.default().display().to_string(),
            shell: self.shell.program().display().to_string(),
            binary: self.shell.own_command(),
        }
    }

    /// One call that only a signal can cancel.
    pub fn call(&mut self, call: Call) -> ToolReply {
        self.answer(Request { id: Value::Null, call: Ok(call) }, &mut Unattended)
    }

    fn answer(&mut self, Request { id, call }: Request, caller: &mut dyn Caller) -> ToolReply {
        let outcome = call.and_then(|call| self.dispatch(call, caller));
        let note = self.directory.take_note();
        match outcome {
            Ok(Done { result, text }) => {
                ToolReply::success(id, result, note.into_iter().fold(text, |text, note| text + "\n" + &note))
            }
            Err(mut error) => {
                error.message.extend(note.map(|note| format!(" {note}")));
                ToolReply::failure(id, error)
            }
        }
    }

    fn dispatch(
        &mut self,
        Call { name, arguments }: Call,
        caller: &mut dyn Caller,
    ) -> Result<Done, ToolError> {
        let done = |result| Ok(Done { result, text: format!("{name}: done") });
        let mut arguments = Arguments::new(&name, arguments);
        match name.as_str() {
            RUN_SHELL => {
                let sizes = Sizes::as_asked(&mut arguments)?;
                let command = shell::ShellRequest::parse(arguments, &mut self.directory, sizes)?;
                let text_bytes = self.directory.bytes_beside_note(sizes.text);
                self.recorder.command(&mut self.shell, caller, command.timeout, |shell, caller| {
                    shell.run(&command, caller, &mut self.screen, text_bytes)
                })
            }
            WRITE_FILE => {
                files::write(arguments, &mut self.directory, |path| self.recorder.before_write(path, caller))
            }
            EDIT_FILE => {
                files::edit(arguments, &mut self.directory, |path| self.recorder.before_write(path, caller))
            }
            READ_FILE => {
                let sizes = Sizes::as_asked(&mut arguments)?;
                files::read(arguments, &mut self.directory, sizes)
            }
            "kill_jobs" => {
                arguments.only(&[])?;
                let killed = self.shell.kill_jobs();
                Ok(Done { result: json!({"killed": killed}), text: format!("processes killed: {killed}") })
            }
            "show_on" => self.screen.show_on(arguments),
            "show" => self.screen.show(arguments),
            REHEARSAL_SUPPORT => {
                arguments.only(&[])?;
                done(json!(self.rehearsals.support(&mut self.shell, caller)))
            }
            REHEARSE => match arguments.into_type::<Rehearse>()? {
                request if OF_THE_EXECUTOR.contains(&request.name.as_str()) => {
                    done(json!(self.rehearsals.rehearse(request, &mut self.shell, caller)?))
                }
                request => Err(unknown_tool(&request.name)),
            },
            END_REHEARSAL => {
                if arguments.into_type::<EndRehearsal>()?.foresee {
                    self.rehearsals.foresee(caller);
                }
                self.rehearsals.discard();
                done(json!({}))
            }
            name if requests::NAMES.contains(&name) => {
                let workdir = self.directory.default();
                done(requests::serve(name, arguments, workdir, &mut self.recorder, &mut self.rehearsals)?)
            }
            _ => Err(unknown_tool(&name)),
        }
    }
}

fn unknown_tool(name: &str) -> ToolError {
    let message =
        format!("there is no tool {:?}; use {RUN_SHELL}, {WRITE_FILE} or {READ_FILE}", excerpt(name));
    ToolError::new(ErrorCode::UnknownTool, message)
}
