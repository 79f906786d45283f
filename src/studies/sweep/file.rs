//! Sweep files.

use std::path::Path;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, InputFiles, Source};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::plan::{Axis, Place, Plan};
use super::values;
use crate::scenario::{self, Origin};
use crate::simulation::Application;

const KEYS: [&str; 4] = ["scenario", "seeds", "set", "vary"];
/// The most settings under `[set]`, and under `[vary]`.
const SET_LIMIT: usize = 1000;
const AXIS_LIMIT: usize = 20;

type Item<'a> = Spanned<DeValue<'a>>;

/// Whether `source` is named as a sweep file, or has a key that only they have.
pub(crate) fn is_sweep(source: &Source) -> bool {
    let table = DeTable::parse_recoverable(source.text()).0.into_inner();
    source.name().ends_with(".sweep.toml")
        || ["scenario", "vary"].into_iter().any(|key| table.contains_key(key))
}

/// `A` says which settings are paths, which are relative to the file.
pub(super) fn read<A: Application>(
    Origin { source, folder }: &Origin,
    files: InputFiles,
) -> Result<Plan, Diagnostic> {
    let table = DeTable::parse(source.text())
        .map_err(|error| scenario::syntax_error(source, 0, &error))?
        .into_inner();
    if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.get_ref().as_ref())) {
        let error = source.error(key.span(), format!("unknown key `{}`", key.get_ref()));
        let help = suggest(key.get_ref(), KEYS);
        return Err(error.help(format!("{help} (a scenario's settings go under [set] or [vary])")));
    }
    if table.is_empty() {
        let problem = format!("the sweep file `{}` is empty", source.name());
        return Err(Diagnostic::new(problem).help("give it a `scenario` and a [vary] table"));
    }
    let reader = Reader(source);
    let origin = match table.get("scenario") {
        Some(item) => reader.scenario(item, folder, &files)?,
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
        let text = match item.get_ref() {
            DeValue::Array(seeds) => seeds.iter().map(|seed| reader.text(seed) + ",").collect(),
            _ => reader.text(item),
        };
        plan.seeds = text
            .parse()
            .map_err(|help: String| source.error(item.span(), "`seeds` is not valid").help(help))?;
    }
    let rebase = |argument: &str| scenario::rebase_override::<A::Settings>(argument, folder);
    for (key, item) in reader.entries(&table, "set", SET_LIMIT)? {
        let argument = rebase(&format!("{key}={}", reader.value(item)));
        plan.fixed.push((argument, Some(reader.place(item))));
    }
    for (key, item) in reader.entries(&table, "vary", AXIS_LIMIT)? {
        let place = reader.place(item);
        if plan.axes.iter().any(|axis| axis.key == key) {
            return Err(place.error(format!("`{key}` is varied twice")).help("give it once"));
        }
        let values = reader.values(item).map_err(|problem| place.error(problem))?;
        let mut axis = Axis::new(&key, values, place)?;
        axis.overrides.iter_mut().for_each(|argument| *argument = rebase(argument));
        plan.axes.push(axis);
    }
    Ok(plan)
}

struct Reader<'s>(&'s Source);

impl Reader<'_> {
    fn place(&self, item: &Item<'_>) -> Place {
        Place(self.0.clone(), item.span())
    }

    fn written(&self, item: &Item<'_>) -> &str {
        &self.0.text()[item.span()]
    }

    /// Text without its quotes, and anything else as it is written.
    fn text(&self, item: &Item<'_>) -> String {
        item.get_ref().as_str().unwrap_or_else(|| self.written(item)).to_owned()
    }

    /// What `--set` reads as `item`. Text keeps its quotes only if it would be misread without.
    fn value(&self, item: &Item<'_>) -> String {
        let text = self.text(item);
        let is_bare = !text.is_empty()
            && !text.starts_with(['[', '{', '"', '\''])
            && DeValue::parse(&text).is_err();
        if is_bare { text } else { self.written(item).replace("\r\n", "\n") }
    }

    fn values(&self, item: &Item<'_>) -> Result<Vec<String>, String> {
        match item.get_ref() {
            DeValue::String(text) => values::list(text),
            DeValue::Array(items) => items.iter().try_fold(Vec::new(), |mut found, item| {
                values::extend(&mut found, &self.value(item)).map(|()| found)
            }),
            _ => Ok(vec![self.value(item)]),
        }
    }

    fn scenario(
        &self,
        item: &Item<'_>,
        folder: &Path,
        files: &InputFiles,
    ) -> Result<Origin, Diagnostic> {
        let name = self.text(item);
        let path = folder.join(&name);
        let builtin = Origin::builtin(&name).filter(|_| !files.is_file(&path));
        let found = builtin.map_or_else(|| Origin::read(&path.to_string_lossy(), files), Ok);
        found.map_err(|error| match error.place() {
            Some(_) => error,
            None => error.at(self.0, item.span()),
        })
    }

    /// The settings in the table `name`, by their dotted keys.
    fn entries<'a, 't>(
        &self,
        root: &'a DeTable<'t>,
        name: &str,
        limit: usize,
    ) -> Result<Vec<(String, &'a Item<'t>)>, Diagnostic> {
        let Some(item) = root.get(name) else { return Ok(Vec::new()) };
        let table = item.get_ref().as_table().ok_or_else(|| {
            let help = format!("write [{name}] on a line, and then a line for each setting");
            self.0.error(item.span(), format!("`{name}` must be a table")).help(help)
        })?;
        let mut entries = Vec::new();
        self.gather(table, "", &mut entries);
        entries.sort_by_key(|(_, item)| item.span().start);
        match entries.get(limit) {
            Some((_, item)) => {
                let problem = format!("[{name}] has more than {limit} settings");
                Err(self.0.error(item.span(), problem).help("move some into the scenario"))
            }
            None => Ok(entries),
        }
    }

    fn gather<'a, 't>(
        &self,
        table: &'a DeTable<'t>,
        prefix: &str,
        entries: &mut Vec<(String, &'a Item<'t>)>,
    ) {
        for (name, item) in table {
            // A whole dotted key may be in quotes; further in, a dot in quotes is part of a name.
            let key = match name.get_ref() {
                name if !prefix.is_empty() && name.contains(['.', '=']) => {
                    format!("{prefix}{name:?}")
                }
                name => format!("{prefix}{name}"),
            };
            match item.get_ref().as_table().filter(|_| !self.written(item).starts_with('{')) {
                Some(inner) => self.gather(inner, &format!("{key}."), entries),
                None => entries.push((key, item)),
            }
        }
    }
}
