//! `gridwitness sites`

use std::path::{Path, PathBuf};

use clap::Args;
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_sim_core::observe::{FieldKind, Site};
use gridwitness_sim_core::{Diagnostic, InputFiles, Source};
use gridwitness_verifier::Mapping;
use gridwitness_verifier::automaton::Automaton;
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::mapping::EntryMatches;
use gridwitness_verifier::specification::Specification;
use serde_json::{Value, json};

use super::options::ScenarioArgs;
use super::report::{Failure, Report, Status};
use super::terminal::columns;
use crate::cosim::Registration;
use crate::simulation::{Application, CheckPlan, RunOptions};

const DETAILS: &str = "\
A site is a place in the code that can be observed. This lists every site with its fields and its
source line, and then what each entry of each check's mapping matched. If a query matches nothing,
or a check has another fault, the list is still printed and the exit status is 2.

With --json it prints:
- `sites`, each with `id`, `kind`, `type`, `method`, `caller`, `fields`, `file` and `line`.
- `checks`, each with `name`, `mapping` and `entries`. An entry has `gives`, `line`, `used`,
  `hidden` and, for each step, the ids of the sites under `queries`. A quantity that a check
  reads by name has the line 0.
- With --skeleton, `events`, `samples` and `skeleton` instead.

Example:
  gridwitness init price-spike
  gridwitness sites --skeleton price-spike.puml";

#[derive(Args)]
#[command(after_long_help = DETAILS)]
pub(super) struct Sites {
    #[command(flatten)]
    pub(super) scenario: ScenarioArgs,
    /// Print a mapping to fill in for this diagram, in place of the list
    #[arg(long, value_name = "DIAGRAM")]
    skeleton: Option<PathBuf>,
}

