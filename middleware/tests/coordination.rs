//! Time coordination, between scripted federates over a wire with a fixed delay.

use gridwitness_middleware::*;
use gridwitness_sim_core::observe::{Fields, Probe};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{
    Duration, Failure, HostId, HostRange, Hosts, Partition, SimTime, Workers,
};

const ROUND: Duration = Duration::from_secs(300);
const CALLER: HostId = HostId(0);
const LISTENER: HostId = HostId(1);

#[derive(Clone, Copy, Debug, Fields)]
struct Ping {
    round: u32,
}

impl Message for Ping {
    const KINDS: &[&str] = &["Ping"];

    fn kind(&self) -> u8 {
        0
    }

    fn serial(&self) -> (u32, u16) {
        (self.round, 0)
    }
}

struct Wire(Duration, Vec<Timed<Ping>>);

impl Transport<Ping> for Wire {
    fn divide(&mut self, _: Partition) {}

    fn lookahead(&self) -> Duration {
        self.0
    }

    fn run_until(&mut self, _: SimTime, _: SimTime, _: &Workers) {}

    fn hub(&mut self) -> impl Access<Ping> {
        self
    }

    fn districts(&mut self) -> impl Iterator<Item = impl Access<Ping> + Send> {
        std::iter::empty::<&mut Self>()
    }
}

impl Access<Ping> for &mut Wire {
    type Arrivals = std::vec::IntoIter<Timed<Ping>>;

    fn send(&mut self, at: SimTime, envelope: Envelope<Ping>, _: Key) {
        let delay = if envelope.from == envelope.to { Duration::from_nanos(1) } else { self.0 };
        self.1.push((at + delay, envelope));
    }

    fn multicast(&mut self, at: SimTime, envelope: Envelope<Ping, HostRange>, key: Key) {
        let Envelope { from, to, message } = envelope;
        to.iter().for_each(|to| self.send(at, Envelope { from, to, message }, key));
    }

    fn next_event(&self) -> SimTime {
        SimTime::NEVER
    }

    fn next_arrival(&self) -> SimTime {
        self.1.iter().map(|&(at, _)| at).fold(SimTime::NEVER, SimTime::min)
    }

    fn receive(&mut self, end: SimTime) -> Self::Arrivals {
        self.1.sort_by_key(|&(at, _)| at);
        Vec::from_iter(self.1.extract_if(.., |(at, _)| *at < end)).into_iter()
    }
}

/// Pings at the start of each round, then names its next time by `plan`.
struct Caller {
    to: Destination,
    next: SimTime,
    plan: fn(SimTime) -> Result<SimTime, Failure>,
}

impl Federate<Ping> for Caller {
    fn name(&self) -> &str {
        "caller"
    }

    fn hosts(&self) -> HostRange {
        CALLER.into()
    }

    fn next_time(&self) -> SimTime {
        self.next
    }

    fn receive(&mut self, _: HostId, _: HostId, _: &Ping) {}

    fn step(&mut self, now: SimTime, window: &mut Window<'_, Ping>) -> Result<SimTime, Failure> {
        let message = Ping { round: (now.as_nanos() / ROUND.as_nanos()) as u32 };
        window.post(&[(now, Envelope { from: CALLER, to: self.to, message })]);
        self.next = (self.plan)(now)?;
        Ok(self.next)
    }
}

/// Only ever wakes on a message.
#[derive(Default)]
struct Listener {
    unread: usize,
    heard: Vec<SimTime>,
}

impl Federate<Ping> for Listener {
    fn name(&self) -> &str {
        "listener"
    }

    fn hosts(&self) -> HostRange {
        LISTENER.into()
    }

    fn next_time(&self) -> SimTime {
        SimTime::NEVER
    }

    fn receive(&mut self, _: HostId, _: HostId, _: &Ping) {
        self.unread += 1;
    }

    fn step(&mut self, now: SimTime, _: &mut Window<'_, Ping>) -> Result<SimTime, Failure> {
        self.heard.extend(std::iter::repeat_n(now, std::mem::take(&mut self.unread)));
        Ok(SimTime::NEVER)
    }
}

fn directory() -> Directory {
    let mut hosts = Hosts::default();
    for name in ["caller", "listener", "orphan"] {
        hosts.add(name);
    }
    Directory::new(hosts)
}

fn each_round(now: SimTime) -> Result<SimTime, Failure> {
    Ok(now + ROUND)
}

/// When the listener hears the pings of three rounds.
fn heard(
    directory: Directory,
    to: impl Into<Destination>,
    delay: Duration,
    plan: fn(SimTime) -> Result<SimTime, Failure>,
) -> Result<Vec<SimTime>, String> {
    let (mut caller, mut listener) =
        (Caller { to: to.into(), next: SimTime::ZERO, plan }, Listener::default());
    Coordinator::new(directory, Wire(delay, Vec::new()))
        .run_until::<Listener>(
            SimTime::ZERO + ROUND * 3,
            &mut [&mut caller, &mut listener],
            &mut [],
            &mut Probe::default(),
        )
        .map_err(|error| error.to_string())?;
    Ok(listener.heard)
}

