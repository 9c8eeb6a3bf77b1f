//! Writing what a user's transform gives into the arrays of a batch.

use rayon::prelude::*;
use stoker_image::buffer::last_pass::{self, Layer, Output};
use stoker_image::geometry::letterbox::Canvas;
use stoker_image::{Dtype, Shape};
use stoker_runtime::{Buffer, Error, Result};

use crate::Array;
use crate::tasks::pipeline::{Layout, View};

/// How the loader's arguments change what a transform gives.
#[derive(Debug, Clone, Copy)]
pub struct Stacking {
    /// What floats are stored as, unless they are to stay as they are.
    floats: Option<Dtype>,
    channels_last: bool,
}

impl View {
    pub(crate) fn layer(&self) -> Layer<'_> {
        (self.pixels.image.view(), &self.pixels.pass)
    }
}

impl Stacking {
    pub fn of(canvas: &Canvas) -> Self {
        Self {
            floats: Some(canvas.dtype).filter(|&dtype| dtype == Dtype::F16),
            channels_last: canvas.channels_last,
        }
    }

    /// The shape and the dtype that `view` has in the batch.
    pub(crate) fn form(self, view: &View) -> (Vec<usize>, Output) {
        let (image, dtype) = (view.pixels.image.shape(), view.pixels.pass.dtype(view.pixels.image.dtype()));
        let is_planar = view.layout == Layout::ChannelsFirst && !self.channels_last;
        let shape = match &view.layout {
            Layout::Other(shape) => shape.clone(),
            _ if is_planar => vec![image.channels, image.height, image.width],
            _ => vec![image.height, image.width, image.channels],
        };
        (
            shape,
            Output {
                dtype: self.floats.filter(|_| dtype.is_float()).unwrap_or(dtype),
                is_planar,
                is_large: true,
            },
        )
    }

    /// Each of `views` in the corner of zeros of this height and width, which none exceeds.
    pub(crate) fn padded(self, views: &[&View], [height, width]: [usize; 2]) -> Result<Array> {
        let kind = |view: &View| (view.pixels.image.shape().channels, self.form(view).1);
        let first @ (channels, output @ Output { dtype, is_planar, .. }) = kind(views[0]);
        if views.iter().any(|view| kind(view) != first) {
            return Err(Error::argument(
                "the transform gave images of several types, dtypes or channels for one batch",
            ));
        }
        let (whole, pixel) =
            (Shape { height, width, channels }, dtype.size() * if is_planar { 1 } else { channels });
        let mut data = Buffer::new((whole.len() * dtype.size()).saturating_mul(views.len()))?;
        data.par_chunks_exact_mut((whole.len() * dtype.size()).max(1)).zip(views).try_for_each(
            |(target, view)| {
                let shape = view.pixels.image.shape();
                if shape == whole {
                    return last_pass::write(view.layer(), None, output, target);
                }
                let mut part = Buffer::new(shape.len() * dtype.size())?;
                last_pass::write(view.layer(), None, Output { is_large: false, ..output }, &mut part)?;
                let mut lines = part.chunks_exact((shape.width * pixel).max(1));
                for (number, row) in target.chunks_exact_mut(width * pixel).enumerate() {
                    let line =
                        if number % height < shape.height { lines.next().unwrap_or_default() } else { &[] };
                    row[..line.len()].copy_from_slice(line);
                    row[line.len()..].fill(0);
                }
                Ok(())
            },
        )?;
        let shape = if is_planar {
            [views.len(), channels, height, width]
        } else {
            [views.len(), height, width, channels]
        };
        Ok(Array { dtype: dtype.name(), shape: shape.into(), data })
    }
}
