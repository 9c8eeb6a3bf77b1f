//! Progressive scans, each of which adds some bits of some coefficients to every block.

use fearless_simd::{dispatch, i16x32, prelude::*};
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Buffer, Result, simd};

use super::bits::Bits;
use super::frame::Frame;
use super::huffman::Huffman;
use super::idct::{self, Block};
use super::scan::{Scan, band_mask};

pub fn decode(scan: &Scan<'_>, frame: &mut Frame) -> Result<()> {
    let mut stores: Vec<(&mut [Block], usize)> = frame
        .components
        .iter_mut()
        .map(|component| (bytemuck::cast_slice_mut(&mut component.coefficients), component.blocks_per_row))
        .collect();
    dispatch!(simd::level(), simd => scan.walk(
        #[inline(always)]
        |bits, carry, block, [x, y]| {
            let (store, blocks_per_row) = &mut stores[block.component];
            let coefficients = &mut store[y * *blocks_per_row + x];
            match (scan.band[0], scan.refines) {
                (0, false) => coefficients[0] = (bits.dc(block.dc, &mut carry.predictors[block.component])? << scan.shift) as i16,
                (0, true) => coefficients[0] |= (bits.read(1) << scan.shift) as i16,
                (_, false) => begin_ac(bits, block.ac, scan, &mut carry.empty_blocks, coefficients)?,
                (_, true) => refine_ac(simd, bits, block.ac, scan, &mut carry.empty_blocks, coefficients)?,
            }
            Some(())
        },
    ))
}

/// How many blocks, this one included, an end-of-band symbol with this run stands for.
#[inline(always)]
fn empty_run(bits: &mut Bits<'_>, run: usize) -> u32 {
    (1 << run) + bits.read(run as u32)
}

#[inline(always)]
fn begin_ac(
    bits: &mut Bits<'_>,
    table: &Huffman,
    scan: &Scan<'_>,
    empty_blocks: &mut u32,
    block: &mut Block,
) -> Option<()> {
    let mut index = scan.band[0];
    while *empty_blocks == 0 && index <= scan.band[1] {
        let (symbol, value) = bits.symbol(table)?;
        index += symbol.run() + 1;
        if symbol.size() != 0 {
            *block.get_mut(index - 1)? = (value << scan.shift) as i16;
        } else if symbol.run() != 15 {
            *empty_blocks = empty_run(bits, symbol.run());
        }
    }
    *empty_blocks = empty_blocks.saturating_sub(1);
    Some(())
}

/// Runs count only the coefficients that are still zero; each other one that a run passes gets a bit.
#[inline(always)]
fn refine_ac<S: Simd>(
    simd: S,
    bits: &mut Bits<'_>,
    table: &Huffman,
    scan: &Scan<'_>,
    empty_blocks: &mut u32,
    block: &mut Block,
) -> Option<()> {
    let zeros = i16x32::from_slice(simd, &block[..32]).simd_eq(0).to_bitmask()
        | i16x32::from_slice(simd, &block[32..]).simd_eq(0).to_bitmask() << 32;
    let mut ahead = band_mask(scan.band);
    while *empty_blocks == 0 && ahead != 0 {
        let (symbol, sign) = bits.symbol(table)?;
        if symbol.size() == 0 && symbol.run() != 15 {
            *empty_blocks = empty_run(bits, symbol.run());
            break;
        }
        let landing = (0..symbol.run()).fold(zeros & ahead, |left, _| left & left.wrapping_sub(1));
        let passed = ahead & (landing ^ landing.wrapping_sub(1));
        add_bits(bits, passed & !zeros, scan.shift, block);
        if symbol.size() != 0 {
            *block.get_mut(landing.trailing_zeros() as usize)? = (sign << scan.shift) as i16;
        }
        ahead &= !passed;
    }
    add_bits(bits, ahead & !zeros, scan.shift, block);
    *empty_blocks = empty_blocks.saturating_sub(1);
    Some(())
}

#[inline(always)]
fn add_bits(bits: &mut Bits<'_>, mut places: u64, shift: u32, block: &mut Block) {
    while places != 0 {
        let coefficient = &mut block[places.trailing_zeros() as usize];
        let step = (bits.read(1) << shift) as i16 & !*coefficient;
        *coefficient = coefficient.wrapping_add(step * (*coefficient >> 15 | 1));
        places &= places - 1;
    }
}

/// Turns the gathered coefficients into samples.
pub fn finish(frame: &mut Frame) -> Result<()> {
    for component in &mut frame.components {
        let store = std::mem::replace(&mut component.coefficients, Buffer::new(0)?);
        let rows = bytemuck::cast_slice::<u8, Block>(&store).chunks_exact(component.blocks_per_row);
        let mut output = idct::Output::new(component);
        for (y, row) in rows.enumerate() {
            checkpoint()?;
            dispatch!(simd::level(), simd => for (x, coefficients) in row.iter().enumerate() {
                output.write(simd, coefficients, [x, y]);
            });
        }
    }
    Ok(())
}
