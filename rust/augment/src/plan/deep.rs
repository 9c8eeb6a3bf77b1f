//! Running a plan that was drawn for uint8 on deep levels: float32 from 0 to 255, which hold all of a 16-bit sample.
//! The steps' numbers then mean the same for every file, and a data set may mix depths.

use std::sync::Arc;

use serde::Serialize;
use stoker_image::colour::deep;
use stoker_image::geometry::resize::Filter;
use stoker_image::geometry::warp::Interpolation;
use stoker_image::{Dtype, Image, View};
use stoker_runtime::Result;

use crate::plan::Kernel;
use crate::plan::framing::PartFilter;
use crate::plan::tone::Curve;
use crate::{Plan, Primitive, Step};

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename_all = "snake_case")]
enum Deep {
    Tone { curve: Curve, values: Vec<f64> },
    Clip,
    Round,
}

impl Kernel for Deep {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        match self {
            Self::Tone { curve, values } => {
                target.data_mut().copy_from_slice(source.data());
                curve.apply_deep(values, target)?
            }
            Self::Clip => deep::clip(source, target),
            Self::Round => Dtype::U8.store::<f32>(bytemuck::cast_slice(source.data()), target.data_mut()),
        }
        Ok(())
    }
}

/// What a step for uint8 does with deep levels.
enum Depth {
    Keeps,
    /// Its results may leave the range.
    Overshoots,
    /// It gives floats in any case, so the steps after it need no change.
    Ends,
    NeedsBytes,
}

impl Step {
    fn depth(&self) -> Depth {
        match &self.primitive {
            Primitive::Rescale(_) => Depth::Ends,
            Primitive::Tone { curve: Curve::Quantise { .. }, .. } | Primitive::HueSaturation { .. } => {
                Depth::NeedsBytes
            }
            Primitive::Other(kernel) if !kernel.takes_deep() || self.dtype != Dtype::U8 => Depth::NeedsBytes,
            Primitive::Other(_) | Primitive::Patch(_) | Primitive::Resize { filter: Filter::Cubic } => {
                Depth::Overshoots
            }
            Primitive::ResizePart(part) if part.filter == PartFilter::Bicubic => Depth::Overshoots,
            Primitive::Warp { interpolation, .. } | Primitive::Remap { interpolation, .. }
                if matches!(interpolation, Interpolation::Cubic | Interpolation::PillowCubic) =>
            {
                Depth::Overshoots
            }
            _ => Depth::Keeps,
        }
    }

    /// The primitive's, as in a plan's JSON.
    pub fn name(&self) -> String {
        serde_json::json!(self.primitive)["primitive"].as_str().unwrap_or_default().into()
    }
}

impl Plan {
    /// Makes a plan for uint8 one for deep levels. They are rounded to uint8 before the first step that needs that, or
    /// at the end if it `ends_in_bytes`; the place after that rounding is returned.
    pub fn deepen(&mut self, ends_in_bytes: bool) -> Option<usize> {
        let mut left = std::mem::take(&mut self.steps).into_iter().peekable();
        self.dtype = Dtype::F32;
        let rounds = loop {
            let depth = match left.peek().map(Step::depth) {
                None => break ends_in_bytes,
                Some(Depth::Ends) => break false,
                Some(Depth::NeedsBytes) => break true,
                Some(depth) => depth,
            };
            let step = left.next()?;
            let primitive = match step.primitive {
                Primitive::Tone { curve, values } => Primitive::Other(Arc::new(Deep::Tone { curve, values })),
                other => other,
            };
            self.steps.push(Step { primitive, dtype: Dtype::F32, ..step });
            if let Depth::Overshoots = depth {
                self.push(Primitive::Other(Arc::new(Deep::Clip)));
            }
        };
        if rounds {
            let (primitive, shape) = (Primitive::Other(Arc::new(Deep::Round)), self.output());
            self.steps.push(Step { primitive, input: shape, output: shape, dtype: Dtype::U8 });
        }
        let place = self.steps.len();
        self.steps.extend(left);
        rounds.then_some(place)
    }
}
