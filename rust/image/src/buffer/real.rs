//! Computing on images of any dtype: in `f32` where that holds their values, else in `f64`.

use std::ops::{Add, AddAssign, Mul, Sub};

use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

pub use crate::arithmetic::rows::{ROUNDER, to_u8};
use crate::{Dtype, Image, View};

pub trait Real:
    bytemuck::Pod + PartialOrd + AddAssign + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
}

/// A type in which a kernel reads its source.
pub(crate) trait Level: bytemuck::Pod + Into<Self::Real> {
    type Real: Real;
}

macro_rules! real {
    ($type:ty) => {
        impl Real for $type {
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }
        }

        impl Level for $type {
            type Real = Self;
        }
    };
}
real!(f32);
real!(f64);

impl Level for u8 {
    type Real = f32;
}

/// Evaluates `$body` with `$levels` as the values of `$source`: a slice of `u8`, `f32` or `f64`.
macro_rules! with_levels {
    ($source:expr, |$levels:ident| $body:expr) => {{
        let widened = $crate::buffer::real::widened($source)?;
        let view = widened.as_ref().map_or($source, $crate::Image::view);
        match view.dtype() {
            $crate::Dtype::U8 => {
                let $levels = view.data();
                $body
            }
            $crate::Dtype::F32 => {
                let $levels: &[f32] = bytemuck::cast_slice(view.data());
                $body
            }
            _ => {
                let $levels: &[f64] = bytemuck::cast_slice(view.data());
                $body
            }
        }
    }};
}
pub(crate) use with_levels;

/// A copy in floats, unless kernels can read `source` as it is.
pub(crate) fn widened(source: View<'_>) -> Result<Option<Image>> {
    let dtype = source.dtype();
    if matches!(dtype, Dtype::U8 | Dtype::F32 | Dtype::F64) {
        return Ok(None);
    }
    let mut copy = Image::typed(source.shape(), if dtype.fits_single() { Dtype::F32 } else { Dtype::F64 })?;
    for (y, row) in copy.rows_mut().enumerate() {
        checkpoint()?;
        if dtype.fits_single() {
            dtype.load::<f32>(source.row(y), bytemuck::cast_slice_mut(row));
        } else {
            dtype.load::<f64>(source.row(y), bytemuck::cast_slice_mut(row));
        }
    }
    Ok(Some(copy))
}

/// Lets `change` rewrite each row of `image` as floats.
pub fn change_rows(image: &mut Image, mut change: impl FnMut(usize, &mut [f64])) -> Result<()> {
    let (dtype, mut values) = (image.dtype(), vec![0.0; image.shape().row_len()]);
    for (y, row) in image.rows_mut().enumerate() {
        checkpoint()?;
        dtype.load(row, &mut values);
        change(y, &mut values);
        dtype.store(&values, row);
    }
    Ok(())
}
