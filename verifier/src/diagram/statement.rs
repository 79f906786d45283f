//! The syntax of one line: a message, a declaration, the head of a fragment, or styling.

use gridwitness_sim_core::diagnostic::suggest;

use super::{FragmentKind, NAME, QUOTED, pattern};

const PARTICIPANT_KINDS: &str =
    "participant|actor|boundary|control|entity|database|collections|queue";
const COLOUR: &str = r"\#[-0-9A-Za-z/|\\\#;:.]+";
/// The most that `!pragma in_flight` may allow.
const MAX_IN_FLIGHT: u32 = 256;

/// What one line says.
pub(super) enum Statement<'a> {
    Message {
        arrow: Arrow<'a>,
        anchor: Option<&'a str>,
    },
    Return {
        label: &'a str,
    },
    Declare {
        name: Named<'a>,
        kind: String,
        order: i32,
        block: Option<Block>,
    },
    Activate(Named<'a>),
    Deactivate(Named<'a>),
    Autoactivate(bool),
    Open {
        kind: FragmentKind,
        text: &'a str,
    },
    Else {
        text: &'a str,
    },
    End,
    Reference {
        over: Vec<Named<'a>>,
        block: Option<Block>,
    },
    Interval {
        anchors: [&'a str; 2],
        text: &'a str,
    },
    /// `!pragma in_flight`.
    InFlight(u32),
    /// Something that is only drawn. Like anything else, it brings in the participants it names.
    Styling {
        mentions: Vec<Named<'a>>,
        block: Option<Block>,
    },
}

/// Lines that follow a statement and are not statements themselves.
#[derive(Clone, Copy)]
pub(super) enum Block {
    /// Text up to `end` and this keyword.
    Keyword(&'static str),
    /// Text up to this line.
    Until(&'static str),
    /// Settings up to the matching `}`.
    Braces,
}

impl<'a> Statement<'a> {
    /// The statement, or a message and a remedy.
    pub(super) fn parse(text: &'a str) -> Result<Self, String> {
        if let Some(parts) = pattern!(r"(?i)^!pragma\s+in[-_ ]?flight\s*(.*)").captures(text) {
            let bound = parts[1].parse().ok().filter(|bound| (1..=MAX_IN_FLIGHT).contains(bound));
            return bound.map(Self::InFlight).ok_or_else(|| {
                format!(
                    "this is not a number from 1 to {MAX_IN_FLIGHT}\nwrite `!pragma in_flight 16`"
                )
            });
        }
        let interval = pattern!(r"^\{{({NAME})\}}\s*<-+>\s*\{{({NAME})\}}\s*:?\s*(.*)");
        if let Some((_, [first, second, text])) = interval.captures(text).map(|it| it.extract()) {
            return Ok(Self::Interval { anchors: [first, second], text });
        }
        let anchored = pattern!(r"^\{{({NAME})\}}\s*(.*)").captures(text).map(|it| it.extract().1);
        if let Some(arrow) = Arrow::parse(anchored.map_or(text, |[_, rest]| rest)) {
            return Ok(Self::Message { arrow, anchor: anchored.map(|[anchor, _]| anchor) });
        }
        if text.starts_with("!pragma") {
            return Ok(Self::styling(None));
        }
        if pattern!(r"^(?:==.*==|(?:\.\.\.|…)(?:.*(?:\.\.\.|…))?|\|\|[0-9]*\|+)$").is_match(text)
        {
            return Ok(Self::styling(None));
        }
        // A slash puts a note level with the one before.
        let line = text.trim_start_matches(['/', ' ']);
        let length = line.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len());
        let (keyword, rest) = (line[..length].to_lowercase(), line[length..].trim_start());
        // A broken message from a participant such as `Group` must not pass for a keyword.
        let broken_message = pattern!(r"^[ox]?<*-+(?:\[[^\]]*\]-*)?>|^[ox]?<+-").is_match(rest);
        Self::of_keyword(&keyword, rest)
            .filter(|_| !broken_message)
            .ok_or_else(|| format!("cannot read this line\n{}", remedy(text, &keyword)))
    }

    fn styling(block: Option<Block>) -> Self {
        Self::Styling { mentions: Vec::new(), block }
    }

    fn of_keyword(keyword: &str, rest: &'a str) -> Option<Self> {
        let text = || {
            pattern!(r"^(?:{COLOUR}\s*){{1,2}}")
                .find(rest)
                .map_or(rest, |colours| &rest[colours.end()..])
        };
        let open = |kind| Self::Open { kind, text: text() };
        let text_block =
            |keyword| Self::styling(rest.is_empty().then_some(Block::Keyword(keyword)));
        Some(match keyword {
            "alt" => open(FragmentKind::Alt),
            "opt" => open(FragmentKind::Opt),
            "loop" => open(FragmentKind::Loop),
            "par" | "par2" => open(FragmentKind::Par),
            "break" => open(FragmentKind::Break),
            "critical" => open(FragmentKind::Critical),
            "group" if text().is_empty() => Self::Open { kind: FragmentKind::Group, text: "group" },
            "group" => open(FragmentKind::Group),
            "else" | "also" => Self::Else { text: text() },
            "end" if rest.eq_ignore_ascii_case("box") => Self::styling(None),
            "end" => Self::End,
            "return" => Self::Return { label: text() },
            "activate" => Self::Activate(lifeline(rest)?),
            "deactivate" => Self::Deactivate(lifeline(rest)?),
            "destroy" => Self::Styling { mentions: vec![lifeline(rest)?], block: None },
            "autoactivate" => match rest.to_lowercase().as_str() {
                "on" => Self::Autoactivate(true),
                "off" | "" => Self::Autoactivate(false),
                _ => return None,
            },
            "create" => (rest.split_once(char::is_whitespace))
                .and_then(|(kind, rest)| declaration(&kind.to_lowercase(), rest.trim_start()))
                .or_else(|| declaration("participant", rest))?,
            "note" | "hnote" | "rnote" => {
                let (mentions, block) = annotation(rest, "note")?;
                Self::Styling { mentions, block }
            }
            "ref" => {
                let (over, block) = annotation(rest, "ref")?;
                Self::Reference { over, block }
            }
            "title" => text_block("title"),
            "caption" => text_block("caption"),
            "header" => text_block("header"),
            "footer" => text_block("footer"),
            "left" | "right" | "center" => {
                let parts = pattern!(r"^(?i:(header|footer))(?:$|[\s:])\s*(.*)").captures(rest)?;
                let [keyword, rest] = parts.extract().1;
                Self::of_keyword(&keyword.to_lowercase(), rest)?
            }
            "legend" => {
                let only_placed = pattern!(r"(?i)^(?:top|bottom)?\s*(?:left|right|center)?$");
                Self::styling(only_placed.is_match(rest).then_some(Block::Keyword("legend")))
            }
            "skinparam" | "sprite" => Self::styling(rest.ends_with('{').then_some(Block::Braces)),
            "" if rest.eq_ignore_ascii_case("<style>") => {
                Self::styling(Some(Block::Until("</style>")))
            }
            "autonumber" | "box" | "endbox" | "hide" | "show" | "footbox" | "scale" | "skin"
            | "newpage" | "ignorenewpage" | "autonewpage" | "mainframe" | "minwidth" | "rotate" => {
                Self::styling(None)
            }
            "ignore" if rest.eq_ignore_ascii_case("newpage") => Self::styling(None),
            kind => declaration(kind, rest)?,
        })
    }
}

/// Reads what follows `participant`: names, stereotype, order, link and colour.
fn declaration<'a>(kind: &str, rest: &'a str) -> Option<Statement<'a>> {
    PARTICIPANT_KINDS.split('|').find(|&known| known == kind)?;
    let parts = pattern!(
        r"(?x)^ (?<name> (?:{QUOTED}\s*|{NAME}\s+) (?i:as) (?:\s*{QUOTED}|\s+{NAME}) | {QUOTED} | {NAME} )
        (?: \s*<<.*>> | \s+(?i:order)\s+(?<order>-?[0-9]{{1,7}}) | \s*\[\[.*\]\] | \s*{COLOUR} )*
        \s* (?<block>\[)? $"
    )
    .captures(rest)?;
    Some(Statement::Declare {
        name: Named::parse(parts.name("name")?.as_str()),
        kind: kind.to_owned(),
        order: parts.name("order").map_or(Some(0), |order| order.as_str().parse().ok())?,
        block: parts.name("block").map(|_| Block::Until("]")),
    })
}

/// Reads what follows `activate`: a name and its colours.
fn lifeline(rest: &str) -> Option<Named<'_>> {
    let parts = pattern!(r"^({QUOTED}|{NAME})(?:\s*{COLOUR})*$").captures(rest)?;
    Some(Named::parse(parts.get(1)?.as_str()))
}

/// Reads what follows `note` or `ref`. Its text is after a colon, or else on the next lines.
fn annotation<'a>(rest: &'a str, keyword: &'static str) -> Option<(Vec<Named<'a>>, Option<Block>)> {
    let parts = pattern!(
        r"(?x)^ (?:{decoration})* \s* (?i:left|right|top|bottom|over|across) (?:\s+(?i:of))?
        (?: \s+ (?<names> (?:{QUOTED}|{NAME}) (?:\s*,\s*(?:{QUOTED}|{NAME}))* ) )?
        (?:{decoration})* \s* (?<text>:.*)? $",
        decoration = r"\s*(?: <<[^>]*>> | \[\[[^\]]*\]\] | \#[-0-9A-Za-z/|\\]* (?:;[.a-z]+(?::\#?[0-9A-Za-z]+)?)* )"
    )
    .captures(rest)?;
    let names = parts.name("names").map_or("", |names| names.as_str());
    let names =
        pattern!("{QUOTED}|{NAME}").find_iter(names).map(|name| Named::parse(name.as_str()));
    Some((names.collect(), parts.name("text").is_none().then_some(Block::Keyword(keyword))))
}

