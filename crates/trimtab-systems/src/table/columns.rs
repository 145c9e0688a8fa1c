//! What each column of a table holds.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{HostState, Name};
use trimtab_format::{Diagnostic, Error};

use super::numbers::{Numeral, Unit};
use super::options::Choices;
use super::sheet::{Cell, Row, letters};
use super::tables::Table;
use super::vocabulary::{self, Kind, Role, identifier, key, split_unit};
use super::{note, rvtools};
use crate::common::Notes;

pub(super) struct Column {
    pub index: u32,
    pub header: Name,
    pub role: Role,
    /// What it is called as a label.
    pub label: Name,
    /// That of its numbers, unless a cell has its own.
    pub unit: Option<Unit>,
    /// Whether a flag gave it its role.
    pub is_chosen: bool,
}

impl Column {
    fn new(cell: &Cell, table: &Table, choices: &Choices) -> Self {
        let (kind, header) = (table.kind, cell.text.split_whitespace().join(" "));
        let (stem, mut unit) = split_unit(&header);
        let (mut role, mut label) = (Role::of_header(&header), identifier(&header));
        let mut fallback = Role::of_unknown(kind, &label);
        if table.is_rvtools {
            // A size that states its unit can't be taken for one of RVTools' counts.
            let size = role.filter(|_| unit.is_some_and(Unit::is_bytes));
            (role, label, fallback) = (rvtools::role(kind, stem).or(size), rvtools::label(stem), Role::Ignored);
        }
        let chosen = choices.role(kind, &key(&header)).or_else(|| choices.role(kind, &key(stem)));
        let is_chosen = chosen.is_some();
        let role = match chosen.cloned().or(role).and_then(|role| role.in_table(kind)) {
            Some(Role::Resource(name)) if name.is_empty() => match Role::of_header(&header) {
                Some(known @ Role::Resource(_)) => known,
                _ => Role::Resource(identifier(stem)),
            },
            role => role.unwrap_or(fallback),
        };
        if let Role::Resource(resource) = &role {
            unit = choices.unit(kind, &key(&header)).or_else(|| {
                let stated = unit.or_else(|| choices.unit(kind, &key(resource)));
                if table.is_rvtools { rvtools::unit(resource, stated) } else { stated }
            });
        } else {
            unit = None;
        }
        Self { index: cell.column, header: header.into(), role, label, unit, is_chosen }
    }

    /// Of the columns that could have one role, that with the strongest claim has it.
    fn claim(&self, kind: Kind) -> u8 {
        match (&self.role, key(&self.header).as_str()) {
            (Role::Host, "host") => 2,
            (Role::Host, word) => (word.ends_with("host") || matches!(word, "name" | "node")).into(),
            // Beside cores, a host's CPUs are sockets.
            (Role::Resource(_), word) => (kind == Kind::Hosts && word.contains("cores")).into(),
            _ => 0,
        }
    }

    pub fn resource(&self) -> Option<&Name> {
        if let Role::Resource(name) = &self.role { Some(name) } else { None }
    }

    /// Whether a flag that has this key means this column.
    pub fn answers_to(&self, is_key: impl Fn(&str) -> bool) -> bool {
        let names = [self.header.as_str(), split_unit(&self.header).0];
        names.into_iter().chain(self.resource().map(Name::as_str)).any(|name| is_key(&key(name)))
    }
}

impl Table {
    pub fn read_header(&mut self, header: &Row, choices: &Choices, notes: &mut Notes) -> Result<(), Error> {
        self.columns = header.cells.iter().map(|cell| Column::new(cell, self, choices)).collect();
        self.settle_twins(notes);
        self.refuse_twins(header)?;
        let naming = self.naming_role();
        if self.column(&naming).is_some() {
            return Ok(());
        }
        let first = &self.columns[0];
        let is_free = matches!(first.role, Role::Label | Role::Ignored) || vocabulary::is_machine_name(&first.header);
        let cells = || self.sheet.rows.iter().filter_map(|row| row.get(first.index));
        let has_names =
            cells().map(|cell| &cell.text).all_unique() && cells().all(|it| !Numeral::new(&it.text).is_number());
        if !is_free || !has_names || first.is_chosen {
            let mistake = self.sheet.mistake(header.number, format!("no column is known to hold {naming}'s name"));
            return Err(mistake.help("say which does, with --column HEADER=name").into());
        }
        notes.about(note::first_column_as_name(), format_args!("`{}` in {}", first.header, self.sheet.title()));
        self.columns[0].role = naming;
        Ok(())
    }

