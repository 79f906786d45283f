//! The forms that an entry can take: styles, sequences, closures, samples and hidden events.

use std::panic::Location;

use gridwitness_sim_core::observe::{Field, Probe, Site, SiteId, SiteKind, Word};
use gridwitness_sim_core::{Diagnostic, Duration, HostId, Hosts, SimTime, Source};
use gridwitness_verifier::automaton::{Automaton, Direction};
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::mapping::Datum::{Host, Integer};
use gridwitness_verifier::{Check, CheckReport, EventView, Listener, Mapping, SampleView, Verdict};

const PING: &str = "A ->> B : Ping";
const SEND: (Direction, &str, &str) = (Direction::Send, "A", "Ping");
const RECEIVE: (Direction, &str, &str) = (Direction::Receive, "B", "Ping");

const ENTER: u32 = 0;
const CALL: u32 = 1;
const LEAVE: u32 = 2;
const TICK: u32 = 3;
const SCHEDULE: u32 = 4;
const DISPATCH: u32 = 5;

/// Its second and site, then the fields `host`, `id` and `n`.
type Pass = (u64, u32, [u64; 3]);

#[derive(Debug, Default)]
struct Heard(Vec<String>);

impl Listener for Heard {
    fn wants_events(&self) -> bool {
        true
    }

    fn event(&mut self, view: &EventView<'_>) {
        self.0.push(format!("{} {}", view.at.decimal_secs(), view.instance));
    }

    fn sample(&mut self, view: &SampleView<'_>) {
        self.0.push(format!("{} {} {}", view.name, view.instance, view.value));
    }
}

/// A mapping in which `send Ping` is found at `place`, from line 9 on, and its receipt is hidden.
fn mapping(place: &str) -> Result<Mapping, Diagnostic> {
    let text = format!(
        "instance = ['id', 'host']\n\
         [[event]]\nreceive = 'Ping'\ncomponent = 'B'\nhidden = true\n\
         [[event]]\nsend = 'Ping'\ncomponent = 'A'\n{place}"
    );
    Mapping::parse(&Source::new("ping.toml", text))
}

fn run(
    diagram: &str,
    mapping: &Mapping,
    passes: &[Pass],
) -> Result<(CheckReport, Vec<String>), Diagnostic> {
    let (mut hosts, mut probe, mut heard) = (Hosts::default(), Probe::default(), Heard::default());
    hosts.add_group("h", 2);
    for (kind, type_name, method, caller, last) in [
        (SiteKind::Execution, "Radio", "flush", None, "n"),
        (SiteKind::Call, "Socket", "write", Some("Radio"), "n"),
        (SiteKind::Return, "Socket", "write", Some("Radio"), "result"),
        (SiteKind::Tick, "Radio", "commit", None, "outbox"),
        (SiteKind::Schedule, "Wake", "schedule", Some("Radio"), "n"),
        (SiteKind::Dispatch, "Wake", "dispatch", Some("Meter"), "n"),
    ] {
        let fields =
            vec![Field::of::<HostId>("host"), Field::of::<u32>("id"), Field::of::<i64>(last)];
        probe.expose(Site {
            kind,
            type_name,
            method,
            caller,
            fields,
            location: Location::caller(),
        });
    }
    let source = Source::new("ping.puml", format!("@startuml\n{diagram}\n@enduml"));
    let automaton = Automaton::compile(&Diagram::parse(&source)?)?;
    let mut check =
        Check::new("ping", automaton, mapping, Duration::from_secs(10), &mut probe, &hosts)?;
    for &(second, site, words) in passes {
        probe.set_time(SimTime::ZERO + Duration::from_secs(second));
        probe.hit(SiteId(site), |record| record.put(words.map(Word)));
    }
    check.observe(probe.log(), &mut heard);
    Ok((check.finish(SimTime::ZERO + Duration::from_secs(100), &mut heard), heard.0))
}

fn heard(place: &str, passes: &[Pass]) -> Vec<String> {
    let outcome = mapping(place).and_then(|mapping| run(PING, &mapping, passes));
    outcome.unwrap_or_else(|error| panic!("{error}")).1
}

#[test]
fn each_primitive_and_style_finds_its_own_passes() {
    let own = "style.wrote = { least = '1' }\n\
        [styles.poll]\nparameters = ['method']\nsite = { kind = 'return', method = '{method}' }\n\
        [styles.wrote]\nparameters = ['least']\ndefaults = { field = 'result' }\n\
        style.poll = { method = 'write' }\nwhen = '{field} >= {least}'";
    let passes = Vec::from_iter((0..12).map(|n| (n, n as u32 / 2, [1, 7, n % 2])));
    for (place, seconds) in [
        ("site = { kind = 'execution' }", &[0, 1][..]),
        ("site = { kind = 'call', caller = 'Ra*' }\nwhen = 'n == 0'", &[2]),
        ("site = { fields = ['id', 'res*'] }", &[4, 5]),
        (own, &[5]),
        ("style.tick = { type = 'Radio', handler = 'commit' }", &[6, 7]),
        (
            "style.tick_sharing = { type = '*', handler = '*', attribute = 'outbox', test = '> 0' }",
            &[7],
        ),
        ("style.schedule_event = { event = 'Wake', by = 'Radio' }\nwhen = 'n > 0'", &[9]),
        ("style.dispatch_event = { event = 'Wake' }", &[10, 11]),
    ] {
        let expected = Vec::from_iter(seconds.iter().map(|second| format!("{second} 7/h-1")));
        assert_eq!(heard(place, &passes), expected, "{place}");
    }
}

