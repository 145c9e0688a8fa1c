//! Numbers and units as people type them.

use std::fmt;

use trimtab_core::{Quantity, QuantityError};

use super::options::DecimalMark;

/// It holds the suffix that a quantity has for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Unit(&'static str);

impl Unit {
    pub const LONGEST_WORD: usize = "millicores".len();
    pub const MILLI: Self = Self("m");
    pub const MB: Self = Self("MB");
    pub const MIB: Self = Self("MiB");
    const COUNT: Self = Self("");

    /// Case plays no part: nobody means millibytes by `mb`.
    pub fn named(word: &str) -> Option<Self> {
        Some(Self(match word.to_ascii_lowercase().as_str() {
            "core" | "cores" | "cpu" | "cpus" | "vcpu" | "vcpus" | "count" => "",
            "m" | "milli" | "millis" | "millicores" => "m",
            "b" | "byte" | "bytes" => "B",
            "k" | "kb" => "kB",
            "mb" | "mo" => "MB",
            "g" | "gb" | "go" => "GB",
            "t" | "tb" => "TB",
            "pb" => "PB",
            "ki" | "kib" => "KiB",
            "mi" | "mib" => "MiB",
            "gi" | "gib" => "GiB",
            "ti" | "tib" => "TiB",
            "pi" | "pib" => "PiB",
            _ => return None,
        }))
    }

    pub fn is_bytes(self) -> bool {
        self.0.ends_with('B')
    }

    /// `GiB` for `GB`, which is what people often mean by it.
    pub fn binary_twin(self) -> Option<Self> {
        Self::named(&self.0.replace('B', "i")).filter(|_| self.0.len() == 2)
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::MILLI => "thousandths",
            Self::COUNT => "whole units",
            Self(suffix) => suffix,
        })
    }
}

impl DecimalMark {
    fn of(character: char) -> Self {
        if character == ',' { Self::Comma } else { Self::Point }
    }

    pub(super) fn other(self) -> Self {
        if self == Self::Comma { Self::Point } else { Self::Comma }
    }

    pub(super) fn character(self) -> char {
        if self == Self::Comma { ',' } else { '.' }
    }
}

/// A cell's text, in three parts: `1.024,5`, `e3` and `GB`.
pub(super) struct Numeral<'a> {
    digits: &'a str,
    exponent: &'a str,
    pub suffix: &'a str,
}

/// What a numeral shows of its decimal mark.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Evidence {
    /// It has neither a point nor a comma.
    None,
    Shows(DecimalMark),
    /// It has this one, before three digits, as `1,024` has.
    Ambiguous(DecimalMark),
}

impl<'a> Numeral<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = text.trim_start_matches('+');
        let end = text.find(|it: char| !it.is_ascii_digit() && !is_mark(it)).unwrap_or(text.len());
        let (digits, rest) = text.split_at(end);
        let power = rest.strip_prefix(['e', 'E']).map(|signed| signed.strip_prefix(['+', '-']).unwrap_or(signed));
        let power = power.filter(|power| power.starts_with(|it: char| it.is_ascii_digit()));
        let suffix = power.map_or(rest, |power| power.trim_start_matches(|it: char| it.is_ascii_digit()));
        Self { digits: digits.trim(), exponent: &rest[..rest.len() - suffix.len()], suffix: suffix.trim() }
    }

    pub fn is_number(&self) -> bool {
        self.digits.contains(|it: char| it.is_ascii_digit())
    }

    /// Whether it is `1.23457E+11`, which is all that Excel keeps of a long number.
    pub fn is_abbreviated(&self) -> bool {
        self.is_number() && self.exponent.starts_with("E+") && self.suffix.is_empty()
    }

    pub fn evidence(&self) -> Evidence {
        let Some(at) = self.digits.rfind(['.', ',']) else { return Evidence::None };
        let (whole, fraction) = (&self.digits[..at], &self.digits[at + 1..]);
        let mark = DecimalMark::of(char::from(self.digits.as_bytes()[at]));
        let could_lead = (1..=3).contains(&whole.len()) && !whole.starts_with('0');
        if whole.contains(mark.character()) {
            Evidence::Shows(mark.other())
        } else if could_lead && fraction.len() == 3 && self.exponent.is_empty() {
            Evidence::Ambiguous(mark)
        } else {
            Evidence::Shows(mark)
        }
    }

    pub fn quantity(&self, decimal: DecimalMark, unit: Option<Unit>) -> Result<Quantity, QuantityError> {
        let (whole, fraction) = self.digits.split_once(decimal.character()).unwrap_or((self.digits, ""));
        if !is_grouped_well(whole) {
            return Err(QuantityError::Unreadable);
        }
        let (whole, Unit(suffix)) = (whole.replace(is_mark, ""), unit.unwrap_or(Unit::COUNT));
        format!("{whole}.{fraction}{}{suffix}", self.exponent).parse()
    }
}

fn is_mark(character: char) -> bool {
    matches!(character, '.' | ',' | ' ' | '\'' | '’' | '\u{A0}' | '\u{202F}' | '\u{2009}')
}

/// Thousands come in threes, or in India in twos before the last three.
fn is_grouped_well(whole: &str) -> bool {
    let mut lengths = whole.split(is_mark).map(str::len);
    match (lengths.next(), lengths.next_back()) {
        (Some(first), Some(last)) => (1..=3).contains(&first) && last == 3 && lengths.all(|it| matches!(it, 2 | 3)),
        _ => true,
    }
}
