// Kernels that tests place in built dumps. They are compiled, and never run.
#include <cassert>

__device__ __forceinline__ int inner(const int *p, int i)
{
    return p[i];
}

__device__ __forceinline__ int middle(const int *p, int i)
{
    int first = inner(p, i);
    return first + inner(p, first + 7);
}

static __device__ __forceinline__ int outer(const int *p, int i)
{
    return middle(p, p[i]) * 3;
}

template <int N> __device__ __forceinline__ int outermost(const int *p)
{
    return outer(p, threadIdx.x + N);
}

__global__ void deep(int *p)
{
    p[threadIdx.x] = outermost<2>(p);
}

static __device__ __noinline__ int leaf(const int *p)
{
    assert(p[1] != 12345 && "in a callee");
    return *p;
}

namespace {
__global__ void asserts(int *p)
{
    assert(p[0] > 0);
    p[4] = 1;
    assert(p[threadIdx.x] < 100 && "a longer one");
    p[5] = 2;
    assert(p[2] != 1000);
    p[6] = 3;
    assert(p[3] != 2000);
    p[7] = leaf(p + 8);
}
}

__global__ void atomics(int *i, float *f, double *d, unsigned long long *l, int **table, int n)
{
    __shared__ int tile[64];
    int t = threadIdx.x;
    atomicAdd(i + t, 1);
    atomicAdd(f + t, 1.0f);
    atomicAdd(d + t, 2.0);
    i[1] = atomicAdd(i + 2 * t + 4, n);
    i[2] = atomicCAS(i + 3 * t + 9, 1, n);
    f[1] = atomicAdd(f + 3 * t, 2.0f);
    l[0] = atomicCAS(l + t, 1ull, 2ull);
    l[1] = atomicExch(l + 2 * t, 3ull);
    int *p = n ? table[t] : tile + t;
    i[3] = atomicAdd(p, t);
    p[-4] = t;
    i[6] = atomicAdd(tile + t * n, t);
}

__global__ void fill(int *p, long stride, int n)
{
#pragma unroll 1
    for (int k = 0; k < n; k++)
        p[threadIdx.x + k * stride] = k;
}

__global__ void reuse(volatile int *p, volatile int *q)
{
    p[threadIdx.x] = 1;
    for (int k = 1; k < 40; k++)
        q[threadIdx.x * k * k] = p[k];
}

struct Range {
    long low, high;
};

enum class Mode : short { fast, exact = -2 };

struct Tagged {
    unsigned char tag;
};

struct Job : Tagged {
    Range range;
    float weights[2][2];
    Mode mode;
    bool on;
    unsigned three : 3;
    int five : 5;
    const char *name;
};

__global__ void typed(Job job, double scale, const int *const *rows, signed char small, int *out)
{
    *out = job.on * scale + **rows + small;
}

struct Large {
    int words[2000];
};

__global__ void large(int *out, Large table, int n)
{
    *out = table.words[n];
}

__global__ void branchy(int *p, const long *index, int n)
{
    if (threadIdx.x < n)
        p[index[index[index[threadIdx.x]]]] = n;
    while (clock() < 1000) {}
}

__global__ void copies(const char *p, int stride, int n)
{
    extern __shared__ char tile[];
    const unsigned to = __cvta_generic_to_shared(tile) + threadIdx.x * 16;
    p += threadIdx.x * stride;
    asm volatile("cp.async.cg.shared.global [%0 + 64], [%1 + -32], 16, %2;"
                 :: "r"(to), "l"(p), "r"(threadIdx.x < n ? 16 : 0));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" :: "r"(to), "l"(p), "r"(n));
}

__global__ void fetch(char *base, const long *offsets, int *out)
{
    const int me = blockIdx.x * blockDim.x + threadIdx.x;
    out[me] = *(int *)(base + offsets[me]);
}

void launch()
{
    asserts<<<1, 1>>>(nullptr);
}