#[test]
fn a_delay_of_about_a_round_is_delivered_at_the_exact_time() {
    for (nanos, count) in
        [(ROUND.as_nanos() - 1, 3), (ROUND.as_nanos(), 2), (ROUND.as_nanos() + 1, 2)]
    {
        let delay = Duration::from_nanos(nanos);
        let expected = (0..count).map(|round| SimTime::ZERO + ROUND * round + delay).collect();
        assert_eq!(heard(directory(), LISTENER, delay, each_round), Ok(expected));
    }
}

#[test]
fn a_topic_reaches_its_subscribers() {
    let mut directory = directory();
    let topic = directory.advertise("pings");
    directory.subscribe("pings", LISTENER.into()).unwrap();
    assert_eq!(heard(directory, topic, Duration::from_secs(1), each_round).unwrap().len(), 3);
}

#[test]
fn names_that_match_nothing_are_errors() {
    let mut directory = directory();
    directory.advertise("prices");
    let error = directory.subscribe("price", LISTENER.into()).unwrap_err();
    assert_eq!(error.to_string(), "there is no topic `price`; did you mean `prices`?");
    let error = directory.endpoint("auction").unwrap_err();
    assert_eq!(
        error.to_string(),
        "there is no endpoint `auction`; the endpoints are caller, listener, orphan"
    );
    let error = heard(directory, HostId(2), ROUND, each_round).unwrap_err();
    assert_eq!(error, "`caller` sent a message to `orphan`, which no federate receives for");
}

#[test]
fn a_stall_names_who_waits_on_whom() {
    assert_eq!(
        heard(directory(), LISTENER, ROUND, Ok).unwrap_err(),
        "time stands still at 00:00:00: `caller` keeps asking to run at 00:00:00, \
         while `listener` and the network wait for it"
    );
}

#[test]
fn a_failure_names_the_federate() {
    let error = heard(directory(), LISTENER, ROUND, |_| Err("gone".into())).unwrap_err();
    assert_eq!(error, "`caller` failed at 00:00:00: gone");
}

/// Answers each message to a host of its choice, after it has pinged that at time zero.
struct Echo {
    host: HostId,
    to: HostId,
    next: SimTime,
    promise: Option<Promise>,
    steps: Vec<u64>,
}

impl Federate<Ping> for Echo {
    fn name(&self) -> &str {
        "echo"
    }

    fn hosts(&self) -> HostRange {
        self.host.into()
    }

    fn next_time(&self) -> SimTime {
        self.next
    }

    fn receive(&mut self, _: HostId, _: HostId, _: &Ping) {}

    fn step(&mut self, now: SimTime, window: &mut Window<'_, Ping>) -> Result<SimTime, Failure> {
        self.steps.push(now.as_nanos());
        let (from, to, message) = (self.host, self.to.into(), Ping { round: 0 });
        window.post(&[(now, Envelope { from, to, message })]);
        self.next = SimTime::NEVER;
        Ok(self.next)
    }

    fn promise(&mut self) -> Promise {
        self.promise.filter(|_| self.next == SimTime::NEVER).unwrap_or(Promise::none(self.next))
    }
}

/// The steps of two hosts on a wire of 3 ns, which each send `to` a host, in the first 8 ns.
fn echoes(to: [HostId; 2], promise: Option<Promise>) -> Result<[Vec<u64>; 2], String> {
    let echo = |host: HostId| Echo {
        host,
        to: to[host.index()],
        next: SimTime::ZERO,
        promise,
        steps: Vec::new(),
    };
    let [mut caller, mut listener] = [CALLER, LISTENER].map(echo);
    let mut coordinator = Coordinator::new(directory(), Wire(Duration::from_nanos(3), Vec::new()));
    let (end, hub) = (SimTime::from_nanos(8), &mut [&mut caller as _, &mut listener as _]);
    let ending = coordinator.run_until::<Echo>(end, hub, &mut [], &mut Probe::default());
    ending.map(|()| [caller.steps, listener.steps]).map_err(|error| error.to_string())
}

#[test]
fn a_message_to_its_own_sender_arrives_within_the_window() {
    assert_eq!(echoes([LISTENER, CALLER], None).unwrap(), [[0, 3, 6], [0, 3, 6]]);
    assert_eq!(echoes([CALLER, CALLER], None).unwrap(), [Vec::from_iter(0..8), vec![0]]);
}

#[test]
fn a_broken_promise_fails_the_run() {
    assert_eq!(
        echoes([LISTENER, CALLER], Some(Promise::until(SimTime::NEVER))).unwrap_err(),
        "`echo` broke its promise: it sent a message at 00:00:00.000000003, which it had ruled out"
    );
}
