//! Every kind of model that can be checked.

use gridwitness_model_check::{Limits, Model, check, unwatched};

use super::{Read, Target, owned, source, text_of};

/// Reads the model `name`, and searches a little of it.
fn search(name: &str) -> Read {
    let mut model = Model::read(&source(name), &[])?;
    check(&mut model, &Limits::default().with_states(30), unwatched).map(drop)
}

pub(super) const NET: Target = Target {
    name: "net",
    read: |_| search("first.toml"),
    samples: || {
        owned(&[
            text_of!("models/philosophers.toml"),
            text_of!("models/publish-subscribe.toml"),
            text_of!("models/coffee-machine.toml"),
            text_of!("models/market-protocol.toml"),
            text_of!("tests/models/fixtures/buffer.toml"),
        ])
    },
};

pub(super) const PNML: Target = Target {
    name: "pnml",
    read: |_| search("first.pnml"),
    samples: || {
        let plain = r#"<?xml version="1.0"?>
<pnml><net id="n" type="http://www.pnml.org/version-2009/grammar/ptnet"><page id="g">
<place id="p"><name><text>P &amp; Q</text></name><initialMarking><text>3</text></initialMarking></place>
<place id="q"/><transition id="t"/><referencePlace id="r" ref="q"/><!-- a comment -->
<arc id="a" source="p" target="t"><inscription><text>2</text></inscription></arc>
<arc id="b" source="t" target="r"/>
</page></net></pnml>"#;
        owned(&[plain, text_of!("tests/models/fixtures/colours.pnml")])
    },
};
