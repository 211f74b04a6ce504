//! Takes a command apart for the approval rules. What the grammar does not vouch for is [`Subject::Unparsed`].

use std::ops::ControlFlow;

use detent_core::approval::Subject;
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::{words, wrappers};

const DEEPEST_SYNTAX: usize = 200;
const DEEPEST_SCRIPT: usize = 8;
const MOST_PARTS: usize = 2000;
/// Recovering from an error in a pipeline takes the parser quadratic time, during which it reports nothing.
const MOST_BARS: usize = 1000;
/// The parser's allowance for one call, counted and not timed, so that a ruling never depends on the machine's load.
const MOST_READS: usize = 100_000;
const READ_BYTES: usize = 256;
const MOST_PROGRESS_REPORTS: usize = 5000;

/// Nodes that only hold other nodes, or plain text.
const TRANSPARENT: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "subshell",
    "negated_command",
    "redirected_statement",
    "if_statement",
    "elif_clause",
    "else_clause",
    "while_statement",
    "do_group",
    "case_statement",
    "case_item",
    "command_name",
    "concatenation",
    "string",
    "translated_string",
    "number",
    "array",
    "brace_expression",
    "process_substitution",
    "herestring_redirect",
    "variable_assignments",
    "variable_name",
    "special_variable_name",
    "file_descriptor",
    "test_operator",
    "heredoc_start",
    "heredoc_end",
    "binary_expression",
    "unary_expression",
    "postfix_expression",
    "ternary_expression",
    "parenthesized_expression",
];

/// Nodes that a line end would end.
const ONE_LINE: &[&str] = &[
    "command",
    "declaration_command",
    "file_redirect",
    "herestring_redirect",
    "redirected_statement",
    "unset_command",
    "variable_assignments",
];

/// Every part of a command.
pub(super) fn of(command: &str) -> Vec<Subject> {
    let mut budget = Budget { reads: MOST_READS, reports: MOST_PROGRESS_REPORTS, parts: MOST_PARTS };
    of_script(command, 0, &mut budget)
}

struct Budget {
    reads: usize,
    reports: usize,
    parts: usize,
}

fn spend(allowance: &mut usize) -> bool {
    *allowance = allowance.saturating_sub(1);
    *allowance > 0
}

fn of_script(source: &str, nesting: usize, budget: &mut Budget) -> Vec<Subject> {
    let is_tame = nesting <= DEEPEST_SCRIPT && source.matches('|').count() <= MOST_BARS;
    let Some(tree) = is_tame.then(|| parse(source, budget)).flatten() else {
        return vec![Subject::Unparsed];
    };
    let mut walk = Walk { source, nesting, budget, parts: Vec::new(), is_doubtful: tree.root_node().has_error() };
    walk.visit(tree.root_node(), &[], 0);
    walk.check_gaps(tree.root_node(), 0..source.len());
    if walk.is_doubtful {
        walk.parts.push(Subject::Unparsed);
    }
    walk.parts
}

fn parse(source: &str, Budget { reads, reports, .. }: &mut Budget) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    // The scanner may look far ahead for each token, which only the count of its reads shows.
    let mut read = |start: usize, _| match spend(reads) && start < source.len() {
        true => &source.as_bytes()[start..source.ceil_char_boundary((start + READ_BYTES).min(source.len()))],
        false => &[],
    };
    let mut report = |_: &ParseState| if spend(reports) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let tree = parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut report)));
    tree.filter(|_| *reads > 0)
}

struct Walk<'a> {
    source: &'a str,
    nesting: usize,
    budget: &'a mut Budget,
    parts: Vec<Subject>,
    /// The shell may read something here otherwise than the grammar did.
    is_doubtful: bool,
}

