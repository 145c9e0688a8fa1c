use std::time::Duration;

use rand::RngExt;
use rand_pcg::Pcg64;

/// A process's clock. Any two are within 1% of each other's rate, and most are at an extreme.
#[derive(Clone, Copy)]
pub struct Clock {
    origin: Duration,
    rate: f64,
}

impl Clock {
    pub fn random(rng: &mut Pcg64) -> Self {
        Self {
            origin: Duration::from_secs(rng.random_range(1..1000)),
            rate: [0.995, 1.0, 1.0049][rng.random_range(0..3)],
        }
    }

    pub fn read(self, true_time: Duration) -> Duration {
        self.origin + true_time.mul_f64(self.rate)
    }

    /// Just after the true time at which it shows a reading.
    pub fn when(self, reading: Duration) -> Duration {
        reading.saturating_sub(self.origin).div_f64(self.rate) + Duration::from_micros(1)
    }
}
