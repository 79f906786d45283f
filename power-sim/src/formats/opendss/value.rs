//! The words of a script: its lines, their `name=value` pairs, and what a value can stand for.
//!
//! - Letter case does not count, and commands and properties may be shortened, as in `ppm=0`. A
//!   value with no name goes to the next property in OpenDSS's order.
//! - A comment starts with `!` or `//`. Whole lines from `/*` to `*/` are comments too.
//! - An array stands in `[]`, `()`, `{}` or quotes. A matrix is a lower triangle or whole rows, as
//!   in `[0.3 | 0.1 0.3]`.
//! - A number in brackets may be postfix arithmetic, as in `(12.47 3 sqrt /)`. It has `+ - * / ^`,
//!   `sqr`, `sqrt`, `inv`, `ln`, `exp`, `log10`, `pi`, and trigonometry in degrees.
//! - A bus lists its nodes in the order of the conductors, as in `632.3.2`.

use std::fmt;
use std::ops::Range;

use gridwitness_sim_core::{Diagnostic, Source};

use super::Read;
use crate::feeder::{Complex, Connection, EarthModel, Matrix, Pick, Place, Terminal};

/// More than any line or pole has. It bounds the matrices that a typing error can ask for.
pub(super) const MOST_CONDUCTORS: usize = 32;

/// The metres in a unit of length; none if no unit is stated.
pub(super) type Unit = Option<f64>;

/// A piece of a script, without its brackets or quotes.
#[derive(Clone, Debug)]
pub(super) struct Value<'a> {
    source: &'a Source,
    span: Range<usize>,
    is_bracketed: bool,
}

/// A bus, with as many of its nodes as were written. Its name is empty until it is given.
#[derive(Clone, Debug, Default)]
pub(super) struct Bus {
    pub(super) name: String,
    pub(super) nodes: Vec<u8>,
}

impl Bus {
    /// Phases that were given no node take their own number, and other conductors the ground.
    pub(super) fn terminal(&self, phases: usize, conductors: usize) -> Terminal {
        let usual = |at: usize| if at < phases { at as u8 + 1 } else { 0 };
        let nodes = (0..conductors).map(|at| self.nodes.get(at).copied().unwrap_or(usual(at)));
        Terminal::new(&self.name, nodes.collect::<Vec<_>>())
    }

    /// The same bus, with all of so many conductors on the ground.
    pub(super) fn ground(&self, conductors: usize) -> Terminal {
        Terminal::new(&self.name, vec![0; conductors])
    }

    /// The terminal of a winding, a load or a capacitor.
    pub(super) fn connected(&self, connection: Connection, phases: usize) -> Terminal {
        let is_closed_delta = connection == Connection::Delta && phases == 3;
        self.terminal(phases, if is_closed_delta { 3 } else { phases + 1 })
    }
}

impl<'a> Value<'a> {
    pub(super) fn new(source: &'a Source, span: Range<usize>, is_bracketed: bool) -> Self {
        Self { source, span, is_bracketed }
    }

