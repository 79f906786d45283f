//! Which records an entry of a mapping is for: its `match` and its `when`.
//!
//! A log declares no types, so each use of a name in a condition says how to read the field: as
//! text beside a string, as a boolean where one is needed, and otherwise as a number.

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::observe::{FieldKind, FieldValue, Word};

use super::{Record, Value};
use crate::expr::{Comparison, Condition, Expr, ExprKind, Operator, Scope};
use crate::mapping::table::{self, Table};

/// The most uses of names in one condition, so that their values fit on the stack.
const MAX_USES: usize = 32;

#[derive(Clone, Debug, Default)]
pub(super) struct Filter {
    /// Fields, each with a pattern in which `*` stands for any text.
    patterns: Vec<(String, String)>,
    uses: Uses,
    condition: Condition,
}

impl Filter {
    pub(super) fn read(
        entry: &Table<'_>,
        patterns: Option<table::Value<'_>>,
        when: Option<table::Value<'_>>,
    ) -> Result<Self, Diagnostic> {
        let mut filter = Self::default();
        if let Some(patterns) = patterns {
            for (field, pattern) in patterns.table()?.entries() {
                filter.patterns.push((field.text, pattern.text()?.text));
            }
        }
        let Some(when) = when.map(table::Value::text).transpose()? else { return Ok(filter) };
        let compiled = Expr::parse(&when.text).and_then(|mut expr| {
            filter.uses.rename(&mut expr, Use::Flag);
            Condition::compile(&expr, &filter.uses)
        });
        filter.condition =
            compiled.map_err(|error| error.locate(entry.source, when.span.clone(), &when.text))?;
        if filter.uses.0.len() > MAX_USES {
            let message = format!("a condition can read at most {MAX_USES} fields");
            return Err(entry.source.error(when.span, message).help("split it into two entries"));
        }
        Ok(filter)
    }

    pub(super) fn accepts(&self, record: &impl Record) -> bool {
        let is_met = |(field, pattern): &(String, String)| {
            record.field(field).is_some_and(|value| fits(pattern, &value.text()))
        };
        self.patterns.iter().all(is_met) && self.holds(record)
    }

    fn holds(&self, record: &impl Record) -> bool {
        let mut words = [Word::ABSENT; MAX_USES];
        for (word, (field, usage)) in words.iter_mut().zip(&self.uses.0) {
            *word = record.field(field).map_or(Word::ABSENT, |value| usage.read(value, record));
        }
        self.condition.holds(&words)
    }
}

/// Whether `text` fits `pattern`, in which `*` stands for any text.
pub(super) fn fits(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split(['*']);
    let rest = text.strip_prefix(pieces.next().unwrap_or_default());
    let Some(last) = pieces.next_back() else { return rest == Some("") };
    let between = rest.and_then(|rest| rest.strip_suffix(last));
    between
        .and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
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
    fn read(&self, value: Value<'_>, record: &impl Record) -> Word {
        match self {
            Self::Flag => value.flag().word(),
            Self::Number => value.number().word(),
            Self::Equals(text) => (value.text() == *text).word(),
            Self::SameAs(other) => record.field(other).map(|other| same(value, other)).word(),
        }
    }
}

/// `1.0` is `1`, but long ids must not pass through a float.
fn same(left: Value<'_>, right: Value<'_>) -> bool {
    left.text() == right.text()
        || left.number().is_some_and(|n| n.abs() < EXACT as f64 && Some(n) == right.number())
}

/// The first integer that a float may confuse with its neighbour.
const EXACT: u64 = 1 << 53;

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
            (ExprKind::Name(_), ExprKind::Integer(id)) if id.unsigned_abs() >= EXACT => {
                Use::Equals(id.to_string())
            }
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

impl Scope for Uses {
    fn variable(&self, name: &str) -> Result<(usize, FieldKind), String> {
        let position = name.parse::<usize>().map_err(|_| "name a field of the log")?;
        let is_number = matches!(self.0[position].1, Use::Number);
        Ok((position, if is_number { FieldKind::Number } else { FieldKind::Bool }))
    }

    fn host(&self, _: &str) -> Result<Word, String> {
        Err("compare a string with a field".to_owned())
    }
}
