//! Comments, `${macros}` and `#` directives, which work line by line before anything is parsed.
//!
//! `${NAME:-default}`, `${NAME:=default}` and `${NAME:+other}` work as in a shell. `#if` compares
//! two numbers as numbers, where GridLAB-D compares their text. An `#include` is found from the
//! model's folder, or else from the including file's.
//!
//! Macros come from `#define`, `#set` and `#setenv`, and `#undef` removes one. To define one of
//! GridLAB-D's globals, such as `minimum_timestep`, is to set it. The conditions are `#if`,
//! `#ifdef`, `#ifndef` and `#ifexist`, with `#else`, `#endif` and `#error`. `#for NAME in a b c`
//! repeats the lines up to `#done`, and an `#include` may have `using(A=1)`. An unknown directive,
//! an undefined macro and a cycle of includes are errors.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::ops::Index;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, InputFiles, Source};

use super::{Effect, Read, Span, is_among};
use crate::formats::includes::Includes;

/// A bound on macros that multiply each other, far above what a real model needs.
const LONGEST_EXPANSION: usize = 1 << 16;

const DIRECTIVES: &str = "set define undef setenv include if ifdef ifndef ifexist else endif \
    for done error print warning debug verbose binpath incpath libpath system exec start option wget sleep";
/// GridLAB-D's own globals that change results. To define one is to set it, as it is for a
/// module's `module::name`.
const GLOBALS: &str = "minimum_timestep randomseed starttime stoptime";
/// The file that messages name for a [`Definition`].
const COMMAND_LINE: &str = "-D";

/// A macro that is defined before a model is read, as by `-D NAME=VALUE` or `-D NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition(String);

impl FromStr for Definition {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text.split('=').next().unwrap_or(text);
        if name.is_empty() || name.contains(char::is_whitespace) || text.contains(['\n', '\r']) {
            return Err("write it as `NAME=VALUE` or `NAME`, on one line");
        }
        Ok(Self(text.to_owned()))
    }
}

/// A model's text, and what its directives leave to be accounted for.
#[derive(Default)]
pub(super) struct Expanded {
    /// It keeps the lines of some directives, for their place. They start with `#`.
    pub(super) text: Text,
    /// The name and value of each `#set`.
    pub(super) globals: Vec<(Span, Span)>,
    /// The name of each directive that was not obeyed.
    pub(super) skipped: Vec<(Span, Effect, &'static str)>,
    /// The name of each [`Definition`] that the model never looked up.
    pub(super) unused: Vec<Span>,
}

pub(super) fn expand(
    path: &Path,
    source: &Source,
    files: &InputFiles,
    definitions: &[Definition],
) -> Read<Expanded> {
    let (macros, asked, out) = Default::default();
    let includes = Includes::new(path, files, "includes");
    let mut reader = Preprocessor { includes, macros, asked, out };
    let [model, file] = [path, COMMAND_LINE.as_ref()].map(|it| reader.out.text.add_file(it));
    let mut defined = Vec::new();
    for (Definition(definition), number) in definitions.iter().zip(1..) {
        let text = &format!("#define {definition}");
        defined
            .push(reader.define(Line { path: COMMAND_LINE.as_ref(), file, number, text }, false)?);
    }
    reader.file(path, model, source)?;
    for name in defined {
        let text = &reader.out.text[&name];
        if !reader.asked.contains(text) && !is_global(text) {
            reader.out.unused.push(name);
        }
    }
    Ok(reader.out)
}

struct Preprocessor {
    includes: Includes,
    macros: HashMap<String, String>,
    /// The names that the model has looked up.
    asked: HashSet<String>,
    out: Expanded,
}

/// A line of a file, less its comment.
#[derive(Clone, Copy)]
struct Line<'a> {
    path: &'a Path,
    file: usize,
    number: usize,
    text: &'a str,
}

/// An `#if` whose `#endif` is still to come.
struct Condition<'a> {
    line: Line<'a>,
    holds: bool,
    in_else: bool,
    /// Whether the lines around it are read.
    reached: bool,
}

/// A `#for` whose `#done` is still to come.
struct Loop<'a> {
    line: Line<'a>,
    name: String,
    /// The values that are still to come, last first.
    values: Vec<String>,
    /// How many conditions were open where it began.
    depth: usize,
}

