//! Exact rounding. fend's goes through floating point, and its decimals carry a digit across zeros.

use num_bigint::{BigInt, Sign};
use num_integer::Integer;

/// A value of fend's, read back whole.
pub(super) struct Fraction {
    numerator: BigInt,
    denominator: BigInt,
    /// What follows the number, with its space if it has one.
    pub unit: String,
    /// Whether it is the true value, which it is not after a root or a logarithm.
    pub is_exact: bool,
}

fn ten_to(power: i64) -> BigInt {
    BigInt::from(10).pow(power.max(0) as u32)
}

impl Fraction {
    /// Reads text such as `approx. -22/7 km`.
    pub fn parse(text: &str) -> Option<Self> {
        let rest = text.trim_start_matches("approx. ");
        let unit = rest.trim_start_matches(|letter: char| letter.is_ascii_digit() || "-/".contains(letter));
        let number = &rest[..rest.len() - unit.len()];
        let (numerator, denominator) = number.split_once('/').unwrap_or((number, "1"));
        let (numerator, denominator) = (numerator.parse().ok()?, denominator.parse().ok()?);
        Some(Self { numerator, denominator, unit: unit.into(), is_exact: rest.len() == text.len() })
    }

    pub fn is_negative(&self) -> bool {
        self.numerator.sign() == Sign::Minus
    }

    pub fn is_integer(&self) -> bool {
        self.denominator == 1.into()
    }

    /// The bits that each further power of it adds.
    pub fn bits(&self) -> u64 {
        self.numerator.bits() + self.denominator.bits() - 1
    }

    pub fn floor(&self) -> BigInt {
        self.numerator.div_floor(&self.denominator)
    }

    pub fn ceil(&self) -> BigInt {
        self.numerator.div_ceil(&self.denominator)
    }

    /// The nearest integer to the value times ten to the `places`. A half goes away from zero.
    pub fn round(&self, places: i64) -> BigInt {
        let (numerator, denominator) = (&self.numerator * ten_to(places), &self.denominator * ten_to(-places));
        let half = if self.is_negative() { -&denominator } else { denominator.clone() };
        (numerator * 2 + half) / (denominator * 2)
    }

    /// How many digits come before the point. Below 0.1 it is minus the zeros after the point.
    pub fn magnitude(&self) -> i64 {
        let [above, below] = [&self.numerator, &self.denominator].map(|number| number.magnitude().to_string());
        above.len() as i64 - below.len() as i64 + i64::from(above.trim_end_matches('0') >= below.trim_end_matches('0'))
    }

    /// The value rounded to so many significant digits.
    pub fn to_digits(&self, digits: i64) -> Self {
        let places = digits - self.magnitude();
        let numerator = self.round(places) * ten_to(-places);
        Self { numerator, denominator: ten_to(places), unit: self.unit.clone(), is_exact: self.is_exact }
    }

    /// Plain decimals, to so many significant digits and without the unit.
    pub fn decimal(&self, digits: i64) -> String {
        let Self { numerator, denominator, .. } = self.to_digits(digits);
        let places = denominator.to_string().len() - 1;
        let digits = numerator.magnitude().to_string();
        let digits = "0".repeat((places + 1).saturating_sub(digits.len())) + &digits;
        let (whole, decimals) = digits.split_at(digits.len() - places);
        let sign = if self.is_negative() { "-" } else { "" };
        match decimals.trim_end_matches('0') {
            "" => format!("{sign}{whole}"),
            decimals => format!("{sign}{whole}.{decimals}"),
        }
    }
}
