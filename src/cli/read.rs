#[derive(clap::Args, Default)]
pub struct Args {}

pub(super) fn run(_args: Args) -> super::Outcome {
    Err(super::Failure::usage(anyhow::anyhow!("`read` is not built yet")))
}
