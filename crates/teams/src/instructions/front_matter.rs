//! The text fields of a skill's front matter. Much of it is not valid YAML (`description: Use when: ...`), so it is
//! read by lines.

/// The lines between the two `---`.
pub(super) struct FrontMatter<'a>(Vec<&'a str>);

impl<'a> FrontMatter<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let mut lines: Vec<&str> = text.trim_start().lines().map(str::trim_end).collect();
        (lines.first() == Some(&"---")).then(|| lines.remove(0))?;
        lines.truncate(lines.iter().position(|line| matches!(*line, "---" | "..."))?);
        Some(Self(lines))
    }

    /// A top-level field as one line, unless it is absent or blank.
    pub fn get(&self, key: &str) -> Option<String> {
        let (at, first) = self.0.iter().enumerate().find_map(|(at, line)| {
            let (name, value) = line.split_once(':')?;
            name.trim_end().eq_ignore_ascii_case(key).then(|| (at, value.trim()))
        })?;
        let continued = self.0[at + 1..].iter().take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
        let is_block = first.starts_with(['|', '>']) && first[1..].chars().all(|mark| "+-123456789".contains(mark));
        let whole = (!is_block).then_some(&first).into_iter().chain(continued).copied().collect::<Vec<_>>().join(" ");
        let value = if is_block { whole } else { unquoted(whole.trim()) };
        Some(value.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|value| !value.is_empty())
    }
}

fn unquoted(value: &str) -> String {
    let between = |quote: char| value.strip_prefix(quote)?.strip_suffix(quote);
    match (between('"'), between('\'')) {
        // YAML's usual escapes are JSON's.
        (Some(inner), _) => serde_json::from_str(value).unwrap_or_else(|_| inner.into()),
        (_, Some(inner)) => inner.replace("''", "'"),
        _ => value.into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_usual_way_to_write_a_field_is_read() {
        let forms = [
            "description: It's for: releases",
            "Description :   \"It's for:\\nreleases\"  ",
            "description: 'It''s for: releases'",
            "description: >-\n  It's for:\n\n  releases\nlicense: MIT",
            "description: |\n\tIt's for: releases",
            "description:\n  It's for:\n  releases",
            "metadata:\n  description: inner\n# description: old\ndescription: It's\n  for: releases",
        ];
        for form in forms {
            let text = format!("\n--- \n{form}\n---\ndescription: the body");
            assert_eq!(FrontMatter::of(&text).unwrap().get("description").unwrap(), "It's for: releases", "{form}");
        }
    }

    #[test]
    fn front_matter_needs_both_lines() {
        assert!(["name: a\n---", "---\nname: a", "", "---"].into_iter().all(|text| FrontMatter::of(text).is_none()));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_field_is_always_one_line(value in "[a-cé:>|'\"\\\\ \t\n-]{0,30}") {
            let text = format!("---\nname:{value}\n---");
            let name = FrontMatter::of(&text).unwrap().get("name");
            prop_assert!(name.is_none_or(|name| !name.contains('\n') && name == name.trim() && !name.is_empty()));
        }
    }
}
