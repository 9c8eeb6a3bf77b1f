//! From a frame's components to RGB.

use fearless_simd::dispatch;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Result, simd};

use super::frame::Frame;
use super::upsample::Upsampler;
use crate::Image;

/// What the first three components are. A fourth is always black ink.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Model {
    Direct,
    LumaChroma,
}

impl Model {
    /// The standard leaves this open, so these are the customs that libjpeg follows.
    pub fn of(frame: &Frame, jfif: bool, adobe_transform: Option<u8>) -> Self {
        let direct = match (frame.components.len(), adobe_transform) {
            (1, _) | (4, None) => true,
            (3, _) if jfif => false,
            (_, Some(transform)) => transform == 0,
            _ => frame.components.iter().map(|component| component.id).eq(*b"RGB"),
        };
        if direct { Self::Direct } else { Self::LumaChroma }
    }
}

pub fn to_rgb(frame: &Frame, model: Model) -> Result<Image> {
    let mut image = Image::new(frame.output)?;
    let mut upsamplers: Vec<_> =
        frame.components.iter().map(|component| Upsampler::new(frame, component)).collect();
    for (y, row) in image.rows_mut().enumerate() {
        checkpoint()?;
        dispatch!(simd::level(), _simd => {
            let mut samples: [&[u8]; 4] = [&[]; 4];
            for (samples, upsampler) in samples.iter_mut().zip(&mut upsamplers) {
                *samples = upsampler.row(y);
            }
            let [a, b, c, black] = if frame.components.len() == 1 { [samples[0], samples[0], samples[0], &[]] } else { samples };
            let pixels = row.as_chunks_mut::<3>().0;
            let triples = pixels.iter_mut().zip(a).zip(b).zip(c);
            match model {
                Model::Direct => for (((pixel, &a), &b), &c) in triples {
                    *pixel = [a, b, c];
                },
                Model::LumaChroma => for (((pixel, &luma), &blue), &red) in triples {
                    *pixel = from_luma_chroma(luma, blue, red);
                },
            }
            // Adobe's programs store inks inverted, and every reader assumes so. YCCK undoes that for
            // the three colours.
            let flip = if model == Model::LumaChroma { 0xFF } else { 0 };
            for (pixel, &black) in pixels.iter_mut().zip(black) {
                for value in pixel {
                    *value = ((u16::from(*value ^ flip) * u16::from(black) + 127) / 255) as u8;
                }
            }
        });
    }
    Ok(image)
}

/// JFIF's formulas, with 16 bits of fraction.
#[inline(always)]
fn from_luma_chroma(luma: u8, blue: u8, red: u8) -> [u8; 3] {
    let (blue, red) = (i32::from(blue) - 128, i32::from(red) - 128);
    let level = |chroma: i32| (i32::from(luma) + ((chroma + 32_768) >> 16)).clamp(0, 255) as u8;
    [level(91_881 * red), level(-22_554 * blue - 46_802 * red), level(116_130 * blue)]
}
