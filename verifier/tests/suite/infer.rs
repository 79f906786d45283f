//! Drafts: they accept what they were made from, are what a person would draw, and catch faults.

use std::fmt::Write;

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, SimTime, Source};
use gridwitness_verifier::Verdict;
use gridwitness_verifier::automaton::{Automaton, EventId};
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::trace::infer::{self, Draft, Hints, Log};
use gridwitness_verifier::trace::{Checker, Layout, LogMapping, Options};

fn try_draft(logs: &[&str], hints: &Hints) -> Result<Draft, String> {
    let logs = logs.iter().enumerate().map(|(at, log)| Log::new(format!("log{at}"), (*log).into()));
    infer::draft(&Vec::from_iter(logs), hints, Duration::from_secs(300))
        .map_err(|it| it.to_string())
}

#[track_caller]
fn draft(logs: &[&str]) -> Draft {
    try_draft(logs, &Hints::default()).unwrap()
}

fn compile(diagram: &str) -> Option<Automaton> {
    Automaton::compile(&Diagram::parse(&Source::new("d.puml", diagram)).unwrap()).ok()
}

fn verdict(draft: &Draft, log: &str) -> Verdict {
    verdict_of(&compile(&draft.diagram).unwrap(), draft, log)
}

fn verdict_of(compiled: &Automaton, draft: &Draft, log: &str) -> Verdict {
    let checks = vec![("draft".to_owned(), compiled.clone().into())];
    let options = Options::default().with_complete(true);
    let (checker, layout) = match &draft.mapping {
        Some(text) => {
            let mapping = LogMapping::parse(&Source::new("m.toml", text.as_str())).unwrap();
            (Checker::new(&mapping, checks, &options), mapping.layout().clone())
        }
        None => (Checker::ready_made(&[], checks, &options), Layout::default()),
    };
    let mut checker = checker.unwrap();
    checker.read([("log0".to_owned(), log.as_bytes())], &layout).unwrap();
    checker.finish(SimTime::ZERO)[0].verdict
}

/// The diagram on one line, with only the label of each arrow.
fn shape(draft: &Draft) -> String {
    let lines = draft.diagram.split_once("\n\n").unwrap().1.lines().filter(|it| *it != "@enduml");
    Vec::from_iter(lines.map(|line| line.rsplit(" : ").next().unwrap().trim())).join(", ")
}

fn roles(draft: &Draft) -> String {
    let roles = draft.fields.iter().map(|it| format!("{}={}", it.role, it.names.join("+")));
    Vec::from_iter(roles).join(" ")
}

/// A ready-made trace with an instance for each list of directions, components and interactions.
fn trace(instances: &[Vec<[String; 3]>]) -> String {
    let mut text = "time_s,event,component,interaction,instance\n".to_owned();
    for (number, events) in instances.iter().enumerate() {
        events.iter().for_each(|it| _ = writeln!(text, "{number},{},{number}", it.join(",")));
    }
    text
}

/// Each letter is a message that arrives at once, from the hub if it is a capital.
fn of_words(words: &str) -> String {
    trace(&Vec::from_iter(words.split(' ').map(|word| {
        Vec::from_iter(word.chars().flat_map(|c| {
            let [from, to] = if c.is_uppercase() { ["Hub", "Car"] } else { ["Car", "Hub"] };
            [["send", from], ["receive", to]].map(|[a, b]| [a.into(), b.into(), c.into()])
        }))
    })))
}

#[test]
fn drafts_are_what_a_person_would_draw() {
    for (words, drawn) in [
        ("aBc", "a, B, c"),
        ("aBcaBc aBc", "a, B, c"),
        ("aBcDe ae", "a, opt, B, c, D, end, e"),
        ("aBe aCe", "a, alt, B, else, C, end, e"),
        ("aBcBcD aBcD aD", "a, loop, B, c, end, D"),
        ("aBcBcBcD", "a, loop 1..*, B, c, end, D"),
        ("aKbKcK", "a, K, b, K, c, K"),
        ("aKbKbKbKcK aKbKcK aKbKbKcK", "a, K, loop 1..*, b, K, end, c, K"),
        ("aBcDe aBce aDe ae aBe aBDe", "a, opt, B, opt, c, end, end, opt, D, end, e"),
        ("sXyZ sXyXWZ sXWXyXyZ", "s, loop 1..*, X, alt, y, else, W, end, end, Z"),
        ("sABCe sBACe sCABe sBCAe sACBe sCBAe", "s, par, A, else, B, else, C, end, e"),
    ] {
        let draft = draft(&[&of_words(words)]);
        assert_eq!(shape(&draft), drawn, "{words}");
        assert!(draft.mapping.is_none() && draft.warnings.is_empty(), "{words}");
    }
}

