//! Ids as COCO files write them: nearly always whole numbers, but any text may be one.

use stoker_source::strings::Interner;

use crate::text::json::RawValue;

/// A whole number as itself, or else [`TEXT`] plus a number from [`Keys`].
#[derive(Clone, Copy)]
pub struct Key(u64);

const TEXT: u64 = 1 << 63;

/// Makes keys without looking anything up, so that each part of a file can be read on its own.
#[derive(Default)]
pub struct Keys(Interner);

impl Keys {
    #[inline]
    pub fn key(&mut self, value: RawValue<'_>) -> Key {
        match value.0 {
            digits @ ([b'0'] | [b'1'..=b'9', ..])
                if digits.len() < 19 && digits.iter().all(u8::is_ascii_digit) =>
            {
                Key(digits.iter().fold(0, |number, digit| number * 10 + u64::from(digit - b'0')))
            }
            _ => Key(TEXT | self.0.intern(&value.id()) as u64),
        }
    }
}

/// Numbers the distinct ids from 0.
#[derive(Default)]
pub struct Ids {
    pub spellings: Interner,
    /// A short cut past spelling a number.
    by_value: hashbrown::HashMap<u64, u32>,
}

impl Ids {
    #[inline]
    pub fn number(&mut self, Key(key): Key, keys: &Keys) -> u32 {
        if key >= TEXT {
            return self.spellings.intern(keys.0.get((key - TEXT) as usize)) as u32;
        }
        *self.by_value.entry(key).or_insert_with(|| self.spellings.intern(key.to_string().as_bytes()) as u32)
    }
}
