//! Any protocol: a scenario declares its roles and messages, and other programs play them.

mod actions;
mod agenda;
mod exchange;
mod federate;
mod frames;
mod message;
mod roster;
mod settings;
mod sites;

use std::sync::Arc;
use std::{fmt, io};

use gridwitness_middleware::Federate;
use gridwitness_power_sim::Homes;
use gridwitness_power_sim::engine::Tick;
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::{Duration, Invalid, SimTime};
use gridwitness_verifier::specification::Specification;
use indexmap::IndexMap;
use serde::Serialize;

use crate::cosim::{Peers, Registration};
use crate::scenario::{Role, Scenario, Scope};
use crate::simulation::CheckPlan;
use crate::simulation::application::{Application, DefaultCheck, Names, Results, Setup};
use exchange::Exchange;
use federate::Progress;
use message::{AgentMessage, NameList, name_list};
use roster::Roster;
use settings::Settings;
use sites::Sites;

const PLAYER: Role = Role { name: "agents", scope: Scope::Agents };

/// The homes, and an agent at each home and server that has a role.
pub struct Agents {
    period: Duration,
    messages: NameList,
    /// The bytes of each.
    sizes: Vec<u32>,
    roster: Roster,
    sites: Sites,
    progress: Progress,
    exchange: Exchange,
}

impl Registration<Agents> {
    /// The application whose agents join as participants.
    pub fn agents() -> Self {
        let wire = |scenario: &Scenario<Settings>, homes, setup: Setup<'_>, peers: &Peers| {
            // A check that cannot be read is reported when it is added.
            let checks = Vec::from_iter(CheckPlan::all::<Agents>(scenario).flatten());
            let mut agents = Agents::new(&scenario.application, homes, &checks, setup)?;
            for participant in peers.participants.iter().filter(|it| it.plays(PLAYER)) {
                agents.roster.admit(participant.clone(), agents.messages)?;
            }
            Ok(agents)
        };
        Self { wire: Arc::new(wire), ..Self::new(PLAYER.name) }
    }
}

impl Agents {
    /// With sites that have the fields that `checks` read, and no participant yet.
    fn new(
        settings: &Settings,
        homes: Homes,
        checks: &[CheckPlan],
        setup: Setup<'_>,
    ) -> Result<Self, Invalid> {
        let (protocol, messages) = (&settings.agents, Self::names(settings).messages);
        let roster = Roster::new(protocol, setup.population, homes.hosts(), setup.directory)?;
        Ok(Self {
            period: protocol.period,
            messages,
            sizes: protocol.sizes(),
            progress: Progress::new(homes, &roster, protocol.period, setup.probe),
            sites: Sites::expose(&roster, messages, checks, setup.probe),
            exchange: Exchange::new(roster.hosts.all().len()),
            roster,
        })
    }
}

/// How many agents had each role.
#[derive(Serialize)]
pub struct AgentCounts {
    agents: IndexMap<String, usize>,
}

impl fmt::Display for AgentCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts =
            Vec::from_iter(self.agents.iter().map(|(role, count)| format!("{count} {role}")));
        write!(f, "agents   {}", counts.join(", "))
    }
}

impl Application for Agents {
    type Settings = Settings;
    type Message = AgentMessage;
    type Summary = AgentCounts;

    const SERVERS: &[&str] = &[];
    const CHECK: DefaultCheck = DefaultCheck::NONE;
    const ROLES: &[Role] = &[PLAYER];

    fn period(Settings { agents }: &Settings) -> Result<Duration, Invalid> {
        agents.check().map(|()| agents.period).map_err(|invalid| invalid.under("agents"))
    }

    fn names(Settings { agents }: &Settings) -> Names {
        let servers = agents.servers().into_iter().map(|(name, _)| name);
        Names { messages: name_list(agents.message_names()), servers: name_list(servers) }
    }

    fn mapping(
        settings: &Settings,
        specification: &Specification,
        instance: Option<&[String]>,
    ) -> Option<Result<String, Invalid>> {
        Some(sites::mapping(&settings.agents, specification, instance))
    }

    fn wire(settings: &Settings, homes: Homes, setup: Setup<'_>) -> Result<Self, Invalid> {
        Self::new(settings, homes, &[], setup)
    }

    fn check_can_run(&self) -> Result<(), Invalid> {
        self.roster.check_is_played()
    }

    fn federates(&mut self) -> Vec<&mut dyn Federate<AgentMessage>> {
        vec![self]
    }

    fn homes(&self) -> &Homes {
        self.progress.engine.shared().as_ref()
    }

    fn homes_mut(&mut self) -> &mut Homes {
        self.progress.engine.shared_mut().as_mut()
    }

    fn intervene(
        &mut self,
        now: SimTime,
        probe: &mut Probe,
        change: impl FnOnce(&mut Homes, &mut Tick<'_>),
    ) -> bool {
        self.progress.engine.intervene(now, probe, |houses, tick| change(houses.as_mut(), tick));
        true
    }

    fn finish(&mut self, _: &mut Results<'_>) -> io::Result<AgentCounts> {
        let mut agents =
            IndexMap::from_iter(self.roster.roles.iter().map(|role| (role.clone(), 0)));
        self.roster
            .agents()
            .filter_map(|host| self.roster.role(host))
            .for_each(|role| agents[role] += 1);
        Ok(AgentCounts { agents })
    }
}
