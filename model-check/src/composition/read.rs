//! The TOML file of a composition, and the composition that one chart makes alone.
//!
//! It is then held to the three structural rules of Mahmood, Ayani, Vlassov and Moradi, which need
//! no search. They take every guard to be possibly true, so what they refuse is wrong in every run.

use std::collections::BTreeSet;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::{Table, Text, Value};
use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::expr::Expr;
use gridwitness_verifier::logic::{Formula, FormulaKind};
use gridwitness_verifier::tester::Tester;
use indexmap::IndexSet;

use super::{Composition, Member, Route, Transport, waits};
use crate::algorithms::reachable;
use crate::chart::{COMMUNICATION_ERROR, Chart, Descriptor, ROOT, StateKind, Target};
use crate::form::{
    Constants, check_name, entries, override_constants, read_constants, read_requirements,
    take_keys, texts,
};
use crate::model::default_name;
use crate::{Bom, Format, Opener};

impl Default for Transport {
    fn default() -> Self {
        Self { capacity: 16, lossy: Vec::new(), losses: None, defers: false, time_unit: None }
    }
}

impl Composition {
    /// Reads a composition, whose charts come from `open`, or else one chart alone. Each of
    /// `overrides` is `constants.NAME=VALUE`.
    pub(crate) fn read(
        source: &Source,
        overrides: &[String],
        open: Opener<'_>,
    ) -> Result<Self, Diagnostic> {
        if Format::of(source) == Some(Format::Chart) {
            return Self::of_one(source, overrides);
        }
        let file = Table::parse(source)?;
        take_keys! {
            file => name, constants, charts, inbox, lossy, losses, unexpected, prompt, end,
            terminates, tester, properties
        }
        let declared =
            Vec::from_iter(entries(constants.clone())?.into_iter().map(|(name, _)| name));
        let counts = [&inbox, &losses].into_iter().filter_map(|it| it.clone()?.text().ok());
        let counts = counts.map(|name| name.text).collect();
        let constants = read_constants(source, constants, overrides)?;
        let members = (entries(charts)?.into_iter())
            .map(|(name, value)| read_member(source, name, value, &constants, open))
            .collect::<Result<Vec<_>, _>>()?;
        if members.is_empty() {
            return Err(file.missing("charts", "`charts.Waiter = \"waiter.scxml\"`"));
        }
        let name =
            name.map(Value::text).transpose()?.map_or(default_name(source), |name| name.text);
        let mut composition = Self::new(name, source, constants, members);
        composition.check_targets()?;

        let count = |value, least| read_count(source, value, least, &composition.constants);
        let capacity = inbox.map(|value| count(value, 1)).transpose()?;
        composition.transport = Transport {
            capacity: capacity.map_or(composition.transport.capacity, |capacity| capacity as usize),
            lossy: descriptors(source, lossy, "no chart sends", &composition.messages)?,
            losses: losses.map(|value| count(value, 0)).transpose()?,
            defers: unexpected.map_or(Ok(false), |value| read_deferral(source, value))?,
            time_unit: None,
        };
        if prompt.map_or(Ok(false), Value::flag)? {
            composition.make_prompt()?;
        }
        if let Some(Text { text, span }) = end.map(Value::text).transpose()? {
            composition.end = Some(Expr::parse_in(source, span, &text)?);
        }
        if let Some(flag) = terminates {
            composition.terminates = flag.clone().flag()?.then(|| flag.span());
        }
        composition.tester = tester.map(|value| read_tester(source, value, open)).transpose()?;
        if let Some(properties) = properties {
            composition.requirements = read_requirements(&properties.table()?)?;
        }
        composition.check_constants(declared, counts)?;
        Ok(composition)
    }

    /// A constant that nothing uses is likely a misspelt `<data>`, which would keep its own value.
    fn check_constants(
        &self,
        declared: Vec<Text>,
        mut used: IndexSet<String>,
    ) -> Result<(), Diagnostic> {
        let variables = self.members.iter().flat_map(|member| member.chart.variables.keys());
        used.extend(variables.clone().cloned());
        let mut note = |name: &str| _ = used.insert(name.to_owned());
        self.end.iter().for_each(|end| end.each_name(&mut note));
        let mut formulas =
            Vec::<&Formula>::from_iter(self.requirements.iter().map(|it| &it.formula));
        while let Some(formula) = formulas.pop() {
            if let FormulaKind::Condition(condition) = &formula.kind {
                condition.each_name(&mut note);
            }
            formulas.extend(formula.operands());
        }
        let Some(Text { text, span }) = declared.into_iter().find(|it| !used.contains(&it.text))
        else {
            return Ok(());
        };
        let error = self
            .source
            .error(span, format!("no `<data>` and no property uses the constant `{text}`"));
        Err(error.help(match variables.clone().next() {
            Some(_) => suggest(&text, IndexSet::<_>::from_iter(variables)),
            None => "remove it".to_owned(),
        }))
    }

