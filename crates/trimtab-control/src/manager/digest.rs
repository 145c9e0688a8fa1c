use std::hash::{DefaultHasher, Hash, Hasher};

/// A hash by which to tell that a value has changed. It is never stored.
pub(super) fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
