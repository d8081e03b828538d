//! The files that an action replaces with text which stands in the action itself.

use std::path::PathBuf;

use crate::agent::action::Action;
use crate::shell::{self, Separator};

pub struct TypedFile {
    pub path: String,
    pub text: String,
    /// The write does not hang on a condition.
    pub is_certain: bool,
    /// No later command can have used the file as it was typed.
    pub is_left_alone: bool,
}

pub fn typed_files(action: &Action) -> Vec<TypedFile> {
    if let Action::Write { path, content, appends: false } = action {
        return vec![TypedFile {
            path: path.clone(),
            text: content.clone(),
            is_certain: true,
            is_left_alone: true,
        }];
    }
    let (mut directory, mut typed) = (PathBuf::new(), Vec::<TypedFile>::new());
    let (mut piped_in, mut is_certain) = (None, true);
    for command in action.script().map_or(&[][..], |script| &script.commands) {
        let Some(run) = command.invocation() else { continue };
        let passes_on = matches!(run.program, "cat" | "tee" | "echo" | "printf");
        let text = command.literal_output().or(piped_in.take()).filter(|_| passes_on);
        let is_tee = run.program == "tee";
        let teed = |appends: bool| {
            run.operands().filter(move |_| is_tee && run.has_option(&['a'], "append") == appends)
        };
        let full = |path: &str| directory.join(path).to_string_lossy().into_owned();
        let is_harmless = shell::is_file_tool(&run) && !matches!(run.program, "cp" | "mv");
        typed.iter_mut().for_each(|earlier| earlier.is_left_alone &= is_harmless);

        // A file may be typed in pieces. Where one is not typed, nothing is known of the whole.
        let replaced: Vec<_> = command.replaced_files().chain(teed(false)).map(full).collect();
        for path in
            command.written_files().chain(teed(true)).map(full).filter(|path| !replaced.contains(path))
        {
            match (typed.iter().position(|earlier| earlier.path == path), &text) {
                (Some(index), Some(text)) => typed[index].text.extend(["\n", text]),
                (Some(index), None) => drop(typed.remove(index)),
                (None, _) => {}
            }
        }
        is_certain &= !matches!(run.program, "[" | "[[" | "test");
        let whole = |path| Some(TypedFile { path, text: text.clone()?, is_certain, is_left_alone: true });
        typed.extend(replaced.into_iter().filter_map(whole));
        piped_in = text.filter(|_| command.then == Separator::Pipe);
        directory.extend(run.operands().next().filter(|_| run.program == "cd"));
    }
    typed
}

/// Whether every line of `content` stands in the action, by whatever way it reached its file.
pub fn is_typed(content: &str, action: &Action) -> bool {
    let command = action.describe();
    content.lines().all(|line| command.contains(line.trim()))
}
