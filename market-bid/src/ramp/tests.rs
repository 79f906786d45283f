use gridwitness_power_sim::Mode;

use super::curve::Half;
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

/// What a home does with these inputs, at the given seconds.
fn conduct(policy: Policy, inputs: &[(u64, Input)]) -> Vec<String> {
    let half = Half { range: 2.0, slope: 2.0 };
    let mut bidder = Bidder::new(Ramp { low: half, high: half }, policy, MARKET);
    let mut done = Vec::new();
    for &(second, input) in inputs {
        bidder.handle(SimTime::ZERO + Duration::from_secs(second), input, 1.0, |action| {
            done.push(match action {
                Action::Bid { order, .. } => format!("bid {}", order.price),
                Action::SetSetpoint { setpoint, .. } => format!("set {}", setpoint.0),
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
    let (reply, timer) = (Input::Reply { round: 1, quote: MARKET }, Input::Timer);
    assert_eq!(verbs(OnTimeout::Wait, &[(55, reply)]), "bid set");
    assert_eq!(verbs(OnTimeout::Rebid, &[(30, reply)]), "bid set");
    assert_eq!(verbs(OnTimeout::Rebid, &[(55, reply), (56, reply)]), "bid bid set");
    let twice = "bid timer bid timer set";
    assert_eq!(verbs(OnTimeout::Resend, &[(30, timer), (55, reply), (60, timer)]), twice);
    assert_eq!(verbs(OnTimeout::Retry, &[(30, timer), (60, timer), (61, reply)]), twice);
}

#[test]
fn stale_and_repeated_replies_are_passed_over() {
    let reply = |round| Input::Reply { round, quote: MARKET };
    assert_eq!(verbs(OnTimeout::Wait, &[(5, reply(0))]), "bid");
    assert_eq!(verbs(OnTimeout::Wait, &[(10, reply(1)), (11, reply(1))]), "bid set");
}

#[test]
fn heating_mirrors_cooling() {
    let round = |mode| [(0, start(0, mode)), (10, Input::Reply { round: 0, quote: DEAR })];
    assert_eq!(conduct(WAIT, &round(Mode::Cooling)), ["bid 0.375", "set 25"]);
    assert_eq!(conduct(WAIT, &round(Mode::Heating)), ["bid 0.625", "set 23"]);
}

#[test]
fn without_a_reply_a_home_keeps_its_setpoint_or_returns_to_its_base() {
    let [first, second, third] = [0, 1, 2].map(|round| start(round, Mode::Cooling));
    let inputs =
        [(0, first), (10, Input::Reply { round: 0, quote: DEAR }), (300, second), (600, third)];
    let base = Policy { without_reply: WithoutReply::Base, ..WAIT };
    assert_eq!(conduct(WAIT, &inputs)[1..], ["set 25", "bid 0.375", "bid 0.375"]);
    assert_eq!(conduct(base, &inputs)[1..], ["set 25", "bid 0.375", "set 24", "bid 0.375"]);

    let gives_up = [&inputs[..3], &[(330, Input::Timer), (360, Input::Timer)]].concat();
    let last = |policy| conduct(Policy { on_timeout: OnTimeout::Retry, ..policy }, &gives_up).pop();
    assert_eq!([last(WAIT).unwrap(), last(base).unwrap()], ["set 25", "set 24"]);
}
