#include "lowdist/fingerprint.h"

#include <atomic>
#include <string_view>

#include "core/executor.h"
#include "core/random.h"

namespace lowdist {

std::uint64_t fingerprint(PointsView points, const RunOptions& options) {
  Executor executor(options);
  std::atomic<std::uint64_t> sum = 0;
  executor.for_blocks(
      points.rows(), 4 * block_for(points.columns() + 1), [&](std::size_t begin, std::size_t end) {
        const std::size_t run = points.stride() == points.columns() ? end - begin : 1;
        std::uint64_t hash = begin;
        for (std::size_t row = begin; row < end; row += run) {
          hash = mix_bits(hash + points.visit([&](const auto* values) {
            return std::hash<std::string_view>()(
                {reinterpret_cast<const char*>(values + row * points.stride()),
                 run * points.columns() * sizeof(*values)});
          }));
        }
        sum += hash;
      });
  return sum;
}

}  // namespace lowdist
