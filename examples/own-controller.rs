//! The whole command line, with one more controller for the market. Its homes stop buying comfort
//! once their bill has reached a budget.
//!
//!     cargo run --example own-controller -- run --set controller.name=budget \
//!         --set controller.parameters.budget=2

use std::process::ExitCode;

use gridwitness::market_bid::{Action, Controller, Input, Order, RampController};
use gridwitness::prelude::*;
use gridwitness::sim_core::Failure;
use gridwitness::{MarketBid, Program, Registration};

/// The keys of `[controller.parameters]`.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Parameters {
    /// What a home means to spend.
    budget: f64,
}

/// The built-in controller, but a home that is over its budget bids only when it must run.
struct Budget {
    ramp: RampController,
    bill: Reading,
    budget: f64,
}

impl Controller for Budget {
    fn react(
        &mut self,
        now: SimTime,
        inputs: &[(HostId, Input)],
        actions: &mut Vec<(HostId, Action)>,
    ) -> Result<(), Failure> {
        self.ramp.react(now, inputs, actions)?;
        for (home, action) in actions {
            if let Action::Bid { order: Order { price, .. }, .. } = action
                && self.bill.at(*home) > Some(self.budget)
                && *price < 1.0
            {
                *price = 0.0;
            }
        }
        Ok(())
    }
}

fn market() -> Registration<MarketBid> {
    Registration::market_bid().with_controller("budget", |own: Parameters, ramp, setup| {
        Ok(Budget { ramp, bill: setup.reading("bill"), budget: own.budget })
    })
}

fn main() -> ExitCode {
    Program::default().with(market()).main()
}

#[test]
fn a_budget_lowers_the_bills_and_its_keys_are_checked() {
    let run = |setting: &str| -> Result<_, gridwitness::StudyError> {
        let settings = ["controller.name=budget", "homes.suburb.count=5", setting];
        let scenario = Scenario::load("market-bid", &settings.map(String::from))?;
        let venue = gridwitness::cosim::Venue::new(market(), 0, |_| {});
        Ok(venue.simulation(&scenario, &RunOptions::default())?.run(None, |_| {})?)
    };
    let bill = |setting| run(setting).unwrap().application.market.mean_bill;
    assert!(bill("controller.parameters.budget=0") < bill("controller.parameters.budget=99"));
    let error = run("controller.parameters.budgte=1").unwrap_err().to_string();
    assert!(error.contains("did you mean `budget`?"), "{error}");
}
