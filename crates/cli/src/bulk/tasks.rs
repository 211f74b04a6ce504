//! A batch's task file: JSON Lines, checked whole, then read a task at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use detent_ports::Error;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::names::Name;

const LONGEST_LINE: usize = 32_000_000;
const LONGEST_ID: usize = 4096;
const MOST_LINES: u32 = 10_000_000;
const SHAPE: &str = r#"each line is one JSON object, such as {"id": 1, "task": "Say hello."}"#;

/// One line of the file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Task {
    /// Its number in the file.
    pub line: u32,
    /// As it was written, so that a number of any size comes back unchanged.
    pub id: Box<RawValue>,
    /// What the id says: `7` and `"7"` are one task.
    pub key: String,
    pub text: String,
    pub workspace: Option<PathBuf>,
}

/// What users write. Other fields are theirs.
#[derive(Deserialize)]
struct Line {
    id: Box<RawValue>,
    task: String,
    workspace: Option<PathBuf>,
}

/// A checked copy of the file, on disk: a pipe can be read twice, and no edit slips in after the check.
pub(crate) struct TaskFile {
    copy: File,
    /// Where it came from, for messages.
    label: String,
    pub count: u64,
    /// The batch's name, unless the user gives one.
    pub name: Name,
}

impl TaskFile {
    /// `-` is stdin. A file is known by its path, and a pipe by its tasks.
    pub fn read(path: &Path) -> Result<Self, Error> {
        if path == Path::new("-") {
            return Self::check(io::stdin().lock(), "stdin", Path::new(""));
        }
        let label = path.display().to_string();
        let file = BufReader::new(File::open(path).map_err(|fault| Error::new(fault).within(&label))?);
        match path.is_file() {
            true => {
                let checked = Self::check(file, &label, path.parent().unwrap_or(path))?;
                Ok(Self { name: Name::of_file(path)?, ..checked })
            }
            false => Self::check(file, &label, Path::new("")),
        }
    }

    /// A relative workspace starts at `folder`.
    fn check(mut input: impl BufRead, label: &str, folder: &Path) -> Result<Self, Error> {
        let mut copy = BufWriter::new(tempfile::tempfile().map_err(no_copy)?);
        let (mut ids, mut content, mut bytes) = (Vec::new(), blake3::Hasher::new(), Vec::new());
        for line in 1.. {
            bytes.clear();
            let read = input.by_ref().take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut bytes);
            if read.map_err(|fault| Error::new(fault).within(label))? == 0 {
                break;
            }
            let Some(task) = parse(line, &bytes, folder).map_err(|error| at(label, line, error))? else { continue };
            // Sixteen bytes a task are all that is ever held of the whole file.
            let id: [u8; 12] = *blake3::hash(task.key.as_bytes()).as_bytes().first_chunk().expect("a hash is longer");
            ids.push((id, line));
            content.update(&id).update(blake3::hash(task.text.as_bytes()).as_bytes());
            let json = serde_json::to_vec(&task).map_err(|fault| at(label, line, Error::new(fault)))?;
            copy.write_all(&json).map_err(no_copy)?;
        }
        let copy = copy.into_inner().map_err(|fault| no_copy(fault.into_error()))?;
        let name = Name::hashed("piped", content.finalize());
        let file = Self { copy, label: label.into(), count: ids.len() as u64, name };
        file.refuse_repeats(ids)?;
        Ok(file)
    }

    /// `ids` has the hash of each task's id, with its line.
    fn refuse_repeats(&self, mut ids: Vec<([u8; 12], u32)>) -> Result<(), Error> {
        ids.sort_unstable();
        let repeats = ids.windows(2).filter(|pair| pair[0].0 == pair[1].0);
        let Some((again, first)) = repeats.map(|pair| (pair[1].1, pair[0].1)).min() else { return Ok(()) };
        let error = Error::new(format!("its `id` repeats that of line {first}")).hint("give each task its own");
        self.tasks()?.try_for_each(|task| match task? {
            task if task.line == again => Err(self.blame(&task, error.clone())),
            _ => Ok(()),
        })
    }

    /// The tasks in order, from the first. This ends any earlier reading.
    pub fn tasks(&self) -> Result<impl Iterator<Item = Result<Task, Error>>, Error> {
        (&self.copy).rewind().map_err(no_copy)?;
        let tasks = serde_json::Deserializer::from_reader(BufReader::new(&self.copy)).into_iter();
        Ok(tasks.map(|task| task.map_err(|fault| no_copy(fault.into()))))
    }

    /// Says which task an error is about.
    pub fn blame(&self, task: &Task, error: Error) -> Error {
        at(&self.label, task.line, error.within(format_args!("task {}", task.id)))
    }
}

