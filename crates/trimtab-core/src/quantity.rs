use std::fmt;
use std::str::FromStr;

/// An amount of a resource: not negative, and exact to three decimals.
///
/// ```
/// use trimtab_core::Quantity;
///
/// assert_eq!("500m".parse::<Quantity>()?.to_string(), "0.5");
/// assert_eq!("4 GiB".parse::<Quantity>()?, Quantity::from(4 << 30));
/// # Ok::<(), trimtab_core::QuantityError>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(pub(crate) i128);

/// Why a text is not a [`Quantity`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QuantityError {
    /// It is below zero.
    #[error("a quantity can't be negative")]
    Negative,
    /// It is above [`Quantity::MAX`].
    #[error("a quantity can't exceed 1e24")]
    TooLarge,
    /// It is not a number with a known unit.
    #[error("a quantity looks like 2, 1.5, 500m, 4Gi or 4 GB")]
    Unreadable,
}

const BINARY_UNITS: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

impl Quantity {
    /// None of a resource.
    pub const ZERO: Self = Self(0);
    /// One unit of a resource.
    pub const ONE: Self = Self(1000);
    /// The most that input may state. A sum over the largest allowed cluster still fits.
    pub const MAX: Self = Self(10_i128.pow(27));

    /// So many thousandths of a unit, or `None` above [`Quantity::MAX`].
    pub fn from_thousandths(thousandths: u128) -> Option<Self> {
        (thousandths <= Self::MAX.thousandths()).then_some(Self(thousandths as i128))
    }

    /// So many thousandths of a unit, or [`Quantity::MAX`] if that is less.
    pub fn saturating_from_thousandths(thousandths: u128) -> Self {
        Self::from_thousandths(thousandths).unwrap_or(Self::MAX)
    }

    /// The exact amount, in thousandths of a unit.
    pub fn thousandths(self) -> u128 {
        self.0.unsigned_abs()
    }

