//! `invcontrol`, which gives PV systems and batteries their curves.
//!
//! It reads each phase to ground, as a share of the inverter's `kv`, unless `monbus` names others.
//!
//! It is refused if it is turned off after a `solve`, if its inverter has another already, if it
//! has `voltwattyaxis=pavailablepu` for a battery, or if it has a numbered `monvoltagecalc` beside
//! `monbus`.
//!
//! OpenDSS's answer can differ in two ways that depend on how its iteration goes. It can stay at no
//! watts if the vars of an inverter's `pf` fill its `kva` before the control acts. Under
//! `refreactivepower=varaval`, it gives some vars to an inverter whose watts fill its `kva`.

use super::Read;
use super::circuit::Circuit;
use super::class::{Element, Entry, Target, cannot_copy};
use super::value::{Bus, Value};
use crate::feeder::{DcSource, Model, Pick, Priority, Resource, Vars};

/// What a control can govern, by its position in its class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Member {
    PvSystem(usize),
    Storage(usize),
}

#[derive(Clone)]
pub(super) struct InvControl {
    /// Sorted. With none, it governs all.
    members: Vec<Member>,
    mode: Option<&'static str>,
    is_combined: bool,
    volt_var: Option<usize>,
    volt_watt: Option<usize>,
    has_spare_var_base: bool,
    watt_axis: &'static str,
    pick: Pick,
    buses: Vec<Bus>,
    bases: Vec<f64>,
    /// Whether it was at work in a `solve`.
    has_acted: bool,
}

impl Element for InvControl {
    const CLASS: &str = "invcontrol";
    const PROPERTIES: &str = "derlist mode combimode vvc_curve1 hysteresis_offset \
        voltage_curvex_ref avgwindowlen voltwatt_curve dbvmin dbvmax argralowv argrahiv \
        dynreacavgwindowlen deltaq_factor voltagechangetolerance varchangetolerance voltwattyaxis \
        rateofchangemode lpftau risefalllimit deltap_factor eventlog refreactivepower \
        activepchangetolerance monvoltagecalc monbus monbusesvbase voltwattch_curve wattpf_curve \
        wattvar_curve vv_refreactivepower pvsystemlist vsetpoint controlmodel basefreq enabled like";
    /// They steer OpenDSS's way to the fixed point, or belong to modes that are refused.
    const HARMLESS: &str = "avgwindowlen dbvmin dbvmax argralowv argrahiv dynreacavgwindowlen \
        deltaq_factor voltagechangetolerance varchangetolerance lpftau risefalllimit deltap_factor \
        eventlog activepchangetolerance wattpf_curve wattvar_curve vsetpoint controlmodel";
    const ONLY: &[(&str, &str)] = &[
        ("hysteresis_offset", "0"),
        ("voltage_curvex_ref", "rated"),
        ("rateofchangemode", "inactive"),
        ("combimode", "vv_vw"),
    ];

