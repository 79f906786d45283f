//! The graph and the automaton in step, with shortest paths. Edges are worked out as they are
//! walked.

use std::ops::Range;

use gridwitness_sim_core::Diagnostic;

use super::UnmetAcceptance;
use super::goal::{Goal, Obligations};
use super::tableau::{AutomatonState, Tableau, Transition};
use crate::ltl::goal::{Labeller, Letter};
use crate::search::{Edge, Graph, StateId, Stop, Watcher};
use crate::{Limit, Progress, System};

/// Progress is told, and memory counted, after this many pairs.
const TELL_EVERY: usize = 1 << 12;
/// Marks a letter as worked out. No atom has this bit.
const KNOWN: Letter = 1 << (Letter::BITS - 1);

/// What the search for one property may use, and who watches it.
pub(crate) struct Budget<'a> {
    pub(crate) property: &'a str,
    pub(crate) memory: usize,
    pub(crate) watcher: Watcher<'a>,
}

/// A state of the model, and that of the automaton once it has read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pair {
    pub(super) state: StateId,
    pub(super) automaton_state: AutomatonState,
}

/// An edge of the product.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    /// The model's step. There is none into the first position, or where it is stuck.
    pub(super) edge: Option<Edge>,
    pub(super) to: Pair,
    pub(super) postponed: Obligations,
}

/// How far the links from a pair have been walked.
#[derive(Debug)]
pub(super) struct Cursor {
    pub(super) from: Pair,
    /// How many of the state's edges have been begun, and the transitions left for the last of
    /// them.
    begun: u32,
    transitions: Range<u32>,
}

impl Cursor {
    pub(super) fn new(from: Pair) -> Self {
        Self { from, begun: 0, transitions: 0..0 }
    }
}

pub(super) struct Product<'a> {
    pub(super) graph: &'a Graph,
    system: &'a mut dyn System,
    tableau: Tableau<'a>,
    labeller: Labeller<'a>,
    /// By state, the conditions that are true in it, if they are [`KNOWN`].
    letters: Vec<Letter>,
    is_fair: bool,
    budget: Budget<'a>,
    visited: usize,
}

impl<'a> Product<'a> {
    pub(super) fn new<'b: 'a>(
        graph: &'a Graph,
        system: &'a mut dyn System,
        goal: &'a Goal,
        is_fair: bool,
        Budget { property, memory, watcher }: Budget<'b>,
    ) -> Self {
        Self {
            graph,
            system,
            tableau: Tableau::new(goal),
            labeller: Labeller::new(&goal.alphabet),
            letters: vec![0; graph.states().len()],
            is_fair,
            budget: Budget { property, memory, watcher },
            visited: 0,
        }
    }

    /// The links into the first position.
    pub(super) fn starts(&mut self) -> Result<Vec<Link>, Stop> {
        let letter = self.letter(StateId::INITIAL)?;
        let transitions = self.tableau.transitions(AutomatonState::START, letter)?;
        Ok(transitions.map(|transition| self.link(None, StateId::INITIAL, transition)).collect())
    }

    /// The next link of `cursor` that leads to a state numbered below `horizon`.
    #[inline]
    pub(super) fn next(
        &mut self,
        cursor: &mut Cursor,
        horizon: usize,
    ) -> Result<Option<Link>, Stop> {
        let Pair { state, automaton_state } = cursor.from;
        let edges = self.graph.edges(state);
        while cursor.transitions.is_empty() {
            let letter = match edges.get(cursor.begun as usize) {
                Some(edge) => match edge.to().filter(|to| to.index() < horizon) {
                    Some(to) => {
                        Some(self.letter(to)? | self.labeller.events(self.system, edge.action))
                    }
                    None => None,
                },
                None if cursor.begun == 0 && self.graph.is_stuck(state) => {
                    Some(self.letter(state)?)
                }
                None => return Ok(None),
            };
            cursor.begun += 1;
            if let Some(letter) = letter {
                cursor.transitions = self.tableau.transitions(automaton_state, letter)?;
            }
        }
        let edge = edges.get(cursor.begun as usize - 1).copied();
        let to = edge.and_then(Edge::to).unwrap_or(state);
        Ok(cursor.transitions.next().map(|transition| self.link(edge, to, transition)))
    }

    /// What a run would leave unmet if it took nothing but this `link` from `state`, for ever.
    #[inline]
    pub(super) fn unmet(&self, state: StateId, link: Link) -> UnmetAcceptance {
        UnmetAcceptance::new(link, self.fair_edges(state))
    }

