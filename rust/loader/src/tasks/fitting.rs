//! How images of any size come to fill a batch.

use std::sync::Arc;

use rayon::prelude::*;
use stoker_augment::{Plan, Primitive, Step as PlanStep};
use stoker_image::geometry::letterbox::{Canvas, Placement};
use stoker_image::geometry::resize::Filter;
use stoker_image::geometry::warp::Projection;
use stoker_image::{Image, Matrix, Shape};
use stoker_runtime::random::{Key, Purpose};
use stoker_runtime::{Buffer, Error, Result, budget};

use crate::tasks::images::{checked, images, shape_of};
use crate::tasks::labelled::Ready;
use crate::tasks::stacking::Stacking;
use crate::{Array, Column, Columns, Step};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// As large as its aspect allows, and centred on the fill colour.
    Letterbox,
    /// As large as its aspect allows, in the corner, on zeros.
    TopLeft,
    Stretch,
    /// At its own size, in the corner, on zeros as large as the batch needs.
    Pad,
    /// At its own size, in an array of its own.
    Apart,
}

impl Fit {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "letterbox" => Self::Letterbox,
            "top-left" => Self::TopLeft,
            "stretch" => Self::Stretch,
            "pad" => Self::Pad,
            "apart" => Self::Apart,
            _ => return Err(Error::argument(format!("there is no fit {name:?}"))),
        })
    }

    fn pads_with_zeros(self) -> bool {
        matches!(self, Self::TopLeft | Self::Pad)
    }
}

#[derive(Clone)]
pub struct Fitting {
    pub fit: Fit,
    /// How the images are written. Its size is not used.
    pub output: Canvas,
    /// Heights and widths, of which each step takes one. There are none if images keep their size.
    pub sizes: Arc<[[usize; 2]]>,
    /// [`Fit::Pad`] pads each side to a multiple of this.
    pub multiple: usize,
}

/// An image that is decoded and augmented, but for its last resampling.
pub(crate) struct Unrendered {
    pub image: Image,
    pub projection: Projection,
    pub placement: Placement,
}

/// What a batch needs to know of a sample's image.
pub(crate) struct Fitted {
    /// The parts of the canvas that show an image.
    shown: Vec<Placement>,
    /// The image, if the size of its canvas was not known when it was loaded.
    waiting: Option<Ready>,
}

impl Fitted {
    /// The height and width that are in use, from the canvas's corner.
    fn extent(&self) -> [usize; 2] {
        let grow = |[height, width]: [usize; 2], part: &Placement| {
            [height.max(part.top + part.height), width.max(part.left + part.width)]
        };
        self.shown.iter().fold([0; 2], grow)
    }

    fn write_mask(&self, width: usize, mask: &mut [u8]) {
        mask.fill(0);
        for part in &self.shown {
            let rows = mask.chunks_exact_mut(width).skip(part.top).take(part.height);
            rows.for_each(|row| row[part.left..][..part.width].fill(1));
        }
    }
}

impl Fitting {
    /// `None` if it depends on the images. The choice does not depend on the rank.
    pub(crate) fn canvas(&self, step: &Step) -> Option<Canvas> {
        let choice = match self.sizes.len() as u64 {
            0 | 1 => 0,
            count => Key::new(step.schedule.seed, step.schedule.epoch, Purpose::Size)
                .stream(step.consumed, 0)
                .below(count),
        };
        self.sizes.get(choice as usize).map(|&size| self.canvas_of(size))
    }

    fn canvas_of(&self, [height, width]: [usize; 2]) -> Canvas {
        Canvas { height, width, ..self.output }
    }

    pub(crate) fn sample_bytes(&self, step: &Step) -> usize {
        self.canvas(step).map_or(0, |canvas| canvas.bytes())
    }

    /// Where the result of `plan` goes. An image that keeps its size loses its last resize to the pass that writes the
    /// batch, so that a large JPEG need not be decoded in full.
    pub(crate) fn place(&self, canvas: Option<&Canvas>, plan: &mut Plan) -> Result<Placement> {
        let image = checked(plan, &self.output)?;
        Ok(match (canvas, self.fit) {
            (Some(canvas), Fit::Letterbox) => canvas.place(image),
            (Some(canvas), Fit::TopLeft) => Placement { top: 0, left: 0, ..canvas.place(image) },
            (Some(canvas), _) => canvas.whole(),
            (None, _) => {
                plan.steps.pop_if(|step| {
                    matches!(step, PlanStep { primitive: Primitive::Resize { filter: Filter::Linear }, .. })
                });
                Placement::of(image)
            }
        })
    }

    /// Writes `image` into `output`, or keeps it for `collate` if there is no canvas yet.
    pub(crate) fn draw(&self, canvas: Option<&Canvas>, image: Ready, output: &mut [u8]) -> Result<Fitted> {
        let shown = vec![image.placement()];
        match (canvas, image) {
            (Some(canvas), Ready::Unrendered(image)) => {
                self.render(canvas, &image, output).map(|()| Fitted { shown, waiting: None })
            }
            (_, Ready::Unrendered(image)) => {
                Ok(Fitted { shown, waiting: Some(Ready::Unrendered(self.compacted(image)?)) })
            }
            (_, image) => Ok(Fitted { shown, waiting: Some(image) }),
        }
    }

