//! Finds the tables in the files: where each one's header is, and whether it lists hosts or replicas.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use trimtab_core::Name;
use trimtab_format::{Diagnostic, Error};

use super::columns::Column;
use super::numbers::Unit;
use super::options::{Choice, Choices, DecimalMark};
use super::sheet::{Cell, Row, Sheet};
use super::vocabulary::{Kind, Role, key, split_unit};
use super::workbook::Workbook;
use super::{File, delimited, note, rvtools};
use crate::common::Notes;

/// A header is among so many filled rows from the top.
pub(super) const HEADER_REACH: usize = 50;
/// Empty cells take no room, but each takes time.
const MAX_AREA: usize = 100_000_000;
const HEADER_HELP: &str = "a header names columns such as Host, VM, CPU and Memory; say what others are with \
                           --column HEADER=ROLE, as in --column Rechner=host";

pub(super) struct Table {
    /// Only its rows of data.
    pub sheet: Sheet,
    pub kind: Kind,
    pub is_rvtools: bool,
    pub columns: Vec<Column>,
    /// What the user said it is.
    pub stated_decimal: Option<DecimalMark>,
    /// What settles a number such as `1,024`.
    pub decimal: Option<DecimalMark>,
}

/// What the tables of hosts call them.
pub(super) type HostNames = FxHashSet<Name>;

/// A sheet with a header.
struct Candidate {
    sheet: Sheet,
    header: usize,
    kind: Option<Kind>,
}

pub(super) fn find(files: &[File], choices: &Choices, notes: &mut Notes) -> Result<Vec<Table>, Error> {
    let mut candidates = Vec::new();
    for file in files.iter().sorted_by_key(|file| &file.name) {
        if rvtools::is_other_tab(&file.name) {
            notes.about(note::other_rvtools_tab(), &file.name);
        } else {
            candidates.extend(candidates_in(file, choices, notes)?);
        }
    }
    refuse_unknown_tables(&candidates, choices)?;
    settle_by_elimination(&mut candidates);

    let has_both = Kind::ALL.into_iter().all(|kind| candidates.iter().any(|it| it.kind == Some(kind)));
    // The hosts' names help to read the other tables.
    candidates.sort_by_key(|candidate| candidate.kind != Some(Kind::Hosts));

    let (mut tables, mut hosts) = (Vec::new(), HostNames::default());
    for Candidate { sheet, header, kind } in candidates {
        let is_passed_over = |kind| !choices.tables(kind).is_empty() && chosen_kind(&sheet, choices) != Some(kind);
        if kind.map_or(Kind::ALL.into_iter().all(is_passed_over), is_passed_over) {
            notes.about(note::unnamed_table(), sheet.title());
            continue;
        }
        let Some(kind) = kind else {
            let mut roles = sheet.rows[header].cells.iter().filter_map(|cell| role_of(&cell.text, choices));
            if has_both && !roles.any(|role| matches!(role, Role::Host | Role::Resource(_))) {
                notes.about(note::unrecognised_table(), sheet.title());
                continue;
            }
            let help = format!("pass --hosts '{0}' or --replicas '{0}'", sheet.title());
            return Err(Diagnostic::new(format!("{sheet} could list hosts or replicas")).help(&help).into());
        };
        let table = Table::new(sheet, header, kind, &hosts, choices, notes)?;
        if let (Kind::Hosts, Some(column)) = (kind, table.column(&Role::Host)) {
            hosts.extend(table.texts(column).cloned());
        }
        tables.push(table);
    }
    if tables.is_empty() {
        return Err(Diagnostic::new("no file holds a table of hosts or replicas").help(HEADER_HELP).into());
    }
    refuse_idle(&choices.roles, &tables)?;
    refuse_idle(&choices.units, &tables)?;
    Ok(tables)
}

