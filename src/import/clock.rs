//! The model's clock, which follows daylight saving, and a scenario's, which does not.
//!
//! A zone such as `PST+8PDT` gets the daylight saving of North America, Europe or Australia in the
//! starting year, and a named place gets its own. Any other zone needs its POSIX rules, as in
//! `NZST-12NZDT,M9.5.0,M4.1.0/3`.
//!
//! GridLAB-D's own places in North America and Europe, such as `US/CA/Los Angeles`, are known too.
//! A `starttime` or `stoptime` that comes before `timezone` is in UTC, as in GridLAB-D, and is
//! listed as changing results.

use std::collections::BTreeSet;

use gridwitness_power_sim::glm::{Effect, Object, Value, is_among};
use jiff::civil::{DateTime, Weekday};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::Read;

pub(crate) const DAY: i64 = 86_400;
const LONGEST_RUN: i64 = 3660 * DAY;
pub(super) const STAMP_FORM: &str = "write it as `2021-07-20 14:00:00`, with or without the zone";

const UNITED_STATES: &str = "EST5EDT CST6CDT MST7MDT PST8PDT";
/// The states and provinces that GridLAB-D knows places in, by their zone.
const REGIONS: [(&str, &str); 7] = [
    ("US/DC US/GA US/MA US/MD US/NY CA/ON CA/QC", "EST5EDT"),
    ("US/IL US/LA US/MO", "CST6CDT"),
    ("US/CO CA/AB", "MST7MDT"),
    ("US/AZ", "MST7"),
    ("US/CA US/OR US/WA CA/BC", "PST8PDT"),
    ("US/AK", "AST9ADT"),
    ("US/HI", "HST10HDT"),
];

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
        Self::read_lasting(clock, None)
    }

    /// The clock of the run's first second alone.
    pub(super) fn read_start(clock: Object) -> Read<Self> {
        Self::read_lasting(clock, Some(1))
    }

    /// A run of so many `seconds`, or else until its `stoptime`.
    fn read_lasting(clock: Object, seconds: Option<i64>) -> Read<Self> {
        let start = clock.get_any("starttime timestamp").ok_or_else(|| {
            let help = "add `clock { starttime '2021-07-20 00:00:00'; stoptime '...'; }`";
            clock.error("the model has no `starttime`").help(help)
        })?;
        let not_a_time = |value: Value| value.error("this is not a time").help(STAMP_FORM);
        let (civil, _) = civil(start.text()).ok_or_else(|| not_a_time(start))?;
        let timezone = clock.get("timezone");
        let zone = match timezone {
            None => Zone::utc(),
            Some(zone) => Zone::parse(zone.text(), civil.year()).ok_or_else(|| {
                let help = "write it as `PST+8PDT`, `MST7` or `America/Los_Angeles`, or with its \
                            rules of daylight saving, as `CET-1CEST,M3.5.0,M10.5.0/3`";
                zone.error("this time zone is not known").help(help)
            })?,
        };
        let instant = |value: Value| {
            let meant = zone.instant(value.text());
            // GridLAB-D reads a time in the zone that it has met so far, which at first is UTC.
            let zones = clock.properties().filter(|it| is_among(it.name(), "timezone"));
            let so_far = zones.filter(|it| it.precedes(value)).last();
            let so_far =
                so_far.map_or(Some(Zone::utc()), |it| Zone::parse(it.text(), civil.year()));
            let read = so_far.and_then(|zone| zone.instant(value.text())).or(meant);
            if let Some(timezone) = timezone.filter(|_| read != meant) {
                let why = format!(
                    "it comes after `{}`, which is therefore not read in this zone, as in \
                     GridLAB-D; put it first",
                    value.name()
                );
                timezone.pass_over(Effect::ChangesResults, &why);
            }
            read.ok_or_else(|| not_a_time(value))
        };
        let start = instant(start)?;
        if let Some(seconds) = seconds {
            return Ok(Self { zone, start, seconds });
        }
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

    /// Whether a stamp may end in this `name` of a zone.
    pub(super) fn has_zone(&self, name: &str) -> bool {
        name.is_empty() || name == "GMT" || self.zone.names.iter().any(|own| own == name)
    }

    /// The time in the run of the start of 1970, where GridLAB-D's clock begins.
    pub(super) fn epoch(&self) -> i64 {
        -self.start.as_second()
    }

    /// The times in the run at which the model's clock is on a multiple of `step`, which divides
    /// an hour. The first is the last such time that is not after the start.
    pub(super) fn marks(&self, step: i64) -> impl Iterator<Item = i64> + use<> {
        let start = self.local(0);
        let past = (i64::from(start.minute()) * 60 + i64::from(start.second())) % step;
        (-past..self.seconds).step_by(step as usize)
    }

    /// The same as [`Self::time_of`], for a reading of that clock.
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

    /// The times of a table's rows, in order, given those at which its values change.
    pub(super) fn rows(&self, changes: impl IntoIterator<Item = i64>) -> Vec<i64> {
        let mut rows = Vec::new();
        for at in BTreeSet::from_iter(changes) {
            // A reader would take such a gap on a Sunday for the start of daylight saving.
            let is_suspect = |&last: &i64| {
                (3601..=7200).contains(&(at - last))
                    && [last, at].iter().any(|&it| self.standard(it).weekday() == Weekday::Sunday)
            };
            rows.extend(rows.last().copied().filter(is_suspect).map(|last| last + 3600));
            rows.push(at);
        }
        rows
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
        Self {
            rules: TimeZone::UTC,
            standard: Offset::UTC,
            names: ["UTC".to_owned(), String::new()],
        }
    }

    /// A POSIX zone, or a place. One that leaves out its rules gets those of its region in `year`.
    fn parse(text: &str, year: i16) -> Option<Self> {
        if is_among(text, "UTC GMT") {
            return Some(Self::utc());
        }
        if text.split(',').next()?.contains('/') {
            return Self::of_place(text, year);
        }
        let mut words = text.split(',').next()?.split(|c: char| !c.is_ascii_alphabetic());
        let names = [words.next()?, words.next_back().unwrap_or_default()].map(str::to_owned);
        let rules = match (names[1].as_str(), year) {
            (summer, _) if summer.is_empty() || text.contains(',') => "",
            // GridLAB-D finds no rules for one of these names with another's offset.
            ("EDT" | "CDT" | "MDT" | "PDT", _)
                if !is_among(&text.replace('+', ""), UNITED_STATES) =>
            {
                return Self::parse(text.strip_suffix(&names[1])?, year);
            }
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

    /// A name of the IANA database, or one of GridLAB-D's, such as `US/CA/Los Angeles`.
    fn of_place(place: &str, year: i16) -> Option<Self> {
        let known = |region: &str| REGIONS.iter().find(|(regions, _)| is_among(region, regions));
        let name = match place.rsplit_once('/')? {
            (region, _) if let Some((_, zone)) = known(region) => return Self::parse(zone, year),
            (region, city) if region.starts_with("EU/") => format!("Europe/{city}"),
            _ => place.to_owned(),
        };
        let rules = TimeZone::get(&name.replace(' ', "_")).ok()?;
        let season = |month| {
            let at =
                Offset::UTC.to_timestamp(DateTime::new(year, month, 1, 0, 0, 0, 0).ok()?).ok()?;
            let info = rules.to_offset_info(at);
            Some((info.offset(), info.abbreviation().to_owned()))
        };
        let mut seasons = [season(1)?, season(7)?];
        seasons.sort();
        let [(standard, winter), (_, summer)] = seasons;
        Some(Self { rules, standard, names: [winter, summer] })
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
            ("US/CA/Los Angeles", "2021-07-20 12:00", "2021-07-20 11:00"),
            ("US/AZ/Phoenix", "2021-07-20 12:00", "2021-07-20 12:00"),
            ("EU/FR/Paris", "2021-07-20 12:00", "2021-07-20 11:00"),
            ("America/Los_Angeles", "2021-11-07 01:30:00 PDT", "2021-11-07 00:30"),
            ("Australia/Sydney", "2021-01-20 12:00", "2021-01-20 11:00"),
            ("EST+8EDT", "2021-07-20 12:00", "2021-07-20 12:00"),
            ("AEST-10AEDT", "2021-01-20 12:00", "2021-01-20 11:00"),
        ] {
            assert_eq!(standard(zone, stamp), expected, "{stamp} in {zone}");
        }
        assert!(Zone::parse("XST3XDT", 2021).is_none());
    }
}
