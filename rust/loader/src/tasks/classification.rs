//! Classification: a crop of each image, of which little more is decoded than it needs.

use std::sync::Arc;

use stoker_annotations::ClassTable;
use stoker_augment::{DrawKey, Folded, Plan, Primitive, Program};
use stoker_image::Matrix;
use stoker_image::codec::{Decoded, Header};
use stoker_image::geometry::letterbox::Canvas;
use stoker_runtime::random::{Key, Purpose};
use stoker_runtime::{Buffer, Error, Result};

use crate::tasks::images::{AUGMENT, Allocate, DECODE, READ, RENDER, STAGES, checked, images};
use crate::{Column, Columns, Request, StageClock, Step, Task};

pub struct Classification {
    pub table: Arc<ClassTable>,
    pub program: Option<Arc<Program>>,
    pub canvas: Canvas,
    pub allocate: Allocate,
    /// A resized crop to the canvas's size, which comes before `program`.
    pub crop: Arc<Program>,
}

impl Task for Classification {
    /// The label, and the crop's edges in the upright image; left and right are swapped if it was flipped.
    type Sample = (i64, [f32; 4]);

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
    ) -> Result<Self::Sample> {
        let (files, shape) = (&self.table.source, self.canvas.shape());
        let mut load = || {
            let bytes = files.read(index as usize)?;
            let header = Header::of_bytes(&bytes)?;
            clock.lap(READ);
            let stream = Key::new(seed, epoch, Purpose::Crop).stream(index, 0);
            let framing = self.crop.draw_framing(stream, header.upright())?;
            let decoded = framing.decode(&header, &bytes)?;
            clock.lap(DECODE);
            let image = framing.resize(&decoded)?;
            drop(decoded);
            let mut plan = match &self.program {
                Some(program) => {
                    program.draw_image(DrawKey::in_epoch(seed, epoch, index), shape, Vec::new)?.0
                }
                None => Plan::new(shape),
            };
            if framing.flips {
                plan.push(Primitive::FlipLeftRight);
            }
            let placement = self.canvas.place(checked(&plan)?);
            let (image, projection) =
                Folded::new(&plan, placement).prepare(Decoded { image, from_upright: Matrix::IDENTITY })?;
            clock.lap(AUGMENT);
            self.canvas.draw(image.view(), &projection, placement, output)?;
            clock.lap(RENDER);
            Ok(framing.edges().map(|edge| edge as f32))
        };
        Ok((
            self.table.labels[index as usize],
            load().map_err(|error: Error| error.in_file(files.path(index as usize)))?,
        ))
    }

    fn collate(&self, _: &Step, data: Buffer, samples: Vec<Self::Sample>) -> Result<Columns> {
        Ok(vec![
            images(&self.canvas, data, samples.len()),
            ("labels", Column::dense(&samples, |&(label, _)| label)?),
            ("crops", Column::dense(&samples, |&(_, crop)| crop)?),
        ])
    }
}
