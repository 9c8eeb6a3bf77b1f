//! A program: a tree of operations that belongs to no library, from which plans are drawn.

pub mod batch;
pub(crate) mod runner;
pub mod sample;
mod wrapping;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use stoker_image::{Dtype, Shape};
use stoker_runtime::random::Stream;
use stoker_runtime::{Error, Result};

use crate::draw::Draws;
use crate::draw::builder::{Conventions, NamedBox, PlanBuilder};
use crate::operations::Operation;
use crate::operations::wrappers::{Child, Wrapper};
use crate::{DrawContext, DrawKey, Framing, NoPython, Parameter, Plan, Subject, description};

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Described")]
pub struct Program {
    /// What errors call this node.
    name: String,
    /// The node's number in a walk from the root, parents first.
    id: u32,
    activated: bool,
    node: Node,
    conventions: Conventions,
    /// Whether a host, where there is one, runs this node, or makes its masks if it is a blend.
    uses_host: bool,
    children: Vec<Program>,
}

/// A program whose own node has not been read yet, so that an error in it can name it.
#[derive(Deserialize)]
struct Described {
    name: String,
    activated: bool,
    node: serde_json::Value,
    conventions: Option<serde_json::Value>,
    #[serde(default)]
    uses_host: bool,
    children: Vec<Program>,
}

impl TryFrom<Described> for Program {
    type Error = String;

    fn try_from(described: Described) -> std::result::Result<Self, String> {
        let Described { name, activated, node, conventions, uses_host, children } = described;
        let named = |cause| format!("{name}: {cause}");
        let node = description::read(&node).map_err(named)?;
        let conventions =
            conventions.as_ref().map(description::read).transpose().map_err(named)?.unwrap_or_default();
        Ok(Self { name, id: 0, activated, node, conventions, uses_host, children })
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Node {
    /// Runs `count` of the children, or all of them.
    SomeOf {
        count: Option<Parameter>,
        random_order: bool,
        /// One for each child, unless all are as likely.
        #[serde(default)]
        weights: Option<Vec<f64>>,
    },
    /// Runs the first child with probability `p`, and otherwise the second.
    Sometimes {
        p: Parameter,
    },
    Operation(Operation),
    Around(Box<Wrapper>),
    /// A step that only a host can run.
    Python,
}

const TOO_MANY_CHANNELS: usize = 1 << 20;
/// serde_json refuses to nest this deeply.
const TOO_DEEP: i32 = 128;

/// Reads the description of a program or of a parameter.
pub(crate) fn parse<T: DeserializeOwned>(text: &str, what: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| {
        let mut depths = text.bytes().scan(0, |depth, byte| {
            *depth += i32::from(b"[{".contains(&byte)) - i32::from(b"]}".contains(&byte));
            Some(*depth)
        });
        Error::argument(match depths.any(|depth| depth >= TOO_DEEP) {
            true => "augmenters or parameters are nested too deeply; put them in a flat list".into(),
            // The user never sees the JSON, so a place in it would tell nothing.
            false => {
                let place = format!(" at line {} column {}", cause.line(), cause.column());
                format!("cannot use this {what}: {}", cause.to_string().trim_end_matches(&place))
            }
        })
    })
}

impl Program {
    pub fn from_json(text: &str) -> Result<Self> {
        let mut program: Self = parse(text, "augmenter")?;
        program.number(&mut 0);
        Ok(program)
    }

    fn number(&mut self, count: &mut u32) {
        self.id = *count;
        *count += 1;
        self.children.iter_mut().for_each(|child| child.number(count));
    }

    /// The plan for an image, and that for its boxes if they need another. `boxes` is called only if a draw
    /// depends on them.
    pub fn draw_image(
        &self,
        key: DrawKey,
        (shape, dtype): (Shape, Dtype),
        boxes: impl FnOnce() -> Vec<NamedBox>,
    ) -> Result<(Plan, Option<Plan>)> {
        let (keys, boxes) = ([(0, key)], if self.needs_boxes() { boxes() } else { Vec::new() });
        let context = DrawContext::new(&keys, 1, &NoPython);
        let draw = |subject| {
            let empty = PlanBuilder::new(subject, shape, dtype, shape);
            self.draw(&context, key, 0, PlanBuilder { boxes: boxes.clone(), ..empty })
        };
        let image = draw(Subject::Image)?;
        let for_boxes = image.labels_apart.then(|| draw(Subject::Coordinates)).transpose()?;
        Ok((image.plan, for_boxes.map(|builder| builder.plan)))
    }

    /// The plan for an image of any dtype that has no labels.
    pub fn draw_alone(&self, key: DrawKey, shape: Shape, dtype: Dtype) -> Result<Plan> {
        self.peek(&DrawContext::new(&[(0, key)], 1, &NoPython), shape, dtype)
    }

    /// The plan for the class map of an image of `shape`, as int32, which fills in 0 wherever the image is not.
    pub fn draw_class_map(&self, key: DrawKey, shape: Shape) -> Result<Plan> {
        let keys = [(0, key)];
        let empty = PlanBuilder::new(Subject::SegmentationMap, shape.with_channels(1), Dtype::I32, shape);
        let builder = PlanBuilder { blank: Some(0.0), ..empty };
        Ok(self.draw(&DrawContext::new(&keys, 1, &NoPython), key, 0, builder)?.plan)
    }

