// Kernels that wait for other GPUs. First come waits that give up, and checks that only look like them.
#include <cassert>
#include <cstdio>

__global__ void by_clock(volatile int *flags, int wanted, int *out)
{
    for (long long start = clock64(); flags[threadIdx.x] < wanted;)
        if (clock64() - start > 1000) __trap();
    *out = 1;
}

__global__ void by_count(volatile int *flags, int wanted, int *out)
{
    for (int spins = 0; flags[threadIdx.x] < wanted;)
        if (++spins > 10) __trap();
    *out = 1;
}

__global__ void by_assert(volatile int *flags, int wanted, int *out)
{
    for (long long start = clock64(); flags[threadIdx.x] < wanted;)
        assert(clock64() - start < 1000);
    *out = 1;
}

__global__ void with_message(volatile int *flags, int wanted, int *out)
{
    for (long long start = clock64(); flags[threadIdx.x] < wanted;)
        if (clock64() - start > 1000) {
            printf("thread %d gave up on %d\n", threadIdx.x, wanted);
            __trap();
        }
    *out = 1;
}

__global__ void checked_later(volatile int *flags, int wanted, int *out)
{
    long long start = clock64();
    while (flags[threadIdx.x] < wanted && clock64() - start < 1000) {}
    assert(flags[threadIdx.x] >= wanted);
    *out = 1;
}

__global__ void counted_later(volatile int *flags, int wanted, int *out)
{
    int spins = 0;
    while (flags[threadIdx.x] < wanted && spins < 100) spins++;
    if (spins == 100) __trap();
    *out = 1;
}

__global__ void each_peer(volatile int *flags, int wanted, int *out)
{
#pragma unroll 1
    for (int peer = 0; peer < 8; peer++)
        for (long long start = clock64(); flags[peer] < wanted;)
            assert(clock64() - start < 1000);
    *out = 1;
}

__global__ void bad_value(volatile int *flags, int wanted, int *out)
{
    for (int value; (value = flags[threadIdx.x]) < wanted;)
        assert(value != 41);
    *out = 1;
}

__global__ void probe(volatile int *table, int key, int *out)
{
    int slot = threadIdx.x;
    for (int tries = 0; table[slot] != -key; slot++)
        assert(++tries < 10);
    *out = slot;
}

__global__ void after_wait(volatile int *flags, int wanted, int *out)
{
    while (flags[threadIdx.x] < 1) {}
    assert(wanted < 10);
    *out = 1;
}

__global__ void whole_grid(volatile int *arrived, int *out)
{
    while (*arrived < gridDim.x) {}
    *out = 1;
}

// Each pass has a place where lanes join, after the message.
__global__ void with_join(volatile int *flags, int wanted, int *out)
{
    if (threadIdx.x < 2)
        for (int spins = 0; flags[threadIdx.x] < wanted;)
            if (++spins == 10000) printf("still waiting\n");
    __syncwarp();
    out[threadIdx.x] = 1;
}

// Every lane loads, but only each eighth holds a flag.
__global__ void eighth_lane(volatile int *lines, int wanted, int *out)
{
    int seen;
    do seen = lines[threadIdx.x];
    while (__any_sync(~0u, threadIdx.x % 8 == 7 && seen != wanted));
    out[threadIdx.x] = seen;
}

#if __CUDA_ARCH__ >= 900
__global__ void slowest_gpu(unsigned *steps, unsigned wanted, int *out)
{
    unsigned least;
    do asm volatile("multimem.ld_reduce.relaxed.sys.global.min.u32 %0, [%1];" : "=r"(least) : "l"(steps) : "memory");
    while (least < wanted);
    *out = 1;
}

__global__ void on_mbarrier(int *out)
{
    __shared__ unsigned long long gate;
    unsigned done, address = __cvta_generic_to_shared(&gate);
    for (long long start = clock64();;) {
        asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
                     : "=r"(done) : "r"(address) : "memory");
        if (done) break;
        if (clock64() - start > 1000) __trap();
    }
    *out = 1;
}
#endif

// The pointer is kept in local memory, as it is when registers run short.
__global__ void spilled(volatile int *flag, int wanted, int *out)
{
    volatile int *kept[2] = {flag, flag}, *again;
    do asm volatile("ld.local.u64 %0, [%1];" : "=l"(again) : "l"(__cvta_generic_to_local(kept + (wanted & 1))) : "memory");
    while (({ int seen = *again; kept[~wanted & 1] = nullptr; seen; }) < wanted);
    *out = 1;
}

// The compiler tests whether this loop runs at all, and sends that branch to the trap too.
__global__ void few_tries(volatile int *flags, int wanted, int *out)
{
#pragma unroll 1
    for (int tries = 0; tries < wanted; tries++)
        if (flags[threadIdx.x] >= wanted) return;
    __trap();
}

// nvcc makes 32 copies of the load.
__global__ void unrolled(volatile int *flags, int wanted, int *out)
{
    for (int tries = 0; tries < 1000000; tries++)
        if (flags[threadIdx.x] >= wanted) return;
    __trap();
}

__global__ void in_seconds(volatile int *flags, int wanted, int *out)
{
    for (long long start = clock64(); flags[threadIdx.x] < wanted;)
        if ((clock64() - start) * 1e-9 > 2.5) __trap();
    *out = 1;
}

// Only some lanes have a peer, and they all give up together.
__global__ void together(volatile int *flags, int wanted, int *out)
{
    for (long long start = clock64();;) {
        int seen = threadIdx.x < 8 ? flags[threadIdx.x] : wanted;
        if (__all_sync(~0u, seen >= wanted)) break;
        if (clock64() - start > 1000 && threadIdx.x < 8) {
            printf("gave up at %d\n", seen);
            __trap();
        }
    }
    *out = 1;
}

// Each pass loads the flag's address again.
__global__ void by_table(volatile int *volatile *table, int wanted, int *out)
{
    for (long long start = clock64(); table[0][2] < wanted;)
        if (clock64() - start > 1000) __trap();
    *out = 1;
}

__global__ void chase(void *volatile *link, int wanted, int *out)
{
    for (int links = 0; *link; link = (void **)*link)
        if (++links > wanted) __trap();
    *out = 1;
}

__global__ void abort_first(volatile int *flags, int wanted, int *out)
{
    while (!flags[1] && flags[0] < wanted) {}
    *out = 1;
}

__global__ void both_flags(volatile int *flags, int wanted, int *out)
{
    while (flags[0] < 40 || flags[1] < wanted) {}
    *out = 1;
}

__global__ void by_maximum(int *flags, int wanted, int *out)
{
    while (atomicMax(flags + threadIdx.x, 7) < wanted) {}
    *out = 1;
}

__global__ void least_of_warp(volatile int *flags, int wanted, int *out)
{
    while (__reduce_min_sync(~0u, flags[threadIdx.x]) < wanted) {}
    *out = 1;
}
