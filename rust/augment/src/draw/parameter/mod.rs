//! The distributions that augmenters draw their numbers from.

mod derived;
mod images;
mod noise;
mod variate;

use std::f64::consts::FRAC_PI_2;
use std::ops::RangeBounds;

use serde::Deserialize;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Error, ErrorKind, Result};

use crate::DrawContext;
use crate::draw::expression::Terms;
use crate::draw::{Draws, Size};
pub use noise::Texture;
pub use variate::Variate;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parameter {
    Int(i64),
    Float(f64),
    Text(String),
    /// The number of a parameter that is written in Python.
    Python(usize),
    /// Gives these in turn, again and again.
    Cycle(Vec<Parameter>),
    Choice {
        options: Vec<Parameter>,
        weights: Option<Vec<f64>>,
        replace: bool,
    },
    Uniform(Box<[Parameter; 2]>),
    /// Draws whole numbers between two ends, which are both included.
    DiscreteUniform(Box<[Parameter; 2]>),
    Binomial(Box<Parameter>),
    Poisson(Box<Parameter>),
    /// Its arguments, like those of `Laplace`, are the centre and the scale.
    Normal(Box<[Parameter; 2]>),
    Laplace(Box<[Parameter; 2]>),
    /// Its arguments are the centre, the scale and the two ends.
    TruncatedNormal(Box<[Parameter; 4]>),
    ChiSquare(Box<Parameter>),
    Weibull(Box<Parameter>),
    /// Its arguments are alpha, beta, and the least that either may be.
    Beta(Box<[Parameter; 3]>),
    /// The last of these terms.
    Computed(Terms),
    Derived(Box<(Parameter, derived::Change)>),
    Coarse(Box<noise::Coarse>),
    Texture(Box<noise::Texture>),
}

impl Parameter {
    pub fn from_json(text: &str) -> Result<Self> {
        crate::program::parse(text, "parameter")
    }

    /// An array of shape `dims`, outside any augmenter.
    pub fn sample(&self, context: &DrawContext<'_>, dims: &[usize]) -> Result<Vec<Variate<'_>>> {
        self.array(&mut context.draws(context.root()?, 0), Size::whole(dims))
    }

    /// Draws all of `values` together: as in imgaug, they share one draw of the distribution's own arguments.
    fn fill<'a>(&'a self, draws: &mut Draws<'_>, size: Size<'_>, values: &mut [Variate<'a>]) -> Result<()> {
        match self {
            Self::Int(number) => values.fill(Variate::Int(*number)),
            Self::Float(number) => values.fill(Variate::single(*number)),
            Self::Text(text) => values.fill(Variate::Text(text)),
            Self::Python(index) => draws.python(*index, size, values)?,
            Self::Cycle(options) => {
                let first = if size.is_row { draws.entry * values.len() % options.len().max(1) } else { 0 };
                for (value, option) in values.iter_mut().zip(options.iter().cycle().skip(first)) {
                    *value = option.one(draws)?;
                }
            }
            Self::Choice { options, weights, replace } => {
                choose(options, weights.as_deref(), *replace, draws, values)?
            }
            Self::Uniform(ends) => {
                let [a, b] = arguments(ends, draws)?;
                each(values, || Variate::single(a.min(b) + (b - a).abs() * draws.unit()))?;
            }
            Self::DiscreteUniform(ends) => {
                let [a, b] = arguments(ends, draws)?.map(|end| end as i64);
                let count = a.abs_diff(b).saturating_add(1);
                each(values, || Variate::Int(a.min(b).wrapping_add_unsigned(draws.below(count))))?;
            }
            Self::Binomial(probability) => {
                let probability = probability.probability(draws)?;
                each(values, || Variate::Int(i64::from(draws.unit() < probability)))?;
            }
            Self::Poisson(mean) => {
                let mean = mean.poisson_mean(draws)?;
                each(values, || Variate::Int(draws.poisson(mean)))?;
            }
            Self::Normal(moments) => {
                let [centre, scale] = centre_and_scale(moments, draws)?;
                each(values, || Variate::single(centre + scale * draws.normal()))?;
            }
            Self::Laplace(moments) => {
                let [centre, scale] = centre_and_scale(moments, draws)?;
                each(values, || Variate::single(centre + scale * draws.laplace()))?;
            }
            Self::TruncatedNormal(parts) => {
                let [centre, scale, a, b] = arguments(parts, draws)?;
                let scale = within(scale, 0.0.., NEGATIVE_SCALE)?.max(1e-100);
                let (low, high) = (a.min(b), a.max(b));
                let mut standard = || draws.truncated_normal((low - centre) / scale, (high - centre) / scale);
                each(values, || Variate::single((centre + scale * standard()).clamp(low, high)))?;
            }
            Self::ChiSquare(degrees) => {
                let degrees = within(degrees.argument(draws)?, 1.0.., "ChiSquare's df must be 1 or more")?;
                each(values, || Variate::single(draws.chi_square(degrees)))?;
            }
            Self::Weibull(shape) => {
                let shape =
                    within(shape.argument(draws)?, f64::MIN_POSITIVE.., "Weibull's a must be above 0")?;
                each(values, || Variate::single(draws.weibull(shape)))?;
            }
            Self::Beta(parts) => {
                let [alpha, beta, least] = arguments(parts, draws)?.map(|part| part.max(1e-30));
                match [alpha.max(least), beta.max(least)] {
                    // The arcsine distribution, which salt and pepper follow.
                    [0.5, 0.5] => each(values, || Variate::single((FRAC_PI_2 * draws.unit()).sin().powi(2)))?,
                    [alpha, beta] => each(values, || Variate::single(draws.beta(alpha, beta)))?,
                }
            }
            Self::Computed(terms) => values
                .iter_mut()
                .try_for_each(|value| terms.number(draws).map(|number| *value = Variate::single(number)))?,
            Self::Derived(parts) => {
                parts.0.fill(draws, size, values)?;
                parts.1.apply(&parts.0, draws, size, values)?;
            }
            Self::Coarse(coarse) => coarse.fill(draws, size, values)?,
            Self::Texture(texture) => texture.fill(draws, size, values)?,
        }
        Ok(())
    }

    pub(crate) fn array(&self, draws: &mut Draws<'_>, size: Size<'_>) -> Result<Vec<Variate<'_>>> {
        let (mut values, count) = (Vec::new(), size.count());
        let refusal = || Error::new(ErrorKind::Memory, format!("cannot hold {count} draws"));
        values.try_reserve_exact(count).map_err(|_| refusal())?;
        values.resize(count, Variate::Int(0));
        self.fill(draws, size, &mut values)?;
        Ok(values)
    }

