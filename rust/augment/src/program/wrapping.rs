//! Running a wrapper whose children a host runs, from the wrapper's one definition.
//!
//! The wrapper is drawn twice from the same key. The first time, the steps that lead up to a child give that child's
//! input. The second time, the child's result stands in for the child.

use std::cell::{Cell, RefCell};

use serde::Serialize;
use stoker_image::{Dtype, Image, Shape, View};
use stoker_runtime::{Error, Result};

use super::Program;
use super::batch::{Batch, Coordinates, Labels, Planned};
use crate::draw::builder::PlanBuilder;
use crate::operations::wrappers::{Child, Wrapper};
use crate::plan::{Kernel, Motion};
use crate::{DrawContext, DrawKey, Step};

pub(super) struct Wrapping<'a> {
    pub node: &'a Program,
    pub wrapper: &'a Wrapper,
    /// If the host made a blend's masks: the blend for each row, in place of `wrapper`.
    pub by_row: Vec<Wrapper>,
    /// Both passes share it, so that a parameter in Python gives them the same answer.
    pub context: &'a DrawContext<'a>,
    pub key: DrawKey,
    pub numbers: &'a [usize],
}

/// Writes a child's result, whatever its input.
#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "given")]
struct Given {
    bytes: Vec<u8>,
}

impl Kernel for Given {
    fn write(&self, _: View<'_>, target: &mut Image) -> Result<()> {
        target.data_mut().copy_from_slice(&self.bytes);
        Ok(())
    }
}

impl PlanBuilder {
    /// Goes on from a child's result. The steps so far made the child's input, and are needed no more.
    fn resume(&mut self, bytes: &[u8], shape: Shape, dtype: Dtype, frame: Shape) -> Result<()> {
        self.plan.steps.clear();
        self.frame = frame;
        self.convert(Given { bytes: bytes.to_vec() }, shape, dtype)
    }
}

impl Wrapping<'_> {
    fn draw(&self, row: usize, mut builder: PlanBuilder, child: Child<'_>) -> Result<PlanBuilder> {
        self.node.check_channels(&builder)?;
        let mut draws = self.context.draws(self.key, self.numbers.get(row).copied().unwrap_or(row));
        self.node.draw_around(
            self.by_row.get(row).unwrap_or(self.wrapper),
            &mut builder,
            &mut draws,
            child,
        )?;
        Ok(builder)
    }

    /// An entry that the wrapper keeps from the child goes to it unchanged, since a batch has no gaps.
    pub fn plan_up_to_child<'b>(&self, wanted: usize, batch: Batch<'b>) -> Result<Planned<'b>> {
        if let Wrapper::Blend { .. } = self.wrapper {
            // Its branches start from its input, so its mask need not be drawn yet.
            return batch.plan(&|_, empty| Ok(empty));
        }
        batch.plan(&|row, empty| {
            let input = RefCell::new(PlanBuilder { labels_apart: true, ..empty.branch() });
            self.draw(row, PlanBuilder { earlier: Some(Vec::new()), ..empty }, &|index, builder| {
                if index == wanted {
                    let mut input = input.borrow_mut();
                    (input.plan.steps, input.frame) =
                        (builder.all_steps().unwrap_or_default(), builder.frame);
                }
                Ok(())
            })?;
            Ok(input.into_inner())
        })
    }

    pub fn plan_after_children<'b>(&self, batch: Batch<'b>, results: &[Batch<'_>]) -> Result<Planned<'b>> {
        let layout = |batch: &Batch<'_>| {
            let arrays =
                Vec::from_iter(batch.arrays.iter().map(|column| (column.subject, column.views.len())));
            (
                arrays,
                Vec::from_iter(batch.labels.iter().map(|labels| std::mem::discriminant(&labels.coordinates))),
            )
        };
        if results.iter().any(|result| layout(result) != layout(&batch)) {
            return Err(
                Error::argument("its children must keep the batch's rows and columns").about(&self.node.name)
            );
        }
        let for_array = |column: usize, row: usize, empty| {
            let from_child = Cell::new(None);
            let builder = self.draw(row, empty, &|index, builder| {
                let Some(result) = results.get(index) else { return Ok(()) };
                let (view, frame) = result.arrays[column].views[row];
                from_child.set(from_child.get().or(Some(index)));
                builder.resume(view.data(), view.shape(), view.dtype(), frame)
            })?;
            Ok(PlanBuilder { from_child: from_child.get(), ..builder })
        };
        batch.plan_each(for_array, |number, labels, _| {
            self.resume_labels(labels, &Vec::from_iter(results.iter().map(|result| &result.labels[number])))
        })
    }

    fn resume_labels(&self, labels: &mut Labels, results: &[&Labels]) -> Result<()> {
        let reached = RefCell::new(Vec::new());
        let builder = self.draw(labels.row, labels.builder(), &|index, builder| {
            let Some(result) = results.get(index) else { return Ok(()) };
            reached.borrow_mut().push(index);
            builder.resume(&[], result.frame.shape, Dtype::U8, result.frame.shape)
        })?;
        let (child, coordinates) =
            match (&reached.into_inner()[..], builder.plan.steps.first().map(Step::motion)) {
                ([], _) => return labels.follow(&builder.plan),
                // Both branches of a blend were reached, and its mask chooses between them.
                ([_, _], Some(Motion::Fork { alpha, .. })) => {
                    if results.iter().any(|result| result.coordinates.count() != labels.coordinates.count()) {
                        let message =
                            "its branches must keep the number of labels, since a mask chooses between them";
                        return Err(Error::argument(message).about(&self.node.name));
                    }
                    let by_mean = alpha.branch_at(None);
                    match (&labels.coordinates, &results[0].coordinates, &results[1].coordinates) {
                        (
                            Coordinates::Points(before),
                            Coordinates::Points(front),
                            Coordinates::Points(back),
                        ) => {
                            let pick = |(index, point): (usize, &[f32; 2])| {
                                [front, back][alpha.branch_at(Some(point.map(f64::from)))][index]
                            };
                            (by_mean, Coordinates::Points(before.iter().enumerate().map(pick).collect()))
                        }
                        _ => (by_mean, results[by_mean].coordinates.clone()),
                    }
                }
                (&[child, ..], _) => (child, results[child].coordinates.clone()),
            };
        (labels.coordinates, labels.frame.from_child) = (coordinates, Some(child));
        labels.follow(&builder.plan)
    }
}
