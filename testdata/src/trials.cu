// Crashes whose cause is known: "trials KERNEL FLAW" gives one thread a bad offset, and prints the
// truth as JSON before the launch. A comment "// at: KERNEL" marks the line that must be blamed.
#include <cassert>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <map>
#include <string>
#include <vector>

constexpr int BLOCKS = 3, THREADS = 96, ALL = BLOCKS * THREADS, STRIDE = 16;

#define KERNEL(name) __global__ void name(char *base, const long *offsets, int *out)
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
#define MINE(type) reinterpret_cast<type *>(base + offsets[ME])

// Each keeps the warp alive, as the rest of a real kernel would. Spinning overwrites registers.
__device__ __forceinline__ void linger() { __nanosleep(1000000); __nanosleep(1000000); }
__device__ __forceinline__ void spin()
{
    for (long start = clock64(); clock64() - start < 2000000;) {}
}

KERNEL(store) { *MINE(int) = 1; linger(); }                         // at: store
KERNEL(store_and_spin) { *MINE(int) = 1; spin(); }                  // at: store_and_spin
KERNEL(store_and_exit) { *MINE(int) = 1; }                          // at: store_and_exit
KERNEL(store_wide) { *MINE(int4) = int4{1, 2, 3, 4}; linger(); }    // at: store_wide
KERNEL(load) { out[ME] = *MINE(int); }                              // at: load
KERNEL(load_wide) { int4 v = *MINE(int4); out[ME] = v.x * v.w + v.y * v.z; } // at: load_wide
KERNEL(load_cached) { out[ME] = __ldg(MINE(short)) + (long)MINE(char) % 7; } // at: load_cached
KERNEL(reduce) { atomicAdd(MINE(int), 1); linger(); }               // at: reduce
KERNEL(reduce_double) { atomicAdd(MINE(double), 1.0); linger(); }   // at: reduce_double
KERNEL(add_float) { out[ME] = atomicAdd(MINE(float), 1.0f); }       // at: add_float
KERNEL(add_halves) { atomicAdd(MINE(__half2), __half2{1, 2}); linger(); } // at: add_halves
KERNEL(swap) { out[ME] = atomicCAS(MINE(unsigned long long), 1, 2); } // at: swap

__device__ __noinline__ int peek(volatile int *p) { return *p; }    // at: callee
KERNEL(callee)
{
    __shared__ int tile[THREADS];
    tile[threadIdx.x] = 1;
    out[ME] = peek(threadIdx.x % 4 == 0 ? &tile[threadIdx.x] : MINE(int));
}

__device__ __forceinline__ void put(int *p) { *p = 7; }             // at: inlined
template <int N> __device__ __forceinline__ void nest(int *p) { nest<N - 1>(p); }
template <> __device__ __forceinline__ void nest<0>(int *p) { put(p); }
KERNEL(inlined) { nest<6>(MINE(int)); linger(); }

KERNEL(divergent)
{
    if (threadIdx.x % 2)
        *MINE(int) = offsets[offsets[0]];                           // at: divergent
    else
        out[ME] = clock();
    linger();
}

// In the loops, each thread takes the offsets of many: the bad one comes in the middle.
KERNEL(store_loop)
{
    for (int k = 0; k < gridDim.x * 21; k++)
        *(int *)(base + offsets[k == 30 ? ME : k]) = k;             // at: store_loop
    linger();
}

KERNEL(load_loop)
{
    int sum = 0;
    for (int k = 0; k < gridDim.x * 21; k++)
        sum += *(int *)(base + offsets[k == 30 ? ME : k]);          // at: load_loop
    out[ME] = sum;
}

KERNEL(copy_async)
{
    __shared__ int tile[THREADS];
    __pipeline_memcpy_async(&tile[threadIdx.x], MINE(int), 4);      // at: copy_async
    __pipeline_commit();
    __pipeline_wait_prior(0);
    out[ME] = tile[threadIdx.x];
}

// Even threads have bad addresses too, and copy nothing.
KERNEL(copy_masked)
{
    extern __shared__ char tile[];
    const unsigned to = __cvta_generic_to_shared(tile) + threadIdx.x * 16, size = ME % 2 ? 16 : 0;
    const char *from = size ? MINE(char) : nullptr;
    asm volatile("cp.async.cg.shared.global [%0], [%1 + 32], 16, %2;"
                 :: "r"(to), "l"(from - 32), "r"(size));            // at: copy_masked
    asm volatile("cp.async.wait_all;" ::: "memory");
    out[ME] = tile[threadIdx.x];
}

