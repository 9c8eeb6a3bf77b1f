// A stable argsort: one block sorts one row in shared memory, by key and then by position.
#include "arrays.cuh"

#define LONGEST_ROW 2048
#define SIGN (1ull << 63)

// Orders as its value does. The zeros are equal, and so are all NaNs, which come last.
__device__ __forceinline__ Word key_of(double value) {
    const Word magnitude = (Word)__double_as_longlong(value) & ~SIGN;
    return value != value ? ~0ull : value < 0 ? SIGN - magnitude : SIGN + magnitude;
}

__device__ __forceinline__ Word key_of(Word value) { return value; }

template <typename T> __device__ __forceinline__ Word key_of(T value) { return (Word)(Index)value ^ SIGN; }

__device__ __forceinline__ Word key_at(const Array& array, Index index) {
    const Index place = place_of(array, index);
    Word key = 0;
    with_elements(array, [&](auto elements) { key = key_of(value_of(elements[place])); });
    return key;
}

// `padded` is the power of two that holds `length`, and `width` the bytes of a position in `output`.
extern "C" __global__ void sort_rows(Array array, char* output, Index rows, Index length, Index padded, Index width) {
    __shared__ Word keys[LONGEST_ROW];
    __shared__ unsigned short positions[LONGEST_ROW];
    for (Index row = blockIdx.x; row < rows; row += gridDim.x) {
        for (int at = threadIdx.x; at < padded; at += blockDim.x) {
            keys[at] = at < length ? key_at(array, row * length + at) : ~0ull;
            positions[at] = at;
        }
        __syncthreads();
        for (int size = 2; size <= padded; size *= 2) {
            for (int gap = size / 2; gap > 0; gap /= 2) {
                for (int pair = threadIdx.x; pair < padded / 2; pair += blockDim.x) {
                    const int low = 2 * pair - (pair & (gap - 1)), high = low + gap;
                    const Word first = keys[low], second = keys[high];
                    const unsigned short first_at = positions[low], second_at = positions[high];
                    if ((first > second || (first == second && first_at > second_at)) == ((low & size) == 0)) {
                        keys[low] = second, keys[high] = first;
                        positions[low] = second_at, positions[high] = first_at;
                    }
                }
                __syncthreads();
            }
        }
        // Each thread reads the places that it fills next, so the next row needs no barrier first.
        for (int at = threadIdx.x; at < length; at += blockDim.x) {
            const Index place = row * length + at;
            if (width == 1) ((unsigned char*)output)[place] = positions[at];
            if (width == 2) ((unsigned short*)output)[place] = positions[at];
            if (width == 4) ((unsigned int*)output)[place] = positions[at];
            if (width == 8) ((Word*)output)[place] = positions[at];
        }
    }
}

// For longer rows, which a library sorts.
extern "C" __global__ void make_keys(Array array, Word* keys, Index count) {
    for (Index at = (Index)blockIdx.x * blockDim.x + threadIdx.x; at < count; at += (Index)gridDim.x * blockDim.x) {
        keys[at] = key_at(array, at);
    }
}
