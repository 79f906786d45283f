//! `transformer` and `xfmrcode`

use super::Read;
use super::circuit::Circuit;
use super::class::{Element, Entry};
use super::reactor::uncoupled;
use super::value::{Bus, Value};
use crate::feeder::{self, BranchKind, Complex, Connection, Line, Model, Switch, Terminal};

const USUAL_KVA: f64 = 1000.0;
const MOST_WINDINGS: usize = 12;

#[derive(Clone)]
pub(super) struct Winding {
    bus: Bus,
    pub(super) connection: Connection,
    kv: f64,
    percent_r: f64,
    /// The ohms from its star point to the ground. A negative resistance means none.
    grounding: Complex,
    tap: f64,
    pub(super) min_tap: f64,
    pub(super) max_tap: f64,
    steps: usize,
}

impl Winding {
    fn new() -> Self {
        Self {
            bus: Bus::default(),
            connection: Connection::Wye,
            kv: 12.47,
            percent_r: 0.2,
            grounding: -Complex::ONE,
            tap: 1.0,
            min_tap: 0.9,
            max_tap: 1.1,
            steps: 32,
        }
    }

    /// The ratio that one step of the tap adds.
    pub(super) fn step(&self) -> f64 {
        (self.max_tap - self.min_tap) / self.steps as f64
    }

    fn model(&self, phases: usize) -> feeder::Winding {
        let (terminal, connection) = (self.bus.connected(self.connection, phases), self.connection);
        feeder::Winding { terminal, connection, voltage: self.kv * 1e3, tap: self.tap }
    }

    fn set(&mut self, property: &str, value: &Value) -> Read<bool> {
        match property {
            "bus" | "buses" => self.bus = value.bus()?,
            "conn" | "conns" => self.connection = value.connection()?,
            "kv" | "kvs" => self.kv = value.positive()?,
            "tap" | "taps" => self.tap = value.positive()?,
            "%r" | "%rs" => self.percent_r = value.number()?,
            "mintap" => self.min_tap = value.positive()?,
            "maxtap" => self.max_tap = value.positive()?,
            "numtaps" => self.steps = value.count(100_000)?,
            "rneut" => self.grounding.re = value.number()?,
            "xneut" => self.grounding.im = value.number()?,
            _ => return Ok(false),
        }
        Ok(true)
    }
}

#[derive(Clone)]
pub(super) struct Transformer {
    phases: usize,
    pub(super) windings: Vec<Winding>,
    active: usize,
    /// The first winding's, which is the base of every impedance.
    kva: f64,
    /// Between each pair of windings.
    percent_x: Vec<f64>,
    /// `xhl`, `xht` and `xlt`. If a line sets any of them, all replace those as it ends.
    named_x: [f64; 3],
    has_new_x: bool,
    percent_no_load_loss: f64,
    percent_magnetising: f64,
    anti_float_ppm: f64,
    leads: bool,
}

impl Element for Transformer {
    const CLASS: &str = "transformer";
    const PROPERTIES: &str = "phases windings wdg bus conn kv kva tap %r rneut xneut buses conns \
        kvs kvas taps xhl xht xlt xscarray thermal n m flrise hsrise %loadloss %noloadloss \
        normhkva emerghkva sub maxtap mintap numtaps subname %imag ppm_antifloat %rs bank xfmrcode \
        xrconst x12 x13 x23 leadlag wdgcurrents core rdcohms seasons ratings normamps emergamps \
        faultrate pctperm repair basefreq enabled like";
    const HARMLESS: &str = "thermal n m flrise hsrise normhkva emerghkva sub subname bank \
        xrconst wdgcurrents core rdcohms seasons ratings normamps emergamps faultrate pctperm repair";
    const KIND: Option<BranchKind> = Some(BranchKind::Transformer);

    fn new(_: &Circuit) -> Self {
        Self {
            phases: 3,
            windings: vec![Winding::new(); 2],
            active: 0,
            kva: USUAL_KVA,
            percent_x: vec![7.0],
            named_x: [7.0, 35.0, 30.0],
            has_new_x: false,
            percent_no_load_loss: 0.0,
            percent_magnetising: 0.0,
            anti_float_ppm: 1.0,
            leads: false,
        }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        let count = self.windings.len();
        match property {
            "phases" => self.phases = value.count(3)?,
            "windings" if value.count(MOST_WINDINGS)? > 1 => {
                let count = value.count(MOST_WINDINGS)?;
                self.take_windings(vec![Winding::new(); count]);
                self.percent_x.resize(count * (count - 1) / 2, 30.0);
                self.kva = USUAL_KVA;
            }
            "wdg" => self.active = value.count(count)? - 1,
            // Two windings share one rating: the latest `kva`, or the first of `kvas`.
            "kva" if count == 2 || self.active == 0 => self.kva = value.positive()?,
            "kva" => _ = value.positive()?,
            "kvas" => {
                (self.kva, self.active) = (value.list_up_to(count)?[0].positive()?, count - 1)
            }
            "buses" | "conns" | "kvs" | "taps" | "%rs" => {
                for (winding, item) in self.windings.iter_mut().zip(value.list_up_to(count)?) {
                    winding.set(property, &item)?;
                }
                self.active = count - 1;
            }
            "xscarray" => {
                let items = value.list_of(self.percent_x.len())?;
                self.percent_x = items.iter().map(Value::positive).collect::<Read<_>>()?;
            }
            "xhl" | "x12" => (self.named_x[0], self.has_new_x) = (value.positive()?, true),
            "xht" | "x13" => (self.named_x[1], self.has_new_x) = (value.number()?, true),
            "xlt" | "x23" => (self.named_x[2], self.has_new_x) = (value.number()?, true),
            "%loadloss" => {
                let half = value.number()? / 2.0;
                self.windings[..2].iter_mut().for_each(|winding| winding.percent_r = half);
            }
            "%noloadloss" => self.percent_no_load_loss = value.number()?,
            "%imag" => self.percent_magnetising = value.number()?,
            "ppm_antifloat" => self.anti_float_ppm = value.number()?,
            "leadlag" => {
                self.leads = matches!(value.choice("lag lead ansi euro")?, "lead" | "euro")
            }
            "xfmrcode" => {
                let XfmrCode(code) = circuit.transformer_codes.named(value)?;
                self.copy_from(code.clone(), value)?;
                self.percent_magnetising = code.percent_magnetising;
                self.anti_float_ppm = code.anti_float_ppm;
            }
            _ => return self.windings[self.active].set(property, value),
        }
        Ok(true)
    }

