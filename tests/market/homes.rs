//! Homes through a whole run: however often they are recorded, and whatever dates it crosses.

use tempfile::TempDir;

use crate::Recorded;

#[test]
fn recording_every_second_or_every_hour_gives_the_same_temperatures() {
    let [fine, coarse] = ["record.interval=1s", "record.interval=1h"].map(|interval| {
        let hours = ["start=2026-07-21T11:00:00", "duration=6h"];
        let homes = ["homes.suburb.count=2", "record.homes=true", interval];
        Recorded::new("market-bid", &[&hours[..], &homes].concat())
    });
    let hourly = |run: &Recorded| {
        let rows = run.rows("homes.csv").into_iter();
        let rows = rows.filter(|row| row["time_s"].parse::<f64>().unwrap() % 3600.0 == 0.0);
        let columns = ["time_s", "home", "air_degc", "setpoint_degc"];
        Vec::from_iter(rows.map(|row| columns.map(|column| row[column].clone())))
    };
    assert_eq!((hourly(&fine), hourly(&coarse).len()), (hourly(&coarse), 12));
    assert_eq!(fine.summary, coarse.summary);
    assert!(fine.summary.energy.switches > 20);
}

#[test]
fn a_run_crosses_a_year_s_end_and_29_february() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("weather.csv");
    let days = "Date;Temperature (°C)\r\n2027-12-31;1,5\r\n2028-01-01;2,5\r\n\
                2028-02-29;3,5\r\n2028-03-01;4,5\r\n";
    std::fs::write(&path, days).unwrap();
    let weather = format!("weather.file={}", path.display());
    let homes = r#"homes.suburb={ count = 1, heating = "heat_pump", base_load_schedule.daily = { "00:00" = "1 kW", "12:00" = "3 kW" } }"#;
    for (start, outdoors) in [
        ("start=2027-12-31T06:00:00", [1.5, 2.5, 2.5, 2.5]),
        ("start=2028-02-28T06:00:00", [2.5, 3.5, 3.5, 4.5]),
    ] {
        let run = [start, "duration=48h", "record.interval=12h", &weather, homes];
        let run = Recorded::new("market-bid", &run);
        assert_eq!(run.column("load.csv", "outdoor_degc"), outdoors, "{start}");
        assert_eq!(run.column("load.csv", "base_kw"), [2.0; 4], "{start}");
        assert_eq!(run.summary.checks[0].held, 2 * 288, "{start}");
    }
}