impl Preprocessor {
    fn file(&mut self, path: &Path, file: usize, source: &Source) -> Read {
        let (mut conditions, mut loops) = (Vec::<Condition>::new(), Vec::<Loop>::new());
        let old_mac = !source.text().contains('\n');
        let lines = Vec::from_iter(source.text().split(if old_mac { '\r' } else { '\n' }));
        let mut number = 0;
        while let Some(text) = lines.get(number) {
            number += 1;
            let line = Line { path, file, number, text: uncommented(text).trim_end() };
            let reached = conditions.last().is_none_or(|c| c.reached && c.holds != c.in_else);
            match directive(line.text) {
                Some(("if" | "ifdef" | "ifndef" | "ifexist", _)) => {
                    let holds = reached && self.holds(line)?;
                    conditions.push(Condition { line, holds, in_else: false, reached });
                }
                Some(("else", _)) => match conditions.last_mut() {
                    Some(condition) if !condition.in_else => condition.in_else = true,
                    _ => return Err(line.error("this `#else` has no `#if`\nremove it")),
                },
                Some(("endif", _)) => {
                    conditions.pop().ok_or_else(|| line.error("this `#endif` has no `#if`"))?;
                }
                _ if !reached || line.text.is_empty() => {}
                Some(("for", _)) => loops.push(self.start_loop(line, conditions.len())?),
                Some(("done", _)) => {
                    let open = loops.last_mut().filter(|open| open.depth == conditions.len());
                    let open = open.ok_or_else(|| line.error("this `#done` has no `#for`"))?;
                    let Some(value) = open.values.pop() else {
                        loops.pop();
                        continue;
                    };
                    self.macros.insert(open.name.clone(), value);
                    let body = lines[open.line.number..number].iter();
                    self.count_added(body.map(|text| text.len() + 1).sum(), open.line)?;
                    number = open.line.number;
                }
                _ => {
                    let text = self.substitute(line)?;
                    self.line(Line { text: &text, ..line })?;
                }
            }
        }
        if let Some(open) = loops.last() {
            return Err(open.line.error("this loop never ends\nadd `#done` in the same file"));
        }
        conditions.last().map_or(Ok(()), |open| {
            Err(open.line.error("this condition never ends\nadd `#endif` in the same file"))
        })
    }

