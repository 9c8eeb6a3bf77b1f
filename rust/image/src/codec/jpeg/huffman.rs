//! Huffman tables, laid out so that one look-up tells how far the next symbol starts.

use std::cell::OnceCell;
use std::rc::Rc;

/// Codes up to this long take one look-up. The table then fills 8 KB.
pub const QUICK_BITS: u32 = 11;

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

    /// The value behind this symbol's code at the top of `window`; meaningless if its size is 0.
    #[inline(always)]
    pub fn value(self, window: u64) -> i32 {
        // A value that starts with 0 is negative, and its inverted bits are its magnitude.
        let bits = window << self.code_length();
        let negative = !bits as i64 >> 63;
        let magnitude = (bits ^ negative as u64).wrapping_shr(self.size().wrapping_neg());
        (magnitude as i32 ^ negative as i32).wrapping_sub(negative as i32)
    }
}

/// One or two AC symbols. A single one is listed twice. The last value may run past the look-up if its sign does not,
/// for it is kept as its difference from the bits that the entry takes.
#[derive(Debug, Clone, Copy)]
#[repr(C, align(8))]
pub struct Pair {
    // Fields of their own, since a load takes fewer instructions than a shift and a mask.
    length: u8,
    /// 64 less the length.
    rest: u8,
    advances: [u8; 2],
    values: [i16; 2],
}

pub type Pairs = [Pair; 1 << QUICK_BITS];

impl Pair {
    /// Advances that lead beyond every block, so that one check finds all the ways out of the loop.
    const UNKNOWN: u8 = 64;
    const END: u8 = 65;
    /// Three entries and the look-up after them then need one refill.
    const MAX_LENGTH: u32 = 15;

    /// Each coefficient is how far on in the block it lies, and its value.
    fn new(length: u32, first: (u8, i16), second: (u8, i16)) -> Self {
        Self {
            length: length as u8,
            rest: 64 - length as u8,
            advances: [first.0, second.0],
            values: [first.1, second.1],
        }
    }

    /// The number of bits that the entry takes from the stream.
    #[inline(always)]
    pub fn length(&self) -> u32 {
        self.length.into()
    }

    #[inline(always)]
    pub fn first(&self) -> (usize, i16) {
        (self.advances[0].into(), self.values[0])
    }

    /// How far on the second coefficient lies.
    #[inline(always)]
    pub fn advance(&self) -> usize {
        self.advances[1].into()
    }

    /// `window` starts with this entry's bits.
    #[inline(always)]
    pub fn second_value(&self, window: u64) -> i16 {
        self.values[1].wrapping_add(window.wrapping_shr(self.rest.into()) as i16)
    }

    /// Whether the second symbol is the end of the block.
    #[inline(always)]
    pub fn ends_block(&self) -> bool {
        self.advances[1] == Self::END
    }
}

/// As many AC symbols as have their codes in a look-up, for passing over them. The last one's value need not fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Skip(u16);

pub type Skips = [Skip; 1 << QUICK_BITS];

impl Skip {
    const NOTHING: Self = Self(0);
    /// Advances that lead beyond every block, as for [`Pair`]. The end of the block is added to the symbols before it.
    const UNKNOWN: usize = 64;
    pub const END: usize = 512;

    fn new(length: u32, advance: usize) -> Self {
        Self(length as u16 | (advance as u16) << 6)
    }

    /// At most 26 bits.
    #[inline(always)]
    pub fn length(self) -> u32 {
        u32::from(self.0) & 63
    }

    #[inline(always)]
    pub fn advance(self) -> usize {
        usize::from(self.0) >> 6
    }
}

pub struct Huffman {
    quick: [Symbol; 1 << QUICK_BITS],
    /// The symbols of the longer codes, in order.
    long: Vec<Symbol>,
    /// For each of their lengths, the 16-bit pattern with which it starts, and the place in `long`.
    starts: [(u32, usize); 16 - QUICK_BITS as usize],
    pairs: OnceCell<Box<Pairs>>,
    skips: OnceCell<Box<Skips>>,
}

