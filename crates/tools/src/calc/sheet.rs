//! Single operations in fend. Each result is kept whole in a variable, so nothing is rounded on the way.

use std::fmt;

use detent_ports::Error;
use fend_core::{Context, Interrupt, SpanKind};

use crate::builtin::Stop;

const MOST_DIGITS: usize = 5000;
/// The largest number whose factorial has no more digits than that.
const LARGEST_FACTORIAL: f64 = 1775.0;
/// How many digits of a result that goes on for ever are shown. Roots and logarithms are good for this many.
const SIGNIFICANT_DIGITS: usize = 12;
const MOST_EXACT_DECIMALS: usize = 20;

/// A result so far. It prints as the name of its variable.
#[derive(Clone)]
pub(super) struct Value {
    variable: usize,
    text: String,
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "value_{}", self.variable)
    }
}

impl Interrupt for Stop {
    fn should_interrupt(&self) -> bool {
        self.is_set()
    }
}

pub(super) fn too_large() -> Error {
    Error::new(format!("a number in it is too large: the limit is {MOST_DIGITS} digits"))
}

pub(super) struct Sheet<'a> {
    context: Context,
    variables: usize,
    stop: &'a Stop,
}

impl<'a> Sheet<'a> {
    pub fn new(stop: &'a Stop) -> Self {
        Self { context: Context::new(), variables: 0, stop }
    }

    fn ask(&mut self, formula: fmt::Arguments) -> Result<fend_core::FendResult, Error> {
        fend_core::evaluate_with_interrupt(&formula.to_string(), &mut self.context, self.stop).map_err(Error::new)
    }

    fn text(&mut self, formula: fmt::Arguments) -> Result<String, Error> {
        Ok(self.ask(formula)?.get_main_result().to_owned())
    }

    pub fn compute(&mut self, formula: fmt::Arguments) -> Result<Value, Error> {
        self.variables += 1;
        let mut value = Value { variable: self.variables, text: String::new() };
        value.text = self.text(format_args!("{value} = {formula}"))?;
        let whole_digits = value.text.trim_start_matches("approx. ").find('.').unwrap_or(value.text.len());
        if whole_digits > MOST_DIGITS { Err(too_large()) } else { Ok(value) }
    }

    /// A constant, a unit or a base. fend's other names, such as those of functions, are not let through.
    pub fn named(&mut self, word: &str) -> Result<Value, Error> {
        let is_quantity = |result: fend_core::FendResult| {
            result.get_main_result_spans().next().is_some_and(|span| {
                span.kind() == SpanKind::Number
                    || span.string().starts_with("approx")
                    || span.string().starts_with("base")
            })
        };
        match self.ask(format_args!("{word}")).is_ok_and(is_quantity) {
            true => self.compute(format_args!("{word}")),
            false => Err(super::grammar::unexpected(Some(super::tokens::Token::Word(word)))),
        }
    }

    fn float(&mut self, value: &Value) -> Result<f64, Error> {
        let digits = self.text(format_args!("@noapprox {value} to decimal to 17 sf"))?;
        digits.parse().map_err(|_| Error::new(format!("`{}` must be a plain number here", value.text)))
    }

    fn approximately(&mut self, number: f64) -> Result<Value, Error> {
        match number {
            _ if number.is_nan() => Err(Error::new("the result is no real number")),
            _ if number.is_infinite() => Err(too_large()),
            _ => self.compute(format_args!("approx.({number:e})")),
        }
    }

    /// A power is exact where that stays small. fend would work out any other to all its digits, uninterrupted.
    pub fn power(&mut self, base: &Value, exponent: &Value) -> Result<Value, Error> {
        let times = self.float(exponent)?;
        if times.fract() == 0.0 {
            let digits = self.text(format_args!("@noapprox {base} to fraction"))?.len();
            if digits as f64 * times.abs() <= 2.0 * MOST_DIGITS as f64 {
                return self.compute(format_args!("{base} ^ ({times})"));
            }
        }
        let base = self.float(base)?;
        self.approximately(base.powf(times))
    }

    pub fn factorial(&mut self, value: &Value) -> Result<Value, Error> {
        if self.float(value)? > LARGEST_FACTORIAL { Err(too_large()) } else { self.compute(format_args!("{value}!")) }
    }

    pub fn apply(&mut self, function: &str, arguments: &[Value]) -> Result<Value, Error> {
        match (function, arguments) {
            ("min" | "max", [first, rest @ ..]) => rest.iter().try_fold(first.clone(), |best, other| {
                let is_less = self.text(format_args!("@noapprox {other} - {best} to 1 sf"))?.starts_with('-');
                Ok(if is_less == (function == "min") { other.clone() } else { best })
            }),
            ("pow", [base, exponent]) => self.power(base, exponent),
            ("factorial", [value]) => self.factorial(value),
            ("exp", [value]) => self.float(value).and_then(|exponent| self.approximately(exponent.exp())),
            ("log", [value, base]) => self.compute(format_args!("(ln({value})) / (ln({base}))")),
            ("round", [value, places]) => {
                let scale = self.compute(format_args!("10")).and_then(|ten| self.power(&ten, places))?;
                self.compute(format_args!("(round({value} * {scale})) / {scale}"))
            }
            (_, [value]) if function != "pow" => self.compute(format_args!("{function}({value})")),
            _ => Err(Error::new(format!("`{function}` cannot take {} arguments", arguments.len()))),
        }
    }

    /// The value as plain decimals, with no mark of approximation for a model to copy into its next sum.
    pub fn show(&mut self, value: &Value) -> Result<String, Error> {
        let exact = value.text.strip_prefix("approx. ").is_none();
        let number = value.text.trim_start_matches("approx. ").split(' ').next().unwrap_or_default();
        let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
        if exact && decimals.len() <= MOST_EXACT_DECIMALS {
            return Ok(value.text.clone());
        }
        let digits = SIGNIFICANT_DIGITS.max(whole.len() + 4);
        let rounded = self.text(format_args!("@noapprox {value} to {digits} sf"))?;
        let (number, unit) = rounded.split_at(rounded.find(' ').unwrap_or(rounded.len()));
        let number = if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number };
        Ok(format!("{number}{unit}"))
    }
}
