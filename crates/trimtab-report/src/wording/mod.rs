//! The phrases that the pages share with trimtab's terminal output, so that the two agree.

mod figures;
mod live;
mod steps;
mod trouble;
mod verdict;

pub use figures::{amount, percent, roughly, whole_percent};
pub use live::{age, holdings, remaining, timestamp};
pub use steps::{Tally, by_reason, is_eviction, purpose, steps_overview};
pub use trimtab_core::text::{counted, listed, number};
pub use trouble::{by_obstacles, is_content, missing, tenancy_words, trouble_overview};
pub use verdict::{broken_soft_rules, reservations, safe_headline, survival_limit, unchecked};

/// Whether a character would act on the text around it, and so is better spelt out.
pub fn is_invisible(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