    /// The edges whose actions fairness asks to be taken, as long as the run is in `state`.
    #[inline]
    pub(super) fn fair_edges(&self, state: StateId) -> &'a [Edge] {
        if self.is_fair { self.graph.edges(state) } else { &[] }
    }

    /// Counts a pair as visited by a search that takes `memory` bytes of its own.
    #[inline]
    pub(super) fn visit(&mut self, memory: impl FnOnce() -> usize) -> Result<(), Limit> {
        self.visited += 1;
        if !self.visited.is_multiple_of(TELL_EVERY) {
            return Ok(());
        }
        if memory() + self.tableau.memory() + size_of_val(&self.letters[..]) > self.budget.memory {
            return Err(Limit::Memory);
        }
        let progress = Progress::Checking { property: self.budget.property, visited: self.visited };
        if (self.budget.watcher)(progress).is_break() { Err(Limit::Interrupted) } else { Ok(()) }
    }

    #[inline]
    fn link(&self, edge: Option<Edge>, state: StateId, transition: u32) -> Link {
        let Transition { to, postponed } = self.tableau.transition(transition);
        Link { edge, to: Pair { state, automaton_state: to }, postponed }
    }

    #[inline]
    fn letter(&mut self, state: StateId) -> Result<Letter, Diagnostic> {
        if self.letters[state.index()] == 0 {
            let letter = self.labeller.conditions(self.system, self.graph.state(state));
            let letter =
                letter.map_err(|fault| self.graph.space.explain(fault, self.system, state));
            self.letters[state.index()] = KNOWN | letter?;
        }
        Ok(self.letters[state.index()] & !KNOWN)
    }
}

const PAGE: usize = 256;

/// A number for each pair, at first zero. It takes memory only near the pairs that are set, and
/// needs no hashing, since states and automaton states are both numbered.
#[derive(Debug, Default)]
pub(super) struct PairMap {
    automaton_states: Vec<Vec<Option<Box<[u32; PAGE]>>>>,
    memory: usize,
}

impl PairMap {
    #[inline]
    pub(super) fn get(&self, Pair { state, automaton_state }: Pair) -> u32 {
        let pages = self.automaton_states.get(automaton_state.0 as usize);
        let page = pages.and_then(|pages| pages.get(state.index() / PAGE)?.as_ref());
        page.map_or(0, |page| page[state.index() % PAGE])
    }

    #[inline]
    pub(super) fn set(&mut self, Pair { state, automaton_state }: Pair, mark: u32) {
        let (automaton_state, page) = (automaton_state.0 as usize, state.index() / PAGE);
        if self.automaton_states.len() <= automaton_state {
            self.automaton_states.resize_with(automaton_state + 1, Vec::new);
        }
        let pages = &mut self.automaton_states[automaton_state];
        if pages.len() <= page {
            self.memory += (page + 1 - pages.len()) * size_of::<usize>();
            pages.resize(page + 1, None);
        }
        let page = pages[page].get_or_insert_with(|| {
            self.memory += size_of::<[u32; PAGE]>();
            Box::new([0; PAGE])
        });
        page[state.index() % PAGE] = mark;
    }

    pub(super) fn memory(&self) -> usize {
        self.memory
    }
}

/// Where a search for a path begins.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// Before the first position.
    Start,
    /// At a pair, to stay among these members.
    Among(Pair, &'a PairMap),
}

/// A shortest run after which nothing is left to do, if it is among the `most` nearest pairs.
pub(super) fn to_end(product: &mut Product<'_>, most: usize) -> Result<Option<Vec<Link>>, Stop> {
    shortest(product, Origin::Start, most, |_, _, link| {
        link.to.automaton_state == AutomatonState::DONE
    })
}

/// A shortest path whose last link `is_wanted`, which is told the pair that the link leaves.
pub(super) fn shortest(
    product: &mut Product<'_>,
    origin: Origin<'_>,
    most: usize,
    is_wanted: impl Fn(&Product<'_>, Pair, Link) -> bool,
) -> Result<Option<Vec<Link>>, Stop> {
    // Each link by which a pair was first reached, and the place here of the link before it.
    let mut queue = Vec::<(Link, Option<u32>)>::new();
    let (mut seen, mut before) = (PairMap::default(), None);
    let (mut starts, from, members) = match origin {
        Origin::Start => {
            let starts = product.starts()?;
            let Some(&Link { to, .. }) = starts.first() else { return Ok(None) };
            (Some(starts.into_iter()), Pair { automaton_state: AutomatonState::START, ..to }, None)
        }
        Origin::Among(from, members) => (None, from, Some(members)),
    };
    let mut cursor = Cursor::new(from);
    loop {
        let link = match &mut starts {
            Some(starts) => starts.next(),
            None => product.next(&mut cursor, usize::MAX)?,
        };
        match link {
            Some(link) if members.is_some_and(|members| members.get(link.to) == 0) => {}
            Some(link) if is_wanted(product, cursor.from, link) => {
                let earlier = |&(_, before): &(_, Option<u32>)| Some(queue[before? as usize]);
                let links = std::iter::successors(Some((link, before)), earlier);
                let mut path = Vec::from_iter(links.map(|(link, _)| link));
                path.reverse();
                return Ok(Some(path));
            }
            Some(link) if seen.get(link.to) == 0 => {
                seen.set(link.to, 1);
                queue.push((link, before));
            }
            Some(_) => {}
            None => {
                let next = before.map_or(0, |before| before as usize + 1);
                let Some((link, _)) = queue.get(next).filter(|_| next < most) else {
                    return Ok(None);
                };
                (starts, cursor, before) = (None, Cursor::new(link.to), Some(next as u32));
                product.visit(|| seen.memory() + size_of_val(&queue[..]))?;
            }
        }
    }
}
