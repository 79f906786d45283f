//! The command line. Each command turns its arguments into a [`Report`], and `main` prints it.
//!
//! A command is in the module of its name, but for `report`, which is in `page`. Options that
//! several have are in `chosen`, `junit`, `listen`, `specifications`, `study` and `threads`.

mod bench;
mod check;
mod chosen;
mod columns;
mod compare;
mod completions;
mod feeder;
mod hunt;
mod import;
mod init;
mod junit;
mod listen;
mod model;
mod notices;
mod page;
mod progress;
mod report;
mod run;
mod schema;
mod signals;
mod sites;
mod specifications;
mod study;
mod sweep;
mod threads;
mod validate;
mod watch;

use std::process::ExitCode;

use crate::scenario::{Builtin, Scenario};
use crate::{Application, MarketBid};
use clap::{Args, ColorChoice, Parser, Subcommand};

use report::{Failure, Report};

/// The scenario of a command that names none.
const DEFAULT_SCENARIO: &str = Builtin::DEFAULT;

const AFTER_HELP: &str = "Example: gridwitness run delayed-bid-response\n\n\
                          Exit status: 0 all held, 1 a violation, 2 bad input or usage, \
                          3 the run failed, 4 inconclusive.";

type MarketScenario = Scenario<<MarketBid as Application>::Settings>;

#[derive(Parser)]
#[command(version, about, after_help = AFTER_HELP, color = colour_choice())]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON document, and nothing else, on standard output
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Simulate a scenario, and check it as it runs
    #[command(after_help = "Example: gridwitness run scale --set homes.city.count=50")]
    Run(run::Run),
    /// Search for network faults that break a scenario's checks, and shrink what is found
    #[command(
        after_help = "Example: gridwitness hunt --set controller.on_timeout=rebid --until 1h"
    )]
    Hunt(hunt::Hunt),
    /// Write the HTML page of a finished run, comparison or sweep again
    #[command(after_help = "Example:\n  \
        gridwitness run market-bid\n  \
        gridwitness report results/market-bid --out pages")]
    Report(page::Page),
    /// Copy a built-in scenario with its diagram and mapping, or a sweep or a model, to edit
    #[command(after_help = "Example: gridwitness init delayed-bid-response")]
    Init(init::Init),
    /// Turn a GridLAB-D model into a scenario, and list all that is left out
    #[command(after_help = "Example: gridwitness import town.glm --out town")]
    Import(import::ImportCommand),
    /// Check a scenario, a sweep file, a diagram, a mapping, a feeder or a model without running it
    #[command(after_help = "Example:\n  \
        gridwitness init\n  \
        gridwitness validate market-bid.puml")]
    Validate(validate::Validate),
    /// List what can be mapped, and what each query of the mapping matched
    #[command(after_help = "Example:\n  \
        gridwitness init\n  \
        gridwitness sites --skeleton market-bid.puml")]
    Sites(sites::Sites),
    /// Check logs or traces against diagrams and properties, with no simulation
    #[command(after_help = "Example:\n  \
        gridwitness init\n  \
        gridwitness run market-bid.toml --set record.events=true --set duration=2h\n  \
        gridwitness check results/market-bid/events.jsonl --diagram market-bid.puml")]
    Check(check::Check),
    /// Check the messages and values of a HELICS federation as it runs
    #[command(after_help = "Example: gridwitness watch --broker 127.0.0.1 --save trace.jsonl")]
    Watch(watch::Watch),
    /// Solve one power flow on a feeder, from a TOML, OpenDSS or GridLAB-D file
    #[command(after_help = "Example: gridwitness feeder feeder.dss")]
    Feeder(feeder::Feeder),
    /// Say what the difference between two scenarios costs, or what one's faults do
    #[command(
        after_help = "Example: gridwitness compare price-spike --set homes.suburb.count=10 --seeds 3"
    )]
    Compare(compare::Compare),
    /// Run a grid of settings and seeds into one table; resumes if it is interrupted
    #[command(
        after_help = "Example: gridwitness sweep delay-vs-timeout --vary faults.slow_replies.by=15s..45s:15s"
    )]
    Sweep(sweep::SweepCommand),
    /// Measure what a scenario's checks cost in CPU time, together and each alone
    #[command(after_help = "Example: gridwitness bench market-bid --set duration=6h --repeats 3")]
    Bench(bench::Bench),
    /// Check a design before it runs: a Petri net or an architecture, with its properties
    #[command(subcommand, after_help = "Example: gridwitness model check coffee-machine")]
    Model(model::ModelCommand),
    /// Print the JSON Schema with which an editor completes and checks scenario files
    #[command(after_help = "Example: gridwitness schema > scenario.schema.json")]
    Schema,
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "Example: gridwitness completions bash > gridwitness.bash")]
    Completions(completions::Completions),
}

#[derive(Args)]
struct Overrides {
    /// Change one setting, by its full dotted key; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

/// Left to itself, clap colours even a dumb terminal where `CI` or `CLICOLOR` is set.
fn colour_choice() -> ColorChoice {
    if report::colour_allowed() { ColorChoice::Auto } else { ColorChoice::Never }
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            return Report::from(Failure::usage(&error)).print(true);
        }
        Err(error) => error.exit(),
    };
    signals::watch();
    let report = match cli.command {
        Command::Run(run) => run.junit.clone().record("run", || run.execute()),
        Command::Report(page) => page.execute(),
        Command::Hunt(hunt) => hunt.junit.clone().record("hunt", || hunt.execute()),
        Command::Init(init) => init.execute(),
        Command::Import(import) => import.execute(),
        Command::Validate(validate) => validate.execute(),
        Command::Sites(sites) => sites.execute(),
        Command::Check(check) => check.junit.clone().record("check", || check.execute()),
        Command::Watch(watch) => watch.execute(),
        Command::Feeder(feeder) => feeder.execute(),
        Command::Compare(compare) => compare.execute(),
        Command::Sweep(sweep) => sweep.execute(),
        Command::Bench(bench) => bench.execute(),
        Command::Model(model) => model.execute(),
        Command::Schema => Ok(schema::execute()),
        Command::Completions(completions) => Ok(completions.execute()),
    };
    report.unwrap_or_else(Report::from).print(cli.json)
}
