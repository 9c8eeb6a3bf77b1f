//! Arithmetic on whole images, from which the weather and the corruptions are composed.

use std::ops::{Add, Div, Mul, Sub};

use fearless_simd::dispatch;
use serde::Serialize;
use stoker_image::{Dtype, Image, Shape, View};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use crate::Plan;
use crate::draw::builder::PlanBuilder;
use crate::plan::Kernel;
use crate::plan::field::Field;

/// An image of `f32`. A side or a channel count of one is stretched to fit the other operand's.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    /// The image that the formula is applied to.
    Pixels,
    Field(Field),
    /// The second, in which the first is `Shared`.
    Sharing(Box<[Term; 2]>),
    Shared,
    Each(Operator, Box<[Term; 2]>),
    Floor(Box<Term>),
    Reduced(Reduction, Box<Term>),
    /// Converted to the plan's dtype, and run through it.
    Through(Box<Term>, Plan),
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Minimum,
    Maximum,
    Power,
    /// Gives 1 where the first operand is less, and 0 elsewhere.
    Less,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reduction {
    Highest,
    MeanOfEachChannel,
    HighestChannel,
    SumOfChannels,
}

impl From<f64> for Term {
    fn from(value: f64) -> Self {
        Self::colour(&[value])
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $operator:ident),*) => {$(
        impl<T: Into<Term>> $trait<T> for Term {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.each(Operator::$operator, other)
            }
        }
    )*};
}
operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);

impl Term {
    pub fn colour(levels: &[f64]) -> Self {
        Self::Field(Field::constant(levels))
    }

    pub fn each(self, operator: Operator, other: impl Into<Self>) -> Self {
        Self::Each(operator, Box::new([self, other.into()]))
    }

    /// Makes this image once, for a term that uses it several times.
    pub fn shared_by(self, term: Self) -> Self {
        Self::Sharing(Box::new([self, term]))
    }

    pub fn below(self, other: impl Into<Self>) -> Self {
        self.each(Operator::Less, other)
    }

    pub fn at_least(self, other: impl Into<Self>) -> Self {
        self.each(Operator::Maximum, other)
    }

    pub fn clip(self, low: f64, high: f64) -> Self {
        self.at_least(low).each(Operator::Minimum, high)
    }

    pub fn floor(self) -> Self {
        Self::Floor(Box::new(self))
    }

    pub fn reduced(self, reduction: Reduction) -> Self {
        Self::Reduced(reduction, Box::new(self))
    }

    /// This image, of `shape`, after the steps that `draw` adds. In those it is `Pixels`.
    pub fn through(
        self,
        shape: Shape,
        dtype: Dtype,
        draw: impl FnOnce(&mut PlanBuilder) -> Result<()>,
    ) -> Result<Self> {
        let mut builder = PlanBuilder::image(shape, dtype);
        draw(&mut builder)?;
        Ok(Self::Through(Box::new(self), builder.plan))
    }

    fn evaluate(&self, source: View<'_>, shared: View<'_>) -> Result<Image> {
        checkpoint()?;
        match self {
            Self::Pixels => converted(source, Dtype::F32),
            Self::Shared => converted(shared, Dtype::F32),
            Self::Sharing(terms) => terms[1].evaluate(source, terms[0].evaluate(source, shared)?.view()),
            Self::Field(field) => {
                let (mut image, mut rows) =
                    (Image::typed(field.shape(), Dtype::F32)?, field.rows(field.shape()));
                image
                    .rows_mut()
                    .enumerate()
                    .for_each(|(y, row)| row.copy_from_slice(bytemuck::cast_slice(rows.get(y))));
                Ok(image)
            }
            Self::Each(operator, terms) => {
                operator.apply(terms[0].evaluate(source, shared)?, terms[1].evaluate(source, shared)?)
            }
            Self::Floor(term) => {
                let mut image = term.evaluate(source, shared)?;
                let levels = levels_mut(&mut image);
                dispatch!(simd::level(), _simd => levels.iter_mut().for_each(|level| *level = level.floor()));
                Ok(image)
            }
            Self::Reduced(reduction, term) => reduction.apply(&term.evaluate(source, shared)?),
            Self::Through(term, plan) => {
                let result = match **term {
                    Self::Pixels if source.dtype() == plan.dtype => plan.run(source)?,
                    _ => plan.run(converted(term.evaluate(source, shared)?.view(), plan.dtype)?.view())?,
                };
                converted(result.view(), Dtype::F32)
            }
        }
    }
}

fn levels(image: &Image) -> &[f32] {
    bytemuck::cast_slice(image.view().data())
}

fn levels_mut(image: &mut Image) -> &mut [f32] {
    bytemuck::cast_slice_mut(image.data_mut())
}

