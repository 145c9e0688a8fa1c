//! Single values: names, numbers, flags and fixed words.

use std::num::{IntErrorKind, ParseIntError};
use std::str::FromStr;

use itertools::Itertools;
use trimtab_core::{DeviceState, Domains, Goal, HostState, Name, Quantity, QuantityError, ReplicaState, Scope, Status};

use super::{Shape, Value, suggest};
use crate::document::Node;
use crate::writer::Writer;

macro_rules! texts {
    ($($type:ty: $expected:literal up to $most:expr),*) => {$(
        impl Value for $type {
            const IS_SINGLE: bool = true;

            #[inline]
            fn read(node: Node) -> Option<Self> {
                node.within(node.text($expected)?, $expected, $most).map(Self::from)
            }

            fn write(&self, out: &mut Writer) {
                out.text(self);
            }

            fn shape() -> Shape {
                Shape::Text
            }
        }
    )*};
}

texts!(Name: "a name" up to Name::MAX_BYTES, String: "text" up to Name::MAX_TEXT_BYTES, Box<str>: "text" up to usize::MAX);

macro_rules! integers {
    ($($type:ty: $expected:literal),*) => {$(
        impl Value for $type {
            const IS_SINGLE: bool = true;

            fn read(node: Node) -> Option<Self> {
                read_integer(node, $expected, Self::MAX)
            }

            fn write(&self, out: &mut Writer) {
                out.literal(self);
            }

            fn shape() -> Shape {
                if Self::MIN == 0 { Shape::Count } else { Shape::Integer }
            }
        }
    )*};
}

integers!(u32: "a count", u64: "a count", usize: "a count", i64: "a whole number");

fn read_integer<I: FromStr<Err = ParseIntError> + ToString>(node: Node, expected: &str, most: I) -> Option<I> {
    let text = node.text(expected)?;
    // Some programs write every number as a float.
    match text.strip_suffix(".0").unwrap_or(text).parse::<I>() {
        Ok(number) => Some(number),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => {
            node.refuse(format!("{text} is past the limit of {}", most.to_string()), None)
        }
        Err(_) => node.mismatch(expected),
    }
}

impl Value for f64 {
    const IS_SINGLE: bool = true;

    fn read(node: Node) -> Option<Self> {
        const EXPECTED: &str = "a number, such as 0.85";
        node.text(EXPECTED)?.parse().ok().filter(|number: &Self| number.is_finite()).or_else(|| node.mismatch(EXPECTED))
    }

    fn write(&self, out: &mut Writer) {
        if self.is_finite() { out.literal(self) } else { out.literal("null") }
    }

    fn shape() -> Shape {
        Shape::Number
    }
}

impl Value for bool {
    const IS_SINGLE: bool = true;

    fn read(node: Node) -> Option<Self> {
        const EXPECTED: &str = "`true` or `false`";
        let text = node.text(EXPECTED)?;
        let is_any = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        match (is_any(["true", "yes", "on"]), is_any(["false", "no", "off"])) {
            (false, false) => node.mismatch(EXPECTED),
            (flag, _) => Some(flag),
        }
    }

    fn write(&self, out: &mut Writer) {
        out.literal(self);
    }

    fn shape() -> Shape {
        Shape::Flag
    }
}

impl Value for Quantity {
    const IS_SINGLE: bool = true;

    #[inline]
    fn read(node: Node) -> Option<Self> {
        let text = node.text("a quantity, such as 2, 500m or 4Gi")?;
        Some(plain_decimal(text).map_or_else(|| text.parse(), Ok).unwrap_or_else(|cause: QuantityError| {
            node.object(format!("can't use `{text}`: {cause}"), None);
            Self::ZERO
        }))
    }

    /// YAML is for people, who would rather read `128Gi`.
    fn write(&self, out: &mut Writer) {
        let whole_in = |(unit, shift): (&'static str, u32)| {
            let (amount, size) = (self.thousandths(), 1000 << shift);
            (out.is_yaml() && amount > 0 && amount % size == 0).then(|| (amount / size, unit))
        };
        match [("Pi", 50), ("Ti", 40), ("Gi", 30), ("Mi", 20)].into_iter().find_map(whole_in) {
            Some((count, unit)) => out.literal(format_args!("{count}{unit}")),
            None => out.literal(self),
        }
    }

    fn shape() -> Shape {
        Shape::Quantity
    }
}

/// A short cut for `12.345`, which is most of a large file, past the general parser's 128-bit arithmetic.
#[inline]
fn plain_decimal(text: &str) -> Option<Quantity> {
    let (mut digits, mut point) = (0_u64, None);
    for (position, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' if position < 19 => digits = digits * 10 + u64::from(byte - b'0'),
            b'.' if position > 0 && point.is_none() => point = Some(position),
            _ => return None,
        }
    }
    let decimals = text.len().checked_sub(point.map_or(text.len().max(1), |point| point + 1))?;
    Quantity::from_thousandths(u128::from(digits) * [1000, 100, 10, 1].get(decimals)?)
}

macro_rules! words {
    ($($type:ty: $what:literal, $all:expr, $word:expr;)*) => {$(
        impl Value for $type {
            const IS_SINGLE: bool = true;

            fn read(node: Node) -> Option<Self> {
                read_word(node, $what, $all, $word)
            }

            fn write(&self, out: &mut Writer) {
                out.text($word(*self));
            }

            fn shape() -> Shape {
                Shape::Word($all.iter().copied().map($word).collect())
            }
        }
    )*};
}

words! {
    DeviceState: "state", DeviceState::ALL, DeviceState::as_str;
    Domains: "choice of domains", Domains::ALL, Domains::as_str;
    Goal: "goal", Goal::ALL, Goal::as_str;
    HostState: "state", HostState::ALL, HostState::as_str;
    ReplicaState: "state", ReplicaState::ALL, ReplicaState::as_str;
    Scope: "scope", &[Scope::Partition, Scope::Workload], scope_word;
    Status: "status", &[Status::Ok, Status::Partial], Status::as_str;
}

fn scope_word(scope: Scope) -> &'static str {
    if scope == Scope::Workload { "workload" } else { "partition" }
}

fn read_word<T: Copy>(node: Node, what: &str, all: &[T], word: fn(T) -> &'static str) -> Option<T> {
    let text = node.text("a word")?;
    all.iter().copied().find(|&known| word(known) == text).or_else(|| {
        let words = all.iter().copied().map(word).collect_vec();
        node.refuse(format!("unknown {what} `{text}`"), (!node.document().is_full()).then(|| suggest(text, &words)))
    })
}
