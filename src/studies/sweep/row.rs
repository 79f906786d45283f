//! What came of one case.

use gridwitness_verifier::Verdict;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Case;

/// A row of the table, by column: `case`, each axis's key, `seed`, `status` and `error`, and then,
/// unless the case failed, the scalars of its summary under their dotted names. It serialises as
/// one flat object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row(pub(crate) Map<String, Value>);

impl Row {
    pub(super) fn new(case: Case, outcome: Result<Map<String, Value>, String>) -> Self {
        let mut row = Map::from_iter([("case".to_owned(), case.case.into())]);
        row.extend(case.values.into_iter().map(|(key, value)| (key, value.into())));
        row.insert("seed".to_owned(), case.seed.into());
        row.insert("status".to_owned(), if outcome.is_ok() { "ok" } else { "failed" }.into());
        row.insert("error".to_owned(), outcome.as_ref().err().cloned().into());
        for (name, value) in outcome.unwrap_or_default() {
            // An axis may have the name of a result, as `homes` does.
            let name = if row.contains_key(&name) { format!("summary.{name}") } else { name };
            row.insert(name, value);
        }
        Self(row)
    }

    /// The number in a column such as `seed`, `violated` or `energy.peak_kw`, if it has one.
    pub fn number(&self, column: &str) -> Option<f64> {
        self.0.get(column)?.as_f64()
    }

    /// The text in a column such as `digest`, if it has any. An axis's value is always text.
    pub fn text(&self, column: &str) -> Option<&str> {
        self.0.get(column)?.as_str()
    }

    /// The case's number.
    pub(crate) fn case(&self) -> Option<usize> {
        self.0.get("case")?.as_u64()?.try_into().ok()
    }

    /// Why it failed, if it did.
    pub fn error(&self) -> Option<&str> {
        self.text("error")
    }

    /// Its verdict, unless it failed.
    pub fn verdict(&self) -> Option<Verdict> {
        Verdict::deserialize(self.0.get("verdict")?).ok()
    }
}
