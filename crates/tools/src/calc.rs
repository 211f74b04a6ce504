//! `calc`: exact arithmetic with units.
//!
//! fend is a whole language: it has functions that recurse, and a parser that backtracks and cannot be interrupted.
//! So the expression is parsed here, and fend is given one operation at a time, on operands of a known size.

mod fraction;
mod grammar;
mod sheet;
#[cfg(test)]
mod tests;
mod tokens;

use std::sync::Arc;
use std::time::{Duration, Instant};

use detent_ports::{Error, Factory, Tool, ToolContext, ToolOutput, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::blocking::{Stop, blocking};
use crate::builtin::{Builtin, NoSettings};

const LONGEST_EXPRESSION: usize = 10_000;
const LONGEST_TIME: Duration = Duration::from_secs(3);

/// Builds `calc`.
pub fn factory() -> Factory<Vec<Arc<dyn Tool>>> {
    Factory::new("calc", |NoSettings {}, _| Ok(vec![Calc.offer()]))
}

struct Calc;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    expression: String,
}

#[async_trait]
impl Builtin for Calc {
    type Arguments = Arguments;
    const NAME: &str = "calc";
    const DESCRIPTION: &str = "Does arithmetic.";

    async fn call(&self, Arguments { expression }: Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        let deadline = context.deadline.min(Instant::now() + LONGEST_TIME);
        Ok(blocking(deadline, move |stop| evaluate(&expression, stop)).await?.into())
    }
}

fn evaluate(expression: &str, stop: &Stop) -> Result<String, Error> {
    if expression.len() > LONGEST_EXPRESSION {
        return Err(Error::new(format!("`expression` is over {LONGEST_EXPRESSION} bytes")).hint("do it in parts"));
    }
    let mut sheet = sheet::Sheet::new(stop);
    let value = grammar::evaluate(&tokens::split(expression)?, &mut sheet)?;
    sheet.show(&value)
}
