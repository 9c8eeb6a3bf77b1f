//! The actions that move pixels, and with them masks and labels. A mask has the size of its image.

use serde::Deserialize;
use stoker_image::buffer::last_pass::Patch;
use stoker_image::geometry::letterbox::Placement;
use stoker_image::geometry::pad::PadMode;
use stoker_image::geometry::resize::Filter;
use stoker_image::geometry::warp::{Homography, Interpolation, Remap};
use stoker_image::{Border, Matrix};
use stoker_runtime::{Error, Result};

use super::distortions::Distortion;
use crate::draw::builder::PlanBuilder;
use crate::draw::expression::{Evaluation, Id};
use crate::plan::framing::PartFilter;
use crate::{Primitive, Subject};

/// A size is a height and a width.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// The top, the left, the height and the width of a part within the image.
    Crop(Id),
    /// `amounts` are at the top, on the right, at the bottom and on the left.
    Pad {
        amounts: Id,
        outside: Outside,
    },
    Resize {
        size: Id,
        filter: Resampler,
        mask_filter: Resampler,
    },
    FlipLeftRight,
    FlipUpDown,
    /// So many quarters, clockwise.
    Turn(Id),
    /// `matrix` has the two rows of the map from the input to the output.
    Warp {
        matrix: Id,
        size: Id,
        interpolation: Interpolation,
        outside: Outside,
    },
    /// Takes four points, each as x and y, to four others.
    Perspective {
        from: Id,
        to: Id,
        size: Id,
        interpolation: Interpolation,
        outside: Outside,
    },
    Distort {
        map: Distortion,
        interpolation: Interpolation,
        outside: Outside,
    },
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resampler {
    Opencv(Filter),
    Pillow(PartFilter),
}

/// What lies beyond the edge. A fill has one value, or one for each channel.
#[derive(Debug, Clone, Deserialize)]
pub struct Outside {
    border: Border,
    fill: Id,
    mask_fill: Id,
}

impl Outside {
    pub(super) fn draw(
        &self,
        builder: &PlanBuilder,
        terms: &mut Evaluation<'_>,
    ) -> Result<(Border, Vec<f64>)> {
        let channels = builder.shape().channels;
        if builder.blank.is_some() || builder.subject == Subject::Coordinates {
            return Ok((Border::Constant, vec![builder.blank.unwrap_or_default(); channels]));
        }
        let fill = terms.values(if builder.is_map() { self.mask_fill } else { self.fill })?;
        let levels = super::levels::per_channel(&fill, channels)?;
        Ok((self.border, levels.into_iter().map(|level| builder.dtype().level(level)).collect()))
    }
}

