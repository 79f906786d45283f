//! PNML nets and the contest's formula files: what they mean and what is refused.

use gridwitness_model_check::{Design, Findings, Limits, check, pnml, unwatched};
use gridwitness_sim_core::{Diagnostic, Source};

const PLAIN: &str = r#"
<place id="p"><initialMarking><text> 3 </text></initialMarking></place>
<place id="q-1"/>
<transition id="t"/>
<arc id="a" source="p" target="t"/>
<arc id="b" source="t" target="q-1"><inscription><text>2</text></inscription></arc>"#;

const DECLARATIONS: &str = r#"<declaration><structure><declarations>
<variabledecl id="vx" name="x"><usersort declaration="C"/></variabledecl>
<variabledecl id="vi" name="i"><usersort declaration="R"/></variabledecl>
<variabledecl id="vp" name="pair"><usersort declaration="CR"/></variabledecl>
<namedsort id="CR"><productsort><usersort declaration="C"/><usersort declaration="R"/></productsort></namedsort>
<partition id="P"><usersort declaration="C"/>
  <partitionelement id="warm"><useroperator declaration="red"/></partitionelement>
  <partitionelement id="cool"><useroperator declaration="green"/><useroperator declaration="blue"/></partitionelement>
</partition>
<namedsort id="C"><cyclicenumeration><feconstant id="red"/><feconstant id="green"/><feconstant id="blue"/></cyclicenumeration></namedsort>
<namedsort id="R"><finiteintrange start="2" end="5"/></namedsort>
</declarations></structure></declaration>"#;

const X: &str = r#"<variable refvariable="vx"/>"#;
const I: &str = r#"<variable refvariable="vi"/>"#;
const PAIR: &str = r#"<variable refvariable="vp"/>"#;
const ALL: &str = r#"<all><usersort declaration="C"/></all>"#;

