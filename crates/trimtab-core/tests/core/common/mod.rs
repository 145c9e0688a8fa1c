//! What the tests share.

pub mod extras;
pub mod priced;
pub mod random;
pub mod rng;
pub mod script;

/// The value, with one more thing set.
pub fn with<T>(mut value: T, change: impl FnOnce(&mut T)) -> T {
    change(&mut value);
    value
}
