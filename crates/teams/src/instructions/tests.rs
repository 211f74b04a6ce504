use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::*;

struct Disk(PathBuf, #[expect(dead_code, reason = "dropping it removes the folder")] tempfile::TempDir);

impl Disk {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let disk = Self(folder.path().canonicalize().unwrap(), folder);
        files.iter().for_each(|(path, text)| fs::write(disk.place(path), text).unwrap());
        disk
    }

    fn place(&self, path: &str) -> PathBuf {
        let path = self.0.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn link(&self, path: &str, target: &str) {
        symlink(self.0.join(target), self.place(path)).unwrap();
    }

    fn gather(&self, workspace: &str, heeded: bool) -> Instructions {
        Instructions::gather(&self.0.join(workspace), heeded, Some(&self.0.join("home")))
    }
}

fn skill(description: &str) -> String {
    format!("---\ndescription: {description}\n---\nThe body.")
}

#[test]
fn files_count_up_to_the_repository_s_root_and_the_nearest_comes_last() {
    let files = [("AGENTS.md", "Beyond"), ("repo/AGENTS.md", "Outer"), ("repo/a/b/AGENTS.md", "\u{feff}In\r\nner\r\n")];
    let disk = Disk::with(&files);
    assert!(!disk.gather("repo/a/b", true).documents.contains("Outer"), "without a repository only its own counts");
    fs::write(disk.place("repo/.git"), "gitdir: elsewhere").unwrap();
    let documents = disk.gather("repo/a/b", true).documents;
    assert!(documents.contains("Outer") && documents.ends_with(":\nIn\nner") && !documents.contains("Beyond"));
    assert_eq!(disk.gather("repo/a/b", false), Instructions::default());
}

#[test]
fn a_link_brings_in_only_the_workspace_s_own_markdown() {
    let secret = skill("Private");
    let disk = Disk::with(&[("out/SKILL.md", &secret), ("b/.env", &secret), ("c/CLAUDE.md", "Shared")]);
    disk.link("a/AGENTS.md", "out/SKILL.md");
    disk.link("a/.agents/skills/folder", "out");
    disk.link("b/AGENTS.md", "b/.env");
    disk.link("b/.agents/skills/file/SKILL.md", "out/SKILL.md");
    for workspace in ["a", "b"] {
        let Instructions { documents, skills, notes } = disk.gather(workspace, true);
        assert_eq!((documents + &skills, notes.len()), (String::new(), 2), "{notes:?}");
    }
    disk.link("c/AGENTS.md", "c/CLAUDE.md");
    disk.link("home/.agents/skills/linked", "out");
    let found = disk.gather("c", true);
    assert!(found.documents.contains("Shared") && found.skills.contains("Private"), "{found:?}");
}

#[test]
fn the_workspace_s_skill_wins_and_a_bad_one_is_a_note() {
    let disk = Disk::with(&[
        ("work/.agents/skills/release/SKILL.md", &skill("Ours")),
        ("work/.agents/skills/bare/SKILL.md", "No front matter."),
        ("work/.agents/skills/README.md", "No skill."),
        ("home/.agents/skills/release/SKILL.md", &skill("Mine")),
    ]);
    let Instructions { skills, notes, .. } = disk.gather("work", true);
    assert!(skills.ends_with("work/.agents/skills/release/SKILL.md): Ours") && !skills.contains("Mine"), "{skills}");
    assert!(matches!(&notes[..], [note] if note.contains("bare/SKILL.md")), "{notes:?}");
    assert!(disk.gather("work", false).skills.ends_with("Mine"));
    assert_eq!(disk.gather("home", false).skills, "", "a home that is the workspace is the workspace");
}

#[test]
fn sizes_and_counts_are_bounded() {
    let disk = Disk::with(&[("work/AGENTS.md", &"слово ".repeat(20_000))]);
    for number in 0..120 {
        fs::write(disk.place(&format!("work/.agents/skills/s{number}/SKILL.md")), skill(&"x".repeat(5000))).unwrap();
    }
    let Instructions { documents, skills, notes } = disk.gather("work", true);
    assert!(documents.len() < MOST_BYTES + 300 && documents.ends_with("слово\n[The rest is in the file.]"));
    assert_eq!((skills.lines().count(), notes.len()), (101, 2));
    assert!(skills.lines().all(|line| line.len() < 1300));
}
