//! Mosaic and mixup. Each image is augmented on its own, and resampled straight into its part of the canvas.

use stoker_augment::DrawKey;
use stoker_image::codec::converted;
use stoker_image::geometry::letterbox::{Canvas, Placement};
use stoker_image::{Dtype, Image};
use stoker_runtime::random::{Key, Purpose, Stream};
use stoker_runtime::{Error, Result};

use crate::engine::bad_samples::is_fault_of_sample;
use crate::tasks::detection::{Detection, Prepared};
use crate::tasks::fitting::Unrendered;
use crate::tasks::images::RENDER;
use crate::tasks::instances::Instance;
use crate::tasks::labelled::Ready;
use crate::{Request, StageClock};

/// A partner that cannot be loaded is passed over so often; it is reported when its own turn comes.
const PARTNER_TRIES: usize = 16;
/// Both parameters of the beta distribution of mixup's weight, which keep it near a half.
const EVENNESS: f64 = 32.0;

/// A mosaic or a blend, at the size of the canvas.
pub struct Mix {
    pub image: Image,
    /// Where each of its images is seen.
    pub shown: Vec<Placement>,
    pub instances: Vec<Instance>,
}

pub struct Mixer<'a> {
    task: &'a Detection,
    canvas: Canvas,
    shown: Vec<Placement>,
    instances: Vec<Instance>,
    stream: Stream,
    epoch: u64,
    /// The samples to choose partners from, where reading any other would be dear.
    neighbours: Option<Vec<u64>>,
    is_mosaic: bool,
    is_mixup: bool,
}

impl<'a> Mixer<'a> {
    /// None if this sample is to stay alone.
    pub fn draw(
        task: &'a Detection,
        canvas: Canvas,
        Request { seed, epoch, index, step, .. }: Request<'_>,
    ) -> Option<Self> {
        let mut stream = Key::new(seed, epoch, Purpose::Mix).stream(index, 0);
        let (is_mosaic, is_mixup) = (stream.unit() < task.mixing.mosaic, stream.unit() < task.mixing.mixup);
        let is_dear = task.table.source.block(index as usize).is_some();
        (is_mosaic || is_mixup).then(|| Self {
            neighbours: is_dear.then(|| step.slots.iter().map(|slot| slot.index).collect()),
            task,
            canvas,
            shown: Vec::new(),
            instances: Vec::new(),
            stream,
            epoch,
            is_mosaic,
            is_mixup,
        })
    }

    pub fn mix(mut self, main: &Prepared, clock: &mut StageClock) -> Result<Mix> {
        let mut image = self.layer(main, clock)?;
        if self.is_mixup {
            let partner = self.partner(clock)?;
            let mut other = self.layer(partner.as_ref().unwrap_or(main), clock)?;
            let weight = (self.stream.beta(EVENNESS, EVENNESS) * 256.0).round() as u16;
            deepen_for(&mut image, &other)?;
            deepen_for(&mut other, &image)?;
            blend(&mut image, &other, weight);
        }
        Ok(Mix { image, shown: self.shown, instances: self.instances })
    }

    fn partner(&mut self, clock: &mut StageClock) -> Result<Option<Prepared>> {
        for _ in 0..PARTNER_TRIES {
            let index = match &self.neighbours {
                Some(indices) => indices[self.stream.below(indices.len() as u64) as usize],
                None => self.stream.below(self.task.table.source.len() as u64),
            };
            match self.task.prepare(
                index as usize,
                DrawKey::in_epoch(self.stream.next_u64(), self.epoch, index),
                Some(&self.canvas),
                clock,
            ) {
                Err(error) if is_fault_of_sample(&error) => {}
                outcome => return outcome.map(Some),
            }
        }
        Ok(None)
    }

    /// `main` alone, or in one of four corners that meet in the middle half of the canvas.
    fn layer(&mut self, main: &Prepared, clock: &mut StageClock) -> Result<Image> {
        let Canvas { height, width, channels, fill, .. } = self.canvas;
        let mut layer = Image::new(self.canvas.shape())?;
        let blank = fill[..channels].repeat(width);
        layer.rows_mut().for_each(|row| row.copy_from_slice(&blank));
        if !self.is_mosaic {
            self.paste(
                main,
                [main.image.placement().left, main.image.placement().top].map(|edge| edge as isize),
                &mut layer,
            )?;
            return Ok(layer);
        }
        let [x, y] =
            [width, height].map(|side| (side as f64 * (0.25 + 0.5 * self.stream.unit())).round() as isize);
        let main_corner = self.stream.below(4);
        for corner in 0..4 {
            let partner = if corner == main_corner { None } else { self.partner(clock)? };
            let tile = partner.as_ref().unwrap_or(main);
            let left = if corner % 2 == 0 { x - tile.image.placement().width as isize } else { x };
            let top = if corner < 2 { y - tile.image.placement().height as isize } else { y };
            self.paste(tile, [left, top], &mut layer)?;
            clock.lap(RENDER);
        }
        Ok(layer)
    }

    /// With its corner at `[x, y]`, as far as the canvas shows it.
    fn paste(&mut self, tile: &Prepared, [x, y]: [isize; 2], layer: &mut Image) -> Result<()> {
        let (canvas, Ready::Unrendered(Unrendered { image, projection, placement })) =
            (self.canvas, &tile.image)
        else {
            return Err(Error::argument("mosaic and mixup do not go with transform="));
        };
        let within = |start: isize, len: usize, side: usize| {
            let [first, end] =
                [start, start + len as isize].map(|edge| edge.clamp(0, side as isize) as usize);
            (first, end - first)
        };
        let (left, width) = within(x, placement.width, canvas.width);
        let (top, height) = within(y, placement.height, canvas.height);
        if width == 0 || height == 0 {
            return Ok(());
        }
        deepen_for(layer, image)?;
        let part = Canvas { height, width, ..canvas }.of_levels(layer.dtype());
        let projection = projection.starting_at((left as isize - x) as f64, (top as isize - y) as f64);
        let (mut pixels, start) = (Image::typed(part.shape(), part.dtype)?, left * layer.view().pixel_size());
        part.draw(image.view(), &projection, part.whole(), pixels.data_mut())?;
        for (row, pasted) in layer.rows_mut().skip(top).zip(pixels.rows_mut()) {
            row[start..][..pasted.len()].copy_from_slice(pasted);
        }
        let shown = Placement { top, left, height, width };
        self.instances.extend(tile.instances_at(
            [x as f64, y as f64],
            shown,
            self.task.mixing.min_visibility,
        ));
        self.shown.push(shown);
        Ok(())
    }
}

/// Gives `image` deep levels if `other` has them.
fn deepen_for(image: &mut Image, other: &Image) -> Result<()> {
    if (image.dtype(), other.dtype()) == (Dtype::U8, Dtype::F32) {
        *image = converted(image.view(), image.shape().channels, Dtype::F32)?;
    }
    Ok(())
}

/// `weight` is the share of `image`, in 256ths.
fn blend(image: &mut Image, other: &Image, weight: u16) {
    if image.dtype() == Dtype::U8 {
        for (level, &other) in image.data_mut().iter_mut().zip(other.view().data()) {
            *level = ((u16::from(*level) * weight + u16::from(other) * (256 - weight) + 128) >> 8) as u8;
        }
    } else {
        let levels: &mut [f32] = bytemuck::cast_slice_mut(image.data_mut());
        for (level, other) in levels.iter_mut().zip(bytemuck::cast_slice::<_, f32>(other.view().data())) {
            *level = other + (*level - other) * (f32::from(weight) / 256.0);
        }
    }
}
