//! The corruptions that lay something over the image.

use stoker_image::{Border, Dtype, Shape};
use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::random::Words;

use super::blurs::{enlarge, smooth, streak};
use super::kernels::Corrupting;
use crate::Primitive;
use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;
use crate::operations::formula::{Formula, Reduction, Term};
use crate::operations::{colours, filters};
use crate::plan::field::Field;
use crate::plan::noise::Distribution;

fn normal(centre: f64, scale: f64, draws: &mut Draws<'_>, plane: Shape) -> Term {
    Term::Field(Field::noise(Distribution::Normal, centre, scale, draws, plane))
}

/// Zero where the pixels are below `threshold`.
fn from_level(threshold: f64) -> Term {
    Term::Pixels * Term::from(threshold).below(Term::Pixels)
}

/// The corner of a square that wraps around, filled by the diamond-square method and stretched to 0 to 1.
fn plasma(plane: Shape, decay: f64, draws: &mut Draws<'_>) -> Result<Term> {
    let side = plane.height.max(plane.width).max(2).next_power_of_two();
    plane.resized(side / 2, side / 2).check_limit()?;
    let (mut heights, mut roughness, words) =
        (vec![0.0f32; side * side], 2f64.powi(-31), Words(draws.next_u64()));
    for half in (0..side.ilog2()).rev().map(|power| 1 << power) {
        let back = side - half;
        let corners = [(back, back), (back, half), (half, back), (half, half)];
        let sides = [(back, 0), (half, 0), (0, back), (0, half)];
        for (top, left, neighbours) in [(half, half, corners), (0, half, sides), (half, 0, sides)] {
            for y in (top..side).step_by(2 * half) {
                checkpoint()?;
                for x in (left..side).step_by(2 * half) {
                    let at = |(down, across): (usize, usize)| {
                        heights[((y + down) & (side - 1)) * side + ((x + across) & (side - 1))]
                    };
                    let mean = neighbours.into_iter().map(at).sum::<f32>() / 4.0;
                    heights[y * side + x] =
                        mean + roughness as f32 * words.at((y * side + x) as u32) as i32 as f32;
                }
            }
        }
        roughness /= decay * decay;
    }
    let widen = |[low, high]: [f32; 2], &level: &f32| {
        [if level < low { level } else { low }, if level > high { level } else { high }]
    };
    let [low, high] = heights.iter().fold([0.0; 2], widen);
    let mut values = Vec::with_capacity(plane.len());
    for row in heights.chunks(side).take(plane.height) {
        values.extend(row[..plane.width].iter().map(|height| (height - low) / (high - low)));
    }
    Ok(Term::Field(Field::Values { shape: plane, values }))
}

pub fn fog(grade: usize, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
    let (depth, decay) = [(1.5, 2.0), (2.0, 2.0), (2.5, 1.7), (2.5, 1.5), (3.0, 1.4)][grade];
    let (mist, top) = (plasma(builder.shape().with_channels(1), decay, draws)?, || {
        Term::Pixels.reduced(Reduction::Highest)
    });
    builder.evaluate((Term::Pixels + mist * (255.0 * depth)) * (top() / (top() + 255.0 * depth)));
    Ok(())
}

/// Needles of ice on a cloudy pane. The colours and contrasts are those of the photographs that ImageNet-C uses.
pub fn frost(grade: usize, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
    let (kept, added) = [(1.0, 0.4), (0.8, 0.6), (0.7, 0.7), (0.65, 0.7), (0.6, 0.75)][grade];
    let pale = ([201.0, 205.0, 214.0], 22.0);
    let panes = [
        ([78.0, 149.0, 166.0], 19.0),
        pale,
        pale,
        ([138.0, 153.0, 165.0], 28.0),
        ([112.0, 123.0, 135.0], 43.0),
    ];
    let ((colour, contrast), plane, first) =
        (panes[draws.below(5) as usize], builder.shape().with_channels(1), 360.0 * draws.unit());
    let mut ice = (plasma(plane, 1.3, draws)? - 0.5) * 3.5;
    for direction in 0..3 {
        let seeds =
            Term::Field(Field::noise(Distribution::Uniform, 0.0, 1.0, draws, plane)).below(0.008) - 0.008;
        ice = ice
            + seeds.through(plane, Dtype::F32, |needles| {
                streak(10, 12.0, first + 60.0 * f64::from(direction), needles)
            })? * 14.0;
    }
    builder.evaluate(Term::Pixels * kept + (ice * contrast + Term::colour(&colour)).clip(0.0, 255.0) * added);
    Ok(())
}

