//! Starts and removes a Podman or Docker container like the one that hack-house makes.

use std::time::{Duration, SystemTime};

use super::client::Client;
use super::diagnosis::known_fix;
use super::engine::EngineCall;
use super::error::SandboxError;
use super::inspect::{Inspected, LABEL};
use super::mount::Mount;
use super::project;
pub use super::target::DEFAULT_NAME;
use super::target::{Engine, Target};
use crate::interrupt::Interrupt;

pub const OUR_IMAGE: &str = "localhost/hh-tools";
const KALI_IMAGE: &str = "docker.io/kalilinux/kali-rolling";
/// Cleaning up follows an interrupt, and so needs a limit of its own.
const CLEAN_UP_WAIT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Default)]
pub struct ContainerPlan {
    pub engine: Engine,
    pub name: String,
    /// When `None`, our own image if it has been built, else Kali.
    pub image: Option<String>,
    /// When `None`, the engine's default.
    pub network: Option<String>,
    pub mounts: Vec<Mount>,
    /// When `None`, the first mounted directory, else `/root`.
    pub workdir: Option<String>,
}

#[derive(Debug)]
pub enum Up {
    Created { image: String },
    Restarted,
    Reused,
}

/// Leaves the container running, with an executor that answers.
pub fn up(
    spec: &ContainerPlan,
    interrupt: &Interrupt,
    notice: &mut dyn FnMut(String),
) -> Result<Up, SandboxError> {
    let ContainerPlan { engine, ref name, .. } = *spec;
    let change = EngineCall::new(engine, interrupt).never_killed();
    let (up, mounts) = match Inspected::container(engine, name, interrupt)? {
        None => (Up::Created { image: create(spec, interrupt, notice)? }, spec.mounts.clone()),
        Some(found) => {
            check_reusable(spec, &found, interrupt, notice)?;
            let up = match found.state() {
                "running" => Up::Reused,
                "paused" => change.require(&["unpause", name]).map(|_| Up::Restarted)?,
                _ => change.require(&["start", name]).map(|_| Up::Restarted)?,
            };
            (up, found.mounts())
        }
    };
    mounts.iter().filter_map(Mount::warning).for_each(&mut *notice);
    // As root, so that the executor lands on every user's PATH.
    let target = Target { user: Some("0".to_owned()), ..Target::new(engine, name) };
    let mut client = Client::attach(&target, interrupt, notice)?;
    project::prepare(&mut client, &spec.mounts, interrupt, notice)?;
    Ok(up)
}

/// Returns the mounts of the container that it removed, or `None` if there was none.
pub fn down(
    engine: Engine,
    name: &str,
    force: bool,
    interrupt: &Interrupt,
) -> Result<Option<Vec<Mount>>, SandboxError> {
    let Some(found) = Inspected::container(engine, name, interrupt)? else {
        return Ok(None);
    };
    if !force && !was_made_by_up(engine, &found, interrupt)? {
        return Err(SandboxError::Failed(format!(
            "{} was not made by `hh-tools sandbox up`; add --force to remove it and all its files",
            Target::new(engine, name).label()
        )));
    }
    // By its id, in case the name has passed to another container meanwhile.
    remove(engine, found.id(), interrupt).map(|()| Some(found.mounts()))
}

/// Removes a container of our own, if it exists, also after an interrupt.
pub fn clean_up(engine: Engine, name: &str) -> Result<(), SandboxError> {
    match remove(engine, name, &Interrupt::default().with_deadline(Some(CLEAN_UP_WAIT))) {
        Err(SandboxError::Interrupted(_)) => Err(SandboxError::Failed(format!(
            "`{engine} rm` has not ended after {} s, and goes on in the background",
            CLEAN_UP_WAIT.as_secs()
        ))),
        // Then it has made no container.
        Err(SandboxError::NotInstalled(_)) => Ok(()),
        removed => removed,
    }
}

fn remove(engine: Engine, container: &str, interrupt: &Interrupt) -> Result<(), SandboxError> {
    // Podman would first give `sleep` ten seconds to ignore SIGTERM.
    let at_once: &[_] = if engine == Engine::Podman { &["--time=0", "--ignore"] } else { &[] };
    let arguments = [&["rm", "--force"], at_once, &[container]].concat();
    EngineCall::new(engine, interrupt).never_killed().require(&arguments).map(drop)
}

