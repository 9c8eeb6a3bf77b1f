//! Augmenters that work around their children: on some channels, in other coordinates, or blending two branches.

use fearless_simd::dispatch;
use serde::{Deserialize, Serialize};
use stoker_image::buffer::real;
use stoker_image::colour::lookup;
use stoker_image::geometry::rearrange;
use stoker_image::geometry::resize::Filter;
use stoker_image::geometry::warp::{Polar, Remap};
use stoker_image::{Dtype, Image, Shape, View};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Error, Result, simd};

use super::colours::{self, Space};
use super::elementwise::{Select, channel_numbers};
use super::masks::{Alpha, Mask};
use crate::draft::Draft;
use crate::draws::Draws;
use crate::field::Field;
use crate::plan::Kernel;
use crate::{Parameter, Plan, Primitive, Step, Subject, Value};

/// Draws the child of that index onto a draft.
pub type Child<'a> = &'a dyn Fn(usize, &mut Draft) -> Result<()>;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wrapper {
    Channels {
        channels: Option<Vec<i64>>,
    },
    Colorspace {
        from: Space,
        to: Space,
    },
    Brightness {
        from: Space,
        to: Parameter,
    },
    HueSaturation {
        from: Space,
    },
    /// For images, heatmaps and segmentation maps.
    KeepSize {
        interpolations: [Parameter; 3],
    },
    Polar {},
    Blend {
        mask: Mask,
    },
}

impl Wrapper {
    pub fn draw(&self, draft: &mut Draft, draws: &mut Draws<'_>, child: Child<'_>) -> Result<()> {
        match self {
            Self::Channels { channels: None } => child(0, draft),
            Self::Channels { channels: Some(channels) } => {
                // Labels follow if at least half of the channels do.
                let follows = 2 * channels.len() >= draft.frame.channels && !channels.is_empty();
                draft.labels_apart = true;
                match draft.subject {
                    Subject::Image if channels.is_empty() || !draft.has_colours() => Ok(()),
                    Subject::Image => {
                        on_channels(draft, channel_numbers(Some(channels), draft.shape().channels)?, child)
                    }
                    _ if follows => child(0, draft),
                    _ => Ok(()),
                }
            }
            Self::KeepSize { interpolations } => {
                let (frame, own) = (draft.frame, draft.shape().size());
                let mut wanted = interpolations[0].draw(draws)?;
                if draft.is_map() {
                    let for_map =
                        interpolations[if draft.subject == Subject::Heatmap { 1 } else { 2 }].draw(draws)?;
                    wanted = if for_map == Value::Text("SAME_AS_IMAGES") { wanted } else { for_map };
                }
                child(0, draft)?;
                if wanted == Value::Text("NO_RESIZE") {
                    Ok(())
                } else {
                    draft.resize_to(wanted.filter()?, frame.size(), own)
                }
            }
            Self::Polar {} if draft.subject == Subject::Coordinates => {
                // As one step, so that a box is not squared off while it is bent.
                let mut inner = draft.branch();
                in_polar(&mut inner, child)?;
                draft.plan.push(Primitive::Fork {
                    alpha: Field::constant(&[1.0]),
                    branches: [inner.plan.clone(), inner.plan].into(),
                });
                Ok(())
            }
            Self::Polar {} => {
                draft.labels_apart = true;
                in_polar(draft, child)
            }
            Self::Blend { mask } => {
                blend(mask.draw(draft, draws)?, matches!(mask, Mask::Factor { .. }), draft, child)
            }
            _ if !draft.has_colours() => child(0, draft),
            Self::Colorspace { from, to } => in_space(draft, *from, *to, |draft| child(0, draft)),
            Self::Brightness { from, to } => {
                let to = to.draw(draws)?.choice("to_colorspace")?;
                let channel = match to {
                    Space::Hsv => 2,
                    Space::Hls => 1,
                    _ => 0,
                };
                in_space(draft, *from, to, |draft| on_channels(draft, vec![channel], child))
            }
            Self::HueSaturation { from } => in_space(draft, *from, Space::Hsv, |draft| {
                draft.require_colour(&[3])?;
                // As one step from uint8 to uint8, which tables can stand in for.
                on_channels(draft, vec![0, 1, 2], &|_, draft| {
                    rescale_hue(draft)?;
                    on_channels(draft, vec![0, 1], child)?;
                    rescale_hue(draft)
                })
            }),
        }
    }
}

