//! Folding the end of a plan, and the letterbox after it, into one resampling.
//!
//! Geometry becomes one matrix, plus a frame for each step that fills in a colour. Recolouring moves to
//! the front, where it acts on the source and on the fill colours of earlier steps. Whatever comes
//! before the last step that cannot be folded runs on its own. Wherever the image shrinks, it is averaged first.

use stoker_image::codec::Decoded;
use stoker_image::geometry::letterbox::Placement;
use stoker_image::geometry::pad::PadMode;
use stoker_image::geometry::resize::{Filter, crop_and_resize};
use stoker_image::geometry::warp::{Frame, Interpolation, Projection};
use stoker_image::{Border, Image, Matrix, Shape};
use stoker_runtime::Result;

use crate::plan::antialias::{antialiased, reduced_shape, rescaling};
use crate::plan::run::{recolour, run};
use crate::{Plan, Primitive, Step};

pub struct Folded<'a> {
    exact: &'a [Step],
    folded: &'a [Step],
    chain: Chain,
}

/// The folded steps so far. Matrices lead back from the newest coordinates.
struct Chain {
    to_source: Matrix,
    /// The frames that show a fill colour, each with the number of the step that made it.
    frames: Vec<(usize, Frame)>,
    /// The pixel centres that crops and resizes have left since the last warp, in the newest coordinates.
    window: [f64; 4],
    /// That window as the first warp found it, in the source's coordinates.
    source_window: Option<[f64; 4]>,
    /// The edges of what the crops before the first warp have left of the source.
    kept: [f64; 4],
}

impl<'a> Folded<'a> {
    /// `plan` is for a grey or RGB image, whose result is to be stretched over `placement`.
    pub fn new(plan: &'a Plan, placement: Placement) -> Self {
        let mut start = 0;
        loop {
            let (exact, folded) = plan.steps.split_at(start);
            if let Some(chain) =
                Chain::fold(folded, exact.last().map_or(plan.input, |step| step.output), placement)
            {
                return Self { exact, folded, chain };
            }
            start += 1;
        }
    }

    /// How much smaller the source could be without the result losing detail.
    pub fn shrink(&self) -> f64 {
        // Steps that run as they are count in pixels of the full image.
        let forward = self.chain.to_source.inverse().filter(|_| self.exact.is_empty());
        forward.map_or(1.0, |forward| 1.0 / forward.largest_stretch())
    }

    /// Does all that comes before the resampling, and describes the resampling.
    pub fn prepare(self, Decoded { image, from_upright }: Decoded) -> Result<(Image, Projection)> {
        let to_pixels = if self.exact.is_empty() { from_upright } else { Matrix::IDENTITY };
        let mut image = run(&antialiased(self.exact), image)?;
        recolour(self.folded, image.data_mut())?;
        let (image, to_reduced) =
            reduce(image, to_pixels.bounds(self.chain.kept), self.chain.to_source.then(to_pixels))?;
        let to_pixels = to_pixels.then(to_reduced);
        let mut projection = Projection::new(self.chain.to_source.then(to_pixels));
        projection.output_window = self.chain.window;
        if let Some(window) = self.chain.source_window {
            projection.source_window = to_pixels.bounds(window);
        }
        for (number, mut frame) in self.chain.frames {
            recolour(&self.folded[number..], &mut frame.fill)?;
            projection.frames.push(frame);
        }
        Ok((image, projection))
    }
}

/// Averages the part `kept` of `image` down, if sampling it through `to_image` would alias. Also gives the map from
/// the old pixels to the new.
fn reduce(image: Image, kept: [f64; 4], to_image: Matrix) -> Result<(Image, Matrix)> {
    let ([left, top], part) = image.shape().pixels_within(kept);
    let Some(shape) = to_image.inverse().and_then(|forward| reduced_shape(part, forward)) else {
        return Ok((image, Matrix::IDENTITY));
    };
    let mut reduced = Image::typed(shape, image.dtype())?;
    crop_and_resize(
        image.view(),
        Placement { top, left, ..Placement::of(part) },
        Filter::Area,
        &mut reduced,
    )?;
    Ok((reduced, Matrix::translation(-(left as f64), -(top as f64)).then(rescaling(part, shape))))
}

