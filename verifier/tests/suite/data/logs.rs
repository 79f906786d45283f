//! Fields and computed values in mapped logs.

use gridwitness_verifier::trace::LogMapping;

use super::*;

/// The outcome of checking the file `name`, or the error.
fn check(specification: &Specification, mapping: &str, name: &str, log: &str) -> String {
    let checked = || {
        let mapping =
            LogMapping::parse(&Source::new("m.toml", format!("instance = []\n{mapping}")))?;
        let checks = vec![("c".to_owned(), specification.clone())];
        let mut checker = Checker::new(&mapping, checks, &Options::default())?;
        checker.read([(name.to_owned(), log.as_bytes())], mapping.layout())?;
        Ok::<_, Box<dyn std::error::Error>>(checker.finish(SimTime::ZERO).remove(0))
    };
    checked().map_or_else(|error| error.to_string(), |report| outcome(&report))
}

#[test]
fn captured_text_is_compared_as_the_number_that_it_spells() {
    let rising = diagram("loop\n[-> S : M where {wh >= M.wh}\nend").unwrap();
    let mapping = |group: &str, values: &str| {
        format!(
            "log.patterns = ['^(?P<time_s>\\d+) (?P<what>\\w+) (?P<{group}>\\S+)']\n\
             [[event]]\nreceive = 'M'\ncomponent = 'S'\nmatch.what = 'meter'\n{values}"
        )
    };
    let read = |group, values, log| check(&rising, &mapping(group, values), "a.log", log);
    assert_eq!(read("wh", "", "1 meter 900\n2 meter 1000"), "held");
    assert_eq!(read("wh", "", "1 meter 1000\n2 meter 900"), "2: wh = 900, M.wh = 1000");
    assert_eq!(
        read("kwh", "values.wh = 'kwh * 1000'", "1 meter 2\n2 meter 1.5"),
        "2: wh = 1500, M.wh = 2000"
    );
    assert!(read("kwh", "", "1 meter 2").contains("no pattern has a group `wh`"));
    assert!(
        read("kwh", "values.wh = 'kw * 1000'", "1 meter 2").contains("no pattern has a group `kw`")
    );
    assert!(read("kwh", "values.wh = 'kwh * 1000'", "1 meter n/a").contains("`kwh` is `n/a`"));
    assert!(read("kwh", "values.wh = 'kwh * * 2'", "").contains("m.toml:7"));
}

#[test]
fn a_samples_value_is_a_field_of_that_name_or_else_an_expression() {
    let low = property("always {p < 5}").unwrap();
    for (value, log, expected) in [
        ("w / 1000", "time_s,w\n1,4000\n2,6500", "2: p = 6.5"),
        ("-w", "time_s,w\n1,-7", "1: p = 7"),
        ("in-out", "time_s,in,out\n1,9,2", "1: p = 7"),
        ("in-out", "time_s,in,out,in-out\n1,9,2,3", "held"),
        ("Power (kW)", "time_s,Power (kW)\n1,8", "1: p = 8"),
        ("w / 1000", "time_s,watts\n1,4000", "unexercised"),
    ] {
        let mapping = format!("[[sample]]\nname = 'p'\nvalue = '{value}'");
        assert_eq!(check(&low, &mapping, "a.csv", log), expected, "{value}");
    }
    let error = check(&low, "[[sample]]\nname = 'p'", "a.csv", "time_s,p\n1,high");
    assert!(error.contains("neither a number nor a boolean"), "{error}");
}

#[test]
fn a_ready_made_table_has_a_column_for_each_field() {
    let checks = vec![("c".to_owned(), diagram("A ->] : M where {tx > 0}").unwrap())];
    let mut checker = Checker::ready_made(&[], checks, &Options::default()).unwrap();
    let table = "time_s,event,component,interaction,fields.tx\n1,send,A,M,0";
    checker.read([("t.csv".to_owned(), table.as_bytes())], &Layout::default()).unwrap();
    assert_eq!(outcome(&checker.finish(SimTime::ZERO)[0]), "1: tx = 0");
}

