//! The corruptions that blur.

use stoker_image::geometry::warp::Interpolation;
use stoker_image::{Border, Dtype, Matrix};
use stoker_runtime::Result;

use crate::Primitive;
use crate::draw::builder::PlanBuilder;
use crate::operations::filters;
use crate::operations::formula::Term;

/// Adds a Gaussian blur with scikit-image's radius and border.
pub fn smooth(sigma: f64, builder: &mut PlanBuilder) -> Result<()> {
    filters::gaussian(builder, sigma, (4.0 * sigma + 0.5) as usize, Border::Edge)
}

pub fn gaussian(sigma: f64, builder: &mut PlanBuilder) -> Result<()> {
    builder.evaluate(Term::Pixels.through(builder.shape(), Dtype::F32, |floats| smooth(sigma, floats))?);
    Ok(())
}

/// Makes a convolution of integers drop the fraction that it would round.
fn downwards(builder: &PlanBuilder) -> f64 {
    if builder.dtype().is_float() { 0.0 } else { -0.49 }
}

/// Averages over a disc, whose rim is softened by `sigma`.
pub fn defocus(radius: i64, sigma: f64, builder: &mut PlanBuilder) -> Result<()> {
    let (half, reach) = (radius.max(8), if radius > 8 { 2 } else { 1 });
    let side = 2 * half as usize + 1;
    let from_centre = |place: i64| Border::Reflect.resolve(place, side).unwrap_or(0) as i64 - half;
    let inside = |y: i64, x: i64| f64::from(from_centre(y).pow(2) + from_centre(x).pow(2) <= radius * radius);
    let square = |low: i64, high: i64| (low..=high).flat_map(move |y| (low..=high).map(move |x| (y, x)));
    let bell = |(y, x): (i64, i64)| (-0.5 * (y * y + x * x) as f64 / (sigma * sigma)).exp();
    let total = square(0, 2 * half).map(|(y, x)| inside(y, x)).sum::<f64>()
        * square(-reach, reach).map(bell).sum::<f64>();
    let weight = |(y, x): (i64, i64)| {
        square(-reach, reach).map(|step| bell(step) * inside(y + step.0, x + step.1)).sum::<f64>() / total
    };
    let weights: Vec<f64> =
        square(0, 2 * half).map(weight).map(|weight| if weight < 1e-9 { 0.0 } else { weight }).collect();
    filters::convolve(builder, &weights, side, side, Border::Reflect, downwards(builder))
}

/// Smears to one side, over twice `radius` pixels with half a bell. Steps that would leave the image count as black.
pub fn streak(radius: usize, sigma: f64, degrees: f64, builder: &mut PlanBuilder) -> Result<()> {
    let (length, (sin, cos), size) = (2 * radius, degrees.to_radians().sin_cos(), builder.shape().size());
    let (side, bell) = (2 * length + 1, |step: usize| (-0.5 * (step as f64 / sigma).powi(2)).exp());
    let (mut weights, total) = (vec![0.0; side * side], (0..=length).map(bell).sum::<f64>());
    for step in 0..=length {
        let [down, across] = [sin, cos].map(|slope| (step as f64 * slope - 0.5).ceil() as isize);
        if down.unsigned_abs() < size[0] && across.unsigned_abs() < size[1] {
            weights[length.saturating_add_signed(down) * side + length.saturating_add_signed(across)] +=
                bell(step) / total;
        }
    }
    filters::convolve(builder, &weights, side, side, Border::Edge, downwards(builder))
}

/// Enlarges the centre by `factor`, with SciPy's rounding.
pub fn enlarge(factor: f64, builder: &mut PlanBuilder) {
    let [(down, top), (across, left)] = builder.shape().size().map(|side| {
        let kept = (side as f64 / factor).ceil();
        let slope = ((kept - 1.0) / ((kept * factor).round_ties_even() - 1.0).max(1.0)).max(1e-6);
        (slope, ((side as f64 - kept) / 2.0).floor() + 0.5 - 0.5 * slope)
    });
    builder.plan.push(Primitive::Warp {
        matrix: Matrix([[1.0 / across, 0.0, -left / across], [0.0, 1.0 / down, -top / down]]),
        inverse: Matrix([[across, 0.0, left], [0.0, down, top]]),
        interpolation: Interpolation::Linear,
        border: Border::Edge,
        fill: vec![0.0; builder.shape().channels],
    });
}

/// The mean of the image and of `count` enlargements, of which the first is by one.
pub fn zoom(count: usize, step: f64, builder: &mut PlanBuilder) -> Result<()> {
    let mut sum = Term::Pixels * 2.0;
    for index in 1..count {
        sum = sum
            + Term::Pixels.through(builder.shape(), Dtype::U8, |copy| {
                enlarge(1.0 + index as f64 * ((1.0 + step) - 1.0), copy);
                Ok(())
            })?;
    }
    builder.evaluate(sum / (count + 1) as f64);
    Ok(())
}
