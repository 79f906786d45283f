//! What tells one scenario from another, wherever its files are and however they are laid out.

use std::path::Path;

use gridwitness_sim_core::Source;
use schemars::JsonSchema;
use serde::Serialize;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::Scenario;
use super::keys::Keys;
use super::tree::{Node, Value};

impl<S: Serialize + JsonSchema> Scenario<S> {
    /// A hash of every setting, with the text of each file that it names in the place of its path.
    /// Files that those files include do not enter it.
    pub(crate) fn fingerprint(&self) -> u128 {
        let resolved = Source::new("resolved", self.resolved());
        let mut root = Node::document(&resolved).expect("a resolved scenario is TOML");
        let open = self.inputs().open;
        Keys::of::<S>().paths(&mut root, &mut |path, _| {
            let hash = open(Path::new(path)).map(|file| xxh3_128(file.text().as_bytes()));
            *path = format!("{:?}", hash.ok());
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

#[cfg(test)]
mod tests {
    use crate::study::tests::scenario;

    #[test]
    fn a_file_enters_by_its_text() {
        let folder = tempfile::tempdir().unwrap();
        let fingerprint = |name: &str, text: &str| {
            let path = folder.path().join(name);
            std::fs::write(&path, text).unwrap();
            scenario("market-bid", &[&format!("controller.model={}", path.display())]).fingerprint()
        };
        assert_eq!(fingerprint("a.toml", "one"), fingerprint("b.toml", "one"));
        assert_ne!(fingerprint("a.toml", "one"), fingerprint("a.toml", "other"));
    }
}
