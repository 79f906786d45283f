//! Sweep files.

use std::path::Path;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::{self, Kind, Node};
use gridwitness_sim_core::{Diagnostic, InputFiles, Source};
use indexmap::IndexMap;

use super::plan::{Axis, Place, Plan};
use super::values;
use crate::scenario::{self, Origin};
use crate::simulation::Application;

const KEYS: [&str; 4] = ["scenario", "seeds", "set", "vary"];
/// The most settings under `[set]`, and under `[vary]`.
const SET_LIMIT: usize = 1000;
const AXIS_LIMIT: usize = 20;

/// Whether `source` is named as a sweep file, or has a key that only they have.
pub(crate) fn is_sweep(source: &Source) -> bool {
    source.name().ends_with(".sweep.toml")
        || document::top_keys(source.text()).iter().any(|key| key == "scenario" || key == "vary")
}

/// `A` says which settings are paths, which are relative to the file.
pub(super) fn read<A: Application>(
    Origin { source, folder }: &Origin,
    files: InputFiles,
) -> Result<Plan, Diagnostic> {
    let root = Node::document(source)?;
    let table = root.as_table().expect("a document is a table");
    if let Some((key, item)) = table.iter().find(|(key, _)| !KEYS.contains(&key.as_str())) {
        let (error, help) = (item.key.error(format!("unknown key `{key}`")), suggest(key, KEYS));
        return Err(error.help(format!("{help} (a scenario's settings go under [set] or [vary])")));
    }
    if table.is_empty() {
        let problem = format!("the sweep file `{}` is empty", source.name());
        return Err(Diagnostic::new(problem).help("give it a `scenario` and a [vary] table"));
    }
    let origin = match table.get("scenario") {
        Some(item) => origin_of(item, folder, &files)?,
        None => {
            let missing =
                || source.error(0..0, "`scenario` is missing").help("name a scenario file");
            Origin::read(A::SCENARIO.ok_or_else(missing)?, &files)?
        }
    };
    let mut plan = Plan::of(origin, files);
    let stem = Path::new(source.name()).file_stem().unwrap_or_default().to_string_lossy();
    plan.name = Some(stem.trim_end_matches(".sweep").to_owned());
    if let Some(item) = table.get("seeds") {
        let text = match &item.value {
            Kind::List(seeds) => seeds.iter().map(|seed| text(seed) + ",").collect(),
            _ => text(item),
        };
        plan.seeds = text.parse().map_err(|help: String| {
            source.error(item.place.span.clone(), "`seeds` is not valid").help(help)
        })?;
    }
    let rebase = |argument: &str| scenario::rebase_override::<A::Settings>(argument, folder);
    for (key, item) in entries(table, "set", SET_LIMIT)? {
        let argument = rebase(&format!("{key}={}", value(item)));
        plan.fixed.push((argument, Some(place(item))));
    }
    for (key, item) in entries(table, "vary", AXIS_LIMIT)? {
        let place = place(item);
        if plan.axes.iter().any(|axis| axis.key == key) {
            return Err(place.error(format!("`{key}` is varied twice")).help("give it once"));
        }
        let values = values_of(item).map_err(|problem| place.error(problem))?;
        let mut axis = Axis::new(&key, values, place)?;
        axis.overrides.iter_mut().for_each(|argument| *argument = rebase(argument));
        plan.axes.push(axis);
    }
    Ok(plan)
}

fn place(item: &Node) -> Place {
    Place(item.place.source.clone(), item.place.span.clone())
}

/// Text without its quotes, and anything else as it is written.
fn text(item: &Node) -> String {
    if let Kind::Text(text) = &item.value { text.clone() } else { item.place.text().to_owned() }
}

/// What `--set` reads as `item`. Text keeps its quotes only if it would be misread without.
fn value(item: &Node) -> String {
    let text = text(item);
    let is_bare = !text.is_empty()
        && !text.starts_with(['[', '{', '"', '\''])
        && text.parse::<toml::Value>().is_err();
    if is_bare { text } else { item.place.text().replace("\r\n", "\n") }
}

fn values_of(item: &Node) -> Result<Vec<String>, String> {
    match &item.value {
        Kind::Text(text) => values::list(text),
        Kind::List(items) => items.iter().try_fold(Vec::new(), |mut found, item| {
            values::extend(&mut found, &value(item)).map(|()| found)
        }),
        _ => Ok(vec![value(item)]),
    }
}

fn origin_of(item: &Node, folder: &Path, files: &InputFiles) -> Result<Origin, Diagnostic> {
    let name = text(item);
    let path = folder.join(&name);
    let builtin = Origin::builtin(&name).filter(|_| !files.is_file(&path));
    let found = builtin.map_or_else(|| Origin::read(&path.to_string_lossy(), files), Ok);
    found.map_err(|error| match error.place() {
        Some(_) => error,
        None => error.at(&item.place.source, item.place.span.clone()),
    })
}

/// The settings in the table `name`, by their dotted keys.
fn entries<'a>(
    root: &'a IndexMap<String, Node>,
    name: &str,
    limit: usize,
) -> Result<Vec<(String, &'a Node)>, Diagnostic> {
    let Some(item) = root.get(name) else { return Ok(Vec::new()) };
    let table = item.as_table().ok_or_else(|| {
        let help = format!("write [{name}] on a line, and then a line for each setting");
        item.place.error(format!("`{name}` must be a table")).help(help)
    })?;
    let mut entries = Vec::new();
    gather(table, "", &mut entries);
    entries.sort_by_key(|(_, item)| item.place.span.start);
    match entries.get(limit) {
        Some((_, item)) => {
            let problem = format!("[{name}] has more than {limit} settings");
            Err(item.place.error(problem).help("move some into the scenario"))
        }
        None => Ok(entries),
    }
}

fn gather<'a>(
    table: &'a IndexMap<String, Node>,
    prefix: &str,
    entries: &mut Vec<(String, &'a Node)>,
) {
    for (name, item) in table {
        // A whole dotted key may be in quotes; further in, a dot in quotes is part of a name.
        let key = match name {
            name if !prefix.is_empty() && name.contains(['.', '=']) => {
                format!("{prefix}{name:?}")
            }
            name => format!("{prefix}{name}"),
        };
        match item.as_table().filter(|_| !item.place.text().starts_with('{')) {
            Some(inner) => gather(inner, &format!("{key}."), entries),
            None => entries.push((key, item)),
        }
    }
}
