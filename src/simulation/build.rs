//! Everything before time zero: limits, names, weather, homes, feeder and network.

use std::cell::RefCell;
use std::io;

use gridwitness_middleware::{Coordinator, Directory, Message};
use gridwitness_net_sim::{Carrier, FaultKind, FaultSettings};
use gridwitness_power_sim::grid::{Grid, PowerFlow};
use gridwitness_power_sim::{Homes, PeakLoad, Population};
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{
    Diagnostic, Duration, HostRange, Hosts, Invalid, Partition, SimTime, Workers,
};

use super::adapters::Packets;
use super::application::{Application, Names, Setup};
use super::catalogue::Entry;
use super::checks::Checks;
use super::memory::Estimate;
use super::notes::Notes;
use super::sensors::Sensors;
use super::{CheckPlan, Energy, RunError, RunOptions, Simulation, forgery};
use crate::scenario::{Common, ParticipantSettings, Scenario};

const HOME_LIMIT: u64 = 10_000_000;
const NUDGE_LIMIT: f64 = 5.0;
/// The most nodes, and the most links, that may be named beside those of the tree.
const NAMED_LIMIT: usize = 100_000;
const DURATION_LIMIT: Duration = Duration::from_secs(3660 * 86_400);
/// The most rounds, and the most recorded intervals.
const STEP_LIMIT: u64 = 10_000_000;

impl<A: Application> Simulation<A> {
    /// Checks the scenario, reads the files that it names, and wires everything together.
    pub fn new(scenario: &Scenario<A::Settings>, options: &RunOptions) -> Result<Self, Diagnostic> {
        Self::wired_by(scenario, options, A::wire)
    }

