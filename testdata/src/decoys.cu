// Kernels whose faults have a likely explanation that is not the true one.
#include <cstdint>

#define ME (blockIdx.x * blockDim.x + threadIdx.x)
#define KERNEL extern "C" __global__ void

// A request without an adapter has the number -1, and so reads a pointer from before the table.
KERNEL lora(float *out, const float *const *weights, const int *adapters)
{
    const float *weight = weights[adapters[blockIdx.x]];
    out[ME] = weight[threadIdx.x];
}

// A bad start of a row gives one lane a loop of a billion passes, and the others wait for it.
KERNEL spmv(float *y, const int *starts, const int *columns, const float *values, const float *x)
{
    const int row = ME;
    float sum = 0;
#pragma unroll 1
    for (int j = starts[row]; j < starts[row + 1]; j++)
        sum += values[j] * x[columns[j]];
    y[row] = sum;
}

// A register keeps the bad row, and none keeps the valid column.
KERNEL two_index(float *out, const float *matrix, const int *rows, const int *columns, int width)
{
    out[ME] = matrix[(int64_t)rows[blockIdx.x] * width + columns[threadIdx.x]];
}

// All lanes read the same page number, so one bad number is not 32.
KERNEL paged(float *out, const float *cache, const int *table, const int *lengths, int most, int stride)
{
    const int pages = (lengths[blockIdx.x] + 15) / 16;
    float sum = 0;
#pragma unroll 1
    for (int page = 0; page < pages; page++)
        sum += cache[(int64_t)table[blockIdx.x * most + page] * stride + threadIdx.x];
    out[ME] = sum;
}

// Negative indexes count from the end, as in Python. The high word of each is -1.
KERNEL wrapped(float *out, const float *x, const int64_t *ids, int64_t count)
{
    int64_t i = ids[ME];
    if (i < 0)
        i += count;
    out[ME] = x[i * 8];
}

// Positions count from a large origin, so a valid one is huge.
KERNEL diffs(float *out, const float *x, const int64_t *positions, int64_t origin)
{
    out[ME] = x[positions[blockIdx.x] - origin + threadIdx.x];
}

// With a block size of INT_MAX, some lanes wrap to just before the cache, and do not fault.
KERNEL reshape_cache(const float *key, float *cache, const int64_t *slots, int heads, int block_size)
{
    const int64_t slot = slots[blockIdx.x];
    if (slot < 0)
        return;
    const int64_t block = slot / block_size, place = slot % block_size;
    for (int i = threadIdx.x; i < heads; i += blockDim.x)
        cache[block * block_size * heads + i * block_size + place] = key[blockIdx.x * heads + i];
}

// `out` was freed, and the warps have exited.
KERNEL fill(float *out, int count)
{
    for (int j = 0; j < count; j++)
        out[ME + j * gridDim.x * blockDim.x] = 0;
}

// `logits` is short. A dump with memory names the warp's first lane, and one without names its last.
KERNEL penalty(float *logits, const unsigned *tokens, unsigned vocabulary)
{
    logits[blockIdx.x * vocabulary + tokens[ME]] *= 0.5f;
}
