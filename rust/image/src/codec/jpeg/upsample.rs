//! Bringing a subsampled component to full size, a row at a time. Doubling uses a triangle filter, with
//! libjpeg's alternating rounding; other factors repeat samples.

use super::frame::{Component, Frame};

pub struct Upsampler<'a> {
    component: &'a Component,
    smooth: bool,
    /// Weighted sums of two rows, with the end values repeated on both sides.
    sums: Vec<u16>,
    row: Vec<u8>,
}

/// The two rows of a component that make a row of the output, and what rounds its even and its odd pixels.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub near: &'a [u8],
    pub far: &'a [u8],
    pub biases: [u16; 2],
}

impl<'a> Upsampler<'a> {
    pub fn new(frame: &Frame, component: &'a Component) -> Self {
        let ([width, _], [across, down]) = (component.size, component.stretch);
        let smooth = frame.block_side > 1 && down <= 2 && (across == 1 || across == 2 && width > 2);
        Self { component, smooth, sums: vec![0; width + 2], row: vec![0; width * across] }
    }

    #[cfg(target_arch = "x86_64")]
    pub fn keeps_size(&self) -> bool {
        self.component.stretch == [1, 1]
    }

    #[cfg(target_arch = "x86_64")]
    pub fn doubles_width(&self) -> bool {
        self.smooth && self.component.stretch[0] == 2
    }

    #[inline(always)]
    pub fn rows(&self, y: usize) -> Rows<'a> {
        let component @ Component { size: [_, height], stretch: [_, down], .. } = self.component;
        let (near, far, biases) = match (down, y % 2) {
            (1, _) => (y, y, [4, 8]),
            (_, 0) => (y / 2, (y / 2).saturating_sub(1), [8, 7]),
            _ => (y / 2, (y / 2 + 1).min(height - 1), [8, 7]),
        };
        Rows { near: component.row(near), far: component.row(far), biases }
    }

    /// Output row `y`, perhaps with some samples to spare.
    #[inline(always)]
    pub fn row(&mut self, y: usize) -> &[u8] {
        let Component { size: [width, _], stretch: [across, down], .. } = *self.component;
        let near = self.component.row(y / down);
        if across == 1 && (down == 1 || !self.smooth) {
            return near;
        }
        if !self.smooth {
            self.row.chunks_exact_mut(across).zip(near).for_each(|(copies, &sample)| copies.fill(sample));
            return &self.row;
        }
        let Rows { near, far, biases } = self.rows(y);
        for ((sum, &near), &far) in self.sums[1..].iter_mut().zip(near).zip(far) {
            *sum = 3 * u16::from(near) + u16::from(far);
        }
        if across == 1 {
            for (sample, sum) in self.row.iter_mut().zip(&self.sums[1..]) {
                *sample = ((sum + 1 + y as u16 % 2) >> 2) as u8;
            }
            return &self.row;
        }
        (self.sums[0], self.sums[width + 1]) = (self.sums[1], self.sums[width]);
        let neighbours = self.sums.iter().zip(&self.sums[1..]).zip(&self.sums[2..]);
        for (pair, ((left, centre), right)) in self.row.as_chunks_mut().0.iter_mut().zip(neighbours) {
            *pair = ((3 * centre + left + biases[0]) >> 4 | (3 * centre + right + biases[1]) >> 4 << 8)
                .to_le_bytes();
        }
        &self.row
    }
}
