use std::io::{self, Write};
use std::process::ExitCode;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::json;

use super::by_hand::CallArgs;
use super::outcome::{CliError, CliResult};
use crate::protocol::limits;
use crate::protocol::tools::READ_FILE;

/// Print the bytes of a file, here or with --container in the sandbox
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hh-tools read --offset 100 --max-bytes 50 /etc/os-release")]
pub struct ReadCommand {
    /// The file to read
    path: String,

    /// Start this far into the file
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    offset: u64,

    /// Read at most this much [default: 64 MiB, or 4096 with --json]
    #[arg(long, value_name = "BYTES")]
    max_bytes: Option<usize>,

    #[command(flatten)]
    call: CallArgs,
}

#[derive(Deserialize)]
struct Page {
    content: Option<String>,
    #[serde(default)]
    content_base64: String,
    next_offset: Option<u64>,
}

pub(super) fn run(args: ReadCommand) -> CliResult {
    call(args).map_err(|error| CliError::with_code(1, error))
}

fn call(args: ReadCommand) -> anyhow::Result<ExitCode> {
    let mut endpoint = args.call.connect()?;
    let request = |offset: u64, max_bytes: Option<usize>| json!({"path": args.path, "offset": offset, "max_bytes": max_bytes});
    if args.call.json {
        endpoint.check_payload("--max-bytes", args.max_bytes.unwrap_or(0))?;
        endpoint.call(READ_FILE, request(args.offset, args.max_bytes))?;
        return Ok(ExitCode::SUCCESS);
    }
    let (mut offset, mut left) = (args.offset, args.max_bytes.unwrap_or(limits::PAYLOAD_BYTES));
    loop {
        let wanted = left.min(endpoint.payload_bytes());
        let page: Page =
            serde_json::from_value(endpoint.call(READ_FILE, request(offset, Some(wanted)))?.result)?;
        let bytes =
            page.content.map_or_else(|| STANDARD.decode(page.content_base64), |text| Ok(text.into()))?;
        io::stdout().write_all(&bytes)?;
        io::stdout().flush()?;
        let Some(next) = page.next_offset else { return Ok(ExitCode::SUCCESS) };
        if wanted == left || bytes.is_empty() {
            let _ = writeln!(io::stderr(), "[there is more: go on with --offset {next}]");
            return Ok(ExitCode::SUCCESS);
        }
        (offset, left) = (next, left.saturating_sub(bytes.len()).max(1));
    }
}
