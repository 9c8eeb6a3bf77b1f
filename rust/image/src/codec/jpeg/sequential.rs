//! Sequential scans, in which each block is whole and goes straight through the inverse DCT.
//!
//! There is one stream of bits. The loop is bound by its count of instructions as much as by the chain of look-ups, so
//! decoding three places of a scan at once, without branches, is no faster.

use fearless_simd::{Simd, dispatch};
use stoker_runtime::{Result, simd};

use super::bits::{Bits, Roomy};
use super::frame::Frame;
use super::huffman::Huffman;
use super::idct;
use super::scan::Scan;

#[repr(align(64))]
struct Aligned(Roomy);

pub fn decode(scan: &Scan<'_>, frame: &mut Frame) -> Result<()> {
    dispatch!(simd::level(), simd => decode_with(simd, scan, frame))
}

#[inline(always)]
fn decode_with<S: Simd>(simd: S, scan: &Scan<'_>, frame: &mut Frame) -> Result<()> {
    let mut outputs: Vec<_> = frame.components.iter_mut().map(idct::Output::new).collect();
    let mut coefficients = Aligned([0; _]);
    let (coefficients, mut unneeded) = (&mut coefficients.0, [0; _]);
    scan.walk(
        #[inline(always)]
        |bits, carry, block, place| {
            let dc = bits.dc(block.dc, &mut carry.predictors[block.component])?;
            let output = &mut outputs[block.component];
            if !output.keeps(place) {
                let skips = block.ac.skips();
                return read_ac(
                    bits,
                    block.ac,
                    &mut unneeded,
                    #[inline(always)]
                    |bits, index, _| bits.pass_over(skips, index),
                );
            }
            let pairs = block.ac.pairs();
            coefficients[0] = dc as i16;
            read_ac(
                bits,
                block.ac,
                coefficients,
                #[inline(always)]
                |bits, index, block| bits.pairs(pairs, index, block),
            )?;
            output.write(simd, coefficients.first_chunk()?, place);
            coefficients[..64].fill(0);
            Some(())
        },
    )
}

/// `quickly` takes the common symbols, and gives the index that it has reached.
#[inline(always)]
fn read_ac(
    bits: &mut Bits<'_>,
    table: &Huffman,
    block: &mut Roomy,
    quickly: impl Fn(&mut Bits<'_>, usize, &mut Roomy) -> usize,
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
            _ => *block[..64].get_mut(index)? = value as i16,
        }
    }
    Some(())
}
