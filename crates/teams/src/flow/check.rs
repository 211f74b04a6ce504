//! All that can be found wrong with a flow before it runs.

use std::collections::BTreeSet;

use detent_core::Demands;
use detent_ports::Error;
use detent_ports::settings::unknown;
use serde_json::Value;

use super::source::NodeTable;
use super::templates::{Paths, Templates};
use super::{Code, Edge, Graph, Node, Source, at_node};
use crate::{Agents, Roster};

/// The variables that templates have besides the nodes.
const RESERVED: [&str; 3] = ["task", "item", "loop"];

impl Graph {
    /// Checks a flow whole. `demands` are the run's, and go to every node that can end it.
    pub fn new(source: &Source, agents: &Agents, demands: &Demands) -> Result<Self, Error> {
        let file = source.parse()?;
        let templates = Templates::new(file.nodes.keys());
        file.nodes.keys().try_for_each(|name| check_name(name, &templates))?;
        let compile = |(name, table): (String, NodeTable)| {
            let mut node =
                Node::compile(table, source, &templates).map_err(|(key, error)| at_node(&name, key, error))?;
            let agent = node.agent.as_deref().map(|agent| Roster::find(agents, agent)).transpose();
            agent.map_err(|error| at_node(&name, "agent", error))?;
            if node.can_end() {
                node.also_demand(demands).map_err(|error| at_node(&name, "output_schema", error))?;
            }
            Ok((name, node))
        };
        let nodes = file.nodes.into_iter().map(compile).collect::<Result<_, Error>>()?;
        let graph = Self { start: file.start, nodes, templates, must_verify: demands.verify.is_some() };
        graph.node(&graph.start).map_err(|error| error.within("`start`"))?;
        graph.nodes.iter().try_for_each(|(name, node)| graph.check_references(name, node))?;
        graph.check_reach()?;
        Ok(graph)
    }

    fn check_references(&self, name: &str, node: &Node) -> Result<(), Error> {
        for edge in &node.next {
            self.node(&edge.to).map_err(|error| at_node(name, "next", error))?;
        }
        let conditions = node.next.iter().filter_map(|edge| Some(("next", edge.when.as_ref()?)));
        for (key, code) in node.each.iter().map(|each| ("each", each)).chain([("task", &node.task)]).chain(conditions) {
            let has_item = key == "task" && node.each.is_some();
            let checked = code.paths.iter().try_for_each(|path| self.check_path(path, has_item));
            checked.map_err(|error| at_node(name, key, error))?;
        }
        Ok(())
    }

    fn check_path(&self, path: &str, has_item: bool) -> Result<(), Error> {
        let mut fields = path.split('.');
        let name = fields.next().unwrap_or(path);
        let node = match (name, self.nodes.get(name)) {
            (_, Some(node)) => node,
            ("item", _) if !has_item => {
                return Err(Error::new("`item` is known only in the task of a node with `each`"));
            }
            ("task" | "item", _) => return Ok(()),
            _ if self.templates.is_function(name) => return Ok(()),
            _ => return Err(unknown("variable", name, self.nodes.keys().map(String::as_str).chain(["task"]))),
        };
        let checked = match (fields.next(), &node.demands.output_schema) {
            (None, _) => Ok(()),
            (Some(_), _) if node.each.is_some() => {
                Err(Error::new(format!("`{name}` has `each`, so its result is a list"))
                    .hint(format!("use `{{% for one in {name} %}}`")))
            }
            (Some("answer"), _) => match fields.next() {
                Some(_) => Err(Error::new("an answer is text").hint("the fields of a schema are in `output`")),
                None => Ok(()),
            },
            (Some("output"), Some(schema)) => fields.try_fold(schema, field_of).map(drop),
            (Some("output"), None) => Err(Error::new(format!("`{name}` has no `output_schema`")).hint("use `answer`")),
            (Some(field), _) => Err(unknown("field", field, ["answer", "output"])),
        };
        checked.map_err(|error| error.within(format_args!("`{path}`")))
    }

