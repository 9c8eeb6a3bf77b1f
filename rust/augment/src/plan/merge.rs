//! Adding steps that merge with the one before, where that changes no pixel, and leaving a plan's end to the last pass.

use stoker_image::buffer::last_pass::{self, LastPass, Output, Scaling};
use stoker_image::geometry::letterbox::Placement;
use stoker_image::{Dtype, Image, View};
use stoker_runtime::Result;

use crate::plan::framing::{Part, PartFilter};
use crate::{Plan, Primitive, Step};

/// An image and what is still to be done to it.
pub struct Unwritten {
    pub image: Image,
    pub pass: LastPass,
}

impl Unwritten {
    /// Does the last pass, and leaves the channels last.
    pub fn written(self) -> Result<Image> {
        if self.pass.scaling.is_none() {
            return Ok(self.image);
        }
        let mut image = Image::typed(self.image.shape(), Dtype::F32)?;
        let output = Output { dtype: Dtype::F32, is_planar: false, is_large: false };
        last_pass::write((self.image.view(), &self.pass), None, output, image.data_mut()).map(|()| image)
    }
}

impl Plan {
    /// After an antialiased resize, only the pixels that the crop keeps are computed.
    pub(crate) fn push_crop(
        &mut self,
        area @ Placement { top, left, height, width }: Placement,
    ) -> Result<()> {
        let before = self.output();
        match self.steps.last_mut() {
            _ if area == Placement::of(before) => return Ok(()),
            Some(Step {
                primitive: Primitive::Crop { top: first_top, left: first_left }, output, ..
            }) => {
                (*first_top, *first_left, *output) =
                    (*first_top + top, *first_left + left, before.resized(height, width));
            }
            Some(Step { primitive: Primitive::ResizePart(part), output, .. })
                if part.filter.shaping().is_some() && height * width > 0 =>
            {
                let ([x1, y1, x2, y2], kept) = (part.edges, area.edges());
                let (across, down) = ((x2 - x1) / before.width as f64, (y2 - y1) / before.height as f64);
                part.edges =
                    [x1 + kept[0] * across, y1 + kept[1] * down, x1 + kept[2] * across, y1 + kept[3] * down];
                *output = before.resized(height, width);
            }
            _ => return self.push_resizing(Primitive::Crop { top, left }, height, width),
        }
        Ok(())
    }

    /// Resizes the whole image, which is read in place if it is a crop.
    pub(crate) fn push_stretch(&mut self, filter: PartFilter, [height, width]: [usize; 2]) -> Result<()> {
        let mut area = Placement::of(self.output());
        if let Some(&Step { primitive: Primitive::Crop { top, left }, .. }) = self.steps.last() {
            (area.top, area.left) = (top, left);
            self.steps.pop();
        }
        self.push_resizing(
            Primitive::ResizePart(Part { edges: area.edges(), window: Some(area.edges()), filter }),
            height,
            width,
        )
    }

    pub(crate) fn push_scaling(&mut self, next: Scaling) -> Result<()> {
        let Some(Step { primitive: Primitive::Rescale(Scaling { scales, biases }), .. }) =
            self.steps.last_mut()
        else {
            return self.push_changing(Primitive::Rescale(next), self.output(), Dtype::F32);
        };
        for (channel, (scale, bias)) in scales.iter_mut().zip(biases).enumerate() {
            (*scale, *bias) =
                (*scale * next.scales[channel], *bias * next.scales[channel] + next.biases[channel]);
        }
        Ok(())
    }

    /// Takes a scaling and the patches after it off the end.
    pub fn take_last_pass(&mut self) -> LastPass {
        let (mut pass, last) = (
            LastPass::default(),
            self.steps.iter().rposition(|step| !matches!(step.primitive, Primitive::Patch(_))),
        );
        let start = last.filter(|&last| matches!(self.steps[last].primitive, Primitive::Rescale(_)));
        for step in self.steps.drain(start.unwrap_or(self.steps.len())..) {
            match step.primitive {
                Primitive::Rescale(scaling) => pass.scaling = Some(scaling),
                Primitive::Patch(patch) => pass.patches.push(patch),
                _ => {}
            }
        }
        pass
    }

    /// Runs all but the last pass.
    pub fn run_unwritten(mut self, source: View<'_>) -> Result<Unwritten> {
        let pass = self.take_last_pass();
        Ok(Unwritten { image: self.run(source)?, pass })
    }
}
