//! For a share between 0 and 1, the value that so much of a standard distribution lies below.

use std::f64::consts::{SQRT_2, TAU};

use libm::{erfc, exp, log};

/// A rational guess (Abramowitz and Stegun, 26.2.22), refined by Halley's method.
pub fn normal(share: f64) -> f64 {
    let tail = share.min(1.0 - share);
    let t = (-2.0 * log(tail)).sqrt();
    let mut value = (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t)) - t;
    for _ in 0..2 {
        let step = (erfc(-value / SQRT_2) / 2.0 - tail) * TAU.sqrt() * exp(value * value / 2.0);
        value -= step / (1.0 + value * step / 2.0);
    }
    value.copysign(share - 0.5)
}

pub fn laplace(share: f64) -> f64 {
    log(2.0 * share.min(1.0 - share)).copysign(share - 0.5)
}
