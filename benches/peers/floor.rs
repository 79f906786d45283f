//! The least that the `scale` scenario could cost: its work fused into one loop, with no framework.
//!
//! In each round each home has its two temperatures advanced exactly, through any switch. It bids
//! over two hops, the bids are sorted, it is answered over two hops, and its monitor takes ten steps.
//!
//! Usage: `floor HOMES ROUNDS`. Units are degF, Btu and hours, and nanoseconds in the network.

use std::hint::black_box;
use std::ops::Range;
use std::process::ExitCode;

const ROUND_HOURS: f64 = 1.0 / 12.0;
const ROUND_NS: u64 = 300_000_000_000;
const BID_WINDOW_NS: u64 = 10_000_000_000;
const JITTER_NS: f64 = 50e6;
const TRANSMISSION_NS: u64 = 75_000;
const DELAY_NS: u64 = 2_000_000;
const HOMES_PER_LINK: usize = 100;
const BASE_SETPOINT: f64 = 75.0;
const HEAT_GAIN: f64 = 6000.0;

/// Knuth's linear congruential generator, about the cheapest source of draws there is.
struct Draws(u64);

impl Draws {
    fn below(&mut self, limit: f64) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005);
        self.0 = self.0.wrapping_add(1_442_695_040_888_963_407);
        limit * ((self.0 >> 11) as f64 / (1u64 << 53) as f64)
    }
}

struct House {
    air: f64,
    mass: f64,
    /// The conductances from the air to outdoors, and to the mass.
    envelope: f64,
    coupling: f64,
    air_capacity: f64,
    mass_capacity: f64,
    /// The rates of the two exponentials that make up the air's temperature.
    rates: [f64; 2],
    cooling: f64,
    setpoint: f64,
    is_on: bool,
}

impl House {
    fn draw(draws: &mut Draws) -> Self {
        let (envelope, coupling) = (400.0 + draws.below(300.0), 9000.0);
        let (air_capacity, mass_capacity) = (1000.0 + draws.below(200.0), 4000.0);
        let sum = (envelope + coupling) / air_capacity + coupling / mass_capacity;
        let product = envelope * coupling / (air_capacity * mass_capacity);
        let gap = (sum * sum - 4.0 * product).sqrt();
        let air = BASE_SETPOINT - 1.0 + draws.below(2.0);
        Self {
            air,
            mass: air,
            envelope,
            coupling,
            air_capacity,
            mass_capacity,
            rates: [(gap - sum) / 2.0, (-gap - sum) / 2.0],
            cooling: 36_000.0,
            setpoint: BASE_SETPOINT,
            is_on: false,
        }
    }

    /// Advances by `hours` or to the thermostat's next switch, and says how far that was.
    fn step(&mut self, hours: f64, outdoor: f64) -> f64 {
        let (is_on, [slow, fast]) = (self.is_on, self.rates);
        let edge = if is_on { self.setpoint - 1.0 } else { self.setpoint + 1.0 };
        let is_past = |air: f64| if is_on { air <= edge } else { air >= edge };
        if is_past(self.air) {
            self.is_on = !is_on;
            return 0.0;
        }
        let heat = if is_on { HEAT_GAIN - self.cooling } else { HEAT_GAIN };
        let settled = outdoor + heat / self.envelope;
        let inflow =
            heat + self.envelope * (outdoor - self.air) + self.coupling * (self.mass - self.air);
        let slow_size = (inflow / self.air_capacity - fast * (self.air - settled)) / (slow - fast);
        let fast_size = self.air - settled - slow_size;
        let terms_at = |t: f64| [slow_size * (slow * t).exp(), fast_size * (fast * t).exp()];

        let (mut taken, mut terms) = (hours, terms_at(hours));
        if is_past(settled + terms[0] + terms[1]) {
            // Newton's method, back from the end of the step.
            for _ in 0..4 {
                let miss = settled + terms[0] + terms[1] - edge;
                taken -= miss / (slow * terms[0] + fast * terms[1]);
                taken = taken.clamp(1e-6, hours.max(1e-6));
                terms = terms_at(taken);
            }
            self.is_on = !is_on;
        }
        let in_mass = |rate: f64| self.coupling / (self.coupling + rate * self.mass_capacity);
        self.mass = settled + terms[0] * in_mass(slow) + terms[1] * in_mass(fast);
        self.air = settled + terms[0] + terms[1];
        taken
    }
}

