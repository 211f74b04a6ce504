//! Landlock: all of the basic tier's file policy, and on the full tier what mounts leave open (pipes and sockets).

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{
    ABI, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
};

use crate::policy::{Access, DEVICES, Policy};
use crate::tier::{Tier, landlock_version};

/// The kernel's Landlock version, or 0 if it has none.
pub fn version() -> u32 {
    const ASK_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory.
    let answer = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, ASK_VERSION) };
    answer.try_into().unwrap_or(0)
}

pub fn apply(tier: Tier, policy: &Policy, version: u32) -> Result<(), RulesetError> {
    let reading = if tier == Tier::Basic { AccessFs::ReadFile.into() } else { BitFlags::empty() };
    let writing = reading | AccessFs::from_write(ABI::V3);
    let mut ruleset = Ruleset::default().handle_access(writing)?;
    if version >= landlock_version::SCOPES {
        ruleset = ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
    }

    let mut grants: Vec<(PathBuf, BitFlags<AccessFs>)> = Vec::new();
    if version >= landlock_version::SOCKETS {
        // Sockets that commands open themselves need no grant. One of the host's gets it by being named in `write`.
        ruleset = ruleset.handle_access(AccessFs::ResolveUnix)?;
        let is_socket = |path: &&Path| fs::metadata(path).is_ok_and(|found| found.file_type().is_socket());
        let sockets = policy.paths(Access::Write).filter(is_socket);
        grants.extend(sockets.map(|socket| (socket.to_owned(), AccessFs::ResolveUnix.into())));
    }
    if tier == Tier::Basic {
        let hidden: Vec<&Path> = policy.paths(Access::Hidden).filter(|path| path.exists()).collect();
        let readable = policy.paths(Access::Read).chain([Path::new("/")]).map(|path| (path, reading));
        for (path, rights) in readable.chain(policy.paths(Access::Write).map(|path| (path, writing))) {
            grants.extend(around(path, &hidden).into_iter().map(|part| (part, rights)));
        }
        // Landlock itself keeps the memory and environment of other processes out of reach.
        grants.push(("/proc".into(), reading));
        grants.extend(DEVICES.map(|device| (device.into(), writing)));
    } else {
        grants.extend(policy.paths(Access::Write).chain([Path::new("/dev")]).map(|path| (path.to_owned(), writing)));
    }

    enforce(ruleset, grants)
}

fn enforce(
    ruleset: Ruleset,
    grants: impl IntoIterator<Item = (PathBuf, BitFlags<AccessFs>)>,
) -> Result<(), RulesetError> {
    // What has vanished or is closed to this user needs no rule.
    let rules = grants.into_iter().filter_map(|(path, rights)| Some(PathBeneath::new(PathFd::new(path).ok()?, rights)));
    ruleset.create()?.add_rules(rules.map(Ok::<_, RulesetError>))?.restrict_self().map(drop)
}

/// A further layer for a process that is confined already: it writes only to `TMPDIR` and its devices.
pub fn forbid_writing(policy: &Policy) -> io::Result<()> {
    let writing = AccessFs::from_write(ABI::V3);
    let grants = DEVICES.map(PathBuf::from).into_iter().chain([policy.scratch.clone()]).map(|path| (path, writing));
    Ruleset::default().handle_access(writing).and_then(|ruleset| enforce(ruleset, grants)).map_err(io::Error::other)
}

/// The largest parts of `path` that hold nothing hidden. Landlock can only grant, and a grant covers all below it.
fn around(path: &Path, hidden: &[&Path]) -> Vec<PathBuf> {
    let below: Vec<&Path> = hidden.iter().copied().filter(|hole| hole.starts_with(path)).collect();
    if below.is_empty() {
        return vec![path.to_owned()];
    }
    if below.contains(&path) {
        return Vec::new();
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    let unlinked = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    unlinked.flat_map(|entry| around(&entry.path(), &below)).collect()
}
