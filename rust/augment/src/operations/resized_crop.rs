//! Taking a part of an image and bringing it to a fixed size: torchvision's `RandomResizedCrop`, and its `Resize` followed
//! by `CenterCrop`.

use serde::Deserialize;
use stoker_image::{Dtype, Shape};
use stoker_runtime::random::Stream;
use stoker_runtime::{Error, Result};

use crate::draw::Draws;
use crate::draw::builder::PlanBuilder;
use crate::plan::framing::{Part, PartFilter};
use crate::{Primitive, Subject};

/// After this many draws of a crop that does not fit the image, one is taken from its centre.
const TRIES: usize = 10;

#[derive(Debug, Clone, Deserialize)]
pub struct ResizedCrop {
    height: usize,
    width: usize,
    region: Region,
    /// By default `Area` for a random crop, and `Bilinear` for a central one.
    filter: Option<PartFilter>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Region {
    /// `scale` bounds the crop's share of the area, and `ratio` its width over its height. `flip` is the probability
    /// that it is mirrored.
    Random { scale: [f64; 2], ratio: [f64; 2], flip: f64 },
    /// `share` is the output's part of each side of the resized image: 0.875 is a resize to 256 and a crop of 224.
    Centre { share: f64 },
}

impl ResizedCrop {
    pub fn draw(&self, builder: &mut PlanBuilder, draws: &mut Draws<'_>) -> Result<()> {
        let (frame, output) = (builder.frame, builder.frame.resized(self.height, self.width));
        if [frame, output, builder.shape()].iter().any(|shape| shape.size().contains(&0)) {
            return Err(Error::argument("cannot crop an image that has no pixels, nor to no pixels"));
        }
        output.check_limit()?;
        let (flips, [left, top, right, bottom], filter) = match self.region {
            Region::Random { scale, ratio: ratio @ [low, high], flip } if 0.0 < low && low <= high => (
                draws.unit() < flip,
                random_crop(frame, scale, ratio, draws).map(|edge| edge as f64),
                PartFilter::Area,
            ),
            Region::Centre { share: share @ 0.001..=1.0 } => {
                (false, centre_crop(frame, output, share), PartFilter::Bilinear)
            }
            region => return Err(Error::argument(format!("cannot crop by {region:?}"))),
        };
        let filter = match builder.subject {
            Subject::SegmentationMap => PartFilter::Nearest,
            _ if builder.dtype() != Dtype::U8 => PartFilter::Area,
            _ => self.filter.unwrap_or(filter),
        };
        let ([down, across], size) = (builder.density(), builder.in_proportion(output.size()));
        let edges = [left * across, top * down, right * across, bottom * down];
        // A random crop is cut out before it is resized, and a central one after.
        let window = matches!(self.region, Region::Random { .. }).then_some(edges);
        builder.frame = output;
        builder.resample(Primitive::ResizePart(Part { edges, window, filter }), size)?;
        if flips {
            builder.plan.push(Primitive::FlipLeftRight);
        }
        Ok(())
    }
}

fn random_crop(image: Shape, scale: [f64; 2], ratio: [f64; 2], stream: &mut Stream) -> [usize; 4] {
    let (width, height) = (image.width as f64, image.height as f64);
    for _ in 0..TRIES {
        let area = width * height * (scale[0] + (scale[1] - scale[0]) * stream.unit());
        let aspect = ratio[0] * (ratio[1] / ratio[0]).powf(stream.unit());
        let [across, down] = [area * aspect, area / aspect].map(|square| square.sqrt().round() as usize);
        if (1..=image.width).contains(&across) && (1..=image.height).contains(&down) {
            let [left, top] = [image.width - across, image.height - down]
                .map(|room| stream.below(room as u64 + 1) as usize);
            return [left, top, left + across, top + down];
        }
    }
    let aspect = (width / height).clamp(ratio[0], ratio[1]);
    let widest = width.min(height * aspect);
    let [across, down] = [widest, widest / aspect].map(|side| side.round().max(1.0) as usize);
    let (left, top) = ((image.width - across) / 2, (image.height - down) / 2);
    [left, top, left + across, top + down]
}

/// The part that torchvision's `Resize` and then `CenterCrop` show, with their roundings.
fn centre_crop(image: Shape, output: Shape, share: f64) -> [f64; 4] {
    let (sides, crop) = ([image.width, image.height], [output.width, output.height]);
    let least = crop.map(|side| (side as f64 / share + 1e-6) as usize);
    let tight = usize::from(least[1] * sides[0] > least[0] * sides[1]);
    let [(left, right), (top, bottom)] = [0, 1].map(|axis| {
        let resized = least[tight] * sides[axis] / sides[tight];
        let start = ((resized - crop[axis]) as f64 / 2.0).round_ties_even();
        let step = sides[axis] as f64 / resized as f64;
        (start * step, (start + crop[axis] as f64) * step)
    });
    [left, top, right, bottom]
}
