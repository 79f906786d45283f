//! The automaton as one dense table, so that a step reads a single cell. A transition that needs
//! more than that is left out, and is found along with the faults.

use crate::automaton::{Automaton, EventId, StateId};

/// A state, as the position of its first cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Row(u32);

impl Row {
    /// Where a violated instance stays. It refuses every event, so a step need not test for it.
    pub(super) const VIOLATED: Self = Self(0);
}

/// Everything that a step needs to know of a transition.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub(super) to: Row,
    /// The transition's position in the automaton.
    pub(super) transition: u32,
    pub(super) thread: u8,
    /// Whether nothing can follow.
    pub(super) finishes: bool,
}

#[derive(Debug)]
pub(super) struct Table {
    /// Each row has a cell for each event, then one that stands for the deadline.
    cells: Vec<Option<Move>>,
    width: usize,
    /// The state of each row after [`Row::VIOLATED`].
    states: Vec<StateId>,
}

impl Table {
    pub(super) fn new(automaton: &Automaton) -> Self {
        let width = automaton.events().len() + 1;
        let cells = vec![None; (automaton.state_count() + 1) * width];
        let states = vec![Automaton::START; automaton.state_count()];
        let mut table = Self { cells, width, states };
        let is_plain = automaton.guards().is_empty() && automaton.limits().is_empty();
        for (position, transition) in automaton.transitions().iter().enumerate() {
            let cell = table.cell(table.row(transition.from), Some(transition.event));
            let thread = transition.thread.filter(|_| is_plain && transition.is_plain());
            table.cells[cell] = thread.map(|thread| Move {
                to: table.row(transition.to),
                transition: position as u32,
                thread,
                finishes: automaton.outgoing(transition.to).len() == 0,
            });
            table.states[transition.to.index()] = transition.to;
        }
        table
    }

    #[inline]
    pub(super) fn row(&self, state: StateId) -> Row {
        Row(((state.index() + 1) * self.width) as u32)
    }

    /// The state of any row but [`Row::VIOLATED`].
    pub(super) fn state(&self, row: Row) -> StateId {
        self.states[row.0 as usize / self.width - 1]
    }

    #[inline]
    pub(super) fn step(&self, row: Row, event: EventId) -> Option<Move> {
        self.cells[self.cell(row, Some(event))]
    }

    /// A number below [`Self::cell_count`] for `event`, or else the deadline, coming in `row`.
    #[inline]
    pub(super) fn cell(&self, row: Row, event: Option<EventId>) -> usize {
        row.0 as usize + event.map_or(self.width - 1, EventId::index)
    }

    pub(super) fn cell_count(&self) -> usize {
        self.cells.len()
    }
}
