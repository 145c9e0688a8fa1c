//! A few resources side by side, in vector registers.
//!
//! Adding, multiplying and comparing floats gives the same bits on every machine. Nothing else is used here.

use std::ops::{Add, Mul, Neg, Sub};

use wide::f32x4;

/// `4 * N` resources.
#[derive(Clone, Copy)]
pub(super) struct Lanes<const N: usize>([f32x4; N]);

impl<const N: usize> Lanes<N> {
    pub const ZERO: Self = Self([f32x4::ZERO; N]);

    pub fn splat(value: f32) -> Self {
        Self([f32x4::splat(value); N])
    }

    /// The first `count` lanes from `lane`, and `rest` in the others.
    #[inline]
    pub fn from_fn(count: usize, rest: f32, lane: impl Fn(usize) -> f32) -> Self {
        let value = |index| if index < count { lane(index) } else { rest };
        Self(std::array::from_fn(|chunk| f32x4::new(std::array::from_fn(|offset| value(4 * chunk + offset)))))
    }

    #[inline]
    fn zip(self, other: Self, combine: impl Fn(f32x4, f32x4) -> f32x4) -> Self {
        Self(std::array::from_fn(|chunk| combine(self.0[chunk], other.0[chunk])))
    }

    #[inline]
    pub fn max(self, other: Self) -> Self {
        self.zip(other, f32x4::fast_max)
    }

    #[inline]
    pub fn min(self, other: Self) -> Self {
        self.zip(other, f32x4::fast_min)
    }

    /// `then` in the lanes that are above zero, and `otherwise` in the rest.
    #[inline]
    pub fn where_positive(self, then: f32, otherwise: f32) -> Self {
        use wide::CmpGt;
        Self(self.0.map(|chunk| chunk.cmp_gt(f32x4::ZERO).blend(f32x4::splat(then), f32x4::splat(otherwise))))
    }

    /// Summed in a fixed order, which the library's own sum doesn't promise.
    #[inline]
    pub fn sum(self) -> f32 {
        let [a, b, c, d] = self.0[1..].iter().fold(self.0[0], |sum, &chunk| sum + chunk).to_array();
        (a + c) + (b + d)
    }
}

macro_rules! lanewise {
    ($($operator:ident $method:ident),*) => {$(
        impl<const N: usize> $operator for Lanes<N> {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                self.zip(other, f32x4::$method)
            }
        }
    )*};
}

lanewise!(Add add, Sub sub, Mul mul);

impl<const N: usize> Neg for Lanes<N> {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}
