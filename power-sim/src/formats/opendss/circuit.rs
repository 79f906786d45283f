//! All that a script has defined so far, and the model that it comes to.

use gridwitness_sim_core::Diagnostic;

use super::Read;
use super::capacitor::{CapControl, Capacitor};
use super::class::{Class, Element, InCircuit, OpenDssClass, Table, Target};
use super::files::Files;
use super::generator::Generator;
use super::inv_control::InvControl;
use super::line::{Line, LineCode};
use super::load::Load;
use super::options::Options;
use super::protection::{Fuse, Recloser, Relay, SwtControl, TccCurve};
use super::pv_system::PvSystem;
use super::reactor::{Fault, Reactor};
use super::regulator::RegControl;
use super::shape::{LoadShape, TShape};
use super::source::Vsource;
use super::storage::Storage;
use super::transformer::{Transformer, XfmrCode};
use super::value::Value;
use super::wires::{CnData, LineGeometry, LineSpacing, TsData, WireData};
use super::xy_curve::XyCurve;
use crate::feeder::{Control, Feeder, Model, Place};

/// A bound on the buses of all `solve` commands together, for a script that has very many.
const MOST_SOLVED: usize = 2_000_000;

/// Makes the circuit, with a table for each class that is modelled.
macro_rules! circuit {
    ($($table:ident: $class:ty,)*) => {
        pub(super) struct Circuit {
            name: String,
            pub(super) options: Options,
            pub(super) files: Files,
            pub(super) coordinates: Vec<(String, [f64; 2])>,
            pub(super) notices: Vec<Diagnostic>,
            /// A `solve` that nothing has yet depended on.
            pub(super) unsolved: Option<Place>,
            solved: usize,
            $(pub(super) $table: Table<$class>,)*
        }

        impl Circuit {
            pub(super) fn new(frequency: f64, files: Files) -> Self {
                let (name, coordinates, notices, unsolved, solved) = Default::default();
                let options = Options::new(frequency);
                Self {
                    name, options, files, coordinates, notices, unsolved, solved,
                    $($table: Table::new(),)*
                }
            }
        }

        $(impl InCircuit for $class {
            fn table(circuit: &Circuit) -> &Table<Self> {
                &circuit.$table
            }

            fn table_mut(circuit: &mut Circuit) -> &mut Table<Self> {
                &mut circuit.$table
            }
        })*

        pub(super) const CLASSES: &[Class] = &[$(Class::new::<$class>()),*];

        /// Every class that the OpenDSS reader models.
        pub const OPENDSS_CLASSES: &[OpenDssClass] = &[$(OpenDssClass::of::<$class>()),*];
    };
}

circuit! {
    lines: Line,
    loads: Load,
    transformers: Transformer,
    sources: Vsource,
    codes: LineCode,
    geometries: LineGeometry,
    spacings: LineSpacing,
    wires: WireData,
    neutral_cables: CnData,
    tape_cables: TsData,
    transformer_codes: XfmrCode,
    regulators: RegControl,
    capacitors: Capacitor,
    capacitor_controls: CapControl,
    reactors: Reactor,
    faults: Fault,
    generators: Generator,
    pv_systems: PvSystem,
    batteries: Storage,
    inverter_controls: InvControl,
    shapes: LoadShape,
    temperatures: TShape,
    xy_curves: XyCurve,
    curves: TccCurve,
    fuses: Fuse,
    reclosers: Recloser,
    relays: Relay,
    switch_controls: SwtControl,
}

impl Circuit {
    /// Makes or finds an element. A circuit's properties are those of its source, `vsource.source`.
    pub(super) fn element(&mut self, target: &Target, is_new: bool) -> Read<(Class, usize)> {
        let Target { whole, class, name } = target;
        if class == "circuit" {
            if !is_new || !self.sources.is_empty() {
                let help = "start a circuit after `clear`, and edit it as `vsource.source`";
                return Err(whole.is_not("an element", help));
            }
            self.name = name.text().to_owned();
            let class = Class::new::<Vsource>();
            return Ok((class, (class.add)(self, "source", whole)?));
        }
        if is_new && class == Vsource::CLASS && self.sources.is_empty() {
            return Err(whole.is_not("in a circuit", "start with `new circuit.NAME`"));
        }
        let class = Class::of(target)?;
        let index =
            if is_new { (class.add)(self, name.text(), whole) } else { (class.find)(self, name) };
        Ok((class, index?))
    }

    /// Adds a notice that many elements may give alike, unless there are plenty already.
    pub(super) fn notice_once(&mut self, notice: Diagnostic) {
        const MOST: usize = 50;
        if self.notices.len() < MOST
            && self.notices.iter().all(|it| it.message() != notice.message())
        {
            self.notices.push(notice);
        }
    }

