//! The behaviours of components, and the event channel that runs them.

use gridwitness_model_check::assembly::Assembly;
use gridwitness_model_check::counterexample::Arrow;
use gridwitness_model_check::{
    Ending, Findings, Limit, Limits, Model, Outcome, Walks, check, simulate, unwatched,
};
use gridwitness_sim_core::{Diagnostic, Source};

/// A pump that fills a tank and empties it again.
const PLANT: &str = r#"
default_dependences = "none"
constants = { top = 2 }
events = { Tick = {} }
interfaces = { Level = { reads = ["get"], writes = ["set"] } }

[component_types.Pump]
consumes = { tick = "Tick" }
publishes = { done = "Tick" }
uses = { tank = "Level" }
modes = { power = ["on", "off"] }
when.power.on.triggers = { tick = ["tank", "done"] }
feeds = { tank = ["done"] }
variables = { seen = "0..top", is_full = false }
behaviour.tick = """
  if power == off { return }  # nothing to do; not even { this }
  seen = tank.get()
  if seen == top {
    is_full = true; tank.set(0)
  } else if seen == 1 {
    tank.set(2)
  } else {
    choose { tank.set(1) } or { }
  }
  publish done
"""

[component_types.Tank]
provides = { level = "Level" }
variables = { litres = { values = "0..top", initial = 1 }, colour = ["red", "green"] }
behaviour."level.get" = "return litres"
behaviour."level.set(litres)" = "colour = any"

[instances]
P = { type = "Pump", connect = { tick = { timer = 2 }, tank = "T.level" } }
T = { type = "Tank" }
"#;

/// Sources and relays, which do what their dependences say, for any `[instances]` that follow.
const RELAYS: &str = r#"
events = { E = {} }
interfaces = { I = { writes = ["poke"] } }
[component_types]
Relay = { consumes = { in = "E" }, publishes = { out = "E" } }
Caller = { consumes = { in = "E" }, uses = { next = "I" } }
Proxy = { provides = { own = "I" }, uses = { next = "I" } }
[instances]
Fast = { type = "Relay", connect.in = { timer = 2 } }
Slow = { type = "Relay", connect.in = { timer = 1 } }
"#;

fn read(text: &str, settings: &str) -> Result<Model, Diagnostic> {
    let overrides = Vec::from_iter(settings.split_whitespace().map(String::from));
    Model::read(&Source::new("test.toml", text), &overrides)
}

/// Searches `text`, and replays every run that is found.
fn search(text: &str, settings: &str) -> Findings {
    let mut model = read(text, settings).unwrap_or_else(|error| panic!("{error}"));
    let findings = check(&mut model, &Limits::default(), unwatched).unwrap();
    for run in findings.properties.iter().flat_map(|it| &it.run).chain(&findings.deadlock) {
        run.replay(&mut *model.system).unwrap();
    }
    findings
}

#[track_caller]
fn holds(text: &str, settings: &str, property: &str) -> bool {
    let findings = search(&format!("{text}\n[properties]\nit = '{property}'"), settings);
    assert!(!findings.properties[0].is_vacuous);
    findings.properties[0].truth().unwrap()
}

fn relay(from: &str) -> String {
    format!("{RELAYS}R = {{ type = 'Relay', connect.in = {from} }}\n")
}

#[test]
fn scripts_test_assign_call_return_and_choose() {
    for text in [PLANT.to_owned(), PLANT.replace('\n', "\r\n")] {
        assert!(holds(&text, "", "{T.litres == 2} precedes {P.is_full}"));
        assert!(holds(&text, "", "eventually {P.is_full and T.litres == 0}"));
        assert!(holds(&text, "", "P send T.level.get leads to P receive T.level.get.return"));
        assert!(!holds(&text, "", "{T.litres == 0} leads to {T.litres == 1}"));
        assert!(!holds(&text, "", "never {T.litres == 1} after {T.litres == 0}"));
        assert!(!holds(&text, "", "always {T.colour == red}"));
    }
}

