//! How a chart takes one external event and runs until it is at rest (section 3.13 and appendix D).

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use gridwitness_sim_core::Diagnostic;

use super::{Chart, EXECUTION_ERROR, ROOT, Snapshot, State, StateKind, Statement, Transition};

/// The most transitions and idle internal events that one external event may lead to.
const MOST_STEPS: usize = 100_000;

/// What a chart asks of whatever runs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// One of [`Chart::sends`], to be delivered after its delay.
    Send(usize),
    /// Withdraws the delayed sends that have this id.
    Cancel(String),
}

/// What one external event has done.
#[derive(Default)]
pub(crate) struct Reaction {
    pub(crate) effects: Vec<Effect>,
    /// The states that were left, and the source of each transition that has a target or content.
    pub(crate) moved: BTreeSet<usize>,
}

/// Gives the error event of each of [`Chart::sends`] that cannot be made now.
type Failures<'a> = &'a dyn Fn(usize) -> Option<&'static str>;

impl Chart {
    /// Enters the initial states, and runs until it is at rest.
    pub(crate) fn start(
        &self,
        failures: Failures<'_>,
    ) -> Result<(Snapshot, Vec<Effect>), Diagnostic> {
        let values = self.variables.values().map(|variable| variable.first).collect();
        let mut snapshot = Snapshot { active: [].into(), histories: [].into(), values };
        let mut step = Macrostep::new(self, &mut snapshot, failures);
        step.enter([(self.initial(ROOT), ROOT)])?;
        let effects = step.settle()?.effects;
        Ok((snapshot, effects))
    }

    /// Takes `event`, and runs until it is at rest.
    pub(crate) fn react(
        &self,
        snapshot: &mut Snapshot,
        event: &str,
        failures: Failures<'_>,
    ) -> Result<Reaction, Diagnostic> {
        let transitions = self.select(snapshot, Some(event))?;
        if transitions.is_empty() {
            return Ok(Reaction::default());
        }
        let mut step = Macrostep::new(self, snapshot, failures);
        step.take(&transitions)?;
        step.settle()
    }

    /// Whether `event` enables a transition.
    pub(crate) fn accepts(&self, snapshot: &Snapshot, event: &str) -> Result<bool, Diagnostic> {
        Ok(!self.select(snapshot, Some(event))?.is_empty())
    }

    /// The transitions to take together. Each leaf proposes one, and of two that would leave the
    /// same state the first wins, unless the source of the second lies inside its own.
    fn select(
        &self,
        snapshot: &Snapshot,
        event: Option<&str>,
    ) -> Result<Vec<&Transition>, Diagnostic> {
        if self.has_finished(snapshot) {
            return Ok(Vec::new());
        }
        let mut proposed = BTreeSet::new();
        let mut chosen = Vec::<(&Transition, Option<usize>)>::new();
        for leaf in self.leaves(snapshot) {
            let Some(new) = self.propose(leaf, snapshot, event)?.filter(|&it| proposed.insert(it))
            else {
                continue;
            };
            let new = &self.transitions[new];
            let domain = self.domain(new, snapshot);
            // A domain always has an active state inside, so two clash just if they are nested.
            let clashes = |other: Option<usize>| {
                domain.zip(other).is_some_and(|(a, b)| a.max(b) < self.states[a.min(b)].end)
            };
            let mut rivals = chosen.iter().filter(|(_, other)| clashes(*other));
            if rivals.all(|(rival, _)| self.descendants(rival.source).contains(&new.source)) {
                chosen.retain(|(_, other)| !clashes(*other));
                chosen.push((new, domain));
            }
        }
        Ok(chosen.into_iter().map(|(transition, _)| transition).collect())
    }

