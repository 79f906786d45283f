//! A model's weather, from each kind of file that can give it.

use super::{IMPORT, PREAMBLE, column, run};
use crate::{Desk, assert_has};

const READER: &str =
    "reader object csv_reader { filename w.csv; timezone_offset -8; }; tmyfile w.csv;";
const PLAYER: &str = "object player { property temperature; file w.csv; };";

/// One house in this `climate`, beside a file `w.csv`.
fn desk(climate: &str, file: &str) -> Desk {
    let desk = Desk::empty();
    let model = PREAMBLE.replace("temperature 95; humidity 0.4;", climate) + "object house {}";
    desk.write("model.glm", model);
    desk.write("w.csv", file);
    desk
}

/// A reader's file whose fifth line has these `cells`, from `hour` until half past.
fn with_row(hour: u8, cells: &str) -> String {
    format!(
        "$lat_deg=46\n$long_deg=-120\ntemperature,humidity,solar_dir,solar_diff\n\
         7:20:09:00:00,70,0.5,20,5\n7:20:{hour}:00:00,{cells}\n7:20:{hour}:30:00,71,0.5,20,5\n"
    )
}

#[test]
fn a_readers_weather_is_on_the_models_clock_in_any_year() {
    let rows =
        "temperature,wind_speed,humidity\n7:20:09:00:00,80,3,0.5\n1999-07-20 13:00:00,90,3,0.25";
    let desk = desk(READER, &format!("$city_name=Yakima\n{rows}"));
    run(&desk);
    assert_has(&desk.read("study/weather.csv"), &["11:00:00,80,50,0", "12:00:00,90,25,0"]);
}

#[test]
fn a_readers_file_may_be_saved_by_a_spreadsheet() {
    let table = |file: &str| {
        let desk = desk(READER, file);
        desk.expect(0, IMPORT);
        desk.read("study/weather.csv")
    };
    let clean = with_row(13, "70.5,0.375,20,5");
    let quoted = clean.lines().map(|line| format!("\"{}\"\r\n", line.replace(',', "\",\"")));
    let european = clean.replace(',', ";").replace('.', ",");
    let [tabbed, aligned] = [european.replace(';', "\t"), clean.replace(',', "\t,\t")];
    let titled = format!("sep=,\nYakima, July\n\n{clean}");
    for saved in [&String::from_iter(quoted), &european, &tabbed, &aligned, &titled] {
        assert_eq!(table(saved), table(&clean), "{saved}");
    }
    let headless = desk(READER, &clean.replace("temperature", "Air (F)"));
    assert_has(&headless.expect(2, IMPORT).stderr, &["w.csv:4", "header with `temperature`"]);
    assert_eq!(table(&european.replace("70,5", "70,500")), table(&clean));
    let unclear = desk(READER, &european.replace("70,5", "70.500"));
    assert_has(&unclear.expect(2, IMPORT).stderr, &["w.csv:5", "decimal point"]);
}

#[test]
fn a_players_decimal_comma_after_a_tab_is_no_separator() {
    let desk = desk(PLAYER, "2021-07-20 00:00\t45,5\n2021-07-20 13:00\t52,3\n");
    desk.expect(0, IMPORT);
    assert_has(&desk.read("study/weather.csv"), &[",45.5,", "12:00:00,52.3,"]);
    desk.write("w.csv", "2021-07-20\t00:00:00,45\n2021-07-20 13:00 52,3\n");
    assert_has(&desk.expect(2, IMPORT).stderr, &["w.csv:2"]);
}

#[test]
fn a_column_under_another_name_is_not_taken_for_zero() {
    let clean = with_row(13, "70,0.5,20,5");
    for (name, written) in
        [("humidity", "Humidity (%)"), ("humidity", "RH"), ("solar_diff", "Solar Diffuse")]
    {
        let desk = desk(READER, &clean.replace(name, written));
        assert_has(&desk.expect(2, IMPORT).stderr, &["w.csv:3", &format!("make it `{name}")]);
    }
    let listed = READER.replace("filename", "columns \"temperature,rh\"; filename");
    assert_has(&desk(&listed, "7:20:09:00:00,70,50").expect(2, IMPORT).stderr, &["column `rh`"]);
    let spare =
        clean.replace("solar_diff", "solar_diff,temperature_dew").replace(",5\n", ",5,40\n");
    desk(READER, &spare).expect(0, IMPORT);
}

