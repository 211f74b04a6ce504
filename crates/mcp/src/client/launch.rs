//! How to reach a server: its settings with the variables filled in, and the secrets among them.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use detent_core::approval::matches;
use detent_http::reqwest::Url;
use detent_http::reqwest::header::{HeaderName, HeaderValue};
use detent_ports::{Error, Host, Watch};

use crate::Settings;

/// What a server needs to find its runtime, its caches and the network. None of these holds a credential.
const INHERITED: &str = "PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LC_* XDG_* LD_LIBRARY_PATH DOCKER_HOST \
    VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR VOLTA_HOME JAVA_HOME DOTNET_ROOT GOPATH CARGO_HOME RUSTUP_HOME \
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS";
/// A part of a URL's path or query counts as a key if it is this long and has a digit.
const SHORTEST_KEY: usize = 16;

pub(super) enum Launch {
    Program(Program),
    Remote { url: Url, headers: HashMap<HeaderName, HeaderValue> },
}

pub(super) struct Program {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub folder: PathBuf,
}

impl Launch {
    pub fn new(settings: &Settings, host: &Host) -> Result<Self, Error> {
        let Settings { command, args, env, cwd, url, headers, .. } = settings;
        let fill = |template: &String| expand(template, host, &mut |_, _| {});
        let env = env.templates();
        match (command, url) {
            (Some(command), None) if headers.is_empty() => {
                let mut variables = inherited(host);
                for (name, template) in env {
                    if name.is_empty() || name.contains('=') {
                        return Err(Error::new("`env` holds an assignment").hint("write `env = { NAME = \"value\" }`"));
                    }
                    variables.insert(name, fill(&template)?);
                }
                let argv = [command].into_iter().chain(args).map(fill).collect::<Result<_, _>>()?;
                let folder = cwd.as_ref().map(fill).transpose()?;
                let folder = folder.map_or_else(|| host.workspace.clone(), |folder| host.workspace.join(folder));
                Ok(Self::Program(Program { argv, env: variables, folder }))
            }
            (None, Some(url)) if args.is_empty() && env.is_empty() => {
                let url = Url::parse(&fill(url)?).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
                let url = url.ok_or_else(|| Error::new("`url` is no URL").hint("write it like `https://HOST/mcp`"))?;
                let header = |(name, template): (&String, &String)| {
                    let bad = || Error::new(format!("the header `{name}` has a character that HTTP does not allow"));
                    let mut value = HeaderValue::from_str(fill(template)?.trim()).map_err(|_| bad())?;
                    value.set_sensitive(true);
                    Ok((name.parse().map_err(|_| bad())?, value))
                };
                Ok(Self::Remote { url, headers: headers.iter().map(header).collect::<Result<_, Error>>()? })
            }
            _ => Err(Error::new("it needs either `command`, with any `args` and `env`, or `url`, with any `headers`")),
        }
    }
}

impl Program {
    /// Watches what it runs from the workspace, seen from there and from the folder that it starts in.
    pub fn watches(&self, host: &Host) -> Vec<Watch> {
        let mut folders = vec![&host.workspace, &self.folder];
        folders.retain(|folder| folder.starts_with(&host.workspace));
        folders.dedup();
        let from = |folder: &PathBuf| Host { workspace: folder.clone(), env: self.env.clone(), ..host.clone() };
        folders.into_iter().map(|folder| Watch::new(&self.argv, &from(folder))).collect()
    }
}

fn inherited(host: &Host) -> BTreeMap<String, String> {
    let passes = |name: &str, value: &str| match name.to_ascii_lowercase().as_str() {
        "http_proxy" | "https_proxy" | "all_proxy" | "no_proxy" => !value.contains('@'),
        _ => INHERITED.split(' ').any(|pattern| matches(pattern, name)),
    };
    let passed = host.env.iter().filter(|(name, value)| passes(name, value));
    passed.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// The values that these servers are given in `env` and `headers`, and the keys in a `url`, each with a name for its
/// mask.
pub fn secrets<'a>(servers: impl IntoIterator<Item = &'a Settings>, host: &Host) -> Vec<(String, String)> {
    let mut secrets = Vec::new();
    for settings in servers {
        for (name, template) in settings.env.templates().into_iter().chain(settings.headers.clone()) {
            let mut note = |variable: &str, value: &str| secrets.push((variable.to_owned(), value.to_owned()));
            // A server with a variable missing never starts.
            let Ok(value) = expand(&template, host, &mut note) else { continue };
            // After `Bearer` or `Basic` stands the credential, which may turn up without that word.
            let credential = value.trim().split_once(' ').filter(|_| name.to_lowercase().ends_with("authorization"));
            note(&name, credential.map_or(&value, |(_, credential)| credential));
        }
        let url = settings.url.as_ref().and_then(|url| Url::parse(&expand(url, host, &mut |_, _| {}).ok()?).ok());
        let pieces =
            url.iter().flat_map(|url| url.path().split('/').chain(url.query().unwrap_or("").split(['&', '='])));
        let is_key =
            |piece: &&str| piece.len() >= SHORTEST_KEY && piece.contains(|letter: char| letter.is_ascii_digit());
        secrets.extend(pieces.filter(is_key).map(|key| ("MCP_URL".into(), key.into())));
    }
    secrets
}

