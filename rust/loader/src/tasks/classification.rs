//! Classification: a crop of each image, of which little more is decoded than it needs.

use std::sync::Arc;

use stoker_annotations::ClassTable;
use stoker_augment::{DrawKey, Folded, Plan, Primitive, Program};
use stoker_image::codec::{Decoded, Header};
use stoker_image::geometry::letterbox::Canvas;
use stoker_image::geometry::rearrange;
use stoker_image::geometry::resize::{Filter, resize, resize_part};
use stoker_image::{Image, Matrix, Shape};
use stoker_runtime::random::{Key, Purpose, Stream};
use stoker_runtime::{Buffer, Error, Result};

use crate::tasks::images::{AUGMENT, Allocate, DECODE, READ, RENDER, STAGES, checked, images};
use crate::{Column, Columns, StageClock, Task};

/// Draws of a random crop that does not fit the image, before one is taken from its centre.
const TRIES: usize = 10;
/// For a centre crop, a JPEG is reduced only so far that this many pixels are left for each of the output's, on each
/// axis. With fewer, the result is over a level away from torchvision's.
const CENTRE_OVERSAMPLING: f64 = 3.0;

#[derive(Debug, Clone, Copy)]
pub enum Crop {
    /// The limits of its share of the area and of its width over its height, and the chance of a flip.
    Random { scale: [f64; 2], ratio: [f64; 2], flip: f64 },
    /// The canvas's share of each side of the resized image: 0.875 is a resize to 256 and a crop of 224.
    Centre(f64),
}

pub struct Classification {
    pub table: Arc<ClassTable>,
    pub program: Option<Arc<Program>>,
    pub canvas: Canvas,
    pub allocate: Allocate,
    pub crop: Crop,
}

impl Crop {
    /// The edges in `image`, and whether to flip.
    fn draw(self, image: Shape, canvas: Shape, stream: &mut Stream) -> ([f64; 4], bool) {
        match self {
            Self::Centre(share) => (centre_crop(image, canvas, share), false),
            Self::Random { scale, ratio, flip } => {
                let flips = stream.unit() < flip;
                (random_crop(image, scale, ratio, stream).map(|edge| edge as f64), flips)
            }
        }
    }
}

fn random_crop(image: Shape, scale: [f64; 2], ratio: [f64; 2], stream: &mut Stream) -> [usize; 4] {
    let (width, height) = (image.width as f64, image.height as f64);
    for _ in 0..TRIES {
        let area = width * height * (scale[0] + (scale[1] - scale[0]) * stream.unit());
        let aspect = ratio[0] * (ratio[1] / ratio[0]).powf(stream.unit());
        let [across, down] = [area * aspect, area / aspect].map(|square| square.sqrt().round() as usize);
        if (1..=image.width).contains(&across) && (1..=image.height).contains(&down) {
            let [left, top] = [image.width - across, image.height - down]
                .map(|room| stream.below(room as u64 + 1) as usize);
            return [left, top, left + across, top + down];
        }
    }
    let aspect = (width / height).clamp(ratio[0], ratio[1]);
    let own_width = width.min(height * aspect);
    let [across, down] = [own_width, own_width / aspect].map(|side| side.round().max(1.0) as usize);
    let (left, top) = ((image.width - across) / 2, (image.height - down) / 2);
    [left, top, left + across, top + down]
}

/// What torchvision's `Resize` and then `CenterCrop` show, with their roundings.
fn centre_crop(image: Shape, canvas: Shape, share: f64) -> [f64; 4] {
    let (sides, crop) = ([image.width, image.height], [canvas.width, canvas.height]);
    let least = crop.map(|side| (side as f64 / share + 1e-6) as usize);
    let tight = usize::from(least[1] * sides[0] > least[0] * sides[1]);
    let [(left, right), (top, bottom)] = [0, 1].map(|axis| {
        let resized = least[tight] * sides[axis] / sides[tight];
        let start = ((resized - crop[axis]) as f64 / 2.0).round_ties_even();
        let step = sides[axis] as f64 / resized as f64;
        (start * step, (start + crop[axis] as f64) * step)
    });
    [left, top, right, bottom]
}

impl Task for Classification {
    /// The label, and the crop's edges in the upright image; left and right are swapped if it was flipped.
    type Sample = (i64, [f32; 4]);

    const STAGES: &'static [&'static str] = STAGES;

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
    ) -> Result<Self::Sample> {
        let (files, shape) = (&self.table.source, self.canvas.shape());
        let mut load = || {
            let bytes = files.read(index as usize)?;
            let header = Header::of_bytes(&bytes)?;
            clock.lap(READ);
            let mut stream = Key::new(seed, epoch, Purpose::Crop).stream(index, 0);
            let (edges, flips) = self.crop.draw(header.upright(), shape, &mut stream);
            let [left, top, right, bottom] = edges;
            let steps = [(right - left) / shape.width as f64, (bottom - top) / shape.height as f64];
            let shrink = steps[0].min(steps[1]);
            let image = if let Crop::Centre(_) = self.crop {
                // The filter reaches past the crop by one output pixel.
                let [x, y] = steps.map(|step| step + 1.0);
                let needed = [left - x, top - y, right + x, bottom + y];
                let decoded = header.decode_part(&bytes, shrink / CENTRE_OVERSAMPLING, Some(needed))?;
                clock.lap(DECODE);
                let mut image = Image::new(shape)?;
                resize_part(decoded.image.view(), decoded.from_upright.bounds(edges), &mut image)?;
                image
            } else {
                let decoded = header.decode_part(&bytes, shrink, Some(edges))?;
                clock.lap(DECODE);
                resized(&decoded, edges, shape)?
            };
            let mut plan = match &self.program {
                Some(program) => {
                    program.draw_image(DrawKey::in_epoch(seed, epoch, index), shape, Vec::new)?.0
                }
                None => Plan::new(shape),
            };
            if flips {
                plan.push(Primitive::FlipLeftRight);
            }
            let placement = self.canvas.place(checked(&plan)?);
            let (image, projection) =
                Folded::new(&plan, placement).prepare(Decoded { image, from_upright: Matrix::IDENTITY })?;
            clock.lap(AUGMENT);
            self.canvas.draw(image.view(), &projection, placement, output)?;
            clock.lap(RENDER);
            Ok((if flips { [right, top, left, bottom] } else { [left, top, right, bottom] })
                .map(|edge| edge as f32))
        };
        Ok((
            self.table.labels[index as usize],
            load().map_err(|error: Error| error.in_file(files.path(index as usize)))?,
        ))
    }

    fn collate(&self, data: Buffer, samples: Vec<Self::Sample>) -> Result<Columns> {
        Ok(vec![
            images(&self.canvas, data, samples.len()),
            ("labels", Column::dense(&samples, |&(label, _)| label)?),
            ("crops", Column::dense(&samples, |&(_, crop)| crop)?),
        ])
    }
}

/// Shrinking averages over areas, so that nothing aliases.
fn resized(decoded: &Decoded, edges: [f64; 4], shape: Shape) -> Result<Image> {
    let ([left, top], part @ Shape { height, width, .. }) =
        decoded.image.shape().pixels_within(decoded.from_upright.bounds(edges));
    let mut image = Image::new(part)?;
    rearrange::crop(decoded.image.view(), top, left, &mut image);
    for (filter, to) in [
        (Filter::Area, shape.resized(height.min(shape.height), width.min(shape.width))),
        (Filter::Linear, shape),
    ] {
        if image.shape() != to {
            let source = std::mem::replace(&mut image, Image::new(to)?);
            resize(source.view(), filter, &mut image)?;
        }
    }
    Ok(image)
}
