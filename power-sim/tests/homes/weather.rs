//! Weather from a plain table.

use gridwitness_power_sim::WeatherSettings;

use super::*;

const SITE: &str = "latitude = 46.5\nlongitude = -120\nutc_offset = -8\nafter_end = 'hold'";

fn weather(table: &str, keys: &str) -> Result<Weather, Invalid> {
    let settings = format!("file = {}\n{keys}", toml::Value::from(table));
    toml::from_str::<WeatherSettings>(&settings).unwrap().load(&inputs())
}

fn warnings(table: &str) -> String {
    Vec::from_iter(weather(table, SITE).unwrap().warnings()).join("\n")
}

fn opening(table: &str) -> Outdoors {
    weather(table, SITE).unwrap().at(NOON, at(0)).0
}

#[test]
fn a_plain_table_reads_the_same_however_it_was_saved() {
    let expected = Outdoors::new(Temperature(25.0), 0.4, 120.5);
    for table in [
        "time,temperature (degC),humidity (%),wall_irradiance\n2026-07-21 12:00,25,40,120.5",
        "Time;Temperature (°C);RH;Wall irradiance (W/m²);Wind\r\n2026-07-21T12:00;25,0;40;120,5;3",
        "Station 7\n\nt_s\toutdoor_F\thumidity\twall_irradiance\n0\t77\t0.4\t120.5\n",
        "Station 7\nDate,Time,Temp (C),RH (%),wall_irradiance\n2026-07-21,12:00,25,40,120.5",
        "time,temp_c,rh,wall_irradiance\n2026-07-21T19:00Z,0,9,0\n2026-07-21T20:00Z,25,40,120.5",
    ] {
        assert_eq!(opening(table), expected, "{table}");
    }
    let bare = opening("time_s,temperature (degC),wind_direction,resolution\n0,25,270,1");
    assert_eq!((bare.humidity, bare.irradiance), (0.5, 0.0));
}

#[test]
fn the_sun_on_the_walls_comes_from_its_parts_or_from_their_sum() {
    let parts = |dni, dhi| opening(&format!("time_s,temp_c,dni,dhi\n0,25,{dni},{dhi}")).irradiance;
    let sum = |ghi| opening(&format!("time_s,temp_c,ghi\n0,25,{ghi}")).irradiance;
    assert_eq!(parts(0, 90), 90.0);
    // At noon the sun is 26° from the zenith, and walls of all bearings catch 1/π of its slant.
    let slant = 26f64.to_radians();
    assert!((parts(800, 0) / (800.0 * slant.sin() / std::f64::consts::PI) - 1.0).abs() < 0.06);
    assert!((sum(1000) / parts(929, 165) - 1.0).abs() < 0.01, "a clear sky is 16.5% diffuse");
    assert!((sum(50) / 50.0 - 1.0).abs() < 0.01, "an overcast sky is all diffuse");
}

#[test]
fn faults_are_reported_at_their_line_or_key() {
    for (table, line, why) in [
        ("time_s;warmth\n0;25", 1, "a column `temperature`"),
        ("time_s,temp_c,outdoor_c\n0,21,25", 1, "mean the same"),
        ("time_s,temperature\n0,25", 1, "has no unit"),
        ("time_s;temp_c\n0;25\n60;-9900", 3, "marks a missing value"),
        ("time_s;temp_c\n0;25\n60;77", 3, "out of range"),
        ("time_s,temp_c,humidity (%)\n0,25,120", 2, "from 0% to 110%"),
        ("time_s,temp_c,humidity\n0,25,0.4\n60,25,0.4\n90,25,1.2", 4, "from 0 to 1.1"),
        ("time_s,temp_c,humdity\n0,25,40", 1, "would not be used"),
        ("time_s,temp_c,dni\n0,25,40", 1, "`dni` and `dhi`"),
        ("time_s,temp_c,solar\n0,25,40", 1, "`dni` and `dhi`"),
    ] {
        let (text, found) = in_file(weather(table, SITE).unwrap_err());
        assert!(text.contains(why) && found == line, "line {found}: {text}");
    }
    let sunny = "time_s,temp_c,ghi\n0,25,400";
    assert_eq!(weather(sunny, "").unwrap_err().key, ["latitude"]);
    assert_eq!(weather(sunny, "utc_offset = 480").unwrap_err().key, ["utc_offset"]);
    assert!(
        in_file(weather("time_s,temp_c\n0,25\n60,25", "").unwrap_err()).0.contains("after_end")
    );
}

#[test]
fn nines_are_a_reading_if_the_file_is_said_to_have_no_codes() {
    let table = "time_s,temp_f\n0,99.9\n60,70";
    assert!(in_file(weather(table, SITE).unwrap_err()).0.contains("marks a missing value"));
    let kept = weather(table, &format!("{SITE}\ndetect_missing = false")).unwrap();
    assert!((kept.at(NOON, at(0)).0.temperature.fahrenheit() - 99.9).abs() < 1e-9);
}

#[test]
fn a_longitude_far_from_its_time_zone_gets_a_warning() {
    let warning = |longitude: f64, utc_offset: f64| {
        let keys =
            format!("longitude = {longitude}\nutc_offset = {utc_offset}\nafter_end = 'hold'");
        weather("time_s,temp_c\n0,25", &keys).unwrap().warnings().next()
    };
    assert!(warning(120.0, -8.0).unwrap().contains("8 hours off"));
    // Yakima, Kashgar, and Kiritimati across the date line.
    assert_eq!(
        [warning(-120.5, -8.0), warning(76.0, 8.0), warning(-157.4, 14.0)],
        [None, None, None]
    );
}

