//! Images in memory: rows of interleaved `u8` channels, with no gaps.

use serde::Serialize;
use stoker_runtime::limits::MAX_PIXELS;
use stoker_runtime::{Buffer, Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Shape {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

impl Shape {
    pub const fn rgb(height: usize, width: usize) -> Self {
        Self { height, width, channels: 3 }
    }

    pub const fn resized(self, height: usize, width: usize) -> Self {
        Self { height, width, ..self }
    }

    pub const fn row_len(self) -> usize {
        self.width * self.channels
    }

    pub const fn len(self) -> usize {
        self.height * self.row_len()
    }

    pub const fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub fn check_limit(self) -> Result<()> {
        let Self { height, width, .. } = self;
        // An empty image still costs a table entry per row or column.
        let pixels = (height.max(1) as u64).saturating_mul(width.max(1) as u64);
        MAX_PIXELS.check(pixels, format_args!("an image of {width} x {height} pixels"))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct View<'a> {
    shape: Shape,
    data: &'a [u8],
}

impl<'a> View<'a> {
    pub fn new(shape: Shape, data: &'a [u8]) -> Result<Self> {
        if data.len() != shape.len() {
            return Err(Error::argument(format!("{} bytes do not make an image of {shape:?}", data.len())));
        }
        Ok(Self { shape, data })
    }

    #[inline]
    pub fn shape(self) -> Shape {
        self.shape
    }

    #[inline]
    pub fn data(self) -> &'a [u8] {
        self.data
    }

    #[inline]
    pub fn row(self, y: usize) -> &'a [u8] {
        &self.data[y * self.shape.row_len()..][..self.shape.row_len()]
    }

    #[inline]
    pub fn pixel(self, y: usize, x: usize) -> &'a [u8] {
        &self.data[(y * self.shape.width + x) * self.shape.channels..][..self.shape.channels]
    }

    pub fn to_image(self) -> Result<Image> {
        let mut image = Image::new(self.shape)?;
        image.data_mut().copy_from_slice(self.data);
        Ok(image)
    }
}

pub struct Image {
    shape: Shape,
    data: Buffer,
}

impl Image {
    /// An image of unspecified content, for a kernel to fill.
    pub fn new(shape: Shape) -> Result<Self> {
        shape.check_limit()?;
        Ok(Self { shape, data: Buffer::new(shape.len())? })
    }

    #[inline]
    pub fn shape(&self) -> Shape {
        self.shape
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        View { shape: self.shape, data: &self.data }
    }

    #[inline]
    pub fn data_mut(&mut self) -> &mut [u8] {
        &mut self.data
    }

    /// Yields nothing for an empty image.
    #[inline]
    pub fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, u8> {
        self.data.chunks_exact_mut(self.shape.row_len().max(1))
    }

    pub fn into_buffer(self) -> Buffer {
        self.data
    }
}
