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
    let source = Source::new("market-bid.puml", include_str!("../../../scenarios/market-bid.puml"));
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
    let threads: Vec<_> = path.iter().map(|step| step.thread.unwrap()).collect();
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
fn layout_and_unnamed_replies_give_no_events() {
    check("A -[hidden]> B\nA -> B : m\nB -[hidden]-> A : room", &["A!m B?m"], &["A!m"]);
    // The reply is not seen, but A must wait for it, and so for B's part before it.
    let body = "A ->> B : m\nB ->] : log\nB --> A\nA ->] : done";
    check(body, &["A!m B?m B!log A!done"], &["A!m B?m A!done B!log"]);
}

#[test]
fn a_group_with_an_else_is_a_choice() {
    let body = "group ok\nA ->] : m\nelse failed\nA ->] : n\nend";
    check(body, &["A!m", "A!n"], &["", "A!m A!n"]);
}

#[test]
fn what_cannot_be_checked_is_refused_by_name_and_line() {
    refused("A -> B : m\ngroup neg\nA -> B : n\nend", 3, "`group neg`");
    for kind in ["loop", "break", "critical"] {
        refused(&format!("{kind}\nA -> B : m\nelse\nend"), 2, "`else`");
    }
    refused("loop\npar\nbreak\nA -> B : m\nend\nend\nend", 3, "`break`");
    refused("loop 3, 1\nA -> B : m\nend", 2, "at least 3");
    refused("loop 99999999999\nA -> B : m\nend", 2, "too many");
    refused("A -> B : m\nopt\nref over A : more\nend", 4, "`ref`");
    refused("A -> B : m\n& A -> C : n", 3, "`&`");
    refused("A <-> B : m", 2, "each end");
    refused("A -> B : m\nB -> A", 3, "without a name");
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
    refused("loop 4000000000 times\nA -> B : m\nend", 3, "too large");
}

#[test]
fn the_deepest_term_fits_the_stack() {
    let body =
        format!("alt\n{}{}end\nC -> D : n", "A -> B : m\n".repeat(499), "else\n".repeat(499));
    check(&body, &["C!n D?n"], &[""]);
}

#[test]
fn a_loop_runs_as_often_as_its_bounds_say() {
    for (bounds, allowed) in [
        ("3 times", 3..=3),
        ("1, 3", 1..=3),
        ("(2..4)", 2..=4),
        ("[2, *]", 2..=9),
        ("Up to 2 Times", 0..=2),
        ("at least 1 time", 1..=9),
        ("*", 0..=9),
        ("for each meter", 0..=9),
    ] {
        let automaton = compile(&format!("loop {bounds}\nA -> B : m\nend")).unwrap();
        for passes in 0..=9 {
            let accepted = run(&automaton, &"A!m B?m ".repeat(passes)).is_some();
            assert_eq!(accepted, allowed.contains(&passes), "{passes} of {bounds}");
        }
    }
}

#[test]
fn many_messages_may_be_in_flight() {
    let burst = |count| "A!m ".repeat(count) + &"B?m ".repeat(count);
    check("loop\nA ->> B : m\nend", &[&burst(8)], &[&burst(9), "A!m B?m B?m"]);
    check("!pragma in_flight 40\nloop\nA ->> B : m\nend", &[&burst(40)], &[&burst(41)]);
    check("loop 20 times\nA ->> B : m\nend", &[&burst(20)], &[&burst(19)]);
    // Too large to follow exactly, so the bound applies.
    assert_eq!(compile("loop 300 times\nA ->> B : m\nend").unwrap().in_flight(), Some(8));
    check("loop\nalt\nA ->> C : m\nelse\nB ->> C : n\nend\nend", &["A!m B!n A!m C?n C?m C?m"], &[]);
    // A pass that need not go on does not use up the bound.
    check("loop\nA -> B : m\nopt\nC -> D : n\nend\nend", &[&"A!m B?m ".repeat(20)], &["C!n D?n"]);
}

#[test]
fn a_break_replaces_the_rest_of_its_loop_or_else_of_its_fragment() {
    let rest = "break\nA ->] : b\nend\nA ->] : r";
    check(rest, &["A!b", "A!r"], &["A!b A!r", ""]);
    check(&format!("opt\n{rest}\nend\nA ->] : z"), &["A!b A!z"], &["A!b", "A!b A!r A!z"]);
    let nested = format!("loop 2\nopt\n{rest}\nend\nA ->] : s\nend\nA ->] : z");
    check(&nested, &["A!r A!s A!b A!z"], &["A!b A!s A!z", "A!s A!s A!b A!z"]);
}

