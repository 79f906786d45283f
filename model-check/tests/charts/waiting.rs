//! Partial deadlocks beside a chart `J` that runs for ever and has a send of `Go` to `A`.

use gridwitness_model_check::{Findings, Limits, Model, Walks, check, simulate, unwatched};
use gridwitness_sim_core::Source;

const GO: &str = "<send event='Go' target='A'/>";
const LOOP: &str = "<state id='loop'><transition event='do.play'/></state>";
const CLIENT: &str =
    "<state id='awaiting'><transition event='Go' target='done'/></state><final id='done'/>";

/// `charts` are the bodies of `J`, `A` and perhaps `B`.
fn search(charts: &[&str]) -> Findings {
    search_with("", charts)
}

fn compose(settings: &str, charts: &[&str]) -> Model {
    let entry = |(number, (name, body)): (usize, (&str, &&str))| {
        let inputs = if body.contains("'do.") { "'do'" } else { "[]" };
        format!("{name} = {{ file = '{number}', inputs = {inputs} }}\n")
    };
    let entries = String::from_iter(["J", "A", "B"].into_iter().zip(charts).enumerate().map(entry));
    let text = format!("{settings}\n[charts]\n{entries}");
    let open = |name: &str| Ok(crate::document(name, charts[name.parse::<usize>().unwrap()]));
    Model::read_with(&Source::new("test.toml", text), &[], &open)
        .unwrap_or_else(|it| panic!("{it}"))
}

/// A simulation must agree with the search, and each run must replay.
fn search_with(settings: &str, charts: &[&str]) -> Findings {
    let mut model = compose(settings, charts);
    let findings = check(&mut model, &Limits::default(), unwatched).unwrap();
    assert_eq!(findings.limit, None);
    let seen = simulate(&mut model, &Walks::default().with_steps(50), unwatched).unwrap();
    assert_eq!(seen.deadlocks > 0, findings.deadlocks > 0);
    for run in findings.deadlock.iter().chain(seen.deadlock.iter().flat_map(|it| &it.run)) {
        assert!(run.knot.is_some());
        run.replay(&mut *model.system).unwrap();
    }
    findings
}

