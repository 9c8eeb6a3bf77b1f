//! Classification: one or more views of each image, of which little more is decoded than they need.

mod soft_labels;
mod stack;

use std::path::Path;
use std::sync::Arc;

use stoker_annotations::ClassTable;
use stoker_augment::{DrawKey, Folded, Framing, Need, Plan, Primitive, Program, Unwritten};
use stoker_image::buffer::last_pass::LastPass;
use stoker_image::codec::{Decoded, Header};
use stoker_image::geometry::letterbox::Canvas;
use stoker_image::{Image, Matrix};
use stoker_runtime::random::{Key, Purpose};
use stoker_runtime::{Buffer, Error, Pool, Result};
use stoker_source::Source;

use crate::tasks::decoding::{Decoding, Taker};
use crate::tasks::images::{AUGMENT, Allocate, DECODE, READ, RENDER, STAGES, checked, images};
use crate::tasks::pipeline::{self, Layout, Pipeline, View};
use crate::tasks::stacking::Stacking;
use crate::{Column, Columns, Request, StageClock, Step, Task};
pub use soft_labels::SoftLabels;

pub struct Classification {
    pub table: Arc<ClassTable>,
    pub decoding: Decoding,
    pub views: Views,
    pub stacking: Stacking,
    pub allocate: Allocate,
    /// How often a batch holds each of its images, each time with new draws.
    pub repeats: usize,
    /// The most rows that a batch has. Those past it, of the last repeat, are left out.
    pub batch_size: usize,
    pub soft_labels: Option<SoftLabels>,
}

pub enum Views {
    Framed(Framed),
    /// Each is the whole way from the upright image to one view, or to several.
    Transformed(Vec<Pipeline>),
}

/// The loader's own framing.
pub struct Framed {
    /// A resized crop to the canvas's size.
    pub crop: Arc<Program>,
    pub augment: Option<Pipeline>,
    pub canvas: Canvas,
}

/// One row of a batch.
pub struct Row {
    index: usize,
    /// See [`Framing::edges`].
    crop: [f32; 4],
    /// There are none if the image is in the batch already.
    views: Vec<View>,
    warning: Option<String>,
}

/// One sample as it is being loaded.
struct Loading<'a> {
    request: Request<'a>,
    decoding: &'a Decoding,
    file: &'a Path,
    clock: &'a mut StageClock,
}

impl Classification {
    /// The canvas, if each sample can be drawn straight into the batch.
    fn direct(&self) -> Option<&Canvas> {
        let is_alone = self.repeats == 1 && !self.soft_labels.is_some_and(SoftLabels::mixes);
        match &self.views {
            Views::Framed(framed) if is_alone => Some(&framed.canvas),
            _ => None,
        }
    }

    /// The rows that the sample of `request` has in its batch.
    fn repeats_of(&self, Request { position, step, .. }: Request<'_>) -> usize {
        let place = step.slots.iter().position(|slot| slot.position == position).unwrap_or(0);
        self.batch_size.saturating_sub(place).div_ceil(step.slots.len()).clamp(1, self.repeats)
    }
}

impl Task for Classification {
    type Sample = Vec<Row>;

    const STAGES: &'static [&'static str] = STAGES;

    fn source(&self) -> &Source {
        &self.table.source
    }

    fn sample_bytes(&self, _: &Step) -> usize {
        self.direct().map_or(0, Canvas::bytes)
    }

    fn buffer(&self, len: usize) -> Result<Buffer> {
        (self.allocate)(len)
    }

    fn pool(&self, threads: usize) -> Result<Arc<Pool>> {
        match &self.views {
            Views::Framed(framed) => pipeline::pool(&framed.augment, threads),
            Views::Transformed(pipelines) => pipeline::pool(pipelines, threads),
        }
    }

    fn load(&self, request: Request<'_>, output: &mut [u8], clock: &mut StageClock) -> Result<Vec<Row>> {
        let (index, source) = (request.index as usize, &self.table.source);
        let (file, repeats) =
            (source.path(index), if self.repeats == 1 { 1 } else { self.repeats_of(request) });
        let mut load = || {
            let bytes = source.read(index)?;
            let header = self.decoding.header(&bytes, &file)?;
            clock.lap(READ);
            let mut loading = Loading { request, decoding: &self.decoding, file: file.as_ref(), clock };
            match &self.views {
                Views::Framed(framed) => {
                    loading.framed(framed, repeats, (&header, &bytes), self.direct().map(|_| &mut *output))
                }
                Views::Transformed(pipelines) => loading.transformed(pipelines, repeats, (&header, &bytes)),
            }
        };
        let mut rows = load().map_err(|error: Error| error.in_file(&file))?;
        rows[0].warning = self.decoding.warning();
        Ok(rows)
    }

    fn warning(rows: &Vec<Row>) -> Option<&str> {
        rows[0].warning.as_deref()
    }

    fn collate(&self, step: &Step, data: Buffer, samples: Vec<Vec<Row>>) -> Result<Columns> {
        // Mixup pairs a row with its opposite, which is seldom a repeat of it in this order.
        let rows =
            (0..self.repeats).flat_map(|repeat| samples.iter().filter_map(move |rows| rows.get(repeat)));
        let rows = Vec::from_iter(rows.take(self.batch_size));
        let mixing = self.soft_labels.and_then(|soft| soft.draw(step));
        let images = match self.direct() {
            Some(canvas) => images(canvas, data, rows.len()),
            None => ("images", self.stacking.stack(&rows, mixing, &self.table)?),
        };
        let labels = Vec::from_iter(rows.iter().map(|row| self.table.labels[row.index]));
        let mut columns = vec![images];
        match self.soft_labels {
            Some(soft) => {
                let share = mixing.map_or(0.0, |mixing| mixing.share(rows[0].views[0].pixels.image.shape()));
                columns.push(("shares", Column::dense(&labels, |_| share)?));
                columns.push(("labels", soft.column(&labels, share)?));
            }
            None => columns.push(("labels", Column::dense(&labels, |&label| label)?)),
        }
        if let Views::Framed(_) = self.views {
            columns.push(("crops", Column::dense(&rows, |row| row.crop)?));
        }
        Ok(columns)
    }
}

