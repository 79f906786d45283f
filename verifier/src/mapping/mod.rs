//! Mappings: which sites of the code are which events and sampled values of a check.
//!
//! A [`Mapping`] is read from TOML, as `docs/reference/mappings.md` describes, or built from
//! closures with [`Mapping::event`], or both.
//!
//! A site gives its samples first, and then its events in the order of the file. A part of the key
//! is of one kind at every site, and is a wildcard when its field has no value. In a sample, a
//! boolean is 0 or 1, a host or a label is its name, and an absent value gives none. Text where a
//! check needs a number makes that check pending.
//!
//! In a sequence, the entry's `fields` and `thread` are defaults for every step, while its `when`
//! and the fields of its message are those of the last. Steps need not agree on a part for which
//! any has `"*"`, or on the thread if any has none. One pass takes one step, and passing the first
//! step again starts a further attempt without cancelling the earlier one.

mod closure;
mod entry;
mod mapper;
mod resolve;
mod rule;
mod style;

use std::collections::BTreeSet;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::{Table, Text, Value};
use gridwitness_sim_core::observe::Site;
use gridwitness_sim_core::{Diagnostic, Source};

use crate::expr::{Expr, ExprError};
pub use closure::{Datum, InstanceKey};
use entry::{Entry, Fields, Locator, Query, Step};
pub(crate) use entry::{Subject, Target, read_values};
pub(crate) use mapper::{Mapper, NameResolver, Output};
pub use resolve::EntryMatches;
pub(crate) use rule::FastRule;
use style::Styles;

/// A mapping, not yet resolved against the sites of a run.
#[derive(Clone, Debug)]
pub struct Mapping {
    source: Source,
    /// The names of the key's parts.
    pub(crate) parts: Vec<String>,
    /// What the top of the file says of every entry.
    fields: Fields,
    /// The samples, then the events.
    entries: Vec<Entry>,
    is_shared: bool,
}

/// In place of a field or a value: every instance, whatever that part of its key.
pub(crate) const ANY: &str = "*";
/// The field that holds an event's thread, unless the mapping names another.
const THREAD: &str = "host";

impl Mapping {
    /// The most parts that an instance's key can have.
    pub const MAX_PARTS: usize = 8;

    /// A mapping with no entries yet, whose instances have keys of these `parts`.
    pub fn new(parts: &[&str]) -> Result<Self, Diagnostic> {
        let text = format!("instance = {}", toml::Value::from(parts.to_vec()));
        Self::parse(&Source::new("Mapping::new", text))
    }

    /// Reads a mapping, and refuses any key that it does not know.
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        let file = Table::parse(source)?;
        let [instance, fields, thread, styles, events, samples] =
            file.take(["instance", "fields", "thread", "styles", "event", "sample"])?;

        let mut mapping = Self {
            source: source.clone(),
            parts: read_parts(&file, instance, "remove one")?,
            fields: Fields::read(fields, thread)?,
            entries: Vec::new(),
            is_shared: false,
        };

