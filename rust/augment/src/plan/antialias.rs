//! Antialiasing for the loaders: what a step would sample too sparsely is first averaged down to the size it needs.

use std::borrow::Cow;

use stoker_image::geometry::resize::Filter;
use stoker_image::geometry::warp::Interpolation;
use stoker_image::{Matrix, Shape};

use crate::{Primitive, Step};

/// Up to this many source pixels for each output pixel, bilinear sampling misses nothing, and stays sharper.
const HARMLESS_SHRINK: f64 = 1.2;

/// The size to average `source` down to before it goes through the map `forward`; `None` if there is no need.
pub fn reduced_shape(source: Shape, forward: Matrix) -> Option<Shape> {
    let [[a, b, _], [d, e, _]] = forward.0;
    let (across, down) = (a.hypot(d), b.hypot(e));
    // The small term keeps rounding noise in the map from deciding a tie.
    let side = |side: usize, scale: f64| ((side as f64 * scale + 1e-6).round() as usize).max(1).min(side);
    let reduced = source.resized(side(source.height, down), side(source.width, across));
    (across.min(down) * HARMLESS_SHRINK < 1.0 - 1e-9 && reduced != source).then_some(reduced)
}

/// From the coordinates of an image to those of its resized copy.
pub fn rescaling(from: Shape, to: Shape) -> Matrix {
    Matrix::scaling(to.width as f64 / from.width as f64, to.height as f64 / from.height as f64)
}

/// `steps`, with an averaging before each resize or warp that shrinks. Sampling the nearest pixel is left as it is,
/// since whoever asks for it wants no new colours.
pub fn antialiased(steps: &[Step]) -> Cow<'_, [Step]> {
    if steps.iter().all(|step| reduction_before(step).is_none()) {
        return Cow::Borrowed(steps);
    }
    let mut rewritten = Vec::new();
    for step in steps {
        let Some(reduced) = reduction_before(step) else {
            rewritten.push(step.clone());
            continue;
        };
        rewritten.push(Step {
            primitive: Primitive::Resize { filter: Filter::Area },
            output: reduced,
            ..*step
        });
        let mut rest = Step { input: reduced, ..step.clone() };
        if let Primitive::Warp { matrix, inverse, .. } = &mut rest.primitive {
            *matrix = rescaling(reduced, step.input).then(*matrix);
            *inverse = inverse.then(rescaling(step.input, reduced));
        } else if reduced == step.output {
            continue;
        }
        rewritten.push(rest);
    }
    Cow::Owned(rewritten)
}

fn reduction_before(step: &Step) -> Option<Shape> {
    match step.primitive {
        Primitive::Resize { filter: Filter::Nearest }
        | Primitive::Warp { interpolation: Interpolation::Nearest, .. } => None,
        Primitive::Resize { .. } | Primitive::Warp { .. } if !step.input.is_empty() => {
            reduced_shape(step.input, step.matrix()?)
        }
        _ => None,
    }
}
