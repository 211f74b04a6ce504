//! Tasks and conditions, on minijinja. They reach no file, escape nothing, and their work is bounded.

use std::collections::{BTreeMap, BTreeSet};

use detent_ports::Error;
use minijinja::machinery::{Instruction, get_compiled_template};
use minijinja::value::{Serde, ValueKind};
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior, Value, context};

/// One unit pays for an instruction, or for 64 bytes.
const FUEL: u64 = 1_000_000;
const MOST_ITEMS: usize = 1000;
/// For all the tasks of one visit.
const MOST_TASK_BYTES: usize = 16_000_000;

/// What a template can name.
pub(super) type Scope = BTreeMap<String, Value>;

/// The variables that a template reads, each with the fields that follow it: `review.output.ok`.
pub(super) type Paths = BTreeSet<String>;

#[derive(Debug)]
pub(super) struct Templates {
    tasks: Environment<'static>,
    conditions: Environment<'static>,
}

/// What the tasks of one visit have used so far.
#[derive(Default)]
pub(super) struct Used {
    fuel: u64,
    bytes: usize,
}

impl Templates {
    /// A node takes the place of a function with its name, such as `debug`, even before it has run.
    pub fn new<'a>(nodes: impl Iterator<Item = &'a String>) -> Self {
        let mut tasks = Environment::new();
        nodes.for_each(|node| tasks.remove_global(node));
        tasks.set_auto_escape_callback(|_| AutoEscape::None);
        tasks.set_fuel(Some(FUEL));
        tasks.set_debug(true);
        tasks.set_formatter(|out, _, value| {
            let written = match value.kind() {
                ValueKind::Undefined | ValueKind::String | ValueKind::Number => write!(out, "{value}"),
                // A model reads JSON better than Python's way to write values.
                _ => out.write_str(&serde_json::to_string(value).unwrap_or_else(|_| value.to_string())),
            };
            Ok(written?)
        });
        let mut conditions = tasks.clone();
        tasks.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        conditions.set_undefined_behavior(UndefinedBehavior::Chainable);
        Self { tasks, conditions }
    }

    /// Whether a template reads this word as the variable with that name.
    pub fn can_spell(&self, name: &str) -> bool {
        let read = |source: &str| self.check_expression(source).is_ok_and(|paths| paths.iter().eq([name]));
        !name.contains('.') && read(name)
    }

    /// Whether this is one of the template language's own functions.
    pub fn is_function(&self, name: &str) -> bool {
        self.tasks.globals().any(|(function, _)| function == name)
    }

    /// Compiles a task. minijinja itself would find an unknown filter, test or method only on reaching it.
    pub fn check_task(&self, source: &str) -> Result<Paths, Error> {
        let template = self.tasks.template_from_str(source).map_err(explain)?;
        let instructions = &get_compiled_template(&template).instructions;
        for instruction in (0..).map_while(|at| instructions.get(at)) {
            match *instruction {
                Instruction::ApplyFilter(name, ..) => self.check_known("filter", name)?,
                Instruction::PerformTest(name, ..) => self.check_known("test", name)?,
                Instruction::CallMethod(name, _) if !matches!(name, "cycle" | "changed") => {
                    let hint = "use a filter, such as `| trim`, `| split` or `| items`";
                    return Err(Error::new(format!("values have no method `{name}`")).hint(hint));
                }
                _ => {}
            }
        }
        Ok(template.undeclared_variables(true).into_iter().collect())
    }

    /// Compiles a `when` or an `each`.
    pub fn check_expression(&self, source: &str) -> Result<Paths, Error> {
        if source.trim_start().starts_with("{{") {
            return Err(Error::new("it is an expression, not a template").hint("leave out `{{` and `}}`"));
        }
        self.conditions.compile_expression(source).map_err(explain)?;
        self.check_task(&format!("{{{{ {source} }}}}"))
    }

    fn check_known(&self, kind: &str, name: &str) -> Result<(), Error> {
        let is_known = self.evaluate(&format!("name is {kind}"), context! { name })?.is_true();
        is_known.then_some(()).ok_or_else(|| Error::new(format!("unknown {kind} `{name}`")))
    }

    fn evaluate(&self, source: &str, scope: Value) -> Result<Value, Error> {
        self.conditions.compile_expression(source).and_then(|expression| expression.eval(scope)).map_err(explain)
    }

    pub fn holds(&self, condition: &str, scope: Scope) -> Result<bool, Error> {
        Ok(self.evaluate(condition, scope.into())?.is_true())
    }

    pub fn items(&self, each: &str, scope: Scope) -> Result<Vec<Value>, Error> {
        let list = self.evaluate(each, scope.into())?;
        if !matches!(list.kind(), ValueKind::Seq | ValueKind::Iterable) {
            return Err(Error::new(format!("it must give a list, and gave: {}", list.kind())));
        }
        let items: Vec<Value> = list.try_iter().map_err(explain)?.take(MOST_ITEMS + 1).collect();
        match items.len() > MOST_ITEMS {
            true => {
                Err(Error::new(format!("it gave more than {MOST_ITEMS} items")).hint("group them with `| batch(N)`"))
            }
            false => Ok(items),
        }
    }

    pub fn render(&self, source: &str, scope: Scope, used: &mut Used) -> Result<String, Error> {
        let rendered = self.tasks.template_from_str(source).and_then(|task| task.render_captured(scope));
        let rendered = rendered.map_err(explain)?;
        used.fuel += rendered.state().fuel_levels().map_or(0, |(consumed, _)| consumed);
        used.bytes += rendered.output().len();
        if used.bytes > MOST_TASK_BYTES {
            return Err(Error::new(format!("it gave more than {} MB", MOST_TASK_BYTES / 1_000_000)));
        }
        if used.fuel > FUEL {
            return Err(explain(ErrorKind::OutOfFuel.into()));
        }
        let task = rendered.output().trim();
        if task.is_empty() { Err(Error::new("it came out blank")) } else { Ok(task.into()) }
    }
}

