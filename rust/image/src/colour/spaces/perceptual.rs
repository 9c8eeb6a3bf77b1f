//! CIE Lab and Luv of sRGB. The powers come from tables with OpenCV's steps, because a change of contrast
//! in these spaces would magnify any other rounding. Look-ups have loops of their own, so that the rest vectorises.

use std::sync::LazyLock;

use fearless_simd::dispatch;
use stoker_runtime::simd;

use crate::arithmetic::rows::{ROUNDER, greater, lesser, to_u8};
use crate::buffer::planes::{BLOCK, Planes};

/// XYZ is relative to the white point. These have 12 bits of fraction.
const TO_XYZ: [[u64; 3]; 3] = [[1777, 1541, 778], [871, 2929, 296], [73, 448, 3575]];
const TO_RGB: [[f32; 3]; 3] =
    [[3.079933, -1.53715, -0.542782], [-0.921235, 1.875991, 0.045244], [0.052891, -0.204043, 1.151152]];
const WHITE_X: f32 = 0.950456;
const WHITE_Z: f32 = 1.088754;
const WHITE_U: f32 = 0.197_839_43;
const WHITE_V: f32 = 0.468_342_2;
/// The bits of each of X, Y and Z in a word: 11 for 2040 steps, and 10 of fraction.
const FIELD: usize = 21;

struct Tables {
    /// What each channel's level adds to X, Y and Z.
    shares: [[u64; 256]; 3],
    /// Lab's cube root of each step, with 15 bits of fraction.
    roots: [u16; 2048],
    /// The level of each of 4096 steps of light.
    levels: [u8; 4096],
    #[cfg(target_arch = "x86_64")]
    stairs: super::avx512::Staircase,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let light = |x: f64| if x > 0.04045 { ((x + 0.055) / 1.055).powf(2.4) } else { x / 12.92 };
    let level = |x: f64| if x > 0.0031308 { 1.055 * x.powf(1.0 / 2.4) - 0.055 } else { x * 12.92 };
    let root = |x: f64| if x > 0.008856 { x.cbrt() } else { x * 7.787 + 16.0 / 116.0 };
    let share = |channel: usize, level: usize| {
        let steps = (light(level as f64 / 255.0) * 2040.0).round() as u64;
        // Red brings the half that rounds the sum.
        let field =
            |axis: usize| (steps * TO_XYZ[axis][channel] + 2) / 4 + if channel == 0 { 512 } else { 0 };
        (0..3).map(|axis| field(axis) << (FIELD * axis)).sum()
    };
    let levels = std::array::from_fn(|step| (level(step as f64 / 4096.0) * 255.0).round() as u8);
    Tables {
        shares: [0, 1, 2].map(|channel| std::array::from_fn(|level| share(channel, level))),
        roots: std::array::from_fn(|step| (root(step as f64 / 2040.0) * 32768.0).round() as u16),
        #[cfg(target_arch = "x86_64")]
        stairs: super::avx512::Staircase::new(&levels),
        levels,
    }
});

impl Tables {
    #[inline(always)]
    fn xyz(&self, planes: &Planes, i: usize) -> u64 {
        let share = |channel: usize| self.shares[channel][usize::from(planes[channel][i])];
        share(0) + share(1) + share(2)
    }

    #[inline(always)]
    fn root(&self, xyz: u64, axis: usize) -> u16 {
        self.roots[(xyz >> (FIELD * axis + 10)) as usize % 2048]
    }
}

#[inline(always)]
fn cube(x: f32) -> f32 {
    if x > 0.206893 { x * x * x } else { (x - 16.0 / 116.0) * (1.0 / 7.787) }
}

#[inline(always)]
fn root_of_lightness(level: u8) -> f32 {
    (f32::from(level) + 40.8) * (1.0 / 295.8)
}

/// The step of light that one row of the matrix gives.
#[inline(always)]
fn step(row: [f32; 3], [x, y, z]: [f32; 3]) -> u16 {
    let light = row[0] * 4096.0 * x + row[1] * 4096.0 * y + row[2] * 4096.0 * z;
    (lesser(greater(light, 0.0), 4095.0) + ROUNDER).to_bits() as u16
}

#[inline(always)]
fn steps(xyz: [f32; 3]) -> [u16; 3] {
    [step(TO_RGB[0], xyz), step(TO_RGB[1], xyz), step(TO_RGB[2], xyz)]
}

