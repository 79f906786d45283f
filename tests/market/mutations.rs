//! Faults planted in the application, each of which the unchanged diagram and mapping must catch.

use gridwitness::hunt::{Finding, Needs};
use gridwitness::market_bid::{
    Action, Auctioneer, Bid, Conditions, Controller, Input, Outcome, Reply, Settings,
};
use gridwitness::output::Folder;
use gridwitness::sim_core::quantity::Temperature;
use gridwitness::sim_core::{Duration, Failure, HostId, SimTime};
use gridwitness::verifier::Verdict;
use gridwitness::{MarketBid, Participants, RunOptions, Scenario, Simulation, Study, StudyError};

use crate::{Summary, scenario, violations};

/// Every fault is planted in the dealings of this home, in this round or about it.
const HOME: HostId = HostId(0);
const NEIGHBOUR: HostId = HostId(1);
const ROUND: u32 = 1;

/// Three homes for four rounds, too cool for any unit to turn on, whose replies come in order.
const SMALL: [&str; 5] = [
    "homes.suburb.count=3",
    "duration=20min",
    "homes.suburb.setpoint=35 degC",
    "homes.suburb.air_temperature=25 degC",
    "network.access.jitter=0s",
];

type Actions = Vec<(HostId, Action)>;

#[derive(Clone, Copy)]
enum Mutation {
    None,
    /// Edits the home's answer to an input of the round.
    Controller(fn(Input, &mut Actions)),
    /// Edits the auction's answer to the home's bid of the round.
    OnBid(fn(&mut Vec<Reply>, Reply)),
    /// Edits the replies of the round's clearing.
    OnClearing(fn(&mut Vec<Reply>, Reply)),
    Setting(&'static [&'static str]),
}

struct Mutant {
    name: &'static str,
    mutation: Mutation,
    /// The message that must be late for the fault to show, and by how much.
    delay: Option<(&'static str, &'static str)>,
    caught_as: &'static [&'static str],
}

fn adjust(round: u32) -> (HostId, Action) {
    (HOME, Action::SetSetpoint { round, setpoint: Temperature(35.0) })
}

fn on_reply(input: Input, edit: impl FnOnce()) {
    matches!(input, Input::Reply { .. }).then(edit);
}

fn on_start(input: Input, edit: impl FnOnce()) {
    matches!(input, Input::RoundStart { .. }).then(edit);
}

const MUTANTS: &[Mutant] = &[
    Mutant {
        name: "skipped adjustment",
        mutation: Mutation::Controller(|input, actions| on_reply(input, || actions.clear())),
        delay: None,
        caught_as: &["1 × send adjustThermostat ← nothing"],
    },
    Mutant {
        name: "double adjustment",
        mutation: Mutation::Controller(|input, actions| {
            on_reply(input, || actions.push(adjust(ROUND)))
        }),
        delay: None,
        caught_as: &["1 × receive adjustThermostat ← send adjustThermostat"],
    },
    Mutant {
        name: "adjustment before the bid",
        mutation: Mutation::Controller(|input, actions| {
            on_start(input, || actions.push(adjust(ROUND)))
        }),
        delay: None,
        caught_as: &["1 × send Bid, send turnedOn ← send adjustThermostat"],
    },
    Mutant {
        name: "the neighbour's thermostat is adjusted",
        mutation: Mutation::Controller(|input, actions| {
            on_reply(input, || actions[0].0 = NEIGHBOUR)
        }),
        delay: None,
        caught_as: &[
            "1 × receive BidRsp ← send adjustThermostat",
            "1 × send adjustThermostat ← nothing",
        ],
    },
    Mutant {
        name: "double bid",
        mutation: Mutation::Controller(|input, actions| {
            on_start(input, || actions.push(actions[0]))
        }),
        delay: None,
        caught_as: &["1 × receive Bid ← send Bid"],
    },
    Mutant {
        name: "stale round applied",
        mutation: Mutation::Controller(|input, actions| {
            // The built-in controller does nothing with a reply whose round is over.
            if actions.is_empty() {
                on_reply(input, || actions.push(adjust(ROUND + 1)));
            }
        }),
        delay: Some(("BidRsp", "295s")),
        caught_as: &["1 × receive BidRsp ← nothing", "1 × send BidRsp ← send adjustThermostat"],
    },
    Mutant {
        name: "a late reply is taken for a lost round",
        mutation: Mutation::Setting(&["controller.on_timeout=rebid"]),
        delay: Some(("BidRsp", "45s")),
        caught_as: &["1 × send adjustThermostat ← send Bid"],
    },
    Mutant {
        name: "a bid is resent while its reply is under way",
        mutation: Mutation::Setting(&["controller.on_timeout=resend"]),
        delay: Some(("BidRsp", "45s")),
        caught_as: &["1 × receive BidRsp ← send Bid"],
    },
    Mutant {
        name: "the controller gives up on a late reply",
        mutation: Mutation::Setting(&["controller.on_timeout=retry", "controller.attempts=1"]),
        delay: Some(("BidRsp", "45s")),
        caught_as: &["1 × receive BidRsp ← send adjustThermostat"],
    },
    Mutant {
        name: "no reply",
        mutation: Mutation::OnClearing(|replies, own| replies.retain(|reply| *reply != own)),
        delay: None,
        caught_as: &["1 × send BidRsp ← nothing"],
    },
    Mutant {
        name: "double reply",
        mutation: Mutation::OnClearing(|replies, own| replies.push(own)),
        delay: None,
        caught_as: &["1 × receive BidRsp ← send BidRsp"],
    },
    Mutant {
        name: "reply to the wrong home",
        mutation: Mutation::OnClearing(|replies, _| replies[0].home = Some(NEIGHBOUR)),
        delay: None,
        caught_as: &["1 × receive BidRsp ← send BidRsp", "1 × send BidRsp ← nothing"],
    },
    Mutant {
        name: "reply with the round before",
        mutation: Mutation::OnClearing(|replies, _| replies[0].round -= 1),
        delay: None,
        caught_as: &["1 × send Bid, send turnedOn ← send BidRsp", "1 × send BidRsp ← nothing"],
    },
    Mutant {
        name: "a late bid is ignored",
        mutation: Mutation::OnBid(|replies, _| replies.clear()),
        delay: Some(("Bid", "20s")),
        caught_as: &["1 × send BidRsp ← nothing"],
    },
    Mutant {
        name: "a home is answered before its bid is in",
        mutation: Mutation::OnClearing(|replies, own| {
            if !replies.contains(&own) {
                replies.push(own);
            }
        }),
        delay: Some(("Bid", "20s")),
        caught_as: &["1 × receive Bid ← send BidRsp"],
    },
];

