//! Ready-made hosts, for an application that has one module at home and one at its server.

use gridwitness_middleware::{Message, Port};
use gridwitness_power_sim::Homes;
use gridwitness_power_sim::engine::{Engine, Module};
use gridwitness_sim_core::HostId;
use gridwitness_sim_core::observe::Probe;

use super::Simulator;

/// What a module works on: its port, and the `state` of its hosts.
#[derive(Debug)]
#[non_exhaustive]
pub struct Station<M, T> {
    /// Where it sends and polls.
    pub port: Port<M>,
    /// The [`Homes`], or whatever a server keeps for the application to read.
    pub state: T,
}

impl<M: Message> Simulator<Station<M, Homes>> {
    /// Runs `module` in every one of `homes`, after the modules of the house.
    #[track_caller]
    pub fn homes(
        homes: Homes,
        module: impl Module<Station<M, Homes>> + 'static,
        probe: &mut Probe,
    ) -> Self {
        let (hosts, mut modules) = (homes.hosts(), homes.modules());
        let station = Station { port: Port::new(module.name(), probe), state: homes };
        modules.push(Box::new(module));
        Self::new("homes", Engine::new(hosts, station, modules, probe))
    }
}

impl<M: Message, T> Simulator<Station<M, T>> {
    /// Runs `module` alone at `host`.
    #[track_caller]
    pub fn server(
        host: HostId,
        state: T,
        module: impl Module<Station<M, T>> + 'static,
        probe: &mut Probe,
    ) -> Self {
        let (name, station) =
            (module.name(), Station { port: Port::new(module.name(), probe), state });
        Self::new(name, Engine::new(host.into(), station, vec![Box::new(module)], probe))
    }
}

impl<M, T> AsMut<Port<M>> for Station<M, T> {
    fn as_mut(&mut self) -> &mut Port<M> {
        &mut self.port
    }
}

impl<M> AsRef<Homes> for Station<M, Homes> {
    fn as_ref(&self) -> &Homes {
        &self.state
    }
}

impl<M> AsMut<Homes> for Station<M, Homes> {
    fn as_mut(&mut self) -> &mut Homes {
        &mut self.state
    }
}
