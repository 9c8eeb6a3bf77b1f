//! Object detection: from an image file and its boxes to a normalised image and moved boxes.

use std::sync::Arc;

use stoker_annotations::DetectionTable;
use stoker_augment::{DrawKey, Folded, Plan, Program};
use stoker_image::codec::Header;
use stoker_image::geometry::letterbox::{Canvas, Placement};
use stoker_image::geometry::warp::Projection;
use stoker_image::{Image, Matrix, Shape};
use stoker_runtime::{Buffer, Result};

use crate::tasks::images::{AUGMENT, Allocate, DECODE, READ, RENDER, STAGES, checked, images};
use crate::tasks::mixing::Mixer;
use crate::{Column, Columns, Request, StageClock, Step, Task};

pub struct Detection {
    pub table: Arc<DetectionTable>,
    pub program: Option<Arc<Program>>,
    pub canvas: Canvas,
    pub allocate: Allocate,
    pub mixing: Mixing,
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

#[derive(Default)]
pub struct Targets {
    pub boxes: Vec<[f32; 4]>,
    pub labels: Vec<i64>,
    pub crowd: Vec<bool>,
    /// The height and width of the upright image.
    pub size: [i64; 2],
    /// The map from the upright image to the canvas, if that is affine.
    pub transform: Option<Matrix>,
    /// Why the boxes may not lie on the pixels that they were drawn on.
    warning: Option<String>,
}

/// A sample that is decoded and augmented, but for its last resampling.
pub(crate) struct Prepared {
    pub image: Image,
    pub projection: Projection,
    pub placement: Placement,
    upright: Shape,
    warning: Option<String>,
    /// These are in pixels of the placement.
    transform: Option<Matrix>,
    objects: Vec<Object>,
}

struct Object {
    visible: [f64; 4],
    whole_area: f64,
    label: i64,
    is_crowd: bool,
}

fn area([x1, y1, x2, y2]: [f64; 4]) -> f64 {
    (x2 - x1) * (y2 - y1)
}

impl Task for Detection {
    type Sample = Targets;

    const STAGES: &'static [&'static str] = STAGES;

    fn sample_bytes(&self, _: &Step) -> usize {
        self.canvas.bytes()
    }

    fn buffer(&self, len: usize) -> Result<Buffer> {
        (self.allocate)(len)
    }

    fn load(
        &self,
        Request { seed, epoch, index, .. }: Request<'_>,
        output: &mut [u8],
        clock: &mut StageClock,
    ) -> Result<Targets> {
        let key = DrawKey::in_epoch(seed, epoch, index);
        let mut prepared = self.prepare(index as usize, key, clock)?;
        let mut targets = Targets {
            size: [prepared.upright.height as i64, prepared.upright.width as i64],
            warning: prepared.warning.take(),
            ..Targets::default()
        };
        if let Some(mut mixer) = Mixer::draw(self, seed, epoch, index) {
            let mixed = mixer.mix(&prepared, &mut targets, clock)?;
            self.canvas.draw(
                mixed.view(),
                &Projection::new(Matrix::IDENTITY),
                self.canvas.whole(),
                output,
            )?;
        } else {
            let corner = [prepared.placement.left as f64, prepared.placement.top as f64];
            prepared.add_targets(corner, prepared.placement, self.mixing.min_visibility, &mut targets);
            targets.transform =
                prepared.transform.map(|matrix| matrix.then(Matrix::translation(corner[0], corner[1])));
            self.canvas.draw(prepared.image.view(), &prepared.projection, prepared.placement, output)?;
        }
        clock.lap(RENDER);
        Ok(targets)
    }

