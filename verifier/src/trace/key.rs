//! Where each part of an instance's key comes from: a field, a window of time, or the key of an
//! earlier send that has the same id.
//!
//! A reply whose id is that of another request in the log is ignored, even if no entry is for that
//! request. A sample is for any value of a part that is a window or a link, or whose field its line
//! lacks.
//!
//! If partial instances are skipped, a line near the start of the log may have an id that no
//! earlier line gave.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::{self, Text};
use gridwitness_sim_core::table::Sheet;
use gridwitness_sim_core::{Diagnostic, Duration, SimTime, Source, composed};
use rustc_hash::FxHashMap;

use super::interner::WIDTH;
use super::{Record, Value};
use crate::mapping::{ANY, FEWER_PARTS};
use crate::monitor::Round;

/// One part of one record's key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part<'a> {
    Any,
    /// A whole number, which needs no name kept for it.
    Count(u64),
    Name(Cow<'a, str>),
}

impl<'a> Part<'a> {
    /// A count has at most this many digits, which keeps it apart from every other word.
    const DIGITS: u32 = 18;

    pub(super) fn of(value: Value<'a>) -> Self {
        if let Value::Integer(count @ 0..) = value
            && count < 10i64.pow(Self::DIGITS)
        {
            return Self::Count(count as u64);
        }
        let text = value.text();
        let is_plain = matches!(text.as_bytes(), b"0" | [b'1'..=b'9', ..]);
        match (is_plain && text.len() <= Self::DIGITS as usize).then(|| text.parse()) {
            Some(Ok(count)) => Self::Count(count),
            _ => Self::Name(composed(text)),
        }
    }

    /// For text in which `*` is the wildcard.
    pub(super) fn written(text: &'a str) -> Self {
        if text == ANY { Self::Any } else { Self::of(Value::Text(text)) }
    }

    pub(super) fn owned(&self) -> Part<'static> {
        match self {
            Self::Any => Part::Any,
            Self::Count(count) => Part::Count(*count),
            Self::Name(name) => Part::Name(name.to_string().into()),
        }
    }
}

/// Puts the parts of `instance` in `parts`, and counts them.
pub(super) fn split<'a>(
    instance: &'a str,
    parts: &mut [Part<'a>; WIDTH],
) -> Result<usize, Diagnostic> {
    let mut count = 0;
    for text in instance.split(['/']) {
        *parts.get_mut(count).ok_or_else(too_many_parts)? = Part::written(text.trim());
        count += 1;
    }
    Ok(count)
}

#[cold]
pub(super) fn too_many_parts() -> Diagnostic {
    Diagnostic::new(format!("an instance can have at most {WIDTH} parts")).help(FEWER_PARTS)
}

/// Spans of time that follow each other, numbered from `offset`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Windows {
    length: Duration,
    offset: Duration,
}

impl Windows {
    fn number_at(self, at: SimTime) -> i64 {
        let since = i128::from(at.as_nanos()) - i128::from(self.offset.as_nanos());
        since.div_euclid(self.length.as_nanos().into()) as i64
    }

    /// The first that begins no earlier than `at`, for keys that have its number in `word`.
    pub(super) fn first_whole(self, word: usize, at: SimTime) -> Round {
        let start = SimTime::ZERO + self.offset;
        let number = (at - start).as_nanos().div_ceil(self.length.as_nanos());
        Round {
            word,
            number,
            ends: start + self.length * number.saturating_add(1),
            length: self.length,
        }
    }
}

/// The fields that together tell one request from the others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct IdFields(pub(super) Vec<String>);

impl IdFields {
    /// A name, or a list of them.
    pub(super) fn read(value: document::Value<'_>, source: &Source) -> Result<Self, Diagnostic> {
        const EXAMPLE: &str = r#""uid" or ["peer", "uid"]"#;
        let name = |it: document::Value<'_>| Ok::<_, Diagnostic>(it.composed_text()?.text);
        let span = value.span();
        let names = if value.is_list() { value.list(EXAMPLE, name)? } else { vec![name(value)?] };
        if names.is_empty() {
            return Err(source.error(span, "an id needs a field").help(format!("write {EXAMPLE}")));
        }
        Ok(Self(names))
    }

    pub(super) fn of<'a>(&self, record: &'a impl Record) -> Result<Part<'a>, Diagnostic> {
        if let [only] = &self.0[..] {
            return required(record, only).map(Part::of);
        }
        let texts = self.0.iter().map(|field| Ok(composed(required(record, field)?.text())));
        Ok(Part::Name(texts.collect::<Result<Vec<_>, Diagnostic>>()?.join("\0").into()))
    }
}

type Lookup = FxHashMap<String, String>;

/// How an entry finds one part.
#[derive(Clone, Debug)]
pub(super) enum PartSource {
    Any,
    Field {
        name: String,
        lookup: Option<Arc<Lookup>>,
        otherwise: Otherwise,
        /// Whether a record without the field is for every instance, whatever `otherwise` says.
        is_optional: bool,
    },
    Window(Windows),
    /// As in the send of `of`, or of the entry's own interaction, whose id is in the fields `id`.
    Link {
        id: IdFields,
        span: Range<usize>,
        of: Option<Text>,
    },
}

