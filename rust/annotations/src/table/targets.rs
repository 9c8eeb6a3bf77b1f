//! The columns that have a row for each instance, while readers fill them.
//!
//! A new target is a file with its `Field` and its [`Target`], and a line in `targets!`. The builder then joins it
//! across threads and drops it with a bad image, and packs and pickles store it with the other columns.

use stoker_source::columns::{Columns, Field, Numeric, Offsets, SAMPLE};

pub const INSTANCES: Field<Offsets> = Field::new("instances", SAMPLE);
pub const BOXES: Field<[f32; 4]> = Field::new("boxes", INSTANCES.name);
pub const LABELS: Field<i64> = Field::new("labels", INSTANCES.name);
/// 1 for a box in which nothing should count, and else 0.
pub const CROWD: Field<u8> = Field::new("crowd", INSTANCES.name);

pub trait Target: Default {
    /// Says which columns it is stored in.
    type Fields;

    fn append(&mut self, other: Self);
    fn truncate(&mut self, instances: usize);
    /// An optional target that no reader has filled stores nothing.
    fn store(self, fields: Self::Fields, columns: &mut Columns);
}

impl<T: Numeric> Target for Vec<T> {
    type Fields = Field<T>;

    fn append(&mut self, other: Self) {
        self.extend(other);
    }

    fn truncate(&mut self, instances: usize) {
        Vec::truncate(self, instances);
    }

    fn store(self, field: Field<T>, columns: &mut Columns) {
        columns.insert(field, self);
    }
}

macro_rules! targets {
    ($($name:ident: $target:ty = $fields:expr,)*) => {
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
                $(Target::store(self.$name, $fields, columns);)*
            }
        }
    };
}

targets! {
    boxes: Vec<[f32; 4]> = BOXES,
    labels: Vec<i64> = LABELS,
    crowd: Vec<u8> = CROWD,
}
