//! The page of a run.

use gridwitness_net_sim::FaultSettings;
use gridwitness_sim_core::{Diagnostic, Duration};
use gridwitness_verifier::{CheckReport, Verdict};
use indexmap::IndexMap;
use jiff::SignedDuration;
use jiff::civil::DateTime;
use minijinja::{Value, context};
use serde::Deserialize;

use super::fault_attribution::describe;
use super::files::{self, Files};
use super::words::{clip, count, counted, number, seconds};
use super::{Declared, profile, timeline, value, violation};
use crate::output::Folder;
use crate::simulation::Summary;
use crate::simulation::notes::Notes;

/// The most rows of any list.
pub(super) const LISTED: usize = 50;
/// The most characters of the scenario, and of the command.
pub(super) const QUOTED: usize = 50_000;

/// What is known of a run, besides its tables.
pub(super) struct Run {
    pub(super) summary: Summary<Totals>,
    pub(super) notes: Notes,
    pub(super) settings: Settings,
}

/// The application's part of the summary.
type Totals = serde_json::Map<String, serde_json::Value>;

/// What the page needs of the scenario.
#[derive(Deserialize)]
pub(super) struct Settings {
    start: toml::Value,
    pub(super) duration: Duration,
    #[serde(default)]
    pub(super) warmup: Duration,
    #[serde(default)]
    pub(super) faults: IndexMap<String, FaultSettings>,
}

impl Settings {
    /// None in a scenario that has been edited to hold something else.
    pub(super) fn start(&self) -> Option<DateTime> {
        self.start.to_string().trim_matches('"').parse().ok()
    }

    /// The date and time at `offset_s` from the start.
    fn clock(&self, offset_s: f64) -> String {
        let offset = SignedDuration::try_from_secs_f64(offset_s).ok();
        match self.start().zip(offset).and_then(|(start, it)| start.checked_add(it).ok()) {
            Some(time) => time.strftime("%-d %b %H:%M:%S").to_string(),
            None => format!("+{}", seconds(offset_s)),
        }
    }
}

pub(super) fn read(files: &Files<'_>, declared: Declared) -> Result<Value, Diagnostic> {
    let scenario = files.text(Folder::SCENARIO)?;
    let run = Run {
        summary: files.json(Folder::SUMMARY)?,
        notes: files.json(Notes::FILE)?,
        settings: files::toml(&scenario)?,
    };
    let Run { summary, notes, settings } = &run;
    let faults = settings.faults.iter().take(LISTED).map(|(name, fault)| {
        let hits = summary.network.fault_hits.get(name).copied().unwrap_or(0);
        context! { name => name.as_str(), effect => describe(fault), hits => count(hits) }
    });
    // So that those which failed are never the ones left out.
    let mut checks = Vec::from_iter(&summary.checks);
    checks.sort_by_key(|check| std::cmp::Reverse(check.verdict));
    let (violations, undrawn) = violation::all(&run);
    Ok(context! {
        name => notes.scenario.as_str(),
        verdict => summary.verdict.to_string(),
        headline => headline(summary),
        size => format!(
            "{}, {}, seed {}",
            counted(summary.homes.into(), "home"),
            counted(summary.rounds, "round"),
            summary.seed
        ),
        checks => Value::from_iter(checks.iter().take(LISTED).copied().map(check)),
        more_checks => checks.len().saturating_sub(LISTED),
        warnings => value(&summary.warnings[..summary.warnings.len().min(LISTED)]),
        more_warnings => summary.warnings.len().saturating_sub(LISTED),
        violations,
        undrawn,
        timeline => timeline::read(files, &run, declared.panels)?,
        feeder => profile::read(files)?,
        worst_time => summary.feeder.as_ref().and_then(|it| it.lowest_voltage.as_ref()).map(|it| {
            format!("{:.4} pu at {}, {}", it.value, it.place, settings.clock(it.time_s))
        }),
        start => settings.start.to_string().replace('T', " "),
        faults => Value::from_iter(faults),
        more_faults => settings.faults.len().saturating_sub(LISTED),
        totals => value(totals(summary, declared)),
        warmup => (settings.warmup > Duration::ZERO).then(|| settings.warmup.to_string()),
        command => clip(&notes.command, QUOTED),
        digest => summary.digest.as_str(),
        scenario => clip(scenario.text(), QUOTED),
        is_cut => scenario.text().chars().nth(QUOTED).is_some(),
    })
}

fn headline(summary: &Summary<Totals>) -> String {
    let sum =
        |of: fn(&CheckReport) -> u64| summary.checks.iter().map(of).fold(0, u64::saturating_add);
    let (held, pending) =
        (counted(sum(|check| check.held), "instance"), sum(|check| check.pending));
    let finding = match summary.verdict {
        Verdict::Violated => {
            format!("{}; {held} held.", counted(sum(|check| check.violated), "violation"))
        }
        Verdict::Held => format!("No violation in {held}. That is evidence, not proof."),
        Verdict::Pending => {
            "A check could not judge all that began, so this is not a pass.".to_owned()
        }
        Verdict::Unexercised => "A check was never put to the test, so this is not a pass.".into(),
        Verdict::Unchecked => "The run was made without checks.".to_owned(),
    };
    match pending {
        0 => finding,
        _ => format!("{finding} {} unfinished at the end.", counted(pending, "instance")),
    }
}

fn check(check: &CheckReport) -> Value {
    let hidden = (!check.hidden.is_empty())
        .then(|| format!("hidden, so not checked: {}", check.hidden.join(", ")));
    let counters = Vec::from_iter(check.counters.iter().map(ToString::to_string)).join("; ");
    let counters = Some(counters).filter(|counters| !counters.is_empty());
    let remarks = check.formula.iter().chain(&counters).chain(&hidden).chain(&check.notes).take(5);
    context! {
        name => check.name.as_str(),
        verdict => check.verdict.to_string(),
        counts => value([check.held, check.violated, check.pending, check.events].map(count)),
        remarks => Value::from_iter(remarks.cloned()),
    }
}

/// Each total's name, value and unit.
fn totals(summary: &Summary<Totals>, declared: Declared) -> Vec<(&str, String, &str)> {
    let Summary { energy, network, feeder, application, .. } = summary;
    let application = serde_json::json!(application);
    let own = declared.metrics.iter().map(|metric| {
        let total = metric.key.split('.').fold(&application, |table, name| &table[name]);
        (metric.title, total.as_f64(), metric.unit)
    });
    let lowest = feeder.as_ref().and_then(|feeder| Some(feeder.lowest_voltage.as_ref()?.value));
    let substation = feeder.as_ref().and_then(|feeder| feeder.substation);
    let load =
        [("Energy", Some(energy.total_kwh), "kWh"), ("Peak load", Some(energy.peak_kw), "kW")];
    let rest = [
        ("Lowest voltage", lowest, "pu"),
        ("Substation's peak", substation.map(|it| it.peak_loading * 1e2), "% of its rating"),
        ("Energy over its rating", substation.map(|it| it.overload_kwh), "kWh"),
        ("Packets sent", Some(network.sent as f64), ""),
        ("Packets dropped", Some(network.dropped as f64), ""),
    ];
    let all = load.into_iter().chain(own).chain(rest);
    all.filter_map(|(name, total, unit)| Some((name, number(total?), unit))).collect()
}
