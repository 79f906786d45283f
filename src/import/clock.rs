//! The model's clock, which follows daylight saving, and a scenario's, which does not.

use gridwitness_power_sim::glm::{Effect, Object, Value, is_among};
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::Read;

pub(crate) const DAY: i64 = 86_400;
const LONGEST_RUN: i64 = 3660 * DAY;
pub(super) const STAMP_FORM: &str = "write it as `2021-07-20 14:00:00`, with or without the zone";

/// A time in a run is its seconds since the start.
#[derive(Clone)]
pub(crate) struct Clock {
    zone: Zone,
    start: Timestamp,
    pub(crate) seconds: i64,
}

#[derive(Clone)]
struct Zone {
    rules: TimeZone,
    standard: Offset,
    /// Such as `PST` and `PDT`.
    names: [String; 2],
}

impl Clock {
    pub(super) fn read(clock: Object) -> Read<Self> {
        let start = clock.get("timestamp");
        let start = clock.get("starttime").or(start).ok_or_else(|| {
            let help = "add `clock { starttime '2021-07-20 00:00:00'; stoptime '...'; }`";
            clock.error("the model has no `starttime`").help(help)
        })?;
        let not_a_time = |value: Value| value.error("this is not a time").help(STAMP_FORM);
        let (civil, _) = civil(start.text()).ok_or_else(|| not_a_time(start))?;
        let zone = match clock.get("timezone") {
            None => Zone::utc(),
            Some(zone) => Zone::parse(zone.text(), civil.year()).ok_or_else(|| {
                let help = "write it as `PST+8PDT` or `MST7`, or with its rules of daylight \
                            saving, as `CET-1CEST,M3.5.0,M10.5.0/3`";
                zone.error("this time zone is not known").help(help)
            })?,
        };
        let instant = |value: Value| zone.instant(value.text()).ok_or_else(|| not_a_time(value));
        let start = instant(start)?;
        let seconds = match clock.get("stoptime") {
            Some(stop) => Some(instant(stop)?.duration_since(start).as_secs())
                .filter(|seconds| (1..=LONGEST_RUN).contains(seconds))
                .ok_or_else(|| stop.error("the run must stop after it starts, within ten years"))?,
            None => {
                clock.pass_over_default("stoptime", Effect::ChangesResults, "the run lasts a day");
                DAY
            }
        };
        Ok(Self { zone, start, seconds })
    }

    /// The time in the run of a stamp on the model's clock.
    pub(super) fn time_of(&self, stamp: &str) -> Option<i64> {
        Some(self.zone.instant(stamp)?.duration_since(self.start).as_secs())
    }

    /// The same for a reading of that clock.
    pub(super) fn time_of_local(&self, local: DateTime) -> Option<i64> {
        Some(self.zone.rules.to_timestamp(local).ok()?.duration_since(self.start).as_secs())
    }

    /// What the model's clock reads at a time in the run.
    pub(super) fn local(&self, at: i64) -> DateTime {
        self.zone.rules.to_datetime(self.instant(at))
    }

    /// What a scenario's clock reads.
    pub(super) fn standard(&self, at: i64) -> DateTime {
        self.zone.standard.to_datetime(self.instant(at))
    }

    /// That reading as a table has it.
    pub(super) fn stamp(&self, at: i64) -> String {
        self.standard(at).strftime("%F %T").to_string()
    }

    /// The hours that standard time is ahead of UTC.
    pub(super) fn utc_offset(&self) -> f64 {
        f64::from(self.zone.standard.seconds()) / 3600.0
    }

    /// Whether the run starts on a multiple of `period`, as GridLAB-D counts them from 1970.
    pub(crate) fn starts_on(&self, period: i64) -> bool {
        self.start.as_second() % period == 0
    }

    fn instant(&self, at: i64) -> Timestamp {
        self.start.saturating_add(SignedDuration::from_secs(at)).expect("seconds need no calendar")
    }
}

impl Zone {
    fn utc() -> Self {
        Self { rules: TimeZone::UTC, standard: Offset::UTC, names: Default::default() }
    }

