//! Classification: a crop of each picture, of which little more is decoded than it needs.

use std::path::PathBuf;
use std::sync::Arc;

use stoker_augment::{Folded, Plan, Primitive, Program, Source};
use stoker_image::codec::{Decoded, Header};
use stoker_image::letterbox::Canvas;
use stoker_image::resize::{Filter, resize};
use stoker_image::{Image, Matrix, Shape, rearrange};
use stoker_runtime::limits::MAX_IMAGE_BYTES;
use stoker_runtime::random::{Key, Purpose, Stream};
use stoker_runtime::{Buffer, Error, Result, files};

use crate::pictures::{AUGMENT, Allocate, DECODE, READ, RENDER, STAGES, checked};
use crate::{StageClock, Task};

/// Draws of a random crop that does not fit the picture, before one is taken from its centre.
const TRIES: usize = 10;

#[derive(Debug, Clone, Copy)]
pub enum Crop {
    /// The limits of its share of the area and of its width over its height, and the chance of a flip.
    Random { scale: [f64; 2], ratio: [f64; 2], flip: f64 },
    /// This share of the largest one that has the canvas's aspect.
    Centre(f64),
}

pub struct Classification {
    pub files: Arc<[PathBuf]>,
    pub program: Option<Arc<Program>>,
    pub canvas: Canvas,
    pub allocate: Allocate,
    pub crop: Crop,
}

impl Crop {
    /// The edges in `picture`, and whether to flip.
    fn draw(self, picture: Shape, canvas: Shape, stream: &mut Stream) -> ([usize; 4], bool) {
        let (width, height) = (picture.width as f64, picture.height as f64);
        let centred = |aspect: f64, share: f64| {
            let own_width = width.min(height * aspect) * share;
            let [across, down] = [own_width, own_width / aspect].map(|side| side.round().max(1.0) as usize);
            let (left, top) = ((picture.width - across) / 2, (picture.height - down) / 2);
            [left, top, left + across, top + down]
        };
        let (scale, ratio, flip) = match self {
            Self::Centre(share) => {
                return (centred(canvas.width as f64 / canvas.height as f64, share), false);
            }
            Self::Random { scale, ratio, flip } => (scale, ratio, stream.unit() < flip),
        };
        for _ in 0..TRIES {
            let area = width * height * (scale[0] + (scale[1] - scale[0]) * stream.unit());
            let aspect = ratio[0] * (ratio[1] / ratio[0]).powf(stream.unit());
            let [across, down] = [area * aspect, area / aspect].map(|square| square.sqrt().round() as usize);
            if (1..=picture.width).contains(&across) && (1..=picture.height).contains(&down) {
                let [left, top] = [picture.width - across, picture.height - down]
                    .map(|room| stream.below(room as u64 + 1) as usize);
                return ([left, top, left + across, top + down], flip);
            }
        }
        (centred((width / height).clamp(ratio[0], ratio[1]), 1.0), flip)
    }
}

impl Task for Classification {
    /// The crop's edges in the upright picture; left and right are swapped if it was flipped.
    type Extra = [f32; 4];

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
    ) -> Result<[f32; 4]> {
        let (path, shape) = (&self.files[index as usize], self.canvas.shape());
        let mut load = || {
            let bytes = files::read(path, &MAX_IMAGE_BYTES)?;
            let header = Header::of_bytes(&bytes)?;
            clock.lap(READ);
            let mut stream = Key::new(seed, epoch, Purpose::Crop).stream(index, 0);
            let (edges, flips) = self.crop.draw(header.upright(), shape, &mut stream);
            let [left, top, right, bottom] = edges.map(|edge| edge as f64);
            let shrink = f64::min((right - left) / shape.width as f64, (bottom - top) / shape.height as f64);
            let decoded = header.decode_part(&bytes, shrink, Some([left, top, right, bottom]))?;
            clock.lap(DECODE);

            let image = resized(&decoded, [left, top, right, bottom], shape)?;
            let mut plan = match &self.program {
                Some(program) => program.draw_image(Source::in_epoch(seed, epoch, index), shape, Vec::new)?.0,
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
        load().map_err(|error: Error| error.in_file(path))
    }
}

/// Shrinking averages over areas, so that nothing aliases.
fn resized(decoded: &Decoded, edges: [f64; 4], shape: Shape) -> Result<Image> {
    let ([left, top, right, bottom], held) = (decoded.from_upright.bounds(edges), decoded.image.shape());
    let pixels = |start: f64, end: f64, side: usize| {
        let first = (start.round() as usize).min(side - 1);
        (first, (end.round() as usize).clamp(first + 1, side) - first)
    };
    let ((left, width), (top, height)) = (pixels(left, right, held.width), pixels(top, bottom, held.height));
    let mut image = Image::new(held.resized(height, width))?;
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
