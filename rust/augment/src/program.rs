//! A program: a tree of augmenters, from which plans are drawn.

use serde::Deserialize;
use stoker_image::{Dtype, Shape};
use stoker_runtime::{Error, Result};

use crate::draft::{Draft, NamedBox};
use crate::draws::Draws;
use crate::operations::Operation;
use crate::operations::wrappers::Wrapper;
use crate::{NoForeign, Occasion, Parameter, Plan, Source, Subject};

#[derive(Debug, Clone, Deserialize)]
pub struct Program {
    /// What to call this augmenter in an error.
    name: String,
    /// Its number in a walk from the root, parents first.
    #[serde(skip)]
    place: u32,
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
    Foreign,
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
        self.place = *count;
        *count += 1;
        self.children.iter_mut().for_each(|child| child.number(count));
    }

    /// The plan for a uint8 image, and that for its boxes if they need another. `boxes` is called if a mask is made of them.
    pub fn draw_image(
        &self,
        source: Source,
        shape: Shape,
        boxes: impl FnOnce() -> Vec<NamedBox>,
    ) -> Result<(Plan, Option<Plan>)> {
        let (sources, boxes) = ([(0, source)], if self.needs_boxes() { boxes() } else { Vec::new() });
        let occasion = Occasion::new(&sources, 1, &NoForeign);
        let draw = |subject| {
            self.draw(
                &occasion,
                0,
                Draft { boxes: boxes.clone(), ..Draft::new(subject, shape, Dtype::U8, shape) },
            )
        };
        let image = draw(Subject::Image)?;
        let for_boxes = image.labels_apart.then(|| draw(Subject::Coordinates)).transpose()?;
        Ok((image.plan, for_boxes.map(|draft| draft.plan)))
    }

    fn needs_boxes(&self) -> bool {
        matches!(&self.node, Node::Around(wrapper) if matches!(&**wrapper, Wrapper::Blend { mask } if mask.needs_boxes()))
            || self.children.iter().any(Self::needs_boxes)
    }

    /// The plan for the first image of a call.
    pub fn peek(&self, occasion: &Occasion<'_>, shape: Shape, dtype: Dtype) -> Result<Plan> {
        Ok(self.draw(occasion, 0, Draft::image(shape, dtype))?.plan)
    }

    pub(crate) fn draw(&self, occasion: &Occasion<'_>, row: usize, mut draft: Draft) -> Result<Draft> {
        // Labels and empty images can claim any number, and draws are made for each.
        if let channels @ TOO_MANY_CHANNELS.. = draft.frame.channels {
            let message = format!("takes fewer than {TOO_MANY_CHANNELS} channels, not {channels}");
            return Err(Error::argument(message).about(&self.name));
        }
        self.draw_into(&mut draft, occasion, occasion.root()?, row)?;
        Ok(draft)
    }

    fn draw_into(
        &self,
        draft: &mut Draft,
        occasion: &Occasion<'_>,
        source: Source,
        row: usize,
    ) -> Result<()> {
        if !self.activated {
            return Ok(());
        }
        if let Node::Operation(operation) = &self.node {
            return operation
                .draw(draft, &mut occasion.draws(source, row))
                .map_err(|error| error.about(&self.name));
        }
        let draw_child = |index: usize, draft: &mut Draft| {
            let Some(child) = self.children.get(index) else { return Ok(()) };
            let own = occasion.sources.iter().find(|(place, _)| *place == child.place);
            child.draw_into(draft, occasion, own.map_or_else(|| source.child(index), |&(_, own)| own), row)
        };
        if let Node::Around(wrapper) = &self.node {
            return wrapper
                .draw(draft, &mut occasion.draws(source, row), &draw_child)
                .map_err(|error| error.about(&self.name));
        }
        self.choose_from(occasion, source, row)?.into_iter().try_for_each(|index| draw_child(index, draft))
    }

    /// The children that run for `row`, in their order.
    pub fn choose(&self, occasion: &Occasion<'_>, row: usize) -> Result<Vec<usize>> {
        self.choose_from(occasion, occasion.root()?, row)
    }

    fn choose_from(&self, occasion: &Occasion<'_>, source: Source, row: usize) -> Result<Vec<usize>> {
        let all = (0..self.children.len()).collect();
        match &self.node {
            Node::SomeOf { count: None, random_order: false } => Ok(all),
            node => {
                node.narrow(all, &mut occasion.draws(source, row)).map_err(|error| error.about(&self.name))
            }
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
            Self::Foreign => return Err(Error::argument("is written in Python, and cannot run here")),
        }
        Ok(chosen)
    }
}
