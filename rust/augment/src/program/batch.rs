//! Running a program on a batch of images and labels, inline or spread over the pool.

use std::time::Instant;

use rayon::prelude::*;
use stoker_image::{Dtype, Image, Shape, View};
use stoker_runtime::cancel::{Interrupt, POLL_INTERVAL};
use stoker_runtime::{Buffer, Cancel, Error, ErrorKind, Pool, Result};

use crate::draw::builder::PlanBuilder;
use crate::{DrawContext, DrawKey, NoPython, Plan, Program, PythonParameter, Subject};

/// Below this [`Plan::cost`], waking the pool takes longer than it saves.
const WORTH_SHARING: usize = 400_000;
/// Above this, even one image goes to the pool, so that the caller is free to hear Ctrl-C.
pub(super) const TOO_LONG_INLINE: usize = 80_000_000;

/// One kind of array, with an entry for each row.
pub struct ArrayColumn<'a> {
    pub subject: Subject,
    /// Each array, with the shape of the image that it belongs to.
    pub views: Vec<(View<'a>, Shape)>,
    /// Whether the results should make one array, if they have one shape.
    pub stacked: bool,
}

#[derive(Clone)]
pub enum Coordinates {
    Points(Vec<[f32; 2]>),
    /// The corners of polygons or line strings, which a blend does not part.
    Corners(Vec<[f32; 2]>),
    /// An operation has dropped all labels.
    Erased,
    Boxes(Vec<[f32; 4]>),
}

impl Coordinates {
    pub(super) fn count(&self) -> usize {
        match self {
            Self::Points(points) | Self::Corners(points) => points.len(),
            Self::Boxes(boxes) => boxes.len(),
            Self::Erased => 0,
        }
    }
}

/// The labels of one kind on one image.
#[derive(Clone)]
pub struct Labels {
    /// The image's row in the batch.
    pub row: usize,
    pub frame: Frame,
    pub coordinates: Coordinates,
}

/// The image that an array or a set of labels belongs to.
#[derive(Clone, Copy)]
pub struct Frame {
    pub shape: Shape,
    /// See [`PlanBuilder::was_resized`].
    pub was_resized: bool,
    /// The child of a wrapper from whose result this one was made, if a host ran that child. The caller then takes
    /// what it keeps beside the numbers, such as the names of boxes, from there.
    pub from_child: Option<usize>,
}

impl From<Shape> for Frame {
    fn from(shape: Shape) -> Self {
        Self { shape, was_resized: false, from_child: None }
    }
}

pub struct Batch<'a> {
    pub rows: usize,
    pub arrays: Vec<ArrayColumn<'a>>,
    pub labels: Vec<Labels>,
}

/// The number of rows in a batch whose columns have these names and lengths. An empty column counts as absent.
pub fn count_rows<'a>(columns: impl Iterator<Item = (&'a str, usize)>) -> Result<usize> {
    let mut filled = columns.filter(|&(_, rows)| rows > 0);
    let Some((first, rows)) = filled.next() else { return Ok(0) };
    filled.find(|&(_, other)| other != rows).map_or(Ok(rows), |(name, other)| {
        Err(Error::argument(format!("there are {name} for {other} images, but {first} has {rows} entries")))
    })
}

pub enum Pixels {
    Stacked { buffer: Buffer, count: usize, shape: Shape, dtype: Dtype },
    Separate(Vec<Image>),
}

pub struct Outcome {
    /// The result of each of the batch's `arrays`, with a frame for each row.
    pub arrays: Vec<(Pixels, Vec<Frame>)>,
    pub labels: Vec<Labels>,
}

/// The id and key of each node that does not inherit its key. The root is first.
pub type Keys<'a> = &'a [(u32, DrawKey)];

/// Gives the number of threads, and is asked only if they are needed.
pub type Threads<'a> = &'a (dyn Fn() -> Result<usize> + Sync);

/// A batch whose plans are drawn and whose labels have moved.
pub(super) struct Planned<'a> {
    batch: Batch<'a>,
    builders: Vec<Vec<PlanBuilder>>,
    cost: usize,
}