    /// The first enabled transition of `leaf`, or else of the nearest state around it that has one.
    fn propose(
        &self,
        leaf: usize,
        snapshot: &Snapshot,
        event: Option<&str>,
    ) -> Result<Option<usize>, Diagnostic> {
        let states = [leaf].into_iter().chain(self.ancestors(leaf));
        for &number in states.flat_map(|state| &self.states[state].transitions) {
            let Transition { events, guard, .. } = &self.transitions[number];
            let is_triggered = match event {
                Some(event) => events.iter().any(|descriptor| descriptor.matches(event)),
                None => events.is_empty(),
            };
            if is_triggered && guard.as_ref().map_or(Ok(true), |it| self.is_true(it, snapshot))? {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// The state inside which `transition` moves: it leaves all that is active there, and nothing
    /// else. One with no target has none.
    pub(super) fn domain(&self, transition: &Transition, snapshot: &Snapshot) -> Option<usize> {
        let mut targets = Vec::new();
        self.resolve(&transition.targets, snapshot, &mut targets);
        let (first, last) = (targets.iter().min()?, targets.iter().max()?);
        let own = transition.is_internal.then_some(transition.source);
        let found = own.into_iter().chain(self.ancestors(transition.source)).find(|&outer| {
            let inside = self.descendants(outer);
            self.states[outer].kind == StateKind::Compound
                && inside.contains(first)
                && inside.contains(last)
        });
        Some(found.unwrap_or(ROOT))
    }

    /// Adds `targets` to `states`, but in place of a history what it stands for.
    fn resolve(&self, targets: &[usize], snapshot: &Snapshot, states: &mut Vec<usize>) {
        for &target in targets {
            match (self.states[target].kind, snapshot.histories.get(&target)) {
                (StateKind::History { .. }, Some(recorded)) => states.extend(recorded),
                (StateKind::History { .. }, None) => {
                    self.resolve(&self.initial(target).targets, snapshot, states);
                }
                _ => states.push(target),
            }
        }
    }

    pub(super) fn initial(&self, state: usize) -> &Transition {
        &self.transitions[self.states[state].initial.expect("it is a compound or a history")]
    }
}

struct Macrostep<'a> {
    chart: &'a Chart,
    snapshot: &'a mut Snapshot,
    failures: Failures<'a>,
    /// The internal queue.
    raised: VecDeque<&'a str>,
    reaction: Reaction,
}

impl<'a> Macrostep<'a> {
    fn new(chart: &'a Chart, snapshot: &'a mut Snapshot, failures: Failures<'a>) -> Self {
        Self { chart, snapshot, failures, raised: VecDeque::new(), reaction: Reaction::default() }
    }

    /// Takes eventless transitions, and else internal events, until there are none.
    fn settle(mut self) -> Result<Reaction, Diagnostic> {
        let chart = self.chart;
        let mut latest = chart.initial(ROOT);
        let mut steps = 0;
        while steps < MOST_STEPS {
            if chart.has_finished(self.snapshot) {
                let last = *self.snapshot.active.first().expect("it is in its final state");
                self.run_each(&chart.states[last].on_exit)?;
                return Ok(self.reaction);
            }
            let mut transitions = chart.select(self.snapshot, None)?;
            if transitions.is_empty() {
                let Some(event) = self.raised.pop_front() else { return Ok(self.reaction) };
                transitions = chart.select(self.snapshot, Some(event))?;
            }
            latest = transitions.first().unwrap_or(&latest);
            steps += transitions.len().max(1);
            self.take(&transitions)?;
        }
        let problem = format!(
            "`{}` never comes to rest: it still takes this transition after {MOST_STEPS} steps",
            chart.name
        );
        let help =
            "make a transition of the loop wait for an event, or give it a `cond` that ends it";
        Err(chart.source.error(latest.span.clone(), problem).help(help))
    }

    /// One microstep.
    fn take(&mut self, transitions: &[&Transition]) -> Result<(), Diagnostic> {
        let domains = transitions.iter().map(|it| self.chart.domain(it, self.snapshot));
        let domains = Vec::from_iter(domains);
        let effective =
            transitions.iter().filter(|it| !(it.targets.is_empty() && it.body.is_empty()));
        self.reaction.moved.extend(effective.map(|transition| transition.source));
        self.leave(domains.iter().flatten())?;
        transitions.iter().try_for_each(|transition| self.run(&transition.body))?;
        let moves = transitions.iter().zip(domains);
        self.enter(moves.filter_map(|(transition, domain)| Some((*transition, domain?))))
    }

    fn leave<'d>(&mut self, domains: impl Iterator<Item = &'d usize>) -> Result<(), Diagnostic> {
        let (chart, Snapshot { active, histories, .. }) = (self.chart, &mut *self.snapshot);
        let inside = |state| active.range(chart.descendants(state)).copied();
        let left = BTreeSet::from_iter(domains.copied().flat_map(inside));
        for &state in &left {
            for &history in &chart.states[state].histories {
                let is_deep = chart.states[history].kind == StateKind::History { is_deep: true };
                let recorded = inside(state).filter(|&inner| match is_deep {
                    true => chart.states[inner].children.is_empty(),
                    false => chart.states[inner].parent == Some(state),
                });
                histories.insert(history, recorded.collect());
            }
        }
        for state in left.into_iter().rev() {
            self.run_each(&chart.states[state].on_exit)?;
            self.snapshot.active.remove(&state);
            self.reaction.moved.insert(state);
        }
        Ok(())
    }

    /// Enters the targets of each transition, down from its domain.
    fn enter<'t>(
        &mut self,
        moves: impl IntoIterator<Item = (&'t Transition, usize)>,
    ) -> Result<(), Diagnostic> {
        let mut entry = Entry::new(self.chart);
        for (transition, domain) in moves {
            entry.add(&transition.targets, domain, self.snapshot);
        }
        for &state in &entry.states {
            self.snapshot.active.insert(state);
            self.run_each(&self.chart.states[state].on_entry)?;
            for default in entry.defaults.get(&state).into_iter().flatten() {
                self.run(&default.body)?;
            }
            if self.chart.states[state].kind == StateKind::Final {
                self.announce(state);
            }
        }
        Ok(())
    }

    /// Raises `done.state` for the parent of a final state, and each parallel state that it completes.
    fn announce(&mut self, last: usize) {
        let chart = self.chart;
        for (level, outer) in chart.ancestors(last).enumerate() {
            let state = &chart.states[outer];
            let is_reached = level == 0 || state.kind == StateKind::Parallel;
            if outer == ROOT || !is_reached || !self.is_done(state) {
                return;
            }
            self.raised.extend(chart.events.get(&state.done_event()).map(String::as_str));
        }
    }

    fn is_done(&self, state: &State) -> bool {
        let mut children = state.children.iter().map(|&child| (child, &self.chart.states[child]));
        match state.kind {
            StateKind::Parallel => children.all(|(_, region)| self.is_done(region)),
            _ => children.any(|(number, child)| {
                child.kind == StateKind::Final && self.snapshot.active.contains(&number)
            }),
        }
    }

    fn run_each(&mut self, blocks: &[Vec<Statement>]) -> Result<(), Diagnostic> {
        blocks.iter().try_for_each(|block| self.run(block))
    }

    fn run(&mut self, block: &[Statement]) -> Result<(), Diagnostic> {
        let error = self.run_to_error(block)?;
        self.raised.extend(error);
        Ok(())
    }

    /// Gives the event of the error that ended `block` early, if one did (section 4.9).
    fn run_to_error(&mut self, block: &[Statement]) -> Result<Option<&'static str>, Diagnostic> {
        let chart = self.chart;
        for statement in block {
            match statement {
                &Statement::Raise(event) => self.raised.push_back(&chart.events[event]),
                &Statement::Send(send) => match (self.failures)(send) {
                    None => self.reaction.effects.push(Effect::Send(send)),
                    error => return Ok(error),
                },
                Statement::Fail => return Ok(Some(EXECUTION_ERROR)),
                Statement::Cancel(id) => self.reaction.effects.push(Effect::Cancel(id.clone())),
                Statement::Assign(variable, term) => {
                    self.snapshot.values[*variable] = chart.evaluate(term, self.snapshot)?;
                }
                Statement::If(branches) => {
                    for (condition, block) in branches {
                        if chart.is_true(condition, self.snapshot)? {
                            match self.run_to_error(block)? {
                                None => break,
                                error => return Ok(error),
                            }
                        }
                    }
                }
            }
        }
        Ok(None)
    }
}

