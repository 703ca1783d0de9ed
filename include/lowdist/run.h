#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace lowdist {

/// Receives the current stage and the fraction of it that is done. It is called on the caller's
/// thread, about every 20 ms. To cancel, throw: the exception comes out of the library call.
using ProgressCallback = std::function<void(std::string_view stage, double fraction)>;

/// How neighbours are searched. Every choice gives the same exact distances.
enum class Search {
  automatic,
  tree,    ///< A kd-tree, for few dimensions. Not for Hamming distance.
  screen,  ///< A scan of byte codes, for many dimensions.
};

/// Where neighbours are searched. Both give the same exact answers. `cuda` is for `knn`, trees,
/// HDBSCAN, joins of points, `farthest_first` and `k_center`, whose points may then lie in the
/// GPU's memory. Other calls throw Error for it, as all do if no GPU can be used.
enum class Device { cpu, cuda };

/// How a call runs. None of these changes an exact answer.
struct RunOptions {
  /// Zero uses every available core, or OMP_NUM_THREADS if that is set.
  int threads = 0;
  std::uint64_t seed = 0;
  /// Caps the workspace, in bytes, beyond what is linear in the input and the output.
  std::size_t memory = std::size_t{1} << 30;
  Search search = Search::automatic;
  ProgressCallback progress = nullptr;
  Device device = Device::cpu;
};

/// The kernel sets that this processor can run, fastest first, from "avx512vnni", "avx512",
/// "avx2", "sse4" and "portable".
[[nodiscard]] std::vector<std::string> available_kernels();

/// The set in use: the fastest, unless `use_kernels` or LOWDIST_KERNELS has named another.
[[nodiscard]] std::string active_kernels();

/// Switches the whole process to an available set. No other call may be running.
void use_kernels(std::string_view name);

/// The processor type for which OpenBLAS has chosen its kernels.
[[nodiscard]] std::string blas_kernels();

}  // namespace lowdist