/// What each stuck part waits for, in the soonest deadlock.
fn waits(findings: Findings) -> Vec<String> {
    let knot = findings.deadlock.and_then(|run| run.knot);
    knot.iter().flat_map(|knot| &knot.waits).map(ToString::to_string).collect()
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

const ASK: &str = "<onentry><send event='Ask' target='J'/></onentry>";

/// It plays on, and answers `Ask` with `reply` if `guard` is true.
fn server(guard: &str, reply: &str) -> String {
    format!(
        "<state><transition event='Ask' cond='{guard}'>{reply}</transition>
         <transition event='do.play'/></state>"
    )
}

#[test]
fn a_send_that_guards_rule_out_frees_nobody_whatever_the_end() {
    let client = CLIENT.replacen('>', &format!(">{ASK}"), 1);
    let ignoring = client.replace(ASK, &format!("{ASK}<transition event='do.ignored'/>"));
    for settings in ["", "end = 'finished(A)'", "unexpected = 'defer'", "prompt = true"] {
        for client in [&client, &ignoring] {
            let waits = |guard| waits(search_with(settings, &[&server(guard, GO), client]));
            assert_eq!(waits("false"), ["A waits for Go from J"], "{settings}");
            assert_eq!(waits("true"), [""; 0], "{settings}");
        }
    }
    let run = search(&[&server("false", GO), &client]).deadlock.unwrap();
    assert_eq!(run.steps.last().unwrap().binding["message"], "discarded");
}

#[test]
fn a_chart_that_only_discards_does_not_move() {
    let noisy = format!(
        "<state id='again'>
         <onentry><send event='tick' delay='1s'/><send event='Noise' target='A'/></onentry>
         <transition event='tick' cond='false'>{GO}</transition>
         <transition event='tick' target='again'/></state>"
    );
    assert_eq!(waits(search_with("prompt = true", &[&noisy, CLIENT])), ["A waits for Go from J"]);
}

#[test]
fn a_wait_for_a_finished_chart_is_no_deadlock_on_the_way_to_the_end() {
    let leaver = "<state><transition event='do.leave' target='gone'/></state><final id='gone'/>";
    let silent = format!("<final><onentry><if cond='false'>{GO}</if></onentry></final>");
    assert_eq!(search_with("end = 'finished(J)'", &[leaver, CLIENT, &silent]).deadlocks, 0);
}

#[test]
fn a_region_with_a_final_state_to_reach_is_stuck_though_another_moves() {
    let beside = |region: &str, other: &str| {
        let chart = format!(
            "<parallel><transition event='done.state.link' target='over'/>
             <state id='link'>{ASK}{region}</state><state id='other'>{other}</state></parallel>
             <final id='over'/>"
        );
        waits(search_with("prompt = true", &[&server("false", GO), &chart]))
    };
    let playing = "<state id='p'><transition event='do.play' target='p'/></state><final id='q'/>";
    let ticking = "<state id='t'><onentry><send event='tick' delay='1s'/></onentry>
                   <transition event='tick' target='t'/></state>";
    let leaving = "<state><transition event='Go' target='over'/></state>";
    for other in [playing, ticking] {
        assert_eq!(beside(CLIENT, other), ["A.link waits for Go from J"]);
        assert_eq!(beside(leaving, other), ["A.link waits for Go from J"]);
        assert_eq!(
            beside("<state id='s'><transition event='Go' target='s'/></state>", other),
            [""; 0]
        );
    }
    assert_eq!(
        beside(CLIENT, "<state><transition event='do.quit' target='over'/></state>"),
        [""; 0]
    );
}

#[test]
fn a_client_with_no_final_state_is_stuck_without_its_reply() {
    let client = format!(
        "<state id='idle'><transition event='do.ask' target='asking'/></state>
         <state id='asking'>{ASK}<transition event='Go' target='idle'/></state>"
    );
    let polling =
        format!("<state id='asking'>{ASK}<transition event='Go' target='asking'/></state>");
    let slow = format!(
        "<state id='ready'><transition event='Ask' target='busy'/><transition event='do.play'/></state>
         <state id='busy'><onentry><send event='later' delay='1s'/></onentry>
         <transition event='later' target='ready'>{GO}</transition></state>"
    );
    for answerer in [server("true", GO), slow] {
        for client in [&client, &polling] {
            assert_eq!(search(&[&answerer, client]).deadlocks, 0);
            let lossy = search_with("lossy = 'Go'", &[&answerer, client]);
            assert_eq!(waits(lossy), ["A waits for Go from J"]);
        }
    }
}

#[test]
fn a_server_that_gets_no_more_requests_is_idle_in_any_state() {
    let client = format!(
        "<datamodel><data id='left' expr='3'/></datamodel><state><transition event='do.play Hello'/>
         <transition event='Ask do.go' cond='left > 0'>{GO}<assign location='left' expr='left - 1'/>
         </transition></state>"
    );
    let hello = "<onentry><send event='Hello' target='J'/></onentry>";
    let toggle = format!(
        "<state id='off'>{hello}<transition event='Go' target='on'/></state>
         <state id='on'>{ASK}<transition event='Go' target='off'/></state>"
    );
    assert_eq!(search(&[&client, &toggle]).deadlocks, 0);
}

#[test]
fn a_search_that_is_cut_short_reports_only_what_is_sure() {
    let counter = |guard: &str| {
        format!(
            "<datamodel><data id='n' expr='0'/></datamodel>
             <state><transition event='do.count'><assign location='n' expr='n + 1'/></transition>
             <transition event='do.go' cond='{guard}' target='loop'>{GO}</transition></state>{LOOP}"
        )
    };
    let has_deadlock = |sender: &str| {
        let limits = Limits::default().with_states(50);
        check(&mut compose("", &[sender, CLIENT]), &limits, unwatched).unwrap().has_deadlock()
    };
    assert_eq!(has_deadlock(&counter("n > 1000")), None);
    let past = format!(
        "<state><transition event='do.go' cond='false'>{GO}</transition>
                        <transition event='do.skip' target='on'/></state>"
    );
    let counting = counter("false").replace(GO, "").replacen("<state>", "<state id='on'>", 1);
    assert_eq!(has_deadlock(&(past + &counting)), Some(true));
}
