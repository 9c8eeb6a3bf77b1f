// Sums in stoker's one order of additions. A warp is a row of 32 lanes, and a block takes one subtree.
#include "arrays.cuh"

#define LANES 32
#define RUN_ROWS 16
#define RUN (LANES * RUN_ROWS)
#define MAX_WARPS 8

// DEVIATION makes two sums of each: of the deviations, and of their squares. SUBTREES adds an earlier launch's lanes.
enum Term { VALUE, MAGNITUDE, DEVIATION, SUBTREES };

// A lane's elements of the run at `first`, of which `count` exist; `blank` stands for the others.
template <typename Sum>
__device__ __forceinline__ void load_run(const Array& array, Index first, Index count, Sum blank, Sum* values) {
    if (array.axes == 0 && count > RUN - LANES) {
        // All the loads are under way at once.
        with_elements(array, [&](auto elements) {
#pragma unroll
            for (int row = 0; row < RUN_ROWS; row++) values[row] = (Sum)value_of(elements[first + row * LANES]);
        });
        return;
    }
#pragma unroll 1
    for (int row = 0; row < RUN_ROWS; row++) {
        Sum value = blank;
        if (row * LANES < count) {
            const Index place = place_of(array, first + row * LANES);
            with_elements(array, [&](auto elements) { value = (Sum)value_of(elements[place]); });
        }
        // An index that is not constant would push `values` out of the registers.
#pragma unroll
        for (int other = 0; other < RUN_ROWS; other++) values[other] = other == row ? value : values[other];
    }
}

// A bit for each of a lane's elements of the run at `first` that the mask leaves out.
__device__ __forceinline__ unsigned left_out(const Array& mask, Index first, Index count) {
    unsigned rows = 0;
#pragma unroll 1
    for (int row = 0; mask.data && row < RUN_ROWS && row * LANES < count; row++) {
        if (!mask.data[place_of(mask, first + row * LANES)]) rows |= 1u << row;
    }
    return rows;
}

template <typename Sum>
__device__ __forceinline__ Sum add_run(const Array& a, const Array& b, const Array& mask, Index first, Index count,
                                       int term, bool squares, Sum centre, Sum nothing) {
    Sum values[RUN_ROWS] = {}, factors[RUN_ROWS] = {};
    load_run(a, first, count, nothing, values);
    if (term == SUBTREES) {
#pragma unroll
        for (int level = 0; level < 4; level++) {
#pragma unroll
            for (int row = 0; row < RUN_ROWS; row += 2 << level) values[row] += values[row + (1 << level)];
        }
        return values[0];
    }
    if (b.data) load_run(b, first, count, nothing, factors);
    const unsigned skipped = left_out(mask, first, count);
    Sum sum = nothing;
#pragma unroll
    for (int row = 0; row < RUN_ROWS; row++) {
        Sum value = b.data ? values[row] * factors[row] : values[row];
        if (term == MAGNITUDE && value < centre) value = centre - value;
        if (term == DEVIATION) value = squares ? (value - centre) * (value - centre) : value - centre;
        if (row * LANES < count && !(skipped >> row & 1)) sum += value;
    }
    return sum;
}

// Each of `sums` has `terms` terms, cut into `parts` subtrees of `warp_runs` runs for each warp. With one part, `output`
// gets the sums; with more, each part's lanes.
template <typename Sum>
__device__ __forceinline__ void fold(const Array& a, const Array& b, const Array& mask, const Sum* centres, Sum* output,
                                     Index sums, Index terms, Index parts, Index warp_runs, int term, Sum nothing,
                                     Sum* lanes) {
    const int lane = threadIdx.x % LANES, warp = threadIdx.x / LANES, warps = blockDim.x / LANES;
    const int outputs = term == DEVIATION ? 2 : 1;
    for (Index task = blockIdx.x; task < sums * parts; task += gridDim.x) {
        // The two sums of the same elements run side by side, and so share the cache.
        const Index row = task / outputs / parts, part = task / outputs % parts, sum = row * outputs + task % outputs;
        const Sum centre = term == DEVIATION ? centres[row] : (Sum)0;
        Sum stack[48];
        int depth = 0;
        for (Index run = 0; run < warp_runs; run++) {
            const Index start = ((part * warps + warp) * warp_runs + run) * RUN + lane;
            if (start >= terms) break;
            Sum subtree =
                add_run(a, b, mask, row * terms + start, terms - start, term, task % outputs, centre, nothing);
            for (Index done = run; done & 1; done >>= 1) subtree = stack[--depth] + subtree;
            stack[depth++] = subtree;
        }
        Sum total = nothing;
        while (depth > 0) total = stack[--depth] + total;
        lanes[threadIdx.x] = total;
        __syncthreads();
        for (int step = 1; step < warps; step *= 2) {
            if (warp % (2 * step) == 0) lanes[threadIdx.x] += lanes[threadIdx.x + step * LANES];
            __syncthreads();
        }
        if (parts > 1 && warp == 0) output[(sum * parts + part) * LANES + lane] = lanes[lane];
        if (parts == 1 && threadIdx.x == 0) {
            for (int half = LANES / 2; half > 0; half /= 2) {
                for (int lower = 0; lower < half; lower++) lanes[lower] += lanes[lower + half];
            }
            // NumPy's sums start from +0, so none is -0.
            output[sum] = lanes[0] + (Sum)0;
        }
        __syncthreads();
    }
}

extern "C" __global__ void __launch_bounds__(MAX_WARPS * LANES)
    fold_floats(Array a, Array b, Array mask, const double* centres, double* output, Index sums, Index terms,
                Index parts, Index warp_runs, Index term) {
    __shared__ double lanes[MAX_WARPS * LANES];
    fold<double>(a, b, mask, centres, output, sums, terms, parts, warp_runs, term, -0.0, lanes);
}

// These wrap around.
extern "C" __global__ void __launch_bounds__(MAX_WARPS * LANES)
    fold_integers(Array a, Array b, Array mask, const Word* centres, Word* output, Index sums, Index terms,
                  Index parts, Index warp_runs, Index term) {
    __shared__ Word lanes[MAX_WARPS * LANES];
    fold<Word>(a, b, mask, centres, output, sums, terms, parts, warp_runs, term, 0, lanes);
}
