use gridwitness_sim_core::observe::{Fields, Probe, SiteId};
use gridwitness_sim_core::{Duration, HostId, HostRange, PerHost, SimTime};

use super::*;

#[derive(Clone, Copy, Fields)]
struct Ping {
    number: u32,
}

struct World {
    level: Attribute<u32>,
    pings: Events<Ping>,
    log: Vec<String>,
}

type Script = fn(HostId, &mut World, &mut Tick<'_>);

/// A module with one stage, whose wiring and handler the test supplies.
struct Scripted(&'static str, Pass, fn(Stage, &mut World, &mut Wiring<'_>), Script);

impl Module<World> for Scripted {
    fn name(&self) -> &'static str {
        self.0
    }

    fn wire(&mut self, world: &mut World, wiring: &mut Wiring<'_>) {
        let stage = wiring.on(self.1);
        self.2(stage, world, wiring);
    }

    fn presync(&mut self, due: &[HostId], world: &mut World, tick: &mut Tick<'_>) {
        for &host in due {
            world.log.push(format!("{} {} at {}", self.0, host.0, tick.now().as_nanos()));
            self.3(host, world, tick);
        }
    }

    fn commit(&mut self, due: &[HostId], world: &mut World, tick: &mut Tick<'_>) {
        self.presync(due, world, tick);
    }
}

fn at_start(stage: Stage, _: &mut World, wiring: &mut Wiring<'_>) {
    wiring.at_start(stage);
}

fn watching(stage: Stage, world: &mut World, _: &mut Wiring<'_>) {
    world.level.watch(stage);
}

fn run(hosts: u32, modules: Vec<Scripted>) -> Result<(Vec<String>, Probe), TickError> {
    let hosts = HostRange::new(HostId(0), hosts);
    let level = Attribute::new(PerHost::filled(hosts, 0));
    let world = World { level, pings: Events::new("Ping"), log: Vec::new() };
    let modules = modules.into_iter().map(|module| Box::new(module) as _).collect();
    let mut probe = Probe::default();
    let mut engine = Engine::new(hosts, world, modules, &mut probe);
    (0..probe.sites().len()).for_each(|site| probe.select(SiteId(site as u32)));
    engine.run_until(SimTime::NEVER, &mut probe)?;
    Ok((engine.shared().log.clone(), probe))
}

#[test]
fn passes_come_before_the_order_of_modules() {
    let idle: Script = |_, _, _| {};
    let modules = [("a", Pass::Commit), ("b", Pass::Presync), ("c", Pass::Presync)];
    let (log, _) =
        run(1, modules.map(|(name, pass)| Scripted(name, pass, at_start, idle)).into()).unwrap();
    assert_eq!(log, ["b 0 at 0", "c 0 at 0", "a 0 at 0"]);
}

#[test]
fn a_watcher_runs_once_and_only_for_hosts_that_changed() {
    let writer = Scripted("writer", Pass::Commit, at_start, |host, world, tick| {
        world.level.set(host, host.0, tick);
        world.level.set(host, 2 * host.0, tick);
    });
    let (log, _) =
        run(2, vec![writer, Scripted("watcher", Pass::Presync, watching, |_, _, _| {})]).unwrap();
    assert_eq!(log, ["writer 0 at 0", "writer 1 at 0", "watcher 1 at 0"]);
}

#[test]
fn the_time_named_last_replaces_the_others() {
    let sleeper = Scripted("sleeper", Pass::Presync, at_start, |host, _, tick| {
        if tick.now() == SimTime::ZERO {
            tick.wake_at(host, SimTime::from_nanos(5));
            tick.wake_at(host, [SimTime::from_nanos(7), SimTime::NEVER][host.index()]);
        }
    });
    assert_eq!(
        run(2, vec![sleeper]).unwrap().0,
        ["sleeper 0 at 0", "sleeper 1 at 0", "sleeper 0 at 7"]
    );
}

#[test]
fn events_are_dispatched_when_due_and_both_ends_are_sites() {
    let sender = Scripted(
        "Sender",
        Pass::Presync,
        |stage, world, wiring| {
            wiring.at_start(stage);
            world.pings.send_from(wiring);
        },
        |host, world, tick| {
            world.pings.schedule(host, SimTime::from_nanos(9), Ping { number: 1 }, tick);
            world.pings.schedule(host, tick.now(), Ping { number: 2 }, tick);
        },
    );
    let receiver = Scripted(
        "Receiver",
        Pass::Commit,
        |stage, world, wiring| world.pings.receive_in(stage, wiring),
        |_, world, tick| while world.pings.dispatch(tick).is_some() {},
    );
    let (_, probe) = run(1, vec![sender, receiver]).unwrap();
    let seen = probe.observations().map(|seen| {
        let values: Vec<_> = seen.values.iter().map(|word| word.0).collect();
        format!("{} {} {values:?}", seen.at.as_nanos(), probe.sites()[seen.site.0 as usize])
    });
    assert_eq!(
        Vec::from_iter(seen),
        [
            "0 tick Sender::presync [0]",
            "0 schedule Ping::schedule in Sender [0, 1]",
            "0 schedule Ping::schedule in Sender [0, 2]",
            "0 tick Receiver::commit [0]",
            "0 dispatch Ping::dispatch in Receiver [0, 2]",
            "9 tick Receiver::commit [0]",
            "9 dispatch Ping::dispatch in Receiver [0, 1]",
        ]
    );
}

