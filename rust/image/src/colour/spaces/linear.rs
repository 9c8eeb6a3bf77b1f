//! The spaces that are linear in RGB, in fixed point.

#[inline(always)]
fn scaled(sum: i32, bits: u32) -> i32 {
    (sum + (1 << (bits - 1))) >> bits
}

#[inline(always)]
fn level(value: i32) -> u8 {
    value.clamp(0, 255) as u8
}

#[inline(always)]
fn dot([r, g, b]: [u8; 3], weights: [i32; 3], bits: u32) -> i32 {
    scaled(i32::from(r) * weights[0] + i32::from(g) * weights[1] + i32::from(b) * weights[2], bits)
}

#[inline(always)]
pub fn to_grey(rgb: [u8; 3]) -> [u8; 3] {
    [dot(rgb, [9798, 19235, 3735], 15) as u8; 3]
}

/// Luma, and how far red and blue are from it.
#[inline(always)]
fn to_differences(rgb: [u8; 3], red: i32, blue: i32) -> [u8; 3] {
    let luma = dot(rgb, [4899, 9617, 1868], 14);
    let (r, b) = (i32::from(rgb[0]) - luma, i32::from(rgb[2]) - luma);
    [luma as u8, level(scaled(r * red, 14) + 128), level(scaled(b * blue, 14) + 128)]
}

#[inline(always)]
fn from_differences([luma, r, b]: [u8; 3], weights: [i32; 4]) -> [u8; 3] {
    let (luma, r, b) = (i32::from(luma), i32::from(r) - 128, i32::from(b) - 128);
    [
        level(luma + scaled(r * weights[0], 14)),
        level(luma + scaled(r * weights[1] + b * weights[2], 14)),
        level(luma + scaled(b * weights[3], 14)),
    ]
}

#[inline(always)]
pub fn to_ycrcb(rgb: [u8; 3]) -> [u8; 3] {
    to_differences(rgb, 11682, 9241)
}

#[inline(always)]
pub fn from_ycrcb(pixel: [u8; 3]) -> [u8; 3] {
    from_differences(pixel, [22987, -11698, -5636, 29049])
}

#[inline(always)]
pub fn to_yuv(rgb: [u8; 3]) -> [u8; 3] {
    let [y, v, u] = to_differences(rgb, 14369, 8061);
    [y, u, v]
}

#[inline(always)]
pub fn from_yuv([y, u, v]: [u8; 3]) -> [u8; 3] {
    from_differences([y, v, u], [18678, -9519, -6472, 33292])
}

#[inline(always)]
fn product(pixel: [u8; 3], rows: [[i32; 3]; 3]) -> [u8; 3] {
    [level(dot(pixel, rows[0], 12)), level(dot(pixel, rows[1], 12)), level(dot(pixel, rows[2], 12))]
}

#[inline(always)]
pub fn to_xyz(rgb: [u8; 3]) -> [u8; 3] {
    product(rgb, [[1689, 1465, 739], [871, 2929, 296], [79, 488, 3892]])
}

#[inline(always)]
pub fn from_xyz(xyz: [u8; 3]) -> [u8; 3] {
    product(xyz, [[13273, -6296, -2042], [-3970, 7684, 170], [228, -836, 4331]])
}
