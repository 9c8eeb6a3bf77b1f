//! Parameters that change the draws of another.

use serde::Deserialize;
use stoker_runtime::{Error, Result};

use super::variate::Operator;
use super::{Parameter, Variate};
use crate::draw::{Draws, Size};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Arithmetic {
        operator: Operator,
        operand: Parameter,
        elementwise: bool,
    },
    Clip {
        low: Option<f64>,
        high: Option<f64>,
    },
    Discretize {
        round: bool,
    },
    RandomSign {
        positive: f64,
    },
    /// A draw of the wrong sign is made again up to `rerolls` times, and then mirrored.
    ForceSign {
        positive: bool,
        rerolls: u32,
    },
    Aggregate {
        iterations: Parameter,
        method: Parameter,
    },
    Sigmoid {
        threshold: Parameter,
        activated: Parameter,
        mul: f64,
        add: f64,
    },
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aggregation {
    Min,
    Max,
    Avg,
}

const MAX_ITERATIONS: f64 = 10_000.0;

impl Change {
    /// `values` are the draws of `inner`.
    pub fn apply<'a>(
        &'a self,
        inner: &'a Parameter,
        draws: &mut Draws<'_>,
        size: Size<'_>,
        values: &mut [Variate<'a>],
    ) -> Result<()> {
        match self {
            Self::Arithmetic { operator, operand, elementwise } => {
                let others = operand.array(draws, if *elementwise { size } else { Size::whole(&[1]) })?;
                merge(values, &others, |value, other| value.combine(*operator, other))
            }
            Self::Clip { low, high } => {
                let (low, high) = (low.unwrap_or(f64::NEG_INFINITY), high.unwrap_or(f64::INFINITY));
                change(values, |value| value.map(|number| number.max(low).min(high)))
            }
            Self::Discretize { round } => change(values, |value| {
                let number = value.number()?;
                Ok(Variate::Int(if *round { number.round_ties_even() } else { number } as i64))
            }),
            Self::RandomSign { positive } => change(values, |value| {
                value.map(|number| if draws.unit() < *positive { number.abs() } else { -number.abs() })
            }),
            Self::ForceSign { positive, rerolls } => {
                let sign = if *positive { 1.0 } else { -1.0 };
                let is_wrong =
                    |value: Variate<'_>| value.any_number().is_ok_and(|number| number * sign < 0.0);
                for _ in 0..*rerolls {
                    if !values.iter().any(|&value| is_wrong(value)) {
                        break;
                    }
                    let again = inner.array(draws, size)?;
                    merge(values, &again, |value, other| Ok(if is_wrong(value) { other } else { value }))?;
                }
                change(values, |value| value.map(|number| number.abs() * sign))
            }
            Self::Aggregate { iterations, method } => {
                let (method, count) = aggregation(iterations, method, draws)?;
                for _ in 1..count as usize {
                    merge(values, &inner.array(draws, size)?, |value, other| match method {
                        Aggregation::Avg => value.combine(Operator::Add, other),
                        _ if (other.any_number()? < value.any_number()?) == (method == Aggregation::Min) => {
                            Ok(other)
                        }
                        _ => Ok(value),
                    })?;
                }
                if method == Aggregation::Avg {
                    change(values, |value| value.combine(Operator::Divide, Variate::Float(count)))?;
                }
                Ok(())
            }
            Self::Sigmoid { threshold, activated, mul, add } => {
                let (activated, offset) =
                    (activated.argument(draws)? > 0.5, add - threshold.argument(draws)?);
                change(values, |value| {
                    let number = value.any_number()?;
                    Ok(Variate::single(if activated {
                        1.0 / (1.0 + (-number * mul - offset).exp())
                    } else {
                        number
                    }))
                })
            }
        }
    }
}

fn change<'a>(
    values: &mut [Variate<'a>],
    mut rule: impl FnMut(Variate<'a>) -> Result<Variate<'a>>,
) -> Result<()> {
    values.iter_mut().try_for_each(|value| rule(*value).map(|changed| *value = changed))
}

/// `others` repeats if it is shorter.
fn merge<'a>(
    values: &mut [Variate<'a>],
    others: &[Variate<'a>],
    rule: impl Fn(Variate<'a>, Variate<'a>) -> Result<Variate<'a>>,
) -> Result<()> {
    let mut pairs = values.iter_mut().zip(others.iter().cycle());
    pairs.try_for_each(|(value, &other)| rule(*value, other).map(|merged| *value = merged))
}

pub fn aggregation(
    iterations: &Parameter,
    method: &Parameter,
    draws: &mut Draws<'_>,
) -> Result<(Aggregation, f64)> {
    let method = method.one(draws)?.choice("aggregation_method")?;
    let count = iterations.argument(draws)?.trunc();
    if !(1.0..=MAX_ITERATIONS).contains(&count) {
        return Err(Error::argument(format!("iterations must be from 1 to {MAX_ITERATIONS}, not {count}")));
    }
    Ok((method, count))
}
