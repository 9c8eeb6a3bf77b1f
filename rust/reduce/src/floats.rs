//! Sums of float32 and float64 that are widened in registers, on their way from where they lie.
// Arrays of vectors stay in registers when they are indexed by constants.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut, pod_read_unaligned};
use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*};
use stoker_runtime::buffer::prefetch_ahead;
use stoker_runtime::simd;

use crate::plan::{Factor, Plan};
use crate::tree::{LANES, RUN, RUN_ROWS, fold_halves};

/// Aligned, since a store across two cache lines takes twice as long.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Row([f64; LANES]);

/// A row in registers.
type Held<S> = [f64x8<S>; LANES / 8];

#[derive(Default)]
pub struct Workspace {
    /// The sums of whole subtrees, the largest first.
    stack: Vec<Row>,
    centres: Vec<Row>,
    gathered: [Vec<u8>; 2],
}

pub struct Task<'a> {
    pub sums: Range<usize>,
    pub terms: Range<usize>,
    /// One for each of `sums`, if deviations are to be added.
    pub centres: Option<&'a [f64]>,
    /// Whether the target takes the sums, or the lanes of one tile as [output][lane][sum].
    pub is_folded: bool,
}

pub fn add_up(plan: &Plan<'_>, task: &Task<'_>, workspace: &mut Workspace, target: &mut [f64]) {
    let is_single = plan.factors[0].summed.dtype.width == 4;
    let kernel = match (plan.width > 1, task.centres.is_some(), plan.factors.len() > 1, is_single) {
        (true, true, _, true) => across::<4, 2>,
        (true, true, _, false) => across::<8, 2>,
        (true, false, _, true) => across::<4, 1>,
        (true, false, _, false) => across::<8, 1>,
        (false, true, _, true) => along::<4, 2, false>,
        (false, true, _, false) => along::<8, 2, false>,
        (false, false, true, true) => along::<4, 1, true>,
        (false, false, true, false) => along::<8, 1, true>,
        (false, false, false, true) => along::<4, 1, false>,
        (false, false, false, false) => along::<8, 1, false>,
    };
    kernel(plan, task, workspace, target);
}

/// One sum after another. Elements have `BYTES`, and two `OUTPUTS` are the deviations and their squares.
fn along<const BYTES: usize, const OUTPUTS: usize, const IS_PRODUCT: bool>(
    plan: &Plan<'_>,
    task: &Task<'_>,
    workspace: &mut Workspace,
    target: &mut [f64],
) {
    let Workspace { stack, gathered: [gathered, other_gathered], .. } = workspace;
    let (factor, other) = (&plan.factors[0], &plan.factors[usize::from(IS_PRODUCT)]);
    if !IS_PRODUCT && plan.terms <= LANES && factor.summed.axes[..] == [(plan.terms, BYTES as isize)] {
        return along_one_row::<BYTES, OUTPUTS>(factor, task, target);
    }
    let runs = task.terms.len().div_ceil(RUN);
    stack.resize(OUTPUTS * runs.next_power_of_two().ilog2() as usize, Row::zeroed());
    let stack = stack.as_chunks_mut::<OUTPUTS>().0;
    dispatch!(simd::level(), simd => for (number, sum) in task.sums.clone().enumerate() {
        let centre = splat(simd, task.centres.map_or(0.0, |centres| centres[number]));
        let (shift, other_shift) = (factor.kept.offset(sum), if IS_PRODUCT { other.kept.offset(sum) } else { 0 });
        let (mut run, mut depth) = (0, 0);
        let lanes = loop {
            let first = task.terms.start + run * RUN;
            let count = RUN.min(task.terms.end - first);
            let values = run_of::<BYTES>(factor, shift, first, count, gathered);
            let others = if IS_PRODUCT { run_of::<BYTES>(other, other_shift, first, count, other_gathered) } else { values };
            let mut held = add_run::<_, BYTES, OUTPUTS, IS_PRODUCT>(simd, values, others, count, centre);
            for _ in 0..joins(run, runs) {
                depth -= 1;
                for output in 0..OUTPUTS {
                    held[output] = plus(held[output], load(simd, &stack[depth][output]));
                }
            }
            run += 1;
            if run == runs {
                break held;
            }
            for output in 0..OUTPUTS {
                store(held[output], &mut stack[depth][output].0);
            }
            depth += 1;
        };
        for (output, lanes) in lanes.into_iter().enumerate() {
            match task.is_folded {
                true => target[number * OUTPUTS + output] = fold(lanes),
                false => store(lanes, &mut target.as_chunks_mut().0[output]),
            }
        }
    });
}

