//! `gridwitness compare`

use std::path::{Path, PathBuf};

use clap::Args;
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_sim_core::{Diagnostic, InputFiles};
use gridwitness_verifier::Verdict;

use super::options::{Options, study};
use super::report::{Failure, Report, describe_warnings};
use super::terminal::columns;
use crate::apps;
use crate::cosim::Registration;
use crate::output::Destination;
use crate::report;
use crate::scenario::{ApplicationName, Origin, Scenario};
use crate::simulation::Application;
use crate::studies::Seeds;
use crate::studies::compare::{Comparison, Files, Metric, RISK};
use crate::studies::statistics::Interval;

const DEFAULT_SEEDS: Seeds = Seeds::Count(20);

const DETAILS: &str = "\
--set-a and --set-b apply after --set, and refuse `seed`, since both sides run on the same seeds.
A count of seeds goes up from A's seed, and must be at least 3. The exit status is that of the most
serious verdict among the runs, so a study of a bug ends with 1.

Metrics, which are named as in a run's summary.json:
  market    `mean_bill`, `mean_discomfort_degc_h`, `mean_price`, `max_price` and `failed_rounds`
  energy    `peak_kw`, `total_kwh` and `switches`; and each of `pv_kwh`, `cold_draws`,
            `short_departures` and `unserved_kwh` that is above zero in some run
  feeder    If both sides have one: `losses_kwh`, `lowest_voltage.value`, `highest_loading.value`,
            and the `peak_loading`, `overload_h` and `overload_kwh` of its `substation`
  network   The packets `sent` and `dropped`, and `latency.TYPE.mean_s` and `latency.TYPE.p99_s`
            for each type of message that arrived in every run
  violated  The violations of all checks, if both sides are checked

A metric in which the sides never differ does not widen the intervals of the others.

Files:
  report.html   The report
  compare.json  What --json prints
  runs.csv      A row per `seed` and `arm` (`a`, `b` or `placebo`), with each metric and the
                run's `digest`
  homes.csv     A row per `home`, with `bill_a`, `bill_b`, `bill_difference`, the interval from
                `bill_low` to `bill_high`, `bill_detectable`, and the same for `discomfort`
  series.csv    A row per `arm` and round, with `time_s` at its end, and the means over the seeds
                of its `price`, the homes' `total_kw`, its `violations` and, with a feeder, its
                worst `substation_loading` and `lowest_voltage_pu`. Then come the least and the
                greatest of each, as `min_price` and `max_price`

Fields of --json:
  format, a, b          The version of this layout, and the labels of the sides
  seeds, command        What was run
  verdict_a, verdict_b  The most serious verdict of each side
  metrics               Each one's `name`, `unit`, means `a` and `b`, and `detectable`; and its
                        `difference` (B - A) and `placebo` (placebo - A) as `mean`, `low` and `high`
  homes                 Their `count`, and `metrics`, each with its `name` and the number of homes
                        in which it is detectably `higher` and `lower`
  warnings              Those of the runs, and whether the sides are identical or differ in their
                        homes or length

Example: gridwitness compare price-spike --set homes.suburb.count=10 --seeds 3";

/// One of the two scenarios, and what the results call it.
struct Side<S> {
    label: String,
    scenario: Scenario<S>,
}

#[derive(Args)]
#[command(after_long_help = DETAILS)]
pub(super) struct Compare {
    /// A scenario file, or the name of a built-in. Alone, it runs without and with its faults
    a: String,
    /// A second scenario
    b: Option<String>,
    /// Change one setting of A only; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set_a: Vec<String>,
    /// Change one setting of B only; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set_b: Vec<String>,
    /// How many seeds, or a list such as 3,5,8 or 101..120 [default: 20]
    #[arg(long, allow_negative_numbers = true)]
    seeds: Option<Seeds>,
    #[command(flatten)]
    options: Options,
    /// Where to write the results [default: results/A-compare, or results/A-vs-B]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Compare {
    pub(super) fn execute<A: Application>(
        self,
        application: &Registration<A>,
        files: &InputFiles,
    ) -> Result<Report, Failure> {
        let sides = self.sides::<A>(files)?;
        let [a, b] = sides.each_ref().map(|side| &side.scenario);
        let seeds = self.seeds.as_ref().unwrap_or(&DEFAULT_SEEDS).starting_at(a.common.seed);
        let name = match self.b {
            Some(_) => format!("{}-vs-{}", a.name(), b.name()),
            None => format!("{}-compare", a.name()),
        };
        let out = Destination::new(self.out.as_deref(), &name);
        let results = Files::reserve(&out)?;

        let venue = self.options.listen.for_study(application);
        let mut comparison = study(&venue, &self.options.for_runs()).compare(a, b, &seeds)?;
        [comparison.a, comparison.b] = sides.map(|side| side.label);
        comparison.command = self.options.command(
            ["compare", &self.a].into_iter().chain(self.b.as_deref()),
            &[("--set-a", &self.set_a), ("--set-b", &self.set_b)],
            self.seeds.as_ref(),
        );
        let mut folder = results.stage(&comparison)?;
        report::add::<A>(&mut folder)?;
        let aside = folder.replace()?;
        let status = Verdict::combine([comparison.verdict_a, comparison.verdict_b]).into();
        Ok(Report::new(status, describe(&comparison, &out.path), &comparison).with_earlier(aside))
    }

