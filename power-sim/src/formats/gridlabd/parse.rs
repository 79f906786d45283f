//! From text to blocks of properties.
//!
//! An object may be nested in another, as its child or as the value of a property. `class:id`
//! refers to one, and `house:..100` or `house:1..100` makes a range of them. A `class` is passed
//! over, and changes results if it has code. An unknown statement is an error.

use std::cell::{Cell, OnceCell};
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;

use super::preprocess::{Expanded, unquoted};
use super::{
    Block, CLOCK, Claim, Document, Effect, GLOBALS, Kind, Property, Read, Schedule, Span, Text,
    is_among,
};

const DEEPEST: usize = 50;
/// Bounds on what ranges such as `house:..1000` may multiply a model to.
const MOST_OBJECTS: u64 = 5_000_000;
const MOST_REPEATED_BYTES: usize = 1 << 28;

const STATEMENTS: [&str; 5] = ["clock", "module", "class", "object", "schedule"];
const UNREAD_STATEMENTS: &str =
    "extern filter global import export instance library link modify namespace script";

pub(super) fn parse(Expanded { text, globals, skipped, unused }: Expanded) -> Read<Document> {
    let mut parser = Parser {
        text: &text,
        at: 0,
        repeated: 0,
        blocks: vec![Block::new(Kind::Globals, 0..0), Block::new(Kind::Clock, 0..0)],
        modules: HashMap::new(),
        schedules: HashMap::new(),
        skipped: Vec::new(),
    };
    let globals = globals.into_iter().map(|(name, value)| Property::new(name, value, None));
    parser.blocks[GLOBALS].properties.extend(globals);
    while parser.peek().is_some() {
        parser.statement()?;
    }

    let Parser { blocks, schedules, skipped: statements, .. } = parser;
    let (names, remarks) = Default::default();
    let mut document = Document { text, blocks, names, schedules, remarks };
    document.names = name_objects(&document)?;
    for (name, effect, why) in skipped {
        document.remark(name.start, format!("#{}", &document.text[&name]), None, effect, why);
    }
    for name in unused {
        let (subject, why) = ("-D".to_owned(), "the model never uses this name");
        let text = document.text[&name].to_owned();
        document.remark(name.start, subject, Some(text), Effect::Harmless, why);
    }
    for (word, name, effect, why) in statements {
        let name = Some(document.text[&name].to_owned()).filter(|name| !name.is_empty());
        document.remark(word.start, document.text[&word].to_lowercase(), name, effect, why);
    }
    Ok(document)
}

fn name_objects(document: &Document) -> Read<HashMap<String, usize>> {
    let mut names = HashMap::new();
    for object in document.objects() {
        for name in object.name().map(str::to_owned).into_iter().chain(object.numbered()) {
            match names.entry(name) {
                Entry::Vacant(free) => free.insert(object.index),
                Entry::Occupied(first) => {
                    let (file, line) = document.object(*first.get()).place();
                    let error = object.error(format!("two objects are called `{}`", first.key()));
                    return Err(error.help(format!("the other is at {}:{line}", file.display())));
                }
            };
        }
    }
    Ok(names)
}

struct Parser<'a> {
    text: &'a Text,
    at: usize,
    /// How many bytes have been read again for ranges of objects.
    repeated: usize,
    blocks: Vec<Block>,
    /// The block of each module.
    modules: HashMap<&'a str, usize>,
    schedules: HashMap<String, Schedule>,
    /// The first two words of each statement that is not read.
    skipped: Vec<(Span, Span, Effect, &'static str)>,
}

