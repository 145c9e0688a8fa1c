use crate::Mistake;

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
}
