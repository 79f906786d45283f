use gridwitness_model_check::{
    Claim, Findings, Limit, Limits, Model, Requirement, check, unwatched,
};
use gridwitness_sim_core::{Diagnostic, Source};

const CHARTS: [(&str, &str); 13] = [
    (
        "quitter",
        "<state><transition event='Ask' target='gone'/>
         <transition event='Ask' target='gone'><send event='Answer' target='A'/></transition></state>
         <final id='gone'/>",
    ),
    ("jukebox", "<state><transition event='coin'/></state>"),
    ("spent", "<state><transition event='coin' cond='false'/></state>"),
    (
        "echo",
        "<state><transition event='One' target='done'/></state>
         <state><transition event='One'><send event='One'/></transition></state><final id='done'/>",
    ),
    (
        "memo",
        "<state><transition event='do.go' target='noted'><send event='Note'/></transition></state>
         <state id='noted'>
           <transition event='Note' target='done'/><transition event='do.poke' target='passed'/>
         </state>
         <final id='done'/><final id='passed'/>",
    ),
    (
        "asker",
        "<datamodel><data id='rounds' expr='1'/><data id='left' expr='rounds'/></datamodel>
         <state id='asking'>
           <onentry><send event='Ask' target='B'/><assign location='left' expr='left - 1'/></onentry>
           <transition event='Answer' cond='left > 0' target='asking'/>
           <transition event='Answer' target='done'/>
         </state>
         <final id='done'/>",
    ),
    (
        "answerer",
        "<state id='ready'><transition event='Ask'><send event='Answer' target='#_A'/></transition></state>",
    ),
    (
        "impatient",
        "<state id='asking'>
           <onentry>
             <send event='Ask' target='B'/>
             <send event='late' delay='2s'/><send event='soon' delay='1s'/>
           </onentry>
           <transition event='Answer' target='done'/>
           <transition event='soon' target='worried'/>
           <transition event='late' target='confused'/>
         </state>
         <final id='done'/><final id='worried'/><final id='confused'/>",
    ),
    (
        "pair",
        "<final><onentry><send event='One' target='B'/><send event='Two' target='B'/></onentry></final>",
    ),
    (
        "in-order",
        "<state id='first'><transition event='One' target='second'/></state>
         <state id='second'><transition event='Two' target='done'/></state><final id='done'/>",
    ),
    (
        "reversed",
        "<state id='first'><transition event='Two' target='second'/></state>
         <state id='second'><transition event='One' target='done'/></state><final id='done'/>",
    ),
    (
        "sleeper",
        "<state id='asleep'><transition event='do.wake' target='first'/></state>
         <state id='first'><transition event='One' target='second'/></state>
         <state id='second'><transition event='Two' target='done'/></state><final id='done'/>",
    ),
    (
        "nag",
        "<state><transition event='do.ask'><send event='Ask' target='B'/></transition>
         <transition event='Answer'/></state>",
    ),
];

const DIALOGUE: &str = "charts = { A = 'asker', B = 'answerer' }";

fn open(name: &str) -> Result<Source, Diagnostic> {
    let found = CHARTS.iter().find(|(known, _)| *known == name);
    found
        .map(|(_, body)| crate::document(name, body))
        .ok_or_else(|| Diagnostic::new("no such file"))
}

fn read(text: &str, overrides: &[String]) -> Result<Model, Diagnostic> {
    Model::read_with(&Source::new("test.toml", text), overrides, &open)
}

/// Searches all of it, and replays every run that it finds.
fn search(model: Result<Model, Diagnostic>) -> Findings {
    let mut model = model.unwrap_or_else(|error| panic!("{error}"));
    let findings = check(&mut model, &Limits::default(), unwatched).unwrap();
    assert_eq!(findings.limit, None);
    for run in findings.properties.iter().flat_map(|one| &one.run).chain(&findings.deadlock) {
        run.replay(&mut *model.system).unwrap();
    }
    findings
}

fn deadlocks(text: &str) -> bool {
    search(read(text, &[])).has_deadlock().unwrap()
}

