//! The sandbox of macOS.

use std::path::Path;

use crate::policy::{Access, DEVICES, Policy};

/// Nothing is allowed but running programs, reading, and the look-ups that the C library makes.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem file-read*)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
"#;

const LOOPBACK: &str = r#"(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// With the services for names and certificates.
const NETWORK: &str = r#"(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

/// The last rule that matches decides, so the policy's order, folders before their contents, carries over.
fn profile(policy: &Policy) -> String {
    let mut profile = [BASE, if policy.network { NETWORK } else { LOOPBACK }].concat();
    let mut add = |rule: &str, filter: &str, path: &Path| {
        let quoted = path.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#);
        profile.push_str(&format!("({rule} ({filter} \"{quoted}\"))\n"));
    };
    for (path, access) in &policy.rules {
        let rules: &[&str] = match access {
            Access::Hidden => &["deny file-read-data file-write*"],
            Access::Read => &["allow file-read-data", "deny file-write*"],
            Access::Write => &["allow file-read-data file-write*"],
        };
        rules.iter().for_each(|rule| add(rule, "subpath", path));
    }
    policy.pinned().into_iter().for_each(|folder| add("deny file-write-unlink", "literal", folder));
    for device in DEVICES.into_iter().chain(["/dev/fd"]) {
        add("allow file-read-data file-write-data", "subpath", device.as_ref());
    }
    add("allow network-bind network-inbound network-outbound", "subpath", &policy.scratch);
    profile
}

#[cfg(target_os = "macos")]
pub fn apply(policy: &Policy) -> std::io::Result<()> {
    use std::ffi::{CStr, CString, c_char, c_int};
    unsafe extern "C" {
        fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
    }
    let profile = CString::new(profile(policy))?;
    let mut error = std::ptr::null_mut();
    // SAFETY: both pointers outlive the call, and a failure leaves a C string in `error`.
    unsafe {
        match sandbox_init(profile.as_ptr(), 0, &raw mut error) {
            0 => Ok(()),
            _ => Err(std::io::Error::other(CStr::from_ptr(error).to_string_lossy().into_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(rules: &[(&str, Access)]) -> Policy {
        Policy { rules: rules.iter().map(|&(path, access)| (path.into(), access)).collect(), ..Policy::default() }
    }

    #[test]
    fn an_inner_rule_comes_after_its_folder() {
        let text =
            profile(&policy(&[("/u/.ssh", Access::Hidden), ("/u/.git/hooks", Access::Read), ("/u", Access::Write)]));
        let position = |rule: &str| text.find(rule).unwrap_or_else(|| panic!("no {rule} in {text}"));
        let home = position(r#"(allow file-read-data file-write* (subpath "/u"))"#);
        assert!(home < position(r#"(deny file-read-data file-write* (subpath "/u/.ssh"))"#));
        assert!(home < position(r#"(deny file-write* (subpath "/u/.git/hooks"))"#));
    }

    #[test]
    fn a_path_cannot_add_a_rule() {
        let text = profile(&policy(&[(r#"/a\")) (allow default"#, Access::Write)]));
        assert!(text.contains(r#"(subpath "/a\\\")) (allow default"))"#), "{text}");
    }

    #[test]
    fn other_hosts_need_the_network() {
        assert!(!profile(&policy(&[])).contains("*:*"));
        assert!(profile(&Policy { network: true, ..policy(&[]) }).contains(r#"(remote ip "*:*")"#));
    }
}
