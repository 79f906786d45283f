//! The order in which delays end under `prompt`.

use std::collections::{BTreeSet, HashSet};

use gridwitness_model_check::{
    Claim, Limits, Model, Requirement, Successors, System, check, unwatched,
};
use gridwitness_sim_core::Source;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Whether `In(late)` can be reached.
fn can_be_late(mut model: Model) -> bool {
    let late = Requirement::parse("late", Claim::Reachable, &Source::new("", "{In(late)}"));
    model.requirements.push(late.unwrap());
    let findings = check(&mut model, &Limits::default(), unwatched).unwrap();
    findings.properties[0].run.iter().for_each(|run| _ = run.replay(&mut *model.system).unwrap());
    findings.properties[0].truth().unwrap()
}

/// A client asks three times in a row within 30 s, and the server takes `service` over each.
fn dialogue(prompt: bool, service: &str) -> Model {
    let client = "<datamodel><data id='left' expr='3'/></datamodel>
        <state><onentry><send event='Ask' target='B'/><send event='timeout' delay='30s'/></onentry>
          <transition event='Answer' cond='left > 1'>
            <assign location='left' expr='left - 1'/><send event='Ask' target='B'/>
          </transition>
          <transition event='Answer' target='served'/><transition event='timeout' target='late'/>
        </state><final id='served'/><final id='late'/>";
    let server = format!(
        "<state><transition event='Ask'><send event='Answer' target='A' delay='{service}'/></transition></state>"
    );
    let open = |name: &str| Ok(crate::document(name, if name == "a" { client } else { &server }));
    let text = format!("prompt = {prompt}\ncharts = {{ A = 'a', B = 'b' }}");
    Model::read_with(&Source::new("test.toml", text), &[], &open).unwrap()
}

#[test]
fn a_timeout_comes_only_once_its_time_has_passed() {
    let late = ["1s", "9999ms", "10s", "12s"].map(|service| can_be_late(dialogue(true, service)));
    assert_eq!(late, [false, false, true, true]);
    assert!(can_be_late(dialogue(false, "1s")));
}

#[test]
fn a_lone_chart_is_prompt() {
    let lone = |second: &str| {
        let body = format!(
            "<state><onentry><send event='a' delay='1s'/><send event='timeout' delay='3s'/></onentry>
             <transition event='a'><send event='b' delay='{second}'/></transition>
             <transition event='b' target='done'/><transition event='timeout' target='late'/></state>
             <final id='done'/><final id='late'/>"
        );
        Model::read(&crate::document("lone.scxml", &body), &[])
    };
    assert_eq!(["1s", "2s"].map(|it| can_be_late(lone(it).unwrap())), [false, true]);
    let error = lone("36500d 1ns").err().unwrap();
    assert_eq!(error.place(), Some(("lone.scxml", 3)), "{error}");
}

/// The events of a sequence. As many inputs can fall at different instants within one second.
const DEPTH: usize = 5;
const TICKS_A_SECOND: u64 = DEPTH as u64 + 1;

/// Timer `t` belongs to chart `t % 2`, and has the event `t`. The input is the event `TIMERS`.
const TIMERS: usize = 4;

/// What an event does to the timers of either chart, once a message has told the other.
#[derive(Debug)]
struct Timers {
    seconds: [u64; TIMERS],
    at_first: Vec<usize>,
    /// By event, the timers that it stops, and whether it then starts each anew.
    rules: [Vec<(usize, bool)>; TIMERS + 1],
}

impl Timers {
    fn random(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut below = |limit: u64| random.next_u64() % limit;
        let seconds = [(); TIMERS].map(|()| 1 + below(4));
        let at_first = Vec::from_iter((0..TIMERS).filter(|_| below(2) == 0));
        let rules = [(); TIMERS + 1].map(|()| {
            let changed = Vec::from_iter((0..TIMERS).filter(|_| below(3) == 0));
            changed.into_iter().map(|it| (it, below(4) > 0)).collect()
        });
        Self { seconds, at_first, rules }
    }

