//! Splits an expression into tokens.

use std::ops::Range;

use super::Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
use super::Comparison::{AtLeast, AtMost, Equal, Greater, Less, NotEqual};
use super::Operator::{And, Calculate, Compare, Or};
use super::{ExprError, ExprKind, Operator};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// A literal or a name.
    Atom(ExprKind),
    Operator(Operator),
    Not,
    Open,
    Close,
    Comma,
    End,
}

/// A symbol comes before any that is a prefix of it.
const SYMBOLS: [(&str, Token); 19] = [
    ("||", Token::Operator(Or)),
    ("&&", Token::Operator(And)),
    ("===", Token::Operator(Compare(Equal))),
    ("!==", Token::Operator(Compare(NotEqual))),
    ("==", Token::Operator(Compare(Equal))),
    ("!=", Token::Operator(Compare(NotEqual))),
    ("<=", Token::Operator(Compare(AtMost))),
    (">=", Token::Operator(Compare(AtLeast))),
    ("<", Token::Operator(Compare(Less))),
    (">", Token::Operator(Compare(Greater))),
    ("+", Token::Operator(Calculate(Add))),
    ("-", Token::Operator(Calculate(Subtract))),
    ("*", Token::Operator(Calculate(Multiply))),
    ("/", Token::Operator(Calculate(Divide))),
    ("%", Token::Operator(Calculate(Remainder))),
    ("!", Token::Not),
    ("(", Token::Open),
    (")", Token::Close),
    (",", Token::Comma),
];

/// The first token of `text` at or after the byte `from`, with its span.
pub(super) fn token(text: &str, from: usize) -> Result<(Token, Range<usize>), ExprError> {
    let rest = text[from..].trim_start();
    let start = text.len() - rest.len();
    let span = |length: usize| start..start + length;
    let (token, length) = match rest.chars().next() {
        None => (Token::End, 0),
        Some(quote @ ('"' | '\'')) => {
            let (string, _) = rest[1..].split_once(quote).ok_or_else(|| {
                let help = format!("end it with {quote}");
                ExprError::new(&span(rest.len()), "this string is not closed", help)
            })?;
            (Token::Atom(ExprKind::Text(string.to_owned())), string.len() + 2)
        }
        Some('0'..='9' | '.') => {
            let digits = &rest[..number_length(rest)];
            (Token::Atom(number(digits, &span(digits.len()))?), digits.len())
        }
        Some(first) if is_in_word(first) => {
            let length = word_length(rest);
            (word(&rest[..length]), length)
        }
        Some(first) => (SYMBOLS.into_iter().find(|(symbol, _)| rest.starts_with(symbol)))
            .map(|(symbol, token)| (token, symbol.len()))
            .ok_or_else(|| stray(first, &span(first.len_utf8())))?,
    };
    Ok((token, span(length)))
}

pub(crate) fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

fn word_length(text: &str) -> usize {
    text.find(|c| !is_in_word(c)).unwrap_or(text.len())
}

/// A whole word, so that `5kW` is one bad number, and the sign of its exponent.
fn number_length(text: &str) -> usize {
    let length = word_length(text);
    match text[length..].strip_prefix(['+', '-']) {
        Some(exponent) if text[..length].ends_with(['e', 'E']) => {
            length + 1 + word_length(exponent)
        }
        _ => length,
    }
}

fn number(digits: &str, span: &Range<usize>) -> Result<ExprKind, ExprError> {
    let plain = digits.replace('_', "");
    let parsed = match plain.bytes().all(|byte| byte.is_ascii_digit()) {
        true => plain.parse().ok().map(ExprKind::Integer),
        false => plain.parse().ok().filter(|n: &f64| n.is_finite()).map(ExprKind::Number),
    };
    parsed.ok_or_else(|| {
        let help = "write a number that fits in 64 bits, with no unit, such as 12, 0.5 or 1e-3";
        ExprError::new(span, format!("cannot read `{digits}` as a number"), help)
    })
}

fn word(word: &str) -> Token {
    match word.to_ascii_lowercase().as_str() {
        "or" => Token::Operator(Or),
        "and" => Token::Operator(And),
        "not" => Token::Not,
        "_" => Token::Atom(ExprKind::Any),
        "true" => Token::Atom(ExprKind::Bool(true)),
        "false" => Token::Atom(ExprKind::Bool(false)),
        _ => Token::Atom(ExprKind::Name(word.to_owned())),
    }
}

fn stray(symbol: char, span: &Range<usize>) -> ExprError {
    let help = match symbol {
        '=' => "compare with `==`, `<=` or `>=`",
        '&' => "write `&&` or `and`",
        '|' => "write `||` or `or`",
        '“' | '”' | '‘' | '’' => "use straight quotes",
        _ => "the operators are == != < <= > >= + - * / % and or not",
    };
    ExprError::new(span, format!("`{symbol}` has no meaning in an expression"), help)
}