impl<'a> Parser<'a> {
    fn statement(&mut self) -> Read {
        if self.eat(';') {
            return Ok(());
        }
        let word = self.word("a statement such as `object`")?;
        match self.text[&word].to_ascii_lowercase().as_str() {
            "object" => self.objects(None, 0).map(drop),
            "clock" => {
                self.blocks[CLOCK].head = word;
                self.body(CLOCK, 0)
            }
            "module" => self.module(),
            "schedule" => self.schedule(),
            "class" => {
                let name = self.word("the name of a class")?;
                let (effect, why) = match self.braces()? {
                    body if self.text[&body].contains('{') => {
                        (Effect::ChangesResults, "inline C++ is not run")
                    }
                    _ => (Effect::Harmless, "it only declares properties"),
                };
                self.skipped.push((word, name, effect, why));
                Ok(())
            }
            other if is_among(other, UNREAD_STATEMENTS) => {
                self.at += self.rest().find([';', '{']).unwrap_or(self.rest().len());
                if self.peek() == Some('{') {
                    self.braces()?;
                }
                self.skipped.push((word, 0..0, Effect::ChangesResults, "it is not read"));
                Ok(())
            }
            other => {
                let error = self.text.error(&word, format!("unknown statement `{other}`"));
                Err(error.help(suggest(other, STATEMENTS)))
            }
        }
    }

    fn module(&mut self) -> Read {
        let name = self.word("the name of a module")?;
        let index = *self.modules.entry(&self.text[&name]).or_insert(self.blocks.len());
        if index == self.blocks.len() {
            self.blocks.push(Block::new(Kind::Module, name));
        }
        if self.peek() == Some('{') { self.body(index, 0) } else { Ok(()) }
    }

    fn schedule(&mut self) -> Read {
        let name = self.word("the name of a schedule")?;
        let schedule = Schedule::parse(self.text, &self.braces()?)?;
        match self.schedules.insert(self.text[&name].to_owned(), schedule) {
            Some(_) => Err(self.text.error(&name, "another schedule has this name")),
            None => Ok(()),
        }
    }

    /// Reads what follows `object`, once for each object that it makes. Returns the first.
    fn objects(&mut self, within: Option<usize>, depth: usize) -> Read<usize> {
        let head = self.word("the name of a class")?;
        if depth == DEEPEST {
            return Err(self.text.error(&head, format!("objects are nested over {DEEPEST} deep")));
        }
        let written = &self.text[&head];
        let (class, ids) = written.split_once(':').unwrap_or((written, ""));
        let class = self.text.span_of(class.rsplit('.').next().unwrap_or(class));
        let (first_id, count) = range(ids).ok_or_else(|| {
            let help = "write `class:7` for one object, `class:1..7` or `class:..7` for seven";
            self.text.error(&head, format!("`{ids}` is not a number or a range")).help(help)
        })?;

        let (first, body) = (self.blocks.len(), self.at);
        for offset in 0..count {
            self.repeated += self.at - body;
            // Each copy makes as many objects as those before it, so too many are never made.
            let each = ((self.blocks.len() - first) as u64).checked_div(offset).unwrap_or(1);
            let in_all =
                each.saturating_mul(count - offset).saturating_add(self.blocks.len() as u64);
            if in_all > MOST_OBJECTS || self.repeated > MOST_REPEATED_BYTES {
                let help = format!("the most are {MOST_OBJECTS}, and fewer if they are long");
                return Err(self.text.error(&head, "this makes too many objects").help(help));
            }
            self.at = body;
            let id = first_id.map(|id| id + offset);
            self.blocks.push(Block { id, within, ..Block::new(Kind::Object, class.clone()) });
            self.body(self.blocks.len() - 1, depth + 1)?;
        }
        Ok(first)
    }

    fn body(&mut self, block: usize, depth: usize) -> Read {
        let opening = self.open()?;
        while !self.eat('}') {
            if self.peek().is_none() {
                return Err(self.unclosed(opening));
            }
            if self.eat(';') {
                continue;
            }
            let name = self.word("a property or `}`")?;
            if self.text[&name].eq_ignore_ascii_case("object") {
                let parent = Some(block).filter(|&block| self.blocks[block].kind == Kind::Object);
                self.objects(parent, depth)?;
            } else {
                let property = self.property(name, depth)?;
                self.blocks[block].properties.push(property);
            }
        }
        Ok(())
    }

    fn property(&mut self, name: Span, depth: usize) -> Read<Property> {
        let value = self.rest().trim_start_matches([' ', '\t']);
        if value.strip_prefix("object").is_some_and(|rest| rest.starts_with(char::is_whitespace)) {
            let word = self.word("`object`")?;
            return Ok(Property::new(name, word, Some(self.objects(None, depth)?)));
        }
        let value = value[..value_length(value)].trim_end();
        let span = self.text.span_of(value);
        self.at = span.end;
        if !matches!(self.peek(), Some(';' | '}')) {
            let help = "add `;`, or the closing quote if one is missing";
            return Err(self.text.error(&span, "this value does not end in `;`").help(help));
        }
        Ok(Property::new(name, self.text.span_of(unquoted(value.trim_start()).trim()), None))
    }

