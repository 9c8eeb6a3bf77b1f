//! Sequential scans, in which each block is whole and goes straight through the inverse DCT.

use fearless_simd::{Simd, dispatch};
use stoker_runtime::{Result, simd};

use super::bits::Bits;
use super::frame::Frame;
use super::huffman::{Huffman, Pairs};
use super::idct;
use super::scan::Scan;

pub fn decode(scan: &Scan<'_>, frame: &mut Frame) -> Result<()> {
    dispatch!(simd::level(), simd => decode_with(simd, scan, frame))
}

#[inline(always)]
fn decode_with<S: Simd>(simd: S, scan: &Scan<'_>, frame: &mut Frame) -> Result<()> {
    let mut outputs: Vec<_> = frame.components.iter_mut().map(idct::Output::new).collect();
    let mut pairs: [Option<Box<Pairs>>; 4] = Default::default();
    let mut coefficients = [0; 64];
    scan.walk(
        #[inline(always)]
        |bits, carry, block, place| {
            let pairs = pairs[block.ac_number].get_or_insert_with(|| block.ac.pairs());
            coefficients[0] = bits.dc(block.dc, &mut carry.predictors[block.component])? as i16;
            read_ac(bits, block.ac, pairs, &mut coefficients)?;
            outputs[block.component].write(simd, &coefficients, place);
            coefficients = [0; 64];
            Some(())
        },
    )
}

#[inline(always)]
fn read_ac(bits: &mut Bits<'_>, table: &Huffman, pairs: &Pairs, block: &mut idct::Block) -> Option<()> {
    let mut index = 0;
    while index < 63 {
        index = bits.pairs(pairs, index, block);
        if index == 63 {
            break;
        }
        let (symbol, value) = bits.symbol(table)?;
        index += symbol.run() + 1;
        match (symbol.size(), symbol.run()) {
            (0, 15) => {}
            (0, _) => break,
            _ => *block.get_mut(index)? = value as i16,
        }
    }
    Some(())
}
