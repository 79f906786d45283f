//! Temporal properties: syntax, patterns, verdicts and slicing.

mod oracle;

use std::fmt::Display;

use gridwitness_sim_core::observe::Word;
use gridwitness_sim_core::{Duration, SimTime, Source};
use gridwitness_verifier::Verdict::{Held, Pending, Unexercised, Violated};
use gridwitness_verifier::automaton::{Direction, EventId};
use gridwitness_verifier::logic::{Property, PropertyMonitors};
use gridwitness_verifier::monitor::{Input, Limits, Names, Sample};
use gridwitness_verifier::{CheckReport, Origin};

struct Numbers;

impl Names for Numbers {
    fn instance(&self, key: &[Word]) -> impl Display {
        let part =
            |&word: &Word| if word == Word::ABSENT { "*".to_owned() } else { word.0.to_string() };
        Vec::from_iter(key.iter().map(part)).join("/")
    }

    fn thread(&self, thread: u32) -> impl Display {
        thread
    }

    fn origin(&self, _: u32) -> Origin {
        Origin::new("test", "trace", 1)
    }

    fn usual_origin(&self, _: EventId) -> Option<u32> {
        None
    }
}

const ANY: [Word; 2] = [Word::ABSENT; 2];

fn second(seconds: u64) -> SimTime {
    SimTime::ZERO + Duration::from_secs(seconds)
}

struct Run {
    property: Property,
    monitors: PropertyMonitors<2, Numbers>,
    now: SimTime,
}

impl Run {
    fn new(text: &str) -> Self {
        let property = Property::parse(&Source::new("p", text)).unwrap_or_else(|e| panic!("{e}"));
        let (parts, within) = (vec!["home".into(), "round".into()], Duration::from_secs(5));
        let limits = Limits { parts, within, dense_keys: 2, ..Limits::default() };
        let monitors = PropertyMonitors::new("p", property.clone(), &limits, Numbers).unwrap();
        Self { property, monitors, now: SimTime::ZERO }
    }

    /// A number sets the time, `A` is `send A`, `x=1` is a sample, and `@2/7` adds a key to either.
    /// A key alone says that its instance exists.
    fn play(&mut self, trace: &str) {
        for item in trace.split_whitespace() {
            let (item, parts) = item.split_once('@').unwrap_or((item, ""));
            let mut parts = parts.split('/');
            let key = ANY.map(|any| parts.next().and_then(|p| p.parse().ok()).map_or(any, Word));
            let at = self.now;
            if let Ok(seconds) = item.parse() {
                self.now = second(seconds);
            } else if item.is_empty() {
                self.monitors.register(at, key, &mut ());
            } else if let Some((name, value)) = item.split_once('=') {
                if let Some(name) = self.property.values().iter().position(|known| known == name) {
                    let value = value.parse().unwrap();
                    self.monitors.sample(Sample { at, name, key, value }, &mut ());
                }
            } else {
                let event = self.property.find_event(Direction::Send, "Home", item).unwrap();
                self.monitors.feed(Input { at, event, key, thread: None, origin: 0 }, &mut ());
            }
        }
    }
}

fn check(property: &str, trace: &str) -> CheckReport {
    let mut run = Run::new(property);
    run.play(trace);
    run.monitors.finish(run.now, &mut ())
}

/// The time and slice of each violation that was kept as an example.
fn violations(property: &str, trace: &str) -> Vec<String> {
    let groups = check(property, trace).violations;
    let examples = groups.iter().flat_map(|group| [&group.first].into_iter().chain(&group.further));
    examples.map(|example| format!("{} {}", example.time_s, example.instance)).collect()
}

#[test]
fn each_pattern_has_a_passing_and_a_failing_trace() {
    for (property, passing, failing) in [
        ("never {x > 3}", "x=1 1 x=3", "x=1 1 x=4"),
        ("never send A after send Q", "A Q", "Q A"),
        ("never {x} before send R", "x=0 R 1 x=1", "x=1 R"),
        ("never send A between send Q and send R", "A Q R A", "Q R Q A"),
        ("ALWAYS {on and x < 3}", "on=1 x=2", "on=1 x=2 1 on=0"),
        ("always {on == true} after send Q", "on=0 1 on=1 Q", "on=0 Q"),
        ("{x} before send R", "x=1 R 1 x=0", "x=1 1 x=0 R"),
        ("eventually send A within 1min", "60 A", "61 A"),
        ("eventually send A before send R", "A R", "R A"),
        ("eventually send A within 2 after send Q", "5 Q 7 A", "A 5 Q 8"),
        ("eventually send A between send Q and send R", "Q A R", "Q A R Q R"),
        ("send A leads to send B within 1s 500ms", "A 1 B", "A 2 B"),
        ("send A leads to send B between send Q and send R", "A Q A B R", "Q A R B"),
        ("send A precedes send B", "A B B", "B A"),
        ("send A precedes send B within 2s", "A 2 B", "A 3 B"),
        ("send A precedes send B between send Q and send R", "B Q A B", "Q A R Q B"),
        ("send A at most 2 times", "A A", "A A A"),
        ("{on} at most once", "on=1 1 on=1 2 on=0", "on=1 1 on=0 2 on=1"),
        ("send A at most once between send Q and send R", "Q A R A Q A", "Q A R Q A A"),
        ("Home send A -> pre send B", "B A", "B A A"),
    ] {
        assert_eq!(check(property, passing).verdict, Held, "{property} on {passing}");
        assert_eq!(check(property, failing).verdict, Violated, "{property} on {failing}");
    }
}

