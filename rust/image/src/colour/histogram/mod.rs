//! Changes of contrast that follow from a channel's own histogram.

mod clahe;

use serde::Serialize;
use stoker_runtime::Result;

use crate::buffer::planes::Apart;
use crate::colour::lookup::{self, Table};
use crate::colour::spaces::Space;
use crate::{Dtype, Image, View};
pub use clahe::Clahe;

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "method", rename_all = "snake_case")]
pub enum Method {
    Keep,
    /// OpenCV's, in which the lowest level becomes 0.
    Equalise,
    /// Pillow's, in steps of whole pixels. It leaves out the count of the highest level that occurs, or else of 255.
    EqualiseInSteps {
        highest: bool,
    },
    /// Stretches the levels over the full range, apart from `cutoff` percent at either end.
    Stretch {
        cutoff: f64,
        ignore: Vec<u8>,
    },
    /// The only one that also takes uint16.
    Clahe(Clahe),
}

/// `methods` repeats over the channels. With `through`, which leads from the space of an image of three
/// channels to another, only that one's brightness changes.
pub fn spread(
    source: View<'_>,
    methods: &[Method],
    through: Option<[Space; 2]>,
    target: &mut Image,
) -> Result<()> {
    let ([from, to], shape) = (through.unwrap_or([Space::Rgb; 2]), source.shape());
    let mut apart = Apart::new(source, |planes| from.change(to, planes))?;
    let channels = (0..shape.channels).filter(|&channel| through.is_none() || channel == to.brightness());
    for (channel, method) in channels.zip(methods.iter().cycle()) {
        let plane = apart.channel(channel);
        let table = match method {
            Method::Keep => None,
            Method::Equalise => equalise(&counts(plane)),
            Method::EqualiseInSteps { highest } => equalise_in_steps(&counts(plane), *highest),
            Method::Stretch { cutoff, ignore } => stretch(counts(plane), *cutoff, ignore),
            Method::Clahe(clahe) if source.dtype() == Dtype::U16 => {
                clahe.apply::<u16>(bytemuck::cast_slice_mut(plane), shape.width).map(|()| None)?
            }
            Method::Clahe(clahe) => clahe.apply(plane, shape.width).map(|()| None)?,
        };
        lookup::apply(table.as_slice(), None, plane)?;
    }
    apart.join(|planes| to.change(from, planes), target)
}

/// Neighbours, which are often equal, go to different tallies, so that they need not wait for each other.
#[inline(always)]
fn tally(levels: &[u8], tallies: &mut [[u32; 256]; 4]) {
    let (fours, rest) = levels.as_chunks::<4>();
    for four in fours {
        for (tally, &level) in tallies.iter_mut().zip(four) {
            tally[usize::from(level)] += 1;
        }
    }
    rest.iter().for_each(|&level| tallies[0][usize::from(level)] += 1);
}

fn counts(plane: &[u8]) -> [u64; 256] {
    let mut counts = [0; 256];
    for part in plane.chunks(1 << 30) {
        let mut tallies = [[0; 256]; 4];
        tally(part, &mut tallies);
        tallies.iter().for_each(|tally| {
            counts.iter_mut().zip(tally).for_each(|(sum, &count)| *sum += u64::from(count))
        });
    }
    counts
}

/// Makes each entry from the pixels below its level, and those at it.
fn cumulative(counts: &[u64; 256], entry: impl Fn(u64, u64) -> u8) -> Table {
    let mut sum = 0;
    counts.map(|count| {
        sum += count;
        entry(sum - count, count)
    })
}

fn equalise(counts: &[u64; 256]) -> Option<Table> {
    let lowest = *counts.iter().find(|&&count| count > 0)?;
    let others = counts.iter().sum::<u64>() - lowest;
    let scale = 255.0 / others as f32;
    (others > 0).then(|| {
        cumulative(counts, |below, at| {
            ((below + at).saturating_sub(lowest) as f32 * scale).round_ties_even() as u8
        })
    })
}

fn equalise_in_steps(counts: &[u64; 256], highest: bool) -> Option<Table> {
    let (total, last) = (counts.iter().sum::<u64>(), *counts.iter().rfind(|&&count| count > 0)?);
    let step = (total - if highest { last } else { counts[255] }) / 255;
    (step > 0 && last < total)
        .then(|| cumulative(counts, |below, _| ((step / 2 + below) / step).min(255) as u8))
}

fn stretch(mut counts: [u64; 256], cutoff: f64, ignore: &[u8]) -> Option<Table> {
    ignore.iter().for_each(|&level| counts[usize::from(level)] = 0);
    let cut = (counts.iter().sum::<u64>() as f64 * cutoff / 100.0) as u64;
    let beyond_cut = |levels: &mut dyn Iterator<Item = usize>| {
        let mut sum = 0;
        Iterator::find(&mut &mut *levels, |&level| {
            sum += counts[level];
            sum > cut
        })
    };
    let (low, high) = (beyond_cut(&mut (0..256))? as f64, beyond_cut(&mut (0..256).rev())? as f64);
    let scale = 255.0 / (high - low);
    (high > low).then(|| std::array::from_fn(|level| (level as f64 * scale - low * scale) as u8))
}
