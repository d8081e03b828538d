//! `hh-tools query`.

mod describe;
mod formats;
mod limits;
mod random_writes;
mod source;
mod spellings;
mod sql;
mod write;

use std::fs;
use std::process::Command;

use serde_json::{Map, Value};
use tempfile::TempDir;

use crate::support::hh_tools;

const SALES: &str = "\
Order,Date,Region,Unit Price ($),Qty,Code,Paid,From
1,2024-01-05,North,1250.50,3,007,true,Zoë
2,2024-02-17,South,0.1,10,012,false,Bob
3,2024-03-02,north,,1,100,true,ZOË
4,2024-03-25,East,0.2,1200,007,true,Ann
";

struct File {
    dir: TempDir,
    name: String,
}

#[derive(Debug)]
struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

impl File {
    fn new(name: &str, content: impl AsRef<[u8]>) -> Self {
        let dir = TempDir::new().unwrap();
        fs::write(dir.path().join(name), content).unwrap();
        Self { dir, name: name.to_owned() }
    }

    fn command(&self) -> Command {
        let mut command = hh_tools(self.dir.path());
        command.current_dir(self.dir.path()).arg("query");
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        ran(self.command().arg(&self.name).args(arguments))
    }

    fn bytes(&self) -> Vec<u8> {
        fs::read(self.dir.path().join(&self.name)).unwrap()
    }

    /// The values of a query that succeeds without a note, whatever their spelling in the file.
    #[track_caller]
    fn values(&self, sql: &str) -> String {
        let ran = self.run(&[sql, "--json"]);
        assert!(ran.code == Some(0) && ran.err.is_empty(), "{sql}: {ran:?}");
        let cell = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            number => number.to_string(),
        };
        let rows: Vec<Map<String, Value>> = serde_json::from_str(&ran.out).unwrap();
        Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.values().map(cell)).join("\t"))).join("\n")
    }

    /// Of a query that succeeds without a note.
    #[track_caller]
    fn answer(&self, sql: &str) -> String {
        let ran = self.run(&[sql]);
        assert!(ran.code == Some(0) && ran.err.is_empty(), "{sql}: {ran:?}");
        ran.out.trim_end_matches('\n').to_owned()
    }
}

fn ran(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}

impl Ran {
    #[track_caller]
    fn assert(&self, code: i32, out: &str, said: &str) {
        assert!(
            self.code == Some(code) && self.out == out && self.err.contains(said),
            "{out:?}, {said:?}: {self:?}"
        );
    }
}
