//! For a share between 0 and 1, the value that so much of a standard distribution lies below.

use std::f64::consts::{SQRT_2, TAU};
use std::sync::LazyLock;

use libm::{erfc, exp, log};

/// A table has the middle of each of this many equal shares, so 16 random bits make a draw.
pub const TABLE_LEN: usize = 1 << 16;

fn tabulate(quantile: fn(f64) -> f64) -> Vec<f32> {
    (0..TABLE_LEN).map(|index| quantile((index as f64 + 0.5) / TABLE_LEN as f64) as f32).collect()
}

pub fn normal_table() -> &'static [f32; TABLE_LEN] {
    static TABLE: LazyLock<Vec<f32>> = LazyLock::new(|| tabulate(normal));
    &TABLE.as_chunks().0[0]
}

pub fn laplace_table() -> &'static [f32; TABLE_LEN] {
    static TABLE: LazyLock<Vec<f32>> = LazyLock::new(|| tabulate(laplace));
    &TABLE.as_chunks().0[0]
}

/// A rational guess (Abramowitz and Stegun, 26.2.22), refined by Halley's method.
fn normal(share: f64) -> f64 {
    let tail = share.min(1.0 - share);
    let t = (-2.0 * log(tail)).sqrt();
    let mut value = (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t)) - t;
    for _ in 0..2 {
        let step = (erfc(-value / SQRT_2) / 2.0 - tail) * TAU.sqrt() * exp(value * value / 2.0);
        value -= step / (1.0 + value * step / 2.0);
    }
    value.copysign(share - 0.5)
}

fn laplace(share: f64) -> f64 {
    log(2.0 * share.min(1.0 - share)).copysign(share - 0.5)
}
