//! A plan: what happens to one sample, as a flat list of primitives with concrete numbers.

mod antialias;
pub(crate) mod class_map;
mod deep;
pub(crate) mod field;
pub(crate) mod fold;
pub(crate) mod framing;
pub(crate) mod holes;
mod labels;
pub(crate) mod merge;
pub(crate) mod noise;
mod outline;
mod planes;
pub(crate) mod rules;
pub(crate) mod run;
mod shapes;
pub(crate) mod tone;

use std::fmt::Debug;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use stoker_image::buffer::last_pass::{Patch, Scaling};
use stoker_image::colour::spaces::Space;
use stoker_image::geometry::pad::PadMode;
use stoker_image::geometry::pool::Statistic;
use stoker_image::geometry::resize::Filter;
use stoker_image::geometry::warp::{Interpolation, Remap};
use stoker_image::{Border, Dtype, Image, Matrix, Shape, View};
use stoker_runtime::Result;

use crate::plan::field::Field;
use crate::plan::framing::Part;
use crate::plan::holes::Holes;
use crate::plan::rules::LabelRule;
use crate::plan::tone::Curve;

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "primitive", rename_all = "snake_case")]
pub enum Primitive {
    /// `values` has one number for all channels, or one for each.
    Tone {
        curve: Curve,
        values: Vec<f64>,
    },
    HueSaturation {
        space: Space,
        hue: i32,
        saturation: i32,
    },
    FlipLeftRight,
    FlipUpDown,
    Crop {
        top: usize,
        left: usize,
    },
    Pad {
        top: usize,
        left: usize,
        mode: PadMode,
        fill: f64,
    },
    Resize {
        filter: Filter,
    },
    /// Stretches a part of the input over the output.
    ResizePart(Part),
    /// `block` is a height and a width.
    Pool {
        block: [usize; 2],
        statistic: Statistic,
    },
    /// `matrix` maps input to output, and `inverse` back. `fill` has one value for each channel.
    Warp {
        matrix: Matrix,
        inverse: Matrix,
        interpolation: Interpolation,
        border: Border,
        fill: Vec<f64>,
    },
    Remap {
        map: Remap,
        interpolation: Interpolation,
        border: Border,
        fill: Vec<f64>,
    },
    /// Turns clockwise by 1 to 3 quarters.
    Turn {
        turns: usize,
    },
    /// Zeroes pixels by a field of coins.
    Keep {
        field: Field,
    },
    /// Zeroes all pixels, and drops all labels.
    Erase,
    /// Drops, in the loaders alone, the boxes of which `fraction` or more lies outside.
    DropBoxes {
        fraction: f64,
    },
    /// Moves coordinates by the first branch where `alpha` is above a half, and elsewhere by the second.
    Fork {
        alpha: Field,
        branches: Box<[Plan; 2]>,
    },
    /// Clips a heatmap of `f32` to the range from 0 to 1.
    ClipToUnit,
    GaussianBlur {
        sigma: f64,
        radius: usize,
        border: Border,
    },
    /// Gives float32.
    Rescale(Scaling),
    Patch(Patch),
    /// It stands only in plans for coordinates.
    Labels(LabelRule),
    /// So does this.
    Holes(Holes),
    /// A primitive that moves no label, and that the loader does not fold.
    #[serde(untagged, serialize_with = "describe")]
    Other(Arc<dyn Kernel>),
}

/// A primitive that lives beside the operation that draws it. It serialises with the tag `primitive`,
/// which names its twin in `stoker.reference`.
pub trait Kernel: Described + Debug + Send + Sync {
    /// `target` has the step's output shape and dtype, and at least one value.
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()>;

    /// Roughly the nanoseconds that the kernel takes for a byte, times four.
    fn cost(&self) -> usize {
        4
    }

    /// Whether a value's result depends on its level and its channel alone. Then it takes an image of any size.
    fn is_pointwise(&self) -> bool {
        false
    }

    /// Whether a kernel that was drawn for uint8 does the same to float32 from 0 to 255, but for rounding and clipping.
    fn takes_deep(&self) -> bool {
        false
    }
}

pub trait Described {
    fn described(&self) -> serde_json::Value;
}

impl<T: Serialize> Described for T {
    fn described(&self) -> serde_json::Value {
        serde_json::json!(self)
    }
}

fn describe<S: Serializer>(kernel: &Arc<dyn Kernel>, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    kernel.as_ref().described().serialize(serializer)
}

#[derive(Debug, Clone, Serialize)]
pub struct Step {
    #[serde(flatten)]
    pub primitive: Primitive,
    pub input: Shape,
    pub output: Shape,
    /// The dtype of the output.
    pub dtype: Dtype,
}

/// How a step moves what lies on its image.
pub(crate) enum Motion<'a> {
    Still,
    Affine(Matrix),
    Remap(&'a Remap),
    Fork { alpha: &'a Field, branches: &'a [Plan; 2] },
}

