//! Tells how the tables were read, and what in them seems to matter but has no effect.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::Name;

use super::columns::Column;
use super::numbers::Numeral;
use super::tables::{HostNames, Table};
use super::vocabulary::{self, Kind, Role, key};
use super::{ImportOptions, note};
use crate::common::{Imported, Notes};

impl Table {
    pub fn describe(&self, hosts: &HostNames, notes: &mut Notes) {
        let (title, kind) = (self.sheet.title(), self.kind);
        let origin = if self.is_rvtools { ", from RVTools" } else { "" };
        notes.add(note::table_kind(&self.sheet, kind, origin));
        for column @ Column { header, role, .. } in &self.columns {
            let unit = column.unit.map_or_else(String::new, |unit| format!(", in {unit}"));
            match role {
                Role::Ignored => notes.about(note::ignored_column(title), header),
                Role::Label => notes.add(note::label_column(title, header, &column.label)),
                _ => notes.add(note::column_role(title, header, role, &unit)),
            }
            if let Some(meaning) = self.overlooked_meaning(column, hosts) {
                let flag = format!("--column {}={meaning}", self.address(column));
                notes.add(note::unread_column(title, header, meaning, &flag));
            }
        }
    }

    /// What a column that has no effect seems to hold, if no other column holds that.
    fn overlooked_meaning(&self, column: &Column, hosts: &HostNames) -> Option<&'static str> {
        if self.is_rvtools || column.is_chosen || !matches!(column.role, Role::Label | Role::Ignored) {
            return None;
        }
        let any = |test: &dyn Fn(&Name) -> bool| self.texts(column).any(test);
        let is_amount = |text: &Name| Numeral::new(text).is_number() && !key(text).ends_with("hz");
        let is_closed = |text: &Name| vocabulary::host_state(text).is_some_and(|state| !state.is_open());
        let is_maintenance = key(&column.header).contains("maint");
        let meaning = match (vocabulary::resource_in(&column.header), self.kind) {
            (Some(resource), _) if any(&is_amount) => resource,
            (_, Kind::Hosts) if is_maintenance && any(&|it| vocabulary::flag(it) == Some(true)) => "maintenance",
            (_, Kind::Hosts) if any(&is_closed) => "state",
            (_, Kind::Replicas) if any(&|it| hosts.contains(it) || hosts.contains(&*it.to_lowercase())) => "host",
            (_, Kind::Replicas) if any(&|it| vocabulary::is_running(it) == Some(false)) => "power_state",
            _ => return None,
        };
        Role::named(meaning).filter(|role| role.may_repeat() || self.column(role).is_none()).map(|_| meaning)
    }
}

pub(super) fn warn_of_tables(tables: &[Table], options: &ImportOptions, Imported { cluster, notes }: &mut Imported) {
    let of_hosts = tables.iter().filter(|table| table.kind == Kind::Hosts).collect_vec();
    if of_hosts.len() > 1 && options.host_tables.is_empty() {
        of_hosts.iter().for_each(|table| notes.about(note::several_host_tables(), table.sheet.title()));
    }
    if cluster.workloads.is_empty() {
        notes.add(note::no_workloads());
    } else if cluster.hosts.is_empty() {
        notes.add(note::no_hosts());
    }
    warn_of_ignored_labels(tables, notes);
}

/// What both tables have is likely a rule, as `Cluster` is, or a resource, as `GPU` is.
fn warn_of_ignored_labels(tables: &[Table], notes: &mut Notes) {
    let columns = |kind, role: Role| {
        let tables = tables.iter().filter(move |table| table.kind == kind && !table.is_rvtools);
        let columns = tables.flat_map(|table| table.columns.iter().map(move |column| (table, column)));
        columns.filter(move |(_, column)| column.role == role)
    };
    let singular = |column: &Column| column.label.strip_suffix('s').unwrap_or(&column.label).to_owned();
    let labels: FxHashMap<_, _> = columns(Kind::Hosts, Role::Label).map(|(_, it)| (singular(it), it)).collect();
    let idle = columns(Kind::Replicas, Role::Label).filter(|(_, column)| !column.is_chosen);
    for (table, column) in columns(Kind::Replicas, Role::Ignored).chain(idle) {
        let (header, name) = (&column.header, singular(column));
        let flags = match labels.get(&name) {
            None => continue,
            Some(twin) if twin.label == column.label => {
                format!("--column {}=require or --resource '{header}'", table.address(column))
            }
            Some(twin) => format!("--resource '{}={name}' --resource '{header}={name}'", twin.header),
        };
        notes.add(note::shared_column(header, &flags));
    }
}