impl Action {
    pub fn draw(&self, builder: &mut PlanBuilder, terms: &mut Evaluation<'_>) -> Result<()> {
        let (shape, frame) = (builder.shape(), builder.frame);
        if shape.size() != frame.size() {
            let message =
                format!("a mask of {:?} pixels does not fit its image of {:?}", shape.size(), frame.size());
            return Err(Error::argument(message));
        }
        let sampling = |interpolation| if builder.is_map() { Interpolation::Nearest } else { interpolation };
        match *self {
            Self::Crop(area) => builder.plan.push_crop(super::levels::area(builder, terms.counts(area)?)?)?,
            Self::Pad { amounts, ref outside } => {
                let outside = outside.draw(builder, terms)?;
                pad(builder, terms.counts(amounts)?, outside)?
            }
            Self::Resize { size, filter, mask_filter } => {
                let size @ [height, width] = with_pixels(terms.counts(size)?, builder)?;
                match if builder.is_map() { mask_filter } else { filter } {
                    _ if size == shape.size() => {}
                    Resampler::Opencv(filter) => {
                        builder.plan.push_resizing(Primitive::Resize { filter }, height, width)?
                    }
                    Resampler::Pillow(filter) => builder.plan.push_stretch(filter, size)?,
                }
            }
            Self::FlipLeftRight => builder.plan.push(Primitive::FlipLeftRight),
            Self::FlipUpDown => builder.plan.push(Primitive::FlipUpDown),
            Self::Turn(turns) => match terms.number(turns)?.rem_euclid(4.0) as usize {
                0 => {}
                2 => builder.plan.push(Primitive::Turn { turns: 2 }),
                turns => builder.plan.push_resizing(Primitive::Turn { turns }, shape.width, shape.height)?,
            },
            Self::Warp { matrix, size, interpolation, ref outside } => {
                let ([a, b, c, d, e, f], [height, width]) =
                    (terms.numbers(matrix)?, with_pixels(terms.counts(size)?, builder)?);
                let (matrix, (border, fill)) =
                    (Matrix([[a, b, c], [d, e, f]]), outside.draw(builder, terms)?);
                let inverse = matrix.inverse().ok_or_else(flat)?;
                if matrix != Matrix::IDENTITY || [height, width] != shape.size() {
                    let warp = Primitive::Warp {
                        matrix,
                        inverse,
                        interpolation: sampling(interpolation),
                        border,
                        fill,
                    };
                    builder.plan.push_resizing(warp, height, width)?;
                }
            }
            Self::Perspective { from, to, size, interpolation, ref outside } => {
                let (from, to) =
                    (bytemuck::cast(terms.numbers::<8>(from)?), bytemuck::cast(terms.numbers::<8>(to)?));
                let map = Remap::Perspective(Homography::between(from, to).ok_or_else(flat)?.by_centres());
                let ([height, width], (border, fill)) =
                    (with_pixels(terms.counts(size)?, builder)?, outside.draw(builder, terms)?);
                let remap = Primitive::Remap { map, interpolation: sampling(interpolation), border, fill };
                builder.plan.push_resizing(remap, height, width)?;
            }
            Self::Distort { ref map, interpolation, ref outside } => {
                with_pixels(shape.size(), builder)?;
                let (map, (border, fill)) = (map.draw(shape, terms)?, outside.draw(builder, terms)?);
                builder.plan.push(Primitive::Remap {
                    map,
                    interpolation: sampling(interpolation),
                    border,
                    fill,
                });
            }
        }
        builder.frame = frame.resized(builder.shape().height, builder.shape().width);
        Ok(())
    }
}

fn flat() -> Error {
    Error::argument("drew a transform that flattens the image")
}

fn with_pixels(size: [usize; 2], builder: &PlanBuilder) -> Result<[usize; 2]> {
    let before = builder.frame.size();
    if size.contains(&0) || before.contains(&0) {
        return Err(Error::argument(format!("cannot make {size:?} pixels of {before:?}")));
    }
    Ok(size)
}

fn pad(builder: &mut PlanBuilder, amounts: [usize; 4], (border, fill): (Border, Vec<f64>)) -> Result<()> {
    let ([top, right, bottom, left], inner) = (amounts, builder.shape());
    let (height, width) = (top + inner.height + bottom, left + inner.width + right);
    if amounts == [0; 4] {
        return Ok(());
    }
    let first = fill.first().copied().unwrap_or_default();
    builder.plan.push_resizing(
        Primitive::Pad { top, left, mode: PadMode::Border(border), fill: first },
        height,
        width,
    )?;
    if border == Border::Constant && fill.iter().any(|&level| level != first) {
        let values = Vec::from_iter(fill.iter().map(|&level| level as f32));
        let sides = [
            [0, 0, top, width],
            [height - bottom, 0, bottom, width],
            [0, 0, height, left],
            [0, width - right, height, right],
        ];
        for [top, left, height, width] in sides.into_iter().filter(|side| side[2] * side[3] > 0) {
            builder.plan.push(Primitive::Patch(Patch {
                area: Placement { top, left, height, width },
                values: values.clone(),
            }));
        }
    }
    Ok(())
}
