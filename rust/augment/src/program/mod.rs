//! A program: a tree of augmenters, from which plans are drawn.

pub mod call;

use serde::Deserialize;
use stoker_image::{Dtype, Shape};
use stoker_runtime::{Error, Result};

use crate::draw::Draws;
use crate::draw::builder::{NamedBox, PlanBuilder};
use crate::operations::Operation;
use crate::operations::wrappers::Wrapper;
use crate::{DrawContext, DrawKey, NoPython, Parameter, Plan, Subject};

#[derive(Debug, Clone, Deserialize)]
pub struct Program {
    /// What to call this augmenter in an error.
    name: String,
    /// Its number in a walk from the root, parents first.
    #[serde(skip)]
    id: u32,
    activated: bool,
    node: Node,
    children: Vec<Program>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Node {
    /// Runs `count` of the children, or all of them.
    SomeOf {
        count: Option<Parameter>,
        random_order: bool,
    },
    /// Runs the first child, or else the second.
    Sometimes {
        p: Parameter,
    },
    Operation(Operation),
    Around(Box<Wrapper>),
    /// Written in Python, which runs it between its native siblings.
    #[serde(rename = "foreign")]
    Python,
}

const TOO_MANY_CHANNELS: usize = 1 << 20;

impl Program {
    pub fn from_json(text: &str) -> Result<Self> {
        let mut program: Self = serde_json::from_str(text)
            .map_err(|cause| Error::argument(format!("cannot use this augmenter: {cause}")))?;
        program.number(&mut 0);
        Ok(program)
    }

    fn number(&mut self, count: &mut u32) {
        self.id = *count;
        *count += 1;
        self.children.iter_mut().for_each(|child| child.number(count));
    }

    /// The plan for a uint8 image, and that for its boxes if they need another. `boxes` is called if a mask is made of them.
    pub fn draw_image(
        &self,
        key: DrawKey,
        shape: Shape,
        boxes: impl FnOnce() -> Vec<NamedBox>,
    ) -> Result<(Plan, Option<Plan>)> {
        let (keys, boxes) = ([(0, key)], if self.needs_boxes() { boxes() } else { Vec::new() });
        let context = DrawContext::new(&keys, 1, &NoPython);
        let draw = |subject| {
            self.draw(
                &context,
                0,
                PlanBuilder { boxes: boxes.clone(), ..PlanBuilder::new(subject, shape, Dtype::U8, shape) },
            )
        };
        let image = draw(Subject::Image)?;
        let for_boxes = image.labels_apart.then(|| draw(Subject::Coordinates)).transpose()?;
        Ok((image.plan, for_boxes.map(|builder| builder.plan)))
    }

    fn needs_boxes(&self) -> bool {
        matches!(&self.node, Node::Around(wrapper) if matches!(&**wrapper, Wrapper::Blend { mask } if mask.needs_boxes()))
            || self.children.iter().any(Self::needs_boxes)
    }

    /// The plan for the first image of a call.
    pub fn peek(&self, context: &DrawContext<'_>, shape: Shape, dtype: Dtype) -> Result<Plan> {
        Ok(self.draw(context, 0, PlanBuilder::image(shape, dtype))?.plan)
    }

    pub(crate) fn draw(
        &self,
        context: &DrawContext<'_>,
        row: usize,
        mut builder: PlanBuilder,
    ) -> Result<PlanBuilder> {
        // Labels and empty images can claim any number, and draws are made for each.
        if let channels @ TOO_MANY_CHANNELS.. = builder.frame.channels {
            let message = format!("takes fewer than {TOO_MANY_CHANNELS} channels, not {channels}");
            return Err(Error::argument(message).about(&self.name));
        }
        self.draw_into(&mut builder, context, context.root()?, row)?;
        Ok(builder)
    }

    fn draw_into(
        &self,
        builder: &mut PlanBuilder,
        context: &DrawContext<'_>,
        key: DrawKey,
        row: usize,
    ) -> Result<()> {
        if !self.activated {
            return Ok(());
        }
        if let Node::Operation(operation) = &self.node {
            return operation
                .draw(builder, &mut context.draws(key, row))
                .map_err(|error| error.about(&self.name));
        }
        let draw_child = |index: usize, builder: &mut PlanBuilder| {
            let Some(child) = self.children.get(index) else { return Ok(()) };
            let own = context.keys.iter().find(|(id, _)| *id == child.id);
            child.draw_into(builder, context, own.map_or_else(|| key.child(index), |&(_, own)| own), row)
        };
        if let Node::Around(wrapper) = &self.node {
            return wrapper
                .draw(builder, &mut context.draws(key, row), &draw_child)
                .map_err(|error| error.about(&self.name));
        }
        self.choose_from(context, key, row)?.into_iter().try_for_each(|index| draw_child(index, builder))
    }

    /// The children that run for `row`, in their order.
    pub fn choose(&self, context: &DrawContext<'_>, row: usize) -> Result<Vec<usize>> {
        self.choose_from(context, context.root()?, row)
    }

    fn choose_from(&self, context: &DrawContext<'_>, key: DrawKey, row: usize) -> Result<Vec<usize>> {
        let all = (0..self.children.len()).collect();
        match &self.node {
            Node::SomeOf { count: None, random_order: false } => Ok(all),
            node => node.narrow(all, &mut context.draws(key, row)).map_err(|error| error.about(&self.name)),
        }
    }
}

impl Node {
    fn narrow(&self, mut chosen: Vec<usize>, draws: &mut Draws<'_>) -> Result<Vec<usize>> {
        match self {
            Self::Sometimes { p } => {
                let branch = usize::from(!p.happens(draws)?);
                chosen.retain(|&index| index == branch);
            }
            Self::SomeOf { count, random_order } => {
                draws.shuffle(&mut chosen);
                if let Some(count) = count {
                    chosen.truncate(count.number(draws)? as usize);
                }
                if !random_order {
                    chosen.sort_unstable();
                }
            }
            Self::Operation(_) | Self::Around(_) => {}
            Self::Python => return Err(Error::argument("is written in Python, and cannot run here")),
        }
        Ok(chosen)
    }
}