    pub(super) fn text(&self) -> &'a str {
        &self.source.text()[self.span.clone()]
    }

    pub(super) fn lowercase(&self) -> String {
        self.text().trim().to_lowercase()
    }

    pub(super) fn place(&self) -> Place {
        Place::new(self.source, self.span.clone())
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.source.error(self.span.clone(), message)
    }

    /// The error for a value that is not `wanted`.
    pub(super) fn is_not(&self, wanted: &str, help: impl Into<String>) -> Diagnostic {
        self.error(format!("`{self}` is not {wanted}")).help(help)
    }

    /// What stands before and after the one-byte separator at `at`.
    pub(super) fn split_at(&self, at: usize) -> (Self, Self) {
        let Range { start, end } = self.span;
        let part = |span| Self::new(self.source, span, false);
        (part(start..start + at), part(start + at + 1..end))
    }

    /// A number, or in brackets a postfix expression.
    pub(super) fn number(&self) -> Read<f64> {
        if self.is_bracketed { postfix(self) } else { plain_number(self) }
    }

    pub(super) fn positive(&self) -> Read<f64> {
        let number = Some(self.number()?).filter(|&number| number > 0.0);
        number.ok_or_else(|| self.is_not("above zero", "give a number above zero"))
    }

    /// A whole number from 1 to `most`.
    pub(super) fn count(&self, most: usize) -> Read<usize> {
        let number = self.number()?;
        if number.fract() == 0.0 && (1.0..=most as f64).contains(&number) {
            return Ok(number as usize);
        }
        Err(self.is_not("in range", format!("give a whole number from 1 to {most}")))
    }

    pub(super) fn flag(&self) -> Read<bool> {
        match self.lowercase().chars().next() {
            Some('y' | 't') => Ok(true),
            Some('n' | 'f') => Ok(false),
            _ => Err(self.is_not("yes or no", "write `yes` or `no`")),
        }
    }

    /// The items of an array.
    pub(super) fn list(&self) -> Read<Vec<Self>> {
        self.words().values()
    }

    pub(super) fn words(&self) -> Words<'a> {
        Words::new(self.source, self.span.clone())
    }

    pub(super) fn numbers(&self) -> Read<Vec<f64>> {
        self.list()?.iter().map(Self::number).collect()
    }

    /// The one of the blank-separated `choices` that it is, or is short for.
    pub(super) fn choice(&self, choices: &'static str) -> Read<&'static str> {
        let help = || format!("choose from {}", choices.replace(' ', ", "));
        let found = super::expand(self.text().trim(), choices);
        found.map(|(_, choice)| choice).ok_or_else(|| self.is_not("a supported choice", help()))
    }

    /// A phase from 1, or `avg`, `max` or `min`.
    pub(super) fn pick(&self) -> Read<Pick> {
        Ok(match self.choice("avg max min") {
            Ok("avg") => Pick::Mean,
            Ok("max") => Pick::Highest,
            Ok(_) => Pick::Lowest,
            Err(_) => Pick::Phase(self.count(3)? - 1),
        })
    }

    /// An array of exactly `count` items.
    pub(super) fn list_of(&self, count: usize) -> Read<Vec<Self>> {
        let items = Some(self.list()?).filter(|items| items.len() == count);
        items.ok_or_else(|| self.is_not(&format!("a list of {count}"), "write it as `[a b]`"))
    }

    /// An array of one to `most` items.
    pub(super) fn list_up_to(&self, most: usize) -> Read<Vec<Self>> {
        let items = self.list()?;
        if (1..most).contains(&items.len()) { Ok(items) } else { self.list_of(most) }
    }

    pub(super) fn is_bracketed(&self) -> bool {
        self.is_bracketed
    }

    pub(super) fn complex(&self) -> Read<Complex> {
        let parts = self.list_of(2)?;
        Ok(Complex::new(parts[0].number()?, parts[1].number()?))
    }

    /// A real symmetric matrix, from its lower triangle or from whole rows.
    pub(super) fn matrix(&self, order: usize) -> Read<Matrix> {
        let (mut rows, mut rest) = (Vec::new(), self.clone());
        while let Some(bar) = rest.text().find('|') {
            let (row, after) = rest.split_at(bar);
            rows.push(row.list()?);
            rest = after;
        }
        rows.extend(Some(rest.list()?).filter(|row| !row.is_empty()));
        let fits = |(at, row): (usize, &Vec<Self>)| row.len() == at + 1 || row.len() == order;
        if rows.len() != order || !rows.iter().enumerate().all(fits) {
            let error = self.error(format!("this is not a matrix for {order} phases"));
            return Err(error.help("give the phases first, then a triangle such as `[1 | 2 3]`"));
        }
        let mut matrix = Matrix::zeros(order);
        for (i, row) in rows.iter().enumerate() {
            for (j, entry) in row.iter().enumerate() {
                matrix[(i, j)] = entry.number()?.into();
                matrix[(j, i)] = matrix[(i, j)];
            }
        }
        Ok(matrix)
    }

    pub(super) fn bus(&self) -> Read<Bus> {
        let mut parts = self.text().trim().split('.');
        let name = parts.next().unwrap_or_default().to_owned();
        let nodes = parts.filter(|part| !part.is_empty()).map(str::parse).collect::<Result<_, _>>();
        let help = "write its name and then its nodes, as in `632.1.2.3`";
        Ok(Bus { name, nodes: nodes.map_err(|_| self.is_not("a bus", help))? })
    }

    pub(super) fn connection(&self) -> Read<Connection> {
        match self.lowercase().as_str() {
            "wye" | "w" | "y" | "ln" => Ok(Connection::Wye),
            "delta" | "del" | "d" | "ll" => Ok(Connection::Delta),
            _ => Err(self.is_not("a connection", "write `wye` or `delta`")),
        }
    }

    pub(super) fn earth_model(&self) -> Read<EarthModel> {
        match self.lowercase().as_str() {
            "carson" | "c" => Ok(EarthModel::Carson),
            "fullcarson" | "f" => Ok(EarthModel::FullCarson),
            "deri" | "d" => Ok(EarthModel::Deri),
            _ => {
                Err(self
                    .is_not("a supported earth model", "write `carson`, `fullcarson` or `deri`"))
            }
        }
    }

    pub(super) fn unit(&self) -> Read<Unit> {
        Ok(Some(match self.lowercase().as_str() {
            "none" => return Ok(None),
            "mi" | "mile" | "miles" => 1609.344,
            "kft" => 304.8,
            "km" => 1000.0,
            "m" | "meter" | "meters" => 1.0,
            "ft" => 0.3048,
            "in" | "inch" | "inches" => 0.0254,
            "cm" => 0.01,
            "mm" => 0.001,
            _ => {
                let help = "choose from mi, kft, km, m, ft, in, cm, mm and none";
                return Err(self.is_not("a unit of length", help));
            }
        }))
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

fn plain_number(value: &Value) -> Read<f64> {
    let number = value.text().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| value.is_not("a number", "write digits with a decimal point, and no unit"))
}

/// The postfix arithmetic that may stand for a number: `(12.47 3 sqrt /)`.
fn postfix(value: &Value) -> Read<f64> {
    let help = "give one number, or postfix arithmetic such as `(8 1000 /)`";
    let unfit = || value.is_not("one finite number", help);
    let mut stack = Vec::new();
    for item in value.list()? {
        let word = item.lowercase();
        let mut pop = || stack.pop().ok_or_else(unfit);
        let result = if let Some(function) = unary(&word) {
            function(pop()?)
        } else if let Some(function) = binary(&word) {
            let right = pop()?;
            function(pop()?, right)
        } else if word == "pi" {
            std::f64::consts::PI
        } else {
            plain_number(&item)?
        };
        stack.push(result);
    }
    match stack[..] {
        [number] if number.is_finite() => Ok(number),
        _ => Err(unfit()),
    }
}

/// Angles are in degrees.
fn unary(word: &str) -> Option<fn(f64) -> f64> {
    Some(match word {
        "sqr" => |x| x * x,
        "sqrt" => libm::sqrt,
        "inv" => f64::recip,
        "ln" => libm::log,
        "exp" => libm::exp,
        "log10" => libm::log10,
        "sin" => |x| libm::sin(x.to_radians()),
        "cos" => |x| libm::cos(x.to_radians()),
        "tan" => |x| libm::tan(x.to_radians()),
        "asin" => |x| libm::asin(x).to_degrees(),
        "acos" => |x| libm::acos(x).to_degrees(),
        "atan" => |x| libm::atan(x).to_degrees(),
        _ => return None,
    })
}

fn binary(word: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match word {
        "+" => |a, b| a + b,
        "-" => |a, b| a - b,
        "*" => |a, b| a * b,
        "/" => |a, b| a / b,
        "^" => libm::pow,
        _ => return None,
    })
}

