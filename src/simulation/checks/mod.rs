//! The checks of a run: added before it, fed from the probe, and streamed to files.

mod orders;
mod trace;
mod violations;

use std::io;
use std::mem::take;
use std::ops::Range;

use gridwitness_middleware::{DistrictObserver, Observer};
use gridwitness_sim_core::observe::{Log, Probe, Reader};
use gridwitness_sim_core::{Diagnostic, HostRange, Partition, SimTime};
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::{Check, CheckReport, DistrictCheck, Router};

use super::notes::CheckNotes;
use super::plan::{CheckPlan, share_a_file, validate};
use crate::output::Folder;
use crate::scenario::Expect;
use crate::simulation::{Application, Simulation};
use orders::OrderRecorder;
pub(crate) use orders::Orders;
use trace::{Trace, Writer};
use violations::{Rows, ViolationsFile};

/// What the checks come to. There are notes only with a folder, and orders only if recorded.
pub(super) type Outcomes = (Vec<CheckReport>, Vec<CheckNotes>, Vec<Orders>);

#[derive(Default)]
pub(super) struct Checks {
    running: Vec<Running>,
    districts: Vec<DistrictChecks>,
    /// What the hub has seen in this window, if it must be merged with what the districts see.
    hub_log: Log,
    /// The violations that are not a district's.
    rows: Rows,
    file: Option<ViolationsFile>,
    /// Whether any check compares data, so that violations are written with their values.
    has_data: bool,
}

struct Running {
    name: String,
    judge: Judge,
    diagram: Option<Diagram>,
    trace_name: String,
    trace: Option<Trace>,
    orders: Option<OrderRecorder>,
}

enum Judge {
    /// On one log of the whole run.
    Whole(Box<Check>),
    /// By the part in this place of each district's.
    ByDistrict(Box<Router>, usize),
}

/// A district's probe, and its parts of the checks.
pub(super) struct DistrictChecks {
    probe: Probe,
    /// Each with the position of its check.
    parts: Vec<(usize, DistrictCheck)>,
    /// What it has seen in this window, if any check needs the whole log.
    log: Option<Log>,
    rows: Rows,
}

