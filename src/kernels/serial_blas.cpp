#include "kernels/serial_blas.h"

#include <cblas.h>

#include <atomic>

#include "lowdist/run.h"

namespace lowdist {
namespace kernels {
namespace {

// No lock, which a fork could leave held. A race can only cost a call its BLAS threads.
std::atomic<int> serial_users = 0;
std::atomic<int> host_threads = 1;

}  // namespace

SerialBlas::SerialBlas() {
  if (serial_users++ > 0) return;
  host_threads = openblas_get_num_threads();
  openblas_set_num_threads(1);
}

SerialBlas::~SerialBlas() {
  if (--serial_users == 0) openblas_set_num_threads(host_threads);
}

}  // namespace kernels

std::string blas_kernels() { return openblas_get_corename(); }

}  // namespace lowdist
