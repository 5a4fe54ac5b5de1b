// Kernels in the styles of library code. They are only compiled: tests/analysis/test_architectures.py builds
// dumps around them. A comment "// at: KERNEL" marks the line that makes the bad access.
#include <cstdint>
#include <cub/block/block_load.cuh>
#include <cuda.h>

#define ME (blockIdx.x * blockDim.x + threadIdx.x)

// Division by a multiplication, with numbers that the host works out.
struct Divider {
    uint32_t divisor, magic, shift;
    __device__ uint32_t divide(uint32_t n) const { return (__umulhi(n, magic) + n) >> shift; }
};

struct Shape {
    int rank;
    Divider sizes[5];
    int64_t strides[5];
};

__global__ void permute(Shape shape, const float *in, float *out)
{
    uint32_t rest = ME;
    int64_t offset = 0;
#pragma unroll
    for (int d = 0; d < 5; d++) {
        if (d == shape.rank)
            break;
        const uint32_t quotient = shape.sizes[d].divide(rest);
        offset += (rest - quotient * shape.sizes[d].divisor) * shape.strides[d];
        rest = quotient;
    }
    out[ME] = in[offset];                                           // at: permute
}

__global__ void embed(const float *table, const int64_t *ids, float *out, int64_t width,
                      int64_t stride)
{
    const int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    const int64_t row = ids[i / width];
    out[i] = table[row * stride + i % width];                       // at: embed
}

__global__ void histogram(float *bins, const int *keys, int count, int width)
{
#pragma unroll 1
    for (int i = ME; i < count; i += gridDim.x * blockDim.x) {
        const int64_t key = keys[i];
        atomicAdd(&bins[key * width + i % width], 1.0f);            // at: histogram
    }
}

struct Tensors {
    float *addresses[2][6];
    int sizes[6];
    uint8_t tensor_of_block[16];
    int16_t chunk_of_block[16];
};

__global__ void for_each(Tensors list, float factor)
{
    const int tensor = list.tensor_of_block[blockIdx.x];
    const int i = list.chunk_of_block[blockIdx.x] * blockDim.x + threadIdx.x;
    if (i < list.sizes[tensor]) {
        const float step = factor * list.addresses[1][tensor][i];   // at: for_each
        list.addresses[0][tensor][i] = step;
    }
}

__global__ void broadcast(const float4 *table, const int64_t *rows, float4 *out)
{
    const int lane = threadIdx.x % 32;
    int64_t row = lane == 0 ? rows[ME / 32] : 0;
    row = __shfl_sync(~0u, row, 0);
    out[ME] = table[row * 32 + lane];                               // at: broadcast
}

// Each lane writes where those before it end.
__global__ void compact(int *out, const int *counts, int64_t stride)
{
    const int count = counts[ME];
    int end = count;
    for (int step = 1; step < 32; step *= 2) {
        const int before = __shfl_up_sync(~0u, end, step);
        end += threadIdx.x % 32 >= step ? before : 0;
    }
    out[(end - count) * stride] = count;                            // at: compact
}

__global__ void block_gather(const float *table, const int64_t *keys, float *out)
{
    using Load = cub::BlockLoad<int64_t, 64, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    __shared__ Load::TempStorage storage;
    int64_t own[4];
    Load(storage).Load(keys + blockIdx.x * 256, own);
    out[ME] = table[own[2]];                                        // at: block_gather
}

__global__ void sparse_rows(const float *x, const int *starts, const int64_t *columns, float *y)
{
    const int row = blockIdx.x * blockDim.y + threadIdx.y;
    float sum = 0;
#pragma unroll 1
    for (int k = starts[row] + threadIdx.x; k < starts[row + 1]; k += 32) {
        const int64_t column = columns[k];
        sum += __ldg(&x[column]);                                   // at: sparse_rows
    }
    for (int step = 16; step; step /= 2)
        sum += __shfl_xor_sync(~0u, sum, step);
    if (threadIdx.x == 0)
        y[row] = sum;
}

__global__ void batched(const float *const *matrices, float *out, int leading, int rows)
{
    const float *matrix = matrices[blockIdx.z];
    const int row = min((int)(blockIdx.y * 2 + threadIdx.x / 32), rows - 1);
    out[ME] = matrix[(size_t)row * leading + threadIdx.x % 32];     // at: batched
}

#if __CUDA_ARCH__ >= 800
__global__ void paged(const char *cache, const int *pages, int *out, int count, int64_t page_bytes)
{
    __shared__ int4 stages[2][64];
    int sum = 0;
#pragma unroll 1
    for (int k = 0; k < count; k++) {
        const char *from = cache + pages[blockIdx.x * count + k] * page_bytes + threadIdx.x * 16;
        const uint32_t to = __cvta_generic_to_shared(&stages[k % 2][threadIdx.x]);
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(to), "l"(from)); // at: paged
        asm volatile("cp.async.commit_group; cp.async.wait_group 1;" ::: "memory");
        __syncthreads();
        sum += stages[~k & 1][63 - threadIdx.x].x;
    }
    out[ME] = sum;
}

__global__ void longest(const float *table, const unsigned *lengths, float *out, int64_t stride)
{
    const unsigned most = __reduce_max_sync(~0u, lengths[ME]);
    out[ME] = table[most * stride + threadIdx.x];                   // at: longest
}
#endif

#if __CUDA_ARCH__ >= 900
#define PTX(text, ...) asm volatile(text :: __VA_ARGS__ : "memory")

// One thread copies `bytes` to `tile`, and all wait for them.
template <class Copy> __device__ __forceinline__ void fetch_tile(int bytes, int *out, Copy copy)
{
    __shared__ alignas(128) int tile[512];
    __shared__ uint64_t arrived;
    const uint32_t barrier = __cvta_generic_to_shared(&arrived);
    if (threadIdx.x == 0)
        PTX("mbarrier.init.shared.b64 [%0], 1;", "r"(barrier));
    __syncthreads();
    if (threadIdx.x == 0) {
        PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(barrier), "r"(bytes));
        copy((uint32_t)__cvta_generic_to_shared(tile), barrier);
    }
    PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }",
        "r"(barrier));
    out[ME] = tile[threadIdx.x];
}

#define TO_SHARED "shared::cluster.global.mbarrier::complete_tx::bytes"

__global__ void bulk(const char *cache, const int64_t *pages, int *out)
{
    fetch_tile(2048, out, [&](uint32_t to, uint32_t barrier) {
        const char *from = cache + pages[blockIdx.x] * 2048;
        PTX("cp.async.bulk." TO_SHARED " [%0], [%1], 2048, [%2];", "r"(to), "l"(from), "r"(barrier)); // at: bulk
    });
}

__global__ void tiled(const __grid_constant__ CUtensorMap map, int *out)
{
    fetch_tile(2048, out, [&](uint32_t to, uint32_t barrier) {
        const int x = blockIdx.x * 64, y = blockIdx.y * 16;
        PTX("cp.async.bulk.tensor.2d." TO_SHARED " [%0], [%1, {%2, %3}], [%4];", "r"(to), "l"(&map), "r"(x), "r"(y), "r"(barrier)); // at: tiled
    });
}
#endif
