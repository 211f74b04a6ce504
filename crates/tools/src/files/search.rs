//! `search_files`: matching lines, in the order of their paths whatever the threads did.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use detent_core::approval::{Policy, Risk, Rule, Ruling, Subject};
use detent_ports::{Error, Screen, ToolContext, ToolOutput, async_trait};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::sinks::Bytes;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::read::ReadFile;
use super::walk::Walk;
use super::{Root, Stoppable, shown};
use crate::blocking::{Stop, blocking};
use crate::builtin::Builtin;
use crate::text;

const MOST_MATCHES: usize = 200;
const LONGEST_PATTERN: usize = 10_000;
const LARGEST_AUTOMATON: usize = 20_000_000;
const LONGEST_LINE: usize = 64_000_000;
/// How much of a long line is shown, and how much of that comes before the match.
const EXCERPT_BYTES: usize = 300;
const LEAD_BYTES: usize = 80;

pub(super) struct SearchFiles {
    root: Root,
    /// The rules that keep files from `read_file`, if there are any. A search must not be a way around them.
    reading: Option<Policy>,
}

impl SearchFiles {
    pub fn new(root: Root, policy: &Policy) -> Self {
        let has_judged_the_call = |rule: &Rule| rule.words().is_empty() && rule.names(Self::NAME);
        let reading = policy.keeping(|rule| rule.names(ReadFile::NAME) && !has_judged_the_call(rule));
        Self { root, reading: Some(reading).filter(|rules| !(rules.ask.is_empty() && rules.deny.is_empty())) }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
}

#[async_trait]
impl Builtin for SearchFiles {
    type Arguments = Arguments;
    const NAME: &str = "search_files";
    const DESCRIPTION: &str = "Finds lines that match a regular expression, except in files that git ignores.";

    fn subjects(&self, arguments: Arguments) -> Vec<Subject> {
        self.root.subjects(&arguments.path.unwrap_or_default())
    }

    async fn call(
        &self,
        Arguments { pattern, path, glob }: Arguments,
        context: &ToolContext,
    ) -> Result<ToolOutput, Error> {
        let (workspace, screen) = (context.workspace.clone(), context.screen.clone());
        let room = text::page_bytes(context.output_bytes);
        let reading = self.reading.clone().map(|rules| (rules, self.root.plain(path.as_deref().unwrap_or_default())));
        let work = blocking(context.deadline, move |stop| {
            let (matcher, walk) = match (matcher(&pattern), Walk::new(workspace, path.as_deref(), glob.as_deref())) {
                (Err(one), Err(other)) => return Err(Error::new(format!("{one}; {other}"))),
                (matcher, walk) => (matcher?, walk?),
            };
            Ok(Search { walk, reading, screen: &*screen, stop, found: Mutex::default() }.run(&matcher, room))
        });
        Ok(work.await?.into())
    }
}

fn matcher(pattern: &str) -> Result<RegexMatcher, Error> {
    crate::refuse(&[
        (pattern.is_empty(), "`pattern` is empty"),
        (pattern.len() > LONGEST_PATTERN, "`pattern` is over 10 KB"),
    ])?;
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).line_terminator(Some(b'\n'));
    builder.size_limit(LARGEST_AUTOMATON).dfa_size_limit(LARGEST_AUTOMATON);
    let invalid = |fault| Error::new(format!("`pattern` is invalid: {fault}"));
    builder
        .build(pattern)
        .map_err(invalid)
        .map_err(|error| error.hint("it matches within one line; escape ( [ { with \\"))
}

struct Search<'a> {
    walk: Walk,
    /// The rules for reading, and the start of the walk as the call spelt it.
    reading: Option<(Policy, PathBuf)>,
    screen: &'a dyn Screen,
    stop: &'a Stop,
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    /// The first matches by name and line: one more than is shown, to know that there are more.
    lines: BTreeMap<(String, u64), String>,
    /// The first file by name that could not be searched.
    failed: Option<String>,
    /// How many files the rules kept out. They are never opened, so the number tells nothing of their content.
    withheld: usize,
}

