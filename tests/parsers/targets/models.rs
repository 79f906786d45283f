//! Every kind of model that can be checked.

use gridwitness_model_check::{Limits, Model, check, unwatched};

use super::{Read, Source, Target, open, owned, source, text_of};

/// Reads the model `name`, and searches a little of it.
fn search(name: &str) -> Read {
    let mut model = Model::read_with(&source(name), &[], &|name| open(name.as_ref()))?;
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

pub(super) const SCXML: Target = Target {
    name: "scxml",
    read: |_| search("first.scxml"),
    samples: || {
        let nested = r#"<scxml xmlns="http://www.w3.org/2005/07/scxml" version="1.0" initial="on">
<datamodel><data id="n" expr="0"/><data id="hot" expr="false"/></datamodel>
<parallel id="on">
<state id="left"><initial><transition target="a"/></initial>
<history id="was" type="deep"><transition target="a"/></history>
<state id="a"><transition event="go" cond="n &lt; 2 &amp;&amp; !hot" target="b">
<assign location="n" expr="(n + 1) % 3"/><raise event="went.on"/></transition></state>
<final id="b"/></state>
<state id="right"><onentry><send id="t" event="tick" delay="1.5s"/></onentry>
<onexit><cancel sendid="t"/></onexit>
<transition event="went.* tick" type="internal"><if cond="In('b')"><log expr="n"/>
<elseif cond="n == 1"/><assign location="hot" expr="true"/><else/></if></transition></state>
<transition event="done.state.left" target="off"/>
</parallel>
<state id="off"><transition event="back" target="was"/></state>
</scxml>"#;
        owned(&[nested, text_of!("models/market-controller.scxml")])
    },
};

pub(super) const COMPOSITION: Target = Target {
    name: "composition",
    read: |_| search("first.toml"),
    samples: || {
        let composition = text_of!("models/market-charts.toml")
            .replace("market-charts.auction", "second")
            .replace("market-charts.controller", "third");
        let auction = text_of!("models/market-charts.auction.scxml");
        let controller = text_of!("models/market-charts.controller.scxml");
        vec![[composition.as_str(), auction, controller].join("\x0c")]
    },
};

pub(super) const BOM: Target = Target {
    name: "bom",
    read: |_| search("first.xml"),
    samples: || owned(&[text_of!("models/restaurant.xml")]),
};

pub(super) const TESTER: Target = Target {
    name: "tester",
    read: |_| {
        let composition = text_of!("models/restaurant-a.toml");
        let mut model = Model::read_with(&Source::new("second.toml", composition), &[], &|name| {
            let restaurant = || Source::new(name, text_of!("models/restaurant.xml"));
            Ok(if name.ends_with(".xml") { restaurant() } else { source("first.toml") })
        })?;
        check(&mut model, &Limits::default(), unwatched).map(drop)
    },
    samples: || owned(&[text_of!("models/restaurant.tester.toml")]),
};

pub(super) const ASSEMBLY: Target = Target {
    name: "assembly",
    read: |_| search("first.toml"),
    samples: || owned(&[text_of!("models/modal-sp.toml"), text_of!("models/market-assembly.toml")]),
};
