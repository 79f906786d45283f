//! Comments, `${macros}` and `#` directives, which work line by line before anything is parsed.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Index;
use std::path::{Path, PathBuf};

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, InputFiles, Source};

use super::{Effect, Read, Span};
use crate::formats::includes::Includes;

/// A bound on macros that multiply each other, far above what a real model needs.
const LONGEST_EXPANSION: usize = 1 << 16;

const DIRECTIVES: &str = "set define undef setenv include if ifdef ifndef ifexist else endif \
    error print warning debug verbose binpath incpath libpath system exec start option";

/// A model's text, and what its directives leave to be accounted for.
#[derive(Default)]
pub(super) struct Expanded {
    /// It keeps the lines of some directives, for their place. They start with `#`.
    pub(super) text: Text,
    /// The name and value of each `#set`.
    pub(super) globals: Vec<(Span, Span)>,
    /// The name of each directive that was not obeyed.
    pub(super) skipped: Vec<(Span, Effect, &'static str)>,
}

pub(super) fn expand(path: &Path, source: &Source, files: &InputFiles) -> Read<Expanded> {
    let (macros, out) = Default::default();
    let includes = Includes::new(path, files, "includes");
    let mut reader = Preprocessor { includes, macros, out };
    reader.file(path, source)?;
    Ok(reader.out)
}

struct Preprocessor {
    includes: Includes,
    macros: HashMap<String, String>,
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

impl Preprocessor {
    fn file(&mut self, path: &Path, source: &Source) -> Read {
        let file = self.out.text.add_file(path);
        let mut conditions: Vec<Condition> = Vec::new();
        let old_mac = !source.text().contains('\n');
        for (index, text) in source.text().split(if old_mac { '\r' } else { '\n' }).enumerate() {
            let line = Line { path, file, number: index + 1, text: uncommented(text).trim_end() };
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
                _ => {
                    let text = self.substitute(line)?;
                    self.line(Line { text: &text, ..line })?;
                }
            }
        }
        conditions.last().map_or(Ok(()), |open| {
            Err(open.line.error("this condition never ends\nadd `#endif` in the same file"))
        })
    }

    fn count_added(&mut self, bytes: usize, line: Line) -> Read {
        let counted = self.includes.count_added(bytes, "macros and repeated includes");
        counted.map_err(|problem| line.error(problem).help("use fewer or smaller ones"))
    }

    fn line(&mut self, line: Line) -> Read {
        let Some((name, rest)) = directive(line.text) else {
            self.out.text.push(line.file, line.number, line.text);
            return Ok(());
        };
        match name {
            "set" | "define" | "setenv" => self.define(line, name == "set")?,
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
            "system" | "exec" | "start" | "option" => {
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

    fn define(&mut self, line: Line, global: bool) -> Read {
        let (_, rest) = self.keep(line);
        let text = &self.out.text;
        let rest = &text[&rest];
        let (name, value) = rest.split_once('=').unwrap_or((rest, &rest[rest.len()..]));
        let (name, value) = (name.trim(), unquoted(value.trim()));
        if name.is_empty() || name.contains(char::is_whitespace) {
            return Err(line.error("this defines no name\nwrite it as `NAME=value`"));
        }
        self.macros.insert(name.to_owned(), value.to_owned());
        if global {
            self.out.globals.push((text.span_of(name), text.span_of(value)));
        }
        Ok(())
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
        self.file(&path, &source)?;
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
            "ifdef" => return Ok(self.macros.contains_key(rest)),
            "ifndef" => return Ok(!self.macros.contains_key(rest)),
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
        let left = match self.macros.get(left) {
            Some(value) => value,
            None if line.text.contains("${") || left.parse::<f64>().is_ok() => left,
            None => return Err(self.undefined(left, line)),
        };
        Ok(test(match (left.parse::<f64>(), right.parse::<f64>()) {
            (Ok(left), Ok(right)) => left.total_cmp(&right),
            _ => left.cmp(right),
        }))
    }

    /// Replaces each `${NAME}`. A macro's own were replaced when it was defined, so this ends.
    fn substitute<'a>(&mut self, line: Line<'a>) -> Read<Cow<'a, str>> {
        let (mut done, mut rest) = (String::new(), line.text);
        while let Some((before, after)) = rest.split_once("${") {
            let (name, after) =
                after.split_once('}').ok_or_else(|| line.error("this `${` is never closed"))?;
            let value = self.macros.get(name.trim()).ok_or_else(|| self.undefined(name, line))?;
            done.extend([before, value]);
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

    fn undefined(&self, name: &str, line: Line) -> Diagnostic {
        let help = format!("add `#define {name}=...` above; the environment is not read");
        line.error(format!("`{name}` is not defined")).help(help)
    }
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