    /// That of both sides.
    pub(super) fn application(
        &self,
        files: &InputFiles,
    ) -> Result<Option<ApplicationName>, Diagnostic> {
        let of = |scenario, own: &[String]| {
            Origin::read(scenario, files)?
                .application(None, &[&self.options.settings(), own].concat())
        };
        let (a, b) =
            (of(&self.a, &self.set_a)?, of(self.b.as_ref().unwrap_or(&self.a), &self.set_b)?);
        let [one, other] = [&a, &b].map(|it| it.as_ref().map_or(apps::DEFAULT, |it| &it.name));
        if !one.eq_ignore_ascii_case(other) {
            let problem = format!("one side runs `{one}`, and the other `{other}`");
            return Err(Diagnostic::new(problem).help("compare scenarios of one application"));
        }
        Ok(a)
    }

    fn sides<A: Application>(
        &self,
        files: &InputFiles,
    ) -> Result<[Side<A::Settings>; 2], Diagnostic> {
        refuse_seed("--set-a", &self.set_a)?;
        refuse_seed("--set-b", &self.set_b)?;
        let a = Origin::read(&self.a, files)?;
        let b = Origin::read(self.b.as_ref().unwrap_or(&self.a), files)?;
        let load = |origin: Origin, own: &[String]| {
            let overrides = [&self.options.settings(), own].concat();
            Scenario::<A::Settings>::parse(origin.source, origin.folder, &overrides)
        };
        let (a, b) = (load(a, &self.set_a)?, load(b, &self.set_b)?);
        if self.b.is_none() && self.set_a.is_empty() && self.set_b.is_empty() {
            return without_and_with_faults(b);
        }
        // Files of one name in two folders are told apart by their paths.
        let names = match &self.b {
            Some(path) if a.name() == b.name() => [self.a.clone(), path.clone()],
            _ => [&a, &b].map(|scenario| scenario.name().to_owned()),
        };
        let side = |name: &str, own: &[String], scenario| match own {
            [] => Side { label: name.to_owned(), scenario },
            _ => Side { label: format!("{name} with {}", own.join(", ")), scenario },
        };
        Ok([side(&names[0], &self.set_a, a), side(&names[1], &self.set_b, b)])
    }
}

fn without_and_with_faults<S: Clone>(scenario: Scenario<S>) -> Result<[Side<S>; 2], Diagnostic> {
    let name = scenario.name().to_owned();
    if scenario.common.faults.is_empty() {
        return Err(Diagnostic::new(format!("`{name}` has no faults to take out"))
            .help("name a second scenario, or change one side with --set-a or --set-b"));
    }
    let mut sound = scenario.clone();
    sound.common.faults.clear();
    Ok([
        Side { label: format!("{name} without faults"), scenario: sound },
        Side { label: format!("{name} with faults"), scenario },
    ])
}

/// The comparison pairs runs by their seed, so one side cannot have its own.
fn refuse_seed(flag: &str, settings: &[String]) -> Result<(), Diagnostic> {
    let keys = settings.iter().filter_map(|setting| Some(setting.split_once('=')?.0));
    if keys.map(|key| key.trim().trim_matches(['"', '\''])).any(|key| key == "seed") {
        let problem = format!("{flag} cannot change `seed`: both sides run on the same seeds");
        return Err(Diagnostic::new(problem).help("choose them with --seed or --seeds"));
    }
    Ok(())
}

