//! Numbers as GridLAB-D writes them. Each reader returns its number and the text that follows.
//!
//! A number may be complex, as `3+4j` and `5+53.1d` are, or arithmetic in brackets. A draw such as
//! `random.uniform(a,b)` may also be `normal`, `lognormal`, `triangle`, `exponential`, `bernoulli`
//! or `degenerate`.

use std::f64::consts::TAU;

use gridwitness_sim_core::random::Key;
use num_complex::Complex64;

const DEEPEST: usize = 50;

/// A literal, arithmetic in brackets, or a draw from the key that `key` gives.
pub(super) fn real<'a>(text: &'a str, key: &dyn Fn() -> Key) -> Option<(f64, &'a str)> {
    let mut reader = Arithmetic { rest: text, key, draws: 0 };
    let number = reader.atom(0).filter(|number| number.is_finite())?;
    Some((number, reader.rest.trim()))
}

/// A number with two parts: rectangular, or polar in degrees or radians.
pub(super) fn complex(text: &str) -> Option<(Complex64, &str)> {
    let (first, rest) = literal(text)?;
    let rest = rest.trim_start();
    let (first, second, rest) = match rest.split_at_checked(1)? {
        ("+", rest) => literal(rest.trim_start()).map(|(second, rest)| (first, second, rest))?,
        ("-", rest) => literal(rest.trim_start()).map(|(second, rest)| (first, -second, rest))?,
        _ => (0.0, first, is_imaginary(rest).then_some(rest)?),
    };
    let polar = |angle| Complex64::new(first * libm::cos(angle), first * libm::sin(angle));
    let (notation, unit) = rest.split_at_checked(1)?;
    let number = match notation {
        "i" | "j" | "I" | "J" => Complex64::new(first, second),
        "d" | "D" => polar(second.to_radians()),
        "r" | "R" => polar(second),
        _ => return None,
    };
    Some((number, unit.trim()))
}

/// Whether what follows a lone number marks it as imaginary, rather than being a unit such as `in`.
fn is_imaginary(rest: &str) -> bool {
    matches!(rest.split_whitespace().next(), Some("i" | "j"))
}

/// The name that `text` starts with.
pub(super) fn name(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())]
}

/// A plain real number.
pub(super) fn literal(text: &str) -> Option<(f64, &str)> {
    let bytes = text.as_bytes();
    let sign = |at: usize| at + usize::from(matches!(bytes.get(at), Some(b'+' | b'-')));
    let digits = |at: usize| {
        at + bytes[at..].iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count()
    };
    let mut end = digits(sign(0));
    if matches!(bytes.get(end), Some(b'e' | b'E')) && digits(sign(end + 1)) > sign(end + 1) {
        end = digits(sign(end + 1));
    }
    let number = text[..end].parse().ok().filter(|number: &f64| number.is_finite())?;
    Some((number, &text[end..]))
}

struct Arithmetic<'a, 'k> {
    rest: &'a str,
    key: &'k dyn Fn() -> Key,
    draws: u64,
}

impl Arithmetic<'_, '_> {
    fn sum(&mut self, depth: usize) -> Option<f64> {
        let mut sum = self.product(depth)?;
        loop {
            match () {
                () if self.eat("+") => sum += self.product(depth)?,
                () if self.eat("-") => sum -= self.product(depth)?,
                () => return Some(sum),
            }
        }
    }

    fn product(&mut self, depth: usize) -> Option<f64> {
        let mut product = self.power(depth)?;
        loop {
            match () {
                () if self.eat("*") => product *= self.power(depth)?,
                () if self.eat("/") => product /= self.power(depth)?,
                () => return Some(product),
            }
        }
    }

    fn power(&mut self, depth: usize) -> Option<f64> {
        let base = self.atom(depth)?;
        Some(if self.eat("^") { libm::pow(base, self.power(depth + 1)?) } else { base })
    }

    fn atom(&mut self, depth: usize) -> Option<f64> {
        if depth > DEEPEST {
            None
        } else if self.eat("(") {
            self.sum(depth + 1).filter(|_| self.eat(")"))
        } else if self.eat("random.") {
            self.draw(depth + 1)
        } else {
            let (number, rest) = literal(self.rest.trim_start())?;
            self.rest = rest;
            Some(number)
        }
    }

    fn draw(&mut self, depth: usize) -> Option<f64> {
        let law = name(self.rest);
        self.rest = &self.rest[law.len()..];
        let mut arguments = Vec::new();
        while self.eat(if arguments.is_empty() { "(" } else { "," }) {
            arguments.push(self.sum(depth)?);
        }
        let (u, v) = (self.uniform(), self.uniform());
        // Box and Muller's transform.
        let normal = libm::sqrt(-2.0 * libm::log(1.0 - u)) * libm::cos(TAU * v);
        let drawn = match (law, &arguments[..]) {
            ("degenerate", &[value]) => value,
            ("uniform", &[low, high]) => low + (high - low) * u,
            ("triangle", &[low, high]) => low + (high - low) * (u + v) / 2.0,
            ("normal", &[mean, deviation]) => mean + deviation * normal,
            ("lognormal", &[mean, deviation]) => libm::exp(mean + deviation * normal),
            ("exponential", &[rate]) => -libm::log(1.0 - u) / rate,
            ("bernoulli", &[chance]) => f64::from(u < chance),
            _ => return None,
        };
        self.eat(")").then_some(drawn)
    }

    fn uniform(&mut self) -> f64 {
        self.draws += 1;
        (self.key)().with(self.draws).unit()
    }

    fn eat(&mut self, sign: &str) -> bool {
        self.rest.trim_start().strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }
}
