use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::anyhow;

use super::outcome::{CliError, CliResult, print};
use crate::interrupt::Interrupt;
use crate::sandbox::container::{self, ContainerPlan, Up};
use crate::sandbox::{self, Client, Copier, Inspected, Mount, Target};
use crate::settings::TargetArgs;
use crate::view::{cancel_on_signals, printable};

/// Start, enter or remove the container, and copy files in and out
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hh-tools sandbox up --mount . --network none\n  hh-tools sandbox down")]
pub struct SandboxCommand {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Start the container, or reuse the one that is there, and give it the executor
    #[command(
        after_help = "Example:\n  hh-tools sandbox up --mount ~/project --mount ~/logs:/logs:ro --network none"
    )]
    Up {
        /// A directory or file of this machine, at PATH [default: /mnt/NAME]. Tasks start in the first
        /// directory. Without :ro, the model can change or delete all of it
        #[arg(long = "mount", value_name = "HOST[:PATH][:ro]")]
        mounts: Vec<Mount>,
        /// The image [default: localhost/hh-tools if you have built it, else Kali]
        #[arg(long)]
        image: Option<String>,
        /// The engine's network to join, or `none` [default: the engine's own]
        #[arg(long, value_name = "NAME")]
        network: Option<String>,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Show whether it runs, and what it can reach. Exits 1 if it does not run
    #[command(after_help = "Example:\n  hh-tools sandbox status --container scratch")]
    Status {
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Open a shell there, or run one program
    #[command(after_help = "Example:\n  hh-tools sandbox shell\n  hh-tools sandbox shell -- git status")]
    Shell {
        #[command(flatten)]
        target: TargetArgs,
        /// A program and its arguments
        #[arg(trailing_var_arg = true)]
        program: Vec<String>,
    },
    /// Copy a file or a directory in or out. A path in the sandbox starts with a colon
    #[command(
        after_help = "Example:\n  hh-tools sandbox cp sales.csv :\n  hh-tools sandbox cp :report.txt ."
    )]
    Cp {
        from: String,
        /// The copy's name, or a directory to put it in
        to: String,
        /// Replace a file that is there
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Remove the container and all its files, but for those that are mounted
    #[command(after_help = "Example:\n  hh-tools sandbox down --container scratch")]
    Down {
        /// Remove it even if `sandbox up` did not make it
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Copy this binary into a running sandbox
    #[command(after_help = "Example:\n  hh-tools sandbox install --via 'kubectl exec -i pod --'")]
    Install {
        #[command(flatten)]
        target: TargetArgs,
    },
}

pub(super) fn run(args: SandboxCommand) -> CliResult {
    match args.action {
        Action::Up { mounts, image, network, target } => {
            let Target { engine, container: name, workdir, .. } = container_of(&target, "up")?;
            let workdir = workdir.filter(|workdir| !mounts.is_empty() && workdir.starts_with('/'));
            interruptibly(|interrupt| {
                up(&ContainerPlan { engine, name, image, network, mounts, workdir }, interrupt)
            })
        }
        Action::Status { target } => {
            interruptibly(|interrupt| status(&container_of(&target, "status")?, interrupt))
        }
        Action::Shell { target, program } => shell(&target.resolve().map_err(CliError::usage)?, &program),
        Action::Cp { from, to, force, target } => {
            interruptibly(|interrupt| copy(&container_of(&target, "cp")?, &from, &to, force, interrupt))
        }
        Action::Down { force, target } => {
            interruptibly(|interrupt| down(&container_of(&target, "down")?, force, interrupt))
        }
        Action::Install { target } => {
            interruptibly(|interrupt| install(&target.resolve().map_err(CliError::usage)?, interrupt))
        }
    }
}

fn interruptibly(work: impl FnOnce(&Interrupt) -> CliResult) -> CliResult {
    let interrupt = Interrupt::default();
    cancel_on_signals(&interrupt, || {})?;
    work(&interrupt).map_err(|failure| match interrupt.check() {
        Ok(()) => failure,
        Err(_) => CliError::with_code(130, failure.error),
    })
}

fn up(spec: &ContainerPlan, interrupt: &Interrupt) -> CliResult {
    for (index, mount) in spec.mounts.iter().enumerate() {
        if spec.mounts[..index].iter().any(|earlier| earlier.path == mount.path) {
            let path = mount.path.display();
            return Err(CliError::usage(anyhow!(
                "two mounts would be at {path}; give one a PATH of its own"
            )));
        }
    }
    let label = Target::new(spec.engine, &spec.name).label();
    let first = match container::up(spec, interrupt, &mut notice)? {
        Up::Created { image } => format!("started {label} from {image}"),
        Up::Restarted => format!("started {label} again"),
        Up::Reused => format!("{label} is already running"),
    };
    report([first].into_iter().chain(spec.mounts.iter().map(|mount| format!("mounted {mount}"))))
}

fn status(target: &Target, interrupt: &Interrupt) -> CliResult {
    let label = target.label();
    let Some(found) = Inspected::container(target.engine, &target.container, interrupt)? else {
        return report([format!("there is no {label}")]).map(|_| ExitCode::FAILURE);
    };
    let mut rows = vec![("image", found.image_name().to_owned()), ("network", found.network().to_owned())];
    rows.extend(found.mounts().iter().map(|mount| ("mount", mount.to_string())));
    let is_running = found.state() == "running";
    if is_running {
        let (tasks, executor) = match Client::probe(target, interrupt) {
            Ok(Ok(client)) => {
                let hello = client.hello();
                (
                    Some(format!("run as {} in {}", hello.user, hello.cwd)),
                    format!("hh-tools {}", hello.version),
                )
            }
            Ok(Err(problem)) => (None, format!("the sandbox {problem}; the next task installs this one")),
            Err(sandbox::SandboxError::Failed(why)) => (None, why),
            Err(error) => return Err(error.into()),
        };
        rows.push(("executor", executor));
        rows.extend(tasks.map(|tasks| ("tasks", tasks)));
    }
    let rows = rows.into_iter().map(|(name, value)| format!("  {name:<9}{value}"));
    report([format!("{label}: {}", found.state())].into_iter().chain(rows))?;
    Ok(if is_running { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn shell(target: &Target, program: &[String]) -> CliResult {
    if target.via.is_some() || target.is_local() {
        let label = target.label();
        return Err(CliError::usage(anyhow!(
            "`sandbox shell` needs --engine podman, docker or multipass; open a shell on {label} in your usual way"
        )));
    }
    match sandbox::open_shell(target, program)? {}
}

fn copy(target: &Target, from: &str, to: &str, force: bool, interrupt: &Interrupt) -> CliResult {
    let copier =
        || Client::attach(target, interrupt, &mut notice).map(|it| Copier::new(target, it, force, interrupt));
    let place = match [from, to].map(|path| path.strip_prefix(':').map(Path::new)) {
        [None, Some(inside)] => format!(":{}", copier()?.copy_in(from.as_ref(), inside)?.display()),
        [Some(inside), None] => copier()?.copy_out(inside, to.as_ref())?.display().to_string(),
        _ => {
            return Err(CliError::usage(anyhow!(
                "one of {from:?} and {to:?} must be in the sandbox, and start with a colon: \
                 `sandbox cp notes.txt :` copies in, and `sandbox cp :notes.txt .` out"
            )));
        }
    };
    report([format!("copied {from} to {place}")])
}

fn down(target: &Target, force: bool, interrupt: &Interrupt) -> CliResult {
    let Some(mounts) = container::down(target.engine, &target.container, force, interrupt)? else {
        return report([format!("there is no {}", target.label())]);
    };
    let kept = mounts.iter().map(|mount| format!("{} stays as it is", mount.host.display()));
    report([format!("removed {}", target.label())].into_iter().chain(kept))
}

fn install(target: &Target, interrupt: &Interrupt) -> CliResult {
    if target.is_local() {
        return Err(CliError::usage(anyhow!(
            "--engine local runs this very binary; there is nothing to install"
        )));
    }
    report([format!("installed {} in {}", sandbox::install(target, interrupt)?, target.label())])
}

fn container_of(args: &TargetArgs, action: &str) -> Result<Target, CliError> {
    let target = args.resolve().map_err(CliError::usage)?;
    if target.via.is_none() && target.engine.has_containers() {
        return Ok(target);
    }
    let label = target.label();
    Err(CliError::usage(anyhow!(
        "`sandbox {action}` needs --engine podman or docker; use the tools of {label}"
    )))
}

fn notice(text: String) {
    let _ = writeln!(io::stderr(), "{}", printable(&text));
}

fn report(lines: impl IntoIterator<Item = String>) -> CliResult {
    print(lines.into_iter().map(|line| printable(&line) + "\n").collect::<String>())?;
    Ok(ExitCode::SUCCESS)
}