    fn start_loop<'a>(&mut self, line: Line<'a>, depth: usize) -> Read<Loop<'a>> {
        let text = self.substitute(line)?;
        let (_, rest) = directive(&text).expect("the line is a directive");
        let [name, "in", first, ref others @ ..] = Vec::from_iter(rest.split_whitespace())[..]
        else {
            return Err(line.error("this loop has no values\nwrite it as `#for NAME in a b c`"));
        };
        self.macros.insert(name.to_owned(), unquoted(first).to_owned());
        let values = others.iter().rev().map(|value| unquoted(value).to_owned()).collect();
        Ok(Loop { line, name: name.to_owned(), values, depth })
    }

    fn look_up(&mut self, name: &str) -> Option<&String> {
        if !self.asked.contains(name) {
            self.asked.insert(name.to_owned());
        }
        self.macros.get(name)
    }

    fn count_added(&mut self, bytes: usize, line: Line) -> Read {
        let counted = self.includes.count_added(bytes, "loops, macros and repeated includes");
        counted.map_err(|problem| line.error(problem).help("use fewer or smaller ones"))
    }

    fn line(&mut self, line: Line) -> Read {
        let Some((name, rest)) = directive(line.text) else {
            self.out.text.push(line.file, line.number, line.text);
            return Ok(());
        };
        match name {
            "set" | "define" | "setenv" => _ = self.define(line, name == "set")?,
            "undef" => drop(self.macros.remove(rest)),
            "include" if rest.starts_with('<') => {
                self.skip(line, Effect::Harmless, "it is a header for inline C++");
            }
            "include" => self.include(line, rest)?,
            "error" => return Err(line.error(format!("the model stops itself: {rest}"))),
            "print" | "warning" | "debug" | "verbose" => {
                self.skip(line, Effect::Harmless, "it only prints");
            }
            "binpath" | "incpath" | "libpath" => {
                self.skip(line, Effect::Harmless, "it only sets up the compiler");
            }
            "sleep" => self.skip(line, Effect::Harmless, "it only waits"),
            "system" | "exec" | "start" | "option" | "wget" => {
                self.skip(line, Effect::ChangesResults, "no command is ever run");
            }
            _ => {
                let error = line.error(format!("unknown directive `#{name}`"));
                return Err(error.help(suggest(name, DIRECTIVES.split_whitespace())));
            }
        }
        Ok(())
    }

    /// Keeps a directive's line, and returns where its name and the rest now are.
    fn keep(&mut self, line: Line) -> (Span, Span) {
        let text = &mut self.out.text;
        let kept = text.push(line.file, line.number, line.text);
        let (name, rest) = directive(&text[&kept]).expect("the line is a directive");
        (text.span_of(name), text.span_of(rest))
    }

    fn skip(&mut self, line: Line, effect: Effect, why: &'static str) {
        let (name, _) = self.keep(line);
        self.out.skipped.push((name, effect, why));
    }

    /// Returns where the name now is.
    fn define(&mut self, line: Line, global: bool) -> Read<Span> {
        let (_, rest) = self.keep(line);
        let text = &self.out.text;
        let rest = &text[&rest];
        let (name, value) = rest.split_once('=').unwrap_or((rest, &rest[rest.len()..]));
        let (name, value) = (name.trim(), unquoted(value.trim()));
        if name.is_empty() || name.contains(char::is_whitespace) {
            return Err(line.error("this defines no name\nwrite it as `NAME=value`"));
        }
        self.macros.insert(name.to_owned(), value.to_owned());
        if global || is_global(name) {
            self.out.globals.push((text.span_of(name), text.span_of(value)));
        }
        Ok(text.span_of(name))
    }

    fn include(&mut self, line: Line, mut rest: &str) -> Read {
        if let Some((definitions, file)) =
            rest.strip_prefix("using").and_then(|r| r.split_once(')'))
        {
            let definitions = definitions.trim_start_matches([' ', '(']).split(',');
            for (name, value) in definitions.filter_map(|definition| definition.split_once('=')) {
                self.macros.insert(name.trim().to_owned(), unquoted(value.trim()).to_owned());
            }
            rest = file.trim();
        }
        let path = self.locate(rest, line);
        let (source, is_repeat) =
            self.includes.enter(&path, unquoted(rest), |problem| line.error(problem))?;
        if is_repeat {
            self.count_added(source.text().len(), line)?;
        }
        let file = self.out.text.add_file(&path);
        self.file(&path, file, &source)?;
        self.includes.leave();
        Ok(())
    }

    fn locate(&self, name: &str, line: Line) -> PathBuf {
        let exists = |path: &Path| self.includes.files.exists(path);
        locate(unquoted(name), line.path, &self.out.text.files()[0], exists)
    }

    fn holds(&mut self, line: Line) -> Read<bool> {
        let text = self.substitute(line)?;
        let (name, rest) = directive(&text).expect("the line is a directive");
        match name {
            "ifdef" => return Ok(self.look_up(rest).is_some()),
            "ifndef" => return Ok(self.look_up(rest).is_none()),
            "ifexist" => return Ok(self.includes.files.exists(&self.locate(rest, line))),
            _ => {}
        }
        type Test = fn(Ordering) -> bool;
        let tests: [(&str, Test); 6] = [
            ("==", Ordering::is_eq),
            ("!=", Ordering::is_ne),
            ("<=", Ordering::is_le),
            (">=", Ordering::is_ge),
            ("<", Ordering::is_lt),
            (">", Ordering::is_gt),
        ];
        let ((left, right), test) = (tests.iter())
            .find_map(|(sign, test)| Some((rest.split_once(sign)?, test)))
            .ok_or_else(|| line.error("this compares nothing\nwrite it as `#if NAME==value`"))?;
        let (left, right) = (unquoted(left.trim()), unquoted(right.trim()));
        let left = match self.look_up(left) {
            Some(value) => value,
            None if line.text.contains("${") || left.parse::<f64>().is_ok() => left,
            None => return Err(undefined(left, line)),
        };
        let as_text = test(left.cmp(right));
        let (Ok(left), Ok(right)) = (left.parse::<f64>(), right.parse::<f64>()) else {
            return Ok(as_text);
        };
        let holds = test(left.total_cmp(&right));
        if holds != as_text {
            let why = "it compares numbers; GridLAB-D compares text, and takes the other branch";
            self.skip(line, Effect::ChangesResults, why);
        }
        Ok(holds)
    }

    /// Replaces each `${NAME}`. A macro's own were replaced when it was defined, so this ends.
    fn substitute<'a>(&mut self, line: Line<'a>) -> Read<Cow<'a, str>> {
        let (mut done, mut rest) = (String::new(), line.text);
        while let Some((before, after)) = rest.split_once("${") {
            let (name, after) =
                after.split_once('}').ok_or_else(|| line.error("this `${` is never closed"))?;
            done.extend([before, &self.value(name.trim(), line)?]);
            rest = after;
            if done.len() > line.text.len() + LONGEST_EXPANSION {
                let problem =
                    format!("macros add more than {LONGEST_EXPANSION} bytes to this line");
                return Err(line.error(problem));
            }
        }
        self.count_added((done.len() + rest.len()).saturating_sub(line.text.len()), line)?;
        Ok(if done.is_empty() { rest.into() } else { (done + rest).into() })
    }

    /// The value of `NAME`, or of the shell's forms `NAME:-default`, `NAME:=default` and `NAME:+other`.
    fn value(&mut self, written: &str, line: Line) -> Read<String> {
        let form =
            [":-", ":=", ":+"].into_iter().find_map(|it| Some((it, written.split_once(it)?)));
        let (sign, (name, other)) = form.unwrap_or(("", (written, "")));
        match (sign, self.look_up(name).cloned()) {
            (":+", value) => Ok(value.map_or("", |_| other).to_owned()),
            (_, Some(value)) => Ok(value),
            (":-", None) => Ok(other.to_owned()),
            (":=", None) => Ok(self.macros.entry(name.to_owned()).or_insert(other.into()).clone()),
            (_, None) => Err(undefined(name, line)),
        }
    }
}

