//! `gridwitness model deps`

mod document;
mod text;

use crate::design;
use clap::Args;
use gridwitness_model_check::Format;
use gridwitness_model_check::assembly::{
    Arc, Assembly, Cycle, Dependences, Dispatch, Modes, Origin, Placement, PortId, Rates, Slice,
    Subscription,
};
use gridwitness_sim_core::{Diagnostic, Source};

use super::Design;
use crate::cli::notices::tell_notices;
use crate::cli::report::{Failure, Report, Status};

#[derive(Args)]
#[command(mut_arg("file", |file| file.help("An assembly in TOML, or the name of a built-in one")))]
pub(in crate::cli) struct Deps {
    #[command(flatten)]
    design: Design,
    /// Keep what an instance or Instance.port can influence; commas join several, repeats intersect
    #[arg(long, value_name = "PORTS")]
    forward: Vec<String>,
    /// Keep what can influence an instance or Instance.port; commas join several, repeats intersect
    #[arg(long, value_name = "PORTS")]
    backward: Vec<String>,
    /// Keep the dependences of one mode, as in NavSteering.modeVar=disabled; may be repeated
    #[arg(long, value_name = "VARIABLE=VALUE", value_delimiter = ',')]
    mode: Vec<String>,
    /// List every dependence too
    #[arg(long)]
    graph: bool,
    /// Print the graph for Graphviz, as in `model deps modal-sp --dot | dot -Tsvg`
    #[arg(long, conflicts_with = "graph")]
    dot: bool,
}

/// All that was found, and the part of it that was asked for.
struct Analysis<'a> {
    asked: &'a Deps,
    assembly: &'a Assembly,
    /// The graph in the modes that were asked for.
    graph: Dependences<'a>,
    slice: Slice,
    cycles: Vec<Cycle>,
    rates: Rates,
    placement: Placement,
    dispatch: Vec<Dispatch>,
}

impl Deps {
    pub(super) fn execute(self) -> Result<Report, Failure> {
        let assembly = self.read()?;
        let analysis = self.analyse(&assembly)?;
        let mut json = analysis.document();
        json["notices"] = tell_notices(&assembly.notices).into();
        let text = match self.dot {
            true => {
                let Analysis { graph, slice, rates, placement, .. } = &analysis;
                let dot = graph.dot(slice, rates, placement).to_string();
                json["dot"] = dot.as_str().into();
                dot
            }
            false => analysis.text(),
        };
        Ok(Report::new(Status::Success, text, json))
    }

    fn read(&self) -> Result<Assembly, Diagnostic> {
        let Design { file, set } = &self.design;
        let source = design::open(file)?;
        // To tell the format takes another pass over the file, which a good one is spared.
        Assembly::read(&source, set).map_err(|fault| match Format::of(&source) {
            None | Some(Format::Assembly) => fault,
            Some(_) => Diagnostic::new(format!("`{file}` is a model, but not an assembly")).help(
                "an assembly has `[component_types]` and `[instances]`; try `model check` on this",
            ),
        })
    }

    fn analyse<'a>(&'a self, assembly: &'a Assembly) -> Result<Analysis<'a>, Diagnostic> {
        // Threads and locations are settled before a system starts, so they must suit every mode.
        let mut graph = Dependences::new(assembly);
        let rates = graph.rates();
        let placement = graph.placement(&rates);
        let dispatch = graph.dispatch(&rates, &placement);

        if !self.mode.is_empty() {
            let mut modes = Modes::default();
            for mode in &self.mode {
                modes.hold(assembly, mode).map_err(in_argument("--mode", mode))?;
            }
            graph = Dependences::in_modes(assembly, &modes);
        }
        let mut slice = graph.whole();
        for names in &self.forward {
            slice = slice & graph.forward(&ports(assembly, "--forward", names)?);
        }
        for names in &self.backward {
            slice = slice & graph.backward(&ports(assembly, "--backward", names)?);
        }
        let mut cycles = graph.cycles();
        cycles.retain(|cycle| cycle.ports.iter().any(|&port| slice.contains(port)));
        Ok(Analysis { asked: self, assembly, graph, slice, cycles, rates, placement, dispatch })
    }
}

/// The ports of the comma-separated `names`.
fn ports(assembly: &Assembly, flag: &str, names: &str) -> Result<Vec<PortId>, Diagnostic> {
    let mut ports = Vec::new();
    for name in names.split(',').map(str::trim) {
        ports.extend(assembly.find_ports(name).map_err(in_argument(flag, name))?);
    }
    Ok(ports)
}

fn in_argument(flag: &str, text: &str) -> impl FnOnce(Diagnostic) -> Diagnostic {
    move |fault| fault.at(&Source::new(flag, text), 0..text.len())
}

/// Each of these gives only what is in the slice.
impl Analysis<'_> {
    fn is_sliced(&self) -> bool {
        !(self.asked.forward.is_empty() && self.asked.backward.is_empty())
    }

    fn ports_of(&self, instance: usize) -> impl Iterator<Item = PortId> {
        self.assembly.ports_of(instance).filter(|&port| self.slice.contains(port))
    }

    fn has(&self, instance: usize) -> bool {
        !self.is_sliced() || self.ports_of(instance).next().is_some()
    }

    fn instances(&self) -> impl Iterator<Item = usize> {
        (0..self.assembly.instances.len()).filter(|&instance| self.has(instance))
    }

    fn arcs(&self) -> impl Iterator<Item = Arc> {
        self.graph.arcs().filter(|arc| self.slice.contains(arc.from) && self.slice.contains(arc.to))
    }

    fn subscriptions(&self) -> impl Iterator<Item = (usize, &Subscription)> {
        self.assembly.subscriptions.iter().enumerate().filter(|(_, subscription)| {
            let mut sources = subscription.sources().into_iter();
            let is_timer = subscription.origin == Origin::Timer;
            self.slice.contains(subscription.sink)
                && (is_timer || sources.any(|source| self.slice.contains(source)))
        })
    }

    fn unconnected(&self) -> Vec<String> {
        let ports = self.graph.unconnected().into_iter().filter(|&port| self.slice.contains(port));
        ports.map(|port| self.assembly.port_name(port)).collect()
    }
}

/// The names of things.
impl Analysis<'_> {
    /// The instances that have no port in the slice.
    fn left_out(&self) -> Vec<&str> {
        let instances = (0..self.assembly.instances.len()).filter(|&instance| !self.has(instance));
        instances.map(|instance| self.assembly.instance_name(instance)).collect()
    }

    fn names(&self, ports: &[PortId]) -> Vec<String> {
        ports.iter().map(|&port| self.assembly.port_name(port)).collect()
    }

    fn location(&self, instance: usize) -> &str {
        &self.placement.locations[self.placement.of_instance[instance]]
    }

    /// What it listens to, unless that is a timer.
    fn source(&self, subscription: &Subscription) -> Option<String> {
        match &subscription.origin {
            Origin::Timer => None,
            Origin::Events(events) => Some(self.assembly.correlation_text(events)),
        }
    }

    fn mode(&self, arc: &Arc) -> Option<String> {
        Some(self.assembly.type_of(arc.from.instance).mode_name(arc.when?))
    }
}