/// The states to enter.
struct Entry<'a> {
    chart: &'a Chart,
    /// In the order of entry, which is that of the document.
    pub(super) states: BTreeSet<usize>,
    /// The default transitions that are taken on the way, by the state whose entry they follow.
    defaults: BTreeMap<usize, Vec<&'a Transition>>,
}

impl<'a> Entry<'a> {
    pub(super) fn new(chart: &'a Chart) -> Self {
        Self { chart, states: BTreeSet::new(), defaults: BTreeMap::new() }
    }

    /// Adds `targets`, all between them and `domain`, and all that these need to be complete.
    pub(super) fn add(&mut self, targets: &[usize], domain: usize, snapshot: &Snapshot) {
        let mut added = Vec::new();
        self.add_paths(targets, domain, snapshot, &mut added);
        while let Some(state) = added.pop() {
            let State { kind, children, .. } = &self.chart.states[state];
            match kind {
                StateKind::Parallel => {
                    added.extend(children.iter().filter(|&&region| self.states.insert(region)));
                }
                StateKind::Compound if !self.has_inside(state) => {
                    let initial = self.chart.initial(state);
                    self.defaults.entry(state).or_default().push(initial);
                    self.add_paths(&initial.targets, state, snapshot, &mut added);
                }
                _ => {}
            }
        }
    }

    fn has_inside(&self, state: usize) -> bool {
        self.states.range(self.chart.descendants(state)).next().is_some()
    }

    /// Adds the way down from `domain` to each of `targets`, and lists what is new in `added`.
    fn add_paths(
        &mut self,
        targets: &[usize],
        domain: usize,
        snapshot: &Snapshot,
        added: &mut Vec<usize>,
    ) {
        let chart = self.chart;
        for &target in targets {
            let State { kind: StateKind::History { .. }, parent: Some(parent), .. } =
                chart.states[target]
            else {
                let path = [target].into_iter().chain(chart.ancestors(target));
                let path = path.take_while(|&state| state != domain);
                added.extend(path.filter(|&state| self.states.insert(state)));
                continue;
            };
            let remembered = snapshot.histories.get(&target).unwrap_or_else(|| {
                self.defaults.entry(parent).or_default().push(chart.initial(target));
                &chart.initial(target).targets
            });
            self.add_paths(remembered, domain, snapshot, added);
        }
    }
}
