//! Leaving an image's fourth channel as it is.

use serde::Serialize;
use stoker_image::{Image, View};
use stoker_runtime::Result;

use crate::Plan;
use crate::draw::builder::PlanBuilder;
use crate::plan::Kernel;

/// Lets `add` see three channels of a uint8 image that has four, and all of any other. Its steps keep the shape.
pub fn beside_alpha(
    builder: &mut PlanBuilder,
    add: impl FnOnce(&mut PlanBuilder) -> Result<()>,
) -> Result<()> {
    if builder.shape().channels != 4 {
        return add(builder);
    }
    builder.require_colour(&[])?;
    let mut colours = PlanBuilder::image(builder.shape().with_channels(3), builder.dtype());
    add(&mut colours)?;
    builder.apply(BesideAlpha { plan: colours.plan });
    Ok(())
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "beside_alpha")]
struct BesideAlpha {
    plan: Plan,
}

impl Kernel for BesideAlpha {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        let (mut colours, pixels) = (Image::new(self.plan.input)?, source.data().as_chunks().0);
        colours
            .data_mut()
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(pixels)
            .for_each(|(to, &[r, g, b, _])| *to = [r, g, b]);
        let colours = self.plan.run(colours.view())?;
        let pairs = colours.view().data().as_chunks().0.iter().zip(pixels);
        target
            .data_mut()
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(pairs)
            .for_each(|(to, (&[r, g, b], old))| *to = [r, g, b, old[3]]);
        Ok(())
    }

    fn cost(&self) -> usize {
        self.plan.cost() / self.plan.input.len().max(1)
    }
}
