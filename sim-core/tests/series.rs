//! Series, read from tables as people save them.

use std::path::Path;

use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::series::{Series, SeriesSettings};
use gridwitness_sim_core::{Duration, Inputs, Invalid, SimTime, Source};
use jiff::civil::{DateTime, datetime};

const START: DateTime = datetime(2026, 7, 21, 6, 0, 0, 0);

fn hour(hours: u64) -> SimTime {
    SimTime::ZERO + Duration::from_secs(3600 * hours)
}

/// Two hours, eight behind UTC, in which the path of a file is its text.
fn inputs(start: DateTime) -> Inputs {
    Inputs::new(start, Duration::from_secs(7200))
        .with_open(|path: &Path| Ok(Source::new("file.csv", path.to_str().unwrap())))
        .with_utc_offset(Some(jiff::tz::offset(-8)))
}

fn load(keys: &str, inputs: &Inputs) -> Result<Series<f64>, Invalid> {
    toml::from_str::<SeriesSettings<f64>>(keys).unwrap().load(inputs)
}

fn file(table: &str) -> String {
    format!("file = {}\n", toml::Value::from(table))
}

fn first_hours<const N: usize>(keys: &str, start: DateTime) -> [f64; N] {
    let series = load(keys, &inputs(start)).unwrap_or_else(|error| panic!("{error}"));
    std::array::from_fn(|hours| series.at(hour(hours as u64)))
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    for table in [
        "time,price\n2026-07-21 06:00,0.05\n2026-07-21 07:00,0.125\n",
        "\u{feff}Day ahead\r\n\r\nTIME , Price,,\r\n2026-07-21T06:00:00 ,\"0.05\",,\r\n,,\r\n2026-07-21 7:00,0.125",
        "Date;Time;Price (€/MWh)\n2026-07-21;06:00;50,0\n2026-07-21;07:00;125\n",
        "time (h)\tprice (ct/kWh)\n-1\t99\n0\t5\n1\t12.5\n2\tn/a",
        "time,price\n2026/7/21 6:00,$0.05\n2026/07/21 07:00,$ 0.125",
        "time_s,price_cents_per_kwh\n0,5\n3600,12.5",
        "time_s,recent_price\n0,0.05\n3600,0.125",
        "time_s,price_usd_per_mwh\n0,50\n3600,1.25e2",
    ] {
        assert_eq!(first_hours(&file(table), START), [0.05, 0.125], "{table}");
    }
}

#[test]
fn another_offset_from_utc_is_aligned_by_instant() {
    for table in [
        "time,v\n2026-07-21T13:00Z,0\n2026-07-21T14:00Z,1\n2026-07-21T15:00Z,2",
        "time (UTC),v\n2026-07-21 14:00,1\n2026-07-21 15:00,2",
        "time,v\n2026-07-21 07:00-07:00,1\n2026-07-21 20:30+05:30,2",
    ] {
        assert_eq!(first_hours(&file(table), START), [1.0, 2.0], "{table}");
        let unplaced = inputs(START).with_utc_offset(None);
        assert!(load(&file(table), &unplaced).unwrap_err().help.contains("utc_offset"));
    }
}

#[test]
fn a_series_crosses_a_year_s_end_and_a_leap_day() {
    let table = file("time,v\n2027-12-31,1\n2028-01-01,2\n2028-02-29,3\n2028-03-01,4");
    for (year, month, day, values) in
        [(2027, 12, 31, [1.0, 2.0]), (2028, 2, 28, [2.0, 3.0]), (2028, 2, 29, [3.0, 4.0])]
    {
        assert_eq!(first_hours(&table, datetime(year, month, day, 23, 0, 0, 0)), values);
    }
}

#[test]
fn a_short_series_repeats_or_holds_if_told_to() {
    let table = file("time (h),v\n-1,1\n0,2");
    assert_eq!(first_hours(&format!("{table}after_end = 'repeat'"), START), [2.0, 1.0, 2.0]);
    assert_eq!(first_hours(&format!("{table}after_end = 'hold'"), START), [2.0; 3]);
}

#[test]
fn a_daily_series_carries_its_last_value_overnight() {
    let series = load("daily = { '7:00' = 3, '22:00' = 1 }", &inputs(START)).unwrap();
    assert_eq!([0, 1, 16, 20, 25].map(|hours| series.at(hour(hours))), [1.0, 3.0, 1.0, 1.0, 3.0]);
    assert_eq!((series.next_change(hour(1)), series.mean(hour(0), hour(4))), (hour(16), 2.5));
}

