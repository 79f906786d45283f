//! Checked link settings, and the times and draws that follow from them.

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, Invalid, SimTime};

use crate::poisson::{Poisson, exponential};
use crate::{Background, Burst, Lag, LinkSettings};

/// The work for each real frame grows without bound as the load nears 1.
const BACKGROUND_LIMIT: f64 = 0.95;

/// The nanoseconds that a byte takes at one bit a second.
const BYTE_NANOS: u64 = 8_000_000_000;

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
    /// It has neither jitter nor loss, nor any of the rarer settings.
    is_certain: bool,
    is_disturbed: bool,
    /// What a byte takes, if that is a whole number of nanoseconds; division is slow.
    byte_nanos: Option<u32>,
}

impl Profile {
    pub(crate) fn new(settings: &LinkSettings) -> Result<Self, Invalid> {
        check(settings)?;
        let LinkSettings { rate, jitter, loss, extra_delay, tail, burst, .. } = *settings;
        let is_disturbed = extra_delay.is_some() || tail > Duration::ZERO || burst.is_some();
        let rate = rate.0.round() as u64;
        let byte_nanos = BYTE_NANOS.is_multiple_of(rate).then(|| BYTE_NANOS / rate);
        Ok(Self {
            settings: *settings,
            is_certain: jitter == Duration::ZERO && loss == 0.0 && !is_disturbed,
            is_disturbed,
            byte_nanos: byte_nanos.and_then(|nanos| nanos.try_into().ok()),
        })
    }

    pub(crate) fn background(&self) -> Option<Background> {
        self.settings.background.filter(|background| background.load > 0.0)
    }

    /// No frame reaches the far end sooner after it came to the link.
    pub(crate) fn least_crossing(&self) -> Duration {
        self.transmission(0) + self.settings.delay
    }

    /// To the nearest nanosecond, halves down as in ns-3, but never zero.
    #[inline(always)]
    pub(crate) fn transmission(&self, frame_bytes: u64) -> Duration {
        let nanos = match self.byte_nanos {
            Some(nanos) => frame_bytes.saturating_mul(nanos.into()),
            None => {
                let rate = u128::from(self.settings.rate.0.round() as u64);
                let nanos =
                    (u128::from(frame_bytes) * u128::from(BYTE_NANOS) + (rate - 1) / 2) / rate;
                nanos.try_into().unwrap_or(u64::MAX)
            }
        };
        Duration::from_nanos(nanos.max(1)) + self.settings.overhead
    }

    /// How long a packet takes to cross a link after its transmission's `end`, and whether it is
    /// lost there.
    #[inline(always)]
    pub(crate) fn crossing(&self, link: Key, identity: Key, end: SimTime) -> (Duration, bool) {
        let LinkSettings { delay, jitter, loss, .. } = self.settings;
        if self.is_certain {
            return (delay, false);
        }
        let draw = link.with(identity.bits());
        let delay = delay + Duration::from_nanos(draw.below(jitter.as_nanos()));
        let is_lost = loss > 0.0 && draw.with(Purpose::Loss as u64).unit() < loss;
        if !self.is_disturbed {
            return (delay, is_lost);
        }
        let (extra, in_burst) = self.disturbance(link, identity, end);
        (delay + extra, is_lost || in_burst)
    }

    /// What the rarer settings add.
    #[inline(never)]
    fn disturbance(&self, link: Key, identity: Key, end: SimTime) -> (Duration, bool) {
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
