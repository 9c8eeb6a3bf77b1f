//! The last pass of a compiled transform. It normalises, erases, mixes with another image and lays out the channels,
//! so that each float is written once.

use std::ops::Range;

use fearless_simd::dispatch;
use serde::Serialize;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use super::planes::{self, BLOCK};
use super::streaming::Streamer;
use crate::geometry::letterbox::Placement;
use crate::{Dtype, Image, Shape, View};

/// Makes a level `level * scale + bias`. Each list has an entry for each channel.
#[derive(Debug, Clone, Serialize)]
pub struct Scaling {
    pub scales: Vec<f64>,
    pub biases: Vec<f64>,
}

/// A rectangle within an image, and what it is filled with: a value for each channel, or for each of its pixels' channels.
#[derive(Debug, Clone, Serialize)]
pub struct Patch {
    pub area: Placement,
    pub values: Vec<f32>,
}

/// What is still to be done to an image. There are patches only after a scaling, which gives float32.
#[derive(Debug, Clone, Default)]
pub struct LastPass {
    pub scaling: Option<Scaling>,
    pub patches: Vec<Patch>,
}

pub type Layer<'a> = (View<'a>, &'a LastPass);

/// How a second image, of the same shape, shows in the first.
#[derive(Debug, Clone, Copy)]
pub enum Mix {
    /// With this share of each value.
    Blend(f32),
    Paste(Placement),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Output {
    pub dtype: Dtype,
    /// Whether each channel has a plane of its own.
    pub is_planar: bool,
    /// Whether the target is too large to stay in the cache until it is read.
    pub is_large: bool,
}

impl Patch {
    pub fn paint(&self, image: &mut Image) {
        let (Placement { top, left, height, width }, dtype) = (self.area, image.dtype());
        let (channels, size) = (image.shape().channels, image.view().pixel_size());
        let values =
            if self.values.len() == channels { self.values.repeat(width) } else { self.values.clone() };
        let mut bytes = vec![0; values.len() * dtype.size()];
        dtype.store(&values, &mut bytes);
        for (row, line) in
            image.rows_mut().skip(top).take(height).zip(bytes.chunks_exact(width * size).cycle())
        {
            row[left * size..][..line.len()].copy_from_slice(line);
        }
    }
}

impl LastPass {
    pub fn dtype(&self, source: Dtype) -> Dtype {
        if self.scaling.is_some() { Dtype::F32 } else { source }
    }
}

/// Fills `target`, which has room for the image in the dtype of `output`.
pub fn write(
    first: Layer<'_>,
    second: Option<(Layer<'_>, Mix)>,
    output: Output,
    target: &mut [u8],
) -> Result<()> {
    let (source, pass) = first;
    let (shape, is_planar) = (source.shape(), output.is_planar && source.shape().channels > 1);
    if shape.is_empty() {
        return Ok(());
    }
    if pass.scaling.is_none() && second.is_none() && source.dtype() == output.dtype {
        return if is_planar {
            take_apart(source, target)
        } else {
            target.copy_from_slice(source.data());
            Ok(())
        };
    }
    let is_plain = second.is_none() && pass.patches.is_empty() && !output.is_large;
    if is_plain
        && (source.dtype(), output.dtype) == (Dtype::U8, Dtype::F32)
        && (!is_planar || shape.channels == 3)
    {
        return scale_bytes(&Block::new(first, is_planar), is_planar, bytemuck::cast_slice_mut(target));
    }
    if is_plain && (source.dtype(), output.dtype) == (Dtype::F32, Dtype::F32) && !is_planar {
        return scale_floats(&Block::new(first, false), bytemuck::cast_slice_mut(target));
    }
    let (mut block, mut other) =
        (Block::new(first, is_planar), second.map(|(layer, mix)| (Block::new(layer, is_planar), mix)));
    let (pixels, run_channels) = (shape.height * shape.width, if is_planar { 1 } else { shape.channels });
    let mut write = |store: &mut dyn FnMut(usize, &[f32])| {
        for start in (0..pixels).step_by(BLOCK) {
            checkpoint()?;
            let range = start..pixels.min(start + BLOCK);
            block.load(range.clone());
            if let Some((other, mix)) = &mut other {
                block.mix(other, *mix, range.clone());
            }
            for (plane, values) in block.values.chunks_exact(BLOCK * run_channels).enumerate() {
                store(plane * pixels + start * run_channels, &values[..range.len() * run_channels]);
            }
        }
        Ok(())
    };
    if output.dtype == Dtype::F32 && output.is_large {
        let mut streamer = Streamer::new(bytemuck::cast_slice_mut(target));
        return write(&mut |offset, values| streamer.write(offset, values, [0.0, 1.0, 0.0]));
    }
    let size = output.dtype.size();
    write(&mut |offset, values| {
        output.dtype.store(values, &mut target[offset * size..][..values.len() * size])
    })
}

/// With nothing to erase or mix, the floats go straight to their place. Planes are those of three channels.
fn scale_bytes(block: &Block<'_>, is_planar: bool, target: &mut [f32]) -> Result<()> {
    let scale = |levels: &[u8], first: usize, values: &mut [f32]| {
        let (scales, biases) = (&block.scales[first..], &block.biases[first..]);
        dispatch!(simd::level(), _simd => scale_levels(levels, scales, biases, values));
    };
    let (levels, mut planes) = (block.layer.0.data(), [[0; BLOCK]; 3]);
    for (number, pixels) in levels.chunks(block.values.len()).enumerate() {
        checkpoint()?;
        if !is_planar {
            scale(pixels, 0, &mut target[number * block.values.len()..]);
            continue;
        }
        planes::split(pixels, &mut planes);
        for (channel, plane) in planes.iter().enumerate() {
            scale(
                &plane[..pixels.len() / 3],
                channel * BLOCK,
                &mut target[channel * levels.len() / 3 + number * BLOCK..],
            );
        }
    }
    Ok(())
}

fn scale_floats(block: &Block<'_>, target: &mut [f32]) -> Result<()> {
    let (levels, len) = (bytemuck::cast_slice::<_, f32>(block.layer.0.data()), block.values.len());
    for (levels, values) in levels.chunks(len).zip(target.chunks_mut(len)) {
        checkpoint()?;
        dispatch!(simd::level(), _simd => scale_levels(levels, &block.scales, &block.biases, values));
    }
    Ok(())
}

#[inline(always)]
fn scale_levels(levels: &[impl Copy + Into<f32>], scales: &[f32], biases: &[f32], values: &mut [f32]) {
    for (((value, &level), scale), bias) in values.iter_mut().zip(levels).zip(scales).zip(biases) {
        *value = level.into() * scale + bias;
    }
}

/// Up to [`BLOCK`] neighbouring pixels as floats, with the channels laid out as in the output.
struct Block<'a> {
    layer: Layer<'a>,
    values: Vec<f32>,
    /// These have the layout of `values`.
    scales: Vec<f32>,
    biases: Vec<f32>,
    /// From a pixel to the next in `values`, and from a channel to the next.
    steps: [usize; 2],
    spare: Vec<f32>,
}

impl<'a> Block<'a> {
    fn new(layer @ (source, pass): Layer<'a>, is_planar: bool) -> Self {
        let channels = source.shape().channels;
        let spread = |values: Option<&Vec<f64>>, default: f32| {
            let value = |channel: usize| values.map_or(default, |values| values[channel] as f32);
            match is_planar {
                true => Vec::from_iter((0..channels).flat_map(|channel| [value(channel); BLOCK])),
                false => Vec::from_iter((0..channels).map(value)).repeat(BLOCK),
            }
        };
        Self {
            layer,
            values: vec![0.0; channels * BLOCK],
            scales: spread(pass.scaling.as_ref().map(|scaling| &scaling.scales), 1.0),
            biases: spread(pass.scaling.as_ref().map(|scaling| &scaling.biases), 0.0),
            steps: if is_planar { [1, BLOCK] } else { [channels, 1] },
            spare: vec![0.0; channels * BLOCK],
        }
    }

