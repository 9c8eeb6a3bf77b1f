//! Running a plan on a tensor's planes, one at a time, which spares bringing them together and taking them apart.

use stoker_image::buffer::last_pass::{self, LastPass, Output, Patch, Scaling};
use stoker_image::{Image, View};
use stoker_runtime::Result;

use crate::plan::tone::Curve;
use crate::{Plan, Primitive, Step};

impl Plan {
    /// The data of `source` and of the result is planar. `None` unless all steps are as quick on a plane as on pixels.
    pub(crate) fn run_on_planes(&self, pass: &LastPass, source: View<'_>) -> Result<Option<Image>> {
        let channels = self.input.channels;
        let plans: Option<Vec<Self>> = (0..channels).map(|channel| self.of_channel(channel)).collect();
        let Some(plans) = plans else { return Ok(None) };
        let (dtype, len) = (pass.dtype(self.output_dtype()), source.data().len() / channels);
        let write = |channel: usize, target: &mut Image| {
            let plan = &plans[channel];
            let plane = View::typed(plan.input, plan.dtype, &source.data()[channel * len..][..len])?;
            if pass.scaling.is_none() {
                return plan.run_into(plane, target);
            }
            let between = (!plan.steps.is_empty()).then(|| plan.run(plane)).transpose()?;
            let layer = (between.as_ref().map_or(plane, Image::view), &pass_of(pass, channel, channels));
            last_pass::write(
                layer,
                None,
                Output { dtype, is_planar: true, is_large: false },
                target.data_mut(),
            )
        };
        Image::of_planes(self.output(), dtype, write).map(Some)
    }

    fn of_channel(&self, channel: usize) -> Option<Self> {
        let step = |step: &Step| {
            let primitive = match &step.primitive {
                Primitive::Patch(patch) => Primitive::Patch(patch_of(patch, channel, step.input.channels)),
                Primitive::Tone { curve: Curve::Table(levels), values } => {
                    let table = levels.chunks_exact(256).nth(channel % values.len().max(1))?;
                    Primitive::Tone { curve: Curve::Table(table.to_vec()), values: vec![0.0] }
                }
                same @ Primitive::Tone { values, .. } if values.len() == 1 => same.clone(),
                same @ (Primitive::FlipLeftRight
                | Primitive::FlipUpDown
                | Primitive::Crop { .. }
                | Primitive::Pad { .. }) => same.clone(),
                _ => return None,
            };
            let [input, output] = [step.input, step.output].map(|shape| shape.with_channels(1));
            Some(Step { primitive, input, output, dtype: step.dtype })
        };
        let steps = self.steps.iter().map(step).collect::<Option<_>>()?;
        Some(Self { input: self.input.with_channels(1), dtype: self.dtype, steps })
    }
}

fn pass_of(pass: &LastPass, channel: usize, channels: usize) -> LastPass {
    let scaling =
        |all: &Scaling| Scaling { scales: vec![all.scales[channel]], biases: vec![all.biases[channel]] };
    LastPass {
        scaling: pass.scaling.as_ref().map(scaling),
        patches: pass.patches.iter().map(|patch| patch_of(patch, channel, channels)).collect(),
    }
}

fn patch_of(patch: &Patch, channel: usize, channels: usize) -> Patch {
    Patch { area: patch.area, values: patch.values.iter().skip(channel).step_by(channels).copied().collect() }
}
