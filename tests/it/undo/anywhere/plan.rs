//! What a round will do, from its seed alone.
//!
//! The task names only paths of its own, and so do the links that it makes. That keeps it off the
//! writer's files and off the programs that it runs.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

pub const WORKING_DIRECTORY: &str = "/work";
pub const TMPFS: &str = "/mnt/ram";
/// A round copies up the image's files that it changes, so each round in a container has its own.
pub const ROUNDS_PER_CONTAINER: u64 = 50;

/// The directories that the task shares with the writer. It neither moves nor deletes them.
const PLACES: [&str; 8] = ["./", "/", "/etc/", "/opt/", "/usr/local/", "/tmp/", "/dev/shm/", "/mnt/ram/"];
const PLACES_IN_THE_IMAGE: usize = 5;

/// In a place, as shell words. `image.sh` makes most of them.
const FILES: [&str; 9] =
    ["t-a", "t-a", "t-b", "t-big", "t-link", "t-new", r#"'t- "odd" *'"#, r"$'t-\xff\n'", "t-né€"];
const DIRECTORIES: [&str; 6] = ["t-dir", "t-dir", "t-dir/sub", "t-dirlink", "t-empty", "t-newdir"];
const FILES_IN_A_DIRECTORY: [&str; 7] = ["a", "a", "b", "sub/b", "link", "-n", "../t-a"];

/// `{F}` and `{G}` stand for files, `{D}` and `{E}` for directories, `{P}` for a place, and `{N}` for a
/// number. A step may fail. No step opens a path named `fifo`, since that would block.
const STEPS: &[&str] = &[
    "echo {N} >{F}",
    "echo {N} >>{F}",
    ": >{F}",
    ": >>{F}",
    "cat {F} >{G}",
    "cat {F} >>{G}",
    "echo {N} | tee {F} >>{G}",
    "{ echo {N} >/dev/stdout; } >>{F}",
    "(cd {D} && echo {N} >a && rm -f sub/b)",
    "seq {N} 250000 >{F}",
    "sed -i 1d {F}",
    "sed -i.bak --follow-symlinks s/line/{N}/ {F}",
    "touch {F} {D}",
    "truncate -s 5 {F}",
    "truncate -s 2M {F}",
    "echo {N} | dd of={F} bs=1 seek=2 conv=notrunc status=none",
    "cp {F} {G}",
    "cp -a {F} {G}",
    "cp -r {D} {E}",
    "cp -a {D} {E}",
    "cp -aT {D} {E}",
    "cp -al {D} {E}",
    "install -D -m 750 {F} {D}/sub/b",
    "mv {F} {G}",
    "mv {F} {D}",
    "mv {D} {E}",
    "mv -T {D} {E}",
    "mv -T {D} {E} && echo {N} >>{E}/a",
    "mv -T {F} {P}t-swap && mv -T {G} {F} && mv -T {P}t-swap {G}",
    "mv -T {D} {P}t-swap && mv -T {E} {D} && mv -T {P}t-swap {E}",
    "rm {F}",
    "rm {F} && mkdir {F}",
    "rm -r {D}",
    "rm -r {D} && echo {N} >{D}",
    "rm -r {D} && mkdir {D} && echo {N} >{D}/a",
    "rm -r {D} && ln -s {E} {D}",
    "rmdir {D}",
    "mkdir -p {D}/sub/deep && echo {N} >{D}/sub/b",
    "mkdir -m 700 /t-top{N} && cp -a {F} {D} /t-top{N}",
    "chmod 600 {F}",
    "chmod 6755 {F}",
    "chmod -R go= {D}",
    "chmod 751 {P}",
    "chown 7:8 {F}",
    "chown -h 7 {F}",
    "chown -R 9:9 {D}",
    "chgrp 7 {P}",
    "ln -f {F} {G}",
    "ln -f {F} {F}.hard && echo {N} >>{F}.hard",
    "ln {F} {F}.hard && echo {N} >{F}.hard && rm {F}.hard",
    "ln -sfn {F} {G}",
    "ln -sfn {F} {G} && echo {N} >{G}",
    "ln -sfn {D} {E} && echo {N} >>{E}/a",
    "mkfifo {D}/fifo",
    "tar -C {D} -cf {P}t-tar . && mkdir -p {E} && tar -C {E} -xf {P}t-tar",
    "gzip -1 {F}",
    "gzip -1 {F} && gunzip {F}.gz",
    "python3 -BSc 'import os, sys; os.fchmod(os.open(sys.argv[1], os.O_RDONLY), 0o640)' {F}",
    "python3 -BSc 'import os, sys; os.fchown(os.open(sys.argv[1], os.O_RDONLY), 3, 4)' {D}",
    "python3 -BSc 'import os, sys; os.ftruncate(os.open(sys.argv[1], os.O_RDWR), 3)' {F}",
    "python3 -BSc 'import os, sys; os.truncate(sys.argv[1], 4)' {F}",
    r#"python3 -BSc 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])' {D}/db \
        "pragma journal_mode = $( (({N} % 2)) && echo wal || echo delete); create table t{N} (n)""#,
];

/// For the file `{S}`, which the writer appends to as well.
const SHARED_STEPS: [&str; 8] = [
    "echo {N} >>{S}",
    "exec 3>>{S}; echo {N} >&3",
    "echo {N} >{S}",
    "sed -i s/first/{N}/ {S}",
    "echo {N} >{S}.new; mv {S}.new {S}",
    "truncate -s 3 {S}",
    "chmod 600 {S}",
    "rm {S}",
];

/// Makes the task wait in mid-command for as long as someone has that pipe open.
const PAUSE: &str = "read </dev/turn";

pub struct Plan {
    /// As the task spells them, with a final slash.
    pub places: Vec<&'static str>,
    pub actions: Vec<Action>,
    pub shared: Option<Shared>,
}

pub struct Action {
    pub tool: &'static str,
    pub arguments: Value,
}

/// A file that the task writes, and that someone else appends one line to.
pub struct Shared {
    pub path: String,
    pub line: String,
    pub moment: Moment,
}

/// Actions count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Before(usize),
    /// While the action waits at [`PAUSE`].
    Inside(usize),
    AfterTheTask,
}

