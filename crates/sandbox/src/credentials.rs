//! Where well-known programs keep credentials.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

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
    "Library/Application Support/Google/Chrome",
];

#[rustfmt::skip]
const IN_CONFIG: &[&str] = &[
    "gh", "hub", "glab-cli", "github-copilot", "git/credentials", "gcloud", "doctl", "rclone", "op", "sops",
    "containers/auth.json", "composer/auth.json", "pypoetry/auth.toml", "google-chrome", "chromium", "BraveSoftware",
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
    ("XDG_RUNTIME_DIR", "containers/auth.json"),
];

/// Every place where this user may keep credentials. Most will not exist.
pub fn stores(env: &BTreeMap<String, String>) -> Vec<PathBuf> {
    let variable = |name: &str| env.get(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let mut homes: Vec<PathBuf> = variable("HOME").into_iter().chain(account_home()).collect();
    homes.dedup();
    let configs = homes.iter().map(|home| home.join(".config")).chain(variable("XDG_CONFIG_HOME"));

    let mut stores: Vec<PathBuf> = IN_SYSTEM.iter().map(PathBuf::from).collect();
    stores.extend(homes.iter().flat_map(|home| IN_HOME.iter().map(|store| home.join(store))));
    stores.extend(configs.flat_map(|config| IN_CONFIG.iter().map(move |store| config.join(store))));
    stores.extend(MOVED_BY.iter().filter_map(|(name, store)| Some(variable(name)?.join(store).components().collect())));
    stores
}

/// The home folder of the account, which `HOME` need not name.
fn account_home() -> Option<PathBuf> {
    let mut strings = [0; 4096];
    let mut account = std::mem::MaybeUninit::<libc::passwd>::uninit();
    let mut found = std::ptr::null_mut();
    // SAFETY: the buffers outlive the call, and `found` is set only once `account` and its strings are filled in.
    let home = unsafe {
        libc::getpwuid_r(libc::geteuid(), account.as_mut_ptr(), strings.as_mut_ptr(), strings.len(), &raw mut found);
        CStr::from_ptr(found.as_ref()?.pw_dir.as_ref()?)
    };
    Some(Path::new(OsStr::from_bytes(home.to_bytes())).to_owned()).filter(|home| home.is_absolute())
}
