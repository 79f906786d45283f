//! What `datamodel="ecmascript"` changes.

use gridwitness_model_check::chart::{Chart, Execution};
use gridwitness_model_check::{Claim, Limits, Model, Requirement, check, unwatched};
use gridwitness_sim_core::Source;

fn document(datamodel: &str, body: &str) -> Source {
    Source::new("test.scxml", format!("<scxml datamodel='{datamodel}'>\n{body}\n</scxml>"))
}

fn asking(cond: &str) -> String {
    format!(
        "<datamodel><data id='n' expr='-7'/><data id='big' expr='9007199254740992'/></datamodel>\
         <state><transition cond=\"{cond}\" target='yes'/></state><final id='yes'/>"
    )
}

fn is_true(datamodel: &str, cond: &str) -> bool {
    let chart = Chart::read(&document(datamodel, &asking(cond)));
    Execution::start(&chart.unwrap_or_else(|error| panic!("{error}"))).unwrap().has_finished()
}

/// Whether a search of the chart alone reaches each of `goals`.
fn reaches(source: &Source, overrides: &[String], goals: &[&str]) -> Vec<bool> {
    let mut model = Model::read(source, overrides).unwrap_or_else(|error| panic!("{error}"));
    let goal = |&goal: &&str| Requirement::parse(goal, Claim::Reachable, &Source::new("", goal));
    model.requirements = goals.iter().map(|it| goal(it).unwrap()).collect();
    let findings = check(&mut model, &Limits::default(), unwatched).unwrap();
    for run in findings.properties.iter().flat_map(|it| &it.run) {
        run.replay(&mut *model.system).unwrap();
    }
    findings.properties.iter().map(|it| it.truth().unwrap()).collect()
}

#[test]
fn numbers_are_doubles_and_a_remainder_has_the_sign_of_the_dividend() {
    for cond in [
        "n % 3 === -1",
        "7 % -3 === 1",
        "n / 2 === -3.5",
        "5.5 % 2 === 1.5",
        "0.1 + 0.2 !== 0.3",
        "big + 1 === big",
        "big * big > big",
        "1 / 0 > big",
        "0 > 1 / -0",
        "-0 === 0",
        "n % 0 !== n % 0",
        "0.5",
    ] {
        assert!(is_true("ecmascript", cond), "{cond}");
    }
    for cond in ["n % 3 === 2", "0 / 0", "n % 7", "0 / 0 >= 0", "0 > 0 / 0", "0 / 0 === 0 / 0"] {
        assert!(!is_true("ecmascript", cond), "{cond}");
    }
}

#[test]
fn another_data_model_has_exact_integers() {
    assert!(is_true("null", "n % 3 == 2 and big + 1 > big"));
}

#[test]
fn what_would_mean_something_else_in_ecmascript_is_refused() {
    for (cond, words) in [
        ("n == (010)", "octal"),
        ("--n == -8", "`--`"),
        (r"'\x41' == 'A'", "escape"),
        ("In(n)", "takes one state"),
        ("n + 'a' == '-7a'", "expected a number"),
        ("n == '-7'", "expected a number"),
    ] {
        let error = Chart::read(&document("ecmascript", &asking(cond))).expect_err(cond);
        assert!(error.message().contains(words), "{error}");
        assert_eq!(error.place(), Some(("test.scxml", 2)));
    }
    assert!(is_true("ecmascript", "-(-n) == - -n &amp;&amp; 0 == 0.0"));
}

#[test]
fn a_search_stores_fractions_and_a_property_reads_them() {
    let source = document(
        "ecmascript",
        "<datamodel><data id='start' expr='-6'/><data id='x' expr='start'/></datamodel>
         <state><transition event='halve' cond='-1 > x'><assign location='x' expr='x / 2'/></transition>
         <transition event='spoil'><assign location='x' expr='x % 0'/></transition></state>",
    );
    let goals = ["{x == -0.75}", "{x == -1}", "{x != x}", "{x == -3 and x % 2 == 1}"];
    assert_eq!(reaches(&source, &[], &goals), [true, false, true, true]);
    assert_eq!(reaches(&source, &["constants.start=-4".into()], &goals[..2]), [false, true]);
}

#[test]
fn a_bad_send_raises_its_error_and_ends_only_its_own_block() {
    for (send, error) in [
        ("target='nowhere'", "error.execution"),
        ("target='nowhere' delay='1s'", "error.execution"),
        ("type='pigeon'", "error.execution"),
        ("target='#_scxml_nobody'", "error.communication"),
        ("target='#_nobody'", "error.communication"),
    ] {
        let source = document(
            "ecmascript",
            &format!(
                "<state id='first'>
                   <onentry><if cond='true'><send event='lost' {send}/></if><raise event='skipped'/></onentry>
                   <onentry><raise event='next'/></onentry>
                   <transition event='{error}' target='second'/><transition event='*' target='wrong'/>
                 </state>
                 <state id='second'>
                   <transition event='next' target='right'/><transition event='*' target='wrong'/>
                 </state>
                 <final id='right'/><final id='wrong'/>"
            ),
        );
        assert_eq!(reaches(&source, &[], &["{In(right)}", "{In(wrong)}"]), [true, false], "{send}");
        let chart = Chart::read(&source).unwrap();
        assert!(Execution::start(&chart).unwrap().states().eq(["right"]), "{send}");
    }
}

#[test]
fn a_lone_chart_that_handles_no_error_sends_outside_what_may_have_a_target() {
    for (datamodel, target, leaves) in [
        ("null", "Server", true),
        ("ecmascript", "#_Server", true),
        ("ecmascript", "Server", false),
        ("ecmascript", "#_scxml_Server", false),
    ] {
        let body = format!(
            "<datamodel><data id='asked' expr='false'/></datamodel><final><onentry>
             <send event='Ask' target='{target}'/><assign location='asked' expr='true'/></onentry></final>"
        );
        let source = document(datamodel, &body);
        assert_eq!(reaches(&source, &[], &["{asked}"]), [leaves], "{target}");
        assert_eq!(Model::read(&source, &[]).unwrap().notices.is_empty(), leaves, "{target}");
    }
}
