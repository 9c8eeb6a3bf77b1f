//! Nodes that work around their children: on some channels, in other coordinates, or blending two branches.

use std::sync::Arc;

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
use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;
use crate::plan::Kernel;
use crate::plan::field::Field;
use crate::{Parameter, Plan, Primitive, Step, Subject, Variate};

/// Draws the child of that index onto a builder.
pub type Child<'a> = &'a dyn Fn(usize, &mut PlanBuilder) -> Result<()>;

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
    /// `interpolations` are those of images, heatmaps and segmentation maps.
    KeepSize {
        interpolations: [Parameter; 3],
    },
    Polar {},
    Blend {
        mask: Mask,
    },
}

impl Wrapper {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>, child: Child<'_>) -> Result<()> {
        match self {
            Self::Channels { channels: None } => child(0, builder),
            Self::Channels { channels: Some(channels) } => {
                // Labels follow if at least half of the channels do.
                let follows = 2 * channels.len() >= builder.frame.channels && !channels.is_empty();
                builder.labels_apart = true;
                match builder.subject {
                    Subject::Image if channels.is_empty() || !builder.has_colours() => Ok(()),
                    Subject::Image => on_channels(
                        builder,
                        channel_numbers(Some(channels), builder.shape().channels)?,
                        child,
                    ),
                    _ if follows => child(0, builder),
                    _ => Ok(()),
                }
            }
            Self::KeepSize { interpolations } => {
                let (frame, array_size) = (builder.frame, builder.shape().size());
                let mut wanted = interpolations[0].draw(draws)?;
                if builder.is_map() {
                    let for_map = interpolations[if builder.subject == Subject::Heatmap { 1 } else { 2 }]
                        .draw(draws)?;
                    wanted = if for_map == Variate::Text("SAME_AS_IMAGES") { wanted } else { for_map };
                }
                child(0, builder)?;
                if wanted == Variate::Text("NO_RESIZE") {
                    Ok(())
                } else {
                    builder.resize_to(wanted.filter()?, frame.size(), array_size)
                }
            }
            Self::Polar {} if builder.subject == Subject::Coordinates => {
                // The way there and back is one step, so that a box is not squared off while it is bent.
                let mut inner = builder.branch();
                in_polar(&mut inner, child)?;
                builder.plan.push(Primitive::Fork {
                    alpha: Field::constant(&[1.0]),
                    branches: [inner.plan.clone(), inner.plan].into(),
                });
                Ok(())
            }
            Self::Polar {} => {
                builder.labels_apart = true;
                in_polar(builder, child)
            }
            Self::Blend { mask } => {
                blend(mask.draw(builder, draws)?, matches!(mask, Mask::Factor { .. }), builder, child)
            }
            _ if !builder.has_colours() => child(0, builder),
            Self::Colorspace { from, to } => in_space(builder, *from, *to, |builder| child(0, builder)),
            Self::Brightness { from, to } => {
                let to = to.draw(draws)?.choice("to_colorspace")?;
                let channel = match to {
                    Space::Hsv => 2,
                    Space::Hls => 1,
                    _ => 0,
                };
                in_space(builder, *from, to, |builder| on_channels(builder, vec![channel], child))
            }
            Self::HueSaturation { from } => in_space(builder, *from, Space::Hsv, |builder| {
                builder.require_colour(&[3])?;
                // The whole is one step from uint8 to uint8, which tables can stand in for.
                on_channels(builder, vec![0, 1, 2], &|_, builder| {
                    rescale_hue(builder)?;
                    on_channels(builder, vec![0, 1], child)?;
                    rescale_hue(builder)
                })
            }),
        }
    }
}

fn in_space(
    builder: &mut PlanBuilder,
    from: Space,
    to: Space,
    work: impl FnOnce(&mut PlanBuilder) -> Result<()>,
) -> Result<()> {
    colours::convert(builder, from, to)?;
    work(builder)?;
    colours::convert(builder, to, from)
}

fn in_polar(builder: &mut PlanBuilder, child: Child<'_>) -> Result<()> {
    let (frame, array_size) = (builder.frame, builder.shape().size());
    to_polar(builder)?;
    child(0, builder)?;
    from_polar(builder, frame.size(), array_size)
}

fn to_polar(builder: &mut PlanBuilder) -> Result<()> {
    let array_size = builder.shape().size();
    if array_size.contains(&0) || builder.frame.size().contains(&0) {
        return Ok(());
    }
    let [height, width] = Polar::size_for(builder.frame.size());
    builder.frame = builder.frame.resized(height, width);
    builder.remap(Remap::Polar(Polar { back: false }), builder.unblended(), Polar::size_for(array_size))
}

