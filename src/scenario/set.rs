//! `--set KEY=VALUE`: one setting changed from the command line.

use std::ops::Range;
use std::path::Path;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::{Kind, Node, Place};
use gridwitness_sim_core::{Diagnostic, Source, composed};
use indexmap::IndexMap;
use schemars::JsonSchema;

use super::keys::Keys;

/// What errors call an argument, where they would name a file.
const SOURCE: &str = "--set";
/// Far more than any key has.
const MAX_PARTS: usize = 32;

/// Whether `node` was given on the command line rather than in the file.
pub(super) fn gave(place: &Place) -> bool {
    place.source.name() == SOURCE
}

/// Changes the settings under `root` as `argument` says.
pub(super) fn apply(argument: &str, root: &mut Node, keys: &Keys) -> Result<(), Diagnostic> {
    let source = Source::new(SOURCE, argument);
    let (parts, value) = split(&source)?;
    let mut known = Some(keys);
    let mut node = root;
    for (depth, part) in parts.iter().enumerate() {
        let name = name(part)?;
        let is_last = depth + 1 == parts.len();
        if is_last && value.text() == "false" && known.is_some_and(Keys::holds_named_tables) {
            return remove(node, &name, part);
        }
        known = known.and_then(|known| known.get(&name));
        node = enter(node, name, part)?;
        if is_last {
            *node = read(part, &value)?;
        }
    }
    Ok(())
}

/// Refuses a group of homes that a misspelt name has added beside those of the file. One that is
/// meant has a size and a name of its own, or is given as a whole table.
pub(super) fn check_new_groups(root: &Node) -> Result<(), Diagnostic> {
    let groups = || root.get("homes").and_then(Node::as_table).into_iter().flatten();
    let known = Vec::from_iter(groups().filter(|(_, it)| !gave(&it.key)).map(|(name, _)| name));
    // A table that `enter` made has no place but that of its name.
    let is_implied = |group: &Node| gave(&group.key) && group.key.span == group.place.span;
    for (name, group) in groups().filter(|(_, group)| !known.is_empty() && is_implied(group)) {
        let has_size = group.get("count").or(group.get("table")).is_some();
        if !has_size || known.iter().any(|other| is_slip(name, other)) {
            let to_add =
                format!("to add one, give it whole: 'homes.{}={{ count = 5 }}'", group.key.text());
            let error = group.key.error(format!("the scenario has no group of homes `{name}`"));
            return Err(error.help(format!("{} ({to_add})", suggest(name, &known))));
        }
    }
    Ok(())
}

/// Whether `name` is nearly `meant`. Neither `south` for `north` nor `street2` for `street1` is.
fn is_slip(name: &str, meant: &str) -> bool {
    let [name, meant] = [name, meant].map(str::to_lowercase);
    let digits = |name: &str| String::from_iter(name.matches(char::is_numeric));
    let edits = strsim::damerau_levenshtein(&name, &meant);
    edits == 0 || edits == 1 && meant.len() > 3 && digits(&name) == digits(&meant)
}

/// The key of `argument`, without spaces around its parts, and the value.
pub(crate) fn split_override(argument: &str) -> Result<(String, &str), Diagnostic> {
    let (parts, value) = split(&Source::new(SOURCE, argument))?;
    Ok((Vec::from_iter(parts.iter().map(Place::text)).join("."), &argument[value.span]))
}

/// The names in a dotted key, as far as it is well formed.
pub(crate) fn key_parts(key: &str) -> Vec<String> {
    let parts = split(&Source::new(SOURCE, format!("{key}="))).into_iter();
    parts.flat_map(|(parts, _)| parts).map_while(|part| name(&part).ok()).collect()
}

/// `argument` with `folder` in front of each path in it. One that is malformed stays as it is.
pub(crate) fn rebase_override<S: JsonSchema>(argument: &str, folder: &Path) -> String {
    let mut rebased = argument.to_owned();
    let keys = Keys::of::<S>();
    if let Ok((parts, value)) = split(&Source::new(SOURCE, argument))
        && let Some(keys) = parts.iter().try_fold(keys, |keys, part| keys.below(&name(part).ok()?))
        && let Ok(mut node) = read(&value, &value)
    {
        let mut edits = Vec::new();
        keys.paths(&mut node, &mut |path, place| {
            edits.push((place.span.clone(), folder.join(path)))
        });
        edits.sort_by_key(|(span, _)| span.start);
        for (span, path) in edits.into_iter().rev() {
            rebased.replace_range(span, &toml::Value::from(&*path.to_string_lossy()).to_string());
        }
    }
    rebased
}

