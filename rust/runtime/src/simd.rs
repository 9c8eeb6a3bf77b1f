//! The SIMD level that kernels use: the best that the CPU has, unless a lower one is forced.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};

use fearless_simd::Level;

use crate::process::{lock, setting};
use crate::{Error, Result};

/// Best first.
static AVAILABLE: LazyLock<Vec<(&'static str, Level)>> = LazyLock::new(|| {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        best.as_avx512().map(|token| ("avx512", Level::Avx512(token))),
        best.as_avx2().map(|token| ("avx2", Level::Avx2(token))),
        best.as_sse4_2().map(|token| ("sse4.2", Level::Sse4_2(token))),
        Some(("sse2", best.as_sse2().map_or(best, Level::Sse2))),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let levels = [Some((if cfg!(target_arch = "aarch64") { "neon" } else { "scalar" }, best))];
    levels.into_iter().flatten().collect()
});

static CHOSEN: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub fn level() -> Level {
    AVAILABLE[CHOSEN.load(Ordering::Relaxed)].1
}

pub fn name() -> &'static str {
    AVAILABLE[CHOSEN.load(Ordering::Relaxed)].0
}

/// The levels that this CPU can run, best first.
pub fn available() -> Vec<&'static str> {
    AVAILABLE.iter().map(|&(name, _)| name).collect()
}

pub fn force(name: &str) -> Result<()> {
    let index = AVAILABLE.iter().position(|(known, _)| known.eq_ignore_ascii_case(name));
    let refusal = || format!("this CPU has no SIMD level {name:?}; it has {}", available().join(", "));
    CHOSEN.store(index.ok_or_else(|| Error::argument(refusal()))?, Ordering::Relaxed);
    Ok(())
}

/// Runs `test` at every level that this CPU has. Tests that call this take turns, since the level is global.
pub fn at_every_level(mut test: impl FnMut()) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    for index in (0..AVAILABLE.len()).rev() {
        CHOSEN.store(index, Ordering::Relaxed);
        test();
    }
}

/// Applies `STOKER_SIMD`.
pub fn read_environment() -> Result<()> {
    LazyLock::force(&AVAILABLE);
    setting("STOKER_SIMD").map_or(Ok(()), |name| force(&name).map_err(|error| error.about("STOKER_SIMD")))
}
