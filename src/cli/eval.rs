use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::SystemTime;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::parser::ValueSource;
use clap::{Args as _, Command, FromArgMatches};
use serde_json::json;

use super::outcome::{CliError, CliResult, print};
use crate::eval::{self, ContainerSpec, EvalReport, Plan, Results, Set, Suite, Variant};
use crate::interrupt::Interrupt;
use crate::sandbox::{Engine, container};
use crate::settings::{Resolved, RunArgs};

/// Flags of `run` that have no meaning here, and why.
const REFUSED: [(&str, &str); 5] = [
    ("via", "each task needs a fresh container; use --engine podman or docker"),
    ("container", "each task gets a fresh container; --image says of what"),
    ("workdir", "tasks run in /root"),
    ("user", "tasks run as root"),
    ("transcript", "use --transcripts DIR, which keeps one for each task"),
];

/// Grade a model on a suite of tasks, each in a fresh container
#[derive(clap::Args)]
#[command(
    mut_args = |flag| if REFUSED.iter().any(|(id, _)| flag.get_id() == id) { flag.hide(true) } else { flag },
    after_help = "Example:\n  hh-tools eval --model qwen2.5:3b --compare '--dialect tools' --compare '--dialect script'"
)]
pub struct EvalCommand {
    /// Your own tasks, in place of the built-in ones
    #[arg(long, value_name = "FILE", conflicts_with = "set")]
    suite: Option<PathBuf>,
    /// Which built-in tasks [default: tuning; every set with --verify or --only]
    #[arg(long)]
    set: Option<Set>,
    /// Only these tasks
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    only: Vec<String>,
    /// The image of the tasks' containers
    #[arg(long, default_value = container::OUR_IMAGE)]
    image: String,
    /// Use no model: prove that each check fails at first, and passes after its reference solution
    #[arg(long, conflicts_with_all = ["compare", "results", "transcripts"])]
    verify: bool,
    /// Run a variant with these flags on top of the others; repeat it for each row of the table
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    compare: Vec<String>,
    /// How many tasks a variant does before the next one's turn
    #[arg(long, value_name = "N", default_value = "8")]
    block: NonZeroUsize,
    /// Keep the grades here, and skip the tasks that it has [default: a new file in the state directory]
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// Go on with results that another build of hh-tools began
    #[arg(long, requires = "results")]
    mix_builds: bool,
    /// Keep each task's model transcript, events and check output here
    #[arg(long, value_name = "DIR")]
    transcripts: Option<PathBuf>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    _run: RunArgs,
}

pub(super) fn run(args: EvalCommand) -> CliResult {
    let plan = plan(&args).map_err(CliError::usage)?;
    let interrupt = Interrupt::default();
    // Unlike `run`, this never exits by force: removing the container may take a while.
    crate::view::cancel_on_signals(&interrupt, || {})?;
    let outcome = if args.verify { verify(&plan, &args, &interrupt) } else { grade(plan, &args, &interrupt) };
    outcome.map_err(|failure| match interrupt.check() {
        Ok(()) => failure,
        Err(_) => CliError::with_code(130, failure.error),
    })
}

fn verify(plan: &Plan, args: &EvalCommand, interrupt: &Interrupt) -> CliResult {
    let flaws = eval::verify(&plan.suite, &plan.container_spec, interrupt)?;
    let tasks = plan.suite.tasks.len();
    let text = match args.json {
        true => json!({"version": 1, "tasks": tasks, "flaws": flaws}).to_string(),
        false => format!("{} of {tasks} tasks hold", tasks - flaws.len()),
    };
    print(text + "\n")?;
    Ok(ExitCode::from(u8::from(!flaws.is_empty())))
}

