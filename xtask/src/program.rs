//! Runs another program.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Its stdout, or an error if it fails. Its stderr is passed on.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start {program}"))?;
    let task = command.get_args().next().unwrap_or_default().display();
    ensure!(output.status.success(), "`{program} {task}` failed");
    Ok(String::from_utf8(output.stdout)?)
}