#[test]
fn a_column_is_chosen_by_name_and_read_in_its_unit() {
    let keys = file("time_s,north,south\n0,1,2\n3600,3,4") + "column = 'South'\nunit = 'kW'";
    let series = toml::from_str::<SeriesSettings<Power>>(&keys).unwrap().load(&inputs(START));
    assert_eq!(series.unwrap().range(), Power(2000.0)..=Power(4000.0));
}

#[test]
fn a_unit_settles_a_heading_that_speaks_of_cents() {
    let keys = file("time_s,price_cents\n0,5\n3600,12.5") + "unit = 'ct/kWh'";
    assert_eq!(first_hours(&keys, START), [0.05, 0.125]);
}

#[test]
fn a_series_that_does_not_fit_the_run_gets_the_remedy_that_does() {
    for (table, remedy) in [
        ("time,v\n2025-01-10,1\n2025-01-11,2", "set `start` to 2025-01-10"),
        ("time,v\n2026-07-21 06:00,1", "add a row, or set `after_end` to \"hold\""),
        ("time,v\n00:00,1\n12:00,2", "`daily`"),
        ("time,v\n2026-07-21 00:00,1\n2026-07-21 24:00,2", "00:00 of the next day"),
    ] {
        let error = load(&file(table), &inputs(START)).unwrap_err().in_file.unwrap();
        assert!(error.remedy().unwrap().contains(remedy), "{error}");
    }
}

#[test]
fn a_header_that_is_too_far_down_is_named_as_the_cause() {
    for table in ["time_s,v\n0,1\n3600,2", "time_h,v\n0,1\n1,2"] {
        let titled = |count| file(&("A remark\n\n".repeat(count) + table));
        assert_eq!(first_hours(&titled(49), START), [1.0, 2.0]);
        let error = load(&titled(50), &inputs(START)).unwrap_err().in_file.unwrap();
        assert!(error.message().contains("50 rows above this header"), "{error}");
        assert_eq!(error.place(), Some(("file.csv", 101)));
    }
}

#[test]
fn faults_are_reported_at_their_line() {
    for (table, line, why) in [
        ("", 1, "empty"),
        ("time,v", 1, "no rows"),
        ("when,v\n0,1", 1, "no column of times"),
        ("time_s,a,b\n0,1,2", 1, "several columns"),
        ("time_s\n0", 1, "no column beside"),
        ("time_s,v\n0,1,5", 2, "longer than the header"),
        ("time_s,v\n60,1\n9000,1", 2, "after the run does"),
        ("time_s,v\n0,1\n60,1", 3, "before the run does"),
        ("time_s,v\n0,1\n0,2", 3, "not after the one above"),
        ("time_s,v\n0,1\n3600,", 3, "empty"),
        ("time_s,v\n0,1\n3600,NaN", 3, "not a number"),
        ("time_s,v\n0,1\n1e30,1", 3, "centuries"),
        ("time_s;v\n0;1.234\n3600;2", 2, "decimals or thousands"),
        ("time,v\n07/08/2026 06:00,1", 2, "the day or the month"),
        ("Prices in $/MWh\ntime_s,v\n0,50\n3600,60", 1, "MWh"),
        ("time_s,price_cents\n0,0.5\n3600,0.6", 1, "cents"),
        ("Prices in cents\ntime_s,v\n0,0.5\n3600,0.6", 1, "cents"),
        ("time_s,v\n0,\"1\n3600,2", 2, "quotation mark"),
    ] {
        let error = load(&file(table), &inputs(START)).unwrap_err().in_file.unwrap();
        assert!(
            error.message().contains(why) && error.place() == Some(("file.csv", line)),
            "{error}"
        );
        assert!(error.remedy().is_some(), "{error}");
    }
}