fn grade(mut plan: Plan, args: &EvalCommand, interrupt: &Interrupt) -> CliResult {
    for variant in &mut plan.variants {
        variant.pin_model(interrupt)?;
    }
    let settings = plan.settings()?;
    let path = args.results.clone().map_or_else(new_results_path, Ok).map_err(CliError::usage)?;
    let mut results =
        Results::open(&path, &settings, &plan.suite.tasks, args.mix_builds).map_err(CliError::usage)?;
    let ended = plan.run(&mut results, interrupt);

    let report = EvalReport::new(&plan, settings, &results);
    let text =
        if args.json { format!("{}\n", json!(report)) } else { crate::view::printable(&report.to_string()) };
    let printed = print(text);
    if report.not_scored() > 0 {
        let cause = ended.err().map(|error| format!("{error:#}; ")).unwrap_or_default();
        let fix = format!("to go on, repeat the command with --results {}", path.display());
        return Err(anyhow!("{cause}{} not scored; {fix}", report.not_scored()).into());
    }
    printed?;
    Ok(ExitCode::SUCCESS)
}

fn plan(args: &EvalCommand) -> Result<Plan> {
    let default_set = if args.verify || !args.only.is_empty() { Set::Everything } else { Set::Tuning };
    let suite = match &args.suite {
        Some(path) => Suite::read(path)?,
        None => Suite::built_in(args.set.unwrap_or(default_set))?,
    };
    let base = resolve(&[])?;
    let container_spec = ContainerSpec { engine: base.target.engine, image: args.image.clone() };
    let mut variants: Vec<Variant> = Vec::new();
    for (flags, position) in args.compare.iter().zip(1..) {
        let variant = compared(position, flags, container_spec.engine)
            .with_context(|| format!("--compare {flags:?}"))?;
        ensure!(
            variants.iter().all(|other| other.name != variant.name),
            "--compare {flags:?} is given twice"
        );
        variants.push(variant);
    }
    if variants.is_empty() {
        variants.push(Variant::new(1, "", base.model, base.agent));
    }
    if let Some(directory) = &args.transcripts {
        fs::create_dir_all(directory).with_context(|| format!("--transcripts {}", directory.display()))?;
    }
    let (block, transcripts) = (args.block, args.transcripts.clone());
    Ok(Plan { suite: suite.only(&args.only)?, variants, container_spec, block, transcripts })
}

fn compared(position: usize, flags: &str, engine: Engine) -> Result<Variant> {
    let words = shlex::split(flags).context("a quote is not closed")?;
    let run_flags = RunArgs::augment_args(Command::new("eval")).no_binary_name(true).disable_help_flag(true);
    run_flags.try_get_matches_from(&words).map_err(first_line)?;
    let Resolved { target, model, agent } = resolve(&words)?;
    ensure!(target.engine == engine, "all variants share one engine; put --engine outside --compare");
    Ok(Variant::new(position, flags, model, agent))
}

/// Reads the command line again with `extra` at its end, where a flag overrides an earlier one.
fn resolve(extra: &[String]) -> Result<Resolved> {
    let words = env::args_os().skip(1).chain(extra.iter().map(Into::into));
    let command = EvalCommand::augment_args(Command::new("eval")).args_override_self(true);
    let matches = command.try_get_matches_from(words).map_err(first_line)?;
    for (id, reason) in REFUSED {
        ensure!(matches.value_source(id) != Some(ValueSource::CommandLine), "eval takes no --{id}: {reason}");
    }
    let resolved = RunArgs::from_arg_matches(&matches)?.resolve()?;
    if resolved.target.via.is_some() || !matches!(resolved.target.engine, Engine::Podman | Engine::Docker) {
        let target = resolved.target.label();
        bail!(
            "eval cannot run on {target}: each task needs a fresh container; use --engine podman or docker"
        );
    }
    Ok(resolved)
}

fn first_line(error: clap::Error) -> anyhow::Error {
    let text = error.to_string();
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    anyhow!("{}", cause.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn new_results_path() -> Result<PathBuf> {
    let directory = crate::state::directory("eval").context("pass --results FILE")?;
    fs::create_dir_all(&directory)
        .with_context(|| format!("cannot make {}; pass --results FILE", directory.display()))?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    Ok(directory.join(format!("{now}.jsonl")))
}