    /// Passes a pair of braces, and returns what is between them.
    fn braces(&mut self) -> Read<Span> {
        let opening = self.open()?;
        let (mut depth, mut quoted) = (1, false);
        for (offset, byte) in self.rest().bytes().enumerate() {
            match byte {
                b'"' => quoted = !quoted,
                b'\n' => quoted = false,
                b'{' if !quoted => depth += 1,
                b'}' if !quoted => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                self.at += offset + 1;
                return Ok(opening + 1..self.at - 1);
            }
        }
        Err(self.unclosed(opening))
    }

    fn open(&mut self) -> Read<usize> {
        if self.eat('{') { Ok(self.at - 1) } else { Err(self.expected("`{`")) }
    }

    fn word(&mut self, wanted: &str) -> Read<Span> {
        self.peek();
        let rest = self.rest();
        let ends = |c: char| c.is_whitespace() || matches!(c, '{' | '}' | ';' | '"' | '\'');
        match rest.find(ends).unwrap_or(rest.len()) {
            0 => Err(self.expected(wanted)),
            length => {
                self.at += length;
                Ok(self.at - length..self.at)
            }
        }
    }

    fn eat(&mut self, sign: char) -> bool {
        let found = self.peek() == Some(sign);
        self.at += usize::from(found);
        found
    }

    /// Moves to the next character that counts: past blanks, and lines kept for their directive.
    fn peek(&mut self) -> Option<char> {
        loop {
            let rest = self.rest().trim_start();
            self.at = self.text.span_of(rest).start;
            let before = self.text.as_str()[..self.at].trim_end_matches([' ', '\t']);
            if !(rest.starts_with('#') && (before.is_empty() || before.ends_with('\n'))) {
                return rest.chars().next();
            }
            self.at += rest.find('\n').unwrap_or(rest.len());
        }
    }

    fn rest(&self) -> &'a str {
        &self.text.as_str()[self.at..]
    }

    fn expected(&self, wanted: &str) -> Diagnostic {
        let at = self.at.min(self.text.as_str().trim_end().len());
        self.text.error(&(at..at + 1), format!("expected {wanted} here"))
    }

    fn unclosed(&self, opening: usize) -> Diagnostic {
        self.text.error(&(opening..opening + 1), "this `{` is never closed").help("add its `}`")
    }
}

/// A value runs to `;` or `}` outside quotes, and past the end of its line only after a comma.
fn value_length(text: &str) -> usize {
    let (mut quoted, mut last) = (false, b' ');
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'"' | b'`' => quoted = !quoted,
            b';' | b'}' if !quoted => return at,
            b'\n' if last != b',' => return at,
            _ => {}
        }
        last = byte;
    }
    text.len()
}

/// The first id, if the objects have ids, and how many they are.
fn range(ids: &str) -> Option<(Option<u64>, u64)> {
    let number = |text: &str| text.parse::<u32>().ok().map(u64::from);
    match ids.split_once("..") {
        None if ids.is_empty() => Some((None, 1)),
        None => Some((Some(number(ids)?), 1)),
        Some(("", count)) => Some((None, number(count).filter(|&count| count > 0)?)),
        Some((first, last)) => {
            let first = number(first)?;
            Some((Some(first), number(last)?.checked_sub(first)? + 1))
        }
    }
}

impl Block {
    fn new(kind: Kind, head: Span) -> Self {
        let claim = Cell::new(if kind == Kind::Object { Claim::Open } else { Claim::Taken });
        let (properties, positions) = (Vec::new(), OnceCell::new());
        Self { kind, head, id: None, within: None, properties, positions, claim }
    }
}

impl Property {
    fn new(name: Span, value: Span, inline: Option<usize>) -> Self {
        Self { name, value, inline, used: Cell::new(false) }
    }
}