fn describe(comparison: &Comparison, out: &Path) -> String {
    let Comparison { a, b, verdict_a, verdict_b, metrics, homes, .. } = comparison;
    let titles = ["", "A", "B", "B - A", "interval", "placebo - A"].map(String::from).to_vec();
    let rows = Vec::from_iter([titles].into_iter().chain(metrics.iter().map(row)));
    let table = columns(&rows, 1);
    let findings = [String::new()].into_iter().chain(metrics.iter().map(finding));
    let line = |(row, finding)| format!("{row}  {finding}").trim_end().to_owned() + "\n";
    let table: String = table.lines().zip(findings).map(line).collect();
    let per_home = homes.metrics.iter().map(|metric| {
        let (name, count) = (&metric.name, counted(homes.count, "home"));
        match (metric.higher, metric.lower) {
            (0, 0) => format!("homes    {name}: no detectable difference in any one of {count}\n"),
            (higher, lower) => {
                format!("homes    {name}: higher in {higher} and lower in {lower} of {count}\n")
            }
        }
    });
    let result = match metrics.iter().filter(|metric| metric.detectable).count() {
        0 => "no detectable difference".to_owned(),
        count => format!("B differs from A in {count} of {} quantities", metrics.len()),
    };
    format!(
        "A  {a}: {verdict_a}\nB  {b}: {verdict_b}\n\n{table}\n\
         Means over {}. The intervals hold all together with {}% confidence.\n\
         The placebo is A with a harmless nudge, and shows what chaos alone does.\n\n\
         result   {result}\n{}results  {}\nreport   {}\n",
        counted(comparison.seeds.len(), "seed"),
        100.0 - RISK * 100.0,
        String::from_iter(per_home) + &describe_warnings(&comparison.warnings),
        out.display(),
        out.join(report::PAGE).display(),
    )
}

fn row(metric: &Metric) -> Vec<String> {
    // Three digits of the means, and two of the interval's margin.
    let places = |size: f64, digits: f64| match size {
        0.0 => 0,
        _ => (digits - 1.0 - size.log10().floor()).clamp(0.0, 6.0) as usize,
    };
    let margin = metric.difference.high - metric.difference.mean;
    let places = places(metric.a.abs().max(metric.b.abs()), 3.0).max(places(margin, 2.0));
    let signed = |value: f64| if value == 0.0 { "0".into() } else { format!("{value:+.places$}") };
    let span = |Interval { low, high, .. }| match low == high {
        true => signed(low),
        false => format!("{} to {}", signed(low), signed(high)),
    };
    vec![
        metric.name.clone(),
        format!("{:.places$}", metric.a),
        format!("{:.places$}", metric.b),
        signed(metric.difference.mean),
        span(metric.difference),
        span(metric.placebo),
    ]
}

fn finding(metric: &Metric) -> String {
    let word = if metric.difference.mean > 0.0 { "higher" } else { "lower" };
    let (ratio, margin) = (metric.b / metric.a, metric.difference.high - metric.difference.mean);
    // A ratio to next to nothing, or to what is lost in the noise, is a large number with no meaning.
    let has_baseline = metric.a > margin && (0.0..100.0).contains(&ratio);
    match ratio {
        _ if !metric.detectable => "no detectable difference".to_owned(),
        _ if !has_baseline => word.to_owned(),
        3.0.. => format!("{ratio:.1} times as high"),
        _ => format!("{word} by {:.1}%", (ratio - 1.0).abs() * 100.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_needs_a_baseline() {
        for (a, b, margin, said) in [
            (10.0, 12.0, 0.1, "higher by 20.0%"),
            (10.0, 0.0, 0.1, "lower by 100.0%"),
            (1.0, 20.0, 0.1, "20.0 times as high"),
            (0.0, 12.0, 0.0, "higher"),
            (0.002, 12.0, 0.0, "higher"),
            (0.5, 12.0, 2.0, "higher"),
            (-1.0, -2.0, 0.1, "lower"),
            (1.0, -2.0, 0.1, "lower"),
        ] {
            let difference = Interval { mean: b - a, low: b - a - margin, high: b - a + margin };
            let (name, placebo) = (String::new(), difference);
            let metric = Metric { name, unit: "", a, b, difference, placebo, detectable: true };
            assert_eq!(finding(&metric), said);
        }
    }
}
