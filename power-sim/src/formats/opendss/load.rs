//! `load`

use super::Read;
use super::circuit::Circuit;
use super::class::{Element, Entry, cannot_copy};
use super::options::Options;
use super::value::{Bus, Value};
use crate::feeder::{self, Complex, Connection, Curve, LoadModel, Model, Terminal};

/// What loads, generators and inverters have in common.
#[derive(Clone)]
pub(super) struct Shunt {
    bus: Bus,
    pub(super) phases: usize,
    connection: Connection,
    kv: f64,
    pub(super) kw: f64,
    pub(super) kvar: f64,
    /// Negative if it leads.
    pub(super) power_factor: f64,
    /// The voltages between which its model holds.
    pub(super) range: [f64; 2],
    /// `daily`, `yearly` and `duty`.
    shapes: [Option<usize>; 3],
    status: &'static str,
}

impl Shunt {
    pub(super) fn new(kw: f64, kvar: f64, range: [f64; 2]) -> Self {
        let (bus, connection, shapes) = Default::default();
        let (phases, kv, power_factor, status) = (3, 12.47, 0.88, "variable");
        Self { bus, phases, connection, kv, kw, kvar, power_factor, range, shapes, status }
    }

    pub(super) fn set(&mut self, property: &str, value: &Value) -> Read<bool> {
        match property {
            "bus1" => self.bus = value.bus()?,
            "phases" => self.phases = value.count(3)?,
            "conn" => self.connection = value.connection()?,
            "kv" => self.kv = value.positive()?,
            "kw" => self.kw = value.number()?,
            "kvar" => self.kvar = value.number()?,
            "pf" => {
                self.power_factor = value.number()?;
                if self.power_factor == 0.0 || self.power_factor.abs() > 1.0 {
                    return Err(value.is_not("a power factor", "give -1 to 1, but not 0"));
                }
            }
            "vminpu" => self.range[0] = value.number()?,
            "vmaxpu" => self.range[1] = value.number()?,
            "status" => self.status = value.choice("variable fixed exempt")?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Sets a shape. One in actual units also sets the power to its peak, and then says so.
    pub(super) fn set_shape(
        &mut self,
        property: &str,
        name: &Value,
        circuit: &mut Circuit,
    ) -> Read<bool> {
        let Some(index) = self.name_shape(property, name, circuit) else { return Ok(false) };
        let peak = circuit.shapes[index].actual_peak()?;
        peak.into_iter().for_each(|peak| [self.kw, self.kvar] = peak);
        Ok(peak.is_some())
    }

    /// Sets a shape and nothing else, and gives its position.
    pub(super) fn name_shape(
        &mut self,
        property: &str,
        name: &Value,
        circuit: &mut Circuit,
    ) -> Option<usize> {
        let index = circuit.shapes.find(name).ok();
        self.shapes[usize::from(property == "yearly") + 2 * usize::from(property == "duty")] =
            index;
        if index.is_none() && !matches!(&*name.lowercase(), "" | "none") {
            circuit.notice_once(name.error(format!("passed over the unknown shape `{name}`")));
        }
        index
    }

    /// Works out the vars from the watts.
    pub(super) fn apply_power_factor(&mut self) {
        let factor = self.power_factor;
        self.kvar = self.kw * (1.0 - factor * factor).sqrt() / factor;
    }

    /// Works out the power factor from both.
    pub(super) fn find_power_factor(&mut self) {
        let kva = libm::hypot(self.kw, self.kvar);
        if kva > 0.0 {
            self.power_factor = self.kw / kva * if self.kw * self.kvar < 0.0 { -1.0 } else { 1.0 };
        }
    }

    /// `like` copies all but the bus.
    pub(super) fn like(&self, other: &Self, name: &Value) -> Read<Self> {
        if other.connection == Connection::Delta && other.phases == 3 {
            return Err(cannot_copy("the three-phase delta", name));
        }
        Ok(Self { bus: self.bus.clone(), ..other.clone() })
    }

    pub(super) fn phases_at(&self, terminal: usize) -> Option<Terminal> {
        (terminal == 0).then(|| self.bus.terminal(self.phases, self.phases))
    }

    /// The load that it is, times the `scale` of its class.
    pub(super) fn model<T>(&self, entry: &Entry<T>, curve: Curve, scale: f64) -> feeder::Load {
        let &Self { phases, connection, status, .. } = self;
        let scale = if status == "variable" { scale } else { 1.0 };
        let has_fixed_vars =
            matches!(curve.model, LoadModel::FixedVars | LoadModel::FixedReactance);
        let power =
            Complex::new(self.kw * scale, self.kvar * if has_fixed_vars { 1.0 } else { scale });
        let (name, place) = (entry.name.clone(), entry.place.clone());
        let terminal = self.bus.connected(connection, phases);
        let load = feeder::Load::new(name, place, terminal, self.kv * 1e3, power * 1e3, curve);
        let shapes = if status == "fixed" { [None; 3] } else { self.shapes };
        feeder::Load { phases, connection, shapes, ..load }
    }
}

/// What its power follows from, beside its power factor. The latest of their properties decides.
#[derive(Clone, Copy)]
enum Given {
    Kw,
    KwAndKvar,
    Kva(f64),
}

#[derive(Clone)]
pub(super) struct Load {
    shunt: Shunt,
    given: Given,
    /// Whether `pf` was given after any `kvar`.
    has_power_factor: bool,
    /// `xfkva` and `allocationfactor`.
    connected: [f64; 2],
    /// `kwh`, `kwhdays` and `cfactor`.
    billed: [f64; 3],
    model: usize,
    exponents: [f64; 2],
    zipv: Option<[f64; 7]>,
    faded_pu: f64,
    has_rneut: bool,
}

impl Element for Load {
    const CLASS: &str = "load";
    const PROPERTIES: &str = "phases bus1 kv kw pf model yearly daily duty growth conn kvar rneut \
        xneut status class vminpu vmaxpu vminnorm vminemerg xfkva allocationfactor kva %mean \
        %stddev cvrwatts cvrvars kwh kwhdays cfactor cvrcurve numcust zipv %seriesrl relweight \
        vlowpu puxharm xrharm spectrum basefreq enabled like";
    const HARMLESS: &str = "growth class vminnorm vminemerg %mean %stddev numcust \
        %seriesrl relweight puxharm xrharm spectrum xneut";

    fn new(_: &Circuit) -> Self {
        let mut shunt = Shunt::new(10.0, 0.0, [0.95, 1.05]);
        shunt.apply_power_factor();
        Self {
            shunt,
            given: Given::Kw,
            has_power_factor: false,
            connected: [0.0, 0.5],
            billed: [0.0, 30.0, 4.0],
            model: 1,
            exponents: [1.0, 2.0],
            zipv: None,
            faded_pu: 0.5,
            has_rneut: false,
        }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        match property {
            "kw" => self.given = Given::Kw,
            "kvar" => (self.given, self.has_power_factor) = (Given::KwAndKvar, false),
            "pf" => self.has_power_factor = true,
            _ => {}
        }
        match property {
            "kva" => self.given = Given::Kva(value.number()?),
            "xfkva" | "allocationfactor" | "kwh" | "cfactor" => {
                self.allocate(property, value.number()?)
            }
            "kwhdays" => self.allocate(property, value.positive()?),
            "daily" | "yearly" | "duty" => {
                if self.shunt.set_shape(property, value, circuit)? {
                    self.given = if self.has_power_factor { Given::Kw } else { Given::KwAndKvar };
                }
            }
            "model" => self.model = value.count(8)?,
            "cvrwatts" | "cvrvars" => {
                self.exponents[usize::from(property == "cvrvars")] = value.number()?
            }
            "zipv" => {
                let mut numbers = [0.0; 7];
                for (number, item) in numbers.iter_mut().zip(value.list_of(7)?) {
                    *number = item.number()?;
                }
                self.zipv = Some(numbers);
            }
            "cvrcurve" => circuit
                .notice_once(value.error("passed over `cvrcurve`: a run keeps the exponents")),
            "vlowpu" => self.faded_pu = value.number()?,
            "rneut" => self.has_rneut = value.number()? >= 0.0,
            _ => return self.shunt.set(property, value),
        }
        Ok(true)
    }

    /// OpenDSS does not copy the bill.
    fn copy_from(&mut self, other: Self, name: &Value) -> Read {
        *self = Self { shunt: self.shunt.like(&other.shunt, name)?, billed: self.billed, ..other };
        Ok(())
    }

    fn finish_edit(&mut self, _: &mut Circuit) {
        if let Given::Kva(kva) = self.given {
            self.shunt.kw = kva * self.shunt.power_factor.abs();
        }
        match self.given {
            Given::KwAndKvar => self.shunt.find_power_factor(),
            _ => self.shunt.apply_power_factor(),
        }
    }

    fn phases_at(&self, terminal: usize, _: &Circuit) -> Option<Terminal> {
        self.shunt.phases_at(terminal)
    }
}

impl Load {
    /// Sets one of the properties that size it by its transformer or its bill. The watts follow at
    /// once, at the power factor that it has by then.
    pub(super) fn allocate(&mut self, property: &str, number: f64) {
        let ([kva, share], [kwh, days, factor]) = (&mut self.connected, &mut self.billed);
        match property {
            "xfkva" => *kva = number,
            "allocationfactor" => *share = number,
            "kwh" => *kwh = number,
            "kwhdays" => *days = number,
            _ => *factor = number,
        }
        if !matches!(property, "xfkva" | "allocationfactor") {
            self.shunt.kw = *kwh / (*days * 24.0) * *factor;
        } else if *kva > 0.0 {
            self.shunt.kw = *kva * *share * self.shunt.power_factor.abs();
        }
        self.given = Given::Kw;
        self.shunt.apply_power_factor();
    }
}

impl Entry<Load> {
    pub(super) fn add_to(&self, model: &mut Model, options: &Options) -> Read {
        let Load { ref shunt, exponents, faded_pu, has_rneut, .. } = self.element;
        if !self.is_closed(shunt.phases)? {
            return Ok(());
        }
        let own = match (self.element.model, self.element.zipv) {
            (1, _) => LoadModel::Power,
            (2, _) => LoadModel::Impedance,
            (3, _) => LoadModel::Exponents([0.0, 2.0]),
            (4, _) => LoadModel::Exponents(exponents),
            (5, _) => LoadModel::Current,
            (6, _) => LoadModel::FixedVars,
            (7, _) => LoadModel::FixedReactance,
            (_, Some([zw, iw, pw, zv, iv, pv, cutoff])) => {
                LoadModel::Zip { shares: [[zw, iw, pw], [zv, iv, pv]], cutoff }
            }
            (_, None) => {
                return Err(self
                    .error("has `model=8` but no `zipv`")
                    .help("give its seven numbers"));
            }
        };
        let [min_pu, max_pu] = shunt.range;
        let curve =
            Curve { model: own, min_pu: min_pu.max(faded_pu), max_pu, faded_pu: Some(faded_pu) };
        let own_vars =
            feeder::vars_per_watt(shunt.power_factor).filter(|_| self.element.has_power_factor);
        let actual_vars = own_vars.unwrap_or(0.0);
        let load = feeder::Load { actual_vars, ..shunt.model(self, curve, options.load_scale) };
        if has_rneut && load.connection == Connection::Wye && load.terminal.nodes[load.phases] != 0
        {
            let problem = "has an `rneut`, which as in OpenDSS's power flow grounds nothing";
            model.notices.push(self.error(problem).help("ground its star point with a reactor"));
        }
        model.loads.push(load);
        Ok(())
    }
}
