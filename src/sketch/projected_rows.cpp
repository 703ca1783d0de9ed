#include "sketch/projected_rows.h"

#include <algorithm>
#include <cmath>

#include "kernels/distance.h"

namespace lowdist::sketch {
namespace {

using Eigen::Index;

constexpr std::size_t kBlockRows = 192;
/// Summing the products in runs of this many columns keeps their rounding error small.
constexpr Index kRun = 1024;

}  // namespace

ProjectedRows::ProjectedRows(const Rows& rows, std::span<const Id> ids, const PrincipalMap& map,
                             Executor& executor)
    : code_size_(round_up(rows.dims, kernels::kByteRowUnit)),
      coordinates_(rows.count * static_cast<std::size_t>(map.directions.rows())),
      codes_(rows.count * code_size_),
      summaries_(rows.count),
      rows_(PointsView(coordinates_.data(), rows.count,
                       static_cast<std::size_t>(map.directions.rows()))) {
  const auto dims = static_cast<Index>(rows.dims);
  // In any order of summation, a coordinate errs by at most 2^-24 |x| for each term and run.
  const Index roundings = std::min(dims, kRun) + dims / kRun + 4;
  const double relative_drift =
      1.01 * 0x1p-24 * static_cast<double>(roundings) * std::sqrt(static_cast<double>(rows_.dims));

  const kernels::SerialBlas serial;
  executor.for_tracked_blocks(ids.size(), kBlockRows, 1.0, [&](std::size_t begin, std::size_t end) {
    const std::span<const Id> block = ids.subspan(begin, end - begin);
    kernels::Matrix centred(std::ssize(block), static_cast<Index>(code_size_));
    centred.rightCols(centred.cols() - dims).setZero();
    for (Index index = 0; const Id row : block) {
      float* values = centred.row(index++).data();
      kernels::shift_row(rows, row, map.centre.data(), map.scaling, values);
      const auto [step, error] =
          kernels::quantize_row(values, code_size_, &codes_[row * code_size_]);
      const std::int32_t square = kernels::byte_dot(code(row), code(row), code_size_);
      const double length = step * std::sqrt(square) + error;
      summaries_[row] = {step, error, static_cast<float>(relative_drift * length), square};
    }
    kernels::Matrix projected = kernels::Matrix::Zero(centred.rows(), map.directions.rows());
    for (Index first = 0; first < dims; first += kRun) {
      const Index run = std::min(kRun, dims - first);
      projected += kernels::row_products(centred.middleCols(first, run),
                                         map.directions.middleCols(first, run));
    }
    for (Index index = 0; const Id row : block) {
      std::copy_n(projected.row(index++).data(), rows_.dims, &coordinates_[row * rows_.dims]);
    }
  });
}

double ProjectedRows::bound(Id row, const ProjectedRows& other, Id other_row) const {
  const Summary& first = summaries_[row];
  const Summary& second = other.summaries_[other_row];
  const double first_step = first.step;
  const double second_step = second.step;
  const double dot = kernels::byte_dot(code(row), other.code(other_row), code_size_);
  const double square = first_step * (first_step * first.code_square - 2.0 * second_step * dot) +
                        second_step * second_step * second.code_square;
  const double length = std::sqrt(std::max(square, 0.0)) - first.error - second.error;
  return length > 0.0 ? length * length : 0.0;
}

void ProjectedRows::prefetch(Id row) const {
  __builtin_prefetch(&summaries_[row]);
  prefetch_bytes(code(row), code_size_);
}

}  // namespace lowdist::sketch
