//! `detent completions`

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::Cli;
use crate::failure::{Exit, SUCCESS};
use crate::terminal::say;

#[derive(Debug, Args)]
pub(crate) struct Completions {
    /// The shell that is to read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Exit {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "detent", &mut script);
        say(String::from_utf8_lossy(&script).trim_end());
        Ok(SUCCESS)
    }
}
