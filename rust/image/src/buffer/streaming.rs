//! Writing floats past the cache. A batch is far larger than any cache, and an ordinary store would
//! first read each line that it is about to overwrite.
#![allow(unsafe_code)]

/// Sole access to `target` until the drop, which makes the writes visible to other threads.
pub struct Streamer<'a> {
    target: &'a mut [f32],
}

impl<'a> Streamer<'a> {
    pub fn new(target: &'a mut [f32]) -> Self {
        Self { target }
    }

    /// Writes `(value + rounder - rounder) * scale + bias` for each of `values`, from `offset` on. No place is written twice.
    #[inline(always)]
    pub fn write(&mut self, offset: usize, values: &[f32], [rounder, scale, bias]: [f32; 3]) {
        let target = &mut self.target[offset..][..values.len()];
        let plain = |target: &mut [f32], values: &[f32]| {
            target
                .iter_mut()
                .zip(values)
                .for_each(|(slot, value)| *slot = (value + rounder - rounder) * scale + bias);
        };
        #[cfg(not(target_arch = "x86_64"))]
        plain(target, values);
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{__m128, _mm_add_ps, _mm_mul_ps, _mm_set1_ps, _mm_stream_ps, _mm_sub_ps};

            let (head, body, tail) = bytemuck::pod_align_to_mut::<f32, __m128>(target);
            plain(head, values);
            for (slot, four) in body.iter_mut().zip(values[head.len()..].as_chunks::<4>().0) {
                // SAFETY: SSE is part of x86-64, and `slot` is an aligned place that we own. Nothing
                // reads it before the fence in `drop`.
                unsafe {
                    let rounded = _mm_sub_ps(
                        _mm_add_ps(bytemuck::cast(*four), _mm_set1_ps(rounder)),
                        _mm_set1_ps(rounder),
                    );
                    let scaled = _mm_mul_ps(rounded, _mm_set1_ps(scale));
                    _mm_stream_ps(std::ptr::from_mut(slot).cast(), _mm_add_ps(scaled, _mm_set1_ps(bias)));
                }
            }
            plain(tail, &values[values.len() - tail.len()..]);
        }
    }
}

impl Drop for Streamer<'_> {
    fn drop(&mut self) {
        // SAFETY: SSE is part of x86-64.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}
