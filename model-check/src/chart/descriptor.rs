//! Which events a transition is for (section 3.12.1).

use std::fmt;

/// A prefix of event names, in whole words: `bid` covers `bid` and `bid.late`, but not `bidder`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Descriptor(Option<String>);

impl Descriptor {
    /// `bid`, `bid.` and `bid.*` are all the same. A star anywhere else but alone is malformed.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if matches!(text, "*" | ".*") {
            return Some(Self(None));
        }
        let prefix = text.strip_suffix(".*").or(text.strip_suffix('.')).unwrap_or(text);
        is_event_name(prefix).then(|| Self(Some(prefix.to_owned())))
    }

    /// The shortest name that it covers, unless it covers them all.
    pub(crate) fn name(&self) -> Option<&str> {
        self.0.as_deref()
    }

    /// The name of each descriptor that matches `event`.
    pub(crate) fn names_covering(event: &str) -> impl Iterator<Item = &str> {
        event.match_indices('.').map(|(at, _)| &event[..at]).chain([event])
    }

    pub(crate) fn matches(&self, event: &str) -> bool {
        self.name().is_none_or(|prefix| {
            event.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    }
}

impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name().unwrap_or("*"))
    }
}

pub(super) fn is_event_name(text: &str) -> bool {
    !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || matches!(c, '*' | ','))
}