    fn check_reach(&self) -> Result<(), Error> {
        let (mut reached, mut due) = (BTreeSet::new(), vec![&self.start]);
        while let Some(name) = due.pop() {
            if reached.insert(name) {
                due.extend(self.nodes[name].next.iter().map(|edge| &edge.to));
            }
        }
        let Some(name) = self.nodes.keys().find(|name| !reached.contains(name)) else { return Ok(()) };
        Err(Error::new(format!("node `{name}`: no path leads to it from `{}`", self.start))
            .hint("name it in a `next`, or remove it"))
    }
}

impl Node {
    /// An error comes with the key that it is about.
    fn compile(table: NodeTable, source: &Source, templates: &Templates) -> Result<Self, (&'static str, Error)> {
        let code = |key, source: String, check: fn(&Templates, &str) -> Result<Paths, Error>| {
            let paths = not_blank(&source).and_then(|()| check(templates, &source)).map_err(|error| (key, error))?;
            Ok(Code { source, paths })
        };
        let expression = |key, source: Option<String>| {
            source.map(|source| code(key, source, Templates::check_expression)).transpose()
        };
        if let Some([_, hidden]) = table.next.array_windows().find(|[edge, _]| edge.when.is_none()) {
            let error = Error::new(format!("`{}` is never taken, since the entry before it has no `when`", hidden.to));
            return Err(("next", error.hint("the first match is taken, so put that entry last")));
        }
        table.verify.as_deref().map_or(Ok(()), not_blank).map_err(|error| ("verify", error))?;
        let edges = table.next.into_iter().map(|edge| Ok(Edge { when: expression("next", edge.when)?, to: edge.to }));
        let output_schema = table.output_schema.and_then(|file| source.schemas.get(&file).cloned());
        Ok(Self {
            agent: table.agent,
            task: code("task", table.task, Templates::check_task)?,
            each: expression("each", table.each)?,
            next: edges.collect::<Result<_, _>>()?,
            demands: Demands { output_schema, verify: table.verify },
        })
    }

    fn also_demand(&mut self, run: &Demands) -> Result<(), Error> {
        if let Some(schema) = &run.output_schema
            && self.demands.output_schema.get_or_insert_with(|| schema.clone()) != schema
        {
            let error = Error::new("the node can end the flow, and `--output-schema` names another schema");
            return Err(error.hint("leave one of them out"));
        }
        self.demands.verify = match (self.demands.verify.take(), &run.verify) {
            // The line ends keep a comment in one command from swallowing the other.
            (Some(own), Some(run)) if own != *run => Some(format!("( {own}\n) && ( {run}\n)")),
            (own, run) => own.or(run.clone()),
        };
        Ok(())
    }
}

fn not_blank(text: &str) -> Result<(), Error> {
    if text.trim().is_empty() { Err(Error::new("it is blank")) } else { Ok(()) }
}

fn check_name(name: &str, templates: &Templates) -> Result<(), Error> {
    let error = match RESERVED.contains(&name) {
        true => Error::new("templates have a variable with this name").hint("rename the node"),
        false if templates.can_spell(name) => return Ok(()),
        false => {
            let plain = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            let hint = match templates.can_spell(&plain) && plain.contains(char::is_alphanumeric) {
                true => format!("call it `{plain}`"),
                false => "use a-z, A-Z, 0-9 and `_`, with no digit first, and no word such as `not` or `true`".into(),
            };
            Error::new("a template cannot spell this name").hint(hint)
        }
    };
    Err(error.within(format_args!("node `{name}`")))
}

/// The schema of an object's field. One that a plain list of `properties` lacks is taken for a misspelling.
fn field_of<'a>(schema: &'a Value, field: &str) -> Result<&'a Value, Error> {
    let adds_fields = |keyword: &str| schema.get(keyword).is_some_and(|value| *value != false);
    let is_open = "additionalProperties patternProperties $ref allOf anyOf oneOf if".split(' ').any(adds_fields);
    let is_required = schema["required"].as_array().is_some_and(|names| names.iter().any(|name| name == field));
    match schema["properties"].as_object() {
        Some(fields) if !fields.contains_key(field) && !is_open && !is_required => {
            Err(unknown("field", field, fields.keys().map(String::as_str)))
        }
        _ => Ok(&schema["properties"][field]),
    }
}
