//! The search for the smallest number that passes a costly trial.

use std::ops::RangeInclusive;

/// The smallest number of a range that passes a trial. Unless it is the first, the one before it has been tried and
/// has failed. If the first and the last both fail, there is taken to be none.
pub(crate) fn smallest(range: RangeInclusive<u64>, mut passes: impl FnMut(u64) -> bool) -> Option<u64> {
    let (mut failed, mut passed) = range.into_inner();
    if failed <= passed && passes(failed) {
        return Some(failed);
    }
    if failed >= passed || !passes(passed) {
        return None;
    }
    // Most answers are small, so the stride doubles from the low end until it would overshoot the middle.
    let mut stride = 1_u64;
    while passed - failed > 1 {
        let next = failed + stride.min((passed - failed) / 2);
        *(if passes(next) { &mut passed } else { &mut failed }) = next;
        stride = stride.saturating_mul(2);
    }
    Some(passed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_number_before_the_smallest_has_been_tried() {
        for answer in 3..=40 {
            let mut tried = Vec::new();
            let found = smallest(3..=40, |number| {
                tried.push(number);
                number >= answer
            });
            assert_eq!(found, Some(answer));
            assert!(tried.contains(&answer) && (answer == 3 || tried.contains(&(answer - 1))));
        }
        assert_eq!(smallest(3..=40, |_| false), None);
    }
}
