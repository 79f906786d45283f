//! How a log's files are written: a mapping's `[log]` table.

use std::str::FromStr;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Duration};
use regex::Regex;

use super::clock::Clock;
use super::part::duration;
use crate::mapping::table::{Table, Text, Value};

/// How files are read. The default is that of a ready-made trace.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Layout {
    /// With none, each file's name or else its first character tells.
    pub format: Option<Format>,
    /// How much earlier a line may be than one before it in its file.
    pub reorder: Duration,
    pub(super) clock: Clock,
    /// If there are any, the log is plain text.
    pub(super) patterns: Vec<Regex>,
    pub(super) skip_partial: bool,
    pub(super) complete: bool,
    /// The decimal mark between semicolons, if the numbers themselves need not show it.
    pub(super) decimal: Option<char>,
}

/// A format whose fields have names of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// One JSON object a line.
    JsonLines,
    /// A row of headings, then values, between commas, semicolons or tabs.
    Csv,
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_lowercase().as_str() {
            "jsonl" | "ndjson" | "json" => Ok(Self::JsonLines),
            "csv" | "tsv" => Ok(Self::Csv),
            _ => Err(suggest(name, ["jsonl", "csv"])),
        }
    }
}

impl Layout {
    pub(super) fn read(table: Table<'_>) -> Result<Self, Diagnostic> {
        const PATTERNS: &str = r"patterns = ['^(?<time>\S+) (?<message>.*)']";
        let source = table.source;
        let [format, time, patterns, reorder, skip_partial, complete, decimal] = table.take([
            "format",
            "time",
            "patterns",
            "reorder",
            "skip_partial",
            "complete",
            "decimal",
        ])?;
        let clock = time.map(|time| Clock::read(time.table()?)).transpose()?.unwrap_or_default();
        let pattern = |pattern: Value<'_>| {
            let Text { text, span } = pattern.text()?;
            Regex::new(&text).map_err(|error| {
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                let error = source.error(span, format!("bad regular expression: {cause}"));
                error.help("name each field as in (?<name>...), and put the pattern in 'quotes'")
            })
        };
        let patterns = patterns.map(|list| list.list(PATTERNS, pattern)).transpose()?;
        let patterns = patterns.unwrap_or_default();
        let format = match (format.map(Value::text).transpose()?, patterns.is_empty()) {
            (None, _) => None,
            (Some(format), false) if format.text == "text" => None,
            (Some(format), true) if format.text == "text" => {
                return Err(table.missing("patterns", PATTERNS));
            }
            (Some(Text { text, span }), false) => {
                let error = source.error(span, format!("`patterns` are for text, not `{text}`"));
                return Err(error.help("remove one of the two"));
            }
            (Some(Text { text, span }), true) => Some(text.parse().map_err(|_| {
                let error = source.error(span, format!("unknown format `{text}`"));
                error.help(suggest(&text, ["jsonl", "csv", "text"]))
            })?),
        };
        let mut groups = patterns.iter().flat_map(|pattern| pattern.capture_names().flatten());
        if !patterns.is_empty() && !groups.any(|group| group == clock.field) {
            let message = format!("no pattern has a group `{}` for the time", clock.field);
            let help =
                r#"add (?<time>...) to a pattern, and time = { field = "time", unit = "s" }"#;
            return Err(source.error(table.span, message).help(help));
        }
        let reorder = reorder.map(|window| duration(window, source)).transpose()?;
        let skip_partial = skip_partial.map(Value::flag).transpose()? == Some(true);
        let complete = complete.map(Value::flag).transpose()? == Some(true);
        let decimal = decimal.map(Value::text).transpose()?.map(|Text { text, span }| {
            let unknown = || source.error(span, format!("`{text}` is not a decimal mark"));
            let mark = text.parse().ok().filter(|mark| matches!(mark, '.' | ','));
            mark.ok_or_else(|| unknown().help(r#"give "." or ",""#))
        });
        let (reorder, decimal) = (reorder.unwrap_or_default(), decimal.transpose()?);
        Ok(Self { format, reorder, clock, patterns, skip_partial, complete, decimal })
    }
}
