//! Stretching a part of an image over an output, and what a loader has to decode for that.

use serde::Serialize;
use stoker_image::codec::{Decoded, Header};
use stoker_image::geometry::rearrange;
use stoker_image::geometry::resize::{Filter, resize, resize_part};
use stoker_image::{Image, Shape, View};
use stoker_runtime::Result;

use crate::{Plan, Primitive, Step};

/// For the triangle filter, a JPEG is reduced only so far that this many pixels are left for each of the output's, on
/// each axis. With fewer, the result is over a level away from torchvision's.
const TRIANGLE_OVERSAMPLING: f64 = 3.0;

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Part {
    /// Left, top, right and bottom.
    pub edges: [f64; 4],
    pub filter: PartFilter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PartFilter {
    /// Takes the nearest whole pixels, averages over areas to shrink, and is bilinear to enlarge.
    Area,
    /// Antialiased bilinear resizing of uint8, whose edges may lie between pixels.
    Triangle,
    Nearest,
}

impl Part {
    pub(super) fn write(self, source: View<'_>, target: &mut Image) -> Result<()> {
        if self.filter == PartFilter::Triangle {
            return resize_part(source, self.edges, target);
        }
        let (([left, top], part), shape) = (source.shape().pixels_within(self.edges), target.shape());
        if part == shape {
            rearrange::crop(source, top, left, target);
            return Ok(());
        }
        let mut cropped = Image::typed(part, source.dtype())?;
        rearrange::crop(source, top, left, &mut cropped);
        let shrunk = shape.resized(part.height.min(shape.height), part.width.min(shape.width));
        match self.filter {
            PartFilter::Nearest => resize(cropped.view(), Filter::Nearest, target),
            _ if shrunk == shape => resize(cropped.view(), Filter::Area, target),
            _ if shrunk == part => resize(cropped.view(), Filter::Linear, target),
            _ => {
                let mut between = Image::typed(shrunk, source.dtype())?;
                resize(cropped.view(), Filter::Area, &mut between)?;
                resize(between.view(), Filter::Linear, target)
            }
        }
    }
}

/// The plan of a resized crop, taken apart so that a loader can decode little more than the crop.
pub struct Framing {
    part: Part,
    output: Shape,
    /// Whether the crop is then mirrored, which the loader folds into its last pass.
    pub flips: bool,
}

impl Framing {
    pub(crate) fn of(plan: Plan) -> Option<Self> {
        let (Step { primitive: Primitive::ResizePart(part), output, .. }, rest) = plan.steps.split_first()?
        else {
            return None;
        };
        let flips = matches!(rest, [Step { primitive: Primitive::FlipLeftRight, .. }]);
        (flips || rest.is_empty()).then_some(Self { part: *part, output: *output, flips })
    }

    /// The crop's edges in the upright image. Left and right are swapped if it is mirrored.
    pub fn edges(&self) -> [f64; 4] {
        let [left, top, right, bottom] = self.part.edges;
        if self.flips { [right, top, left, bottom] } else { self.part.edges }
    }

    pub fn decode(&self, header: &Header, bytes: &[u8]) -> Result<Decoded> {
        let [left, top, right, bottom] = self.part.edges;
        let steps = [(right - left) / self.output.width as f64, (bottom - top) / self.output.height as f64];
        let shrink = steps[0].min(steps[1]);
        if self.part.filter != PartFilter::Triangle {
            return header.decode_part(bytes, shrink, Some(self.part.edges));
        }
        // The filter reaches past the crop by one output pixel.
        let [x, y] = steps.map(|step| step + 1.0);
        header.decode_part(
            bytes,
            shrink / TRIANGLE_OVERSAMPLING,
            Some([left - x, top - y, right + x, bottom + y]),
        )
    }

    /// The crop at its size, not yet mirrored.
    pub fn resize(&self, decoded: &Decoded) -> Result<Image> {
        let mut image = Image::new(self.output)?;
        let edges = decoded.from_upright.bounds(self.part.edges);
        Part { edges, ..self.part }.write(decoded.image.view(), &mut image).map(|()| image)
    }
}
