//! Running a plan's steps on pixels. Only neighbouring tone curves are fused, which changes no pixel.

use stoker_image::buffer::last_pass::{self, LastPass, Output};
use stoker_image::colour::{hsv, lookup};
use stoker_image::filter::blur;
use stoker_image::geometry::letterbox::Placement;
use stoker_image::geometry::warp::Map;
use stoker_image::geometry::{pad, rearrange, resize, turn, warp};
use stoker_image::{Dtype, Image, View};
use stoker_runtime::Result;

use crate::{Plan, Primitive, Step};

impl Plan {
    pub fn run(&self, source: View<'_>) -> Result<Image> {
        let mut target = Image::typed(self.output(), self.output_dtype())?;
        self.run_into(source, &mut target)?;
        Ok(target)
    }

    /// Averages the image down wherever a step would sample it too sparsely.
    pub fn run_antialiased(&self, image: Image) -> Result<Image> {
        run(&super::antialias::antialiased(&self.steps), image)
    }

    /// `target` has the plan's output shape and dtype.
    pub fn run_into(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        let Some(last) = self.steps.iter().rposition(|step| !step.is_in_place()) else {
            return change_from(source, &self.steps, target);
        };
        match (self.steps[..last].split_first(), &self.steps[last].primitive) {
            (None, _) => self.steps[last].write(source, target)?,
            (
                Some((&Step { primitive: Primitive::Crop { top, left }, output, .. }, [])),
                &Primitive::Resize { filter },
            ) => resize::crop_and_resize(
                source,
                Placement { top, left, ..Placement::of(output) },
                filter,
                target,
            )?,
            (Some((first, rest)), _) => {
                let image = match first.is_in_place() {
                    true => {
                        let count = self.steps.iter().take_while(|step| step.is_in_place()).count();
                        let mut image = Image::typed(source.shape(), source.dtype())?;
                        change_from(source, &self.steps[..count], &mut image)?;
                        run(&self.steps[count..last], image)?
                    }
                    false => run(rest, first.make(source)?)?,
                };
                self.steps[last].write(image.view(), target)?;
            }
        }
        change(&self.steps[last + 1..], target)
    }
}

pub fn run(steps: &[Step], mut image: Image) -> Result<Image> {
    for group in steps.chunk_by(|a, b| a.is_in_place() && b.is_in_place()) {
        if group[0].is_in_place() {
            change(group, &mut image)?;
        } else {
            image = group[0].make(image.view())?;
        }
    }
    Ok(image)
}

/// Applies steps that work in place to a copy of `source`, which the first of them makes on its way if it can.
fn change_from(source: View<'_>, steps: &[Step], target: &mut Image) -> Result<()> {
    if let [Step { primitive: Primitive::Keep { field }, .. }, rest @ ..] = steps {
        field.keep(Some(source.data()), target)?;
        return change(rest, target);
    }
    let count = steps.iter().take_while(|step| step.is_recolouring() && source.dtype() == Dtype::U8).count();
    recolour_from(Some(source.data()), &steps[..count], target.data_mut())?;
    change(&steps[count..], target)
}

/// Applies steps that work in place.
fn change(steps: &[Step], image: &mut Image) -> Result<()> {
    let by_table = |step: &Step, dtype| step.is_recolouring() && dtype == Dtype::U8;
    let dtype = image.dtype();
    for group in steps.chunk_by(|a, b| by_table(a, dtype) && by_table(b, dtype)) {
        match &group[0].primitive {
            _ if by_table(&group[0], dtype) => recolour(group, image.data_mut())?,
            Primitive::Tone { curve, values } => curve.apply(values, image)?,
            Primitive::Keep { field } => field.keep(None, image)?,
            Primitive::Erase => image.data_mut().fill(0),
            Primitive::Patch(patch) => patch.paint(image),
            Primitive::DropBoxes { .. } => {}
            Primitive::ClipToUnit => {
                let values: &mut [f32] = bytemuck::cast_slice_mut(image.data_mut());
                values.iter_mut().for_each(|value| *value = value.clamp(0.0, 1.0));
            }
            other => unreachable!("{other:?} does not work in place"),
        }
    }
    Ok(())
}

/// Applies those of `steps` that change each uint8 colour on its own, and passes over the others.
pub fn recolour(steps: &[Step], pixels: &mut [u8]) -> Result<()> {
    recolour_from(None, steps, pixels)
}

fn recolour_from(mut source: Option<&[u8]>, steps: &[Step], pixels: &mut [u8]) -> Result<()> {
    let mut tables = Vec::new();
    for step in steps {
        match &step.primitive {
            Primitive::Tone { curve, values } => curve.append_to(&mut tables, values),
            Primitive::HueSaturation { space, hue, saturation } => {
                if !tables.is_empty() {
                    lookup::apply(&std::mem::take(&mut tables), source.take(), pixels)?;
                }
                hsv::shift(source.take(), pixels, *space, *hue, *saturation)?;
            }
            _ => {}
        }
    }
    lookup::apply(&tables, source, pixels)
}

impl Step {
    fn is_recolouring(&self) -> bool {
        matches!(self.primitive, Primitive::Tone { .. } | Primitive::HueSaturation { .. })
    }

    pub fn is_pointwise(&self) -> bool {
        match &self.primitive {
            Primitive::Other(kernel) => kernel.is_pointwise(),
            other => matches!(other, Primitive::Tone { .. }),
        }
    }

    fn is_in_place(&self) -> bool {
        self.is_recolouring()
            || matches!(
                self.primitive,
                Primitive::Keep { .. }
                    | Primitive::Erase
                    | Primitive::Patch(_)
                    | Primitive::DropBoxes { .. }
                    | Primitive::ClipToUnit
            )
    }

    fn make(&self, source: View<'_>) -> Result<Image> {
        let mut image =
            Image::typed(if self.is_pointwise() { source.shape() } else { self.output }, self.dtype)?;
        self.write(source, &mut image)?;
        Ok(image)
    }

    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        match self.primitive {
            _ if self.output.is_empty() => {}
            Primitive::FlipLeftRight => rearrange::flip_left_right(source, target),
            Primitive::FlipUpDown => rearrange::flip_up_down(source, target),
            Primitive::Crop { top, left } => rearrange::crop(source, top, left, target),
            Primitive::Pad { top, left, mode, fill } => pad::pad(source, top, left, mode, fill, target)?,
            Primitive::Resize { filter } => resize::resize(source, filter, target)?,
            Primitive::ResizePart(part) => part.write(source, target)?,
            Primitive::Warp { inverse, interpolation, border, ref fill, .. } => {
                warp::warp(source, Map::Affine(inverse), interpolation, border, fill, target)?;
            }
            Primitive::Turn { turns } => turn::turn(source, turns, target)?,
            Primitive::Remap { ref map, interpolation, border, ref fill } => {
                warp::warp(source, Map::Other(map), interpolation, border, fill, target)?;
            }
            Primitive::GaussianBlur { sigma, radius, border } => {
                blur::gaussian(source, sigma, radius, border, target)?
            }
            Primitive::Pool { block, statistic } => {
                stoker_image::geometry::pool::pool(source, block, statistic, target)?
            }
            Primitive::Rescale(ref scaling) => {
                let pass = LastPass { scaling: Some(scaling.clone()), patches: Vec::new() };
                let output = Output { dtype: Dtype::F32, is_planar: false, is_large: false };
                last_pass::write((source, &pass), None, output, target.data_mut())?
            }
            Primitive::Other(ref kernel) => kernel.write(source, target)?,
            ref other => unreachable!("{other:?} works in place"),
        }
        Ok(())
    }
}
