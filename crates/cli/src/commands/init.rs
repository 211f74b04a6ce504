//! `detent init`

use std::fs::File;
use std::io::{ErrorKind, Write};

use clap::Args;
use detent_ports::Error;

use crate::app::App;
use crate::config::trust::{self, WORKSPACE_FILE};
use crate::failure::{Exit, SUCCESS};
use crate::session::Place;
use crate::terminal::{json, note};

const HEADING: &str = "\
# Detent's settings for this folder. After each change, run `detent trust`.
# `detent config` shows what is in effect, and `detent config --schema` every key.
";

/// All of it is commented out, so that the user's own configuration keeps its say.
const SETTINGS: &str = r#"# system = "Run the tests before you answer."

[limits]                                # of one run; these are the defaults
# max_steps = 20
# max_cost = 5.0                        # dollars
# max_time = "1h"

[approval]
# mode = "sandboxed"                    # or "ask", or "read-only"
# deny = ["run_shell(git push)"]

[sandbox]
# network = false                       # true lets commands fetch dependencies
"#;

#[derive(Debug, Args)]
pub(crate) struct Init {
    /// The model [default: the configured one, or that of the key that is set]
    #[arg(short, long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    #[command(flatten)]
    place: Place,
}

impl Init {
    pub fn execute(self, app: &App) -> Exit {
        let setup = Place { no_workspace_config: true, ..self.place }.setup(app)?;
        let (model, next) = match setup.first_model(self.model.as_deref()) {
            Ok((provider, model)) => {
                let key = provider.key_variable().map(|name| format!("# Its key is read from {name:?}.\n"));
                // Every JSON string is a TOML string too.
                let name = json(&format!("{}/{model}", provider.name));
                (
                    format!("{}model = {name}\n", key.unwrap_or_default()),
                    "try: detent run \"Describe this project\"".into(),
                )
            }
            Err(error) if self.model.is_some() || setup.config.model.is_some() => return Err(error.into()),
            Err(error) => ("# `detent models` lists them.\n# model = \"PROVIDER/MODEL\"\n".into(), error.to_string()),
        };
        let (file, content) = (setup.host.workspace.join(WORKSPACE_FILE), format!("{HEADING}\n{model}{SETTINGS}"));
        File::create_new(&file).and_then(|mut new| new.write_all(content.as_bytes())).map_err(|fault| {
            match fault.kind() {
                ErrorKind::AlreadyExists => Error::new(format!("{} exists already", file.display()))
                    .hint("edit it and run `detent trust`, or remove it first"),
                _ => Error::new(fault).within(file.display()),
            }
        })?;
        trust::grant(&app.data, &file, &content)?;
        note(&format!("wrote and trusted {}\n{next}", file.display()));
        Ok(SUCCESS)
    }
}
