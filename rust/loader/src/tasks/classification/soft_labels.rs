//! Mixup, cutmix and label smoothing, drawn as by timm: once for a batch, whose rows each mix with their opposite.

use stoker_image::Shape;
use stoker_image::buffer::last_pass::Mix;
use stoker_image::geometry::letterbox::Placement;
use stoker_runtime::random::{Key, Purpose};
use stoker_runtime::{Buffer, Result};

use crate::{Array, Column, Step};

#[derive(Debug, Clone, Copy)]
pub struct SoftLabels {
    /// Both parameters of the beta distribution of each one's share, or 0 if it is off.
    pub mixup: f64,
    pub cutmix: f64,
    pub smoothing: f64,
    pub classes: usize,
}

/// How the rows of one batch mix.
#[derive(Debug, Clone, Copy)]
pub struct Mixing {
    /// That of the opposite row, before a rectangle is cut to the image.
    share: f64,
    /// For cutmix: the rectangle's centre, down and across, as shares of the sides.
    centre: Option<[f64; 2]>,
}

impl SoftLabels {
    pub fn mixes(self) -> bool {
        self.mixup > 0.0 || self.cutmix > 0.0
    }

    pub(super) fn draw(self, Step { schedule, consumed, .. }: &Step) -> Option<Mixing> {
        let mut stream = Key::new(schedule.seed, schedule.epoch, Purpose::Mix)
            .stream(*consumed, schedule.sharding.rank as u32);
        let cuts = self.cutmix > 0.0 && (self.mixup == 0.0 || stream.unit() < 0.5);
        let alpha = if cuts { self.cutmix } else { self.mixup };
        self.mixes().then(|| Mixing {
            share: stream.beta(alpha, alpha),
            centre: cuts.then(|| [stream.unit(), stream.unit()]),
        })
    }

    /// A probability for each row and class. `share` is that of the opposite row.
    pub(super) fn column(self, labels: &[i64], share: f64) -> Result<Column> {
        let mut data = Buffer::new(labels.len() * self.classes * size_of::<f32>())?;
        let values: &mut [f32] = bytemuck::cast_slice_mut(&mut data);
        values.fill((self.smoothing / self.classes as f64) as f32);
        for ((row, &label), &opposite) in
            values.chunks_exact_mut(self.classes.max(1)).zip(labels).zip(labels.iter().rev())
        {
            // A sample without a class has the label -1, which is no place.
            for (class, share) in [(label, 1.0 - share), (opposite, share)] {
                row.get_mut(class as usize)
                    .into_iter()
                    .for_each(|value| *value += ((1.0 - self.smoothing) * share) as f32);
            }
        }
        Ok(Column::Dense(Array { dtype: "float32", shape: vec![labels.len(), self.classes], data }))
    }
}

impl Mixing {
    pub(super) fn on(self, image: Shape) -> Mix {
        let Some(centre) = self.centre else { return Mix::Blend(self.share as f32) };
        let [(top, height), (left, width)] = [0, 1].map(|axis| {
            let side = image.size()[axis];
            let (cut, middle) =
                ((side as f64 * self.share.sqrt()) as usize, (side as f64 * centre[axis]) as usize);
            let start = middle.saturating_sub(cut / 2);
            (start, (middle + cut.div_ceil(2)).min(side) - start)
        });
        Mix::Paste(Placement { top, left, height, width })
    }

    /// The opposite row's share of what an image shows.
    pub(super) fn share(self, image: Shape) -> f64 {
        match self.on(image) {
            Mix::Blend(share) => share.into(),
            Mix::Paste(area) => (area.height * area.width) as f64 / (image.height * image.width) as f64,
        }
    }
}
