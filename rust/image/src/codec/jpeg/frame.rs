//! A frame: the image's components, their geometry at the chosen scale, and their samples.

use stoker_runtime::{Buffer, Result};

use super::{damaged, markers, unsupported};
use crate::Shape;

pub struct Frame {
    pub progressive: bool,
    /// The part that is decoded, after reduction, and its left and top before that.
    pub output: Shape,
    pub origin: [usize; 2],
    /// The side of a full-resolution block after reduction: 8, 4, 2 or 1.
    pub block_side: usize,
    /// The coded units of a scan of several components. Pairs are across, then down.
    pub units: [usize; 2],
    pub components: Vec<Component>,
}

pub struct Component {
    pub id: u8,
    /// Blocks in a coded unit.
    pub sampling: [usize; 2],
    pub quantisation_number: usize,
    /// The table as it stood at the component's first scan.
    pub quantisation: Option<[u16; 64]>,
    /// A bit for each coefficient whose last bit has been sent.
    pub finished: u64,
    /// The blocks that hold image; a scan of this component alone has just these.
    pub blocks: [usize; 2],
    /// Blocks in a row of `coefficients`, which are padded to whole coded units.
    pub blocks_per_row: usize,
    /// The first block that `plane` holds, and how many.
    pub first_kept: [usize; 2],
    pub kept: [usize; 2],
    pub block_side: usize,
    /// The samples of `plane` that hold image.
    pub size: [usize; 2],
    /// Output pixels for each sample.
    pub stretch: [usize; 2],
    pub plane: Buffer,
    /// `i16`s in zigzag order; empty unless the frame is progressive.
    pub coefficients: Buffer,
}

impl Frame {
    /// `part` has the edges of the pixels that are needed. Rows below it are not even read.
    pub fn new(marker: u8, segment: &[u8], divisor: usize, part: Option<[usize; 4]>) -> Result<Self> {
        let bad = || damaged("its frame header is invalid");
        let progressive = match marker {
            0xC0 | 0xC1 => false,
            0xC2 => true,
            0xC9 | 0xCA => return Err(unsupported("arithmetic coding")),
            _ => return Err(unsupported("lossless or hierarchical coding")),
        };
        let ([size @ .., count], rest) = segment.split_first_chunk::<6>().ok_or_else(bad)?;
        if size[0] != 8 {
            return Err(unsupported(&format!("{} bits per sample", size[0])));
        }
        if !matches!(count, 1 | 3 | 4) {
            return Err(unsupported(&format!("{count} components")));
        }
        let entries = rest.as_chunks::<3>().0.get(..usize::from(*count)).ok_or_else(bad)?;
        // With one component the factors mean nothing.
        let sampling = |&[_, factors, _]: &[u8; 3]| {
            if *count == 1 { [1; 2] } else { [factors >> 4, factors & 15].map(usize::from) }
        };
        if entries.iter().flat_map(sampling).any(|factor| !(1..=4).contains(&factor)) {
            return Err(bad());
        }
        let most = entries.iter().map(sampling).fold([1; 2], |[x, y], [h, v]| [x.max(h), y.max(v)]);
        let stored = markers::frame_shape(*size);
        // Whole coded units, with a margin for the smoothing of subsampled colour.
        let ([left, top, right, bottom], margin) =
            (part.unwrap_or([0, 0, stored.width, stored.height]), 3 * divisor);
        let (unit, block_side) = (most.map(|factor| 8 * factor), 8 / divisor);
        let ends = [(right, stored.width, unit[0]), (bottom, stored.height, unit[1])]
            .map(|(end, side, unit)| (end + margin).next_multiple_of(unit).min(side));
        let origin = [(left, 0), (top, 1)]
            .map(|(start, axis)| start.min(ends[axis]).saturating_sub(margin) / unit[axis] * unit[axis]);
        let (sides, kept_sides) = ([stored.width, ends[1]], [ends[0] - origin[0], ends[1] - origin[1]]);
        let units = [0, 1].map(|axis| sides[axis].div_ceil(unit[axis]));

        let component = |entry: &[u8; 3]| {
            let sampling = sampling(entry);
            let span = most.map(|factor| factor * block_side);
            let divides = |side: usize| (0..2).all(|axis| span[axis] % (sampling[axis] * side) == 0);
            // A subsampled component is reduced less, which can save upsampling it.
            let component_side = [8, 4, 2, 1].into_iter().find(|&side| side >= block_side && divides(side));
            let component_side = component_side.ok_or_else(|| unsupported("fractional subsampling"))?;
            let [blocks_per_row, block_rows] = [0, 1].map(|axis| units[axis] * sampling[axis]);
            let kept = [0, 1].map(|axis| kept_sides[axis].div_ceil(unit[axis]) * sampling[axis]);
            let measure = |sides: [usize; 2], per_block: usize| {
                [0, 1].map(|axis| (sides[axis] * sampling[axis] * per_block).div_ceil(8 * most[axis]))
            };
            let mut coefficients =
                Buffer::new(if progressive { blocks_per_row * block_rows * 128 } else { 0 })?;
            coefficients.fill(0);
            Ok(Component {
                id: entry[0],
                sampling,
                quantisation_number: entry[2].into(),
                quantisation: None,
                finished: 0,
                blocks: measure(sides, 1),
                first_kept: [0, 1].map(|axis| origin[axis] / unit[axis] * sampling[axis]),
                kept,
                blocks_per_row,
                block_side: component_side,
                size: measure(kept_sides, component_side),
                stretch: [0, 1].map(|axis| span[axis] / (sampling[axis] * component_side)),
                plane: Buffer::new(kept[0] * kept[1] * component_side * component_side)?,
                coefficients,
            })
        };
        let output = stored.resized(kept_sides[1].div_ceil(divisor), kept_sides[0].div_ceil(divisor));
        Ok(Self {
            progressive,
            output,
            origin,
            block_side,
            units,
            components: entries.iter().map(component).collect::<Result<_>>()?,
        })
    }

    pub fn is_complete(&self) -> bool {
        self.components.iter().all(|component| component.finished == u64::MAX)
    }

    pub fn has_every_component(&self) -> bool {
        self.components.iter().all(|component| component.quantisation.is_some())
    }
}

impl Component {
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.kept[0] * self.block_side
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[u8] {
        &self.plane[y * self.stride()..][..self.size[0]]
    }
}
