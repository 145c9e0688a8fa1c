use crate::Device;

/// Some of one host's devices, by index. It is small, since every replica has one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct DeviceSet([u16; Device::MAX_PER_HOST / 16]);

impl DeviceSet {
    pub const NONE: Self = Self([0; _]);

    pub fn only(device: usize) -> Self {
        [device].into_iter().collect()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn len(self) -> usize {
        self.bits().count_ones() as usize
    }

    pub fn contains(self, device: usize) -> bool {
        self.bits() >> device & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        let rests = std::iter::successors(Some(self.bits()), |&bits| Some(bits & bits.wrapping_sub(1)));
        rests.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
    }

    fn bits(self) -> u64 {
        self.0.iter().rev().fold(0, |bits, &word| bits << 16 | u64::from(word))
    }
}

impl FromIterator<usize> for DeviceSet {
    fn from_iter<I: IntoIterator<Item = usize>>(devices: I) -> Self {
        let mut set = Self::NONE;
        devices.into_iter().for_each(|device| set.0[device / 16] |= 1 << (device % 16));
        set
    }
}
