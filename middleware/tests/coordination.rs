//! Time coordination, between scripted federates over a wire with a fixed delay.

use gridwitness_middleware::*;
use gridwitness_sim_core::observe::{Fields, Probe};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, EventQueue, Failure, HostId, HostRange, Hosts, SimTime};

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

struct Wire(Duration, EventQueue<Envelope<Ping>>);

impl Transport<Ping> for Wire {
    fn send(&mut self, now: SimTime, envelope: Envelope<Ping>, _: Key) {
        self.1.push(now + self.0, envelope);
    }

    fn multicast(
        &mut self,
        now: SimTime,
        Envelope { from, to, message }: Envelope<Ping, HostRange>,
        key: Key,
    ) {
        to.iter().for_each(|to| self.send(now, Envelope { from, to, message }, key));
    }

    fn next_delivery(&mut self, _: SimTime) -> SimTime {
        self.1.next_time()
    }

    fn deliver(&mut self, now: SimTime, mut receive: impl FnMut(HostId, HostId, &Ping)) {
        while let Some(Envelope { from, to, message }) = self.1.pop_due(now) {
            receive(from, to, &message);
        }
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

    fn step(
        &mut self,
        now: SimTime,
        post: Post<'_, Ping>,
        _: &mut Probe,
    ) -> Result<SimTime, Failure> {
        let message = Ping { round: (now.as_nanos() / ROUND.as_nanos()) as u32 };
        post(&[Envelope { from: CALLER, to: self.to, message }]);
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

    fn step(&mut self, now: SimTime, _: Post<'_, Ping>, _: &mut Probe) -> Result<SimTime, Failure> {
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
    Coordinator::new(directory, Wire(delay, EventQueue::new()))
        .run_until(
            SimTime::ZERO + ROUND * 3,
            &mut [&mut caller, &mut listener],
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
