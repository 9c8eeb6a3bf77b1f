//! uint8 RGB with one channel after the other, which is how trainers take it.

use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Buffer, Result};

use super::planes::{self, BLOCK};
use crate::{Shape, View};

/// So many bytes follow the last channel, so that a kernel may load whole vectors at the end of any row.
pub const SLACK: usize = 64;

pub struct Planar {
    shape: Shape,
    data: Buffer,
}

/// A planar image in someone else's memory, such as its place in a batch.
pub struct PlanarMut<'a> {
    pub shape: Shape,
    pub data: &'a mut [u8],
}

impl Planar {
    /// Its levels are unspecified.
    pub fn new(shape: Shape) -> Result<Self> {
        Ok(Self { shape, data: Buffer::new(shape.len() + SLACK)? })
    }

    /// `image` is uint8 with three channels, and has pixels.
    pub fn of(image: View<'_>) -> Result<Self> {
        let (mut planar, mut block) = (Self::new(image.shape())?, [[0; BLOCK]; 3]);
        let mut borrowed = planar.as_mut();
        let mut targets = borrowed.planes();
        for (number, pixels) in image.data().chunks(3 * BLOCK).enumerate() {
            if number % 64 == 0 {
                checkpoint()?;
            }
            planes::split(pixels, &mut block);
            for (target, levels) in targets.iter_mut().zip(&block) {
                target[number * BLOCK..][..pixels.len() / 3].copy_from_slice(&levels[..pixels.len() / 3]);
            }
        }
        Ok(planar)
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn plane(&self, channel: usize) -> &[u8] {
        &self.data[channel * self.shape.len() / 3..][..self.shape.len() / 3]
    }

    /// All from the pixel `first` of this channel on, with at least `SLACK` bytes past the channel's end.
    pub(crate) fn starting_at(&self, channel: usize, first: usize) -> &[u8] {
        &self.data[channel * self.shape.len() / 3 + first..]
    }

    pub fn as_mut(&mut self) -> PlanarMut<'_> {
        PlanarMut { shape: self.shape, data: &mut self.data[..self.shape.len()] }
    }
}

impl PlanarMut<'_> {
    pub fn planes(&mut self) -> [&mut [u8]; 3] {
        let (red, others) = self.data.split_at_mut(self.shape.len() / 3);
        let (green, blue) = others.split_at_mut(red.len());
        [red, green, blue]
    }
}
