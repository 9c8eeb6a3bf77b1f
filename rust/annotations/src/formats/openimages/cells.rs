//! Splitting one line of CSV. Lines are parsed apart, so that a stray quote costs only its own row.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder, Terminator};

use crate::text;

pub struct Cells {
    reader: Reader,
    bytes: Vec<u8>,
    /// Where each cell ends in `bytes`.
    ends: Vec<usize>,
    count: usize,
}

impl Cells {
    pub fn new(delimiter: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(delimiter).terminator(Terminator::Any(b'\n')).build();
        Self { reader, bytes: Vec::new(), ends: vec![0; 32], count: 0 }
    }

    pub fn split(&mut self, line: &str) {
        self.reader.reset();
        self.bytes.resize(line.len() + 1, 0);
        let (mut input, mut written) = (line.as_bytes(), 0);
        self.count = 0;
        loop {
            let (outcome, read, wrote, ended) =
                self.reader.read_record(input, &mut self.bytes[written..], &mut self.ends[self.count..]);
            (input, written, self.count) = (&input[read..], written + wrote, self.count + ended);
            match outcome {
                // Called again with no input, the reader ends the record.
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => self.bytes.resize(self.bytes.len() * 2, 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(self.ends.len() * 2, 0),
                ReadRecordResult::Record | ReadRecordResult::End => return,
            }
        }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// Trimmed, and empty past the last cell.
    pub fn get(&self, index: usize) -> &str {
        let Some(&end) = self.ends[..self.count].get(index) else { return "" };
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        let cell = text::trim(str::from_utf8(&self.bytes[start..end]).unwrap_or_default());
        // To the parser, quotes that follow a space are part of the value.
        cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell)
    }

    /// The number of cells, without the empty ones at the end.
    pub fn filled(&self) -> usize {
        (0..self.count).rfind(|&index| !self.get(index).is_empty()).map_or(0, |last| last + 1)
    }
}
