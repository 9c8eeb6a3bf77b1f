//! What the loaders of images share.

use stoker_augment::Plan;
use stoker_image::geometry::letterbox::Canvas;
use stoker_image::{Dtype, Shape};
use stoker_runtime::{Buffer, Error, Result};

use crate::{Array, Column};

/// `render` is the one pass that warps, letterboxes, normalises and writes the batch.
pub(crate) const STAGES: &[&str] = &["read", "decode", "augment", "render"];
pub(crate) const READ: usize = 0;
pub(crate) const DECODE: usize = 1;
pub(crate) const AUGMENT: usize = 2;
pub(crate) const RENDER: usize = 3;

/// Gives the memory for a batch.
pub type Allocate = Box<dyn Fn(usize) -> Result<Buffer> + Send + Sync>;

/// The column of a batch's `count` images, which `data` holds as `canvas` has written them.
pub(crate) fn images(canvas: &Canvas, data: Buffer, count: usize) -> (&'static str, Column) {
    let Canvas { height, width, dtype, channels_last, .. } = *canvas;
    let shape = if channels_last { vec![count, height, width, 3] } else { vec![count, 3, height, width] };
    ("images", Column::Dense(Array { dtype: dtype.name(), shape, data }))
}

/// The shape of the plan's output, if the loader can use it.
pub(crate) fn checked(plan: &Plan) -> Result<Shape> {
    let refusal =
        || Error::argument("the augmenter must leave the loader's images uint8 with three channels");
    ((plan.output().channels, plan.output_dtype()) == (3, Dtype::U8))
        .then_some(plan.output())
        .ok_or_else(refusal)
}
