//! Huffman tables, laid out so that one look-up tells how far the next symbol starts.

/// Codes up to this long take one look-up. The table then fills 8 KB.
const QUICK_BITS: u32 = 11;

/// A decoded symbol: `run` zeros, then a value whose `size` bits follow the code.
#[derive(Debug, Clone, Copy, Default)]
pub struct Symbol(u32);

impl Symbol {
    fn new(byte: u8, code_length: u32) -> Self {
        let (run, size) = (u32::from(byte >> 4), u32::from(byte & 15));
        // The total comes first: the next look-up waits for it alone, and a shift takes it as it is.
        Self((code_length + size) | code_length << 8 | size << 16 | run << 24)
    }

    /// The bits of code and value together.
    #[inline(always)]
    pub fn length(self) -> u32 {
        self.0 & 63
    }

    /// 0 if the look-up found no code.
    #[inline(always)]
    pub fn code_length(self) -> u32 {
        self.0 >> 8 & 63
    }

    #[inline(always)]
    pub fn size(self) -> u32 {
        self.0 >> 16 & 63
    }

    #[inline(always)]
    pub fn run(self) -> usize {
        (self.0 >> 24) as usize
    }
}

pub struct Huffman {
    quick: [Symbol; 1 << QUICK_BITS],
    /// The longer codes in order, each with the first 16-bit pattern that comes after it.
    long: Vec<(u32, Symbol)>,
}

impl Huffman {
    /// `counts` gives the number of codes of each length from 1 to 16. `None` if they do not fit.
    pub fn new(counts: &[u8; 16], symbols: &[u8]) -> Option<Box<Self>> {
        let mut table = Box::new(Self { quick: [Symbol::default(); 1 << QUICK_BITS], long: Vec::new() });
        let lengths =
            (1..).zip(counts).flat_map(|(length, &count)| std::iter::repeat_n(length, count.into()));
        let mut start = 0;
        for (length, &byte) in lengths.zip(symbols) {
            let (symbol, end) = (Symbol::new(byte, length), start + (1 << (16 - length)));
            if end > 1 << 16 {
                return None;
            } else if length <= QUICK_BITS {
                table.quick[start >> (16 - QUICK_BITS)..end >> (16 - QUICK_BITS)].fill(symbol);
            } else {
                table.long.push((end as u32, symbol));
            }
            start = end;
        }
        Some(table)
    }

    /// The symbol at the top of `window`, if its code is short.
    #[inline(always)]
    pub fn quick(&self, window: u64) -> Symbol {
        self.quick[(window >> (64 - QUICK_BITS)) as usize]
    }

    /// For where [`Huffman::quick`] found no code.
    #[cold]
    pub fn long(&self, window: u64) -> Option<Symbol> {
        let pattern = (window >> 48) as u32;
        self.long.get(self.long.partition_point(|&(end, _)| end <= pattern)).map(|&(_, symbol)| symbol)
    }
}
