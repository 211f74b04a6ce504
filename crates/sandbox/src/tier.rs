//! The tiers of the sandbox, and what each cannot hold.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The Landlock versions that brought what the sandbox uses.
pub(crate) mod landlock_version {
    /// Linux 6.2. Before it, any file could be truncated.
    pub const TRUNCATION: u32 = 3;
    /// Linux 6.12: signals and abstract Unix sockets.
    pub const SCOPES: u32 = 6;
    /// Unix sockets that have a path.
    pub const SOCKETS: u32 = 9;
}

/// What confines a run's commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tier {
    /// Linux namespaces, with Landlock and seccomp inside.
    Full,
    /// Landlock and seccomp.
    Basic,
    /// The sandbox of macOS.
    Seatbelt,
    /// Whatever Detent itself runs in, on the user's word.
    External,
    /// Nothing.
    None,
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Full => "full",
            Self::Basic => "basic",
            Self::Seatbelt => "seatbelt",
            Self::External => "external",
            Self::None => "none",
        })
    }
}

/// What a supervisor could set up.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Attained {
    pub tier: Tier,
    /// The Landlock version in use, or 0.
    pub landlock: u32,
    /// Why each higher tier could not be had.
    pub refusals: Vec<String>,
}

impl Attained {
    /// Whether single commands can be kept from writing.
    pub fn can_forbid_writing(&self) -> bool {
        matches!(self.tier, Tier::Full | Tier::Basic) && self.landlock >= landlock_version::TRUNCATION
    }
}

/// The sandbox that this system gives, as `doctor` shows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Report {
    /// The tier.
    pub tier: Tier,
    /// Why no higher tier is in use.
    pub causes: Vec<String>,
    /// What this tier cannot hold or do here.
    pub gaps: Vec<String>,
    /// How to get a better one.
    pub advice: Option<String>,
}

const GIT_IS_MENDED: &str = "a change to .git/config or .git/hooks is put back after the command, not prevented";

impl Report {
    pub(crate) fn of(Attained { tier, landlock, refusals }: Attained, network: bool) -> Self {
        let (scopes, sockets) = (landlock >= landlock_version::SCOPES, landlock >= landlock_version::SOCKETS);
        let gaps: &[(bool, &str)] = match tier {
            Tier::Full => &[
                (!sockets, "a Unix socket that the host opens after the run has started can be reached"),
                (landlock < landlock_version::TRUNCATION, "the host's named pipes can be written"),
                (!scopes && network, "the host's abstract Unix sockets can be reached"),
            ],
            Tier::Basic => &[
                (!network, "there is no private loopback, so test servers need `sandbox.network = true`"),
                (!sockets, "commands cannot use Unix sockets, even their own"),
                (!scopes, "commands can signal your other processes"),
                (true, "commands have no shared memory and no pseudo-terminals"),
                (true, "commands can list processes and the names in private folders"),
                (true, "commands can change the modes and times of your files outside the workspace"),
                (true, GIT_IS_MENDED),
            ],
            Tier::Seatbelt => &[
                (!network, "commands can reach servers on this machine's loopback"),
                (true, "a process that leaves its process group outlives a timeout and the run"),
            ],
            Tier::External => &[(true, "commands can reach whatever Detent can"), (true, GIT_IS_MENDED)],
            Tier::None => &[(true, "nothing confines commands, so each one asks"), (true, GIT_IS_MENDED)],
        };
        let advice = (!refusals.is_empty() && cfg!(target_os = "linux")).then(|| {
            "allow unprivileged user namespaces (Ubuntu: an AppArmor profile for detent with `userns,`); \
             in a container that is itself the sandbox, set `sandbox.external = true`"
                .to_owned()
        });
        let gaps = gaps.iter().filter(|(applies, _)| *applies).map(|(_, gap)| (*gap).to_owned()).collect();
        Self { tier, causes: refusals, gaps, advice }
    }
}
