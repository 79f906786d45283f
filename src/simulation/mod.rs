//! One run of a scenario, from wiring to summary.

mod adapters;
pub mod application;
mod build;
pub(crate) mod catalogue;
mod checks;
pub(crate) mod forgery;
mod grid_recorder;
mod hook;
mod memory;
pub(crate) mod notes;
mod plan;
mod play_out;
mod recorder;
mod results;
pub(crate) mod sensors;
mod summary;
#[cfg(test)]
mod tests;
mod traffic;

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use gridwitness_middleware::outside::Lost;
use gridwitness_middleware::{CoordinationError, Coordinator};
use gridwitness_net_sim::{Carrier, FaultSettings};
use gridwitness_power_sim::{Districts, Homes, Mode, PeakLoad};
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_sim_core::observe::{Probe, Site};
use gridwitness_sim_core::series::SeriesSummary;
use gridwitness_sim_core::{Diagnostic, Duration, Invalid, Partition, SimTime};
use gridwitness_verifier::{CheckReport, Verdict};

use crate::output::{Folder, Stream};
use crate::scenario::Record;
use adapters::Packets;
use catalogue::{Entry, Reading};
use checks::{Checks, Observed};
use hook::Hooks;
use memory::Reservation;
use notes::Notes;
use recorder::Recorder;
use results::Results;
use sensors::Sensors;

pub use application::Application;
pub(crate) use checks::{Orders, trace_name};
pub use hook::Partial;
pub(crate) use hook::{RunHook, Stop};
pub(crate) use memory::{Budget, Claim};
pub use plan::CheckPlan;
pub(crate) use results::Details;
pub use summary::{Energy, Summary};
pub use summary::{Extreme, FeederSummary, SubstationSummary};
pub use traffic::{Latency, Traffic};

/// The version of the layout of `summary.json`.
const FORMAT: u32 = 1;

/// How to run a scenario. None of it changes the digest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// Whether to run the scenario's checks.
    pub verify: bool,
    /// The most threads that the run may use. Districts of homes are shared out among them.
    pub threads: usize,
    /// In a study, its claim on the memory that the runs share.
    pub(crate) claim: Option<Arc<Claim>>,
}

impl RunOptions {
    /// Sets [`verify`](Self::verify).
    #[must_use]
    pub fn with_verify(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    /// Sets [`threads`](Self::threads).
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }
}

impl Default for RunOptions {
    fn default() -> Self {
        Self { verify: true, threads: 1, claim: None }
    }
}

/// Why a run did not reach its end. A violation is a result, not one of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The results could not be written.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Time could not advance.
    #[error(transparent)]
    Coordination(#[from] CoordinationError),
    /// A participant failed. The tables so far are staged in the folder.
    #[error(transparent)]
    Lost(Box<Partial>),
    /// The scenario has participants, but the run was not made by a `Venue`.
    #[error("the scenario needs the participant `{0}`, which cannot join this kind of run")]
    Unattended(String),
}

/// Why a run, or a study of many, could not be built or did not reach its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StudyError {
    /// A scenario, or what was asked of it, is at fault.
    #[error(transparent)]
    Input(#[from] Diagnostic),
    /// A run failed, or the results could not be written.
    #[error(transparent)]
    Run(#[from] RunError),
}

impl From<io::Error> for StudyError {
    fn from(error: io::Error) -> Self {
        Self::Run(error.into())
    }
}

/// An application on its simulators, at time zero.
pub struct Simulation<A: Application> {
    application: A,
    coordinator: Coordinator<A::Message, Packets<Carrier<A::Message>>>,
    /// With the sites that they pass.
    districts: (Partition, Range<usize>),
    peak: PeakLoad,
    probe: Probe,
    sensors: Sensors<A>,
    /// Until the run starts, when the probe takes them.
    checks: Checks,
    /// As [`Application::has_protocol`].
    has_protocol: bool,
    seed: u64,
    period: Duration,
    /// The names of the types of message.
    messages: &'static [&'static str],
    warm: SimTime,
    /// What the homes used in the warm-up.
    warmup_energy: Energy,
    end: SimTime,
    record: Record,
    warnings: Vec<String>,
    series: Vec<SeriesSummary>,
    faults: Vec<FaultSettings>,
    notes: Notes,
    readings: Vec<(Reading, Entry<A>)>,
    hooks: Hooks<A>,
    /// Why it cannot run until hooks stand for the outsiders that its scenario names.
    missing_peer: Option<RunError>,
    /// Last, so that the rest is freed before another run begins.
    _reservation: Option<Reservation>,
}