impl Table {
    fn new(
        mut sheet: Sheet,
        header: usize,
        kind: Kind,
        hosts: &HostNames,
        choices: &Choices,
        notes: &mut Notes,
    ) -> Result<Self, Error> {
        let is_rvtools = rvtools::kind(&sheet, &sheet.rows[header]) == Some(kind);
        let above = sheet.rows.drain(..header).collect_vec();
        let (mut header, stated_decimal) = (sheet.rows.remove(0), choices.options.decimal);
        if sheet.rows.len().saturating_mul(header.cells.len()) > MAX_AREA {
            let message = format!("{sheet} is past the limit of {MAX_AREA} for rows times columns");
            return Err(Diagnostic::new(message).help("delete the columns that aren't needed").into());
        }
        if sheet.rows.first().is_some_and(|row| is_units(row, &header)) {
            join_units(&sheet.rows.remove(0), &mut header);
        }
        let mut table = Self { sheet, kind, is_rvtools, columns: Vec::new(), stated_decimal, decimal: None };
        table.read_header(&header, choices, notes)?;
        table.keep_data(&above, &header, hosts, notes)?;
        table.settle_decimal(notes);
        table.weigh_totals(hosts, notes);
        table.adopt_states();
        table.describe(hosts, notes);
        // Notes then name their subjects in one order, however the user has sorted the sheet.
        let naming = table.column(&table.naming_role()).map_or(0, |column| column.index);
        table.sheet.rows.sort_by_cached_key(|row| row.get(naming).map(|cell| cell.text.clone()));
        Ok(table)
    }
}

/// Whether a row is the second of a header, with `GiB` below `Memory`.
fn is_units(row: &Row, header: &Row) -> bool {
    let is_resource = |cell: &Cell| matches!(Role::of_header(&cell.text), Some(Role::Resource(_)));
    let is_unit =
        |cell: &Cell| Unit::named(&key(&cell.text)).is_some() && header.get(cell.column).is_some_and(is_resource);
    row.cells.iter().all(|cell| is_unit(cell) || !cell.text.contains(char::is_alphanumeric))
}

fn join_units(row: &Row, header: &mut Row) {
    for cell in &mut header.cells {
        let unit = row.get(cell.column).and_then(|below| Unit::named(&key(&below.text)).map(|unit| (below, unit)));
        if let Some((below, _)) = unit.filter(|&(_, unit)| split_unit(&cell.text).1 != Some(unit)) {
            cell.text = format!("{} {}", cell.text, below.text).into();
        }
    }
}

fn candidates_in(file: &File, choices: &Choices, notes: &mut Notes) -> Result<Vec<Candidate>, Error> {
    let sheets = match Workbook::open(file)? {
        Some(workbook) => sheets_of(workbook, choices, notes)?,
        None => vec![delimited::read(file, choices.options.encoding.as_deref(), |sheet| header_of(sheet, choices))?],
    };
    let first_row = sheets.iter().find_map(|sheet| sheet.rows.first());
    let first_row = first_row.map(|row| row.cells.iter().take(6).join(", "));
    let mut candidates = Vec::new();
    for sheet in sheets.into_iter().filter(|sheet| !sheet.rows.is_empty()) {
        match header_of(&sheet, choices) {
            Some((header, _)) => {
                let kind = chosen_kind(&sheet, choices).or_else(|| kind_of(&sheet, &sheet.rows[header], choices));
                candidates.push(Candidate { sheet, header, kind });
            }
            None => notes.about(note::sheet_without_header(), sheet.title()),
        }
    }
    match first_row {
        _ if !candidates.is_empty() => Ok(candidates),
        None => Err(Diagnostic::new(format!("{} is empty", file.name)).into()),
        Some(row) => {
            let message = format!("{} has no header row that is known; it starts with {row}", file.name);
            Err(Diagnostic::new(message).help(HEADER_HELP).into())
        }
    }
}

fn sheets_of(mut workbook: Workbook, choices: &Choices, notes: &mut Notes) -> Result<Vec<Sheet>, Error> {
    let (names, mut sheets) = (workbook.names(), Vec::new());
    let is_rvtools = names.iter().any(|(name, _)| rvtools::tab_kind(name).is_some());
    for (name, is_hidden) in names {
        let is_chosen =
            Kind::ALL.iter().flat_map(|&kind| choices.tables(kind)).any(|it| it.eq_ignore_ascii_case(&name));
        if is_rvtools && !is_chosen && rvtools::tab_kind(&name).is_none() {
            notes.about(note::other_rvtools_tab(), name);
        } else if is_hidden && !is_chosen {
            notes.about(note::hidden_sheet(), name);
        } else {
            sheets.push(workbook.read(&name, sheets.last())?);
        }
    }
    Ok(sheets)
}

