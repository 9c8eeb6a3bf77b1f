//! Writing floats past the cache. A batch is far larger than any cache, and an ordinary store would
//! first read each line that it is about to overwrite.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

/// Sole access to `target` until the drop, which makes the writes visible to other threads.
pub struct Streamer<'a> {
    target: &'a mut [f32],
}

/// A streamer's target as cache lines, which can only be written.
#[cfg(target_arch = "x86_64")]
pub struct Lines<'a>(&'a mut [__m512]);

/// The same lines of each of three planes.
#[cfg(target_arch = "x86_64")]
pub struct PlaneLines<'a>([&'a mut [__m512]; 3]);

#[cfg(target_arch = "x86_64")]
impl Lines<'_> {
    /// `plane` is the number of lines in each.
    #[inline]
    pub fn of_planes(&mut self, plane: usize, lines: std::ops::Range<usize>) -> PlaneLines<'_> {
        let (first, others) = self.0.split_at_mut(plane);
        let (second, third) = others.split_at_mut(plane);
        PlaneLines([&mut first[lines.clone()], &mut second[lines.clone()], &mut third[lines]])
    }
}

#[cfg(target_arch = "x86_64")]
impl PlaneLines<'_> {
    #[inline]
    #[target_feature(enable = "avx512f")]
    pub fn write(&mut self, line: usize, values: [__m512; 3]) {
        self.0.iter_mut().zip(values).for_each(|(plane, values)| stream_line(values, &mut plane[line]));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline]
#[target_feature(enable = "avx512f")]
fn stream_line(values: __m512, line: &mut __m512) {
    // SAFETY: `line` is an aligned place that we own. Nothing reads it before the fence in the streamer's `drop`.
    unsafe { _mm512_stream_ps(std::ptr::from_mut(line).cast(), values) };
}

impl<'a> Streamer<'a> {
    pub fn new(target: &'a mut [f32]) -> Self {
        Self { target }
    }

    /// `None` unless the target starts and ends with a cache line.
    #[cfg(target_arch = "x86_64")]
    pub fn lines(&mut self) -> Option<Lines<'_>> {
        bytemuck::try_cast_slice_mut(self.target).ok().map(Lines)
    }

    /// Writes `(value + rounder - rounder) * scale + bias` for each of `values`, from `offset` on. `terms` are those three
    /// numbers. No place is written twice.
    #[inline(always)]
    pub fn write(&mut self, offset: usize, values: &[f32], terms: [f32; 3]) {
        let target = &mut self.target[offset..][..values.len()];
        #[cfg(not(target_arch = "x86_64"))]
        store(values, terms, target);
        #[cfg(target_arch = "x86_64")]
        {
            // The ends go in fours, as a line that is partly written in the ordinary way is read first.
            let (head, lines, tail) = bytemuck::pod_align_to_mut::<f32, __m512>(target);
            let (level, middle) = (stoker_runtime::simd::level(), &values[head.len()..]);
            stream_fours(values, terms, head);
            match (level.as_avx512(), level.as_avx2()) {
                (Some(token), _) => stream_lines(token, middle, terms, lines),
                (_, Some(token)) => stream_eights(token, middle, terms, bytemuck::cast_slice_mut(lines)),
                _ => stream_fours(middle, terms, bytemuck::cast_slice_mut(lines)),
            }
            stream_fours(&values[values.len() - tail.len()..], terms, tail);
        }
    }
}

#[inline(always)]
fn store(values: &[f32], [rounder, scale, bias]: [f32; 3], target: &mut [f32]) {
    for (slot, value) in target.iter_mut().zip(values) {
        *slot = (value + rounder - rounder) * scale + bias;
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn stream_fours(values: &[f32], terms: [f32; 3], target: &mut [f32]) {
    let (head, body, tail) = bytemuck::pod_align_to_mut::<f32, __m128>(target);
    store(values, terms, head);
    for (slot, &four) in body.iter_mut().zip(values[head.len()..].as_chunks::<4>().0) {
        // SAFETY: SSE is part of x86-64, and `slot` is an aligned place that we own. Nothing reads it before the fence in
        // the streamer's `drop`.
        unsafe {
            let [rounder, scale, bias] =
                [_mm_set1_ps(terms[0]), _mm_set1_ps(terms[1]), _mm_set1_ps(terms[2])];
            let rounded = _mm_sub_ps(_mm_add_ps(bytemuck::cast(four), rounder), rounder);
            _mm_stream_ps(std::ptr::from_mut(slot).cast(), _mm_add_ps(_mm_mul_ps(rounded, scale), bias));
        }
    }
    store(&values[body.len() * 4 + head.len()..], terms, tail);
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline]
    fn stream_lines(avx512: Avx512, values: &[f32], terms: [f32; 3], lines: &mut [__m512]) {
        let [rounder, scale, bias] =
            [_mm512_set1_ps(terms[0]), _mm512_set1_ps(terms[1]), _mm512_set1_ps(terms[2])];
        for (line, &values) in lines.iter_mut().zip(values.as_chunks::<16>().0) {
            let rounded = _mm512_sub_ps(_mm512_add_ps(bytemuck::cast(values), rounder), rounder);
            stream_line(_mm512_add_ps(_mm512_mul_ps(rounded, scale), bias), line);
        }
    }
);

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline]
    fn stream_eights(avx2: Avx2, values: &[f32], terms: [f32; 3], slots: &mut [__m256]) {
        let [rounder, scale, bias] =
            [_mm256_set1_ps(terms[0]), _mm256_set1_ps(terms[1]), _mm256_set1_ps(terms[2])];
        for (slot, &values) in slots.iter_mut().zip(values.as_chunks::<8>().0) {
            let rounded = _mm256_sub_ps(_mm256_add_ps(bytemuck::cast(values), rounder), rounder);
            let scaled = _mm256_add_ps(_mm256_mul_ps(rounded, scale), bias);
            // SAFETY: `slot` is an aligned place that we own. Nothing reads it before the fence in the streamer's `drop`.
            unsafe { _mm256_stream_ps(std::ptr::from_mut(slot).cast(), scaled) };
        }
    }
);

impl Drop for Streamer<'_> {
    fn drop(&mut self) {
        // SAFETY: SSE is part of x86-64.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            _mm_sfence();
        }
    }
}
