//! What diagrams mean, case by case, and what is refused.

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::automaton::{Automaton, Direction, Transition};
use gridwitness_verifier::diagram::Diagram;

/// Compiles a diagram whose first line is line 2.
fn compile(body: &str) -> Result<Automaton, Diagnostic> {
    let source = Source::new("case.puml", format!("@startuml\n{body}\n@enduml"));
    Automaton::compile(&Diagram::parse(&source).unwrap())
}

/// The transitions of an accepted trace, in which `A!m` sends and `A?m` receives.
fn run(automaton: &Automaton, trace: &str) -> Option<Vec<Transition>> {
    let mut state = Automaton::START;
    let mut path = Vec::new();
    for word in trace.split_whitespace() {
        let (component, interaction) = word.split_once(['!', '?']).unwrap();
        let direction = if word.contains('!') { Direction::Send } else { Direction::Receive };
        let event = automaton.find_event(direction, component, interaction).expect(word);
        let transition = *automaton.transition(automaton.step(state, event)?);
        state = transition.to;
        path.push(transition);
    }
    automaton.is_accepting(state).then_some(path)
}

#[track_caller]
fn check(body: &str, accepted: &[&str], rejected: &[&str]) {
    let automaton = compile(body).unwrap();
    for trace in accepted {
        assert!(run(&automaton, trace).is_some(), "rejected `{trace}`");
    }
    for trace in rejected {
        assert!(run(&automaton, trace).is_none(), "accepted `{trace}`");
    }
}

#[track_caller]
fn refused(body: &str, line: usize, words: &str) {
    let error = compile(body).unwrap_err();
    assert_eq!(error.place(), Some(("case.puml", line)), "{error}");
    assert!(error.message().contains(words) && error.remedy().is_some(), "{error}");
}

#[test]
fn the_market_round_has_ten_events_on_three_threads() {
    let source = Source::new("market-bid.puml", include_str!("../../scenarios/market-bid.puml"));
    let automaton = Automaton::compile(&Diagram::parse(&source).unwrap()).unwrap();
    assert_eq!((automaton.events().len(), automaton.thread_count()), (10, 3));
    assert_eq!(automaton.source_name(), "market-bid.puml");

    let path = run(
        &automaton,
        "AirConditioner!turnedOn Controller?turnedOn Controller!Bid AuctionHouse?Bid
         Controller!bidSent AuctionHouse!BidRsp Controller?bidSent Controller?BidRsp
         Controller!adjustThermostat AirConditioner?adjustThermostat",
    )
    .unwrap();
    let threads: Vec<_> = path.iter().map(|step| step.thread).collect();
    assert_eq!(threads, [0, 0, 0, 1, 0, 1, 0, 2, 2, 2]);
    let lines: Vec<_> = path.iter().map(|step| step.line).collect();
    assert_eq!(lines, [8, 8, 10, 10, 11, 12, 11, 12, 13, 13]);

    let expected = |state| -> Vec<_> {
        let events = automaton.outgoing(state).map(|id| automaton.transition(id).event);
        events.map(|event| automaton.events()[event.index()].to_string()).collect()
    };
    assert_eq!(expected(Automaton::START), ["send turnedOn", "send Bid"]);
    assert_eq!(expected(path[7].to), ["send adjustThermostat"]);
    assert_eq!(automaton.line_of(path[2].event), 10);
    // With or without the notification, the bid leads to one state.
    let bid = automaton.step(Automaton::START, path[2].event).unwrap();
    assert_eq!(automaton.transition(bid).to, path[2].to);
}

#[test]
fn only_a_synchronous_sender_waits() {
    let (in_turn, both_in_flight) = ("A!m B?m A!n B?n", "A!m A!n B?m B?n");
    let overtaking = "A!m A!n B?n B?m";
    check("A -> B : m\nA -> B : n", &[in_turn], &[both_in_flight, overtaking, "A!m B?m"]);
    check("A ->> B : m\nA ->> B : n", &[in_turn, both_in_flight], &[overtaking]);
    check("A --> B : m\nA --> B : n", &[in_turn, both_in_flight], &[overtaking]);
}

#[test]
fn a_lifeline_runs_ahead_of_a_choice_and_may_settle_it() {
    check(
        "alt\nA ->> B : m\nelse\nA ->> C : n\nend\nC ->> D : x\nD -> D : y",
        &["C!x D?x D!y D?y A!m B?m", "A!n C?n C!x D?x D!y D?y"],
        &["C!x D?x D!y D?y A!n C?n", "C!x D?x D!y D?y"],
    );
}

#[test]
fn a_lone_guard_may_be_false_and_a_group_is_only_a_frame() {
    check("alt hot\nA -> B : m\nend", &["", "A!m B?m"], &["A!m"]);
    check("alt\nA -> B : m\nend", &["A!m B?m"], &[""]);
    check("group Start-up\nA -> B : m\nend", &["A!m B?m"], &[""]);
}

#[test]
fn notes_side_by_side_are_only_styling() {
    check("A -> B : m\nnote over A : x\n& note over B : y", &["A!m B?m"], &[""]);
}

#[test]
fn edges_and_crosses_have_no_event() {
    let body = "[-> A : in\nA ->x B : lost\nA ->] : out";
    check(body, &["A?in A!lost A!out"], &["A!lost A?in A!out"]);
    assert_eq!(compile(body).unwrap().events().len(), 3);
}

#[test]
fn a_repeated_event_keeps_the_line_of_each_arrow() {
    let path = run(&compile("A -> B : m(1)\nA -> B : m(2)").unwrap(), "A!m B?m A!m B?m").unwrap();
    assert_eq!(path.iter().map(|step| step.line).collect::<Vec<_>>(), [2, 2, 3, 3]);
}

#[test]
fn what_cannot_be_checked_is_refused_by_name_and_line() {
    for kind in ["loop", "par", "break", "critical", "group neg"] {
        refused(&format!("A -> B : m\n{kind}\nA -> B : n\nend"), 3, &format!("`{kind}`"));
    }
    refused("group g\nA -> B : m\nelse\nend", 2, "`else`");
    refused("A -> B : m\nopt\nref over A : more\nend", 4, "`ref`");
    refused("A -> B : m\n& A -> C : n", 3, "`&`");
    refused("{a} A -> B : m\n{b} B -> A : n\n{a} <-> {b} : 5 ms", 4, "time limit");
    refused("A <-> B : m", 2, "each end");
    refused("A -> B : m\nreturn", 3, "without a name");
    refused("participant A", 1, "no message");
}

#[test]
fn size_is_bounded() {
    let call = "A -> B : m\n";
    assert_eq!(compile(&call.repeat(500)).unwrap().state_count(), 1001);
    refused(&call.repeat(501), 502, "500 messages");
    refused(&"opt\nend\n".repeat(501), 1002, "500 operands");
    refused(&"A ->> A : m\n".repeat(256), 257, "256 logical threads");

    let unordered = |pairs| (0..pairs).map(|n| format!("A{n} -> B{n} : m\n")).collect::<String>();
    assert_eq!(compile(&unordered(6)).unwrap().state_count(), 729);
    refused(&unordered(10), 2, "too large");
    refused(&unordered(250), 2, "too large");
}

#[test]
fn the_deepest_term_fits_the_stack() {
    let body =
        format!("alt\n{}{}end\nC -> D : n", "A -> B : m\n".repeat(499), "else\n".repeat(499));
    check(&body, &["C!n D?n"], &[""]);
}