impl<A: Application> Simulation<A> {
    /// How many homes it has.
    pub fn homes(&self) -> u32 {
        self.application.districts().hosts().len() as u32
    }

    pub(crate) fn home_names(&self) -> BTreeSet<String> {
        let hosts = self.coordinator.directory().hosts();
        self.application.districts().hosts().iter().map(|it| hosts.name(it).to_string()).collect()
    }

    /// How many rounds will begin.
    pub fn rounds(&self) -> u64 {
        self.end.as_nanos().div_ceil(self.period.as_nanos())
    }

    /// The length of a round.
    pub(crate) fn period(&self) -> Duration {
        self.period
    }

    /// As [`Application::check_can_run`].
    pub(crate) fn check_can_run(&self) -> Result<(), Invalid> {
        self.application.check_can_run()
    }

    /// What is doubtful in its scenario and files.
    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// How each series that comes from a file was understood.
    pub(crate) fn series(&self) -> &[SeriesSummary] {
        &self.series
    }

    /// Every site that a mapping can select.
    pub(crate) fn sites(&self) -> &[Site] {
        self.probe.sites()
    }

    /// Says which `command` runs it again, for its report. By default that is a run of the
    /// `scenario.toml` in its folder.
    pub(crate) fn reproduced_by(&mut self, command: String) {
        self.notes.command = command;
    }

    /// Lets `hooks` hold the run, in their order. They answer for all of its outsiders.
    pub(crate) fn add_hooks(&mut self, hooks: Hooks<A>) {
        (self.hooks, self.missing_peer) = (hooks, None);
    }

    /// Runs to the end, streaming tables into `folder` and telling `progress` of each round's end.
    pub fn run(
        self,
        folder: Option<&mut Folder>,
        progress: impl FnMut(SimTime),
    ) -> Result<Summary<A::Summary>, RunError> {
        self.run_in_detail(folder, None, progress)
    }

    /// As [`Simulation::run`], and fills in `details`, whose lists must be empty.
    pub(crate) fn run_in_detail(
        mut self,
        folder: Option<&mut Folder>,
        details: Option<&mut Details>,
        progress: impl FnMut(SimTime),
    ) -> Result<Summary<A::Summary>, RunError> {
        if let Some(error) = self.missing_peer {
            return Err(error);
        }
        let mut hooks = mem::take(&mut self.hooks);
        let ending = self.run_beside(&mut hooks, folder, details, progress);
        for hook in &mut hooks {
            hook.on_finish(ending.as_ref().map(|summary| (summary.verdict, &*summary.digest)));
        }
        ending
    }

