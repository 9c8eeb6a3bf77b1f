//! A plan that is being drawn, for one of the things that belong to a sample.

use std::sync::Arc;

use serde::Deserialize;
use stoker_image::geometry::resize::Filter;
use stoker_image::geometry::warp::Interpolation;
use stoker_image::{Border, Dtype, Shape};
use stoker_runtime::{Error, Result};

use crate::plan::Kernel;
use crate::{Plan, Primitive, Step};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Image,
    Heatmap,
    SegmentationMap,
    Coordinates,
}

/// The choices in which libraries differ, and which their transforms take no argument for.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conventions {
    /// The value of a map where a constant border shows.
    map_fill: f64,
    /// The border of maps; by default that of the image.
    map_border: Option<Border>,
    /// The interpolation of heatmaps in warps; by default that of the image.
    heatmap_interpolation: Option<Interpolation>,
    /// Whether a heatmap is clipped to the range from 0 to 1 after each resampling.
    clips_heatmaps: bool,
    /// The filters with which `keep_size` brings back an image that has to grow, one that has to shrink, and a heatmap.
    enlarging_filter: Filter,
    shrinking_filter: Filter,
    heatmap_filter: Filter,
}

impl Default for Conventions {
    fn default() -> Self {
        Self {
            map_fill: 0.0,
            map_border: None,
            heatmap_interpolation: None,
            clips_heatmaps: false,
            enlarging_filter: Filter::Linear,
            shrinking_filter: Filter::Area,
            heatmap_filter: Filter::Linear,
        }
    }
}

pub struct PlanBuilder {
    pub plan: Plan,
    pub subject: Subject,
    /// The image's shape by now. Draws refer to it, also for a map of another size.
    pub frame: Shape,
    /// Whether coordinates need a plan of their own, since they do not simply follow these steps.
    pub labels_apart: bool,
    /// Whether the array was brought to a size, even the one that it had. imgaug then gives a 2-D heatmap a third axis.
    pub was_resized: bool,
    /// What a map gets wherever its image is not, in place of what the conventions and the operations say.
    pub blank: Option<f64>,
    /// The sample's boxes where the plan starts, if a loader draws it.
    pub boxes: Vec<NamedBox>,
    /// The conventions of the operation that is being drawn.
    pub conventions: Conventions,
    /// If they are being recorded: the steps of the outer plans that lead up to this plan's input.
    pub earlier: Option<Vec<Step>>,
    /// See [`crate::batch::Frame::from_child`].
    pub from_child: Option<usize>,
}

/// x1, y1, x2, y2, and the name of the class.
pub type NamedBox = ([f64; 4], String);

/// How a warp finds colours.
pub struct Sampling {
    pub interpolation: Interpolation,
    pub border: Border,
    pub fill: Vec<f64>,
}

impl PlanBuilder {
    pub fn new(subject: Subject, shape: Shape, dtype: Dtype, frame: Shape) -> Self {
        Self {
            plan: Plan { dtype, ..Plan::new(shape) },
            subject,
            frame,
            labels_apart: false,
            was_resized: false,
            blank: None,
            boxes: Vec::new(),
            conventions: Conventions::default(),
            earlier: None,
            from_child: None,
        }
    }

    pub fn image(shape: Shape, dtype: Dtype) -> Self {
        Self::new(Subject::Image, shape, dtype, shape)
    }

    /// An empty builder that starts where this one stands.
    pub fn branch(&self) -> Self {
        let empty = Self::new(self.subject, self.shape(), self.dtype(), self.frame);
        Self {
            boxes: self.boxes_by_now(),
            conventions: self.conventions,
            earlier: self.all_steps(),
            blank: self.blank,
            ..empty
        }
    }

    /// The steps from the outermost plan's input up to here, if they are being recorded.
    pub fn all_steps(&self) -> Option<Vec<Step>> {
        self.earlier.as_ref().map(|earlier| [&earlier[..], &self.plan.steps].concat())
    }

    pub fn boxes_by_now(&self) -> Vec<NamedBox> {
        let moved = |(edges, name): &NamedBox| Some((self.plan.visible_box(*edges).ok()??, name.clone()));
        self.boxes.iter().filter_map(moved).collect()
    }

    /// The shape of the array by now.
    pub fn shape(&self) -> Shape {
        self.plan.output()
    }

    /// The dtype of the array by now.
    pub fn dtype(&self) -> Dtype {
        self.plan.output_dtype()
    }

    /// Adds a step that keeps the shape and the dtype.
    pub fn apply(&mut self, kernel: impl Kernel + 'static) {
        self.plan.push(Primitive::Other(Arc::new(kernel)));
    }