#[test]
fn a_condition_joins_that_of_its_style() {
    let place = "style.tick_sharing = { type = '*', handler = '*', attribute = 'outbox', test = '> 0' }\n\
                 when = 'id == 1 or id == 2'";
    let passes = [(0, TICK, [0, 1, 1]), (1, TICK, [0, 2, 0]), (2, TICK, [0, 3, 1])];
    assert_eq!(heard(place, &passes), ["0 1/h-0"]);
}

#[test]
fn a_sequence_gives_its_event_at_its_last_step() {
    let place = "sequence = [{ site.kind = 'execution' }, { site.kind = 'call' }, { site.kind = 'return' }]\n\
                 when = 'result > 0'";
    let (ok, failed) = ([0, 7, 1], [0, 7, 0]);
    for (passes, expected) in [
        (
            &[(0, ENTER, ok), (1, CALL, ok), (2, LEAVE, failed), (10, LEAVE, ok)][..],
            &["10 7/h-0"][..],
        ),
        (&[(0, ENTER, ok), (1, CALL, ok), (11, LEAVE, ok)], &[]),
        (&[(0, CALL, ok), (1, ENTER, ok), (2, LEAVE, ok)], &[]),
        (&[(0, ENTER, ok), (1, CALL, [1, 7, 1]), (1, CALL, [0, 8, 1]), (2, LEAVE, ok)], &[]),
        (
            &[(0, ENTER, ok), (1, CALL, ok), (2, LEAVE, ok), (3, CALL, ok), (4, LEAVE, ok)],
            &["2 7/h-0"],
        ),
        (&[(0, ENTER, ok), (1, CALL, ok), (2, ENTER, ok), (3, LEAVE, ok)], &["3 7/h-0"]),
        (&[(0, ENTER, ok), (9, ENTER, ok), (12, CALL, ok), (13, LEAVE, ok)], &["13 7/h-0"]),
    ] {
        assert_eq!(heard(place, passes), expected, "{passes:?}");
    }
}

#[test]
fn a_pass_takes_only_one_step() {
    let passes = Vec::from_iter((0..5).map(|second| (second, CALL, [0, 7, 0])));
    let twice = "sequence = [{ site.kind = 'call' }, { site.kind = 'call' }]";
    assert_eq!(heard(twice, &passes), ["1 7/h-0", "3 7/h-0"]);
}

#[test]
fn steps_are_tied_by_the_thread_and_the_parts_that_all_give() {
    let place = "sequence = [{ site.kind = 'schedule', fields = { id = '*', host = '*' } }, { site.kind = 'dispatch' }]";
    let passes = [(0, SCHEDULE, [0, 1, 0]), (1, DISPATCH, [1, 1, 0]), (2, DISPATCH, [0, 2, 0])];
    assert_eq!(heard(place, &passes), ["2 2/h-0"]);
    assert_eq!(heard(&format!("{place}\nthread = '*'"), &passes), ["1 1/h-1"]);
}

fn with_closure(field: &'static str) -> Mapping {
    Mapping::new(&["id", "host"]).unwrap().hide(RECEIVE).event(
        SEND,
        |site| site.kind == SiteKind::Tick,
        [field, "host", "id"],
        |fields| match fields {
            [Integer(1..), Host(host), Integer(id)] => Some((id / 10, host)),
            _ => None,
        },
    )
}

#[test]
fn a_closure_gives_the_key_or_nothing() {
    let passes = [(0, TICK, [1, 70, 0]), (1, TICK, [1, 70, 2]), (2, CALL, [1, 70, 2])];
    let (report, heard) = run(PING, &with_closure("outbox"), &passes).unwrap();
    assert_eq!((report.held, heard), (1, vec!["1 7/h-1".to_owned()]));
}

#[test]
fn a_faulty_closure_is_refused_with_its_place_in_the_code() {
    let empty = || Mapping::new(&["id"]).unwrap().hide(RECEIVE);
    for (mapping, message) in [
        (with_closure("outbx"), "has no field `outbx`"),
        (empty().event(SEND, |_| false, [], |[]| Some((1,))), "no site is picked"),
        (empty().event(SEND, |_| true, [], |[]| Some((1, 2))), "length is 2, not 1"),
        (empty().event(SEND, |_| true, [], |[]| Some((0.5,))), "not an integer"),
    ] {
        let error = run(PING, &mapping, &[]).unwrap_err().to_string();
        assert!(error.contains(message) && error.contains("mapping_forms.rs:"), "{error}");
    }
}