fn centres(shape: Shape) -> [f64; 4] {
    [0.5, 0.5, shape.width as f64 - 0.5, shape.height as f64 - 0.5]
}

impl Chain {
    /// `None` if one of `steps` cannot be folded; never for no steps.
    fn fold(steps: &[Step], input: Shape, placement: Placement) -> Option<Self> {
        let mut chain = Self {
            to_source: Matrix::IDENTITY,
            frames: Vec::new(),
            window: centres(input),
            source_window: None,
            kept: input.edges(),
        };
        for (number, step) in steps.iter().enumerate() {
            match &step.primitive {
                Primitive::Tone { .. } | Primitive::HueSaturation { .. } | Primitive::DropBoxes { .. } => {}
                Primitive::FlipLeftRight | Primitive::FlipUpDown | Primitive::Crop { .. } => {
                    chain.reframe(step.matrix()?, step.output)?
                }
                Primitive::Resize { filter } if keeps_detail(step, *filter) => {
                    chain.reframe(step.matrix()?, step.output)?
                }
                Primitive::Pad { mode: PadMode::Border(border), fill, .. } => {
                    chain.warp(number, step, *border, [*fill as u8; 3])?
                }
                Primitive::Warp { interpolation: Interpolation::Linear, border, fill, .. } => {
                    let fill = match fill[..] {
                        [grey] => [grey; 3],
                        _ => *fill.first_chunk()?,
                    };
                    chain.warp(number, step, *border, fill.map(|level| level as u8))?;
                }
                _ => return None,
            }
        }
        let image = steps.last().map_or(input, |step| step.output);
        chain.reframe(placement.stretch(image), image.resized(placement.height, placement.width))?;
        Some(chain)
    }

    fn advance(&mut self, motion: Matrix) -> Option<()> {
        let back = motion.inverse()?;
        self.to_source = back.then(self.to_source);
        self.frames.iter_mut().for_each(|(_, frame)| frame.to_frame = back.then(frame.to_frame));
        Some(())
    }

    /// A step along the axes that shows nothing from beyond the edge.
    fn reframe(&mut self, motion: Matrix, output: Shape) -> Option<()> {
        let [left, top, right, bottom] = motion.bounds(self.window);
        let [x1, y1, x2, y2] = centres(output);
        self.window =
            [x1.clamp(left, right), y1.clamp(top, bottom), x2.clamp(left, right), y2.clamp(top, bottom)];
        self.advance(motion)?;
        if self.source_window.is_none() {
            self.kept = self.to_source.bounds(output.edges());
        }
        Some(())
    }

    fn warp(&mut self, number: usize, step: &Step, border: Border, fill: [u8; 3]) -> Option<()> {
        match border {
            Border::Constant => {
                self.frames.push((number, Frame { to_frame: Matrix::IDENTITY, shape: step.input, fill }))
            }
            // Clamping to the source's window is this border, but only for the first warp.
            Border::Edge if self.source_window.is_none() => {}
            _ => return None,
        }
        self.source_window.get_or_insert(self.to_source.bounds(self.window));
        self.window = centres(step.output);
        self.advance(step.matrix()?)
    }
}

/// Whether leaving out this resize's own resampling would go unseen. A blocky or low-resolution look is
/// what the user asked for, and must stay.
fn keeps_detail(step: &Step, filter: Filter) -> bool {
    let (input, output) = (step.input, step.output);
    let shrinks = 4 * output.height < 3 * input.height || 4 * output.width < 3 * input.width;
    // Enlarging by areas repeats each pixel, which is how pooling keeps its size.
    let enlarges = 2 * output.height > 3 * input.height || 2 * output.width > 3 * input.width;
    !(shrinks || filter == Filter::Nearest || filter == Filter::Area && enlarges)
}
