//! The one type of batch: named arrays, dense or ragged.

use bytemuck::NoUninit;
use stoker_runtime::{Buffer, Result};

pub struct Batch {
    pub columns: Columns,
    /// About bad and doubtful samples that the loader has not met before.
    pub warnings: Vec<String>,
}

/// In the order of the batch's keys.
pub type Columns = Vec<(&'static str, Column)>;

pub enum Column {
    /// One array, whose first axis runs over the samples, or over all their instances.
    Dense(Array),
    /// An array for each sample.
    Ragged(Vec<Array>),
}

/// C-contiguous values.
pub struct Array {
    /// The name that NumPy has for the type of the values.
    pub dtype: &'static str,
    pub shape: Vec<usize>,
    pub data: Buffer,
}

/// One row of an array: a number, or nested arrays of numbers.
pub trait Row: NoUninit {
    const DTYPE: &'static str;

    fn shape() -> Vec<usize> {
        Vec::new()
    }
}

macro_rules! numbers {
    ($($number:ty => $name:literal),*) => {
        $(impl Row for $number {
            const DTYPE: &'static str = $name;
        })*
    };
}

numbers!(bool => "bool", u8 => "uint8", i32 => "int32", i64 => "int64", u32 => "uint32", u64 => "uint64", f32 => "float32", f64 => "float64");

impl<T: Row, const LEN: usize> Row for [T; LEN]
where
    Self: NoUninit,
{
    const DTYPE: &'static str = T::DTYPE;

    fn shape() -> Vec<usize> {
        [vec![LEN], T::shape()].concat()
    }
}

impl Array {
    pub fn of_rows<T: Row>(rows: &[T]) -> Result<Self> {
        let mut data = Buffer::new(size_of_val(rows))?;
        data.copy_from_slice(bytemuck::cast_slice(rows));
        Ok(Self { dtype: T::DTYPE, shape: [vec![rows.len()], T::shape()].concat(), data })
    }

    /// The same values in C order. `shape` must hold as many.
    pub fn reshaped(self, shape: impl Into<Vec<usize>>) -> Self {
        Self { shape: shape.into(), ..self }
    }
}

impl Column {
    /// One row for each of `samples`.
    pub fn dense<S, T: Row>(samples: &[S], row: impl Fn(&S) -> T) -> Result<Self> {
        Array::of_rows(&Vec::from_iter(samples.iter().map(row))).map(Self::Dense)
    }

    /// Any number of rows for each of `samples`.
    pub fn ragged<S, T: Row>(samples: &[S], rows: impl Fn(&S) -> &[T]) -> Result<Self> {
        samples.iter().map(|sample| Array::of_rows(rows(sample))).collect::<Result<_>>().map(Self::Ragged)
    }
}
