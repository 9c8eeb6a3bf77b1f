//! The columns that have a row for each instance, while readers fill them.
//!
//! A new target is a file with its `ColumnKey` and its [`Target`], and a line in `targets!`. The builder then joins it
//! across threads and drops it with a bad image, and packs and pickles store it with the other columns.

use stoker_source::columns::{ColumnKey, Columns, Numeric, Offsets, SAMPLE};

pub const INSTANCES: ColumnKey<Offsets> = ColumnKey::new("instances", SAMPLE);
pub const BOXES: ColumnKey<[f32; 4]> = ColumnKey::new("boxes", INSTANCES.name);
pub const LABELS: ColumnKey<i64> = ColumnKey::new("labels", INSTANCES.name);
/// 1 for a box in which nothing should count, and else 0.
pub const CROWD: ColumnKey<u8> = ColumnKey::new("crowd", INSTANCES.name);

pub trait Target: Default {
    /// Says which columns it is stored in.
    type Keys;

    fn append(&mut self, other: Self);
    fn truncate(&mut self, instances: usize);
    /// An optional target that no reader has filled stores nothing.
    fn store(self, keys: Self::Keys, columns: &mut Columns);
}

impl<T: Numeric> Target for Vec<T> {
    type Keys = ColumnKey<T>;

    fn append(&mut self, other: Self) {
        self.extend(other);
    }

    fn truncate(&mut self, instances: usize) {
        Vec::truncate(self, instances);
    }

    fn store(self, key: ColumnKey<T>, columns: &mut Columns) {
        columns.insert(key, self);
    }
}

macro_rules! targets {
    ($($name:ident: $target:ty = $keys:expr,)*) => {
        #[derive(Default)]
        pub struct Targets {
            $(pub $name: $target,)*
        }

        impl Targets {
            pub fn append(&mut self, other: Self) {
                $(Target::append(&mut self.$name, other.$name);)*
            }

            pub fn truncate(&mut self, instances: usize) {
                $(Target::truncate(&mut self.$name, instances);)*
            }

            pub fn store(self, columns: &mut Columns) {
                $(Target::store(self.$name, $keys, columns);)*
            }
        }
    };
}

targets! {
    boxes: Vec<[f32; 4]> = BOXES,
    labels: Vec<i64> = LABELS,
    crowd: Vec<u8> = CROWD,
}