struct MutantController(Box<dyn Controller>, fn(Input, &mut Actions));

impl Controller for MutantController {
    fn react(
        &mut self,
        now: SimTime,
        inputs: &[(HostId, Input)],
        actions: &mut Actions,
    ) -> Result<(), Failure> {
        for &(home, input) in inputs {
            let mut answer = Vec::new();
            self.0.react(now, &[(home, input)], &mut answer)?;
            if let (
                HOME,
                Input::RoundStart { round: ROUND, .. } | Input::Reply { round: ROUND, .. },
            ) = (home, input)
            {
                self.1(input, &mut answer);
            }
            actions.append(&mut answer);
        }
        Ok(())
    }
}

struct MutantAuction(Box<dyn Auctioneer>, Mutation);

impl Auctioneer for MutantAuction {
    fn receive(&mut self, bid: Bid, replies: &mut Vec<Reply>) -> Result<(), Failure> {
        self.0.receive(bid, replies)?;
        if let (Mutation::OnBid(edit), HOME, ROUND, Some(&reply)) =
            (self.1, bid.home, bid.round, replies.last())
        {
            edit(replies, reply);
        }
        Ok(())
    }

    fn clear(
        &mut self,
        round: u32,
        conditions: Conditions,
        replies: &mut Vec<Reply>,
    ) -> Result<Outcome, Failure> {
        let outcome = self.0.clear(round, conditions, replies)?;
        if let (Mutation::OnClearing(edit), ROUND) = (self.1, round) {
            let own = replies.iter().copied().find(|reply| reply.home == Some(HOME));
            edit(replies, own.unwrap_or(Reply::new(Some(HOME), round, 0, outcome.quote)));
        }
        Ok(outcome)
    }
}

