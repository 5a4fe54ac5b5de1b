// Kernels that read only a part of their parameters, each in another way.
#include <cstdio>

// Bytes 1 to 7 are padding, and nothing reads `spare`.
struct Padded {
    bool negate;
    long stride;
    int count, spare;
};

extern "C" __global__ void padded(float *data, Padded p)
{
    if (threadIdx.x < p.count)
        data[threadIdx.x * p.stride] *= p.negate ? -1 : 2;
}

__device__ __noinline__ long offset_of(const Padded &p, int n)
{
    return p.negate ? -n * p.stride : n * p.stride;
}

// The compiler loads `negate` with three bytes of padding, and then clears those.
extern "C" __global__ void masked(float *data, Padded p)
{
    data[offset_of(p, threadIdx.x)] = 0;
}

struct Weights {
    float *cells;
    float weights[3];
};

// A store by index makes the compiler copy the struct to the stack, with its padding.
extern "C" __global__ void copied(int *data, Weights w)
{
    w.weights[data[0]] = 1;
    w.cells[threadIdx.x] = w.weights[0] + w.weights[1] + w.weights[2];
}

// Here a load by an unknown index might reach that padding.
extern "C" __global__ void weighted(int *data, Weights w)
{
    w.weights[data[0]] = 1;
    w.cells[threadIdx.x] = w.weights[data[1]];
}

// Only the first `rank` slots of the arrays are filled.
struct Layout {
    int rank;
    unsigned sizes[12], strides[12];
};

extern "C" __global__ void unrolled(float *data, Layout layout)
{
    unsigned rest = blockIdx.x * blockDim.x + threadIdx.x, offset = 0;
#pragma unroll
    for (int i = 0; i < 12; i++) {
        if (i == layout.rank)
            break;
        offset += rest % layout.sizes[i] * layout.strides[i];
        rest /= layout.sizes[i];
    }
    data[offset] = 0;
}

// The 64-bit division puts a call, and a branch that depends on the thread, into the loop.
extern "C" __global__ void looped(float *data, const __grid_constant__ Layout layout)
{
    size_t rest = (size_t)blockIdx.x * blockDim.x + threadIdx.x, offset = 0;
#pragma unroll 1
    for (int i = 0; i < layout.rank; i++) {
        offset += rest % layout.sizes[i] * layout.strides[i];
        rest /= layout.sizes[i];
    }
    data[offset] = 0;
}

struct Tensors {
    int counts[8];
    unsigned char of_block[16];
};

extern "C" __global__ void by_block(float *data, const __grid_constant__ Tensors tensors)
{
    data[tensors.counts[tensors.of_block[blockIdx.x]]] = 0;
}

extern "C" __global__ void by_block_copied(float *data, Tensors tensors)
{
    data[tensors.counts[tensors.of_block[blockIdx.x]]] = 0;
}

extern "C" __global__ void by_memory(int *data, const __grid_constant__ Tensors tensors)
{
    data[threadIdx.x] = tensors.counts[data[threadIdx.x]];
}

// A pointer to the parameter goes to memory, from where another kernel's code could use it.
extern "C" __global__ void escaping(const void **data, const __grid_constant__ Tensors tensors)
{
    data[threadIdx.x] = &tensors;
}

struct Message {
    char text[64];
};

extern "C" __global__ void printing(const int *data, Message message)
{
    if (data[threadIdx.x])
        printf("%s\n", message.text);
}

// The decoder knows the outputs of this instruction, but not its inputs.
extern "C" __global__ void halves(unsigned *data, unsigned factor, unsigned spare)
{
    asm("fma.rn.f16x2 %0, %0, %1, %0;" : "+r"(data[threadIdx.x]) : "r"(factor));
}