/// What to do when a field is missing, or is not in its lookup table.
#[derive(Clone, Copy, Debug)]
pub(super) enum Otherwise {
    Refuse,
    Skip,
    Any,
}

/// Why a record has no key.
pub(super) enum NoKey {
    Skipped,
    Unlinked,
    Refused(Diagnostic),
}

impl PartSource {
    pub(super) fn field(name: &str) -> Self {
        match name {
            ANY => Self::Any,
            _ => Self::Field {
                name: composed(name).into(),
                lookup: None,
                otherwise: Otherwise::Refuse,
                is_optional: false,
            },
        }
    }

    pub(super) fn read(value: document::Value<'_>) -> Result<Self, Diagnostic> {
        if value.is_text() {
            return Ok(Self::field(&value.text()?.text));
        }
        let table = value.table()?;
        let has = |key| table.entries().any(|(own, _)| own.text == key);
        if has("window") {
            let [length, offset] = table.take(["window", "offset"])?;
            let read = |value: Option<_>| value.map(|v| duration(v, table.source)).transpose();
            let (length, offset) = (read(length)?.unwrap_or_default(), read(offset)?);
            if length == Duration::ZERO {
                let error = table.source.error(table.span, "a window must be longer than zero");
                return Err(error.help("give the length of a round, as in \"5min\""));
            }
            return Ok(Self::Window(Windows { length, offset: offset.unwrap_or_default() }));
        }
        if has("link")
            && let [Some(field), of] = table.take(["link", "of"])?
        {
            let of = of.map(document::Value::composed_text).transpose()?;
            return Ok(Self::Link {
                span: field.span(),
                id: IdFields::read(field, table.source)?,
                of,
            });
        }
        let [field, lookup, otherwise, ..] =
            table.take(["field", "lookup", "otherwise", "window", "link"])?;
        let field = field.ok_or_else(|| table.missing("field", r#"field = "address""#))?;
        let otherwise = match otherwise.map(document::Value::text).transpose()? {
            None => Otherwise::Refuse,
            Some(choice) if choice.text == "skip" => Otherwise::Skip,
            Some(choice) if choice.text == ANY => Otherwise::Any,
            Some(Text { text, span }) => {
                let error = table.source.error(span, format!("`otherwise` cannot be `{text}`"));
                return Err(error.help(suggest(&text, ["skip", ANY])));
            }
        };
        let lookup = lookup.map(|lookup| read_lookup(lookup, table.source)).transpose()?;
        Ok(Self::Field {
            name: field.composed_text()?.text,
            lookup: lookup.map(Arc::new),
            otherwise,
            is_optional: false,
        })
    }

    /// What a sample makes of it: the same part if its record has the field, and otherwise any.
    pub(super) fn if_present(&self) -> Self {
        match self.clone() {
            Self::Field { name, lookup, otherwise, .. } => {
                Self::Field { name, lookup, otherwise, is_optional: true }
            }
            Self::Any | Self::Window(_) | Self::Link { .. } => Self::Any,
        }
    }

    /// The names of the fields that it reads.
    pub(super) fn fields_read(&self) -> &[String] {
        match self {
            Self::Field { name, .. } => std::slice::from_ref(name),
            Self::Link { id, .. } => &id.0,
            Self::Any | Self::Window(_) => &[],
        }
    }

    /// The part at `position` of the key of `record`. `linked` is the interaction of a link.
    pub(super) fn part<'a>(
        &'a self,
        (position, linked): (usize, usize),
        at: SimTime,
        record: &'a impl Record,
        links: &Links,
    ) -> Result<Part<'a>, NoKey> {
        match self {
            Self::Any => Ok(Part::Any),
            Self::Window(windows) => Ok(Part::of(Value::Integer(windows.number_at(at)))),
            Self::Link { id, of, .. } => {
                let id = id.of(record).map_err(NoKey::Refused)?;
                match links.find(linked, &id) {
                    Some(key) => Ok(key[position].clone()),
                    None if links.knows(&id, of.is_some()) => Err(NoKey::Skipped),
                    None => Err(NoKey::Unlinked),
                }
            }
            Self::Field { name, is_optional: true, .. } if record.field(name).is_none() => {
                Ok(Part::Any)
            }
            Self::Field { name, lookup, otherwise, .. } => {
                let value = record.field(name);
                let part = value.and_then(|value| match lookup {
                    Some(lookup) => {
                        lookup.get(&*composed(value.text())).map(|found| Part::written(found))
                    }
                    None => Some(Part::of(value)),
                });
                match (part, otherwise) {
                    (Some(part), _) => Ok(part),
                    (None, Otherwise::Any) => Ok(Part::Any),
                    (None, Otherwise::Skip) => Err(NoKey::Skipped),
                    (None, Otherwise::Refuse) => Err(NoKey::Refused(no_part(record, name))),
                }
            }
        }
    }
}

