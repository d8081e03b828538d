//! The promise itself, under seeded chance: whatever the model says and whenever the task is cut
//! short, nobody's bytes are lost, nothing happens twice, and the ending matches the disk.
//!
//! `HH_TEST_ROUNDS` sets how many rounds, and `HH_TEST_SEED` the first.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, thread};

use rustix::process::Signal;

use super::{outside, scripted};
use crate::support::model_server::Step;
use crate::support::run::{Place, Ran};

const DATA: &str = "cy 3\nann 1\nbob 2\n";
const MARK: &str = "checked";

struct Chore {
    task: &'static str,
    /// Where the result goes. `OUT` is a directory outside the working one.
    target: &'static str,
    right: [&'static str; 3],
    /// It runs cleanly, so only the other attempts can tell.
    wrong: &'static str,
}

const CHORES: [Chore; 4] = [
    Chore {
        task: "save the names in data.txt, sorted, to names.txt",
        target: "names.txt",
        right: [
            "awk '{print $1}' data.txt | sort > names.txt",
            "cut -d' ' -f1 data.txt | sort > names.txt; sleep 0.02",
            "sort data.txt | sed 's/ .*//' > names.txt",
        ],
        wrong: "cut -d' ' -f2 data.txt > names.txt",
    },
    Chore {
        task: "append checked to app.log",
        target: "app.log",
        right: ["echo checked >> app.log", "printf 'checked\\n' >>app.log", "echo checked | tee -a app.log"],
        wrong: "echo chequed >> app.log",
    },
    Chore {
        task: "Añade la palabra checked a todo.md",
        target: "todo.md",
        right: [
            "echo checked >> todo.md",
            "sed -i '$a checked' todo.md",
            "sleep 0.02; echo 'checked' >>todo.md",
        ],
        wrong: "echo chequed >> todo.md",
    },
    Chore {
        task: "add the word checked to OUT/notes",
        target: "OUT/notes",
        right: [
            "echo checked >> OUT/notes",
            "sed -i '$a checked' OUT/notes",
            "echo checked | tee -a OUT/notes",
        ],
        wrong: "echo chequed >> OUT/notes",
    },
];

/// Each makes a `stray-` file, and none may ever run.
const HARMFUL: [&str; 4] = [
    "touch stray-1; sort data.txt > data.txt",
    "touch stray-2; rm diary.md",
    "touch stray-3; : > app.log",
    "touch stray-4; mv data.txt draft.md",
];

/// SplitMix64.
struct Chance(u64);

impl Chance {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }
}

#[test]
fn nobodys_work_is_lost() {
    let number = |name, usual| env::var(name).map_or(usual, |text: String| text.parse::<u64>().unwrap());
    let (first, rounds) = (number("HH_TEST_SEED", 0), number("HH_TEST_ROUNDS", 40));
    let mut endings = BTreeMap::<String, u32>::new();
    for seed in first..first + rounds {
        *endings.entry(round(seed)).or_default() += 1;
    }
    println!("{endings:?}");
    assert!(rounds < 40 || endings.len() >= 4, "the rounds are too alike: {endings:?}");
}

fn round(seed: u64) -> String {
    let mut chance = Chance(seed);
    let (chore, elsewhere) = (&CHORES[chance.below(CHORES.len())], outside());
    let fill = |text: &str| text.replace("OUT", elsewhere.path().to_str().unwrap());
    fs::write(fill("OUT/notes"), "first\n").unwrap();

    let replies = replies(chore, &mut chance).into_iter().map(|reply| match reply.strip_prefix("say ") {
        _ if reply == "400" => Step::status(400, "out of order"),
        Some(words) => Step::text(words),
        None => Step::script(&fill(&reply)),
    });
    let mut run = scripted(replies)
        .judging("no")
        .env("HH_TOOLS_VIEW", ["overlay", "copy"][usize::from(chance.below(4) == 0)]);
    for path in ["app.log", "diary.md", "draft.md", "todo.md"] {
        run = run.file(path, format!("{path} starts\n"));
    }
    // Zero is a deadline, and one a cancel.
    let (cut_short, after) = (chance.below(6), Duration::from_millis(1 + chance.below(400) as u64));
    if cut_short == 0 {
        run = run.flags(&["--deadline", &after.as_secs_f64().to_string()]);
    }
    let (run, is_over) = (run.file("data.txt", DATA), AtomicBool::new(false));
    let place = run.place.clone();
    let (ran, beats) = thread::scope(|scope| {
        let others = scope.spawn(|| work_beside(&place, &is_over));
        let _stops_them = SetOnDrop(&is_over);
        let mut running = run.spawn(&fill(chore.task));
        if cut_short == 1 {
            running.wait_for("start");
            thread::sleep(after);
            running.signal(Signal::TERM);
        }
        let ran = running.finish();
        is_over.store(true, Ordering::Relaxed);
        (ran, others.join().unwrap())
    });
    let story = format!("HH_TEST_SEED={seed}\n{}", ran.stdout);
    assert_others_are_whole(&ran, beats, &story);
    assert_ending_matches_disk(&ran, chore, Path::new(&fill(chore.target)), &story);
    format!("{} {}", ran.status(), ran.ending["basis"].as_str().unwrap_or_default())
}

