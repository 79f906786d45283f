//! A replaced controller is checked unchanged.

use gridwitness::market_bid::{Action, Controller, Input, Order};
use gridwitness::sim_core::quantity::Temperature;
use gridwitness::sim_core::{Failure, HostId, SimTime};
use gridwitness::{MarketBid, Participants, RunError, RunOptions, Simulation};

use crate::{Summary, scenario, violations};

struct Scripted(fn(Input) -> Vec<Action>);

impl Controller for Scripted {
    fn react(
        &mut self,
        _: SimTime,
        inputs: &[(HostId, Input)],
        actions: &mut Vec<(HostId, Action)>,
    ) -> Result<(), Failure> {
        for &(home, input) in inputs {
            actions.extend(self.0(input).into_iter().map(|action| (home, action)));
        }
        Ok(())
    }
}

fn run(script: fn(Input) -> Vec<Action>) -> Result<Summary, RunError> {
    run_with(script, "duration=1h", &RunOptions::default())
}

fn run_with(
    script: fn(Input) -> Vec<Action>,
    duration: &str,
    options: &RunOptions,
) -> Result<Summary, RunError> {
    let scenario = scenario("market-bid", &[duration]);
    let simulation = Simulation::wired_by(&scenario, options, |settings, homes, setup| {
        let mut participants = Participants::built_in(settings, &homes, &setup)?;
        participants.controller = Some(Box::new(Scripted(script)));
        MarketBid::new(settings, homes, participants, setup)
    });
    simulation.unwrap().run(None, |_| {})
}

fn correct(input: Input) -> Vec<Action> {
    match input {
        Input::RoundStart { round, demand, .. } => {
            vec![Action::Bid { round, order: Order { price: 0.1, quantity: demand.0 } }]
        }
        Input::Reply { round, .. } => {
            vec![Action::SetSetpoint { round, setpoint: Temperature(24.0) }]
        }
        _ => vec![],
    }
}

#[test]
fn a_correct_controller_holds() {
    assert_eq!(run(correct).unwrap().checks[0].held, 360);
}

#[test]
fn a_run_that_fails_late_says_the_same_on_two_threads() {
    let script = |input| match input {
        Input::Reply { round: round @ 250, .. } => {
            vec![Action::SetSetpoint { round, setpoint: Temperature(f64::NAN) }]
        }
        _ => correct(input),
    };
    let [one, two] = [1, 2].map(|threads| {
        let options = RunOptions::default().with_threads(threads);
        run_with(script, "duration=24h", &options).unwrap_err().to_string()
    });
    assert!(one.contains("failed at 20:50") && one == two, "{one}\n{two}");
}

#[test]
fn two_bids_at_one_instant_are_both_sent() {
    let summary = run(|input| {
        correct(input).repeat(if matches!(input, Input::RoundStart { .. }) { 2 } else { 1 })
    })
    .unwrap();
    assert_eq!(violations(&summary), ["360 × receive Bid ← send Bid"]);
    assert_eq!((summary.network.sent, summary.application.market.retries), (3 * 360, 360));
}

#[test]
fn an_endless_instant_ends_the_run_and_names_the_module() {
    let error = run(|_| vec![Action::SetTimer(SimTime::ZERO)]).unwrap_err().to_string();
    assert!(
        error.contains("`homes` failed at 00:00:00") && error.contains("Bidder::sync"),
        "{error}"
    );
}

#[test]
fn a_bid_that_is_not_a_number_ends_the_run() {
    let error =
        run(|_| vec![Action::Bid { round: 0, order: Order { price: f64::NAN, quantity: 1.0 } }])
            .unwrap_err();
    assert!(error.to_string().contains("the controller asked for Bid"), "{error}");
}

#[test]
fn a_controller_that_skips_rounds_is_violated() {
    let idle = |input| match input {
        Input::RoundStart { round, .. } if round % 4 > 0 => Vec::new(),
        other => correct(other),
    };
    let check = &run(idle).unwrap().checks[0];
    assert_eq!((check.held, check.violated), (3 * 30, 9 * 30));
}