    fn only(&self, draws: &mut Draws<'_>, size: Size<'_>) -> Result<Variate<'_>> {
        let mut values = [Variate::Int(0)];
        self.fill(draws, size, &mut values)?;
        Ok(values[0])
    }

    /// One draw for a distribution's own use.
    fn one(&self, draws: &mut Draws<'_>) -> Result<Variate<'_>> {
        self.only(draws, Size::whole(&[1]))
    }

    pub(crate) fn argument(&self, draws: &mut Draws<'_>) -> Result<f64> {
        self.one(draws)?.number()
    }

    pub(crate) fn probability(&self, draws: &mut Draws<'_>) -> Result<f64> {
        within(self.argument(draws)?, 0.0..=1.0, "Binomial's p must be from 0 to 1")
    }

    fn poisson_mean(&self, draws: &mut Draws<'_>) -> Result<f64> {
        within(self.argument(draws)?.max(0.0), ..=1e12, "Poisson's lam must be at most 1e12")
    }

    /// This row's one draw.
    pub(crate) fn draw(&self, draws: &mut Draws<'_>) -> Result<Variate<'_>> {
        self.only(draws, Size::row(&[]))
    }

    pub(crate) fn number(&self, draws: &mut Draws<'_>) -> Result<f64> {
        self.draw(draws)?.number()
    }

    pub(crate) fn numbers(&self, draws: &mut Draws<'_>, size: Size<'_>) -> Result<Vec<f64>> {
        self.array(draws, size)?.into_iter().map(Variate::number).collect()
    }

    /// A row's draws, where each row has a `count` of its own. A list goes on from where the earlier rows left it.
    pub(crate) fn ragged_numbers(
        &self,
        draws: &mut Draws<'_>,
        dims: &[usize],
        count: impl Fn(&mut Draws<'_>) -> Result<usize>,
    ) -> Result<Vec<f64>> {
        let size = Size::whole(dims);
        let Self::Cycle(options) = self else { return self.numbers(draws, size) };
        let mut options = options.clone();
        let first = draws.before(count)? % options.len().max(1);
        options.rotate_left(first);
        Self::Cycle(options).numbers(draws, size)
    }

    pub(crate) fn happens(&self, draws: &mut Draws<'_>) -> Result<bool> {
        Ok(self.number(draws)? > 0.5)
    }
}

const NEGATIVE_SCALE: &str = "a distribution's scale must be 0 or more";

fn each<'a>(values: &mut [Variate<'a>], mut draw: impl FnMut() -> Variate<'a>) -> Result<()> {
    values.chunks_mut(1 << 16).try_for_each(|values| checkpoint().map(|()| values.fill_with(&mut draw)))
}

fn arguments<const COUNT: usize>(parts: &[Parameter; COUNT], draws: &mut Draws<'_>) -> Result<[f64; COUNT]> {
    let mut numbers = [0.0; COUNT];
    for (number, part) in numbers.iter_mut().zip(parts) {
        *number = part.argument(draws)?;
    }
    Ok(numbers)
}

pub(crate) fn centre_and_scale(moments: &[Parameter; 2], draws: &mut Draws<'_>) -> Result<[f64; 2]> {
    let [centre, scale] = arguments(moments, draws)?;
    Ok([centre, within(scale, 0.0.., NEGATIVE_SCALE)?])
}

fn within(number: f64, range: impl RangeBounds<f64>, rule: &str) -> Result<f64> {
    if range.contains(&number) { Ok(number) } else { Err(Error::argument(format!("{rule}, not {number}"))) }
}

fn choose<'a>(
    options: &'a [Parameter],
    weights: Option<&[f64]>,
    replace: bool,
    draws: &mut Draws<'_>,
    values: &mut [Variate<'a>],
) -> Result<()> {
    let too_few = || Error::argument("Choice has too few options for these draws; pass replace=True");
    let mut left = weights.map(<[f64]>::to_vec).or_else(|| (!replace).then(|| vec![1.0; options.len()]));
    for value in values {
        let index = match &mut left {
            None => draws.below(options.len() as u64) as usize,
            Some(left) => {
                checkpoint()?;
                let mut mark = draws.unit() * left.iter().sum::<f64>();
                let reached = left.iter().position(|weight| {
                    mark -= weight;
                    mark < 0.0
                });
                // Rounding can carry the mark past the end.
                let index =
                    reached.or_else(|| left.iter().rposition(|&weight| weight > 0.0)).ok_or_else(too_few)?;
                if !replace {
                    left[index] = 0.0;
                }
                index
            }
        };
        *value = options.get(index).ok_or_else(too_few)?.one(draws)?;
    }
    Ok(())
}