#[test]
fn an_endless_instant_names_the_modules_in_the_loop() {
    let raise: Script = |host, world, tick| *world.level.update(host, tick) += 1;
    let modules = vec![
        Scripted("Starter", Pass::Presync, at_start, raise),
        Scripted("Left", Pass::Presync, watching, raise),
        Scripted("Right", Pass::Commit, watching, raise),
    ];
    let error = run(1, modules).unwrap_err().to_string();
    assert!(error.ends_with(": Left::presync and Right::commit keep waking each other"), "{error}");
}

#[test]
fn a_failure_ends_the_run_and_names_its_stage() {
    let quitter = Scripted("Quitter", Pass::Commit, at_start, |_, _, tick| tick.fail("no fuel"));
    assert_eq!(run(1, vec![quitter]).unwrap_err().to_string(), "Quitter::commit: no fuel");
}

#[test]
fn near_and_distant_timers_fire_to_the_nanosecond() {
    const SECOND: u64 = 1_000_000_000;
    const WAITS: [u64; 6] = [1, SECOND, 44 * SECOND, 45 * SECOND, 46 * SECOND + 1, 9000 * SECOND];
    let sleeper = Scripted("sleeper", Pass::Presync, at_start, |host, world, tick| {
        let turn = world.level[host];
        *world.level.quietly(host) += 1;
        let wait = Duration::from_nanos(WAITS[(host.0 + turn) as usize % WAITS.len()]);
        // A timer that is replaced at once must leave no trace.
        tick.wake_at(host, tick.now() + Duration::from_secs(u64::from(10 * host.0 + 1)));
        tick.wake_at(host, if turn < 20 { tick.now() + wait } else { SimTime::NEVER });
    });
    let mut expected = Vec::from_iter((0..9).flat_map(|host| {
        let time = move |turns| (0..turns).map(|turn| WAITS[(host + turn) % WAITS.len()]).sum();
        (0..=20).map(move |turns| (time(turns), host))
    }));
    expected.sort();
    let lines = expected.iter().map(|(at, host): &(u64, _)| format!("sleeper {host} at {at}"));
    assert_eq!(run(9, vec![sleeper]).unwrap().0, Vec::from_iter(lines));
}

#[test]
fn a_stage_that_runs_in_steps_gets_those_woken_since_the_last() {
    let writer =
        Scripted("writer", Pass::Presync, at_start, |host, world, tick| match tick.now() {
            SimTime::ZERO => tick.wake_at(host, SimTime::from_nanos([7, 3, 20][host.index()])),
            _ => world.level.set(host, 1, tick),
        });
    let in_tens: fn(Stage, &mut World, &mut Wiring<'_>) = |stage, world, wiring| {
        world.level.watch(stage);
        wiring.in_steps_of(Duration::from_nanos(10), stage);
    };
    let (log, _) =
        run(3, vec![writer, Scripted("reader", Pass::Commit, in_tens, |_, _, _| {})]).unwrap();
    let read = Vec::from_iter(log.iter().filter(|line| line.starts_with("reader")));
    assert_eq!(read, ["reader 0 at 10", "reader 1 at 10", "reader 2 at 20"]);
}

#[test]
fn a_hundred_modules_run_in_order_with_their_timers_and_steps() {
    let once_more: Script = |host, world, tick| match tick.now() {
        SimTime::ZERO => tick.wake_at(host, SimTime::from_nanos(7)),
        _ => world.level.set(host, 1, tick),
    };
    let in_tens: fn(Stage, &mut World, &mut Wiring<'_>) = |stage, world, wiring| {
        world.level.watch(stage);
        wiring.in_steps_of(Duration::from_nanos(10), stage);
    };
    let passes = [Pass::Presync, Pass::Commit];
    let module = |n: usize| Scripted(n.to_string().leak(), passes[n % 2], at_start, once_more);
    let stepped = Scripted("stepped", Pass::Commit, in_tens, |_, _, _| {});
    let (log, _) = run(1, (0..100).map(module).chain([stepped]).collect()).unwrap();

    let order = || (0..100).step_by(2).chain((1..100).step_by(2));
    let sweeps = [0, 7].into_iter().flat_map(|at| order().map(move |n| format!("{n} 0 at {at}")));
    assert_eq!(log, Vec::from_iter(sweeps.chain(["stepped 0 at 10".to_owned()])));
}
