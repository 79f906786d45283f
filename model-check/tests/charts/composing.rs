use gridwitness_model_check::composition::{Awaited, Composition, CompositionSystem};
use gridwitness_model_check::{
    Claim, Findings, Limits, Model, Requirement, System, check, unwatched,
};
use gridwitness_sim_core::{Diagnostic, Source};

const CHARTS: [(&str, &str); 8] = [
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
fn an_overflow_is_an_error_and_never_a_proof() {
    let text = "charts = { A = { file = 'nag', inputs = 'do' }, B = 'answerer' }\ninbox = 2
                properties.bounded = 'always {inbox(B) <= 2}'";
    let error = check(&mut read(text, &[]).unwrap(), &Limits::default(), unwatched).unwrap_err();
    assert!(error.message().contains("`Ask` overflows `B`"), "{error}");
    assert_eq!(error.place(), Some(("nag", 2)));
}

#[test]
fn it_tells_what_each_chart_waits_for() {
    let composition = Composition::read(&Source::new("test.toml", DIALOGUE), &[], &open).unwrap();
    let mut system = CompositionSystem::new(composition).unwrap();
    let initial = system.initial().unwrap();
    let question = Awaited { event: "Ask".into(), senders: vec![0] };
    assert_eq!(system.awaited(&initial).unwrap(), [None, Some(vec![question])]);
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
        let asked = Requirement::parse("dark", Claim::Reachable, &asked, 0..text.len(), text);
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
