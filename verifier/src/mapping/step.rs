//! Where an entry looks: at one query, or at a sequence of them.

use std::iter;

use gridwitness_sim_core::Diagnostic;

use super::query::Query;
use super::style::Styles;
use super::table::{Table, Text, Value, entries};

/// The most steps that a sequence can have.
pub(super) const MAX_STEPS: usize = 8;

/// A query, with what is asked and read at the sites that it matches.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub(super) query: Query,
    /// All must hold.
    pub(super) conditions: Vec<Text>,
    pub(super) fields: Fields,
}

/// The fields that are named for the parts of the key, and for the thread.
#[derive(Clone, Debug, Default)]
pub(super) struct Fields {
    /// Each part with its field. Of two for one part, the later wins.
    pub(super) parts: Vec<[Text; 2]>,
    pub(super) thread: Option<Text>,
}

impl Fields {
    pub(super) fn read(
        fields: Option<Value<'_>>,
        thread: Option<Value<'_>>,
    ) -> Result<Self, Diagnostic> {
        let part = |(part, field): (Text, Value<'_>)| Ok([part.composed(), field.composed_text()?]);
        Ok(Self {
            parts: entries(fields)?.into_iter().map(part).collect::<Result<_, Diagnostic>>()?,
            thread: thread.map(Value::text).transpose()?,
        })
    }

    pub(super) fn of_part(&self, part: &str) -> Option<&str> {
        self.parts.iter().rfind(|[name, _]| name.text == part).map(|[_, field]| &*field.text)
    }

    /// These, wherever `stronger` says nothing.
    fn under(&self, stronger: &Self) -> Self {
        Self {
            parts: [&self.parts[..], &stronger.parts].concat(),
            thread: stronger.thread.clone().or_else(|| self.thread.clone()),
        }
    }
}

impl Step {
    /// The keys that [`Step::read`] reads, in the order in which it takes their values.
    pub(super) const KEYS: [&str; 6] = ["site", "style", "sequence", "when", "fields", "thread"];

    /// The steps that `table` gives, from the values of its [`Step::KEYS`].
    pub(super) fn read(
        table: &Table<'_>,
        [site, style, sequence, when, fields, thread]: [Option<Value<'_>>; 6],
        styles: &Styles,
    ) -> Result<Vec<Self>, Diagnostic> {
        const SITE: &str = r#"site = { kind = "tick", type = "Meter", method = "commit" }"#;
        let own = Fields::read(fields, thread)?;
        let mut steps = match (site, style, sequence) {
            (Some(site), None, None) => {
                vec![Self {
                    query: Query::read(site.table()?)?,
                    conditions: Vec::new(),
                    fields: own,
                }]
            }
            (None, Some(style), None) => {
                let steps = styles.apply(style.table()?)?.into_iter();
                steps.map(|step| Self { fields: step.fields.under(&own), ..step }).collect()
            }
            (None, None, Some(sequence)) => {
                let steps = Self::sequence(table, sequence, styles)?.into_iter();
                steps.map(|step| Self { fields: own.under(&step.fields), ..step }).collect()
            }
            (None, None, None) => return Err(table.missing("site`, `style` or `sequence", SITE)),
            (_, Some(second), _) | (_, _, Some(second)) => {
                let message = "only one of `site`, `style` and `sequence` can be given";
                let help = "for a choice between sites, give each its own entry";
                return Err(table.source.error(second.span(), message).help(help));
            }
        };
        if let (Some(last), Some(when)) = (steps.last_mut(), when) {
            last.conditions.push(when.composed_text()?);
        }
        Ok(steps)
    }

    fn sequence(
        table: &Table<'_>,
        sequence: Value<'_>,
        styles: &Styles,
    ) -> Result<Vec<Self>, Diagnostic> {
        const EXAMPLE: &str = "sequence = [{ site = { ... } }, { site = { ... } }]";
        let span = sequence.span();
        let items = sequence.list(EXAMPLE, |item| {
            let item = item.table()?;
            Self::read(&item, item.take(Self::KEYS)?, styles)
        })?;
        let steps = items.concat();
        if !(1..=MAX_STEPS).contains(&steps.len()) {
            let message = format!("a sequence has 1 to {MAX_STEPS} steps, not {}", steps.len());
            return Err(table.source.error(span, message).help(format!("write it as {EXAMPLE}")));
        }
        Ok(steps)
    }

    /// Every text, for a style to fill in.
    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut Text> {
        let Fields { parts, thread } = &mut self.fields;
        let fields = iter::chain(parts.iter_mut().flatten(), thread);
        self.query.texts().chain(&mut self.conditions).chain(fields)
    }
}
