//! The checks of a run: added before it, fed from the probe, and streamed to files.

use std::fmt::Write as _;
use std::io::{self, BufWriter, Write};

use gridwitness_sim_core::observe::{Log, Probe, Reader};
use gridwitness_sim_core::{Diagnostic, SimTime};
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::{
    Cause, Check, CheckReport, EventView, Listener, SampleView, ViolationView,
};
use serde_json::{Value, json};

use super::notes::{CheckNotes, Density, Slice};
use super::plan::{CheckPlan, share_a_file, validate};
use super::relay::Relay;
use crate::output::{Folder, Stream, push_text};
use crate::scenario::Expect;
use crate::simulation::{Application, Simulation};

#[derive(Default)]
pub(super) struct Checks {
    running: Vec<Running>,
    violations: Option<Violations>,
}

struct Running {
    name: String,
    check: Check,
    diagram: Option<Diagram>,
    trace_name: String,
    trace: Option<BufWriter<Stream>>,
}

impl<A: Application> Simulation<A> {
    /// Adds a check, beside those of the scenario and whatever [`verify`](crate::simulation::RunOptions::verify)
    /// says. Its mapping may have been built in Rust.
    pub fn add_check(&mut self, plan: CheckPlan) -> Result<(), Diagnostic> {
        let CheckPlan { name, specification, mapping, within, expect, diagram } = plan;
        validate(&name, within)
            .map_err(|invalid| Diagnostic::new(invalid.under(&name).under("checks").to_string()))?;
        if self.checks.running.iter().any(|other| share_a_file(&name, &other.name)) {
            let error = Diagnostic::new(format!("there are two checks called `{name}`"));
            return Err(error.help("rename one"));
        }
        let (within, hosts) = (within.unwrap_or(self.period), self.coordinator.directory().hosts());
        let mut check = Check::new(&name, specification, &mapping, within, &mut self.probe, hosts)?;
        check.register(self.application.homes().hosts());
        if expect != Expect::Nothing {
            let period = (expect == Expect::EveryRound).then_some(self.period);
            check.expect(self.application.active_homes(), period).map_err(|part| {
                let problem = format!(
                    "`checks.{name}.expect` needs the part `{part}` in the mapping's `instance`"
                );
                Diagnostic::new(problem).help("add the part, or set `expect = \"nothing\"`")
            })?;
        }
        if self.record.coverage {
            check.record_coverage();
        }
        let trace_name = trace_name::<A>(&name);
        self.checks.running.push(Running { name, check, diagram, trace_name, trace: None });
        Ok(())
    }
}

/// The file that gets the events of a `check`.
pub(crate) fn trace_name<A: Application>(check: &str) -> String {
    match check == A::CHECK.name {
        true => "events.jsonl".to_owned(),
        false => format!("events-{check}.jsonl"),
    }
}

