//! A day of one-minute power flows on the IEEE 123-node feeder, with its regulators at work.
//!
//! Prints one JSON object, for `benches/peers/compare_feeder.py`. Reading and preparing the feeder
//! are not timed. It needs `GRIDWITNESS_REFERENCE`, and takes `FEEDER_TOLERANCE` in per unit and
//! `FEEDER_REPEATS`.

use std::env;
use std::error::Error;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Instant;

use gridwitness_power_sim::feeder::{Control, Feeder, Model, NoSolution};
use gridwitness_sim_core::Source;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Minute {
    load_multiplier: f64,
}

fn setting<T: FromStr>(name: &str, default: &str) -> Result<T, String> {
    let text = env::var(name).unwrap_or_else(|_| default.to_owned());
    text.parse().map_err(|_| format!("{name} cannot be `{text}`"))
}

fn run(
    feeder: &mut Feeder,
    day: &[Minute],
    mut observe: impl FnMut(&Feeder),
) -> Result<(), NoSolution> {
    for minute in day {
        feeder.scale_loads(minute.load_multiplier);
        feeder.solve(Control::Regulate)?;
        observe(feeder);
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let Some(reference) = env::var_os("GRIDWITNESS_REFERENCE").map(PathBuf::from) else {
        eprintln!("feeder: not run, as GRIDWITNESS_REFERENCE is not set");
        return Ok(());
    };
    let master = reference.join("feeders/opendss/123Bus/IEEE123Master.dss");
    let mut prepared = Feeder::prepare(&Model::read(&master, Source::read)?)?;
    prepared.set_tolerance(setting("FEEDER_TOLERANCE", "1e-6")?);
    let mut shape = csv::Reader::from_path(reference.join("feeders/expected/ieee123_daily.csv"))?;
    let day = shape.deserialize().collect::<Result<Vec<Minute>, _>>()?;

    let mut seconds = Vec::new();
    for _ in 0..setting::<NonZeroUsize>("FEEDER_REPEATS", "15")?.get() {
        let (mut feeder, start) = (prepared.clone(), Instant::now());
        run(&mut feeder, &day, |feeder| _ = black_box(feeder))?;
        seconds.push(start.elapsed().as_secs_f64());
    }

    let (mut source_kw, mut taps) = (Vec::new(), Vec::new());
    run(&mut prepared, &day, |feeder| {
        source_kw.push(feeder.source_power().re / 1e3);
        taps.push(Vec::from_iter(feeder.taps().map(|tap| tap.tap)));
    })?;
    println!("{}", json!({ "seconds": seconds, "source_kw": source_kw, "taps": taps }));
    Ok(())
}