pub fn snow(grade: usize, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
    let (centre, zoom, threshold, radius, sigma, kept) = [
        (0.1, 3.0, 0.5, 10, 4.0, 0.8),
        (0.2, 2.0, 0.5, 12, 4.0, 0.7),
        (0.55, 4.0, 0.9, 12, 8.0, 0.7),
        (0.55, 4.5, 0.85, 12, 8.0, 0.65),
        (0.55, 2.5, 0.85, 12, 12.0, 0.55),
    ][grade];
    let (plane, degrees) = (builder.shape().with_channels(1), 90.0 * draws.unit() - 135.0);
    let flakes = normal(centre, 0.3, draws, plane).through(plane, Dtype::F32, |layer| {
        enlarge(zoom, layer);
        layer.evaluate(from_level(threshold).clip(0.0, 1.0) * 255.0);
        streak(radius, sigma, degrees, layer)?;
        let turned = Term::Pixels.through(plane, Dtype::F32, |copy| {
            copy.plan.push(Primitive::Turn { turns: 2 });
            Ok(())
        })?;
        layer.evaluate(Term::Pixels + turned);
        Ok(())
    })?;
    let grey = (Term::Pixels * Term::colour(&[0.299, 0.587, 0.114])).reduced(Reduction::SumOfChannels);
    builder.evaluate(Term::Pixels * kept + Term::Pixels.at_least(grey * 1.5 + 127.5) * (1.0 - kept) + flakes);
    Ok(())
}

/// Water for the three lower severities, and then mud.
pub fn spatter(grade: usize, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
    let (centre, scale, sigma, threshold) = [
        (0.65, 0.3, 4.0, 0.69),
        (0.65, 0.3, 3.0, 0.68),
        (0.65, 0.3, 2.0, 0.68),
        (0.65, 0.3, 1.0, 0.65),
        (0.67, 0.4, 1.0, 0.65),
    ][grade];
    let plane = builder.shape().with_channels(1);
    let liquid = normal(centre, scale, draws, plane).through(plane, Dtype::F32, |layer| {
        smooth(sigma, layer)?;
        if grade < 3 {
            layer.evaluate((from_level(threshold) * 255.0).floor());
            layer.evaluate(Term::Pixels * Term::Pixels.through(plane, Dtype::U8, ripples)?);
            layer.evaluate(Term::Pixels / Term::Pixels.reduced(Reduction::Highest).at_least(1.0));
        } else {
            layer.evaluate(Term::from(threshold).below(Term::Pixels));
            smooth(1.5, layer)?;
            layer.evaluate(from_level(0.8));
        }
        Ok(())
    })?;
    builder.evaluate(match grade {
        ..3 => Term::Pixels + liquid * [0.6, 0.6, 0.5][grade] * Term::colour(&[175.0, 238.0, 238.0]),
        _ => Term::Pixels + (Term::colour(&[63.0, 42.0, 20.0]) - Term::Pixels) * liquid,
    });
    Ok(())
}

/// A relief of how far each pixel is from the rim of a drop.
fn ripples(builder: &mut PlanBuilder) -> Result<()> {
    let mean = |builder: &mut PlanBuilder| filters::average(builder, [3.0; 2]);
    builder.convert(Corrupting::EdgeDistance {}, builder.shape(), Dtype::F32)?;
    mean(builder)?;
    builder.convert(Formula { term: (Term::Pixels + 1e-4).floor() }, builder.shape(), Dtype::U8)?;
    colours::equalise(builder);
    filters::convolve(
        builder,
        &[-2.0, -1.0, 0.0, -1.0, 1.0, 1.0, 0.0, 1.0, 2.0],
        3,
        3,
        Border::Reflect,
        0.0,
    )?;
    mean(builder)
}
