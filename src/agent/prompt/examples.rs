//! Worked examples for the script dialect, in the form of an opening. A small model follows these
//! far better than any instruction. Each shows a habit, not the answer to a task.

use super::library::Recipe;
use super::wording::{fenced, heading};
use crate::agent::request::Situation;
use crate::shell::quoted;

/// A message and its reply.
pub type ExampleTurn = (String, String);

struct Example {
    task: &'static str,
    /// The listing, and what follows it.
    facts: &'static str,
    block: &'static str,
}

const FOR_EVERY_TASK: [Example; 3] = [
    Example {
        task: "copy the png images to art/old",
        facts: "a.png b.png notes.md\nNote: art/old/ does not exist yet.",
        block: "mkdir -p art/old\ncp *.png art/old/",
    },
    Example {
        task: "how many files under mail mention invoice?",
        facts: "mail/ todo.txt",
        block: "grep -rl invoice mail | wc -l",
    },
    Example {
        task: "Save the cities from visits.txt, sorted, in cities.txt please.",
        facts: "visits.txt\n$ head visits.txt\nmon oslo 3\ntue lima 8\n...",
        block: "awk '{print $2}' visits.txt | sort > cities.txt",
    },
];
const WRITING_PYTHON: Example = Example {
    task: "write twice.py, which prints the word that I pass it two times",
    facts: "none\nStart with: cat > twice.py <<'EOF'",
    block: "cat > twice.py <<'EOF'\nimport sys\nword = sys.argv[1]\nprint(word * 2)\nEOF\npython3 twice.py ab",
};
const WRITING_SHELL: Example = Example {
    task: "I need a shell script size.sh that shows the size of a given file",
    facts: "none\nStart with: cat > size.sh <<'EOF'",
    block: "cat > size.sh <<'EOF'\n#!/bin/bash\nwc -c < \"$1\"\nEOF\nchmod +x size.sh",
};
const REPAIRING: Example = Example {
    task: "half.py crashes with a TypeError, please repair it",
    facts: "half.py\n$ cat half.py\nn = input()\nprint(n / 2)\nStart with: cat > half.py <<'EOF'",
    block: "cat > half.py <<'EOF'\nn = int(input())\nprint(n / 2)\nEOF",
};
const RUNNING: Example = Example {
    task: "wait.sh should wait 5 seconds, not 50. Change that and run it",
    facts: "wait.sh\n$ cat wait.sh\nsleep 50\necho ready",
    block: "sed -i 's/sleep 50/sleep 5/' wait.sh\nbash wait.sh",
};

impl Example {
    fn exchange(&self) -> ExampleTurn {
        (format!("Task: {}\n{}{}", self.task, heading("/root", "root"), self.facts), fenced(self.block))
    }
}

/// They start every prompt, so the server has them in its cache.
pub fn fixed() -> impl Iterator<Item = ExampleTurn> {
    FOR_EVERY_TASK.iter().map(Example::exchange)
}

/// The example for a task about a script, which its files show better than its words.
pub fn for_script(situation: &Situation) -> Option<ExampleTurn> {
    let example = match situation.script_to_write() {
        Some(path) if path.ends_with("sh") => WRITING_SHELL,
        Some(_) => WRITING_PYTHON,
        None if situation.script_to_repair().is_some() => REPAIRING,
        None => situation.script_to_run().map(|_| RUNNING)?,
    };
    Some(example.exchange())
}

/// The library's repository takes the name of the task's, or the model would copy it. A question saves
/// its answer where the task does.
pub fn from_recipe(recipe: &Recipe, block: &str, situation: &Situation) -> ExampleTurn {
    let repository = quoted(situation.repository().unwrap_or("."));
    let block = regex!(r"(-C|cd) repo(?-u:\b)")
        .replace_all(block, |found: &regex::Captures| format!("{} {repository}", &found[1]));
    let facts = recipe.facts.as_ref().map(|facts| format!("\n{facts}")).unwrap_or_default();
    let file = situation.result_file().filter(|_| recipe.is_inquiry).map(quoted);
    let (order, redirect) =
        file.map(|file| (format!(" Save that in {file}"), format!(" > {file}"))).unwrap_or_default();
    (format!("Task: {}{order}{facts}", recipe.task), fenced(&format!("{block}{redirect}")))
}
