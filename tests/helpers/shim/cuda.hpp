// Runs CUDA kernels on the CPU. A block's threads are fibers, each of which runs until its next barrier. They take
// their turns forwards in one block and backwards in the next, so a missing barrier gives a wrong result.
#include <ucontext.h>

#include <cmath>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static

static struct { unsigned int x; } threadIdx, blockIdx, blockDim, gridDim;

inline double __longlong_as_double(long long bits) { double value; std::memcpy(&value, &bits, 8); return value; }
inline long long __double_as_longlong(double value) { long long bits; std::memcpy(&bits, &value, 8); return bits; }
inline int __clz(int value) { return value ? __builtin_clz(value) : 32; }
inline unsigned int __brev(unsigned int value) {
    unsigned int reversed = 0;
    for (int bit = 0; bit < 32; bit++) reversed |= (value >> bit & 1) << (31 - bit);
    return reversed;
}

namespace shim {

constexpr size_t STACK = 32 << 10;
static ucontext_t scheduler, fibers[1024];
static std::function<void()> body;
static unsigned int ended;

static void start() {
    body();
    ended++;
}

// False if some threads of a block ended while others waited at a barrier.
static bool run(unsigned int blocks, unsigned int threads) {
    static std::vector<char> stacks(1024 * STACK);
    static bool backwards;
    gridDim.x = blocks, blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++, backwards = !backwards) {
        for (unsigned int thread = 0; thread < threads; thread++) {
            getcontext(&fibers[thread]);
            fibers[thread].uc_stack.ss_sp = &stacks[thread * STACK], fibers[thread].uc_stack.ss_size = STACK;
            fibers[thread].uc_link = &scheduler;
            makecontext(&fibers[thread], start, 0);
        }
        for (ended = 0; ended == 0;) {
            for (unsigned int turn = 0; turn < threads; turn++) {
                threadIdx.x = backwards ? threads - 1 - turn : turn;
                swapcontext(&scheduler, &fibers[threadIdx.x]);
            }
        }
        if (ended < threads) return false;
    }
    return true;
}

template <typename... Parameter, size_t... Place>
void call(void (*kernel)(Parameter...), void** arguments, std::index_sequence<Place...>) {
    kernel(*static_cast<Parameter*>(arguments[Place])...);
}

// 1 if the arguments do not fit the parameters, and 2 if a barrier was not reached by all.
template <typename... Parameter>
int launch(void (*kernel)(Parameter...), int blocks, int threads, int count, void** arguments, const size_t* sizes) {
    if (std::vector<size_t>(sizes, sizes + count) != std::vector<size_t>{sizeof(Parameter)...}) return 1;
    body = [=] { call(kernel, arguments, std::index_sequence_for<Parameter...>{}); };
    return run(blocks, threads) ? 0 : 2;
}

}  // namespace shim

inline void __syncthreads() { swapcontext(&shim::fibers[threadIdx.x], &shim::scheduler); }

#define EXPORT(kernel)                                                                                      \
    extern "C" int launch_##kernel(int blocks, int threads, int count, void** arguments, const size_t* sizes) { \
        return shim::launch(kernel, blocks, threads, count, arguments, sizes);                              \
    }