        mapping.check_fields(&mapping.fields)?;
        let styles = Styles::built_in()?.and(styles)?;
        // Samples come first, so that an event sees the values that its own site gives.
        if let Some(samples) = samples {
            let read = |sample: Value<'_>| Entry::sample(sample.table()?, &styles);
            mapping.entries.extend(samples.list("[[sample]]", read)?);
        }
        if let Some(events) = events {
            let read = |event: Value<'_>| Entry::event(event.table()?, &styles);
            mapping.entries.extend(events.list("[[event]]", read)?);
        }
        mapping.entries.iter().try_for_each(|entry| mapping.check_entry(entry))?;
        Ok(mapping)
    }

    /// The same mapping, for use with a diagram that covers only a part of it. Entries for other
    /// events are then passed over, where they would have been refused as typos.
    pub fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    /// Whether it is [shared](Self::shared).
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// The names of the values that it samples.
    pub fn samples(&self) -> impl Iterator<Item = &str> + Clone {
        self.entries.iter().filter_map(|entry| match &entry.subject {
            Subject::Sample { name, .. } => Some(name.as_str()),
            Subject::Event(..) => None,
        })
    }

    /// The names of the key's parts.
    pub fn parts(&self) -> &[String] {
        &self.parts
    }

    /// Adds a sample of `name` from the expression `value` at `site`. `keys` pairs parts with their
    /// fields, and every other part is a wildcard.
    pub fn add_sample(&mut self, name: &str, site: &Site, value: &str, keys: &[[&str; 2]]) {
        let text = |text: &str| Text { text: text.to_owned(), span: 0..0 };
        let field_of = |part: &str| keys.iter().find(|it| it[0] == part).map_or(ANY, |it| it[1]);
        let parts = self.parts.iter().map(|part| [text(part), text(field_of(part))]).collect();
        let step = Step {
            query: Query::named(text(site.type_name), text(site.method)),
            conditions: Vec::new(),
            fields: Fields { parts, thread: None },
        };
        let value = text(value);
        let (subject, locator) =
            (Subject::Sample { name: name.to_owned(), value }, Locator::Steps(vec![step]));
        self.entries.insert(0, Entry { subject, locator, values: Vec::new(), span: 0..0 });
    }

    /// The name of its file.
    pub fn source_name(&self) -> &str {
        self.source.name()
    }

    /// Every name that it may look up among the fields of a site.
    pub(crate) fn fields_read(&self) -> BTreeSet<String> {
        let (mut names, mut expressions) = (self.parts.clone(), Vec::new());
        let mut tables = vec![&self.fields];
        for entry in &self.entries {
            expressions.extend(entry.values.iter().map(|[_, value]| value));
            if let Subject::Sample { value, .. } = &entry.subject {
                expressions.push(value);
            }
            match &entry.locator {
                Locator::Steps(steps) => steps.iter().for_each(|step| {
                    names.extend(step.query.fields.iter().map(|field| field.text.clone()));
                    expressions.extend(&step.conditions);
                    tables.push(&step.fields);
                }),
                Locator::Closure(closure) => names.extend_from_slice(&closure.reads),
                Locator::Hidden => {}
            }
        }
        for Fields { parts, thread } in tables {
            let fields = parts.iter().map(|[_, field]| field).chain(thread);
            names.extend(fields.map(|field| field.text.clone()));
        }
        for expr in expressions.into_iter().flat_map(|text| self.expression(text)) {
            expr.each_name(&mut |name| names.push(name.to_owned()));
        }
        names.into_iter().chain([THREAD.to_owned()]).filter(|name| !name.contains(ANY)).collect()
    }

    fn check_fields(&self, fields: &Fields) -> Result<(), Diagnostic> {
        let mut named = fields.parts.iter();
        named.try_for_each(|[part, _]| find_part(&self.source, &self.parts, part).map(drop))
    }

    /// Finds what is wrong with `entry` whatever the sites, even if no check will use it.
    fn check_entry(&self, entry: &Entry) -> Result<(), Diagnostic> {
        if let Subject::Sample { value, .. } = &entry.subject {
            self.expression(value)?;
        }
        entry.values.iter().try_for_each(|[_, value]| self.expression(value).map(drop))?;
        let Locator::Steps(steps) = &entry.locator else { return Ok(()) };
        steps.iter().try_for_each(|step| {
            step.conditions.iter().try_for_each(|when| self.expression(when).map(drop))?;
            self.check_fields(&step.fields)
        })
    }

    fn expression(&self, text: &Text) -> Result<Expr, Diagnostic> {
        Expr::parse(&text.text).map_err(|error| self.locate(error, text))
    }

    /// Places a fault in the expression `text`, and quotes it if a style put it together.
    fn locate(&self, mut error: ExprError, Text { text, span }: &Text) -> Diagnostic {
        if !self.source.text()[span.clone()].contains(text) {
            error.message = format!("in `{text}`: {}", error.message);
        }
        error.locate(&self.source, span.clone(), text)
    }

    fn error(&self, at: &Text, message: String) -> Diagnostic {
        self.source.error(at.span.clone(), message)
    }
}

pub(crate) const FEWER_PARTS: &str = "keep only those that tell instances apart";

/// The parts of the key that a mapping's `instance` names. `if_repeated` is the remedy for that.
pub(crate) fn read_parts(
    file: &Table<'_>,
    instance: Option<Value<'_>>,
    if_repeated: &str,
) -> Result<Vec<String>, Diagnostic> {
    const EXAMPLE: &str = r#"instance = ["home", "round"]"#;
    let instance = instance.ok_or_else(|| file.missing("instance", EXAMPLE))?;
    let mut parts = Vec::new();
    for Text { text, span } in instance.list(EXAMPLE, Value::composed_text)? {
        let (problem, help) = if parts.len() == Mapping::MAX_PARTS {
            (format!("a key can have at most {} parts", Mapping::MAX_PARTS), FEWER_PARTS)
        } else if parts.contains(&text) {
            (format!("the key has the part `{text}` twice"), if_repeated)
        } else {
            parts.push(text);
            continue;
        };
        return Err(file.source.error(span, problem).help(help));
    }
    Ok(parts)
}

/// The position among `parts` of one that a `fields` table names.
pub(crate) fn find_part(
    source: &Source,
    parts: &[String],
    Text { text, span }: &Text,
) -> Result<usize, Diagnostic> {
    parts.iter().position(|part| part == text).ok_or_else(|| {
        let message = format!("`{text}` is not a part of `instance`");
        source.error(span.clone(), message).help(suggest(text, parts))
    })
}
