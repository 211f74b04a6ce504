//! The variables that commands get.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use detent_core::approval::matches;

/// Who and where the user is, and where their toolchains are. None of these holds a credential.
#[rustfmt::skip]
const ALLOWED: &[&str] = &[
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "LC_*", "TZ", "CI",
    "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_DATA_DIRS",
    "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL",
    "CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "LIBRARY_PATH", "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH", "SDKROOT", "DEVELOPER_DIR", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "RUSTFLAGS",
    "RUST_BACKTRACE", "GOPATH", "GOROOT", "GOMODCACHE", "GOFLAGS", "JAVA_HOME", "ANDROID_HOME", "DOTNET_ROOT",
    "VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "PYENV_VERSION", "PYTHONPATH", "NODE_PATH", "NVM_DIR", "VOLTA_HOME",
    "PNPM_HOME", "GEM_HOME", "GEM_PATH", "RBENV_ROOT", "ASDF_DIR", "ASDF_DATA_DIR",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO",
];

/// Passed on only with the network, and only without a password.
const PROXIES: &[&str] = &["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

/// Nobody is there to page, edit or answer.
const UNATTENDED: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("npm_config_update_notifier", "false"),
];

/// Programs that fail when their cache in the home folder is read-only.
const CACHES: &[(&str, &str)] =
    &[("GOCACHE", "go"), ("npm_config_cache", "npm"), ("UV_CACHE_DIR", "uv"), ("CCACHE_DIR", "ccache")];

/// The folder of those caches, inside the run's `TMPDIR`.
pub const CACHE_FOLDER: &str = ".cache";

/// The environment of every command. What the user passes on by name wins over what is set here, `TMPDIR` aside.
pub fn for_commands(
    host: &BTreeMap<String, String>,
    settings: &crate::Settings,
    scratch: &Path,
) -> BTreeMap<String, OsString> {
    let is_passed = |name: &str, value: &str| {
        let is_proxy = PROXIES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name)) && !value.contains('@');
        (is_proxy && (settings.network || settings.external))
            || ALLOWED.iter().copied().chain(settings.env.iter().map(String::as_str)).any(|rule| matches(rule, name))
    };
    let mut env = BTreeMap::from([("PATH".to_owned(), "/usr/local/bin:/usr/bin:/bin".into())]);
    env.extend(UNATTENDED.iter().map(|&(name, value)| (name.into(), value.into())));
    if !settings.external {
        env.extend(CACHES.iter().map(|&(name, cache)| (name.into(), scratch.join(CACHE_FOLDER).join(cache).into())));
    }
    let passed = host.iter().filter(|(name, value)| is_passed(name, value));
    env.extend(passed.map(|(name, value)| (name.clone(), value.into())));
    env.insert("TMPDIR".into(), scratch.into());
    env
}
