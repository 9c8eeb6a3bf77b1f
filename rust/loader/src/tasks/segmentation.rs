//! Semantic segmentation: an image and its class map, which go through the same draws.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use stoker_annotations::{SegmentationTable, check_map_size};
use stoker_augment::{DrawKey, FoldedMap, Plan};
use stoker_image::codec::{Header, Orientation, decode_class_map};
use stoker_image::geometry::letterbox::Placement;
use stoker_image::{Dtype, Image, Matrix, Shape};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Buffer, Error, Pool, Result, budget};
use stoker_source::Source;

use crate::batch::Row;
use crate::tasks::decoding::Decoding;
use crate::tasks::fitting::{Fitted, Fitting};
use crate::tasks::images::{Allocate, DECODE, READ, RENDER, STAGES, origins};
use crate::tasks::labelled::{Stage, Steps, hand, taken};
use crate::tasks::pipeline::Handed;
use crate::{Array, Column, Columns, Request, StageClock, Step, Task};

/// What data sets with 8-bit maps write where a pixel has no class.
const VOID: u16 = 255;
/// What a pixel of a class map takes at its peak: as it is decoded, as a value, and as a plan moves it.
const MAP_BYTES: u64 = 7;
/// What the steps in Python get and give.
const CLASS_MAP: (&str, Dtype) = ("class_map", Dtype::I64);

pub struct Segmentation {
    pub table: Arc<SegmentationTable>,
    pub decoding: Decoding,
    pub steps: Steps,
    pub fitting: Fitting,
    pub labelling: Labelling,
    pub allocate: Allocate,
    /// Whether the user has been told of a map in black and white, since the next ones will be the same.
    pub has_warned: AtomicBool,
}

/// How the values in the files become labels.
#[derive(Clone)]
pub struct Labelling {
    pub ignore_index: i64,
    pub relabel: Arc<HashMap<u16, i64>>,
}

pub struct Sample {
    image: Fitted,
    placement: Placement,
    map: FoldedMap,
    /// As [`FoldedMap::write_row`] takes them.
    labels: Vec<i64>,
    upright: Shape,
    transform: Option<Matrix>,
    warning: Option<String>,
}

/// A class map on the upright image.
struct ClassMap {
    values: Vec<u16>,
    labels: Vec<i64>,
    warning: Option<String>,
}

impl Task for Segmentation {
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
        let (index, canvas) = (request.index as usize, self.fitting.canvas(request.step));
        let key = DrawKey::in_epoch(request.seed, request.epoch, request.index);
        let file = self.table.source.path(index);
        let in_image = |error: Error| error.in_file(&file);
        let in_map = |error: Error| error.in_file(self.table.map_path(index));
        let bytes = self.table.source.read(index).map_err(in_image)?;
        let header = self.decoding.header(&bytes, &file).map_err(in_image)?;
        let map_bytes = self.table.read_map(index).map_err(in_map)?;
        clock.lap(READ);
        let ClassMap { mut values, mut labels, warning } =
            self.class_map(&map_bytes, &header).map_err(in_map)?;
        let warning = warning.map(|text| format!("{}: {text}", self.table.map_path(index).display()));
        clock.lap(DECODE);

        let finish = || {
            let upright = header.upright();
            let draw = |stage: &Stage<'_>| match (&stage.program, stage.input()) {
                (Some(program), (shape, dtype)) => Ok::<_, Error>((
                    program.draw_alone(key, shape, dtype)?,
                    program.draw_class_map(key, shape)?,
                )),
                (None, (shape, _)) => Ok((stage.empty_plan(), Plan::new(shape.with_channels(1)))),
            };
            let mut stage = self.steps.first_stage(&self.decoding, &file, header, bytes);
            if self.steps.has_python() {
                let (plan, for_map) = draw(&stage)?;
                let (frame, mut handed) = (plan.output(), Handed::new());
                let map = FoldedMap::new(&for_map, values.into_iter(), Placement::of(frame))?;
                hand(&mut handed, CLASS_MAP, [frame.height, frame.width, 1], |rows| {
                    rows.chunks_exact_mut(frame.width)
                        .enumerate()
                        .for_each(|(y, row)| map.write_row(y, &labels, row))
                })?;
                (stage, handed) = self.steps.through_python((stage, plan), handed, key, clock)?;
                (values, labels) = numbered(taken(&handed, CLASS_MAP), self.labelling.ignore_index)?;
            }
            let (mut plan, for_map) = draw(&stage)?;
            let placement = stage.place(&self.fitting, canvas.as_ref(), &mut plan)?;
            let map = FoldedMap::new(&for_map, values.into_iter(), placement)?;
            let image = self.fitting.draw(canvas.as_ref(), stage.run(plan, placement, clock)?, output)?;
            clock.lap(RENDER);
            let corner = Matrix::translation(placement.left as f64, placement.top as f64);
            let transform = for_map
                .matrix()
                .filter(|_| !self.steps.has_python())
                .map(|all| all.then(placement.stretch(for_map.output())).then(corner));
            let warning = warning.or_else(|| self.decoding.warning());
            Ok(Sample { image, placement, map, labels, upright, transform, warning })
        };
        finish().map_err(in_image)
    }

    fn collate(&self, step: &Step, data: Buffer, samples: Vec<Sample>) -> Result<Columns> {
        let images = Vec::from_iter(samples.iter().map(|sample| &sample.image));
        let (mut columns, canvases) = self.fitting.collate(step, data, &images)?;
        let [height, width] = canvases[0];
        let mut data = Buffer::new(samples.len() * height * width * size_of::<i64>())?;
        let masks = bytemuck::cast_slice_mut(&mut data).par_chunks_exact_mut(height * width);
        masks.zip(&samples).try_for_each(|(mask, sample)| sample.write_mask(width, mask))?;
        let masks = Array { dtype: i64::DTYPE, shape: vec![samples.len(), height, width], data };
        columns.push(("masks", Column::Dense(masks)));
        columns.extend(origins(&samples, |sample| (sample.upright, sample.transform))?);
        Ok(columns)
    }

    fn warning(sample: &Sample) -> Option<&str> {
        sample.warning.as_deref()
    }
}