impl Step {
    /// All that follows labels goes through this match. It has no wildcard, so that a new primitive cannot leave its
    /// labels behind.
    pub(crate) fn motion(&self) -> Motion<'_> {
        let (height, width) = (self.input.height as f64, self.input.width as f64);
        let onto_output = |width: f64, height: f64| {
            Matrix::scaling(self.output.width as f64 / width, self.output.height as f64 / height)
        };
        Motion::Affine(match self.primitive {
            Primitive::FlipLeftRight => Matrix([[-1.0, 0.0, width], [0.0, 1.0, 0.0]]),
            Primitive::FlipUpDown => Matrix([[1.0, 0.0, 0.0], [0.0, -1.0, height]]),
            Primitive::Turn { turns: 1 } => Matrix([[0.0, -1.0, height], [1.0, 0.0, 0.0]]),
            Primitive::Turn { turns: 2 } => Matrix([[-1.0, 0.0, width], [0.0, -1.0, height]]),
            Primitive::Turn { .. } => Matrix([[0.0, 1.0, 0.0], [-1.0, 0.0, width]]),
            Primitive::Crop { top, left } => Matrix::translation(-(left as f64), -(top as f64)),
            Primitive::Pad { top, left, .. } => Matrix::translation(left as f64, top as f64),
            Primitive::Resize { .. } | Primitive::Pool { .. } => onto_output(width.max(1.0), height.max(1.0)),
            Primitive::ResizePart(Part { edges: [left, top, right, bottom], .. }) => {
                Matrix::translation(-left, -top).then(onto_output(right - left, bottom - top))
            }
            Primitive::Warp { matrix, .. } => matrix,
            Primitive::Remap { ref map, .. } => return Motion::Remap(map),
            Primitive::Fork { ref alpha, ref branches } => return Motion::Fork { alpha, branches },
            Primitive::Tone { .. }
            | Primitive::HueSaturation { .. }
            | Primitive::Keep { .. }
            | Primitive::Erase
            | Primitive::DropBoxes { .. }
            | Primitive::ClipToUnit
            | Primitive::GaussianBlur { .. }
            | Primitive::Rescale(_)
            | Primitive::Patch(_)
            | Primitive::Labels(_)
            | Primitive::Holes(_)
            | Primitive::Other(_) => return Motion::Still,
        })
    }

    /// Where the step takes each point, if it is an affine map.
    pub fn matrix(&self) -> Option<Matrix> {
        match self.motion() {
            Motion::Still => Some(Matrix::IDENTITY),
            Motion::Affine(matrix) => Some(matrix),
            Motion::Remap(_) | Motion::Fork { .. } => None,
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Plan {
    pub input: Shape,
    pub dtype: Dtype,
    pub steps: Vec<Step>,
}

impl Plan {
    pub fn new(input: Shape) -> Self {
        Self { input, dtype: Dtype::U8, steps: Vec::new() }
    }

    /// The shape after the steps so far.
    pub fn output(&self) -> Shape {
        self.steps.last().map_or(self.input, |step| step.output)
    }

    /// The dtype after the steps so far.
    pub fn output_dtype(&self) -> Dtype {
        self.steps.last().map_or(self.dtype, |step| step.dtype)
    }

    /// Adds a step that keeps the size.
    pub fn push(&mut self, primitive: Primitive) {
        self.steps.push(Step {
            primitive,
            input: self.output(),
            output: self.output(),
            dtype: self.output_dtype(),
        });
    }

    pub fn push_resizing(&mut self, primitive: Primitive, height: usize, width: usize) -> Result<()> {
        self.push_changing(primitive, self.output().resized(height, width), self.output_dtype())
    }

    pub fn push_changing(&mut self, primitive: Primitive, output: Shape, dtype: Dtype) -> Result<()> {
        output.check_limit()?;
        self.steps.push(Step { primitive, input: self.output(), output, dtype });
        Ok(())
    }

    /// Roughly the nanoseconds that running the plan on pixels takes, times four.
    pub fn cost(&self) -> usize {
        let of_step = |step: &Step| {
            let per_byte = match step.primitive {
                Primitive::GaussianBlur { radius, .. } => 2 * radius,
                Primitive::Warp { .. } | Primitive::Remap { .. } => 8,
                Primitive::HueSaturation { .. }
                | Primitive::Resize { .. }
                | Primitive::ResizePart(_)
                | Primitive::Pad { .. } => 3,
                Primitive::Other(ref kernel) => kernel.cost(),
                _ => 1,
            };
            step.input.len().max(step.output.len()).saturating_mul(per_byte.saturating_mul(step.dtype.size()))
        };
        self.steps.iter().map(of_step).fold(self.input.len(), usize::saturating_add)
    }

    /// The form that `stoker.reference` reads.
    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }
}