/// For each home, an automaton that accepts the events 0 to 9 in order, over and over.
struct Monitors {
    next: [[u8; 16]; 16],
    states: Vec<u8>,
}

impl Monitors {
    fn new(homes: usize) -> Self {
        let mut next = [[15; 16]; 16];
        (0..10).for_each(|state| next[state][state] = (state as u8 + 1) % 10);
        // Hidden from the optimiser, as a table read from a diagram would be.
        Self { next: black_box(next), states: vec![0; homes] }
    }

    fn see(&mut self, home: u32, events: Range<usize>) {
        let state = &mut self.states[home as usize];
        events.for_each(|event| *state = self.next[usize::from(*state & 15)][event]);
    }
}

#[derive(Clone, Copy)]
struct Packet {
    at: u64,
    home: u32,
}

/// Carries `packets` over two hops, in order of time. A link sends one at a time.
fn carry(packets: &mut [Packet], free_at: &mut [u64]) {
    for _ in 0..2 {
        packets.sort_unstable_by_key(|packet| packet.at);
        for packet in &mut *packets {
            let link = &mut free_at[packet.home as usize / HOMES_PER_LINK];
            *link = packet.at.max(*link) + TRANSMISSION_NS;
            packet.at = *link + DELAY_NS;
        }
    }
}

fn simulate(homes: u32, rounds: u32) {
    let mut draws = Draws(1);
    let mut houses = Vec::from_iter((0..homes).map(|_| House::draw(&mut draws)));
    let mut monitors = Monitors::new(houses.len());
    let mut uplinks = vec![0; houses.len().div_ceil(HOMES_PER_LINK)];
    let mut downlinks = uplinks.clone();
    let (mut packets, mut book) = (Vec::new(), Vec::new());
    for round in 0..rounds {
        let start = u64::from(round) * ROUND_NS;
        let outdoor = 88.0 + 10.0 * (f64::from(round) / 45.8).sin();
        packets.clear();
        for (home, house) in (0..).zip(&mut houses) {
            let mut left = ROUND_HOURS;
            while left > 0.0 {
                left -= house.step(left, outdoor);
            }
            monitors.see(home, 0..5);
            packets.push(Packet { at: start + draws.below(JITTER_NS) as u64, home });
        }
        carry(&mut packets, &mut uplinks);

        book.clear();
        for &Packet { home, .. } in &packets {
            monitors.see(home, 5..6);
            // Positive floats sort as their bits do.
            book.push(houses[home as usize].air.to_bits());
        }
        book.sort_unstable();
        let price = f64::from_bits(book[book.len() / 2]);

        for packet in &mut packets {
            monitors.see(packet.home, 6..7);
            packet.at = start + BID_WINDOW_NS + draws.below(JITTER_NS) as u64;
        }
        carry(&mut packets, &mut downlinks);
        for &Packet { home, .. } in &packets {
            monitors.see(home, 7..10);
            houses[home as usize].setpoint = BASE_SETPOINT + 0.3 * (price - BASE_SETPOINT);
        }
    }
    assert!(monitors.states.iter().all(|&state| state == 0), "a monitor was violated");
    assert!(houses.iter().all(|house| (60.0..100.0).contains(&house.air)), "a house ran away");
}

fn main() -> ExitCode {
    let numbers = Vec::from_iter(std::env::args().skip(1).map(|word| word.parse::<u32>().ok()));
    let [Some(homes @ 1..), Some(rounds)] = numbers[..] else {
        eprintln!("usage: floor HOMES ROUNDS");
        return ExitCode::from(2);
    };
    simulate(homes, rounds);
    ExitCode::SUCCESS
}
