//! Types, and sums of tokens over them, such as `for i in Seat: if i != 2: think(i) + 2 * fork(i)`.

use std::ops::Range;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::{self, Text};
use gridwitness_verifier::expr::{Arithmetic, Expr, ExprKind, Operator};

use super::{check_name, entries, texts};
use crate::Value;
use crate::net::{Net, Tokens, Type};

/// The most passes that the `for`s of one sum may make together.
const MAX_PASSES: u64 = 100_000;
/// The most `for`s and `if`s before one sum.
const MAX_CLAUSES: usize = 16;

/// Tokens, with the name of their place or message.
pub(super) struct Summand {
    pub(super) name: Text,
    pub(super) tokens: Tokens,
}

/// Reads a sum, or a list of sums. Summands of weight zero are kept, so that their names are
/// checked whatever the constants say.
pub(super) fn read(
    net: &Net,
    value: Option<document::Value<'_>>,
) -> Result<Vec<Summand>, Diagnostic> {
    let mut summands = Vec::new();
    for text in texts(value)? {
        let (clauses, sum) = parse(net, Piece::of(&text))?;
        let mut expansion = Expansion { net, bound: Vec::new(), passes: 0, into: &mut summands };
        expansion.expand(&clauses, &sum)?;
    }
    Ok(summands)
}

enum Clause<'a> {
    For(Piece<'a>, Piece<'a>),
    If(Expr),
}

fn parse<'a>(net: &Net, mut rest: Piece<'a>) -> Result<(Vec<Clause<'a>>, Expr), Diagnostic> {
    let mut clauses = Vec::new();
    while let Some(clause) = rest.after("for").or(rest.after("if")) {
        let help = "write `for i in Type: place(i)`, `for i in 1..n: place(i)` or `if flag: place`";
        let malformed = |problem: &str| rest.error(net, problem).help(help);
        if clauses.len() == MAX_CLAUSES {
            return Err(malformed(&format!("a sum can have {MAX_CLAUSES} clauses before it")));
        }
        let (head, body) = clause.split(":").ok_or_else(|| malformed("this clause has no `:`"))?;
        clauses.push(if rest.after("if").is_some() {
            Clause::If(head.expression(net)?)
        } else {
            let (name, values) = head.split(" in ").ok_or_else(|| malformed("`in` is missing"))?;
            check_name(
                &net.source,
                &Text { text: name.text.to_owned(), span: name.span(net) },
                "an index",
            )?;
            Clause::For(name, values)
        });
        rest = body;
    }
    let sum = rest.expression(net).map_err(|error| match error.message().starts_with("`,`") {
        true => error.help("join tokens with `+`"),
        false => error,
    })?;
    Ok((clauses, sum))
}

struct Expansion<'a, 'text> {
    net: &'a Net,
    /// The index of each `for` under way, and its value.
    bound: Vec<(&'text str, Value)>,
    passes: u64,
    into: &'a mut Vec<Summand>,
}

impl<'text> Expansion<'_, 'text> {
    fn expand(&mut self, clauses: &[Clause<'text>], sum: &Expr) -> Result<(), Diagnostic> {
        let net = self.net;
        match clauses.split_first() {
            None => self.add(&self.substituted(sum), 1),
            Some((Clause::If(condition), rest)) => {
                match net.evaluate(&self.substituted(condition))? {
                    Value::Bool(true) => self.expand(rest, sum),
                    Value::Bool(false) => self.add(&self.substituted(sum), 0),
                    other => {
                        let problem = format!("expected a boolean, but this is {}", other.kind());
                        Err(net.fault(
                            &condition.span,
                            problem,
                            "compare it with something, using `==` or `!=`",
                        ))
                    }
                }
            }
            Some((Clause::For(index, range), rest)) => {
                let values = range.values(net)?;
                self.passes = self.passes.saturating_add(values.size().unwrap_or(u64::MAX));
                let values = values.values().filter(|_| self.passes <= MAX_PASSES);
                for value in values.ok_or_else(|| {
                    let problem = format!("this repeats the sum more than {MAX_PASSES} times");
                    range.error(net, problem).help("use a smaller range, such as `1..5`")
                })? {
                    self.bound.push((index.text, value));
                    self.expand(rest, sum)?;
                    self.bound.pop();
                }
                Ok(())
            }
        }
    }

    fn substituted(&self, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        expr.rewrite(&mut |part| {
            if let ExprKind::Name(name) = &part.kind
                && let Some((_, value)) = self.bound.iter().rfind(|(index, _)| index == name)
            {
                part.kind = value.clone().into();
            }
        });
        expr
    }

    fn add(&mut self, sum: &Expr, weight: i64) -> Result<(), Diagnostic> {
        let source = &self.net.source;
        let (name, tuple) = match &sum.kind {
            ExprKind::Name(name) => (name, Vec::new()),
            ExprKind::Call(name, arguments) => (name, arguments.clone()),
            ExprKind::Binary(Operator::Calculate(Arithmetic::Add), sides) => {
                return sides.iter().try_for_each(|side| self.add(side, weight));
            }
            ExprKind::Binary(Operator::Calculate(Arithmetic::Multiply), sides) => {
                let [count, tokens] = &**sides;
                let copies = if weight == 0 { 0 } else { integer(self.net, count)? };
                let weight = weight.checked_mul(copies).filter(|&weight| weight >= 0);
                let weight = weight.ok_or_else(|| {
                    let problem = format!("there cannot be {copies} copies of these tokens");
                    source.error(count.span.clone(), problem).help("count from zero")
                })?;
                return self.add(tokens, weight);
            }
            _ => {
                let help = "write tokens like `place`, `place(a, b)` or `2 * place + other(a)`";
                return Err(source.error(sum.span.clone(), "this is not a token").help(help));
            }
        };
        let span = sum.span.clone();
        let name = Text { text: name.clone(), span: span.clone() };
        self.into.push(Summand { name, tokens: Tokens { weight, tuple, span } });
        Ok(())
    }
}

const BUILT_IN: [(&str, Type); 3] =
    [("Bool", Type::Bool), ("Int", Type::Integer), ("String", Type::Text)];

/// Gives `net` the types of `table`. Each may name those above it.
pub(crate) fn read_types(
    net: &mut Net,
    table: Option<document::Value<'_>>,
) -> Result<(), Diagnostic> {
    for (name, value) in entries(table)? {
        check_name(&net.source, &name, "a type")?;
        if find(net, &name.text).is_some() || net.constants.contains_key(&name.text) {
            let problem = format!("`{}` is already a type or a constant", name.text);
            return Err(net.fault(&name.span, problem, "choose another name"));
        }
        let values = match value.is_text() {
            true => Piece::of(&value.text()?).values(net)?,
            false => enumeration(net, value)?,
        };
        net.types.insert(name.text, values);
    }
    Ok(())
}

fn enumeration(net: &Net, list: document::Value<'_>) -> Result<Type, Diagnostic> {
    let mut names = Vec::new();
    for Text { text, span } in
        list.list(r#"["idle", "busy"], or as "1..5""#, document::Value::text)?
    {
        if names.contains(&text) {
            return Err(net.fault(&span, format!("`{text}` is listed twice"), "drop one"));
        }
        names.push(text);
    }
    Ok(Type::Enumeration(names))
}

/// The types of a token's fields.
pub(super) fn fields(net: &Net, value: document::Value<'_>) -> Result<Vec<Type>, Diagnostic> {
    texts(Some(value))?.iter().map(|text| Piece::of(text).values(net)).collect()
}

fn find(net: &Net, name: &str) -> Option<Type> {
    let built_in = BUILT_IN.into_iter().find(|(known, _)| *known == name);
    built_in.map(|(_, values)| values).or_else(|| net.types.get(name).cloned())
}

/// A stretch of a string, which can still be placed in the file.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    whole: &'a Text,
    start: usize,
    pub(super) text: &'a str,
}

impl<'a> Piece<'a> {
    pub(super) fn of(whole: &'a Text) -> Self {
        Self { whole, start: 0, text: &whole.text }.part(0..whole.text.len())
    }

