//! One channel of one frame: a linear predictor, and what it got wrong.

use super::Fault;
use super::bits::Bits;

const FIXED: [&[i32]; 5] = [&[], &[1], &[2, -1], &[3, -3, 1], &[4, -6, 4, -1]];

#[inline(always)]
pub fn read(bits: &mut Bits<'_>, depth: u32, samples: &mut [i32]) -> Result<(), Fault> {
    let kind = bits.take(7) as usize;
    let wasted = if bits.take(1) == 1 { bits.unary().saturating_add(1) } else { 0 };
    let depth = depth.checked_sub(wasted).filter(|&depth| depth > 0).ok_or("a channel has no bits")?;
    let order = match kind {
        0 => 1,
        1 => samples.len(),
        8..=12 => kind - 8,
        32..=63 => kind - 31,
        _ => return Err("a channel is of an unknown kind"),
    };
    for sample in samples.get_mut(..order).ok_or("a predictor is longer than its frame")? {
        *sample = bits.signed(depth);
    }
    if kind == 0 {
        samples.fill(samples[0]);
    } else if kind > 1 {
        let (mut weights, mut shift) = ([0; 32], 0);
        if kind < 32 {
            weights[..order].copy_from_slice(FIXED[order]);
        } else {
            let precision = bits.take(4) + 1;
            shift = u32::try_from(bits.signed(5)).map_err(|_| "a predictor's shift is negative")?;
            weights[..order].iter_mut().for_each(|weight| *weight = bits.signed(precision));
        }
        residuals(bits, order, samples)?;
        predict(&weights, order, shift, samples);
    }
    if wasted > 0 {
        samples.iter_mut().for_each(|sample| *sample <<= wasted);
    }
    Ok(())
}

#[inline(always)]
fn residuals(bits: &mut Bits<'_>, order: usize, samples: &mut [i32]) -> Result<(), Fault> {
    let (width, parts) = (4 + bits.take(2), 1 << bits.take(4));
    let length = samples.len() / parts;
    if width > 5 || length * parts != samples.len() || length < order {
        return Err("a channel's partitions do not fit it");
    }
    for (index, part) in samples.chunks_mut(length).enumerate() {
        let part = &mut part[if index == 0 { order } else { 0 }..];
        match bits.take(width) {
            low if low + 1 < 1 << width => bits.rice(low, part),
            _ => {
                let plain = bits.take(5);
                part.iter_mut().for_each(|value| *value = bits.signed(plain));
            }
        }
    }
    Ok(())
}

/// Turns the residuals after the first `order` samples into samples. The first weight is for the latest.
fn predict(weights: &[i32; 32], order: usize, shift: u32, samples: &mut [i32]) {
    macro_rules! unrolled {
        ($($order:literal)*) => {
            match order {
                0 => {}
                $($order => predict_by::<$order>(weights, order, shift, samples),)*
                _ => predict_by::<0>(weights, order, shift, samples),
            }
        };
    }
    unrolled!(1 2 3 4 5 6 7 8 9 10 11 12);
}

/// `KNOWN` is the order where that is fixed, and else 0.
#[inline(never)]
fn predict_by<const KNOWN: usize>(weights: &[i32; 32], order: usize, shift: u32, samples: &mut [i32]) {
    let order = if KNOWN > 0 { KNOWN } else { order };
    let weights = weights.map(i64::from);
    // The latest sample stays in a register and is added last, since each step waits for it.
    let mut latest = i64::from(samples[order - 1]);
    for start in 0..samples.len() - order {
        let run = &mut samples[start..=start + order];
        let older: i64 = run
            .iter()
            .zip(weights[1..order].iter().rev())
            .map(|(&sample, weight)| i64::from(sample) * weight)
            .sum();
        run[order] = run[order].wrapping_add(((older + latest * weights[0]) >> shift) as i32);
        latest = run[order].into();
    }
}
