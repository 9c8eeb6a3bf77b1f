//! Object detection: from an image file and its instances to a normalised image and moved instances.

use std::sync::Arc;

use stoker_annotations::DetectionTable;
use stoker_augment::{DrawKey, Plan};
use stoker_image::geometry::letterbox::{Canvas, Placement};
use stoker_image::geometry::polygon;
use stoker_image::{Matrix, Shape};
use stoker_runtime::{Buffer, Pool, Result};
use stoker_source::Source;

use crate::tasks::decoding::Decoding;
use crate::tasks::fitting::{Fitted, Fitting};
use crate::tasks::images::{Allocate, READ, RENDER, STAGES, origins};
use crate::tasks::instances::{Instance, Wanted};
use crate::tasks::labelled::{Ready, Stage, Steps};
use crate::tasks::mixing::{Mix, Mixer};
use crate::tasks::{handover, targets};
use crate::{Columns, Request, StageClock, Step, Task};

pub struct Detection {
    pub table: Arc<DetectionTable>,
    pub decoding: Decoding,
    pub steps: Steps,
    pub fitting: Fitting,
    pub targets: Targets,
    pub allocate: Allocate,
    pub mixing: Mixing,
}

/// What a batch holds besides boxes.
#[derive(Debug, Clone, Copy)]
pub struct Targets {
    pub polygons: bool,
    pub masks: bool,
    pub keypoints: bool,
    pub corners: bool,
    /// A mask has one pixel for so many of the image's, on each axis.
    pub mask_stride: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct Mixing {
    /// The probability that a sample is a mosaic of four images.
    pub mosaic: f64,
    /// The probability that a sample is blended with another.
    pub mixup: f64,
    /// The share of its area that a box must keep.
    pub min_visibility: f64,
}

pub struct Sample {
    image: Fitted,
    instances: Vec<Instance>,
    upright: Shape,
    /// The map from the upright image to the canvas, if that is affine.
    transform: Option<Matrix>,
    /// Why the boxes may not lie on the pixels that they were drawn on.
    warning: Option<String>,
}

/// A sample that is decoded and augmented, but for its last resampling.
pub(crate) struct Prepared {
    pub image: Ready,
    upright: Shape,
    warning: Option<String>,
    /// These are in pixels of the placement.
    transform: Option<Matrix>,
    objects: Vec<Object>,
}

struct Object {
    instance: Instance,
    /// The area that its box would have if nothing had clipped it, or 0 if that does not matter.
    whole_area: f64,
}

impl Task for Detection {
    type Sample = Sample;

    const STAGES: &'static [&'static str] = STAGES;

    fn source(&self) -> &Source {
        &self.table.source
    }

    fn sample_bytes(&self, step: &Step) -> usize {
        self.fitting.sample_bytes(step)
    }

    fn buffer(&self, len: usize) -> Result<Buffer> {
        (self.allocate)(len)
    }

    fn pool(&self, threads: usize) -> Result<Arc<Pool>> {
        self.steps.pool(threads)
    }

    fn load(&self, request: Request<'_>, output: &mut [u8], clock: &mut StageClock) -> Result<Sample> {
        let (Request { seed, epoch, index, .. }, canvas) = (request, self.fitting.canvas(request.step));
        let mut prepared =
            self.prepare(index as usize, DrawKey::in_epoch(seed, epoch, index), canvas.as_ref(), clock)?;
        let (upright, warning) =
            (prepared.upright, prepared.warning.take().or_else(|| self.decoding.warning()));
        let sample = if let Some(canvas) = canvas
            && let Some(mixer) = Mixer::draw(self, canvas, request)
        {
            let Mix { image, shown, instances } = mixer.mix(&prepared, clock)?;
            let image = self.fitting.draw_mixed(&canvas, &image, shown, output)?;
            Sample { image, instances, upright, transform: None, warning }
        } else {
            let placement = prepared.image.placement();
            let corner @ [x, y] = [placement.left as f64, placement.top as f64];
            let instances = prepared.instances_at(corner, placement, self.mixing.min_visibility).collect();
            let transform = prepared.transform.map(|matrix| matrix.then(Matrix::translation(x, y)));
            let image = self.fitting.draw(canvas.as_ref(), prepared.image, output)?;
            Sample { image, instances, upright, transform, warning }
        };
        clock.lap(RENDER);
        Ok(sample)
    }

    fn collate(&self, step: &Step, data: Buffer, samples: Vec<Sample>) -> Result<Columns> {
        let (images, instances): (Vec<_>, Vec<_>) =
            samples.iter().map(|sample| (&sample.image, &sample.instances[..])).unzip();
        let (mut columns, canvases) = self.fitting.collate(step, data, &images)?;
        columns.extend(targets::boxes(&instances)?);
        columns.extend(origins(&samples, |sample| (sample.upright, sample.transform))?);
        columns.extend(targets::others(&instances, &canvases, self.targets, self.table.keypoint_count())?);
        Ok(columns)
    }

    fn warning(sample: &Sample) -> Option<&str> {
        sample.warning.as_deref()
    }
}