#[test]
fn only_what_was_shown_is_held() {
    for (property, trace, verdict) in [
        ("eventually {x}", "x=0 9", Pending),
        ("for each home: send A leads to send B", "A@1 A@2 B@1", Pending),
        ("for each home: send A leads to send B within 5", "A@1 A@2 B@1 5", Pending),
        ("send A leads to send B within 5", "A 5", Pending),
        ("send A leads to send B", "B", Unexercised),
        ("send A -> eventually send B", "B A", Unexercised),
        ("always (send A -> always {x})", "x=1 A 9", Held),
        ("never {x > 3}", "9", Unexercised),
        ("never ({x > 3} and send A)", "A A", Pending),
        ("for each home: always {x < y}", "x=1@1 y=2@1 x=1@2", Unexercised),
        ("for each home: eventually {x} within 5", "x=1@1 9 x=1@2", Pending),
        ("send A -> historically {x}", "x=1 A 1 A", Held),
        ("send A -> historically {x}", "A 1 x=1 A", Pending),
        ("always {x < 3}", "x=9@1 x=1@2", Violated),
    ] {
        assert_eq!(check(property, trace).verdict, verdict, "{property} on {trace}");
    }
}

#[test]
fn an_event_before_the_first_sample_is_judged_as_far_as_it_can_be() {
    let (answered, allowed) =
        ("send M leads to (send R or {x > 1}) within 10", "(send G or {x > 1}) precedes send M");
    for (property, trace, verdict) in [
        (answered, "M 5 x=0 20 M R", Pending),
        (answered, "M 5 x=0 M 20", Violated),
        (answered, "M 2 R 5 x=0 20", Held),
        (answered, "M 5 x=2 20", Held),
        (answered, "M 15 x=0 20 M R", Pending),
        (allowed, "G M 5 x=0", Held),
        (allowed, "G 5 x=0 M", Held),
        (allowed, "M 5 x=0 G M", Pending),
        (allowed, "x=0 M G M", Violated),
        ("never (send A or {x > 1})", "A 5 x=0", Violated),
        ("send A -> {x > 1 or y > 1}", "y=2 A", Held),
        ("send A -> {x > 1 and y > 1}", "y=0 A", Violated),
        ("always {x < y}", "x=1 5 y=2", Held),
    ] {
        assert_eq!(check(property, trace).verdict, verdict, "{property} on {trace}");
    }
    assert!(check(allowed, "M 5 x=0 G M").to_string().contains("before its first sample"));
}

#[test]
fn a_window_sees_the_value_in_force_when_it_opens() {
    for (property, trace, verdict) in [
        ("always[20:30] {x < 3}", "x=5 25 x=1 40", Violated),
        ("always[20:30] {x < 3}", "x=5 20 x=1 40", Held),
        ("always[20:30] {x < 3}", "x=1 40 x=5", Held),
        ("always[20:30] {x < 3}", "25 x=1 40", Pending),
        ("eventually[20:30] {x < 3}", "x=1 25 x=5 40", Held),
        ("eventually[20:30] {x < 3}", "x=1 20 x=5 40", Violated),
        ("always (send A -> always[2:4] {x})", "x=1 A 1 x=0 9 x=1", Violated),
        ("send A -> historically[0:5] {x < 3}", "x=5 8 x=1 10 A", Violated),
        ("send A -> historically[0:5] {x < 3}", "x=5 5 x=1 10 A", Held),
        ("{x} precedes send A within 5", "x=1 8 x=0 10 A", Held),
        ("send B precedes send A within 5", "B 10 A", Violated),
    ] {
        assert_eq!(check(property, trace).verdict, verdict, "{property} on {trace}");
    }
    assert_eq!(violations("always[20:30] {x < 3}", "x=5 25 x=6 40"), ["20 the run"]);
}

#[test]
fn a_slice_that_does_nothing_still_owes() {
    let answered = "for each home: eventually send A within 10";
    assert_eq!(violations(answered, "@1 @2 A@1 20"), ["10 2/*"]);
    assert_eq!(violations(answered, "A@1 15 @2 20"), ["10 2/*"]);
    assert_eq!(check(answered, "@1 @2 5 A 15 @3").held, 3);
}