#[test]
fn a_missing_value_is_refused_at_its_line_if_the_run_reaches_it() {
    for cells in [
        "-9999,0.5,20,5",
        "99.9,0.5,20,5",
        "-99,0.5,20,5",
        "70,999,20,5",
        "70,0.5,-9900,5",
        "70,0.5,99.9,5",
        "70,0.5,20,99.9",
    ] {
        let refusal = desk(READER, &with_row(13, cells)).expect(2, IMPORT).stderr;
        assert_has(&refusal, &["w.csv:5", "marks a missing value"]);
        run(&desk(READER, &with_row(11, cells)));
        run(&desk(READER, &with_row(14, cells)));
    }
    for code in ["99.9", "-9999"] {
        let file = format!("# degF\n2021-07-20 11:00:00,70\n+30m,71\n+1h,{code}\n+1h,72\n");
        let refusal = desk(PLAYER, &file).expect(2, IMPORT).stderr;
        assert_has(&refusal, &["w.csv:4", "marks a missing value"]);
    }
}

#[test]
fn nines_that_are_meant_are_kept() {
    let rows = "temperature\n7:20:09:00:00,98\n7:20:10:00:00,99.9\n7:20:16:00:00,97";
    for desk in [desk("temperature 99.9;", ""), desk(READER, rows)] {
        run(&desk);
        assert_eq!(column(&desk, "weather.csv", "temperature (degF)")[0], "99.9");
    }
}

#[test]
fn other_faults_are_reported_where_they_are_written() {
    let sound = with_row(13, "70,0.5,20,5");
    let tmy3 = "1,FIELD,XX,-8.0,46.5,-120.5,324\n\
        Date (MM/DD/YYYY),Time (HH:MM),DNI (W/m^2),DHI (W/m^2),Dry-bulb (C),RHum (%)\n\
        01/01/2001,01:00,0,0,-9900,50";
    for (climate, file, parts) in [
        (READER, &*with_row(13, "70,50,20,5"), ["w.csv:5", "0.0 to 1.1"]),
        (READER, &sound.replace("=-120", "=west"), ["w.csv:2", "`$long_deg`"]),
        (READER, &format!("{sound}$lat_min=3O"), ["w.csv:7", "`$lat_min`"]),
        (READER, "temperature", ["w.csv:1", "no rows"]),
        ("tmyfile w.csv;", tmy3, ["w.csv:3", "missing value"]),
        ("tmyfile w.csv;", &tmy3.replace("46.5", "north"), ["w.csv:1", "latitude"]),
        (
            "tmyfile w.csv;",
            " 24243 YAKIMA WA -8 N 46 34 W 120 32 325",
            ["w.csv:1", "ends before hour 1"],
        ),
        ("humidity 40;", "", ["model.glm:3", "`humidity`"]),
    ] {
        assert_has(&desk(climate, file).expect(2, IMPORT).stderr, &parts);
    }
}

#[test]
fn a_climate_with_no_weather_of_its_own_is_named() {
    let fed = desk("latitude 32.1; longitude -111.9; interpolate QUADRATIC;", "");
    assert_has(&fed.expect(2, IMPORT).stdout, &["climate.tmyfile", "no weather", "59 degF"]);
}

#[test]
fn a_reader_reads_its_own_file_and_places_the_sun_by_its_own_zone() {
    let climate = READER.replace("tmyfile w.csv", "tmyfile other.csv").replace("-8", "-7");
    let desk = desk(&climate, &with_row(13, "70,0.5,20,5"));
    desk.expect(0, IMPORT);
    assert_has(&desk.read("study/scenario.toml"), &["longitude = -135.0"]);
    desk.write("w.csv", with_row(8, "70,0.5,20,5"));
    assert_has(&desk.expect(2, IMPORT).stdout, &["line 5 does not advance"]);
}

/// A TMY2 year whose temperature in °C is the hour of its row.
fn tmy2() -> String {
    let days = jiff::civil::date(2001, 1, 1).series(jiff::Span::new().days(1)).take(365);
    let rows = days.flat_map(|day| {
        let row = move |hour| (day.strftime("%m%d"), hour, 10 * hour);
        (1..=24).map(row).map(|(day, hour, tenths)| {
            format!(" 01{day}{hour:02}{:058}{tenths:04}{:08}050A7\n", 0, 0)
        })
    });
    " 24243 YAKIMA                 WA  -8 N 46 34 W 120 32   325\n".to_owned()
        + &String::from_iter(rows)
}

#[test]
fn a_tmy2_file_is_on_the_models_clock_and_sizes_the_equipment() {
    let held = desk("tmyfile w.csv;", &tmy2());
    run(&held);
    // Noon of daylight saving has the row that ends at 13:00.
    assert_eq!(column(&held, "weather.csv", "temperature (degF)"), ["55.4", "57.2", "57.2"]);
    assert_eq!(column(&held, "houses.csv", "design_temperature (degF)"), ["75.2"]);

    let sloped = desk("tmyfile w.csv; interpolate LINEAR;", &tmy2());
    run(&sloped);
    assert_eq!(column(&sloped, "weather.csv", "temperature (degF)")[..2], ["55.46", "55.61"]);
}
