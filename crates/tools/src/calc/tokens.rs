//! Splits an expression into numbers, words and signs.

use detent_ports::Error;

const LONGEST_EXPONENT: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    Number(&'a str),
    Word(&'a str),
    Sign(char),
}

pub(super) fn split(expression: &str) -> Result<Vec<Token<'_>>, Error> {
    // Small models quote the expression, or end it with `= ?`.
    let mut rest = expression.trim().trim_matches(['"', '\'', '`']).trim_end_matches(['=', '?', ' ']);
    let mut tokens = Vec::new();
    // For each open parenthesis, whether it holds a function's arguments. There a comma never groups digits.
    let mut is_call = Vec::new();
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match first {
            _ if first.is_whitespace() => {}
            '0'..='9' | '.' => {
                length = number_length(rest, is_call.last() != Some(&true))?;
                tokens.push(Token::Number(&rest[..length]));
            }
            '*' if rest.starts_with("**") => {
                length = 2;
                tokens.push(Token::Sign('^'));
            }
            '(' | '[' => {
                is_call.push(matches!(tokens.last(), Some(Token::Word("round" | "pow" | "log" | "min" | "max"))));
                tokens.push(Token::Sign('('));
            }
            ')' | ']' => {
                is_call.pop();
                tokens.push(Token::Sign(')'));
            }
            '+' | '-' | '*' | '/' | '^' | '%' | '!' | ',' => tokens.push(Token::Sign(first)),
            '×' | '·' => tokens.push(Token::Sign('*')),
            '÷' => tokens.push(Token::Sign('/')),
            '−' | '–' => tokens.push(Token::Sign('-')),
            '√' => tokens.push(Token::Word("sqrt")),
            '²' | '³' => tokens.extend([Token::Sign('^'), Token::Number(if first == '²' { "2" } else { "3" })]),
            _ if is_in_word(first) => {
                let logarithm = ["log10", "log2"].into_iter().find(|name| rest.starts_with(&format!("{name}(")));
                length = logarithm.map_or_else(|| run_length(rest, is_in_word), str::len);
                tokens.push(match &rest[..length] {
                    "x" | "X" | "of" | "times" => Token::Sign('*'),
                    "per" => Token::Sign('/'),
                    word => Token::Word(word),
                });
            }
            _ => return Err(unexpected(Some(Token::Sign(first)))),
        }
        rest = &rest[length..];
    }
    Ok(tokens)
}

/// `None` is the end of the expression.
pub(super) fn unexpected(token: Option<Token>) -> Error {
    let error = match token {
        Some(Token::Sign(',')) => return Error::new("unexpected `,`").hint("write decimals with a point, like 1.5"),
        Some(Token::Sign(sign)) => Error::new(format!("unexpected `{sign}`")),
        Some(Token::Number(text) | Token::Word(text)) => Error::new(format!("unexpected `{text}`")),
        None => Error::new("the expression is incomplete"),
    };
    error.hint("use numbers, + - * / ^ % and parentheses")
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphabetic() || letter == '°'
}

fn run_length(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(belongs).len()
}

fn number_length(text: &str, commas_group: bool) -> Result<usize, Error> {
    let digits = |start: usize| run_length(&text[start..], |letter| letter.is_ascii_digit() || letter == '_');
    if ["0x", "0b", "0o"].iter().any(|prefix| text.starts_with(prefix)) {
        let radix = if text.starts_with("0x") { 16 } else { 8 };
        return Ok(2 + run_length(&text[2..], |letter| letter.is_digit(radix)));
    }
    let mut length = digits(0);
    let may_group = commas_group && (1..=3).contains(&length) && !text.starts_with('0');
    while may_group && text[length..].starts_with(',') && digits(length + 1) == 3 {
        length += 4;
    }
    if text[length..].starts_with('.') {
        length += 1 + digits(length + 1);
    }
    if let Some(exponent) = text[length..].strip_prefix(['e', 'E']) {
        let start = length + 1 + usize::from(exponent.starts_with(['+', '-']));
        match digits(start) {
            0 => {}
            count if count > LONGEST_EXPONENT => {
                return Err(Error::new(format!(
                    "an exponent in it is too large: the limit is {LONGEST_EXPONENT} digits"
                )));
            }
            count => length = start + count,
        }
    }
    Ok(length)
}
