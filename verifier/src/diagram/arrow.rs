//! The syntax of a message, such as `Hub -[#red]>> "Meter 1" as m ++ : poll()`.

use super::{NAME, QUOTED, pattern};

/// A message as typed, left to right.
pub(super) struct Arrow<'a> {
    /// None for the edge of the diagram.
    pub(super) left: Option<Named<'a>>,
    pub(super) right: Option<Named<'a>>,
    pub(super) points_left: bool,
    pub(super) dotted: bool,
    pub(super) thin_head: bool,
    pub(super) cross: bool,
    pub(super) both_ways: bool,
    /// Whether it is not drawn, and only makes room.
    pub(super) hidden: bool,
    /// Any of `++`, `--`, `**` and `!!`.
    pub(super) activation: &'a str,
    pub(super) label: &'a str,
}

/// A participant where it is mentioned.
#[derive(Clone, Copy)]
pub(super) struct Named<'a> {
    pub(super) id: &'a str,
    pub(super) display: &'a str,
}

impl<'a> Named<'a> {
    /// Reads `Id`, `"Id"`, `"Shown" as Id`, `Id as "Shown"` or `Shown as Id`.
    pub(super) fn parse(text: &'a str) -> Self {
        let alias = pattern!(r"^({QUOTED}|{NAME})\s*(?-u:\b)(?i:as)(?:\s*({QUOTED})|\s+({NAME}))$");
        let unquoted = |text: &'a str| text.trim_matches(['"', '“', '”']);
        match alias.captures(text).map(|parts| parts.extract().1) {
            Some([id, display]) if unquoted(display) != display => {
                Self { id: unquoted(id), display: unquoted(display) }
            }
            Some([display, id]) => Self { id, display: unquoted(display) },
            None => Self { id: unquoted(text), display: unquoted(text) },
        }
    }
}

impl<'a> Arrow<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        const STYLE: &str = r"\[[^\]]+\]";
        let parts = pattern!(
            r"(?x)^
            (?: (?<left>{end}) \s*? (?: \s(?<left_mark>[ox]) )? | [\[?] (?<left_edge_mark>[ox])? )??
            (?<left_head> <<? | //? | \\\\? )?
            (?<shaft> -+ (?:{STYLE} -*)? | {STYLE} -+ )
            (?<right_head> >>? | //? | \\\\? )?
            (?: (?: (?<right_mark>[ox])\s )? \s* (?<right>{end}) | (?<right_edge_mark>[ox])? [\]?] )?
            \s* (?<activation>[-+*!]*) \s* (?:\#[0-9A-Za-z]+)? \s* (?:\[\[.*?\]\])?
            \s* (?: : \s* (?<label>.*) )?
            $",
            end = format!(
                r"{QUOTED}\s*(?i:as)\s+{NAME} | {NAME}\s+(?i:as)\s*{QUOTED} | {QUOTED} | {NAME}"
            )
        )
        .captures(text)?;
        let part = |name| parts.name(name).map_or("", |part| part.as_str());
        let end = |name| parts.name(name).map(|part| Named::parse(part.as_str()));

        let left_cross = part("left_mark") == "x" || part("left_edge_mark") == "x";
        let right_cross = part("right_mark") == "x" || part("right_edge_mark") == "x";
        let (left_head, right_head) = (part("left_head"), part("right_head"));
        let (left, right) = (end("left"), end("right"));
        // A cross on a lifeline counts as a head, as it does in PlantUML.
        let points_left = !left_head.is_empty() || part("left_mark") == "x";
        let points_right = !right_head.is_empty() || right_cross;
        let (before_style, style) = part("shaft").split_once('[').unwrap_or((part("shaft"), ""));
        let (style, after_style) = style.split_once(']').unwrap_or_default();

        let is_message = (points_left || points_right) && (left.is_some() || right.is_some());
        is_message.then(|| Self {
            left,
            right,
            points_left: !points_right,
            dotted: before_style.len() + after_style.len() > 1
                || style.split(',').any(|style| matches!(style, "dotted" | "dashed")),
            thin_head: left_head.len() == 2 || right_head.len() == 2,
            cross: if points_right { right_cross } else { left_cross },
            both_ways: points_left && points_right,
            hidden: style.split(',').any(|style| style.trim().eq_ignore_ascii_case("hidden")),
            activation: part("activation"),
            label: part("label"),
        })
    }
}