impl Detection {
    pub(crate) fn prepare(
        &self,
        index: usize,
        key: DrawKey,
        canvas: Option<&Canvas>,
        clock: &mut StageClock,
    ) -> Result<Prepared> {
        let row = self.table.row(index);
        let mut prepare = || {
            let bytes = self.table.source.read(index)?;
            let header = self.decoding.header(&bytes, row.path)?;
            clock.lap(READ);

            // The plan comes before the pixels, since it decides how many of them are needed.
            let (upright, to_upright) = (header.upright(), row.to_upright(&header));
            let Targets { polygons, masks, keypoints, corners, .. } = self.targets;
            let wanted = Wanted { regions: polygons || masks, keypoints, corners };
            let mut instances = Instance::all_in(&self.table, index, wanted)?;
            instances.iter_mut().for_each(|instance| instance.apply(|point| to_upright.apply(point)));
            self.swap_sides_if(to_upright.mirrors(), &mut instances);
            let warning = row.ambiguity(&header).map(|problem| problem.to_string());
            let mut stage = self.steps.first_stage(&self.decoding, row.path, header, bytes);
            if self.steps.has_python() {
                let (plan, for_instances) = self.draw_plans(key, &stage, &instances)?;
                let (frame, objects) =
                    (plan.output(), self.moved(instances, &for_instances, Matrix::IDENTITY)?);
                let before = Vec::from_iter(survivors(
                    &objects,
                    [0.0; 2],
                    Placement::of(frame),
                    self.mixing.min_visibility,
                ));
                let mut labels = handover::handed(&before, frame, wanted, self.table.keypoint_count())?;
                (stage, labels) = self.steps.through_python((stage, plan), labels, key, clock)?;
                instances = handover::taken_back(&labels, &before, stage.input().0)?;
            }
            let (mut plan, for_instances) = self.draw_plans(key, &stage, &instances)?;
            let placement = stage.place(&self.fitting, canvas, &mut plan)?;
            let stretch = placement.stretch(for_instances.output());
            Ok(Prepared {
                objects: self.moved(instances, &for_instances, stretch)?,
                image: stage.run(plan, placement, clock)?,
                upright,
                warning,
                transform: for_instances
                    .matrix()
                    .filter(|_| !self.steps.has_python())
                    .map(|all| all.then(stretch)),
            })
        };
        prepare().map_err(|error: stoker_runtime::Error| error.in_file(row.path))
    }

    fn swap_sides_if(&self, is_mirrored: bool, instances: &mut [Instance]) {
        if let Some(mirrored) = self.table.mirrored_keypoints().filter(|_| is_mirrored) {
            instances.iter_mut().for_each(|instance| instance.swap_sides(mirrored));
        }
    }

    /// The plan for the image, and that for its instances.
    fn draw_plans(&self, key: DrawKey, stage: &Stage<'_>, instances: &[Instance]) -> Result<(Plan, Plan)> {
        let Some(program) = &stage.program else { return Ok((stage.empty_plan(), stage.empty_plan())) };
        let named = |instance: &Instance| {
            (instance.bounds, self.table.classes().get(instance.label as usize).cloned().unwrap_or_default())
        };
        let (mut plan, mut apart) =
            program.draw_image(key, stage.input(), || instances.iter().map(named).collect())?;
        // A mirror would call each left point a right one, and nothing says which to swap it with.
        if self.targets.keypoints
            && self.table.keypoint_count() > 0
            && self.table.mirrored_keypoints().is_none()
            && let Some(flip) = apart.as_ref().unwrap_or(&plan).unmirroring()
        {
            apart.iter_mut().chain([&mut plan]).for_each(|plan| plan.push(flip.clone()));
        }
        let for_instances = apart.unwrap_or_else(|| plan.clone());
        Ok((plan, for_instances))
    }

    /// The instances that survive `plan`, moved by it and then by `stretch`.
    fn moved(&self, mut instances: Vec<Instance>, plan: &Plan, stretch: Matrix) -> Result<Vec<Object>> {
        self.swap_sides_if(plan.mirrors(), &mut instances);
        let mut objects = Vec::with_capacity(instances.len());
        for mut instance in instances {
            let whole =
                (self.mixing.min_visibility > 0.0).then(|| instance.unclipped_box(plan)).transpose()?;
            if instance.follow(plan)? {
                instance.apply(|point| stretch.apply(point));
                let whole_area = whole.map_or(0.0, |whole| polygon::area(stretch.bounds(whole)));
                objects.push(Object { instance, whole_area });
            }
        }
        Ok(objects)
    }
}

impl Prepared {
    /// The instances that survive when the image's top left is at `corner` of the canvas, and it is seen in the part `shown`.
    pub fn instances_at(
        &self,
        corner: [f64; 2],
        shown: Placement,
        min_visibility: f64,
    ) -> impl Iterator<Item = Instance> {
        survivors(&self.objects, corner, shown, min_visibility)
    }
}

fn survivors(
    objects: &[Object],
    [x, y]: [f64; 2],
    shown: Placement,
    min_visibility: f64,
) -> impl Iterator<Item = Instance> {
    objects.iter().filter_map(move |Object { instance, whole_area }| {
        let mut instance = instance.clone();
        instance.apply(|point| [point[0] + x, point[1] + y]);
        let is_shown = instance.clip(shown.edges());
        // A sliver can lose its last width in single precision.
        let [x1, y1, x2, y2] = instance.bounds.map(|value| value as f32);
        let is_large_enough = polygon::area(instance.bounds) >= (min_visibility - 1e-6) * whole_area;
        (is_shown && x1 < x2 && y1 < y2 && is_large_enough).then_some(instance)
    })
}
