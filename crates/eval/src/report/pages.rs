//! A report as JUnit XML and as a web page. The templates escape every value.

use detent_core::Micros;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};

use super::Report;
use super::score::money;

impl Report {
    /// A test suite for each model, and a test case for each trial.
    pub fn junit(&self) -> String {
        self.render("junit.xml", include_str!("junit.xml"), "")
    }

    /// One page that has no script and asks for nothing else. `base_style` is the CSS that sets its colours and type.
    pub fn html(&self, base_style: &str) -> String {
        self.render("page.html", include_str!("page.html"), base_style)
    }

    /// The name's extension turns escaping on.
    fn render(&self, name: &str, template: &str, base_style: &str) -> String {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.add_filter("dollars", |micros: Option<u64>| money(micros.map(Micros)));
        let shown: Vec<_> = self.models.iter().map(|model| model.score.shown()).collect();
        let values = context! { report => Serde(self), shown => Serde(shown), base_style };
        let page = environment.render_named_str(name, template, values).expect("the templates are tested");
        page.replace(is_forbidden, "\u{fffd}")
    }
}

/// What XML cannot hold even as an escape, and what would drive a terminal.
fn is_forbidden(letter: char) -> bool {
    (letter.is_control() && !matches!(letter, '\n' | '\r' | '\t')) || matches!(letter, '\u{fffe}' | '\u{ffff}')
}