/// The parts of the key, and the value. Dots and `=` between quotes belong to a name.
fn split(source: &Source) -> Result<(Vec<Place>, Place), Diagnostic> {
    let text = source.text();
    let trimmed = |span| trimmed(source, span);
    let (mut parts, mut start, mut quote) = (Vec::new(), 0, None);
    for (at, mark) in text.char_indices() {
        match (quote, mark) {
            (None, '"' | '\'') if text[start..at].trim().is_empty() => quote = Some(mark),
            (Some(open), _) if open == mark => quote = None,
            (None, '.' | '=') if parts.len() == MAX_PARTS => {
                let problem = format!("this key has more than {MAX_PARTS} parts");
                return Err(malformed(&trimmed(0..at), &problem));
            }
            (None, '.' | '=') => {
                parts.push(trimmed(start..at));
                start = at + 1;
                if mark == '=' {
                    return Ok((parts, trimmed(start..text.len())));
                }
            }
            _ => {}
        }
    }
    Err(malformed(&trimmed(0..text.len()), "this is not of the form KEY=VALUE"))
}

fn trimmed(source: &Source, span: Range<usize>) -> Place {
    let text = &source.text()[span.clone()];
    let start = span.end - text.trim_start().len();
    Place { source: source.clone(), span: start..start + text.trim().len() }
}

fn malformed(place: &Place, problem: &str) -> Diagnostic {
    place.error(problem).help("write it like `--set duration=2h`")
}

fn name(part: &Place) -> Result<String, Diagnostic> {
    match read(part, part) {
        Ok(Node { value: Kind::Text(name), .. }) if part.text().starts_with(['"', '\'']) => {
            Ok(composed(name).into())
        }
        _ if part.span.is_empty() => Err(malformed(part, "a part of the key is missing")),
        _ => Ok(composed(part.text()).into()),
    }
}

/// The shell has taken the outer quotes, so what is not a TOML value is text.
fn read(key: &Place, place: &Place) -> Result<Node, Diagnostic> {
    if place.span.is_empty() {
        return Err(malformed(place, "the value is missing"));
    }
    match Node::inline(key.span.clone(), place) {
        Ok(node) if node.place.span == place.span => node.with_composed_keys(),
        Err(_) if let Some(items) = unquoted_items(place) => {
            let items = items.iter().map(|item| read(item, item)).collect::<Result<_, _>>()?;
            Ok(Node { key: key.clone(), place: place.clone(), value: Kind::List(items) })
        }
        Err(error) if place.text().starts_with(['{', '[', '"']) => Err(error.help(
            "keep the shell from the inner quotes, as in \
             --set 'network.access={ rate = \"1 Mb/s\", delay = \"5ms\" }'",
        )),
        _ => {
            let value = Kind::Text(place.text().to_owned());
            Ok(Node { key: key.clone(), place: place.clone(), value })
        }
    }
}

/// The items of a flat list whose quotes the shell has taken, as in `[suburb-7,suburb-8]`.
fn unquoted_items(list: &Place) -> Option<Vec<Place>> {
    let inner = list.text().strip_prefix('[')?.strip_suffix(']')?;
    let mut start = list.span.start + 1;
    let items = inner.split(',').map(|item| {
        let span = start..start + item.len();
        start = span.end + 1;
        trimmed(&list.source, span)
    });
    (!inner.contains(['[', '{', '"'])).then(|| items.collect())
}

/// The child `name` of `node`, which is made if it is not there.
fn enter<'a>(node: &'a mut Node, name: String, at: &Place) -> Result<&'a mut Node, Diagnostic> {
    let table = || Node { key: at.clone(), place: at.clone(), value: Kind::Table(IndexMap::new()) };
    if !matches!(node.value, Kind::Table(_) | Kind::List(_)) {
        *node = table();
    }
    match &mut node.value {
        Kind::Table(entries) => Ok(entries.entry(name).or_insert_with(table)),
        Kind::List(items) => {
            let help = format!("it has {}, numbered from 0", items.len());
            let item = name.parse().ok().and_then(|index: usize| items.get_mut(index));
            item.ok_or_else(|| at.error(format!("the list has no item `{name}`")).help(help))
        }
        _ => unreachable!("any other value has just been replaced by a table"),
    }
}

fn remove(parent: &mut Node, name: &str, at: &Place) -> Result<(), Diagnostic> {
    if let Kind::Table(entries) = &mut parent.value
        && entries.shift_remove(name).is_some()
    {
        return Ok(());
    }
    let given = parent.as_table().into_iter().flat_map(IndexMap::keys);
    Err(at.error(format!("there is no table `{name}` to remove")).help(suggest(name, given)))
}
