//! Folding the end of a plan, and the letterbox after it, into one resampling.
//!
//! Geometry becomes one matrix, plus a frame for each step that fills in a colour. Recolouring moves to
//! the front, where it acts on the source and on the fill colours of earlier steps. Whatever comes
//! before the last step that cannot be folded runs as it is.

use stoker_image::codec::Decoded;
use stoker_image::letterbox::Placement;
use stoker_image::pad::PadMode;
use stoker_image::resize::Filter;
use stoker_image::warp::{Frame, Interpolation, Projection};
use stoker_image::{Border, Image, Matrix, Shape};
use stoker_runtime::Result;

use crate::run::{recolour, run};
use crate::{Plan, Primitive, Step};

pub struct Folded<'a> {
    exact: &'a [Step],
    folded: &'a [Step],
    chain: Chain,
}

/// The folded steps so far. Matrices lead back from the newest coordinates.
struct Chain {
    to_source: Matrix,
    /// Each with the number of the step that made it.
    frames: Vec<(usize, Frame)>,
    /// The pixel centres that crops and resizes have left since the last warp, in the newest coordinates.
    window: [f64; 4],
    /// That window as the first warp found it, in the source's coordinates.
    source_window: Option<[f64; 4]>,
}

impl<'a> Folded<'a> {
    /// `plan` is for an RGB image, whose result is to be stretched over `placement`.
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
        // Steps that run as they are count in pixels of the full picture.
        let forward = self.chain.to_source.inverse().filter(|_| self.exact.is_empty());
        forward.map_or(1.0, |forward| 1.0 / forward.largest_stretch())
    }

    /// Does all that comes before the resampling, and describes the resampling.
    pub fn prepare(self, Decoded { image, from_upright }: Decoded) -> Result<(Image, Projection)> {
        let to_pixels = if self.exact.is_empty() { from_upright } else { Matrix::IDENTITY };
        let mut image = run(self.exact, image)?;
        recolour(self.folded, image.data_mut())?;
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
                    chain.warp(number, step, *border, fill.first_chunk()?.map(|level| level as u8))?;
                }
                _ => return None,
            }
        }
        let picture = steps.last().map_or(input, |step| step.output);
        chain.reframe(placement.stretch(picture), picture.resized(placement.height, placement.width))?;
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
        self.advance(motion)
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
    filter != Filter::Nearest && 4 * output.height >= 3 * input.height && 4 * output.width >= 3 * input.width
}
