//! One call of an augmenter: a batch of images and labels, inline or spread over the pool.

use rayon::prelude::*;
use stoker_image::{Image, Shape, View};
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Pool, Result};

use crate::{Plan, Program, Source};

/// Below this [`Plan::cost`], waking the pool takes longer than it saves.
const WORTH_SHARING: usize = 400_000;
/// Above this, even one image goes to the pool, so that the caller is free to hear Ctrl-C.
const TOO_LONG_INLINE: usize = 80_000_000;

pub enum Coordinates {
    Points(Vec<[f32; 2]>),
    Boxes(Vec<[f32; 4]>),
}

/// The labels of one kind on one image.
pub struct Labels {
    /// The image's place in the batch.
    pub row: usize,
    /// The size of the image that they are on.
    pub height: usize,
    pub width: usize,
    pub coordinates: Coordinates,
}

/// A batch whose plans are drawn.
pub struct Batch<'a> {
    images: Vec<(View<'a>, Plan)>,
    cost: usize,
}

impl<'a> Batch<'a> {
    /// Draws the plans, and moves `labels` by them.
    pub fn draw(
        program: &Program,
        sources: &[Source],
        images: &[View<'a>],
        labels: &mut [Labels],
    ) -> Result<Self> {
        let with_plan = |(row, image): (usize, &View<'a>)| {
            Ok((*image, program.draw(sources, row as u64, image.shape())?))
        };
        let images: Vec<_> = images.iter().enumerate().map(with_plan).collect::<Result<_>>()?;
        for labels in labels {
            let drawn = images.get(labels.row).map(|(_, plan)| plan);
            let own;
            let plan = match drawn
                .filter(|plan| (plan.input.height, plan.input.width) == (labels.height, labels.width))
            {
                Some(plan) => plan,
                // The same draws again, for another size.
                None => {
                    own =
                        program.draw(sources, labels.row as u64, Shape::rgb(labels.height, labels.width))?;
                    &own
                }
            };
            match &mut labels.coordinates {
                Coordinates::Points(points) => plan.move_points(points),
                Coordinates::Boxes(boxes) => plan.move_boxes(boxes),
            }
            Shape { height: labels.height, width: labels.width, .. } = plan.output();
        }
        let cost = images.iter().map(|(_, plan)| plan.cost()).fold(0, usize::saturating_add);
        Ok(Self { images, cost })
    }

    pub fn wants_pool(&self) -> bool {
        self.cost > if self.images.len() > 1 { WORTH_SHARING } else { TOO_LONG_INLINE }
    }

    /// Runs inline when `threads` is `None`.
    pub fn run(&self, threads: Option<usize>, interrupt: Interrupt<'_>) -> Result<Vec<Image>> {
        match threads.filter(|&threads| threads > 1 || self.cost > TOO_LONG_INLINE) {
            None => self.images.iter().map(|(image, plan)| plan.run(*image)).collect(),
            Some(threads) => Pool::resident(threads)?.run(interrupt, |cancel| {
                self.images.par_iter().map(|(image, plan)| cancel.scope(|| plan.run(*image))).collect()
            }),
        }
    }
}
