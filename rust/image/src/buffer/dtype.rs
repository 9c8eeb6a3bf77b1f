//! The types of values that an image may hold, and conversion between them and floats.

use fearless_simd::dispatch;
use half::f16;
use serde::Serialize;
use stoker_runtime::simd;

use crate::arithmetic::rows::to_u8;
use crate::buffer::real::Real;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Dtype {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    /// C's `long double` where it takes 16 bytes. Arithmetic on it has double precision.
    F128,
}

/// Every dtype, with NumPy's name, kind and size for it.
const DTYPES: [(Dtype, &str, u8, usize); 13] = [
    (Dtype::Bool, "bool", b'b', 1),
    (Dtype::U8, "uint8", b'u', 1),
    (Dtype::U16, "uint16", b'u', 2),
    (Dtype::U32, "uint32", b'u', 4),
    (Dtype::U64, "uint64", b'u', 8),
    (Dtype::I8, "int8", b'i', 1),
    (Dtype::I16, "int16", b'i', 2),
    (Dtype::I32, "int32", b'i', 4),
    (Dtype::I64, "int64", b'i', 8),
    (Dtype::F16, "float16", b'f', 2),
    (Dtype::F32, "float32", b'f', 4),
    (Dtype::F64, "float64", b'f', 8),
    (Dtype::F128, "float128", b'f', 16),
];

impl From<Dtype> for &str {
    fn from(dtype: Dtype) -> Self {
        dtype.name()
    }
}

impl Dtype {
    pub fn from_numpy(kind: u8, size: usize) -> Option<Self> {
        DTYPES.iter().find(|entry| (entry.2, entry.3) == (kind, size)).map(|entry| entry.0)
    }

    pub fn name(self) -> &'static str {
        DTYPES[self as usize].1
    }

    #[inline]
    pub fn size(self) -> usize {
        DTYPES[self as usize].3
    }

    pub fn is_float(self) -> bool {
        DTYPES[self as usize].2 == b'f'
    }

    /// Whether `f32` holds each of its values.
    pub fn fits_single(self) -> bool {
        self.size() <= 2 || self == Self::F32
    }

    /// The lowest and the highest value.
    pub fn range(self) -> [f64; 2] {
        let count = 256f64.powi(self.size() as i32);
        match (self, DTYPES[self as usize].2) {
            (Self::Bool, _) => [0.0, 1.0],
            (_, b'u') => [0.0, count - 1.0],
            (_, b'i') => [-count / 2.0, count / 2.0 - 1.0],
            (Self::F16, _) => [f16::MIN.into(), f16::MAX.into()],
            (Self::F32, _) => [f32::MIN.into(), f32::MAX.into()],
            _ => [f64::MIN, f64::MAX],
        }
    }

    /// What a number that a user gave as a colour stands for: clipped, and cut to a whole one if need be.
    pub fn level(self, value: f64) -> f64 {
        let [low, high] = self.range();
        (if self.is_float() || self == Self::Bool { value } else { value.trunc() }).clamp(low, high)
    }

    pub fn encode(self, values: &[f64]) -> Vec<u8> {
        let mut bytes = vec![0; values.len() * self.size()];
        self.store(values, &mut bytes);
        bytes
    }

    pub fn load<R: Real>(self, bytes: &[u8], values: &mut [R]) {
        dispatch!(simd::level(), _simd => self.load_inline(bytes, values));
    }

    /// Rounds to the nearest value of this type, and clips to its range.
    pub fn store<R: Real>(self, values: &[R], bytes: &mut [u8]) {
        dispatch!(simd::level(), _simd => self.store_inline(values, bytes));
    }

    #[inline(always)]
    pub(crate) fn load_inline<R: Real>(self, bytes: &[u8], values: &mut [R]) {
        macro_rules! each {
            ($read:expr) => {
                for (value, &from) in values.iter_mut().zip(bytes.as_chunks().0) {
                    *value = R::of($read(from) as f64)
                }
            };
        }
        match self {
            Self::Bool => each!(|[byte]: [u8; 1]| byte.min(1)),
            Self::U8 => each!(u8::from_ne_bytes),
            Self::U16 => each!(u16::from_ne_bytes),
            Self::U32 => each!(u32::from_ne_bytes),
            Self::U64 => each!(u64::from_ne_bytes),
            Self::I8 => each!(i8::from_ne_bytes),
            Self::I16 => each!(i16::from_ne_bytes),
            Self::I32 => each!(i32::from_ne_bytes),
            Self::I64 => each!(i64::from_ne_bytes),
            Self::F16 => each!(|from| f16::from_ne_bytes(from).to_f32()),
            Self::F32 => each!(f32::from_ne_bytes),
            Self::F64 => each!(f64::from_ne_bytes),
            Self::F128 => each!(|from| narrowed(u128::from_ne_bytes(from))),
        }
    }

    #[inline(always)]
    pub(crate) fn store_inline<R: Real>(self, values: &[R], bytes: &mut [u8]) {
        macro_rules! each {
            ($write:expr) => {
                for (to, &value) in bytes.as_chunks_mut().0.iter_mut().zip(values) {
                    *to = $write(value).to_ne_bytes()
                }
            };
        }
        let whole = |value: R| value.wide().round_ties_even();
        match self {
            Self::Bool => each!(|value: R| u8::from(value.wide() > 0.5)),
            Self::U8 if size_of::<R>() == 4 => each!(|value: R| to_u8(value.wide() as f32)),
            Self::U8 => each!(|value| whole(value) as u8),
            Self::U16 => each!(|value| whole(value) as u16),
            Self::U32 => each!(|value| whole(value) as u32),
            Self::U64 => each!(|value| whole(value) as u64),
            Self::I8 => each!(|value| whole(value) as i8),
            Self::I16 => each!(|value| whole(value) as i16),
            Self::I32 => each!(|value| whole(value) as i32),
            Self::I64 => each!(|value| whole(value) as i64),
            Self::F16 => each!(|value: R| f16::from_f32(value.wide().clamp(-65504.0, 65504.0) as f32)),
            Self::F32 => each!(|value: R| value.wide() as f32),
            Self::F64 => each!(R::wide),
            Self::F128 => each!(|value: R| widened(value.wide())),
        }
    }
}

