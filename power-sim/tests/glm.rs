//! The syntax of `.glm` files, and the account of what is passed over.

use std::fs;

use gridwitness_power_sim::glm::{Document, Effect, Object};
use gridwitness_sim_core::{Diagnostic, InputFiles, Source};
use jiff::civil::date;

fn parse(text: &str) -> Result<Document, Diagnostic> {
    Document::parse(&Source::new("model.glm", text))
}

fn read(text: &str) -> Document {
    parse(text).unwrap_or_else(|error| panic!("{error}"))
}

/// Reads the first of some files.
fn read_files(files: &[(&str, &str)]) -> Result<Document, Diagnostic> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    Document::read(&folder.path().join(files[0].0), &InputFiles::default())
}

fn labels(document: &Document) -> Vec<String> {
    document.objects().map(Object::label).collect()
}

fn number(written: &str, unit: &str) -> Result<f64, Diagnostic> {
    let document = read(&format!("object a {{ name a; x {written}; }}"));
    document.find("a").unwrap().require("x")?.number(unit)
}

#[test]
fn objects_nest_and_refer_to_each_other() {
    let document = read(
        "object powerflow.node:7 { object load { name inner; } };
         object line{name \"a; b\";to node:7; configuration object config { name c; }; from 'x y'; }
         object node { name x y; parent inner }",
    );
    let [node, inner, line, config, last] = document.objects().collect::<Vec<_>>()[..] else {
        panic!("{:?}", labels(&document))
    };
    assert_eq!(labels(&document), ["node:7", "inner", "a; b", "c", "x y"]);
    assert_eq!(
        [inner, config, last].map(|it| it.parent().unwrap()),
        [Some(node), None, Some(inner)]
    );
    let ends = ["to", "configuration", "FROM"].map(|end| line.reference(end).unwrap().unwrap());
    assert_eq!(ends, [node, config, last]);
}

#[test]
fn a_range_repeats_an_object_with_its_children_and_draws_for_each() {
    let document = read("object house:4..6 { area random.uniform(10, 20); object plug:..2 {} }");
    let houses = Vec::from_iter(document.objects().filter(|it| it.is("house")));
    assert_eq!(
        Vec::from_iter(houses.iter().map(|it| it.label())),
        ["house:4", "house:5", "house:6"]
    );
    assert_eq!(document.objects().filter(|it| it.parent() == Ok(Some(houses[2]))).count(), 2);
    let areas = Vec::from_iter(houses.iter().map(|it| it.number("area", "").unwrap().unwrap()));
    assert!(areas.iter().all(|area| (10.0..20.0).contains(area)) && areas[0] != areas[1]);
}

#[test]
fn numbers_are_converted_to_the_unit_that_is_asked_for() {
    for (written, unit, expected) in [
        ("+1.5e3", "ft", 1500.0),
        (".5 mile", "ft", 2640.0),
        ("6in", "ft", 0.5),
        ("\"2 MVA\"", "kVA", 2000.0),
        ("1 Ohm/km", "Ohm/mile", 1.609344),
        ("20 degC", "degF", 68.0),
        ("40 %", "pu", 0.4),
        ("3 Btu/h/degF", "Btu/degF.h", 3.0),
        ("2 ton", "Btu/h", 24_000.0),
        ("(1 + 2 * (7 - 4)^2 / -9) min", "s", -60.0),
    ] {
        assert!((number(written, unit).unwrap() - expected).abs() < 1e-9, "{written}");
    }
    for written in ["", "1,5", "1.2.3", "nan", "1e999", "(1/0)", "3 kW", "3 furlongs", "1+2j", "é"]
    {
        assert_eq!(number(written, "ft").unwrap_err().place(), Some(("model.glm", 1)), "{written}");
    }
}

#[test]
fn complex_numbers_are_rectangular_or_polar() {
    for (written, [re, im]) in [
        ("+3-4j", [3.0, -4.0]),
        ("3e-1 + 4e+1i", [0.3, 40.0]),
        ("2-90d kV", [0.0, -2000.0]),
        ("2+3.141592653589793r", [-2.0, 0.0]),
        ("-4j", [0.0, -4.0]),
        ("7.2 kV", [7200.0, 0.0]),
    ] {
        let document = read(&format!("object a {{ name a; x {written}; }}"));
        let found = document.find("a").unwrap().complex("x", "V").unwrap().unwrap();
        assert!((found.re - re).hypot(found.im - im) < 1e-9, "{written} is not {found}");
    }
}

#[test]
fn directives_choose_and_fill_in_the_text() {
    let document = read(
        "#define N=10\n#set minimum_timestep=${N};\n#define WHO=\"h${N}\" // a comment
         #ifdef N\n#if N>9\nobject a { name ${WHO}; }\n#else\n#nonsense ${NONE}\n#endif\n#endif
         #ifndef N\n#if NONE==1\n#else\nobject b {}\n#endif\n#else
         object c {\n#undef N\n name \"http://c\"; }\n#endif\n#ifdef N\nobject d {}\n#endif",
    );
    assert_eq!(labels(&document), ["h10", "http://c"]);
    assert_eq!(document.globals().number("minimum_timestep", "s"), Ok(Some(10.0)));
}

#[test]
fn included_files_keep_their_own_places() {
    let document = read_files(&[
        ("main.glm", "\u{feff}#include using(ID=1) \"parts\\a.glm\";\r\nobject last {}\r\n"),
        ("parts/a.glm", "#include \"b.glm\"\n#include \"parts/b.glm\"\n"),
        ("parts/b.glm", "\n\nobject node:${ID} {}\n#define ID=2"),
    ]);
    let places = document.unwrap().passed_over().into_iter();
    let places = places.map(|it| format!("{}:{}", it.file.rsplit('/').next().unwrap(), it.line));
    assert_eq!(Vec::from_iter(places), ["b.glm:3", "b.glm:3", "main.glm:2"]);
}

#[test]
fn an_include_cycle_is_refused_where_it_closes() {
    let files = [("a.glm", "#include \"in/b.glm\""), ("in/b.glm", "\n#include \"../a.glm\"")];
    let error = read_files(&files).unwrap_err();
    assert!(error.to_string().contains("b.glm:2") && error.remedy().unwrap().contains("cycle"));
}

#[test]
fn bad_syntax_is_refused_at_its_line() {
    let doubling = "#define A=0123456789\n".to_owned() + &"#define A=${A}${A}\n".repeat(60);
    for (text, line, problem) in [
        ("\n#inclde \"a\"", 2, "unknown directive `#inclde`"),
        ("#include \"absent.glm\"", 1, "cannot read"),
        ("#error stop here", 1, "stop here"),
        ("#ifdef A\n\n", 1, "never ends"),
        ("\n#endif", 2, "no `#if`"),
        ("#if A==1\n#endif", 1, "`A` is not defined"),
        ("object a { x ${B}; }", 1, "`B` is not defined"),
        ("objekt a {}", 1, "unknown statement"),
        ("object a {\n x 1\n y 2;\n}", 2, "does not end in `;`"),
        ("object a {\n x \"1;\n y 2;\n}", 2, "does not end in `;`"),
        ("\nobject a {\n x 1;", 2, "never closed"),
        ("object a {}\n}", 2, "expected a statement"),
        ("object", 1, "expected the name of a class"),
        ("object a:5..2 {}", 1, "not a number or a range"),
        ("object a { name n; }\nobject b { name n; }", 2, "two objects are called `n`"),
        ("schedule s {\n * 24 * * * 1;\n}", 2, "`24` is no hour"),
        ("schedule s {\n * * 1;\n}", 2, "not a rule"),
        (&"object a {".repeat(1000), 1, "nested"),
        (&doubling, 14, "macros add"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.message().contains(problem), "{error}");
        assert_eq!(error.place(), Some(("model.glm", line)), "{error}");
    }
}

#[test]
fn no_beginning_of_a_model_makes_the_reader_panic() {
    let text = "#set a=é\nclock{starttime '2021-01-01';}\nmodule m{x 1;};class c{double x[kW];}\n\
        schedule s{g{* 22-5 * * 1-5 .5 # é\n}}\nobject o:..2{p \"é\",\n q;r object i{};object j{}}";
    read(text);
    for (end, _) in text.char_indices() {
        _ = parse(&text[..end]).map(|it| it.passed_over()).map_err(|error| error.to_string());
    }
}

#[test]
fn a_schedule_gives_each_minute_its_value() {
    let document = read(
        "schedule s { weekdays { * 22-5 * * 1-5 0.5 # nights\n 0-29 12 * 7 1-5 2; } * * * * 6,0 }",
    );
    let day = |day| document.schedule("s").unwrap().day(date(2021, 7, day).at(0, 0, 0, 0));
    let (tuesday, sunday) = (day(20), day(25));
    assert_eq!([359, 360, 749, 750, 1320].map(|minute| tuesday[minute]), [0.5, 0.0, 2.0, 0.0, 0.5]);
    assert!(sunday.iter().all(|&value| value == 1.0));
}

#[test]
fn what_nobody_claims_changes_results_unless_it_is_known_not_to() {
    let document = read(
        "#set profiler=1
         #set deltamode_timestep=5
         #system rm nothing
         class plain { double x; }
         class coded { intrinsic sync(TIMESTAMP t0, TIMESTAMP t1) { return t1; }; }
         object house { used 1; used 2; groupid g; colour red;
           unknown 1; }
         object recorder { file a; }
         object battery { size 1; }",
    );
    let house = document.objects().next().unwrap();
    assert!(document.passed_over().iter().any(|omission| omission.subject == "house"));
    house.take();
    assert_eq!(house.number("used", ""), Ok(Some(2.0)));
    house.harmless("colour used", "it is only paint");

    let left = document.passed_over();
    let left = left.iter().map(|it| (it.line, it.subject.as_str(), it.effect == Effect::Harmless));
    let expected = [
        (1, "#set.profiler", true),
        (2, "#set.deltamode_timestep", false),
        (3, "#system", false),
        (4, "class", true),
        (5, "class", false),
        (6, "house.groupid", true),
        (6, "house.colour", true),
        (7, "house.unknown", false),
        (8, "recorder", true),
        (9, "battery", false),
    ];
    assert_eq!(Vec::from_iter(left), expected);
}

#[test]
fn a_loop_repeats_its_lines_for_each_value() {
    let document = read(
        "#for STREET in elm oak\n#for N in ${FIRST:-1} 2\n#if N!=2\n\
         object house { name ${STREET}_${N}; }\n#endif\n#done\n#done\n\
         object house:..2 { name `lot_{id}`; }",
    );
    assert_eq!(labels(&document), ["elm_1", "oak_1", "house_4", "house_5"]);

    let endless =
        "#for N in 1 2 3 4 5 6 7 8 9 10\n".repeat(12) + &"// ".repeat(999) + &"\n#done".repeat(12);
    for (text, problem) in [
        ("#for N in 1 2\n", "never ends"),
        ("#for N\n#done", "no values"),
        ("#for N in 1\n#ifdef N\n#done\n#endif", "has no `#for`"),
        (&endless, "64 MiB"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.message().contains(problem), "{error}");
    }
}

#[test]
fn a_macro_may_have_a_default() {
    let document = read("object a { name ${X:=x}${X:-y}${X:+z}${Y:+w}; }");
    assert_eq!(labels(&document), ["xxz"]);
}

#[test]
fn numbers_that_gridlabd_would_compare_otherwise_are_named() {
    assert_eq!(read("#define N=1\n#if N<10\n#endif").passed_over(), []);
    let [omission] = &read("#define N=9\n#if N<10\n#endif").passed_over()[..] else { panic!() };
    assert_eq!((omission.subject.as_str(), omission.effect), ("#if", Effect::ChangesResults));
}
