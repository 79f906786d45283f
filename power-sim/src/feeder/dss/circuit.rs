//! All that a script has defined so far, and the model that it comes to.

use gridwitness_sim_core::{Diagnostic, Source};

use super::Read;
use super::capacitor::Capacitor;
use super::element::{Class, Element, Table, Target};
use super::line::Line;
use super::line_code::LineCode;
use super::load::Load;
use super::regulator::RegControl;
use super::source::Vsource;
use super::transformer::Transformer;
use super::value::Value;
use super::wires::{LineGeometry, WireData};
use super::words::Word;
use crate::feeder::{EarthModel, Model, Place};

pub(super) struct Circuit {
    name: String,
    pub(super) frequency: f64,
    /// In kilovolts.
    pub(super) voltage_bases: Vec<f64>,
    /// For the lines that are defined from now on.
    pub(super) earth: EarthModel,
    pub(super) load_scale: f64,
    /// Where the controls were turned off, if they are.
    pub(super) controls_off: Option<Place>,
    /// One from `new circuit` on.
    pub(super) sources: Table<Vsource>,
    pub(super) lines: Table<Line>,
    pub(super) codes: Table<LineCode>,
    pub(super) geometries: Table<LineGeometry>,
    pub(super) wires: Table<WireData>,
    pub(super) transformers: Table<Transformer>,
    pub(super) regulators: Table<RegControl>,
    pub(super) capacitors: Table<Capacitor>,
    pub(super) loads: Table<Load>,
}

impl Circuit {
    pub(super) fn new(frequency: f64) -> Self {
        Self {
            name: String::new(),
            frequency,
            voltage_bases: Vec::new(),
            earth: EarthModel::Deri,
            load_scale: 1.0,
            controls_off: None,
            sources: Table::new(),
            lines: Table::new(),
            codes: Table::new(),
            geometries: Table::new(),
            wires: Table::new(),
            transformers: Table::new(),
            regulators: Table::new(),
            capacitors: Table::new(),
            loads: Table::new(),
        }
    }

    /// Makes or finds an element. A circuit's properties are those of its source, `vsource.source`.
    pub(super) fn element(&mut self, target: &Target, is_new: bool) -> Read<(Class, usize)> {
        let Target { whole, class, name } = target;
        if is_new && class == "circuit" && self.sources.is_empty() {
            self.name = name.text().to_owned();
            let class = Class::new::<Vsource>();
            return Ok((class, (class.add)(self, "source", whole)?));
        }
        if is_new && (class == "circuit" || class == Vsource::CLASS) {
            let error =
                whole.error(format!("`{whole}` is a second source, which is not supported"));
            return Err(error.help("start with `clear` and `new circuit`; edit `vsource.source`"));
        }
        if class == "circuit" {
            return Err(whole.is_not("an element", "edit `vsource.source`"));
        }
        let class = Class::of(target)?;
        let index =
            if is_new { (class.add)(self, name.text(), whole) } else { (class.find)(self, name) };
        Ok((class, index?))
    }

    /// Opens or closes one terminal of a switch. `words` are the terminal and the conductor.
    pub(super) fn operate(&mut self, target: &Target, words: &[Word], is_open: bool) -> Read {
        let refusal = || {
            let whole = &target.whole;
            let error = whole.error(format!("opening or closing `{whole}` so is not supported"));
            error.help("operate all phases of a line with `switch=yes`, or use `disable`")
        };
        let conductor = words.get(1).map_or(Ok(0.0), |word| word.value.number())?;
        if target.class != Line::CLASS || conductor != 0.0 {
            return Err(refusal());
        }
        let terminal = words.first().map_or(Ok(1), |word| word.value.count(2))?;
        let line = self.lines.element_mut(self.lines.find(&target.name)?);
        if is_open && !line.is_switch {
            return Err(refusal());
        }
        line.is_open[terminal - 1] = is_open;
        Ok(())
    }

    /// Refuses a frequency other than the circuit's, for which reactances would need correcting.
    pub(super) fn same_frequency(&self, value: &Value) -> Read {
        if value.number()? == self.frequency {
            return Ok(());
        }
        let wanted = format!("the circuit's frequency, {} Hz", self.frequency);
        Err(value.is_not(&wanted, "use one, and `set defaultbasefrequency` before `new circuit`"))
    }

    pub(super) fn model(&self, file: &Source) -> Read<Model> {
        let source = self.sources.enabled().next().ok_or_else(|| {
            let error = Diagnostic::new(format!("`{}` has no circuit with a source", file.name()));
            error.help("give the master file, which has `new circuit.NAME`")
        })?;
        let mut model = Model::new(&self.name, source.model()?);
        model.frequency = self.frequency;
        model.voltage_bases = self.voltage_bases.iter().map(|kv| kv * 1e3).collect();
        for line in self.lines.enabled().filter(|line| line.element.is_open == [false; 2]) {
            model.lines.push(line.model(self)?);
        }
        model.transformers =
            self.transformers.enabled().map(|unit| unit.model()).collect::<Read<_>>()?;
        model.loads = self.loads.enabled().map(|load| load.model(self.load_scale)).collect();
        for capacitor in self.capacitors.enabled() {
            model.capacitors.extend(capacitor.model()?);
        }
        for regulator in self.regulators.enabled() {
            model.regulators.extend(regulator.model(self)?);
        }
        if let Some(place) = self.controls_off.as_ref().filter(|_| !model.regulators.is_empty()) {
            model.regulators.clear();
            let notice = "controls are off: taps stay as written, even after an earlier `solve`";
            model.notices.push(place.error(notice));
        }
        Ok(model)
    }
}
