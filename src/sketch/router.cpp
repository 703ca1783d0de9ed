#include "sketch/router.h"

#include <algorithm>
#include <limits>

namespace lowdist::sketch {

using kernels::kPanel;

Router::Router(const Rows& centres, std::span<const Id> chosen, const double* origin,
               kernels::Scaling scaling)
    : dims_(centres.dims), origin_(origin), scaling_(scaling) {
  Buffer<float> rows(chosen.size() * stride());
  Buffer<float> panels(round_up(chosen.size(), kPanel) * dims_,
                       std::numeric_limits<float>::infinity());
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    float* row = &rows[index * stride()];
    load(centres, chosen[index], row);
    float* lane = &panels[index / kPanel * kPanel * dims_ + index % kPanel];
    for (std::size_t dim = 0; dim < dims_; ++dim) lane[dim * kPanel] = row[dim];
  }
  centres_ = SharedArray(std::move(rows));
  panels_ = SharedArray(std::move(panels));
}

void Router::load(const Rows& rows, std::size_t row, float* out) const {
  kernels::shift_row(rows, row, origin_, scaling_, out);
  std::fill(out + dims_, out + stride(), 0.0F);
}

}  // namespace lowdist::sketch
