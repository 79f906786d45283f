//! OpenTelemetry's OTLP JSON as records, with the facts that the `tracing` layer gives.
//!
//! A span is exported when it ends, so after its children, and batches come in any order. Files
//! are therefore read whole, and `order` sorts what they hold.
//!
//! A file holds export requests one after another, or an array of them. Of several fields with one
//! name, a fact wins, then a record's own attribute, and then those of the spans around it, of its
//! scope and of its resource. Within an instant, a span starts before its children and ends after
//! them.
//!
//! A file is recognised as OTLP by its first key. Lists and tables in an attribute or a body have
//! dotted names, as in JSON Lines.

mod order;
mod wire;

use std::rc::Rc;
use std::sync::LazyLock;

use gridwitness_sim_core::Diagnostic;
use regex::Regex;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::lines::{Lines, MAX_LINE, ReadError, place};
use super::row::{Fields, Row};
use crate::expr::Form;
use wire::{Id, Origin, Request};

/// The most text in all the files together.
const MAX_BYTES: usize = 512 << 20;
const SERVICE: &str = "service.name";

/// Whether a file with this `opening` holds export requests.
pub(super) fn begins(opening: &str) -> bool {
    static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"^[\s\[]*(?:\{\s*\}[\s,]*)*\{\s*"resource(?:[SLM]|_[slm])(?:pans|ogs|etrics)""#,
        )
        .expect("the pattern is valid")
    });
    opening.contains("\"resource") && REQUEST.is_match(opening)
}

/// All the spans and events of some files.
#[derive(Default)]
pub(super) struct Telemetry {
    files: Vec<String>,
    bytes: usize,
    resources: Vec<Fields>,
    /// Each resource's position, by its sorted attributes. Every batch repeats it.
    known_resources: FxHashMap<Vec<(String, String)>, usize>,
    scopes: Vec<Origin>,
    nodes: Vec<Node>,
    /// The position of each span among the nodes.
    spans: FxHashMap<(Id<16>, Id<8>), usize>,
}

/// A span, or an event: a span's own, or a log record.
struct Node {
    source: Source,
    trace: Id<16>,
    /// Of the span around it, which is `parent` once that has been found.
    parent_id: Id<8>,
    parent: Option<usize>,
    start: u64,
    /// None for an event, and for a span that has not ended.
    end: Option<u64>,
    name: String,
    attributes: Fields,
    /// None for an event.
    span: Option<SpanFacts>,
    level: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
struct SpanFacts {
    id: Id<8>,
    kind: &'static str,
    status: &'static str,
}

/// Where a node was written, and by whom.
#[derive(Clone, Copy)]
struct Source {
    file: usize,
    line: usize,
    resource: usize,
    scope: usize,
}

/// A file's text, which places errors in the slices that are parsed from it.
struct Document<'a> {
    name: &'a str,
    text: &'a str,
    line_ends: Vec<usize>,
}

impl<'a> Document<'a> {
    fn line_of(&self, slice: &str) -> usize {
        let offset = slice.as_ptr().addr() - self.text.as_ptr().addr();
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    fn error(&self, line: usize, problem: &str, help: &str) -> Diagnostic {
        let line = line.clamp(1, self.line_ends.len().max(1));
        let text = self.text.lines().nth(line - 1).unwrap_or_default();
        place(Diagnostic::new(problem).help(help), self.name, line, text)
    }

    fn malformed(&self, slice: &str, error: &serde_json::Error) -> Diagnostic {
        let cause = error.to_string();
        let cause = cause.split(" at line ").next().unwrap_or_default();
        let help = match error.is_eof() {
            true => "the file ends in the middle of a request: wait for its writer, or remove that",
            false => "give export requests, as OpenTelemetry's OTLP JSON exporters write them",
        };
        let line = self.line_of(slice) + error.line().saturating_sub(1);
        self.error(line, &format!("malformed OTLP: {cause:.200}"), help)
    }

    fn parse<T: Deserialize<'a>>(&self, slice: &'a str) -> Result<T, Diagnostic> {
        serde_json::from_str(slice).map_err(|error| self.malformed(slice, &error))
    }

    /// They follow one another, or are the items of an array.
    fn requests(&self) -> Result<Vec<&'a RawValue>, Diagnostic> {
        if self.text.trim_start().starts_with('[') {
            return self.parse(self.text);
        }
        let requests = serde_json::Deserializer::from_str(self.text).into_iter();
        requests.collect::<Result<_, _>>().map_err(|error| self.malformed(self.text, &error))
    }
}