impl Search<'_> {
    fn run(&self, matcher: &RegexMatcher, room: usize) -> String {
        self.walk.run(self.stop, || {
            let mut builder = SearcherBuilder::new();
            builder.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(LONGEST_LINE));
            let mut searcher = builder.build();
            let matcher = matcher.clone();
            move |entry: &ignore::DirEntry| {
                if entry.file_type().is_some_and(|kind| kind.is_file())
                    && let Err(fault) = self.file(entry.path(), &matcher, &mut searcher)
                {
                    let failure = format!("{}: {fault}", self.walk.name(entry.path()));
                    let failed = &mut crate::lock(&self.found).failed;
                    *failed = failed.take().into_iter().chain([failure]).min();
                }
            }
        });
        crate::lock(&self.found).report(room)
    }

    fn file(&self, path: &Path, matcher: &RegexMatcher, searcher: &mut Searcher) -> io::Result<()> {
        if self.is_withheld(path) {
            crate::lock(&self.found).withheld += 1;
            return Ok(());
        }
        if self.comes_too_late(path) {
            return Ok(());
        }
        // Most files do not match, and a plain open settles that. What is shown is read through the workspace,
        // which holds even if a background job has put a link in the file's way since the walk saw it.
        let plain = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
        let mut has_match = false;
        let stop_at_first = Bytes(|_, _| {
            has_match = true;
            Ok(false)
        });
        searcher.search_reader(matcher, Stoppable(plain, self.stop), stop_at_first)?;
        if !has_match {
            return Ok(());
        }
        let file = self.walk.workspace.open(path).map_err(io::Error::other)?;
        let mut lines = Vec::new();
        let keep = Bytes(|number, line| {
            lines.push((number, self.excerpt(line, matcher)));
            Ok(lines.len() <= MOST_MATCHES)
        });
        searcher.search_reader(matcher, Stoppable(file, self.stop), keep)?;
        let name = self.walk.name(path);
        let found = &mut crate::lock(&self.found).lines;
        found.extend(
            lines.into_iter().map(|(number, line)| ((name.clone(), number), format!("{name}:{number}:{line}"))),
        );
        while found.len() > MOST_MATCHES + 1 {
            found.pop_last();
        }
        Ok(())
    }

    /// A file is judged by where it is, and by the name that it has through a link at the start of the walk.
    fn is_withheld(&self, path: &Path) -> bool {
        let Some((rules, spelt_start)) = &self.reading else { return false };
        let spelt: PathBuf = spelt_start.iter().chain(path.strip_prefix(&self.walk.start).unwrap_or(path)).collect();
        let subjects = [path, &spelt].map(|path| Subject::plain(vec![shown(path, self.walk.workspace.root())]));
        rules.judge(ReadFile::NAME, &Risk::None, || subjects.into()) != Ruling::Run
    }

    fn comes_too_late(&self, path: &Path) -> bool {
        let found = &crate::lock(&self.found).lines;
        found.len() > MOST_MATCHES && found.last_key_value().is_some_and(|((last, _), _)| self.walk.name(path) > *last)
    }

    /// The line, or the part of it around the match. It is masked before it is cut.
    fn excerpt(&self, line: &[u8], matcher: &RegexMatcher) -> String {
        let line = String::from_utf8_lossy(line);
        let line = self.screen.mask(line.trim_end_matches(['\n', '\r']));
        if line.len() <= EXCERPT_BYTES {
            return line.into_owned();
        }
        let at = matcher.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
        let start = line.floor_char_boundary(at.saturating_sub(LEAD_BYTES));
        let end = line.floor_char_boundary(start + EXCERPT_BYTES);
        let dots = |is_cut: bool| if is_cut { "…" } else { "" };
        format!("{}{}{}", dots(start > 0), &line[start..end], dots(end < line.len()))
    }
}

impl Found {
    fn report(&self, room: usize) -> String {
        let lines: Vec<&str> =
            text::fitting(self.lines.values().map(String::as_str), room).take(MOST_MATCHES).collect();
        let mut report = lines.join("\n");
        if self.lines.is_empty() {
            text::note(&mut report, "no matches");
        }
        if lines.len() < self.lines.len() {
            let remark = format_args!("the first {} matches; narrow it with `pattern`, `path` or `glob`", lines.len());
            text::note(&mut report, remark);
        } else if let Some(failure) = &self.failed {
            text::note(&mut report, format_args!("not every file could be searched: {failure}"));
        }
        if self.withheld > 0 {
            text::note(
                &mut report,
                format_args!("files left out by the user's rules for read_file: {}", self.withheld),
            );
        }
        report
    }
}
