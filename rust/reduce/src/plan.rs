//! How the sums of one call are cut into tiles, and which kernels read them.

use crate::View;
use crate::tree::LANES;
use crate::view::Axis;

/// The most sums that are gathered side by side.
const WIDEST: usize = 256;

/// What is added up: one array, or the products of two, of one shape. No axis may be empty.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub factors: &'a [View<'a>],
    /// Bools of that shape. Where one is false, the term keeps its place in the order and adds nothing.
    pub mask: Option<&'a View<'a>>,
    /// So many leading axes stay.
    pub kept: usize,
}

pub struct Factor<'a> {
    pub kept: View<'a>,
    pub summed: View<'a>,
    /// If it is gathered: a whole tile and the last tile of a side, each with the sum as its last axis.
    pub tiles: Vec<View<'a>>,
}

/// Sums whose terms lie closer to each other's than to their own next are made side by side, as one tile.
pub struct Plan<'a> {
    pub sums: usize,
    pub terms: usize,
    /// The length of the kept axis that is cut into tiles, and their width.
    pub side: usize,
    pub width: usize,
    pub factors: Vec<Factor<'a>>,
    pub mask: Option<Factor<'a>>,
    /// Whether `floats` reads it, and not `gathered`.
    pub is_in_place: bool,
}

impl<'a> Plan<'a> {
    /// `is_plain` tells that the terms are floats, and no magnitudes.
    pub fn new(Operands { factors, mask, kept }: Operands<'a>, is_plain: bool) -> Self {
        let split = |view: &View<'a>| Factor {
            kept: view.along(view.axes[..kept].iter().copied()),
            summed: view.along(view.axes[kept..].iter().copied()),
            tiles: Vec::new(),
        };
        let (mut parts, mut mask_parts) = (Vec::from_iter(factors.iter().map(split)), mask.map(split));
        let last = |view: &View<'_>| view.axes[view.axes.len() - 1];
        let (first, dtype) = (&parts[0], factors[0].dtype);
        let (sums, terms, line) = (first.kept.len(), first.summed.len(), last(&first.summed));
        // Two arrays may join their axes differently, so then only the last is cut.
        let is_alone = factors.len() == 1 && mask.is_none();
        let tiled_axis = |view: &View<'_>, factor: &Factor<'_>| -> Axis {
            let unjoined = view.axes[..kept].iter().rfind(|axis| axis.0 > 1).filter(|_| !is_alone);
            unjoined.copied().unwrap_or(last(&factor.kept))
        };
        let (side, pitch) = tiled_axis(&factors[0], first);
        let is_nearer = pitch.abs() < line.1.abs();
        let is_tiled = side > 1 && (is_nearer || terms < 2 * LANES);
        let are_floats = is_plain
            && mask.is_none()
            && (dtype.kind, dtype.is_swapped) == (b'f', false)
            && dtype.width >= 4
            && factors.iter().all(|factor| factor.dtype == dtype);
        let is_across = are_floats && is_alone && side > 1 && pitch == dtype.width as isize;
        let has_lines = line.1 == dtype.width as isize && line.0 >= terms.min(8);
        let is_in_place = is_across || are_floats && (has_lines || !is_tiled);
        let (side, width) = match () {
            _ if is_across => {
                // Wide tiles stream better from memory, and narrow ones need less room for their partial sums.
                let widest = if sums * terms < 1 << 16 && terms > 8 { 512 } else { 1024 };
                (side, side.div_ceil(side.div_ceil(widest)).next_multiple_of(LANES).min(side))
            }
            _ if is_tiled && !is_in_place => (side, side.min(WIDEST)),
            _ => (1, 1),
        };
        if !is_in_place {
            for (view, factor) in factors.iter().chain(mask).zip(parts.iter_mut().chain(&mut mask_parts)) {
                let pitch = tiled_axis(view, factor).1;
                let tile = |width| view.along(view.axes[kept..].iter().copied().chain([(width, pitch)]));
                factor.tiles = vec![tile(width), tile(side % width)];
            }
        }
        Self { sums, terms, side, width, factors: parts, mask: mask_parts, is_in_place }
    }

    pub fn tiles(&self) -> usize {
        self.sums / self.side * self.side.div_ceil(self.width)
    }

    pub fn first_sum(&self, tile: usize) -> usize {
        let each_side = self.side.div_ceil(self.width);
        tile / each_side * self.side + tile % each_side * self.width
    }
}