/// Only what `paths` name is converted, so that a visit costs the same in a flow of any size.
pub(super) fn scope(paths: &Paths, task: &str, results: &BTreeMap<String, serde_json::Value>) -> Scope {
    let mut known = Scope::new();
    let mut hollow = serde_json::json!({});
    for path in paths {
        let name = path.split('.').next().unwrap_or(path);
        match results.get(name) {
            _ if known.contains_key(name) => {}
            Some(result) => _ = known.insert(name.into(), Serde(result).into()),
            None if name == "task" => _ = known.insert(name.into(), task.into()),
            // Before a node has run, `review.output.ok` is undefined as `review` is, and no error in an `if`.
            None => {
                let owners = path.match_indices('.').map(|(dot, _)| &path[..dot]);
                let keys =
                    owners.take_while(|owner| !paths.contains(*owner)).filter_map(|owner| owner.rsplit('.').next());
                keys.fold(&mut hollow, |table, key| {
                    let fields = table.as_object_mut().expect("it holds nothing but tables");
                    fields.entry(key).or_insert_with(|| serde_json::json!({}))
                });
            }
        }
    }
    known.extend(hollow.as_object().into_iter().flatten().map(|(name, table)| (name.clone(), Serde(table).into())));
    known
}

fn explain(fault: minijinja::Error) -> Error {
    let words = fault.detail().map_or_else(|| fault.kind().to_string(), |detail| format!("{}: {detail}", fault.kind()));
    let error = match fault.line().filter(|&line| line > 1) {
        Some(line) => Error::new(words).within(format_args!("line {line}")),
        None => Error::new(words),
    };
    match fault.kind() {
        ErrorKind::OutOfFuel => Error::new("it takes too much work"),
        // Quoted with escapes, so that a no-break space shows.
        ErrorKind::SyntaxError => match fault.range().and_then(|at| fault.template_source()?.get(at.start..)) {
            Some(rest) if !rest.is_empty() => error.hint(format!("see {:?}", String::from_iter(rest.chars().take(30)))),
            _ => error,
        },
        ErrorKind::UndefinedError => error.hint("guard it with `{% if ... %}`, or add `| default(\"\")`"),
        _ => error,
    }
}
