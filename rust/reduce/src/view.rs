//! Arrays of any layout, read a stretch at a time in their logical order.

use fearless_simd::dispatch;
use half::f16;
use stoker_runtime::buffer::prefetch;
use stoker_runtime::simd;

/// As NumPy describes one. The kind `V` is bfloat16.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dtype {
    pub kind: u8,
    pub width: usize,
    pub is_swapped: bool,
}

/// A length, and a stride in bytes.
pub type Axis = (usize, isize);

#[derive(Clone)]
pub struct View<'a> {
    /// From the lowest address to the highest.
    pub bytes: &'a [u8],
    /// Where the first element lies in them.
    pub origin: usize,
    pub axes: Vec<Axis>,
    pub dtype: Dtype,
}

impl<'a> View<'a> {
    /// With the axes that `is_first` picks moved ahead of the others, each group in its own order.
    pub fn with_first(mut self, is_first: impl Fn(&usize) -> bool) -> Self {
        for (place, axis) in (0..self.axes.len()).filter(is_first).enumerate() {
            self.axes[place..=axis].rotate_right(1);
        }
        self
    }

    /// Of these axes, with neighbours joined where that changes no address.
    pub(crate) fn along(&self, axes: impl IntoIterator<Item = Axis>) -> Self {
        let mut joined: Vec<Axis> = Vec::new();
        for (len, stride) in axes.into_iter().filter(|&(len, _)| len != 1) {
            match joined.last_mut() {
                Some(outer) if outer.1 == stride * len as isize => *outer = (outer.0 * len, stride),
                _ => joined.push((len, stride)),
            }
        }
        if joined.is_empty() {
            joined.push((1, self.dtype.width as isize));
        }
        Self { axes: joined, ..*self }
    }

    pub(crate) fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.0).product()
    }

    /// Of the element `index`, from the origin.
    #[inline]
    pub(crate) fn offset(&self, mut index: usize) -> isize {
        let mut offset = 0;
        for &(len, stride) in self.axes[1..].iter().rev() {
            offset += (index % len) as isize * stride;
            index /= len;
        }
        offset + index as isize * self.axes[0].1
    }

    /// The elements from `first` on, side by side and in native order. `shift` moves the origin.
    #[inline]
    pub(crate) fn raw<'s>(
        &self,
        shift: isize,
        first: usize,
        count: usize,
        scratch: &'s mut Vec<u8>,
    ) -> &'s [u8]
    where
        'a: 's,
    {
        let (width, (len, stride)) = (self.dtype.width, self.axes[self.axes.len() - 1]);
        let is_one_run = self.axes.len() == 1 || first % len + count <= len;
        if stride == width as isize && is_one_run && !self.dtype.is_swapped {
            return &self.bytes[self.origin.wrapping_add_signed(shift + self.offset(first))..]
                [..count * width];
        }
        self.padded(shift, first, count, count * width, scratch)
    }

    /// As `raw`, but always a copy, which has `size` bytes.
    #[inline(never)]
    pub(crate) fn padded<'s>(
        &self,
        shift: isize,
        first: usize,
        count: usize,
        size: usize,
        scratch: &'s mut Vec<u8>,
    ) -> &'s [u8] {
        let (width, (len, stride)) = (self.dtype.width, self.axes[self.axes.len() - 1]);
        let address = |index: usize| self.origin.wrapping_add_signed(shift + self.offset(index));
        scratch.resize(size, 0);
        let (mut done, mut column) = (0, first % len);
        let (mut start, mut line) = (address(first), 0);
        let (lines, pitch) = self.axes.iter().nth_back(1).copied().unwrap_or((1, 0));
        if self.axes.len() > 1 {
            line = first / len % lines;
        }
        while done < count {
            let run = (len - column).min(count - done);
            let target = &mut scratch[done * width..][..run * width];
            match width {
                _ if stride == width as isize && run > 8 => {
                    // The CPU cannot foresee lines that are short and far apart.
                    let ahead = self.bytes.as_ptr().wrapping_add(start).wrapping_offset(4 * pitch);
                    (0..(run * width + 63).min(512))
                        .step_by(64)
                        .for_each(|byte| prefetch(ahead.wrapping_add(byte)));
                    target.copy_from_slice(&self.bytes[start..][..run * width])
                }
                1 => pick::<1>(self.bytes, start, stride, target),
                2 => pick::<2>(self.bytes, start, stride, target),
                4 => pick::<4>(self.bytes, start, stride, target),
                _ => pick::<8>(self.bytes, start, stride, target),
            }
            (done, line) = (done + run, line + 1);
            // Short lines are common, and a division for each would cost more than they do.
            (start, line) = match line < lines {
                true => (start.wrapping_add_signed(pitch - column as isize * stride), line),
                false => (address(first + done), 0),
            };
            column = 0;
        }
        if self.dtype.is_swapped {
            scratch.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        scratch
    }

    /// As `raw`, and converted.
    #[inline]
    pub(crate) fn read<'s, T: Wide>(
        &self,
        shift: isize,
        first: usize,
        count: usize,
        scratch: &'s mut Scratch<T>,
    ) -> &'s [T]
    where
        'a: 's,
    {
        let raw = self.raw(shift, first, count, &mut scratch.raw);
        if T::holds_as_it_is(self.dtype)
            && let Ok(values) = bytemuck::try_cast_slice(raw)
        {
            return values;
        }
        scratch.values.resize(count, T::default());
        widen(self.dtype, raw, &mut scratch.values);
        &scratch.values
    }
}

#[inline]
fn pick<const WIDTH: usize>(bytes: &[u8], mut address: usize, stride: isize, target: &mut [u8]) {
    for element in target.as_chunks_mut::<WIDTH>().0 {
        element.copy_from_slice(&bytes[address..address + WIDTH]);
        address = address.wrapping_add_signed(stride);
    }
}

#[derive(Default)]
pub struct Scratch<T> {
    raw: Vec<u8>,
    values: Vec<T>,
}

/// What elements are converted to.
pub trait Wide: bytemuck::Pod + Default + Send + Sync {
    fn holds_as_it_is(dtype: Dtype) -> bool;
    fn signed(value: i64) -> Self;
    fn unsigned(value: u64) -> Self;
    fn float(value: f64) -> Self;

    #[inline(always)]
    fn single(value: f32) -> Self {
        Self::float(value.into())
    }
}

fn widen<T: Wide>(dtype: Dtype, raw: &[u8], values: &mut [T]) {
    macro_rules! each {
        ($type:ty, $convert:expr) => {
            for (value, bytes) in values.iter_mut().zip(raw.as_chunks().0) {
                *value = $convert(<$type>::from_ne_bytes(*bytes).into());
            }
        };
    }
    dispatch!(simd::level(), _simd => match (dtype.kind, dtype.width) {
        (b'b', _) => each!(u8, |flag: u8| T::signed((flag != 0).into())),
        (b'i', 1) => each!(i8, T::signed),
        (b'i', 2) => each!(i16, T::signed),
        (b'i', 4) => each!(i32, T::signed),
        (b'i', _) => each!(i64, T::signed),
        (b'u', 1) => each!(u8, T::signed),
        (b'u', 2) => each!(u16, T::signed),
        (b'u', 4) => each!(u32, T::unsigned),
        (b'u', _) => each!(u64, T::unsigned),
        (b'V', _) => each!(u16, |bits: u32| T::single(f32::from_bits(bits << 16))),
        (_, 2) => each!(f16, |value: f16| T::single(value.to_f32_const())),
        (_, 4) => each!(f32, T::single),
        _ => each!(f64, T::float),
    })
}
