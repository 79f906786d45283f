//! Random compositions against a search from every state for each chart that never moves again.

use std::collections::HashSet;

use gridwitness_model_check::{Limits, Model, Successors, System, check, unwatched};
use gridwitness_sim_core::Source;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const CHARTS: usize = 3;

/// Each chart has a final state, and every transition has a target. A chart sends only on taking
/// a message or once on an input, so few inboxes overflow.
fn random_chart(own: usize, random: &mut ChaCha8Rng) -> String {
    let mut below = |limit: usize| random.next_u64() as usize % limit;
    let states = String::from_iter((0..3).map(|state| {
        let transitions = String::from_iter((0..1 + below(3)).map(|_| {
            let (event, target) = (["a", "b", "do"][below(3)], below(4));
            let guard = ["true", "true", "fresh", "!fresh"][below(4)];
            let send = format!(
                "<send event='{}' target='C{}'/>",
                ["a", "b"][below(2)],
                (own + 1 + below(2)) % CHARTS
            );
            let send = match event {
                "do" => {
                    format!("<if cond='fresh'>{send}<assign location='fresh' expr='false'/></if>")
                }
                _ => send,
            };
            format!(
                "<transition event='{event}' cond='{guard}' target='s{target}'>{send}</transition>"
            )
        }));
        format!("<state id='s{state}'>{transitions}</state>")
    }));
    format!("<datamodel><data id='fresh' expr='true'/></datamodel>{states}<final id='s3'/>")
}

/// The states that can be reached from `start`, and the charts that take a transition in any.
fn future(system: &mut dyn System, start: &[u8]) -> (HashSet<Vec<u8>>, HashSet<String>) {
    let (mut seen, mut moving_parts) = (HashSet::from([start.to_vec()]), HashSet::new());
    let mut pending = vec![start.to_vec()];
    while let Some(state) = pending.pop() {
        let mut successors = Successors::default();
        system.successors(&state, &mut successors).unwrap();
        for (action, after) in successors.iter() {
            let step = system.step(action);
            moving_parts.extend(step.binding.is_empty().then_some(step.component));
            pending.extend(seen.insert(after.to_vec()).then(|| after.to_vec()));
        }
    }
    (seen, moving_parts)
}

#[test]
fn a_deadlock_is_reported_just_where_some_unfinished_chart_can_never_move_again() {
    let (mut sound, mut stuck, mut hidden) = (0, 0, 0);
    for seed in 0..4000 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let charts = Vec::from_iter((0..CHARTS).map(|own| random_chart(own, &mut random)));
        let settings = ["", "unexpected = 'defer'", "lossy = 'a'"][seed as usize % 3];
        let entry = |it| format!("C{it} = {{ file = '{it}', inputs = 'do' }}\n");
        let text = format!("{settings}\n[charts]\n{}", String::from_iter((0..CHARTS).map(entry)));
        let open = |name: &str| Ok(crate::document(name, &charts[name.parse::<usize>().unwrap()]));
        let Ok(mut model) = Model::read_with(&Source::new("test.toml", text), &[], &open) else {
            continue;
        };
        let findings = check(&mut model, &Limits::default().with_states(200), unwatched).unwrap();
        if findings.limit.is_some() {
            continue;
        }
        let system = &mut *model.system;
        let initial = system.initial().unwrap();
        let states = future(system, &initial).0;
        let is_deadlock = |state: &Vec<u8>| {
            let moving_parts = future(system, state).1;
            let is_stuck = |(part, shown): &(String, String)| {
                part.len() == 2 && shown != "s3" && !moving_parts.contains(part)
            };
            system.describe(state).iter().any(is_stuck)
        };
        let expected = states.iter().any(is_deadlock);
        assert_eq!(findings.has_deadlock(), Some(expected), "seed {seed}");
        findings.deadlock.iter().for_each(|run| _ = run.replay(system).unwrap());
        let is_plain = states.iter().any(|state| system.knot(state).unwrap().is_some());
        *(if !expected {
            &mut sound
        } else if is_plain {
            &mut stuck
        } else {
            &mut hidden
        }) += 1;
    }
    assert!(sound >= 20 && stuck >= 20 && hidden >= 20, "{sound}, {stuck}, {hidden}");
}
