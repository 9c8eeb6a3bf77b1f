//! Stretching a part of an image over an output, and what a loader has to decode for a plan that starts with a crop.

use serde::{Deserialize, Serialize};
use stoker_image::codec::{Decoded, Header};
use stoker_image::geometry::rearrange;
use stoker_image::geometry::resize::{Filter, Shaping, nearest_centres, resize, resize_part};
use stoker_image::{Image, Shape, View};
use stoker_runtime::Result;

use crate::plan::merge::Unwritten;
use crate::plan::run::run;
use crate::{Plan, Primitive, Step};

/// For an antialiased filter, a JPEG is reduced only so far that this many pixels are left for each of the output's, on
/// each axis. With fewer, the result is over a level away from Pillow's.
const OVERSAMPLING: f64 = 3.0;

/// Boxes are left, top, right and bottom.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Part {
    pub edges: [f64; 4],
    /// The pixels that an antialiased filter may read, unless it may read all.
    pub window: Option<[f64; 4]>,
    pub filter: PartFilter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PartFilter {
    /// Takes the nearest whole pixels, averages over areas to shrink, and is bilinear to enlarge.
    Area,
    /// Antialiased, as is `Bicubic`. For both, the edges may lie between pixels.
    Bilinear,
    Bicubic,
    /// Takes the pixel under the corner of each new one, as OpenCV does.
    Nearest,
    /// Takes the pixel under the centre, as Pillow does.
    NearestCentre,
}

impl PartFilter {
    pub(super) fn shaping(self) -> Option<Shaping> {
        match self {
            Self::Bilinear => Some(Shaping::Triangle),
            Self::Bicubic => Some(Shaping::Cubic),
            Self::Area | Self::Nearest | Self::NearestCentre => None,
        }
    }
}

/// What has to be decoded of an image: this part, at no less than its size over `shrink`.
#[derive(Debug, Clone, Copy)]
pub struct Need {
    edges: [f64; 4],
    shrink: f64,
}

impl Need {
    pub fn union(self, other: Self) -> Self {
        let ([a, b, c, d], [e, f, g, h]) = (self.edges, other.edges);
        Self { edges: [a.min(e), b.min(f), c.max(g), d.max(h)], shrink: self.shrink.min(other.shrink) }
    }

    pub fn decode(self, header: &Header, bytes: &[u8]) -> Result<Decoded> {
        header.decode_part(bytes, self.shrink, Some(self.edges))
    }
}

impl Part {
    pub(super) fn write(self, source: View<'_>, target: &mut Image) -> Result<()> {
        if let Some(shaping) = self.filter.shaping() {
            let ([left, top], window) =
                source.shape().pixels_within(self.window.unwrap_or(source.shape().edges()));
            return resize_part(
                source,
                shaping,
                self.edges,
                [left, top, left + window.width, top + window.height],
                target,
            );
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
            PartFilter::NearestCentre => nearest_centres(cropped.view(), target),
            _ if shrunk == shape => resize(cropped.view(), Filter::Area, target),
            _ if shrunk == part => resize(cropped.view(), Filter::Linear, target),
            _ => {
                let mut between = Image::typed(shrunk, source.dtype())?;
                resize(cropped.view(), Filter::Area, &mut between)?;
                resize(between.view(), Filter::Linear, target)
            }
        }
    }

    fn need(self, output: Shape) -> Need {
        let edges @ [left, top, right, bottom] = self.edges;
        let steps = [(right - left) / output.width as f64, (bottom - top) / output.height as f64];
        let shrink = steps[0].min(steps[1]);
        let Some(shaping) = self.filter.shaping() else {
            return Need { edges, shrink: if self.filter == PartFilter::Area { shrink } else { 1.0 } };
        };
        let [x, y] = steps.map(|step| shaping.reach() * step.max(1.0) + 1.0);
        let [x1, y1, x2, y2] = self.window.unwrap_or([0.0, 0.0, f64::MAX, f64::MAX]);
        let edges = [x1.max(left - x), y1.max(top - y), x2.min(right + x), y2.min(bottom + y)];
        Need { edges, shrink: shrink / OVERSAMPLING }
    }
}

impl Plan {
    /// The plan is for the whole upright image.
    pub fn need(&self) -> Need {
        let edges = match self.steps.first() {
            Some(&Step { primitive: Primitive::ResizePart(part), output, .. }) => return part.need(output),
            Some(&Step { primitive: Primitive::Crop { top, left }, output, .. }) if !output.is_empty() => {
                [left, top, left + output.width, top + output.height].map(|edge| edge as f64)
            }
            _ => self.input.edges(),
        };
        Need { edges, shrink: 1.0 }
    }

    /// Runs all but the last pass. `decoded` holds what [`Plan::need`] asks for, or more.
    pub fn run_decoded(mut self, decoded: &Decoded) -> Result<Unwritten> {
        let (source, to_pixels) = (decoded.image.view(), decoded.from_upright);
        let (part, output) = match self.steps.first() {
            Some(&Step { primitive: Primitive::ResizePart(part), output, .. }) => (part, output),
            Some(&Step { primitive: Primitive::Crop { .. }, output, .. }) if !output.is_empty() => {
                (Part { edges: self.need().edges, window: None, filter: PartFilter::Nearest }, output)
            }
            _ => return self.run_unwritten(source),
        };
        let (mut image, pass) = (Image::typed(output, source.dtype())?, self.take_last_pass());
        let (edges, window) =
            (to_pixels.bounds(part.edges), part.window.map(|window| to_pixels.bounds(window)));
        Part { edges, window, ..part }.write(source, &mut image)?;
        Ok(Unwritten { image: run(&self.steps[1..], image)?, pass })
    }
}

/// The plan of a resized crop, without its flip.
pub struct Framing {
    pub plan: Plan,
    /// Whether the crop is then mirrored, which the loader folds into its last pass.
    pub flips: bool,
    /// The crop's edges in the upright image. Left and right are swapped if it is mirrored.
    pub edges: [f64; 4],
}

impl Framing {
    pub(crate) fn of(mut plan: Plan) -> Option<Self> {
        let flips = plan.steps.pop_if(|step| matches!(step.primitive, Primitive::FlipLeftRight)).is_some();
        let [
            Step {
                primitive: Primitive::ResizePart(Part { edges: edges @ [left, top, right, bottom], .. }),
                ..
            },
        ] = plan.steps[..]
        else {
            return None;
        };
        Some(Self { plan, flips, edges: if flips { [right, top, left, bottom] } else { edges } })
    }
}