#[test]
fn no_order_at_all_is_a_last_resort_that_is_said() {
    let mut dice = Dice(Key::new(3), 0);
    let noise = String::from_iter((0..400).map(|_| ['a', 'b', 'c', 'd'][dice.below(4)]));
    let draft = draft(&[&of_words(&noise)]);
    assert!(draft.warnings[0].contains("last resort"), "{}", draft.diagram);
}

#[test]
fn lost_and_crossing_messages_are_drawn() {
    let events = |text: &str| {
        let event = |it: &str| [0, 1, 2].map(|at| it.split(' ').nth(at).unwrap().to_owned());
        Vec::from_iter(text.split(", ").map(event))
    };
    let plain = events("send A ask, receive B ask, send B tell, receive A tell");
    let retried = [events("send A ask"), plain.clone()].concat();
    let diagram = draft(&[&trace(&[plain, retried])]).diagram;
    assert!(diagram.contains("opt\n  A ->x B : ask\nend\nA ->> B : ask\n"), "{diagram}");
    let crossed = trace(&[events("send A x, send B y, receive B x, receive A y")]);
    assert_eq!(shape(&draft(&[&crossed])), "par, x, else, y, end");
}

/// Three meters' overlapping sessions, each line as `write` has it: from a time in milliseconds, a
/// meter, a direction, a message and a reading.
fn sessions(write: impl Fn(usize, &str, &str, &str, f64) -> String) -> Vec<String> {
    let steps = ["received Open", "sent Ready", "received Reading", "received Close"];
    let mut lines = Vec::new();
    for (step, meter) in [0, 1, 0, 2, 1, 1, 0, 2, 2, 0, 1, 2].into_iter().enumerate() {
        let done = lines.iter().filter(|(own, _)| *own == meter).count();
        let (direction, message) = steps[done].split_once(' ').unwrap();
        let line = write(100 + step, &format!("m{meter}"), direction, message, step as f64 + 0.25);
        lines.push((meter, line + "\n"));
    }
    lines.into_iter().map(|(_, line)| line).collect()
}

#[test]
fn the_fields_of_raw_logs_are_guessed_and_the_draft_catches_a_missing_or_swapped_line() {
    type Writer = fn(usize, &str, &str, &str, f64) -> String;
    let cases: [(&str, Writer, &str); 5] = [
        (
            "",
            |t, who, way, what, kw| {
                format!(
                    r#"{{"ts": 1798871912{t}, "level": "info", "from": {{"n": "{who}"}}, "x": "{way}", "y": "{what}", "kw": {kw}}}"#
                )
            },
            "time=ts key=from.n event=y direction=x",
        ),
        (
            "Export\n\nTime (ms);Meter;Action;kW\n",
            |t, who, _, what, kw| format!("{t};{who};{what};{kw}"),
            "time=Time (ms) key=Meter event=Action",
        ),
        (
            "starting\n",
            |t, who, way, what, kw| {
                format!("2027-01-02 10:00:00,{t} [INFO] {who}: {way} {what} {kw}")
            },
            "time=time key=word2 event=word4 direction=word3",
        ),
        (
            "",
            |t, who, _, what, kw| format!("Jan  2 10:00:00.{t} hub op={what} unit={who} kw={kw}"),
            "time=time key=unit event=op",
        ),
        (
            "",
            |t, who, _, what, kw| {
                format!(
                    r#"{{"at": "2027-01-02T10:00:00.{t}Z", "id": "{who}", "msg": "{what} (*) at {kw} kW"}}"#
                )
            },
            "time=at key=id event=msg",
        ),
    ];
    for (head, write, guessed) in cases {
        let lines = sessions(write);
        let log = |lines: &[String]| format!("{head}{}", lines.concat());
        let draft = draft(&[&log(&lines)]);
        assert_eq!((roles(&draft).as_str(), draft.messages, draft.instances), (guessed, 4, 3));
        for line in 0..lines.len() {
            let without = [&lines[..line], &lines[line + 1..]].concat();
            assert_eq!(verdict(&draft, &log(&without)), Verdict::Violated, "{guessed}");
        }
        let swapped =
            log(&lines).replace("Reading", "\0").replace("Close", "Reading").replace('\0', "Close");
        assert_eq!(verdict(&draft, &swapped), Verdict::Violated, "{guessed}");
    }
}