    fn chart(&self, own: usize) -> String {
        let start =
            |it: usize| format!("<send id='{it}' event='e{it}' delay='{}s'/>", self.seconds[it]);
        let first = String::from_iter(
            self.at_first.iter().filter(|&it| it % 2 == own).map(|&it| start(it)),
        );
        let transitions = self.rules.iter().enumerate().map(|(event, rule)| {
            let changes = rule.iter().filter(|(it, _)| it % 2 == own).map(|&(it, restarts)| {
                format!("<cancel sendid='{it}'/>{}", if restarts { start(it) } else { String::new() })
            });
            let changes = String::from_iter(changes);
            match event % 2 == own {
                true => format!(
                    "<transition event='e{event}'>{changes}<send event='told{event}' target='C{}'/></transition>",
                    1 - own
                ),
                false => format!("<transition event='told{event}'>{changes}</transition>"),
            }
        });
        format!("<state><onentry>{first}</onentry>{}</state>", String::from_iter(transitions))
    }

    /// Every sequence of events, by trying each tick of a fine clock for the input.
    fn sequences_on_a_clock(&self) -> BTreeSet<Vec<usize>> {
        let started = |timer: usize| (timer, self.seconds[timer] * TICKS_A_SECOND);
        let first = (Vec::new(), Vec::from_iter(self.at_first.iter().copied().map(started)));
        let (mut seen, mut pending) = (HashSet::new(), vec![first]);
        while let Some((events, running)) = pending.pop() {
            if !seen.insert((events.clone(), running.clone())) || events.len() == DEPTH {
                continue;
            }
            let due = |chart| running.iter().find(|&&(it, left)| it % 2 == chart && left == 0);
            let due = Vec::from_iter([0, 1].into_iter().filter_map(due).map(|it| it.0));
            if due.is_empty() {
                pending.push((
                    events.clone(),
                    running.iter().map(|&(it, left)| (it, left - 1)).collect(),
                ));
            }
            for event in due.into_iter().chain([TIMERS]) {
                let (rule, mut after) = (&self.rules[event], running.clone());
                after.retain(|&(it, _)| it != event && rule.iter().all(|change| change.0 != it));
                after.extend(rule.iter().filter(|it| it.1).map(|it| started(it.0)));
                pending.push(([&events[..], &[event]].concat(), after));
            }
        }
        seen.into_iter().map(|(events, _)| events).collect()
    }
}

/// The same from the composition, where each event's messages are taken before the next input.
fn sequences_of(system: &mut dyn System) -> BTreeSet<Vec<usize>> {
    let (mut seen, mut pending) = (HashSet::new(), vec![(Vec::new(), system.initial().unwrap())]);
    while let Some((events, state)) = pending.pop() {
        if !seen.insert((events.clone(), state.clone())) || events.len() == DEPTH {
            continue;
        }
        let mut successors = Successors::default();
        system.successors(&state, &mut successors).unwrap();
        let steps = Vec::from_iter(successors.iter().map(|(action, after)| {
            let step = system.step(action);
            let event = system.transitions()[step.transition].split_once(".e");
            let event = event.map(|(_, number)| number.parse::<usize>().unwrap());
            (event.filter(|&it| it == TIMERS || !step.binding.is_empty()), after.to_vec())
        }));
        let is_busy = steps.iter().any(|(event, _)| event.is_none());
        for (event, after) in steps.into_iter().filter(|it| !is_busy || it.0 != Some(TIMERS)) {
            pending.push((events.iter().copied().chain(event).collect(), after));
        }
    }
    seen.into_iter().map(|(events, _)| events).collect()
}

#[test]
fn random_timers_end_in_just_the_orders_that_a_clock_allows() {
    let text = format!(
        "prompt = true\ncharts = {{ C0 = {{ file = '0', inputs = 'e{TIMERS}' }}, C1 = '1' }}"
    );
    let mut compared = 0;
    for seed in 0..300 {
        let timers = Timers::random(seed);
        let is_started = |timer| {
            timers.at_first.contains(&timer) || timers.rules.concat().contains(&(timer, true))
        };
        // The structural rules refuse a chart that awaits a timer which nothing starts.
        if (0..TIMERS).all(is_started) {
            let open = |name: &str| Ok(crate::document(name, &timers.chart(name.parse().unwrap())));
            let mut model =
                Model::read_with(&Source::new("test.toml", &*text), &[], &open).unwrap();
            assert_eq!(
                sequences_of(&mut *model.system),
                timers.sequences_on_a_clock(),
                "{timers:?}"
            );
            compared += 1;
        }
    }
    assert!(compared > 100, "{compared}");
}
