//! Images in memory: rows of interleaved channels, with no gaps.

use serde::Serialize;
use stoker_runtime::buffer::Whole;
use stoker_runtime::limits::MAX_PIXELS;
use stoker_runtime::{Buffer, Error, ErrorKind, Result};

use crate::Dtype;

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

    pub const fn with_channels(self, channels: usize) -> Self {
        Self { channels, ..self }
    }

    pub const fn size(self) -> [usize; 2] {
        [self.height, self.width]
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

    /// x1, y1, x2, y2 of the whole image.
    pub fn edges(self) -> [f64; 4] {
        [0.0, 0.0, self.width as f64, self.height as f64]
    }

    pub fn check_limit(self) -> Result<()> {
        let Self { height, width, .. } = self;
        // An empty image still costs a table entry per row or column.
        let pixels = (height.max(1) as u64).saturating_mul(width.max(1) as u64);
        MAX_PIXELS.check(pixels, format_args!("an image of {width} x {height} pixels"))
    }

    /// The left, top and size of the whole pixels that are nearest to the box `[x1, y1, x2, y2]`; at least one.
    pub fn pixels_within(self, [x1, y1, x2, y2]: [f64; 4]) -> ([usize; 2], Self) {
        let pixels = |start: f64, end: f64, side: usize| {
            let first = ((start + 1e-6).round() as usize).min(side - 1);
            (first, ((end + 1e-6).round() as usize).clamp(first + 1, side) - first)
        };
        let ((left, width), (top, height)) = (pixels(x1, x2, self.width), pixels(y1, y2, self.height));
        ([left, top], self.resized(height, width))
    }
}

/// Rows and pixels come as bytes, whatever the dtype.
#[derive(Debug, Clone, Copy)]
pub struct View<'a> {
    shape: Shape,
    dtype: Dtype,
    data: &'a [u8],
}

impl<'a> View<'a> {
    pub fn new(shape: Shape, data: &'a [u8]) -> Result<Self> {
        Self::typed(shape, Dtype::U8, data)
    }

    /// `data` is aligned for `dtype`.
    pub fn typed(shape: Shape, dtype: Dtype, data: &'a [u8]) -> Result<Self> {
        if data.len() != shape.len() * dtype.size() {
            return Err(Error::argument(format!("{} bytes do not make an image of {shape:?}", data.len())));
        }
        Ok(Self { shape, dtype, data })
    }

    #[inline]
    pub fn shape(self) -> Shape {
        self.shape
    }

    #[inline]
    pub fn dtype(self) -> Dtype {
        self.dtype
    }

    #[inline]
    pub fn data(self) -> &'a [u8] {
        self.data
    }

    #[inline]
    pub fn pixel_size(self) -> usize {
        self.shape.channels * self.dtype.size()
    }

    #[inline]
    pub fn row(self, y: usize) -> &'a [u8] {
        let size = self.shape.width * self.pixel_size();
        &self.data[y * size..][..size]
    }

    #[inline]
    pub fn pixel(self, y: usize, x: usize) -> &'a [u8] {
        &self.data[(y * self.shape.width + x) * self.pixel_size()..][..self.pixel_size()]
    }

    pub fn to_image(self) -> Result<Image> {
        let mut image = Image::typed(self.shape, self.dtype)?;
        image.data_mut().copy_from_slice(self.data);
        Ok(image)
    }
}

pub struct Image {
    shape: Shape,
    dtype: Dtype,
    data: Buffer,
}

impl Image {
    /// An image of unspecified content, for a kernel to fill.
    pub fn new(shape: Shape) -> Result<Self> {
        Self::typed(shape, Dtype::U8)
    }

    pub fn typed(shape: Shape, dtype: Dtype) -> Result<Self> {
        shape.check_limit()?;
        Ok(Self { shape, dtype, data: Buffer::new(shape.len().saturating_mul(dtype.size()))? })
    }

    /// `count` images that lie one after the other in the `Whole`.
    pub fn stack(count: usize, shape: Shape, dtype: Dtype) -> Result<(Whole, Vec<Self>)> {
        shape.check_limit()?;
        let (whole, parts) = Buffer::new(shape.len().saturating_mul(count * dtype.size()))?.split(count);
        Ok((whole, parts.into_iter().map(|data| Self { shape, dtype, data }).collect()))
    }

    /// Its data has one channel after the other, each of which `write` fills as an image of its own.
    pub fn of_planes(
        shape: Shape,
        dtype: Dtype,
        write: impl Fn(usize, &mut Self) -> Result<()>,
    ) -> Result<Self> {
        let (whole, planes) = Self::stack(shape.channels, shape.with_channels(1), dtype)?;
        planes.into_iter().enumerate().try_for_each(|(channel, mut plane)| write(channel, &mut plane))?;
        let data = whole.join().ok_or_else(|| Error::new(ErrorKind::Internal, "a plane was kept"))?;
        Ok(Self { shape, dtype, data })
    }

    #[inline]
    pub fn shape(&self) -> Shape {
        self.shape
    }

    #[inline]
    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        View { shape: self.shape, dtype: self.dtype, data: &self.data }
    }

    #[inline]
    pub fn data_mut(&mut self) -> &mut [u8] {
        &mut self.data
    }

    /// Yields nothing for an empty image.
    #[inline]
    pub fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, u8> {
        self.data.chunks_exact_mut((self.shape.row_len() * self.dtype.size()).max(1))
    }

    /// Lets `work` see the same pixels as a single row.
    pub(crate) fn as_one_row<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let shape = self.shape;
        self.shape = shape.resized(1, shape.height * shape.width);
        let result = work(self);
        self.shape = shape;
        result
    }

    pub fn into_buffer(self) -> Buffer {
        self.data
    }
}
