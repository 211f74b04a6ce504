//! An outline as one HTML page.

use minijinja::value::{Serde, Value};
use minijinja::{Environment, context};

use crate::chart::Chart;
use crate::outline::Outline;

pub(crate) fn render(outline: &Outline, charts: &[Chart]) -> String {
    let style = Value::from_safe_string([crate::BASE_STYLE, include_str!("page.css")].concat());
    let values = context! { outline => Value::from(Serde(outline)), charts => Value::from(Serde(charts)), style };
    // The name's ending is what turns on the escaping of every value.
    let page = Environment::new().render_named_str("page.html", include_str!("page.html"), values);
    page.expect("the template fits the outline")
}
