//! From rows to workloads and their assignment.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Group, Name, Override, Partitions, Quantity, Resources, Tenant, Workload};
use trimtab_format::Error;

use super::amounts::is_always_used;
use super::columns::Column;
use super::hosts::{Contact, Hosts};
use super::sheet::Row;
use super::tables::Table;
use super::vocabulary::{Role, is_running, key};
use super::{ImportOptions, note, rvtools};
use crate::common::{Imported, Notes};

/// A workload, while its rows are being read.
struct Draft<'a> {
    workload: Workload,
    table: &'a Table,
    first_row: u32,
    partitions: BTreeMap<Name, Partition>,
}

#[derive(Default)]
struct Partition {
    hosts: BTreeSet<Name>,
    rows: u32,
    /// How many replicas a column asks for.
    wanted: Option<u32>,
    resources: Resources,
    is_pinned: bool,
    is_running: bool,
}

pub(super) fn read<'a>(
    tables: impl Iterator<Item = &'a Table> + Clone,
    hosts: &mut Hosts,
    options: &ImportOptions,
    Imported { cluster, notes }: &mut Imported,
) -> Result<(), Error> {
    let (mut drafts, mut by_name) = (Vec::<Draft>::new(), FxHashMap::<Name, usize>::default());
    let columns = tables.clone().flat_map(|table| table.columns.iter().map(move |column| (table, column)));
    // A column that is empty from top to bottom says nothing, unless the hosts have that resource.
    let measured = columns.filter_map(|(table, column)| {
        column.resource().filter(|it| is_always_used(it) && (table.texts(column).next().is_some() || hosts.have(it)))
    });
    let measured = measured.unique().collect_vec();
    for (table, row) in tables.flat_map(|table| table.sheet.rows.iter().map(move |row| (table, row))) {
        let (name, column) = table.own_name(row)?;
        let mut name = namespace(table, row)?.map_or_else(|| name.clone(), |space| format!("{space}/{name}").into());
        if let Some(first) = by_name.get(&name).map(|&index| &drafts[index]) {
            if !std::ptr::eq(first.table, table) {
                let message = format!("`{name}` is also in {}, row {}", first.table.sheet, first.first_row);
                let help = "keep a workload in one table, or name the table to read with --replicas";
                return Err(table.mistake(row, column, message).help(help).into());
            } else if table.is_rvtools {
                name = format!("{name} (row {})", row.number).into();
                notes.about(note::duplicate_vm_name(), &name);
            }
        }
        let index = *by_name.entry(name).or_insert_with_key(|name| {
            let workload = Workload::new(name);
            drafts.push(Draft { workload, table, first_row: row.number, partitions: BTreeMap::new() });
            drafts.len() - 1
        });
        drafts[index].read_labels(row)?;
        drafts[index].read_rules(row)?;
        drafts[index].read_replica(row, hosts, notes)?;
    }

    drafts.sort_by(|a, b| a.workload.name.cmp(&b.workload.name));
    drafts.iter_mut().for_each(|draft| draft.hold_unknown_sizes(&measured, hosts, notes));
    for Draft { mut workload, partitions, .. } in drafts {
        workload.shared_storage = options.shared_storage;
        shape(&mut workload, &partitions);
        for (name, partition) in partitions.into_iter().filter(|(_, partition)| !partition.hosts.is_empty()) {
            cluster.assignment.set(&workload.name, name, partition.hosts);
        }
        cluster.workloads.push(workload);
    }
    cluster.tenants = cluster.workloads.iter().flat_map(|it| &it.tenant).unique().map(Tenant::new).collect();
    cluster.groups = cluster.workloads.iter().flat_map(|it| &it.groups).unique().map(Group::new).collect();
    for group in &cluster.groups {
        notes.about(note::group_on_distinct_hosts(), &group.name);
    }
    Ok(())
}

/// A namespace that the user has made the tenant still tells workloads apart.
fn namespace<'a>(table: &Table, row: &'a Row) -> Result<Option<&'a Name>, Error> {
    let as_tenant = || table.column(&Role::Tenant).filter(|column| column.label == "namespace");
    table.column(&Role::Namespace).or_else(as_tenant).map_or(Ok(None), |column| table.name(row, column))
}

