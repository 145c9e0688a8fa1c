use itertools::Itertools;

use crate::{Mistake, Name};

/// Comparing takes time in the square of the length, and longer names aren't typed by hand.
const LONGEST_COMPARED: usize = 256;

impl Mistake {
    /// The known word that `typed` is most likely a slip for, if one is close. Ties go to the first by name.
    pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        if typed.len() > LONGEST_COMPARED {
            return None;
        }
        let typed = typed.to_lowercase();
        let allowed = (typed.len() / 3).max(1);
        let similar_in_length = known.into_iter().filter(|word| word.len().abs_diff(typed.len()) <= allowed);
        let scored = similar_in_length.map(|word| (strsim::osa_distance(&typed, &word.to_lowercase()), word));
        let (distance, word) = scored.min()?;
        (distance <= allowed && distance < typed.len()).then_some(word)
    }

    /// The known name that `typed` is a slip for, where it might also be a new one of the same series. `r2` beside `r1`
    /// is new, and so is `east-c` beside `east-a`; `R-01` and `eats-a` are slips.
    pub fn misspelt<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        let own = parts(typed);
        let is_word = |part: &str| part.starts_with(char::is_alphabetic);
        let is_slip_for = |name: &&str| {
            let others = parts(name);
            let mut differences = own.iter().zip(&others).filter(|(left, right)| left != right);
            let is_slip_in_a_word = differences.next().is_none_or(|(left, right)| {
                is_word(left)
                    && is_word(right)
                    && left.len().max(right.len()) > 3
                    && strsim::osa_distance(left, right) == 1
            });
            own.len() == others.len() && is_slip_in_a_word && differences.next().is_none()
        };
        known.into_iter().filter(|_| typed.len() <= LONGEST_COMPARED).filter(is_slip_for).min()
    }
}

/// `did you mean …?`, if a known name is close.
pub(crate) fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a Name>) -> Option<String> {
    Mistake::nearest(typed, known.into_iter().map(Name::as_str)).map(|nearest| format!("did you mean `{nearest}`?"))
}

/// A name's runs of letters and of digits, without capitals and leading zeros.
fn parts(name: &str) -> Vec<String> {
    let runs = name.chars().chunk_by(|it| (it.is_alphabetic(), it.is_numeric()));
    let runs = runs.into_iter().filter(|((is_letter, is_digit), _)| *is_letter || *is_digit);
    runs.map(|(_, run)| run.skip_while(|&it| it == '0').flat_map(char::to_lowercase).collect()).collect()
}
