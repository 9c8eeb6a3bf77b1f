//! The way of an image whose labels follow it: through a user's steps in Python, if there are any, and then through the
//! native steps that are left.

use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;
use stoker_augment::{DrawKey, Folded, Plan, Program};
use stoker_image::codec::{Decoded, Header};
use stoker_image::geometry::letterbox::{Canvas, Placement};
use stoker_image::{Dtype, Image, Matrix, Shape};
use stoker_runtime::{Buffer, Error, Pool, Result};

use crate::StageClock;
use crate::tasks::decoding::{Decoding, Taker};
use crate::tasks::fitting::{Fitting, Unrendered};
use crate::tasks::images::{AUGMENT, DECODE, PYTHON};
use crate::tasks::pipeline::{self, Handed, Layout, Pipeline, Rest, Resumed, View};

/// What a user has given a loader of labelled images.
#[derive(Clone)]
pub struct Steps {
    pub pipeline: Option<Pipeline>,
    /// Whether it is all that happens to an image. Otherwise the loader's fit and normalisation follow.
    pub is_whole: bool,
}

/// A sample before some native steps.
pub(crate) struct Stage<'a> {
    decoding: &'a Decoding,
    file: &'a Path,
    pixels: Pixels,
    pub program: Option<Arc<Program>>,
    layout: Layout,
    is_whole: bool,
}

enum Pixels {
    Encoded(Header, Buffer),
    Decoded(Image),
}

impl Steps {
    pub(crate) fn pool(&self, threads: usize) -> Result<Arc<Pool>> {
        pipeline::pool(&self.pipeline, threads)
    }

    pub(crate) fn has_python(&self) -> bool {
        matches!(self.pipeline, Some(Pipeline { rest: Rest::Python(_), .. }))
    }

    pub(crate) fn first_stage<'a>(
        &self,
        decoding: &'a Decoding,
        file: &'a Path,
        header: Header,
        bytes: Buffer,
    ) -> Stage<'a> {
        let layout = match &self.pipeline {
            Some(Pipeline { rest: Rest::None(layout), .. }) => layout.clone(),
            _ => Layout::ChannelsLast,
        };
        let program = self.pipeline.as_ref().map(|pipeline| pipeline.head.clone());
        Stage {
            decoding,
            file,
            pixels: Pixels::Encoded(header, bytes),
            program,
            layout,
            is_whole: self.is_whole,
        }
    }

    /// Runs the `plan` of the first stage, and then the steps in Python, on that and on the `labels` that have followed it.
    pub(crate) fn through_python<'a>(
        &self,
        (stage, plan): (Stage<'a>, Plan),
        labels: Handed,
        key: DrawKey,
        clock: &mut StageClock,
    ) -> Result<(Stage<'a>, Handed)> {
        let Some(Pipeline { rest: Rest::Python(steps), .. }) = &self.pipeline else {
            return Ok((stage, labels));
        };
        let (decoding, file, plan) = (stage.decoding, stage.file, stage.adapted(plan, Taker::Python));
        let image = if self.is_whole {
            stage.view(plan, clock)?.pixels.written()?
        } else {
            plan.run_antialiased(stage.decoded(1.0, clock)?.image)?
        };
        clock.lap(AUGMENT);
        let views = steps.run(key, file, image, labels)?;
        clock.lap(PYTHON);
        let Ok(
            [
                Resumed {
                    image,
                    tail,
                    layout: layout @ (Layout::ChannelsFirst | Layout::ChannelsLast),
                    labels,
                    ..
                },
            ],
        ) = <[_; 1]>::try_from(views)
        else {
            return Err(Error::argument(
                "the steps must give one image of three axes, for its labels to lie on",
            ));
        };
        Ok((
            Stage {
                decoding,
                file,
                pixels: Pixels::Decoded(image),
                program: tail,
                layout,
                is_whole: self.is_whole,
            },
            labels,
        ))
    }
}

