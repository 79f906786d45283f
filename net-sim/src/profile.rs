//! Checked link settings, and the times and draws that follow from them.

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, Invalid, SimTime};

use crate::poisson::{Poisson, exponential};
use crate::{Background, Burst, Lag, LinkSettings};

/// The work for each real frame grows without bound as the load nears 1.
const BACKGROUND_LIMIT: f64 = 0.95;

/// What each of a frame's draws on a link is for.
#[derive(Clone, Copy)]
enum Purpose {
    Loss,
    Burst,
    ExtraDelay,
    Tail,
    Contention,
}

/// Checked settings, which any number of links share.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    pub(crate) settings: LinkSettings,
    pub(crate) queue_limit: u32,
    /// The latest frame size and its transmission time. Sizes repeat, and division is slow.
    latest: (u64, Duration),
}

impl Profile {
    pub(crate) fn new(settings: &LinkSettings) -> Result<Self, Invalid> {
        check(settings)?;
        Ok(Self {
            settings: *settings,
            queue_limit: settings.queue.unwrap_or(u32::MAX),
            latest: (0, Duration::from_nanos(1) + settings.overhead),
        })
    }

    #[inline]
    pub(crate) fn has_jitter(&self) -> bool {
        self.settings.jitter > Duration::ZERO
    }

    pub(crate) fn background(&self) -> Option<Background> {
        self.settings.background.filter(|background| background.load > 0.0)
    }

    /// Whether [`disturbance`](Self::disturbance) can be anything.
    pub(crate) fn is_disturbed(&self) -> bool {
        let LinkSettings { extra_delay, tail, burst, .. } = &self.settings;
        extra_delay.is_some() || *tail > Duration::ZERO || burst.is_some()
    }

    /// To the nearest nanosecond, halves down as in ns-3, but never zero.
    #[inline]
    pub(crate) fn transmission(&mut self, frame_bytes: u64) -> Duration {
        if frame_bytes != self.latest.0 {
            self.latest = (frame_bytes, self.time_of_bits(frame_bytes) + self.settings.overhead);
        }
        self.latest.1
    }

    fn time_of_bits(&self, frame_bytes: u64) -> Duration {
        let rate = u128::from(self.settings.rate.0.round() as u64);
        let nanos = (u128::from(frame_bytes) * 8_000_000_000 + (rate - 1) / 2) / rate;
        Duration::from_nanos(nanos.clamp(1, u64::MAX.into()) as u64)
    }

    /// How long a packet takes to cross `link` once transmitted, and whether it is lost there.
    #[inline]
    pub(crate) fn crossing(&self, link: Key, identity: impl FnOnce() -> Key) -> (Duration, bool) {
        let LinkSettings { delay, jitter, loss, .. } = self.settings;
        if !self.has_jitter() && loss == 0.0 {
            return (delay, false);
        }
        let draw = link.with(identity().bits());
        let jitter = Duration::from_nanos(draw.below(jitter.as_nanos()));
        (delay + jitter, loss > 0.0 && draw.with(Purpose::Loss as u64).unit() < loss)
    }

    /// What the rarer settings add to [`crossing`](Self::crossing), for a transmission that ends at
    /// `end`.
    pub(crate) fn disturbance(&self, link: Key, identity: Key, end: SimTime) -> (Duration, bool) {
        let LinkSettings { extra_delay, tail, burst, .. } = &self.settings;
        let draw = |purpose: Purpose| link.with(identity.bits()).with(purpose as u64);
        let extra = extra_delay.map(|extra| extra.sample(draw(Purpose::ExtraDelay)).0);
        let tail = Duration::from_secs_f64(tail.as_secs_f64() * exponential(draw(Purpose::Tail)));
        let lost = burst.is_some_and(|burst| {
            draw(Purpose::Burst).unit() < burst.loss && burst.is_bad(link, end)
        });
        (extra.unwrap_or_default() + tail, lost)
    }

    /// How long a home holds a packet back before it asks for its cell's channel.
    pub(crate) fn contention(&self, link: Key, identity: Key) -> Duration {
        let draw = link.with(identity.bits()).with(Purpose::Contention as u64);
        Duration::from_nanos(draw.below(self.settings.contention_window.as_nanos()))
    }
}

impl Burst {
    /// A two-state Markov chain is the same as a state that is drawn anew, with its long-run odds,
    /// at the sum of the two rates of change. So the state at any time needs only the latest draw.
    fn is_bad(&self, link: Key, at: SimTime) -> bool {
        let [good, bad] = [self.good, self.bad].map(|spell| spell.as_nanos() as f64);
        let renewals = Poisson::new(link.named("burst"), good * bad / (good + bad));
        renewals.latest(at).unit() < bad / (good + bad)
    }
}

fn check(settings: &LinkSettings) -> Result<(), Invalid> {
    let help = "give a rate such as \"1 Mb/s\"";
    Invalid::unless(settings.rate.0 >= 1.0, "rate", "must be at least 1 b/s", help)?;
    check_probability("loss", settings.loss)?;
    if let Some(extra) = settings.extra_delay {
        extra.check("extra_delay", Lag(Duration::ZERO)..=Lag(Duration::from_nanos(u64::MAX)))?;
    }
    if let Some(Burst { good, bad, loss }) = settings.burst {
        let help = "give the mean length of a spell, such as \"10s\"";
        for (key, spell) in [("burst.good", good), ("burst.bad", bad)] {
            Invalid::unless(spell > Duration::ZERO, key, "must be above zero", help)?;
        }
        check_probability("burst.loss", loss)?;
    }
    let load = settings.background.map_or(0.0, |background| background.load);
    Invalid::unless(
        (0.0..=BACKGROUND_LIMIT).contains(&load),
        "background.load",
        &format!("must be from 0 to {BACKGROUND_LIMIT}"),
        "write the share of the link that it takes as a fraction, such as 0.5 for half",
    )
}

pub(crate) fn check_probability(key: &str, value: f64) -> Result<(), Invalid> {
    let help = "write a probability as a fraction, such as 0.05 for 5%";
    Invalid::unless((0.0..=1.0).contains(&value), key, "must be from 0 to 1", help)
}
