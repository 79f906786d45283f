//! Short inputs that stand for endless ones: cycles of includes, and things that multiply.

use super::{diagram, lines, refuses, refuses_file};
use crate::Desk;

/// The ending of each format that has includes, and its line that includes the file `@`.
const INCLUDES: [(&str, &str); 2] = [("dss", "redirect @.dss\n"), ("glm", "#include \"@.glm\"\n")];

#[test]
fn includes_in_a_cycle() {
    for (ending, include) in INCLUDES {
        let desk = Desk::empty();
        desk.write(&format!("a.{ending}"), include.replace('@', "deep/b"));
        desk.write(&format!("deep/b.{ending}"), include.replace('@', "../deep/../a"));
        refuses(&desk, &format!("validate a.{ending}"), &["already being read"]);
    }
    refuses_file("a.puml", &diagram("!include a.puml"), "not supported");
}

#[test]
fn includes_too_deep_or_too_many() {
    for (ending, include) in INCLUDES {
        for (depth, each) in [(60, 1), (40, 2)] {
            let desk = Desk::empty();
            for n in 0..depth {
                let next = include.replace('@', &(n + 1).to_string());
                desk.write(&format!("{n}.{ending}"), next.repeat(each));
            }
            desk.write(&format!("{depth}.{ending}"), "\n");
            refuses(&desk, &format!("validate 0.{ending}"), &["10000 in all, and 50 inside"]);
        }
    }
}

#[test]
fn a_large_file_included_again_and_again() {
    for (ending, include) in INCLUDES {
        let desk = Desk::empty();
        desk.write(&format!("a.{ending}"), include.replace('@', "b").repeat(9000));
        desk.write(&format!("b.{ending}"), format!("//{}\n", "x".repeat(1 << 20)));
        refuses(&desk, &format!("validate a.{ending}"), &["add more than 64 MiB"]);
    }
}

#[test]
fn macros_of_a_diagram() {
    let doubling = lines(30, |n| format!("!define M{n} M{0} M{0}", n + 1));
    let calls = format!("!define D(a) a a\nA -> B : {}x{}", "D(".repeat(30), ")".repeat(30));
    refuses_file("a.puml", &diagram(&format!("{doubling}A -> B : M0")), "1 MiB");
    refuses_file("a.puml", &diagram(&calls), "1 MiB");
    refuses_file("a.puml", &diagram("!define M N\n!define N M\nA -> B : M"), "32 deep");
}

#[test]
fn macros_and_ranges_of_a_gridlabd_model() {
    let doubled = |times| format!("#define A=x\n{}", "#define A=${A}${A}\n".repeat(times));
    refuses_file("a.glm", &doubled(60), "65536 bytes");
    refuses_file("a.glm", &(doubled(15) + &"${A}\n".repeat(100_000)), "64 MiB");
    refuses_file("a.glm", "object house:..4000000000 {}", "5000000");
    let nested = format!("{}{}", "object house:..1000 { ".repeat(5), "};".repeat(5));
    refuses_file("a.glm", &nested, "5000000");
}

#[test]
fn entities_of_xml() {
    let entities = lines(30, |n| format!("<!ENTITY e{n} '&e{0};&e{0};'>", n + 1));
    let doubling = format!("<!DOCTYPE pnml [{entities}<!ENTITY e30 'x'>]><pnml>&e0;</pnml>");
    let outside = "<!DOCTYPE pnml [<!ENTITY e SYSTEM 'a.pnml'>]><pnml>&e;</pnml>";
    let after_a_quote = "<!DOCTYPE pnml [<!ELEMENT a '><!ENTITY e \"x\">]><pnml>&e;</pnml>";
    for text in [doubling.as_str(), outside, after_a_quote] {
        for (name, root) in [("a.pnml", "pnml"), ("a.scxml", "scxml"), ("a.xml", "BOM")] {
            refuses_file(name, &text.replace("pnml", root), "declared entities");
        }
    }
}

#[test]
fn a_chart_that_never_rests() {
    let chart = "<scxml xmlns='http://www.w3.org/2005/07/scxml'>
        <state id='a'><onentry><raise event='e'/><raise event='e'/></onentry>
        <transition event='e' target='a'/></state></scxml>";
    refuses_file("a.scxml", chart, "100000");
}

#[test]
fn sums_of_a_net() {
    let sum = "for i in 1..9999: for j in 1..9999: for k in 1..9999: p(i)";
    refuses_file("a.toml", &format!("initial = '{sum}'\nplaces.p = 'Int'"), "100000");
}