/// For sums so short that the bookkeeping of `along` would take most of their time.
fn along_one_row<const BYTES: usize, const OUTPUTS: usize>(
    factor: &Factor<'_>,
    task: &Task<'_>,
    target: &mut [f64],
) {
    dispatch!(simd::level(), simd => {
        let (bytes, origin, count) = (factor.summed.bytes, factor.summed.origin, task.terms.len());
        let centres = task.centres.unwrap_or_default();
        for (number, sums) in target.as_chunks_mut::<OUTPUTS>().0.iter_mut().enumerate() {
            let start = origin.wrapping_add_signed(factor.kept.offset(task.sums.start + number));
            let centre = splat(simd, if OUTPUTS == 2 { centres[number] } else { 0.0 });
            let mut held = [splat(simd, -0.0); OUTPUTS];
            add_terms(simd, &mut held, widen::<_, BYTES>(simd, bytes, start), centre, Some(count));
            for output in 0..OUTPUTS {
                sums[output] = fold(held[output]);
            }
        }
    });
}

/// The terms from `first` on, side by side. Whatever follows them may be read too.
#[inline(always)]
fn run_of<'a, const BYTES: usize>(
    Factor { summed, .. }: &'a Factor<'_>,
    shift: isize,
    first: usize,
    count: usize,
    gathered: &'a mut Vec<u8>,
) -> &'a [u8] {
    match summed.axes[..] {
        [(_, stride)] if stride == BYTES as isize => {
            &summed.bytes[summed.origin.wrapping_add_signed(shift) + first * BYTES..]
        }
        [.., (len, stride)] if stride == BYTES as isize && first % len + count <= len => {
            &summed.bytes[summed.origin.wrapping_add_signed(shift + summed.offset(first))..]
        }
        _ => summed.padded(shift, first, count, RUN * BYTES, gathered),
    }
}

#[inline(always)]
fn add_run<S: Simd, const BYTES: usize, const OUTPUTS: usize, const IS_PRODUCT: bool>(
    simd: S,
    values: &[u8],
    others: &[u8],
    count: usize,
    centre: Held<S>,
) -> [Held<S>; OUTPUTS] {
    let (mut held, row) = ([splat(simd, -0.0); OUTPUTS], LANES * BYTES);
    let whole = count / LANES * row;
    for (values, others) in values[..whole].chunks_exact(row).zip(others[..whole].chunks_exact(row)) {
        // Hints help Zen 3, and float32 on Intel. For float64 they get in the way of Zen 4, the first with AVX-512.
        if S::u8s::LEN < 64 || BYTES == 4 {
            prefetch_ahead(values);
            if IS_PRODUCT {
                prefetch_ahead(others);
            }
        }
        let mut terms = widen_row::<S, BYTES>(simd, values);
        if IS_PRODUCT {
            let factors = widen_row::<S, BYTES>(simd, others);
            if BYTES == 4 {
                // A product of two float32 is exact, so fusing it changes no bit.
                for part in 0..LANES / 8 {
                    held[0][part] = terms[part].mul_add(factors[part], held[0][part]);
                }
                continue;
            }
            terms = times(terms, factors);
        }
        add_terms(simd, &mut held, terms, centre, None);
    }
    if !count.is_multiple_of(LANES) {
        let mut terms = widen::<S, BYTES>(simd, values, whole);
        if IS_PRODUCT {
            terms = times(terms, widen::<S, BYTES>(simd, others, whole));
        }
        add_terms(simd, &mut held, terms, centre, Some(count % LANES));
    }
    held
}

/// The most lanes of a tile that are added up in registers.
const GROUP: usize = 8;

/// What one pass over a tile reads: a run of each of a few lanes. A line has a term of each of the tile's sums.
#[derive(Default, Clone)]
struct Lines {
    /// Lane after lane. With more lines than these under way, the caches lose track of them.
    starts: [usize; RUN_ROWS],
    /// Where each lane's end among them.
    ends: [usize; GROUP],
    lanes: usize,
    /// The start and the length of one more line of a lone lane, which ends early.
    short: (usize, usize),
}