impl<A: Application> Simulation<A> {
    /// Adds a check, beside those of the scenario and whatever [`verify`](crate::simulation::RunOptions::verify)
    /// says. Its mapping may have been built in Rust.
    pub fn add_check(&mut self, mut plan: CheckPlan) -> Result<(), Diagnostic> {
        self.complete_mapping(&mut plan)?;
        let CheckPlan { name, specification, mapping, within, expect, diagram } = plan;
        validate(&name, within)
            .map_err(|invalid| Diagnostic::new(invalid.under(&name).under("checks").to_string()))?;
        if self.checks.running.iter().any(|other| share_a_file(&name, &other.name)) {
            let error = Diagnostic::new(format!("there are two checks called `{name}`"));
            return Err(error.help("rename one"));
        }
        let (within, hosts) = (within.unwrap_or(self.period), self.coordinator.directory().hosts());
        self.checks.has_data |= specification.has_data();
        let mut check = Check::new(&name, specification, &mapping, within, &mut self.probe, hosts)?;
        let homes = self.application.districts().hosts();
        check.register(homes);
        if expect != Expect::Nothing {
            let period = (expect == Expect::EveryRound).then_some(self.period);
            if !self.has_protocol {
                self.warnings.push(format!(
                    "the check `{name}` expects a protocol that is turned off; set `checks.{name} = false`"
                ));
            }
            let active = if self.has_protocol { homes } else { HostRange::new(homes.first(), 0) };
            check.expect(active, period).map_err(|part| {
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
        let judge = Judge::Whole(check.into());
        let orders = self.record.orders_from.map(|round| OrderRecorder::new(self.period, round));
        self.checks.running.push(Running { name, judge, diagram, trace_name, trace: None, orders });
        Ok(())
    }

    /// Gives its mapping a sample of each quantity that the check reads by name.
    pub(crate) fn complete_mapping(&mut self, plan: &mut CheckPlan) -> Result<(), Diagnostic> {
        let CheckPlan { mapping, specification, .. } = plan;
        self.sensors.complete(mapping, specification, &self.application, &mut self.probe)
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
        self.file = Some(ViolationsFile::open(folder, self.running.len(), self.has_data, end)?);
        self.rows = Rows::kept(self.has_data);
        for Running { judge, trace, trace_name, .. } in self.running.iter_mut().filter(|_| events) {
            let Judge::Whole(check) = judge else { continue };
            *trace = Some(Trace::open(folder.file(trace_name)?, check.instances()));
        }
        Ok(())
    }

    /// Has `probe` feed the checks from now on. The federates of the districts of `partition` pass
    /// its `district_sites`.
    pub(super) fn start(
        mut self,
        probe: &mut Probe,
        partition: Partition,
        district_sites: Range<usize>,
    ) {
        let district = |_| {
            let (probe, rows) = (probe.fork(), self.rows.clone());
            DistrictChecks { probe, parts: Vec::new(), log: None, rows }
        };
        self.districts = partition.districts().map(district).collect();
        for (position, running) in self.running.iter_mut().enumerate() {
            if let (Judge::Whole(check), None, None) =
                (&running.judge, &running.trace, &running.orders)
                && let Some(place) = self.districts.first().map(|first| first.parts.len())
                && let Some((router, parts)) = check.split(partition, probe, district_sites.clone())
            {
                running.judge = Judge::ByDistrict(router.into(), place);
                for (district, part) in self.districts.iter_mut().zip(parts) {
                    district.parts.push((position, part));
                }
            }
        }
        if self.running.iter().any(|running| matches!(running.judge, Judge::Whole(_))) {
            self.districts.iter_mut().for_each(|district| district.log = Some(Log::default()));
        }
        probe.set_reader(self);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// Whether the logs of the hub and the districts must be merged after each window.
    fn merges(&self) -> bool {
        self.districts.first().is_some_and(|first| first.log.is_some())
    }

    /// Does something with each check that has the whole log.
    fn each_whole(&mut self, mut work: impl FnMut(&mut Check, &mut Writer<'_>)) {
        for (check, Running { judge, trace, orders, .. }) in self.running.iter_mut().enumerate() {
            if let Judge::Whole(whole) = judge {
                let (trace, orders) = (trace.as_mut(), orders.as_mut());
                work(whole, &mut Writer { check, rows: &mut self.rows, trace, orders });
            }
        }
    }

    /// The same, and with each district's part of the others.
    fn each(&mut self, mut work: impl FnMut(&mut Check, &mut Writer<'_>)) {
        self.each_whole(&mut work);
        for DistrictChecks { parts, rows, .. } in &mut self.districts {
            for &mut (check, ref mut part) in parts {
                work(part.check(), &mut Writer::of_violations(check, rows));
            }
        }
    }

    fn observe_merged(&mut self) {
        if !self.merges() {
            return;
        }
        let logs = self.districts.iter_mut().filter_map(|district| district.log.as_mut());
        let logs = logs.chain([&mut self.hub_log]).filter(|log| !log.is_empty());
        let logs = Vec::from_iter(logs.map(take));
        self.each_whole(|check, writer| match &logs[..] {
            [] => {}
            [only] if !only.is_staggered() => check.observe(only, writer),
            _ => {
                let parts = logs.iter().map(Log::observations);
                check.observe(&Log::merge(parts, |site| check.takes(site)), writer);
            }
        });
    }

    /// Judges what the hub's probe has seen between two windows.
    pub(super) fn catch_up(&mut self) {
        self.districts.iter_mut().filter(|it| it.is_due()).for_each(DistrictChecks::end_window);
        self.observe_merged();
    }

    /// Writes down, in order, the violations that there have been by `now`.
    pub(super) fn write_until(&mut self, now: SimTime) -> io::Result<()> {
        self.each(|check, writer| check.settle(now, writer));
        self.running.iter_mut().flat_map(|it| &mut it.orders).for_each(|it| it.advance(now));
        self.running.iter_mut().flat_map(|it| &mut it.trace).try_for_each(Trace::status)?;
        self.write_violations()
    }

    /// How many violations have been found so far.
    pub(super) fn violations(&self) -> u64 {
        self.districts.iter().map(|it| it.rows.count).sum::<u64>() + self.rows.count
    }

    fn write_violations(&mut self) -> io::Result<()> {
        let rows = self.districts.iter_mut().map(|it| &mut it.rows).chain([&mut self.rows]);
        self.file.as_mut().map_or(Ok(()), |file| file.write(rows))
    }

    /// Lets nothing begin from `now` on, and gives the last deadline of what is unfinished.
    pub(super) fn cut_off(&mut self, now: SimTime) -> Option<SimTime> {
        let awaited = self.awaits(now);
        let traces = self.running.iter_mut().flat_map(|running| &mut running.trace);
        traces.filter(|_| awaited.is_some()).for_each(|trace| trace.mark(now, "cutoff"));
        awaited
    }

    /// Settles what is before `now`, and gives the last deadline of what is still unfinished.
    pub(super) fn awaits(&mut self, now: SimTime) -> Option<SimTime> {
        let mut awaited = None;
        self.each(|check, writer| {
            check.cut_off(now, writer);
            awaited = awaited.max(check.last_deadline());
        });
        awaited
    }

    pub(super) fn finish(mut self, end: SimTime) -> io::Result<Outcomes> {
        self.catch_up();
        let (mut reports, mut diagrams, mut all_orders) = (Vec::new(), Vec::new(), Vec::new());
        for (check, running) in take(&mut self.running).into_iter().enumerate() {
            let Running { name, judge, diagram, mut trace, orders, .. } = running;
            reports.push(match judge {
                Judge::Whole(whole) => {
                    let (rows, trace) = (&mut self.rows, trace.as_mut());
                    whole.finish(end, &mut Writer { check, rows, trace, orders: None })
                }
                Judge::ByDistrict(..) => {
                    let parts =
                        self.districts.iter_mut().map(|DistrictChecks { parts, rows, .. }| {
                            (parts.remove(0).1, Writer::of_violations(check, rows))
                        });
                    DistrictCheck::finish(parts, end)
                }
            });
            trace.map_or(Ok(()), |trace| trace.close(end))?;
            diagrams.push((name, diagram));
            all_orders.extend(orders.map(OrderRecorder::finish));
        }
        self.write_violations()?;
        let Some(file) = self.file else { return Ok((reports, Vec::new(), all_orders)) };
        let notes = Vec::from_iter((0..).zip(diagrams).map(|(check, (name, diagram))| {
            let violations = file.slices(check);
            let diagram = diagram.as_ref().filter(|_| !violations.is_empty()).map(Into::into);
            CheckNotes { name, diagram, violations }
        }));
        file.close().map(|()| (reports, notes, all_orders))
    }
}

/// Reads the hub's log.
impl Reader for Checks {
    fn read(&mut self, log: &mut Log) -> io::Result<()> {
        for running in &mut self.running {
            if let Judge::ByDistrict(ref mut router, place) = running.judge {
                router.route(log, &mut self.districts, |district| &mut district.parts[place].1);
            }
        }
        match self.merges() {
            true => log.observations().for_each(|seen| self.hub_log.append(seen)),
            false => self.each_whole(|check, writer| check.observe(log, writer)),
        }
        Ok(())
    }
}

/// The hub's probe, once the checks have [started](Checks::start).
pub(super) struct Observed<'a>(pub(super) &'a mut Probe);

impl Observer for Observed<'_> {
    type District = DistrictChecks;

    fn hub(&mut self) -> &mut Probe {
        self.0
    }

    fn districts(&mut self) -> &mut [DistrictChecks] {
        &mut self.0.reader::<Checks>().districts
    }

    fn end_window(&mut self) {
        self.0.reader::<Checks>().observe_merged();
    }
}

impl DistrictObserver for DistrictChecks {
    fn is_due(&self) -> bool {
        self.parts.iter().any(|(_, part)| part.is_due())
    }

    fn end_window(&mut self) {
        let own = self.probe.take_log();
        for &mut (check, ref mut part) in &mut self.parts {
            part.observe(&own, &mut Writer::of_violations(check, &mut self.rows));
        }
        if let Some(log) = &mut self.log {
            *log = own;
        }
    }
}

impl AsMut<Probe> for DistrictChecks {
    fn as_mut(&mut self) -> &mut Probe {
        &mut self.probe
    }
}
