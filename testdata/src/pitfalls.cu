// Ten kernels, each launched with one of the mistakes that public reports describe.
#include <climits>
#include <cstdint>

#define ME (blockIdx.x * blockDim.x + threadIdx.x)

// Page 40000 is valid, but its offset of 40000 × 65536 elements is computed in 32 bits.
__global__ void attend(const float *cache, const int *pages, float *out, int count, int page_size)
{
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < count; i++)
        sum += cache[pages[blockIdx.x * count + i] * page_size + (int)threadIdx.x];
    out[ME] = sum;
}

// The batch is padded with ids of -1.
__global__ void first_feature(const float *table, const int64_t *ids, float *out, int64_t width)
{
    out[ME] = table[ids[ME] * width + blockIdx.x];
}

// All scores of one token are NaN, so no expert beats the start value.
__global__ void route(const float *scores, const float *bias, float *out, int experts)
{
    float best = -1e30f;
    int winner = INT_MAX;
    const float score = scores[blockIdx.x * experts + threadIdx.x];
    if (score > best)
        best = score, winner = threadIdx.x;
    for (int step = 16; step; step /= 2) {
        const float other = __shfl_xor_sync(~0u, best, step);
        const int rival = __shfl_xor_sync(~0u, winner, step);
        if (other > best || (other == best && rival < winner))
            best = other, winner = rival;
    }
    out[ME] = bias[blockIdx.x * experts + winner];
}

// A finished request has slot -1. Its row of tokens is then the end of the tensor before.
__global__ void last_token(const float *cache, const int *slots, const int *tokens, float *out, int longest)
{
    const int64_t token = tokens[slots[blockIdx.x] * longest + 5];
    out[ME] = cache[token * 256 + threadIdx.x];
}

// The end of `places` was never written, and holds a debugging allocator's 0xcd.
__global__ void place(float *sorted, const unsigned *places, const float *values)
{
    sorted[places[ME]] = values[ME];
    __syncthreads();
}

// A copy on another stream writes `rows` only after this kernel has read it.
__global__ void copy_rows(const float4 *from, const int *rows, float4 *to, int width)
{
    to[ME] = from[(int64_t)rows[blockIdx.x] * width + threadIdx.x];
}

// The ring was freed, and is first read 48 MiB from its start.
__global__ void read_window(const float *ring, float *out, int64_t start)
{
    out[ME] = ring[start + ME];
}

// Only the first 36 KiB of the host's buffer were pinned.
__global__ void upload(const float4 *pinned, float4 *out)
{
    out[ME] = pinned[ME];
}

// The count was rounded up, past the end of `x`.
__global__ void total(const float *x, float *out, int count)
{
    float sum = 0;
#pragma unroll 1
    for (int i = ME; i < count; i += gridDim.x * blockDim.x)
        sum += x[i];
    out[ME] = sum;
}

// Two nodes are each other's parent.
static __device__ __noinline__ int depth_of(const int *parents, int node)
{
    if (parents[node] < 0)
        return 0;
    const int above = depth_of(parents, parents[node]);
    return above * above + node;
}

__global__ void depths(const int *parents, int *out)
{
    out[ME] = depth_of(parents, ME);
}
