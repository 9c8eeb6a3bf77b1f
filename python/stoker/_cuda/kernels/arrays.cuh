// Arrays of any dtype and layout. The dtype is told at run time, so each file is compiled once.

typedef long long Index;
typedef unsigned long long Word;

#define MAX_AXES 8

// In the order of DTYPES in stoker._cuda.
enum Dtype { BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, FLOAT16, FLOAT32, FLOAT64, BFLOAT16 };

struct Array {
    const char* data;
    Index dtype;
    // 0 if it is contiguous.
    Index axes;
    Index shape[MAX_AXES];
    // In elements.
    Index strides[MAX_AXES];
};

// Of the element `index` in C order.
__device__ __forceinline__ Index place_of(const Array& array, Index index) {
    if (array.axes == 0) return index;
    Index place = 0;
#pragma unroll
    for (int axis = MAX_AXES - 1; axis > 0; axis--) {
        if (axis < array.axes) {
            place += index % array.shape[axis] * array.strides[axis];
            index /= array.shape[axis];
        }
    }
    return place + index * array.strides[0];
}

struct Flag { unsigned char byte; };
struct Half { unsigned short bits; };
struct Brain { unsigned short bits; };
struct Single { unsigned int bits; };

template <typename T> __device__ __forceinline__ T value_of(T stored) { return stored; }

__device__ __forceinline__ int value_of(Flag flag) { return flag.byte != 0; }

// From the bits, because CuPy compiles with subnormal floats flushed to zero.
template <int FRACTION, int EXPONENT> __device__ __forceinline__ double from_bits(Word bits) {
    const Word top = (1 << EXPONENT) - 1, magnitude = bits & ((1ull << (FRACTION + EXPONENT)) - 1);
    const Word aligned = bits >> (FRACTION + EXPONENT) << 63 | magnitude << (52 - FRACTION);
    if (magnitude >> FRACTION == top) return __longlong_as_double(aligned | 0x7FFull << 52);
    return __longlong_as_double(aligned) * __longlong_as_double((2046 - top / 2) << 52);
}

__device__ __forceinline__ double value_of(Half half) { return from_bits<10, 5>(half.bits); }
__device__ __forceinline__ double value_of(Brain brain) { return from_bits<7, 8>(brain.bits); }
__device__ __forceinline__ double value_of(Single single) { return from_bits<23, 8>(single.bits); }

// Calls `visit` with a pointer to the array's own type of element.
template <typename Visit> __device__ __forceinline__ void with_elements(const Array& array, Visit visit) {
    switch (array.dtype) {
        case BOOL: return visit((const Flag*)array.data);
        case INT8: return visit((const signed char*)array.data);
        case INT16: return visit((const short*)array.data);
        case INT32: return visit((const int*)array.data);
        case INT64: return visit((const long long*)array.data);
        case UINT8: return visit((const unsigned char*)array.data);
        case UINT16: return visit((const unsigned short*)array.data);
        case UINT32: return visit((const unsigned int*)array.data);
        case UINT64: return visit((const unsigned long long*)array.data);
        case FLOAT16: return visit((const Half*)array.data);
        case BFLOAT16: return visit((const Brain*)array.data);
        case FLOAT32: return visit((const Single*)array.data);
        default: return visit((const double*)array.data);
    }
}
