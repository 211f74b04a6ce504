//! `detent man`

use std::path::{Path, PathBuf};

use clap::{Args, Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use detent_ports::Error;

use super::Cli;
use crate::failure::{Exit, SUCCESS};
use crate::terminal::note;

#[derive(Debug, Args)]
pub(crate) struct ManPages {
    /// Where the pages go, such as ~/.local/share/man/man1. It is created if need be
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl ManPages {
    pub fn execute(self) -> Exit {
        let mut command = Cli::command().disable_help_subcommand(true);
        command.build();
        let written = std::fs::create_dir_all(&self.folder).and_then(|()| write(&command, &self.folder));
        written.map_err(|fault| Error::new(fault).within(self.folder.display()))?;
        note(&format!("wrote detent.1 and a page for each command to {}", self.folder.display()));
        Ok(SUCCESS)
    }
}

/// The pages of a command and of those under it.
fn write(command: &Command, folder: &Path) -> std::io::Result<()> {
    let man = Man::new(command.clone().after_help(None)).source(concat!("detent ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render(&mut page)?;
    // clap_mangen would head the examples "EXTRA", and let `man` run their lines together.
    if let Some(help) = command.get_after_help() {
        let examples = help.to_string().replacen("Examples:\n", "", 1);
        Roff::new().control("SH", ["EXAMPLES"]).control("nf", []).text([roman(examples)]).to_writer(&mut page)?;
    }
    std::fs::write(folder.join(man.get_filename()), page)?;
    command.get_subcommands().try_for_each(|inner| write(inner, folder))
}
