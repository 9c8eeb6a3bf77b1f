//! The eight EXIF orientations.

use stoker_runtime::Result;

use crate::{Image, Matrix, Shape};

/// What turns stored pixels upright: a transposition, then mirroring.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Orientation {
    transpose: bool,
    mirror_x: bool,
    mirror_y: bool,
}

impl Orientation {
    /// From the value of the EXIF tag. Any other than 1 to 8 counts as upright, as in image viewers.
    pub(super) fn from_tag(tag: u32) -> Self {
        Self {
            transpose: matches!(tag, 5..=8),
            mirror_x: matches!(tag, 2 | 3 | 6 | 7),
            mirror_y: matches!(tag, 3 | 4 | 7 | 8),
        }
    }

    pub fn apply_to_shape(self, stored: Shape) -> Shape {
        if self.transpose { stored.resized(stored.width, stored.height) } else { stored }
    }

    /// The map from stored to upright coordinates.
    pub fn matrix(self, stored: Shape) -> Matrix {
        let upright = self.apply_to_shape(stored);
        let row = |mirror: bool, from_x: bool, side: usize| {
            let (sign, shift) = if mirror { (-1.0, side as f64) } else { (1.0, 0.0) };
            if from_x { [sign, 0.0, shift] } else { [0.0, sign, shift] }
        };
        Matrix([
            row(self.mirror_x, !self.transpose, upright.width),
            row(self.mirror_y, self.transpose, upright.height),
        ])
    }

    pub(super) fn apply(self, stored: Image) -> Result<Image> {
        match stored.view().pixel_size() {
            _ if self == Self::default() => Ok(stored),
            1 => self.turned::<1>(&stored),
            2 => self.turned::<2>(&stored),
            3 => self.turned::<3>(&stored),
            4 => self.turned::<4>(&stored),
            6 => self.turned::<6>(&stored),
            _ => self.turned::<12>(&stored),
        }
    }

    /// A pixel has `SIZE` bytes.
    fn turned<const SIZE: usize>(self, stored: &Image) -> Result<Image> {
        // A transposition reads down columns; strips this wide keep those rows in cache.
        const STRIP: usize = 64;
        let shape @ Shape { height, width, .. } = self.apply_to_shape(stored.shape());
        let (x_step, y_step) = if self.transpose { (height, 1) } else { (1, width) };
        let source = stored.view().data().as_chunks::<SIZE>().0;
        let mut upright = Image::typed(shape, stored.dtype())?;
        for left in (0..width).step_by(STRIP) {
            for (y, row) in upright.rows_mut().enumerate() {
                let y = if self.mirror_y { height - 1 - y } else { y };
                for (x, pixel) in (left..).zip(row.as_chunks_mut::<SIZE>().0[left..].iter_mut().take(STRIP)) {
                    let x = if self.mirror_x { width - 1 - x } else { x };
                    *pixel = source[x * x_step + y * y_step];
                }
            }
        }
        Ok(upright)
    }
}
