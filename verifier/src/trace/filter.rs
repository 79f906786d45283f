//! Which records an entry of a mapping is for: its `match` and its `when`.
//!
//! A log declares no types, so each use of a name in a condition says how to read the field: as
//! text beside a string, as a boolean where one is needed, and otherwise as a number.
//!
//! Two names nearly match if they differ by one typing error, but not in a digit or in their first
//! letter. In a property or a tester, the same interaction with another direction or component
//! nearly matches too.

use std::cell::OnceCell;

use gridwitness_sim_core::document::{self, Table};
use gridwitness_sim_core::{Diagnostic, composed};

use super::values::Found;
use super::{Record, Value};
use crate::expr::{Comparison, Expr, ExprError, ExprKind, Number, Operator, Predicate, Untyped};
use crate::wildcard::fits;

/// The most uses of names in one condition, so that their values fit on the stack.
const MAX_USES: usize = 32;

#[derive(Clone, Debug)]
pub(super) struct Filter {
    /// Fields, each with a pattern in which `*` stands for any text.
    patterns: Vec<(String, String)>,
    uses: Uses,
    condition: Predicate,
}

impl Filter {
    pub(super) fn read(
        entry: &Table<'_>,
        patterns: Option<document::Value<'_>>,
        when: Option<document::Value<'_>>,
    ) -> Result<Self, Diagnostic> {
        let mut filter =
            Self { patterns: Vec::new(), uses: Uses::default(), condition: Predicate::TRUE };
        for (field, pattern) in document::entries(patterns)? {
            filter.patterns.push((composed(field.text).into(), pattern.composed_text()?.text));
        }
        let Some(when) = when.map(document::Value::composed_text).transpose()? else {
            return Ok(filter);
        };
        let locate = |error: ExprError| error.locate(entry.source, when.span.clone(), &when.text);
        let mut expr = Expr::parse(&when.text).map_err(locate)?;
        filter.uses.rename(&mut expr, Use::Flag);
        if filter.uses.0.len() > MAX_USES {
            let message = format!("a condition can read at most {MAX_USES} fields");
            return Err(entry.source.error(when.span, message).help("split it into two entries"));
        }
        let position = |name: &str| name.parse().expect("every name was replaced");
        filter.condition = Predicate::compile(&expr, position).map_err(locate)?;
        Ok(filter)
    }

    /// The names of the fields that it reads.
    pub(super) fn fields(&self) -> impl Iterator<Item = &String> {
        let others = self.uses.0.iter().filter_map(|(_, usage)| match usage {
            Use::SameAs(other) => Some(other),
            _ => None,
        });
        let used = self.uses.0.iter().map(|(field, _)| field);
        self.patterns.iter().map(|(field, _)| field).chain(used).chain(others)
    }

    /// Fails if the answer hangs on a field that is there, but cannot be read.
    pub(super) fn accepts(&self, record: &impl Record) -> Result<bool, Diagnostic> {
        let is_met = |(field, pattern): &(String, String)| {
            record.field(field).is_some_and(|value| fits(pattern, &composed(value.text())))
        };
        Ok(self.patterns.iter().all(is_met) && self.holds(record)?)
    }

    /// The field and value by which `record` only just fails, if it does. `is_near` compares texts.
    pub(super) fn near_miss(&self, record: &impl Record, is_near: Likeness) -> Option<String> {
        let corrected = Corrected { filter: self, record, is_near, typo: OnceCell::new() };
        let is_met = self.accepts(&corrected).unwrap_or(false);
        corrected.typo.into_inner().filter(|_| is_met)
    }

    fn holds(&self, record: &impl Record) -> Result<bool, Diagnostic> {
        if self.uses.0.is_empty() {
            return Ok(self.condition.holds::<Number>(&[]));
        }
        let (mut values, mut unreadable) = ([None; MAX_USES], Vec::new());
        for (position, (field, usage)) in self.uses.0.iter().enumerate() {
            let Some(value) = record.field(field) else { continue };
            values[position] = usage.read(value, record);
            if values[position].is_none() && usage.is_typed() && !value.text().trim().is_empty() {
                unreadable.push(position);
            }
        }
        let truth = self.condition.try_holds(&values, &unreadable);
        truth.map_err(|position| self.refusal(position, record))
    }

    #[cold]
    fn refusal(&self, position: usize, record: &impl Record) -> Diagnostic {
        let (field, usage) = &self.uses.0[position];
        let value = record.field(field).map(Value::text).unwrap_or_default();
        let (wanted, example) = match usage {
            Use::Number => ("a number", "2.5"),
            _ => ("a boolean", "true"),
        };
        Diagnostic::new(format!("`{field}` is `{value}`, but the mapping's `when` needs {wanted}"))
            .help(format!("write it as in {example}, or narrow the entry with `match` or `when`"))
    }
}

pub(super) type Likeness = fn(&str, &str) -> bool;

/// A record in which each name or value that nearly suits a filter is replaced by one that does.
struct Corrected<'a, R> {
    filter: &'a Filter,
    record: &'a R,
    is_near: Likeness,
    /// The first replacement, in words.
    typo: OnceCell<String>,
}