    /// A small part of a very large image is drawn now, since a sample that waits is outside the budget for decoding.
    fn compacted(&self, whole: Unrendered) -> Result<Unrendered> {
        let (source, placement) = (whole.image.view(), whole.placement);
        let canvas = self.canvas_of([placement.height, placement.width]).of_levels(source.dtype());
        if source.data().len() <= (budget::UNCOUNTED as usize).max(2 * canvas.bytes()) {
            return Ok(whole);
        }
        let mut image = Image::typed(canvas.shape(), canvas.dtype)?;
        canvas.draw(source, &whole.projection, canvas.whole(), image.data_mut())?;
        Ok(Unrendered { image, projection: Projection::new(Matrix::IDENTITY), placement })
    }

    /// Writes an image of the canvas's size, of which only the parts `shown` are more than padding.
    pub(crate) fn draw_mixed(
        &self,
        canvas: &Canvas,
        mixed: &Image,
        shown: Vec<Placement>,
        output: &mut [u8],
    ) -> Result<Fitted> {
        canvas.draw(mixed.view(), &Projection::new(Matrix::IDENTITY), canvas.whole(), output)?;
        let fitted = Fitted { shown, waiting: None };
        if self.fit.pads_with_zeros() {
            let mut mask = Buffer::new(canvas.height * canvas.width)?;
            fitted.write_mask(canvas.width, &mut mask);
            canvas.keep_only(&mask, output);
        }
        Ok(fitted)
    }

    fn render(&self, canvas: &Canvas, image: &Unrendered, output: &mut [u8]) -> Result<()> {
        let draw = if self.fit.pads_with_zeros() { Canvas::draw_on_zeros } else { Canvas::draw };
        draw(canvas, image.image.view(), &image.projection, image.placement, output)
    }

    /// The columns of the images, and the height and width of each one's canvas.
    pub(crate) fn collate(
        &self,
        step: &Step,
        data: Buffer,
        samples: &[&Fitted],
    ) -> Result<(Columns, Vec<[usize; 2]>)> {
        let extents = Vec::from_iter(samples.iter().map(|sample| sample.extent()));
        let render = |sample: &Fitted, canvas: &Canvas, output: &mut [u8]| match &sample.waiting {
            Some(Ready::Unrendered(image)) => self.render(canvas, image, output),
            _ => Ok(()),
        };
        let views = Vec::from_iter(samples.iter().filter_map(|sample| match &sample.waiting {
            Some(Ready::View(view)) => Some(view),
            _ => None,
        }));
        let (canvas, images) = match self.canvas(step) {
            Some(canvas) => (canvas, images(&canvas, data, samples.len())),
            None if self.fit == Fit::Apart => {
                let array = |(sample, &size): (&&Fitted, _)| {
                    let canvas = self.canvas_of(size);
                    let mut data = Buffer::new(canvas.bytes())?;
                    render(sample, &canvas, &mut data)?;
                    Ok(Array { dtype: canvas.dtype.name(), shape: shape_of(&canvas).into(), data })
                };
                let arrays = samples.par_iter().zip(&extents).map(array).collect::<Result<_>>()?;
                return Ok((vec![("images", Column::Ragged(arrays))], extents));
            }
            None => {
                let largest = |axis: usize| extents.iter().map(|size| size[axis]).fold(1, usize::max);
                let [height, width] = [0, 1].map(|axis| largest(axis).next_multiple_of(self.multiple));
                Shape::rgb(height, width).check_limit().map_err(|error| error.about("the padded batch"))?;
                let canvas = self.canvas_of([height, width]);
                if views.is_empty() {
                    let mut data = Buffer::new(canvas.bytes().saturating_mul(samples.len()))?;
                    let outputs = data.par_chunks_exact_mut(canvas.bytes()).zip(samples).with_max_len(1);
                    outputs.try_for_each(|(output, sample)| render(sample, &canvas, output))?;
                    (canvas, images(&canvas, data, samples.len()))
                } else {
                    (
                        canvas,
                        ("images", Column::Dense(Stacking::of(&canvas).padded(&views, [height, width])?)),
                    )
                }
            }
        };
        let (mut columns, size @ [height, width]) = (vec![images], canvas.shape().size());
        if self.fit.pads_with_zeros() {
            let mut data = Buffer::new(samples.len() * height * width)?;
            data.chunks_exact_mut(height * width)
                .zip(samples)
                .for_each(|(mask, sample)| sample.write_mask(width, mask));
            let mask = Array { dtype: "bool", shape: vec![samples.len(), height, width], data };
            columns.push(("pixel_mask", Column::Dense(mask)));
            columns.push(("fitted_sizes", Column::dense(&extents, |size| size.map(|side| side as i64))?));
        }
        Ok((columns, vec![size; samples.len()]))
    }
}
