//! Step regulators: a transformer for each phase or for the bank, and their controls.
//!
//! Out of its band, a regulator waits for `dwell_time` and then `time_delay`. It moves one step at
//! a time, with the longer of the two between steps. With no `tap_pos` it first jumps to the middle
//! of the band. A `regulator_resistance` is exact at the starting tap, and then goes as the square
//! of the ratio.
//!
//! One with no rating is rated 1,000 A. A `BANK` whose `CT_phase` is not its `PT_phase`, or whose
//! taps start apart, follows the `PT_phase` and is listed as changing results.

use std::collections::HashSet;

use super::network::{NODES, Span, nominal_volts, root};
use super::phases::{Nodes, Phases, letter};
use super::transformers::{one_phase, polyphase};
use super::{Options, Read, amount, lines, part, place, size, switches};
use crate::feeder::{
    BranchKind, Complex, Connection, Inlet, Measure, Model, Pick, Regulator, SQRT_3, Start,
    Terminal, Transformer, Trip,
};
use crate::formats::gridlabd::{Effect, Object};

/// What GridLAB-D lets a link carry that has no rating.
const USUAL_AMPERES: f64 = 1000.0;
/// A configuration's tap that stands for none, as its negative does in a regulator.
const NO_TAP: f64 = 999.0;
/// Fewer watts than this are rounding, and no reverse flow.
const LEAST_WATTS: f64 = 1.0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Control {
    Manual,
    OutputVoltage,
    LineDrop,
    RemoteNode,
}

/// The indices of the configurations that regulators have had so far.
#[derive(Default)]
pub(super) struct Configurations(HashSet<usize>);

/// A `regulator` with its `regulator_configuration`.
struct Settings<'a> {
    span: &'a Span<'a>,
    config: Object<'a>,
    options: &'a Options<'a>,
    control: Control,
    is_type_b: bool,
    step: f64,
    /// The lowest and highest tap.
    range: [f64; 2],
    /// Whether it is the first to have its configuration, in which GridLAB-D then fills in the taps.
    is_first: bool,
}

impl Configurations {
    pub(super) fn add(&mut self, span: &Span, options: &Options, model: &mut Model) -> Read<Inlet> {
        let (link, volts) = (span.link, span.ends[0].volts);
        let config = part(link, "configuration", "regulator_configuration")?;
        let settings = Settings::read(span, config, options, self.0.insert(config.index()))?;
        let amperes = lines::own_rating(link)?.unwrap_or(USUAL_AMPERES);
        let ohms = switches::own_resistance(link, "regulator_resistance", options)?;
        let impedance = ohms.unwrap_or(options.resistance) * amperes / volts;

        let count = span.live.iter().count();
        let units = match settings.bank_phase()?.filter(|_| count > 1) {
            Some(watched) => {
                let rating = count as f64 * volts * amperes;
                vec![(polyphase(span, [Connection::Wye; 2], [SQRT_3 * volts; 2], rating), watched)]
            }
            None => Vec::from_iter(
                span.live.iter().map(|it| (one_phase(span, it, [volts; 2], volts * amperes), it)),
            ),
        };
        let inlet =
            span.inlet(BranchKind::Transformer, units.iter().map(|(it, _)| it.name.clone()));
        for (mut unit, watched) in units {
            let ratio = settings.ratio(settings.tap(watched)?);
            // The ohms are at the output, whose base moves with the tap.
            unit.impedances = vec![(impedance / (ratio * ratio)).into()];
            unit.windings[1].tap = ratio;
            if settings.control != Control::Manual {
                model.regulators.push(settings.relay(&unit, watched)?);
            }
            model.transformers.push(unit);
        }
        model.trips.extend(settings.reverse_flow(&inlet)?);
        Ok(inlet)
    }
}

impl<'a> Settings<'a> {
    fn read(
        span: &'a Span,
        config: Object<'a>,
        options: &'a Options,
        is_first: bool,
    ) -> Read<Self> {
        const CONTROLS: [(&str, Control); 4] = [
            ("MANUAL", Control::Manual),
            ("OUTPUT_VOLTAGE", Control::OutputVoltage),
            ("LINE_DROP_COMP", Control::LineDrop),
            ("REMOTE_NODE", Control::RemoteNode),
        ];
        let connection = config.require("connect_type")?;
        if connection.keyword(&[("WYE_WYE", ()), ("1", ())]).is_err() {
            let problem = format!("a regulator cannot be connected `{}`", connection.text());
            return Err(connection.error(problem).help("only `WYE_WYE` is modelled"));
        }
        let control = config.keyword("Control", &CONTROLS)?.unwrap_or(Control::Manual);
        let (raise, lower) = (size(config, "raise_taps", "")?, amount(config, "lower_taps", "")?);
        let regulation = if control == Control::Manual { amount } else { size };
        Ok(Self {
            span,
            config,
            options,
            control,
            is_type_b: config.keyword("Type", &[("A", false), ("B", true)])?.unwrap_or(true),
            step: regulation(config, "regulation", "")? / raise,
            range: [-lower, raise],
            is_first,
        })
    }

    fn ratio(&self, tap: f64) -> f64 {
        if self.is_type_b { 1.0 / (1.0 - tap * self.step) } else { 1.0 + tap * self.step }
    }

    /// Where the tap of a `phase` starts. GridLAB-D drops any fraction.
    fn tap(&self, phase: u8) -> Read<f64> {
        let shared = self.shared_tap(letter(phase))?;
        let own =
            self.options.values.number(self.span.link, &format!("tap_{}", letter(phase)), "")?;
        Ok(own.filter(|&tap| tap != -NO_TAP).or(shared).unwrap_or(0.0).trunc())
    }

