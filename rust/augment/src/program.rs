//! A program: a tree of augmenters, from which plans are drawn.

use serde::Deserialize;
use stoker_image::Shape;
use stoker_runtime::random::{Key, Purpose, Stream};
use stoker_runtime::{Error, Result};

use crate::operations::Operation;
use crate::{Parameter, Plan};

#[derive(Debug, Clone, Deserialize)]
pub struct Program {
    /// What to call this augmenter in an error.
    name: String,
    /// Its number in a walk from the root, parents first.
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
}

/// The randomness of the augmenter at `place`, and of those below it that have none of their own.
/// Places count from here, so a seeded augmenter draws the same alone as inside another.
#[derive(Debug, Clone, Copy)]
pub struct Source {
    pub place: u32,
    pub key: Key,
    pub sample: u64,
}

impl Source {
    pub fn new(place: u32, seed: u64, epoch: u64, sample: u64) -> Self {
        Self { place, key: Key::new(seed, epoch, Purpose::Augment), sample }
    }

    pub fn stream(self, place: u32, row: u64) -> Stream {
        self.key.stream(self.sample.wrapping_add(row), place.wrapping_sub(self.place))
    }
}

impl Program {
    pub fn from_json(text: &str) -> Result<Self> {
        serde_json::from_str(text)
            .map_err(|cause| Error::argument(format!("cannot use this augmenter: {cause}")))
    }

    /// The plan for the `row`th sample of a call. The first of `sources` belongs to the root.
    pub fn draw(&self, sources: &[Source], row: u64, shape: Shape) -> Result<Plan> {
        let root =
            sources.first().ok_or_else(|| Error::argument("a program needs a source of randomness"))?;
        let mut plan = Plan::new(shape);
        self.draw_into(&mut plan, sources, *root, row)?;
        Ok(plan)
    }

    fn draw_into(&self, plan: &mut Plan, sources: &[Source], inherited: Source, row: u64) -> Result<()> {
        if !self.activated {
            return Ok(());
        }
        let source = sources.iter().copied().find(|source| source.place == self.place).unwrap_or(inherited);
        let chosen = self
            .draw_own(plan, &mut source.stream(self.place, row))
            .map_err(|error| error.about(&self.name))?;
        chosen.into_iter().try_for_each(|child| child.draw_into(plan, sources, source, row))
    }

    /// Adds this node's own steps, and gives the children that run after them.
    fn draw_own(&self, plan: &mut Plan, stream: &mut Stream) -> Result<Vec<&Self>> {
        let mut chosen: Vec<&Self> = self.children.iter().collect();
        match &self.node {
            Node::Operation(operation) => operation.draw(plan, stream)?,
            Node::Sometimes { p } => {
                chosen = chosen.into_iter().skip(usize::from(!p.happens(stream)?)).take(1).collect()
            }
            Node::SomeOf { count: None, random_order: false } => {}
            Node::SomeOf { count, random_order } => {
                stream.shuffle(&mut chosen);
                if let Some(count) = count {
                    chosen.truncate(count.number(stream)? as usize);
                }
                if !random_order {
                    chosen.sort_unstable_by_key(|child| child.place);
                }
            }
        }
        Ok(chosen)
    }
}
