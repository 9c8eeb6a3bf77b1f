//! Calls of an augmenter: batches of images and labels, inline or spread over the pool.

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
const TOO_LONG_INLINE: usize = 80_000_000;

/// One kind of array, with an entry for each row.
pub struct ArrayColumn<'a> {
    pub subject: Subject,
    /// Each with the shape of the image that it belongs to.
    pub views: Vec<(View<'a>, Shape)>,
    /// Whether the results should make one array, if they have one shape.
    pub stacked: bool,
}

#[derive(Clone)]
pub enum Coordinates {
    Points(Vec<[f32; 2]>),
    /// The corners of polygons or line strings, which a blend does not part.
    Corners(Vec<[f32; 2]>),
    /// What is left after an augmenter has dropped them all.
    Erased,
    Boxes(Vec<[f32; 4]>),
}

/// The labels of one kind on one image.
#[derive(Clone)]
pub struct Labels {
    /// The image's place in the batch.
    pub row: usize,
    pub frame: Shape,
    pub coordinates: Coordinates,
}

/// Which rows of a larger batch a call has.
pub struct Selection {
    pub numbers: Vec<usize>,
    pub total: usize,
}

pub struct Call<'a> {
    pub keys: Vec<(u32, DrawKey)>,
    pub rows: usize,
    pub selection: Option<Selection>,
    pub arrays: Vec<ArrayColumn<'a>>,
    pub labels: Vec<Labels>,
}

pub enum Pixels {
    /// This many images of this shape.
    Stacked(Buffer, usize, Shape, Dtype),
    Separate(Vec<Image>),
}

pub struct Outcome {
    /// For each of the call's `arrays`, with a frame for each row.
    pub arrays: Vec<(Pixels, Vec<Frame>)>,
    pub labels: Vec<Labels>,
}

/// What became of the image that an array belongs to.
pub struct Frame {
    pub shape: Shape,
    /// See [`PlanBuilder::was_resized`].
    pub was_resized: bool,
}

/// Gives the number of threads; asked only if they are needed.
pub type Threads<'a> = &'a dyn Fn() -> Result<usize>;

/// A call whose plans are drawn and whose labels have moved.
struct Drawn<'a> {
    call: Call<'a>,
    builders: Vec<Vec<PlanBuilder>>,
    cost: usize,
}

impl<'a> Call<'a> {
    pub fn run(
        self,
        program: &Program,
        python: &dyn PythonParameter,
        threads: Threads<'_>,
        interrupt: Interrupt<'_>,
    ) -> Result<Outcome> {
        let drawn = self.draw(program, python)?;
        if drawn.cost > TOO_LONG_INLINE || drawn.is_worth_sharing() {
            let threads = threads()?;
            if drawn.cost > TOO_LONG_INLINE || threads > 1 {
                return Pool::resident(threads)?.run(interrupt, |cancel| drawn.run(Some(cancel)));
            }
        }
        drawn.run(None)
    }

    /// Each call succeeds or fails on its own.
    pub fn run_all(
        calls: Vec<Self>,
        program: &Program,
        threads: usize,
        interrupt: Interrupt<'_>,
    ) -> Result<Vec<Result<Outcome>>> {
        let views = calls.iter().flat_map(|call| &call.arrays).flat_map(|arrays| &arrays.views);
        if threads == 1 || views.map(|(view, _)| view.data().len()).sum::<usize>() < WORTH_SHARING {
            let mut asked = Instant::now();
            let run = |call: Self| {
                if asked.elapsed() > POLL_INTERVAL {
                    asked = Instant::now();
                    if interrupt() {
                        return Err(Error::interrupted());
                    }
                }
                match call.run(program, &NoPython, &|| Ok(threads), interrupt) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => Err(error),
                    outcome => Ok(outcome),
                }
            };
            return calls.into_iter().map(run).collect();
        }
        Pool::resident(threads)?.run(interrupt, |cancel| {
            let run = |call: Self| {
                let drawn = cancel.scope(|| call.draw(program, &NoPython))?;
                if drawn.is_worth_sharing() {
                    drawn.run(Some(cancel))
                } else {
                    cancel.scope(|| drawn.run(None))
                }
            };
            Ok(calls.into_par_iter().map(run).collect())
        })
    }

    fn draw(mut self, program: &Program, python: &dyn PythonParameter) -> Result<Drawn<'a>> {
        let selection = self.selection.as_ref();
        let context = DrawContext::new(&self.keys, selection.map_or(self.rows, |rows| rows.total), python);
        let draw = |row: usize, builder| {
            let number = selection.and_then(|rows| rows.numbers.get(row).copied()).unwrap_or(row);
            program.draw(&context, number, builder)
        };
        let draw_column = |arrays: &ArrayColumn<'_>| {
            let builders = arrays
                .views
                .iter()
                .map(|&(view, frame)| PlanBuilder::new(arrays.subject, view.shape(), view.dtype(), frame));
            builders.enumerate().map(|(row, builder)| draw(row, builder)).collect()
        };
        let builders: Vec<Vec<PlanBuilder>> = self.arrays.iter().map(draw_column).collect::<Result<_>>()?;
        for labels in &mut self.labels {
            let of_image = builders.first().and_then(|builders| builders.get(labels.row));
            let own;
            let plan = match of_image.filter(|builder| {
                !builder.is_map() && !builder.labels_apart && builder.plan.input.size() == labels.frame.size()
            }) {
                Some(builder) => &builder.plan,
                // The same draws again, for another size.
                None => {
                    own = draw(
                        labels.row,
                        PlanBuilder::new(Subject::Coordinates, labels.frame, Dtype::U8, labels.frame),
                    )?;
                    &own.plan
                }
            };
            plan.move_labels(&mut labels.coordinates)?;
            labels.frame = labels.frame.resized(plan.output().height, plan.output().width);
        }
        let cost =
            builders.iter().flatten().map(|builder| builder.plan.cost()).fold(0, usize::saturating_add);
        Ok(Drawn { call: self, builders, cost })
    }
}

impl Drawn<'_> {
    fn is_worth_sharing(&self) -> bool {
        self.cost > WORTH_SHARING && self.call.rows > 1
    }

    /// With a token, this is on the pool, and spreads over it.
    fn run(self, cancel: Option<&Cancel>) -> Result<Outcome> {
        let columns = self.call.arrays.iter().zip(&self.builders).map(|(arrays, builders)| {
            let frame =
                |builder: &PlanBuilder| Frame { shape: builder.frame, was_resized: builder.was_resized };
            Ok((run_column(arrays, builders, cancel)?, builders.iter().map(frame).collect()))
        });
        Ok(Outcome { arrays: columns.collect::<Result<_>>()?, labels: self.call.labels })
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
        return Ok(Pixels::Stacked(buffer, builders.len(), first.output(), first.output_dtype()));
    }
    let mut targets =
        plans().map(|plan| Image::typed(plan.output(), plan.output_dtype())).collect::<Result<Vec<_>>>()?;
    fill(&mut targets)?;
    Ok(Pixels::Separate(targets))
}
