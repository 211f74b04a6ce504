//! The dependency rule: which crate of the workspace may know which.

use anyhow::{Result, ensure};

use crate::cargo::{self, Dependency, Package};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    Core,
    Ports,
    Http,
    Runtime,
    Testkit,
    Cli,
    /// Any other crate in `crates/`, so that a new one starts under the adapters' rule.
    Adapter,
    /// A member outside `crates/`, such as xtask.
    Tooling,
}

impl Role {
    fn of(package: &Package) -> Self {
        match package.name.as_str() {
            "detent-core" => Self::Core,
            "detent-ports" => Self::Ports,
            "detent-http" => Self::Http,
            "detent-runtime" => Self::Runtime,
            "detent-testkit" => Self::Testkit,
            "detent-cli" => Self::Cli,
            _ if package.manifest_path.starts_with(cargo::root().join("crates")) => Self::Adapter,
            _ => Self::Tooling,
        }
    }

    /// The roles that it may depend on, and that rule in words.
    fn may_know(self) -> (&'static [Self], &'static str) {
        use Role::*;
        match self {
            Core => (&[], "the core knows no other crate, and no tokio"),
            Ports => (&[Core], "the ports know only the core"),
            Http | Runtime | Testkit => (&[Core, Ports], "it may know only the core and the ports"),
            Adapter => (&[Core, Ports, Http], "an adapter knows only the core, the ports and http"),
            Cli => (&[Core, Ports, Http, Runtime, Adapter], "the binary ships no test code"),
            Tooling => (&[Core, Ports, Runtime, Testkit, Cli, Tooling], "only the cli names adapters"),
        }
    }
}

/// Fails on every dependency that breaks the rule.
pub fn check() -> Result<()> {
    let packages = cargo::members()?;
    let breaches = breaches(&packages);
    ensure!(breaches.is_empty(), "the dependency rule is broken (see docs/architecture.md):\n{}", breaches.join("\n"));
    println!("the dependency rule holds for {} crates", packages.len());
    Ok(())
}

fn breaches(packages: &[Package]) -> Vec<String> {
    let role_of = |name: &str| packages.iter().find(|package| package.name == name).map(Role::of);
    let breach = |package: &Package, dependency: &Dependency| {
        let role = Role::of(package);
        let (known, rule) = role.may_know();
        let allowed = match role_of(&dependency.name) {
            None => role != Role::Core || !dependency.name.starts_with("tokio"),
            Some(Role::Testkit) if dependency.kind.as_deref() == Some("dev") => role != Role::Core,
            Some(other) => known.contains(&other),
        };
        (!allowed).then(|| format!("  {} depends on {}: {rule}", package.name, dependency.name))
    };
    let edges = packages.iter().flat_map(|package| package.dependencies.iter().map(move |other| (package, other)));
    edges.filter_map(|(package, dependency)| breach(package, dependency)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether this one dependency is allowed in a workspace that has no other.
    fn allows(from: &str, to: &str, kind: Option<&str>) -> bool {
        let package = |short: &str| {
            let folder = if short == "tests" { "." } else { "crates" };
            let name = if to == "tokio" { to.into() } else { format!("detent-{to}") };
            Package {
                name: format!("detent-{short}"),
                manifest_path: cargo::root().join(folder).join(short).join("Cargo.toml"),
                dependencies: (short == from)
                    .then(|| Dependency { name, kind: kind.map(Into::into) })
                    .into_iter()
                    .collect(),
                ..Package::default()
            }
        };
        breaches(&["core", "ports", "http", "runtime", "testkit", "cli", "store", "novel", "tests"].map(package))
            .is_empty()
    }

    #[test]
    fn the_intended_dependencies_pass() {
        for (from, to) in
            [("ports", "core"), ("novel", "http"), ("runtime", "tokio"), ("cli", "novel"), ("tests", "cli")]
        {
            assert!(allows(from, to, None), "{from} on {to}");
        }
        assert!(allows("store", "testkit", Some("dev")));
    }

    #[test]
    fn each_breach_is_caught_even_among_dev_dependencies() {
        let breaches = [
            ("core", "ports"),
            ("core", "testkit"),
            ("core", "tokio"),
            ("ports", "http"),
            ("http", "runtime"),
            ("runtime", "http"),
            ("runtime", "store"),
            ("novel", "store"),
            ("novel", "runtime"),
            ("testkit", "store"),
            ("tests", "store"),
        ];
        for (from, to) in breaches {
            assert!(!allows(from, to, None) && !allows(from, to, Some("dev")), "{from} on {to}");
        }
        assert!(!allows("store", "testkit", None) && !allows("cli", "testkit", None));
    }
}
