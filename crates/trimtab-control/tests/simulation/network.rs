use std::time::Duration;

use rand::RngExt;

use crate::world::{Happening, World};

#[derive(Default)]
pub struct Network {
    /// The chance that a message is lost. It is as likely to be repeated, and half as likely to be very late.
    pub unreliability: f64,
}

impl World {
    pub fn send(&mut self, message: impl Fn() -> Happening) {
        let chance = self.network.unreliability;
        let copies = usize::from(!self.rng.random_bool(chance)) + usize::from(self.rng.random_bool(chance));
        for _ in 0..copies {
            let delay = match self.rng.random_bool(chance / 2.0) {
                true => self.up_to(2.5),
                false => Duration::from_micros(self.rng.random_range(100..5_000)),
            };
            self.at(self.now + delay, message());
        }
    }
}