impl Loading<'_> {
    /// The draws for one of the things that are made of this image.
    fn key(&self, number: usize) -> DrawKey {
        DrawKey::in_epoch(self.request.seed, self.request.epoch, self.request.index).sibling(number)
    }

    fn decode<'p>(
        &mut self,
        plans: impl Iterator<Item = &'p Plan>,
        (header, bytes): (&Header, &[u8]),
    ) -> Result<Decoded> {
        let need = plans
            .map(Plan::need)
            .reduce(Need::union)
            .ok_or_else(|| Error::argument("there is no view to make"))?;
        self.clock.lap(AUGMENT);
        need.decode(header, bytes).inspect(|_| self.clock.lap(DECODE))
    }

    fn transformed(
        &mut self,
        pipelines: &[Pipeline],
        repeats: usize,
        file: (&Header, &[u8]),
    ) -> Result<Vec<Row>> {
        let draw = |(number, pipeline): (usize, &Pipeline)| {
            let plan = pipeline.draw_head(self.key(number), file.0.upright())?;
            Ok(self.decoding.adapted(plan, file.0.dtype, pipeline.taker(), self.file))
        };
        let all = || pipelines.iter().cycle().take(repeats * pipelines.len()).enumerate();
        let plans = all().map(draw).collect::<Result<Vec<_>>>()?;
        let decoded = self.decode(plans.iter(), file)?;
        let index = self.request.index as usize;
        let mut rows = Vec::from_iter((0..repeats).map(|_| Row {
            index,
            crop: [0.0; 4],
            views: Vec::new(),
            warning: None,
        }));
        for ((number, pipeline), plan) in all().zip(plans) {
            let views =
                pipeline.finish(self.key(number), self.file, plan.run_decoded(&decoded)?, self.clock)?;
            rows[number / pipelines.len()].views.extend(views);
        }
        self.clock.lap(AUGMENT);
        Ok(rows)
    }

    /// With `output` there is one repeat, which is drawn into it.
    fn framed(
        &mut self,
        framed: &Framed,
        repeats: usize,
        file: (&Header, &[u8]),
        mut output: Option<&mut [u8]>,
    ) -> Result<Vec<Row>> {
        let (Framed { crop, augment, canvas }, Request { seed, epoch, index, .. }) = (framed, self.request);
        let draw = |repeat| {
            crop.draw_framing(
                Key::new(seed, epoch, Purpose::Crop).stream(index, repeat as u32),
                file.0.upright(),
            )
        };
        let framings = (0..repeats).map(draw).collect::<Result<Vec<_>>>()?;
        let decoded = self.decode(framings.iter().map(|framing| &framing.plan), file)?;
        let row = |(repeat, Framing { plan, flips, edges })| {
            let image = self
                .decoding
                .adapted(plan, file.0.dtype, Taker::Loader, self.file)
                .run_decoded(&decoded)?
                .image;
            let (image, mut plan) = match augment {
                Some(augment) => {
                    augment.up_to_tail(self.key(repeat), self.file, image, self.decoding, self.clock)?
                }
                None => (image, Plan::new(canvas.shape())),
            };
            if flips {
                plan.push(Primitive::FlipLeftRight);
            }
            let placement = canvas.place(checked(&plan, canvas)?);
            let plan = self.decoding.adapted(plan, image.dtype(), Taker::Loader, self.file);
            let (image, projection) =
                Folded::new(&plan, placement).prepare(Decoded { image, from_upright: Matrix::IDENTITY })?;
            self.clock.lap(AUGMENT);
            let mut views = Vec::new();
            if let Some(output) = &mut output {
                canvas.draw(image.view(), &projection, placement, output)?;
            } else {
                let mut levels = Image::typed(canvas.shape(), image.dtype())?;
                canvas.of_levels(image.dtype()).draw(
                    image.view(),
                    &projection,
                    placement,
                    levels.data_mut(),
                )?;
                let pass = LastPass { scaling: canvas.scaling(), patches: Vec::new() };
                views.push(View {
                    pixels: Unwritten { image: levels, pass },
                    layout: Layout::ChannelsFirst,
                    sized_by: None,
                });
            }
            self.clock.lap(RENDER);
            Ok(Row { index: index as usize, crop: edges.map(|edge: f64| edge as f32), views, warning: None })
        };
        framings.into_iter().enumerate().map(row).collect()
    }
}