impl Plan {
    pub fn new(seed: u64) -> Self {
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
        let mut dice = Dice { random, places: Vec::new(), from_the_image: from_the_image(seed) };
        // Few places, so that steps often meet on one path.
        dice.places = (0..=dice.below(3)).map(|_| dice.pick(&PLACES)).collect();
        dice.places.sort_unstable();
        dice.places.dedup();
        let count = 1 + dice.below(3);
        let shared = (dice.below(4) == 0).then(|| dice.shared(seed, count));
        let actions = (0..count).map(|index| dice.action(index, shared.as_ref())).collect();
        Self { places: dice.places, actions, shared }
    }
}

/// The directory in the image that only this round uses.
pub fn from_the_image(seed: u64) -> String {
    let slot = (seed % ROUNDS_PER_CONTAINER) as usize;
    format!("{}image-{slot}", absolute(PLACES[slot % PLACES_IN_THE_IMAGE]))
}

/// Of a path as the task or the executor spells it.
pub fn absolute(path: &str) -> String {
    match path {
        "." => WORKING_DIRECTORY.to_owned(),
        _ if path.starts_with('/') => path.to_owned(),
        _ => format!("{WORKING_DIRECTORY}/{}", path.trim_start_matches("./")),
    }
}

struct Dice {
    random: TestRng,
    places: Vec<&'static str>,
    from_the_image: String,
}

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len())]
    }

    fn place(&mut self) -> &'static str {
        self.pick(&self.places.clone())
    }

    fn directory(&mut self) -> String {
        match self.below(8) {
            0 => self.from_the_image.clone(),
            1 => format!("{}/sub", self.from_the_image),
            _ => format!("{}{}", self.place(), self.pick(&DIRECTORIES)),
        }
    }

    fn file(&mut self) -> String {
        match self.below(24) {
            // A file that is a mount of its own.
            0 => "/etc/hosts".to_owned(),
            1 | 2 => format!("{}.conf", self.from_the_image),
            3..=10 => format!("{}/{}", self.directory(), self.pick(&FILES_IN_A_DIRECTORY)),
            _ => format!("{}{}", self.place(), self.pick(&FILES)),
        }
    }

    fn step(&mut self, steps: &[&'static str]) -> String {
        self.pick(steps)
            .replace("{F}", &self.file())
            .replace("{G}", &self.file())
            .replace("{D}", &self.directory())
            .replace("{E}", &self.directory())
            .replace("{P}", self.place())
            .replace("{N}", &self.below(10_000).to_string())
    }

    fn shared(&mut self, seed: u64, actions: usize) -> Shared {
        let moment = match self.below(5) {
            0 => Moment::AfterTheTask,
            1 | 2 => Moment::Before(self.below(actions)),
            _ => Moment::Inside(self.below(actions)),
        };
        let path = format!("{}shared", absolute(self.place()));
        Shared { path, line: format!("their line in round {seed}."), moment }
    }

    fn action(&mut self, index: usize, shared: Option<&Shared>) -> Action {
        if shared.is_none() && self.below(10) == 0 {
            let name = self.pick(&["t-a", "t-b", "t-link", "t-new", "t-dirlink/b", "t-newdir/sub/b"]);
            let path = format!("{}{name}", self.place());
            let arguments = json!({"path": path, "content": "written\n", "executable": self.below(2) == 0});
            return Action { tool: "write_file", arguments };
        }
        let mut steps: Vec<_> = (0..=self.below(4)).map(|_| self.step(STEPS)).collect();
        if let Some(shared) = shared {
            let on_shared =
                (0..=self.below(2)).map(|_| self.step(&SHARED_STEPS).replace("{S}", &shared.path));
            let mut more: Vec<_> = on_shared.collect();
            more.extend((shared.moment == Moment::Inside(index)).then(|| PAUSE.to_owned()));
            for step in more {
                steps.insert(self.below(steps.len() + 1), step);
            }
        }
        Action { tool: "run_shell", arguments: json!({"command": steps.join("\n")}) }
    }
}
