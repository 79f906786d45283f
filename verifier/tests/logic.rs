//! Temporal properties: syntax, patterns, verdicts and slicing, then the definitions themselves.

use std::fmt::Display;

use gridwitness_sim_core::observe::Word;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, SimTime, Source};
use gridwitness_verifier::Verdict::{Held, Pending, Unexercised, Violated};
use gridwitness_verifier::automaton::{Direction, EventId};
use gridwitness_verifier::expr::ExprKind;
use gridwitness_verifier::logic::{
    Formula, FormulaKind, Infix, Prefix, Property, PropertyMonitors, Window,
};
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
        Origin { name: "test".into(), file: "trace".into(), line: 1 }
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
    fn play(&mut self, trace: &str) {
        for item in trace.split_whitespace() {
            let (item, parts) = item.split_once('@').unwrap_or((item, ""));
            let mut parts = parts.split('/');
            let key = ANY.map(|any| parts.next().and_then(|p| p.parse().ok()).map_or(any, Word));
            let at = self.now;
            if let Ok(seconds) = item.parse() {
                self.now = second(seconds);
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
        ("for each home: send A leads to send B within 5", "A@1 A@2 B@1 5", Held),
        ("send A leads to send B within 5", "A 5", Pending),
        ("send A leads to send B", "B", Unexercised),
        ("send A -> eventually send B", "B A", Unexercised),
        ("always (send A -> always {x})", "x=1 A 9", Held),
        ("never {x > 3}", "9", Unexercised),
        ("never ({x > 3} and send A)", "A A", Unexercised),
        ("for each home: always {x < y}", "x=1@1 y=2@1 x=1@2", Unexercised),
        ("for each home: eventually {x} within 5", "x=1@1 9 x=1@2", Unexercised),
        ("send A -> historically {x}", "A 1 x=1 A", Held),
        ("always {x < 3}", "x=9@1 x=1@2", Violated),
    ] {
        assert_eq!(check(property, trace).verdict, verdict, "{property} on {trace}");
    }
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
    assert_eq!(violations("for each home: eventually send A within 2", "A@1 5 A@7"), ["5 7/*"]);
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

struct Dice(Key, u64);

impl Dice {
    fn below(&mut self, bound: u64) -> u64 {
        self.1 += 1;
        self.0.with(self.1).below(bound)
    }

    fn formula(&mut self, depth: u32, ahead: bool) -> String {
        const PAST: [&str; 9] =
            ["not", "pre", "once#", "historically#", "_ and", "_ or", "_ ->", "_ <->", "_ since#"];
        const FUTURE: [&str; 11] = [
            "not",
            "next#",
            "eventually#",
            "always#",
            "_ and",
            "_ or",
            "_ ->",
            "_ <->",
            "_ until#",
            "_ release#",
            "_ weak until#",
        ];
        if depth == 0 {
            return ["{p}", "{q}"][self.below(2) as usize].to_owned();
        }
        let ahead = ahead && self.below(6) > 0;
        let forms = if ahead { &FUTURE[..] } else { &PAST };
        let form = forms[self.below(forms.len() as u64) as usize];
        let (from, length) = (self.below(4), self.below(5));
        let windows = [
            String::new(),
            format!("[{from}:]"),
            format!("[:{length}]"),
            format!("[{from}:{}]", from + length),
        ];
        let form = form.replace('#', &windows[self.below(4) as usize]);
        let [left, right] = [(); 2].map(|()| self.formula(depth - 1, ahead));
        format!("({} {right})", form.replace('_', &left))
    }

    fn trace(&mut self, steps: u64) -> Trace {
        let mut time = 0;
        let mut step = |_| {
            let step = (time, [self.below(2), self.below(4).min(1)]);
            time += 1 + self.below(3);
            step
        };
        let steps = Vec::from_iter((0..steps).map(&mut step));
        Trace { steps, end: time }
    }
}

/// Steps with a time and the values of `p` and `q`.
#[derive(Debug)]
struct Trace {
    steps: Vec<(u64, [u64; 2])>,
    end: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    No,
    Awaited,
    Yes,
}

impl Trace {
    fn row(&self, step: usize) -> String {
        let (time, [p, q]) = self.steps[step];
        format!("{time} p={p} q={q}")
    }

    /// The truth of `formula` at step `i`, or of its negation, straight from the definitions.
    fn truth(&self, formula: &Formula, i: usize, sign: bool) -> Truth {
        let known = |value: bool| if value == sign { Truth::Yes } else { Truth::No };
        let all = |a: Truth, b: Truth, sign: bool| if sign { a.min(b) } else { a.max(b) };
        let any = |a, b, sign: bool| all(a, b, !sign);
        let of = |operand: usize, j, sign| self.truth(&formula.operands()[operand], j, sign);
        let Window { from, to } = formula.window().unwrap_or_default();
        let gap = |time: u64| Duration::from_secs(time.abs_diff(self.steps[i].0));
        let reaches = |time| to.is_none_or(|to| gap(time) <= to);
        let inside = |j: usize| from <= gap(self.steps[j].0) && reaches(self.steps[j].0);
        // `left until right`, or `since` if it looks back. Each side is an operand and its sign.
        let search = |left: Option<(usize, bool)>, right: (usize, bool), back: bool, sign: bool| {
            let (mut found, mut lasted) =
                if sign { (Truth::No, Truth::Yes) } else { (Truth::Yes, Truth::No) };
            let steps: Vec<_> =
                if back { (0..=i).rev().collect() } else { (i..self.steps.len()).collect() };
            for j in steps {
                if inside(j) {
                    found = any(found, all(lasted, of(right.0, j, right.1 == sign), sign), sign);
                }
                lasted =
                    left.map_or(lasted, |left| all(lasted, of(left.0, j, left.1 == sign), sign));
            }
            let is_open = sign && !back && reaches(self.end);
            if is_open { found.max(lasted.min(Truth::Awaited)) } else { found }
        };
        match &formula.kind {
            FormulaKind::Condition(expr) => {
                known(self.steps[i].1[usize::from(expr.kind == ExprKind::Name("q".into()))] == 1)
            }
            FormulaKind::Prefix(operator, _) => match operator {
                Prefix::Not => of(0, i, !sign),
                Prefix::Pre => i.checked_sub(1).map_or(known(false), |j| of(0, j, sign)),
                Prefix::Once(_) => search(None, (0, true), true, sign),
                Prefix::Historically(_) => search(None, (0, false), true, !sign),
                Prefix::Eventually(_) => search(None, (0, true), false, sign),
                Prefix::Always(_) => search(None, (0, false), false, !sign),
                Prefix::Next(_) => match i + 1 < self.steps.len() {
                    true if inside(i + 1) => of(0, i + 1, sign),
                    false if reaches(self.end) => Truth::Awaited,
                    _ => known(false),
                },
            },
            FormulaKind::Infix(operator, _) => {
                let implies = |a, b| any(of(a, i, !sign), of(b, i, sign), sign);
                let until = |back| search(Some((0, true)), (1, true), back, sign);
                match operator {
                    Infix::And => all(of(0, i, sign), of(1, i, sign), sign),
                    Infix::Or => any(of(0, i, sign), of(1, i, sign), sign),
                    Infix::Implies => implies(0, 1),
                    Infix::Iff => {
                        let both = |value: bool| {
                            all(of(0, i, value == sign), of(1, i, value == sign), sign)
                        };
                        any(both(true), both(false), sign)
                    }
                    Infix::Since(_) => until(true),
                    Infix::Until(_) => until(false),
                    Infix::Release(_) => search(Some((0, false)), (1, false), false, !sign),
                    Infix::WeakUntil(_) => {
                        any(until(false), search(None, (0, false), false, !sign), sign)
                    }
                }
            }
            other => unreachable!("{other:?} is never drawn"),
        }
    }
}

#[test]
fn past_monitors_agree_with_the_definitions_at_every_step() {
    for seed in 0..1500 {
        let mut dice = Dice(Key::new(seed), 0);
        let (text, trace) = (dice.formula(1 + seed as u32 % 3, false), dice.trace(14));
        let mut run = Run::new(&text);
        for step in 0..trace.steps.len() {
            run.play(&trace.row(step));
            let expected = trace.truth(run.property.formula(), step, true) == Truth::Yes;
            let found = run.monitors.holds(ANY, &mut ());
            assert_eq!(found, Some(expected), "{text} at step {step} of {trace:?}");
        }
    }
}

#[test]
fn future_monitors_agree_with_the_definitions() {
    let mut seen = [0; 3];
    for seed in 0..6000 {
        let mut dice = Dice(Key::new(seed), 0);
        let text = dice.formula(1 + seed as u32 % 3, true);
        let is_past = !Formula::parse(&text).unwrap().looks_ahead();
        let text = if is_past || dice.below(3) == 0 { format!("always {text}") } else { text };
        let trace = dice.trace(1 + seed % 8);
        let rows = Vec::from_iter((0..trace.steps.len()).map(|step| trace.row(step)));
        let report = check(&text, &format!("{} {}", rows.join(" "), trace.end));
        let found = match (report.violated, report.pending) {
            (1.., _) => Truth::No,
            (0, 1..) => Truth::Awaited,
            (0, 0) => Truth::Yes,
        };
        let expected = trace.truth(&Formula::parse(&text).unwrap(), 0, true);
        assert_eq!(found, expected, "{text} on {trace:?}");
        seen[found as usize] += 1;
    }
    assert!(seen.iter().all(|&count| count > 300), "{seen:?}");
}