/// A value, with the name before its `=` if it has one.
#[derive(Clone, Debug)]
pub(super) struct Word<'a> {
    pub(super) name: Option<Value<'a>>,
    pub(super) value: Value<'a>,
}

impl<'a> Word<'a> {
    /// What comes first.
    pub(super) fn head(&self) -> &Value<'a> {
        self.name.as_ref().unwrap_or(&self.value)
    }
}

/// The span of each line outside block comments, without the blanks in front.
pub(super) fn lines(source: &Source) -> Read<Vec<Range<usize>>> {
    let (mut lines, mut end, mut comment) = (Vec::new(), 0, None);
    for line in source.text().split_inclusive(['\n', '\r']) {
        end += line.len();
        // Joining files leaves byte-order marks inside, and DOS editors end with a control-Z.
        let line = line.trim_start_matches(|c| is_blank(c) || matches!(c, '\u{feff}' | '\u{1a}'));
        let start = end - line.len();
        if comment.is_none() && !line.starts_with("/*") {
            lines.push(start..start + line.trim_end().len());
        } else if line.contains("*/") {
            comment = None;
        } else {
            comment.get_or_insert(start);
        }
    }
    comment.map_or(Ok(lines), |start| {
        Err(source.error(start..start + 2, "this comment never ends").help("close it with `*/`"))
    })
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == ','
}