// Here the offsets count from the start of an array in shared or local memory.
KERNEL(shared_store)
{
    extern __shared__ char tile[];
    *(volatile int *)(tile + offsets[ME]) = 1;                      // at: shared_store
    linger();
}

KERNEL(shared_add)
{
    extern __shared__ char tile[];
    out[ME] = atomicAdd((int *)(tile + offsets[ME]), ME);           // at: shared_add
}

KERNEL(local_load)
{
    int words[ALL * STRIDE / 4];
    for (int k = 0; k < ALL * STRIDE / 4; k++)
        words[k] = k * out[0];
    out[ME] = *(int *)((char *)words + offsets[ME]);                // at: local_load
}

KERNEL(asserts)
{
    assert(base != nullptr);
    assert(offsets[ME] == ME * STRIDE && "in its place");           // at: asserts
    assert(out != nullptr && "a third");
}

__device__ __noinline__ void check(long offset) { assert(offset == ME * STRIDE); } // at: asserts_below
KERNEL(asserts_below) { printf("%s", ""); check(offsets[ME]); out[ME] = 1; }

KERNEL(traps)
{
    if (offsets[ME] != ME * STRIDE)
        __trap();                                                   // at: traps
    linger();
}

KERNEL(waits) { for (int k = 0; k < 500; k++) spin(); }

using Kernel = void (*)(char *, const long *, int *);
#define ENTRY(name) {#name, name}
static const std::map<std::string, Kernel> kernels = {
    ENTRY(store), ENTRY(store_and_exit), ENTRY(store_wide), ENTRY(load), ENTRY(load_wide),
    ENTRY(load_cached), ENTRY(reduce), ENTRY(reduce_double), ENTRY(add_float), ENTRY(add_halves),
    ENTRY(swap), ENTRY(callee), ENTRY(inlined), ENTRY(divergent), ENTRY(store_loop),
    ENTRY(load_loop), ENTRY(copy_async), ENTRY(shared_store), ENTRY(shared_add), ENTRY(local_load),
    ENTRY(asserts), ENTRY(asserts_below), ENTRY(traps), ENTRY(store_and_spin), ENTRY(copy_masked),
};

// Leaves another context on the device, with a module and a kernel of its own.
static void start_second_context()
{
    CUcontext first, second;
    cudaFree(nullptr);
    cuCtxGetCurrent(&first);
    cuCtxCreate(&second, nullptr, 0, 0);
    waits<<<1, 32>>>(nullptr, nullptr, nullptr);
    cuCtxSetCurrent(first);
}

int main(int count, char **words)
{
    if (count < 3)
        return fputs("usage: trials KERNEL far|near|null|wild|odd [two-contexts]\n", stderr), 2;
    if (count > 3)
        start_second_context();
    char *base;
    long *offsets;
    int *out;
    cudaMalloc(&base, ALL * STRIDE);
    cudaMalloc(&offsets, ALL * sizeof *offsets);
    cudaMalloc(&out, ALL * sizeof *out);
    const std::map<std::string, long> flaws = {
        {"far", 1L << 38}, {"near", 900L << 20}, {"null", 64 - (long)base},
        {"wild", 0x0123456789abcde0}, {"odd", 4097},
    };
    // An odd thread past the first block's, and another for each trial.
    const int guilty = THREADS + std::hash<std::string>()(words[1] + std::string(words[2])) % 192 | 1;
    std::vector<long> host(ALL);
    for (int i = 0; i < ALL; i++)
        host[i] = i == guilty ? flaws.at(words[2]) : i * STRIDE;
    cudaMemcpy(offsets, host.data(), ALL * sizeof *offsets, cudaMemcpyHostToDevice);
    printf("{\"block\": %d, \"thread\": %d, \"base\": \"%p\", \"offset\": \"%#lx\"}\n",
           guilty / THREADS, guilty % THREADS, base, host[guilty]);
    fflush(stdout);
    kernels.at(words[1])<<<BLOCKS, THREADS, ALL * STRIDE>>>(base, offsets, out);
    return cudaDeviceSynchronize() == cudaSuccess;
}