fn is_global(name: &str) -> bool {
    is_among(name, GLOBALS) || name.contains("::")
}

fn undefined(name: &str, line: Line) -> Diagnostic {
    let help = format!(
        "give `-D {name}=...`, or add `#define {name}=...` above; the environment is not read"
    );
    line.error(format!("`{name}` is not defined")).help(help)
}

impl Line<'_> {
    fn error(self, message: impl Into<String>) -> Diagnostic {
        let span = self.text.len() - self.text.trim_start().len()..self.text.len();
        Diagnostic::new(message).at_line(&self.path.to_string_lossy(), self.number, self.text, span)
    }
}

/// The name of the directive on `line`, and what follows it.
fn directive(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start().strip_prefix('#')?.trim_start();
    let (name, rest) =
        line.split_at(line.find(|c: char| !c.is_alphanumeric()).unwrap_or(line.len()));
    Some((name, rest.trim_end_matches(';').trim()))
}

fn uncommented(line: &str) -> &str {
    let mut quoted = false;
    for (at, pair) in line.as_bytes().windows(2).enumerate() {
        match pair {
            [b'"', _] => quoted = !quoted,
            b"//" if !quoted => return &line[..at],
            _ => {}
        }
    }
    line
}

pub(super) fn unquoted(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

/// The file that `name` means in the file `from`. GridLAB-D looks in its working directory, which is
/// usually the folder of the `model`; people expect it to look beside `from`.
pub(super) fn locate(
    name: &str,
    from: &Path,
    model: &Path,
    exists: impl Fn(&Path) -> bool,
) -> PathBuf {
    let name = name.replace('\\', "/");
    let [first, second] = [model, from].map(|file| file.parent().unwrap_or(file).join(&name));
    if exists(&first) { first } else { second }
}

/// The text that is left once directives have been obeyed, and where each line of it came from.
#[derive(Debug, Default)]
pub(super) struct Text {
    text: String,
    lines: Vec<LineOrigin>,
    files: Vec<PathBuf>,
}

#[derive(Debug)]
struct LineOrigin {
    start: usize,
    file: usize,
    number: usize,
}

impl Text {
    /// Returns the number by which [`Self::push`] knows the file.
    fn add_file(&mut self, path: &Path) -> usize {
        self.files.push(path.to_owned());
        self.files.len() - 1
    }

    /// Adds a line, and returns where it now is.
    fn push(&mut self, file: usize, number: usize, line: &str) -> Span {
        let start = self.text.len();
        self.lines.push(LineOrigin { start, file, number });
        self.text.push_str(line);
        self.text.push('\n');
        start..start + line.len()
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }

    pub(super) fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Where `part`, which is a slice of this text, lies in it.
    pub(super) fn span_of(&self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.len()
    }

    /// The file and line that byte `at` came from.
    pub(super) fn place(&self, at: usize) -> (&Path, usize) {
        self.line(at).map_or((&self.files[0], 1), |line| (&self.files[line.file], line.number))
    }

    pub(super) fn error(&self, span: &Span, message: impl Into<String>) -> Diagnostic {
        let (file, number) = self.place(span.start);
        let start = self.line(span.start).map_or(0, |line| line.start);
        let next = self.lines.get(self.lines.partition_point(|line| line.start <= start));
        let line = self.text[start..next.map_or(self.text.len(), |next| next.start)].trim_end();
        let span = span.start - start..span.end - start;
        Diagnostic::new(message).at_line(&file.to_string_lossy(), number, line, span)
    }

    fn line(&self, at: usize) -> Option<&LineOrigin> {
        self.lines[..self.lines.partition_point(|line| line.start <= at)].last()
    }
}

impl Index<&Span> for Text {
    type Output = str;

    fn index(&self, span: &Span) -> &str {
        &self.text[span.clone()]
    }
}
