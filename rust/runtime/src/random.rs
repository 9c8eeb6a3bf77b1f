//! Counter-based randomness (Philox4x32-10, by Salmon, Moraes, Dror and Shaw). Any draw can be made
//! alone, so results cannot depend on which thread makes it, or when.

use fearless_simd::{prelude::*, u32x16};

pub fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let first = u64::from(counter[0]) * 0xD251_1F53;
        let second = u64::from(counter[2]) * 0xCD9E_8D57;
        counter = [
            (second >> 32) as u32 ^ counter[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ counter[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    counter
}

/// Keeps apart the streams of different uses of one seed.
#[derive(Debug, Clone, Copy)]
pub enum Purpose {
    Augment = 0,
    Order = 1,
    StandIn = 2,
    /// Making further seeds.
    Derive = 3,
    /// Mosaic and mixup.
    Mix = 4,
    Crop = 5,
    /// The size of a step's images.
    Size = 6,
}

/// A seed bound to an epoch and a purpose. They are hashed, not added, so that seed 1 in epoch 0 has
/// nothing in common with seed 0 in epoch 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key([u32; 2]);

impl Key {
    pub fn new(seed: u64, epoch: u64, purpose: Purpose) -> Self {
        let counter = [epoch as u32, (epoch >> 32) as u32, purpose as u32, 0];
        let [low, high, ..] = philox(counter, [seed as u32, (seed >> 32) as u32]);
        Self([low, high])
    }

    /// The draws for one sample; `lane` keeps apart several uses of it.
    pub fn stream(self, sample: u64, lane: u32) -> Stream {
        Stream { key: self.0, counter: [0, lane, sample as u32, (sample >> 32) as u32], spare: None }
    }
}

/// Random words for pixels, of which Philox gives too few a second. Word `index` is a keyed hash of the
/// index, so it too can be drawn alone; the key comes from a [`Stream`].
#[derive(Debug, Clone, Copy)]
pub struct Words(pub u64);

/// Those of Chris Wellons' lowbias32.
const MULTIPLIERS: [u32; 2] = [0x7FEB_352D, 0x846C_A68B];

impl Words {
    #[inline(always)]
    pub fn at(self, index: u32) -> u32 {
        let mut word = index.wrapping_add(self.0 as u32);
        for key in [(self.0 >> 32) as u32, 0] {
            word = (word ^ word >> 16).wrapping_mul(MULTIPLIERS[0]);
            word = (word ^ word >> 15).wrapping_mul(MULTIPLIERS[1]) ^ key;
        }
        word ^ word >> 16
    }

    /// The words from `first` on.
    #[inline(always)]
    pub fn sixteen<S: Simd>(self, simd: S, first: u32) -> u32x16<S> {
        let steps = u32x16::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
        let mut word = steps + first.wrapping_add(self.0 as u32);
        for key in [(self.0 >> 32) as u32, 0] {
            word = (word ^ word >> 16) * MULTIPLIERS[0];
            word = ((word ^ word >> 15) * MULTIPLIERS[1]) ^ key;
        }
        word ^ word >> 16
    }
}

/// The `number`th seed that descends from `seed`.
pub fn derive_seed(seed: u64, number: u64) -> u64 {
    Key::new(seed, 0, Purpose::Derive).stream(number, 0).next_u64()
}

#[derive(Debug, Clone)]
pub struct Stream {
    key: [u32; 2],
    counter: [u32; 4],
    spare: Option<u64>,
}

impl Stream {
    pub fn next_u64(&mut self) -> u64 {
        self.spare.take().unwrap_or_else(|| {
            let [a, b, c, d] = philox(self.counter, self.key).map(u64::from);
            self.counter[0] = self.counter[0].wrapping_add(1);
            self.spare = Some(c | d << 32);
            a | b << 32
        })
    }

    /// Uniform in [0, 1).
    pub fn unit(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform in 0..count, with a bias under count / 2^64.
    pub fn below(&mut self, count: u64) -> u64 {
        ((u128::from(self.next_u64()) * u128::from(count)) >> 64) as u64
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last as u64 + 1) as usize);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn philox_gives_the_published_answers() {
        assert_eq!(philox([0; 4], [0; 2]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
        assert_eq!(
            philox([u32::MAX; 4], [u32::MAX; 2]),
            [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]
        );
        assert_eq!(
            philox([0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344], [0xa409_3822, 0x299f_31d0]),
            [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]
        );
    }

    #[test]
    fn every_part_of_the_address_matters() {
        let draw = |seed, epoch, purpose, sample, lane| {
            Key::new(seed, epoch, purpose).stream(sample, lane).next_u64()
        };
        let draws = std::collections::HashSet::from([
            draw(0, 0, Purpose::Augment, 0, 0),
            draw(1, 0, Purpose::Augment, 0, 0),
            draw(1 << 32, 0, Purpose::Augment, 0, 0),
            draw(0, 1, Purpose::Augment, 0, 0),
            draw(0, 0, Purpose::Order, 0, 0),
            draw(0, 0, Purpose::Augment, 1, 0),
            draw(0, 0, Purpose::Augment, 1 << 32, 0),
            draw(0, 0, Purpose::Augment, 0, 1),
        ]);
        assert_eq!(draws.len(), 8);
    }
}
