//! A diagram whose instances each belong to one home, checked district by district.
//!
//! A district judges its own observations on its own thread, together with those of the hub that
//! name one of its homes.

use std::ops::Range;

use gridwitness_sim_core::observe::{FieldValue, Log, Probe, Word};
use gridwitness_sim_core::{HostId, HostRange, Partition, SimTime};

use super::{Check, Pipeline, Width, feed_fast};
use crate::specification::AnyMonitors;
use crate::{CheckReport, Listener, Verdict, ViolationGroup};

/// Hands each of the hub's observations to the district whose home it names.
#[derive(Debug)]
pub struct Router {
    partition: Partition,
    /// By site that the check takes, the field that names the home; with none, it names them all.
    fields: Vec<Option<Option<usize>>>,
}

/// One district's part of a [`Check`].
#[derive(Debug)]
pub struct DistrictCheck {
    check: Check,
    /// The hub's observations of the present window.
    routed: Log,
}

impl Check {
    /// Cuts a check that has seen nothing into a part for each district, whose federates pass the
    /// `district_sites` of `probe`.
    ///
    /// That needs a diagram with no guard or time limit, keyed by home, in which a district's events
    /// are for the home that they happen in. Any other check needs one log of the whole run.
    pub fn split(
        &self,
        partition: Partition,
        probe: &Probe,
        district_sites: Range<usize>,
    ) -> Option<(Router, Vec<DistrictCheck>)> {
        let Width::Short(Pipeline { mapper, monitors: AnyMonitors::Diagram(monitors), .. }) =
            &self.0
        else {
            return None;
        };
        let fields = mapper.home_fields()?;
        let stays_at_home = |site: usize| match fields.get(site) {
            Some(&Some(field)) => {
                field.is_some_and(|it| probe.sites()[site].fields[it].name == "host")
            }
            _ => true,
        };
        if !district_sites.into_iter().all(stays_at_home) {
            return None;
        }
        let part = |homes: HostRange| {
            let first = homes.first().word().0;
            let monitors =
                AnyMonitors::Diagram(monitors.part(first..first + homes.len() as u64)?.into());
            let pipeline = Pipeline { mapper: mapper.clone(), monitors, first_words: Vec::new() };
            Some(DistrictCheck { check: Self(Width::Short(pipeline)), routed: Log::default() })
        };
        let parts = partition.districts().map(part).collect::<Option<_>>()?;
        Some((Router { partition, fields }, parts))
    }
}

impl Router {
    /// Copies each observation of the hub's `log` to the `part` of the `districts` that it is for.
    /// The last takes those that name a host in no district.
    pub fn route<D>(
        &self,
        log: &Log,
        districts: &mut [D],
        part: impl Fn(&mut D) -> &mut DistrictCheck,
    ) {
        let last = districts.len() - 1;
        for seen in log.observations() {
            let Some(&Some(field)) = self.fields.get(seen.site.0 as usize) else { continue };
            match field.map_or(Word::ABSENT, |field| seen.values[field]) {
                Word::ABSENT => districts.iter_mut().for_each(|it| part(it).routed.append(seen)),
                Word(home) => {
                    let district = self.partition.district_of(HostId(home as u32)).unwrap_or(last);
                    part(&mut districts[district]).routed.append(seen);
                }
            }
        }
    }
}

impl DistrictCheck {
    /// Whether it has observations of the hub to judge.
    pub fn is_due(&self) -> bool {
        !self.routed.is_empty()
    }

    /// Judges a window: the district's `own` observations, and those that were routed to it.
    pub fn observe(&mut self, own: &Log, listener: &mut impl Listener) {
        let routed = self.routed.take();
        let mut rest = own.observations();
        if own.is_empty() {
            return self.check.observe(&routed, listener);
        } else if routed.is_empty() && !own.is_staggered() {
            return self.check.observe(own, listener);
        } else if routed.is_empty()
            && let Width::Short(Pipeline { mapper, monitors, .. }) = &mut self.check.0
            && let AnyMonitors::Diagram(monitors) = monitors
            && monitors.has_fast_path()
        {
            // Most steps touch nothing but their own instance, so those need no sorting.
            loop {
                rest = feed_fast::<_, false>(rest, &mapper.fast_rules, monitors);
                match rest.clone().next() {
                    None => return,
                    Some(next) if mapper.takes(next.site) => break,
                    Some(_) => _ = rest.next(),
                }
            }
        }
        let merged = Log::merge([rest, routed.observations()], |site| self.check.takes(site));
        self.check.observe(&merged, listener);
    }

    /// The check of its own homes.
    pub fn check(&mut self) -> &mut Check {
        &mut self.check
    }

    /// Ends the run at `end` for all `parts` of a check, each with its listener, and gives the
    /// report that the whole would have given.
    ///
    /// # Panics
    ///
    /// If there is no part.
    pub fn finish(
        parts: impl IntoIterator<Item = (Self, impl Listener)>,
        end: SimTime,
    ) -> CheckReport {
        let mut most_broadcasts = 0;
        let reports = parts.into_iter().map(|(Self { check, .. }, mut listener)| {
            let broadcasts = match &check.0 {
                Width::Short(Pipeline { monitors: AnyMonitors::Diagram(it), .. }) => {
                    it.broadcasts()
                }
                _ => 0,
            };
            most_broadcasts = broadcasts.max(most_broadcasts);
            let report = check.finish(end, &mut listener);
            CheckReport { events: report.events - broadcasts, ..report }
        });
        let mut whole = reports.reduce(add).expect("a check has a part");
        whole.events += most_broadcasts;
        whole.violations.sort_by_key(|group| group.first.time_ns);
        whole.verdict =
            Verdict::of_diagram(whole.events, whole.held, whole.violated, whole.pending);
        whole
    }
}

/// Adds the report of the next district.
fn add(mut sum: CheckReport, next: CheckReport) -> CheckReport {
    sum.events += next.events;
    sum.held += next.held;
    sum.violated += next.violated;
    sum.pending += next.pending;
    for (transition, other) in sum.transitions.iter_mut().zip(next.transitions) {
        transition.covered |= other.covered;
    }
    for mut group in next.violations {
        let Some(place) = sum.violations.iter().position(|known| is_alike(known, &group)) else {
            sum.violations.push(group);
            continue;
        };
        let known = &mut sum.violations[place];
        let is_earlier = group.first.time_ns < known.first.time_ns;
        let mut examples = [known.take_examples(), group.take_examples()].concat();
        examples.sort_by_key(|example| example.time_ns);
        known.set_examples(examples);
        known.count += group.count;
        if is_earlier {
            // Groups that begin at one instant go by the district in which they do.
            sum.violations[place..].rotate_left(1);
        }
    }
    sum
}

fn is_alike(a: &ViolationGroup, b: &ViolationGroup) -> bool {
    (&a.component, &a.expected, &a.observed, a.cause, &a.reason)
        == (&b.component, &b.expected, &b.observed, b.cause, &b.reason)
}