#[test]
fn columns_that_were_passed_over_are_named_if_humidity_or_sun_is_absent() {
    for (headings, warning) in [
        (
            "Rel Hum (%),ghi,wind",
            "1: passed over `Rel Hum (%)`, `wind`, and found no humidity (50%",
        ),
        ("rh,G(h),tz", "1: passed over `G(h)`, and found no sun;"),
        ("QV2M,ALLSKY_SFC_SW_DWN,tz", "`QV2M`, `ALLSKY_SFC_SW_DWN`, and found no humidity"),
    ] {
        let found = warnings(&format!("time_s,temp_c,{headings}\n0,25,40,400,3"));
        assert!(found.contains(warning), "{found}");
    }
    for quiet in [
        "time_s,temp_c,rh,ghi,wind\n0,25,40,400,3",
        "time_s,temp_c,ghi,dni,dhi\n0,25,400,300,100",
        "date,time,timezone,temp_c\n2026-07-21,12:00,UTC,25",
    ] {
        assert_eq!(warnings(quiet), "", "{quiet}");
    }
}

#[test]
fn a_temperature_that_leaps_away_and_back_gets_a_warning() {
    let warning = |unit: &str, readings: &str| {
        let rows = readings.split(' ').enumerate().map(|(row, it)| format!("{},{it}\n", 6 * row));
        warnings(&format!("time (h),temp ({unit})\n{}", String::from_iter(rows)))
    };
    for (unit, readings, start) in [
        ("degC", "22 -88 34 28", "file.csv:3: `-88`"),
        ("degF", "72 75 -77 82", "file.csv:4: `-77`"),
        ("degC", "-88 24 34 28", "file.csv:2: `-88`"),
        ("degC", "22 24 34 -88", "file.csv:5: `-88`"),
        ("degC", "-5 66 -3 -4", "file.csv:3: `66`"),
    ] {
        assert!(warning(unit, readings).starts_with(start), "{readings}");
    }
    assert!(warning("degC", "22 -88 -88 28").ends_with("(and 1 more row like it)"));
    // A desert, a cold front, and a row that the run does not reach.
    for quiet in ["8 36 9 35", "20 21 -15 -16", "22 24 34 28 22 -88 25"] {
        assert_eq!(warning("degC", quiet), "", "{quiet}");
    }
}

#[test]
fn downloads_give_their_own_units_and_site() {
    let first = |table: &str| weather(table, "after_end = 'hold'").unwrap().at(NOON, at(0)).0;
    let expected =
        opening("time,temp_c,rh,ghi\n2026-07-21 12:00,25,40,800\n2026-07-21 13:00,0,9,0");
    for table in [
        "Source,Latitude,Longitude,Time Zone,Local Time Zone\nNSRDB,46.5,-120,0,-8\n\
         Year,Month,Day,Hour,Minute,GHI,Temperature,Relative Humidity\n\
         2026,7,21,20,0,800,25,40\n2026,7,21,21,0,0,0,9",
        "latitude,longitude,utc_offset_seconds,timezone\n46.5,-120,-25200,America/Los_Angeles\n\n\
         time,temperature_2m (°C),relative_humidity_2m (%),shortwave_radiation (W/m²)\n\
         2026-07-21T13:00,25,40,0\n2026-07-21T14:00,0,9,800",
    ] {
        assert_eq!(first(table), expected, "{table}");
    }
    let pvlib = ",temp_air,relative_humidity,ghi\n2026-07-21 12:00-08:00,25,40,800\n2026-07-21 13:00-08:00,0,9,0";
    assert_eq!(opening(pvlib), expected);
    let noaa = "STATION,DATE,ELEVATION,HourlyDryBulbTemperature,HourlyRelativeHumidity\n7,2026-07-21T11:53:00,9,77,40";
    assert_eq!(first(noaa), Outdoors::new(Temperature(25.0), 0.4, 0.0));
    let cool = noaa.replace(",77,", ",41,");
    assert!(weather(&cool, SITE).unwrap_err().help.contains("temperature_unit"));
    let said = weather(&cool, "after_end = 'hold'\ntemperature_unit = 'degF'").unwrap();
    assert_eq!(said.at(NOON, at(0)).0.temperature, Temperature(5.0));
}

#[test]
fn an_epw_file_may_have_part_of_a_year_and_several_rows_an_hour() {
    let epw = |days: &[(u8, u8)]| {
        let mut text = "LOCATION,A,B,C,D,1,46.5,-120,-8,9\nDATA PERIODS,1,2,Data\n".to_owned();
        for (month, day) in days {
            for step in 0..48 {
                text += &format!("2001,{month},{day},{},0,?,{step},,45,,,,,,0,0\n", step / 2 + 1);
            }
        }
        weather(&text, "")
    };
    let (outdoors, next) = epw(&[(7, 21), (7, 22)]).unwrap().at(NOON, at(1800));
    assert_eq!((outdoors.temperature, next), (Temperature(25.0), at(3600)));
    assert!(epw(&[(7, 20), (7, 21)]).unwrap_err().problem.contains("from 20 July to 21 July"));
    assert!(
        epw(&[(12, 31), (1, 1)]).unwrap_err().problem.contains("from 31 December to 1 January")
    );
}