#[test]
fn nothing_on_its_lifelines_interleaves_with_a_critical_region() {
    let body = "par\ncritical\nA -> B : m\nB -> C : n\nend\nelse\nD ->> B : x\nend";
    check(
        body,
        &["D!x B?x A!m B?m B!n C?n", "A!m D!x B?m B!n C?n B?x"],
        &["D!x A!m B?m B?x B!n C?n"],
    );
}

#[test]
fn the_lossy_market_allows_three_bids_and_one_reply() {
    let source = Source::new("lossy.puml", include_str!("../../../scenarios/lossy-market.puml"));
    let automaton = Automaton::compile(&Diagram::parse(&source).unwrap()).unwrap();
    let lost = "Controller!Bid Controller!bidSent Controller?bidSent ";
    let unanswered = &format!("{lost} AuctionHouse?Bid AuctionHouse!BidRsp ");
    let answered = &format!("{unanswered} Controller?BidRsp ");
    let accepts = |bids: &[&str]| {
        let adjust = "Controller!adjustThermostat AirConditioner?adjustThermostat";
        run(&automaton, &(bids.concat() + adjust)).is_some()
    };
    assert!(accepts(&[answered]) && accepts(&[lost, unanswered, answered]));
    assert!(accepts(&[unanswered, lost, lost]));
    assert!(!accepts(&[lost, lost]) && !accepts(&[lost, lost, lost, answered]));
    assert!(!accepts(&[answered, answered]) && !accepts(&[]));
}

#[test]
fn a_faulty_guard_is_refused_and_prose_that_looks_like_one_is_noted() {
    refused("alt {price >}\nA -> B : m\nend", 2, "in the guard");
    refused("alt {price > 1\nA -> B : m\nend", 2, "no end");
    refused("alt cheap\nA -> B : m\nelse {price > 1}\nend", 2, "no guard");
    refused("par {hot}\nA -> B : m\nend", 2, "a guard on `par`");
    refused("loop 1, 3 {hot}\nA -> B : m\nend", 2, "bounds and a guard");
    for (opening, notes) in [
        ("opt [price > 0.1]", 1),
        ("opt price >= 2", 1),
        ("opt dear {price > 1}", 1),
        ("loop 3 tries", 1),
        ("opt <b>turned on</b> again", 0),
        ("opt {price > 1} dear", 0),
        ("loop [1, 3]", 0),
    ] {
        let automaton = compile(&format!("{opening}\nA -> B : m\nend")).unwrap();
        assert_eq!(automaton.notes().len(), notes, "{opening}");
    }
}

#[test]
fn a_time_limit_that_the_trace_cannot_settle_is_refused() {
    let exchange = "{a} A -> B : m\n{b} B -> A : n\n";
    refused(&format!("{exchange}{{a}} <-> {{b}} : 5 ms"), 4, "how long");
    refused(&format!("{exchange}{{a}} <-> {{b}} : < 5"), 4, "no unit");
    refused(&format!("{exchange}{{a}} <-> {{b}} : 2s .. 1s"), 4, "no time fits");
    refused(&format!("{exchange}{{a}} <-> {{c}} : < 1s"), 4, "no message has the anchor `{c}`");
    let limit = "\n{a} <-> {b} : < 1s";
    refused(&format!("alt\n{exchange}else\nA -> B : m\nend{limit}"), 8, "either of two arrows");
    refused(&format!("loop\n{{a}} A ->> B : m\n{{b}} B ->> C : n\nend{limit}"), 6, "twice");
    refused(&format!("{{a}} A -> B : m\n{{b}} C -> D : n{limit}"), 4, "before its first");

    let automaton = compile(&format!("{exchange}{limit}")).unwrap();
    let [send, receive] = [0, 1].map(|at| automaton.event_ids().nth(at).unwrap());
    assert!(automaton.hide(&[send]).unwrap_err().message().contains("`send m` is hidden"));
    assert!(automaton.hide(&[receive]).is_ok());
}
