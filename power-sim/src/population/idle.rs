//! Heating settings that no equipment uses. They are no errors, since `--set` often changes `heating`.

use super::Cells;
use crate::group::{Columns, cell};
use crate::{HeatingSystem, HomeGroup};

/// The systems that use a setting, and what to call them.
type Users = (&'static [HeatingSystem], &'static str);

const ANY: Users =
    (&[HeatingSystem::HeatPump, HeatingSystem::Resistance, HeatingSystem::Gas], "`heating`");
const HEAT_PUMP: Users = (&[HeatingSystem::HeatPump], "`heating = \"heat_pump\"`");

/// A warning for each key of the group `name` that none of its homes uses, and for each column
/// with a value for a home that does not use it.
pub(super) fn heating(name: &str, group: &HomeGroup, columns: &Columns) -> Vec<String> {
    macro_rules! setting {
        ($key:ident, $users:expr) => {
            (
                stringify!($key),
                group.$key != HomeGroup::default().$key,
                filled(&columns.$key),
                $users,
            )
        };
    }
    let system = |row| cell(&columns.heating, row).unwrap_or(group.heating);
    let rows = columns.heating.as_ref().map_or(1, Vec::len);
    let mut warnings = Vec::new();
    for (key, is_set, filled, (users, needed)) in [
        setting!(heating_capacity, ANY),
        setting!(heating_design_temperature, ANY),
        setting!(heating_cop, HEAT_PUMP),
        setting!(auxiliary_capacity, HEAT_PUMP),
        setting!(auxiliary_deadband, HEAT_PUMP),
    ] {
        let ignores = |row| !users.contains(&system(row));
        if is_set && (0..rows).all(ignores) {
            warnings.push(format!("`homes.{name}.{key}` does nothing without {needed}"));
        }
        let idle = filled.into_iter().filter(|&row| ignores(row)).count();
        if idle > 0 {
            warnings.push(format!(
                "the column `{key}` of `homes.{name}.table` does nothing in {idle} of its rows, \
                 which lack {needed}"
            ));
        }
    }
    warnings
}

/// The rows that have a value.
fn filled<T>(cells: &Cells<T>) -> Vec<usize> {
    let rows = cells.iter().flatten().enumerate();
    rows.filter(|(_, cell)| cell.is_some()).map(|(row, _)| row).collect()
}
