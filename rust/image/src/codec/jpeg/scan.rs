//! A scan: which components and coefficients it carries, and the order of its blocks.

use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

use super::bits::{Bits, Entropy};
use super::frame::Frame;
use super::huffman::Huffman;
use super::tables::Tables;
use super::{cut_short, damaged};

pub struct Scan<'a> {
    /// The first and the last coefficient, in zigzag order.
    pub band: [usize; 2],
    /// Whether it adds a bit to coefficients that an earlier scan began.
    pub refines: bool,
    /// The place of the lowest bit that it carries.
    pub shift: u32,
    /// The blocks of one coded unit, in order.
    blocks: Vec<Block<'a>>,
    units: [usize; 2],
    restart_interval: usize,
    entropy: Entropy,
}

#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub component: usize,
    pub dc: &'a Huffman,
    pub ac: &'a Huffman,
    per_unit: [usize; 2],
    offset: [usize; 2],
}

/// What carries over from block to block, until a restart.
#[derive(Default)]
pub struct Carry {
    pub predictors: [i32; 4],
    /// Blocks that have nothing more in this band.
    pub empty_blocks: u32,
}

/// A bit for each coefficient from `first` to `last`.
#[inline(always)]
pub fn band_mask([first, last]: [usize; 2]) -> u64 {
    (u64::MAX << first) & (u64::MAX >> (63 - last))
}

impl<'a> Scan<'a> {
    /// Takes the scan's data from `rest`, and notes in `frame` what it brings.
    pub fn new(header: &[u8], rest: &mut &[u8], frame: &mut Frame, tables: &'a mut Tables) -> Result<Self> {
        let bad = || damaged("a scan header is invalid");
        let (&count, header) =
            header.split_first().filter(|(count, _)| (1..=4).contains(*count)).ok_or_else(bad)?;
        let (members, header) = header.split_at_checked(2 * usize::from(count)).ok_or_else(bad)?;
        // Some phones write nonsense here in sequential files, where it has no use.
        let [first, last, bits] =
            if frame.progressive { *header.first_chunk().ok_or_else(bad)? } else { [0, 63, 0] };
        let (band, shift) = ([first.into(), last.into()], u32::from(bits & 15));
        let band_fits = if first == 0 { last == 0 } else { first <= last && last < 64 && count == 1 };
        if frame.progressive && !(band_fits && shift <= 13) {
            return Err(bad());
        }

        tables.supply_standard_huffman()?;
        let (mut blocks, mut units) = (Vec::<Block<'a>>::new(), frame.units);
        for &[id, numbers] in members.as_chunks().0 {
            // Some encoders give all components the same id.
            let is_next = |&index: &usize| {
                frame.components[index].id == id && blocks.iter().all(|block| block.component != index)
            };
            let index = (0..frame.components.len()).find(is_next).ok_or_else(bad)?;
            let component = &mut frame.components[index];
            let quantisation = tables.quantisation.get(component.quantisation_number).copied().flatten();
            component.quantisation = Some(
                component
                    .quantisation
                    .or(quantisation)
                    .ok_or_else(|| damaged("a quantisation table is missing"))?,
            );
            if shift == 0 {
                component.finished |= band_mask(band);
            }
            // A progressive scan may name a table that it has no use for, and that does not exist.
            let huffman = |class: usize, number: u8, used: bool| {
                let table = tables.huffman[class].get(usize::from(if used { number } else { 0 }));
                table.and_then(Option::as_deref).ok_or_else(|| damaged("a Huffman table is missing"))
            };
            let (dc, ac) = (
                huffman(0, numbers >> 4, first == 0 && bits >> 4 == 0)?,
                huffman(1, numbers & 15, last > 0)?,
            );
            let per_unit = if count == 1 { [1; 2] } else { component.sampling };
            let block = |number| Block {
                component: index,
                dc,
                ac,
                per_unit,
                offset: [number % per_unit[0], number / per_unit[0]],
            };
            blocks.extend((0..per_unit[0] * per_unit[1]).map(block));
            if count == 1 {
                units = component.blocks;
            }
        }
        let restart_interval =
            if tables.restart_interval == 0 { usize::MAX } else { tables.restart_interval };
        Ok(Self {
            band,
            refines: bits >> 4 != 0,
            shift,
            blocks,
            units,
            restart_interval,
            entropy: Entropy::take(rest)?,
        })
    }

    /// Calls `decode` for each block in the file's order, with its column and row in its component.
    /// `decode` gives `None` for data that makes no sense.
    #[inline(always)]
    pub fn walk(
        &self,
        mut decode: impl FnMut(&mut Bits<'_>, &mut Carry, &Block<'a>, [usize; 2]) -> Option<()>,
    ) -> Result<()> {
        let (mut x, mut y) = (0, 0);
        for stretch in 0.. {
            let mut bits = self.entropy.stretch(stretch)?;
            let mut carry = Carry::default();
            for _ in 0..self.restart_interval {
                for block in &self.blocks {
                    let place =
                        [x * block.per_unit[0] + block.offset[0], y * block.per_unit[1] + block.offset[1]];
                    let decoded = decode(&mut bits, &mut carry, block, place);
                    if bits.overran() {
                        return Err(cut_short());
                    }
                    decoded.ok_or_else(|| damaged("its compressed data makes no sense"))?;
                }
                x += 1;
                if x == self.units[0] {
                    (x, y) = (0, y + 1);
                    if y == self.units[1] {
                        return Ok(());
                    }
                    checkpoint()?;
                }
            }
        }
        Ok(())
    }
}
