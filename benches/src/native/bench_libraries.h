// Handles of cuBLAS and cuSPARSE that work in the baselines' stream.
#pragma once

#include <cublas_v2.h>
#include <cusparse.h>

#include "bench_cuda.h"

namespace bench {

// Checks the status of any of NVIDIA's libraries.
inline void ok(int status) {
  if (status != 0) throw std::runtime_error("a library has failed with status " + std::to_string(status));
}

struct Blas {
  cublasHandle_t blas;

  Blas() {
    ok(cublasCreate(&blas));
    ok(cublasSetStream(blas, stream));
  }
  Blas(const Blas&) = delete;
  ~Blas() { cublasDestroy(blas); }
};

// y = A x for a square matrix in compressed rows, whose pattern is analysed once.
class SparseProduct {
  const double one = 1.0, zero = 0.0;
  cusparseHandle_t handle;
  cusparseSpMatDescr_t a;
  cusparseDnVecDescr_t from, to;
  void* buffer;

  template <class Function, class Last>
  void with_operands(Function function, Last last) {
    ok(function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, from, &zero, to, CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, last));
  }

 public:
  SparseProduct(Array<int>& offsets, Array<int>& columns, Array<double>& values, Array<double>& x, Array<double>& y) {
    ok(cusparseCreate(&handle));
    ok(cusparseSetStream(handle, stream));
    ok(cusparseCreateCsr(&a, y.len, x.len, columns.len, offsets.data, columns.data, values.data, CUSPARSE_INDEX_32I,
                         CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    ok(cusparseCreateDnVec(&from, x.len, x.data, CUDA_R_64F));
    ok(cusparseCreateDnVec(&to, y.len, y.data, CUDA_R_64F));
    size_t bytes;
    with_operands(cusparseSpMV_bufferSize, &bytes);
    check(cudaMalloc(&buffer, bytes));
#if CUSPARSE_VERSION >= 12300
    with_operands(cusparseSpMV_preprocess, buffer);
#endif
  }
  SparseProduct(const SparseProduct&) = delete;
  ~SparseProduct() {
    cudaFree(buffer);
    cusparseDestroyDnVec(from);
    cusparseDestroyDnVec(to);
    cusparseDestroySpMat(a);
    cusparseDestroy(handle);
  }
  void run() { with_operands(cusparseSpMV, buffer); }
};

}  // namespace bench
