//! A tester's TOML file.

use std::ops::Range;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Source};
use indexmap::IndexMap;

use super::{HALTED, Kind, Set, State, Tester};
use crate::automaton::{Direction, Event};
use crate::logic::{Formula, FormulaKind, Infix};
use crate::mapping::Mapping;
use crate::mapping::table::{Table, Text, Value, entries};

const SEQUENCE: &str = r#"["Waiter send Bill", "Customer send Pay"]"#;

impl Tester {
    /// Reads a tester's file.
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        Self::read(&Table::parse(source)?)
    }

    /// Reads a table that has a tester's keys, wherever in its file that is.
    pub fn read(table: &Table<'_>) -> Result<Self, Diagnostic> {
        let source = table.source;
        let [for_each, good, bad] = table.take(["for_each", "good", "bad"])?;
        let mut reader = Reader { source, events: IndexMap::new(), states: Vec::new() };
        for (kind, states) in [(Kind::Good, good), (Kind::Bad, bad)] {
            for (name, state) in entries(states)? {
                reader.state(kind, name, &state.table()?)?;
            }
        }
        if reader.states.is_empty() {
            let error = source.error(table.span.clone(), "this tester has no states");
            return Err(
                error.help(format!("add [good.NAME] or [bad.NAME], with sequence = {SEQUENCE}"))
            );
        }
        let span = for_each.as_ref().map_or(0..0, Value::span);
        let parts = for_each.map_or(Ok(Vec::new()), |names| parts(names, source))?;
        let Reader { events, mut states, .. } = reader;
        let (events, spans): (Vec<_>, _) = events.into_iter().unzip();
        for state in &mut states {
            state
                .sequence
                .iter_mut()
                .chain([&mut state.unless])
                .for_each(|set| widen(set, &events));
        }
        Ok(Self { source: source.clone(), parts: (parts, span), events, spans, states })
    }
}

struct Reader<'a> {
    source: &'a Source,
    events: IndexMap<Event, Range<usize>>,
    states: Vec<State>,
}

impl Reader<'_> {
    fn state(&mut self, kind: Kind, name: Text, table: &Table<'_>) -> Result<(), Diagnostic> {
        let source = self.source;
        let refuse = |span, message: &str, help: &str| Err(source.error(span, message).help(help));
        if self.states.iter().any(|state| state.name == name.text) {
            return refuse(name.span, "this state is both good and bad", "rename one");
        } else if self.states.len() == Set::CAPACITY {
            let message = format!("a tester has at most {} states", Set::CAPACITY);
            return refuse(name.span, &message, "split it into several");
        }
        let [sequence, unless, then, required] =
            table.take(["sequence", "unless", "then", "required"])?;
        let sequence =
            sequence.ok_or_else(|| table.missing("sequence", &format!("sequence = {SEQUENCE}")))?;
        let (span, steps) = (sequence.span(), texts(sequence)?);
        if !(1..HALTED.into()).contains(&steps.len()) {
            let message = format!("a sequence has from 1 to {} events", HALTED - 1);
            return refuse(span, &message, &format!("write it as {SEQUENCE}"));
        }
        if let (Kind::Bad, Some(required)) = (kind, &required) {
            return refuse(required.span(), "only a good state can be required", "remove this");
        }
        let halts = match then.map(Value::text).transpose()? {
            None => false,
            Some(Text { text, span }) => match &*text.trim().to_lowercase() {
                "reset" => false,
                "halt" => true,
                _ => {
                    let message = format!("a tester cannot `{text}`");
                    return refuse(span, &message, &suggest(&text, ["reset", "halt"]));
                }
            },
        };
        let sequence = steps.chunks(1).map(|step| self.any_of(step)).collect::<Result<_, _>>()?;
        let unless = self.any_of(&unless.map_or(Ok(Vec::new()), texts)?)?;
        let is_required = required.map_or(Ok(false), Value::flag)?;
        let line = source.line(name.span.start);
        self.states.push(State {
            name: name.text,
            kind,
            halts,
            is_required,
            line,
            sequence,
            unless,
        });
        Ok(())
    }

    /// The events that `texts` name, each being one or several joined by `or`.
    fn any_of(&mut self, texts: &[Text]) -> Result<Set, Diagnostic> {
        let mut set = Set::default();
        for Text { text, span } in texts {
            let events = events(text).ok_or_else(|| {
                self.source.error(span.clone(), format!("`{text}` is not an event")).help(
                    "write `Waiter send Bill` or `Waiter!Bill`, `Customer receive Bill` or \
                     `Customer?Bill`, or several with `or` between them",
                )
            })?;
            for event in events {
                let entry = self.events.entry(event);
                if entry.index() == Set::CAPACITY {
                    let message = format!("a tester names at most {} events", Set::CAPACITY);
                    return Err(self
                        .source
                        .error(span.clone(), message)
                        .help("split it into several"));
                }
                set.insert(entry.index());
                entry.or_insert(span.clone());
            }
        }
        Ok(set)
    }
}

/// What `for_each` names. Whether an instance has such parts shows only beside a mapping or a trace.
fn parts(names: Value<'_>, source: &Source) -> Result<Vec<String>, Diagnostic> {
    let mut parts = Vec::new();
    for Text { text, span } in texts(names)? {
        let problem = if text.is_empty() || text.trim() != text || text.contains([',', '/', '*']) {
            format!("`{text}` is not the name of a part")
        } else if parts.contains(&text) {
            format!("`for_each` has the part `{text}` twice")
        } else if parts.len() == Mapping::MAX_PARTS {
            format!("an instance has at most {} parts", Mapping::MAX_PARTS)
        } else {
            parts.push(text);
            continue;
        };
        return Err(source.error(span, problem).help(r#"write it as "home" or ["home", "round"]"#));
    }
    Ok(parts)
}

/// A list of strings, or one alone.
fn texts(value: Value<'_>) -> Result<Vec<Text>, Diagnostic> {
    if value.is_text() {
        Ok(vec![value.composed_text()?])
    } else {
        value.list(r#"["...", "..."]"#, Value::composed_text)
    }
}

/// Events are written as in a property, or with the `!` and `?` of process algebra.
fn events(text: &str) -> Option<Vec<Event>> {
    fn gather(formula: &Formula, into: &mut Vec<Event>) -> Option<()> {
        match &formula.kind {
            FormulaKind::Event(event) => into.push(event.clone()),
            FormulaKind::Infix(Infix::Or, sides) => {
                sides.iter().try_for_each(|side| gather(side, into))?;
            }
            _ => return None,
        }
        Some(())
    }
    let word = |direction: Direction| format!(" {direction} ");
    let text = text.replace('!', &word(Direction::Send)).replace('?', &word(Direction::Receive));
    let mut events = Vec::new();
    gather(&Formula::parse(&text).ok()?, &mut events).map(|()| events)
}

/// An event that leaves its component open is also each one that names it.
fn widen(set: &mut Set, events: &[Event]) {
    for named in set.iter().map(|position| &events[position]) {
        for (position, event) in events.iter().enumerate() {
            if event.is_instance_of(named) {
                set.insert(position);
            }
        }
    }
}
