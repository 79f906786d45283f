//! The checks of a run: added before it, fed from the probe, and streamed to files.

use std::io::{self, BufWriter, Write};

use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::{Diagnostic, SimTime};
use gridwitness_verifier::{Check, CheckReport, EventView, Listener, SampleView, ViolationView};
use serde_json::{Value, json};

use super::plan::{CheckPlan, validate};
use super::results::Layout;
use crate::output::Cell::{Text, Time};
use crate::output::{Folder, Stream, Table};
use crate::{Application, Simulation};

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
    name: String,
    check: Check,
    trace_name: String,
    trace: Option<BufWriter<Stream>>,
}

impl<A: Application> Simulation<A> {
    /// Adds a check, beside those of the scenario and whatever [`verify`](crate::RunOptions::verify)
    /// says. Its mapping may have been built in Rust.
    pub fn add_check(&mut self, plan: CheckPlan) -> Result<(), Diagnostic> {
        let CheckPlan { name, specification, mapping, within } = plan;
        validate(&name, within)
            .map_err(|invalid| Diagnostic::new(invalid.under(&name).under("checks").to_string()))?;
        // Each has a file of its name, and some file systems ignore letter case.
        if self.checks.running.iter().any(|other| other.name.to_lowercase() == name.to_lowercase())
        {
            let error = Diagnostic::new(format!("there are two checks called `{name}`"));
            return Err(error.help("rename one"));
        }
        let (within, hosts) = (within.unwrap_or(self.period), self.coordinator.directory().hosts());
        let mut check = Check::new(&name, specification, &mapping, within, &mut self.probe, hosts)?;
        check.enrol(self.application.homes().hosts());
        let trace_name = match name == A::CHECK.name {
            true => "events.jsonl".to_owned(),
            false => format!("events-{name}.jsonl"),
        };
        self.checks.running.push(Running { name, check, trace_name, trace: None });
        Ok(())
    }
}

impl Checks {
    /// Streams violations, and if asked each check's events, into `folder`.
    pub(super) fn write_to(&mut self, folder: &mut Folder, events: bool) -> io::Result<()> {
        self.violations = Some(VIOLATIONS.open(folder)?);
        for running in self.running.iter_mut().filter(|_| events) {
            let trace = running.trace.insert(folder.file(&running.trace_name)?);
            for instance in running.check.instances().into_iter().map(Value::from) {
                writeln!(trace, r#"{{"time_s":0,"event":"instance","instance":{instance}}}"#)?;
            }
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

    /// The time is spliced in as text, because a float cannot hold every nanosecond.
    fn trace(&mut self, at: SimTime, fields: &Value) {
        let Some(trace) = self.trace else { return };
        let written =
            writeln!(trace, r#"{{"time_s":{},{}"#, at.decimal_secs(), &fields.to_string()[1..]);
        self.note(written);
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
        let mut fields = json!({
            "event": view.event.direction.to_string(),
            "component": view.event.component,
            "interaction": view.event.interaction,
            "instance": view.instance.to_string(),
        });
        if let Some(thread) = view.thread {
            fields["thread"] = thread.to_string().into();
        }
        self.trace(view.at, &fields);
    }

    fn sample(&mut self, view: &SampleView<'_>) {
        let SampleView { at, name, value, instance, .. } = *view;
        let instance = instance.to_string();
        self.trace(
            at,
            &json!({ "event": "sample", "name": name, "value": value, "instance": instance }),
        );
    }
}