impl Program {
    /// Runs a program that needs no host.
    pub fn run(
        &self,
        keys: Keys<'_>,
        batch: Batch<'_>,
        python: &dyn PythonParameter,
        threads: Threads<'_>,
        interrupt: Interrupt<'_>,
    ) -> Result<Outcome> {
        self.plan_whole(keys, batch, python)?.execute(threads, interrupt)
    }

    /// Runs one image, without the lists that a batch needs.
    pub fn run_image(
        &self,
        context: &DrawContext<'_>,
        image: View<'_>,
        threads: Threads<'_>,
        interrupt: Interrupt<'_>,
    ) -> Result<Image> {
        let plan = self.peek(context, image.shape(), image.dtype())?;
        if plan.cost() > TOO_LONG_INLINE {
            return Pool::resident(threads()?)?.run(interrupt, |cancel| cancel.scope(|| plan.run(image)));
        }
        plan.run(image)
    }

    /// Runs many batches, each of which succeeds or fails on its own.
    pub fn run_all(
        &self,
        jobs: Vec<(Keys<'_>, Batch<'_>)>,
        threads: usize,
        interrupt: Interrupt<'_>,
    ) -> Result<Vec<Result<Outcome>>> {
        let views = jobs.iter().flat_map(|(_, batch)| &batch.arrays).flat_map(|column| &column.views);
        if threads == 1 || views.map(|(view, _)| view.data().len()).sum::<usize>() < WORTH_SHARING {
            let mut asked = Instant::now();
            let run = |(keys, batch)| {
                if asked.elapsed() > POLL_INTERVAL {
                    asked = Instant::now();
                    if interrupt() {
                        return Err(Error::interrupted());
                    }
                }
                match self.run(keys, batch, &NoPython, &|| Ok(threads), interrupt) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => Err(error),
                    outcome => Ok(outcome),
                }
            };
            return jobs.into_iter().map(run).collect();
        }
        Pool::resident(threads)?.run(interrupt, |cancel| {
            let run = |(keys, batch)| {
                let planned = cancel.scope(|| self.plan_whole(keys, batch, &NoPython))?;
                if planned.is_worth_sharing() {
                    planned.run(Some(cancel))
                } else {
                    cancel.scope(|| planned.run(None))
                }
            };
            Ok(jobs.into_par_iter().map(run).collect())
        })
    }

    fn plan_whole<'a>(
        &self,
        keys: Keys<'_>,
        batch: Batch<'a>,
        python: &dyn PythonParameter,
    ) -> Result<Planned<'a>> {
        let context = DrawContext::new(keys, batch.rows, python);
        let key = context.root()?;
        batch.plan(&|row, builder| self.draw(&context, key, row, builder))
    }
}

impl<'a> Batch<'a> {
    /// `draw` fills in the plan of an entry in that row.
    pub(super) fn plan(
        self,
        draw: &dyn Fn(usize, PlanBuilder) -> Result<PlanBuilder>,
    ) -> Result<Planned<'a>> {
        self.plan_each(
            |_, row, builder| draw(row, builder),
            |_, labels, of_image| match of_image.filter(|builder| {
                !builder.is_map()
                    && !builder.labels_apart
                    && builder.plan.input.size() == labels.frame.shape.size()
            }) {
                Some(builder) => labels.follow(&builder.plan),
                // The same draws are made again, for the labels' size.
                None => labels.follow(&draw(labels.row, labels.builder())?.plan),
            },
        )
    }

    /// `for_array` gets a column's number and a row. `move_labels` gets the number of a set of labels, and the plan
    /// of the first array in its row.
    pub(super) fn plan_each(
        mut self,
        for_array: impl Fn(usize, usize, PlanBuilder) -> Result<PlanBuilder>,
        move_labels: impl Fn(usize, &mut Labels, Option<&PlanBuilder>) -> Result<()>,
    ) -> Result<Planned<'a>> {
        let plan_column = |(number, column): (usize, &ArrayColumn<'_>)| {
            let plan = |(row, &(view, frame)): (usize, &(View<'_>, Shape))| {
                for_array(number, row, PlanBuilder::new(column.subject, view.shape(), view.dtype(), frame))
            };
            column.views.iter().enumerate().map(plan).collect()
        };
        let builders: Vec<Vec<_>> = self.arrays.iter().enumerate().map(plan_column).collect::<Result<_>>()?;
        for (number, labels) in self.labels.iter_mut().enumerate() {
            move_labels(number, labels, builders.first().and_then(|builders| builders.get(labels.row)))?;
        }
        let cost =
            builders.iter().flatten().map(|builder| builder.plan.cost()).fold(0, usize::saturating_add);
        Ok(Planned { batch: self, builders, cost })
    }
}

