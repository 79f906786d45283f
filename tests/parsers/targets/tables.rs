//! Tables of homes, series and weather.

use gridwitness::power_sim::{Population, WeatherSettings};
use gridwitness::sim_core::quantity::Power;
use gridwitness::sim_core::series::SeriesSettings;
use gridwitness::sim_core::{Diagnostic, Duration, Inputs, Invalid, SimTime, Source};
use jiff::civil::date;
use jiff::tz::Offset;
use serde::de::DeserializeOwned;

use super::{Target, open, owned, placed, source};

const DAY: Duration = Duration::from_secs(86_400);

fn inputs() -> Inputs {
    let start = date(2026, 7, 21).at(0, 0, 0, 0);
    Inputs::new(start, DAY).with_open(open).with_utc_offset(Some(Offset::constant(-8)))
}

/// The first text, which names the second.
fn settings<T: DeserializeOwned>() -> Result<T, Diagnostic> {
    toml::from_str(source("first").text()).map_err(placed)
}

fn located(invalid: Invalid) -> Diagnostic {
    invalid.in_file.clone().unwrap_or_else(|| placed(invalid))
}

pub(super) const TABLE: Target = Target {
    name: "table",
    read: |_| Population::load(&settings()?, &inputs()).map(drop).map_err(located),
    samples: || {
        let tables = [
            "name,floor_area (m2),setpoint (degC),heating,notes\n\
             Mill,140,24.5,heat_pump,\"corner, \"\"big\"\" plot\"\nBarn,95.5,,resistance,\n",
            "Our street\r\n\r\nName;Floor area [ft2];Setpoint\r\nA;1500,5;75 degF\r\nB;2000;24 degC\r\n",
            "floor_area_m2\tbase_load (kW)\n120\t1.5\n80\t0.25\n",
        ];
        tables.map(|table| format!("a.table = 'second'\x0c{table}")).into()
    },
};

pub(super) const SERIES: Target = Target {
    name: "series",
    read: |_| {
        let series = settings::<SeriesSettings<Power>>()?.load(&inputs()).map_err(located)?;
        for now in [SimTime::ZERO, SimTime::ZERO + DAY] {
            assert!(series.range().contains(&series.at(now)) && series.next_change(now) > now);
        }
        Ok(())
    },
    samples: || {
        owned(&[
            "daily = { '06:00' = '1 kW', '22:00:30' = '300 W' }",
            "file = 'second'\x0ctime,load (kW)\n2026-07-21 00:00,42.50\n2026-07-21 12:00,120.75\n",
            "file = 'second'\nafter_end = 'repeat'\x0ctime_s;load_kw\n0;1,5\n900;2,25\n1800;3\n",
            "file = 'second'\nafter_end = 'hold'\ncolumn = 'b'\nunit = 'MW'\x0c\
             time,a,b\n2026-07-20T22:00Z,1,2\n2026-07-21 15:00-07:00,3,4\n",
            "file = 'second'\x0cdate,time,load\n2026/7/21,00:00,1 kW\n2026/7/21,13:00,2 kW\n",
        ])
    },
};

pub(super) const WEATHER: Target = Target {
    name: "weather",
    read: |_| {
        let (settings, inputs) = (settings::<WeatherSettings>()?, inputs());
        // A year is long, and few mutations would fall in its header, so its rest is added here.
        let open = |path: &_| open(path).map(whole_year);
        let weather = settings.load(&inputs.clone().with_open(open)).map_err(located)?;
        let (outdoors, next) = weather.at(inputs.start, SimTime::ZERO);
        assert!(outdoors.temperature.0.is_finite() && next > SimTime::ZERO);
        Ok(())
    },
    samples: || {
        let plain = "file = 'second'\nlatitude = 47.5\nlongitude = -122.3\nutc_offset = -8\x0c\
                     time,temperature (degC),humidity (%),ghi (W/m2)\n2026-07-21 00:00,22.5,60,0\n\
                     2026-07-21 08:00,24,55,480\n2026-07-21 16:00,34.5,31,720\n";
        let walls = "file = 'second'\nafter_end = 'repeat'\x0c\
                     time_s;temp (degF);rh;wall_irradiance (W/m2)\n0;70,5;0,5;0\n3600;75;0,4;120\n";
        let epw = format!(
            "file = 'second'\ndelay = '1h'\x0cLOCATION,Town,WA,USA,TMY3,1,47.5,-122.3,-8.0,122\n\
             DATA PERIODS,1,1,Data,Sunday,1/1,12/31\n{}{MORE_EPW}",
            epw_row(1, 1, 1)
        );
        let tmy3 = format!(
            "file = 'second'\x0c1,\"TOWN\",WA,-8.0,47.5,-122.3,122\nDate (MM/DD/YYYY),Time (HH:MM),\
             Dry-bulb (C),RHum (%),DNI (W/m^2),DHI (W/m^2)\n{}{MORE_TMY3}",
            tmy3_row(1, 1, 1)
        );
        owned(&[plain, plain, plain, walls, walls, walls, &epw, &tmy3])
    },
};

/// Last lines that stand for all hours of a year but the first.
const MORE_EPW: &str = "...epw";
const MORE_TMY3: &str = "...tmy3";

fn epw_row(month: i8, day: i8, hour: i8) -> String {
    format!("1990,{month},{day},{hour},0,?,12.5,3,60,101000,0,0,0,0,200,50\n")
}

fn tmy3_row(month: i8, day: i8, hour: i8) -> String {
    format!("{month:02}/{day:02}/1990,{hour:02}:00,12.5,60,200,50\n")
}

fn whole_year(start: Source) -> Source {
    let text = start.text();
    let (head, row): (_, fn(i8, i8, i8) -> String) =
        match (text.strip_suffix(MORE_EPW), text.strip_suffix(MORE_TMY3)) {
            (Some(head), _) => (head, epw_row),
            (_, Some(head)) => (head, tmy3_row),
            _ => return start,
        };
    let days = date(1990, 1, 1).series(jiff::Span::new().days(1)).take(365);
    let rows = days.flat_map(|day| (1..=24).map(move |hour| row(day.month(), day.day(), hour)));
    Source::new(start.name(), head.to_owned() + &String::from_iter(rows.skip(1)))
}