#[test]
fn a_hidden_event_is_not_awaited_and_the_report_says_so() {
    let mapping = mapping("site.kind = 'call'").unwrap();
    let (report, _) = run(PING, &mapping, &[(0, CALL, [0, 7, 0])]).unwrap();
    assert_eq!((report.verdict, report.hidden.len()), (Verdict::Held, 1));
    assert!(report.to_string().contains("receive Ping"), "{report}");
    let error = run("A ->> B : Ping\nB ->> A : Pong", &mapping, &[]).unwrap_err();
    assert!(error.remedy().unwrap().contains("hidden = true"), "{error}");
}

#[test]
fn only_a_shared_mapping_may_have_events_that_the_diagram_lacks() {
    let place = "site.kind = 'call'\n[[event]]\nsend = 'Pong'\ncomponent = 'B'\nsite.kind = 'tick'";
    let (mapping, passes) = (mapping(place).unwrap(), [(0, CALL, [0, 7, 0]), (1, TICK, [0, 7, 0])]);
    assert!(run(PING, &mapping, &passes).unwrap_err().message().contains("no event `send Pong`"));
    let (report, _) = run(PING, &mapping.shared(), &passes).unwrap();
    assert_eq!((report.verdict, report.events), (Verdict::Held, 1));
    assert!(report.notes[0].contains("send Pong of B"), "{report}");
}

#[test]
fn a_sample_is_worked_out_only_if_it_is_read() {
    let guarded = "opt {level > 1}\nA ->> B : Ping\nend";
    let absent = Word::ABSENT.0;
    let passes = [(0, TICK, [1, 7, 3]), (1, TICK, [1, 8, 3]), (2, TICK, [1, 7, absent])];
    for (value, expected) in
        [("-outbox / 2 + 1", "level */h-1 -0.5"), ("outbox % 2", "level */h-1 1")]
    {
        let place = format!(
            "site.kind = 'call'\n[[sample]]\nname = 'level'\nsite.kind = 'tick'\n\
             value = '{value}'\nwhen = 'id == 7'\nfields.id = '*'"
        );
        assert_eq!(run(guarded, &mapping(&place).unwrap(), &passes).unwrap().1, [expected]);
        assert!(heard(&place, &passes).is_empty());
    }
    let error = run(guarded, &mapping("site.kind = 'call'").unwrap(), &[]).unwrap_err();
    assert!(error.message().contains("no entry gives the value `level`"), "{error}");
}

#[test]
fn a_bad_form_is_refused_with_its_line_and_a_remedy() {
    let nine = format!("sequence = [{}]", "{ site = {} },".repeat(9));
    let doubling = (0..40).fold(
        "[styles.s0]\nparameters = ['a']\nsite.type = '{a}'\n".to_owned(),
        |text, n| {
            text + &format!(
                "[styles.s{}]\nparameters = ['a']\nstyle.s{n}.a = '{{a}}{{a}}'\n",
                n + 1
            )
        },
    );
    let sharing = "style.tick_sharing = { type = '*', handler = '*', attribute = 'outbox' }";
    let again =
        "site.kind = 'call'\n[[event]]\nreceive = 'Ping'\ncomponent = 'B'\nsite.kind = 'tick'";
    for (place, line, message, remedy) in [
        ("site.fields = ['outbx']", 9, "no site has field `outbx`", "`outbox`?"),
        ("style.tik = {}", 9, "no style `tik`", "`tick`?"),
        ("style = {}", 9, "must name one style", "style.tick"),
        ("style.tick = { type = 'Radio' }", 9, "needs `handler`", "add handler"),
        ("style.tick = { typ = 'Radio' }", 9, "no parameter `typ`", "`type`?"),
        ("[event.style.tick]\ntype = 'Radio'\nhandler = 'comit'", 11, "no site has", "`commit`?"),
        (sharing, 9, "expected a condition", "compare"),
        ("site = {}\nstyle.tick = {}", 10, "only one of", "own entry"),
        ("site = {}\nhidden = true", 9, "found nowhere", "remove"),
        ("hidden = 'yes'", 9, "true or false", "quotes"),
        (again, 2, "another entry gives it", "remove one"),
        ("sequence = []", 9, "1 to 8 steps, not 0", "sequence = ["),
        (&nine, 9, "1 to 8 steps, not 9", "sequence = ["),
        ("[styles.tick]", 9, "built in", "another name"),
        ("[styles.own]\nstyle.own = {}", 10, "defined before", "`tick`"),
        ("[styles.own]\nparameters = ['type']\nsite.type = '{typ}'", 11, "`typ` is not", "`type`?"),
        (&doubling, 44, "over 4096 bytes", "shorten"),
        (
            "site = {}\n[[sample]]\nname = 'a'\nsite = {}\nvalue = '1 +'",
            13,
            "expected a value",
            "number",
        ),
    ] {
        let error = mapping(place).and_then(|mapping| run(PING, &mapping, &[])).unwrap_err();
        assert_eq!(error.place(), Some(("ping.toml", line)), "{error}");
        assert!(error.message().contains(message), "{error}");
        assert!(error.remedy().unwrap().contains(remedy), "{error}");
    }
}
