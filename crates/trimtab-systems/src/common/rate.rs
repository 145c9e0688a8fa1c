use std::num::NonZeroU64;

use trimtab_core::Quantity;

/// Reads a rate limit in bytes a second, such as `50Mi`.
pub fn parse_rate(text: &str) -> Result<NonZeroU64, String> {
    let bytes = text.parse::<Quantity>().map_err(|error| error.to_string())?.thousandths() / 1000;
    let bytes = u64::try_from(bytes).ok().filter(|&bytes| bytes <= 1 << 50).and_then(NonZeroU64::new);
    bytes.ok_or_else(|| "a throttle is from 1 to 1Pi, as in 50Mi".into())
}
