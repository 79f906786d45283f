//! Nodes and links beside the tree, the counters of links, and bad settings.

use super::*;

#[test]
fn a_ring_takes_the_way_with_fewest_hops() {
    let settings = format!(
        "access = {{ {INSTANT} }}\nbackhaul = {{ {INSTANT} }}\ncore = {{ {INSTANT} }}
        nodes = ['a', 'b', 'c', 'd', 'e']
        attach = {{ north.node = 'c', south.node = 'd', auction.node = 'a' }}
        [links]
        ab = {{ between = ['a', 'b'], delay = '1ms' }}
        bc = {{ between = ['b', 'c'], delay = '2ms' }}
        cd = {{ between = ['c', 'd'], delay = '4ms' }}
        de = {{ between = ['d', 'e'], delay = '8ms' }}
        ea = {{ between = ['e', 'a'], delay = '16ms' }}"
    );
    let mut town = Town::new(&settings, 1, 1);
    assert_eq!(millis(&town.bids([0])), [3, 24]);
    assert_eq!(millis(&town.broadcast(SECOND)), [3, 24]);
}

#[test]
fn a_home_relays_for_its_neighbour() {
    let settings = "access = { jitter = '0s', homes_per_cell = 9 }\nattach.north-1.node = 'none'\n\
                    links.hop = { between = ['north-1', 'north-0'], delay = '100ms' }";
    let mut town = Town::new(settings, 2, 0);
    assert_eq!(millis(&town.bids([0])), [9, 109]);
    assert_eq!(millis(&town.broadcast(SECOND)), [9, 109]);
}

#[test]
fn a_link_counts_its_frames_waits_and_losses() {
    let settings = format!(
        "access = {{ {INSTANT} }}\nbackhaul = {{ rate = '1 Mb/s', queue = 2 }}\ncore.loss = 1"
    );
    let mut town = Town::new(&settings, 5, 0);
    town.bids([0]);
    let links = town.links();
    let LinkReport { link, from, to, usage, load, .. } = &links[0];
    assert_eq!([link, from, to], ["backhaul-0", "router-0", "core"]);
    assert_eq!((usage.frames, usage.bytes, usage.queue_full, *load), (3, 375, 2, 0.003));
    assert_eq!([usage.mean_wait(), usage.max_wait].map(|wait| wait.to_string()), ["1ms", "2ms"]);
    assert_eq!(links[1].usage.frames, 0);
    let last = links.last().unwrap();
    assert_eq!((last.link.as_str(), last.to.as_str()), ("core-auction", "auction"));
    assert_eq!((last.usage.frames, last.usage.loss), (3, 3));
}

#[test]
fn bad_settings_name_their_key_and_what_is_wrong() {
    for (settings, key, words) in [
        ("attach.nroth = {}", "attach.nroth", "did you mean `north`"),
        ("attach.north.node = 'mast'", "attach.north.node", "add it to `network.nodes`"),
        ("attach.north.node = 'south'", "attach.north.node", "whole group"),
        ("attach.north.node = 'north-3'", "attach.north.node", "to itself"),
        ("attach.north.node = 'none'", "attach.north", "`north-3` and 4996 more with no path"),
        ("attach.auction.node = 'none'", "attach.auction", "no path to `auction`"),
        ("attach.auction.homes_per_cell = 2", "attach.auction.homes_per_cell", "server"),
        ("attach.south.loss = 2", "attach.south.loss", "fraction"),
        ("nodes = ['a']\nattach.south.node = 'a'", "attach.south", "`south-0`, `south-1`, `a`"),
        ("nodes = ['a']", "nodes.0", "leaves `a` with no path"),
        ("nodes = ['a', 'a']", "nodes.1", "taken"),
        ("nodes = ['core']", "nodes.0", "taken"),
        ("nodes = ['router-0']", "nodes.0", "taken"),
        ("nodes = ['south']", "nodes.0", "taken"),
        ("nodes = [' ']", "nodes.0", "empty"),
        ("links.a = {}", "links.a.between", "two nodes"),
        ("links.a.between = ['core']", "links.a.between", "two nodes"),
        ("links.a.between = ['core', 'core']", "links.a.between", "to itself"),
        ("links.a.between = ['core', 'auctoin']", "links.a.between.1", "did you mean `auction`"),
        ("links.backhaul-0.between = ['core', 'auction']", "links.backhaul-0", "rename"),
        ("access.burst.bad = '0s'", "access.burst.bad", "above zero"),
        ("access.burst.loss = 5", "access.burst.loss", "fraction"),
        ("core.background.load = 1", "core.background.load", "0.95"),
        ("core.background.load = nan", "core.background.load", "0.95"),
        (
            "core.extra_delay.normal = { mean = '1s', deviation = '1s' }",
            "core.extra_delay",
            "`min`",
        ),
        ("retransmit.timeout = '0s'", "retransmit.timeout", "round trip"),
        ("retransmit.backoff = 0.5", "retransmit.backoff", "at least 1"),
        ("retransmit.retries = 101", "retransmit.retries", "at most 100"),
    ] {
        let error = Town::try_new(settings, 5_000, 2).err().expect(settings);
        let text = format!("{error}: {}", error.help);
        assert_eq!(error.key.join("."), key, "{text}");
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn an_attached_preset_keeps_what_no_preset_sets() {
    let settings = "access.extra_delay = '20s'\nattach.north.preset = 'fibre'";
    assert_eq!(millis(&Town::new(settings, 1, 0).bids([0])), [20_005]);
}

#[test]
fn a_home_s_own_table_wins_over_that_of_a_group_of_one() {
    let settings = "access.jitter = '0s'\n[attach.north-0]\ndelay = '1s'\n[attach.north]";
    assert_eq!(millis(&Town::new(settings, 1, 0).bids([0])), [1_004]);
}
