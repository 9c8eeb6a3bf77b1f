//! One draw, and arithmetic on draws.

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use stoker_image::geometry::resize::Filter;
use stoker_runtime::process::{PerProcess, lock};
use stoker_runtime::{Error, Result};

/// Whole and fractional numbers stay apart, since `Resize` reads 2 as pixels and 2.0 as a factor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Variate<'a> {
    Int(i64),
    Float(f64),
    Text(&'a str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
}

impl Variate<'_> {
    /// Text that outlives its draw. Augmenters know only a few words, so each is kept for good.
    pub fn word(text: &str) -> Variate<'static> {
        static WORDS: PerProcess<Mutex<BTreeSet<&'static str>>> = PerProcess::new();
        let mut words = lock(WORDS.get());
        let word = words.get(text).copied().unwrap_or_else(|| text.to_owned().leak());
        words.insert(word);
        Variate::Text(word)
    }

    /// May be infinite or NaN.
    pub fn any_number(self) -> Result<f64> {
        match self {
            Self::Int(number) => Ok(number as f64),
            Self::Float(number) => Ok(number),
            Self::Text(text) => Err(Error::argument(format!("drew {text:?} where a number is needed"))),
        }
    }

    pub fn number(self) -> Result<f64> {
        match self.any_number()? {
            number if number.is_finite() => Ok(number),
            number => Err(Error::argument(format!("drew {number} where a finite number is needed"))),
        }
    }

    /// The variant of `T` that this text names.
    pub fn choice<T: DeserializeOwned>(self, what: &str) -> Result<T> {
        let unknown = |shown: String| Error::argument(format!("drew {shown}, which is not a known {what}"));
        match self {
            Self::Text(text) => T::deserialize(text.into_deserializer())
                .map_err(|_: value::Error| unknown(format!("{text:?}"))),
            number => Err(unknown(number.number()?.to_string())),
        }
    }

    /// The filter that this draw stands for, by name or by OpenCV's `INTER_` constant.
    pub fn filter(self) -> Result<Filter> {
        match self {
            Self::Int(code @ 0..=3) => {
                Ok([Filter::Nearest, Filter::Linear, Filter::Cubic, Filter::Area][code as usize])
            }
            name => name.choice("interpolation"),
        }
    }

    /// imgaug draws float32, and sizes that are rounded from a draw depend on that.
    pub(crate) fn single(number: f64) -> Self {
        Self::Float(f64::from(number as f32))
    }

    /// A whole number stays one.
    pub(crate) fn map(self, change: impl FnOnce(f64) -> f64) -> Result<Self> {
        let changed = change(self.any_number()?);
        Ok(if matches!(self, Self::Int(_)) && changed.fract() == 0.0 {
            Self::Int(changed as i64)
        } else {
            Self::single(changed)
        })
    }

    pub(crate) fn combine(self, operator: Operator, other: Self) -> Result<Self> {
        let (a, b) = (self.any_number()?, other.any_number()?);
        Ok(match (operator, self, other) {
            (Operator::Add, Self::Int(a), Self::Int(b)) => Self::Int(a.saturating_add(b)),
            (Operator::Subtract, Self::Int(a), Self::Int(b)) => Self::Int(a.saturating_sub(b)),
            (Operator::Multiply, Self::Int(a), Self::Int(b)) => Self::Int(a.saturating_mul(b)),
            (Operator::Add, ..) => Self::single(a + b),
            (Operator::Subtract, ..) => Self::single(a - b),
            (Operator::Multiply, ..) => Self::single(a * b),
            // imgaug divides by 1 in place of 0, and takes the real part of a complex power.
            (Operator::Divide, ..) => Self::single(if b == 0.0 { a } else { a / b }),
            (Operator::Power, ..) if a < 0.0 => Self::single((-a).powf(b) * (std::f64::consts::PI * b).cos()),
            (Operator::Power, ..) => Self::single(a.powf(b)),
        })
    }
}
