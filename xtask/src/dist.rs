//! The release archive for this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

use crate::cargo;
use crate::program::output;

/// Each file of the repository that ships, and its name in the archive.
const FILES: [(&str, &str); 5] = [
    ("README.md", "README.md"),
    ("CHANGELOG.md", "CHANGELOG.md"),
    ("LICENSE-APACHE", "LICENSE-APACHE"),
    ("LICENSE-MIT", "LICENSE-MIT"),
    ("crates/providers/src/catalogue/LICENSES.txt", "LICENSES-CATALOGUE.txt"),
];
/// Each shell, and the name under which it looks for completions.
const COMPLETIONS: [(&str, &str); 3] = [("bash", "detent.bash"), ("fish", "detent.fish"), ("zsh", "_detent")];
const NOTICE_NAMES: [&str; 5] = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"];

/// Writes the archive and its checksum to `target/dist`. Without a `binary`, it builds one.
pub fn run(binary: Option<PathBuf>) -> Result<()> {
    let target = cargo::target()?;
    let binary = match binary {
        Some(binary) => binary,
        None => {
            cargo::run(&["build", "--release", "--locked", "--package", "detent-cli"])?;
            target.join("release/detent")
        }
    };
    let platform = output(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let name = format!("detent-{}-{}", env!("CARGO_PKG_VERSION"), platform.trim());
    let stage = tempfile::tempdir()?;
    gather(&binary, stage.path())?;

    let (folder, archive) = (target.join("dist"), format!("{name}.tar.gz"));
    fs::create_dir_all(&folder)?;
    let mut tar = tar::Builder::new(GzEncoder::new(File::create(folder.join(&archive))?, Compression::default()));
    // No owner, time or umask of this machine goes into the archive.
    tar.mode(tar::HeaderMode::Deterministic);
    tar.append_dir_all(&name, stage.path())?;
    tar.append_dir_all(format!("{name}/docs"), cargo::root().join("docs"))?;
    tar.into_inner()?.finish()?;

    let digest = Sha256::digest(fs::read(folder.join(&archive))?);
    let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    fs::write(folder.join(format!("{archive}.sha256")), format!("{hex}  {archive}\n"))?;
    println!("{}", folder.join(archive).display());
    Ok(())
}

fn gather(binary: &Path, stage: &Path) -> Result<()> {
    let detent = stage.join("detent");
    fs::copy(binary, &detent).with_context(|| format!("cannot read {}", binary.display()))?;
    for (source, name) in FILES {
        fs::copy(cargo::root().join(source), stage.join(name)).with_context(|| format!("cannot read {source}"))?;
    }
    output(Command::new(&detent).arg("man").arg(stage.join("man")))?;
    fs::create_dir(stage.join("completions"))?;
    for (shell, name) in COMPLETIONS {
        fs::write(stage.join("completions").join(name), output(Command::new(&detent).args(["completions", shell]))?)?;
    }
    Ok(fs::write(stage.join("LICENSES-CRATES.txt"), notices()?)?)
}

/// The licence of each crate that is linked into the binary, then each distinct notice once.
fn notices() -> Result<String> {
    let tree = cargo::text(&["tree", "--package=detent-cli", "--edges=normal,no-proc-macro", "--prefix=none"])?;
    let linked: BTreeSet<&str> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let mut page = String::from("The detent binary includes these crates.\n\n");
    let mut holders: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for package in cargo::packages()? {
        let title = format!("{} v{}", package.name, package.version);
        if package.source.is_none() || !linked.contains(title.as_str()) {
            continue;
        }
        page += &format!("{title}: {}\n", package.license.as_deref().unwrap_or("see its notice"));
        for entry in fs::read_dir(package.manifest_path.with_file_name(""))? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().to_uppercase();
            if entry.path().is_file() && NOTICE_NAMES.iter().any(|start| name.starts_with(start)) {
                let notice = String::from_utf8_lossy(&fs::read(entry.path())?).into_owned();
                holders.entry(notice).or_default().push(title.clone());
            }
        }
    }
    for (notice, titles) in holders {
        page += &format!("\n======== {}\n\n{}\n", titles.join(", "), notice.trim_end());
    }
    Ok(page)
}
