//! Random tasks, edits by others, commits and undos.
//!
//! `HH_TEST_UNDO_ROUNDS` sets the number of rounds, and `HH_TEST_UNDO_SEED` the seed of the first.

use std::collections::BTreeSet;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use super::{REPOSITORY, STORE, Watch, fingerprint, hh_tools, place_with};
use crate::support::run::Place;

const FILES: [&str; 6] = ["a", "b", "c", "d/e", "d/f", "g/h"];
/// `X` and `Y` stand for files, and `N` for a number that is used once.
const TASK_STEPS: [&str; 16] = [
    "echo task-N >X",
    "echo task-N >>X",
    "mkdir -p d g; date +%N >X",
    "rm X",
    "rm -r d",
    "mv X Y",
    "cat X >>Y",
    "sed -i 1d X",
    "chmod 600 X",
    "echo task-N >log-$(date +%s%N)",
    "git add -A",
    "git add -A; git commit -qm task-N",
    "git add -A; git commit -qm task-N",
    "git reset -q --hard; git clean -qfd",
    "git stash -q; git checkout -qb task-N",
    "git gc -q --prune=now",
];
const PERSON_STEPS: [&str; 9] = [
    "echo person-N >>X",
    "mkdir -p d g; echo person-N >X",
    "echo person-N >new-N",
    "rm X",
    "git add -A; git commit -qm person-N",
    "git add X",
    "git branch person-N",
    "git status",
    "git prune",
];

struct Round {
    random: TestRng,
    place: Place,
    /// For a failure's message.
    log: Vec<String>,
}

impl Round {
    fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    /// A step may fail, as when its file is not there.
    fn step(&mut self, steps: &[&str]) -> String {
        let [x, y] = [(); 2].map(|()| FILES[self.below(FILES.len())]);
        let number = format!("-{}", self.random.next_u32());
        let step = steps[self.below(steps.len())].replace('X', x).replace('Y', y).replace("-N", &number);
        format!("({step}) || true")
    }

    fn person(&mut self) {
        let step = self.step(&PERSON_STEPS);
        self.place.sh(&step);
        self.log.push(format!("person: {step}"));
    }

    /// Says whether nobody else did anything during it.
    fn task(&mut self) -> bool {
        let (mut watch, mut alone) = (Watch::start(&self.place), true);
        for action in 0..=self.below(2) {
            let script = format!("{}; {}", self.step(&TASK_STEPS), self.step(&TASK_STEPS));
            self.log.push(format!("action {action}: {script}"));
            let mut perhaps_a_person = |round: &mut Self| {
                if round.below(8) == 0 {
                    round.person();
                    alone = false;
                }
            };
            if action == 0 {
                watch.ask("checkpoint", json!({"task": script}));
            }
            perhaps_a_person(self);
            let changes = watch.act_while(&script, || perhaps_a_person(self));
            self.log.push(format!("ended: {} changes, {}", changes["task_total"], changes["undo_shortfall"]));
            perhaps_a_person(self);
            alone &= changes["undo_shortfall"].is_null() && changes["task_total"] != 0;
        }
        watch.end();
        alone
    }

    fn undo(&mut self, command: &str) {
        let lines = |place: &Place, script: &str| {
            place.sh(script).lines().map(str::to_owned).collect::<BTreeSet<_>>()
        };
        let written = "grep -rhos --exclude-dir=.git 'person-[0-9]*'";
        let before = lines(&self.place, &format!("{written} . || true"));
        let (code, report) = hh_tools(&self.place, command);
        self.log.push(format!("{command}: {report}"));
        assert_eq!(code, 0);
        self.place.sh("git fsck --full --strict; git log --all --stat; git status");
        let after = lines(&self.place, &format!("{written} . {STORE}/kept || true"));
        assert_eq!(before.difference(&after).collect::<Vec<_>>(), Vec::<&String>::new(), "these are gone");
    }

    /// All that undo promises to put back. A refresh of git's index is no change.
    fn state(&self) -> Vec<String> {
        let all = fingerprint(&self.place) + &self.place.sh("git ls-files --stage");
        all.lines().filter(|line| !line.ends_with(" ./.git/index")).map(str::to_owned).collect()
    }

    fn play(&mut self) {
        for _ in 0..12 {
            match self.below(8) {
                0..=3 => {
                    let before = self.state();
                    if self.task() && self.below(3) == 0 {
                        self.undo("undo");
                        assert_eq!(self.state(), before);
                    }
                }
                4 | 5 => self.person(),
                _ => {
                    let command = ["undo", "undo --earlier", "undo --earlier --force"][self.below(3)];
                    self.undo(command);
                }
            }
        }
        (0..3).for_each(|_| self.undo("undo --earlier"));
    }
}

impl Drop for Round {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.log.join("\n"));
        }
    }
}

#[test]
fn no_undo_breaks_a_repository_or_loses_what_a_person_wrote() {
    let setting =
        |name, default: u64| std::env::var(name).map_or(default, |value| value.parse().expect(name));
    for seed in (setting("HH_TEST_UNDO_SEED", 1)..).take(setting("HH_TEST_UNDO_ROUNDS", 5) as usize) {
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
        let place = place_with(&format!("{REPOSITORY}; mkdir d; echo person-1 >b; echo person-2 >d/e"));
        Round { random, place, log: vec![format!("seed {seed}")] }.play();
    }
}