impl<R: Record> Record for Corrected<'_, R> {
    fn field(&self, name: &str) -> Option<Value<'_>> {
        let value = self.record.field(name).or_else(|| {
            let other = self.record.names().into_iter().find(|it| (self.is_near)(it, name))?;
            self.typo.get_or_init(|| format!("`{name}` was called `{other}`"));
            self.record.field(other)
        })?;
        let compared = self.filter.uses.0.iter().filter_map(|(field, usage)| match usage {
            Use::Equals(text) => Some((field, text)),
            _ => None,
        });
        let wanted = self.filter.patterns.iter().map(|(field, text)| (field, text)).chain(compared);
        let (wanted, text) = (wanted.filter(|it| it.0 == name), composed(value.text()));
        let is_near = |(_, it): &(_, &String)| match it.contains('*') {
            true => fits(&it.to_lowercase(), &text.to_lowercase()),
            false => (self.is_near)(it, &text),
        };
        match wanted.clone().find(is_near).filter(|_| !wanted.clone().any(|it| fits(it.1, &text))) {
            Some((_, meant)) => {
                self.typo.get_or_init(|| format!("`{name}` was `{text}`"));
                Some(Value::Text(meant))
            }
            None => Some(value),
        }
    }
}

/// How a condition reads a field.
#[derive(Clone, Debug)]
enum Use {
    Flag,
    Number,
    /// Whether it is this text.
    Equals(String),
    /// Whether it is the same as this other field.
    SameAs(String),
}

impl Use {
    fn is_typed(&self) -> bool {
        matches!(self, Self::Flag | Self::Number)
    }

    fn read(&self, value: Value<'_>, record: &impl Record) -> Option<Number> {
        match self {
            Self::Flag => value.flag().map(Number::from),
            Self::Number => value.number(),
            Self::Equals(text) => Some((composed(value.text()) == *text).into()),
            Self::SameAs(other) => {
                Some(Found::Field(value).is_same(&Found::Field(record.field(other)?)).into())
            }
        }
    }
}

/// The variables of a condition, which are named by their positions here.
#[derive(Clone, Debug, Default)]
struct Uses(Vec<(String, Use)>);

impl Uses {
    /// Gives each use of a name in `expr` a variable of its own. A bare name is read as `usage`.
    fn rename(&mut self, expr: &mut Expr, usage: Use) {
        match &mut expr.kind {
            ExprKind::Name(name) => {
                let field = std::mem::replace(name, self.0.len().to_string());
                self.0.push((field, usage));
            }
            ExprKind::Not(inner) => self.rename(inner, Use::Flag),
            ExprKind::Negate(inner) => self.rename(inner, Use::Number),
            ExprKind::Binary(Operator::And | Operator::Or, sides) => {
                sides.iter_mut().for_each(|side| self.rename(side, Use::Flag));
            }
            ExprKind::Binary(
                Operator::Compare(Comparison::Equal | Comparison::NotEqual),
                sides,
            ) => {
                self.rename_equality(sides);
            }
            ExprKind::Binary(_, sides) => {
                sides.iter_mut().for_each(|side| self.rename(side, Use::Number));
            }
            _ => {}
        }
    }

    /// `name == 'text'` becomes `variable == true`, which is false too if the field is absent.
    fn rename_equality(&mut self, sides: &mut [Expr; 2]) {
        if !matches!(sides[0].kind, ExprKind::Name(_)) {
            sides.swap(0, 1);
        }
        let [left, right] = sides;
        let usage = match (&left.kind, &right.kind) {
            (ExprKind::Name(_), ExprKind::Text(text)) => Use::Equals(text.clone()),
            (ExprKind::Name(_), ExprKind::Name(other)) => Use::SameAs(other.clone()),
            (_, ExprKind::Bool(_) | ExprKind::Not(_)) => Use::Flag,
            _ => Use::Number,
        };
        if matches!(usage, Use::Equals(_) | Use::SameAs(_)) {
            right.kind = ExprKind::Bool(true);
        }
        self.rename(right, usage.clone());
        self.rename(left, usage);
    }
}

/// A name in lower case, without the separators between its words. A number keeps its marks.
fn letters(name: &str) -> impl Iterator<Item = char> {
    let is_word = name.starts_with(char::is_alphabetic) && name.ends_with(char::is_alphanumeric);
    name.chars().filter(move |&c| !is_word || c.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// Whether two names differ at most in letter case and punctuation.
pub(super) fn is_restyled(one: &str, other: &str) -> bool {
    letters(one).eq(letters(other))
}

/// Whether they differ at most in that and in one typing error. Names that differ in a number or in
/// their first letter, such as `Phase1` and `Phase2` or `Ack` and `Nack`, are meant to.
pub(super) fn is_typo(one: &str, other: &str) -> bool {
    const LENGTHS: std::ops::Range<usize> = 3..128;
    if letters(one).next() != letters(other).next() {
        return false;
    }
    let [one, other] = [one, other].map(|name| String::from_iter(letters(name)));
    let digits = |name: &str| name.replace(|c: char| !c.is_numeric(), "");
    one == other
        || LENGTHS.contains(&one.chars().count().max(other.chars().count()))
            && digits(&one) == digits(&other)
            && strsim::osa_distance(&one, &other) == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typing_errors_are_near_misses_and_other_words_are_not() {
        for (one, other) in [("trip", "Trip"), ("Tirp", "Trip"), ("meter_values", "MeterValue")] {
            assert!(is_typo(one, other), "{one}");
        }
        for (one, other) in [
            ("+", "-"),
            ("-1", "1"),
            ("Nack", "Ack"),
            ("SwitchOn", "SwitchOff"),
            ("Bid", "BidRsp"),
            ("Start", "Stop"),
            ("A", "B"),
            ("L1Trip", "L2Trip"),
        ] {
            assert!(!is_typo(one, other), "{one}");
        }
    }
}