#[cold]
fn no_part(record: &impl Record, field: &str) -> Diagnostic {
    let message = match record.field(field) {
        Some(value) => format!("the lookup table for `{field}` has no `{value}`"),
        None => (record.why_absent(field))
            .unwrap_or_else(|| format!("there is no field `{field}` to tell the instance")),
    };
    Diagnostic::new(message).help(format!(
        "correct the mapping's `fields`, or give {{ field = \"{field}\", otherwise = \"skip\" }}"
    ))
}

/// A field that an entry which matched `record` has to read.
pub(super) fn required<'a>(record: &'a impl Record, field: &str) -> Result<Value<'a>, Diagnostic> {
    record.field(field).ok_or_else(|| {
        let plain = || format!("there is no field `{field}`, which the mapping reads");
        Diagnostic::new(record.why_absent(field).unwrap_or_else(plain))
            .help("correct the name, or narrow the entry with `match` or `when`")
    })
}

pub(super) fn duration(
    value: document::Value<'_>,
    source: &Source,
) -> Result<Duration, Diagnostic> {
    let Text { text, span } = value.text()?;
    text.parse::<Duration>().map_err(|error| source.error(span, error.to_string()))
}

/// An inline table, or the first two columns of a CSV file, whose heading is a harmless entry.
fn read_lookup(value: document::Value<'_>, mapping: &Source) -> Result<Lookup, Diagnostic> {
    if !value.is_text() {
        let table = value.table()?;
        let entries = table.entries().map(|(key, value)| (composed(key.text).into(), value));
        return entries.map(|(key, value)| Ok((key, value.composed_text()?.text))).collect();
    }
    let Text { text, span } = value.text()?;
    let path = Path::new(mapping.name()).with_file_name(text);
    let file = Source::read(&path).map_err(|error| match error.place() {
        Some(_) => error,
        None => error.at(mapping, span),
    })?;
    let mut lookup = Lookup::default();
    for row in Sheet::read(&file)?.rows() {
        let (cell, value) = (row.cell(0), row.cell(1).text());
        if cell.is_empty() || value.is_empty() {
            continue;
        }
        let key = cell.text();
        if let Some(other) =
            lookup.insert(key.to_string(), value.to_string()).filter(|it| *it != value)
        {
            let message = format!("`{key}` is both `{other}` and `{value}`");
            return Err(cell.error(message).help("remove one of the rows"));
        }
    }
    Ok(lookup)
}

/// The most ids in a generation.
const GENERATION: usize = 500_000;

/// By interaction and id: the key, and whether a reply has come.
type Sends = FxHashMap<(usize, Part<'static>), (Box<[Part<'static>]>, bool)>;

/// Two generations: when the newer is `lifetime` old or full, the older is forgotten.
#[derive(Debug, Default)]
pub(super) struct Links {
    lifetime: Duration,
    since: SimTime,
    /// How many interactions have ids.
    interactions: usize,
    newer: Sends,
    older: Sends,
}

impl Links {
    pub(super) fn new(lifetime: Duration, interactions: usize) -> Self {
        Self { lifetime, interactions, ..Self::default() }
    }

    pub(super) fn add(&mut self, at: SimTime, interaction: usize, id: &Part<'_>, key: &[Part<'_>]) {
        if at - self.since > self.lifetime || self.newer.len() >= GENERATION {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
            self.since = at;
        }
        self.newer
            .insert((interaction, id.owned()), (key.iter().map(Part::owned).collect(), false));
    }

    /// Keeps the id of a message that no entry is for, so that its reply is no surprise. A request
    /// that has been answered gives its id up to it.
    pub(super) fn add_unmapped(&mut self, at: SimTime, id: &Part<'_>) {
        for request in (0..self.interactions).map(|interaction| (interaction, id.owned())) {
            for sends in [&mut self.newer, &mut self.older] {
                if sends.get(&request).is_some_and(|&(_, is_answered)| is_answered) {
                    sends.remove(&request);
                }
            }
        }
        self.add(at, self.interactions, id, &[]);
    }

    pub(super) fn mark_answered(&mut self, interaction: usize, id: &Part<'_>) {
        let id = (interaction, id.owned());
        let request = self.newer.get_mut(&id).or(self.older.get_mut(&id));
        request.into_iter().for_each(|(_, is_answered)| *is_answered = true);
    }

    /// Whether `id` is that of any send: of one that an entry is for, or else of an `unmapped` one.
    fn knows(&self, id: &Part<'_>, unmapped: bool) -> bool {
        (0..self.interactions + usize::from(unmapped)).any(|it| self.find(it, id).is_some())
    }

    pub(super) fn find(&self, interaction: usize, id: &Part<'_>) -> Option<&[Part<'static>]> {
        let id = (interaction, id.owned());
        self.newer.get(&id).or_else(|| self.older.get(&id)).map(|(key, _)| &**key)
    }
}
