use gridwitness_power_sim::{Availability, Mode};
use gridwitness_sim_core::quantity::Temperature;

use super::curve::RampSide;
use super::*;

const MARKET: Quote = Quote { price: 0.5, mean: 0.5, deviation: 0.125 };
const DEAR: Quote = Quote { price: 0.625, ..MARKET };
const WAIT: Policy = Policy {
    response_timeout: Duration::from_secs(30),
    attempts: 2,
    on_timeout: OnTimeout::Wait,
    without_reply: WithoutReply::Keep,
};

/// A round starts with the home a kelvin below its base setpoint of 24 °C.
fn start(round: u32, mode: Mode) -> Input {
    let comfort = Comfort { mode, base: Temperature(24.0) };
    Input::round_start(round, comfort, Temperature(23.0), Power(3e3))
}

fn strategy(dispatch: Dispatch, predictive: bool) -> Strategy {
    let half = RampSide { range: 2.0, slope: 2.0 };
    Strategy { ramp: Ramp { low: half, high: half }, dispatch, predictive }
}

/// The offer of a cooling home with a deadband of 1 K, whose fan adds 300 W.
fn offer(strategy: Strategy, offset: f64, running: bool, availability: Availability) -> Offer {
    let start = Input::RoundStart {
        round: 0,
        air: Temperature(24.0 + offset),
        mode: Mode::Cooling,
        base: Temperature(24.0),
        deadband: TemperatureDifference(1.0),
        demand: Power(3e3),
        power: Power(3.3e3),
        availability,
        running,
        turned_on: false,
    };
    strategy.offer(&start, MARKET, 1.0)
}

/// What a home does with these inputs, at the given seconds.
fn conduct(policy: Policy, inputs: &[(u64, Input)]) -> Vec<String> {
    let mut bidder = Bidder::new(strategy(Dispatch::Setpoint, false), policy, MARKET);
    let mut done = Vec::new();
    for &(second, input) in inputs {
        bidder.handle(SimTime::ZERO + Duration::from_secs(second), &input, 1.0, |action| {
            done.push(match action {
                Action::Bid { order, .. } => format!("bid {}", order.price),
                Action::SetSetpoint { setpoint, .. } => format!("set {}", setpoint.0),
                Action::Dispatch { .. } => "dispatch".to_owned(),
                Action::Command { .. } => unreachable!("the ramp commands no device"),
                Action::SetTimer(_) => "timer".to_owned(),
            })
        });
    }
    done
}

/// The verbs of what a home does after bidding for round 1 at second 0.
fn verbs(on_timeout: OnTimeout, inputs: &[(u64, Input)]) -> String {
    let inputs = [&[(0, start(1, Mode::Cooling))], inputs].concat();
    let done = conduct(Policy { on_timeout, ..WAIT }, &inputs);
    Vec::from_iter(done.iter().filter_map(|action| action.split(' ').next())).join(" ")
}

#[test]
fn the_four_answers_to_a_late_reply() {
    let (reply, timer) = (Input::reply(1, MARKET), Input::Timer);
    assert_eq!(verbs(OnTimeout::Wait, &[(55, reply)]), "bid set");
    assert_eq!(verbs(OnTimeout::Rebid, &[(30, reply)]), "bid set");
    assert_eq!(verbs(OnTimeout::Rebid, &[(55, reply), (56, reply)]), "bid bid set");
    let twice = "bid timer bid timer set";
    assert_eq!(verbs(OnTimeout::Resend, &[(30, timer), (55, reply), (60, timer)]), twice);
    assert_eq!(verbs(OnTimeout::Retry, &[(30, timer), (60, timer), (61, reply)]), twice);
}

#[test]
fn stale_and_repeated_replies_are_passed_over() {
    let reply = |round| Input::reply(round, MARKET);
    assert_eq!(verbs(OnTimeout::Wait, &[(5, reply(0))]), "bid");
    assert_eq!(verbs(OnTimeout::Wait, &[(10, reply(1)), (11, reply(1))]), "bid set");
}

