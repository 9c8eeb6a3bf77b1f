//! What the writer takes: anything that can show itself as one of a few forms.

use std::borrow::Cow;

use stoker_runtime::Result;

use crate::{Field, Number, Scalar};

/// An array in C order.
pub struct Dense<'a> {
    pub number: Number,
    pub shape: Cow<'a, [usize]>,
    pub bytes: Cow<'a, [u8]>,
}

pub enum View<'a, V> {
    Null,
    Scalar(Scalar, Number),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// The stored form of a value of an opaque field.
    Opaque(&'a [u8]),
    Dense(Dense<'a>),
    /// So many `item`s.
    Items(usize),
    /// So many `member`s.
    Members(usize),
    /// To be looked at instead.
    Other(V),
}

pub trait Value: Sized {
    /// `field` is where the value is to go.
    fn view(&self, field: &Field) -> Result<View<'_, Self>>;

    fn item(&self, index: usize) -> Result<Self>;

    fn member(&self, name: &str) -> Result<Option<Self>>;

    fn member_names(&self) -> Vec<String>;
}