    /// Draws a program that is one resized crop from `stream`, for a loader that decodes only what the crop needs.
    pub fn draw_framing(&self, stream: Stream, shape: Shape) -> Result<Framing> {
        let (context, mut builder) =
            (DrawContext::new(&[], 1, &NoPython), PlanBuilder::image(shape, Dtype::U8));
        if let Node::Operation(operation) = &self.node {
            operation.draw(&mut builder, &mut context.draws_from(stream))?;
        }
        Framing::of(builder.plan).ok_or_else(|| Error::argument("must be a resized crop").about(&self.name))
    }

    fn needs_boxes(&self) -> bool {
        matches!(&self.node, Node::Around(wrapper) if matches!(&**wrapper, Wrapper::Blend { mask } if mask.needs_boxes()))
            || matches!(&self.node, Node::Operation(operation) if operation.needs_boxes())
            || self.children.iter().any(Self::needs_boxes)
    }

    /// The plan for the first image of a call.
    pub fn peek(&self, context: &DrawContext<'_>, shape: Shape, dtype: Dtype) -> Result<Plan> {
        Ok(self.draw(context, context.root()?, 0, PlanBuilder::image(shape, dtype))?.plan)
    }

    fn draw(
        &self,
        context: &DrawContext<'_>,
        key: DrawKey,
        row: usize,
        mut builder: PlanBuilder,
    ) -> Result<PlanBuilder> {
        self.check_channels(&builder)?;
        self.draw_into(&mut builder, context, key, row)?;
        Ok(builder)
    }

    /// Labels and empty images can claim any number of channels, and draws are made for each.
    fn check_channels(&self, builder: &PlanBuilder) -> Result<()> {
        if let channels @ TOO_MANY_CHANNELS.. = builder.frame.channels {
            let message = format!("takes fewer than {TOO_MANY_CHANNELS} channels, not {channels}");
            return Err(Error::argument(message).about(&self.name));
        }
        Ok(())
    }

    fn draw_into(
        &self,
        builder: &mut PlanBuilder,
        context: &DrawContext<'_>,
        key: DrawKey,
        row: usize,
    ) -> Result<()> {
        let draw_child = |index: usize, builder: &mut PlanBuilder| match self.children.get(index) {
            Some(child) => child.draw_into(builder, context, child.key_under(key, index, context.keys), row),
            None => Ok(()),
        };
        match &self.node {
            _ if !self.activated => Ok(()),
            Node::Operation(operation) => {
                builder.conventions = self.conventions;
                operation.draw(builder, &mut context.draws(key, row)).map_err(|error| error.about(&self.name))
            }
            Node::Around(wrapper) => {
                self.draw_around(wrapper, builder, &mut context.draws(key, row), &draw_child)
            }
            Node::SomeOf { .. } | Node::Sometimes { .. } => {
                self.choose(context, key, row)?.into_iter().try_for_each(|index| draw_child(index, builder))
            }
            Node::Python => {
                Err(Error::argument("is written in Python, and cannot run here").about(&self.name))
            }
        }
    }

    fn draw_around(
        &self,
        wrapper: &Wrapper,
        builder: &mut PlanBuilder,
        draws: &mut Draws<'_>,
        child: Child<'_>,
    ) -> Result<()> {
        builder.conventions = self.conventions;
        let child = |index, builder: &mut PlanBuilder| {
            child(index, builder).map(|()| builder.conventions = self.conventions)
        };
        wrapper.draw(builder, draws, &child).map_err(|error| error.about(&self.name))
    }

    /// The key that this node was given, or else the one that it inherits as its parent's child `index`.
    fn key_under(&self, parent: DrawKey, index: usize, keys: &[(u32, DrawKey)]) -> DrawKey {
        keys.iter().find(|(id, _)| *id == self.id).map_or_else(|| parent.child(index), |&(_, key)| key)
    }

    /// The children that run for `row`, in their order.
    fn choose(&self, context: &DrawContext<'_>, key: DrawKey, row: usize) -> Result<Vec<usize>> {
        let (mut chosen, named) =
            (Vec::from_iter(0..self.children.len()), |error: Error| error.about(&self.name));
        match &self.node {
            Node::Sometimes { p } => {
                let branch = usize::from(!p.happens(&mut context.draws(key, row)).map_err(named)?);
                chosen.retain(|&index| index == branch);
            }
            Node::SomeOf { count, random_order, weights } if count.is_some() || *random_order => {
                let mut draws = context.draws(key, row);
                match weights {
                    None => draws.shuffle(&mut chosen),
                    Some(weights) => {
                        // The order in which exponential clocks ring is that of weighted draws without replacement.
                        let times = Vec::from_iter(weights.iter().map(|weight| draws.exponential() / weight));
                        chosen.retain(|&index| weights.get(index).is_some_and(|&weight| weight > 0.0));
                        chosen.sort_unstable_by(|&a, &b| times[a].total_cmp(&times[b]));
                    }
                }
                if let Some(count) = count {
                    chosen.truncate(count.number(&mut draws).map_err(named)? as usize);
                }
                if !random_order {
                    chosen.sort_unstable();
                }
            }
            Node::SomeOf { .. } | Node::Operation(_) | Node::Around(_) | Node::Python => {}
        }
        Ok(chosen)
    }
}
