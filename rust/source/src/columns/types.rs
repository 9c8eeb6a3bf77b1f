//! The types that a column can have in Rust, and the views through which each is read.

use std::marker::PhantomData;
use std::ops::{Deref, Range};

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use super::{ColumnLayout, Columns, SharedBytes};
use crate::strings::Strings;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dtype {
    Uint8,
    Uint32,
    Uint64,
    Int64,
    Float32,
    Float64,
    /// See [`Offsets`].
    Offsets,
}

impl std::str::FromStr for Dtype {
    type Err = stoker_runtime::Error;

    fn from_str(name: &str) -> stoker_runtime::Result<Self> {
        serde_json::from_value(name.into())
            .map_err(|_| stoker_runtime::Error::argument(format!("a column cannot hold {name}")))
    }
}

impl Dtype {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn size(self) -> usize {
        match self {
            Self::Uint8 => 1,
            Self::Uint32 | Self::Float32 => 4,
            Self::Uint64 | Self::Int64 | Self::Float64 | Self::Offsets => 8,
        }
    }
}

pub trait ColumnType {
    /// What a reader builds.
    type Owned;
    type View;

    fn store(columns: &mut Columns, name: &str, per: &str, values: Self::Owned);
    fn view(columns: &Columns, name: &str, per: &str) -> Option<Self::View>;
}

/// A number, or a fixed count of numbers, as one row of a column.
pub trait Numeric: Pod + Send + Sync {
    const DTYPE: Dtype;

    fn layout(per: &str) -> ColumnLayout {
        ColumnLayout { dtype: Self::DTYPE, width: size_of::<Self>() / Self::DTYPE.size(), per: per.into() }
    }
}

macro_rules! numeric {
    ($($number:ty: $dtype:ident),*) => {
        $(impl Numeric for $number {
            const DTYPE: Dtype = Dtype::$dtype;
        })*
    };
}

numeric!(u8: Uint8, u32: Uint32, u64: Uint64, i64: Int64, f32: Float32, f64: Float64);

impl<T: Numeric, const N: usize> Numeric for [T; N] {
    const DTYPE: Dtype = T::DTYPE;
}

impl<T: Numeric> ColumnType for T {
    type Owned = Vec<T>;
    type View = Numbers<T>;

    fn store(columns: &mut Columns, name: &str, per: &str, values: Vec<T>) {
        columns.insert_bytes(name, T::layout(per), values.into());
    }

    fn view(columns: &Columns, name: &str, per: &str) -> Option<Numbers<T>> {
        Numbers::of(columns, name, &T::layout(per))
    }
}

#[derive(Clone)]
pub struct Numbers<T>(SharedBytes, PhantomData<T>);

impl<T: Pod> Numbers<T> {
    fn of(columns: &Columns, name: &str, layout: &ColumnLayout) -> Option<Self> {
        let (found, bytes) = columns.bytes(name)?;
        let fits = found == layout && bytemuck::try_cast_slice::<u8, T>(bytes).is_ok();
        fits.then(|| Self(bytes.clone(), PhantomData))
    }
}

impl<T: Pod> Deref for Numbers<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

/// Where each row's run of items starts, and then where the last one ends, as in Arrow's large lists. The columns
/// of those items have this column's name as their `per`.
#[derive(Clone)]
pub struct Offsets(pub Numbers<u64>);

impl Offsets {
    pub fn layout(per: &str) -> ColumnLayout {
        ColumnLayout { dtype: Dtype::Offsets, width: 1, per: per.into() }
    }

    pub fn span(&self, row: usize) -> Range<usize> {
        let offsets = &*self.0;
        offsets[row] as usize..offsets[row + 1] as usize
    }
}

impl ColumnType for Offsets {
    type Owned = Vec<u64>;
    type View = Self;

    fn store(columns: &mut Columns, name: &str, per: &str, offsets: Vec<u64>) {
        columns.insert_bytes(name, Self::layout(per), offsets.into());
    }

    fn view(columns: &Columns, name: &str, per: &str) -> Option<Self> {
        Numbers::of(columns, name, &Self::layout(per)).map(Self)
    }
}

/// A string of bytes in each row. It is stored as [`Offsets`], and a second column `NAME.bytes`.
pub enum TextColumn {}

#[derive(Clone)]
pub struct Texts {
    offsets: Offsets,
    bytes: Numbers<u8>,
}

#[allow(clippy::len_without_is_empty, reason = "nothing asks")]
impl Texts {
    pub fn len(&self) -> usize {
        self.offsets.0.len() - 1
    }

    pub fn get(&self, row: usize) -> &[u8] {
        &self.bytes[self.offsets.span(row)]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|row| self.get(row))
    }

    /// Bytes that are not UTF-8 are replaced.
    pub fn to_strings(&self) -> Vec<String> {
        self.iter().map(|text| String::from_utf8_lossy(text).into_owned()).collect()
    }
}

impl ColumnType for TextColumn {
    type Owned = Strings;
    type View = Texts;

    fn store(columns: &mut Columns, name: &str, per: &str, strings: Strings) {
        Offsets::store(columns, name, per, strings.offsets);
        u8::store(columns, &format!("{name}.bytes"), name, strings.bytes);
    }

    fn view(columns: &Columns, name: &str, per: &str) -> Option<Texts> {
        let bytes = u8::view(columns, &format!("{name}.bytes"), name)?;
        Some(Texts { offsets: Offsets::view(columns, name, per)?, bytes })
    }
}
