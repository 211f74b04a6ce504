//! Where well-known programs keep credentials. Detent's usual folders are among them, since `DETENT_HOME` may name
//! another for one run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::place::real;

/// A folder with more entries is asked for each store by name.
const MOST_LISTED: usize = 300;

#[rustfmt::skip]
const IN_HOME: &[&str] = &[
    ".ssh", ".gnupg", ".password-store", ".pki", ".local/share/keyrings", "Library/Keychains",
    ".aws", ".azure", ".boto", ".s3cfg", ".oci", ".kube", ".docker", ".vault-token", ".terraformrc",
    ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json", ".fly", ".databrickscfg",
    ".netrc", ".git-credentials", ".git-credential-cache", ".pgpass", ".my.cnf", ".Xauthority",
    ".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
    ".m2/settings-security.xml", ".composer/auth.json", ".cache/huggingface/token", ".cache/huggingface/stored_tokens",
    ".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json",
    ".bash_history", ".zsh_history", ".local/share/fish/fish_history", ".psql_history", ".mysql_history",
    ".mozilla", ".thunderbird", "snap/firefox", "Library/Cookies", "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome", ".local/share/detent",
];

#[rustfmt::skip]
const IN_CONFIG: &[&str] = &[
    "gh", "hub", "glab-cli", "github-copilot", "git/credentials", "gcloud", "doctl", "rclone", "op", "sops",
    "containers/auth.json", "composer/auth.json", "pypoetry/auth.toml", "google-chrome", "chromium", "BraveSoftware",
    "detent",
];

#[rustfmt::skip]
const IN_SYSTEM: &[&str] = &[
    "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private", "/etc/ssh/ssh_host_rsa_key",
    "/etc/ssh/ssh_host_ecdsa_key", "/etc/ssh/ssh_host_ed25519_key", "/run/secrets", "/run/credentials",
];

/// Variables that move a store, each with the store's path below the variable's value.
const MOVED_BY: &[(&str, &str)] = &[
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", ""),
    ("CARGO_HOME", "credentials"),
    ("CARGO_HOME", "credentials.toml"),
    ("DOCKER_CONFIG", "config.json"),
    ("GH_CONFIG_DIR", "hosts.yml"),
    ("GNUPGHOME", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("KUBECONFIG", ""),
    ("NETRC", ""),
    ("NPM_CONFIG_USERCONFIG", ""),
    ("XAUTHORITY", ""),
    ("XDG_DATA_HOME", "detent"),
    ("XDG_RUNTIME_DIR", "containers/auth.json"),
];

/// Every place where this user may keep credentials, with no link in its path. Most will not exist.
pub fn stores(homes: &[PathBuf], env: &BTreeMap<String, String>) -> Vec<PathBuf> {
    let variable = |name: &str| env.get(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let configs = homes.iter().map(|home| home.join(".config")).chain(variable("XDG_CONFIG_HOME"));
    let moved = MOVED_BY.iter().filter_map(|(name, store)| Some(variable(name)?.join(store).components().collect()));

    let mut stores: Vec<PathBuf> = IN_SYSTEM.iter().map(PathBuf::from).chain(moved).map(real).collect();
    stores.extend(homes.iter().flat_map(|home| inside(home, IN_HOME)));
    stores.extend(configs.flat_map(|config| inside(&real(config), IN_CONFIG)));
    stores
}

/// Where these stores of a real folder are. One listing settles most of them: those that are absent, and those that
/// lie directly in it and are no links.
fn inside(folder: &Path, stores: &[&str]) -> Vec<PathBuf> {
    let listed: Option<Vec<_>> = match fs::read_dir(folder) {
        Ok(entries) => {
            let describe = |entry: fs::DirEntry| Some((entry.file_name(), entry.file_type().ok()?.is_symlink()));
            entries.take(MOST_LISTED).map(|entry| describe(entry.ok()?)).collect()
        }
        Err(fault) => (fault.kind() == std::io::ErrorKind::NotFound).then(Vec::new),
    };
    let listed = listed.filter(|entries| entries.len() < MOST_LISTED);
    let may_have_link = |store: &str| {
        let (top, is_deeper) = store.split_once('/').map_or((store, false), |(top, _)| (top, true));
        let mut entries = listed.iter().flatten();
        listed.is_none() || entries.any(|(name, is_link)| (is_deeper || *is_link) && name.eq_ignore_ascii_case(top))
    };
    stores
        .iter()
        .map(|store| if may_have_link(store) { real(folder.join(store)) } else { folder.join(store) })
        .collect()
}