fn from_polar(builder: &mut PlanBuilder, [height, width]: [usize; 2], array_size: [usize; 2]) -> Result<()> {
    if array_size.contains(&0) || height * width == 0 {
        return Ok(());
    }
    builder.frame = builder.frame.resized(height, width);
    builder.remap(Remap::Polar(Polar { back: true }), builder.unblended(), array_size)
}

fn keeping_shape(branch: PlanBuilder, what: &str) -> Result<Plan> {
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

fn on_channels(builder: &mut PlanBuilder, channels: Vec<usize>, child: Child<'_>) -> Result<()> {
    let (input, dtype) = (builder.shape(), builder.dtype());
    let output = input.with_channels(channels.len());
    let earlier = builder.all_steps().map(|mut steps| {
        let primitive = Primitive::Other(Arc::new(Select { channels: channels.clone() }));
        steps.push(Step { primitive, input, output, dtype });
        steps
    });
    let mut inner =
        PlanBuilder { boxes: builder.boxes_by_now(), earlier, ..PlanBuilder::image(output, dtype) };
    child(0, &mut inner)?;
    builder.labels_apart = true;
    builder.apply(OnChannels { channels, plan: keeping_shape(inner, "its children")? });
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
        let changed = crate::plan::run::run(&self.plan.steps, chosen)?;
        rearrange::copy_channels(changed.view(), self.channels.iter().copied().enumerate(), target)
    }
}

impl Kernel for OnChannels {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        if source.dtype() != Dtype::U8 || !self.is_pointwise() {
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

    fn is_pointwise(&self) -> bool {
        self.plan.steps.iter().all(Step::is_pointwise)
    }

    fn cost(&self) -> usize {
        4 + self.plan.cost() / self.plan.input.len().max(1)
    }
}

/// Converts uint8 HSV to int16 with hue on a scale of 255, or back.
fn rescale_hue(builder: &mut PlanBuilder) -> Result<()> {
    let dtype = match (builder.dtype(), builder.shape().channels) {
        (Dtype::U8, 3) => Dtype::I16,
        (Dtype::I16, 3) => Dtype::U8,
        (other, _) => {
            return Err(Error::argument(format!(
                "its children must keep the dtype int16, not give {}",
                other.name()
            )));
        }
    };
    builder.convert(RescaleHue {}, builder.shape(), dtype)
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "rescale_hue")]
struct RescaleHue {}

impl Kernel for RescaleHue {
    fn is_pointwise(&self) -> bool {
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

fn blend(alpha: Alpha, is_factor: bool, builder: &mut PlanBuilder, child: Child<'_>) -> Result<()> {
    let branch = |index: usize, builder: &PlanBuilder| {
        let mut inner = builder.branch();
        child(index, &mut inner)?;
        keeping_shape(inner, "both branches")
    };
    let alpha = match alpha {
        Alpha::Field(field) if builder.subject != Subject::Image && is_factor => {
            let factors = field.values(field.shape())?;
            return child(usize::from(2.0 * factors.iter().sum::<f32>() < factors.len() as f32), builder);
        }
        Alpha::Field(field) if builder.subject != Subject::Image => {
            let branches = [branch(0, builder)?, branch(1, builder)?];
            if branches.iter().all(|plan| plan.steps.is_empty()) || builder.frame.is_empty() {
                return Ok(());
            }
            let (plane, channels) = (builder.frame.with_channels(1), field.shape().channels);
            let means = field
                .values(plane.with_channels(channels))?
                .chunks(channels)
                .map(|pixel| pixel.iter().sum::<f32>() / channels as f32)
                .collect::<Vec<_>>();
            if builder.subject == Subject::Coordinates {
                builder.plan.push(Primitive::Fork {
                    alpha: Field::Values { shape: plane, values: means },
                    branches: branches.into(),
                });
                return Ok(());
            }
            let mut resized = Image::typed(builder.shape().with_channels(1), Dtype::F32)?;
            stoker_image::geometry::resize::resize(
                View::typed(plane, Dtype::F32, bytemuck::cast_slice(&means))?,
                Filter::Linear,
                &mut resized,
            )?;
            let chosen = bytemuck::cast_slice::<u8, f32>(resized.view().data())
                .iter()
                .map(|&value| f64::from(value >= 0.5));
            builder.apply(Blend { alpha: Alpha::Field(Field::of(resized.shape(), chosen)), branches });
            return Ok(());
        }
        alpha => alpha,
    };
    builder.labels_apart = true;
    builder.apply(Blend { alpha, branches: [branch(0, builder)?, branch(1, builder)?] });
    Ok(())
}

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename = "blend")]
pub struct Blend {
    pub alpha: Alpha,
    /// The plans of the foreground and of the background.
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
