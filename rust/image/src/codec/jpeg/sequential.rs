//! Sequential scans, in which each block is whole and goes straight through the inverse DCT.

use fearless_simd::{Simd, dispatch};
use stoker_runtime::{Result, simd};

use super::bits::Bits;
use super::frame::Frame;
use super::huffman::Huffman;
use super::idct::{self, Dequantiser};
use super::scan::Scan;

pub fn decode(scan: &Scan<'_>, frame: &mut Frame) -> Result<()> {
    dispatch!(simd::level(), simd => decode_with(simd, scan, frame))
}

#[inline(always)]
fn decode_with<S: Simd>(simd: S, scan: &Scan<'_>, frame: &mut Frame) -> Result<()> {
    let mut outputs: Vec<_> = frame.components.iter_mut().map(idct::Output::new).collect();
    scan.walk(
        #[inline(always)]
        |bits, carry, block, place| {
            let output = &mut outputs[block.component];
            let mut coefficients = idct::Block::default();
            output.dequantiser.put(
                0,
                bits.dc(block.dc, &mut carry.predictors[block.component])?,
                &mut coefficients,
            );
            read_ac(bits, block.ac, &output.dequantiser, &mut coefficients)?;
            output.write(simd, &coefficients, place);
            Some(())
        },
    )
}

#[inline(always)]
fn read_ac(
    bits: &mut Bits<'_>,
    table: &Huffman,
    dequantiser: &Dequantiser,
    block: &mut idct::Block,
) -> Option<()> {
    let mut index = 0;
    loop {
        let (symbol, value) = bits.symbol(table)?;
        index += symbol.run() + 1;
        if symbol.size() == 0 {
            // Only a run of 15 stands for zeros; any other ends the block.
            if symbol.run() != 15 || index >= 63 {
                return Some(());
            }
            continue;
        }
        dequantiser.put(index, value, block);
        if index >= 63 {
            return (index == 63).then_some(());
        }
    }
}
