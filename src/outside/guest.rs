//! One participant of one run, and the checks that all of its frames go through.

use std::cell::{OnceCell, RefCell, RefMut};
use std::cmp::Ordering;
use std::ops::RangeInclusive;

use gridwitness_middleware::outside::{Awaited, Cause, Column, Floats, Hello, Link, Lost};
use gridwitness_sim_core::{Duration, HostId, SimTime};
use serde_json::Value;

use super::ParticipantSettings;

const FRAME_LIMIT: usize = 1 << 20;
const FRAME_LIMIT_PER_HOME: usize = 256;
const JOINED: &str = "participants join before time zero";

/// Far beyond any home, and far below where sums overflow.
pub(super) const WATTS: RangeInclusive<f64> = 0.0..=1e15;
pub(super) const CELSIUS: RangeInclusive<f64> = -100.0..=100.0;
pub(super) const FINITE: RangeInclusive<f64> = f64::MIN..=f64::MAX;

/// It is wired in before it joins, so that a bad scenario is refused without a wait.
pub(super) struct Guest {
    pub(super) name: String,
    pub(super) settings: ParticipantSettings,
    /// In ascending order. Frames call a home by its position here.
    pub(super) homes: Vec<HostId>,
    /// The `homes` of its welcome, until that is sent.
    pub(super) roster: RefCell<Value>,
    joined: OnceCell<(Hello, RefCell<Link>)>,
}

impl Guest {
    pub(super) fn new(name: &str, settings: &ParticipantSettings, homes: Vec<HostId>) -> Self {
        let (name, settings) = (name.to_owned(), settings.clone());
        Self { name, settings, homes, roster: RefCell::default(), joined: OnceCell::new() }
    }

    pub(super) fn terms(&self) -> Awaited {
        Awaited {
            name: self.name.clone(),
            role: self.settings.role.name(),
            join_timeout: self.settings.join_timeout,
            timeout: self.settings.timeout,
            frame_limit: FRAME_LIMIT + FRAME_LIMIT_PER_HOME * self.homes.len(),
        }
    }

    pub(super) fn join(&self, hello: Hello, link: Link) {
        self.joined.get_or_init(|| (hello, RefCell::new(link)));
    }

    pub(super) fn has_joined(&self) -> bool {
        self.joined.get().is_some()
    }

    pub(super) fn hello(&self) -> &Hello {
        &self.joined.get().expect(JOINED).0
    }

    pub(super) fn link(&self) -> RefMut<'_, Link> {
        self.joined.get().expect(JOINED).1.borrow_mut()
    }

    pub(super) fn step(&self) -> Duration {
        self.settings.step.unwrap_or_else(|| Duration::from_nanos(self.hello().step_ns))
    }

    /// A column in the form that it asked for.
    pub(super) fn floats(&self, values: impl IntoIterator<Item = f64>) -> Floats {
        Floats { values: Vec::from_iter(values), packed: self.hello().packed }
    }

    pub(super) fn lost(&self, cause: Cause, detail: String) -> Lost {
        Lost::new(&self.name, cause, detail)
    }

    pub(super) fn invalid(&self, problem: String) -> Lost {
        self.lost(Cause::Invalid, format!("sent an invalid frame: {problem}"))
    }

    /// Refuses an answer that is not for the instant `now`.
    pub(super) fn check_time(&self, time_ns: u64, now: SimTime) -> Result<(), Lost> {
        let times = || format!("`time_ns` is {time_ns}, but the run is at {}", now.as_nanos());
        match time_ns.cmp(&now.as_nanos()) {
            Ordering::Equal => Ok(()),
            Ordering::Less => {
                Err(self.lost(Cause::Past, format!("sent into the past: {}", times())))
            }
            Ordering::Greater => Err(self.invalid(times())),
        }
    }

    /// Refuses a round that comes after the `present` one.
    pub(super) fn check_round(&self, round: u32, present: u32) -> Result<(), Lost> {
        match round <= present {
            true => Ok(()),
            false => Err(self.invalid(format!("round {round} has not begun; this is {present}"))),
        }
    }

    pub(super) fn home(&self, position: u32) -> Result<HostId, Lost> {
        self.homes.get(position as usize).copied().ok_or_else(|| {
            let count = self.homes.len();
            self.invalid(format!("there is no home {position}; its {count} are numbered from 0"))
        })
    }

    pub(super) fn rows<T: Copy>(
        &self,
        name: &str,
        column: Column<T>,
        rows: usize,
    ) -> Result<Vec<T>, Lost> {
        column.rows(name, rows).map_err(|problem| self.invalid(problem))
    }

    pub(super) fn numbers(
        &self,
        name: &str,
        column: Column<f64>,
        rows: usize,
        range: RangeInclusive<f64>,
    ) -> Result<Vec<f64>, Lost> {
        let values = self.rows(name, column, rows)?;
        values.iter().try_for_each(|&value| self.number(name, value, range.clone()).map(drop))?;
        Ok(values)
    }

    pub(super) fn number(
        &self,
        name: &str,
        value: f64,
        range: RangeInclusive<f64>,
    ) -> Result<f64, Lost> {
        if range.contains(&value) {
            return Ok(value);
        }
        let (low, high) = range.into_inner();
        Err(self.invalid(match value.is_finite() {
            true => format!("`{name}` is {value:?}, but must be from {low:?} to {high:?}"),
            false => format!("`{name}` is {value}, but must be finite"),
        }))
    }
}
