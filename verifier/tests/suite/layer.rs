//! A program with real threads, checked through `tracing`.

use std::sync::mpsc;
use std::thread;

use gridwitness_sim_core::{Diagnostic, Source, observe};
use gridwitness_verifier::automaton::Automaton;
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::layer::CheckLayer;
use gridwitness_verifier::trace::{Checker, LogMapping, Options};
use gridwitness_verifier::{Cause, CheckReport, Verdict};
use tracing::dispatcher::{self, Dispatch};
use tracing_subscriber::layer::SubscriberExt;

const DIAGRAM: &str = "@startuml
Meter ->> Hub : Reading
Hub -> Store : save
Hub ->> Meter : Ack
@enduml";

const MAPPING: &str = r#"
instance = ["id"]
thread = "thread"
event = [
  { send = "Reading", component = "Meter", match = { message = "reading taken" } },
  { receive = "Reading", component = "Hub", match = { kind = "execution", method = "handle" } },
  { send = "save", component = "Hub", match = { kind = "execution", type = "Store" } },
  { receive = "save", component = "Store", match = { kind = "return", type = "Store" }, when = "result" },
  { send = "Ack", component = "Hub", match = { kind = "return", method = "handle" } },
  { receive = "Ack", component = "Meter", match = { message = "acknowledged" } },
]"#;

struct Store {
    capacity: u32,
}

#[observe]
impl Store {
    #[observe(id, result)]
    fn save(&self, id: u32) -> bool {
        id < self.capacity
    }
}

#[tracing::instrument(skip(save))]
fn handle(id: u32, save: &(impl Fn(u32) + Sync)) {
    save(id);
}

/// Runs `work` on a new thread that reports to the same subscriber.
fn spawn<'a>(scope: &'a thread::Scope<'a, '_>, work: impl FnOnce() + Send + 'a) {
    let dispatch = dispatcher::get_default(Dispatch::clone);
    scope.spawn(move || dispatcher::with_default(&dispatch, work));
}

/// Four meters send 25 readings each to one hub.
fn program(save: impl Fn(u32) + Sync) {
    let (to_hub, readings) = mpsc::channel::<(u32, mpsc::Sender<()>)>();
    thread::scope(|scope| {
        for meter in 0..4 {
            let to_hub = to_hub.clone();
            spawn(scope, move || {
                for id in 25 * meter..25 * (meter + 1) {
                    let _span = tracing::info_span!("report", id).entered();
                    let (ack, acked) = mpsc::channel();
                    tracing::info!("reading taken");
                    to_hub.send((id, ack)).unwrap();
                    acked.recv().unwrap();
                    tracing::info!("acknowledged");
                }
            });
        }
        drop(to_hub);
        for (id, ack) in readings {
            handle(id, &save);
            ack.send(()).unwrap();
        }
    });
}

fn check(mapping: &str, save: impl Fn(u32) + Sync) -> Result<CheckReport, Diagnostic> {
    let automaton = Automaton::compile(&Diagram::parse(&Source::new("hub.puml", DIAGRAM))?)?;
    let mapping = LogMapping::parse(&Source::new("hub.toml", mapping))?;
    let layer = CheckLayer::new(Checker::new(
        &mapping,
        vec![("hub".into(), automaton.into())],
        &Options::default(),
    )?);
    tracing::subscriber::with_default(tracing_subscriber::registry().with(layer.clone()), || {
        program(save)
    });
    Ok(layer.finish()?.remove(0))
}

fn save_all(id: u32) {
    Store { capacity: 100 }.save(id);
}

#[test]
fn a_correct_program_holds() {
    let report = check(MAPPING, save_all).unwrap();
    assert_eq!((report.verdict, report.held, report.events), (Verdict::Held, 100, 600));
}

#[test]
fn acknowledging_what_was_not_saved_is_caught() {
    let report = check(MAPPING, |id| _ = Store { capacity: 90 }.save(id)).unwrap();
    assert_eq!((report.held, report.violated), (90, 10));
    let group = &report.violations[0];
    assert_eq!(
        (&*group.expected, group.observed.as_deref()),
        (&["receive save".to_owned()][..], Some("send Ack"))
    );
}

#[test]
fn a_call_on_another_thread_is_caught() {
    let report =
        check(MAPPING, |id| thread::scope(|scope| spawn(scope, move || save_all(id)))).unwrap();
    assert_eq!((report.violated, report.violations[0].cause), (100, Cause::WrongThread));
}

#[test]
fn a_query_that_matched_nothing_is_no_pass() {
    let report = check(&MAPPING.replace("\"acknowledged\"", "\"acknowleged\""), save_all).unwrap();
    assert_eq!(report.verdict, Verdict::Pending);
    assert!(report.notes[1].contains("matched nothing"), "{:?}", report.notes);
}

#[test]
fn a_missing_key_field_names_the_line_of_code() {
    let error = check(&MAPPING.replace(r#"["id"]"#, r#"["serial"]"#), save_all).unwrap_err();
    assert!(error.message().contains("layer.rs:") && error.message().contains("serial"), "{error}");
}
