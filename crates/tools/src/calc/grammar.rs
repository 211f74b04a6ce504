//! The order of operations, by recursive descent. Each rule returns its value.

use detent_ports::Error;

use super::sheet::{Sheet, Value};
use super::tokens::Token::{self, Number, Sign, Word};
use super::tokens::unexpected;

const DEEPEST: usize = 64;
const CONVERSIONS: &[&str] = &["to", "in", "as"];
const FUNCTIONS: &[&str] = &[
    "abs",
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "cbrt",
    "ceil",
    "cos",
    "cosh",
    "exp",
    "factorial",
    "floor",
    "ln",
    "log",
    "log10",
    "log2",
    "max",
    "min",
    "pow",
    "round",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
];

pub(super) fn evaluate(tokens: &[Token], sheet: &mut Sheet) -> Result<Value, Error> {
    let mut reader = Reader { tokens, sheet, depth: 0 };
    let value = reader.conversion()?;
    match reader.next() {
        None => Ok(value),
        extra => Err(unexpected(extra)),
    }
}

struct Reader<'a, 's> {
    tokens: &'a [Token<'a>],
    sheet: &'a mut Sheet<'s>,
    depth: usize,
}

impl<'a> Reader<'a, '_> {
    fn next(&mut self) -> Option<Token<'a>> {
        self.tokens.split_off_first().copied()
    }

    fn take(&mut self, token: Token) -> bool {
        self.tokens.first() == Some(&token) && self.next().is_some()
    }

    fn conversion(&mut self) -> Result<Value, Error> {
        let value = self.sum()?;
        if !CONVERSIONS.iter().any(|word| self.take(Word(word))) {
            return Ok(value);
        }
        let unit = self.sum()?;
        self.sheet.compute(format_args!("{value} to {unit}"))
    }

    fn sum(&mut self) -> Result<Value, Error> {
        let mut value = self.product()?;
        while let Some(sign) = ['+', '-'].into_iter().find(|sign| self.take(Sign(*sign))) {
            let term = self.product()?;
            value = self.sheet.compute(format_args!("{value} {sign} {term}"))?;
        }
        Ok(value)
    }

    fn product(&mut self) -> Result<Value, Error> {
        let mut value = self.quantity()?;
        loop {
            let sign = match self.tokens.first() {
                Some(Sign('(')) => '*',
                Some(&Sign(sign @ ('*' | '/' | '%'))) if self.take(Sign(sign)) => sign,
                Some(Word("mod")) if self.take(Word("mod")) => '%',
                _ => return Ok(value),
            };
            let factor = self.quantity()?;
            value = match sign {
                '%' => self.sheet.remainder(&value, &factor),
                _ => self.sheet.compute(format_args!("{value} {sign} {factor}")),
            }?;
        }
    }

    /// A number holds on to its unit, so that `10 m / 2 s` is a speed.
    fn quantity(&mut self) -> Result<Value, Error> {
        let mut value = self.signed()?;
        while self.tokens.first().is_some_and(is_name) {
            let unit = self.signed()?;
            value = self.sheet.compute(format_args!("{value} {unit}"))?;
        }
        Ok(value)
    }

    /// Every way to nest leads through here.
    fn signed(&mut self) -> Result<Value, Error> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(Error::new(format!("the expression nests more than {DEEPEST} deep")).hint("do it in parts"));
        }
        let value = match ['+', '-'].into_iter().find(|sign| self.take(Sign(*sign))) {
            Some(sign) => self.signed().and_then(|value| self.sheet.compute(format_args!("{sign}{value}"))),
            None => self.power(),
        };
        self.depth -= 1;
        value
    }

    fn power(&mut self) -> Result<Value, Error> {
        let mut value = self.atom()?;
        while self.take(Sign('!')) {
            value = self.sheet.factorial(&value)?;
        }
        // Before an operand, `%` is the remainder.
        let is_remainder = |next: &Token| matches!(next, Number(_) | Sign('(')) || is_name(next);
        if self.tokens.first() == Some(&Sign('%')) && !self.tokens.get(1).is_some_and(is_remainder) {
            self.next();
            if self.tokens.first() == Some(&Sign('-')) {
                let error = Error::new("`%` before `-` may be a percentage or a remainder");
                return Err(error.hint("write (10%) - 3 or 10 % (-3)"));
            }
            value = self.sheet.compute(format_args!("{value} / 100"))?;
        }
        if !self.take(Sign('^')) {
            return Ok(value);
        }
        let exponent = self.signed()?;
        self.sheet.power(&value, &exponent)
    }

    fn atom(&mut self) -> Result<Value, Error> {
        match self.next() {
            Some(Number(digits)) => self.sheet.compute(format_args!("{}", digits.strip_suffix('.').unwrap_or(digits))),
            Some(Sign('(')) => {
                let value = self.conversion()?;
                self.close().map(|()| value)
            }
            Some(Word(word)) => match FUNCTIONS.iter().find(|name| name.eq_ignore_ascii_case(word)) {
                Some(function) => self.arguments().and_then(|arguments| self.sheet.apply(function, &arguments)),
                None => self.sheet.named(word).ok_or_else(|| unexpected(Some(Word(word))))?,
            },
            other => Err(unexpected(other)),
        }
    }

    fn arguments(&mut self) -> Result<Vec<Value>, Error> {
        if !self.take(Sign('(')) {
            return Ok(vec![self.signed()?]);
        }
        let mut arguments = vec![self.conversion()?];
        while self.take(Sign(',')) {
            arguments.push(self.conversion()?);
        }
        self.close().map(|()| arguments)
    }

    fn close(&mut self) -> Result<(), Error> {
        match self.next() {
            Some(Sign(')')) => Ok(()),
            other => Err(unexpected(other)),
        }
    }
}

fn is_name(token: &Token) -> bool {
    matches!(token, Word(word) if *word != "mod" && !CONVERSIONS.contains(word))
}