fn in_space(
    draft: &mut Draft,
    from: Space,
    to: Space,
    work: impl FnOnce(&mut Draft) -> Result<()>,
) -> Result<()> {
    colours::convert(draft, from, to)?;
    work(draft)?;
    colours::convert(draft, to, from)
}

fn in_polar(draft: &mut Draft, child: Child<'_>) -> Result<()> {
    let (frame, own) = (draft.frame, draft.shape().size());
    to_polar(draft)?;
    child(0, draft)?;
    from_polar(draft, frame.size(), own)
}

pub fn to_polar(draft: &mut Draft) -> Result<()> {
    let own = draft.shape().size();
    if own.contains(&0) || draft.frame.size().contains(&0) {
        return Ok(());
    }
    let [height, width] = Polar::size_for(draft.frame.size());
    draft.frame = draft.frame.resized(height, width);
    draft.remap(Remap::Polar(Polar { back: false }), draft.unblended(), Polar::size_for(own))
}

pub fn from_polar(draft: &mut Draft, [height, width]: [usize; 2], own: [usize; 2]) -> Result<()> {
    if own.contains(&0) || height * width == 0 {
        return Ok(());
    }
    draft.frame = draft.frame.resized(height, width);
    draft.remap(Remap::Polar(Polar { back: true }), draft.unblended(), own)
}

fn keeping_shape(branch: Draft, what: &str) -> Result<Plan> {
    let plan = branch.plan;
    if (plan.output(), plan.output_dtype()) != (plan.input, plan.dtype) {
        let ([height, width], [new_height, new_width]) = (plan.input.size(), plan.output().size());
        let channels = plan.output().channels;
        return Err(Error::argument(format!(
            "{what} must keep the shape and dtype, but made {height} x {width} pixels {new_height} x {new_width} x {channels}"
        )));
    }
    Ok(plan)
}

fn on_channels(draft: &mut Draft, channels: Vec<usize>, child: Child<'_>) -> Result<()> {
    let mut inner = Draft::image(draft.shape().with_channels(channels.len()), draft.dtype());
    inner.boxes = draft.boxes_by_now();
    child(0, &mut inner)?;
    draft.labels_apart = true;
    draft.apply(OnChannels { channels, plan: keeping_shape(inner, "its children")? });
    Ok(())
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "on_channels")]
struct OnChannels {
    channels: Vec<usize>,
    plan: Plan,
}

impl OnChannels {
    fn run(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        let mut chosen = Image::typed(source.shape().with_channels(self.channels.len()), source.dtype())?;
        Select { channels: self.channels.clone() }.write(source, &mut chosen)?;
        target.data_mut().copy_from_slice(source.data());
        let changed = crate::run::run(&self.plan.steps, chosen)?;
        rearrange::copy_channels(changed.view(), self.channels.iter().copied().enumerate(), target)
    }
}

impl Kernel for OnChannels {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        if source.dtype() != Dtype::U8 || !self.goes_by_level() {
            return self.run(source, target);
        }
        // What becomes of a row of all levels gives a table for each channel.
        let shape @ Shape { channels, .. } = source.shape().resized(1, 256);
        let levels: Vec<u8> = (0..=255).flat_map(|level| std::iter::repeat_n(level, channels)).collect();
        let mut changed = Image::new(shape)?;
        self.run(View::new(shape, &levels)?, &mut changed)?;
        let table = |channel| std::array::from_fn(|level| changed.view().data()[level * channels + channel]);
        lookup::apply(&(0..channels).map(table).collect::<Vec<_>>(), Some(source.data()), target.data_mut())
    }

    fn goes_by_level(&self) -> bool {
        self.plan.steps.iter().all(Step::goes_by_level)
    }

    fn cost(&self) -> usize {
        4 + self.plan.cost() / self.plan.input.len().max(1)
    }
}

/// From uint8 HSV to int16 with hue on a scale of 255, or back.
pub fn rescale_hue(draft: &mut Draft) -> Result<()> {
    let dtype = match (draft.dtype(), draft.shape().channels) {
        (Dtype::U8, 3) => Dtype::I16,
        (Dtype::I16, 3) => Dtype::U8,
        (other, _) => {
            return Err(Error::argument(format!(
                "its children must keep the dtype int16, not give {}",
                other.name()
            )));
        }
    };
    draft.convert(RescaleHue {}, draft.shape(), dtype)
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "rescale_hue")]
struct RescaleHue {}

