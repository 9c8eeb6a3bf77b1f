//! Object detection: from an image file and its boxes to normalised planes and moved boxes.

use std::sync::Arc;

use stoker_annotations::{Row, Table};
use stoker_augment::{Folded, Plan, Program, Source};
use stoker_image::codec::Header;
use stoker_image::letterbox::{Canvas, Placement};
use stoker_image::{Dtype, Matrix};
use stoker_runtime::limits::MAX_IMAGE_BYTES;
use stoker_runtime::{Buffer, Error, Result, files};

use crate::{StageClock, Task};

const READ: usize = 0;
const DECODE: usize = 1;
const AUGMENT: usize = 2;
const RENDER: usize = 3;

pub struct Detection {
    pub table: Arc<Table>,
    pub program: Option<Arc<Program>>,
    pub canvas: Canvas,
    pub allocate: Allocate,
}

/// Gives the memory for a batch.
pub type Allocate = Box<dyn Fn(usize) -> Result<Buffer> + Send + Sync>;

#[derive(Default)]
pub struct Targets {
    pub boxes: Vec<[f32; 4]>,
    pub labels: Vec<i64>,
}

impl Task for Detection {
    type Extra = Targets;

    /// `render` is the one pass that warps, letterboxes, normalises and writes the floats.
    const STAGES: &'static [&'static str] = &["read", "decode", "augment", "render"];

    fn sample_bytes(&self) -> usize {
        self.canvas.bytes()
    }

    fn buffer(&self, len: usize) -> Result<Buffer> {
        (self.allocate)(len)
    }

    fn load(
        &self,
        seed: u64,
        epoch: u64,
        index: u64,
        output: &mut [u8],
        clock: &mut StageClock,
    ) -> Result<Targets> {
        let row = self.table.row(index as usize);
        let source = Source::in_epoch(seed, epoch, index);
        self.load_row(&row, source, output, clock).map_err(|error| error.in_file(row.path))
    }
}

impl Detection {
    fn load_row(
        &self,
        row: &Row<'_>,
        source: Source,
        output: &mut [u8],
        clock: &mut StageClock,
    ) -> Result<Targets> {
        let bytes = files::read(row.path, &MAX_IMAGE_BYTES)?;
        let header = Header::of_bytes(&bytes)?;
        clock.lap(READ);

        // The plan comes before the pixels, since it decides how many of them are needed.
        let (plan, for_boxes) = match &self.program {
            Some(program) => program.draw_image(source, header.upright(), || {
                let (to_upright, classes) = (row.to_upright(&header), self.table.classes());
                let name = |&label: &i64| classes.get(label as usize).cloned().unwrap_or_default();
                row.boxes
                    .iter()
                    .map(|edges| to_upright.bounds(edges.map(f64::from)))
                    .zip(row.labels.iter().map(name))
                    .collect()
            })?,
            None => (Plan::new(header.upright()), None),
        };
        if (plan.output().channels, plan.output_dtype()) != (3, Dtype::U8) {
            return Err(Error::argument(
                "the augmenter must leave the loader's images uint8 with three channels",
            ));
        }
        let placement = self.canvas.place(plan.output());
        let folded = Folded::new(&plan, placement);
        let targets = targets(row, &header, for_boxes.as_ref().unwrap_or(&plan), placement)?;
        clock.lap(AUGMENT);

        let decoded = header.decode(&bytes, folded.shrink())?;
        clock.lap(DECODE);
        let (image, projection) = folded.prepare(decoded)?;
        clock.lap(AUGMENT);
        self.canvas.draw(image.view(), &projection, placement, output)?;
        clock.lap(RENDER);
        Ok(targets)
    }
}

fn targets(row: &Row<'_>, header: &Header, plan: &Plan, placement: Placement) -> Result<Targets> {
    let to_upright = row.to_upright(header);
    let to_canvas = placement
        .stretch(plan.output())
        .then(Matrix::translation(placement.left as f64, placement.top as f64));

    let mut targets = Targets::default();
    for (edges, &label) in row.boxes.iter().zip(row.labels) {
        let visible = plan.visible_box(to_upright.bounds(edges.map(f64::from)))?;
        let placed = visible.map(|edges| to_canvas.bounds(edges).map(|value| value as f32));
        // A sliver can lose its last width in single precision.
        if let Some(edges) = placed.filter(|[x1, y1, x2, y2]| x1 < x2 && y1 < y2) {
            targets.boxes.push(edges);
            targets.labels.push(label);
        }
    }
    Ok(targets)
}
