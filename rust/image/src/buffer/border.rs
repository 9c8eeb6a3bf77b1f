//! What lies beyond an image's edge.

use serde::{Deserialize, Serialize};

/// Named as in `numpy.pad`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Border {
    Constant,
    /// `aaa|abc`
    Edge,
    /// `cba|abc`
    Symmetric,
    /// `dcb|abc`
    Reflect,
    Wrap,
}

impl Border {
    /// The pixel that stands for `index` on an axis of `len` pixels; `None` means the fill colour.
    #[inline(always)]
    pub fn resolve(self, index: i64, len: usize) -> Option<usize> {
        let len = len as i64;
        if (0..len).contains(&index) {
            return Some(index as usize);
        }
        let mirrored = |period: i64, turn: i64| {
            let phase = index.rem_euclid(period.max(1));
            if phase < len { phase } else { turn - phase }
        };
        Some(match self {
            _ if len == 0 => return None,
            Self::Constant => return None,
            Self::Edge => index.clamp(0, len - 1),
            Self::Symmetric => mirrored(2 * len, 2 * len - 1),
            Self::Reflect => mirrored(2 * len - 2, 2 * len - 2),
            Self::Wrap => index.rem_euclid(len),
        } as usize)
    }
}