impl Huffman {
    /// `counts` gives the number of codes of each length from 1 to 16. `None` if they do not fit.
    pub fn new(counts: &[u8; 16], symbols: &[u8]) -> Option<Rc<Self>> {
        let (quick, starts) = ([Symbol::default(); 1 << QUICK_BITS], Default::default());
        let mut table =
            Self { quick, long: Vec::new(), starts, pairs: OnceCell::new(), skips: OnceCell::new() };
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
                table.long.push(symbol);
            }
            start = end;
        }
        let (mut pattern, mut place) = (0, 0);
        for (length, &count) in (1..).zip(counts) {
            if length > QUICK_BITS {
                table.starts[(length - QUICK_BITS - 1) as usize] = (pattern, place);
                place += usize::from(count);
            }
            pattern += u32::from(count) << (16 - length);
        }
        Some(Rc::new(table))
    }

    /// Each look-up waits for the one before, so taking two coefficients at a time is what speeds it up.
    #[inline(always)]
    pub fn pairs(&self) -> &Pairs {
        self.pairs.get_or_init(|| self.make_pairs())
    }

    #[inline(always)]
    pub fn skips(&self) -> &Skips {
        self.skips.get_or_init(|| self.make_skips())
    }

    fn make_pairs(&self) -> Box<Pairs> {
        // The coefficient or the end that follows `used` bits of `window`: the bits up to its end, those that settle
        // its entry, and its advance and value.
        let single = |window: u64, used: u32| {
            let symbol = self.quick(window << used);
            let (length, settled) =
                (used + symbol.length(), used + symbol.code_length() + symbol.size().min(1));
            match (symbol.size(), symbol.run()) {
                _ if symbol.code_length() == 0 || settled > QUICK_BITS || length > Pair::MAX_LENGTH => None,
                (0, 0) => Some((length, settled, (Pair::END, 0))),
                (0, _) => None,
                (_, run) => Some((length, settled, (run as u8 + 1, symbol.value(window << used) as i16))),
            }
        };
        let mut pairs = Box::new([Pair::new(0, (0, 0), (Pair::UNKNOWN, 0)); 1 << QUICK_BITS]);
        let mut index = 0;
        while index < pairs.len() {
            let window = (index as u64) << (64 - QUICK_BITS);
            let entry = |length: u32, first, (advance, value): (u8, i16)| {
                Pair::new(length, first, (advance, value.wrapping_sub((window >> (64 - length)) as i16)))
            };
            // All the entries that start with the same `settled` bits lie side by side, and are equal.
            let (pair, settled) = match single(window, 0) {
                None => (pairs[index], QUICK_BITS),
                Some((length, _, end @ (Pair::END, _))) => (entry(length, (1, 0), end), length),
                Some((length, _, first)) => match single(window, length) {
                    None => (entry(length, first, first), QUICK_BITS),
                    Some((length, settled, end @ (Pair::END, _))) => (entry(length, first, end), settled),
                    Some((length, settled, (advance, value))) => {
                        (entry(length, first, (first.0 + advance, value)), settled)
                    }
                },
            };
            let count = 1 << (QUICK_BITS - settled);
            pairs[index..][..count].fill(pair);
            index += count;
        }
        pairs
    }

    fn make_skips(&self) -> Box<Skips> {
        // The table for `room` bits starts at `1 << room`. Behind its first symbol, an entry is one of a smaller table.
        let mut tables = vec![Skip::NOTHING; 2 << QUICK_BITS];
        for room in 1..=QUICK_BITS {
            let (smaller, table) = tables.split_at_mut(1 << room);
            let mut index = 0;
            while index < 1 << room {
                let symbol = self.quick((index as u64) << (64 - room));
                if !(1..=room).contains(&symbol.code_length()) {
                    // Codes are in the order of their lengths.
                    break;
                }
                let ends = symbol.size() == 0 && symbol.run() != 15;
                let first = Skip::new(symbol.length(), if ends { Skip::END } else { symbol.run() + 1 });
                let entries = &mut table[index..][..1 << (room - symbol.code_length())];
                if ends || symbol.length() >= room {
                    entries.fill(first);
                } else {
                    let rests = &smaller[1 << (room - symbol.length())..];
                    for entries in entries.chunks_exact_mut(1 << (room - symbol.length())) {
                        entries.iter_mut().zip(rests).for_each(|(entry, rest)| entry.0 = first.0 + rest.0);
                    }
                }
                index += entries.len();
            }
        }
        let known = |skip| if skip == Skip::NOTHING { Skip::new(0, Skip::UNKNOWN) } else { skip };
        let whole = &tables[1 << QUICK_BITS..][..1 << QUICK_BITS];
        Box::new(std::array::from_fn(|index| known(whole[index])))
    }

    /// The symbol at the top of `window`, if its code is short.
    #[inline(always)]
    pub fn quick(&self, window: u64) -> Symbol {
        self.quick[(window >> (64 - QUICK_BITS)) as usize]
    }

    /// Decodes a code that is too long for [`Huffman::quick`].
    #[cold]
    pub fn long(&self, window: u64) -> Option<Symbol> {
        let pattern = (window >> 48) as u32;
        let longer = self.starts[1..].iter().filter(|&&(start, _)| start <= pattern).count();
        let (start, place) = self.starts[longer];
        self.long
            .get(place + (pattern.checked_sub(start)? >> (self.starts.len() - 1 - longer)) as usize)
            .copied()
    }
}
