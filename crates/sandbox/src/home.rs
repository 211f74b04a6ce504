//! The user's home folder, and what in it their own programs run.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::place::real;

/// What a shell, a login, git, an editor or Detent runs or obeys at its next start, outside any sandbox.
#[rustfmt::skip]
pub const STARTUP: &[&str] = &[
    ".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".bashrc.d", ".inputrc",
    ".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout", ".oh-my-zsh", ".config/fish", ".cshrc", ".tcshrc",
    ".xprofile", ".xinitrc", ".xsession", ".xsessionrc", ".pam_environment", ".config/environment.d",
    ".config/autostart", ".config/systemd", ".local/share/systemd", "Library/LaunchAgents", ".ssh",
    "bin", ".local/bin", ".cargo/bin", ".cargo/env", ".cargo/config.toml", ".gitconfig", ".config/git",
    ".vimrc", ".vim", ".config/nvim", ".emacs", ".emacs.d", ".tmux.conf", ".config/detent", ".local/share/detent",
];

/// Where `HOME` really is, and the account's home folder if that is another.
pub fn folders(env: &BTreeMap<String, String>) -> Vec<PathBuf> {
    static OF_ACCOUNT: LazyLock<Option<PathBuf>> = LazyLock::new(|| account_home().map(real));
    let named = env.get("HOME").map(PathBuf::from).filter(|home| home.is_absolute());
    let other = named.filter(|home| Some(home) != OF_ACCOUNT.as_ref()).map(real);
    let mut homes = Vec::from_iter(other.into_iter().chain(OF_ACCOUNT.clone()));
    homes.dedup();
    homes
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
