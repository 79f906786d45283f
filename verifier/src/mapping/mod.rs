//! Mappings: which sites of the code are which events of a diagram.

mod mapper;
mod query;
mod resolve;
mod table;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Source};

use crate::automaton::Direction;
use crate::expr::Expr;
pub(crate) use mapper::{Legend, Mapper};
use query::Query;
use table::{Table, Text, Value};

/// A mapping file, read but not yet resolved against the sites of a run.
#[derive(Clone, Debug)]
pub struct Mapping {
    source: Source,
    /// The names of the key's parts.
    parts: Vec<Text>,
    entries: Vec<Entry>,
}

/// One `[[event]]`.
#[derive(Clone, Debug)]
struct Entry {
    direction: Direction,
    interaction: Text,
    component: Text,
    query: Query,
    when: Option<(Text, Expr)>,
    /// For each part of the key, the field that holds it, or [`ANY`].
    key_fields: Vec<Text>,
    thread_field: Option<Text>,
}

/// In place of a field: the event is for every instance, whatever that part of its key.
const ANY: &str = "*";

impl Mapping {
    /// The most parts that an instance's key can have.
    pub const MAX_PARTS: usize = 8;

    /// Reads a mapping, and refuses any key that it does not know.
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        const INSTANCE: &str = r#"instance = ["home", "round"]"#;
        let file = Table::parse(source)?;
        let [instance, fields, thread, events] =
            file.take(["instance", "fields", "thread", "event"])?;
        let instance = instance.ok_or_else(|| file.missing("instance", INSTANCE))?;
        let parts = instance.list(INSTANCE, Value::text)?;
        check_parts(&parts, source)?;
        let defaults = Defaults {
            key_fields: key_fields(&parts, &parts, fields)?,
            thread_field: thread.map(Value::text).transpose()?,
            parts: &parts,
        };
        let events = events.ok_or_else(|| file.missing("event", "[[event]], for each event"))?;
        let entries = events.list("[[event]]", |event| Entry::read(event.table()?, &defaults))?;
        Ok(Self { source: source.clone(), parts, entries })
    }

    pub(crate) fn part_count(&self) -> usize {
        self.parts.len()
    }

    fn error(&self, at: &Text, message: String) -> Diagnostic {
        self.source.error(at.span.clone(), message)
    }
}

/// What the top of the file says of every entry.
struct Defaults<'a> {
    parts: &'a [Text],
    key_fields: Vec<Text>,
    thread_field: Option<Text>,
}

impl Entry {
    fn read(table: Table<'_>, defaults: &Defaults<'_>) -> Result<Self, Diagnostic> {
        const SITE: &str = r#"site = { kind = "tick", type = "Meter", method = "commit" }"#;
        let [send, receive, component, site, when, fields, thread] =
            table.take(["send", "receive", "component", "site", "when", "fields", "thread"])?;
        let (direction, interaction) = match (send, receive) {
            (Some(interaction), None) => (Direction::Send, interaction.text()?),
            (None, Some(interaction)) => (Direction::Receive, interaction.text()?),
            (None, None) => return Err(table.missing("send` or `receive", r#"send = "Bid""#)),
            (Some(_), Some(second)) => {
                let message = "an event cannot be both a `send` and a `receive`";
                let error = table.source.error(second.text()?.span, message);
                return Err(error.help("give each its own [[event]]"));
            }
        };
        let component =
            component.ok_or_else(|| table.missing("component", r#"component = "Controller""#))?;
        let site = site.ok_or_else(|| table.missing("site", SITE))?;
        let thread_field = thread.map(Value::text).transpose()?;
        Ok(Self {
            direction,
            interaction,
            component: component.text()?,
            query: Query::read(site.table()?)?,
            when: when.map(|when| condition(when.text()?, table.source)).transpose()?,
            key_fields: key_fields(defaults.parts, &defaults.key_fields, fields)?,
            thread_field: thread_field.or_else(|| defaults.thread_field.clone()),
        })
    }
}

fn check_parts(parts: &[Text], source: &Source) -> Result<(), Diagnostic> {
    if let Some(extra) = parts.get(Mapping::MAX_PARTS) {
        let message = format!("a key can have at most {} parts", Mapping::MAX_PARTS);
        let help = "keep only those that tell instances apart";
        return Err(source.error(extra.span.clone(), message).help(help));
    }
    for (position, Text { text, span }) in parts.iter().enumerate() {
        if parts[..position].iter().any(|earlier| earlier.text == *text) {
            let message = format!("the key has the part `{text}` twice");
            return Err(source.error(span.clone(), message).help("remove one"));
        }
    }
    Ok(())
}

/// The field of each of `parts`: as `inherited`, unless the table `fields` names another.
fn key_fields(
    parts: &[Text],
    inherited: &[Text],
    fields: Option<Value<'_>>,
) -> Result<Vec<Text>, Diagnostic> {
    let mut key_fields = inherited.to_vec();
    let Some(fields) = fields.map(Value::table).transpose()? else { return Ok(key_fields) };
    for (name, field) in fields.entries() {
        let position = parts.iter().position(|part| part.text == name.text).ok_or_else(|| {
            let message = format!("`{}` is not a part of `instance`", name.text);
            let help = suggest(&name.text, parts.iter().map(|part| &part.text));
            fields.source.error(name.span.clone(), message).help(help)
        })?;
        key_fields[position] = field.text()?;
    }
    Ok(key_fields)
}

fn condition(when: Text, source: &Source) -> Result<(Text, Expr), Diagnostic> {
    match Expr::parse(&when.text) {
        Ok(expr) => Ok((when, expr)),
        Err(error) => Err(error.locate(source, when.span, &when.text)),
    }
}