impl<'a> Walk<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// `strays` are arguments of the node's last command that the grammar filed under a redirection.
    fn visit<'t>(&mut self, node: Node<'t>, strays: &[Node<'t>], depth: usize) {
        if depth > DEEPEST_SYNTAX || self.budget.parts == 0 {
            self.is_doubtful = true;
            return;
        }
        if self.inspect(node, strays).is_break() {
            return;
        }
        self.check_gaps(node, node.byte_range());
        let children: Vec<Node> = node.named_children(&mut node.walk()).collect();
        let (heir, strays) = match node.kind() {
            "redirected_statement" => {
                let own = children.iter().copied().flat_map(stray_arguments);
                (node.child_by_field_name("body"), own.chain(strays.iter().copied()).collect())
            }
            "list" | "pipeline" | "negated_command" => (children.last().copied(), strays.to_vec()),
            "command" | "declaration_command" | "unset_command" => (None, Vec::new()),
            _ => (None, strays.to_vec()),
        };
        self.is_doubtful |= heir.is_none() && !strays.is_empty();
        for child in children {
            let strays = if heir == Some(child) { strays.as_slice() } else { &[] };
            self.visit(child, strays, depth + 1);
        }
    }

    /// Notes what the node itself does. A break means that nothing inside it runs.
    fn inspect(&mut self, node: Node, strays: &[Node]) -> ControlFlow<()> {
        let text = self.text(node);
        // In patterns the grammar misses process substitutions.
        let holds_patterns = ["expansion", "test_command", "extglob_pattern"].contains(&node.kind());
        self.is_doubtful |= holds_patterns && (text.contains("<(") || text.contains(">("));
        match node.kind() {
            "command" | "declaration_command" | "unset_command" => self.command(node, strays),
            "test_command" if !text.starts_with("[[") && self.has_bare_operator(node) => self.is_doubtful = true,
            "file_redirect" if self.opens_no_file(node) => {}
            "file_redirect"
            | "variable_assignment"
            | "function_definition"
            | "test_command"
            | "subscript"
            | "c_style_for_statement" => self.add(Subject::Other),
            "compound_statement" if text.starts_with("((") => self.add(Subject::Other),
            // Arithmetic evaluates what a variable holds, and that can hide a substitution.
            "arithmetic_expansion" if text[1..].contains(|c: char| c.is_alphabetic() || "_$".contains(c)) => {
                self.add(Subject::Other);
            }
            "expansion" if !words::is_plain_expansion(text) => self.add(Subject::Other),
            "for_statement"
                if node.child_by_field_name("variable").is_some_and(|name| steers_programs(self.text(name))) =>
            {
                self.add(Subject::Other);
            }
            "compound_statement" | "arithmetic_expansion" | "expansion" | "for_statement" => {}
            "command_substitution" => {
                // Between backticks the shell takes off a layer of backslashes, and ends at a backtick even in quotes.
                let inner = text.trim_start().strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
                self.is_doubtful |= inner.is_some_and(|inner| inner.contains(['\\', '`'])) || text.starts_with("$((");
            }
            "heredoc_redirect" => self.here_document(node),
            "heredoc_body" if self.is_literal_body(node) => return ControlFlow::Break(()),
            "heredoc_body" => {}
            "comment" => {
                let before = self.source[..node.start_byte()].trim_end_matches("\\\n");
                let is_escaped = before.len() > 1 && before.as_bytes()[before.len() - 2] == b'\\';
                self.is_doubtful |= !before.is_empty() && (is_escaped || !before.ends_with([' ', '\t', '\n', ';']));
            }
            // Single quotes protect nothing in arithmetic, or in an expansion between double quotes.
            "raw_string" | "ansi_c_string" => {
                let mut ancestors = std::iter::successors(node.parent(), Node::parent);
                let is_exposed = |node: Node| {
                    ["expansion", "arithmetic_expansion", "subscript", "test_command"].contains(&node.kind())
                        || self.text(node).starts_with("((")
                };
                self.is_doubtful |= words::hides_substitution(text) && ancestors.any(is_exposed);
                self.is_doubtful |= text.starts_with('$') && text.contains("\\'");
            }
            "word" => self.is_doubtful |= words::hides_substitution(text) || words::hides_operator(text),
            "regex" | "extglob_pattern" => {
                self.is_doubtful |= words::hides_substitution(text)
                    || is_within(node, &["command"])
                    || (is_within(node, &["expansion"]) && text.contains('}'));
            }
            // The grammar reads `$ name` as a variable.
            "simple_expansion" => {
                self.is_doubtful |=
                    text.trim_start().contains(char::is_whitespace) && !is_within(node, &["string", "heredoc_body"]);
            }
            "string_content" | "heredoc_content" => self.is_doubtful |= words::hides_substitution(text),
            kind => self.is_doubtful |= !TRANSPARENT.contains(&kind),
        }
        ControlFlow::Continue(())
    }

    fn add(&mut self, part: Subject) {
        spend(&mut self.budget.parts);
        self.parts.push(part);
    }

    fn command(&mut self, node: Node, strays: &[Node]) {
        let mut cursor = node.walk();
        let own = node.children(&mut cursor).flat_map(|child| match child.kind().ends_with("_redirect") {
            true => stray_arguments(child),
            false => vec![child],
        });
        let nodes: Vec<Node> = own.chain(strays.iter().copied()).collect();
        let assignments = nodes.iter().take_while(|node| node.kind() == "variable_assignment").count();
        let written = words::of(&nodes, self.source);
        let found = wrappers::unwrap(&written[assignments.min(written.len())..]);
        let mut unwrapped = found.commands;
        self.is_doubtful |= found.is_opaque;
        for script in found.scripts {
            let parts = of_script(&script, self.nesting + 1, self.budget);
            self.is_doubtful |= parts.contains(&Subject::Unparsed);
            unwrapped.extend(parts.iter().flat_map(Subject::readings).cloned());
        }
        unwrapped.retain(|words| *words != written);
        self.add(Subject::Words { written, unwrapped });
    }

    /// `[` is a plain command, which an operator or a line end outside quotes would end.
    fn has_bare_operator(&self, test: Node) -> bool {
        let (mut bare, mut start, mut pending) = (String::new(), test.start_byte(), vec![test]);
        while let Some(node) = pending.pop() {
            if ["string", "raw_string", "command_substitution"].contains(&node.kind()) {
                bare.push_str(self.source.get(start..node.start_byte()).unwrap_or_default());
                start = node.end_byte();
            } else {
                pending.extend(node.children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev());
            }
        }
        words::hides_operator(&(bare + self.source.get(start..test.end_byte()).unwrap_or_default()))
    }

    /// Whether a redirection only joins, closes or silences streams.
    fn opens_no_file(&self, redirect: Node) -> bool {
        let operator = redirect.children(&mut redirect.walk()).find(|child| !child.is_named());
        let target = redirect.child_by_field_name("destination").map(|target| self.text(target));
        match (operator.map_or("", |operator| operator.kind()), target) {
            (">&-" | "<&-", _) | (_, Some("/dev/null" | "/dev/stdout" | "/dev/stderr")) => true,
            (">&" | "<&", Some(target)) => target == "-" || target.bytes().all(|byte| byte.is_ascii_digit()),
            _ => false,
        }
    }

    fn child_text(&self, node: Node, kind: &str) -> Option<&'a str> {
        node.children(&mut node.walk()).find(|child| child.kind() == kind).map(|child| self.text(child))
    }

    fn is_literal_body(&self, body: Node) -> bool {
        let delimiter = body.parent().and_then(|redirect| self.child_text(redirect, "heredoc_start"));
        delimiter.is_some_and(|delimiter| delimiter.contains(['\'', '"', '\\']))
    }

    /// The grammar is lax about where a here-document ends: it must be where the shell ends it.
    fn here_document(&mut self, redirect: Node) {
        let delimiter = self.child_text(redirect, "heredoc_start").unwrap_or_default().trim_matches(['\'', '"', '\\']);
        let is_simple = delimiter.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
        let indent: &[char] = if self.child_text(redirect, "<<-").is_some() { &['\t'] } else { &[] };
        let lines: Vec<&str> = self.text(redirect).split('\n').skip(1).collect();
        let end = lines.iter().position(|line| line.trim_start_matches(indent) == delimiter);
        let ends_its_line = self.source[redirect.end_byte()..].chars().next().is_none_or(|next| next == '\n');
        let is_quoted = self.child_text(redirect, "heredoc_start") != Some(delimiter);
        let joins_lines =
            |line: &&str| line.ends_with('\\') && delimiter.starts_with(line.trim_end_matches('\\').trim());
        let may_end_early = !is_quoted && lines.iter().any(joins_lines);
        self.is_doubtful |=
            !is_simple || !ends_its_line || may_end_early || end.is_none_or(|end| end + 1 < lines.len());
    }

    /// Text that belongs to no child must be nothing to the shell either.
    fn check_gaps(&mut self, node: Node, span: std::ops::Range<usize>) {
        let is_text = ["heredoc_body", "string", "expansion"].contains(&node.kind());
        if node.child_count() == 0 && !is_text && node.kind() != "program" {
            return;
        }
        let mut cursor = node.walk();
        let edges =
            node.children(&mut cursor).map(|child| child.byte_range()).chain(std::iter::once(span.end..span.end));
        let is_one_line = ONE_LINE.contains(&node.kind());
        let mut start = span.start;
        for child in edges {
            let gap = self.source.get(start..child.start).unwrap_or_default();
            let is_blank = |piece: &str| piece.chars().all(|c| c == ' ' || c == '\t' || (c == '\n' && !is_one_line));
            self.is_doubtful |= !gap.is_empty() && ["variable_assignment", "concatenation"].contains(&node.kind());
            // A backslash and a line end join two halves of a word, which the grammar takes for two words.
            let joins = !gap.is_empty() && gap.split("\\\n").all(str::is_empty) && start > 0 && child.start < span.end;
            self.is_doubtful |=
                if is_text { words::hides_substitution(gap) } else { joins || !gap.split("\\\n").all(is_blank) };
            start = child.end;
        }
    }
}

fn is_within(node: Node, kinds: &[&str]) -> bool {
    node.parent().is_some_and(|parent| kinds.contains(&parent.kind()))
}

/// In `git >log push` the grammar counts `push` as a second target.
fn stray_arguments(redirect: Node) -> Vec<Node> {
    let field = |name| redirect.children_by_field_name(name, &mut redirect.walk()).collect::<Vec<_>>();
    match redirect.kind() {
        "file_redirect" => {
            let closes = redirect.children(&mut redirect.walk()).any(|child| child.kind().ends_with("&-"));
            field("destination").into_iter().skip(usize::from(!closes)).collect()
        }
        "heredoc_redirect" => {
            field("argument").into_iter().chain(field("redirect").into_iter().flat_map(stray_arguments)).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether setting this variable can change what later commands do, as `PATH` and `https_proxy` can.
fn steers_programs(name: &str) -> bool {
    name.len() > 1 && (name.contains(|letter: char| letter.is_ascii_uppercase()) || name.ends_with("_proxy"))
}