    fn collate(&self, _: &Step, data: Buffer, targets: Vec<Targets>) -> Result<Columns> {
        let matrix = |targets: &Targets| targets.transform.map_or([[f64::NAN; 3]; 2], |matrix| matrix.0);
        Ok(vec![
            images(&self.canvas, data, targets.len()),
            ("boxes", Column::ragged(&targets, |targets| &targets.boxes)?),
            ("labels", Column::ragged(&targets, |targets| &targets.labels)?),
            ("crowd", Column::ragged(&targets, |targets| &targets.crowd)?),
            ("sizes", Column::dense(&targets, |targets| targets.size)?),
            ("transforms", Column::dense(&targets, matrix)?),
        ])
    }

    fn warning(targets: &Targets) -> Option<&str> {
        targets.warning.as_deref()
    }
}

impl Detection {
    pub(crate) fn prepare(&self, index: usize, key: DrawKey, clock: &mut StageClock) -> Result<Prepared> {
        let row = self.table.row(index);
        let mut prepare = || {
            let bytes = self.table.source.read(index)?;
            let header = Header::of_bytes(&bytes)?;
            clock.lap(READ);

            // The plan comes before the pixels, since it decides how many of them are needed.
            let (upright, to_upright) = (header.upright(), row.to_upright(&header));
            let boxes = || row.boxes.iter().map(|edges| to_upright.bounds(edges.map(f64::from)));
            let (plan, for_boxes) = match &self.program {
                Some(program) => program.draw_image(key, upright, || {
                    let name =
                        |&label: &i64| self.table.classes().get(label as usize).cloned().unwrap_or_default();
                    boxes().zip(row.labels.iter().map(name)).collect()
                })?,
                None => (Plan::new(upright), None),
            };
            let placement = self.canvas.place(checked(&plan)?);
            let (folded, for_boxes) = (Folded::new(&plan, placement), for_boxes.as_ref().unwrap_or(&plan));
            let (stretch, mut objects) = (placement.stretch(for_boxes.output()), Vec::new());
            for ((edges, &label), &is_crowd) in boxes().zip(row.labels).zip(row.crowd) {
                if let Some(visible) = for_boxes.visible_box(edges)? {
                    let whole = if self.mixing.min_visibility > 0.0 {
                        for_boxes.unclipped_box(edges)?
                    } else {
                        visible
                    };
                    let (visible, whole_area) = (stretch.bounds(visible), area(stretch.bounds(whole)));
                    objects.push(Object { visible, whole_area, label, is_crowd });
                }
            }
            let transform = for_boxes.matrix();
            clock.lap(AUGMENT);

            let decoded = header.decode(&bytes, folded.shrink())?;
            clock.lap(DECODE);
            let (image, projection) = folded.prepare(decoded)?;
            clock.lap(AUGMENT);
            Ok(Prepared {
                image,
                projection,
                placement,
                upright,
                warning: row.ambiguity(&header).map(|problem| problem.to_string()),
                transform: transform.map(|all| all.then(stretch)),
                objects,
            })
        };
        prepare().map_err(|error: stoker_runtime::Error| error.in_file(row.path))
    }
}

impl Prepared {
    /// The image's corner is at `[x, y]` of the canvas, and `shown` is the part of the canvas where it is seen.
    pub fn add_targets(
        &self,
        [x, y]: [f64; 2],
        shown: Placement,
        min_visibility: f64,
        targets: &mut Targets,
    ) {
        let across = |edge: f64| (edge + x).clamp(shown.left as f64, (shown.left + shown.width) as f64);
        let down = |edge: f64| (edge + y).clamp(shown.top as f64, (shown.top + shown.height) as f64);
        for object in &self.objects {
            let [x1, y1, x2, y2] = object.visible;
            let exact = [across(x1), down(y1), across(x2), down(y2)];
            // A sliver can lose its last width in single precision.
            let edges = exact.map(|value| value as f32);
            if edges[0] < edges[2]
                && edges[1] < edges[3]
                && area(exact) >= (min_visibility - 1e-6) * object.whole_area
            {
                targets.boxes.push(edges);
                targets.labels.push(object.label);
                targets.crowd.push(object.is_crowd);
            }
        }
    }
}