    fn new(_: &Circuit) -> Self {
        Self {
            members: Vec::new(),
            mode: None,
            is_combined: false,
            volt_var: None,
            volt_watt: None,
            has_spare_var_base: true,
            watt_axis: "pmpppu",
            pick: Pick::Mean,
            buses: Vec::new(),
            bases: Vec::new(),
            has_acted: false,
        }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        match property {
            "derlist" | "pvsystemlist" => {
                let find = |name: &Value| match property {
                    "derlist" => circuit.member(name),
                    _ => circuit.pv_systems.find(name).map(Member::PvSystem),
                };
                self.members = value.list()?.iter().map(find).collect::<Read<_>>()?;
                self.members.sort();
            }
            "mode" => {
                match value.choice("voltvar voltwatt dynamicreaccurr wattpf wattvar avr gfm")? {
                    mode @ ("voltvar" | "voltwatt") => {
                        (self.mode, self.is_combined) = (Some(mode), false)
                    }
                    _ => return Ok(false),
                }
            }
            "combimode" if value.choice("vv_vw vv_drc")? == "vv_vw" => self.is_combined = true,
            "vvc_curve1" => self.volt_var = Some(circuit.xy_curves.find(value)?),
            "voltwatt_curve" => self.volt_watt = Some(circuit.xy_curves.find(value)?),
            "refreactivepower" => {
                let bases = "varaval varmax varaval_watts varmax_vars varmax_watts";
                self.has_spare_var_base = value.choice(bases)?.starts_with("varaval");
            }
            "voltwattyaxis" => {
                self.watt_axis = value.choice("pavailablepu pmpppu pctpmpppu kvaratingpu")?
            }
            "monvoltagecalc" => self.pick = value.pick()?,
            "monbus" => self.buses = value.list()?.iter().map(Value::bus).collect::<Read<_>>()?,
            "monbusesvbase" => {
                self.bases = value.list()?.iter().map(Value::positive).collect::<Read<_>>()?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn copy_from(&mut self, _: Self, name: &Value) -> Read {
        Err(cannot_copy("the control", name))
    }

    /// Without a list, it governs those that exist when it is defined.
    fn finish_edit(&mut self, circuit: &mut Circuit) {
        if self.members.is_empty() {
            self.members = circuit.members().collect();
        }
        if self.mode != Some("voltwatt") {
            self.members.iter().for_each(|&member| circuit.clear_pf_priority(member));
        }
    }
}

impl Circuit {
    /// The enabled PV systems and batteries.
    fn members(&self) -> impl Iterator<Item = Member> {
        let arrays = (0..self.pv_systems.len()).filter(|&at| self.pv_systems[at].is_enabled);
        let batteries = (0..self.batteries.len()).filter(|&at| self.batteries[at].is_enabled);
        arrays.map(Member::PvSystem).chain(batteries.map(Member::Storage))
    }

    fn member(&self, written: &Value) -> Read<Member> {
        let Target { class, name, .. } = Target::parse(written)?;
        match &*class {
            "pvsystem" => self.pv_systems.find(&name).map(Member::PvSystem),
            "storage" => self.batteries.find(&name).map(Member::Storage),
            _ => Err(written.is_not("an inverter", "name a `pvsystem` or a `storage`")),
        }
    }

    fn clear_pf_priority(&mut self, member: Member) {
        match member {
            Member::PvSystem(at) => self.pv_systems[at].element.inverter.has_pf_priority = false,
            Member::Storage(at) => self.batteries[at].element.inverter.has_pf_priority = false,
        }
    }

    /// Notes that a `solve` has put the inverters on their curves.
    pub(super) fn sample_inverter_controls(&mut self) {
        if self.options.controls_off.is_none() {
            let members = Vec::from_iter(self.members());
            for control in self.inverter_controls.iter_mut().filter(|it| it.is_enabled) {
                control.element.has_acted = true;
                if control.element.members.is_empty() {
                    control.element.members.clone_from(&members);
                }
            }
        }
    }

    pub(super) fn add_resources(&self, model: &mut Model) -> Read {
        let is_off = |it: &Entry<InvControl>| !it.is_enabled || self.options.controls_off.is_some();
        if let Some(control) =
            self.inverter_controls.iter().find(|it| it.element.has_acted && is_off(it))
        {
            let help = "OpenDSS would hold its inverters where they were: leave it on, or turn it off first";
            return Err(control.error("is turned off after a `solve`").help(help));
        }
        self.members().try_for_each(|member| match member {
            Member::PvSystem(at) => self.pv_systems[at].add_to(member, model, self),
            Member::Storage(at) => self.batteries[at].add_to(member, model, self),
        })
    }

    /// Puts a resource of so many `rated` DC watts into the model, under its control if it has one.
    pub(super) fn add_resource(
        &self,
        member: Member,
        mut resource: Resource,
        rated: f64,
        model: &mut Model,
    ) -> Read {
        let mut controls = self.inverter_controls.enabled().filter(|control| {
            let members = &control.element.members;
            self.options.controls_off.is_none()
                && (members.is_empty() || members.binary_search(&member).is_ok())
        });
        if let Some(control) = controls.next() {
            if let Some(second) = controls.next() {
                let name = &model.loads[resource.load].name;
                let error = second.error(&format!("governs `{name}`, as `{}` does", control.name));
                return Err(error.help("give each its own `derlist`, or use `combimode=vv_vw`"));
            }
            control.give_curves(&mut resource, rated, self)?;
            control.give_voltage(&mut resource, model)?;
        }
        model.resources.push(resource);
        Ok(())
    }
}

impl Entry<InvControl> {
    fn give_curves(&self, resource: &mut Resource, rated: f64, circuit: &Circuit) -> Read {
        let (own, Resource { capability, curves, source, .. }) = (&self.element, resource);
        if own.mode.is_some() == own.is_combined {
            let error = self.error("needs either a `mode` or a `combimode`");
            return Err(error.help("with both or neither, OpenDSS would do nothing"));
        }
        let curve = |index: Option<usize>, property: &str| {
            let missing = || self.error(&format!("has no `{property}`")).help("name an `xycurve`");
            index.map(|at| &circuit.xy_curves[at]).ok_or_else(missing)
        };
        if own.mode != Some("voltwatt") {
            curves.volt_var = Some(curve(own.volt_var, "vvc_curve1")?.polyline(|_| true, "")?);
            capability.has_spare_var_base = own.has_spare_var_base;
        }
        if own.mode == Some("voltwatt")
            && capability.priority == Priority::PowerFactor
            && matches!(capability.vars, Vars::Fixed(vars) if vars != 0.0)
        {
            let error = self.error("curtails an inverter that has both `kvar` and `pfpriority`");
            return Err(error.help("OpenDSS would drift off its power factor: give it a `pf`"));
        }
        if own.mode != Some("voltvar") {
            let (curve, is_share) =
                (curve(own.volt_watt, "voltwatt_curve")?, |y| (0.0..=1.0).contains(&y));
            curves.volt_watt = Some(curve.polyline(is_share, "shares from 0 to 1")?);
            capability.watt_base = match own.watt_axis {
                "pmpppu" => Some(rated),
                "pctpmpppu" => Some(capability.most_watts),
                "kvaratingpu" => Some(capability.rating),
                _ if matches!(source, DcSource::Array(_)) => None,
                _ => {
                    let error = self.error("has `voltwattyaxis=pavailablepu` for a battery");
                    return Err(error
                        .help("choose another axis, or leave the battery out of its `derlist`"));
                }
            };
        }
        Ok(())
    }

    fn give_voltage(&self, resource: &mut Resource, model: &mut Model) -> Read {
        let InvControl { pick, ref buses, ref bases, .. } = self.element;
        let load = &model.loads[resource.load];
        if matches!(pick, Pick::Phase(phase) if phase >= load.phases || !buses.is_empty()) {
            let help = "write `avg`, `max` or `min`, or without `monbus` a phase of each inverter";
            return Err(self.error("has a `monvoltagecalc` that names no usable phase").help(help));
        }
        resource.pick = pick;
        if buses.is_empty() {
            if load.phases == 1 && (1..=3).contains(&load.terminal.nodes[1]) {
                let problem = format!(
                    "reads the voltage of `{}` to ground, as in OpenDSS, though it lies between phases",
                    load.name
                );
                model.notices.push(self.error(&problem).help("name both nodes in `monbus`"));
            }
            return Ok(());
        }
        if bases.len() < buses.len() {
            return Err(self.error("lacks a `monbusesvbase`").help("give volts for each `monbus`"));
        }
        let point = |(bus, &base): (&Bus, &f64)| match bus.nodes[..] {
            [node] => Ok((bus.name.clone(), [node, 0], base)),
            [node, other] => Ok((bus.name.clone(), [node, other], base)),
            _ => Err(self
                .error("has a `monbus` without one or two nodes")
                .help("write `bus.1` or `bus.1.2`")),
        };
        resource.sensed = buses.iter().zip(bases).map(point).collect::<Read<_>>()?;
        Ok(())
    }
}