/// Fills in `${VAR}` and `${VAR:-default}`, and the `${env:VAR}` and `${workspaceFolder}` of editors, once: a value
/// stays text. `note` sees each variable that was used.
fn expand(template: &str, host: &Host, note: &mut dyn FnMut(&str, &str)) -> Result<String, Error> {
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once("${") {
        let (inner, after) = after.split_once('}').ok_or_else(|| Error::new("a `${` is never closed"))?;
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        text.push_str(before);
        match (host.env.get(name).filter(|value| !value.is_empty() || default.is_none()), default) {
            (Some(value), _) => {
                note(name, value);
                text.push_str(value);
            }
            (None, Some(default)) => text.push_str(default),
            (None, None) if name == "workspaceFolder" => text.push_str(&host.workspace.to_string_lossy()),
            (None, None) => {
                let hint = format!("set it, or give it a default, as in `${{{name}:-text}}`");
                return Err(Error::new(format!("the variable `{name}` is not set")).hint(hint));
            }
        }
        rest = after;
    }
    Ok(text + rest)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn host(variables: &[(&str, &str)]) -> Host {
        let env = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Host { env, data: "/data".into(), workspace: "/project".into(), policy: Default::default() }
    }

    fn settings(table: Value) -> Settings {
        serde_json::from_value(table).unwrap()
    }

    #[test]
    fn variables_and_defaults_are_filled_in() {
        let host = host(&[("A", "a"), ("EMPTY", "")]);
        let filled = expand("${A} ${env:A} ${B:-b} ${EMPTY:-c}${EMPTY} $A ${workspaceFolder}", &host, &mut |_, _| {});
        assert_eq!(filled.unwrap(), "a a b c $A /project");
        assert!(expand("${B}", &host, &mut |_, _| {}).unwrap_err().message.contains("`B` is not set"));
        assert!(expand("${A", &host, &mut |_, _| {}).is_err());
    }

    #[test]
    fn a_program_gets_the_allow_list_and_what_is_named() {
        let proxies = [("HTTPS_PROXY", "http://me:word@proxy"), ("no_proxy", "here")];
        let host =
            host(&[[("PATH", "/bin"), ("OPENAI_API_KEY", "k")], [("LC_ALL", "C"), ("MINE", "m")], proxies].concat());
        let Ok(Launch::Program(program)) = Launch::new(&settings(json!({"command": "x", "env": ["MINE"]})), &host)
        else {
            panic!("no program")
        };
        assert_eq!(Vec::from_iter(program.env.keys()), ["LC_ALL", "MINE", "PATH", "no_proxy"]);
    }

    #[test]
    fn settings_that_do_not_go_together_are_refused() {
        let url = "http://localhost/mcp";
        let tables = [
            json!({}),
            json!({"command": "x", "url": url}),
            json!({"command": "x", "headers": {"A": "b"}}),
            json!({"command": "x", "env": ["A=b"]}),
            json!({"url": "localhost:80"}),
            json!({"url": url, "headers": {"A": "line\r\nB: break"}}),
        ];
        for table in tables {
            assert!(Launch::new(&settings(table.clone()), &host(&[])).is_err(), "{table}");
        }
    }

    #[test]
    fn a_credential_is_a_secret_without_its_scheme() {
        let server = settings(json!({"headers": {"Authorization": "Bearer abc", "X-Tenant": "t-${ID}"}}));
        let expected = [("Authorization", "abc"), ("ID", "7"), ("X-Tenant", "t-7")];
        assert_eq!(
            secrets([&server], &host(&[("ID", "7")])),
            expected.map(|(name, value)| (name.into(), value.into()))
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_value_stays_text(value in "[${}:Aя-]{0,12}", around in "[}:Aя-]{0,6}") {
            let filled = expand(&format!("{around}${{A}}{around}"), &host(&[("A", &value)]), &mut |_, _| {});
            prop_assert_eq!(filled, Ok(format!("{around}{value}{around}")));
        }
    }
}