/// The index of the row that has the most headers that are known, and how many it has.
fn header_of(sheet: &Sheet, choices: &Choices) -> Option<(usize, usize)> {
    let known = |row: &Row| row.cells.iter().filter_map(|cell| role_of(&cell.text, choices)).unique().count();
    let rows = sheet.rows.iter().take(HEADER_REACH).map(|row| (known(row), row.cells.len() > 1)).enumerate();
    // A title may be a header's word too, but it stands alone.
    let (index, (known, _)) = rows.max_by_key(|&(index, fitness)| (fitness, Reverse(index)))?;
    (known > 0).then_some((index, known))
}

/// What a header means while the kind of its table is still unknown.
fn role_of(header: &str, choices: &Choices) -> Option<Role> {
    let key = key(header);
    let [as_host, as_replica] = Kind::ALL.map(|kind| choices.role(kind, &key).cloned());
    let own = || Role::of_header(header).or_else(|| rvtools::role_of_long_header(header));
    if as_host == as_replica { as_host.or_else(own) } else { own().or(as_host).or(as_replica) }
}

fn kind_of(sheet: &Sheet, header: &Row, choices: &Choices) -> Option<Kind> {
    let roles = header.cells.iter().filter_map(|cell| role_of(&cell.text, choices)).collect_vec();
    let has = |any: &[Role]| any.iter().any(|role| roles.contains(role));
    let titled = Kind::in_title(sheet.title());
    rvtools::kind(sheet, header).or(match (has(&[Role::Name]), has(&[Role::Host])) {
        _ if has(&[Role::Workload, Role::Pinned]) => Some(Kind::Replicas),
        // Hosts may have a name and a host name, and the title then says so.
        (true, true) => titled.or(Some(Kind::Replicas)),
        // A VM has a host name too, so the other table must settle it.
        (false, true) if titled == Some(Kind::Replicas) => None,
        (false, true) => Some(Kind::Hosts),
        _ if titled.is_some() => titled,
        _ if has(&[Role::Partition, Role::Replicas, Role::Tolerate]) => Some(Kind::Replicas),
        _ if has(&[Role::Taints]) => Some(Kind::Hosts),
        _ => None,
    })
}

/// Of two tables, one lists hosts and the other replicas.
fn settle_by_elimination(candidates: &mut [Candidate]) {
    if let [Candidate { kind: unknown @ None, .. }, Candidate { kind: Some(known), .. }]
    | [Candidate { kind: Some(known), .. }, Candidate { kind: unknown @ None, .. }] = candidates
    {
        *unknown = Kind::ALL.into_iter().find(|kind| kind != known);
    }
}

fn is_called(sheet: &Sheet, name: &str) -> bool {
    sheet.file == name
        || sheet.name.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name))
        || (name == "-" && sheet.file == "standard input")
}

fn chosen_kind(sheet: &Sheet, choices: &Choices) -> Option<Kind> {
    Kind::ALL.into_iter().find(|&kind| choices.tables(kind).iter().any(|name| is_called(sheet, name)))
}

fn refuse_unknown_tables(candidates: &[Candidate], choices: &Choices) -> Result<(), Error> {
    for (kind, name) in Kind::ALL.into_iter().flat_map(|kind| choices.tables(kind).iter().map(move |it| (kind, it))) {
        if !candidates.iter().any(|it| is_called(&it.sheet, name) && it.kind == Some(kind)) {
            let message = format!("--{kind} {name}: no file or sheet of that name has a table of {kind}");
            let help = format!("the tables are {}", candidates.iter().map(|it| it.sheet.title()).join(", "));
            return Err(Diagnostic::new(message).help(&help).into());
        }
    }
    Ok(())
}

/// A flag that means no column is a slip of the finger.
fn refuse_idle<T>(choices: &[Choice<T>], tables: &[Table]) -> Result<(), Error> {
    let columns = || tables.iter().flat_map(|table| table.columns.iter().map(|column| (table.kind, column)));
    let is_used = |choice: &Choice<T>| columns().any(|(kind, it)| it.answers_to(|key| choice.is_about(kind, key)));
    let Some(idle) = choices.iter().find(|choice| !is_used(choice)) else { return Ok(()) };
    let help = format!("the headers are {}", columns().map(|(_, column)| &column.header).unique().join(", "));
    Err(Diagnostic::new(format!("{}: there is no such column", idle.flag)).help(&help).into())
}