impl Checks {
    /// Streams violations, and if asked each check's events, into `folder`.
    pub(super) fn write_to(
        &mut self,
        folder: &mut Folder,
        events: bool,
        end: SimTime,
    ) -> io::Result<()> {
        self.violations = Some(Violations::open(folder, self.running.len(), end)?);
        for running in self.running.iter_mut().filter(|_| events) {
            let trace = running.trace.insert(folder.file(&running.trace_name)?);
            for instance in running.check.instances().into_iter().map(Value::from) {
                writeln!(trace, r#"{{"time_s":0,"event":"instance","instance":{instance}}}"#)?;
            }
        }
        Ok(())
    }

    /// Has `probe` feed the checks from now on: on a second thread, if there may be one.
    pub(super) fn start(self, probe: &mut Probe, threads: usize) -> Started {
        if threads > 1 {
            probe.set_reader(Relay::new(self));
            Started::Relayed
        } else {
            probe.set_reader(self);
            Started::Direct
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// Lets nothing begin from `now` on, and gives the last deadline of what is unfinished.
    pub(super) fn cut_off(&mut self, now: SimTime) -> io::Result<Option<SimTime>> {
        let awaited = self.awaits(now)?;
        for Running { trace, .. } in self.running.iter_mut().filter(|_| awaited.is_some()) {
            if let Some(trace) = trace {
                writeln!(trace, r#"{{"time_s":{},"event":"cutoff"}}"#, now.decimal_secs())?;
            }
        }
        Ok(awaited)
    }

    /// Settles what is before `now`, and gives the last deadline of what is still unfinished.
    pub(super) fn awaits(&mut self, now: SimTime) -> io::Result<Option<SimTime>> {
        let mut awaited = None;
        for (position, Running { check, trace, .. }) in self.running.iter_mut().enumerate() {
            let mut writer = EventWriter::new(position, &mut self.violations, trace);
            check.cut_off(now, &mut writer);
            writer.status?;
            awaited = awaited.max(check.last_deadline());
        }
        Ok(awaited)
    }

    pub(super) fn finish(
        mut self,
        end: SimTime,
    ) -> io::Result<(Vec<CheckReport>, Vec<CheckNotes>)> {
        let (mut reports, mut notes) = (Vec::new(), Vec::new());
        for (position, running) in self.running.into_iter().enumerate() {
            let Running { name, check, diagram, mut trace, .. } = running;
            let mut writer = EventWriter::new(position, &mut self.violations, &mut trace);
            reports.push(check.finish(end, &mut writer));
            writer.status?;
            if let Some(file) = &self.violations {
                let violations = file.slices(position);
                let diagram = diagram.as_ref().filter(|_| !violations.is_empty()).map(Into::into);
                notes.push(CheckNotes { name, diagram, violations });
            }
            if let Some(mut trace) = trace {
                writeln!(trace, r#"{{"time_s":{},"event":"end"}}"#, end.decimal_secs())?;
                trace.flush()?;
            }
        }
        self.violations.map_or(Ok(()), Violations::close)?;
        Ok((reports, notes))
    }
}

impl Reader for Checks {
    fn read(&mut self, log: &mut Log) -> io::Result<()> {
        for (position, Running { check, trace, .. }) in self.running.iter_mut().enumerate() {
            let mut writer = EventWriter::new(position, &mut self.violations, trace);
            check.observe(log, &mut writer);
            writer.status?;
        }
        Ok(())
    }
}

/// How a probe holds the checks.
pub(super) enum Started {
    Direct,
    Relayed,
}

impl Started {
    /// Takes the checks back from `probe`, once they have read everything.
    pub(super) fn recall(self, probe: &mut Probe) -> io::Result<Checks> {
        match self {
            Self::Direct => probe.take_reader(),
            Self::Relayed => probe.take_reader::<Relay<_>>()?.finish(),
        }
    }
}

/// Writes down what one check hears.
struct EventWriter<'a> {
    /// Its position among the checks.
    check: usize,
    violations: &'a mut Option<Violations>,
    trace: &'a mut Option<BufWriter<Stream>>,
    /// The first write that failed. Listeners cannot fail, so it waits here.
    status: io::Result<()>,
}

impl<'a> EventWriter<'a> {
    fn new(
        check: usize,
        violations: &'a mut Option<Violations>,
        trace: &'a mut Option<BufWriter<Stream>>,
    ) -> Self {
        Self { check, violations, trace, status: Ok(()) }
    }

    fn note(&mut self, written: io::Result<()>) {
        if self.status.is_ok() {
            self.status = written;
        }
    }

    /// The time is spliced in as text, because a float cannot hold every nanosecond.
    fn trace(&mut self, at: SimTime, fields: &Value) {
        let Some(trace) = self.trace else { return };
        let written =
            writeln!(trace, r#"{{"time_s":{},{}"#, at.decimal_secs(), &fields.to_string()[1..]);
        self.note(written);
    }
}

impl Listener for EventWriter<'_> {
    fn violation(&mut self, violation: &ViolationView<'_>) {
        if violation.cause == Cause::Missing && self.trace.is_some() {
            let instance = violation.instance.to_string();
            self.trace(violation.at, &json!({ "event": "missing", "instance": instance }));
        }
        let Some(file) = self.violations else { return };
        let written = file.add(self.check, violation);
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

const HEADER: &str = "time_s,check,instance,component,expected,observed\n";

pub(super) struct Violations {
    file: BufWriter<Stream>,
    /// By check, then by group.
    wordings: Vec<Vec<Option<Wording>>>,
    /// By check.
    densities: Vec<Density>,
    row: String,
}

/// What comes before the instance in a row, after the time, and what comes after it.
#[derive(Clone)]
struct Wording {
    before: String,
    after: String,
}

impl Violations {
    pub(super) fn open(folder: &mut Folder, checks: usize, end: SimTime) -> io::Result<Self> {
        let mut file =
            BufWriter::with_capacity(1 << 16, folder.file("violations.csv")?.into_parts().0);
        file.write_all(HEADER.as_bytes())?;
        let densities = vec![Density::new(end); checks];
        Ok(Self { file, wordings: vec![Vec::new(); checks], densities, row: String::new() })
    }

    /// Adds a violation of the check at position `check`.
    pub(super) fn add(&mut self, check: usize, violation: &ViolationView<'_>) -> io::Result<()> {
        self.densities[check].add(violation.at);
        let (wordings, row) = (&mut self.wordings[check], &mut self.row);
        if wordings.len() <= violation.group {
            wordings.resize(violation.group + 1, None);
        }
        let wording = wordings[violation.group].get_or_insert_with(|| Wording::of(violation));
        row.clear();
        _ = write!(row, "{}", violation.at.decimal_secs());
        row.push_str(&wording.before);
        push_text(row, violation.instance);
        row.push_str(&wording.after);
        self.file.write_all(row.as_bytes())
    }

    /// When the check at position `check` was violated.
    pub(super) fn slices(&self, check: usize) -> Vec<Slice> {
        self.densities[check].slices()
    }

    pub(super) fn close(mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Wording {
    #[cold]
    fn of(violation: &ViolationView<'_>) -> Self {
        let ViolationView { check, component, expected, observed, .. } = *violation;
        let [check, component, expected, observed] =
            [check, component, &expected.join(" or "), observed.unwrap_or_default()].map(|text| {
                let mut cell = String::new();
                push_text(&mut cell, &text);
                cell
            });
        Self {
            before: format!(",{check},"),
            after: format!(",{component},{expected},{observed}\n"),
        }
    }
}