    /// OpenDSS copies neither the magnetising current, the shunt to ground nor `leadlag`.
    fn copy_from(&mut self, other: Self, _: &Value) -> Read {
        self.take_windings(other.windings);
        (self.phases, self.kva) = (other.phases, other.kva);
        (self.percent_x, self.named_x) = (other.percent_x, other.named_x);
        self.percent_no_load_loss = other.percent_no_load_loss;
        Ok(())
    }

    fn finish_edit(&mut self, _: &mut Circuit) {
        if std::mem::take(&mut self.has_new_x) && self.windings.len() <= 3 {
            self.percent_x.iter_mut().zip(self.named_x).for_each(|(own, named)| *own = named);
        }
    }

    fn phases_at(&self, terminal: usize, _: &Circuit) -> Option<Terminal> {
        Some(self.windings.get(terminal)?.bus.terminal(self.phases, self.phases))
    }
}

impl Transformer {
    /// Keeps only the buses of those that it had.
    fn take_windings(&mut self, mut windings: Vec<Winding>) {
        for (at, winding) in windings.iter_mut().enumerate() {
            winding.bus = self.windings.get(at).map(|own| own.bus.clone()).unwrap_or_default();
        }
        (self.active, self.windings) = (self.active.min(windings.len() - 1), windings);
    }

    pub(super) fn set_tap(&mut self, winding: usize, ratio: f64) {
        if let Some(winding) = self.windings.get_mut(winding) {
            winding.tap = ratio.max(winding.min_tap).min(winding.max_tap);
        }
    }
}

impl Entry<Transformer> {
    pub(super) fn add_to(&self, model: &mut Model) -> Read {
        if self.open != [0; 2] {
            return Err(self
                .error("has an open terminal")
                .help("disable it, or open a line beside it"));
        }
        let Transformer { phases, ref windings, kva, .. } = self.element;
        let unit = &self.element;
        let pairs = (1..).zip(windings).flat_map(|(next, one)| {
            windings[next..].iter().map(move |other| one.percent_r + other.percent_r)
        });
        let impedances = pairs.zip(&unit.percent_x).map(|(r, &x)| Complex::new(r, x) / 100.0);
        let modelled = Vec::from_iter(windings.iter().map(|winding| winding.model(phases)));
        for (number, (winding, own)) in (1..).zip(modelled.iter().zip(windings)) {
            let (Terminal { bus, nodes }, ohms) = (&winding.terminal, own.grounding);
            if own.connection == Connection::Wye && ohms.re >= 0.0 && nodes[phases] != 0 {
                let ohms = if ohms == Complex::ZERO { Switch::MICRO_OHM.into() } else { ohms };
                let ends = [nodes[phases], 0].map(|node| Terminal::new(bus, [node]));
                let name = format!("transformer.{}.{number}", self.name);
                model.reactors.push(Line::new(name, self.place.clone(), ends, uncoupled(1, ohms)));
            }
        }
        model.transformers.push(feeder::Transformer {
            name: self.name.clone(),
            place: self.place.clone(),
            phases,
            windings: modelled,
            rating: kva * 1e3,
            impedances: impedances.collect(),
            magnetising: Complex::new(unit.percent_no_load_loss, -unit.percent_magnetising) / 100.0,
            has_central_core: false,
            anti_float: unit.anti_float_ppm * 1e-6,
            leads: unit.leads,
        });
        Ok(())
    }
}

#[derive(Clone)]
pub(super) struct XfmrCode(Transformer);

impl Element for XfmrCode {
    const CLASS: &str = "xfmrcode";
    const PROPERTIES: &str = "phases windings wdg conn kv kva tap %r rneut xneut conns kvs kvas \
        taps xhl xht xlt xscarray thermal n m flrise hsrise %loadloss %noloadloss normhkva \
        emerghkva maxtap mintap numtaps %imag ppm_antifloat %rs x12 x13 x23 rdcohms seasons \
        ratings like";
    const HARMLESS: &str = Transformer::HARMLESS;
    const IS_DATA: bool = true;

    fn new(circuit: &Circuit) -> Self {
        Self(Transformer::new(circuit))
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        self.0.set(property, value, circuit)
    }

    fn copy_from(&mut self, other: Self, name: &Value) -> Read {
        self.0.copy_from(other.0, name)
    }

    fn finish_edit(&mut self, circuit: &mut Circuit) {
        self.0.finish_edit(circuit);
    }
}
