//! Random runs of a pipeline, against an oracle that knows which message each event is of.

use super::*;

const PIPELINE: &str = "loop
A ->> B : M where {x > M.x}
B ->> C : N where {x == M.x}
C ->> D : O where {x == M.x and x == N.x}
end";
const EVENTS: [&str; 6] = ["A!M", "B?M", "B!N", "C?N", "C!O", "D?O"];

/// One event: its place in [`EVENTS`], its pass of the loop, and its field.
type Event = (usize, usize, i64);

/// A run in which a value is sometimes wrong at a send, or changed on its way.
fn random_run(below: &mut impl FnMut(usize) -> usize) -> Vec<Event> {
    let (passes, mut run, mut done) = (1 + below(5), Vec::<Event>::new(), [0; 6]);
    while done[5] < passes {
        let stage = below(6);
        let pass = done[stage];
        let is_ready = if stage == 0 { pass < passes } else { pass < done[stage - 1] };
        // B and C pass each message on before they take the next.
        if !is_ready || matches!(stage, 1 | 3) && pass > done[stage + 1] {
            continue;
        }
        // A new M makes the pass in hand stale, so it seldom comes early.
        if stage == 0 && pass > done[4] && below(20) != 0 {
            continue;
        }
        let before = run.iter().find(|it| (it.0 + 1, it.1) == (stage, pass));
        let x = match below(30) {
            0 => -1 - run.len() as i64,
            1 if stage.is_multiple_of(2) => 10 * below(passes) as i64,
            _ => before.map_or(10 * pass as i64, |it| it.2),
        };
        run.push((stage, pass, x));
        done[stage] += 1;
    }
    run
}

/// The step of the first violation, by searching the whole run for each event.
fn first_violation(run: &[Event]) -> Option<usize> {
    let find = |stage, pass| run.iter().position(|it| (it.0, it.1) == (stage, pass));
    (0..run.len()).find(|&now| {
        let (stage, pass, x) = run[now];
        let earlier = &run[..find(stage / 2 * 2, pass).unwrap()];
        let latest = |stage| earlier.iter().rfind(|it| it.0 == stage).map(|it| it.2);
        !match stage / 2 {
            0 => latest(0).is_none_or(|previous| x > previous),
            1 => latest(0) == Some(x),
            _ => latest(0) == Some(x) && latest(2) == Some(x),
        }
    })
}

#[test]
fn random_runs_are_judged_as_the_oracle_does() {
    let (pipeline, mut state, mut counts) = (diagram(PIPELINE).unwrap(), 2027_u64, [0; 7]);
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    for _ in 0..500 {
        let run = random_run(&mut below);
        let script = Vec::from_iter(run.iter().map(|it| format!("{} x={}", EVENTS[it.0], it.2)));
        let (script, expected) = (script.join("; "), first_violation(&run));
        let found = both(&pipeline, &[], &script);
        let step = expected.map_or("held".to_owned(), |step| (step + 1).to_string());
        assert_eq!(found.split(':').next(), Some(&*step), "{script}");
        counts[expected.map_or(6, |step| run[step].0)] += 1;
    }
    assert!(counts.iter().all(|&count| count >= 10), "{counts:?}");
}