#[inline(never)]
fn store_levels(steps: &[[u16; BLOCK]; 3], planes: &mut Planes) {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = simd::level().as_avx512() {
        let (steps, levels) =
            (steps.as_flattened().as_chunks().0, planes.as_flattened_mut().as_chunks_mut().0);
        return super::avx512::climb(token, &TABLES.stairs, steps, levels);
    }
    let levels = &TABLES.levels;
    for (level, &step) in planes.as_flattened_mut().iter_mut().zip(steps.as_flattened()) {
        *level = levels[usize::from(step) % 4096];
    }
}

/// The look-ups stay scalar, since gathering the roots with AVX-512 takes as long.
pub fn to_lab(planes: &mut Planes) {
    let (tables, [mut x, mut y, mut z]) = (&*TABLES, [[0; BLOCK]; 3]);
    for i in 0..BLOCK {
        let xyz = tables.xyz(planes, i);
        (x[i], y[i], z[i]) = (tables.root(xyz, 0), tables.root(xyz, 1), tables.root(xyz, 2));
    }
    dispatch!(simd::level(), _simd => {
        let [lightness, a, b] = planes;
        for i in 0..BLOCK {
            let (x, y, z, centre) = (i32::from(x[i]), i32::from(y[i]), i32::from(z[i]), (128 << 15) + (1 << 14));
            lightness[i] = ((296 * y - 1_336_934 + (1 << 14)) >> 15).clamp(0, 255) as u8;
            a[i] = ((500 * (x - y) + centre) >> 15).clamp(0, 255) as u8;
            b[i] = ((200 * (y - z) + centre) >> 15).clamp(0, 255) as u8;
        }
    });
}

pub fn from_lab(planes: &mut Planes) {
    let mut found = [[0; BLOCK]; 3];
    dispatch!(simd::level(), _simd => {
        for i in 0..BLOCK {
            let y = root_of_lightness(planes[0][i]);
            let x = y + (f32::from(planes[1][i]) - 128.0) * 0.002;
            let z = y - (f32::from(planes[2][i]) - 128.0) * 0.005;
            [found[0][i], found[1][i], found[2][i]] = steps([cube(x), cube(y), cube(z)]);
        }
    });
    store_levels(&found, planes);
}

pub fn to_luv(planes: &mut Planes) {
    let (tables, mut sums, mut roots) = (&*TABLES, [0; BLOCK], [0; BLOCK]);
    for i in 0..BLOCK {
        sums[i] = tables.xyz(planes, i);
        roots[i] = tables.root(sums[i], 1);
    }
    dispatch!(simd::level(), _simd => {
        let [lightness, u, v] = planes;
        for i in 0..BLOCK {
            let field = |axis: usize| ((sums[i] >> (FIELD * axis)) as i32 & ((1 << FIELD) - 1)) as f32 - 512.0;
            let (x, y, z) = (field(0) * WHITE_X, field(1), field(2) * WHITE_Z);
            let (level, share) = (f32::from(roots[i]) * (295.8 / 32768.0) - 40.8, 1.0 / greater(x + 15.0 * y + 3.0 * z, 1.0));
            // OpenCV rounds this one down, after an interpolation that lies a little high.
            lightness[i] = to_u8(level - 0.43);
            u[i] = to_u8((level * (13.0 / 2.55) * (4.0 * x * share - WHITE_U) + 134.0) * (255.0 / 354.0));
            v[i] = to_u8((level * (13.0 / 2.55) * (9.0 * y * share - WHITE_V) + 140.0) * (255.0 / 262.0));
        }
    });
}

pub fn from_luv(planes: &mut Planes) {
    let mut found = [[0; BLOCK]; 3];
    dispatch!(simd::level(), _simd => {
        for i in 0..BLOCK {
            let (y, scale) = (cube(root_of_lightness(planes[0][i])), f32::from(planes[0][i]) * (13.0 / 2.55));
            let u = 3.0 * (f32::from(planes[1][i]) * (354.0 / 255.0) - 134.0 + scale * WHITE_U);
            let v = f32::from(planes[2][i]) * (262.0 / 255.0) - 140.0 + scale * WHITE_V;
            // OpenCV bounds these for the codes that stand for no colour.
            let share = lesser(greater(0.25 / v, -0.25), 0.25);
            let x = lesser(greater(3.0 * y * u * share, 0.0), 2.0);
            let z = lesser(greater(y * ((12.0 * scale - u) * share - 5.0), 0.0), 2.0);
            [found[0][i], found[1][i], found[2][i]] = steps([x * (1.0 / WHITE_X), y, z * (1.0 / WHITE_Z)]);
        }
    });
    store_levels(&found, planes);
}
