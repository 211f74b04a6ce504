//! A flow as a Mermaid chart.

use std::collections::BTreeMap;

use super::Graph;

impl Graph {
    /// The chart. Nodes get numbers for ids, since Mermaid keeps words such as `end` for itself.
    pub fn mermaid(&self) -> String {
        let ids: BTreeMap<&String, String> = self.nodes.keys().zip((1..).map(|number| format!("n{number}"))).collect();
        let mut lines = vec!["flowchart TD".to_owned(), format!("task([task]) --> {}", ids[&self.start])];
        for (name, node) in &self.nodes {
            let details = [
                ("agent", node.agent.as_ref()),
                ("each", node.each.as_ref().map(|each| &each.source)),
                ("verify", node.demands.verify.as_ref()),
            ];
            let details = details.into_iter().filter_map(|(key, text)| Some(format!("<br>{key}: {}", escaped(text?))));
            let id = &ids[name];
            lines.push(format!("{id}[\"{}{}\"]", escaped(name), details.collect::<String>()));
            let otherwise = if node.next.iter().any(|edge| edge.when.is_some()) { "|else|" } else { "" };
            for edge in &node.next {
                let label = edge.when.as_ref().map(|when| format!("|\"{}\"|", escaped(&when.source)));
                lines.push(format!("{id} -->{} {}", label.as_deref().unwrap_or(otherwise), ids[&edge.to]));
            }
            lines.extend(node.can_end().then(|| format!("{id} -->{otherwise} answer([answer])")));
        }
        lines.join("\n    ")
    }
}

/// On one line, and with an entity for whatever Mermaid, Markdown or HTML could read as their own.
fn escaped(text: &str) -> String {
    let letter = |letter: char| match letter.is_alphanumeric() || " .,_-=!/'".contains(letter) {
        true => letter.to_string(),
        false => format!("#{};", u32::from(letter)),
    };
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().map(letter).collect()
}
