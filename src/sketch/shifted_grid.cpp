#include "sketch/shifted_grid.h"

#include <algorithm>

#include "core/fail.h"

namespace lowdist::sketch {

ShiftedGrid::ShiftedGrid(std::span<const double> low, double width, std::size_t levels,
                         Random& random)
    : low_(low.begin(), low.end()), shifts_(low.size()), width_(width), levels_(levels) {
  if (levels < 1 || levels > kMaxLevels) {
    fail("levels must be from 1 to {}, but it is {}", kMaxLevels, levels);
  }
  if (!(width > 0.0) || std::isinf(2.0 * width)) {
    fail("a grid's width must be positive and finite, but it is {}", width);
  }
  for (double& shift : shifts_) shift = random.uniform();
}

void ShiftedGrid::locate(const double* point, std::uint64_t* position) const {
  const std::uint64_t cells = std::uint64_t{1} << levels_;
  for (std::size_t dim = 0; dim < dims(); ++dim) {
    // The corner comes off first, so that a far offset costs no precision.
    const double place = std::clamp((point[dim] - low_[dim]) / width_, 0.0, 1.0) + shifts_[dim];
    position[dim] =
        std::min(static_cast<std::uint64_t>(place * static_cast<double>(cells >> 1)), cells - 1);
  }
}

std::uint64_t ShiftedGrid::cell_name(const std::uint64_t* position, std::size_t level) const {
  std::uint64_t name = mix_bits(~level);
  for (std::size_t dim = 0; dim < dims(); ++dim) {
    name = mix_bits(name + (position[dim] >> (levels_ - level)));
  }
  return name;
}

}  // namespace lowdist::sketch
