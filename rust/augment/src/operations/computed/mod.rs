//! An operation that belongs to no library: a list of actions, whose numbers are the results of expressions.

mod distortions;
mod geometry;
mod labels;
mod levels;

use serde::Deserialize;
use stoker_runtime::{Error, Result};

use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;
use crate::draw::expression::{Evaluation, Id, Terms};
use crate::plan::rules::LabelRule;
use crate::{Primitive, Subject};

#[derive(Debug, Clone, Deserialize)]
pub struct Computed {
    /// They see the image and its boxes as they are before the first action.
    terms: Terms,
    actions: Vec<Action>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Geometry(geometry::Action),
    /// It acts on images alone.
    Levels(levels::Action),
    Labels(LabelRule),
    DrawnLabels(labels::Action),
    /// Together they leave the image its size, and masks and labels do not follow them.
    ImagesOnly(Vec<Action>),
    When {
        condition: Id,
        actions: Vec<Action>,
    },
    /// Each `{}` in `message` stands for one of `values`.
    Refuse {
        message: String,
        values: Id,
    },
}

impl Computed {
    pub fn needs_boxes(&self) -> bool {
        self.terms.needs_boxes()
    }

    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let boxes = if self.needs_boxes() { builder.boxes_by_now() } else { Vec::new() };
        let boxes = boxes.into_iter().map(|(edges, _)| edges).collect();
        let mut evaluation = Evaluation::new(&self.terms, draws, Some(builder.frame), boxes);
        self.actions.iter().try_for_each(|action| action.draw(builder, &mut evaluation))
    }
}

impl Action {
    fn draw(&self, builder: &mut PlanBuilder, terms: &mut Evaluation<'_>) -> Result<()> {
        match self {
            Self::Geometry(action) => action.draw(builder, terms)?,
            Self::Levels(action) if builder.has_colours() => action.draw(builder, terms)?,
            Self::Labels(rule) if builder.subject == Subject::Coordinates => {
                builder.plan.push(Primitive::Labels(*rule))
            }
            Self::Labels(_) => builder.labels_apart = true,
            Self::DrawnLabels(action) => action.draw(builder, terms)?,
            Self::ImagesOnly(actions) if builder.has_colours() => {
                builder.labels_apart = true;
                actions.iter().try_for_each(|action| action.draw(builder, terms))?
            }
            Self::When { condition, actions } if terms.holds(*condition)? => {
                actions.iter().try_for_each(|action| action.draw(builder, terms))?
            }
            Self::Refuse { message, values } => {
                let insert = |message: String, value: &f64| message.replacen("{}", &value.to_string(), 1);
                return Err(Error::argument(terms.values(*values)?.iter().fold(message.clone(), insert)));
            }
            Self::Levels(_) | Self::ImagesOnly(_) | Self::When { .. } => {}
        }
        Ok(())
    }
}