impl Draft<'_> {
    /// A workload has the values of all its rows.
    fn read_labels(&mut self, row: &Row) -> Result<(), Error> {
        let Self { workload, table, .. } = self;
        for column in &table.columns {
            let label = match column.role {
                Role::Label => column.label.clone(),
                Role::Namespace => "namespace".into(),
                Role::Workload if table.is_rvtools => "name".into(),
                _ => continue,
            };
            let one = || Ok(Vec::from_iter(table.cell(row, column)?.map(|cell| cell.text.clone())));
            for value in if label == "tags" { table.list(row, column) } else { one() }? {
                let values = workload.labels.entry(label.clone()).or_default();
                if let Err(place) = values.binary_search(&value) {
                    values.insert(place, value);
                }
            }
        }
        Ok(())
    }

    /// What belongs to the whole workload. One of its rows is enough to say it, and no two may differ.
    fn read_rules(&mut self, row: &Row) -> Result<(), Error> {
        fn agrees<T: Default + PartialEq>(field: &mut T, value: T) -> bool {
            if *field == T::default() {
                *field = value;
                return true;
            }
            *field == value
        }
        let Self { workload, table, .. } = self;
        for column in &table.columns {
            let is_rule = matches!(column.role, Role::Tenant | Role::Group | Role::Tolerate | Role::Require);
            let Some(cell) = (if is_rule { table.cell(row, column)? } else { None }) else { continue };
            let is_agreed = match column.role {
                Role::Tenant => agrees(&mut workload.tenant, Some(cell.text.clone())),
                Role::Group => agrees(&mut workload.groups, table.list(row, column)?),
                Role::Tolerate => agrees(&mut workload.tolerate, table.list(row, column)?),
                _ => agrees(workload.require.entry(column.label.clone()).or_default(), vec![cell.text.clone()]),
            };
            if !is_agreed {
                let message = format!("{cell} differs from what an earlier row of `{}` says", workload.name);
                let help = "make its rows agree; if these are two workloads, rename one";
                return Err(table.mistake(row, column, message).help(help).into());
            }
        }
        Ok(())
    }

    fn read_replica(&mut self, row: &Row, hosts: &mut Hosts, notes: &mut Notes) -> Result<(), Error> {
        let (table, name) = (self.table, &self.workload.name);
        let named = table.column(&Role::Partition).map(|column| table.name(row, column)).transpose()?.flatten();
        let partition = self.partitions.entry(named.map_or_else(|| "0".into(), Name::clone)).or_default();
        partition.rows += 1;
        if partition.rows > 1 && named.is_none() {
            notes.about(note::rows_as_replicas(), name);
        }
        let mut is_on = true;
        for column in &table.columns {
            match column.role {
                Role::Host => partition.place(hosts.find(table, row, column, notes)?, name, table, row, column)?,
                Role::Pinned => partition.is_pinned |= table.flag(row, column)?,
                Role::Power => is_on = table.word(row, column, "poweredOn or poweredOff", is_running)? != Some(false),
                Role::Replicas => partition.wanted = partition.wanted.max(count(table, row, column)?),
                Role::Tie(reason) if table.cell(row, column)?.is_some_and(|cell| rvtools::is_tied(&cell.text)) => {
                    notes.about(note::pinned_replica(reason), name);
                    partition.is_pinned = true;
                }
                _ => {}
            }
        }
        if let Some(connection) = table.filled(row, &Role::Connection).map(|cell| key(&cell.text)) {
            let contact = match connection.as_str() {
                "connected" => Some(Contact::Kept),
                "disconnected" | "notresponding" => Some(Contact::Lost),
                _ => None,
            };
            partition.hosts.iter().zip(contact).for_each(|(host, contact)| hosts.hear_of(host, contact));
            if contact != Some(Contact::Kept) {
                notes.about(note::disconnected_vm(), name);
                partition.is_pinned = true;
            }
        }
        partition.is_running |= is_on;
        if !is_on {
            notes.about(note::powered_off(), name);
            return Ok(());
        }
        let resources = table.resources(row, name, notes)?;
        for (resource, amount) in resources.iter() {
            let earlier = partition.resources.get(resource).unwrap_or(amount);
            if earlier != amount {
                notes.about(note::uneven_replica_sizes(), name);
            }
            partition.resources.set(resource, amount.max(earlier));
        }
        Ok(())
    }

    /// What is of unknown size neither moves nor is placed, and its host takes no more.
    fn hold_unknown_sizes(&mut self, measured: &[&Name], hosts: &mut Hosts, notes: &mut Notes) {
        let Self { workload, table, partitions, .. } = self;
        let measured =
            measured.iter().filter(|resource| table.column(&Role::Resource(Name::clone(resource))).is_some());
        for partition in partitions.values_mut().filter(|partition| partition.is_running) {
            let is_all_zero = table.is_rvtools && partition.resources.iter().all(|(_, it)| it == Quantity::ZERO);
            let unknown = measured.clone().find(|resource| partition.resources.get(resource).is_none());
            let Some(unknown) = unknown.map(|it| it.as_str()).or(is_all_zero.then_some("size")) else { continue };
            if partition.hosts.is_empty() {
                workload.blocked = Some(format!("the table doesn't give its {unknown}"));
                notes.about(note::unsized_unplaced(unknown), &workload.name);
            } else {
                partition.is_pinned = true;
                notes.about(note::unsized_running(unknown), &workload.name);
                partition.hosts.iter().for_each(|host| hosts.cordon(host, notes));
            }
        }
    }
}

