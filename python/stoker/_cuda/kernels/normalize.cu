// uint8 images of height x width x 3 to normalised floats. `table` has 256 entries for each channel, worked out on
// the host, so the bits are the CPU's. `mask` is null, or has a byte for each pixel, which becomes zeros where that is 0.
#include "arrays.cuh"

template <typename Entry>
__device__ __forceinline__ void look_up(const unsigned char* images, const unsigned char* mask, const Entry* table,
                                        Entry* output, Index pixels, Index plane, bool channels_last, Entry* near) {
    for (int at = threadIdx.x; at < 3 * 256; at += blockDim.x) near[at] = table[at];
    __syncthreads();
    for (Index at = (Index)blockIdx.x * blockDim.x + threadIdx.x; at < pixels; at += (Index)gridDim.x * blockDim.x) {
        const Index first = channels_last ? 3 * at : at + at / plane * 2 * plane, step = channels_last ? 1 : plane;
        const bool is_shown = !mask || mask[at];
        for (int channel = 0; channel < 3; channel++) {
            output[first + channel * step] = is_shown ? near[256 * channel + images[3 * at + channel]] : 0;
        }
    }
}

// `width` is the bytes of an entry.
extern "C" __global__ void normalize(const unsigned char* images, const unsigned char* mask, const char* table,
                                     char* output, Index pixels, Index plane, Index channels_last, Index width) {
    __shared__ unsigned int near[3 * 256];
    typedef unsigned short Short;
    if (width == 4) look_up(images, mask, (const unsigned int*)table, (unsigned int*)output, pixels, plane, channels_last, near);
    if (width == 2) look_up(images, mask, (const Short*)table, (Short*)output, pixels, plane, channels_last, (Short*)near);
    if (width == 1) look_up(images, mask, table, output, pixels, plane, channels_last, (char*)near);
}