    /// Refuses a frequency other than the circuit's, for which reactances would need correcting.
    pub(super) fn same_frequency(&self, value: &Value) -> Read {
        if value.number()? == self.options.frequency {
            return Ok(());
        }
        let wanted = format!("the circuit's frequency, {} Hz", self.options.frequency);
        Err(value.is_not(&wanted, "use one, and `set defaultbasefrequency` before `new circuit`"))
    }

    /// Whether a solve could move a tap or switch a capacitor.
    pub(super) fn has_controls(&self) -> bool {
        let count = self.regulators.enabled().count() + self.capacitor_controls.enabled().count();
        count > 0 && self.options.controls_off.is_none()
    }

    /// Carries out the latest `solve`, before the circuit changes: what that moves stays moved.
    pub(super) fn settle(&mut self) -> Read {
        let Some(place) = self.unsolved.take() else { return Ok(()) };
        self.operate_switches();
        self.sample_inverter_controls();
        let Some(model) = self.has_controls().then(|| self.model()).transpose()?.flatten() else {
            return Ok(());
        };
        self.solved += model.lines.len() + model.transformers.len() + model.loads.len();
        if self.solved > MOST_SOLVED {
            let problem = format!("the script solves more than {MOST_SOLVED} elements in all");
            return Err(place
                .error(problem)
                .help("remove the `solve` commands that are not needed"));
        }
        let mut feeder = Feeder::prepare(&model)?;
        feeder.solve(Control::Regulate).map_err(|error| {
            let text = error.to_string();
            let (problem, help) = text.split_once('\n').unwrap_or((&text, "remove this `solve`"));
            place.error(problem).help(help)
        })?;
        for (tap, regulator) in feeder.taps().zip(&model.regulators) {
            self.transformers
                .modelled_as(tap.transformer)
                .set_tap(regulator.tap_winding, tap.ratio);
        }
        for bank in feeder.capacitors() {
            self.capacitors.modelled_as(&bank.name).steps_on = bank.steps_on;
        }
        Ok(())
    }

    /// None if it has no source.
    pub(super) fn model(&self) -> Read<Option<Model>> {
        let mut sources = Vec::new();
        for source in self.sources.enabled() {
            sources.extend(source.model()?);
        }
        let Some(first) = sources.first() else { return Ok(None) };
        let mut model = Model { sources: sources.clone(), ..Model::new(&self.name, first.clone()) };
        (model.frequency, model.hour) = (self.options.frequency, self.options.hour);
        model.voltage_bases = self.options.voltage_bases.iter().map(|kv| kv * 1e3).collect();
        // No map reaches so far, and the report's sums would overflow.
        let is_drawable = |(_, at): &&(String, [f64; 2])| at.iter().all(|it| it.abs() < 1e15);
        model.coordinates = self.coordinates.iter().filter(is_drawable).cloned().collect();
        model.notices = self.notices.clone();
        model.shapes = self.shapes.iter().map(|shape| shape.model()).collect();
        model.shapes.extend(self.temperatures.iter().map(|shape| shape.model()));
        self.lines.iter().try_for_each(|it| it.add_to(&mut model, self))?;
        self.transformers.enabled().try_for_each(|it| it.add_to(&mut model))?;
        self.reactors.enabled().try_for_each(|it| it.add_to(&mut model))?;
        self.faults.enabled().try_for_each(|it| it.add_to(&mut model))?;
        self.capacitors.enabled().try_for_each(|it| it.add_to(&mut model))?;
        self.loads.enabled().try_for_each(|it| it.add_to(&mut model, &self.options))?;
        self.generators.enabled().try_for_each(|it| it.add_to(&mut model, &self.options))?;
        self.add_resources(&mut model)?;
        match &self.options.controls_off {
            None => self.add_controls(&mut model)?,
            Some(_)
                if self.regulators.is_empty()
                    && self.capacitor_controls.is_empty()
                    && self.inverter_controls.is_empty() => {}
            Some(place) => {
                model
                    .notices
                    .push(place.error(
                        "controls are off: taps, capacitors and inverters stay as they are",
                    ));
            }
        }
        Ok(Some(model))
    }

    fn add_controls(&self, model: &mut Model) -> Read {
        self.regulators.enabled().try_for_each(|it| it.add_to(model, self))?;
        self.capacitor_controls.enabled().try_for_each(|it| it.add_to(model, self))?;
        self.fuses.enabled().try_for_each(|it| it.add_to(model, self))?;
        self.reclosers.enabled().try_for_each(|it| it.add_to(model, self))?;
        self.relays.enabled().try_for_each(|it| it.add_to(model, self))
    }
}
