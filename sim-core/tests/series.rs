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
        "time_s;price\n0;0,05 €\n3600;0,125 €",
        "time_s,price,Currency unit\n0,50,EUR/MWh\n3600,125,EUR/MWh",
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
        ("date,hour,v\n2026-07-21,7,1\n2026-07-21,8,2", "`stamped = "),
        ("time,v\n07/08/2026 6:00,1", "\"%d/%m/%Y\" for the day"),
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
        ("tz", "07:00,America/Los_Angeles", "17:00,Europe/Paris"),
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
    for zone in ["CST", "local", "-480", ""] {
        let table = format!("time,tz,v\n2026-07-21 06:00,PST,1\n2026-07-21 07:00,{zone},2");
        let error = load(&file(&table), &inputs(START)).unwrap_err().in_file.unwrap();
        assert!(error.message().contains("time zone") && error.place().unwrap().1 == 3, "{error}");
    }
}

#[test]
fn a_time_zone_in_a_title_is_heeded_unless_the_times_have_their_own() {
    let from = |hour: u8| format!("time,v\n2026-07-21 {hour}:00,1\n2026-07-21 {}:00,2", hour + 1);
    let local = from(6);
    for (title, hour) in [
        ("All times in UTC", 14),
        ("Prices (gmt) - day ahead", 14),
        ("UTC-7", 7),
        ("Hours in PDT", 7),
        ("Pacific Time", 7),
        ("Europe/Paris", 16),
        ("Time zone: +1", 15),
    ] {
        for table in [
            &from(hour),
            "time (UTC),v\n2026-07-21 14:00,1\n2026-07-21 15:00,2",
            "time_s,v\n0,1\n3600,2",
        ] {
            assert_eq!(
                first_hours(&file(&format!("{title}\n{table}")), START),
                [1.0, 2.0],
                "{title}"
            );
        }
    }
    for title in [
        "\"Site in PST; all times in UTC\"",
        "CST",
        "Timezone,Berlin",
        "Exported 21 July (UTC)",
        "Last modified 21 July (PDT)",
        "Converted from UTC to local time",
        "Times are not UTC",
    ] {
        let keys = file(&format!("{title}\n{local}"));
        let error = load(&keys, &inputs(START)).unwrap_err().in_file.unwrap();
        assert!(error.message().contains("time zone") && error.place().unwrap().1 == 1, "{error}");
        assert_eq!(first_hours(&(keys + "zone = '-08:00'"), START), [1.0, 2.0]);
    }
    for title in [
        "Times in UTC-08:00.",
        "Pacific Standard Time",
        "PST",
        "Time zone,-8",
        "UTC–8",
        "Downloaded 2026-07-22 09:14 UTC",
        "Generated,2026-07-22 09:14,UTC",
        "Report of Jul 22 2026 9:14 AM PDT",
        "Billing period ending,07/31/2026",
        "End of period,2026-07-22",
        "For the period ending on July 31",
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
fn a_lone_code_is_refused_unless_it_is_filled_or_said_to_be_real() {
    let keys = |values: [f64; 4]| {
        let rows = (0..).zip(values).map(|(hour, value)| format!("{hour},{value}\n"));
        file(&format!("time (h),v\n{}", String::from_iter(rows)))
    };
    for code in [-999.0, -9999.0, -999.9, 9999.0] {
        let keys = keys([40.0, code, -20.0, 30.0]);
        assert!(refusal(&keys, START).contains("file.csv:3:3"));
        assert_eq!(first_hours(&format!("{keys}fill = 'hold'"), START), [40.0, 40.0]);
        assert_eq!(first_hours(&format!("{keys}detect_missing = false"), START), [40.0, code]);
    }
    for real in [
        [40.0, -99.0, 9.0, 9.0],
        [-950.0, -999.0, 9.0, 9.0],
        [9.0, -1e3, 9.0, 9.0],
        [9.0, 9.0, 9.0, -999.0],
    ] {
        assert_eq!(first_hours(&keys(real), START), [real[0], real[1]]);
    }
}

fn refusal(keys: &str, start: DateTime) -> String {
    load(keys, &inputs(start)).unwrap_err().to_string()
}

#[test]
fn times_are_found_in_the_layouts_of_real_downloads() {
    for (table, keys) in [
        ("when,v\n7/21/2026 6:00 AM,1\n7/21/2026 7:00 AM,2", ""),
        ("when,v\n21-Jul-26 07:00,2\n21-Jul-26 06:00,1", ""),
        ("when,v\n\"Tue, Jul 21, 2026 7:00 am PDT\",1\n\"Tue, Jul 21, 2026 8:00 am PDT\",2", ""),
        (
            "when,v\n2026|21|07 06h,1\n2026|21|07 07h,2",
            "time_column = 'when'\ntime_format = '%Y|%d|%m %Hh'",
        ),
        (",0\n2026-07-21 06:00:00,1\n2026-07-21 07:00:00,2", ""),
        ("time,v\n46224.25,1\n46224.29167,2", ""),
        ("date,time,v\n46224,6:00,1\n46224,7:00,2", ""),
        ("time,v\n,$/MWh\n2026-07-21 6:00,1 000\n2026-07-21 7:00,2'000\nTotal,3\nSource: ours", ""),
        ("time,v（%）\n2026-07-21 6:00,100\n2026-07-21 7:00,200", ""),
        ("Source,NSRDB\nYear,Month,Day,Hour,Minute,v\n2026,7,21,6,30,1\n2026,7,21,7,30,2", ""),
        ("timestamp,v\n1784642400,1\n1784646000,2", ""),
        ("time(UTC),v\n20260721:1400,1\n20260721:1500,2", ""),
        ("Year,Month,Day,Hour,Minute,v\n2026,7,21,6,0,1\n2026,7,21,7,0,2", ""),
        ("Date,HE,v\n07/21/2026,7,1\n07/21/2026,8,2", ""),
        ("Date,Hour,v\n07/21/2026,HE07,1\n07/21/2026,HE08,2", ""),
        ("Hour ended,v\n2026-07-21 07:00,1\n2026-07-21 08:00,2", ""),
        ("time,v\nhour ending,%\n2026-07-21 07:00,100\n2026-07-21 08:00,200", ""),
        ("time,v\nUTC,%\n2026-07-21 14:00,100\n2026-07-21 15:00,200", ""),
        ("time,v\n2026-07-21 14:00,1\n2026-07-21 15:00,2\nAll times are in UTC", ""),
        (
            "At the end of each 60-minute interval\ntime,v\n2026-07-21 07:00,1\n2026-07-21 08:00,2",
            "",
        ),
        ("when,v\n2026-07-21 14:00 - 15:00 UTC,1\n2026-07-21 15:00 - 16:00 UTC,2", ""),
        ("Day,Hours,v\n21.07.2026,06:00-06:59,1\n21.07.2026,07:00-07:59,2", ""),
        (
            "time,zone,v\n2026-07-21 06:00,ZÜRICH,1\n2026-07-21 07:00,ZÜRICH,2",
            "where.zone = 'zürich'",
        ),
        (
            "Local Date,Local Time,UTC Date,UTC Time,v\n2026-07-21,7:00,2026-07-21,14:00,1\n2026-07-21,8:00,2026-07-21,15:00,2",
            "",
        ),
        ("kind,time,v\nD,2026-07-21 06:00,1\nD,2026-07-21 07:00,2\nT,2 lines", ""),
        ("Date (HE),v\n07/21/2026 07,1\n07/21/2026 08,2", ""),
        ("Date,Hour,v\n2026-07-21,7,1\n2026-07-21,8,2", "stamped = 'end'"),
        ("Day,Hours,v\n21.07.2026,06:00-07:00,1\n21.07.2026,07:00-08:00,2", ""),
        ("Times are hour ending\ntime,v\n2026-07-21 07:00,1\n2026-07-21 08:00,2", ""),
        ("For the period ending 31 July\ntime,v\n2026-07-21 06:00,1\n2026-07-21 07:00,2", ""),
        (
            "Datum von;Datum bis;DE [€/MWh] Stunde\n21.07.2026 06:00;21.07.2026 07:00;1.000,00\n21.07.2026 07:00;21.07.2026 08:00;2.000,00",
            "",
        ),
        (
            "MTU (CET/CEST),v\n21.07.2026 16:00 - 21.07.2026 17:00,1\n21.07.2026 17:00 - 21.07.2026 18:00,2",
            "",
        ),
        ("beginning_ept,v\n7/21/2026 10:00:00 AM,1\n7/21/2026 11:00:00 AM,2", ""),
        (
            "local,utc,v\n2026-07-21 10:00,2026-07-21 14:00,1\n2026-07-21 11:00,2026-07-21 15:00,2",
            "zone = 'America/New_York'",
        ),
        (
            "time,node,v\n2026-07-21 06:00,A,9\n2026-07-21 06:00,B,1\n2026-07-21 07:00,B,2",
            "where.node = 'b'",
        ),
        (
            "DeliveryDate,DeliveryHour,DeliveryInterval,v\n7/21/2026,7,1,1\n7/21/2026,7,2,9\n7/21/2026,8,1,2\n7/21/2026,8,2,9",
            "stamped = 'end'",
        ),
    ] {
        assert_eq!(first_hours(&(file(table) + keys), START), [1.0, 2.0], "{table}");
    }
}

#[test]
fn what_could_be_read_in_two_ways_names_the_key_that_settles_it() {
    for (table, key) in [
        ("MTU (CET),v\n2026-07-21 06:00,1", "`zone`"),
        ("time (Berlin),v\n2026-07-21 06:00,1", "`zone`"),
        ("time,UTC time,v\n2026-07-21 07:00,2026-07-21 14:00,1", "`zone`"),
        ("date,period,v\n2026-07-21,1,1\n2026-07-21,2,2", "`start time`"),
        (
            "time,v\n2026-07-21,1\n2026-07-21 06:00,1\n2062-07-21 12:00,1\n2062-07-21 18:00,1",
            "its year",
        ),
        ("time_s,v\n0,1\n1800,-999\n3600,-999.9\n5400,1", "`fill"),
        ("3. Quartal\ntime_s;v\n0;1.200\n3600;2", "for thousands"),
        ("time,v\n26-07-20 06:00,1\n26-07-22 06:00,2", "\"%y-%m-%d\" for the year"),
        ("time,v\n43200,1\n46800,2", "`time (s)`"),
        ("issued,valid,v\n2026-07-20 06:00,2026-07-21 06:00,1", "`time_column`"),
        (
            "time,Node id,v\n2026-07-21 06:00,7,9\n2026-07-21 06:00,8,1",
            "`where.\"Node id\" = \"7\"`",
        ),
        ("time,v\n2026-11-01 00:00,1\n2026-11-01 01:00,1\n2026-11-01 01:00,1", "`zone`"),
        ("time,v\n2026-07-21 00:00,1\n2026-07-21 06:00,1\n2062-07-21 12:00,1", "correct its year"),
        ("time,v\n2025-07-21 06:00,1\n2026-07-21 07:00,1\n2026-07-21 08:00,1", "correct its year"),
    ] {
        let error = refusal(&file(table), START);
        assert!(error.contains(key), "{error}");
    }
}

/// A row for each of `hours` on `date`, whose value is its place.
fn hourly(heading: &str, date: &str, hours: impl IntoIterator<Item = u8>) -> String {
    let rows = hours.into_iter().enumerate().map(|(row, hour)| format!("{date} {hour}:00,{row}\n"));
    file(&format!("{heading},v\n{}", String::from_iter(rows)))
}

#[test]
fn a_named_zone_follows_its_clocks_forward_and_back() {
    let zone = "zone = 'America/Los_Angeles'\nafter_end = 'repeat'";
    let (spring, fall) = (datetime(2026, 3, 8, 0, 0, 0, 0), datetime(2026, 10, 31, 23, 0, 0, 0));
    for (heading, start, date, hours) in [
        ("time", spring, "2026-03-08", [0, 1, 3, 4, 5]),
        ("hour ending", spring, "2026-03-08", [1, 2, 4, 5, 6]),
        ("end", spring, "2026-03-08", [1, 3, 4, 5, 6]),
        ("time", fall, "2026-11-01", [0, 1, 1, 2, 3]),
        ("hour ending", fall, "2026-11-01", [1, 2, 2, 3, 4]),
        ("end", fall, "2026-11-01", [1, 1, 2, 3, 4]),
    ] {
        let keys = hourly(heading, date, hours) + zone;
        assert_eq!(first_hours(&keys, start), [0.0, 1.0, 2.0, 3.0, 4.0], "{keys}");
    }
    // The run is after the change, and filling the hour would leave it an hour late.
    let unsaid = hourly("time", "2026-03-08", (0..24).filter(|&hour| hour != 2)) + "fill = 'hold'";
    let blank = hourly("time", "2026-03-08", 0..24).replace(" 2:00,2", " 2:00,");
    let numbered = String::from_iter((1..=23).map(|hour| format!("2026-03-08,{hour},1\n")));
    let numbered = file(&format!("date,HE,v\n{numbered}2026-03-09,1,1\n2026-03-09,2,1"));
    for keys in [unsaid, blank, numbered] {
        assert!(refusal(&keys, datetime(2026, 3, 8, 12, 0, 0, 0)).contains("`zone`"), "{keys}");
    }
}

#[test]
fn a_table_of_days_may_have_times_that_are_data() {
    let keys =
        file("date,v,peak time\n2026-07-20,1,16:00\n2026-07-21,-$2.00,17:00\n2026-07-22,3,16:00");
    assert_eq!(first_hours(&keys, START), [-2.0]);
}

#[test]
fn a_hole_that_the_run_reaches_is_refused_unless_it_is_filled() {
    let without = |missing| hourly("time", "2026-07-21", (0..24).filter(|&hour| hour != missing));
    assert!(
        refusal(&without(7), START).contains("from 2026-07-21T07:00:00 until 2026-07-21T08:00:00")
    );
    assert_eq!(first_hours(&(without(7) + "fill = 'hold'"), START), [6.0, 6.0]);
    assert_eq!(first_hours(&without(8), START), [6.0, 7.0]);
    let alternate = hourly("time", "2026-07-21", (0..24).filter(|hour| ![7, 9, 11].contains(hour)));
    assert!(refusal(&alternate, START).contains("are missing"));
    let hours = [-96, -72, -48].into_iter().chain(-24..1).chain(12..36);
    let after_days = String::from_iter(hours.map(|hour| format!("{hour},{hour}\n")));
    assert!(refusal(&file(&format!("time (h),v\n{after_days}")), START).contains("are missing"));
    let minutes = [0, 120, 180, 240].into_iter().chain((300..900).step_by(15));
    let mixed = String::from_iter(minutes.map(|minute| format!("{minute},{minute}\n")));
    assert_eq!(
        first_hours(&(file(&format!("time (min),v\n{mixed}")) + "after_end = 'repeat'"), START),
        [0.0, 0.0, 120.0]
    );
}

#[test]
fn energy_per_interval_becomes_power_and_other_units_are_refused() {
    let load = |heading: &str, cell: &str, keys: &str| {
        let keys = file(&format!("time (min),{heading}\n0,{cell}\n15,{cell}"))
            + "after_end = 'hold'\n"
            + keys;
        let series = toml::from_str::<SeriesSettings<Power>>(&keys).unwrap().load(&inputs(START));
        series.map(|series| series.at(hour(0)))
    };
    for (heading, cell, keys) in [
        ("usage (kWh)", "0.5", ""),
        ("usage (kWh)", "0.5", "unit = 'kW'"),
        ("usage_wh", "500", "column = 'usage'"),
        ("kWh", "0.5", ""),
        ("KWH/hh (per half hour)", "0.5", "unit = 'kW'"),
        ("value,value-units", "0.5,kilowatthours", "unit = 'kW'"),
        ("UsageKWh", "0.5", "unit = 'kW'"),
        ("usage (kilowatt-hours delivered)", "0.5", "unit = 'kW'"),
        ("usage,Unit of Measure", "0.5,kWh", "unit = 'kW'"),
        ("usage,units", "0.5,kWh", ""),
        ("usage", "0.5", "unit = 'kWh'"),
    ] {
        assert_eq!(load(heading, cell, keys), Ok(Power(2000.0)), "{heading}");
    }
    let remarked = file("Usage in kWh\ntime (h),v\n0,1\n1,1") + "unit = 'kW'";
    let series = toml::from_str::<SeriesSettings<Power>>(&remarked).unwrap().load(&inputs(START));
    assert!(series.unwrap_err().help.contains("`unit = \"kWh\"`"));
    for heading in ["load (kVA)", "load (MW)", "load (degF)", "load (MWh)"] {
        assert!(load(heading, "1", "unit = 'kW'").unwrap_err().problem.contains("not in `kW`"));
    }
}

#[test]
fn a_file_is_parsed_once_and_summed_up_once() {
    let (inputs, keys) = (inputs(START), hourly("time", "2026-07-21", 0..24));
    let [a, b] = [(); 2].map(|()| load(&keys, &inputs).unwrap());
    assert!(std::ptr::eq(a.values().next().unwrap(), b.values().next().unwrap()));
    assert_eq!(
        Vec::from_iter(inputs.series().iter().map(ToString::to_string)),
        ["file.csv, `v`: 2026-07-21T00:00:00 to 2026-07-21T23:00:00, every 1h; 6 to 7 in the run"]
    );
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