#[test]
fn heating_mirrors_cooling() {
    let round = |mode| [(0, start(0, mode)), (10, Input::reply(0, DEAR))];
    assert_eq!(conduct(WAIT, &round(Mode::Cooling)), ["bid 0.375", "set 25"]);
    assert_eq!(conduct(WAIT, &round(Mode::Heating)), ["bid 0.625", "set 23"]);
}

#[test]
fn without_a_reply_a_home_keeps_its_setpoint_or_returns_to_its_base() {
    let [first, second, third] = [0, 1, 2].map(|round| start(round, Mode::Cooling));
    let inputs = [(0, first), (10, Input::reply(0, DEAR)), (300, second), (600, third)];
    let base = Policy { without_reply: WithoutReply::Base, ..WAIT };
    assert_eq!(conduct(WAIT, &inputs)[1..], ["set 25", "bid 0.375", "bid 0.375"]);
    assert_eq!(conduct(base, &inputs)[1..], ["set 25", "bid 0.375", "set 24", "bid 0.375"]);

    let gives_up = [&inputs[..3], &[(330, Input::Timer), (360, Input::Timer)]].concat();
    let last = |policy| conduct(Policy { on_timeout: OnTimeout::Retry, ..policy }, &gives_up).pop();
    assert_eq!([last(WAIT).unwrap(), last(base).unwrap()], ["set 25", "set 24"]);
}

#[test]
fn a_bid_for_an_award_has_the_fan_in_it_and_says_what_the_unit_can_do() {
    let bid = |predictive, running, availability| {
        let order = offer(strategy(Dispatch::Award, predictive), 1.0, running, availability).order;
        (order.price, order.quantity)
    };
    assert_eq!(bid(false, true, Availability::Flexible), (0.625, 3.3e3));
    assert_eq!(bid(true, true, Availability::Flexible), (0.6875, 3.3e3));
    assert_eq!(bid(true, false, Availability::Flexible), (0.5625, 3.3e3));
    assert_eq!(bid(true, false, Availability::MustRun), (1.0, 3.3e3));
    assert_eq!(bid(true, true, Availability::MustRest), (0.0, 0.0));
}

#[test]
fn a_unit_runs_if_it_won_most_of_its_bid_or_cannot_stop() {
    let strategy = strategy(Dispatch::Award, true);
    let runs = |running, availability, watts| {
        let offer = offer(strategy, 1.0, running, availability);
        match strategy.answer(0, offer, DEAR, Some(Power(watts)), 1.0) {
            Action::Dispatch { setpoint: Temperature(25.0), run, .. } => run,
            other => panic!("{other:?}"),
        }
    };
    let flexible = [0.0, 1e3, 3.3e3].map(|watts| runs(true, Availability::Flexible, watts));
    assert_eq!(flexible, [false, false, true]);
    assert!(runs(true, Availability::MustRun, 0.0) && !runs(false, Availability::MustRun, 0.0));
}

#[test]
fn a_predictive_ramp_bids_the_ends_early_and_moves_half_a_deadband_further() {
    let prices = |predictive| {
        [(1.75, false), (1.75, true), (-1.75, false), (-1.75, true)].map(|(offset, running)| {
            let strategy = strategy(Dispatch::Setpoint, predictive);
            offer(strategy, offset, running, Availability::Flexible).order.price
        })
    };
    assert_eq!(prices(false), [0.71875, 0.71875, 0.28125, 0.28125]);
    assert_eq!(prices(true), [1.0, 0.71875, 0.28125, 0.0]);

    let strategy = strategy(Dispatch::Setpoint, true);
    let moves = [1.5, 0.5].map(|offset| {
        let offer = offer(strategy, offset, false, Availability::Flexible);
        strategy.answer(0, offer, DEAR, Some(Power(0.0)), 1.0)
    });
    let to = |celsius| Action::SetSetpoint { round: 0, setpoint: Temperature(celsius) };
    assert_eq!(moves, [to(24.5), to(25.5)]);
}
