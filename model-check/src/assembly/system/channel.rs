//! `[channel]`, and `--set channel.KEY=VALUE`.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::mapping::table::{Text, Value};

use crate::assembly::Assembly;
use crate::form::entries;

const KEYS: [&str; 3] = ["scheduling", "dispatch", "queue"];
const MAX_QUEUE: usize = 1024;

/// How the event channel works.
#[derive(Clone, Copy, Debug)]
pub(in crate::assembly) struct Channel {
    /// Whether a thread runs only while every faster one is idle.
    pub(super) is_rate_monotonic: bool,
    /// Whether an uncorrelated event within one rate group is a call, and so skips the queue.
    pub(super) is_direct: bool,
    /// The most events that wait in one rate group.
    pub(super) queue: usize,
}

impl Channel {
    /// Whether an argument of `--set` is for the channel to judge.
    pub(in crate::assembly) fn takes(argument: &str) -> bool {
        !argument.trim_start().starts_with("constants.")
    }

    /// The settings of `table`, as `overrides` change them.
    pub(in crate::assembly) fn read(
        assembly: &Assembly,
        table: Option<Value<'_>>,
        overrides: &[String],
    ) -> Result<Self, Diagnostic> {
        let mut channel = Self { is_rate_monotonic: true, is_direct: false, queue: 16 };
        for (key, value) in entries(table)? {
            if !KEYS.contains(&&*key.text) {
                return Err(key.unknown_key(&assembly.source, KEYS));
            }
            let span = value.span();
            let text = match (value.as_integer(), value.text()) {
                (Some(number), _) => number.to_string(),
                (_, Ok(word)) => word.text,
                _ => assembly.source.text()[span.clone()].to_owned(),
            };
            channel.set(&assembly.source, &key.text, Text { text, span })?;
        }
        for argument in overrides {
            let source = Source::new("--set", &**argument);
            let (key, text) = argument.split_once('=').ok_or_else(|| {
                let error = source.error(0..argument.len(), "this is not of the form KEY=VALUE");
                error.help("write it like `--set channel.scheduling=arbitrary`")
            })?;
            let name = key.trim().strip_prefix("channel.").filter(|name| KEYS.contains(name));
            let name = name.ok_or_else(|| {
                let constants = assembly.constants.keys().map(|name| format!("constants.{name}"));
                let known = KEYS.iter().map(|key| format!("channel.{key}")).chain(constants);
                let error = source.error(0..key.len(), format!("unknown key `{}`", key.trim()));
                error.help(suggest(key.trim(), known))
            })?;
            let text = text.trim().trim_matches(['"', '\'']).to_owned();
            channel.set(&source, name, Text { text, span: key.len() + 1..argument.len() })?;
        }
        Ok(channel)
    }

    fn set(&mut self, source: &Source, key: &str, value: Text) -> Result<(), Diagnostic> {
        let Text { text, span } = value;
        let refuse =
            |help| source.error(span.clone(), format!("`{key}` cannot be `{text}`")).help(help);
        let word = text.trim().to_lowercase().replace(['_', ' '], "-");
        let is_first = |choices: [&str; 2]| match choices.iter().position(|it| *it == word) {
            Some(position) => Ok(position == 0),
            None => Err(refuse(suggest(&word, choices))),
        };
        match key {
            "scheduling" => self.is_rate_monotonic = is_first(["rate-monotonic", "arbitrary"])?,
            "dispatch" => self.is_direct = is_first(["direct", "queued"])?,
            _ => {
                let length = word.parse().ok().filter(|length| (1..=MAX_QUEUE).contains(length));
                let help = format!("write a whole number from 1 to {MAX_QUEUE}");
                self.queue = length.ok_or_else(|| refuse(help))?;
            }
        }
        Ok(())
    }
}