    fn settle_twins(&mut self, notes: &mut Notes) {
        for role in [Role::Host, Role::Resource("cpu".into())] {
            let twins = self.columns.iter().filter(|column| column.role == role);
            let [best] = twins.max_set_by_key(|column| (column.is_chosen, column.claim(self.kind)))[..] else {
                continue;
            };
            let (index, header) = (best.index, best.header.clone());
            for other in self.columns.iter_mut().filter(|it| it.role == role && it.index != index && !it.is_chosen) {
                let message = format!("{}: `{header}` is {role}, and `{}` is not", self.sheet.title(), other.header);
                notes.add(note::guessed_column(&message));
                (other.role, other.unit) = (Role::of_unknown(self.kind, &other.label), None);
            }
        }
    }

    /// Headers such as `Status` have many meanings, so they give a host's state only if every cell fits.
    pub fn adopt_states(&mut self) {
        let adopted = |column: &Column| {
            let are_states = || self.texts(column).all(|text| vocabulary::host_state(text).is_some());
            let are_flags = || self.texts(column).all(|text| vocabulary::flag(text).is_some());
            match key(&column.header).as_str() {
                _ if self.kind != Kind::Hosts || column.is_chosen => None,
                "status" | "power" | "powerstate" if are_states() => Some(Role::State),
                "maintenance" | "maintenancemode" | "inmaintenance" | "inmaintenancemode" if are_flags() => {
                    Some(Role::Mode(HostState::Draining))
                }
                "cordoned" | "unschedulable" if are_flags() => Some(Role::Mode(HostState::Cordoned)),
                _ => None,
            }
        };
        for (index, role) in
            self.columns.iter().enumerate().filter_map(|(at, it)| Some((at, adopted(it)?))).collect_vec()
        {
            self.columns[index].role = role;
        }
    }

    fn refuse_twins(&self, header: &Row) -> Result<(), Error> {
        let mut seen = FxHashMap::default();
        for column in self.columns.iter().filter(|column| column.role != Role::Ignored) {
            let label = column.role.may_repeat().then_some(&column.label);
            if let Some(first) = seen.insert((&column.role, label), column) {
                let [one, other] = [first, column].map(|it| format!("{} ({})", letters(it.index), it.header));
                let message = format!("columns {one} and {other} would both be {}", column.role);
                let help = match key(&first.header) == key(&column.header) {
                    true => "rename or delete one of them".into(),
                    false => format!("say what one of them is, as in --column {}=ignore", self.address(column)),
                };
                return Err(self.sheet.mistake(header.number, message).help(&help).into());
            }
        }
        Ok(())
    }

    pub fn naming_role(&self) -> Role {
        if self.kind == Kind::Hosts { Role::Host } else { Role::Workload }
    }

    pub fn column(&self, role: &Role) -> Option<&Column> {
        self.columns.iter().find(|column| column.role == *role)
    }

    /// All that a column says.
    pub fn texts(&self, column: &Column) -> impl Iterator<Item = &Name> + use<'_> {
        let index = column.index;
        let cells = self.sheet.rows.iter().filter_map(move |row| row.get(index));
        cells.filter(|cell| !cell.is_placeholder()).map(|cell| &cell.text)
    }

    /// The column as a flag names it, ready for a shell.
    pub fn address(&self, column: &Column) -> String {
        let is_plain = column.header.chars().all(|it| it.is_alphanumeric() || it == '_');
        let quote = if is_plain { "" } else { "'" };
        format!("{quote}{}.{}{quote}", self.kind, column.header.replace('\'', ""))
    }

    pub fn mistake(&self, row: &Row, column: &Column, message: impl AsRef<str>) -> Diagnostic {
        let place = format!("{}, row {}, column {} ({})", self.sheet, row.number, letters(column.index), column.header);
        Diagnostic::new(format!("{place}: {}", message.as_ref()))
    }
}
