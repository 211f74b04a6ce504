//! Single operations in fend. Each result is kept whole in a variable, so nothing is rounded on the way.

use std::fmt;

use detent_ports::Error;
use fend_core::{Context, Interrupt, SpanKind};

use super::fraction::Fraction;
use crate::blocking::Stop;

const MOST_DIGITS: usize = 5000;
/// The largest exact power of an integer, and of a fraction, which is slow to reduce.
const MOST_INTEGER_BITS: f64 = 40_000.0;
const MOST_FRACTION_BITS: f64 = 1000.0;
const LARGEST_UNIT_POWER: f64 = 12.0;
/// The largest number whose factorial has no more digits than that.
const LARGEST_FACTORIAL: f64 = 1775.0;
/// How many digits of a result that goes on for ever are shown. A large one gets more, as far as they are known.
const SIGNIFICANT_DIGITS: i64 = 12;
const FLOAT_DIGITS: i64 = 14;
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

fn too_large() -> Error {
    Error::new(format!("a number in it is too large: the limit is {MOST_DIGITS} digits if exact, or else 1e308"))
}

fn not_real() -> Error {
    Error::new("the result is no real number")
}

/// fend has these too, but it rounds them sooner, caps large results at 2^64, and turns to complex numbers.
fn float_function(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "acos" => f64::acos,
        "acosh" => f64::acosh,
        "asin" => f64::asin,
        "asinh" => f64::asinh,
        "atan" => f64::atan,
        "atanh" => f64::atanh,
        "cbrt" => f64::cbrt,
        "cosh" => f64::cosh,
        "exp" => f64::exp,
        "ln" => f64::ln,
        "log" | "log10" => f64::log10,
        "log2" => f64::log2,
        "sinh" => f64::sinh,
        "tanh" => f64::tanh,
        _ => return None,
    })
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

    /// A constant, a unit or a base. fend's other names, such as `i` and its functions, are not let through.
    pub fn named(&mut self, word: &str) -> Option<Result<Value, Error>> {
        let is_quantity = |result: fend_core::FendResult| {
            result.get_main_result_spans().next().is_some_and(|span| {
                span.kind() == SpanKind::Number
                    || span.string().starts_with("approx")
                    || span.string().starts_with("base")
            })
        };
        (word != "i" && self.ask(format_args!("{word}")).is_ok_and(is_quantity))
            .then(|| self.compute(format_args!("{word}")))
    }

    fn fraction(&mut self, value: &Value) -> Result<Fraction, Error> {
        let text = self.text(format_args!("{value} to decimal to fraction"))?;
        Fraction::parse(&text).ok_or_else(|| Error::new(format!("`{}` is no number", value.text)))
    }

    fn float(&mut self, value: &Value) -> Result<f64, Error> {
        let fraction = self.fraction(value)?;
        let number = fraction.decimal(20).parse().ok().filter(|_| fraction.unit.is_empty());
        number.ok_or_else(|| Error::new(format!("`{}` must be a plain number here", value.text)))
    }

    /// Rounds to an integer. An inexact value loses its noise first, so that 9.999999999999998 has the floor 10.
    fn whole(&mut self, value: &Value, round: fn(&Fraction) -> num_bigint::BigInt) -> Result<Value, Error> {
        let fraction = self.fraction(value)?;
        let fraction = if fraction.is_exact { fraction } else { fraction.to_digits(FLOAT_DIGITS) };
        self.compute(format_args!("{}{}", round(&fraction), fraction.unit))
    }

    /// It has the divisor's sign, as in Python.
    pub fn remainder(&mut self, value: &Value, divisor: &Value) -> Result<Value, Error> {
        let quotient = self.compute(format_args!("{value} / {divisor}"))?;
        let times = self.whole(&quotient, Fraction::floor)?;
        self.compute(format_args!("{value} - {divisor} * {times}"))
    }

    fn approximately(&mut self, number: f64) -> Result<Value, Error> {
        match number {
            _ if number.is_nan() || number == f64::NEG_INFINITY => Err(not_real()),
            _ if number.is_infinite() => Err(too_large()),
            _ => self.compute(format_args!("approx.({number:e})")),
        }
    }

    /// A power is exact where that stays small. fend would work out any other to all its digits, uninterrupted.
    pub fn power(&mut self, base: &Value, exponent: &Value) -> Result<Value, Error> {
        let times = self.float(exponent)?;
        if times.fract() == 0.0 {
            let fraction = self.fraction(base)?;
            let room = if fraction.is_integer() { MOST_INTEGER_BITS } else { MOST_FRACTION_BITS };
            // A unit's scale is raised too, and it does not show in the number.
            let has_small_unit = times.abs() <= LARGEST_UNIT_POWER && !fraction.unit.contains('^');
            if fraction.bits().max(1) as f64 * times.abs() <= room && (fraction.unit.is_empty() || has_small_unit) {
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
                let difference = self.compute(format_args!("{other} - {best}"))?;
                let is_less = self.fraction(&difference)?.is_negative();
                Ok(if is_less == (function == "min") { other.clone() } else { best })
            }),
            ("pow", [base, exponent]) => self.power(base, exponent),
            ("factorial", [value]) => self.factorial(value),
            ("sqrt", [value]) if self.fraction(value)?.is_negative() => Err(not_real()),
            ("log", [value, base]) => {
                let [value, base] = [value, base].map(|number| self.apply("log2", std::slice::from_ref(number)));
                self.compute(format_args!("{} / {}", value?, base?))
            }
            (_, [value]) if let Some(in_floats) = float_function(function) => {
                self.float(value).and_then(|number| self.approximately(in_floats(number)))
            }
            ("floor", [value]) => self.whole(value, Fraction::floor),
            ("ceil", [value]) => self.whole(value, Fraction::ceil),
            ("round", [value]) => self.whole(value, |fraction| fraction.round(0)),
            ("round", [value, places]) => {
                let scale = self.compute(format_args!("10")).and_then(|ten| self.power(&ten, places))?;
                let scaled = self.compute(format_args!("{value} * {scale}"))?;
                let rounded = self.apply("round", &[scaled])?;
                self.compute(format_args!("{rounded} / {scale}"))
            }
            (_, [value]) if function != "pow" => self.compute(format_args!("{function}({value})")),
            _ => Err(Error::new(format!("`{function}` cannot take {} arguments", arguments.len()))),
        }
    }

    /// The value as plain decimals, with no mark of approximation for a model to copy into its next sum.
    pub fn show(&mut self, value: &Value) -> Result<String, Error> {
        let decimals = value.text.split(' ').next().and_then(|number| number.split_once('.')).unwrap_or_default().1;
        if !value.text.starts_with("approx.") && decimals.len() <= MOST_EXACT_DECIMALS {
            return Ok(value.text.clone());
        }
        let fraction = self.fraction(value)?;
        let known_digits = if fraction.is_exact { i64::MAX } else { FLOAT_DIGITS };
        Ok(fraction.decimal((fraction.magnitude() + 4).clamp(SIGNIFICANT_DIGITS, known_digits)) + &fraction.unit)
    }
}