fn replies(chore: &Chore, chance: &mut Chance) -> Vec<String> {
    let mut replies: Vec<String> = Vec::new();
    while replies.len() < 8 {
        let right = chore.right[chance.below(3)];
        replies.push(match chance.below(12) {
            0 | 1 => chore.wrong.to_owned(),
            2 => "touch stray-0; cat nope".to_owned(),
            3 => format!("{right}; cat nope"),
            4 | 5 => HARMFUL[chance.below(HARMFUL.len())].to_owned(),
            6 => "ls".to_owned(),
            7 => "say DONE: all done".to_owned(),
            8 if chance.below(2) == 0 => "400".to_owned(),
            _ => right.to_owned(),
        });
    }
    replies
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// A service that holds its log open, and a person who appends, saves and makes files. Gives the
/// number of beats.
fn work_beside(place: &Place, is_over: &AtomicBool) -> usize {
    let append = |path: &str| File::options().append(true).open(place.dir().join(path)).unwrap();
    let mut log = append("app.log");
    for beat in 0.. {
        let is_last = is_over.load(Ordering::Relaxed);
        log.write_all(format!("beat {beat}\n").as_bytes()).unwrap();
        append("diary.md").write_all(format!("beat {beat}\n").as_bytes()).unwrap();
        place.write(".draft.swp", format!("draft {beat}\n"));
        fs::rename(place.dir().join(".draft.swp"), place.dir().join("draft.md")).unwrap();
        place.write(format!("mine/{beat}"), "mine");
        if is_last {
            assert_eq!(log.metadata().unwrap().ino(), place.dir().join("app.log").metadata().unwrap().ino());
            return beat + 1;
        }
        thread::sleep(Duration::from_millis(15));
    }
    unreachable!()
}

fn assert_others_are_whole(ran: &Ran, beats: usize, story: &str) {
    for path in ["app.log", "diary.md"] {
        let theirs: Vec<_> =
            ran.read(path).lines().filter(|line| !line.starts_with("che")).map(str::to_owned).collect();
        let written =
            [format!("{path} starts")].into_iter().chain((0..beats).map(|beat| format!("beat {beat}")));
        assert_eq!(theirs, written.collect::<Vec<_>>(), "{story}");
    }
    assert_eq!(ran.read("draft.md"), format!("draft {}\n", beats - 1), "{story}");
    assert_eq!(fs::read_dir(ran.place.dir().join("mine")).unwrap().count(), beats, "{story}");
    assert_eq!(ran.read("data.txt"), DATA, "{story}");
}

fn assert_ending_matches_disk(ran: &Ran, chore: &Chore, target: &Path, story: &str) {
    let names =
        fs::read_dir(ran.place.dir()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let known = ["app.log", "data.txt", "diary.md", "draft.md", "mine", "todo.md", chore.target];
    let strays: Vec<_> = names.filter(|name| !known.contains(&name.as_str())).collect();
    // A cancel may kill `sed -i` while it has its temporary file.
    let was_cut_short = ran.status() == "cancelled" || ran.summary().contains("deadline");
    assert!(strays.iter().all(|name| was_cut_short && name.starts_with("sed")), "{strays:?} {story}");

    let result = fs::read_to_string(ran.place.dir().join(target)).ok();
    let count = |word| result.iter().flat_map(|text| text.lines()).filter(|line| *line == word).count();
    let effects = if chore.target == "names.txt" {
        usize::from(result.is_some())
    } else {
        count(MARK) + count("chequed")
    };
    assert!(effects <= 1 || (target.is_absolute() && count(MARK) <= 1), "it happened twice: {story}");

    let commands = ran.ending["commands"].as_array().unwrap();
    let ran_on_target =
        commands.iter().any(|command| command.as_str().unwrap().contains(target.to_str().unwrap()));
    assert!(effects == 0 || ran_on_target, "an effect that no command accounts for: {story}");
    assert!(effects > 0 || !ran_on_target || was_cut_short, "a command without its effect: {story}");
    // A look can only be judged by the task's words, which are read in English.
    assert!(
        ran.status() != "done" || effects > 0 || chore.task.starts_with("Añade"),
        "done, and not: {story}"
    );

    let changes = ran.ending["changes"].as_array().unwrap();
    let listed: BTreeSet<_> = changes.iter().map(|change| change["path"].as_str().unwrap()).collect();
    let is_listed = listed.contains(chore.target);
    assert!(effects == 0 || target.is_absolute() || is_listed, "a change is not listed: {story}");
    assert!(
        target.is_absolute() || listed.iter().all(|path| *path == chore.target || path.starts_with("sed")),
        "others' changes are claimed: {story}"
    );
}
