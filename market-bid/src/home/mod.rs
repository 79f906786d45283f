//! The homes' side of the market: three modules beside those of the house.
//!
//! ```text
//!               turned_on              outbox
//! UnitInterface ---------> Bidder -----------> ControllerInterface <-> Port
//!               <---------   |    <-----------
//!           SetpointChange   |     replies, Sent
//!                       Controller
//! ```

mod bidder;
mod interface;
mod outbox;
mod unit;

use gridwitness_middleware::{Directory, Port, UnknownName};
use gridwitness_power_sim::engine::{Attribute, Engine, Events};
use gridwitness_power_sim::{ComfortRange, Homes, Mode, Operation};
use gridwitness_sim_core::observe::{Fields, Probe};
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{HostId, PerHost};

use crate::rounds::Rounds;
use crate::{AUCTION, AuctionHouse, Controller, Input, MarketMessage, PRICES, Settings};
use bidder::Bidder;
use interface::ControllerInterface;
use outbox::Outboxes;
use unit::UnitInterface;

/// What the modules of the homes share.
#[derive(Debug)]
#[doc(hidden)]
pub struct Neighbourhood {
    homes: Homes,
    port: Port<MarketMessage>,
    rounds: Rounds,
    units: PerHost<UnitState>,
    /// Raised by the unit as a round starts, and lowered by the bidder.
    turned_on: Attribute<bool>,
    /// The controller's input of this instant.
    inputs: Vec<(HostId, Input)>,
    /// Wakes the bidder for a home that has something in `inputs`.
    has_reply: Attribute<()>,
    outbox: Outboxes,
    sent: Events<Sent>,
    setpoint_changes: Events<SetpointChange>,
    retries: u64,
}

/// A home's unit as the present round began.
#[derive(Clone, Copy, Debug)]
struct UnitState {
    range: ComfortRange,
    /// What the home bids for, and what its unit would run.
    mode: Mode,
    operation: Operation,
    running: Power,
}

/// The interface's word to the bidder that a bid has left.
#[derive(Clone, Copy, Debug, Fields)]
struct Sent {
    round: u32,
    attempt: u16,
}

#[derive(Clone, Copy, Debug, Fields)]
struct SetpointChange {
    round: u32,
    celsius: f64,
    heating: bool,
    /// Whether the unit is told to run or to rest. With neither, it follows the setpoint.
    run: bool,
    rest: bool,
}

impl Neighbourhood {
    /// Puts `homes` on a tick engine under `controller`; with none, they take no part in the market.
    /// No award takes a home out of its place in `ranges`.
    pub fn wire(
        homes: Homes,
        controller: Option<Box<dyn Controller>>,
        ranges: &PerHost<ComfortRange>,
        auction: &AuctionHouse,
        settings: &Settings,
        directory: &mut Directory,
        probe: &mut Probe,
    ) -> Result<Engine<Self>, UnknownName> {
        let hosts = homes.hosts();
        if controller.is_some() {
            directory.subscribe(PRICES, hosts)?;
        }
        let mut modules = homes.modules();
        modules.push(Box::new(UnitInterface::new(controller.is_some())));
        let (server, price_cap) = (directory.endpoint(AUCTION)?, settings.market.price_cap);
        modules.push(Box::new(ControllerInterface::new(hosts, server, price_cap)));
        modules.push(Box::new(Bidder::new(hosts, controller, auction.meter())));
        let shared = Self {
            homes,
            port: ControllerInterface::port(probe),
            rounds: Rounds::of(&settings.market),
            units: PerHost::from_fn(hosts, |home| UnitState {
                range: ranges[home],
                mode: Mode::Cooling,
                operation: Operation::Cooling,
                running: Power(0.0),
            }),
            turned_on: Attribute::new(PerHost::filled(hosts, false)),
            inputs: Vec::new(),
            has_reply: Attribute::new(PerHost::filled(hosts, ())),
            outbox: Outboxes::new(hosts),
            sent: Events::new("Sent"),
            setpoint_changes: Events::new("SetpointChange"),
            retries: 0,
        };
        Ok(Engine::new(hosts, shared, modules, probe))
    }

    /// How many bids were not a home's first of their round, since this was last asked.
    pub fn take_retries(&mut self) -> u64 {
        std::mem::take(&mut self.retries)
    }
}

impl AsRef<Homes> for Neighbourhood {
    #[inline]
    fn as_ref(&self) -> &Homes {
        &self.homes
    }
}

impl AsMut<Homes> for Neighbourhood {
    #[inline]
    fn as_mut(&mut self) -> &mut Homes {
        &mut self.homes
    }
}

impl AsMut<Port<MarketMessage>> for Neighbourhood {
    #[inline]
    fn as_mut(&mut self) -> &mut Port<MarketMessage> {
        &mut self.port
    }
}
