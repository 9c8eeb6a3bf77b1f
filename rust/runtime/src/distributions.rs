//! Draws from the distributions that are not uniform. `libm` makes them the same on every platform.

use std::f64::consts::TAU;

use libm::{cos, exp, lgamma, log, pow};

use crate::random::Stream;

impl Stream {
    /// With mean 1.
    pub fn exponential(&mut self) -> f64 {
        -log(1.0 - self.unit())
    }

    /// Standard normal, by Box and Muller's method.
    pub fn normal(&mut self) -> f64 {
        (2.0 * self.exponential()).sqrt() * cos(TAU * self.unit())
    }

    /// Standard normal within `low..=high`, by rejection from whichever proposal suits the interval (Robert, 1995).
    pub fn truncated_normal(&mut self, low: f64, high: f64) -> f64 {
        if high < 0.0 {
            return -self.truncated_normal(-high, -low);
        }
        // So far out, the tail is narrower than single precision can show.
        if low >= high || low > 1e8 {
            return low;
        }
        let peak = low.max(0.0);
        let rate = (peak + peak.hypot(2.0)) / 2.0;
        loop {
            let (value, cost) = if (high - low) * rate < 2.0 {
                let value = low + (high - low) * self.unit();
                (value, (value - peak) * (value + peak) / 2.0)
            } else if low <= 0.0 {
                (self.normal(), 0.0)
            } else {
                let value = low + self.exponential() / rate;
                (value, (value - rate).powi(2) / 2.0)
            };
            if (low..=high).contains(&value) && self.exponential() >= cost {
                return value;
            }
        }
    }

    /// With scale 1.
    pub fn laplace(&mut self) -> f64 {
        self.exponential() * if self.unit() < 0.5 { -1.0 } else { 1.0 }
    }

    pub fn weibull(&mut self, shape: f64) -> f64 {
        pow(self.exponential(), 1.0 / shape)
    }

    pub fn chi_square(&mut self, degrees: f64) -> f64 {
        2.0 * exp(self.log_gamma(degrees / 2.0))
    }

    pub fn beta(&mut self, alpha: f64, beta: f64) -> f64 {
        let first = self.log_gamma(alpha);
        1.0 / (1.0 + exp(self.log_gamma(beta) - first))
    }

    /// The logarithm of a gamma draw (Marsaglia and Tsang, 2000); the draw itself underflows at small shapes.
    fn log_gamma(&mut self, shape: f64) -> f64 {
        if shape < 1.0 {
            return self.log_gamma(shape + 1.0) - self.exponential() / shape;
        }
        let d = shape - 1.0 / 3.0;
        loop {
            let x = self.normal();
            let v = (1.0 + x / (9.0 * d).sqrt()).powi(3);
            // At huge shapes the test is all rounding noise, and would always pass.
            if v > 0.0 && (d > 1e12 || -self.exponential() < x * x / 2.0 + d * (1.0 - v + log(v))) {
                return log(d * v);
            }
        }
    }

    /// By counting arrivals for a small mean, else by transformed rejection (Hörmann, 1993).
    pub fn poisson(&mut self, mean: f64) -> i64 {
        if mean < 10.0 {
            let (floor, mut product) = (exp(-mean), 1.0);
            let arrives = |_: &i64| {
                product *= self.unit();
                product > floor
            };
            return (0..).take_while(arrives).count() as i64;
        }
        let b = 0.931 + 2.53 * mean.sqrt();
        let a = 0.02483 * b - 0.059;
        loop {
            let (u, v) = (self.unit() - 0.5, self.unit());
            let inset = 0.5 - u.abs();
            let count = ((2.0 * a / inset + b) * u + mean + 0.43).floor();
            let envelope = (1.1239 + 1.1328 / (b - 3.4)) / (a / (inset * inset) + b);
            if (inset >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2.0))
                || (count >= 0.0 && log(v * envelope) <= count * log(mean) - mean - lgamma(count + 1.0))
            {
                return count as i64;
            }
        }
    }
}