/// The partial sums that one pass ends in. Each has `rows` rows for each output.
struct Subtrees<'a> {
    /// The first is replaced by the result.
    stack: &'a mut [Row],
    rows: usize,
    /// So many are added to the pass's own sum, from last to first.
    joined: usize,
    /// If this is the last pass, the whole rows of its result go here instead.
    results: &'a mut [[f64; LANES]],
}

/// Tiles of sums that are neighbours in memory. Lanes are added up to their end before the next begin, so that few
/// partial sums are alive. Where short lines follow each other without a gap, those of all lanes are read as one.
fn across<const BYTES: usize, const OUTPUTS: usize>(
    plan: &Plan<'_>,
    task: &Task<'_>,
    workspace: &mut Workspace,
    mut target: &mut [f64],
) {
    let Workspace { stack, centres, gathered: [spare, _] } = workspace;
    let Factor { kept, summed, .. } = &plan.factors[0];
    let (Range { start, end }, terms) = (task.terms.clone(), task.terms.len());
    let is_dense = summed.axes[..] == [(plan.terms, (plan.side * BYTES) as isize)] && plan.side == plan.width;
    let together = if is_dense && terms >= 8 * plan.width.max(16) { LANES } else { 1 };
    let lanes = terms.min(LANES / together).next_power_of_two();
    let group = if task.is_folded { (RUN / terms.next_power_of_two()).clamp(1, GROUP.min(lanes)) } else { 1 };
    let deepest = (terms.div_ceil(RUN).next_power_of_two() * lanes / group).ilog2().max(1) as usize;
    let (mut sum, mut column) = (task.sums.start, task.sums.start % plan.side);
    let (mut lines, level) = (Lines { lanes: group, ..Lines::default() }, simd::level());
    // In this order, adding neighbours in pairs is folding the upper half onto the lower.
    let lane_at = |place: usize| usize::from((place as u8).reverse_bits()) >> (8 - lanes.ilog2());
    while sum < task.sums.end {
        let width = plan.width.min(plan.side - column);
        let origin = summed.origin.wrapping_add_signed(kept.offset(sum));
        let rows = (together * width).div_ceil(LANES);
        if stack.len() < deepest * OUTPUTS * rows {
            stack.resize(deepest * OUTPUTS * rows, Row::zeroed());
        }
        if let Some(all) = task.centres {
            centres.resize(rows, Row::zeroed());
            for line in cast_slice_mut::<_, f64>(centres).chunks_mut(width).take(together) {
                line.copy_from_slice(&all[sum - task.sums.start..][..width]);
            }
        }
        let (mut depth, mut done) = (0, 0);
        for pass in 0..lanes / group {
            let lane = lane_at(pass * group);
            let runs = terms.saturating_sub(lane).div_ceil(RUN);
            for run in 0..runs {
                let (first, mut count) = (start + run * RUN, 0);
                let last = end.min(first + RUN);
                let whole = last - (last - first) % together;
                for (place, lane_end) in (pass * group..).zip(&mut lines.ends[..group]) {
                    let mut term = first + lane_at(place);
                    while term < whole {
                        lines.starts[count] = origin.wrapping_add_signed(summed.offset(term));
                        (term, count) = (term + LANES, count + 1);
                    }
                    *lane_end = count;
                }
                lines.short = (origin + whole * width * BYTES, (last - whole) * width);
                let mut joined = joins(run, runs);
                if run + 1 == runs && task.is_folded {
                    joined += pass.trailing_ones() as usize;
                }
                depth -= joined;
                let is_last = task.is_folded && run + 1 == runs && (pass + 1) * group == lanes;
                if is_last && OUTPUTS == 1 && together == 1 {
                    done = width - width % LANES;
                }
                let (stack, results) =
                    (&mut stack[depth * OUTPUTS * rows..], target[..done].as_chunks_mut().0);
                let subtrees = Subtrees { stack, rows, joined, results };
                add_pass::<BYTES, OUTPUTS>(level, summed.bytes, &lines, centres, subtrees, spare);
                depth += 1;
            }
            if !task.is_folded && runs > 0 {
                for (output, sums) in stack.chunks(rows).take(OUTPUTS).enumerate() {
                    let len = together * width;
                    target[(output * LANES + lane) * width..][..len]
                        .copy_from_slice(&cast_slice(sums)[..len]);
                }
                depth = 0;
            }
        }
        if task.is_folded {
            let sums =
                target.split_off_mut(..width * OUTPUTS).unwrap_or_default().as_chunks_mut::<OUTPUTS>().0;
            for output in 0..OUTPUTS {
                let lanes = &mut cast_slice_mut::<_, f64>(&mut stack[output * rows..])[..together * width];
                for (sum, lane) in sums[done..].iter_mut().zip(&fold_halves(lanes, width)[done..]) {
                    sum[output] = lane + 0.0;
                }
            }
        }
        (sum, column) = (sum + width, if column + width == plan.side { 0 } else { column + width });
    }
}