    fn load(&mut self, pixels: Range<usize>) {
        let ((source, pass), [pixel_step, channel_step]) = (self.layer, self.steps);
        let (Shape { width, channels, .. }, size) = (source.shape(), source.pixel_size());
        let (bytes, mut planes) = (&source.data()[pixels.start * size..pixels.end * size], [[0; BLOCK]; 3]);
        let levels = match (source.dtype(), channel_step, channels) {
            (Dtype::U8, 1, _) => Some(bytes),
            (Dtype::U8, _, 3) => {
                planes::split(bytes, &mut planes);
                Some(planes.as_flattened())
            }
            (dtype, 1, _) => {
                dtype.load(bytes, &mut self.values[..pixels.len() * channels]);
                None
            }
            (Dtype::F32, _, 3) => {
                let ([red, green, blue], pixels) = (
                    bytemuck::cast_slice_mut::<_, [f32; BLOCK]>(&mut self.values),
                    bytemuck::cast_slice::<_, [f32; 3]>(bytes),
                ) else {
                    unreachable!("a block has a plane for each channel")
                };
                dispatch!(simd::level(), _simd => for (((red, green), blue), pixel) in red.iter_mut().zip(green).zip(blue).zip(pixels) {
                    [*red, *green, *blue] = *pixel;
                });
                None
            }
            (dtype, ..) => {
                dtype.load(bytes, &mut self.spare[..pixels.len() * channels]);
                for (channel, plane) in self.values.chunks_exact_mut(BLOCK).enumerate() {
                    plane
                        .iter_mut()
                        .zip(self.spare.chunks_exact(channels))
                        .for_each(|(value, pixel)| *value = pixel[channel]);
                }
                None
            }
        };
        let (values, scales, biases) = (&mut self.values[..], &self.scales[..], &self.biases[..]);
        dispatch!(simd::level(), _simd => match levels {
            Some(levels) => scale_levels(levels, scales, biases, values),
            None => for ((value, scale), bias) in values.iter_mut().zip(scales).zip(biases) {
                *value = *value * scale + bias;
            },
        });
        for Patch { area, values } in &pass.patches {
            let given_step = if values.len() == channels { 0 } else { channels };
            for (places, first) in overlaps(*area, width, pixels.clone()) {
                for channel in 0..channels {
                    for (place, pixel) in places.clone().zip(first..) {
                        self.values[place * pixel_step + channel * channel_step] =
                            values[pixel * given_step + channel];
                    }
                }
            }
        }
    }

