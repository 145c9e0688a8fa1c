//! Tells rows of totals from hosts and workloads with names such as `Total Commander`.

use itertools::Itertools;

use super::note;
use super::numbers::Numeral;
use super::sheet::{Cell, Row};
use super::tables::{HostNames, Table};
use super::vocabulary::{self, Kind, Role, key};
use crate::common::Notes;

const WORDS: [&str; 9] =
    ["total", "totals", "subtotal", "sum", "average", "summe", "gesamt", "gesamtergebnis", "totaal"];
const QUALIFIERS: [&str; 7] = ["grand", "sub", "all", "of", "capacity", "used", "cluster"];
/// A sum of rounded amounts may be off by this part of it.
const ROUNDING: f64 = 0.01;

/// The amounts of some rows, added up column by column.
#[derive(Default)]
struct Sums {
    rows: usize,
    amounts: Vec<f64>,
}

impl Sums {
    fn add(&mut self, amounts: &[Option<f64>]) {
        self.rows += 1;
        self.amounts.resize(amounts.len(), 0.0);
        self.amounts.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount.unwrap_or(0.0));
    }

    fn are(&self, amounts: &[Option<f64>]) -> bool {
        let pairs = || amounts.iter().zip(&self.amounts).filter_map(|(amount, &sum)| Some(((*amount)?, sum)));
        pairs().any(|(_, sum)| sum > 0.0) && pairs().all(|(amount, sum)| (amount - sum).abs() <= sum * ROUNDING)
    }
}

impl Table {
    /// A row that is plainly a total says nothing else, or has nothing but numbers.
    pub fn is_total(&self, row: &Row, hosts: &HostNames) -> bool {
        let Some(name) = self.filled(row, &self.naming_role()) else {
            let mut words = row.cells.iter().filter(|cell| !cell.is_placeholder() && is_word(cell)).peekable();
            let is_bare = words.peek().is_none() && self.filled(row, &Role::Host).is_none() && self.has_amount(row);
            return is_bare || words.any(mentions_total);
        };
        let words = row.cells.iter().filter(|cell| is_word(cell));
        let is_count = !is_word(name) && mentions_total(&row.cells[0]) && words.count() == 1;
        is_count || (says_only_total(name) && !self.is_proven_data(row, hosts))
    }

    /// Where a name leaves doubt, as `Rack 1 Total` and `SAP SUM` do, the amounts settle it.
    pub fn weigh_totals(&mut self, hosts: &HostNames, notes: &mut Notes) {
        let (title, naming) = (self.sheet.title().to_owned(), self.naming_role());
        let (mut all, mut section) = (Sums::default(), Sums::default());
        let mut rows = std::mem::take(&mut self.sheet.rows).into_iter().peekable();
        while let Some(row) = rows.next() {
            let (amounts, could_be_total) = (self.amounts(&row), !self.is_proven_data(&row, hosts));
            if let Some(name) = self.filled(&row, &naming).filter(|name| could_be_total && mentions_total(name)) {
                // To equal a single row proves little, but a subtotal may.
                let fewest = if key(&name.text).ends_with("total") { 1 } else { 2 };
                let adds_up = [&all, &section].iter().any(|sums| sums.rows >= fewest && sums.are(&amounts));
                if adds_up || (self.kind == Kind::Hosts && !self.has_amount(&row)) {
                    notes.about(note::totals(&title), &row);
                    section = Sums::default();
                    continue;
                }
                notes.about(note::false_totals(&title), &row);
            } else if could_be_total && rows.peek().is_none() && all.rows > 1 && all.are(&amounts) {
                notes.about(note::possible_total(&title), &row);
            }
            all.add(&amounts);
            section.add(&amounts);
            self.sheet.rows.push(row);
        }
    }

    /// A total has no state and no host, though it may have a count in their place.
    fn is_proven_data(&self, row: &Row, hosts: &HostNames) -> bool {
        let proof = self.filled(row, if self.kind == Kind::Hosts { &Role::State } else { &Role::Host });
        proof.is_some_and(|cell| is_word(cell) || cell.text.contains('.') || hosts.contains(&cell.text))
    }

    /// One that can't be read is refused later, if its row is data.
    fn amounts(&self, row: &Row) -> Vec<Option<f64>> {
        let columns = self.columns.iter().filter(|column| column.resource().is_some());
        columns.map(|column| Some(self.amount(row, column).ok()??.to_f64())).collect_vec()
    }
}

fn is_word(cell: &Cell) -> bool {
    !Numeral::new(&cell.text).is_number()
}

fn mentions_total(cell: &Cell) -> bool {
    let is_total = |word: &str| WORDS.iter().any(|it| it.eq_ignore_ascii_case(word.trim_end_matches(':')));
    let mut words = cell.text.split_whitespace();
    words.next().is_some_and(is_total) || words.next_back().is_some_and(is_total)
}

/// `Grand total`, `Total (12 hosts)` or `Total for Berlin:`, which nothing else is called.
fn says_only_total(cell: &Cell) -> bool {
    let is_plain = |word: String| {
        WORDS.iter().chain(&QUALIFIERS).any(|it| *it == word)
            || word.bytes().all(|byte| byte.is_ascii_digit())
            || Kind::in_title(&word).is_some()
            || vocabulary::resource_in(&word).is_some()
    };
    mentions_total(cell) && (cell.text.contains(':') || cell.text.split_whitespace().map(key).all(is_plain))
}
