//! What each column of a table holds.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::Name;

use super::numbers::{Numeral, Unit};
use super::options::Choices;
use super::rvtools;
use super::sheet::{Cell, Row, letters};
use super::tables::Table;
use super::vocabulary::{self, Kind, Role, identifier, key, split_unit};
use crate::Error;
use crate::error::Diagnostic;
use crate::foreign::{NoteKind, Notes};

pub(super) struct Column {
    pub index: u32,
    pub header: Name,
    pub role: Role,
    /// What it is called as a label.
    pub label: Name,
    /// That of its numbers, unless a cell has its own.
    pub unit: Option<Unit>,
}

impl Column {
    fn new(cell: &Cell, table: &Table, choices: &Choices) -> Self {
        let (kind, header) = (table.kind, cell.text.split_whitespace().join(" "));
        let (stem, mut unit) = split_unit(&header);
        let (mut role, mut label) = (Role::of_header(&header), identifier(&header));
        let mut fallback = if kind == Kind::Hosts && !label.is_empty() { Role::Label } else { Role::Ignored };
        if table.is_rvtools {
            (role, label, fallback) = (rvtools::role(kind, stem), rvtools::label(stem), Role::Ignored);
        }
        let chosen = choices.role(kind, &key(&header)).or_else(|| choices.role(kind, &key(stem)));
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
        Self { index: cell.column, header: header.into(), role, label, unit }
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
        self.refuse_twins(header)?;
        let naming = self.naming_role();
        if self.column(&naming).is_some() {
            return Ok(());
        }
        let first = &self.columns[0];
        let is_free = matches!(first.role, Role::Label | Role::Ignored);
        let cells = || self.sheet.rows.iter().filter_map(|row| row.get(first.index));
        let has_names =
            cells().map(|cell| &cell.text).all_unique() && cells().all(|it| !Numeral::new(&it.text).is_number());
        if !is_free || !has_names || choices.role(self.kind, &key(&first.header)).is_some() {
            let mistake = self.sheet.mistake(header.number, format!("no column is known to hold {naming}'s name"));
            return Err(mistake.help("say which does, with --column HEADER=name").into());
        }
        let message = "a first column holds the names, unless --column HEADER=name says otherwise";
        notes.about(NoteKind::Assumed, message, format_args!("`{}` in {}", first.header, self.sheet.title()));
        self.columns[0].role = naming;
        Ok(())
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

    /// Tells how each column was read.
    pub fn describe(&self, notes: &mut Notes) {
        let (title, kind) = (self.sheet.title(), self.kind);
        let origin = if self.is_rvtools { ", from RVTools" } else { "" };
        notes.add(NoteKind::Info, format!("{} lists {kind}{origin}", self.sheet));
        for column @ Column { header, role, .. } in &self.columns {
            let unit = column.unit.map_or_else(String::new, |unit| format!(", in {unit}"));
            match role {
                Role::Ignored => notes.about(NoteKind::LeftOut, format!("columns of {title} that are ignored"), header),
                Role::Label => notes.add(NoteKind::Info, format!("{title}: `{header}` is the label {}", column.label)),
                _ => notes.add(NoteKind::Info, format!("{title}: `{header}` is {role}{unit}")),
            }
            if let Some(meaning) = self.overlooked_meaning(column) {
                let flag = format!("--column {}={meaning}", self.address(column));
                notes.add(
                    NoteKind::Warning,
                    format!("{title}: `{header}` is not read as {meaning}, unless you pass {flag}"),
                );
            }
        }
    }

    /// What a column that has no effect seems to hold, if no other column holds that.
    fn overlooked_meaning(&self, column: &Column) -> Option<&'static str> {
        if self.is_rvtools || !matches!(column.role, Role::Label | Role::Ignored) {
            return None;
        }
        let mut texts = self.sheet.rows.iter().filter_map(|row| row.get(column.index)).map(|cell| &cell.text);
        let is_closed = |text: &Name| vocabulary::host_state(text).is_some_and(|state| !state.is_open());
        let meaning = match (vocabulary::resource_in(&column.header), self.kind) {
            (Some(resource), _) => texts.any(|text| Numeral::new(text).is_number()).then_some(resource),
            (None, Kind::Hosts) => texts.any(is_closed).then_some("state"),
            (None, Kind::Replicas) => {
                texts.any(|it| vocabulary::is_running(it) == Some(false)).then_some("power_state")
            }
        };
        meaning.filter(|meaning| Role::named(meaning).is_some_and(|role| self.column(&role).is_none()))
    }
}