fn at(label: &str, line: u32, error: Error) -> Error {
    error.within(format_args!("{label}, line {line}"))
}

fn no_copy(fault: io::Error) -> Error {
    Error::new(fault).within("cannot keep a copy of the tasks").hint("set `TMPDIR` to a folder with room for them")
}

/// `None` for a blank line.
fn parse(line: u32, bytes: &[u8], folder: &Path) -> Result<Option<Task>, Error> {
    if line > MOST_LINES {
        return Err(Error::new(format!("a batch has at most {MOST_LINES} lines")).hint("split the file"));
    }
    if bytes.len() > LONGEST_LINE {
        let error = Error::new(format!("it is longer than {} MB", LONGEST_LINE / 1_000_000));
        return Err(error.hint("put large input in a file, and name that in the task"));
    }
    let text = str::from_utf8(bytes).map_err(|_| Error::new("it is not UTF-8").hint("save the file as UTF-8"))?;
    // Files that were joined have a byte-order mark on later lines too.
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        return Ok(None);
    }
    if !text.starts_with('{') {
        return Err(Error::new("it is no JSON object").hint(SHAPE));
    }
    let Line { id, task, workspace } = serde_json::from_str(text)
        .map_err(|fault| Error::new(fault.to_string().replace(" at line 1 column ", " at column ")).hint(SHAPE))?;
    let key = match id.get().as_bytes() {
        long if long.len() > LONGEST_ID => return Err(Error::new(format!("`id` is longer than {LONGEST_ID} bytes"))),
        [b'"', ..] => serde_json::from_str(id.get()).map_err(|fault| Error::new(fault).within("`id`"))?,
        [b'-' | b'0'..=b'9', ..] => id.get().to_owned(),
        _ => return Err(Error::new("`id` is neither a string nor a number").hint(SHAPE)),
    };
    if task.trim().is_empty() {
        return Err(Error::new("`task` is blank"));
    }
    let workspace = workspace.filter(|path| !path.as_os_str().is_empty()).map(|path| folder.join(path));
    Ok(Some(Task { line, id, key, text: task, workspace }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn read(input: impl Read) -> Result<Vec<Task>, String> {
        let file = TaskFile::check(BufReader::new(input), "f", Path::new("/base")).map_err(|error| error.message)?;
        Ok(file.tasks().unwrap().map(Result::unwrap).collect())
    }

    #[test]
    fn ids_come_back_as_written() {
        let text = "\u{feff}{\"id\": 123456789012345678901234567890, \"task\": \"a\", \"more\": [{}]}\r\n \r\n\
                    \u{feff}{\"task\": \"b\", \"id\": \"\\u0041\", \"workspace\": \"w\"}";
        let [big, letter] = &read(text.as_bytes()).unwrap()[..] else { panic!("two tasks") };
        assert_eq!((big.id.get(), big.line), ("123456789012345678901234567890", 1));
        assert_eq!((letter.key.as_str(), letter.line), ("A", 3));
        assert_eq!(letter.workspace, Some("/base/w".into()));
    }

    #[test]
    fn each_fault_is_named_with_its_line() {
        for (line, fault) in [
            (r#"{"id": "7", "task": "b"}"#, r#"task "7": its `id` repeats that of line 1"#),
            (r#"{"id": null, "task": "b"}"#, "`id` is neither a string nor a number"),
            (r#"{"id": 8}"#, "missing field `task` at column 9"),
            (r#"{"id": 8, "task": " "}"#, "`task` is blank"),
            (r#"[8, "b", null]"#, "it is no JSON object"),
        ] {
            let text = format!("{{\"id\": 7, \"task\": \"a\"}}\n\n{line}\n");
            assert_eq!(read(text.as_bytes()).unwrap_err(), format!("f, line 3: {fault}"));
        }
    }

    #[test]
    fn an_endless_line_is_refused() {
        assert_eq!(read(io::repeat(b'{')).unwrap_err(), "f, line 1: it is longer than 32 MB");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_task_survives_and_any_cut_is_refused(id in "(?s).{0,20}", text in "(?s)x.{0,40}", cut in 1..20usize) {
            let line = json!({"id": id, "task": text}).to_string();
            let task = read(line.as_bytes()).unwrap().remove(0);
            prop_assert_eq!((task.key, task.text), (id, text));
            prop_assert!(read(&line.as_bytes()[..line.len() - cut]).unwrap_err().starts_with("f, line 1: "));
        }
    }
}
