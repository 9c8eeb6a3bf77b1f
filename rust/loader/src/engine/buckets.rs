//! An order in which each step's samples are of like length.

use stoker_runtime::random::Stream;

/// Shuffled samples are sorted this many steps at a time: enough for little padding, and few enough that a
/// sample has other neighbours in each epoch.
const STEPS_PER_POOL: usize = 32;

/// `step` samples make one step of all ranks. Without a `stream`, all go from the longest to the shortest.
pub fn order(lengths: &[f64], step: usize, stream: Option<Stream>) -> Vec<u64> {
    let mut order: Vec<u64> = (0..lengths.len() as u64).collect();
    let sort =
        |indices: &mut [u64]| indices.sort_by(|&a, &b| lengths[b as usize].total_cmp(&lengths[a as usize]));
    let Some(mut stream) = stream else {
        sort(&mut order);
        return order;
    };
    stream.shuffle(&mut order);
    // What does not fill a step stays last, and is a fair draw, since `drop_last` leaves it out.
    let (whole, tail) = order.split_at_mut(lengths.len() - lengths.len() % step);
    let pools = (whole.len() / step / STEPS_PER_POOL).max(1);
    whole.chunks_mut((whole.len() / step).div_ceil(pools).max(1) * step).for_each(sort);
    let mut steps: Vec<&[u64]> = whole.chunks(step).collect();
    stream.shuffle(&mut steps);
    steps.push(tail);
    steps.concat()
}
