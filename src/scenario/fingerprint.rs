//! What tells one scenario from another, wherever its files are and however they are laid out.

use std::path::Path;

use gridwitness_sim_core::Source;
use schemars::JsonSchema;
use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

use super::Scenario;
use super::keys::Keys;
use super::tree::{Node, Value};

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
        Value::List(items) => items.iter().for_each(|item| hash(item, hasher)),
        Value::Table(entries) => entries.iter().for_each(|(name, entry)| {
            hasher.update(format!("{name:?}").as_bytes());
            hash(entry, hasher);
        }),
        scalar => hasher.update(format!("{scalar:?}").as_bytes()),
    }
    hasher.update(b";");
}
