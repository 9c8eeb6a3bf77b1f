//! What a column holds, and the rules that its values must keep.

use serde::{Deserialize, Serialize};
use stoker_runtime::{Error, Result};

use crate::{Number, schema};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Kind {
    #[default]
    Null,
    Bool,
    Number(Number),
    /// `large` is for offsets of 64 bits.
    Text {
        large: bool,
    },
    Bytes {
        large: bool,
    },
    /// Times, decimals and the like, which are only carried here.
    Opaque {
        dtype: String,
        width: usize,
    },
    List {
        large: bool,
    },
    FixedList(usize),
    Struct,
}

impl Kind {
    /// 0 if it has no offsets.
    pub(crate) fn offset_width(&self) -> usize {
        match self {
            Self::Text { large } | Self::Bytes { large } | Self::List { large } => 4 << usize::from(*large),
            _ => 0,
        }
    }

    pub(crate) fn has_values(&self) -> bool {
        !matches!(self, Self::Null | Self::List { .. } | Self::FixedList(_) | Self::Struct)
    }
}

const PLAIN: [(&str, Kind); 9] = [
    ("null", Kind::Null),
    ("bool", Kind::Bool),
    ("string", Kind::Text { large: false }),
    ("large_string", Kind::Text { large: true }),
    ("binary", Kind::Bytes { large: false }),
    ("large_binary", Kind::Bytes { large: true }),
    ("list", Kind::List { large: false }),
    ("large_list", Kind::List { large: true }),
    ("struct", Kind::Struct),
];

impl TryFrom<String> for Kind {
    type Error = String;

    /// The names are those of `datasets`.
    fn try_from(dtype: String) -> std::result::Result<Self, String> {
        let fixed = || dtype.strip_prefix("fixed_size_list[")?.strip_suffix(']')?.parse::<u32>().ok();
        (PLAIN.into_iter().find(|(name, _)| *name == dtype).map(|(_, kind)| kind))
            .or_else(|| Number::ALL.into_iter().find(|number| number.name() == dtype).map(Self::Number))
            .or_else(|| fixed().filter(|&size| size < 1 << 31).map(|size| Self::FixedList(size as usize)))
            .or_else(|| Some(Self::Opaque { width: schema::opaque(&dtype)?.1, dtype: dtype.clone() }))
            .ok_or_else(|| format!("{dtype:?} is not a dtype that stoker can store"))
    }
}

impl From<Kind> for String {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Number(number) => number.name().into(),
            Kind::Opaque { dtype, .. } => dtype,
            Kind::FixedList(size) => format!("fixed_size_list[{size}]"),
            _ => PLAIN.iter().find(|(_, plain)| *plain == kind).map_or("", |(name, _)| name).into(),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Field {
    pub name: String,
    #[serde(rename = "dtype")]
    pub kind: Kind,
    pub children: Vec<Field>,
    /// The name and metadata of an Arrow extension type.
    pub extension: Option<(String, String)>,
    /// Of a list that is an axis of an array: its length, unless that is free.
    #[serde(skip_serializing)]
    pub side: Option<usize>,
    /// An inner axis of an array may not be null.
    #[serde(skip_serializing)]
    pub required: bool,
    #[serde(skip_serializing)]
    pub labels: Option<Vec<String>>,
    /// The type was inferred, so a value that would have led to another one is refused.
    #[serde(skip_serializing)]
    pub inferred: bool,
}

impl Field {
    pub fn from_json(json: &str) -> Result<Self> {
        let field: Self = serde_json::from_str(json).map_err(|cause| {
            let cause = cause.to_string();
            Error::argument(cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause))
        })?;
        field.check().map(|()| field)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub(crate) fn check(&self) -> Result<()> {
        let children = usize::from(self.is_list());
        if self.kind != Kind::Struct && self.children.len() != children {
            return Err(Error::malformed(format!("the field {:?} has the wrong children", self.name)));
        }
        self.children.iter().try_for_each(Self::check)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, Kind::List { .. } | Kind::FixedList(_))
    }

    /// Of a list: the length that it must have.
    pub(crate) fn length(&self) -> Option<usize> {
        if let Kind::FixedList(size) = self.kind { Some(size) } else { self.side }
    }

    /// What its lists hold in the end.
    pub fn leaf(&self) -> &Self {
        if self.is_list() { self.children[0].leaf() } else { self }
    }

    pub fn number(&self) -> Option<Number> {
        match self.kind {
            Kind::Bool => Some(Number::Bool),
            Kind::Number(number) => Some(number),
            _ => None,
        }
    }

    /// Whether the same buffers would hold both.
    pub(crate) fn is_stored_as(&self, other: &Self) -> bool {
        let alike = |(one, other): (&Self, &Self)| {
            (self.is_list() || one.name == other.name) && one.is_stored_as(other)
        };
        self.kind == other.kind
            && self.children.len() == other.children.len()
            && self.children.iter().zip(&other.children).all(alike)
    }
}