    /// Whatever the chart awaits and does not make itself comes from outside, and all that it sends
    /// to others goes there. Its constants are the variables that it never assigns.
    fn of_one(source: &Source, overrides: &[String]) -> Result<Self, Diagnostic> {
        let mut changed = override_constants(Chart::read(source)?.constants(), overrides)?;
        // Those that are not set may be worked out from those that are.
        let keys = overrides.iter().filter_map(|argument| Some(argument.split_once('=')?.0.trim()));
        changed
            .retain(|name, _| keys.clone().any(|key| key.strip_prefix("constants.") == Some(name)));
        let chart = Chart::read_with(source, &changed)?;
        let mut inputs = awaited(&chart);
        inputs.retain(|name| {
            let descriptor = Descriptor::parse(name).expect("it was one");
            let is_own = chart.own_events().any(|event| descriptor.matches(event));
            name == Chart::UNNAMED || !(is_reserved(name) || is_own)
        });
        let (name, constants) = (chart.name.clone(), chart.constants());
        let member = Member::new(name.clone(), chart, inputs);
        let mut alone = Self::new(name, source, constants, vec![member]);
        let Member { chart, routes, .. } = &mut alone.members[0];
        for (send, route) in chart.sends.iter().zip(routes) {
            route.error = chart.error_alone(send);
        }
        // No network stands between a chart and itself.
        alone.make_prompt()?;
        Ok(alone)
    }

    fn new(name: String, source: &Source, constants: Constants, mut members: Vec<Member>) -> Self {
        let names = IndexSet::<_>::from_iter(members.iter().map(|member| member.name.clone()));
        let mut messages = IndexSet::new();
        for (own, Member { chart, routes, .. }) in members.iter_mut().enumerate() {
            routes.extend(chart.sends.iter().map(|send| Route {
                message: messages.insert_full(send.event.clone()).0,
                to: match &send.target {
                    Target::Own => Some(own),
                    Target::Parent => None,
                    Target::Named(name, _) => names.get_index_of(name),
                },
                error: match &send.target {
                    Target::Named(name, address) if !names.contains(name) => Some(address.error()),
                    _ => None,
                },
            }));
        }
        let (source, transport, requirements) = (source.clone(), Transport::default(), Vec::new());
        Self {
            name,
            source,
            constants,
            parts: waits::parts(&members),
            members,
            messages,
            transport,
            end: None,
            terminates: None,
            tester: None,
            requirements,
        }
    }

    /// A target that names no chart is likely a typo, unless the sender is ready for it to fail.
    fn check_targets(&self) -> Result<(), Diagnostic> {
        let names = self.members.iter().map(|member| &*member.name).chain(["#_parent"]);
        for Member { chart, routes, .. } in &self.members {
            for (send, route) in chart.sends.iter().zip(routes) {
                if let (Target::Named(name, _), Some(error)) = (&send.target, route.error)
                    && !chart.handles(error)
                {
                    let problem = format!("`{}` has no chart `{name}`", self.source.name());
                    let error = chart.source.error(send.span.clone(), problem);
                    return Err(error.help(suggest(name, names)));
                }
            }
        }
        Ok(())
    }

    /// Reports every breach of the rules together. For a lone chart they are only notices: it is
    /// composed with nothing, and a search shows where it gets stuck.
    pub(super) fn check_structure(&self) -> Result<Vec<Diagnostic>, Diagnostic> {
        let dead_ends = self.members.iter().flat_map(dead_ends);
        let unsent = (0..self.members.len()).flat_map(|member| self.unsent(member));
        let breaches = dead_ends.chain(unsent).chain(self.endless());
        match Format::of(&self.source) {
            Some(Format::Chart) => Ok(breaches.chain(failures(&self.members[0])).collect()),
            _ => Diagnostic::gather(breaches).map(|()| Vec::new()),
        }
    }

