//! The `[[event]]` and `[[sample]]` entries of a mapping: what each gives, which mappings of logs
//! read in the same way, and the queries over sites that say where.

use std::ops::Range;
use std::{fmt, iter};

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::{Table, Text, Value, entries};
use gridwitness_sim_core::observe::{Site, SiteKind};
use gridwitness_sim_core::{Diagnostic, Source};

use super::closure::Closure;
use super::style::Styles;
use crate::automaton::{Direction, Event, EventId};
use crate::specification::Specification;
use crate::wildcard::fits;

/// Something that a check can be given, and where it is found.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) subject: Subject,
    pub(super) locator: Locator,
    /// Fields of an event's message, each with the expression that gives it.
    pub(super) values: Vec<[Text; 2]>,
    pub(super) span: Range<usize>,
}

/// What an entry gives.
#[derive(Clone, Debug)]
pub(crate) enum Subject {
    /// With the spans of its component and of its interaction.
    Event(Event, [Range<usize>; 2]),
    Sample {
        name: String,
        value: Text,
    },
}

/// The same, in the numbers of one specification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Event(EventId),
    /// A position in [`Specification::values`].
    Sample(usize),
}

impl Subject {
    /// Reads the keys that every `[[event]]` has. One with both ends is refused at `conflict`.
    pub(crate) fn read_event(
        table: &Table<'_>,
        [send, receive, component]: [Option<Value<'_>>; 3],
        conflict: Range<usize>,
    ) -> Result<Self, Diagnostic> {
        let (direction, interaction) = match (send, receive) {
            (Some(interaction), None) => (Direction::Send, interaction.composed_text()?),
            (None, Some(interaction)) => (Direction::Receive, interaction.composed_text()?),
            (None, None) => return Err(table.missing("send` or `receive", r#"send = "Bid""#)),
            (Some(_), Some(_)) => {
                let message = "an event cannot be both a `send` and a `receive`";
                return Err(table
                    .source
                    .error(conflict, message)
                    .help("give each its own [[event]]"));
            }
        };
        let missing = || table.missing("component", r#"component = "Controller""#);
        let component = component.ok_or_else(missing)?.composed_text()?;
        let event = Event { direction, component: component.text, interaction: interaction.text };
        Ok(Self::Event(event, [component.span, interaction.span]))
    }

    /// Reads the keys that every `[[sample]]` has.
    pub(crate) fn read_sample(
        table: &Table<'_>,
        [name, value]: [Option<Value<'_>>; 2],
    ) -> Result<Self, Diagnostic> {
        let name =
            name.ok_or_else(|| table.missing("name", r#"name = "price""#))?.composed_text()?;
        let value = value.map(Value::composed_text).transpose()?.unwrap_or_else(|| name.clone());
        Ok(Self::Sample { name: name.text, value })
    }

    pub(crate) fn event(&self) -> Option<&Event> {
        if let Self::Event(event, _) = self { Some(event) } else { None }
    }

    /// What it is to `specification`, if that speaks of it.
    pub(crate) fn target(&self, specification: &Specification) -> Option<Target> {
        match self {
            Self::Event(Event { direction, component, interaction }, _) => {
                specification.find_event(*direction, component, interaction).map(Target::Event)
            }
            Self::Sample { name, .. } => specification.value_index(name).map(Target::Sample),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Locator {
    /// One step, or a sequence.
    Steps(Vec<Step>),
    Closure(Closure),
    /// Nowhere, on purpose.
    Hidden,
}

impl Entry {
    pub(super) fn event(table: Table<'_>, styles: &Styles) -> Result<Self, Diagnostic> {
        let [site, style, sequence, when, fields, thread] = Step::KEYS;
        let keys = [
            "send",
            "receive",
            "component",
            "hidden",
            "values",
            site,
            style,
            sequence,
            when,
            fields,
            thread,
        ];
        let [send, receive, component, hidden, values, locator @ ..] = table.take(keys)?;
        let conflict = receive.as_ref().map_or(0..0, Value::span);
        let subject = Subject::read_event(&table, [send, receive, component], conflict)?;
        let locator = if hidden.map(Value::flag).transpose()? != Some(true) {
            Locator::Steps(Step::read(&table, locator, styles)?)
        } else if let Some(needless) = locator.iter().chain([&values]).flatten().next() {
            let error = table.source.error(needless.span(), "a hidden event is found nowhere");
            return Err(error.help("remove either this or `hidden = true`"));
        } else {
            Locator::Hidden
        };
        Ok(Self { subject, locator, values: read_values(values)?, span: table.span })
    }

    pub(super) fn sample(table: Table<'_>, styles: &Styles) -> Result<Self, Diagnostic> {
        let [site, style, sequence, when, fields, _] = Step::KEYS;
        let [name, value, site, style, sequence, when, fields] =
            table.take(["name", "value", site, style, sequence, when, fields])?;
        let subject = Subject::read_sample(&table, [name, value])?;
        let steps = Step::read(&table, [site, style, sequence, when, fields, None], styles)?;
        Ok(Self { subject, locator: Locator::Steps(steps), values: Vec::new(), span: table.span })
    }
}

/// Reads `values = { tx = "id" }`, or any other table of texts by name.
pub(crate) fn read_values(table: Option<Value<'_>>) -> Result<Vec<[Text; 2]>, Diagnostic> {
    let pair = |(name, text): (Text, Value<'_>)| Ok([name.composed(), text.composed_text()?]);
    entries(table)?.into_iter().map(pair).collect()
}

/// As in `send Bid of Controller` or `sample price`.
impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Event(event, _) => write!(f, "{event} of {}", event.component),
            Self::Sample { name, .. } => write!(f, "sample {name}"),
        }
    }
}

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
        Ok(Self { parts: read_values(fields)?, thread: thread.map(Value::text).transpose()? })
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

/// Something that a query can ask of a site.
struct Fact {
    key: &'static str,
    of: fn(&Site) -> Option<&'static str>,
}

/// In the order in which a query that matches nothing is narrowed, to find the pattern at fault.
const FACTS: [Fact; 4] = [
    Fact { key: "type", of: |site| Some(site.type_name) },
    Fact { key: "method", of: |site| Some(site.method) },
    Fact { key: "kind", of: |site| Some(site.kind.name()) },
    Fact { key: "caller", of: |site| site.caller },
];

/// A pattern for some of the [`FACTS`], and for the names of fields that a site must have.
#[derive(Clone, Debug)]
pub(super) struct Query {
    patterns: [Option<Text>; FACTS.len()],
    pub(super) fields: Vec<Text>,
    pub(super) span: Range<usize>,
}

impl Query {
    pub(super) fn named(type_name: Text, method: Text) -> Self {
        Self {
            patterns: [Some(type_name), Some(method), None, None],
            fields: Vec::new(),
            span: 0..0,
        }
    }

    pub(super) fn read(table: Table<'_>) -> Result<Self, Diagnostic> {
        let [type_name, method, kind, caller] = FACTS.map(|fact| fact.key);
        let [facts @ .., fields] = table.take([type_name, method, kind, caller, "fields"])?;
        let mut patterns = [const { None }; FACTS.len()];
        for (pattern, value) in patterns.iter_mut().zip(facts) {
            *pattern = value.map(Value::text).transpose()?;
        }
        let fields = fields.map(|fields| fields.list(r#"fields = ["outbox"]"#, Value::text));
        Ok(Self { patterns, fields: fields.transpose()?.unwrap_or_default(), span: table.span })
    }

    /// Every pattern, for a style to fill in.
    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut Text> {
        self.patterns.iter_mut().flatten().chain(&mut self.fields)
    }

    fn check_kind(&self, source: &Source) -> Result<(), Diagnostic> {
        let kinds = SiteKind::ALL.map(SiteKind::name);
        match &self.patterns {
            [_, _, Some(Text { text, span }), _] if !kinds.iter().any(|kind| fits(text, kind)) => {
                let error = source.error(span.clone(), format!("unknown kind of site `{text}`"));
                Err(error.help(suggest(text, kinds)))
            }
            _ => Ok(()),
        }
    }

    /// The sites that match, each with its position in `sites`.
    pub(super) fn select<'a>(
        &self,
        sites: &'a [Site],
        source: &Source,
    ) -> Result<Vec<(usize, &'a Site)>, Diagnostic> {
        self.check_kind(source)?;
        let mut matches = Vec::from_iter(sites.iter().enumerate());
        let mut narrowed = Vec::new();
        let mut narrow =
            |key, Text { text, span }: &Text, of: &dyn Fn(&Site) -> Vec<&'static str>| {
                let mut known = Vec::from_iter(matches.iter().flat_map(|(_, site)| of(site)));
                matches.retain(|(_, site)| of(site).iter().any(|name| fits(text, name)));
                narrowed.push(format!("{key} `{text}`"));
                if !matches.is_empty() {
                    return Ok(());
                }
                known.retain(|name| !name.is_empty());
                known.sort_unstable();
                known.dedup();
                let message = format!("no site has {}", narrowed.join(" and "));
                Err(source.error(span.clone(), message).help(suggest(text, known)))
            };
        for (Fact { key, of }, pattern) in FACTS.iter().zip(&self.patterns) {
            let Some(pattern) = pattern else { continue };
            narrow(*key, pattern, &|site| vec![of(site).unwrap_or_default()])?;
        }
        for pattern in &self.fields {
            narrow("field", pattern, &|site| site.fields.iter().map(|field| field.name).collect())?;
        }
        if matches.is_empty() {
            let error = source.error(self.span.clone(), "there is no site to match");
            return Err(error.help("expose the sites before making the check"));
        }
        Ok(matches)
    }
}
