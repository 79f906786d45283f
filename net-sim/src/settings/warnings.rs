//! Settings that have no effect. They are no errors, since `--set` often turns their feature off.

use gridwitness_sim_core::Duration;

use super::{NetworkSettings, Retransmit, Transport};

impl NetworkSettings {
    /// A warning for each setting that does nothing, or much less than it seems to.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.masked_presets().map(|table| {
            format!(
                "`network.{table}.preset` loses to the `rate`, `delay` and `jitter` in the same \
                 table; remove them, or replace the whole table"
            )
        }));
        warnings.extend(self.idle_windows().map(|table| {
            format!("`network.{table}.contention_window` does nothing without `homes_per_cell`")
        }));
        if self.transport != Transport::Reliable && self.retransmit != Retransmit::default() {
            let warning = "`network.retransmit` does nothing unless `transport` is \"reliable\"";
            warnings.push(warning.to_owned());
        }
        warnings
    }

    fn masked_presets(&self) -> impl Iterator<Item = String> {
        let tree = [("access", self.access), ("backhaul", self.backhaul), ("core", self.core)];
        let tree = tree.into_iter().filter(|(_, link)| link.masked_preset.is_some());
        let attached =
            self.attach.iter().filter(|(_, table)| table.or(self.access).masked_preset.is_some());
        let named =
            self.links.iter().filter(|(_, table)| table.or(self.backhaul).masked_preset.is_some());
        tree.map(|(name, _)| name.to_owned())
            .chain(attached.map(|(name, _)| format!("attach.{name}")))
            .chain(named.map(|(name, _)| format!("links.{name}")))
    }

    fn idle_windows(&self) -> impl Iterator<Item = String> {
        let is_inherited = self.attach.values().any(|table| {
            let has_cells = table.homes_per_cell.is_some_and(|homes| homes > 0);
            has_cells && table.preset.is_none() && table.contention_window.is_none()
        });
        let is_idle = self.access.contention_window > Duration::ZERO
            && self.access.homes_per_cell == 0
            && !is_inherited;
        let attached = self.attach.iter().filter(|(_, table)| {
            table.contention_window.is_some_and(|window| window > Duration::ZERO)
                && table.or(self.access).homes_per_cell == 0
        });
        let access = is_idle.then(|| "access".to_owned());
        access.into_iter().chain(attached.map(|(name, _)| format!("attach.{name}")))
    }
}