impl Kernel for RescaleHue {
    fn goes_by_level(&self) -> bool {
        true
    }

    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        if source.dtype() == Dtype::U8 {
            let hues: [i16; 256] = std::array::from_fn(|hue| (hue as f32 / 180.0 * 255.0) as i16);
            let pixels = bytemuck::cast_slice_mut::<u8, [i16; 3]>(target.data_mut()).iter_mut();
            pixels.zip(source.data().as_chunks().0).for_each(|(to, &[hue, saturation, value])| {
                *to = [hues[usize::from(hue)], saturation.into(), value.into()]
            });
        } else {
            let hues: [u8; 255] = std::array::from_fn(|hue| (hue as f32 / 255.0 * 180.0) as u8);
            for (to, &[hue, saturation, value]) in target
                .data_mut()
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(bytemuck::cast_slice::<u8, [i16; 3]>(source.data()))
            {
                *to = [hues[hue.rem_euclid(255) as usize], saturation.clamp(0, 255) as u8, value as u8];
            }
        }
        Ok(())
    }
}

fn blend(alpha: Alpha, is_factor: bool, draft: &mut Draft, child: Child<'_>) -> Result<()> {
    let branch = |index: usize, draft: &Draft| {
        let mut inner = draft.branch();
        child(index, &mut inner)?;
        keeping_shape(inner, "both branches")
    };
    let alpha = match alpha {
        Alpha::Field(field) if draft.subject != Subject::Image && is_factor => {
            let factors = field.values(field.shape())?;
            return child(usize::from(2.0 * factors.iter().sum::<f32>() < factors.len() as f32), draft);
        }
        Alpha::Field(field) if draft.subject != Subject::Image => {
            let branches = [branch(0, draft)?, branch(1, draft)?];
            if branches.iter().all(|plan| plan.steps.is_empty()) || draft.frame.is_empty() {
                return Ok(());
            }
            let (plane, channels) = (draft.frame.with_channels(1), field.shape().channels);
            let means = field
                .values(plane.with_channels(channels))?
                .chunks(channels)
                .map(|pixel| pixel.iter().sum::<f32>() / channels as f32)
                .collect::<Vec<_>>();
            if draft.subject == Subject::Coordinates {
                draft.plan.push(Primitive::Fork {
                    alpha: Field::Values { shape: plane, values: means },
                    branches: branches.into(),
                });
                return Ok(());
            }
            let mut resized = Image::typed(draft.shape().with_channels(1), Dtype::F32)?;
            stoker_image::geometry::resize::resize(
                View::typed(plane, Dtype::F32, bytemuck::cast_slice(&means))?,
                Filter::Linear,
                &mut resized,
            )?;
            let chosen = bytemuck::cast_slice::<u8, f32>(resized.view().data())
                .iter()
                .map(|&value| f64::from(value >= 0.5));
            draft.apply(Blend { alpha: Alpha::Field(Field::of(resized.shape(), chosen)), branches });
            return Ok(());
        }
        alpha => alpha,
    };
    draft.labels_apart = true;
    draft.apply(Blend { alpha, branches: [branch(0, draft)?, branch(1, draft)?] });
    Ok(())
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "blend")]
pub struct Blend {
    pub alpha: Alpha,
    /// The foreground and the background.
    pub branches: [Plan; 2],
}

impl Kernel for Blend {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        let (foreground, field) = (self.branches[0].run(source)?, self.alpha.field_for(source)?);
        self.branches[1].run_into(source, target)?;
        let (mut alphas, dtype) = (field.rows(source.shape()), source.dtype());
        if dtype != Dtype::U8 {
            let mut fronts = vec![0.0; source.shape().row_len()];
            return real::change_rows(target, |y, backs| {
                dtype.load(foreground.view().row(y), &mut fronts);
                for ((back, &front), &alpha) in backs.iter_mut().zip(&fronts).zip(alphas.get(y)) {
                    *back = if alpha == 1.0 { front } else { *back + f64::from(alpha) * (front - *back) };
                }
            });
        }
        for (y, row) in target.rows_mut().enumerate() {
            checkpoint()?;
            let triples = row.iter_mut().zip(foreground.view().row(y)).zip(alphas.get(y));
            dispatch!(simd::level(), _simd => for ((back, &front), &alpha) in triples {
                *back = real::to_u8(f32::from(*back) + alpha * (f32::from(front) - f32::from(*back)));
            });
        }
        Ok(())
    }

    fn cost(&self) -> usize {
        4 + self.branches.iter().map(|plan| plan.cost() / plan.input.len().max(1)).sum::<usize>()
    }
}
