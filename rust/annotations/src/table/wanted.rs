//! The names of the targets, which are what an instance may have besides its box.

use std::ops::BitOrAssign;

use stoker_runtime::{Error, Result};

/// Some of the targets: those that a scan was asked for, or those that its files hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TargetSet(u8);

const NAMES: [&str; 4] = ["polygons", "masks", "keypoints", "corners"];

impl TargetSet {
    pub const NONE: Self = Self(0);
    pub const POLYGONS: Self = Self(1);
    pub const MASKS: Self = Self(2);
    /// Either name reads both rings and run lengths, since a mask is filled from whichever an instance has.
    pub const OUTLINES: Self = Self(3);
    pub const KEYPOINTS: Self = Self(4);
    pub const CORNERS: Self = Self(8);
    /// The targets that can be made from a polygon.
    pub const FROM_POLYGONS: Self = Self(Self::OUTLINES.0 | Self::CORNERS.0);

    pub fn named(names: &[impl AsRef<str>]) -> Result<Self> {
        names.iter().map(AsRef::as_ref).try_fold(Self::NONE, |set, name| {
            match NAMES.iter().position(|&known| known == name) {
                Some(bit) => Ok(Self(set.0 | 1 << bit)),
                None => Err(Error::argument(format!(
                    "each of targets must be polygons, masks, keypoints or corners, not {name:?}"
                ))),
            }
        })
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        NAMES.into_iter().enumerate().filter(move |(bit, _)| self.0 & 1 << bit != 0).map(|(_, name)| name)
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn has_any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    /// Those of this set that a scan for `scanned` has not read.
    pub fn beyond(self, mut scanned: Self) -> Self {
        if scanned.has_any(Self::OUTLINES) {
            scanned |= Self::OUTLINES;
        }
        Self(self.0 & !scanned.0)
    }
}

impl BitOrAssign for TargetSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
