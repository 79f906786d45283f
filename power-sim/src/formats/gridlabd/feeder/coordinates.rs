//! Where buses are on a map.

use indexmap::IndexMap;

use super::network::Network;
use crate::formats::gridlabd::Object;

/// Each bus of which a node has a `latitude` and a `longitude`. Degrees east are shortened to the
/// length of those north, so that a map keeps its shape.
pub(super) fn read(network: &Network) -> Vec<(String, [f64; 2])> {
    let mut places = IndexMap::new();
    for (node, bus) in network.supplied() {
        if let Some(place) = degrees(node, "longitude", "EW").zip(degrees(node, "latitude", "NS")) {
            node.get("longitude");
            node.get("latitude");
            places.entry(&bus.name).or_insert(place);
        }
    }
    let middle = places.values().map(|&(_, north)| north).sum::<f64>() / places.len() as f64;
    let shortened = libm::cos(middle.to_radians());
    places.iter().map(|(&bus, &(east, north))| (bus.clone(), [east * shortened, north])).collect()
}

/// An angle such as `-122.5`, `122W30` or `122W30:15.5`, with one of the two letters of `sides`.
fn degrees(node: Object, property: &str, sides: &str) -> Option<f64> {
    let text = node.peek(property)?.text();
    let parts = text.split(|it| sides.contains(it) || ":'\"".contains(it));
    let parts = parts.filter(|part| !part.is_empty()).zip([1.0, 60.0, 3600.0]);
    let size: f64 =
        parts.map(|(part, in_one)| Some(part.parse::<f64>().ok()? / in_one)).sum::<Option<_>>()?;
    (size.abs() <= 360.0).then(|| if text.contains(&sides[1..]) { -size } else { size })
}