impl Segmentation {
    fn class_map(&self, bytes: &[u8], image: &Header) -> Result<ClassMap> {
        budget::take(MAP_BYTES * (image.stored.height * image.stored.width) as u64)?;
        let map = decode_class_map(bytes)?;
        check_map_size(map.shape(), image)?;
        let (values, classes) = (upright_values(&map, image), self.table.classes().len());
        let mut is_present =
            vec![false; usize::from(values.iter().fold(0, |most, &value| value.max(most))) + 1];
        values.iter().for_each(|&value| is_present[usize::from(value)] = true);

        let Labelling { ignore_index, ref relabel } = self.labelling;
        let has_void = classes <= usize::from(VOID) && (map.dtype() == Dtype::U8 || classes > 0);
        let label = |(value, &is_present): (u16, &bool)| match relabel.get(&value) {
            Some(&label) => Ok(label),
            None if !is_present || value == VOID && has_void || i64::from(value) == ignore_index => {
                Ok(ignore_index)
            }
            None if classes == 0 || usize::from(value) < classes => Ok(value.into()),
            None => Err(Error::malformed(format!(
                "the class map holds {value}, but there are {classes} classes, numbered from 0"
            ))),
        };
        let labels = [Ok(ignore_index)]
            .into_iter()
            .chain((0..=u16::MAX).zip(&is_present).map(label))
            .collect::<Result<_>>()?;

        let is_black_and_white =
            matches!(is_present[..], [true, ref greys @ .., true] if greys == [false; VOID as usize - 1]);
        let warning = if is_black_and_white
            && classes <= 2
            && relabel.is_empty()
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            Some(
                "the class map holds only 0 and 255, and 255 is ignored; if it is a class, pass relabel={255: 1}",
            )
        } else if image.orientation != Orientation::default() && image.stored == image.upright() {
            Some(
                "its image has an EXIF orientation that keeps the size; the map is taken to fit the upright image",
            )
        } else {
            None
        };
        Ok(ClassMap { values, labels, warning: warning.map(String::from) })
    }
}

/// A map of labels as the `values` and the `labels` of a [`ClassMap`].
fn numbered(map: &[i64], ignore_index: i64) -> Result<(Vec<u16>, Vec<i64>)> {
    let (mut values, mut labels, mut known) =
        (Vec::with_capacity(map.len()), vec![ignore_index], HashMap::new());
    for run in map.chunk_by(i64::eq) {
        let value = *known.entry(run[0]).or_insert_with(|| {
            labels.push(run[0]);
            labels.len() - 2
        });
        let value = u16::try_from(value)
            .map_err(|_| Error::argument("a step gave a class map of over 65,536 labels"))?;
        values.extend(std::iter::repeat_n(value, run.len()));
    }
    Ok((values, labels))
}

/// A map that has the size of its image's stored pixels, and not that of the upright ones, is turned as they are.
fn upright_values(map: &Image, image: &Header) -> Vec<u16> {
    let (bytes, upright) = (map.view().data(), image.upright());
    let values = match map.dtype() {
        Dtype::U8 => bytes.iter().map(|&value| value.into()).collect(),
        _ => bytemuck::cast_slice(bytes).to_vec(),
    };
    if map.shape().size() == upright.size() {
        return values;
    }
    let to_stored = image.orientation.matrix(image.stored).inverse().unwrap_or(Matrix::IDENTITY);
    let value = |place: usize| {
        let [x, y] =
            to_stored.apply([place % upright.width, place / upright.width].map(|at| at as f64 + 0.5));
        values[y as usize * image.stored.width + x as usize]
    };
    (0..values.len()).map(value).collect()
}

impl Sample {
    fn write_mask(&self, canvas_width: usize, mask: &mut [i64]) -> Result<()> {
        let (Placement { top, left, height, width }, outside) = (self.placement, self.labels[0]);
        for (y, row) in mask.chunks_exact_mut(canvas_width).enumerate() {
            checkpoint()?;
            row.fill(outside);
            if (top..top + height).contains(&y) {
                self.map.write_row(y - top, &self.labels, &mut row[left..][..width]);
            }
        }
        Ok(())
    }
}