fn truths(findings: &Findings) -> Vec<bool> {
    findings.properties.iter().map(|finding| finding.truth().unwrap()).collect()
}

#[test]
fn properties_speak_of_states_variables_inboxes_and_events() {
    let text = format!(
        "{DIALOGUE}
         constants.rounds = 2
         [properties]
         answered = 'always (A send Ask -> eventually A receive Answer)'
         counted = 'always {{A.left < rounds and In(B.ready) and inbox(B) <= 1}}'
         ends = 'eventually {{finished(A) and In(done) and left == 0}}'
         silent = 'never B send Answer'"
    );
    let findings = search(read(&text, &[]));
    assert_eq!(truths(&findings), [true, true, true, false]);
    assert_eq!((findings.states, findings.deadlocks), (6, 0));
    assert_eq!(search(read(&text, &["constants.rounds=300".into()])).states, 602);
}

#[test]
fn an_inbox_keeps_the_order_and_discards_what_is_not_awaited() {
    assert!(!deadlocks("charts = { A = 'pair', B = 'in-order' }"));
    let findings = search(read("charts = { A = 'pair', B = 'reversed' }", &[]));
    let steps = findings.deadlock.unwrap().steps;
    assert_eq!(
        Vec::from_iter(steps.iter().map(|step| &step.transition)),
        ["A.start", "B.One", "B.Two"]
    );
    assert_eq!(steps[1].binding["message"], "discarded");
}

#[test]
fn a_deferred_message_lets_later_ones_pass() {
    assert!(!deadlocks("charts = { A = 'pair', B = 'reversed' }\nunexpected = 'defer'"));
}

#[test]
fn a_chart_that_awaits_no_message_leaves_its_inbox_alone() {
    assert!(!deadlocks("charts = { A = 'pair', B = { file = 'sleeper', inputs = 'do' } }"));
}

#[test]
fn only_lossy_messages_are_lost_and_only_so_often() {
    assert!(!deadlocks(DIALOGUE));
    assert!(deadlocks(&format!("{DIALOGUE}\nlossy = ['Answer']")));
    assert!(deadlocks(&format!("{DIALOGUE}\nlossy = '*'\nlosses = 1")));
    assert!(!deadlocks(&format!("{DIALOGUE}\nlossy = '*'\nlosses = 'n'\nconstants.n = 0")));
}

#[test]
fn a_timeout_is_never_lost() {
    assert!(!deadlocks("charts = { A = 'impatient', B = 'answerer' }\nlossy = '*'"));
}

#[test]
fn end_says_where_it_may_stop() {
    assert!(!deadlocks(&format!("{DIALOGUE}\nlossy = 'Ask'\nend = 'In(B.ready)'")));
}

#[test]
fn a_delay_races_with_messages_but_not_with_a_shorter_one() {
    let reached = |prompt| {
        let text = format!(
            "charts = {{ A = 'impatient', B = 'answerer' }}\nprompt = {prompt}\n[properties]
             done.reachable = '{{In(done)}}'
             worried.reachable = '{{In(worried)}}'
             confused.reachable = '{{In(confused)}}'"
        );
        truths(&search(read(&text, &[])))
    };
    assert_eq!([reached(false), reached(true)], [[true, true, false], [true, false, false]]);
}

#[test]
fn an_overflow_cuts_the_run_short_and_is_never_a_proof() {
    let text = "charts = { A = { file = 'nag', inputs = 'do' }, B = 'answerer' }\ninbox = 2
                properties.bounded = 'always {inbox(B) <= 2}'";
    let mut model = read(text, &[]).unwrap();
    let findings = check(&mut model, &Limits::default(), unwatched).unwrap();
    assert_eq!((findings.limit, findings.properties[0].truth()), (Some(Limit::Model), None));
    let run = findings.deadlock.unwrap();
    assert!(run.to_string().contains("no room for Ask at B"), "{run}");
    run.replay(&mut *model.system).unwrap();
}

