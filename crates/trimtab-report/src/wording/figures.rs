//! Shares and amounts, as people say them.

use trimtab_core::Quantity;
use trimtab_core::text::number;

/// A share to one decimal: `5%`, `4.9%`. A small share doesn't pass for none.
pub fn percent(share: f64) -> String {
    match (share * 1000.0).round() / 10.0 {
        0.0 if share > 0.0 => "<0.1%".into(),
        percent => format!("{percent}%"),
    }
}

/// A share at a glance: `43%`.
pub fn whole_percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

/// An amount of a resource that has no unit of its own: `1.5 GiB`, `366,407.5`.
pub fn amount(quantity: Quantity) -> String {
    let rounded = quantity.rounded();
    let (whole, rest) = rounded.split_at(rounded.find(['.', ' ']).unwrap_or(rounded.len()));
    whole.parse().map_or_else(|_| rounded.clone(), |whole| number(whole) + rest)
}

/// Without the decimals that a glance doesn't need.
pub fn roughly(used: Quantity) -> Quantity {
    let step = match used.thousandths() {
        ..1_000 => 1,
        1_000..100_000 => 100,
        _ => 1_000,
    };
    Quantity::from_thousandths((used.thousandths() + step / 2) / step * step).unwrap_or(used)
}

#[cfg(test)]
mod tests {
    use trimtab_core::text::{counted, listed};

    use super::*;

    #[test]
    fn figures_read_as_people_say_them() {
        assert_eq!([percent(0.05), percent(0.0491), percent(0.00001), percent(0.0)], ["5%", "4.9%", "<0.1%", "0%"]);
        assert_eq!([amount("366407.5".parse().unwrap()), amount((3 << 29).into())], ["366,407.5", "1.5 GiB"]);
        assert_eq!(
            listed(&[counted(1, "move"), counted(1200, "add"), counted(0, "drop")]),
            "1 move, 1,200 adds and 0 drops"
        );
    }
}
