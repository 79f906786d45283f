//! OpenDSS scripts. A script is run command by command, as the order of its words matters, and the
//! model is the circuit that stands at its end. Whatever could change the power flow is either
//! understood or refused.
//!
//! `docs/reference/opendss-properties.md` lists the properties of each class. These rules of order
//! are OpenDSS's:
//!
//! - `kw` after `kvar` keeps the power factor, and `pf` after `kvar` has no effect. `xfkva` goes by
//!   the power factor that the load had before.
//! - An impedance clears a line's `units`. `switch` sets its length to 0.001, and its impedance
//!   to 1 + j1 for each unit of length.
//! - `nphases` drops a line code's matrices, and `windings` resets a transformer's windings.
//! - `tapnum` moves the winding that has been named by then.
//! - `kwhrated` fills a battery. `kwrated` without `kva` leaves its limits on vars at 25 kvar.
//! - An `invcontrol` with no list governs the inverters defined so far, or all if there are none.
//! - `like` does not copy the units of a line or a line code, a transformer's `%imag`,
//!   `ppm_antifloat` and `leadlag`, or a PV system's `%pmpp`, `kvar` and priorities.
//! - `solve` moves taps and switches capacitors, and later commands keep them so.
//!
//! These forms are refused, because OpenDSS drops or misreads them without a word:
//!
//! - A decimal comma, matrices after sequence values, and `~` after `batchedit`.
//! - `like` of a line code with matrices, of a line with a geometry or its own sequence values, or
//!   of a three-phase delta load or PV system.
//! - An inverter with `model=2` on one phase in delta, or with a `pf` that can pass the lower of
//!   two different limits on its vars.
//! - An `invcontrol` with both `mode` and `combimode`, and volt-watt on an inverter that has both
//!   `kvar` and `pfpriority`.
//! - A battery that starts charging under `dispmode=follow`.
//! - An `xfmrcode` with no reactance, a delta reactor that is given by `z1` or by matrices, a
//!   one-phase delta generator of model 2 or 5, and `ptphase` beside a regulator's `bus`.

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

pub use self::circuit::OPENDSS_CLASSES;
pub use self::class::OpenDssClass;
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