    /// Rule 2: every event that is awaited has a sender.
    fn unsent(&self, member: usize) -> impl Iterator<Item = Diagnostic> {
        let Member { name, chart, inputs, .. } = &self.members[member];
        let routes = self.members.iter().flat_map(|sender| &sender.routes);
        let incoming = routes.filter(|route| route.to == Some(member));
        let incoming = IndexSet::<_>::from_iter(incoming.map(|it| &*self.messages[it.message]));
        let local = chart.own_events().chain(inputs.iter().map(String::as_str));
        let sent = local.chain(incoming.iter().copied()).flat_map(Descriptor::names_covering);
        let sent = IndexSet::<_>::from_iter(sent);
        let awaited =
            chart.transitions.iter().flat_map(|it| it.events.iter().map(move |e| (it, e)));
        let mut reported = IndexSet::new();
        awaited.filter_map(move |(transition, descriptor)| {
            let event = descriptor.name().filter(|&event| event != "error" && !is_reserved(event))?;
            (!sent.contains(event) && reported.insert(event)).then(|| {
                let other = match incoming.is_empty() {
                    true => String::new(),
                    false => format!("; or else {}", suggest(event, &incoming)),
                };
                let problem = format!("`{name}` awaits `{event}`, but nothing sends it there");
                chart.source.error(transition.span.clone(), problem).help(format!(
                    "every awaited event needs a sender, or a place among the chart's `inputs`{other}"
                ))
            })
        })
    }

    /// Rule 3: a final state can be reached, in each chart that has one at its top, and in some
    /// chart if the composition `terminates`.
    fn endless(&self) -> Vec<Diagnostic> {
        let finite = || self.members.iter().filter(|member| member.chart.can_finish());
        if let (Some(span), None) = (&self.terminates, finite().next()) {
            let problem = "this is meant to terminate, but no chart has a final state at its top";
            return vec![self.source.error(span.clone(), problem).help("give one a final state")];
        }
        let breach = |Member { name, chart, .. }: &Member| {
            let mut finals = chart.states[ROOT].children.clone();
            finals.retain(|&state| chart.states[state].kind == StateKind::Final);
            let entered = entered(chart);
            (!finals.iter().any(|state| entered.contains(state))).then(|| {
                let state = &chart.states[finals[0]];
                let problem = format!("`{name}` can never reach its final state `{}`", state.id);
                let help = "add a transition that leads there from a state that can be reached";
                chart.source.error(state.span.clone(), problem).help(help)
            })
        };
        finite().filter_map(breach).collect()
    }
}

impl Member {
    fn new(name: String, chart: Chart, inputs: IndexSet<String>) -> Self {
        let handles_undelivered = chart.handles(COMMUNICATION_ERROR);
        Self {
            name,
            chart,
            inputs: Vec::from_iter(inputs),
            routes: Vec::new(),
            handles_undelivered,
        }
    }
}

fn read_member(
    source: &Source,
    name: Text,
    value: Value<'_>,
    constants: &Constants,
    open: Opener<'_>,
) -> Result<Member, Diagnostic> {
    check_name(source, &name, "a chart")?;
    let (file, inputs) = if value.is_text() {
        (value.text()?, None)
    } else {
        let table = value.table()?;
        let [file, inputs] = table.take(["file", "inputs"])?;
        (file.ok_or_else(|| table.missing("file", "`file = \"waiter.scxml\"`"))?.text()?, inputs)
    };
    let text = open_named(source, file, open)?;
    let is_bom = Format::of(&text) == Some(Format::Bom);
    let chart = match is_bom {
        true => Bom::read(&text)?.chart(&name.text).map_err(|error| match error.place() {
            Some(_) => error,
            None => error.at(source, name.span.clone()),
        })?,
        false => Chart::read_with(&text, constants)?,
    };
    let chart = Chart { name: name.text.clone(), ..chart };
    let mut events = awaited(&chart);
    let mut inputs =
        descriptors(source, inputs, &format!("`{}` never awaits", name.text), &events)?;
    inputs.extend(Descriptor::parse(Bom::CHOICES).filter(|_| is_bom));
    events.retain(|event| inputs.iter().any(|input| input.matches(event)));
    Ok(Member::new(name.text, chart, events))
}

/// The name of a tester's file, or its table.
fn read_tester(source: &Source, value: Value<'_>, open: Opener<'_>) -> Result<Tester, Diagnostic> {
    match value.is_text() {
        true => Tester::parse(&open_named(source, value.text()?, open)?),
        false => Tester::read(&value.table()?),
    }
}

fn open_named(source: &Source, file: Text, open: Opener<'_>) -> Result<Source, Diagnostic> {
    open(&file.text).map_err(|error| match error.place() {
        Some(_) => error,
        None => error.at(source, file.span).help("check the path, which is relative to this file"),
    })
}