#[test]
fn ids_differ_as_written_and_numbers_as_their_format_allows() {
    let (same, never) =
        (diagram("[-> S : M where {a == b}").unwrap(), property("never receive M").unwrap());
    let entry = "[[event]]\nreceive = 'M'\ncomponent = 'S'\nwhen =";
    let is_same = |name, log: String| {
        let in_where = check(&same, &format!("{entry} 'time_s > 0'"), name, &log) == "held";
        let in_when = check(&never, &format!("{entry} 'a == b'"), name, &log).starts_with("1:");
        assert_eq!(in_where, in_when, "{log}");
        in_where
    };
    let json = |a: &str, b: &str| is_same("a.jsonl", format!(r#"{{"time_s":1,"a":{a},"b":{b}}}"#));
    for (a, b, as_cells, as_numbers) in [
        ("1.0", "1", true, Some(true)),
        ("1.10", "1.1", true, Some(true)),
        ("12e3", "12000", false, Some(true)),
        ("007", "7", false, None),
        ("00E123", "00E456", false, None),
        ("-9223372036854775809", "-9223372036854775810", false, Some(false)),
        ("18446744073709551616", "18446744073709551617", false, Some(false)),
    ] {
        assert_eq!(is_same("a.csv", format!("time_s,a,b\n1,{a},{b}")), as_cells, "{a}");
        assert!(!json(&format!("{a:?}"), &format!("{b:?}")), "{a}");
        assert!(as_numbers.is_none_or(|it| json(a, b) == it && json(a, a)), "{a}");
    }
    assert!(json("\"007\"", "7"));
}

#[test]
fn a_faulty_formula_is_not_taken_for_a_name() {
    let low = property("always {p < 5}").unwrap();
    for value in ["abs(kw)", "kw / (1000", "kw / 1000 +", "kw ^ 2"] {
        let mapping = format!("[[sample]]\nname = 'p'\nvalue = '{value}'");
        let error = check(&low, &mapping, "a.csv", "time_s,kw\n1,7");
        assert!(error.contains("m.toml:4"), "{error}");
    }
}

#[test]
fn the_ocpp_example_reads_what_real_chargers_send() {
    let example = |name: &str| {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/ocpp");
        Source::read(&folder.join(name)).unwrap()
    };
    let mapping = LogMapping::parse(&example("session.map.toml")).unwrap();
    let session = Automaton::compile(&Diagram::parse(&example("session.puml")).unwrap()).unwrap();
    let verdict = |log: &str| {
        let checks = vec![("c".to_owned(), session.clone().into())];
        let options = Options::default().with_complete(true);
        let mut checker = Checker::new(&mapping, checks, &options).unwrap();
        checker.read([("a.log".to_owned(), log.as_bytes())], mapping.layout()).unwrap();
        checker.finish(SimTime::ZERO)[0].verdict.to_string()
    };
    let with_counters = |log: &str| {
        let mut seen = BTreeSet::new();
        log.lines().filter(|line| line.contains("[2,")).fold(log.to_owned(), |log, line| {
            let (charger, id) = (line.split(' ').nth(3), line.split('"').nth(1).unwrap());
            seen.insert((charger, id));
            log.replace(id, &seen.iter().filter(|it| it.0 == charger).count().to_string())
        })
    };
    let voltage = r#""sampledValue":[{"value":"230.1","measurand":"Voltage"},"#;
    for (name, expected) in [
        ("good", "held"),
        ("meterback", "violated"),
        ("wrongtx", "violated"),
        ("blocked", "violated"),
    ] {
        let log = example(&format!("{name}.log"));
        assert_eq!(verdict(log.text()), expected, "{name}");
        assert_eq!(verdict(&with_counters(log.text())), expected, "{name}");
        assert_eq!(
            verdict(&log.text().replace(r#""sampledValue":["#, voltage)),
            expected,
            "{name}"
        );
    }
    let (good, reply) = (example("good.log"), r#"101,"idTagInfo":{"status":"Accepted""#);
    assert_eq!(
        verdict(&good.text().replace(reply, &reply.replace("Accepted", "Blocked"))),
        "violated"
    );
    assert_eq!(
        verdict(&good.text().replace(r#""1100""#, r#""230","measurand":"Voltage""#)),
        "held"
    );
}
