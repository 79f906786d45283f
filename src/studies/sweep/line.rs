//! A line of the journal: a JSON object whose first field is a checksum of the rest.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// Found nowhere else in a line, since rows are flat and their quotes are escaped.
const OPENING: &[u8] = br#"{"sum":""#;

#[derive(Serialize, Deserialize)]
pub(super) struct Line<R> {
    /// A hash of the sweep's identity, since a shard's file may be copied in from elsewhere.
    pub(super) sweep: String,
    pub(super) row: R,
}

impl<R: Serialize> Line<R> {
    pub(super) fn write(&self) -> serde_json::Result<Vec<u8>> {
        let fields = &serde_json::to_vec(self)?[1..];
        Ok([OPENING, sum(fields).as_bytes(), fields, b"\n"].concat())
    }
}

impl<R: DeserializeOwned> Line<R> {
    /// `None` if it is garbled.
    pub(super) fn read(line: &[u8]) -> Option<Self> {
        // The line before may have lost its end.
        let start = line.windows(OPENING.len()).rposition(|bytes| bytes == OPENING)?;
        let line = line[start..].trim_ascii_end();
        let (stated, fields) = line[OPENING.len()..].split_at_checked(sum(b"").len())?;
        serde_json::from_slice(line).ok().filter(|_| stated == sum(fields).as_bytes())
    }
}

/// What stands between the opening and `fields`.
fn sum(fields: &[u8]) -> String {
    format!("{:016x}\",", xxh3_64(fields))
}
