//! Shared by the test programs, each of which uses a part.
#![allow(dead_code)]

pub mod dice;
pub mod priced;
pub mod random;
pub mod script;

/// The value, with one more thing set.
pub fn with<T>(mut value: T, change: impl FnOnce(&mut T)) -> T {
    change(&mut value);
    value
}
