//! Fuzzes the parser that `PARSER` names. One program serves for all, so it is built once.

#![no_main]

#[path = "../tests/parsers/targets/mod.rs"]
mod targets;

use std::sync::LazyLock;
use std::{env, fs, process};

use targets::{ALL, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("PARSER").unwrap_or_default();
    ALL.iter().find(|target| target.name == name).unwrap_or_else(|| {
        eprintln!("set PARSER to one of these:");
        ALL.iter().for_each(|target| println!("{}", target.name));
        process::exit(2)
    })
});

/// Puts the valid samples into the folder `CORPUS`, before libFuzzer reads it.
fn seed() {
    let samples = (TARGET.samples)();
    if let Ok(folder) = env::var("CORPUS") {
        for (number, sample) in samples.iter().enumerate() {
            fs::write(format!("{folder}/sample-{number}"), sample).unwrap();
        }
    }
}

libfuzzer_sys::fuzz_target!(init: seed(), |input: &[u8]| {
    _ = TARGET.check(input);
});
