//! What the loaders of images share.

use stoker_augment::Plan;
use stoker_image::geometry::letterbox::Canvas;
use stoker_image::{Dtype, Matrix, Shape};
use stoker_runtime::{Buffer, Error, Result};

use crate::{Array, Column, Columns};

/// `render` is the one pass that warps, letterboxes, normalises and writes the batch.
pub(crate) const STAGES: &[&str] = &["read", "decode", "augment", crate::engine::stats::PYTHON, "render"];
pub(crate) const READ: usize = 0;
pub(crate) const DECODE: usize = 1;
pub(crate) const AUGMENT: usize = 2;
pub(crate) const PYTHON: usize = 3;
pub(crate) const RENDER: usize = 4;

/// Gives the memory for a batch.
pub type Allocate = Box<dyn Fn(usize) -> Result<Buffer> + Send + Sync>;

/// The column of a batch's `count` images, which `data` holds as `canvas` has written them.
pub(crate) fn images(canvas: &Canvas, data: Buffer, count: usize) -> (&'static str, Column) {
    let shape = [&[count][..], &shape_of(canvas)].concat();
    ("images", Column::Dense(Array { dtype: canvas.dtype.name(), shape, data }))
}

/// The axes of one image in a batch.
pub(crate) fn shape_of(&Canvas { height, width, channels, channels_last, .. }: &Canvas) -> [usize; 3] {
    if channels_last { [height, width, channels] } else { [channels, height, width] }
}

/// The shape of the plan's output, if the loader can use it.
pub(crate) fn checked(plan: &Plan, canvas: &Canvas) -> Result<Shape> {
    let channels = if canvas.channels == 1 { "one channel" } else { "three channels" };
    let refusal =
        || Error::argument(format!("the augmenter must leave the loader's images uint8 with {channels}"));
    ((plan.output().channels, plan.output_dtype()) == (canvas.channels, Dtype::U8))
        .then_some(plan.output())
        .ok_or_else(refusal)
}

/// For each sample the size of its upright image, and the map from that to the batch's image; NaN if it is not affine.
pub(crate) fn origins<S>(samples: &[S], origin: impl Fn(&S) -> (Shape, Option<Matrix>)) -> Result<Columns> {
    let matrix = |sample: &S| origin(sample).1.map_or([[f64::NAN; 3]; 2], |matrix| matrix.0);
    Ok(vec![
        ("sizes", Column::dense(samples, |sample| origin(sample).0.size().map(|side| side as i64))?),
        ("transforms", Column::dense(samples, matrix)?),
    ])
}