/// The events that the transitions of `chart` name, with [`Chart::UNNAMED`] for a wildcard.
fn awaited(chart: &Chart) -> IndexSet<String> {
    let descriptors = chart.transitions.iter().flat_map(|transition| &transition.events);
    descriptors.map(|it| it.name().unwrap_or(Chart::UNNAMED).to_owned()).collect()
}

/// Whether only an SCXML processor raises such events.
fn is_reserved(event: &str) -> bool {
    let mut words = event.split('.');
    matches!(
        (words.next(), words.next()),
        (Some("done"), Some("state"))
            | (Some("error"), Some("execution" | "communication" | "platform"))
    )
}

/// A list of descriptors, each of which must cover one of `events`.
fn descriptors(
    source: &Source,
    list: Option<Value<'_>>,
    complaint: &str,
    events: &IndexSet<String>,
) -> Result<Vec<Descriptor>, Diagnostic> {
    let read = |Text { text, span }| {
        let descriptor = Descriptor::parse(text.trim());
        descriptor.filter(|it| events.iter().any(|event| it.matches(event))).ok_or_else(|| {
            source.error(span, format!("{complaint} `{text}`")).help(suggest(&text, events))
        })
    };
    texts(list)?.into_iter().map(read).collect()
}

/// A whole number, or the name of a constant that is one.
fn read_count(
    source: &Source,
    value: Value<'_>,
    least: u64,
    constants: &Constants,
) -> Result<u64, Diagnostic> {
    let span = value.span();
    let number = value.as_integer().or_else(|| match constants.get(&value.text().ok()?.text)? {
        &crate::Value::Integer(integer) => Some(integer),
        _ => None,
    });
    number.and_then(|number| number.try_into().ok()).filter(|&it| it >= least).ok_or_else(|| {
        let error = source.error(span, format!("expected a whole number, at least {least}"));
        error.help("write the number, or in quotes the name of a constant that holds it")
    })
}

fn read_deferral(source: &Source, value: Value<'_>) -> Result<bool, Diagnostic> {
    let Text { text, span } = value.text()?;
    match &*text.trim().to_lowercase() {
        "discard" => Ok(false),
        "defer" => Ok(true),
        _ => Err(source
            .error(span, format!("`unexpected` cannot be `{text}`"))
            .help(suggest(&text, ["discard", "defer"]))),
    }
}

/// The sends that fail because their chart is alone.
fn failures(Member { chart, routes, .. }: &Member) -> impl Iterator<Item = Diagnostic> {
    chart.sends.iter().zip(routes).filter_map(|(send, route)| {
        let (event, error) = (&send.event, route.error?);
        let problem = format!("the send of `{event}` raises `{error}`, as its target is not there");
        let error = chart.source.error(send.span.clone(), problem);
        Some(error.help("check the chart in a composition, or send to `#_parent`"))
    })
}

/// Rule 1: every state has an exit or is final.
fn dead_ends(Member { name, chart, .. }: &Member) -> impl Iterator<Item = Diagnostic> {
    let states = chart.states.iter().enumerate().skip(1);
    let dead =
        states.filter(|&(it, state)| state.kind == StateKind::Atomic && !has_exit(chart, it));
    dead.map(move |(_, state)| {
        let problem = format!("the state `{}` of `{name}` has no exit, and is not final", state.id);
        let help = "give it a way out, or make it final: <final> in SCXML, final=\"true\" in a BOM";
        chart.source.error(state.span.clone(), problem).help(help)
    })
}

/// An ancestor's transition will do, and so will one that leaves a parallel state around it.
fn has_exit(chart: &Chart, state: usize) -> bool {
    let is_left = |outer: usize| {
        let inside = chart.descendants(outer);
        let transitions = chart.states[inside.clone()].iter().flat_map(|it| &it.transitions);
        transitions.flat_map(|&it| &chart.transitions[it].targets).any(|it| !inside.contains(it))
    };
    [state].into_iter().chain(chart.ancestors(state)).any(|outer| {
        let own = &chart.states[outer];
        !own.transitions.is_empty() || own.kind == StateKind::Parallel && is_left(outer)
    })
}

/// The states that some chain of transitions enters.
fn entered(chart: &Chart) -> BTreeSet<usize> {
    reachable([ROOT], |number| {
        let state = &chart.states[number];
        let transitions = state.transitions.iter().chain(&state.initial);
        let regions = state.children.iter().filter(|_| state.kind == StateKind::Parallel);
        let targets = transitions.flat_map(|&it| &chart.transitions[it].targets);
        targets.chain(&state.parent).chain(regions).copied()
    })
}
