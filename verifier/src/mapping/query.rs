//! Queries over the facts of sites.

use std::ops::Range;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::{Site, SiteKind};
use gridwitness_sim_core::{Diagnostic, Source};

use super::table::{Table, Text, Value};
use crate::wildcard::fits;

/// Something that a query can ask of a site.
struct Fact {
    key: &'static str,
    of: fn(&Site) -> Option<&'static str>,
}

/// In the order in which a query that matches nothing is narrowed, to find the pattern at fault.
const FACTS: [Fact; 4] = [
    Fact { key: "type", of: |site| Some(site.type_name) },
    Fact { key: "method", of: |site| Some(site.method) },
    Fact { key: "kind", of: |site| Some(site.kind.name()) },
    Fact { key: "caller", of: |site| site.caller },
];

/// A pattern for some of the [`FACTS`], and for the names of fields that a site must have.
#[derive(Clone, Debug)]
pub(super) struct Query {
    patterns: [Option<Text>; FACTS.len()],
    fields: Vec<Text>,
    pub(super) span: Range<usize>,
}

impl Query {
    pub(super) fn read(table: Table<'_>) -> Result<Self, Diagnostic> {
        let [type_name, method, kind, caller] = FACTS.map(|fact| fact.key);
        let [facts @ .., fields] = table.take([type_name, method, kind, caller, "fields"])?;
        let mut patterns = [const { None }; FACTS.len()];
        for (pattern, value) in patterns.iter_mut().zip(facts) {
            *pattern = value.map(Value::text).transpose()?;
        }
        let fields = fields.map(|fields| fields.list(r#"fields = ["outbox"]"#, Value::text));
        Ok(Self { patterns, fields: fields.transpose()?.unwrap_or_default(), span: table.span })
    }

    /// Every pattern, for a style to fill in.
    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut Text> {
        self.patterns.iter_mut().flatten().chain(&mut self.fields)
    }

    fn check_kind(&self, source: &Source) -> Result<(), Diagnostic> {
        let kinds = SiteKind::ALL.map(SiteKind::name);
        match &self.patterns {
            [_, _, Some(Text { text, span }), _] if !kinds.iter().any(|kind| fits(text, kind)) => {
                let error = source.error(span.clone(), format!("unknown kind of site `{text}`"));
                Err(error.help(suggest(text, kinds)))
            }
            _ => Ok(()),
        }
    }

    /// The sites that match, each with its position in `sites`.
    pub(super) fn select<'a>(
        &self,
        sites: &'a [Site],
        source: &Source,
    ) -> Result<Vec<(usize, &'a Site)>, Diagnostic> {
        self.check_kind(source)?;
        let mut matches = Vec::from_iter(sites.iter().enumerate());
        let mut narrowed = Vec::new();
        let mut narrow =
            |key, Text { text, span }: &Text, of: &dyn Fn(&Site) -> Vec<&'static str>| {
                let mut known = Vec::from_iter(matches.iter().flat_map(|(_, site)| of(site)));
                matches.retain(|(_, site)| of(site).iter().any(|name| fits(text, name)));
                narrowed.push(format!("{key} `{text}`"));
                if !matches.is_empty() {
                    return Ok(());
                }
                known.retain(|name| !name.is_empty());
                known.sort_unstable();
                known.dedup();
                let message = format!("no site has {}", narrowed.join(" and "));
                Err(source.error(span.clone(), message).help(suggest(text, known)))
            };
        for (Fact { key, of }, pattern) in FACTS.iter().zip(&self.patterns) {
            let Some(pattern) = pattern else { continue };
            narrow(*key, pattern, &|site| vec![of(site).unwrap_or_default()])?;
        }
        for pattern in &self.fields {
            narrow("field", pattern, &|site| site.fields.iter().map(|field| field.name).collect())?;
        }
        if matches.is_empty() {
            let error = source.error(self.span.clone(), "there is no site to match");
            return Err(error.help("expose the sites before making the check"));
        }
        Ok(matches)
    }
}
