//! CIE Lab and Luv of sRGB. The powers are minimax polynomials, good to a fifth of a level, which
//! vectorise where tables do not. Each stage is a loop of its own, so that its constants fit the registers.

use fearless_simd::dispatch;
use stoker_runtime::simd;

use crate::planes::{BLOCK, Planes};
use crate::rows::{greater, lesser, to_u8};

type Floats = [[f32; BLOCK]; 3];

/// XYZ is relative to the white point.
const TO_XYZ: [[f32; 3]; 3] =
    [[0.433953, 0.376219, 0.189828], [0.212671, 0.71516, 0.072169], [0.017758, 0.109477, 0.872765]];
const TO_RGB: [[f32; 3]; 3] =
    [[3.079933, -1.53715, -0.542782], [-0.921235, 1.875991, 0.045244], [0.052891, -0.204043, 1.151152]];
const WHITE_X: f32 = 0.950456;
const WHITE_Z: f32 = 1.088754;
const WHITE_U: f32 = 0.197_839_43;
const WHITE_V: f32 = 0.468_342_2;

#[inline(always)]
fn polynomial<const TERMS: usize>(x: f32, terms: [f32; TERMS]) -> f32 {
    let mut sum = terms[0];
    for term in &terms[1..] {
        sum = sum * x + term;
    }
    sum
}

#[inline(always)]
fn light(level: u8) -> f32 {
    let x = f32::from(level) * (1.0 / 255.0);
    let curved = polynomial(x, [-0.117_093_25, 0.526_324_1, 0.561_106_1, 0.028_093_686, 0.001_070_063_4]);
    if x > 0.04045 { curved } else { x * (1.0 / 12.92) }
}

#[inline(always)]
fn level(light: f32) -> f32 {
    let curved = polynomial(light.sqrt(), [-78.94795, 214.93369, -240.9605, 369.22156, -9.436888]);
    if light > 0.0031308 { curved } else { light * 3294.6 }
}

#[inline(always)]
fn root(x: f32) -> f32 {
    let curved =
        polynomial(x.sqrt(), [0.781_887_5, -2.567_117_5, 3.396098, -2.472_155_8, 1.804998, 0.056_646_504]);
    if x > 0.008856 { curved } else { x * 7.787 + 16.0 / 116.0 }
}

#[inline(always)]
fn cube(x: f32) -> f32 {
    if x > 0.206893 { x * x * x } else { (x - 16.0 / 116.0) * (1.0 / 7.787) }
}

#[inline(always)]
fn product(rows: [[f32; 3]; 3], [a, b, c]: [f32; 3]) -> [f32; 3] {
    let [p, q, r] = rows;
    [p[0] * a + p[1] * b + p[2] * c, q[0] * a + q[1] * b + q[2] * c, r[0] * a + r[1] * b + r[2] * c]
}

#[inline(always)]
fn lightness(root: f32) -> f32 {
    root * 295.8 - 40.8
}

#[inline(always)]
fn root_of_lightness(level: u8) -> f32 {
    (f32::from(level) + 40.8) * (1.0 / 295.8)
}

#[inline(always)]
fn load_xyz(planes: &Planes, values: &mut Floats) {
    for (value, &level) in values.as_flattened_mut().iter_mut().zip(planes.as_flattened()) {
        *value = light(level);
    }
    let [a, b, c] = values;
    for x in 0..BLOCK {
        [a[x], b[x], c[x]] = product(TO_XYZ, [a[x], b[x], c[x]]);
    }
}

#[inline(always)]
fn store_light(values: &Floats, planes: &mut Planes) {
    for (byte, &value) in planes.as_flattened_mut().iter_mut().zip(values.as_flattened()) {
        *byte = to_u8(level(lesser(value, 1.0)));
    }
}

pub fn to_lab(planes: &mut Planes) {
    let mut values = [[0.0; BLOCK]; 3];
    dispatch!(simd::level(), _simd => {
        load_xyz(planes, &mut values);
        for value in values.as_flattened_mut() {
            *value = root(*value);
        }
        let [x, y, z] = &values;
        for i in 0..BLOCK {
            planes[0][i] = to_u8(lightness(y[i]));
            planes[1][i] = to_u8((x[i] - y[i]) * 500.0 + 128.0);
            planes[2][i] = to_u8((y[i] - z[i]) * 200.0 + 128.0);
        }
    });
}

pub fn from_lab(planes: &mut Planes) {
    let mut values = [[0.0; BLOCK]; 3];
    dispatch!(simd::level(), _simd => {
        for i in 0..BLOCK {
            let y = root_of_lightness(planes[0][i]);
            let x = y + (f32::from(planes[1][i]) - 128.0) * 0.002;
            let z = y - (f32::from(planes[2][i]) - 128.0) * 0.005;
            [values[0][i], values[1][i], values[2][i]] = product(TO_RGB, [cube(x), cube(y), cube(z)]);
        }
        store_light(&values, planes);
    });
}

pub fn to_luv(planes: &mut Planes) {
    let mut values = [[0.0; BLOCK]; 3];
    dispatch!(simd::level(), _simd => {
        load_xyz(planes, &mut values);
        for i in 0..BLOCK {
            let (x, y, z) = (values[0][i] * WHITE_X, values[1][i], values[2][i] * WHITE_Z);
            let (level, share) = (lightness(root(y)), 1.0 / greater(x + 15.0 * y + 3.0 * z, 1e-7));
            planes[0][i] = to_u8(level);
            planes[1][i] = to_u8((level * (13.0 / 2.55) * (4.0 * x * share - WHITE_U) + 134.0) * (255.0 / 354.0));
            planes[2][i] = to_u8((level * (13.0 / 2.55) * (9.0 * y * share - WHITE_V) + 140.0) * (255.0 / 262.0));
        }
    });
}

pub fn from_luv(planes: &mut Planes) {
    let mut values = [[0.0; BLOCK]; 3];
    dispatch!(simd::level(), _simd => {
        for i in 0..BLOCK {
            let (y, scale) = (cube(root_of_lightness(planes[0][i])), f32::from(planes[0][i]) * (13.0 / 2.55));
            let u = 3.0 * (f32::from(planes[1][i]) * (354.0 / 255.0) - 134.0 + scale * WHITE_U);
            let v = f32::from(planes[2][i]) * (262.0 / 255.0) - 140.0 + scale * WHITE_V;
            // OpenCV bounds these for the codes that stand for no colour.
            let share = lesser(greater(0.25 / v, -0.25), 0.25);
            let x = lesser(greater(3.0 * y * u * share, 0.0), 2.0);
            let z = lesser(greater(y * ((12.0 * scale - u) * share - 5.0), 0.0), 2.0);
            [values[0][i], values[1][i], values[2][i]] = product(TO_RGB, [x * (1.0 / WHITE_X), y, z * (1.0 / WHITE_Z)]);
        }
        store_light(&values, planes);
    });
}
