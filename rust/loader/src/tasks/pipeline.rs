//! A user's transform as a loader runs it: native steps that are fused with decoding, perhaps steps in Python, and then
//! native steps again, whose end is the last pass.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use stoker_augment::{DrawKey, Plan, Program, Unwritten};
use stoker_image::buffer::last_pass::LastPass;
use stoker_image::{Dtype, Image, Shape};
use stoker_runtime::{Error, Pool, Result};

use crate::StageClock;
use crate::tasks::decoding::{Decoding, Taker};
use crate::tasks::images::{AUGMENT, PYTHON};

#[derive(Clone)]
pub struct Pipeline {
    /// The steps before the first that is in Python.
    pub head: Arc<Program>,
    pub rest: Rest,
}

#[derive(Clone)]
pub enum Rest {
    /// The head is all of it, and its result is laid out so.
    None(Layout),
    Python(Arc<dyn PythonSteps>),
}

/// The axes of a transform's result.
#[derive(Debug, Clone, PartialEq)]
pub enum Layout {
    ChannelsFirst,
    ChannelsLast,
    /// An array that is no image has this shape, and its values lie in an image's bytes.
    Other(Vec<usize>),
}

/// Runs all from the first step in Python to the last. What those give decides how the steps after them are lowered.
pub trait PythonSteps: Send + Sync {
    /// A step may give several views.
    fn run(&self, key: DrawKey, file: &Path, image: Image, labels: Handed) -> Result<Vec<Resumed>>;

    /// Threads that may call `run`. A slow step must not hold up other loaders, so they are not the shared ones.
    fn pool(&self, threads: usize) -> Result<Arc<Pool>>;
}

/// A sample's labels, as arrays of three axes by name.
pub type Handed = BTreeMap<String, Image>;

pub struct Resumed {
    pub image: Image,
    pub labels: Handed,
    /// The native steps that are left.
    pub tail: Option<Arc<Program>>,
    pub layout: Layout,
    /// The last step in Python that changed the image's size.
    pub sized_by: Option<String>,
}

pub struct View {
    pub pixels: Unwritten,
    pub layout: Layout,
    pub sized_by: Option<String>,
}

/// The threads for a task that runs `pipelines`.
pub(crate) fn pool<'a>(
    pipelines: impl IntoIterator<Item = &'a Pipeline>,
    threads: usize,
) -> Result<Arc<Pool>> {
    let python = pipelines.into_iter().find_map(|pipeline| match &pipeline.rest {
        Rest::Python(steps) => Some(steps),
        Rest::None(_) => None,
    });
    python.map_or_else(|| Pool::shared(threads), |steps| steps.pool(threads))
}

impl Pipeline {
    pub(crate) fn draw_head(&self, key: DrawKey, shape: Shape) -> Result<Plan> {
        self.head.draw_alone(key, shape, Dtype::U8)
    }

    /// What takes the head's result, if this is a whole transform.
    pub(crate) fn taker(&self) -> Taker {
        if matches!(self.rest, Rest::Python(_)) { Taker::Python } else { Taker::Batch }
    }

    /// Goes on from the head's result.
    pub(crate) fn finish(
        &self,
        key: DrawKey,
        file: &Path,
        pixels: Unwritten,
        clock: &mut StageClock,
    ) -> Result<Vec<View>> {
        let steps = match &self.rest {
            Rest::None(layout) => return Ok(vec![View { pixels, layout: layout.clone(), sized_by: None }]),
            Rest::Python(steps) => steps,
        };
        let image = pixels.written()?;
        clock.lap(AUGMENT);
        let views = steps.run(key, file, image, Handed::new())?;
        clock.lap(PYTHON);
        let finish = |Resumed { image, tail, layout, sized_by, .. }| {
            let pixels = match tail {
                Some(tail) => {
                    tail.draw_alone(key, image.shape(), image.dtype())?.run_unwritten(image.view())?
                }
                None => Unwritten { image, pass: LastPass::default() },
            };
            Ok(View { pixels, layout, sized_by })
        };
        views.into_iter().map(finish).collect()
    }

    /// For `augment=`: runs all up to the last step in Python, and gives the plan of what is left.
    pub(crate) fn up_to_tail(
        &self,
        key: DrawKey,
        file: &Path,
        image: Image,
        decoding: &Decoding,
        clock: &mut StageClock,
    ) -> Result<(Image, Plan)> {
        let head = self.draw_head(key, image.shape())?;
        let Rest::Python(steps) = &self.rest else { return Ok((image, head)) };
        let image = decoding.adapted(head, image.dtype(), Taker::Python, file).run_antialiased(image)?;
        clock.lap(AUGMENT);
        let views = steps.run(key, file, image, Handed::new())?;
        clock.lap(PYTHON);
        let Ok([Resumed { image, tail, layout: Layout::ChannelsFirst | Layout::ChannelsLast, .. }]) =
            <[_; 1]>::try_from(views)
        else {
            return Err(Error::argument(
                "augment must give one image; pass a transform that gives more as transform=",
            ));
        };
        let unchanged = || Ok(Plan { dtype: image.dtype(), ..Plan::new(image.shape()) });
        let plan = tail.map_or_else(unchanged, |tail| tail.draw_alone(key, image.shape(), image.dtype()))?;
        Ok((image, plan))
    }
}