impl Sites {
    pub(super) fn execute<A: Application>(
        self,
        application: &Registration<A>,
        files: &InputFiles,
    ) -> Result<Report, Failure> {
        let scenario = self.scenario.load::<A>(files, [])?;
        if let Some(diagram) = &self.skeleton {
            return skeleton(diagram);
        }
        // The checks are added one by one, so that a faulty one does not hide the list.
        let options = RunOptions { verify: false, ..RunOptions::default() };
        let mut simulation = application.simulation(&scenario, &options)?;
        let (mut plans, mut checks, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for plan in CheckPlan::all::<A>(&scenario) {
            let Ok(mut plan) = plan.map_err(|error| errors.push(error)) else { continue };
            errors.extend(simulation.complete_mapping(&mut plan).err());
            plans.push(plan);
        }
        let sites = simulation.sites().to_vec();
        let mut text = format!("{} has {}\n\n", scenario.name(), counted(sites.len(), "site"));
        text += &describe_sites(&sites);
        for plan in plans {
            let entries = plan.mapping.matches(&plan.specification, &sites);
            text += &describe_check(&plan, &entries, &sites);
            checks.push(json!({
                "name": plan.name,
                "mapping": plan.mapping.source_name(),
                "entries": Vec::from_iter(entries.iter().map(entry_json)),
            }));
            errors
                .extend(entries.into_iter().flat_map(|entry| entry.steps).filter_map(Result::err));
            errors.extend(simulation.add_check(plan).err());
        }
        let sites = Vec::from_iter(sites.iter().enumerate().map(site_json));
        let report =
            Report::new(Status::Success, text, json!({ "sites": sites, "checks": checks }));
        Ok(match errors.into_iter().next() {
            Some(error) => report.failing(error.into()),
            None => report,
        })
    }
}

fn skeleton(path: &Path) -> Result<Report, Failure> {
    let diagram = Specification::from(Automaton::compile(&Diagram::parse(&Source::read(path)?)?)?);
    let events = diagram.events().iter().map(|event| {
        let direction = event.direction.to_string();
        json!({ "event": direction, "component": event.component, "interaction": event.interaction })
    });
    let text = Mapping::skeleton(&diagram);
    let json =
        json!({ "events": Vec::from_iter(events), "samples": diagram.values(), "skeleton": text });
    Ok(Report::new(Status::Success, text, json))
}

fn describe_sites(sites: &[Site]) -> String {
    let mut sites = sites.to_vec();
    sites.sort_by_key(|site| site.type_name);
    let head = ["kind", "type", "method", "caller", "source"].map(str::to_owned);
    let rows = sites.iter().map(|site| {
        let Site { kind, type_name, method, caller, location, .. } = site;
        let source = format!("{}:{}", site.file(), location.line());
        [kind.name(), type_name, method, caller.unwrap_or("-"), &source].map(str::to_owned)
    });
    let lines = aligned(Vec::from_iter([head].into_iter().chain(rows)));
    let described = sites.iter().zip(&lines[1..]).map(|(site, line)| {
        let fields = site.fields.iter().map(|field| match field.kind {
            FieldKind::Label(labels) => format!("{}: {}", field.name, labels.join("|")),
            kind => format!("{}: {}", field.name, kind_name(kind)),
        });
        format!("{line}      fields  {}\n", Vec::from_iter(fields).join(", "))
    });
    format!("{}{}", lines[0], described.collect::<String>())
}

fn describe_check(plan: &CheckPlan, entries: &[EntryMatches], sites: &[Site]) -> String {
    let (mut rows, mut unused) = (Vec::new(), Vec::new());
    for EntryMatches { gives, line, is_used, steps } in entries {
        if !is_used && steps.iter().all(Result::is_ok) {
            unused.push(gives.as_str());
            continue;
        }
        let mut matches = Vec::new();
        for (step, matched) in steps.iter().enumerate() {
            let step = if steps.len() > 1 { format!("step {}: ", step + 1) } else { String::new() };
            match matched {
                Ok(ids) => {
                    matches.extend(ids.iter().map(|id| format!("{step}{}", sites[id.0 as usize])))
                }
                Err(error) => matches.push(format!("{step}MATCHES NOTHING: {}", error.message())),
            }
        }
        if steps.is_empty() {
            matches.push("hidden".to_owned());
        }
        let place = if *line == 0 { "by name".to_owned() } else { format!("line {line}") };
        let mut head = [place, gives.clone()];
        for matched in matches {
            let [line, gives] = std::mem::take(&mut head);
            rows.push([line, gives, matched]);
        }
    }
    let (name, mapping) = (&plan.name, plan.mapping.source_name());
    let mut text = format!("\ncheck {name}, mapped by {mapping}\n\n{}", aligned(rows).concat());
    for (position, some) in unused.chunks(3).enumerate() {
        let head = if position == 0 { "\n  not used here:" } else { "                " };
        text += &format!("{head} {}\n", some.join(", "));
    }
    text
}

/// Each row as an indented line, with its cells in columns.
fn aligned<const N: usize>(rows: Vec<[String; N]>) -> Vec<String> {
    let table = columns(&Vec::from_iter(rows.into_iter().map(Vec::from)), N);
    table.lines().map(|line| format!("  {line}\n")).collect()
}

fn site_json((id, site): (usize, &Site)) -> Value {
    let fields = site.fields.iter().map(|field| match field.kind {
        FieldKind::Label(labels) => {
            json!({ "name": field.name, "kind": "label", "labels": labels })
        }
        kind => json!({ "name": field.name, "kind": kind_name(kind) }),
    });
    json!({
        "id": id,
        "kind": site.kind.name(),
        "type": site.type_name,
        "method": site.method,
        "caller": site.caller,
        "fields": Vec::from_iter(fields),
        "file": site.file(),
        "line": site.location.line(),
    })
}

fn entry_json(EntryMatches { gives, line, is_used, steps }: &EntryMatches) -> Value {
    let queries = steps.iter().map(|matched| {
        let ids = Vec::from_iter(matched.iter().flatten().map(|id| id.0));
        json!({ "sites": ids, "error": matched.as_ref().err().map(Diagnostic::message) })
    });
    json!({
        "gives": gives,
        "line": line,
        "used": is_used,
        "hidden": steps.is_empty(),
        "queries": Vec::from_iter(queries),
    })
}

fn kind_name(kind: FieldKind) -> &'static str {
    match kind {
        FieldKind::Bool => "boolean",
        FieldKind::Integer => "integer",
        FieldKind::Number => "number",
        FieldKind::Any => "any",
        FieldKind::Host => "host",
        FieldKind::Label(_) => "label",
    }
}
