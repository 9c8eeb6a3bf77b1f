//! From a page's samples to grey or RGB, by Pillow's arithmetic.

use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Error, Result};

use super::{JPEG, Model, Page};
use crate::codec::samples::from_palette;
use crate::{Dtype, Image};

/// `palette` has all the reds, then the greens, then the blues.
pub fn of(mut samples: Image, page: &Page, palette: &[u16]) -> Result<Image> {
    let (top, colours) = ((1_u32 << page.bits) - 1, page.model.colours());
    if page.is_premultiplied && page.model != Model::Palette {
        change(&mut samples, |pixel| {
            let alpha = pixel[colours];
            pixel[..colours]
                .iter_mut()
                .for_each(|value| *value = (*value * top).checked_div(alpha).unwrap_or(0).min(top));
        })?;
    }
    let stretch = 255 / top.min(255);
    match page.model {
        Model::Palette if palette.is_empty() => return Err(Error::malformed("the TIFF lacks its palette")),
        Model::Palette => {
            let count = palette.len() / 3;
            let colour = |index| [0, 1, 2].map(|channel| (palette[channel * count + index] >> 8) as u8);
            return from_palette(samples.view(), &Vec::from_iter((0..count).map(colour)));
        }
        Model::WhiteIsZero => change(&mut samples, |pixel| pixel[0] = (top - pixel[0]) * stretch)?,
        Model::Grey if page.bits < 8 => change(&mut samples, |pixel| pixel[0] *= stretch)?,
        Model::Cmyk => change(&mut samples, |pixel| {
            let white = top - pixel[3];
            pixel[..3].iter_mut().for_each(|ink| *ink = white - (*ink * white + top / 2) / top);
        })?,
        Model::YCbCr if page.compression != JPEG => change(&mut samples, |pixel| {
            let (luma, blue, red) = (pixel[0] as f32, pixel[1] as f32 - 128.0, pixel[2] as f32 - 128.0);
            let chromas = [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue];
            pixel[..3].copy_from_slice(&chromas.map(|chroma| ((luma + chroma + 0.5) as u32).min(255)));
        })?,
        Model::Grey | Model::Rgb | Model::YCbCr => {}
    }
    Ok(samples)
}

fn change(image: &mut Image, rule: impl Fn(&mut [u32])) -> Result<()> {
    let (shape, is_deep) = (image.shape(), image.dtype() == Dtype::U16);
    let mut values = vec![0; shape.row_len()];
    for row in image.rows_mut() {
        checkpoint()?;
        match is_deep {
            true => values
                .iter_mut()
                .zip(row.as_chunks().0)
                .for_each(|(to, &from)| *to = u16::from_ne_bytes(from).into()),
            false => values.iter_mut().zip(&*row).for_each(|(to, &from)| *to = from.into()),
        }
        values.chunks_exact_mut(shape.channels).for_each(&rule);
        match is_deep {
            true => row
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(&values)
                .for_each(|(to, &from)| *to = (from as u16).to_ne_bytes()),
            false => row.iter_mut().zip(&values).for_each(|(to, &from)| *to = from as u8),
        }
    }
    Ok(())
}
