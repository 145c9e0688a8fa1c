use rand_core::{Rng as _, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// Seeded random draws, the same on every machine.
pub(crate) struct Rng(Pcg64Mcg);

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self(Pcg64Mcg::seed_from_u64(seed))
    }

    pub fn seed(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number below `bound`, which is above 0 and fits 32 bits.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        (((self.0.next_u64() >> 32) * bound as u64) >> 32) as usize
    }

    #[inline]
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.below(choices.len())).copied()
    }

    /// Cuts a list that is longer than `most` down to a random sample.
    pub fn keep_sample<T>(&mut self, items: &mut Vec<T>, most: usize) {
        if items.len() > most {
            self.shuffle(items);
            items.truncate(most);
        }
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.below(last + 1)));
    }
}
