//! Numbers in little-endian bytes of any alignment, and their conversion.

use fearless_simd::dispatch;
use half::f16;
use stoker_runtime::{Error, Result, simd};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Number {
    /// A byte each, as NumPy has them.
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

#[derive(Debug, Clone, Copy)]
pub enum Scalar {
    Bool(bool),
    Int(i128),
    Float(f64),
}

impl Scalar {
    /// A float is expected to round, but an id or a count is not.
    #[inline(always)]
    fn is_too_fine_for_f64(self) -> bool {
        let Self::Int(whole) = self else { return false };
        let magnitude = whole.unsigned_abs();
        magnitude > 1 << 53 && magnitude >> magnitude.trailing_zeros() >= 1 << 53
    }
}

impl std::fmt::Display for Scalar {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

#[inline(always)]
fn map<const FROM: usize, const TO: usize>(
    source: &[u8],
    target: &mut [u8],
    convert: impl Fn([u8; FROM]) -> [u8; TO],
) {
    for (target, source) in target.as_chunks_mut().0.iter_mut().zip(source.as_chunks().0) {
        *target = convert(*source);
    }
}

impl Number {
    pub const ALL: [Self; 12] = {
        use Number::*;
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64]
    };

    /// From NumPy's kind and item size.
    pub fn from_numpy(kind: u8, width: usize) -> Option<Self> {
        Self::ALL.into_iter().find(|number| number.width() == width && number.name().as_bytes()[0] == kind)
    }

    pub fn name(self) -> &'static str {
        [
            "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16",
            "float32", "float64",
        ][self as usize]
    }

    #[inline]
    pub fn width(self) -> usize {
        [1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8][self as usize]
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub(crate) fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// What the tensor formats of `datasets` make of it. Whether int64 can hold a uint64 depends on the value.
    pub fn standard(self) -> Self {
        match self {
            Self::Bool | Self::U64 => self,
            _ if self.is_float() => Self::F32,
            _ => Self::I64,
        }
    }

    /// Whether inferring a type from both would give this one.
    pub(crate) fn absorbs(self, other: Self) -> bool {
        match self {
            _ if self == other => true,
            Self::F64 => other != Self::Bool,
            Self::I64 => other != Self::Bool && !other.is_float(),
            Self::U64 => other.is_unsigned(),
            _ => false,
        }
    }

    #[inline(always)]
    pub fn get(self, bytes: &[u8], index: usize) -> Scalar {
        macro_rules! at {
            ($type:ty) => {
                <$type>::from_le_bytes(bytes.as_chunks().0[index])
            };
        }
        match self {
            Self::Bool => Scalar::Bool(bytes[index] != 0),
            Self::I8 => Scalar::Int(at!(i8).into()),
            Self::I16 => Scalar::Int(at!(i16).into()),
            Self::I32 => Scalar::Int(at!(i32).into()),
            Self::I64 => Scalar::Int(at!(i64).into()),
            Self::U8 => Scalar::Int(at!(u8).into()),
            Self::U16 => Scalar::Int(at!(u16).into()),
            Self::U32 => Scalar::Int(at!(u32).into()),
            Self::U64 => Scalar::Int(at!(u64).into()),
            Self::F16 => Scalar::Float(at!(f16).into()),
            Self::F32 => Scalar::Float(at!(f32).into()),
            Self::F64 => Scalar::Float(at!(f64)),
        }
    }

    /// Floats are rounded. A fraction for an integer and a value out of range are refused.
    #[inline(always)]
    pub(crate) fn put(self, value: Scalar, target: &mut [u8]) -> Result<()> {
        let real = || match value {
            Scalar::Bool(value) => f64::from(value),
            Scalar::Int(value) => i64::try_from(value).map_or_else(|_| value as f64, |value| value as f64),
            Scalar::Float(value) => value,
        };
        let whole = || match value {
            Scalar::Bool(value) => Some(value.into()),
            Scalar::Int(value) => Some(value),
            Scalar::Float(value) => (value.fract() == 0.0).then_some(value as i128),
        };
        macro_rules! integer {
            ($type:ty) => {
                whole()
                    .and_then(|whole| <$type>::try_from(whole).ok())
                    .map(|whole| target.copy_from_slice(&whole.to_le_bytes()))
            };
        }
        macro_rules! float {
            ($rounded:expr) => {
                Some($rounded)
                    .filter(|rounded| rounded.is_finite() || !real().is_finite())
                    .map(|rounded| target.copy_from_slice(&rounded.to_le_bytes()))
            };
        }
        match self {
            Self::Bool => whole().filter(|whole| (0..2).contains(whole)).map(|whole| target[0] = whole as u8),
            Self::I8 => integer!(i8),
            Self::I16 => integer!(i16),
            Self::I32 => integer!(i32),
            Self::I64 => integer!(i64),
            Self::U8 => integer!(u8),
            Self::U16 => integer!(u16),
            Self::U32 => integer!(u32),
            Self::U64 => integer!(u64),
            Self::F16 => float!(f16::from_f64(real())),
            Self::F32 => float!(real() as f32),
            Self::F64 if value.is_too_fine_for_f64() => None,
            Self::F64 => float!(real()),
        }
        .ok_or_else(|| self.refusal(value))
    }

    #[cold]
    fn refusal(self, value: Scalar) -> Error {
        if self == Self::F64 && value.is_too_fine_for_f64() {
            return Error::argument(format!("{value} would be rounded as a float64"));
        }
        let is_fraction = !self.is_float() && matches!(value, Scalar::Float(value) if value.fract() != 0.0);
        let cause = if is_fraction { "is not a whole number, and so no" } else { "is out of the range of" };
        Error::argument(format!("{value} {cause} {}", self.name()))
    }

    /// Fills `target` with this type, under the rules of `put`.
    pub(crate) fn convert(self, from: Self, source: &[u8], target: &mut [u8]) -> Result<()> {
        let overflows = |target: &[u8]| {
            let values = target.as_chunks().0.iter();
            values.fold(false, |found, &value| found | f32::from_le_bytes(value).is_infinite())
        };
        if self == from || self == from.standard() {
            from.cast(source, self != from, target);
            if (from, self) != (Self::F64, Self::F32) || !overflows(target) {
                return Ok(());
            }
        }
        let mut places = target.chunks_exact_mut(self.width()).enumerate();
        match (from, self) {
            // Python's and NumPy's defaults are worth loops of their own.
            (Self::I64, Self::I32) => {
                places.try_for_each(|(at, to)| Self::I32.put(Self::I64.get(source, at), to))
            }
            (Self::I64, Self::U8) => {
                places.try_for_each(|(at, to)| Self::U8.put(Self::I64.get(source, at), to))
            }
            _ => places.try_for_each(|(at, to)| self.put(from.get(source, at), to)),
        }
    }

    /// Copies `source`, as it is or as its `standard` type.
    pub(crate) fn cast(self, source: &[u8], to_standard: bool, target: &mut [u8]) {
        if !to_standard || self == self.standard() {
            return target.copy_from_slice(source);
        }
        macro_rules! widen {
            ($type:ty) => {
                map(source, target, |value| i64::from(<$type>::from_le_bytes(value)).to_le_bytes())
            };
        }
        dispatch!(simd::level(), _simd => match self {
            Self::I8 => widen!(i8),
            Self::I16 => widen!(i16),
            Self::I32 => widen!(i32),
            Self::U8 => widen!(u8),
            Self::U16 => widen!(u16),
            Self::U32 => widen!(u32),
            Self::F16 => map(source, target, |value| f16::from_le_bytes(value).to_f32().to_le_bytes()),
            _ => map(source, target, |value| (f64::from_le_bytes(value) as f32).to_le_bytes()),
        })
    }
}