fn file(objects: &str) -> String {
    format!(r#"<?xml version="1.0"?><pnml><net id="n">{objects}</net></pnml>"#)
}

fn search(text: &str, formulas: &[&str]) -> Result<Findings, Diagnostic> {
    let mut design = Design::read(&Source::new("net.pnml", text), &[])?;
    for (id, formula) in formulas.iter().enumerate() {
        let property = format!("<property><id>{id}</id><formula>{formula}</formula></property>");
        let source = Source::new("f.xml", format!("<property-set>{property}</property-set>"));
        design.requirements.extend(pnml::formulas(&source, &design.net)?);
    }
    check(&mut design.into_model()?, &Limits::default(), unwatched)
}

fn size(text: &str) -> (usize, u64) {
    let findings = search(text, &[]).unwrap_or_else(|error| panic!("{error}"));
    (findings.states, findings.edges)
}

fn tag(name: &str, content: &str) -> String {
    format!("<{name}>{content}</{name}>")
}

fn apply(operator: &str, operands: &[&str]) -> String {
    let subterms: String = operands.iter().map(|operand| tag("subterm", operand)).collect();
    format!("<{operator}>{subterms}</{}>", operator.split(' ').next().unwrap())
}

fn constant(id: &str) -> String {
    format!(r#"<useroperator declaration="{id}"/>"#)
}

fn number(value: i64) -> String {
    format!(r#"<numberconstant value="{value}"><natural/></numberconstant>"#)
}

/// A lone transition, which has one edge for each binding that `guard` accepts.
fn guarded(guard: &str) -> String {
    let condition = tag("condition", &tag("structure", guard));
    file(&format!(r#"{DECLARATIONS}<transition id="t">{condition}</transition>"#))
}

/// A transition that takes `input` from a place of every colour.
fn taking(input: &str) -> String {
    file(&format!(
        r#"{DECLARATIONS}<transition id="t"/>
        <place id="p"><type><structure><usersort declaration="C"/></structure></type>
          <hlinitialMarking><structure>{ALL}</structure></hlinitialMarking></place>
        <arc id="a" source="p" target="t"><hlinscription><structure>{input}</structure></hlinscription></arc>"#
    ))
}

#[test]
fn a_net_reads_the_same_however_a_tool_wrote_it() {
    let extra = r#"<toolspecific tool="x"><place id="p"/></toolspecific><finalmarkings/>"#;
    let referred = PLAIN.replace(r#"source="p""#, r#"source="r""#);
    for text in [
        file(PLAIN),
        file(&format!("<page><page>{PLAIN}</page>{extra}</page>")),
        file(&format!(r#"{referred}<page><referencePlace id="r" ref="p"/></page>"#)),
        file(&PLAIN.replace("<text> 3 </text>", "<value>Default,3</value>")),
        file(&PLAIN.replace(" 3 ", "<!-- three --><![CDATA[3]]>")),
        format!("\r\n {}", file(PLAIN).replace("?>", "?><!DOCTYPE pnml>")),
    ] {
        assert_eq!(size(&text), (4, 3), "{text}");
    }
}

#[test]
fn arcs_can_inhibit_reset_and_read() {
    for (arc, expected) in [
        (r#"source="q-1" target="t"><type value="inhibitor"/>"#, (2, 1)),
        (r#"source="q-1" target="t" type="inhibitor" weight="3">"#, (3, 2)),
        (r#"source="p" target="t"><arctype><text>reset</text></arctype>"#, (2, 1)),
        (r#"source="p" target="t"><type value="read"/>"#, (3, 2)),
    ] {
        assert_eq!(size(&file(&format!("{PLAIN}<arc {arc}</arc>"))), expected, "{arc}");
    }
}

#[test]
fn guards_accept_the_right_bindings() {
    let (red, blue) = (&constant("red"), &constant("blue"));
    let is_red = &apply("equality", &[X, red]);
    let is_large = &apply("geq", &[I, &number(5)]);
    let class = &apply(r#"partitionelementof refpartition="P""#, &[X]);
    let twice_red = &apply("add", &[ALL, red]);
    for (guard, bindings) in [
        (apply("not", &[is_red]), 2),
        (apply("or", &[is_red, is_large]), 6),
        (apply("imply", &[is_red, is_large]), 9),
        (apply("lessthanorequal", &[X, blue]), 3),
        (apply("lessthan", &[&apply("successor", &[X]), X]), 1),
        (apply("equality", &[&apply("predecessor", &[I]), &number(5)]), 1),
        (apply("equality", &[&apply("mod", &[I, &number(2)]), &number(0)]), 2),
        (apply("equality", &[class, &constant("cool")]), 2),
        (apply("inequality", &[PAIR, &apply("tuple", &[red, &number(2)])]), 11),
        (apply("contains", &[twice_red, &apply("numberof", &[&number(2), X])]), 1),
        (apply("lt", &[&apply("cardinalityof", &[twice_red, X]), &number(2)]), 2),
        (apply("equality", &[&apply("cardinality", &[twice_red]), I]), 1),
    ] {
        assert_eq!(size(&guarded(&guard)), (1, bindings), "{guard}");
    }
}

#[test]
fn multisets_add_and_subtract() {
    assert_eq!(size(&taking(X)), (8, 12));
    assert_eq!(size(&taking(ALL)), (2, 1));
    assert_eq!(size(&taking(&apply("subtract", &[ALL, X]))), (4, 3));
    assert_eq!(size(&taking(&apply("scalarproduct", &[&number(2), X]))), (1, 0));
}

#[test]
fn a_bad_net_is_refused_with_its_place() {
    let plain = |from, to| file(&PLAIN.replace(from, to));
    let circle = r#"<referencePlace id="r" ref="r"/><arc source="r" target="t"/>"#;
    for (text, cause) in [
        (file(PLAIN).replace("</net>", ""), "not well-formed"),
        (file(&"<page>".repeat(100_000)), "nested more than"),
        (file(&r#"<page id="/>">"#.repeat(100_000)), "nested more than"),
        (file(PLAIN).replace("?>", r#"?><!DOCTYPE p [<!ENTITY a "b">]>"#), "entities"),
        ("<svg/>".to_owned(), "has no `net`"),
        (file(""), "no places"),
        (file(&format!("{PLAIN}{circle}")), "circle"),
        (plain(" 3 ", "-3"), "number of tokens"),
        (plain(r#"id="t""#, r#"id="p""#), "two nodes"),
        (plain(r#"target="t""#, r#"target="u""#), "unknown node `u`"),
        (plain(r#"target="t""#, r#"target="p""#), "must join"),
        (plain(r#"id="a""#, r#"type="transport""#), "`transport`"),
        (plain(r#"id="q-1"/>"#, r#"id="q-1" capacity="2"/>"#), "capacity"),
        (guarded("<stringconcatenation/>"), "`stringconcatenation` is not supported"),
        (guarded(&apply("equality", &[X, I])), "expected the sort"),
        (guarded(&apply("not", &[])), "takes 1 operand"),
        (taking(PAIR), "expected the sort"),
        (taking("<all><natural/></all>"), "parts"),
        (taking(&apply("subtract", &[&constant("red"), X])), "subtracts"),
        (
            taking(X).replace(
                r#"<finiteintrange start="2" end="5"/>"#,
                r#"<usersort declaration="CR"/>"#,
            ),
            "itself",
        ),
    ] {
        let Err(error) = search(&text, &[]) else { panic!("no error that says {cause}") };
        assert!(error.message().contains(cause) && error.place().is_some(), "{error}");
    }
}

#[test]
fn the_deepest_file_that_is_allowed_fits_the_stack() {
    let deep = (0..96).fold(apply("equality", &[X, X]), |inner, _| apply("not", &[&inner]));
    assert_eq!(size(&guarded(&deep)), (1, 3));
}

#[test]
fn formulas_get_their_verdicts() {
    let fireable = &tag("is-fireable", "<transition>t</transition>");
    let tokens = "<tokens-count><place>p</place><place> q-1 </place></tokens-count>";
    let at_most =
        |n| tag("integer-le", &format!("{tokens}<integer-constant>{n}</integer-constant>"));
    let until = tag("until", &(tag("before", fireable) + &tag("reach", "<deadlock/>")));
    for (formula, truth) in [
        (tag("all-paths", &tag("globally", &at_most(6))), true),
        (tag("all-paths", &tag("globally", &at_most(5))), false),
        (tag("all-paths", &at_most(3)), true),
        (tag("all-paths", &tag("next", &at_most(3))), false),
        (tag("all-paths", &until), true),
        (tag("exists-path", &tag("finally", &tag("negation", fireable))), true),
        (tag("exists-path", &tag("finally", &at_most(2))), false),
    ] {
        let findings = search(&file(PLAIN), &[&formula]).unwrap();
        assert_eq!(findings.properties[0].truth(), Some(truth), "{formula}");
    }
    for (formula, cause) in [
        (tag("all-paths", &fireable.replace(">t<", ">u<")), "unknown transition `u`"),
        (tag("all-paths", &tag("globally", &tag("exists-path", &until))), "`exists-path`"),
        (tag("place-bound", "<place>p</place>"), "`place-bound`"),
    ] {
        let Err(error) = search(&file(PLAIN), &[&formula]) else { panic!("{formula}") };
        assert!(error.message().contains(cause), "{error}");
        assert_eq!(error.place(), Some(("f.xml", 1)));
    }
}

#[test]
fn nothing_that_could_change_the_net_is_taken_for_absent() {
    let ranked = r#"<transition id="u"><priority><text>5</text></priority></transition>"#;
    for (objects, cause) in [
        (PLAIN.replace("<text> 3 </text>", "<token><value>1</value></token>"), "`token`"),
        (PLAIN.replace("<text> 3 </text>", &tag("structure", &number(1))), "`initialMarking`"),
        (PLAIN.replace("<text>2</text>", "<text/><structure/>"), "`inscription`"),
        (format!("{PLAIN}{ranked}"), "priorities"),
        (PLAIN.replace(r#"id="t""#, r#"id="t" guard="amount &gt; 5""#), "`guard`"),
        (format!(r#"{PLAIN}<inhibitorArc source="p" target="t"/>"#), "`inhibitorArc`"),
    ] {
        let Err(error) = search(&file(&objects), &[]) else { panic!("{objects}") };
        assert!(error.message().contains(cause) && error.place().is_some(), "{error}");
    }
    assert_eq!(size(&file(&PLAIN.replace("<text> 3 </text>", "<graphics/><text/>"))), (1, 0));
    assert_eq!(size(&file(ranked)), (1, 1));
}

/// A token goes from `p` to `a`, or to `b` as two, or to both `a` and `b`.
const CHOICE: &str = r#"<page id="g">
<place id="p"><initialMarking><text>1</text></initialMarking></place><place id="a"/><place id="b"/>
<referencePlace id="alias" ref="b"/><transition id="t"/><transition id="u"/><transition id="v"/>
<arc source="p" target="t"/><arc source="t" target="a"/>
<arc source="p" target="u"/><arc source="u" target="b" weight="2"/>
<arc source="p" target="v"/><arc source="v" target="a"/><arc source="v" target="b"/></page>"#;

fn with_final(markings: &[&[(&str, &str)]]) -> String {
    let place = |(id, count): &(_, _)| format!("<place idref='{id}'><text>{count}</text></place>");
    let marking = |it: &&[_]| tag("marking", &String::from_iter(it.iter().map(place)));
    let markings = tag("finalmarkings", &String::from_iter(markings.iter().map(marking)));
    file(&format!("{CHOICE}\n{markings}"))
}

#[test]
fn a_dead_marking_is_a_deadlock_unless_it_is_exactly_a_final_one() {
    let deadlocks = |text: String| search(&text, &[]).unwrap().deadlocks;
    let (a, b, both) = ([("a", "1")], [("p", "0"), ("alias", "2")], [("a", "1"), ("b", "1")]);
    assert_eq!(deadlocks(with_final(&[])), 3);
    assert_eq!(deadlocks(with_final(&[&[], &[("b", "1")], &[("p", "1")]])), 3);
    assert_eq!(deadlocks(with_final(&[&a])), 2);
    assert_eq!(deadlocks(with_final(&[&a, &b])), 1);
    assert_eq!(deadlocks(with_final(&[&a, &b, &both])), 0);
    let label = r#"<place id="a"><finalMarking><text>1</text></finalMarking></place>"#;
    assert_eq!(deadlocks(file(&CHOICE.replace(r#"<place id="a"/>"#, label))), 2);
}

#[test]
fn a_faulty_final_marking_is_refused_at_its_line() {
    for (marking, cause) in [
        (&[("c", "1")][..], "unknown node `c`"),
        (&[("t", "1")], "not a place"),
        (&[("a", "-1")], "a number of tokens"),
        (&[("b", "1"), ("alias", "1")], "twice"),
    ] {
        let Err(error) = search(&with_final(&[marking]), &[]) else { panic!("{cause}") };
        assert!(error.message().contains(cause), "{error}");
        assert_eq!(error.place(), Some(("net.pnml", 7)));
    }
}