    fn run_beside(
        mut self,
        hooks: &mut Hooks<A>,
        mut folder: Option<&mut Folder>,
        details: Option<&mut Details>,
        progress: impl FnMut(SimTime),
    ) -> Result<Summary<A::Summary>, RunError> {
        if details.as_ref().is_some_and(|details| details.samples.is_some()) {
            self.coordinator.transport_mut().0.keep_samples();
        }
        let hosts = self.coordinator.directory().hosts().clone();
        let mut tables = self.application.tables();
        tables.extend(self.record.links.then_some(traffic::LINKS));
        let mut results = Results::open(&tables, &hosts, folder.as_deref_mut())?;
        results.detail(details, self.application.districts().hosts());
        let notes = folder.as_deref_mut().map(|folder| folder.file(Notes::FILE)).transpose()?;
        let mut recorder = folder.map(|folder| self.open_recorders(folder)).transpose()?;
        let (partition, district_sites) = self.districts.clone();
        mem::take(&mut self.checks).start(&mut self.probe, partition, district_sites);

        let lost = match self.run_rounds(hooks, &mut recorder, &mut results, progress) {
            Ok(()) => None,
            Err(Stop::Lost(lost, at)) => Some((lost, at)),
            Err(Stop::Other(error)) => return Err(error),
        };
        recorder.map_or(Ok(()), |recorder| recorder.close(&self.application.districts()))?;
        match lost {
            None => Ok(self.summarise(notes, results)?),
            Some((lost, at)) => Err(RunError::Lost(self.cut_short(lost, at, results)?)),
        }
    }

    fn run_rounds(
        &mut self,
        hooks: &mut Hooks<A>,
        recorder: &mut Option<Recorder>,
        results: &mut Results<'_>,
        mut progress: impl FnMut(SimTime),
    ) -> Result<(), Stop> {
        let mut hold = |run: &mut Self, now| -> Result<_, Stop> {
            hooks.iter_mut().try_fold(SimTime::NEVER, |next, hook| {
                Ok(next.min(hook.pause(now, &mut run.application, &mut run.probe)?))
            })
        };
        let (mut now, mut round_end) = (SimTime::ZERO, SimTime::ZERO + self.period);
        let mut pause = hold(self, now)?;
        while now < self.end {
            if now + self.period == round_end {
                self.refresh_readings(now);
            }
            let row = recorder.as_ref().map_or(SimTime::NEVER, Recorder::next_time).min(self.end);
            let reading = self.sensors.next_time(&self.probe);
            now = round_end.min(row).min(reading).min(pause);
            self.advance(now)?;
            if let Some(recorder) = recorder.as_mut().filter(|_| now == row) {
                let network = &mut self.coordinator.transport_mut().0;
                recorder.record(now, &self.application.districts(), results.hosts(), network)?;
            }
            let is_round_over = now == round_end.min(self.end);
            if is_round_over {
                self.application.end_round(now, results)?;
            }
            // After the round's accounts, so that checks see the last bill too.
            if now == reading {
                self.read_sensors();
            }
            if is_round_over {
                self.probe.reader::<Checks>().write_until(now)?;
                results.end_round(now, self.energy(now));
                let violations = self.probe.reader::<Checks>().violations();
                results.round_state(violations, self.application.homes_mut().take_worst(now));
                if now == self.warm {
                    self.end_warmup(recorder.as_mut());
                }
                round_end = now + self.period;
                progress(now);
            }
            if now == pause {
                pause = hold(self, now)?;
            }
        }
        Ok(())
    }

    fn cut_short(
        mut self,
        lost: Lost,
        reached: SimTime,
        results: Results<'_>,
    ) -> io::Result<Box<Partial>> {
        results.close()?;
        let (mut checks, ..) = self.probe.take_reader::<Checks>()?.finish(reached)?;
        checks.iter_mut().for_each(CheckReport::withhold_pass);
        Ok(Box::new(Partial {
            partial: true,
            lost,
            reached,
            rounds_completed: reached.in_steps_of(self.period).0,
            verdict: Verdict::combine(checks.iter().map(|check| check.verdict)),
            checks,
            network: Traffic::of(&self.coordinator.transport().0, self.messages),
            energy: self.energy(reached).since(self.warmup_energy),
        }))
    }

    fn open_recorders(&mut self, folder: &mut Folder) -> io::Result<Recorder> {
        let Record { interval, events, .. } = self.record;
        self.checks.write_to(folder, events, self.end)?;
        let homes = &self.application.districts();
        let interval = interval.unwrap_or(self.period);
        let recorder = Recorder::open(folder, interval, homes, &self.record, self.messages)?;
        self.notes.sampled_homes = recorder.sampled_homes();
        Ok(recorder)
    }

