//! Scenarios with `--set`, and sweeps with `--vary`.

use gridwitness::market_bid::Settings;
use gridwitness::scenario::Builtin;
use gridwitness::sim_core::Source;
use gridwitness::sweep::{Plan, Sweep};
use gridwitness::{MarketBid, RunOptions, Scenario, Simulation};

use super::{Target, arguments, owned, source, text_of};

/// A scenario of more homes is read, but not built.
const FEW_HOMES: u64 = 100;

pub(super) const SCENARIO: Target = Target {
    name: "scenario",
    read: |_| {
        // The built-ins' files are found from there, without the disk.
        let scenario = Scenario::<Settings>::parse(source("first.toml"), "builtin:", &arguments())?;
        let common = &scenario.common;
        let homes: u64 = common.homes.values().map(|it| u64::from(it.count.unwrap_or(30))).sum();
        let written = scenario.resolved();
        if homes > FEW_HOMES || written.contains("\n[helics") {
            return Ok(());
        }
        Simulation::<MarketBid>::new(
            &scenario,
            &RunOptions::default().with_verify(true).with_threads(1),
        )?;
        let again = Scenario::<Settings>::parse(Source::new("again", &*written), "", &[]);
        assert_eq!(again.unwrap_or_else(|error| panic!("{error}")).resolved(), written);
        Ok(())
    },
    samples: || {
        let mut samples = Vec::from_iter(
            Builtin::Scenario.names().filter(|&it| it != "load-control").map(|name| {
                let lines = Builtin::Scenario
                    .text(name)
                    .unwrap()
                    .lines()
                    .filter(|line| !line.starts_with('#'));
                lines.map(|line| format!("{line}\n")).collect::<String>()
            }),
        );
        samples.extend(owned(&[
            "[homes.a]\x0chomes.a.count=3\nduration=1h 30min\nstart=2026-01-05T06:00:00\nseed=7\n\
             homes.\"b.c\".setpoint={ uniform = [\"70 degF\", \"76 degF\"] }\nmarket.period=2min\n\
             homes.\"b.c\".count=2\n",
            "[homes.a]\ncount = 2\x0cfaults.f.kind=delay\nfaults.f.by=45s\nfaults.f.message=BidRsp\n\
             network.homes_per_router=1\nchecks.c.property=never {price > 2}\nrecord.interval=1min\n",
        ]));
        samples
    },
};

pub(super) const SWEEP: Target = Target {
    name: "sweep",
    read: |_| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("first.sweep.toml");
        std::fs::write(&path, source("first").text()).unwrap();
        let mut plan = Plan::read::<MarketBid>(path.to_str().unwrap())?;
        let arguments = arguments();
        for argument in &arguments {
            match argument.strip_prefix("seeds=") {
                Some(seeds) => plan.set_seeds(seeds)?,
                None => plan.vary(argument)?,
            }
        }
        let sweep = Sweep::<MarketBid>::new(plan)?;
        sweep.cases().next_back();
        Ok(())
    },
    samples: || {
        owned(&[
            text_of!("scenarios/delay-vs-timeout.sweep.toml"),
            "seeds = [3, 5]\n[vary]\n\"market.period\" = [\"1min\", \"2min..4min:1min\"]\n",
            "seeds = 1\x0cseeds=9,1..3\nhomes.suburb.count=8..10,1_000\ncontroller.on_timeout=wait, rebid\n",
            "seeds = 2\x0cmarket.price_cap=0.7..1:0.1\nmarket.bid_window=500ms..1min 1s:30s\n",
            "seeds = 1\x0chomes.suburb.setpoint=76 degF .. 75 degF : 0.5 degF,{ uniform = [\"70 degF\", \"76 degF\"] }\n",
        ])
    },
};
