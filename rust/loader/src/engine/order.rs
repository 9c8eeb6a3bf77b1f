//! A keyed permutation of `0..len` that takes no memory: a Feistel network over the next power of four,
//! applied again until the result is in range.

use stoker_runtime::random::Stream;

#[derive(Debug, Clone)]
pub struct Permutation {
    len: u64,
    half_bits: u32,
    round_keys: [u64; 8],
}

impl Permutation {
    pub fn new(len: u64, mut stream: Stream) -> Self {
        // With halves under four bits some orders come up much more often than others.
        let half_bits = (u64::BITS - len.saturating_sub(1).leading_zeros()).div_ceil(2).max(4);
        Self { len, half_bits, round_keys: std::array::from_fn(|_| stream.next_u64()) }
    }

    /// `position` is below `len`.
    pub fn at(&self, position: u64) -> u64 {
        let mask = (1 << self.half_bits) - 1;
        let mut value = position;
        loop {
            let (mut left, mut right) = (value >> self.half_bits, value & mask);
            for key in self.round_keys {
                (left, right) = (right, left ^ (mix(right ^ key) & mask));
            }
            value = left << self.half_bits | right;
            if value < self.len {
                return value;
            }
        }
    }
}

/// SplitMix64's finaliser.
fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let value = (value ^ value >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    value ^ value >> 31
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use stoker_runtime::random::{Key, Purpose};

    use super::*;

    fn order(len: u64, seed: u64) -> Vec<u64> {
        let permutation = Permutation::new(len, Key::new(seed, 0, Purpose::Order).stream(0, 0));
        (0..len).map(|position| permutation.at(position)).collect()
    }

    #[test]
    fn every_index_comes_once() {
        for len in [1, 2, 3, 255, 256, 257, 1025, 70_000] {
            let mut indices = order(len, len);
            indices.sort_unstable();
            assert!(indices.into_iter().eq(0..len));
        }
    }

    #[test]
    fn all_orders_are_equally_likely() {
        let mut counts = HashMap::new();
        (0..4800).for_each(|seed| *counts.entry(order(4, seed)).or_insert(0.0) += 1.0);
        let chi_squared: f64 = counts.values().map(|count: &f64| (count - 200.0).powi(2) / 200.0).sum();
        assert_eq!(counts.len(), 24);
        // The 99.9th percentile for 23 degrees of freedom.
        assert!(chi_squared < 49.7, "{chi_squared}");
    }
}
