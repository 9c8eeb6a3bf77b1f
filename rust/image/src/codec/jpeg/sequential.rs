//! Sequential scans, in which each block is whole and goes straight through the inverse DCT.

use fearless_simd::{Simd, dispatch};
use stoker_runtime::{Result, simd};

use super::bits::Bits;
use super::frame::Frame;
use super::huffman::{Huffman, Pairs, Skips};
use super::idct;
use super::scan::Scan;

pub fn decode(scan: &Scan<'_>, frame: &mut Frame) -> Result<()> {
    dispatch!(simd::level(), simd => decode_with(simd, scan, frame))
}

#[inline(always)]
fn decode_with<S: Simd>(simd: S, scan: &Scan<'_>, frame: &mut Frame) -> Result<()> {
    let mut outputs: Vec<_> = frame.components.iter_mut().map(idct::Output::new).collect();
    let mut pairs: [Option<Box<Pairs>>; 4] = Default::default();
    let mut skips: [Option<Box<Skips>>; 4] = Default::default();
    let (mut coefficients, mut unneeded) = ([0; 64], [0; 64]);
    scan.walk(
        #[inline(always)]
        |bits, carry, block, place| {
            let dc = bits.dc(block.dc, &mut carry.predictors[block.component])?;
            let output = &mut outputs[block.component];
            if !output.keeps(place) {
                let skips = skips[block.ac_number].get_or_insert_with(|| block.ac.skips());
                return read_ac(
                    bits,
                    block.ac,
                    &mut unneeded,
                    #[inline(always)]
                    |bits, index, _| bits.pass_over(skips, index),
                );
            }
            let pairs = pairs[block.ac_number].get_or_insert_with(|| block.ac.pairs());
            coefficients[0] = dc as i16;
            read_ac(
                bits,
                block.ac,
                &mut coefficients,
                #[inline(always)]
                |bits, index, block| bits.pairs(pairs, index, block),
            )?;
            output.write(simd, &coefficients, place);
            coefficients = [0; 64];
            Some(())
        },
    )
}

/// `quickly` takes the common symbols, and gives the index that it has reached.
#[inline(always)]
fn read_ac(
    bits: &mut Bits<'_>,
    table: &Huffman,
    block: &mut idct::Block,
    quickly: impl Fn(&mut Bits<'_>, usize, &mut idct::Block) -> usize,
) -> Option<()> {
    let mut index = 0;
    while index < 63 {
        index = quickly(bits, index, block);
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
