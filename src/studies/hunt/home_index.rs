//! The homes of the hunted scenario, and what they are called when only some of them are kept.

use gridwitness_power_sim::HomeGroup;
use gridwitness_sim_core::table::Table;
use gridwitness_sim_core::{Diagnostic, HostId, HostRange, Hosts};

use super::case::Case;
use crate::scenario::Scenario;

pub(super) struct HomeIndex {
    /// The homes alone, with no server.
    pub(super) hosts: Hosts,
    pub(super) groups: Vec<Group>,
}

pub(super) struct Group {
    pub(super) name: String,
    pub(super) homes: HostRange,
    pub(super) table: Option<Table>,
    /// Whether its table names its homes. Those of any other group are numbered by position.
    is_named: bool,
}

impl HomeIndex {
    /// Reads the tables of a scenario that has been seen to run.
    pub(super) fn read<S>(scenario: &Scenario<S>) -> Result<Self, Diagnostic> {
        let keys = schemars::schema_for!(HomeGroup);
        let keys = keys.as_value()["properties"].as_object().into_iter().flatten();
        let columns = Vec::from_iter(keys.map(|(key, _)| key.as_str()).chain(["name"]));
        let mut home_index = Self { hosts: Hosts::default(), groups: Vec::new() };
        for (name, group) in &scenario.common.homes {
            let read =
                |path: &_| Table::read(&scenario.read(&["homes", name, "table"], path)?, &columns);
            let table = group.table.as_deref().map(read).transpose()?;
            let names = table.as_ref().map(names).transpose()?.flatten();
            let count = table.as_ref().map(|table| table.rows().len() as u32).or(group.count);
            let homes = match &names {
                Some(names) => home_index.hosts.add_list(name, names),
                None => home_index.hosts.add_group(name, count.unwrap_or(HomeGroup::DEFAULT_COUNT)),
            };
            home_index.groups.push(Group {
                name: name.clone(),
                homes,
                table,
                is_named: names.is_some(),
            });
        }
        Ok(home_index)
    }

    /// About `count` homes: each group's share, at least one of each, and every home in `named`.
    pub(super) fn sample<'a>(
        &self,
        count: usize,
        named: impl Iterator<Item = &'a String>,
    ) -> Vec<HostId> {
        let mut homes = Vec::from_iter(named.filter_map(|name| self.hosts.find(name)));
        for Group { homes: all, table, .. } in self.groups.iter().filter(|g| !g.homes.is_empty()) {
            let share = (all.len() * count / self.hosts.all().len()).clamp(1, all.len());
            // A table may be sorted, so its rows are taken from all over it.
            let span = if table.is_some() { all.len() } else { share };
            homes.extend((0..share).map(|nth| HostId(all.first().0 + (nth * span / share) as u32)));
        }
        homes.sort();
        homes.dedup();
        homes
    }

    /// What `case` calls the home or group that the scenario calls `name`, unless it has none of
    /// it. Any other name stays as it is.
    pub(super) fn rename(&self, case: &Case, name: &str) -> Option<String> {
        match (self.hosts.find(name), self.hosts.select(name)) {
            (Some(home), _) => self.name(case, home),
            (None, Some(group)) if case.homes_among(group).is_empty() => None,
            _ => Some(name.to_owned()),
        }
    }

    /// What `case` calls `home`, if it has it.
    pub(super) fn name(&self, case: &Case, home: HostId) -> Option<String> {
        let group = self.groups.iter().find(|group| group.homes.contains(home))?;
        let position = case.homes_among(group.homes).binary_search(&home).ok()?;
        Some(match group.is_named || (case.keeps_names && group.table.is_none()) {
            true => self.hosts.name(home).to_string(),
            false => format!("{}-{position}", group.name),
        })
    }

    /// The table that lists the homes of `group` in `case`, if the scenario's own will not do.
    pub(super) fn table(&self, case: &Case, group: &Group) -> Option<String> {
        let kept = case.homes_among(group.homes);
        let Some(table) = &group.table else {
            let quoted = |&home| self.hosts.name(home).to_string().replace('"', "\"\"");
            let rows = kept.iter().map(|home| format!("\"{}\"\n", quoted(home)));
            return case.keeps_names.then(|| "name\n".to_owned() + &rows.collect::<String>());
        };
        let rows = kept.iter().map(|home| table.row(home.index() - group.homes.first().index()));
        let lines =
            [table.header()].into_iter().chain(rows).map(|row| row.line().to_owned() + "\n");
        (kept.len() < group.homes.len()).then(|| lines.collect())
    }
}

fn names(table: &Table) -> Result<Option<Vec<String>>, Diagnostic> {
    let column = table.find_with("name", |_| false)?;
    Ok(column.map(|name| table.rows().map(|row| row.cell(name.index).text().into()).collect()))
}
