//! The operations that are one primitive with nothing to work out.

use serde::Deserialize;
use stoker_runtime::Result;

use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;
use crate::{Parameter, Primitive};

#[derive(Debug, Clone, Deserialize)]
pub struct Flip<const UP_DOWN: bool> {
    p: Parameter,
}

impl<const UP_DOWN: bool> Flip<UP_DOWN> {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        if self.p.number(draws)? >= 0.5 {
            builder.plan.push(if UP_DOWN { Primitive::FlipUpDown } else { Primitive::FlipLeftRight });
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct DropBoxes {
    fraction: f64,
}

impl DropBoxes {
    pub fn draw(&self, builder: &mut PlanBuilder, _: &mut Draws<'_>) -> Result<()> {
        builder.plan.push(Primitive::DropBoxes { fraction: self.fraction });
        Ok(())
    }
}
