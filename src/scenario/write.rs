//! Writes settings back as one scenario file, laid out as a person would.

use std::path::Path;

use gridwitness_sim_core::{InputFiles, Source};
use indexmap::IndexMap;
use serde::Serialize;

use super::builtin;
use super::keys::Keys;
use super::tree::{Node, Place, Value};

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

fn lay_out(root: &Node) -> String {
    let mut text = String::new();
    let entries = || root.as_table().into_iter().flat_map(IndexMap::values);
    entries().filter(|node| node.as_table().is_none()).for_each(|node| line(node, &mut text));
    for (node, table) in entries().filter_map(|node| Some((node, node.as_table()?))) {
        let name = node.key.text();
        if !table.is_empty() && table.values().all(|entry| entry.as_table().is_some()) {
            for entry in table.values() {
                section(&format!("{name}.{}", entry.key.text()), entry, &mut text);
            }
        } else {
            section(name, node, &mut text);
        }
    }
    text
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
    if let (Value::Table(into), Value::Table(from)) = (&mut into.value, from.value) {
        for (name, node) in from {
            match into.get_mut(&name) {
                Some(known) => merge(known, node),
                None => _ = into.insert(name, node),
            }
        }
    }
}

fn section(heading: &str, table: &Node, text: &mut String) {
    *text += &format!("\n[{heading}]\n");
    table.as_table().into_iter().flat_map(IndexMap::values).for_each(|node| line(node, text));
}

fn line(node: &Node, text: &mut String) {
    let whole = assignment(node);
    *text += &match &node.value {
        Value::List(items) if whole.len() > WIDTH => {
            let items: String = items.iter().map(|item| format!("  {},\n", inline(item))).collect();
            format!("{} = [\n{items}]\n", node.key.text())
        }
        _ => whole + "\n",
    };
}

fn assignment(node: &Node) -> String {
    format!("{} = {}", node.key.text(), inline(node))
}

fn inline(node: &Node) -> String {
    match &node.value {
        Value::Table(entries) if !entries.is_empty() => {
            format!("{{ {} }}", entries.values().map(assignment).collect::<Vec<_>>().join(", "))
        }
        _ => node.place.text().to_owned(),
    }
}
