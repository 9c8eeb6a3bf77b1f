//! The tables that segments define and scans use.

use std::cell::RefCell;
use std::rc::Rc;

use stoker_runtime::Result;

use super::damaged;
use super::huffman::Huffman;

/// Each array is indexed by the number that the file gives a table.
#[derive(Default)]
pub struct Tables {
    /// The tables for DC coefficients, and then those for AC.
    pub huffman: [[Option<Rc<Huffman>>; 4]; 2],
    /// The quantisation tables, each in zigzag order.
    pub quantisation: [Option<[u16; 64]>; 4],
    /// Coded units between restart markers; 0 for none.
    pub restart_interval: usize,
}

impl Tables {
    pub fn read_huffman(&mut self, segment: &[u8]) -> Result<()> {
        self.define_huffman(segment, true)
    }

    /// Frames cut from Motion JPEG leave out their Huffman tables, and mean the standard's examples.
    pub fn supply_standard_huffman(&mut self) -> Result<()> {
        self.define_huffman(STANDARD_HUFFMAN, false)
    }

    fn define_huffman(&mut self, mut segment: &[u8], replace: bool) -> Result<()> {
        let bad = || damaged("a Huffman table is invalid");
        while let Some(([name, counts @ ..], rest)) = segment.split_first_chunk::<17>() {
            let total = counts.iter().map(|&count| usize::from(count)).sum();
            let (symbols, rest) = rest.split_at_checked(total).ok_or_else(bad)?;
            let class = self.huffman.get_mut(usize::from(name >> 4));
            let slot = class.and_then(|class| class.get_mut(usize::from(name & 15))).ok_or_else(bad)?;
            if replace || slot.is_none() {
                *slot = Some(huffman(counts, symbols).ok_or_else(bad)?);
            }
            segment = rest;
        }
        Ok(())
    }

    pub fn read_quantisation(&mut self, mut segment: &[u8]) -> Result<()> {
        let bad = || damaged("a quantisation table is invalid");
        while let Some(&name) = segment.split_off_first() {
            let width = if name >> 4 == 0 { 1 } else { 2 };
            let values = segment.split_off(..64 * width).ok_or_else(bad)?;
            let value = |index: usize| {
                values[index * width..][..width].iter().fold(0, |high, &low| high << 8 | u16::from(low))
            };
            *self.quantisation.get_mut(usize::from(name & 15)).ok_or_else(bad)? =
                Some(std::array::from_fn(value));
        }
        Ok(())
    }

    pub fn read_restart_interval(&mut self, segment: &[u8]) -> Result<()> {
        let bytes = segment.first_chunk().ok_or_else(|| damaged("the restart interval is invalid"))?;
        self.restart_interval = u16::from_be_bytes(*bytes).into();
        Ok(())
    }
}

/// Most files have the standard's tables, so each thread makes those once. That takes a twentieth of a photograph's time.
fn huffman(counts: &[u8; 16], symbols: &[u8]) -> Option<Rc<Huffman>> {
    thread_local! {
        static STANDARD: RefCell<[Option<Rc<Huffman>>; 4]> = RefCell::default();
    }
    let mut rest = STANDARD_HUFFMAN;
    for number in 0..4 {
        let total: usize = rest[1..17].iter().map(|&count| usize::from(count)).sum();
        if rest[1..17] == *counts && rest[17..17 + total] == *symbols {
            return STANDARD.with_borrow_mut(|made| {
                made[number] = made[number].take().or_else(|| Huffman::new(counts, symbols));
                made[number].clone()
            });
        }
        rest = &rest[17 + total..];
    }
    Huffman::new(counts, symbols)
}

/// Tables K.3 to K.6 of T.81, as the content of a segment.
const STANDARD_HUFFMAN: &[u8] = &[
    0, 0, 1, 5, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 16, 0, 2, 1, 3,
    3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125, 1, 2, 3, 0, 4, 17, 5, 18, 33, 49, 65, 6, 19, 81, 97, 7, 34, 113,
    20, 50, 129, 145, 161, 8, 35, 66, 177, 193, 21, 82, 209, 240, 36, 51, 98, 114, 130, 9, 10, 22, 23, 24,
    25, 26, 37, 38, 39, 40, 41, 42, 52, 53, 54, 55, 56, 57, 58, 67, 68, 69, 70, 71, 72, 73, 74, 83, 84, 85,
    86, 87, 88, 89, 90, 99, 100, 101, 102, 103, 104, 105, 106, 115, 116, 117, 118, 119, 120, 121, 122, 131,
    132, 133, 134, 135, 136, 137, 138, 146, 147, 148, 149, 150, 151, 152, 153, 154, 162, 163, 164, 165, 166,
    167, 168, 169, 170, 178, 179, 180, 181, 182, 183, 184, 185, 186, 194, 195, 196, 197, 198, 199, 200, 201,
    202, 210, 211, 212, 213, 214, 215, 216, 217, 218, 225, 226, 227, 228, 229, 230, 231, 232, 233, 234, 241,
    242, 243, 244, 245, 246, 247, 248, 249, 250, 1, 0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 1, 2,
    3, 4, 5, 6, 7, 8, 9, 10, 11, 17, 0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119, 0, 1, 2, 3, 17, 4, 5,
    33, 49, 6, 18, 65, 81, 7, 97, 113, 19, 34, 50, 129, 8, 20, 66, 145, 161, 177, 193, 9, 35, 51, 82, 240,
    21, 98, 114, 209, 10, 22, 36, 52, 225, 37, 241, 23, 24, 25, 26, 38, 39, 40, 41, 42, 53, 54, 55, 56, 57,
    58, 67, 68, 69, 70, 71, 72, 73, 74, 83, 84, 85, 86, 87, 88, 89, 90, 99, 100, 101, 102, 103, 104, 105,
    106, 115, 116, 117, 118, 119, 120, 121, 122, 130, 131, 132, 133, 134, 135, 136, 137, 138, 146, 147, 148,
    149, 150, 151, 152, 153, 154, 162, 163, 164, 165, 166, 167, 168, 169, 170, 178, 179, 180, 181, 182, 183,
    184, 185, 186, 194, 195, 196, 197, 198, 199, 200, 201, 202, 210, 211, 212, 213, 214, 215, 216, 217, 218,
    226, 227, 228, 229, 230, 231, 232, 233, 234, 242, 243, 244, 245, 246, 247, 248, 249, 250,
];