    /// A POSIX zone. One that leaves out its rules gets those of its region in `year`.
    fn parse(text: &str, year: i16) -> Option<Self> {
        if is_among(text, "UTC GMT") {
            return Some(Self::utc());
        }
        let mut words = text.split(',').next()?.split(|c: char| !c.is_ascii_alphabetic());
        let names = [words.next()?, words.next_back().unwrap_or_default()].map(str::to_owned);
        let rules = match (names[1].as_str(), year) {
            (summer, _) if summer.is_empty() || text.contains(',') => "",
            ("BST" | "WEST", _) => ",M3.5.0/1,M10.5.0",
            ("CEST", _) => ",M3.5.0,M10.5.0/3",
            ("EEST", _) => ",M3.5.0/3,M10.5.0/4",
            ("AEDT" | "ACDT", _) => ",M10.1.0,M4.1.0/3",
            (summer, _) if !is_among(summer, "NDT ADT EDT CDT MDT PDT AKDT HDT") => return None,
            (_, ..1987) => ",M4.5.0,M10.5.0",
            (_, 1987..2007) => ",M4.1.0,M10.5.0",
            (_, 2007..) => ",M3.2.0,M11.1.0",
        };
        let rules = TimeZone::posix(&format!("{text}{rules}")).ok()?;
        let seasons = [0, 182 * DAY].map(|at| rules.to_offset(Timestamp::constant(at, 0)));
        Some(Self { standard: seasons.into_iter().min()?, rules, names })
    }

    fn instant(&self, stamp: &str) -> Option<Timestamp> {
        let (time, name) = civil(stamp)?;
        let offset = match name {
            "" => return self.rules.to_timestamp(time).ok(),
            _ if name == self.names[0] => self.standard,
            _ if name == self.names[1] => {
                self.standard.checked_add(SignedDuration::from_hours(1)).ok()?
            }
            _ if is_among(name, "UTC GMT Z") => Offset::UTC,
            _ => return None,
        };
        offset.to_timestamp(time).ok()
    }
}

/// A date, with as much of a time as is given, and the name of the zone that follows it.
pub(super) fn civil(stamp: &str) -> Option<(DateTime, &str)> {
    let stamp = stamp.trim();
    let time = stamp.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    // What follows a time of day and a blank is not its seconds.
    if time.trim_end().rsplit_once(':').is_some_and(|(_, rest)| rest.contains([' ', '\t'])) {
        return None;
    }
    let parts = time.split(['-', '/', ':', ' ', '\t', 'T']).filter(|part| !part.is_empty());
    let parts: Vec<i16> = parts.map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let part = |index| i8::try_from(parts.get(index).copied().unwrap_or(0)).ok();
    let year = *parts.first().filter(|year| (1900..9000).contains(*year) && parts.len() <= 6)?;
    let civil = DateTime::new(year, part(1)?, part(2)?, part(3)?, part(4)?, part(5)?, 0).ok()?;
    Some((civil, &stamp[time.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standard(zone: &str, stamp: &str) -> String {
        let zone = Zone::parse(zone, civil(stamp).unwrap().0.year()).unwrap();
        zone.standard.to_datetime(zone.instant(stamp).unwrap()).strftime("%F %R").to_string()
    }

    #[test]
    fn daylight_saving_follows_the_rules_of_its_place_and_year() {
        for (zone, stamp, expected) in [
            ("PST+8PDT", "2021-07-20 00:00:00", "2021-07-19 23:00"),
            ("PST+8PDT", "2021-01-20 0:00:00", "2021-01-20 00:00"),
            ("EST5EDT", "2007-03-20 12:00:00", "2007-03-20 11:00"),
            ("EST5EDT", "2006-03-20 12:00:00", "2006-03-20 12:00"),
            ("PST+8PDT", "2021-11-07 01:30:00 PDT", "2021-11-07 00:30"),
            ("PST+8PDT", "2021-11-07 01:30:00 PST", "2021-11-07 01:30"),
            ("PST+8PDT", "2021-07-20T12:00:00Z", "2021-07-20 04:00"),
            ("MST7", "2021-07-20", "2021-07-20 00:00"),
            ("AEST-10AEDT", "2021-01-20 12:00", "2021-01-20 11:00"),
        ] {
            assert_eq!(standard(zone, stamp), expected, "{stamp} in {zone}");
        }
        assert!(Zone::parse("XST3XDT", 2021).is_none());
    }
}