impl Telemetry {
    /// Adds a file.
    pub(super) fn read(&mut self, lines: &mut Lines<'_>) -> Result<(), ReadError> {
        let text = lines.whole(MAX_BYTES.saturating_sub(self.bytes))?.ok_or_else(|| {
            Diagnostic::new(format!("with `{}`, there is over 512 MiB of OTLP", lines.name))
                .help("it is sorted in memory, so check a shorter span of time")
        })?;
        self.bytes += text.len();
        let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let document = Document { name: &lines.name, text: &text, line_ends };
        for request in document.requests()? {
            self.add_request(&document, request.get())?;
        }
        self.files.push(lines.name.clone());
        Ok(())
    }

    fn add_request<'a>(&mut self, document: &Document<'a>, raw: &'a str) -> Result<(), Diagnostic> {
        let Request { resource_spans: spans, resource_logs: logs, resource_metrics: metrics } =
            document.parse(raw)?;
        if spans.is_none() && logs.is_none() && metrics.is_none() && raw.contains(':') {
            let help =
                "OTLP has `resourceSpans` or `resourceLogs`; a console exporter writes neither";
            return Err(document.error(document.line_of(raw), "this is no export request", help));
        }
        let spans = spans.into_iter().flatten().map(|batch| (batch, true));
        for (batch, is_span) in spans.chain(logs.into_iter().flatten().map(|batch| (batch, false)))
        {
            let resource = self.resource(batch.resource.unwrap_or_default().attributes.0);
            for by_scope in batch.scopes.into_iter().flatten() {
                let (file, scope) = (self.files.len(), self.scopes.len());
                self.scopes.push(by_scope.scope.unwrap_or_default());
                for item in by_scope.items.into_iter().flatten().map(RawValue::get) {
                    let source = Source { file, line: document.line_of(item), resource, scope };
                    let added = match is_span {
                        true => self.add_span(document.parse(item)?, source),
                        false => self.add_event(document.parse(item)?, source),
                    };
                    let help = "correct it, or the program that wrote it";
                    added.map_err(|problem| document.error(source.line, &problem, help))?;
                }
            }
        }
        Ok(())
    }

    fn resource(&mut self, attributes: Fields) -> usize {
        let mut sorted = Vec::from_iter(attributes.iter().map(|(a, b)| (a.into(), b.into())));
        sorted.sort_unstable();
        *self.known_resources.entry(sorted).or_insert_with(|| {
            self.resources.push(attributes);
            self.resources.len() - 1
        })
    }

    fn add_span(&mut self, span: wire::Span, source: Source) -> Result<(), String> {
        let facts = Some(SpanFacts { id: span.span_id, kind: span.kind(), status: span.status() });
        let (name, trace) = (span.name.unwrap_or_default(), span.trace_id);
        let (start, end) = (span.start_time_unix_nano.0, span.end_time_unix_nano.0);
        let start = start.ok_or_else(|| format!("the span `{name}` has no `startTimeUnixNano`"))?;
        if end.is_some_and(|end| end < start) {
            return Err(format!("the span `{name}` ends before it starts"));
        }
        let position = self.nodes.len();
        if span.span_id != Id::default() {
            let first = *self.spans.entry((trace, span.span_id)).or_insert(position);
            // An exporter that gets no answer sends its batch again.
            let is_same = |it: &Node| (it.start, it.end, it.span) == (start, end, facts);
            if self.nodes.get(first).is_some_and(is_same) {
                return Ok(());
            }
        }
        self.nodes.push(Node {
            source,
            trace,
            parent_id: span.parent_span_id,
            parent: None,
            start,
            end,
            name,
            attributes: span.attributes.0,
            span: facts,
            level: None,
        });
        for mut event in span.events.into_iter().flatten() {
            (event.trace_id, event.span_id) = (trace, span.span_id);
            self.add_event(event, source)?;
            self.nodes.last_mut().expect("it was just added").parent = Some(position);
        }
        Ok(())
    }

    fn add_event(&mut self, event: wire::Event, source: Source) -> Result<(), String> {
        let time = event.time_unix_nano.0.or(event.observed_time_unix_nano.0);
        let (level, mut attributes) = (event.level().map(str::to_owned), event.attributes.0);
        if let Some(body) = event.body {
            body.add_to(&mut attributes, "message").map_err(|error| error.to_string())?;
        }
        self.nodes.push(Node {
            source,
            trace: event.trace_id,
            parent_id: event.span_id,
            parent: None,
            start: time.ok_or("an event or a log record has no `timeUnixNano`")?,
            end: None,
            name: event.name.unwrap_or_default(),
            attributes,
            span: None,
            level,
        });
        Ok(())
    }

    /// The records of each file, in the order in which the files were read.
    pub(super) fn into_records(mut self) -> Result<Vec<Records>, Diagnostic> {
        for node in self.nodes.iter_mut().filter(|node| node.parent.is_none()) {
            node.parent = self.spans.get(&(node.trace, node.parent_id)).copied();
        }
        let steps = order::sort(&mut self.nodes, self.resources.len()).map_err(|node| {
            let problem = format!("this is inside itself, or over {} spans", order::MAX_DEPTH);
            self.error(node, Diagnostic::new(problem).help("check each `parentSpanId`"))
        })?;
        let mut by_file = vec![Vec::new(); self.files.len()];
        for (rank, step) in steps.into_iter().enumerate() {
            by_file[self.nodes[step.node].source.file].push((rank, step));
        }
        let all = Rc::new(self);
        let records = |steps: Vec<_>| Records { all: all.clone(), steps: steps.into_iter() };
        Ok(by_file.into_iter().map(records).collect())
    }

    fn error(&self, node: usize, error: Diagnostic) -> Diagnostic {
        let node = &self.nodes[node];
        place(error, &self.files[node.source.file], node.source.line, &node.description())
    }

    /// Of several fields of one name, the first counts. An attribute that is named like a fact
    /// of this record becomes `attributes.NAME`.
    fn fill(&self, fields: &mut Fields, step: order::Step) -> Result<(), Diagnostic> {
        let node = &self.nodes[step.node];
        let Source { resource, scope, .. } = node.source;
        let outwards = std::iter::successors(Some(node), |it| Some(&self.nodes[it.parent?]));
        let span = outwards.clone().take(2).find(|it| it.span.is_some());
        let caller = span.and_then(|span| Some(&self.nodes[span.parent?]));
        let (is_event, facts) = (node.span.is_none(), span.and_then(|span| span.span));
        let kind = match (is_event, step.is_return) {
            (true, _) => "event",
            (false, false) => "execution",
            (false, true) => "return",
        };
        let thread = [Some(node), span].into_iter().flatten().find_map(|it| {
            it.attributes.get("thread.id").or_else(|| it.attributes.get("thread.name"))
        });
        let event_name = Some(&*node.name).filter(|name| is_event && !name.is_empty());
        let span_id = node.span.map_or(node.parent_id, |own| own.id).hex();
        let (trace_id, parent_id) = (node.trace.hex(), span.and_then(|it| it.parent_id.hex()));
        let facts = [
            ("kind", Some(kind)),
            ("method", span.map(|span| &*span.name)),
            ("caller", caller.map(|caller| &*caller.name)),
            (
                "caller_service",
                caller.and_then(|it| self.resources[it.source.resource].get(SERVICE)),
            ),
            ("thread", thread),
            ("target", self.scopes[scope].name.as_deref()),
            ("level", node.level.as_deref()),
            ("message", event_name.filter(|_| node.attributes.get("message").is_none())),
            ("event_name", event_name),
            ("span_kind", facts.map(|facts| facts.kind)),
            ("span_status", facts.map(|facts| facts.status)),
            ("trace_id", trace_id.as_deref()),
            ("span_id", span_id.as_deref()),
            ("parent_span_id", parent_id.as_deref()),
        ];
        for (name, value) in facts {
            value.into_iter().for_each(|value| fields.push_as(name, value, Form::Text));
        }
        let is_fact = |name: &str| facts.iter().any(|fact| fact.0 == name && fact.1.is_some());
        let own = [&self.scopes[scope].attributes.0, &self.resources[resource]];
        for attributes in outwards.map(|it| &it.attributes).chain(own) {
            if fields.size() + attributes.size() > MAX_LINE {
                let problem = "this has over 1 MiB of attributes, with those around it";
                return Err(self.error(step.node, Diagnostic::new(problem).help("export fewer")));
            }
            fields.extend(attributes, "attributes.", is_fact);
        }
        Ok(())
    }
}

impl Node {
    /// What an error shows in the place of its line, which may hold thousands of others.
    fn description(&self) -> String {
        match self.span {
            Some(SpanFacts { id, .. }) => {
                format!("span {:?} {}", self.name, id.hex().unwrap_or_default())
            }
            None => format!("event {:?}", self.attributes.get("message").unwrap_or(&self.name)),
        }
    }
}

/// One file's records, in order of time.
pub(super) struct Records {
    all: Rc<Telemetry>,
    /// Each with its rank among those of all files.
    steps: std::vec::IntoIter<(usize, order::Step)>,
}

impl Records {
    /// Puts the next in `row`, unless there is none.
    pub(super) fn next(&mut self, row: &mut Row) -> Result<bool, Diagnostic> {
        let Some((rank, step)) = self.steps.next() else { return Ok(false) };
        let node = &self.all.nodes[step.node];
        (row.line, row.number) = (node.description(), node.source.line);
        row.stamp = Some((step.time, rank));
        row.fields.clear();
        self.all.fill(&mut row.fields, step).map(|()| true)
    }
}