fn remedy(text: &str, keyword: &str) -> String {
    const KEYWORDS: &str =
        "alt|opt|loop|par|break|critical|group|else|end|note|ref|activate|deactivate|return|title";
    let keywords = || PARTICIPANT_KINDS.split('|').chain(KEYWORDS.split('|'));
    let head = text.split(':').next().unwrap_or_default();
    if head.contains(['–', '—', '−']) && head.contains(['>', '<']) {
        "this line has a long dash: draw arrows with plain hyphens, as in `A -> B`".to_owned()
    } else if head.contains(['>', '<', '→', '←']) {
        "write a message as `Sender -> Receiver : label`, and quote names with spaces or dashes"
            .to_owned()
    } else if keywords().any(|known| known == keyword) {
        format!("check what follows `{keyword}`, and quote names with spaces or dashes")
    } else {
        suggest(keyword, keywords())
    }
}

impl Block {
    /// Consumes the block from `lines`, or says how to close it.
    pub(super) fn skip<'a>(self, mut lines: impl Iterator<Item = &'a str>) -> Result<(), String> {
        let (closed, closer) = match self {
            Self::Keyword(keyword) => {
                let ends = |line: &str| {
                    let end = pattern!(r"(?i)^end\s*(?:[hr]?(note)|([a-z]+)|())$").captures(line);
                    end.is_some_and(|end| {
                        let [what] = end.extract().1;
                        what.eq_ignore_ascii_case(keyword) || (keyword == "ref" && what.is_empty())
                    })
                };
                (lines.any(ends), format!("end {keyword}"))
            }
            Self::Until(last) => {
                (lines.any(|line| line.eq_ignore_ascii_case(last)), last.to_owned())
            }
            Self::Braces => {
                let mut depth = 1_usize;
                let closes = |line: &str| {
                    depth = depth + usize::from(line.ends_with('{')) - usize::from(line == "}");
                    depth == 0
                };
                (lines.any(closes), "}".to_owned())
            }
        };
        if closed {
            Ok(())
        } else {
            Err(format!("this block has no end\nclose it with `{closer}`"))
        }
    }
}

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
