//! A mapping whose names have been found in a model and a scenario.

use gridwitness_middleware::Message;
use gridwitness_model_check::{Step, System};
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::Text;
use gridwitness_sim_core::{Diagnostic, Duration};
use gridwitness_verifier::automaton::Event;
use indexmap::IndexSet;
use toml::Value;

use super::mapping::{self, TestMapping};
use crate::scenario::{Scenario, key_parts};
use crate::simulation::{Application, CheckPlan};

pub(super) struct Rules {
    /// The least time between two steps that must come in order.
    pub(super) step: Duration,
    pub(super) timers: Vec<Timer>,
    /// The interactions that cross the network.
    pub(super) messages: Vec<String>,
    /// The component that receives what is lost.
    sink: Option<String>,
    /// The check that sees the real events.
    pub(super) check: String,
    /// The name of an event's instance, with `{}` for its content.
    pub(super) instance: Option<String>,
    /// The events that are compared, by [`Event::in_full`].
    pub(super) observed: IndexSet<String>,
}

/// Transitions that fire a fixed time after something else, if one of them is enabled then.
pub(super) struct Timer {
    pub(super) name: String,
    pub(super) fires: Vec<usize>,
    pub(super) after: Duration,
    /// When it is due if nothing has started it.
    pub(super) first: Duration,
    since: Vec<Start>,
}

enum Start {
    Transition(usize),
    Event(Event),
}

impl Timer {
    pub(super) fn is_started_by(&self, step: &Step) -> bool {
        self.since.iter().any(|start| match start {
            Start::Transition(transition) => *transition == step.transition,
            Start::Event(event) => step.messages.iter().any(|other| other.event == *event),
        })
    }
}

impl Rules {
    pub(super) fn new<A: Application>(
        mapping: &TestMapping,
        system: &dyn System,
        scenario: &Scenario<A::Settings>,
    ) -> Result<Self, Diagnostic> {
        let events = system.events();
        let settings =
            Value::Table(scenario.resolved().parse().expect("a resolved scenario is TOML"));
        let names = Names { mapping, transitions: system.transitions(), events: &events, settings };

        let mut timers = Vec::new();
        for timer in &mapping.timers {
            timers.push(names.timer(timer, &timers)?);
        }
        let message = |name: &Text| {
            let message = names.part_of_event(name, "message", |e| e.interaction.clone())?;
            if !A::Message::KINDS.contains(&&*message) {
                let problem = format!("the application sends no `{message}` over its network");
                let help = suggest(&message, A::Message::KINDS);
                return Err(mapping.error(name.span.clone(), problem).help(help));
            }
            Ok(message)
        };
        let messages = mapping.messages.iter().map(message).collect::<Result<_, _>>()?;
        let component = |name| names.part_of_event(name, "component", |e| e.component.clone());
        let sink = mapping.sink.as_ref().map(component).transpose()?;

        let real = events.iter().filter(|event| Some(&event.component) != sink.as_ref());
        let mut observed = IndexSet::from_iter(real.map(Event::in_full));
        for name in &mapping.unobserved {
            observed.shift_remove(&names.part_of_event(name, "event", Event::in_full)?);
        }
        if observed.is_empty() {
            return Err(Diagnostic::new("the model has no event to compare a run with")
                .help("say what its transitions send and receive"));
        }
        let check = watched_check::<A>(mapping, scenario)?;
        let instance = mapping.instance.as_ref().map(|name| name.text.clone());
        Ok(Self { step: mapping.step, timers, messages, sink, check, instance, observed })
    }

    pub(super) fn is_loss(&self, step: &Step) -> bool {
        self.sink.as_ref() == Some(&step.component)
    }
}

fn watched_check<A: Application>(
    mapping: &TestMapping,
    scenario: &Scenario<A::Settings>,
) -> Result<String, Diagnostic> {
    let checks = CheckPlan::all::<A>(scenario).map(|plan| Ok(plan?.name));
    let checks = checks.collect::<Result<Vec<_>, Diagnostic>>()?;
    let own = Text { text: A::CHECK.name.to_owned(), span: 0..0 };
    let Text { text, span } = mapping.check.clone().unwrap_or(own);
    if !checks.contains(&text) {
        let error = mapping.error(span, format!("the scenario has no check `{text}` to watch"));
        return Err(error.help(suggest(&text, &checks)));
    }
    Ok(text)
}

/// All that a mapping can name.
struct Names<'a> {
    mapping: &'a TestMapping,
    transitions: &'a [String],
    events: &'a [Event],
    settings: Value,
}

impl Names<'_> {
    fn timer(&self, timer: &mapping::Timer, earlier: &[Timer]) -> Result<Timer, Diagnostic> {
        let transition = |name: &Text| {
            let transition = self.transition(name)?;
            let Some(other) = earlier.iter().find(|other| other.fires.contains(&transition)) else {
                return Ok(transition);
            };
            let problem = format!("`{}` is already fired by the timer `{}`", name.text, other.name);
            Err(self.mapping.error(name.span.clone(), problem).help("give a transition one timer"))
        };
        let fires: Vec<_> = timer.fires.iter().map(transition).collect::<Result<_, _>>()?;
        let after = self.duration(&timer.after)?;
        let (first, since) = match &timer.since[..] {
            [] => (Duration::ZERO, fires.iter().copied().map(Start::Transition).collect()),
            names => (after, names.iter().map(|n| self.start(n)).collect::<Result<_, _>>()?),
        };
        Ok(Timer { name: timer.name.text.clone(), fires, after, first, since })
    }

    fn transition(&self, name: &Text) -> Result<usize, Diagnostic> {
        let found = self.transitions.iter().position(|known| *known == name.text);
        found.ok_or_else(|| self.mapping.unknown(name, "transition", self.transitions))
    }

    fn start(&self, name: &Text) -> Result<Start, Diagnostic> {
        let event = self.events.iter().find(|event| event.in_full() == name.text);
        let start = event.cloned().map(Start::Event);
        start.or_else(|| self.transition(name).ok().map(Start::Transition)).ok_or_else(|| {
            let known =
                self.transitions.iter().cloned().chain(self.events.iter().map(Event::in_full));
            self.mapping.unknown(name, "transition or event", known)
        })
    }

    /// `name`, if it is this `part` of any event.
    fn part_of_event(
        &self,
        name: &Text,
        kind: &str,
        part: impl Fn(&Event) -> String,
    ) -> Result<String, Diagnostic> {
        let known = IndexSet::<_>::from_iter(self.events.iter().map(part));
        known.get(&name.text).cloned().ok_or_else(|| self.mapping.unknown(name, kind, &known))
    }

    /// `given` is a duration, or the dotted key of a setting that is one.
    fn duration(&self, given: &Text) -> Result<Duration, Diagnostic> {
        let key = key_parts(&given.text);
        let setting = key.iter().try_fold(&self.settings, |table, part| table.get(part));
        let written = setting.and_then(Value::as_str).unwrap_or(&given.text);
        written.parse().map_err(|_| {
            let problem =
                format!("`{}` is neither a duration nor a setting that has one", given.text);
            let help = "write a duration such as \"30s\", or a scenario's full dotted key";
            self.mapping.error(given.span.clone(), problem).help(help)
        })
    }
}
