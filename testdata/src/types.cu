// Kernels whose parameters and loads show how far declared types are followed.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

struct Node {
    int value;
    Node *next;
};

__global__ void hops(const Node *head, int *out)
{
    *out = head[threadIdx.x].next->next->value;
}

struct Tagged : Node {
    long tag;
    Node *other;
};

// `other` lies where the `next` of head[1] would.
__global__ void derived(const Node *head, int *out)
{
    *out = static_cast<const Tagged *>(head)->other->value;
}

struct Sparse {
    int *starts;
    unsigned *columns;
    float *cells;
};

__global__ void sparse(const Sparse *matrix, float *out)
{
    *out = matrix->cells[matrix->columns[matrix->starts[threadIdx.x]]];
}

typedef const float *table_t;

__global__ void lookup(const unsigned *keys, table_t table, unsigned first, float *out)
{
    *out = table[(size_t)keys[threadIdx.x] + first];
}

extern "C" __global__ void untyped(const unsigned *keys, table_t table, unsigned first, float *out)
{
    *out = table[(size_t)keys[threadIdx.x] + first];
}

__global__ void from_end(const long *keys, const float *table, long size, float *out)
{
    long key = keys[threadIdx.x];
    if (key < 0)
        key += size;
    *out = table[key * 8];
}

__global__ void paged(const int *keys, const float *table, float *out)
{
    *out = table[keys[threadIdx.x] / 16];
}

__global__ void slotted(const int *keys, const float *table, float *out)
{
    *out = table[keys[threadIdx.x] % 16 * 1000000];
}

__global__ void staged(const int *keys, const float *table, float *out)
{
    __shared__ int tile[32];
    tile[threadIdx.x] = keys[threadIdx.x];
    __syncthreads();
    *out = table[tile[blockDim.x - 1 - threadIdx.x]];
}

template <class T> struct Traits {
    typedef T type;
};

template <class T>
__global__ void values(float4 *out, dim3 shape, __half half, __nv_bfloat16 brain, __half2 pair,
                       typename Traits<T>::type third, float (*rows)[4], const int &row)
{
    *out = {half, brain, pair.x, rows[row][shape.x]};
    *(T *)(out + 1) = third;
}

template __global__ void values<double>(float4 *, dim3, __half, __nv_bfloat16, __half2, double,
                                        float (*)[4], const int &);
