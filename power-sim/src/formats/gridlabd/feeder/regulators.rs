//! Step regulators: a transformer for each phase, and their controls.

use super::network::Span;
use super::phases::{Nodes, Phases, letter};
use super::transformers::{one_phase, three_phase};
use super::{Options, Read, amount, lines, part, place, size, switches};
use crate::feeder::{Complex, Connection, Model, Pick, Regulator, SQRT_3, Transformer};
use crate::formats::gridlabd::Object;

/// What GridLAB-D lets a link carry that has no rating.
const USUAL_AMPERES: f64 = 1000.0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Control {
    Manual,
    OutputVoltage,
    LineDrop,
    RemoteNode,
}

/// A `regulator_configuration`.
struct Configuration<'a> {
    object: Object<'a>,
    control: Control,
    is_type_b: bool,
    step: f64,
    /// The lowest and highest tap.
    range: [f64; 2],
}

pub(super) fn add(span: &Span, options: &Options, model: &mut Model) -> Read {
    let (link, volts) = (span.link, span.ends[0].volts);
    let config = Configuration::read(part(link, "configuration", "regulator_configuration")?)?;
    let amperes = lines::own_rating(link)?.unwrap_or(USUAL_AMPERES);
    let impedance = switches::resistance(link, "regulator_resistance", options)? * amperes / volts;
    let mut add = |unit: Transformer, watched: u8| {
        let mut unit = Transformer { impedances: vec![impedance.into()], ..unit };
        unit.windings[1].tap = config.ratio(config.tap(link, watched)?);
        if matches!(config.control, Control::OutputVoltage | Control::LineDrop) {
            model.regulators.push(config.relay(link, &unit, watched)?);
        }
        model.transformers.push(unit);
        Ok(())
    };
    match config.bank_phase()?.filter(|_| span.live == Nodes::ALL) {
        Some(watched) => {
            let rating = 3.0 * volts * amperes;
            add(three_phase(span, [Connection::Wye; 2], [SQRT_3 * volts; 2], rating), watched)
        }
        None => (span.live.iter())
            .try_for_each(|phase| add(one_phase(span, phase, [volts; 2], volts * amperes), phase)),
    }
}

impl<'a> Configuration<'a> {
    fn read(object: Object<'a>) -> Read<Self> {
        const CONTROLS: [(&str, Control); 4] = [
            ("MANUAL", Control::Manual),
            ("OUTPUT_VOLTAGE", Control::OutputVoltage),
            ("LINE_DROP_COMP", Control::LineDrop),
            ("REMOTE_NODE", Control::RemoteNode),
        ];
        let connection = object.require("connect_type")?;
        if connection.keyword(&[("WYE_WYE", ()), ("1", ())]).is_err() {
            let problem = format!("a regulator cannot be connected `{}`", connection.text());
            return Err(connection.error(problem).help("only `WYE_WYE` is modelled"));
        }
        let control =
            object.peek("Control").map_or(Ok(Control::Manual), |it| it.keyword(&CONTROLS))?;
        // A remote sensor is not modelled, so it stays unused.
        if control != Control::RemoteNode {
            object.get("Control");
        }
        let (raise, lower) = (size(object, "raise_taps", "")?, amount(object, "lower_taps", "")?);
        Ok(Self {
            object,
            control,
            is_type_b: object.keyword("Type", &[("A", false), ("B", true)])?.unwrap_or(true),
            step: size(object, "regulation", "")? / raise,
            range: [-lower, raise],
        })
    }

    fn ratio(&self, tap: f64) -> f64 {
        if self.is_type_b { 1.0 / (1.0 - tap * self.step) } else { 1.0 + tap * self.step }
    }

    /// Where the tap of a `phase` starts.
    fn tap(&self, regulator: Object, phase: u8) -> Read<f64> {
        let shared = self.object.number(&format!("tap_pos_{}", letter(phase)), "")?;
        let own = regulator.number(&format!("tap_{}", letter(phase)), "")?;
        Ok(own.or(shared).unwrap_or(0.0))
    }

    /// The phase that the control watches, if it moves all three together.
    fn bank_phase(&self) -> Read<Option<u8>> {
        let is_bank =
            self.object.keyword("control_level", &[("INDIVIDUAL", false), ("BANK", true)])?;
        if is_bank != Some(true) || self.control == Control::Manual {
            return Ok(None);
        }
        Ok(Phases::read(self.object.require("PT_phase")?)?.letters.iter().next())
    }

    fn relay(&self, link: Object, unit: &Transformer, watched: u8) -> Read<Regulator> {
        let config = self.object;
        let (mut pt_ratio, mut ct_rating, mut compensation) = (1.0, 1.0, Complex::ZERO);
        if self.control == Control::LineDrop {
            let setting = |part| {
                config.number(&format!("compensator_{part}_setting_{}", letter(watched)), "V")
            };
            compensation = Complex::new(setting('r')?.unwrap_or(0.0), setting('x')?.unwrap_or(0.0));
            pt_ratio = size(config, "power_transducer_ratio", "pu")?;
            ct_rating = size(config, "current_transducer_ratio", "pu")?;
        }
        let [min_tap, max_tap] = self.range.map(|tap| self.ratio(tap));
        let band = [size(config, "band_center", "V")?, size(config, "band_width", "V")?];
        Ok(Regulator {
            phase: Pick::Phase(if unit.phases == 3 { usize::from(watched) - 1 } else { 0 }),
            pt_ratio,
            ct_rating,
            compensation,
            step: self.step,
            min_tap,
            max_tap,
            is_type_b: self.is_type_b,
            ..Regulator::new(unit.name.clone(), place(link), unit.name.clone(), band)
        })
    }
}
