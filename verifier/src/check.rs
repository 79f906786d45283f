//! A diagram or property, a mapping and monitors, joined to check one run.

use gridwitness_sim_core::observe::{FieldValue, Probe, Word};
use gridwitness_sim_core::{Diagnostic, Duration, HostRange, Hosts, SimTime};

use crate::mapping::{Legend, Mapper, Mapping, Output};
use crate::monitor::Names;
use crate::specification::{Judge, Specification};
use crate::{CheckReport, Listener};

/// Checks what a [`Probe`] logs against one diagram or property.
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
        specification: impl Into<Specification>,
        mapping: &Mapping,
        within: Duration,
        probe: &mut Probe,
        hosts: &Hosts,
    ) -> Result<Self, Diagnostic> {
        let specification = specification.into();
        Ok(Self(if mapping.part_count() <= SHORT_KEY {
            Width::Short(Pipeline::new(name, specification, mapping, within, probe, hosts)?)
        } else {
            Width::Long(Pipeline::new(name, specification, mapping, within, probe, hosts)?)
        }))
    }

    /// Gives each of `homes` its slice of a property that is `for each home`, so that one which
    /// does nothing is judged too. Call it before [`Self::observe`].
    pub fn enrol(&mut self, homes: HostRange) {
        match &mut self.0 {
            Width::Short(pipeline) => pipeline.enrol(homes),
            Width::Long(pipeline) => pipeline.enrol(homes),
        }
    }

    /// The names of the instances that it remembers: before the run, those that were enrolled.
    pub fn instances(&mut self) -> Vec<String> {
        match &mut self.0 {
            Width::Short(pipeline) => pipeline.instances(),
            Width::Long(pipeline) => pipeline.instances(),
        }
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
            Width::Short(pipeline) => pipeline.finish(end, listener),
            Width::Long(pipeline) => pipeline.finish(end, listener),
        }
    }
}

#[derive(Debug)]
struct Pipeline<const N: usize> {
    mapper: Mapper<N>,
    judge: Judge<N, Legend>,
}

impl<const N: usize> Pipeline<N> {
    fn new(
        name: &str,
        specification: Specification,
        mapping: &Mapping,
        within: Duration,
        probe: &mut Probe,
        hosts: &Hosts,
    ) -> Result<Self, Diagnostic> {
        let (mapper, judge) = Mapper::new(name, specification, mapping, within, probe, hosts)?;
        Ok(Self { mapper, judge })
    }

    fn enrol(&mut self, homes: HostRange) {
        let Some(word) = self.mapper.home_word else { return };
        let mut key = [Word::ABSENT; N];
        for home in homes.iter() {
            key[word] = home.word();
            self.judge.enrol(SimTime::ZERO, key, &mut ());
        }
    }

    fn instances(&mut self) -> Vec<String> {
        let keys = Vec::from_iter(self.judge.live_keys());
        keys.iter().map(|key| self.judge.names_mut().instance(key).to_string()).collect()
    }

    /// Kept out of its caller, so that the loop has the registers to itself.
    #[inline(never)]
    fn observe(&mut self, probe: &Probe, listener: &mut impl Listener) {
        for observation in probe.observations() {
            self.mapper.map(observation, |output| match output {
                Output::Event(input) => self.judge.feed(input, listener),
                Output::Sample(sample) => self.judge.sample(sample, listener),
            });
        }
    }

    fn finish(self, end: SimTime, listener: &mut impl Listener) -> CheckReport {
        let mut report = self.judge.finish(end, listener);
        report.notes.extend(self.mapper.notes);
        report
    }
}