impl Partition {
    fn place(
        &mut self,
        host: Option<Name>,
        name: &Name,
        table: &Table,
        row: &Row,
        column: &Column,
    ) -> Result<(), Error> {
        if let Some(host) = host.as_ref().filter(|host| self.hosts.contains(*host)) {
            let message = format!("`{name}` is on `{host}` in an earlier row too, and replicas never share a host");
            let help = "delete the repeated row, or tell the rows apart in a column called Partition";
            return Err(table.mistake(row, column, message).help(help).into());
        }
        self.hosts.extend(host);
        Ok(())
    }

    fn replicas(&self) -> u32 {
        self.wanted.unwrap_or(self.rows)
    }
}

/// Never 0, with which a plan would delete the workload.
fn count(table: &Table, row: &Row, column: &Column) -> Result<Option<u32>, Error> {
    let parse = |text: &str| text.strip_suffix(".0").unwrap_or(text).parse().ok().filter(|&count| count > 0);
    table.word(row, column, "a whole number from 1 up", parse)
}

/// The workload is like its first partition, and the others say how they differ.
fn shape(workload: &mut Workload, partitions: &BTreeMap<Name, Partition>) {
    let Some(first) = partitions.values().next() else { return };
    let numbered = Partitions::Count(partitions.len() as u64);
    let is_numbered = numbered.names().all(|name| partitions.contains_key(&name));
    workload.partitions = if is_numbered { numbered } else { Partitions::Named(partitions.keys().cloned().collect()) };
    workload.replicas = first.replicas();
    workload.pinned = partitions.values().all(|partition| partition.is_pinned);
    workload.resources = first.resources.iter().filter(|&(_, amount)| amount != Quantity::ZERO).collect();
    for (name, partition) in partitions {
        let amount = |resources: &Resources, resource: &Name| resources.get(resource).unwrap_or_default();
        let resources = partition.resources.iter().chain(first.resources.iter()).map(|(resource, _)| resource);
        let differing = resources.filter(|it| amount(&partition.resources, it) != amount(&first.resources, it));
        let mut own = Override::default();
        own.resources = differing.map(|resource| (resource, amount(&partition.resources, resource))).collect();
        own.replicas = Some(partition.replicas()).filter(|&count| count != workload.replicas);
        own.pinned = (partition.is_pinned && !workload.pinned).then_some(true);
        if own != Override::default() {
            workload.overrides.insert(name.clone(), own);
        }
    }
}
