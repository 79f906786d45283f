use std::fmt::Write;

use jiff::civil::datetime;

use super::*;

const TMY3: &str = "1,\"FIELD, THE\",XX,-8.0,46.5,-120.5,324\n\
    Date (MM/DD/YYYY),Time (HH:MM),DNI (W/m^2),DHI (W/m^2),Dry-bulb (C),RHum (%),Alb (unitless)\n";
const EPW: &str = "LOCATION,Field,XX,USA,TMY3,1,46.5,-120.5,-8.0,324\n\
    COMMENTS 1,\"made up\"\nDATA PERIODS,1,1,Data,Sunday, 1/ 1,12/31\n";

const TMY2: &str = " 00001 THE FIELD              XX  -8 N 46 30 W 120 30   324\n";

/// A year whose temperature spells the date, as `month.day`, and whose humidity is the hour.
fn year(header: &str, year: i16) -> String {
    let mut text = header.to_owned();
    let days = date(year, 1, 1).series(jiff::Span::new().days(1));
    for today in days.take_while(|today| today.year() == year) {
        let (month, day) = (today.month(), today.day());
        for hour in 1..=24 {
            let celsius = format!("{month}.{day:02}");
            match header {
                TMY3 => writeln!(
                    text,
                    "{month:02}/{day:02}/{year},{hour:02}:00,500,80,{celsius},{hour},-9900"
                ),
                TMY2 => writeln!(
                    text,
                    " 01{month:02}{day:02}{hour:02}{:014}0500A70080{:034}{:04}{:08}{hour:03}A7",
                    0,
                    0,
                    10 * month,
                    0
                ),
                _ => writeln!(
                    text,
                    "{year},{month},{day},{hour},0,?,{celsius},99.9,{hour},0,0,0,0,9999,500,80"
                ),
            }
            .unwrap();
        }
    }
    text
}

fn parse(text: &str) -> Result<Weather, Diagnostic> {
    Weather::parse(&Source::new("weather", text))
}

/// The date and hour of the row that applies `hours` after `start`.
fn row(weather: &Weather, start: DateTime, hours: u64) -> (f64, f64) {
    let (outdoors, _) = weather.at(start, SimTime::from_nanos(hours * HOUR));
    (outdoors.temperature.0, (100.0 * outdoors.humidity).round())
}

#[test]
fn tmy2_has_the_hours_and_the_sun_of_tmy3() {
    let (text, tmy3) = (year(TMY2, 2001), parse(&year(TMY3, 2001)).unwrap());
    let tmy2 = parse(&text).unwrap();
    let start = datetime(2026, 7, 21, 0, 0, 0, 0);
    for hour in 0..24 {
        let [ours, usual] =
            [&tmy2, &tmy3].map(|it| it.at(start, SimTime::from_nanos(hour * HOUR)).0);
        let sky = Sky { global: Some(0.0), ..usual.sky };
        assert_eq!(ours, Outdoors { temperature: Temperature(7.0), sky, ..usual });
    }
    assert!(parse(&text.replace("\n ", "\r\n")).unwrap() == tmy2);

    for (from, to, problem) in [
        ("0010", "9999", "temperature is missing"),
        (" 01010101", " 01010102", "expected hour 1 of 1 January"),
    ] {
        let error = parse(&text.replacen(from, to, 1)).unwrap_err();
        assert!(error.message().contains(problem), "{error}");
        assert_eq!(error.place(), Some(("weather", 2)));
    }
}

#[test]
fn both_formats_give_the_same_weather_however_they_were_saved() {
    let clean = parse(&year(TMY3, 2001)).unwrap();
    for text in [year(TMY3, 2001), year(EPW, 2001)] {
        for resaved in [
            text.replace('\n', ",,\r\n,,,\r\n\r\n"),
            text.replace(',', ";"),
            text.replace(',', ";").replace('.', ","),
            text.replace(',', "\t"),
            text.to_lowercase().replace(",5", " , 5").replace("\n0", "\n"),
        ] {
            assert!(parse(&resaved).unwrap() == clean);
        }
    }
}

#[test]
fn a_row_covers_the_hour_that_ends_at_its_stamp() {
    let weather = parse(&year(EPW, 2001)).unwrap();
    let start = datetime(2026, 7, 21, 13, 45, 0, 0);
    assert_eq!(row(&weather, start, 0), (7.21, 14.0));
    assert_eq!(weather.at(start, SimTime::ZERO).1, SimTime::from_nanos(HOUR / 4));
}

