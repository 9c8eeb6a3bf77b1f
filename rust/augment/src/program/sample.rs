//! Running a program on one sample of a compiled transform, whose labels move as its library moves them.

use stoker_image::buffer::last_pass::{self, Output};
use stoker_image::geometry::polygon::{Edges, Point};
use stoker_image::{Dtype, Image, Shape, View};
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Error, Pool, Result};

use super::batch::TOO_LONG_INLINE;
use crate::draw::builder::PlanBuilder;
use crate::{DrawContext, DrawKey, NoPython, Plan, Program, Subject};

/// There is at least one image. All get the same draws, and the labels lie on the first.
pub struct Sample<'a> {
    pub images: Vec<View<'a>>,
    /// For each image, whether its data has one channel after the other.
    pub are_planar: Vec<bool>,
    pub masks: Vec<View<'a>>,
    /// What masks get wherever the image is not, if the steps are not to decide that.
    pub blank: Option<f64>,
    pub boxes: Vec<Edges>,
    pub points: Vec<Point>,
}

/// A label that was dropped is NaN.
pub struct Transformed {
    /// If they were to be planar, their data is so, whatever their shape says.
    pub images: Vec<Image>,
    pub masks: Vec<Image>,
    pub boxes: Vec<Edges>,
    pub points: Vec<Point>,
}

impl Program {
    pub fn run_sample(
        &self,
        key: DrawKey,
        sample: &Sample<'_>,
        is_planar: bool,
        interrupt: Interrupt<'_>,
    ) -> Result<Transformed> {
        let frame = sample.images.first().ok_or_else(|| Error::argument("a sample needs an image"))?.shape();
        let keys = [(0, key)];
        let context = DrawContext::new(&keys, 1, &NoPython);
        let draw = |subject, shape: Shape, dtype| {
            let boxes = sample.boxes.iter().map(|&edges| (edges, String::new())).collect();
            let frame = if subject == Subject::Image { shape } else { frame };
            Ok(self
                .draw(
                    &context,
                    key,
                    0,
                    PlanBuilder {
                        boxes,
                        blank: sample.blank.filter(|_| subject == Subject::SegmentationMap),
                        ..PlanBuilder::new(subject, shape, dtype, frame)
                    },
                )?
                .plan)
        };
        let plans = |subject, views: &[View<'_>]| {
            views.iter().map(|view| draw(subject, view.shape(), view.dtype())).collect::<Result<Vec<_>>>()
        };
        let (images, masks) =
            (plans(Subject::Image, &sample.images)?, plans(Subject::SegmentationMap, &sample.masks)?);
        let (mut boxes, mut points) = (sample.boxes.clone(), sample.points.clone());
        if boxes.len() + points.len() > 0 {
            let plan = draw(Subject::Coordinates, frame, Dtype::U8)?;
            boxes.iter_mut().try_for_each(|edges| {
                plan.box_by_rules(*edges, true).map(|kept| *edges = kept.unwrap_or([f64::NAN; 4]))
            })?;
            points.iter_mut().try_for_each(|point| {
                plan.point_by_rules(*point).map(|kept| *point = kept.unwrap_or([f64::NAN; 2]))
            })?;
        }
        let cost = images.iter().chain(&masks).map(Plan::cost).fold(0, usize::saturating_add);
        let work = move || {
            let images = (images.into_iter().zip(&sample.images).zip(&sample.are_planar))
                .map(|((plan, &view), &was_planar)| written(plan, view, was_planar, is_planar));
            let masks = masks.iter().zip(&sample.masks).map(|(plan, &view)| plan.run(view));
            Ok(Transformed {
                images: images.collect::<Result<_>>()?,
                masks: masks.collect::<Result<_>>()?,
                boxes,
                points,
            })
        };
        if cost > TOO_LONG_INLINE { Pool::shared(1)?.run(interrupt, |_| work()) } else { work() }
    }
}

fn written(mut plan: Plan, source: View<'_>, was_planar: bool, is_planar: bool) -> Result<Image> {
    let pass = plan.take_last_pass();
    if was_planar
        && is_planar
        && let Some(image) = plan.run_on_planes(&pass, source)?
    {
        return Ok(image);
    }
    let joined = was_planar
        .then(|| last_pass::interleaved(source.data(), source.shape(), source.dtype()))
        .transpose()?;
    let source = joined.as_ref().map_or(source, Image::view);
    if pass.scaling.is_none() && !is_planar {
        return plan.run(source);
    }
    let between = (!plan.steps.is_empty()).then(|| plan.run(source)).transpose()?;
    let source = between.as_ref().map_or(source, Image::view);
    let output = Output { dtype: pass.dtype(source.dtype()), is_planar, is_large: false };
    let mut target = Image::typed(source.shape(), output.dtype)?;
    last_pass::write((source, &pass), None, output, target.data_mut()).map(|()| target)
}