impl Stage<'_> {
    /// What plans are drawn for.
    pub fn input(&self) -> (Shape, Dtype) {
        match &self.pixels {
            Pixels::Encoded(header, _) => (header.upright(), Dtype::U8),
            Pixels::Decoded(image) => (image.shape(), image.dtype()),
        }
    }

    pub fn empty_plan(&self) -> Plan {
        Plan { dtype: self.input().1, ..Plan::new(self.input().0) }
    }

    /// Where the result of `plan` goes.
    pub fn place(&self, fitting: &Fitting, canvas: Option<&Canvas>, plan: &mut Plan) -> Result<Placement> {
        if self.is_whole { Ok(Placement::of(plan.output())) } else { fitting.place(canvas, plan) }
    }

    /// Does all but the pass that writes the batch.
    pub fn run(self, plan: Plan, placement: Placement, clock: &mut StageClock) -> Result<Ready> {
        clock.lap(AUGMENT);
        let plan = self.adapted(plan, if self.is_whole { Taker::Batch } else { Taker::Loader });
        let ready = if self.is_whole {
            Ready::View(self.view(plan, clock)?)
        } else {
            let folded = Folded::new(&plan, placement);
            let (image, projection) =
                self.decoded(folded.shrink(), clock).and_then(|decoded| folded.prepare(decoded))?;
            Ready::Unrendered(Unrendered { image, projection, placement })
        };
        clock.lap(AUGMENT);
        Ok(ready)
    }

    fn adapted(&self, plan: Plan, taker: Taker) -> Plan {
        match &self.pixels {
            Pixels::Encoded(header, _) => self.decoding.adapted(plan, header.dtype, taker, self.file),
            Pixels::Decoded(_) => plan,
        }
    }

    fn decoded(self, shrink: f64, clock: &mut StageClock) -> Result<Decoded> {
        match self.pixels {
            Pixels::Encoded(header, bytes) => header.decode(&bytes, shrink).inspect(|_| clock.lap(DECODE)),
            Pixels::Decoded(image) => Ok(Decoded { image, from_upright: Matrix::IDENTITY }),
        }
    }

    fn view(self, plan: Plan, clock: &mut StageClock) -> Result<View> {
        let pixels = match self.pixels {
            Pixels::Encoded(header, bytes) => {
                let decoded = plan.need().decode(&header, &bytes)?;
                clock.lap(DECODE);
                plan.run_decoded(&decoded)?
            }
            Pixels::Decoded(image) => plan.run_unwritten(image.view())?,
        };
        Ok(View { pixels, layout: self.layout, sized_by: None })
    }
}

/// An image that only has to be written.
pub(crate) enum Ready {
    Unrendered(Unrendered),
    View(View),
}

impl Ready {
    pub fn placement(&self) -> Placement {
        match self {
            Self::Unrendered(image) => image.placement,
            Self::View(view) => Placement::of(view.pixels.image.shape()),
        }
    }
}

/// Adds an array of three axes, whose values `fill` writes.
pub(crate) fn hand<T: Pod>(
    labels: &mut Handed,
    (name, dtype): (&str, Dtype),
    [height, width, channels]: [usize; 3],
    fill: impl FnOnce(&mut [T]),
) -> Result<()> {
    let mut array = Image::typed(Shape { height, width, channels }, dtype)?;
    if !array.shape().is_empty() {
        fill(bytemuck::cast_slice_mut(array.data_mut()));
    }
    labels.insert(name.into(), array);
    Ok(())
}

/// The values of an array that has come back, or none if it has not.
pub(crate) fn taken<'a, T: Pod>(labels: &'a Handed, (name, dtype): (&str, Dtype)) -> &'a [T] {
    let array = labels.get(name).filter(|array| array.dtype() == dtype);
    array.and_then(|array| bytemuck::try_cast_slice(array.view().data()).ok()).unwrap_or_default()
}