    /// The amount in units, approximately.
    pub fn to_f64(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    /// The amount as people would say it, rounded: `1.5 GiB`, `0.25`, `4000`.
    pub fn rounded(self) -> String {
        // Amounts below a million are more often counts than bytes.
        let units = self.to_f64();
        let scales = BINARY_UNITS.iter().zip(1..).map(|(unit, power)| (unit, (1_u64 << (10 * power)) as f64));
        match scales.skip(1).take_while(|&(_, scale)| units >= scale).last() {
            Some((unit, scale)) => format!("{} {unit}B", (units / scale * 100.0).round() / 100.0),
            None => self.to_string(),
        }
    }

    /// The exact amount, in binary units if it is a whole number of them: `4Gi`, `0.25`.
    pub(crate) fn with_unit(self) -> String {
        let units = [("Ti", 40), ("Gi", 30), ("Mi", 20)].map(|(unit, power)| (unit, Self::from(1 << power).0));
        match units.iter().find(|&&(_, size)| self.0 >= size && self.0 % size == 0) {
            Some((unit, size)) => format!("{}{unit}", self.0 / size),
            None => self.to_string(),
        }
    }

    /// The amount times a ratio of at most nine decimals, rounded down.
    pub(crate) fn times(self, ratio: f64) -> Self {
        const BILLION: i128 = 1_000_000_000;
        let billionths = (ratio * 1e9).round() as i128;
        let whole = (self.0 / BILLION).saturating_mul(billionths);
        let part = (self.0 % BILLION).saturating_mul(billionths) / BILLION;
        Self(whole.saturating_add(part).min(Self::MAX.0 * 1000))
    }
}

impl From<u64> for Quantity {
    fn from(units: u64) -> Self {
        Self(i128::from(units) * 1000)
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let text = text.trim();
        if let Some(positive) = text.strip_prefix('-') {
            let amount: Self = positive.trim_start_matches('-').parse()?;
            return if amount == Self::ZERO { Ok(amount) } else { Err(QuantityError::Negative) };
        }
        let (digits, exponent, rest) = split_decimal(text.strip_prefix('+').unwrap_or(text))?;
        let (binary_power, decimal_power) = unit_powers(rest.trim_start())?;
        let scaled = digits.checked_mul(1 << binary_power).ok_or(QuantityError::TooLarge)?;
        let power = exponent.saturating_add(decimal_power + 3);
        let thousandths = match 10_u128.checked_pow(power.unsigned_abs()) {
            _ if scaled == 0 => Some(0),
            Some(divisor) if power < 0 => Some(scaled.div_ceil(divisor)),
            None if power < 0 => Some(1),
            factor => factor.and_then(|factor| scaled.checked_mul(factor)),
        };
        thousandths.and_then(Self::from_thousandths).ok_or(QuantityError::TooLarge)
    }
}

/// Splits `1.5e3Gi` into its digits (15), their power of ten (2) and what follows (`Gi`).
fn split_decimal(text: &str) -> Result<(u128, i32, &str), QuantityError> {
    let (whole, rest) = split_digits(text);
    let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    if whole.is_empty() && fraction.is_empty() {
        return Err(QuantityError::Unreadable);
    }
    let fraction = fraction.trim_end_matches('0');
    let digits = (whole.bytes().chain(fraction.bytes()))
        .try_fold(0_u128, |sum, digit| sum.checked_mul(10)?.checked_add(u128::from(digit - b'0')))
        .ok_or(QuantityError::TooLarge)?;
    let (exponent, rest) = split_exponent(rest).unwrap_or((0, rest));
    Ok((digits, exponent.saturating_sub(fraction.len() as i32), rest))
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn split_exponent(text: &str) -> Option<(i32, &str)> {
    let signed = text.strip_prefix(['e', 'E'])?;
    let (_, rest) = split_digits(signed.strip_prefix(['+', '-']).unwrap_or(signed));
    Some((signed[..signed.len() - rest.len()].parse().ok()?, rest))
}

/// The powers of two and of ten that a unit stands for.
fn unit_powers(unit: &str) -> Result<(u32, i32), QuantityError> {
    let step = |prefix: u8| b"KMGTPE".iter().position(|&known| known == prefix || (known, prefix) == (b'K', b'k'));
    let powers = match unit.as_bytes() {
        [] | [b'B'] => Some((0, 0)),
        [b'm'] => Some((0, -3)),
        [prefix] | [prefix, b'B'] => step(*prefix).map(|step| (0, 3 * (step as i32 + 1))),
        [prefix, b'i'] | [prefix, b'i', b'B'] => step(*prefix).map(|step| (10 * (step as u32 + 1), 0)),
        _ => None,
    };
    powers.ok_or(QuantityError::Unreadable)
}

/// The exact amount as a decimal number.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0 / 1000, self.0 % 1000) {
            (whole, 0) => write!(f, "{whole}"),
            (whole, fraction) => f.write_str(format!("{whole}.{fraction:03}").trim_end_matches('0')),
        }
    }
}

impl fmt::Debug for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_exact() {
        let gib = 1000 << 30;
        for (text, thousandths) in [
            ("500m", 500),
            ("1.5", 1500),
            (".5", 500),
            ("4Gi", 4 * gib),
            ("4GiB", 4 * gib),
            ("1.5 Gi", gib + gib / 2),
            ("4 GB", 4_000_000_000_000),
            ("2k", 2_000_000),
            ("1e3", 1_000_000),
            ("1E", 10_u128.pow(21)),
            ("1e-9", 1),
            ("1e-999", 1),
            ("0.30000000000000004", 301),
            ("-0", 0),
        ] {
            assert_eq!(text.parse().map(Quantity::thousandths), Ok(thousandths), "{text}");
        }
    }

    #[test]
    fn bad_text_names_its_cause() {
        assert_eq!("-1".parse::<Quantity>(), Err(QuantityError::Negative));
        assert_eq!("1e25".parse::<Quantity>(), Err(QuantityError::TooLarge));
        for text in ["", ".", "Gi", "4gi", "4mB", "1,5", "1.2.3", "NaN", "4é"] {
            assert_eq!(text.parse::<Quantity>(), Err(QuantityError::Unreadable), "{text}");
        }
    }

    #[test]
    fn a_ceiling_rounds_down() {
        assert_eq!(Quantity::from(100).times(0.85), Quantity::from(85));
        assert_eq!(Quantity(1).times(0.999), Quantity::ZERO);
        assert_eq!(Quantity::MAX.times(0.5).0, Quantity::MAX.0 / 2);
    }

    #[test]
    fn large_amounts_read_as_bytes() {
        assert_eq!(Quantity::from(3 << 29).rounded(), "1.5 GiB");
        assert_eq!(Quantity::from(4000).rounded(), "4000");
    }
}