#[test]
fn one_array_of_records_is_refused() {
    for log in [r#"[{"ts": 1, "event": "a"}, {"ts": 2, "event": "b"}]"#, "[\n {\n \"ts\": 1\n }\n]"]
    {
        assert!(try_draft(&[log], &Hints::default()).unwrap_err().contains("one JSON array"));
    }
}

#[test]
fn each_peer_may_count_its_own_ids() {
    let mut log = String::new();
    for (id, method) in ["Hello", "Data", "Bye"].into_iter().enumerate() {
        let ends = [format!(r#""recv","method":"{method}""#), r#""send","result":"ok""#.to_owned()];
        for (end, peer) in ends.iter().flat_map(|end| ["a", "b", "c"].map(|peer| (end, peer))) {
            let time = log.lines().count();
            _ = writeln!(log, r#"{{"t":{time},"peer":"{peer}","id":{id},"dir":{end}}}"#);
        }
    }
    let draft = draft(&[&log]);
    assert_eq!(shape(&draft), "Hello, Hello reply, Data, Data reply, Bye, Bye reply");
    assert_eq!(verdict(&draft, log.trim_end().rsplit_once('\n').unwrap().0), Verdict::Violated);
}

#[test]
fn a_quoted_value_in_text_is_read_whole() {
    let lines = (0..9).map(|n| {
        let message = ["recv Hello", "send Welcome", "recv Bye"][n % 3];
        format!("time=2027-01-02T07:00:0{n}Z msg=\"{message}\" session=s{}\n", n / 3)
    });
    assert_eq!(shape(&draft(&[&String::from_iter(lines)])), "recv Hello, send Welcome, recv Bye");
}

#[test]
fn what_cannot_be_guessed_is_asked_for() {
    let log = "when,what\n01/02/2027 10:00:00,a\n01/02/2027 10:00:01,b\n";
    assert!(try_draft(&[log], &Hints::default()).unwrap_err().contains("--time-format"));
    let mut hints = Hints::default();
    hints.time_format = Some("%d/%m/%Y %T".to_owned());
    assert_eq!(shape(&try_draft(&[log], &hints).unwrap()), "a, b");
    hints.key = vec!["waht".to_owned()];
    assert!(try_draft(&[log], &hints).unwrap_err().contains("mean `what`"));
    assert!(try_draft(&["{\"a\": 1}"], &Hints::default()).unwrap_err().contains("there are a (1)"));
    assert!(try_draft(&["\n"], &Hints::default()).unwrap_err().contains("no record"));
}

#[test]
fn each_sdk_s_spans_give_the_same_calls_and_returns() {
    let files =
        [include_str!("../otlp/python-charger.jsonl"), include_str!("../otlp/python-hub.jsonl")];
    let python = draft(&files);
    assert_eq!(
        shape(&python),
        "session, authorize, authorize returns, loop 1..*, meter, meter returns, end, stop, \
         stop returns, session returns"
    );
    assert!(python.diagram.contains("charger -> hub : stop\nhub --> charger : stop returns"));
    for log in [include_str!("../otlp/node.jsonl"), include_str!("../otlp/python-protobuf.json")] {
        assert_eq!(draft(&[log]).diagram, python.diagram);
        assert_eq!(verdict(&python, log), Verdict::Held);
        assert_eq!(verdict(&python, &log.replacen("\"stop\"", "\"other\"", 1)), Verdict::Violated);
    }
}

struct Dice(Key, u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.1 += 1;
        self.0.with(self.1).below(bound as u64) as usize
    }
}

/// A message and then anything, among three participants. Some labels are used again.
fn random_body(dice: &mut Dice, depth: u32, labels: &mut usize) -> String {
    String::from_iter((0..=dice.below(3)).map(|position| {
        let choice = if position == 0 || depth == 0 { 0 } else { dice.below(8) };
        let mut inner = || random_body(dice, depth - 1, labels);
        match choice {
            0..3 => {
                *labels += 1;
                let label = if dice.below(8) == 0 { dice.below(*labels) } else { *labels };
                let [from, to] =
                    [["A", "B"], ["B", "A"], ["B", "C"], ["C", "B"]][label * 7 % 11 % 4];
                format!("{from} {} {to} : m{label}\n", ["->", "->>"][dice.below(2)])
            }
            3 | 4 => format!("opt\n{}end\n", inner()),
            5 => format!("alt\n{}else\n{}end\n", inner(), inner()),
            6 => format!("loop up to 3 times\n{}end\n", inner()),
            _ => format!("par\n{}else\n{}end\n", inner(), inner()),
        }
    }))
}

fn random_walk(automaton: &Automaton, dice: &mut Dice) -> Vec<EventId> {
    let (mut state, mut events) = (Automaton::START, Vec::new());
    loop {
        let may_stop = automaton.is_accepting(state) && !events.is_empty();
        let choice = dice.below(automaton.outgoing(state).len() + usize::from(may_stop));
        let Some(taken) = automaton.outgoing(state).nth(choice) else { return events };
        events.push(automaton.transition(taken).event);
        state = automaton.transition(taken).to;
    }
}

fn accepts(automaton: &Automaton, events: &[EventId]) -> bool {
    let step = |state, &event| Some(automaton.transition(automaton.step(state, event)?).to);
    events.iter().try_fold(Automaton::START, step).is_some_and(|it| automaton.is_accepting(it))
}

#[test]
fn drafts_of_random_diagrams_accept_their_traces_and_catch_most_faults() {
    let (mut drafts, mut faults, mut caught) = (0, 0, 0);
    for seed in 0..60 {
        let mut dice = Dice(Key::new(seed), 0);
        let mut labels = 0;
        let body = String::from_iter((0..2).map(|_| random_body(&mut dice, 2, &mut labels)));
        let Some(original) = compile(&format!("@startuml\n{body}@enduml")) else { continue };
        let walks = Vec::from_iter((0..25).map(|_| random_walk(&original, &mut dice)));
        let log = |walks: &[Vec<EventId>]| {
            let written = |id: &EventId| {
                let event =
                    &original.events()[original.event_ids().position(|it| it == *id).unwrap()];
                [event.direction.to_string(), event.component.clone(), event.interaction.clone()]
            };
            trace(&Vec::from_iter(walks.iter().map(|walk| walk.iter().map(written).collect())))
        };
        let draft = try_draft(&[&log(&walks)], &Hints::default()).expect(&body);
        let compiled = compile(&draft.diagram).unwrap();
        assert_eq!(
            verdict_of(&compiled, &draft, &log(&walks)),
            Verdict::Held,
            "{body}\n{}",
            draft.diagram
        );
        drafts += 1;

        // A whole message is left out, or two change places.
        for walk in &walks[..4] {
            let name = |id: EventId| {
                &original.events()[original.event_ids().position(|it| it == id).unwrap()]
                    .interaction
            };
            let [one, other] = [(); 2].map(|()| name(walk[dice.below(walk.len())]));
            let without = Vec::from_iter(walk.iter().copied().filter(|&it| name(it) != one));
            let places = |label| (0..walk.len()).filter(move |&at| name(walk[at]) == label);
            let mut swapped = walk.clone();
            places(one).zip(places(other)).for_each(|(a, b)| swapped.swap(a, b));
            for faulty in [without, swapped]
                .into_iter()
                .filter(|it| !it.is_empty() && !accepts(&original, it))
            {
                faults += 1;
                caught +=
                    u32::from(verdict_of(&compiled, &draft, &log(&[faulty])) == Verdict::Violated);
            }
        }
    }
    println!("{drafts} drafts caught {caught} of {faults} faults");
    assert!(drafts > 50 && faults > 300 && caught * 100 >= faults * 95, "{caught} of {faults}");
}