#[test]
fn an_event_that_never_came_is_noted() {
    let notes = check("never send Tirp after send Q", "Q 9").notes;
    assert_eq!(notes, ["not covered: `send Tirp` never occurred"]);
    assert!(check("never send A after send Q", "A Q").notes.is_empty());
}

#[test]
fn an_obligation_with_too_many_alternatives_is_left_pending() {
    // Each step doubles the ways to pay, since no two of these windows overlap.
    let property =
        "always (send Q -> always[0:99] (eventually[50:50] send A or eventually[50:50] send B))";
    let report =
        |steps: u64| check(property, &String::from_iter((0..steps).map(|at| format!("{at} Q "))));
    let is_noted = |steps| report(steps).to_string().contains("over 256 alternatives");
    assert_eq!((is_noted(8), is_noted(9)), (false, true));
    assert_eq!(report(9).verdict, Pending);
}

#[test]
fn each_episode_and_each_event_fails_once() {
    let hot = "x=1 1 x=5 2 x=6 3 x=7 4 x=8 5 x=1 6 x=5 20";
    assert_eq!(violations("always {x < 3}", hot), ["1 the run", "6 the run"]);
    assert_eq!(violations("{x > 3} leads to {x < 3} within 2", hot), ["3 the run", "8 the run"]);
    assert_eq!(check("never send A", "A A 1 A").violated, 3);
    assert_eq!(check("send A leads to send B within 2", "A A 1 A 9").violated, 3);
    assert_eq!(check("always {x < 3} and always {x > 0}", hot).violated, 2);
}

#[test]
fn a_violation_shows_its_time_slice_property_and_values() {
    let property = "for each home: send A leads to {x > 1} within 2s";
    let text = check(property, "x=0.5 1 A@1 9").to_string();
    for part in [property, "1/*", "00:00:03", "send A", "x = 0.5", "deadline"] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
}

#[test]
fn what_lacks_a_part_reaches_every_slice_even_a_later_one() {
    let cheap = "for each home: send A -> {price < 2}";
    assert_eq!(violations(cheap, "price=1 A@1 1 price=3 2 A@1 A@7"), ["2 1/*", "2 7/*"]);
    assert_eq!(check("for each home: send Q precedes send A", "Q A@1 A@7").held, 2);
    assert_eq!(violations("for each home: eventually send A within 2", "A@1 5 A@7"), ["2 7/*"]);
    let cool = "for each home, round: send A -> {x < 2}";
    assert_eq!(violations(cool, "x=1@1 x=3@2 1 A@1/4 A@2/4 2 x=3@1 A@1/4"), ["1 2/4", "2 1/4"]);
}

#[test]
fn the_slices_of_past_rounds_are_freed() {
    let mut run = Run::new("for each home, round: send A precedes send B");
    for round in 0..1000 {
        run.play(&format!("{round} A@1/{round} B@1/{round}"));
        assert!(run.monitors.live_keys().count() <= 6);
    }
    assert_eq!(run.monitors.finish(run.now, &mut ()).held, 1000);
    let idle = "for each home idle 10s: send A precedes send B";
    assert_eq!(violations(idle, "A@1 10 B@1 21 B@1"), ["21 1/*"]);
}

#[test]
fn bad_properties_are_refused_with_a_remedy() {
    let (deep, long) = ("(".repeat(9999), "{p} and ".repeat(9999));
    let wide = format!("{}{{p}}", "next {p} <-> ".repeat(30));
    for (text, message) in [
        ("", "the formula ends"),
        ("alwys {p}", "found `alwys`"),
        ("always {p} -> {q}", "how far `always` reaches"),
        ("once[5:2] {p}", "ends before it begins"),
        ("once[0:2 weeks] {p}", "unknown unit"),
        ("once[0,2] {p}", "needs a `:`"),
        ("{p = 1}", "has no meaning"),
        ("{p + 1}", "expected a condition"),
        ("{é", "not closed"),
        ("once eventually {p}", "inside a past operator"),
        ("for each home {p}", "expected `:`"),
        ("send A at most 99 times", "a count from 0 to 30"),
        ("send A leads to send B within", "expected a duration"),
        (&deep, "operators deep"),
        (&long, "operators deep"),
        (&wide, "too large"),
    ] {
        let error = Property::parse(&Source::new("p", text)).unwrap_err();
        assert!(error.message().contains(message), "{error}");
        assert!(error.remedy().is_some() && error.place() == Some(("p", 1)), "{error}");
    }
    let property = Property::parse(&Source::new("p", "for each hom: {p}")).unwrap();
    let limits = Limits { parts: vec!["home".into()], ..Limits::default() };
    let error = PropertyMonitors::<1, _>::new("p", property, &limits, Numbers).err().unwrap();
    assert!(error.remedy().unwrap().contains("home"));
}
