//! Reads the text on fragments and time limits. An error is a message and a remedy, a line each.

use gridwitness_sim_core::Duration;

use crate::diagram::pattern;

/// The guard that `text` begins with, if it does: what is between the braces.
pub(super) fn guard(text: &str) -> Result<Option<&str>, String> {
    let Some(rest) = text.strip_prefix('{') else { return Ok(None) };
    let (guard, _) = rest.split_once('}').ok_or("this guard has no end\nclose it with `}`")?;
    Ok(Some(guard.trim()))
}

/// Whether prose could be taken for a condition.
pub(super) fn reads_as_condition(text: &str) -> bool {
    pattern!(r"[\w)]\s*(?:[<>]=?|[=!]?=|[≤≥≠])\s*[-\w('\x22.]|^\[.*\]$|\{{.*\}}")
        .is_match(&pattern!(r"</?[a-z]+(?::[^<>]*)?>").replace_all(text, ""))
}

/// The least and the most passes of a loop, unless `text` is prose.
pub(super) fn passes(text: &str) -> Result<Option<(u32, Option<u32>)>, String> {
    let parts = pattern!(
        r"(?ix)^ [(\[]? \s* (?:
            (?<min>[0-9]+) \s* (?: , | \.\.\.? | to | - | – ) \s* (?<max>[0-9]+|\*)
          | (?: up \s+ to | at \s+ most ) \s+ (?<most>[0-9]+)
          | at \s+ least \s+ (?<least>[0-9]+)
          | (?<exactly>[0-9]+) | \*
        ) \s* (?: times? | x )? \s* [)\]]? $"
    );
    let Some(parts) = parts.captures(text) else { return Ok(None) };
    let number = |names: [&str; 3]| {
        let digits = names.iter().find_map(|name| parts.name(name)).map(|part| part.as_str());
        let too_many = |_| "this loop has too many passes\nwrite `*` for any number".to_owned();
        digits.filter(|&digits| digits != "*").map(|it| it.parse().map_err(too_many)).transpose()
    };
    let min = number(["min", "least", "exactly"])?.unwrap_or(0);
    match number(["max", "most", "exactly"])? {
        Some(max) if max < min => Err(format!(
            "this loop has at least {min} passes but at most {max}\nput the smaller number first"
        )),
        max => Ok(Some((min, max))),
    }
}

/// The lengths of time that a limit allows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub(crate) shortest: Duration,
    /// With the time at which it is missed, which is a nanosecond later if the limit is strict.
    pub(crate) longest: Option<(Duration, Duration)>,
}

/// Reads `at most 60 ms`, `< 2s`, `at least 1s`, `10 ms .. 60 ms` and the like.
pub(super) fn span(text: &str) -> Result<Span, String> {
    const REMEDY: &str = "write `at most 60 ms`, `< 2s`, `at least 1s` or `10 ms .. 60 ms`";
    let duration = |text: &str| {
        text.parse::<Duration>().map_err(|error| format!("in this time limit, {error}\n{REMEDY}"))
    };
    let text = text.trim_matches(['{', '}', ' ']).to_lowercase();
    let one_sided = pattern!(r"^(<=?|>=?|≤|≥|at\s+most|within|at\s+least)\s*(.*)$");
    let range =
        pattern!(r"^(?:between\s+)?(.+?)\s*(?:\.\.\.?|\sto\s|\sand\s|–)\s*([0-9.]+\s*(.*))$");
    let (shortest, longest) = if let Some(parts) = one_sided.captures(&text) {
        let [relation, length] = parts.extract().1;
        let length = duration(length)?;
        let nudged = |by| Duration::from_nanos(length.as_nanos().saturating_add_signed(by));
        match relation {
            "<" => (Duration::ZERO, Some((nudged(-1), length))),
            ">" => (nudged(1), None),
            _ if matches!(relation, ">=" | "≥") || relation.ends_with("least") => (length, None),
            _ => (Duration::ZERO, Some((length, length))),
        }
    } else if let Some(parts) = range.captures(&text) {
        let [low, high, unit] = parts.extract().1;
        let unit = if low.parse::<f64>().is_ok() { unit } else { "" };
        let high = duration(high)?;
        (duration(&format!("{low}{unit}"))?, Some((high, high)))
    } else {
        return Err(format!("this time limit does not say how long is allowed\n{REMEDY}"));
    };
    if longest.is_some_and(|(longest, _)| longest < shortest) {
        return Err("no time fits this time limit\nput the shorter time first".to_owned());
    }
    Ok(Span { shortest, longest })
}