    /// These bytes of it, without the blanks around them.
    fn part(self, bytes: Range<usize>) -> Self {
        let text = self.text[bytes.clone()].trim_start();
        Self { start: self.start + bytes.end - text.len(), text: text.trim_end(), ..self }
    }

    /// What is before and after the first `mark` that is not in quotes.
    fn split(self, mark: &str) -> Option<(Self, Self)> {
        let mut quote = None;
        let (at, _) = self.text.char_indices().find(|&(at, character)| {
            quote = match (quote, character) {
                (None, '"' | '\'') => Some(character),
                (Some(open), _) if open == character => None,
                _ => quote,
            };
            quote.is_none() && self.text[at..].starts_with(mark)
        })?;
        Some((self.part(0..at), self.part(at + mark.len()..self.text.len())))
    }

    /// What follows, if it begins with `word` and a blank.
    fn after(self, word: &str) -> Option<Self> {
        let rest = self.text.strip_prefix(word)?;
        rest.starts_with(char::is_whitespace).then(|| self.part(word.len()..self.text.len()))
    }

    /// Its bytes in the file. Escapes shift the offsets, so a string that has any is marked whole.
    pub(super) fn span(self, net: &Net) -> Range<usize> {
        let Text { text, span } = self.whole;
        let start =
            net.source.text()[span.clone()].find(text).map(|at| span.start + at + self.start);
        start.map_or(span.clone(), |start| start..start + self.text.len())
    }

    pub(super) fn error(self, net: &Net, problem: impl Into<String>) -> Diagnostic {
        net.source.error(self.span(net), problem)
    }

    pub(super) fn expression(self, net: &Net) -> Result<Expr, Diagnostic> {
        Expr::parse_in(&net.source, self.span(net), self.text)
    }

    /// The type that it names or spells out, as `Seat` or `0..n - 1`.
    pub(super) fn values(self, net: &Net) -> Result<Type, Diagnostic> {
        if let Some((first, last)) = self.split("..") {
            let bound = |piece: Self| integer(net, &piece.expression(net)?);
            return Ok(Type::Range(bound(first)?..=bound(last)?));
        }
        find(net, self.text).ok_or_else(|| {
            let known = BUILT_IN.map(|(name, _)| name).into_iter();
            let help = match self.text.contains(',') {
                true => r#"list the fields of a token as ["Int", "Bool"]"#.to_owned(),
                false => suggest(self.text, known.chain(net.types.keys().map(String::as_str))),
            };
            self.error(net, format!("unknown type `{}`", self.text)).help(help)
        })
    }
}

/// The value of an expression over constants, which must be a whole number.
fn integer(net: &Net, expr: &Expr) -> Result<i64, Diagnostic> {
    match net.evaluate(expr)? {
        Value::Integer(integer) => Ok(integer),
        other => {
            let problem = format!("expected an integer, but this is {}", other.kind());
            Err(net.fault(&expr.span, problem, "use numbers and constants"))
        }
    }
}