#[test]
fn a_column_of_time_zones_is_used() {
    for (heading, first, second) in [
        ("timezone", "14:00,UTC", "15:00,utc"),
        ("Time Zone", "07:00,PDT", "07:00,PST"),
        ("zone", "14:00,GMT", "16:00,UTC+1"),
        ("utc_offset", "07:00,-7", "20:30,+05:30"),
        ("offset", "07:00,-07:00", "07:00,UTC–8"),
        ("tz", "06:00,LST", "08:00,-0700"),
        ("tz", "14:00Z,America/Los_Angeles", "15:00Z,America/Los_Angeles"),
    ] {
        let table = format!("time,{heading},v\n2026-07-21 {first},1\n2026-07-21 {second},2");
        assert_eq!(first_hours(&file(&table), START), [1.0, 2.0], "{table}");
    }
    for (other, cell) in
        [("zone", "WEST"), ("offset", "0"), ("offset ($)", "1.5"), ("TZ (°C)", "9")]
    {
        let table = format!("time,{other},v\n2026-07-21 06:00,{cell},1\n2026-07-21 07:00,{cell},2");
        assert_eq!(first_hours(&(file(&table) + "column = 'v'"), START), [1.0, 2.0], "{other}");
    }
    for zone in ["America/Los_Angeles", "CST", "local", "-480", ""] {
        let table = format!("time,tz,v\n2026-07-21 06:00,PST,1\n2026-07-21 07:00,{zone},2");
        let error = load(&file(&table), &inputs(START)).unwrap_err().in_file.unwrap();
        assert!(error.message().contains("time zone") && error.place().unwrap().1 == 3, "{error}");
    }
}

#[test]
fn a_time_zone_in_a_title_must_be_the_site_s_unless_the_times_have_their_own() {
    let local = "time,v\n2026-07-21 06:00,1\n2026-07-21 07:00,2";
    for title in [
        "All times in UTC",
        "Prices (gmt) - day ahead",
        "UTC-7",
        "\"Site in PST; all times in UTC\"",
        "Hours in PDT",
        "Eastern Standard Time",
        "Pacific Time",
        "Europe/Paris",
        "Time zone: +1",
        "Timezone,Berlin",
    ] {
        let error = load(&file(&format!("{title}\n{local}")), &inputs(START)).unwrap_err();
        let error = error.in_file.unwrap();
        assert!(error.message().contains("time zone") && error.place().unwrap().1 == 1, "{error}");
        for settled in
            ["time (UTC),v\n2026-07-21 14:00,1\n2026-07-21 15:00,2", "time_s,v\n0,1\n3600,2"]
        {
            assert_eq!(first_hours(&file(&format!("{title}\n{settled}")), START), [1.0, 2.0]);
        }
    }
    for title in [
        "Times in UTC-08:00.",
        "Pacific Standard Time",
        "PST",
        "Time zone,-8",
        "UTC–8",
        "Downloaded 2026-07-22 09:14 UTC",
        "Pacific time-of-use tariff (US/Canada)",
        "Time zone: local standard time",
        "Dutch outcome, est. by Pacific Gas",
    ] {
        assert_eq!(first_hours(&file(&format!("{title}\n{local}")), START), [1.0, 2.0], "{title}");
    }
    let dated = file("date (EDT),time,v\n2026-07-21,06:00,1\n2026-07-21,07:00,2");
    assert!(load(&dated, &inputs(START)).unwrap_err().problem.contains("time zone"));
}

#[test]
fn a_lone_code_among_prices_gets_one_warning() {
    let warnings = |prices: [f64; 4]| {
        let rows = (0..).zip(prices).map(|(hour, price)| format!("{hour},{price}\n"));
        let keys = file(&format!("time (h),price ($/MWh)\n{}", String::from_iter(rows)));
        let inputs = inputs(START);
        assert_eq!(load(&keys, &inputs).unwrap(), load(&keys, &inputs).unwrap());
        inputs.warnings()
    };
    for code in [-999.0, -9999.0, -999.9] {
        let found = warnings([40.0, code, -20.0, 30.0]);
        assert!(found.len() == 1 && found[0].starts_with(&format!("file.csv:3: `{code}`")));
    }
    for real in [
        [40.0, -99.0, 9.0, 9.0],
        [-950.0, -999.0, 9.0, 9.0],
        [9.0, -1e3, 9.0, 9.0],
        [9.0, 9.0, 9.0, -999.0],
    ] {
        assert!(warnings(real).is_empty(), "{real:?}");
    }
}

#[test]
fn a_number_that_reads_two_ways_is_spelt_out_for_each() {
    for (number, remedy) in [
        ("1,400", "for thousands, write 1400; for decimals, write 1,4"),
        ("20,000", "for thousands, write 20000; for decimals, write 20"),
        ("1,234", "for thousands, write 1234; for decimals, add a zero: 1,2340"),
    ] {
        let keys = file(&format!("time_s,v\n0,\"{number}\"\n3600,2"));
        assert_eq!(load(&keys, &inputs(START)).unwrap_err().help, remedy);
    }
}
