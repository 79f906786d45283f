//! Quantities, durations and distributions.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use gridwitness::sim_core::Duration;
use gridwitness::sim_core::distribution::Distribution;
use gridwitness::sim_core::quantity::{
    Area, ArealHeatCapacity, Conductance, DataRate, HeatCapacity, Irradiance, Length, Power,
    RValue, Temperature, TemperatureDifference,
};
use gridwitness::sim_core::random::Key;
use serde::Deserialize;

use super::{Read, Target, owned, placed, source};

pub(super) const QUANTITY: Target = Target {
    name: "quantity",
    read: |_| {
        let kinds = [
            round_trip::<Temperature>(),
            round_trip::<TemperatureDifference>(),
            round_trip::<Power>(),
            round_trip::<Irradiance>(),
            round_trip::<Length>(),
            round_trip::<Area>(),
            round_trip::<Conductance>(),
            round_trip::<HeatCapacity>(),
            round_trip::<ArealHeatCapacity>(),
            round_trip::<RValue>(),
            round_trip::<DataRate>(),
        ];
        kinds.into_iter().reduce(Result::or).unwrap()
    },
    samples: || {
        owned(&[
            "75 degF",
            "-3.5°C",
            "297.15 K",
            "1.5e3 kW",
            "300 W/m²",
            "8 ft",
            "2000 ft2",
            "500 Btu/(h degF)",
            "2 kJ/K",
            "2 Btu/(ft2 degF)",
            "19 ft2 degF h/Btu",
            "1 Mb/s",
        ])
    },
};

pub(super) const DURATION: Target = Target {
    name: "duration",
    read: |_| round_trip::<Duration>(),
    samples: || owned(&["10s", "1h 30min", "0.25 ms", "3660d", "1d 2h 3min 4.000000005s", "7us"]),
};

fn round_trip<T: FromStr<Err: Display + Debug> + Display + Debug + PartialEq>() -> Read {
    let value: T = source("first").text().parse().map_err(placed)?;
    assert_eq!(value.to_string().parse::<T>().unwrap(), value);
    Ok(())
}

pub(super) const DISTRIBUTION: Target = Target {
    name: "distribution",
    read: |_| {
        let value: toml::Value = source("first").text().parse().map_err(placed)?;
        let read = Distribution::<Temperature>::deserialize(value).map_err(placed)?;
        let written = toml::Value::try_from(read).unwrap();
        assert_eq!(Distribution::deserialize(written), Ok(read));
        let allowed = Temperature(-50.0)..=Temperature(100.0);
        read.check("setpoint", allowed.clone()).map_err(placed)?;
        for draw in (0..8).map(|seed| read.sample(Key::new(seed))) {
            assert!(allowed.contains(&draw), "{draw} was drawn");
        }
        Ok(())
    },
    samples: || {
        owned(&[
            r#""24 degC""#,
            r#"{ uniform = ["70 degF", "78 degF"] }"#,
            r#"{ normal = { mean = "75 degF", deviation = "2 degF" } }"#,
            r#"{ normal = { mean = "24 degC", deviation = "3 K", min = "20 degC", max = "25 degC" } }"#,
        ])
    },
};
