//! Running a plan's steps on pixels. Only neighbouring tone curves are fused, which changes no pixel.

use stoker_image::{Image, View, blur, hsv, lookup, pad, rearrange, resize, warp};
use stoker_runtime::{Error, Result};

use crate::{Plan, Primitive, Step};

impl Plan {
    /// The result never shares memory with `source`.
    pub fn run(&self, source: View<'_>) -> Result<Image> {
        match self.steps.split_first() {
            Some((first, rest)) if !first.is_recolouring() => run(rest, first.make(source)?),
            _ => run(&self.steps, source.to_image()?),
        }
    }
}

pub fn run(steps: &[Step], mut image: Image) -> Result<Image> {
    for group in steps.chunk_by(|a, b| a.is_recolouring() && b.is_recolouring()) {
        if group[0].is_recolouring() {
            recolour(group, image.data_mut())?;
        } else {
            image = group[0].make(image.view())?;
        }
    }
    Ok(image)
}

/// Applies those of `steps` that change each pixel on its own, in place, and passes over the others.
pub fn recolour(steps: &[Step], pixels: &mut [u8]) -> Result<()> {
    let mut tables = Vec::new();
    for step in steps {
        match &step.primitive {
            Primitive::Tone { curve, values } => curve.append_to(&mut tables, values),
            Primitive::HueSaturation { .. } if !step.input.is_empty() && step.input.channels != 3 => {
                let channels = step.input.channels;
                return Err(Error::argument(format!(
                    "AddToHueAndSaturation takes images of 3 channels, not {channels}"
                )));
            }
            Primitive::HueSaturation { space, hue, saturation } => {
                lookup::apply(&std::mem::take(&mut tables), pixels);
                hsv::shift(pixels, *space, *hue, *saturation)?;
            }
            _ => {}
        }
    }
    lookup::apply(&tables, pixels);
    Ok(())
}

impl Step {
    pub(crate) fn is_recolouring(&self) -> bool {
        matches!(self.primitive, Primitive::Tone { .. } | Primitive::HueSaturation { .. })
    }

    fn make(&self, source: View<'_>) -> Result<Image> {
        let mut image = Image::new(self.output)?;
        let target = &mut image;
        match self.primitive {
            _ if self.output.is_empty() => {}
            Primitive::FlipLeftRight => rearrange::flip_left_right(source, target),
            Primitive::FlipUpDown => rearrange::flip_up_down(source, target),
            Primitive::Crop { top, left } => rearrange::crop(source, top, left, target),
            Primitive::Pad { top, left, mode, fill } => pad::pad(source, top, left, mode, fill, target)?,
            Primitive::Resize { .. } if source.shape().is_empty() => {
                return Err(Error::argument("Resize cannot enlarge an image that has no pixels"));
            }
            Primitive::Resize { filter } => resize::resize(source, filter, target)?,
            Primitive::Warp { inverse, interpolation, border, ref fill, .. } => {
                warp::warp(source, inverse, interpolation, border, fill, target)?;
            }
            Primitive::GaussianBlur { sigma, radius } => blur::gaussian(source, sigma, radius, target)?,
            Primitive::Tone { .. } | Primitive::HueSaturation { .. } => {
                unreachable!("recolouring is done in place")
            }
        }
        Ok(image)
    }
}
