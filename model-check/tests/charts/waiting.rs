//! Partial deadlocks beside a chart `J` that runs for ever and has a send of `Go` to `A`.

use gridwitness_model_check::{Findings, Limits, Model, check, unwatched};
use gridwitness_sim_core::Source;

const GO: &str = "<send event='Go' target='A'/>";
const LOOP: &str = "<state id='loop'><transition event='do.play'/></state>";
const CLIENT: &str =
    "<state id='awaiting'><transition event='Go' target='done'/></state><final id='done'/>";

/// `charts` are the bodies of `J`, `A` and perhaps `B`.
fn search(charts: &[&str]) -> Findings {
    search_with("", charts)
}

fn search_with(settings: &str, charts: &[&str]) -> Findings {
    let entries = ["J = { file = '0', inputs = 'do' }", "A = '1'", "B = '2'"];
    let text = format!("{settings}\n[charts]\n{}", entries[..charts.len()].join("\n"));
    let open = |name: &str| Ok(crate::document(name, charts[name.parse::<usize>().unwrap()]));
    let mut model = Model::read_with(&Source::new("test.toml", text), &[], &open).unwrap();
    let findings = check(&mut model, &Limits::default(), unwatched).unwrap();
    assert_eq!(findings.limit, None);
    if let Some(run) = &findings.deadlock {
        run.replay(&mut *model.system).unwrap();
    }
    findings
}

/// It sends `Go` once or never, and then plays on.
fn chooser() -> String {
    format!(
        "<state><transition event='do.go' target='loop'>{GO}</transition>
         <transition event='do.skip' target='loop'/></state>{LOOP}"
    )
}

#[test]
fn a_sender_that_is_past_its_send_frees_nobody() {
    let run = search(&[&chooser(), CLIENT]).deadlock.unwrap();
    assert_eq!(run.steps[0].transition, "J.do.skip");
    let knot = run.knot.unwrap();
    assert_eq!(knot.waits[0].to_string(), "A waits for Go from J");
    assert_eq!(knot.running, ["J"]);
}

#[test]
fn a_wait_that_the_end_allows_is_no_deadlock_on_the_way_there() {
    let sender = format!(
        "<state><transition event='do.go' target='gone'>{GO}</transition>
         <transition event='do.skip' target='leaving'/></state>
         <state id='leaving'><transition event='do.leave' target='gone'/></state><final id='gone'/>"
    );
    assert_eq!(search_with("end = 'finished(J)'", &[&sender, CLIENT]).deadlocks, 0);
}

#[test]
fn a_send_on_entry_is_not_made_again_by_moves_inside() {
    let sender = format!(
        "<state><onentry>{GO}</onentry>
         <state id='a'><transition event='do.play' target='a'/></state></state>"
    );
    let twice = format!("<state><transition event='Go' target='awaiting'/></state>{CLIENT}");
    assert_eq!(search(&[&sender, &twice]).partial_deadlocks, 1);
}

/// `A` takes `Go` under `guard`, and otherwise `A` and `B` each wait for the other.
fn servers(guard: &str) -> Findings {
    let a = format!(
        "<state><transition event='Go' cond='{guard}'/>
         <transition event='Pong'><send event='Ping' target='B'/></transition></state>"
    );
    let b = "<state><transition event='Ping'><send event='Pong' target='A'/></transition></state>";
    search(&[&chooser(), &a, b])
}

#[test]
fn a_message_that_a_guard_refuses_frees_nobody() {
    let run = servers("false").deadlock.unwrap();
    assert!(run.steps.is_empty());
    assert_eq!(run.knot.unwrap().cycle, ["A", "B"]);
}

#[test]
fn servers_whose_client_has_no_more_to_ask_are_idle() {
    assert_eq!(servers("true").deadlocks, 0);
}

#[test]
fn a_send_that_is_still_to_come_is_waited_for() {
    let to = |target| format!("<state><transition event='do.go' target='{target}'/></state>");
    let entered = format!("<state id='s'><onentry>{GO}</onentry></state>");
    let leave = "<transition event='do.go' target='loop'/>";
    for sender in [
        format!("<state><onexit>{GO}</onexit>{leave}</state>"),
        format!("<state><onexit><if cond='false'><else/>{GO}</if></onexit>{leave}</state>"),
        "<state><onentry><send event='Go' target='A' delay='1s'/></onentry>".to_owned()
            + leave
            + "</state>",
        format!("<transition event='do.go' target='f'>{GO}</transition><state/><final id='f'/>"),
        format!(
            "<transition event='do.go' target='f'/><state/>
             <final id='f'><onentry>{GO}</onentry></final>"
        ),
        to("p") + &format!("<state id='p'>{leave}{entered}</state>"),
        to("t") + &format!("<parallel>{leave}{entered}<state id='t'/></parallel>"),
        to("t") + &format!("<state><onentry>{GO}</onentry>{leave}<state id='t'/></state>"),
        to("p")
            + &format!(
                "<state id='p'><initial><transition target='t'>{GO}</transition></initial>
                 {leave}<state id='t'/></state>"
            ),
        to("h")
            + &format!(
                "<state><history id='h'><transition target='t'>{GO}</transition></history>
                 {leave}<state id='t'/></state>"
            ),
        to("h")
            + &format!(
                "<state><history id='h'><transition target='s'/></history>
                 {leave}<state id='t'/>{entered}</state>"
            ),
    ] {
        assert_eq!(search(&[&(sender.clone() + LOOP), CLIENT]).deadlocks, 0, "{sender}");
    }
}
