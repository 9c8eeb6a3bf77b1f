//! Colour spaces in eight bits, scaled as OpenCV scales them.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod linear;
mod perceptual;

use fearless_simd::dispatch;
use serde::{Deserialize, Serialize};
use stoker_runtime::{Result, simd};

use crate::buffer::planes::{self, Planes};
use crate::colour::hsv;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Space {
    Rgb,
    Bgr,
    /// Grey, as three equal channels.
    Gray,
    #[serde(rename = "YCrCb")]
    YCrCb,
    Hsv,
    Hls,
    #[serde(rename = "Lab")]
    Lab,
    #[serde(rename = "Luv")]
    Luv,
    Yuv,
    /// CIE XYZ.
    Cie,
}

macro_rules! each {
    ($planes:expr, $pixel:expr) => {
        dispatch!(simd::level(), _simd => planes::each($planes, #[inline(always)] |pixel| $pixel(pixel)))
    };
}

impl Space {
    /// The channel that holds brightness.
    pub fn brightness(self) -> usize {
        match self {
            Self::Hsv => 2,
            Self::Hls | Self::Cie => 1,
            _ => 0,
        }
    }

    /// Converts a block by way of RGB.
    pub fn change(self, to: Self, planes: &mut Planes) {
        if self != to {
            self.decode(planes);
            to.encode(planes);
        }
    }

    fn encode(self, planes: &mut Planes) {
        #[cfg(target_arch = "x86_64")]
        if let (Self::Hsv, Some(token)) = (self, simd::level().as_avx2()) {
            return avx2::to_hsv(token, planes);
        }
        match self {
            Self::Rgb => {}
            Self::Bgr => planes.swap(0, 2),
            Self::Gray => each!(planes, linear::to_grey),
            Self::YCrCb => each!(planes, linear::to_ycrcb),
            Self::Yuv => each!(planes, linear::to_yuv),
            Self::Cie => each!(planes, linear::to_xyz),
            Self::Hsv => each!(planes, hsv::to_hsv),
            Self::Hls => each!(planes, hsv::to_hls),
            Self::Lab => perceptual::to_lab(planes),
            Self::Luv => perceptual::to_luv(planes),
        }
    }

    fn decode(self, planes: &mut Planes) {
        #[cfg(target_arch = "x86_64")]
        if let (Self::Hsv, Some(token)) = (self, simd::level().as_avx2()) {
            return avx2::from_hsv(token, planes);
        }
        match self {
            Self::Rgb | Self::Gray => {}
            Self::Bgr => planes.swap(0, 2),
            Self::YCrCb => each!(planes, linear::from_ycrcb),
            Self::Yuv => each!(planes, linear::from_yuv),
            Self::Cie => each!(planes, linear::from_xyz),
            Self::Hsv => each!(planes, hsv::from_hsv),
            Self::Hls => each!(planes, hsv::from_hls),
            Self::Lab => perceptual::from_lab(planes),
            Self::Luv => perceptual::from_luv(planes),
        }
    }
}

/// Pixels have three channels. The result has a share `alpha`, from 0 to 1, of the converted ones.
pub fn convert(source: &[u8], from: Space, to: Space, alpha: f64, target: &mut [u8]) -> Result<()> {
    if alpha >= 1.0 {
        #[cfg(target_arch = "x86_64")]
        let (source, target) = match (from, to, simd::level().as_avx512(), simd::level().as_avx2()) {
            (Space::Rgb | Space::Bgr, Space::Gray, Some(token), _) => {
                let (source, target) = (source.as_chunks(), target.as_chunks_mut());
                avx512::grey(token, source.0, from == Space::Bgr, target.0);
                (source.1, target.1)
            }
            (Space::Rgb | Space::Bgr, Space::Gray, _, Some(token)) => {
                let (source, target) = (source.as_chunks(), target.as_chunks_mut());
                avx2::grey(token, source.0, from == Space::Bgr, target.0);
                (source.1, target.1)
            }
            _ => (source, target),
        };
        return planes::change(Some(source), target, |planes| from.change(to, planes));
    }
    let weight = (alpha * 256.0).round_ties_even() as u16;
    planes::change(Some(source), target, |planes| {
        let before = *planes;
        from.change(to, planes);
        dispatch!(simd::level(), _simd => {
            let weight = weight.min(256);
            for (new, &old) in planes.as_flattened_mut().iter_mut().zip(before.as_flattened()) {
                *new = ((u16::from(*new) * weight + u16::from(old) * (256 - weight) + 128) >> 8) as u8;
            }
        });
    })
}