    /// As [`Simulation::new`], with `wire` in the place of [`Application::wire`]; for instance to
    /// replace a part of the application.
    pub fn wired_by(
        scenario: &Scenario<A::Settings>,
        options: &RunOptions,
        wire: impl FnOnce(&A::Settings, Homes, Setup<'_>) -> Result<A, Invalid>,
    ) -> Result<Self, Diagnostic> {
        let (common, locate) = (&scenario.common, |invalid| scenario.locate(invalid));
        let period = A::period(&scenario.application).map_err(locate)?;
        check_times(common, period).map_err(locate)?;
        check_network(common).map_err(locate)?;
        let inputs = scenario.inputs();
        let weather =
            (common.weather.load(&inputs)).map_err(|invalid| locate(invalid.under("weather")))?;
        let inputs = inputs.with_utc_offset(weather.utc_offset());
        let population = Population::load(&common.homes, &inputs)
            .map_err(|invalid| locate(invalid.under("homes")))?;
        check_homes(common, &population).map_err(locate)?;
        ParticipantSettings::check_all(common, A::ROLES, period).map_err(locate)?;
        let estimate = Estimate::new::<A>(common, &population, options);
        estimate.check().map_err(locate)?;

        let (seed, mut hosts) = (Key::new(common.seed), Hosts::default());
        population.add_hosts(&mut hosts);
        let home_range = hosts.all();
        let Names { messages, servers } = A::names(&scenario.application);
        for server in servers {
            hosts.add(server);
        }
        let grid = Grid::new(&common.feeder, &hosts, home_range, &inputs)
            .map_err(|invalid| locate(invalid.under("feeder")))?;
        let estimate = estimate.with_grid(grid.as_ref());
        estimate.check().map_err(locate)?;
        let reservation = options.claim.as_ref().map(|claim| claim.reserve(estimate));
        let reservation = reservation.transpose().map_err(locate)?;
        let (start, nudge) = (common.start, common.nudge);
        let partition = partition(common, home_range);
        let workers =
            Workers::new(options.threads, partition.districts().len()).map_err(|error| {
                Diagnostic::new(format!("cannot start a thread: {error}")).help("try --threads 1")
            })?;
        let mut homes =
            Homes::draw_nudged(&population, &hosts, &weather, start, seed, nudge, &workers)
                .map_err(|invalid| locate(invalid.under("homes")))?;
        let notices = grid.as_ref().map_or(Vec::new(), |grid| grid.notices().to_vec());
        grid.into_iter().for_each(|grid| homes.connect(grid));
        let network = network(common, &hosts, home_range, messages, seed).map_err(locate)?;
        for (name, fault) in &common.faults {
            black_out(&mut homes, fault, &hosts)
                .map_err(|invalid| locate(invalid.under(name).under("faults")))?;
        }

        let (mut directory, mut probe) = (Directory::new(hosts), Probe::default());
        let (inputs, population, readings) = (&inputs, &population, RefCell::default());
        let peak = PeakLoad::follow(&mut homes);
        let mut district_sites = None;
        let setup = Setup {
            seed,
            inputs,
            population,
            directory: &mut directory,
            probe: &mut probe,
            workers: &workers,
            partition,
            district_sites: &mut district_sites,
            readings: &readings,
        };
        let mut application = wire(&scenario.application, homes, setup).map_err(locate)?;
        let readings = readings.take().into_iter().map(|reading| {
            Ok((
                reading.clone(),
                Entry::find(&reading.name, &application).map_err(Diagnostic::new)?,
            ))
        });
        let readings = readings.collect::<Result<_, Diagnostic>>()?;
        let unread = population.unread_columns()?;
        let no_feeder = application.homes().grid().is_none().then(|| PowerFlow::expose(&mut probe));
        let sensors = Sensors::new(common.record.interval.unwrap_or(period), &mut probe);
        let mut coordinator = Coordinator::new(directory, Packets(network));
        let districts = district_sites.map(|sites| (partition, sites));
        if districts.is_some() {
            coordinator.divide(partition, workers);
        }
        if application.federates().iter().any(|federate| federate.takes_whole_windows()) {
            coordinator.transport_mut().0.run_ahead();
        }
        if common.record.links {
            coordinator.transport_mut().0.record_links();
        }
        let mut simulation = Self {
            application,
            coordinator,
            districts: districts.unwrap_or_default(),
            peak,
            probe,
            sensors,
            checks: Checks::default(),
            has_protocol: A::has_protocol(&scenario.application),
            seed: common.seed,
            period,
            messages,
            warm: SimTime::ZERO + common.warmup,
            warmup_energy: Energy::default(),
            end: SimTime::ZERO + common.duration,
            record: common.record.clone(),
            warnings: idle_faults(common).chain(notices).collect(),
            series: inputs.series(),
            faults: common.faults.values().cloned().collect(),
            notes: Notes::new(scenario.name()),
            readings,
            hooks: Vec::new(),
            missing_peer: missing_peer(common),
            _reservation: reservation,
        };
        simulation.warnings.extend(weather.warnings().chain(unread));
        simulation.warnings.extend(population.warnings().chain(common.network.warnings()));
        if options.verify {
            CheckPlan::all::<A>(scenario).try_for_each(|plan| simulation.add_check(plan?))?;
        }
        if no_feeder
            .is_some_and(|sites| common.record.feeder || sites.is_selected(&simulation.probe))
        {
            let warning = "a check or `record.feeder` asks for the feeder's values, but there is \
                           no `feeder.file`";
            simulation.warnings.push(warning.to_owned());
        }
        Ok(simulation)
    }
}

/// Districts whose homes fit in a core's own cache, and that share no router if that is possible.
/// A feeder's solver, and another program, need all homes at one instant.
fn partition(common: &Common, homes: HostRange) -> Partition {
    const SIZE: u32 = 500;
    let is_whole = common.feeder.file.is_some()
        || !common.participants.is_empty()
        || !common.helics.is_empty();
    let size = match common.network.homes_per_router {
        _ if is_whole => u32::MAX,
        per_router if (1..=4 * SIZE).contains(&per_router) => SIZE.next_multiple_of(per_router),
        _ => SIZE,
    };
    Partition::new(homes, size)
}

/// Why the scenario cannot run by itself, if it names other programs.
fn missing_peer(common: &Common) -> Option<RunError> {
    if common.helics.is_empty() {
        return common.participants.keys().next().cloned().map(RunError::Unattended);
    }
    let problem = "the scenario has a `[helics]` table, but a federation runs only once";
    Some(io::Error::other(Diagnostic::new(problem).help("use `gridwitness run`")).into())
}

/// Refuses a population that is empty, or too large, before any home is drawn.
fn check_homes(common: &Common, population: &Population) -> Result<(), Invalid> {
    let is_small = (0.0..=NUDGE_LIMIT).contains(&common.nudge.0);
    let problem = format!("must be from 0 to {NUDGE_LIMIT} K");
    Invalid::unless(is_small, "nudge", &problem, "try \"0.001 K\"")?;
    Invalid::unless(
        population.groups().all(|name| !name.trim().is_empty()),
        "homes",
        "has a group with no name",
        "name it, as in [homes.suburb]",
    )?;
    if let Some((name, _)) = common.homes.iter().max_by_key(|(_, group)| group.count) {
        let problem = format!("takes the scenario past the limit of {HOME_LIMIT} homes");
        Invalid::unless(population.count() <= HOME_LIMIT, "count", &problem, "simulate fewer")
            .map_err(|invalid| invalid.under(name).under("homes"))?;
    }
    Invalid::unless(
        population.count() > 0,
        "homes",
        "has no home in it",
        "add a group: [homes.suburb] with count = 30",
    )
}

/// The tree's own nodes and links need no limit, since there are only a few for each home.
fn check_network(common: &Common) -> Result<(), Invalid> {
    let (nodes, links) = (common.network.nodes.len(), common.network.links.len());
    [("network.nodes", nodes), ("network.links", links)].into_iter().try_for_each(|(key, count)| {
        let problem = format!("has {count} entries, past the limit of {NAMED_LIMIT}");
        let help = "let the tree and `network.attach` join the homes";
        Invalid::unless(count <= NAMED_LIMIT, key, &problem, help)
    })
}

/// Refuses a run that is too long, before anything is allocated for it.
fn check_times(common: &Common, period: Duration) -> Result<(), Invalid> {
    let duration = common.duration;
    let problem = format!("must be above zero and at most {DURATION_LIMIT}");
    Invalid::unless(
        duration > Duration::ZERO && duration <= DURATION_LIMIT,
        "duration",
        &problem,
        "try \"24h\"",
    )?;
    let problem = format!("holds more than {STEP_LIMIT} rounds of {period}");
    Invalid::unless(
        period * STEP_LIMIT >= duration,
        "duration",
        &problem,
        "shorten it, or lengthen the round",
    )?;
    Invalid::unless(
        common.warmup < duration && common.warmup.as_nanos().is_multiple_of(period.as_nanos()),
        "warmup",
        &format!("must be a whole number of rounds of {period}, and shorter than the run"),
        "`duration` includes it",
    )?;
    Invalid::unless(
        common.record.interval.is_none_or(|interval| interval * STEP_LIMIT >= duration),
        "record.interval",
        &format!("must be above zero, and fit at most {STEP_LIMIT} times into the run"),
        "lengthen it",
    )
}

/// Not an error, since a scenario is often cut short with `--set`; but never silent.
fn idle_faults(common: &Common) -> impl Iterator<Item = String> {
    let duration = common.duration;
    let idle = common.faults.iter().filter(move |(_, fault)| fault.from >= duration);
    idle.map(move |(name, fault)| {
        format!("the fault `{name}` never acts: it begins {} into a run of {duration}", fault.from)
    })
}

/// Applies `fault` if it is a blackout. The network has checked its times and its names.
fn black_out(homes: &mut Homes, fault: &FaultSettings, hosts: &Hosts) -> Result<(), Invalid> {
    if fault.kind != Some(FaultKind::Blackout) {
        return Ok(());
    }
    let until = fault.until.map_or(SimTime::NEVER, |until| SimTime::ZERO + until);
    let (during, all) = (SimTime::ZERO + fault.from..until, homes.hosts());
    match (&fault.branch, &fault.homes) {
        (Some(_), Some(_)) => Err(Invalid::new("branch", "is beside `homes`", "keep one of them")),
        (Some(branch), None) => homes.open_branch(branch, during).map_err(|it| it.under("branch")),
        (None, None) => {
            homes.black_out(all, during);
            Ok(())
        }
        (None, Some(names)) => names.iter().try_for_each(|name| {
            let named = hosts.select(name).filter(|it| it.is_empty() || all.contains(it.first()));
            let problem = || format!("has `{name}`, which is neither a group nor a home");
            let named = named.ok_or_else(|| Invalid::new("homes", problem(), "leave it out"))?;
            homes.black_out(named, during.clone());
            Ok(())
        }),
    }
}

fn network<M: Message>(
    common: &Common,
    hosts: &Hosts,
    homes: HostRange,
    messages: &'static [&'static str],
    seed: Key,
) -> Result<Carrier<M>, Invalid> {
    let mut network = Carrier::new(&common.network, hosts, homes, seed)
        .map_err(|invalid| invalid.under("network"))?;
    network.set_forger(forgery::forge);
    for (name, fault) in &common.faults {
        network
            .add_fault(name, fault, hosts, messages)
            .and_then(|()| forgery::check::<M>(fault, messages))
            .map_err(|invalid| invalid.under(name).under("faults"))?;
    }
    Ok(network)
}