/// x86 has 80 bits, with the leading one spelt out; elsewhere it is IEEE's quadruple precision.
const X87: bool = cfg!(any(target_arch = "x86", target_arch = "x86_64"));
const FRACTION_BITS: u32 = if X87 { 63 } else { 112 };
const EXPONENT_SHIFT: u32 = FRACTION_BITS + X87 as u32;
const BIAS_CHANGE: u64 = 16383 - 1023;
const FRACTION: u64 = (1 << 52) - 1;

fn widened(value: f64) -> u128 {
    let bits = value.to_bits();
    let sign = u128::from(bits >> 63) << (EXPONENT_SHIFT + 15);
    let exponent = match bits >> 52 & 0x7FF {
        0 => return sign,
        0x7FF => 0x7FFF,
        exponent => exponent + BIAS_CHANGE,
    };
    let fraction = u128::from(bits & FRACTION | u64::from(X87) << 52) << (FRACTION_BITS - 52);
    sign | u128::from(exponent) << EXPONENT_SHIFT | fraction
}

fn narrowed(bits: u128) -> f64 {
    let (high, fraction) =
        ((bits >> EXPONENT_SHIFT) as u64, (bits >> (FRACTION_BITS - 52)) as u64 & FRACTION);
    let magnitude = match (high & 0x7FFF, (high & 0x7FFF).saturating_sub(BIAS_CHANGE)) {
        (0x7FFF, _) => 0x7FF << 52 | fraction,
        (_, 0) => 0,
        (_, 0x7FF..) => 0x7FF << 52,
        (_, exponent) => exponent << 52 | fraction,
    };
    f64::from_bits((high >> 15 & 1) << 63 | magnitude)
}
