//! The distributions that augmenters draw their numbers from.

use serde::de::{DeserializeOwned, IntoDeserializer, value};
use serde::{Deserialize, Serialize};
use stoker_runtime::random::Stream;
use stoker_runtime::{Error, Result};

/// One draw. Whole and fractional numbers stay apart, since `Resize` reads 2 as pixels and 2.0 as a factor.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value<'a> {
    Int(i64),
    Float(f64),
    Text(&'a str),
}

impl Value<'_> {
    pub fn number(self) -> Result<f64> {
        match self {
            Self::Int(number) => Ok(number as f64),
            Self::Float(number) if number.is_finite() => Ok(number),
            Self::Float(number) => {
                Err(Error::argument(format!("drew {number} where a finite number is needed")))
            }
            Self::Text(text) => Err(Error::argument(format!("drew {text:?} where a number is needed"))),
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

    /// imgaug draws float32, and sizes that are rounded from a draw depend on that.
    fn single(number: f64) -> Self {
        Self::Float(f64::from(number as f32))
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parameter {
    Int(i64),
    Float(f64),
    Text(String),
    Uniform(Box<[Parameter; 2]>),
    /// Both ends are included.
    DiscreteUniform(Box<[Parameter; 2]>),
    /// Mean and standard deviation.
    Normal(Box<[Parameter; 2]>),
    Binomial(Box<Parameter>),
    Choice {
        options: Vec<Parameter>,
        weights: Option<Vec<f64>>,
        replace: bool,
    },
    Multiply {
        factors: Box<[Parameter; 2]>,
        elementwise: bool,
    },
}

impl Parameter {
    pub fn from_json(text: &str) -> Result<Self> {
        serde_json::from_str(text)
            .map_err(|cause| Error::argument(format!("cannot use this parameter: {cause}")))
    }

    /// Draws all of `values` together: as in imgaug, they share one draw of the distribution's own arguments.
    pub fn fill<'a>(&'a self, stream: &mut Stream, values: &mut [Value<'a>]) -> Result<()> {
        let mut pair =
            |[first, second]: &[Self; 2]| Ok::<_, Error>((first.number(stream)?, second.number(stream)?));
        match self {
            Self::Int(number) => values.fill(Value::Int(*number)),
            Self::Float(number) => values.fill(Value::single(*number)),
            Self::Text(text) => values.fill(Value::Text(text)),
            Self::Uniform(ends) => {
                let (a, b) = pair(ends)?;
                values.fill_with(|| Value::single(a.min(b) + (b - a).abs() * stream.unit()));
            }
            Self::DiscreteUniform(ends) => {
                let (a, b) = pair(ends).map(|(a, b)| (a as i64, b as i64))?;
                let count = a.abs_diff(b).saturating_add(1);
                values.fill_with(|| Value::Int(a.min(b).wrapping_add_unsigned(stream.below(count))));
            }
            Self::Normal(moments) => {
                let (mean, deviation) = pair(moments)?;
                if deviation < 0.0 {
                    return Err(Error::argument(format!("Normal drew the negative scale {deviation}")));
                }
                values.fill_with(|| Value::single(mean + deviation * stream.normal()));
            }
            Self::Binomial(probability) => {
                let probability = probability.number(stream)?;
                if !(0.0..=1.0).contains(&probability) {
                    return Err(Error::argument(format!(
                        "Binomial drew the probability {probability}, outside 0 to 1"
                    )));
                }
                values.fill_with(|| Value::Int(i64::from(stream.unit() < probability)));
            }
            Self::Choice { options, weights, replace } => {
                choose(options, weights.as_deref(), *replace, stream, values)?
            }
            Self::Multiply { factors, elementwise } => {
                factors[0].fill(stream, values)?;
                let others = factors[1].draw_many(stream, if *elementwise { values.len() } else { 1 })?;
                for (value, &other) in values.iter_mut().zip(others.iter().cycle()) {
                    *value = match (*value, other) {
                        (Value::Int(a), Value::Int(b)) => Value::Int(a.saturating_mul(b)),
                        (a, b) => Value::single(a.number()? * b.number()?),
                    };
                }
            }
        }
        Ok(())
    }

    pub fn draw_many(&self, stream: &mut Stream, count: usize) -> Result<Vec<Value<'_>>> {
        let mut values = Vec::new();
        values.try_reserve_exact(count).map_err(|_| Error::argument(format!("cannot hold {count} draws")))?;
        values.resize(count, Value::Int(0));
        self.fill(stream, &mut values)?;
        Ok(values)
    }

    pub fn draw(&self, stream: &mut Stream) -> Result<Value<'_>> {
        let mut values = [Value::Int(0)];
        self.fill(stream, &mut values)?;
        Ok(values[0])
    }

    pub fn number(&self, stream: &mut Stream) -> Result<f64> {
        self.draw(stream)?.number()
    }

    pub fn numbers(&self, stream: &mut Stream, count: usize) -> Result<Vec<f64>> {
        self.draw_many(stream, count)?.into_iter().map(Value::number).collect()
    }

    pub fn happens(&self, stream: &mut Stream) -> Result<bool> {
        Ok(self.number(stream)? > 0.5)
    }
}

fn choose<'a>(
    options: &'a [Parameter],
    weights: Option<&[f64]>,
    replace: bool,
    stream: &mut Stream,
    values: &mut [Value<'a>],
) -> Result<()> {
    let mut left = weights.map_or_else(|| vec![1.0; options.len()], <[f64]>::to_vec);
    left.truncate(options.len());
    for value in values {
        let mut mark = stream.unit() * left.iter().sum::<f64>();
        let reached = left.iter().position(|weight| {
            mark -= weight;
            mark < 0.0
        });
        // Rounding can carry the mark past the end.
        let Some(index) = reached.or_else(|| left.iter().rposition(|&weight| weight > 0.0)) else {
            return Err(Error::argument("Choice has too few options for these draws; pass replace=True"));
        };
        if !replace {
            left[index] = 0.0;
        }
        *value = options[index].draw(stream)?;
    }
    Ok(())
}