/// The words of one line or one array, up to a comment.
pub(super) struct Words<'a> {
    source: &'a Source,
    rest: Range<usize>,
}

impl<'a> Words<'a> {
    pub(super) fn new(source: &'a Source, span: Range<usize>) -> Self {
        Self { source, rest: span }
    }

    fn text(&self) -> &'a str {
        &self.source.text()[self.rest.clone()]
    }

    fn skip_while(&mut self, is_skipped: fn(char) -> bool) {
        self.rest.start = self.rest.end - self.text().trim_start_matches(is_skipped).len();
    }

    /// The next bare or bracketed value.
    pub(super) fn value(&mut self) -> Read<Option<Value<'a>>> {
        self.skip_while(is_blank);
        let (text, start) = (self.text(), self.rest.start);
        let is_comment = |at: usize| text[at..].starts_with('!') || text[at..].starts_with("//");
        let closer = match text.chars().next() {
            None => return Ok(None),
            Some(_) if is_comment(0) => return Ok(None),
            Some('(') => ')',
            Some('[') => ']',
            Some('{') => '}',
            Some(quote @ ('"' | '\'')) => quote,
            Some('=') => {
                let error = self.source.error(start..start + 1, "this `=` has no name before it");
                return Err(error.help("write `name=value`"));
            }
            Some(first) => {
                let is_end = |&(at, c): &(usize, char)| {
                    is_blank(c) || c == '=' || is_comment(at) || (first == '~' && at > 0)
                };
                self.rest.start += text.char_indices().find(is_end).map_or(text.len(), |end| end.0);
                return Ok(Some(Value::new(self.source, start..self.rest.start, false)));
            }
        };
        let length = text[1..].find(closer).ok_or_else(|| {
            let error = self.source.error(start..start + 1, "this bracket or quote is not closed");
            error.help(format!("add `{closer}` on the same line"))
        })?;
        self.rest.start += length + 2;
        Ok(Some(Value::new(self.source, start + 1..start + 1 + length, true)))
    }

    pub(super) fn word(&mut self) -> Read<Option<Word<'a>>> {
        let Some(first) = self.value()? else { return Ok(None) };
        self.skip_while(char::is_whitespace);
        if !self.text().starts_with('=') {
            return Ok(Some(Word { name: None, value: first }));
        }
        self.rest.start += 1;
        let missing = || first.error(format!("`{first}` has no value")).help("write `name=value`");
        let value = self.value()?.ok_or_else(missing)?;
        // OpenDSS would give the digits after a decimal comma to the next property.
        let is_digit = |c: char| c.is_ascii_digit();
        let goes_on = self.text().strip_prefix(',').is_some_and(|rest| rest.starts_with(is_digit));
        if goes_on && value.text().parse::<i64>().is_ok() {
            let error = value.error(format!("the value of `{first}` has a comma in it"));
            return Err(error.help("write decimals with a point, and put a blank between values"));
        }
        Ok(Some(Word { name: Some(first), value }))
    }

    /// The values that are left.
    pub(super) fn values(mut self) -> Read<Vec<Value<'a>>> {
        std::iter::from_fn(|| self.value().transpose()).collect()
    }

    /// The words that are left.
    pub(super) fn all(mut self) -> Read<Vec<Word<'a>>> {
        std::iter::from_fn(|| self.word().transpose()).collect()
    }
}