fn create(
    spec: &ContainerPlan,
    interrupt: &Interrupt,
    notice: &mut dyn FnMut(String),
) -> Result<String, SandboxError> {
    let ContainerPlan { engine, ref name, .. } = *spec;
    let image = find_image(spec, interrupt, notice)?;
    let mark = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().to_string();
    let label = format!("{LABEL}={mark}");
    let mounted = spec.mounts.iter().find(|mount| mount.host.is_dir()).and_then(|mount| mount.path.to_str());
    let workdir = spec.workdir.as_deref().or(mounted).unwrap_or("/root");
    let volumes: Vec<_> = spec.mounts.iter().map(Mount::volume).collect();
    let mut arguments = vec!["run", "-d", "--init", "--name", name, "--hostname", name];
    arguments.extend(["-w", workdir, "--pids-limit", "4096", "--label", &label]);
    arguments.extend(spec.network.iter().flat_map(|network| ["--network", network]));
    arguments.extend(volumes.iter().flat_map(|volume| ["--volume", volume]));
    arguments.extend([&image, "sleep", "infinity"]);

    let start = |arguments: &[&str]| {
        let started = EngineCall::new(engine, interrupt).run(arguments);
        if !matches!(started, Ok(Ok(_))) {
            remove_leftover(engine, name, &mark);
        }
        started
    };
    let mut started = start(&arguments)?;
    let lacks_init =
        |why: &String| ["catatonit", "docker-init", "init binary"].iter().any(|it| why.contains(it));
    if started.as_ref().is_err_and(lacks_init) {
        notice(format!("{engine} has no init program, so the container runs without one"));
        arguments.retain(|argument| *argument != "--init");
        started = start(&arguments)?;
    }
    started.map_err(|why| {
        let fix = known_fix(&why).map(|fix| format!("; {fix}")).unwrap_or_default();
        SandboxError::Failed(format!("{engine} cannot start {image}: {why}{fix}"))
    })?;
    Ok(image)
}

/// A container that never ran would be taken for a good one by the next `up`.
fn remove_leftover(engine: Engine, name: &str, mark: &str) {
    let briefly = Interrupt::default().with_deadline(Some(CLEAN_UP_WAIT));
    if let Ok(Some(leftover)) = Inspected::container(engine, name, &briefly)
        && leftover.mark() == Some(mark)
    {
        let _ = remove(engine, leftover.id(), &briefly);
    }
}

fn find_image(
    spec: &ContainerPlan,
    interrupt: &Interrupt,
    notice: &mut dyn FnMut(String),
) -> Result<String, SandboxError> {
    let engine = spec.engine;
    let has = |image| Inspected::image(engine, image, interrupt).map(|found| found.is_some());
    let image = match spec.image.as_deref() {
        Some(image) if image.is_empty() || image.starts_with('-') => {
            return Err(SandboxError::Failed(format!("{image:?} is not an image name such as {KALI_IMAGE}")));
        }
        Some(image) => image,
        None if has(OUR_IMAGE)? => return Ok(OUR_IMAGE.to_owned()),
        None => KALI_IMAGE,
    };
    if !has(image)? {
        if image.starts_with("localhost/") {
            return Err(SandboxError::Failed(format!(
                "there is no image {image}; build it with `{engine} build -f Containerfile -t {image} .` \
                 in hh-tools' source directory, or give --image another"
            )));
        }
        notice(format!("pulling {image}"));
        if !EngineCall::new(engine, interrupt).show(&["pull", image])? {
            return Err(SandboxError::Failed(format!(
                "cannot pull {image}; check the name and the network, or give --image one that `{engine} images` lists"
            )));
        }
    }
    Ok(image.to_owned())
}

/// A container keeps the image, the network and the mounts that it was made with.
fn check_reusable(
    spec: &ContainerPlan,
    found: &Inspected,
    interrupt: &Interrupt,
    notice: &mut dyn FnMut(String),
) -> Result<(), SandboxError> {
    let label = Target::new(spec.engine, &spec.name).label();
    let fix = "remove it first with `hh-tools sandbox down`";
    // Whoever asks for no network, or for a mount that is read-only, relies on it.
    if spec.network.as_deref() == Some("none") && found.network() != "none" {
        return Err(SandboxError::Failed(format!("{label} already exists, and has a network; {fix}")));
    }
    let mounts = found.mounts();
    if let Some(missing) = spec.mounts.iter().find(|mount| !mounts.contains(mount)) {
        return Err(SandboxError::Failed(format!(
            "{label} already exists, and does not have {missing}; {fix}, or name another with --container"
        )));
    }
    if let Some(network) = spec.network.as_ref().filter(|network| !found.is_on(network)) {
        notice(format!("{label} already exists, and is not on the network {network}; to change that, {fix}"));
    }
    if let Some(image) = &spec.image
        && Inspected::image(spec.engine, image, interrupt)?
            .is_none_or(|wanted| wanted.id() != found.image_id())
    {
        notice(format!("{label} already exists, and is not from {image}; to change that, {fix}"));
    }
    Ok(())
}

/// A snapshot of our container hands its label down to containers that others start from it.
fn was_made_by_up(
    engine: Engine,
    container: &Inspected,
    interrupt: &Interrupt,
) -> Result<bool, SandboxError> {
    let Some(own) = container.mark() else {
        return Ok(false);
    };
    let image = Inspected::image(engine, container.image_id(), interrupt)?;
    Ok(image.as_ref().and_then(Inspected::mark) != Some(own))
}
