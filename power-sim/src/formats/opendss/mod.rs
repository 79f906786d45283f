//! OpenDSS scripts. A script is run command by command, as the order of its words matters, and the
//! model is the circuit that stands at its end. Whatever could change the power flow is either
//! understood or refused.

mod capacitor;
mod circuit;
mod class;
mod files;
mod generator;
mod inv_control;
mod inverter;
mod line;
mod load;
mod options;
mod protection;
mod pv_system;
mod reactor;
mod regulator;
mod script;
mod shape;
mod source;
mod storage;
mod transformer;
mod value;
mod variables;
mod wires;
mod xy_curve;

use std::path::Path;

use gridwitness_sim_core::InputFiles;

use super::Read;
use crate::feeder::Model;

/// Runs the script at `path`. Whether its elements form a feeder is seen when it is prepared.
pub(super) fn read(path: &Path, files: &InputFiles) -> Read<Model> {
    script::Script::read(path, files)
}

/// Whether `name` is one of the blank-separated `names`.
fn is_among(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|known| known == name)
}

/// The position and full form of a name among the blank-separated `names`. As in OpenDSS, a
/// shortened name stands for the first that starts with it.
fn expand(written: &str, names: &'static str) -> Option<(usize, &'static str)> {
    let mut shortened = None;
    for (position, name) in names.split_ascii_whitespace().enumerate() {
        if name.get(..written.len()).is_some_and(|start| start.eq_ignore_ascii_case(written)) {
            if name.len() == written.len() {
                return Some((position, name));
            }
            shortened.get_or_insert((position, name));
        }
    }
    shortened.filter(|_| !written.is_empty())
}
