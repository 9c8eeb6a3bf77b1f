//! The rows that a window covers as it moves down an image, each extended beyond the image's sides.

use bytemuck::Pod;
use stoker_runtime::{Buffer, Result};

use crate::arithmetic::fixed::BLOCK;
use crate::{Border, Shape};

/// Values that start on a cache line, and are zero at first.
pub struct Aligned<T> {
    bytes: Buffer,
    range: std::ops::Range<usize>,
    kind: std::marker::PhantomData<T>,
}

impl<T: Pod> Aligned<T> {
    pub fn new(len: usize) -> Result<Self> {
        let size = len.saturating_mul(size_of::<T>());
        let mut bytes = Buffer::new(size.saturating_add(64))?;
        bytes.fill(0);
        let start = bytes.as_ptr().addr().wrapping_neg() % 64;
        Ok(Self { bytes, range: start..start + size, kind: std::marker::PhantomData })
    }
}

impl<T: Pod> std::ops::Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes[self.range.clone()])
    }
}

impl<T: Pod> std::ops::DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.bytes[self.range.clone()])
    }
}

/// The layout of a row with room for a window of `columns`, whose centre is at `columns / 2`.
pub struct Margins {
    /// Where the window of the first pixel starts.
    pub window: usize,
    /// Where the first pixel is, on a cache line.
    pub first: usize,
    /// The length of a row, with slack for whole blocks.
    pub len: usize,
    /// For each value in the margins, its place and that of its original.
    copies: Vec<(usize, usize)>,
}

impl Margins {
    pub fn new(shape: Shape, columns: usize, border: Border) -> Self {
        let (Shape { width, channels, .. }, left) = (shape, columns / 2);
        let first = (left * channels).next_multiple_of(64);
        let window = first - left * channels;
        let mut copies = Vec::new();
        for x in (0..left).chain(left + width..width + columns - 1) {
            if let Some(from) = border.resolve(x as i64 - left as i64, width) {
                copies
                    .extend((0..channels).map(|c| (window + x * channels + c, first + from * channels + c)));
            }
        }
        Self { window, first, len: 2 * first + shape.row_len().next_multiple_of(BLOCK), copies }
    }

    #[inline(always)]
    pub fn fill<T: Copy>(&self, row: &mut [T]) {
        self.copies.iter().for_each(|&(to, from)| row[to] = row[from]);
    }
}

/// A constant border is zero.
pub struct Band<T> {
    pub values: Aligned<T>,
    /// For each row of the window, where the first pixel's window starts in `values`.
    pub starts: Vec<usize>,
    margins: Margins,
    shape: Shape,
    border: Border,
    loaded: usize,
}

impl<T: Pod> Band<T> {
    pub fn new(shape: Shape, [rows, columns]: [usize; 2], border: Border) -> Result<Self> {
        let margins = Margins::new(shape, columns, border);
        let starts = (0..rows).map(|row| row * margins.len + margins.window).collect();
        Ok(Self { values: Aligned::new(rows * margins.len)?, starts, margins, shape, border, loaded: 0 })
    }

    /// Moves down to centre on row `y`. `load` writes the image's row of the given number.
    #[inline(always)]
    pub fn advance(&mut self, y: usize, mut load: impl FnMut(usize, &mut [T])) {
        let rows = self.starts.len();
        while self.loaded < y + rows {
            let row = &mut self.values[self.starts[0] - self.margins.window..][..self.margins.len];
            match self.border.resolve(self.loaded as i64 - (rows / 2) as i64, self.shape.height) {
                Some(y) => load(y, &mut row[self.margins.first..][..self.shape.row_len()]),
                None => row.fill(T::zeroed()),
            }
            self.margins.fill(row);
            self.starts.rotate_left(1);
            self.loaded += 1;
        }
    }

    /// A row of the window, from the first pixel's window on.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[T] {
        &self.values[self.starts[row]..]
    }
}