impl Labels {
    pub(super) fn builder(&self) -> PlanBuilder {
        PlanBuilder::new(Subject::Coordinates, self.frame.shape, Dtype::U8, self.frame.shape)
    }

    pub(super) fn follow(&mut self, plan: &Plan) -> Result<()> {
        self.frame.shape = self.frame.shape.resized(plan.output().height, plan.output().width);
        plan.move_labels(&mut self.coordinates)
    }
}

impl Planned<'_> {
    pub fn execute(self, threads: Threads<'_>, interrupt: Interrupt<'_>) -> Result<Outcome> {
        if self.cost > TOO_LONG_INLINE || self.is_worth_sharing() {
            let threads = threads()?;
            if self.cost > TOO_LONG_INLINE || threads > 1 {
                return Pool::resident(threads)?.run(interrupt, |cancel| self.run(Some(cancel)));
            }
        }
        self.run(None)
    }

    fn is_worth_sharing(&self) -> bool {
        self.cost > WORTH_SHARING && self.batch.rows > 1
    }

    /// A token means that the caller is on the pool, over which the rows are then spread.
    fn run(self, cancel: Option<&Cancel>) -> Result<Outcome> {
        let columns = self.batch.arrays.iter().zip(&self.builders).map(|(column, builders)| {
            let frame = |&PlanBuilder { frame, was_resized, from_child, .. }| Frame {
                shape: frame,
                was_resized,
                from_child,
            };
            Ok((run_column(column, builders, cancel)?, builders.iter().map(frame).collect()))
        });
        Ok(Outcome { arrays: columns.collect::<Result<_>>()?, labels: self.batch.labels })
    }
}

fn run_column(arrays: &ArrayColumn<'_>, builders: &[PlanBuilder], cancel: Option<&Cancel>) -> Result<Pixels> {
    let fill = |targets: &mut [Image]| {
        let run =
            |(row, target): (usize, &mut Image)| builders[row].plan.run_into(arrays.views[row].0, target);
        match cancel {
            None => targets.iter_mut().enumerate().try_for_each(run),
            Some(cancel) => {
                targets.par_iter_mut().enumerate().try_for_each(|entry| cancel.scope(|| run(entry)))
            }
        }
    };
    let plans = || builders.iter().map(|builder| &builder.plan);
    let shares_shape = |first: &&Plan| {
        arrays.stacked
            && plans()
                .all(|plan| (plan.output(), plan.output_dtype()) == (first.output(), first.output_dtype()))
    };
    if let Some(first) = plans().next().filter(shares_shape) {
        let (whole, mut targets) = Image::stack(builders.len(), first.output(), first.output_dtype())?;
        fill(&mut targets)?;
        drop(targets);
        let buffer =
            whole.join().ok_or_else(|| Error::new(ErrorKind::Internal, "an image outlived its batch"))?;
        return Ok(Pixels::Stacked {
            buffer,
            count: builders.len(),
            shape: first.output(),
            dtype: first.output_dtype(),
        });
    }
    let mut targets =
        plans().map(|plan| Image::typed(plan.output(), plan.output_dtype())).collect::<Result<Vec<_>>>()?;
    fill(&mut targets)?;
    Ok(Pixels::Separate(targets))
}