/// A tile's last row may go past it, into columns that nobody reads. If it goes past `bytes`, it is read from a copy.
#[inline(always)]
fn add_pass<const BYTES: usize, const OUTPUTS: usize>(
    level: Level,
    bytes: &[u8],
    lines: &Lines,
    centres: &[Row],
    mut subtrees: Subtrees<'_>,
    spare: &mut Vec<u8>,
) {
    let (size, rows, count) = (LANES * BYTES, subtrees.rows, lines.ends[lines.lanes - 1]);
    let is_inside = lines.starts[..count].iter().all(|start| start + rows * size <= bytes.len());
    let inside = rows - usize::from(!is_inside);
    add_rows::<BYTES, OUTPUTS>(level, bytes, lines, centres, &mut subtrees, 0..inside);
    if !is_inside {
        let mut copied = lines.clone();
        spare.resize(count * size, 0);
        for (line, start) in copied.starts[..count].iter_mut().enumerate() {
            let rest = &bytes[*start + inside * size..];
            spare[line * size..][..size.min(rest.len())].copy_from_slice(&rest[..size.min(rest.len())]);
            *start = line * size;
        }
        add_rows::<BYTES, OUTPUTS>(level, spare, &copied, centres, &mut subtrees, inside..rows);
    }
}

/// The lines start at the first of `range`.
#[inline(never)]
fn add_rows<const BYTES: usize, const OUTPUTS: usize>(
    level: Level,
    bytes: &[u8],
    lines: &Lines,
    centres: &[Row],
    subtrees: &mut Subtrees<'_>,
    range: Range<usize>,
) {
    dispatch!(level, simd => {
        let (stack, results) = (&mut *subtrees.stack, &mut *subtrees.results);
        let (rows, joined, lanes, (short_start, short_len)) = (subtrees.rows, subtrees.joined, lines.lanes, lines.short);
        let (mut starts, mut first) = ([&lines.starts[..0]; GROUP], 0);
        for (starts, &end) in starts.iter_mut().zip(&lines.ends[..lanes]) {
            (*starts, first) = (&lines.starts[first..end], end);
        }
        for (number, row) in range.enumerate() {
            let centre = if OUTPUTS == 2 { load(simd, &centres[row]) } else { splat(simd, 0.0) };
            let bytes = &bytes[number * LANES * BYTES..];
            macro_rules! pair {
                ($first:expr) => {{
                    let held = add_lane::<_, BYTES, OUTPUTS>(simd, bytes, starts[$first], centre);
                    match starts[$first + 1] {
                        [] => held,
                        starts => join(held, add_lane::<_, BYTES, OUTPUTS>(simd, bytes, starts, centre)),
                    }
                }};
            }
            let mut held = pair!(0);
            if lanes > 2 {
                held = join(held, pair!(2));
                if lanes > 4 {
                    held = join(held, join(pair!(4), pair!(6)));
                }
            }
            if short_len > row * LANES {
                let terms = widen::<_, BYTES>(simd, bytes, short_start);
                add_terms(simd, &mut held, terms, centre, Some(short_len - row * LANES));
            }
            for output in 0..OUTPUTS {
                for subtree in (0..joined).rev() {
                    held[output] = plus(held[output], load(simd, &stack[(subtree * OUTPUTS + output) * rows + row]));
                }
                match results.get_mut(row) {
                    Some(results) => store(plus(held[output], splat(simd, 0.0)), results),
                    None => store(held[output], &mut stack[output * rows + row].0),
                }
            }
        }
    });
}