    fn mix(&mut self, other: &mut Self, mix: Mix, pixels: Range<usize>) {
        match mix {
            Mix::Blend(share) => {
                other.load(pixels);
                dispatch!(simd::level(), _simd => for (value, other) in self.values.iter_mut().zip(&other.values) {
                    *value = *value * (1.0 - share) + other * share;
                });
            }
            Mix::Paste(area) => {
                let (run, width) = (self.steps[0], self.layer.0.shape().width);
                for (number, (places, _)) in overlaps(area, width, pixels.clone()).enumerate() {
                    if number == 0 {
                        other.load(pixels.clone());
                    }
                    let (planes, values) =
                        (self.values.chunks_exact_mut(BLOCK * run), places.start * run..places.end * run);
                    for (plane, other) in planes.zip(other.values.chunks_exact(BLOCK * run)) {
                        plane[values.clone()].copy_from_slice(&other[values.clone()]);
                    }
                }
            }
        }
    }
}

/// The stretches of `pixels` that lie in `area`, counted from their start, each with the number of its first pixel
/// among those of the area.
fn overlaps(
    area: Placement,
    width: usize,
    pixels: Range<usize>,
) -> impl Iterator<Item = (Range<usize>, usize)> {
    let rows = (pixels.start / width).max(area.top)..pixels.end.div_ceil(width).min(area.top + area.height);
    rows.filter_map(move |y| {
        let first = y * width + area.left;
        let (start, end) = (first.max(pixels.start), (first + area.width).min(pixels.end));
        (start < end)
            .then(|| (start - pixels.start..end - pixels.start, (y - area.top) * area.width + start - first))
    })
}

fn take_apart(source: View<'_>, target: &mut [u8]) -> Result<()> {
    let (channels, size, mut planes) = (source.shape().channels, source.dtype().size(), [[0; BLOCK]; 3]);
    let len = target.len() / channels;
    if (channels, size) == (3, 4) {
        let (red, others) = bytemuck::cast_slice_mut::<_, u32>(target).split_at_mut(len / 4);
        let ((green, blue), pixels) =
            (others.split_at_mut(len / 4), bytemuck::cast_slice::<_, [u32; 3]>(source.data()));
        dispatch!(simd::level(), _simd => for (((red, green), blue), pixel) in red.iter_mut().zip(green).zip(blue).zip(pixels) {
            [*red, *green, *blue] = *pixel;
        });
        return Ok(());
    }
    for (number, block) in source.data().chunks(channels * size * BLOCK).enumerate() {
        checkpoint()?;
        if (channels, size) == (3, 1) {
            planes::split(block, &mut planes);
        }
        for (channel, plane) in target.chunks_exact_mut(len).enumerate() {
            let part = &mut plane[number * size * BLOCK..][..block.len() / channels];
            match (channels, size) {
                (3, 1) => part.copy_from_slice(&planes[channel][..part.len()]),
                _ => planes::copy_values(&block[channel * size..], channels, part, 1, size),
            }
        }
    }
    Ok(())
}

/// The image whose channels lie one after the other in `data`.
pub fn interleaved(data: &[u8], shape: Shape, dtype: Dtype) -> Result<Image> {
    let (mut image, mut planes) = (Image::typed(shape, dtype)?, [[0; BLOCK]; 3]);
    let (channels, size) = (shape.channels.max(1), dtype.size());
    if (channels, size) == (3, 4) && !data.is_empty() {
        let (red, others) = bytemuck::cast_slice::<_, u32>(data).split_at(data.len() / 12);
        let ((green, blue), pixels) =
            (others.split_at(red.len()), bytemuck::cast_slice_mut::<_, [u32; 3]>(image.data_mut()));
        dispatch!(simd::level(), _simd => for (((&red, &green), &blue), pixel) in red.iter().zip(green).zip(blue).zip(pixels) {
            *pixel = [red, green, blue];
        });
        return Ok(image);
    }
    for (number, block) in image.data_mut().chunks_mut(channels * size * BLOCK).enumerate() {
        for (channel, plane) in data.chunks_exact(data.len() / channels).enumerate() {
            let part = &plane[number * size * BLOCK..][..block.len() / channels];
            match (channels, size) {
                (3, 1) => planes[channel][..part.len()].copy_from_slice(part),
                _ => planes::copy_values(part, 1, &mut block[channel * size..], channels, size),
            }
        }
        if (channels, size) == (3, 1) {
            planes::join(&planes, block);
        }
    }
    Ok(image)
}
