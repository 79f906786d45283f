//! A diagram, a mapping and monitors, joined to check one run.

use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::{Diagnostic, Duration, Hosts, SimTime};

use crate::automaton::Automaton;
use crate::mapping::{Legend, Mapper, Mapping};
use crate::monitor::Monitors;
use crate::{CheckReport, Listener};

/// Checks what a [`Probe`] logs against one diagram.
#[derive(Debug)]
pub struct Check(Width);

/// The usual key, a home and a round, does not pay for the longest.
#[derive(Debug)]
enum Width {
    Short(Pipeline<SHORT_KEY>),
    Long(Pipeline<{ Mapping::MAX_PARTS }>),
}

const SHORT_KEY: usize = 2;

impl Check {
    /// Resolves `mapping` and selects its sites in `probe`. Expose every site and add every host
    /// first. Each instance must finish `within` this long of its first event.
    pub fn new(
        name: &str,
        automaton: Automaton,
        mapping: &Mapping,
        within: Duration,
        probe: &mut Probe,
        hosts: &Hosts,
    ) -> Result<Self, Diagnostic> {
        Ok(Self(if mapping.part_count() <= SHORT_KEY {
            Width::Short(Pipeline::new(name, automaton, mapping, within, probe, hosts)?)
        } else {
            Width::Long(Pipeline::new(name, automaton, mapping, within, probe, hosts)?)
        }))
    }

    /// Reads the probe's log, which must be in time order. The caller clears it once every check
    /// has read it; how often makes no difference to the result.
    pub fn observe(&mut self, probe: &Probe, listener: &mut impl Listener) {
        match &mut self.0 {
            Width::Short(pipeline) => pipeline.observe(probe, listener),
            Width::Long(pipeline) => pipeline.observe(probe, listener),
        }
    }

    /// Ends the run at `end`. An unfinished instance is violated if its deadline is before `end`,
    /// and otherwise pending.
    pub fn finish(self, end: SimTime, listener: &mut impl Listener) -> CheckReport {
        match self.0 {
            Width::Short(pipeline) => pipeline.monitors.finish(end, listener),
            Width::Long(pipeline) => pipeline.monitors.finish(end, listener),
        }
    }
}

#[derive(Debug)]
struct Pipeline<const N: usize> {
    mapper: Mapper<N>,
    monitors: Monitors<N, Legend>,
}

impl<const N: usize> Pipeline<N> {
    fn new(
        name: &str,
        automaton: Automaton,
        mapping: &Mapping,
        within: Duration,
        probe: &mut Probe,
        hosts: &Hosts,
    ) -> Result<Self, Diagnostic> {
        let (mapper, legend) = Mapper::new(mapping, &automaton, probe, hosts)?;
        let dense_keys = legend.dense_keys();
        Ok(Self { mapper, monitors: Monitors::new(name, automaton, within, dense_keys, legend) })
    }

    /// Kept out of its caller, so that the loop has the registers to itself.
    #[inline(never)]
    fn observe(&mut self, probe: &Probe, listener: &mut impl Listener) {
        for observation in probe.observations() {
            self.mapper.map(observation, |input| self.monitors.feed(input, listener));
        }
    }
}