#[test]
fn runs_cross_leap_days_and_year_ends() {
    let (common, leap) = (parse(&year(EPW, 2001)).unwrap(), parse(&year(EPW, 2004)).unwrap());
    let eve = |year| datetime(year, 2, 28, 23, 0, 0, 0);
    assert_eq!(row(&common, eve(2028), 1), (2.28, 1.0));
    assert_eq!(row(&common, eve(2028), 25), (3.01, 1.0));
    assert_eq!(row(&leap, eve(2028), 1), (2.29, 1.0));
    assert_eq!(row(&leap, eve(2100), 1), (3.01, 1.0));
    assert_eq!(row(&common, datetime(9999, 12, 31, 23, 0, 0, 0), 1), (1.01, 1.0));
}

#[test]
fn faults_are_reported_at_their_line() {
    let (tmy3, epw) = (year(TMY3, 2001), year(EPW, 2001));
    for (text, line, why) in [
        (tmy3.replacen(",1.01,2,", ",-9900,2,", 1).replace('\n', "\r\n"), 4, "missing value"),
        (epw.replacen(",1.01,", ",99.9,", 1), 4, "missing value"),
        (epw.replacen(",500,", ",9999,", 1), 4, "missing value"),
        (epw.replacen(",500,80", "", 1), 4, "is missing"),
        (epw.replacen(",1.01,", ",NaN,", 1), 4, "not a number"),
        (epw.replacen("46.5", "north", 1), 1, "not a number"),
        (epw.replacen("1,1,2,0", "1,1,1,30", 1), 5, "expected hour 2 of 1 January"),
        (epw.replacen("DATA", "", 1), 1, "DATA PERIODS"),
        (tmy3.replacen("RHum", "Hum", 1), 2, "no column `RHum (%)`"),
        (tmy3.lines().take(26).collect::<Vec<_>>().join("\n"), 26, "before hour 1 of 2 January"),
        (tmy3.clone() + "01/01/2002,01:00", 8763, "after 31 December"),
        (String::new(), 1, "not a TMY2, TMY3 or EPW"),
    ] {
        let error = parse(&text).map(drop).unwrap_err();
        assert!(
            error.message().contains(why) && error.place() == Some(("weather", line)),
            "{error}"
        );
    }
}

#[test]
fn a_fault_in_a_file_saved_with_semicolons_names_its_cell() {
    let text = year(EPW, 2001).replace(',', ";").replace('.', ",").replacen(";1,01;", ";99,9;", 1);
    let error = parse(&text).map(drop).unwrap_err();
    let message = "the dry-bulb temperature `99,9` is impossible, or marks a missing value";
    assert_eq!((error.message(), error.place()), (message, Some(("weather", 4))));
    assert_eq!(error.remedy(), Some("put a number from -90 to 70 in column 7"));
}

#[test]
fn the_design_day_follows_the_date_and_is_sunny_by_day_only() {
    let weather = Weather::design_day();
    let at =
        |year, month, hour| weather.at(datetime(year, month, 21, hour, 0, 0, 0), SimTime::ZERO).0;
    let swing = |year, month| [5, 15].map(|hour| at(year, month, hour).temperature.0);
    assert_eq!([swing(2026, 7), swing(2028, 7)], [[22.0, 35.0]; 2]);
    assert_eq!(swing(2026, 1).map(f64::round), [-3.0, 9.0]);
    assert!((15.0..25.0).contains(&swing(2026, 4)[1]));
    assert!(at(2026, 7, 0).irradiance == 0.0 && at(2026, 7, 9).irradiance > 200.0);
    assert!(at(2026, 7, 17).irradiance > 0.0 && at(2026, 1, 17).irradiance == 0.0);
}

#[test]
fn a_series_must_start_at_zero_and_rise() {
    let (outdoors, later) = Weather::design_day().at(DateTime::default(), SimTime::ZERO);
    assert_eq!(Weather::series(vec![(later, outdoors)]), None);
    assert_eq!(Weather::series(vec![(SimTime::ZERO, outdoors); 2]), None);
}

#[test]
fn a_spike_anywhere_in_a_year_gets_a_warning() {
    for (header, line) in [(TMY3, 27), (EPW, 28)] {
        let text = year(header, 2001);
        assert_eq!(parse(&text).unwrap().warnings().next(), None);
        let warning = parse(&text.replacen(",1.02,", ",-88,", 1)).unwrap().warnings().next();
        assert!(warning.unwrap().starts_with(&format!("weather:{line}: `-88`")));
    }
}