#[test]
fn a_chart_that_waits_for_a_finished_one_is_a_partial_deadlock() {
    let text = "charts = { A = 'asker', B = 'quitter', J = { file = 'jukebox', inputs = 'coin' } }";
    let findings = search(read(text, &[]));
    assert_eq!(findings.partial_deadlocks, 1);
    let knot = findings.deadlock.unwrap().knot.unwrap();
    assert_eq!(knot.waits[0].to_string(), "A waits for Answer from B");
    assert!(!deadlocks(
        "charts = { A = 'asker', B = 'answerer', J = { file = 'spent', inputs = 'coin' } }"
    ));
}

#[test]
fn a_message_can_be_lost_though_its_receiver_also_sends_it_to_itself() {
    assert!(deadlocks("charts = { A = 'pair', B = 'echo' }\nlossy = 'One'"));
}

#[test]
fn no_input_passes_what_a_chart_has_sent_itself() {
    for unexpected in ["discard", "defer"] {
        let text = format!(
            "charts = {{ A = 'pair', B = {{ file = 'memo', inputs = 'do' }} }}
             unexpected = '{unexpected}'
             properties.in_order = 'always not {{In(passed)}}'"
        );
        assert_eq!(truths(&search(read(&text, &[]))), [true]);
    }
}

#[test]
fn a_lone_chart_gets_its_own_errors_and_an_event_for_its_wildcard() {
    for (event, comes) in [("error.sensor", true), ("*", true), ("error.execution", false)] {
        let body = format!(
            "<state><transition event='go' target='done'/><transition event='{event}' target='bad'/></state>
             <final id='done'/><final id='bad'/>"
        );
        let mut model = Model::read(&crate::document("lone.scxml", &body), &[]).unwrap();
        let text = "{In(bad)}";
        let asked = Requirement::parse("bad", Claim::Reachable, &Source::new("asked", text));
        model.requirements.push(asked.unwrap());
        assert_eq!(truths(&search(Ok(model))), [comes], "{event}");
    }
}

#[test]
fn a_chart_that_is_ready_for_it_hears_that_a_target_is_missing_or_has_finished() {
    for (send, fails) in [
        ("target='#_C'", true),
        ("target='B'", true),
        ("target='B' delay='1s'", true),
        ("target='#_parent'", false),
    ] {
        let sender = format!(
            "<state><transition event='do'><send event='Ask' {send}/></transition>
             <transition event='error.communication' target='told'/></state><final id='told'/>"
        );
        let open =
            |name: &str| Ok(crate::document(name, if name == "a" { &sender } else { "<final/>" }));
        let text = "charts = { A = { file = 'a', inputs = 'do' }, B = 'b' }
                    properties.told.reachable = '{In(told)}'";
        let mut model = Model::read_with(&Source::new("test.toml", text), &[], &open).unwrap();
        let findings = check(&mut model, &Limits::default(), unwatched).unwrap();
        assert_eq!(truths(&findings), [fails], "{send}");
    }
}

#[test]
fn a_constant_may_serve_a_property_or_the_end_alone() {
    for line in ["properties.p = 'always {left < most}'", "end = 'left < most'"] {
        assert!(!deadlocks(&format!("{DIALOGUE}\nconstants.most = 1\n{line}")));
    }
}

#[test]
fn a_tester_with_for_each_is_refused() {
    let text = format!("{DIALOGUE}\ntester.for_each = 'home'\ntester.bad.Asked.sequence = 'A!Ask'");
    let error = read(&text, &[]).err().unwrap();
    assert!(error.message().contains("`for_each`"), "{error}");
    assert_eq!(error.place(), Some(("test.toml", 2)));
}

#[test]
fn a_property_finds_an_event_however_its_accents_are_stored() {
    let text = "charts = { A = 'sender', B = 'taker' }\nproperties.p = 'eventually send Zähler'";
    let open = |name: &str| {
        let body = match name {
            "sender" => {
                "<final><onentry><send event='Za\u{308}hler' target='B'/></onentry></final>"
            }
            _ => "<state><transition event='Za\u{308}hler' target='f'/></state><final id='f'/>",
        };
        Ok(crate::document(name, body))
    };
    let model = Model::read_with(&Source::new("test.toml", text), &[], &open);
    assert_eq!(truths(&search(model)), [true]);
}

