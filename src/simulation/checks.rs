//! The checks of a run: built from the scenario, fed from the probe, and streamed to files.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::{Diagnostic, Duration, Hosts, Invalid, SimTime, Source};
use gridwitness_verifier::automaton::Automaton;
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::{Check, CheckReport, EventView, Listener, Mapping, ViolationView};
use serde_json::json;

use super::results::Layout;
use crate::output::Cell::{Text, Time};
use crate::output::{Folder, Stream, Table};
use crate::scenario::{CheckSetting, CheckTable};
use crate::{Application, Scenario};

const VIOLATIONS: Layout = Layout {
    file: "violations.csv",
    columns: &["time_s", "check", "instance", "component", "expected", "observed"],
};

/// How many words the probe may log before they are read: few enough to stay in the cache.
const BACKLOG: usize = 2048;

#[derive(Default)]
pub(super) struct Checks {
    running: Vec<Running>,
    violations: Option<Table>,
    /// The first write that failed. Listeners cannot fail, so it waits here.
    failure: Option<io::Error>,
}

struct Running {
    check: Check,
    trace_name: String,
    trace: Option<BufWriter<Stream>>,
}

impl Checks {
    /// Builds the application's own check, unless it is turned off, and any that are added.
    pub(super) fn new<A: Application>(
        scenario: &Scenario<A::Settings>,
        period: Duration,
        probe: &mut Probe,
        hosts: &Hosts,
    ) -> Result<Self, Diagnostic> {
        let mut settings = scenario.common.checks.clone();
        settings.entry(A::CHECK.name.to_owned()).or_insert(CheckSetting::Enabled(true));
        let mut running = Vec::new();
        for (name, setting) in settings {
            let refuse = |key, problem, help: &str| {
                scenario.locate(Invalid::new(key, problem, help).under(&name).under("checks"))
            };
            let is_own = name == A::CHECK.name;
            let table = match setting {
                CheckSetting::Enabled(false) if is_own => continue,
                CheckSetting::Enabled(_) => CheckTable::default(),
                CheckSetting::Table(table) => table,
            };
            if !is_own && table.diagram.is_none() {
                let help =
                    format!("give it a `diagram`, or else {}", suggest(&name, [A::CHECK.name]));
                return Err(refuse("", "is not a built-in check", &help));
            }
            if !name.chars().all(|c| c.is_alphanumeric() || "-_ ".contains(c)) {
                return Err(refuse(
                    "",
                    "cannot be part of a file name",
                    "use letters, digits, `-` and `_`",
                ));
            }
            let within = table.within.unwrap_or(period);
            if within == Duration::ZERO {
                return Err(refuse(
                    "within",
                    "must be above zero",
                    "leave it out to allow one round",
                ));
            }
            let read = |key, path: &Option<PathBuf>, (file, text): (&str, &str)| match path {
                Some(path) => scenario.read(&["checks", &name, key], path),
                None => Ok(Source::new(file, text)),
            };
            let automaton = Automaton::compile(&Diagram::parse(&read(
                "diagram",
                &table.diagram,
                A::CHECK.diagram,
            )?)?)?;
            let mapping = Mapping::parse(&read("mapping", &table.mapping, A::CHECK.mapping)?)?;
            running.push(Running {
                check: Check::new(&name, automaton, &mapping, within, probe, hosts)?,
                trace_name: if is_own {
                    "events.jsonl".to_owned()
                } else {
                    format!("events-{name}.jsonl")
                },
                trace: None,
            });
        }
        Ok(Self { running, ..Self::default() })
    }

    /// Streams violations, and if asked each check's events, into `folder`.
    pub(super) fn write_to(&mut self, folder: &mut Folder, events: bool) -> io::Result<()> {
        self.violations = Some(VIOLATIONS.open(folder)?);
        for running in self.running.iter_mut().filter(|_| events) {
            running.trace = Some(folder.file(&running.trace_name)?);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn keep_up(&mut self, probe: &mut Probe) {
        if probe.backlog() > BACKLOG {
            self.read(probe);
        }
    }

    fn read(&mut self, probe: &mut Probe) {
        for Running { check, trace, .. } in &mut self.running {
            check.observe(
                probe,
                &mut Scribe { violations: &mut self.violations, trace, failure: &mut self.failure },
            );
        }
        probe.clear();
    }

    /// Reads all that is logged, and says whether its output could be written.
    pub(super) fn catch_up(&mut self, probe: &mut Probe) -> io::Result<()> {
        self.read(probe);
        self.failure.take().map_or(Ok(()), Err)
    }

    pub(super) fn finish(mut self, end: SimTime) -> io::Result<Vec<CheckReport>> {
        let mut reports = Vec::new();
        for Running { check, mut trace, .. } in self.running {
            let mut scribe = Scribe {
                violations: &mut self.violations,
                trace: &mut trace,
                failure: &mut self.failure,
            };
            reports.push(check.finish(end, &mut scribe));
            if let Some(mut trace) = trace {
                writeln!(trace, r#"{{"time_s":{},"event":"end"}}"#, end.decimal_secs())?;
                trace.flush()?;
            }
        }
        self.failure.map_or(Ok(()), Err)?;
        self.violations.map_or(Ok(()), Table::close)?;
        Ok(reports)
    }
}

/// Writes down what one check hears.
struct Scribe<'a> {
    violations: &'a mut Option<Table>,
    trace: &'a mut Option<BufWriter<Stream>>,
    failure: &'a mut Option<io::Error>,
}

impl Scribe<'_> {
    fn note(&mut self, written: io::Result<()>) {
        *self.failure = self.failure.take().or(written.err());
    }
}

impl Listener for Scribe<'_> {
    fn violation(&mut self, violation: &ViolationView<'_>) {
        let Some(table) = self.violations else { return };
        let written = table.row(&[
            Time(violation.at),
            Text(&violation.check),
            Text(violation.instance),
            Text(&violation.component),
            Text(&violation.expected.join(" or ")),
            Text(&violation.observed.unwrap_or_default()),
        ]);
        self.note(written);
    }

    #[inline]
    fn wants_events(&self) -> bool {
        self.trace.is_some()
    }

    fn event(&mut self, view: &EventView<'_>) {
        let Some(trace) = self.trace else { return };
        let mut fields = json!({
            "event": view.event.direction.to_string(),
            "component": view.event.component,
            "interaction": view.event.interaction,
            "instance": view.instance.to_string(),
        });
        if let Some(thread) = view.thread {
            fields["thread"] = thread.to_string().into();
        }
        // The time is spliced in as text, because a float cannot hold every nanosecond.
        let written = writeln!(
            trace,
            r#"{{"time_s":{},{}"#,
            view.at.decimal_secs(),
            &fields.to_string()[1..]
        );
        self.note(written);
    }
}