#[test]
fn an_instance_starts_in_its_own_mode() {
    let text = PLANT.replace(r#"type = "Pump","#, r#"type = "Pump", modes.power = "off","#);
    assert!(holds(&text, "", "never send P.done"));
    assert!(search(&text, "").unfired.contains(&"P.tick at 2 Hz: publish done".to_owned()));
}

#[test]
fn a_bad_script_is_refused_at_its_place() {
    let cases = [
        ("publish done", "publish tank", "publishes no port `tank`"),
        ("publish done", "publsh done", "did you mean `publish`"),
        ("publish done", "publish done }", "closes nothing"),
        ("publish done", "if is_full { publish done", "not closed"),
        ("publish done", "return 1", "nobody to answer"),
        ("publish done", "return; publish done", "can never run"),
        ("publish done", "choose { publish done }", "nothing to choose"),
        ("power == off", "power == green", "`power` cannot be `green`"),
        ("power == off", "power = off", "compare with `==`"),
        ("seen == top", "seen", "expected a boolean"),
        ("is_full = true", "is_full = 1", "expected a boolean"),
        ("is_full = true", "seen = 3", "its values are 0..2"),
        ("is_full = true", "is_ful = true", "did you mean `is_full`"),
        ("seen = tank.get()", "seen = tank.get() + 1", "a step of its own"),
        ("seen = tank.get()", "seen = tank.got()", "not a method"),
        ("seen = tank.get()", "is_full = tank.get()", "returns an integer"),
        ("seen = tank.get()", "seen = tank.set(1)", "returns nothing"),
        ("tank.set(2)", "tank.set()", "takes 1 argument"),
        ("tank.set(2)", "tank.set(on)", "takes an integer"),
        ("tank.set(2)", "tank.set(7)", "`litres` cannot be `7`"),
        ("return litres", "if litres > 0 { return litres }", "without an answer"),
        ("level.set(litres)", "level.set(gallons)", "not a mode or a variable"),
        ("\"level.get\"", "level.get", "in quotes"),
        ("\"level.get\"", "level", "not a method"),
        ("seen = \"0..top\"", "seen = \"0..1000\"", "too many values"),
        ("seen = \"0..top\"", "seen = \"3..top\"", "no values"),
        ("seen = \"0..top\"", "power = false", "already a mode"),
        ("initial = 1", "initial = 5", "cannot be `5`"),
        ("constants =", "channel.scheduling = 'fifo'\nconstants =", "rate-monotonic"),
        ("constants =", "channel.queue = 0\nconstants =", "from 1 to"),
    ];
    for (old, new, words) in cases {
        let line = Source::new("", PLANT).line(PLANT.find(old).unwrap());
        let text = PLANT.replacen(old, new, 1);
        for text in [text.replace('\n', "\r\n"), text] {
            let error = read(&text, "").err().unwrap_or_else(|| panic!("`{new}` was accepted"));
            assert!(error.render(false).contains(words), "{new}: {}", error.render(false));
            assert_eq!(error.place(), Some(("test.toml", line)), "{new}");
        }
    }
    let deep = PLANT.replace("publish done", &"if true { ".repeat(100_000));
    assert!(read(&deep, "").err().unwrap().message().contains("deep"));
    let unknown = read(PLANT, "scheduling=arbitrary").err().unwrap();
    assert!(unknown.remedy().unwrap().contains("channel.scheduling"));
}

#[test]
fn a_value_that_outgrows_its_variable_is_a_fault_with_the_steps_to_it() {
    let mut model = read(&PLANT.replace("tank.set(2)", "tank.set(seen + 2)"), "").unwrap();
    let fault = check(&mut model, &Limits::default(), unwatched).unwrap_err();
    assert_eq!(fault.message(), "`T.litres` cannot be `3`");
    assert!(fault.remedy().unwrap().contains("this happens after"));
}

#[test]
fn a_script_must_keep_to_its_triggers_in_each_mode() {
    assert!(read(PLANT, "").unwrap().notices.is_empty());

    let careless = PLANT.replace("{ return }", "{ publish done; return }");
    let error = Assembly::read(&Source::new("test.toml", careless), &[]).unwrap_err();
    assert_eq!(error.message(), "`tick` is not declared to trigger `done` when `power` is `off`");

    let roundabout = "is_full = power == off; if is_full { return }";
    assert!(read(&PLANT.replace("if power == off { return }", roundabout), "").is_ok());

    let notices = read(&PLANT.replace("publish done", ""), "").unwrap().notices;
    let expected = "`tick` is declared to trigger `done` when `power` is `on`, but never does";
    assert_eq!(Vec::from_iter(notices.iter().map(Diagnostic::message)), [expected]);
}

#[test]
fn data_that_is_kept_for_another_port_should_be_declared_to_feed_it() {
    let notices = |text: &str| read(text, "").unwrap().notices;
    let undeclared = PLANT.replace(r#"feeds = { tank = ["done"] }"#, "");
    assert!(notices(&undeclared).is_empty(), "it publishes whatever it has seen");
    let guarded = |text: &str| text.replace("publish done", "if is_full { publish done }");
    assert!(notices(&guarded(PLANT)).is_empty());
    let expected = "`tank` feeds `done` through `seen`, but is not declared to";
    assert_eq!(notices(&guarded(&undeclared))[0].message(), expected);
}

#[test]
fn a_type_with_no_behaviour_follows_its_dependences() {
    let text = format!(
        "{RELAYS}C = {{ type = 'Caller', connect = {{ in = 'Slow.out', next = 'V.own' }} }}
        V = {{ type = 'Valve', connect.in = 'Fast.out' }}
        [component_types.Valve]
        consumes.in = 'E'
        publishes.out = 'E'
        provides.own = 'I'
        default_dependences = 'none'
        modes.flow = ['shut', 'open']
        when.flow.open.triggers.in = ['out']"
    );
    assert!(holds(&text, "", "send Slow.out leads to V receive V.own.poke"));
    assert!(holds(&text, "", "send V.out -> {V.flow == open}"));
    assert!(!holds(&text, "", "never send V.out"));
}

#[test]
fn and_waits_for_each_event_and_or_for_any() {
    let (both, either) = (relay("'Fast.out and Slow.out'"), relay("'Fast.out or Slow.out'"));
    assert!(holds(&both, "", "R receive Fast.out <-> R receive Slow.out"));
    let afresh = "send R.out -> pre (not send R.out since send Slow.out)";
    assert!(holds(&both, "", afresh));
    assert!(!holds(&either, "", afresh));
    assert!(holds(&either, "", "never (R receive Fast.out and R receive Slow.out)"));
    assert!(holds(&either, "", "send Slow.out leads to R receive Slow.out"));
}

#[test]
fn rate_monotonic_scheduling_runs_the_faster_group_first_and_lets_it_preempt() {
    let fast_first = "send Slow.out -> (not send timeout.2 since send Fast.out)";
    assert!(holds(RELAYS, "", fast_first));
    assert!(!holds(RELAYS, "channel.scheduling=arbitrary", fast_first));
    assert!(!holds(RELAYS, "", "always (Slow receive timeout.1 -> next send Slow.out)"));
}

#[test]
fn a_group_finishes_its_frame_before_its_next_timeout() {
    let in_time = "always (send timeout.1 -> next (not send timeout.1 until send Slow.out))";
    assert!(holds(RELAYS, "channel.scheduling=arbitrary", in_time));
}

#[test]
fn a_direct_event_is_handled_before_its_publisher_goes_on() {
    let text = relay("'Fast.out'") + "S = { type = 'Relay', connect.in = 'R.out' }\n";
    let text = text + "T = { type = 'Relay', connect.in = 'Fast.out' }\n";
    assert!(holds(&text, "", "send T.out precedes send S.out"));
    assert!(holds(&text, "channel.dispatch=direct", "send S.out precedes send T.out"));
}

/// What a run that is cut short says of that, where no property may be said to hold.
#[track_caller]
fn breakdown(text: &str, settings: &str, part: &str) -> String {
    let findings = search(&format!("{text}\n[properties]\nit = 'always true'"), settings);
    assert_eq!((findings.outcome(), findings.limit), (Outcome::Violated, Some(Limit::Model)));
    assert_eq!(findings.properties[0].outcome, Outcome::Inconclusive);
    let walks = Walks::default().with_runs(10).with_steps(1000).with_seed(1);
    assert!(simulate(&mut read(text, settings).unwrap(), &walks, unwatched).unwrap().deadlocks > 0);
    findings.deadlock.unwrap().last_state()[part].to_owned()
}

#[test]
fn a_queue_overflow_is_a_result() {
    let text = relay("'Fast.out'") + "S = { type = 'Relay', connect.in = 'Fast.out' }\n";
    let words = breakdown(&text, "channel.queue=1", "queue overflow");
    assert_eq!(words, "no room for S.in in the 2 Hz queue of 1");
    assert_eq!(search(&text, "channel.queue=2").outcome(), Outcome::Held);
}

#[test]
fn a_call_cycle_is_a_result() {
    let text = format!(
        "{RELAYS}C = {{ type = 'Caller', connect = {{ in = 'Fast.out', next = 'A.own' }} }}
        A = {{ type = 'Proxy', connect.next = 'B.own' }}
        B = {{ type = 'Proxy', connect.next = 'A.own' }}"
    );
    assert_eq!(breakdown(&text, "", "call cycle"), "A.own.poke -> B.own.poke -> A.own.poke");
    let echo = relay("['Fast.out', 'R.out']");
    assert_eq!(breakdown(&echo, "channel.dispatch=direct", "call cycle"), "R.in -> R.in");
}

#[test]
fn events_that_feed_each_other_for_ever_keep_a_frame_from_ending() {
    let findings = search(&relay("'Fast.out or R.out'"), "");
    let run = findings.property("frames_end").unwrap().run.as_ref().unwrap();
    assert!(matches!(run.ending, Ending::Loop { .. }), "{run}");
}

#[test]
fn a_diagram_joins_each_receipt_to_its_send() {
    let text = relay("'Fast.out and Slow.out'") + "[properties]\nit = 'send R.out at most 2 times'";
    let findings = search(&text, "");
    let chart = findings.properties[0].run.as_ref().unwrap().chart();
    assert_eq!(chart.lifelines, ["Channel", "Fast", "Slow", "R"]);
    assert!(chart.rows.iter().all(|row| row.arrow != Arrow::Receive(None)));
    let mut merged = chart.rows.iter().filter(|row| row.label.contains("merged")).peekable();
    assert!(merged.peek().is_some() && merged.all(|row| row.arrow == Arrow::Send(None)));
}
