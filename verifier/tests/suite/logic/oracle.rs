//! The monitors against the definitions of the operators, on random formulas and traces.

use gridwitness_sim_core::Duration;
use gridwitness_sim_core::random::Key;
use gridwitness_verifier::expr::ExprKind;
use gridwitness_verifier::logic::{Formula, FormulaKind, Infix, Prefix, Window};

use super::{ANY, Run, check};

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

/// A time, and the step whose values are in force then.
#[derive(Clone, Copy)]
struct Point {
    step: usize,
    time: u64,
}

/// Whether time alone cannot change its truth.
fn is_steady(formula: &Formula) -> bool {
    !matches!(formula.kind, FormulaKind::Prefix(Prefix::Pre, _))
        && formula.window().is_none_or(|window| window == Window::ALL)
        && formula.operands().iter().all(is_steady)
}

impl Trace {
    fn at(&self, step: usize) -> Point {
        Point { step, time: self.steps[step].0 }
    }

    fn row(&self, step: usize) -> String {
        let (time, [p, q]) = self.steps[step];
        format!("{time} p={p} q={q}")
    }

    /// The truth of `formula` at `now`, or of its negation, straight from the definitions.
    fn truth(&self, formula: &Formula, now: Point, sign: bool) -> Truth {
        let known = |value: bool| if value == sign { Truth::Yes } else { Truth::No };
        let all = |a: Truth, b: Truth, sign: bool| if sign { a.min(b) } else { a.max(b) };
        let any = |a, b, sign: bool| all(a, b, !sign);
        let of = |operand: usize, at, sign| self.truth(&formula.operands()[operand], at, sign);
        let Window { from, to } = formula.window().unwrap_or_default();
        let gap = |time: u64| Duration::from_secs(time.abs_diff(now.time));
        let reaches = |time| to.is_none_or(|to| gap(time) <= to);
        let inside = |point: Point| from <= gap(point.time) && reaches(point.time);
        let steps = || (0..self.steps.len()).map(|step| self.at(step));
        let earlier = Vec::from_iter(steps().rev().filter(|step| step.time < now.time));
        let later = Vec::from_iter(steps().filter(|step| step.time > now.time));
        // `left until right`, or `since` if it looks back. Each side is an operand and its sign.
        let search = |left: Option<(usize, bool)>, right: (usize, bool), back: bool, sign: bool| {
            let (mut found, mut lasted) =
                if sign { (Truth::No, Truth::Yes) } else { (Truth::Yes, Truth::No) };
            let points = [&[now], &(if back { &earlier } else { &later })[..]].concat();
            let seconds = |span: Duration| span.as_secs_f64() as u64;
            let opens = match back {
                true => to.and_then(|to| now.time.checked_sub(seconds(to))),
                false => Some(now.time + seconds(from)),
            };
            // Whether the window opens after `point`, while that one's values are still in force.
            let is_in_force = |point: Point| {
                let ends = self.steps.get(point.step + 1).map_or(self.end, |next| next.0);
                opens.is_some_and(|opens| point.time < opens && opens < ends)
            };
            let meets = |point| of(right.0, point, right.1 == sign);
            let steady = is_steady(&formula.operands()[right.0]);
            for point in points {
                if inside(point) || back && steady && is_in_force(point) {
                    found = any(found, all(lasted, meets(point), sign), sign);
                }
                lasted = left
                    .map_or(lasted, |left| all(lasted, of(left.0, point, left.1 == sign), sign));
                if let Some(time) = opens.filter(|_| !back && is_in_force(point)) {
                    found = any(found, all(lasted, meets(Point { time, ..point }), sign), sign);
                }
            }
            let is_open = sign && !back && reaches(self.end);
            if is_open { found.max(lasted.min(Truth::Awaited)) } else { found }
        };
        match &formula.kind {
            FormulaKind::Condition(expr) => known(
                self.steps[now.step].1[usize::from(expr.kind == ExprKind::Name("q".into()))] == 1,
            ),
            FormulaKind::Prefix(operator, _) => match operator {
                Prefix::Not => of(0, now, !sign),
                Prefix::Pre => earlier.first().map_or(known(false), |&last| of(0, last, sign)),
                Prefix::Once(_) => search(None, (0, true), true, sign),
                Prefix::Historically(_) => search(None, (0, false), true, !sign),
                Prefix::Eventually(_) => search(None, (0, true), false, sign),
                Prefix::Always(_) => search(None, (0, false), false, !sign),
                Prefix::Next(_) => match later.first() {
                    Some(&next) if inside(next) => of(0, next, sign),
                    None if sign && reaches(self.end) => Truth::Awaited,
                    _ => known(false),
                },
            },
            FormulaKind::Infix(operator, _) => {
                let implies = |a, b| any(of(a, now, !sign), of(b, now, sign), sign);
                let until = |back| search(Some((0, true)), (1, true), back, sign);
                match operator {
                    Infix::And => all(of(0, now, sign), of(1, now, sign), sign),
                    Infix::Or => any(of(0, now, sign), of(1, now, sign), sign),
                    Infix::Implies => implies(0, 1),
                    Infix::Iff => {
                        let both = |value: bool| {
                            all(of(0, now, value == sign), of(1, now, value == sign), sign)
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
            let expected = trace.truth(run.property.formula(), trace.at(step), true) == Truth::Yes;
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
        let expected = trace.truth(&Formula::parse(&text).unwrap(), trace.at(0), true);
        assert_eq!(found, expected, "{text} on {trace:?}");
        seen[found as usize] += 1;
    }
    assert!(seen.iter().all(|&count| count > 300), "{seen:?}");
}
