// The features of a batch of clips that lie end to end. rust/audio/src/settings.rs says what each style means.
#include "arrays.cuh"

#define LONGEST_FFT 4096
#define THREADS 128

// Every kernel starts with these. Its rows are clips x filters x most_frames.
#define BATCH const Clip* clips, Index clip_count, Index most_frames, Index filter_count, Index style

enum Style { JASPER, WHISPER, NEMO, KALDI, WAVEFORM };

struct Clip {
    // Whisper computes a frame or two beyond the clip's own.
    Index first_sample, samples, frames, computed;
    Word seed;
    Index first_mask, masks;
    // A time warp moves the one frame to the other. Both are 0 without one.
    Index centre, moved;
};

struct Moments { double mean, variance, largest; };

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

// Which sample stands at a place that may lie beyond the clip's ends, or -1 for silence.
__device__ __forceinline__ Index sample_at(Index at, Index count, Index style, Index padded_count) {
    if (at >= 0 && at < count) return at;
    if (style == NEMO) return -1;
    const Index sum = style == KALDI ? 2 * count - 1 : 2 * (style == WHISPER ? padded_count : count) - 2;
    const Index period = style == KALDI || !sum ? sum + 1 : sum, within = (at % period + period) % period;
    const Index mirrored = 2 * within < sum ? within : sum - within;
    return mirrored < count ? mirrored : -1;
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

extern "C" __global__ void waveforms(BATCH, const float* samples, float* rows) {
    for (Index number = blockIdx.x; number < clip_count; number += gridDim.x) {
        const Clip clip = clips[number];
        for (Index at = threadIdx.x; at < clip.samples; at += blockDim.x) {
            rows[number * most_frames + at] = samples[clip.first_sample + at];
        }
    }
}

// A block of THREADS makes one frame at a time. `turns` holds the cosine and sine of -2 pi i / n_fft.
extern "C" __global__ void log_mels(BATCH, const float* samples, const float* noise, const float* taper,
                                    const float* turns, const Filter* filters, const float* weights, float* logs,
                                    Index origin, Index window, Index hop, Index n_fft, Index padded_count,
                                    Index removes_offset, double preemph, double guard, double least) {
    __shared__ double shared[THREADS];
    __shared__ float real[LONGEST_FFT], imaginary[LONGEST_FFT];
    const int size = n_fft, bins = size / 2 + 1;
    const bool by_halves = (size & (size - 1)) == 0;
    for (Index task = blockIdx.x; task < clip_count * most_frames; task += gridDim.x) {
        const Clip clip = clips[task / most_frames];
        const Index frame = task % most_frames;
        if (frame >= clip.computed) continue;
        const Index start = origin + frame * hop;
        float mean = 0;
        if (removes_offset) {
            double sum = 0;
            for (int tap = threadIdx.x; tap < window; tap += blockDim.x) {
                sum += dithered(samples, clip, sample_at(start + tap, clip.samples, style, padded_count), noise);
            }
            mean = block_sum(sum, shared) / window;
        }
        for (int tap = threadIdx.x; tap < size; tap += blockDim.x) {
            const Index at = tap < window ? sample_at(start + tap, clip.samples, style, padded_count) : -1;
            float value = 0;
            if (at >= 0) {
                // Kaldi emphasises each frame, and the others the whole clip.
                const Index previous = style == KALDI ? sample_at(start + tap - (tap > 0), clip.samples, style, 0)
                                                      : at - (at > 0 || style == NEMO);
                const float before = previous < 0 ? 0 : dithered(samples, clip, previous, noise) - mean;
                value = (dithered(samples, clip, at, noise) - mean - (float)preemph * before) * taper[tap];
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
            float sum = guard;
            for (int bin = 0; bin < filter.bins; bin++) {
                sum += imaginary[filter.first_bin + bin] * weights[filter.first_weight + bin];
            }
            sum = sum < (float)least ? (float)least : sum < 3.4e38f ? sum : 3.4e38f;
            logs[(task / most_frames * filter_count + row) * most_frames + frame] = logf(sum);
        }
        __syncthreads();
    }
}

__device__ __forceinline__ float warped(const float* row, const Clip& clip, Index frame) {
    const Index last = clip.frames - 1;
    if (!clip.moved || frame >= last) return row[frame];
    const double place = frame < clip.moved
        ? (double)frame * clip.centre / clip.moved
        : clip.centre + (double)(frame - clip.moved) * (last - clip.centre) / (last - clip.moved);
    const Index before = place;
    return row[before] + (row[before + 1] - row[before]) * (float)(place - before);
}

// A block of THREADS takes one row at a time.
extern "C" __global__ void row_moments(BATCH, const float* rows, Moments* moments) {
    __shared__ double shared[THREADS];
    for (Index task = blockIdx.x; task < clip_count * filter_count; task += gridDim.x) {
        const Clip clip = clips[task / filter_count];
        const float* row = rows + task * most_frames;
        // From the first value, so that a constant row has no deviation at all.
        double sum = 0, squares = 0, largest = row[0];
        for (Index frame = threadIdx.x; frame < clip.computed; frame += THREADS) {
            const double value = warped(row, clip, frame), shifted = value - row[0];
            sum += shifted, squares += shifted * shifted, largest = value > largest ? value : largest;
        }
        const double mean = block_sum(sum, shared) / clip.computed;
        const double variance = block_sum(squares, shared) / clip.computed - mean * mean;
        shared[threadIdx.x] = largest;
        __syncthreads();
        if (threadIdx.x == 0) {
            for (int other = 1; other < THREADS; other++) largest = shared[other] > largest ? shared[other] : largest;
            moments[task].mean = row[0] + mean, moments[task].variance = variance, moments[task].largest = largest;
        }
        __syncthreads();
    }
}

// A block normalises, masks, splices and pads one row at a time. `global` has each row's mean and deviation, or is null.
extern "C" __global__ void normalise_rows(BATCH, const float* rows, const Moments* moments, const Mask* masks,
                                          float* features, const float* global, Index normalises, Index splicing,
                                          Index columns) {
    const double LN_10 = 2.302585092994046;
    for (Index task = blockIdx.x; task < clip_count * filter_count; task += gridDim.x) {
        const Index number = task / filter_count, row = task % filter_count;
        const Clip clip = clips[number];
        double largest = moments[task].largest, fill = 0;
        for (Index other = task - row; other < task - row + filter_count; other++) {
            largest = moments[other].largest > largest ? moments[other].largest : largest;
            fill += normalises || global ? 0 : moments[other].mean / filter_count;
        }
        const double variance = moments[task].variance;
        double mean = normalises ? moments[task].mean : 0, scale = 1;
        if (style == WHISPER) mean = -4 * LN_10, scale = 0.25 / LN_10;
        else if (global) mean = global[2 * row], scale = 1.0 / global[2 * row + 1];
        else if (!normalises || style == KALDI) scale = 1;
        else if (variance <= 0) scale = 0;
        else if (style == NEMO) scale = 1 / (sqrt(variance * clip.frames / (clip.frames - 1)) + 1e-5);
        else scale = 1 / sqrt(variance + (style == WAVEFORM ? 1e-7 : 0));
        for (Index frame = threadIdx.x; frame < columns * splicing; frame += THREADS) {
            double value = frame < clip.computed ? warped(rows + task * most_frames, clip, frame) : -10 * LN_10;
            if (style == WHISPER && value < largest - 8 * LN_10) value = largest - 8 * LN_10;
            value = frame < clip.computed || style == WHISPER ? (value - mean) * scale : 0;
            for (Index at = clip.first_mask; at < clip.first_mask + clip.masks; at++) {
                const Mask mask = masks[at];
                if (mask.top <= row && row < mask.bottom && mask.left <= frame && frame < mask.right) value = fill;
            }
            const Index spliced_row = (number * splicing + frame % splicing) * filter_count + row;
            features[style == KALDI ? (number * columns + frame) * filter_count + row
                                    : spliced_row * columns + frame / splicing] = value;
        }
    }
}
