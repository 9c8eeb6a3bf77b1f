//! Many byte strings in one allocation, laid out as Arrow lays them out.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

#[derive(Debug, Clone, PartialEq)]
pub struct Strings {
    pub bytes: Vec<u8>,
    /// Where each string starts, and then where the last one ends.
    pub offsets: Vec<u64>,
}

impl Default for Strings {
    fn default() -> Self {
        Self { bytes: Vec::new(), offsets: vec![0] }
    }
}

impl Strings {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.offsets[index] as usize..self.offsets[index + 1] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn push(&mut self, string: &[u8]) {
        self.bytes.extend_from_slice(string);
        self.offsets.push(self.bytes.len() as u64);
    }

    pub fn append(&mut self, other: &Self) {
        let shift = self.bytes.len() as u64;
        self.bytes.extend_from_slice(&other.bytes);
        self.offsets.extend(other.offsets[1..].iter().map(|offset| offset + shift));
    }
}

/// Numbers distinct strings from 0, in the order in which they are first seen.
#[derive(Default)]
pub struct Interner {
    strings: Strings,
    numbers: HashTable<usize>,
    hasher: DefaultHashBuilder,
}

impl Interner {
    pub fn len(&self) -> usize {
        self.strings.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, number: usize) -> &[u8] {
        self.strings.get(number)
    }

    pub fn find(&self, string: &[u8]) -> Option<usize> {
        self.numbers.find(self.hasher.hash_one(string), |&number| self.get(number) == string).copied()
    }

    pub fn intern(&mut self, string: &[u8]) -> usize {
        self.find(string).unwrap_or_else(|| {
            let number = self.len();
            self.strings.push(string);
            let hash = |&number: &usize| self.hasher.hash_one(self.strings.get(number));
            self.numbers.insert_unique(hash(&number), number, hash);
            number
        })
    }

    pub fn text(&self, number: usize) -> String {
        String::from_utf8_lossy(self.get(number)).into_owned()
    }
}

impl<S: AsRef<[u8]>> FromIterator<S> for Strings {
    fn from_iter<I: IntoIterator<Item = S>>(items: I) -> Self {
        let mut strings = Self::default();
        items.into_iter().for_each(|item| strings.push(item.as_ref()));
        strings
    }
}