#[inline(always)]
fn add_lane<S: Simd, const BYTES: usize, const OUTPUTS: usize>(
    simd: S,
    bytes: &[u8],
    starts: &[usize],
    centre: Held<S>,
) -> [Held<S>; OUTPUTS] {
    let mut held = [splat(simd, -0.0); OUTPUTS];
    // The first line stands apart so that its addition to nothing is compiled away. Most lanes have no other.
    if let [first, rest @ ..] = starts {
        add_terms(
            simd,
            &mut held,
            widen_row::<S, BYTES>(simd, &bytes[*first..][..LANES * BYTES]),
            centre,
            None,
        );
        for &start in rest {
            add_terms(
                simd,
                &mut held,
                widen_row::<S, BYTES>(simd, &bytes[start..][..LANES * BYTES]),
                centre,
                None,
            );
        }
    }
    held
}

#[inline(always)]
fn join<S: Simd, const OUTPUTS: usize>(
    mut a: [Held<S>; OUTPUTS],
    b: [Held<S>; OUTPUTS],
) -> [Held<S>; OUTPUTS] {
    for output in 0..OUTPUTS {
        a[output] = plus(a[output], b[output]);
    }
    a
}

/// How many earlier subtrees are added to a run once it is summed.
#[inline(always)]
fn joins(run: usize, runs: usize) -> usize {
    (if run + 1 == runs { run.count_ones() } else { run.trailing_ones() }) as usize
}

/// Only to the first lanes, if `count` says how many.
#[inline(always)]
fn add_terms<S: Simd, const OUTPUTS: usize>(
    simd: S,
    held: &mut [Held<S>; OUTPUTS],
    values: Held<S>,
    centre: Held<S>,
    count: Option<usize>,
) {
    for part in 0..LANES / 8 {
        let mut term = if OUTPUTS == 2 { values[part] - centre[part] } else { values[part] };
        if let Some(count) = count {
            let lanes = f64x8::load_array(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]) + (8 * part) as f64;
            term = lanes.simd_lt(f64::from(count as u32)).select(term, f64x8::splat(simd, -0.0));
        }
        held[0][part] += term;
        if OUTPUTS == 2 {
            held[OUTPUTS - 1][part] += term * term;
        }
    }
}

/// The row at `start`, with zeros for what lies past the end of `bytes`.
#[inline(always)]
fn widen<S: Simd, const BYTES: usize>(simd: S, bytes: &[u8], start: usize) -> Held<S> {
    #[cold]
    #[inline(never)]
    fn padded(rest: &[u8]) -> [u8; LANES * 8] {
        let mut row = [0; LANES * 8];
        row[..rest.len()].copy_from_slice(rest);
        row
    }
    let spare;
    let row = match bytes.get(start..start + LANES * BYTES) {
        Some(row) => row,
        None => {
            spare = padded(&bytes[start..]);
            &spare[..LANES * BYTES]
        }
    };
    widen_row::<S, BYTES>(simd, row)
}

#[inline(always)]
fn widen_row<S: Simd, const BYTES: usize>(simd: S, row: &[u8]) -> Held<S> {
    if BYTES == 8 {
        return load(simd, &Row(pod_read_unaligned(row)));
    }
    let (first, second) = f32x16::load_array(simd, pod_read_unaligned(&row[..64])).widen();
    let (third, fourth) = f32x16::load_array(simd, pod_read_unaligned(&row[64..])).widen();
    [first, second, third, fourth]
}

#[inline(always)]
fn splat<S: Simd>(simd: S, value: f64) -> Held<S> {
    [f64x8::splat(simd, value); _]
}

#[inline(always)]
fn load<S: Simd>(simd: S, row: &Row) -> Held<S> {
    let (parts, mut held) = (row.0.as_chunks().0, splat(simd, 0.0));
    for part in 0..LANES / 8 {
        held[part] = f64x8::load_array_ref(simd, &parts[part]);
    }
    held
}

#[inline(always)]
fn store<S: Simd>(held: Held<S>, row: &mut [f64; LANES]) {
    for (part, lanes) in row.as_chunks_mut().0.iter_mut().enumerate() {
        *lanes = held[part].to_array();
    }
}

#[inline(always)]
fn plus<S: Simd>(a: Held<S>, b: Held<S>) -> Held<S> {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}

#[inline(always)]
fn times<S: Simd>(a: Held<S>, b: Held<S>) -> Held<S> {
    [a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]]
}

#[inline(always)]
fn fold<S: Simd>(held: Held<S>) -> f64 {
    let (lower, upper) = ((held[0] + held[2]) + (held[1] + held[3])).split();
    let (lower, upper) = (lower + upper).split();
    let [lower, upper] = (lower + upper).to_array();
    // NumPy's sums start from +0, so none is -0.
    lower + upper + 0.0
}