    fn shared_tap(&self, phase: char) -> Read<Option<f64>> {
        Ok(self.config.number(&format!("tap_pos_{phase}"), "")?.filter(|&tap| tap != NO_TAP))
    }

    /// The phase that the control watches, if it moves all together.
    fn bank_phase(&self) -> Read<Option<u8>> {
        let Self { span, config, .. } = *self;
        let is_bank = config.keyword("control_level", &[("INDIVIDUAL", false), ("BANK", true)])?;
        if is_bank != Some(true) || self.control == Control::Manual {
            return Ok(None);
        }
        let value = config.require("PT_phase")?;
        let letters = Phases::read(value)?.letters;
        let Some(watched) = span.live.iter().find(|&phase| letters == Nodes::only(phase)) else {
            let error = value.error(format!("{} cannot watch `{}`", span.link, value.text()));
            return Err(error.help("for a bank, name one of its phases that has power"));
        };
        if let Some(current) = config.get("CT_phase")
            && self.control == Control::LineDrop
            && Phases::read(current)?.letters != letters
        {
            current.pass_over(Effect::ChangesResults, "the current is that of the `PT_phase`");
        }
        let taps: Vec<f64> = span.live.iter().map(|phase| self.tap(phase)).collect::<Read<_>>()?;
        if taps.iter().any(|&tap| tap != taps[0]) {
            let why = "all taps of a bank start where that of its `PT_phase` does";
            span.link.pass_over_default("tap", Effect::ChangesResults, why);
        }
        Ok(Some(watched))
    }

    fn relay(&self, unit: &Transformer, watched: u8) -> Read<Regulator> {
        let Self { span, config, .. } = *self;
        let band = [size(config, "band_center", "V")?, size(config, "band_width", "V")?];
        let [delay, dwell] =
            [amount(config, "time_delay", "s")?, amount(config, "dwell_time", "s")?];
        let [min_tap, max_tap] = self.range.map(|tap| self.ratio(tap));
        let position = unit.windings[1].terminal.nodes.iter().position(|&node| node == watched);
        let mut relay = Regulator {
            phase: Pick::Phase(position.unwrap_or(0)),
            delay: dwell + delay,
            step_delay: dwell.max(delay),
            step: self.step,
            most_steps: 1,
            min_tap,
            max_tap,
            is_type_b: self.is_type_b,
            ..Regulator::new(unit.name.clone(), place(span.link), unit.name.clone(), band)
        };
        let mut sensed = span.link.require("to")?.reference()?;
        if self.control == Control::LineDrop {
            relay.pt_ratio = size(config, "power_transducer_ratio", "pu")?;
            // With no current transformer, there is nothing to compensate by.
            if let ratio @ f64::MIN_POSITIVE.. = amount(config, "current_transducer_ratio", "pu")? {
                let volts = |part| {
                    let name = format!("compensator_{part}_setting_{}", letter(watched));
                    config.number(&name, "V").map(Option::unwrap_or_default)
                };
                (relay.ct_rating, relay.compensation) =
                    (ratio, Complex::new(volts('r')?, volts('x')?));
            }
        } else if self.control == Control::RemoteNode {
            let value = span.link.require("sense_node")?;
            sensed = value.reference()?;
            if !sensed.is(NODES) {
                let error = value.error(format!("`sense_node` cannot be {sensed}"));
                return Err(error.help("name a node, meter or load"));
            }
            let volts = Measure::Volts(root(sensed)?.label(), vec![[watched, 0]], Pick::Phase(0));
            relay.remote = Some((volts, 1.0));
        }
        let start = self.start(sensed, watched, unit.phases > 1, relay.pt_ratio)?;
        Ok(Regulator { start, ..relay })
    }

    /// With no tap in its configuration, it starts with a jump. The sweep makes that before it has
    /// solved anything, by the first guess of the voltage at the `sensed` node.
    fn start(&self, sensed: Object, watched: u8, is_bank: bool, pt_ratio: f64) -> Read<Start> {
        let phase = if is_bank { 'A' } else { letter(watched) };
        if self.shared_tap(phase)?.is_some() || !self.is_first {
            return Ok(Start::Stepping);
        }
        if self.options.is_newton {
            return Ok(Start::Jump);
        }
        let guess =
            self.options.values.complex(sensed, &format!("voltage_{}", letter(watched)), "V")?;
        let guess = guess.map(|it| it.norm_sqr().sqrt()).filter(|&volts| volts > 0.0);
        let volts = guess.or(nominal_volts(sensed)?).unwrap_or(self.span.ends[1].volts);
        Ok(Start::JumpFrom(volts / pt_ratio))
    }

    /// The limits of a control that locks its taps when power flows backwards.
    fn reverse_flow(&self, inlet: &Inlet) -> Read<Vec<Trip>> {
        let locks = [("LOCK_NONE", false), ("LOCK_NEUTRAL", true), ("LOCK_CURRENT_POSITION", true)];
        let locks = self.config.keyword("reverse_flow_control", &locks)? == Some(true);
        let trip = |phase| {
            let (link, terminal) = (self.span.link, Terminal::new(&inlet.terminal.bus, [phase]));
            Trip {
                outcome: format!(
                    "reverse flow would lock the taps of regulator `{}`",
                    link.label()
                ),
                place: place(link),
                measure: Measure::Watts(Inlet { terminal, ..inlet.clone() }),
                range: -LEAST_WATTS..=f64::INFINITY,
            }
        };
        let phases = self.span.live.iter().filter(|_| locks && self.control != Control::Manual);
        Ok(phases.map(trip).collect())
    }
}