    fn advance(&mut self, until: SimTime) -> Result<(), CoordinationError> {
        let (mut hub, mut districts) = self.application.split();
        self.coordinator.run_until(until, &mut hub, &mut districts, &mut Observed(&mut self.probe))
    }

    fn refresh_readings(&self, now: SimTime) {
        self.readings.iter().for_each(|(it, entry)| it.refresh(entry, &self.application, now));
    }

    fn read_sensors(&mut self) {
        self.sensors.read(&self.application, &mut self.probe);
        self.probe.reader::<Checks>().catch_up();
    }

    /// What the homes have used by `now`, up to which they have run.
    fn energy(&mut self, now: SimTime) -> Energy {
        let (_, districts) = self.application.split();
        let peak = match districts.is_empty() {
            true => self.peak.until(now, [self.application.homes_mut()]),
            false => self.peak.until(now, districts.into_iter().map(|it| it.homes_mut())),
        };
        Energy::of(&self.application.districts(), peak, now)
    }

    fn end_warmup(&mut self, recorder: Option<&mut Recorder>) {
        self.application.end_warmup();
        let network = &mut self.coordinator.transport_mut().0;
        recorder.into_iter().for_each(|recorder| recorder.gather(network));
        network.restart_statistics(self.warm);
        self.warmup_energy = self.energy(self.warm);
        self.peak.restart();
        self.application.homes_mut().restart_statistics(self.warm);
    }

    fn summarise(
        mut self,
        notes: Option<BufWriter<Stream>>,
        mut results: Results<'_>,
    ) -> io::Result<Summary<A::Summary>> {
        let application = self.application.finish(&mut results)?;
        let energy = self.energy(self.end).since(self.warmup_energy);
        let homes = &self.application.districts();
        let carrier = &self.coordinator.transport().0;
        let network = Traffic::of(carrier, self.messages);
        results.samples(|| forgery::samples(carrier, self.messages));
        traffic::record_links(carrier, self.end, &mut results)?;
        self.warnings.extend(homes.grid().into_iter().flat_map(|grid| grid.warnings()));
        self.warnings.extend(unheated(homes, self.end));
        results.hash(homes.each_home().map(|(homes, home)| homes.air(home, self.end).0.to_bits()));
        results.hash(network.words());
        let feeder = FeederSummary::of(homes.first(), self.end);
        results.hash(feeder.iter().flat_map(FeederSummary::words));
        let (count, rounds) = (self.homes(), self.rounds());
        let homes = homes.hosts();
        let (checks, check_notes, orders) = self.play_out()?;
        self.warnings.extend(traffic::missed_faults(&self.coordinator.transport().0, self.end));
        if let Some(mut file) = notes {
            self.notes.checks = check_notes;
            self.notes.spare(&checks, &self.faults, (results.hosts(), homes));
            serde_json::to_writer(&mut file, &self.notes)?;
            writeln!(file).and_then(|()| file.flush())?;
        }
        Ok(Summary {
            format: FORMAT,
            seed: self.seed,
            homes: count,
            rounds,
            verdict: Verdict::combine(checks.iter().map(|check| check.verdict)),
            digest: results.close()?,
            checks,
            orders,
            warnings: self.warnings,
            network,
            energy,
            feeder,
            application,
        })
    }
}

/// A warning if homes that cannot heat are cold at `now`, as after a start in winter.
fn unheated(homes: &Districts<'_>, now: SimTime) -> Option<String> {
    const COLD_DEGC: f64 = 15.0;
    let is_cold = |&(homes, home): &(&Homes, _)| {
        homes.air(home, now).0 < COLD_DEGC && homes.mode(home, now) == Mode::Cooling
    };
    let count = homes.each_home().filter(is_cold).count();
    (count > 0).then(|| {
        let homes = counted(count, "home");
        format!("{homes} with no heating ended below {COLD_DEGC} °C; set `homes.NAME.heating`")
    })
}
