//! Each case's row, the one table that all shards' rows make, and its overview.

use std::io;

use gridwitness_verifier::Verdict;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::journal::{self, Index};
use super::{Axis, Case, Journal, Sweep};
use crate::output::{Cell, Folder, Kind};
use crate::report::PAGE;
use crate::simulation::Application;

const DOCUMENT: &str = Kind::Sweep.mark();
const TABLE: &str = "sweep.csv";
/// The version of the layout of `sweep.json`.
const FORMAT: u32 = 1;
/// The columns that end each row.
const LAST: [&str; 2] = ["warnings", "digest"];
/// The most errors, and the most warnings, in an overview. The table has them all.
const LISTED: usize = 10;

/// How far a sweep has come, over all its shards. It serialises as `sweep.json`.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Overview {
    /// The version of this layout.
    pub(crate) format: u32,
    /// The scenario's name.
    pub(crate) scenario: String,
    /// Its application, if it names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) application: Option<String>,
    /// The command that repeats it.
    pub(crate) command: String,
    /// The settings that it varies.
    pub(crate) axes: Vec<Axis>,
    /// The seeds of each point of the grid.
    pub(crate) seeds: Vec<u64>,
    /// How many cases there are.
    pub(crate) cases: usize,
    /// How many of them have a row, whether or not they failed.
    pub(crate) finished: usize,
    /// How many of those failed.
    pub(crate) failed: usize,
    /// The weightiest verdict of the others.
    pub(crate) verdict: Verdict,
    /// How many cases had each verdict.
    pub(crate) verdicts: IndexMap<String, usize>,
    /// The first errors, each with the number of cases that had it.
    pub(crate) errors: IndexMap<String, usize>,
    /// The same of the warnings.
    pub(crate) warnings: IndexMap<String, usize>,
    /// Each case's verdict and count of violations; none if it failed or is not finished.
    #[serde(skip)]
    pub(crate) outcomes: Vec<Option<(Verdict, u64)>>,
}

impl Overview {
    fn add(&mut self, row: &Row) {
        let note = |notes: &mut IndexMap<String, usize>, text: &str| {
            if !text.is_empty() && (notes.len() < LISTED || notes.contains_key(text)) {
                *notes.entry(text.to_owned()).or_default() += 1;
            }
        };
        self.finished += 1;
        if let Some(error) = row.error() {
            self.failed += 1;
            note(&mut self.errors, error);
        }
        if let Some(verdict) = row.verdict() {
            self.verdict = Verdict::combine([self.verdict, verdict]);
            note(&mut self.verdicts, &verdict.to_string());
        }
        note(&mut self.warnings, row.text("warnings").unwrap_or_default());
        if let Some(outcome) = row.case().and_then(|case| self.outcomes.get_mut(case)) {
            *outcome = row.verdict().zip(row.0.get("violated").and_then(Value::as_u64));
        }
    }
}

pub(super) fn check_free(folder: &Folder) -> io::Result<()> {
    [DOCUMENT, TABLE, PAGE].into_iter().try_for_each(|name| folder.check_free(name))
}

impl Journal {
    /// Counts the rows of all shards. If every case has one, stages `sweep.csv` and `sweep.json`
    /// and hands the folder to `commit`, while other shards wait.
    pub(crate) fn merge<A: Application, E: From<io::Error>>(
        &self,
        sweep: &Sweep<A>,
        command: &str,
        commit: impl FnOnce(Folder) -> Result<(), E>,
    ) -> Result<Overview, E> {
        let _gate = journal::gate(&self.out)?;
        let (index, cases) = (self.index()?, sweep.cases().len());
        let mut overview = Overview {
            format: FORMAT,
            scenario: sweep.scenario_name().to_owned(),
            application: sweep.application(),
            command: command.to_owned(),
            axes: sweep.axes().to_vec(),
            seeds: sweep.seeds().to_vec(),
            cases,
            finished: 0,
            failed: 0,
            verdict: Verdict::Unchecked,
            verdicts: IndexMap::new(),
            errors: IndexMap::new(),
            warnings: IndexMap::new(),
            outcomes: vec![None; cases],
        };
        // Cases need not have the same columns: an axis may add a fault or a feeder.
        let mut columns = IndexSet::new();
        for row in index.rows() {
            let row = row?;
            overview.add(&row);
            columns.extend(row.0.into_iter().map(|(name, _)| name));
        }
        if overview.finished == cases {
            columns.extend(["verdict", "held", "violated", "pending"].map(String::from));
            let names = columns.iter().map(String::as_str).filter(|name| !LAST.contains(name));
            let mut folder = Folder::create_for(Kind::Sweep, &self.out)?;
            write(&index, &Vec::from_iter(names.chain(LAST)), &mut folder)?;
            folder.write_json(DOCUMENT, &overview)?;
            commit(folder)?;
        }
        Ok(overview)
    }
}

fn write(index: &Index, columns: &[&str], folder: &mut Folder) -> io::Result<()> {
    let mut table = folder.table(TABLE, columns)?;
    for row in index.rows() {
        let row = row?;
        table.row(&Vec::from_iter(columns.iter().map(|&name| cell(row.0.get(name)))))?;
    }
    table.close()
}

fn cell(value: Option<&Value>) -> Cell<'_> {
    match value {
        None | Some(Value::Null) => Cell::Text(&""),
        // An axis's negative number is no formula, and must stay a number.
        Some(Value::String(text)) => match text.parse::<f64>() {
            Ok(number) if text.starts_with(['-', '+']) && number.is_finite() => {
                Cell::Number(number)
            }
            _ => Cell::Text(text),
        },
        // A seed may not fit a float.
        Some(Value::Number(number)) if !number.is_u64() => {
            Cell::Number(number.as_f64().unwrap_or(f64::NAN))
        }
        Some(other) => Cell::Text(other),
    }
}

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
