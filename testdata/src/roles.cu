// Stand-ins for kernels of PyTorch, with their names and the sizes of their parameters. Each reads
// through one pointer of its second list.
#include <cstdint>

template <int lists, int tensors, int bytes> struct Pointers {
    const float *addresses[lists][tensors];
    char rest[bytes - sizeof addresses];
};

namespace at::native {
// The sizes that a build with CUDA 13 has in PyTorch 2.12 and 2.14.
template <int n> struct TensorListMetadata : Pointers<n, 448, 24200> {};
template <int n> struct FusedOptimizerTensorListMetadata;
template <> struct FusedOptimizerTensorListMetadata<4> : Pointers<4, 252, 25544> {};
template <> struct FusedOptimizerTensorListMetadata<5> : Pointers<5, 210, 25208> {};
template <typename T> struct BinaryOpListAlphaFunctor {};
template <typename T> struct FusedAdamMathFunctor {};

template <typename Lists, typename Functor>
__global__ void multi_tensor_apply_kernel(Lists lists, Functor, float *out)
{
    out[threadIdx.x] = lists.addresses[1][blockIdx.x][threadIdx.x];
}

template __global__ void multi_tensor_apply_kernel(TensorListMetadata<2>, BinaryOpListAlphaFunctor<float>, float *);
template __global__ void multi_tensor_apply_kernel(FusedOptimizerTensorListMetadata<4>, FusedAdamMathFunctor<float>, float *);
template __global__ void multi_tensor_apply_kernel(FusedOptimizerTensorListMetadata<5>, FusedAdamMathFunctor<float>, float *);
}
