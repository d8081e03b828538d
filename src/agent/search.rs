//! Finds what a request means and does not point to: a file that lies elsewhere or was spoken of before, and
//! what a directory holds. A small model would not look, and would make an answer up.

use super::halt::Halt;
use super::request::{Goal, Input, Origin, SettingLine, Situation, TextFile, file_name, looks_secret};
use super::settings::{Recap, Task};
use super::words;
use super::world::World;
use crate::protocol::workspace::{Entry, Kind};
use crate::shell::{self, quoted};

const MOST_SOUGHT: usize = 3;
const MOST_INHERITED: usize = 2;
const MOST_SEARCHED: usize = 60;
const SETTINGS_BYTES: usize = 256 * 1024;

/// A question's file may be anywhere. One that is to be changed has to be below a directory that the task names.
pub fn find_absent_files(world: &mut dyn World, situation: &mut Situation) -> Result<(), Halt> {
    let mut roots = Vec::from_iter(directories(situation).iter().map(|path| quoted(path))).join(" ");
    if roots.is_empty() && situation.goal.is_inquiry() {
        roots =
            r"/ \( -path /proc -o -path /sys -o -path /dev -o -path '*/hh-tools*' \) -prune -o".to_owned();
    }
    for name in situation
        .absent
        .clone()
        .iter()
        .filter(|name| !roots.is_empty() && !name.starts_with('/'))
        .take(MOST_SOUGHT)
    {
        let pattern = quoted(&format!("*/{}", name.trim_start_matches("./")));
        let found =
            world.look(&format!("find {roots} -type f -ipath {pattern} -print 2>/dev/null | head -n 3"))?;
        for path in found.iter().flat_map(|found| found.lines()) {
            situation.absent.retain(|absent| absent != name);
            let entry =
                Entry { path: situation.relative(path).to_owned(), kind: Kind::File, size: 0, mode: 0 };
            situation.inputs.push(Input::new(entry, Origin::Found));
        }
    }
    Ok(())
}

/// A follow-up that names no file is about the last that the conversation was.
pub fn inherit_files(world: &mut dyn World, task: &Task, situation: &mut Situation) -> Result<(), Halt> {
    if !situation.inputs.is_empty() || (situation.goal.is_inquiry() && !situation.absent.is_empty()) {
        return Ok(());
    }
    let mut earlier = Vec::from_iter(task.earlier.iter().rev());
    let wants_the_original = regex!(words::THE_ORIGINAL).is_match(&task.text);
    if wants_the_original {
        // It is what the last file was made from.
        earlier.sort_by_key(|recap| written(recap).is_empty());
    }
    for recap in earlier.into_iter().take(MOST_SOUGHT * 2) {
        let (goal, written) = (Goal::read(&recap.task), written(recap));
        let scripts = Vec::from_iter(recap.ran.iter().map(|command| shell::parse(command)));
        let operands = scripts.iter().flat_map(|script| script.invocations()).flat_map(|run| run.operands());
        let printed = Some(recap.last_output.trim()).filter(|output| !output.contains('\n'));
        let names = operands
            .chain(printed)
            .chain(goal.file_names())
            .chain(goal.possible_paths().filter(|it| it.contains('/')));
        let mut names = Vec::from_iter(
            names.filter(|name| !matches!(name.trim_matches('/'), "" | ".")).map(str::to_owned),
        );
        match written.last() {
            Some(new) if !wants_the_original && regex!(words::THE_NEW_FILE).is_match(&task.text) => {
                names = vec![new.clone()]
            }
            _ => names.retain(|name| !written.contains(name)),
        }
        for mut entry in world.existing(&names)?.into_iter().filter(|entry| !entry.path.starts_with("/dev/"))
        {
            entry.path = situation.relative(&entry.path).to_owned();
            if situation.input(&entry.path).is_none() && situation.inputs.len() < MOST_INHERITED {
                situation.inputs.push(Input::new(entry, Origin::Earlier));
            }
        }
        if !situation.inputs.is_empty() {
            break;
        }
    }
    Ok(())
}

fn written(recap: &Recap) -> Vec<String> {
    let scripts = recap.ran.iter().map(|command| shell::parse(command));
    let files = |script: shell::Script| {
        Vec::from_iter(script.all_commands().iter().flat_map(|it| it.replaced_files()).map(str::to_owned))
    };
    scripts.flat_map(files).filter(|path| !path.starts_with("/dev/")).collect()
}

/// Lists the named directories, and finds the setting that the task is about, there or in its one file.
pub fn look_inside(world: &mut dyn World, task: &Task, situation: &mut Situation) -> Result<(), Halt> {
    let mut paths = Vec::from_iter(situation.only_data_file().map(|input| input.entry.path.clone()));
    let names_a_file = situation.inputs.iter().any(|input| input.entry.kind == Kind::File);
    for directory in directories(situation).into_iter().take(MOST_SOUGHT).filter(|_| !names_a_file) {
        let command = format!(
            "find {} -name .git -prune -o -type f -print 2>/dev/null | head -n {MOST_SEARCHED} | sort",
            quoted(&directory)
        );
        let files = Vec::from_iter(world.look(&command)?.unwrap_or_default().lines().map(str::to_owned));
        let below = files
            .iter()
            .filter_map(|path| Some(path.strip_prefix(&directory)?.trim_start_matches('/').to_owned()));
        let input = situation.inputs.iter_mut().find(|input| input.entry.path == directory);
        input.into_iter().for_each(|input| input.files = below.clone().collect());
        paths.extend(files.into_iter().filter(|_| situation.goal.is_inquiry()));
    }
    let mut files = Vec::new();
    for path in
        paths.into_iter().filter(|path| !looks_secret(path, None) && !file_name(path).ends_with(".log"))
    {
        let text =
            world.read(&path, SETTINGS_BYTES)?.filter(|file| file.is_whole).and_then(|file| file.text());
        files.extend(text.map(|text| TextFile { path, text }));
    }
    let is_follow_up = situation.inputs.iter().all(|input| input.origin == Origin::Earlier);
    let earlier =
        task.earlier.iter().rev().take(MOST_SOUGHT).filter(|_| is_follow_up).map(|recap| recap.task.as_str());
    let requests = Vec::from_iter([situation.goal.text.as_str()].into_iter().chain(earlier));
    situation.setting =
        SettingLine::find(&requests, &files).filter(|setting| !looks_secret("", Some(&setting.line)));
    Ok(())
}

fn directories(situation: &Situation) -> Vec<String> {
    let directories = situation.inputs.iter().filter(|input| input.entry.kind == Kind::Directory);
    directories.map(|input| input.entry.path.clone()).collect()
}