fn run(mutation: Mutation, delay: Option<(&str, &str)>) -> Summary {
    let fault = delay.map(|(message, by)| {
        let window = r#"homes = ["suburb-0"], from = "5min", until = "5min 15s""#;
        format!(r#"faults.late={{ kind = "delay", message = "{message}", by = "{by}", {window} }}"#)
    });
    let mut overrides = Vec::from(SMALL);
    overrides.extend(fault.as_deref());
    if let Mutation::Setting(settings) = mutation {
        overrides.extend(settings);
    }
    run_planted(mutation, &scenario("market-bid", &overrides))
}

fn planted(
    mutation: Mutation,
    scenario: &Scenario<Settings>,
    options: &RunOptions,
) -> Result<Simulation<MarketBid>, StudyError> {
    Ok(Simulation::wired_by(scenario, options, |settings, homes, setup| {
        let mut participants = Participants::built_in(settings, &homes, &setup)?;
        if let Mutation::Controller(edit) = mutation {
            let sound = participants.controller;
            participants.controller = sound.map(|it| Box::new(MutantController(it, edit)) as _);
        }
        participants.auctioneer = Box::new(MutantAuction(participants.auctioneer, mutation));
        MarketBid::new(settings, homes, participants, setup)
    })?)
}

fn run_planted(mutation: Mutation, scenario: &Scenario<Settings>) -> Summary {
    planted(mutation, scenario, &RunOptions::default()).unwrap().run(None, |_| {}).unwrap()
}

/// The findings of a hunt that is told nothing of the fault, in the default envelope unless `wider`.
fn hunt(mutation: Mutation, wider: Option<&str>) -> Vec<Finding> {
    let mut overrides = Vec::from_iter(SMALL.into_iter().chain(["hunt.runs=10"]).chain(wider));
    if let Mutation::Setting(settings) = mutation {
        overrides.extend(settings);
    }
    let study = Study::new(&RunOptions::default().with_threads(2))
        .built_by(|scenario, options| planted(mutation, scenario, options));
    study.hunt(&scenario("market-bid", &overrides)).unwrap().findings
}

#[test]
fn each_planted_fault_is_caught_as_what_it_is() {
    for Mutant { name, mutation, delay, caught_as } in MUTANTS {
        assert_eq!(violations(&run(*mutation, *delay)), *caught_as, "{name}");
    }
}

#[test]
fn a_fault_that_needs_a_delay_is_not_the_delay_alone() {
    for Mutant { name, mutation, delay, caught_as } in
        MUTANTS.iter().filter(|mutant| mutant.delay.is_some())
    {
        assert_eq!(run(*mutation, None).verdict, Verdict::Held, "{name}");
        assert_ne!(violations(&run(Mutation::None, *delay)), *caught_as, "{name}");
    }
}

#[test]
fn a_hunt_finds_each_fault_that_needs_a_delay() {
    assert_eq!(hunt(Mutation::None, None), []);
    for Mutant { name, mutation, delay, caught_as } in MUTANTS {
        let Some((_, by)) = delay else { continue };
        // A reply can be stale only if it is later than any controller could put up with.
        let wider = (by.parse::<Duration>().unwrap() > Duration::from_secs(150))
            .then_some("hunt.max_delay=5min");
        let excused = wider.map_or(Vec::new(), |_| hunt(Mutation::None, wider));
        let findings = hunt(*mutation, wider);
        let is_planted = |Finding { violation, .. }: &&Finding| {
            let observed = violation.observed.as_deref().unwrap_or("nothing");
            let caught = format!("1 × {} ← {observed}", violation.expected.join(", "));
            caught_as.contains(&caught.as_str())
                && excused.iter().all(|other| other.violation != *violation)
        };
        let found = findings.iter().find(is_planted).unwrap_or_else(|| panic!("{name}"));
        assert_eq!((found.needs, found.size.homes, found.faults.len()), (Needs::AddedFaults, 1, 1));
        let out = tempfile::tempdir().unwrap();
        let mut folder = Folder::create(out.path()).unwrap();
        found.write(&mut folder).and_then(|()| folder.commit()).unwrap();
        let reproducer = scenario(out.path().join(&found.scenario).to_str().unwrap(), &[]);
        assert_eq!(run_planted(*mutation, &reproducer).verdict, Verdict::Violated, "{name}");
    }
}

#[test]
fn two_hundred_fault_free_runs_raise_no_alarm() {
    for seed in 0..200 {
        let overrides = [
            format!("seed={seed}"),
            format!("start=2026-07-21T{:02}:00:00", seed % 24),
            format!("homes.suburb.count={}", 1 + seed % 7),
            format!("market.reply={}", ["unicast", "broadcast"][seed % 2]),
            format!("controller.on_timeout={}", ["wait", "rebid", "resend", "retry"][seed / 2 % 4]),
            format!("network.access.jitter={}", ["0s", "50ms", "4s"][seed % 3]),
            "duration=2h".to_owned(),
        ];
        let summary = crate::run("market-bid", &overrides.each_ref().map(String::as_str));
        let held = summary.checks[0].held;
        assert_eq!(
            (summary.verdict, held),
            (Verdict::Held, u64::from(summary.homes) * 24),
            "{overrides:?}"
        );
    }
}
