// Log-mel features of a batch of clips that lie end to end.
#include "arrays.cuh"

#define LONGEST_FFT 4096
#define THREADS 128

struct Clip {
    Index first_sample, samples, frames;
    Word seed;
    Index first_mask, masks;
};

struct Mask { Index top, bottom, left, right; };

// The weights of a filter lie at `first_weight`, one for each of its bins.
struct Filter { Index first_bin, bins, first_weight; };

__device__ __forceinline__ unsigned int mix(unsigned int word) {
    word = (word ^ word >> 16) * 0x7FEB352Du;
    return (word ^ word >> 15) * 0x846CA68Bu;
}

// Each half of a keyed hash picks one of 65,536 `noise` levels, as on the CPU.
__device__ __forceinline__ float dithered(const float* samples, const Clip& clip, Index at, const float* noise) {
    const float sample = samples[clip.first_sample + at];
    if (!noise) return sample;
    const unsigned int word = mix(mix((unsigned int)(at / 2 + clip.seed)) ^ (unsigned int)(clip.seed >> 32));
    return sample + noise[(word ^ word >> 16) >> (at % 2 * 16) & 0xFFFF];
}

__device__ __forceinline__ Index reflected(Index at, Index count) {
    if (at >= 0 && at < count) return at;
    const Index period = count > 1 ? 2 * count - 2 : 1, within = (at % period + period) % period;
    return within < count ? within : period - within;
}

// A block makes one frame at a time. `turns` holds the cosine and sine of -2 pi i / n_fft, and `logs` gets
// clips x filters x most_frames.
extern "C" __global__ void log_mels(const float* samples, const Clip* clips, const float* noise, const float* hann,
                                    const float* turns, const Filter* filters, const float* weights, float* logs,
                                    Index clip_count, Index most_frames, Index window, Index hop, Index n_fft,
                                    Index filter_count, double preemph) {
    __shared__ float real[LONGEST_FFT], imaginary[LONGEST_FFT];
    const int size = n_fft, bins = size / 2 + 1;
    const bool by_halves = (size & (size - 1)) == 0;
    for (Index task = blockIdx.x; task < clip_count * most_frames; task += gridDim.x) {
        const Clip clip = clips[task / most_frames];
        const Index frame = task % most_frames;
        if (frame >= clip.frames) continue;
        for (int tap = threadIdx.x; tap < size; tap += blockDim.x) {
            float value = 0;
            if (tap < window) {
                const Index at = reflected(frame * hop - window / 2 + tap, clip.samples);
                const float before = dithered(samples, clip, at > 0 ? at - 1 : 0, noise);
                value = (dithered(samples, clip, at, noise) - (float)preemph * before) * hann[tap];
            }
            const int place = by_halves ? __brev(tap) >> __clz(size - 1) : tap;
            real[place] = value, imaginary[place] = 0;
        }
        __syncthreads();
        for (int half = 1; by_halves && half < size; half *= 2) {
            for (int pair = threadIdx.x; pair < size / 2; pair += blockDim.x) {
                const int within = pair & (half - 1), low = 2 * pair - within, high = low + half;
                const float* turn = turns + within * (size / half);
                const float x = real[high] * turn[0] - imaginary[high] * turn[1];
                const float y = real[high] * turn[1] + imaginary[high] * turn[0];
                real[high] = real[low] - x, imaginary[high] = imaginary[low] - y;
                real[low] += x, imaginary[low] += y;
            }
            __syncthreads();
        }
        // The powers take the place of the imaginary parts. A size that is no power of two gets the plain transform.
        for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) {
            double x = by_halves ? real[bin] : 0, y = imaginary[bin];
            for (int tap = 0; !by_halves && tap < window; tap++) {
                const float* turn = turns + 2 * (bin * tap % size);
                x += (double)real[tap] * turn[0], y += (double)real[tap] * turn[1];
            }
            imaginary[bin] = x * x + y * y;
        }
        __syncthreads();
        for (int row = threadIdx.x; row < filter_count; row += blockDim.x) {
            const Filter filter = filters[row];
            float sum = 0;
            for (int bin = 0; bin < filter.bins; bin++) {
                sum += imaginary[filter.first_bin + bin] * weights[filter.first_weight + bin];
            }
            logs[(task / most_frames * filter_count + row) * most_frames + frame] = logf(sum > 1e-20f ? sum : 1e-20f);
        }
        __syncthreads();
    }
}

__device__ __forceinline__ double block_sum(double own, double* shared) {
    shared[threadIdx.x] = own;
    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if ((int)threadIdx.x < half) shared[threadIdx.x] += shared[threadIdx.x + half];
        __syncthreads();
    }
    const double sum = shared[0];
    __syncthreads();
    return sum;
}

// A block of THREADS normalises, masks and splices one row at a time. `features` comes filled with zeros.
extern "C" __global__ void normalise_rows(const float* logs, const Clip* clips, const Mask* masks, float* features,
                                          Index clip_count, Index most_frames, Index filter_count, Index splicing,
                                          Index columns) {
    __shared__ double shared[THREADS];
    for (Index task = blockIdx.x; task < clip_count * filter_count; task += gridDim.x) {
        const Index number = task / filter_count, row = task % filter_count;
        const Clip clip = clips[number];
        const float* values = logs + task * most_frames;
        // From the first value, so that a constant row has no deviation at all.
        double sum = 0, squares = 0;
        for (Index frame = threadIdx.x; frame < clip.frames; frame += THREADS) {
            const double shifted = (double)values[frame] - values[0];
            sum += shifted, squares += shifted * shifted;
        }
        const double mean = block_sum(sum, shared) / clip.frames;
        const double variance = block_sum(squares, shared) / clip.frames - mean * mean;
        const double scale = variance > 0 ? 1 / sqrt(variance) : 0;
        for (Index frame = threadIdx.x; frame < clip.frames; frame += THREADS) {
            bool hidden = false;
            for (Index at = clip.first_mask; at < clip.first_mask + clip.masks; at++) {
                hidden |= masks[at].top <= row && row < masks[at].bottom && masks[at].left <= frame && frame < masks[at].right;
            }
            const Index spliced_row = (number * splicing + frame % splicing) * filter_count + row;
            features[spliced_row * columns + frame / splicing] = hidden ? 0 : ((double)values[frame] - values[0] - mean) * scale;
        }
    }
}
