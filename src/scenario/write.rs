//! Writes settings back as one scenario file, laid out as a person would.

use std::path::Path;

use gridwitness_sim_core::document::{Kind, Node, Place};
use gridwitness_sim_core::{InputFiles, Source};
use schemars::JsonSchema;
use serde::Serialize;
use toml_edit::{DocumentMut, Table};
use xxhash_rust::xxh3::Xxh3;

use super::keys::Keys;
use super::{Scenario, builtin};

/// A list that would make its line longer than this gets a line for each item.
const WIDTH: usize = 100;

/// The TOML for what both of a scenario's readers hold.
pub(super) fn document(
    common: &impl Serialize,
    application: &impl Serialize,
    keys: &Keys,
    files: &InputFiles,
) -> String {
    let mut root = tree(common);
    merge(&mut root, tree(application));
    keys.paths(&mut root, &mut |path, place| {
        *place = tree(&absolute(Path::new(path), files)).place
    });
    lay_out(&root)
}

/// The TOML for `settings` just as they are, paths and all.
pub(crate) fn toml_text(settings: &impl Serialize) -> String {
    lay_out(&tree(settings))
}

/// Top-level tables get a heading, and so does each entry of one that holds only tables.
fn lay_out(root: &Node) -> String {
    let mut document = section(root);
    document.decor_mut().clear();
    for (name, node) in root.as_table().into_iter().flatten() {
        let Some(entries) = node.as_table() else { continue };
        let mut table = section(node);
        if !entries.is_empty() && entries.values().all(|entry| entry.as_table().is_some()) {
            table = entries.iter().map(|(name, entry)| (name, section(entry))).collect();
            table.set_implicit(true);
        }
        document[name] = table.into();
    }
    DocumentMut::from(document).to_string()
}

fn absolute(path: &Path, files: &InputFiles) -> String {
    let on_disk = (!path.starts_with(builtin::FOLDER)).then_some(path);
    // That of a pipe is in a folder with the number of this process.
    let canonical = |path| files.canonical(path).filter(|path| !path.starts_with("/proc"));
    let absolute =
        on_disk.and_then(|path| canonical(path).or_else(|| std::path::absolute(path).ok()));
    absolute.as_deref().unwrap_or(path).to_string_lossy().into_owned()
}

/// Going through text leaves the spelling of every key and value to the TOML library.
fn tree(settings: &impl Serialize) -> Node {
    let mut text = String::new();
    let written = settings.serialize(toml::ser::ValueSerializer::new(&mut text));
    written.expect("settings that are read from TOML can be written as TOML");
    let place = Place { span: 0..text.len(), source: Source::new("resolved", text) };
    Node::inline(0..0, &place).expect("the TOML library reads what it writes")
}

fn merge(into: &mut Node, from: Node) {
    if let (Kind::Table(into), Kind::Table(from)) = (&mut into.value, from.value) {
        for (name, node) in from {
            match into.get_mut(&name) {
                Some(known) => merge(known, node),
                None => _ = into.insert(name, node),
            }
        }
    }
}

fn section(table: &Node) -> Table {
    let lines = table.as_table().into_iter().flatten().map(|(name, node)| {
        let mut value = inline(node);
        let is_long = name.len() + " = ".len() + node.place.span.len() > WIDTH;
        if let Some(list) = value.as_array_mut().filter(|_| is_long) {
            list.iter_mut().for_each(|item| item.decor_mut().set_prefix("\n  "));
            list.set_trailing_comma(true);
            list.set_trailing("\n");
        }
        (name, value)
    });
    let mut table = Table::from_iter(lines);
    table.decor_mut().set_prefix("\n");
    table
}

fn inline(node: &Node) -> toml_edit::Value {
    match &node.value {
        Kind::Table(entries) => entries.iter().map(|(name, it)| (name, inline(it))).collect(),
        Kind::List(items) => items.iter().map(inline).collect(),
        // TOML has no integer so large, but a seed may be.
        Kind::Integer(number) if i64::try_from(*number).is_err() => number.to_string().into(),
        _ => node.place.text().parse().expect("the TOML library reads what it writes"),
    }
}

impl<S: Serialize + JsonSchema> Scenario<S> {
    /// A hash of every setting, with the text that has been read from each file in the place of its
    /// path.
    pub(crate) fn fingerprint(&self) -> u128 {
        let resolved = Source::new("resolved", self.resolved());
        let mut root = Node::document(&resolved).expect("a resolved scenario is TOML");
        let files = self.files();
        Keys::of::<S>().paths(&mut root, &mut |path, _| {
            *path = format!("{:?}", files.digest_of(Path::new(path)));
        });
        let mut hasher = Xxh3::new();
        hash(&root, &mut hasher);
        hasher.digest128()
    }
}

fn hash(node: &Node, hasher: &mut Xxh3) {
    match &node.value {
        Kind::List(items) => items.iter().for_each(|item| hash(item, hasher)),
        Kind::Table(entries) => entries.iter().for_each(|(name, entry)| {
            hasher.update(format!("{name:?}").as_bytes());
            hash(entry, hasher);
        }),
        scalar => hasher.update(format!("{scalar:?}").as_bytes()),
    }
    hasher.update(b";");
}