/// A BOM with no state machines. Each action is `SENDER MESSAGE RECEIVER`.
fn patterns(patterns: &[&[&str]]) -> Result<Model, Diagnostic> {
    let action = |action: &&str| {
        let words = Vec::from_iter(action.split(' '));
        format!(
            "<patternAction sender='{}' name='{}' receiver='{}'/>",
            words[0], words[1], words[2]
        )
    };
    let all = String::from_iter(patterns.iter().map(|actions| {
        format!(
            "<patternOfInterplay>{}</patternOfInterplay>",
            String::from_iter(actions.iter().map(action))
        )
    }));
    Model::read(
        &Source::new("test.bom", format!("<BOM><conceptualModel>{all}</conceptualModel></BOM>")),
        &[],
    )
}

#[test]
fn patterns_that_begin_alike_are_all_played() {
    let findings = search(patterns(&[&["A Hello B", "A Buy B"], &["A Hello B", "A Steal B"]]));
    assert_eq!((findings.unfired, findings.deadlocks), (vec![], 0));
    let findings = search(patterns(&[&["A Hello B"], &["A Hello C"]]));
    assert!(findings.unfired.is_empty(), "{:?}", findings.unfired);
    let error = patterns(&[&["A Hello B"], &["A Hello B", "A Buy B"]]).err().unwrap();
    assert!(error.message().contains("done in one pattern but not in another"), "{error}");
}

#[test]
fn a_lone_chart_gets_its_inputs_from_outside_and_forgets_a_stale_timer() {
    let source = crate::document(
        "Light.scxml",
        "<datamodel><data id='mode' expr=\"'timed'\"/></datamodel>
         <state id='dark'><transition event='press' target='back'/></state>
         <state id='on'>
           <history id='back'><transition target='lit'/></history>
           <onentry><send id='t' event='expired' delay='90s'/></onentry>
           <onexit><cancel sendid='t'/></onexit>
           <transition event='press' target='back'/>
           <transition event='expired' cond=\"mode == 'timed'\" target='dark'/>
           <state id='lit'><transition event='dim' target='low'/></state><state id='low'/>
         </state>",
    );
    let goes_dark = |overrides: &[String]| {
        let mut model = Model::read(&source, overrides).unwrap();
        let text = "{In(dark)} and once {In(low)}";
        let asked = Source::new("asked", text);
        let asked = Requirement::parse("dark", Claim::Reachable, &asked);
        model.requirements.push(asked.unwrap());
        truths(&search(Ok(model))) == [true]
    };
    assert!(goes_dark(&[]));
    assert!(!goes_dark(&["constants.mode=steady".into()]));
}

#[test]
fn a_bad_composition_is_refused_at_its_place() {
    let here = ("test.toml", 2);
    for (line, place, words) in [
        ("inbox = 0", here, "at least 1"),
        ("inbxo = 2", here, "did you mean `inbox`?"),
        ("lossy = ['Anser']", here, "did you mean `Answer`?"),
        ("unexpected = 'keep'", here, "cannot be `keep`"),
        ("end = 'In(A.don)'", here, "did you mean `A.done`?"),
        ("properties.p = '{asking}'", here, "write `In(asking)`"),
        ("properties.p = 'never B send Ask'", here, "no step has the event"),
        ("constants.ronuds = 2", here, "did you mean `rounds`?"),
        ("constants.rounds = true", ("asker", 2), "the constant is a boolean"),
    ] {
        let error = read(&format!("{DIALOGUE}\n{line}"), &[]).err().expect(line);
        assert!(error.to_string().contains(words), "{error}");
        assert_eq!(error.place(), Some(place), "{error}");
    }
    for (charts, place, words) in [
        ("A = 'asker'", ("asker", 4), "has no chart `B`"),
        ("A = 'lost'", here, "no such file"),
        ("A = { file = 'nag', inputs = 'go' }", here, "`A` never awaits `go`"),
    ] {
        let error = read(&format!("[charts]\n{charts}"), &[]).err().expect(charts);
        assert!(error.message().contains(words), "{error}");
        assert_eq!(error.place(), Some(place), "{error}");
    }
}
