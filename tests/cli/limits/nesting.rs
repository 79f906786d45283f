//! Nesting that would overflow the stack of a parser that recursed without a limit.

use super::{diagram, refuses, refuses_file};
use crate::Desk;

const DEEP: usize = 20_000;

fn nested(open: &str, inside: &str, close: &str) -> String {
    format!("{}{inside}{}", open.repeat(DEEP), close.repeat(DEEP))
}

#[test]
fn toml() {
    for (open, close) in [("[", "]"), ("{ a = ", "}")] {
        refuses_file("a.toml", &format!("seed = {}", nested(open, "1", close)), "recurs");
    }
    refuses_file("a.toml", &format!("{} = 1", nested("a.", "a", "")), "recurs");
    refuses(&Desk::new(), &format!("run small.toml --set {}=1", nested("a.", "a", "")), &["32"]);
}

#[test]
fn xml() {
    for name in ["a.pnml", "a.scxml", "a.xml"] {
        refuses_file(name, &nested("<state>", "", "</state>"), "200 deep");
    }
}

#[test]
fn diagrams() {
    refuses_file("a.puml", &diagram(&nested("opt\n", "A -> B : m\n", "end\n")), "32");
    refuses_file("a.puml", &diagram(&nested("!ifndef A\n", "", "!endif\n")), "32");
}

#[test]
fn gridlabd_objects_and_numbers() {
    refuses_file("a.glm", &nested("object house { ", "", "};"), "50 deep");
    let voltage = nested("(", "7200", ")");
    let feeder = format!(
        "object node {{ name a; phases A; bustype SWING; nominal_voltage {voltage}; }}
         object node {{ name b; phases A; }} object switch {{ phases A; from a; to b; }}"
    );
    refuses_file("a.glm", &feeder, "needs a number");
}

#[test]
fn formulas_and_expressions() {
    let desk = Desk::new();
    let formulas = [("(", ")"), ("not ", ""), ("always ", ""), ("send Bid until ", "")];
    let formulas = formulas.map(|(open, close)| (nested(open, "send Bid", close), "64"));
    let expressions = [("(", ")"), ("-", ""), ("1 + ", ""), ("not ", "")];
    let expressions =
        expressions.map(|(open, close)| (format!("{{{}}}", nested(open, "price", close)), "128"));
    for (property, says) in formulas.into_iter().chain(expressions) {
        desk.write("a.toml", format!("homes.a.count = 1\nchecks.c.property = '{property}'"));
        refuses(&desk, "validate a.toml", &["a.toml:2", says]);
    }
}