/// One of the two dtypes is `f32`.
fn converted(source: View<'_>, dtype: Dtype) -> Result<Image> {
    let mut target = Image::typed(source.shape(), dtype)?;
    match dtype {
        Dtype::F32 => source.dtype().load(source.data(), levels_mut(&mut target)),
        _ => dtype.store(bytemuck::cast_slice::<u8, f32>(source.data()), target.data_mut()),
    }
    Ok(target)
}

/// Row `y` of `image` when it is stretched to `shape`. `spare` keeps it between calls.
fn stretched_row<'a>(image: &'a Image, y: usize, shape: Shape, spare: &'a mut Vec<f32>) -> &'a [f32] {
    let operand = image.shape();
    let row = &levels(image)[y % operand.height * operand.row_len()..][..operand.row_len()];
    if row.len() == shape.row_len() {
        return row;
    }
    if operand.height > 1 || spare.is_empty() {
        spare.resize(shape.row_len(), 0.0);
        match (operand.channels, shape.channels) {
            _ if operand.width < shape.width => {
                spare.iter_mut().zip(row.iter().cycle()).for_each(|(to, &level)| *to = level)
            }
            (1, 3) => spare.as_chunks_mut().0.iter_mut().zip(row).for_each(|(to, &level)| *to = [level; 3]),
            (_, channels) => spare.chunks_mut(channels).zip(row).for_each(|(to, &level)| to.fill(level)),
        }
    }
    spare
}

impl Operator {
    fn apply(self, first: Image, second: Image) -> Result<Image> {
        let (a, b) = (first.shape(), second.shape());
        let shape = Shape {
            height: a.height.max(b.height),
            width: a.width.max(b.width),
            channels: a.channels.max(b.channels),
        };
        let (mut result, mut spares) = (Image::typed(shape, Dtype::F32)?, (Vec::new(), Vec::new()));
        for (y, row) in levels_mut(&mut result).chunks_mut(shape.row_len()).enumerate() {
            checkpoint()?;
            let (a, b) = (
                stretched_row(&first, y, shape, &mut spares.0),
                stretched_row(&second, y, shape, &mut spares.1),
            );
            match self {
                Self::Add => each(row, a, b, |a, b| a + b),
                Self::Subtract => each(row, a, b, |a, b| a - b),
                Self::Multiply => each(row, a, b, |a, b| a * b),
                Self::Divide => each(row, a, b, |a, b| a / b),
                Self::Minimum => each(row, a, b, f32::min),
                Self::Maximum => each(row, a, b, f32::max),
                Self::Power => each(row, a, b, f32::powf),
                Self::Less => each(row, a, b, |a, b| f32::from(a < b)),
            }
        }
        Ok(result)
    }
}

fn each(row: &mut [f32], first: &[f32], second: &[f32], operator: impl Fn(f32, f32) -> f32) {
    let triples = row.iter_mut().zip(first).zip(second);
    dispatch!(simd::level(), _simd => for ((to, &a), &b) in triples {
        *to = operator(a, b);
    });
}

impl Reduction {
    fn apply(self, image: &Image) -> Result<Image> {
        let (shape, all) = (image.shape(), levels(image));
        let highest = |levels: &[f32]| levels.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let mut result = Image::typed(
            match self {
                Self::Highest => shape.resized(1, 1).with_channels(1),
                Self::MeanOfEachChannel => shape.resized(1, 1),
                Self::HighestChannel | Self::SumOfChannels => shape.with_channels(1),
            },
            Dtype::F32,
        )?;
        for (place, level) in levels_mut(&mut result).iter_mut().enumerate() {
            let pixel = || &all[place * shape.channels..][..shape.channels];
            *level = match self {
                Self::Highest => {
                    let mut lanes = [f32::NEG_INFINITY; 64];
                    for block in all.chunks(lanes.len()) {
                        lanes
                            .iter_mut()
                            .zip(block)
                            .for_each(|(top, &level)| *top = if level > *top { level } else { *top });
                    }
                    highest(&lanes)
                }
                Self::MeanOfEachChannel => {
                    let total: f64 =
                        all[place..].iter().step_by(shape.channels).map(|&level| f64::from(level)).sum();
                    (total / (shape.height * shape.width) as f64) as f32
                }
                Self::HighestChannel => highest(pixel()),
                Self::SumOfChannels => pixel().iter().sum(),
            };
        }
        Ok(result)
    }
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "formula")]
pub struct Formula {
    /// It has the shape of the output.
    pub term: Term,
}

impl Kernel for Formula {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        target.dtype().store(levels(&self.term.evaluate(source, source)?), target.data_mut());
        Ok(())
    }

    fn cost(&self) -> usize {
        40
    }
}

impl PlanBuilder {
    /// Replaces the pixels by `term`. Integers lose its fraction, as in NumPy's casts.
    pub fn evaluate(&mut self, term: Term) {
        // The hair keeps a level that should be whole from dropping to the one below.
        self.apply(Formula { term: if self.dtype().is_float() { term } else { (term + 1e-3).floor() } });
    }
}