    /// Adds a step that changes the shape or the dtype, but not where things are in the image.
    pub fn convert(&mut self, kernel: impl Kernel + 'static, shape: Shape, dtype: Dtype) -> Result<()> {
        self.plan.push_changing(Primitive::Other(Arc::new(kernel)), shape, dtype)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.subject, Subject::Heatmap | Subject::SegmentationMap)
    }

    pub fn has_colours(&self) -> bool {
        self.subject == Subject::Image && !self.shape().is_empty()
    }

    /// The array's pixels for each of the image's, down and across.
    pub fn density(&self) -> [f64; 2] {
        let (array_size, frame) = (self.shape().size(), self.frame.size());
        [0, 1].map(|axis| {
            if array_size[axis] == frame[axis] {
                1.0
            } else {
                array_size[axis] as f64 / frame[axis].max(1) as f64
            }
        })
    }

    /// Refuses other images than uint8 of one of these numbers of channels; none stands for any.
    pub fn require_colour(&self, channels: &[usize]) -> Result<()> {
        let dtype = self.dtype();
        if dtype != Dtype::U8 {
            return Err(Error::argument(format!("takes images of dtype uint8, not {}", dtype.name())));
        }
        self.require_channels(channels)
    }

    /// Refuses an image that has none of these numbers of channels, if any are given.
    pub fn require_channels(&self, channels: &[usize]) -> Result<()> {
        let found = self.shape().channels;
        if !channels.is_empty() && !channels.contains(&found) {
            let counts: Vec<String> = channels.iter().map(usize::to_string).collect();
            return Err(Error::argument(format!(
                "takes images of {} channels, not {found}",
                counts.join(" or ")
            )));
        }
        Ok(())
    }

    /// The border and the fill of a map, whose image has `border`.
    pub fn map_border(&self, border: Border) -> (Border, &f64) {
        if let Some(blank) = &self.blank {
            return (Border::Constant, blank);
        }
        (self.conventions.map_border.unwrap_or(border), &self.conventions.map_fill)
    }

    /// `levels` repeats over an image's channels. Maps follow the conventions, and class ids are never blended.
    pub fn sampling(&self, interpolation: Interpolation, border: Border, levels: &[f64]) -> Sampling {
        let (map_border, map_fill) = self.map_border(border);
        let map_fill = std::slice::from_ref(map_fill);
        let (interpolation, border, levels) = match self.subject {
            Subject::Heatmap => {
                (self.conventions.heatmap_interpolation.unwrap_or(interpolation), map_border, map_fill)
            }
            Subject::SegmentationMap => (Interpolation::Nearest, map_border, map_fill),
            Subject::Image | Subject::Coordinates => (interpolation, border, levels),
        };
        let fill = levels.iter().cycle().take(self.shape().channels).map(|&level| self.dtype().level(level));
        Sampling { interpolation, border, fill: fill.collect() }
    }

    /// Adds a step that blends pixels, which may carry a heatmap out of its range.
    pub fn resample(&mut self, primitive: Primitive, [height, width]: [usize; 2]) -> Result<()> {
        self.plan.push_resizing(primitive, height, width)?;
        if self.subject == Subject::Heatmap && self.conventions.clips_heatmaps {
            self.plan.push(Primitive::ClipToUnit);
        }
        Ok(())
    }

    /// The size that the array takes when its image takes `size`.
    pub fn in_proportion(&self, size: [usize; 2]) -> [usize; 2] {
        let density = self.density();
        let scaled =
            [0, 1].map(|axis| ((size[axis] as f64 * density[axis]).round_ties_even() as usize).max(1));
        if self.is_map() { scaled } else { size }
    }

    /// Brings the image to `size`, and a map along in proportion.
    pub fn resize(&mut self, filter: Filter, size: [usize; 2]) -> Result<()> {
        self.resize_to(filter, size, self.in_proportion(size))
    }

    /// Goes back to an earlier frame, and to the size that the array had then.
    pub fn restore_size(&mut self, frame: Shape, array_size: [usize; 2]) -> Result<()> {
        let filter = match self.is_map() {
            true => self.conventions.heatmap_filter,
            false if frame.height > self.frame.height || frame.width > self.frame.width => {
                self.conventions.enlarging_filter
            }
            false => self.conventions.shrinking_filter,
        };
        self.resize_to(filter, frame.size(), array_size)
    }

    pub fn resize_to(
        &mut self,
        filter: Filter,
        [height, width]: [usize; 2],
        array_size: [usize; 2],
    ) -> Result<()> {
        self.frame = self.frame.resized(height, width);
        self.was_resized = true;
        if self.shape().size() == array_size {
            return Ok(());
        }
        if self.subject != Subject::Coordinates
            && self.shape().size().contains(&0)
            && !array_size.contains(&0)
        {
            return Err(Error::argument("cannot enlarge an image that has no pixels"));
        }
        let filter = if self.subject == Subject::SegmentationMap { Filter::Nearest } else { filter };
        self.resample(Primitive::Resize { filter }, array_size)
    }
}
