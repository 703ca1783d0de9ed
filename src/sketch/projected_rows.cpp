#include "sketch/projected_rows.h"

#include <algorithm>
#include <cmath>

#include "kernels/distance.h"
#include "sketch/bounded_arrays.h"

namespace lowdist::sketch {
namespace {

using Eigen::Index;

constexpr std::size_t kBlockRows = 192;
/// Summing the products in runs of this many columns keeps their rounding error small.
constexpr Index kRun = 1024;

}  // namespace

ProjectedRows::ProjectedRows(const Rows& rows, std::span<const Id> ids, const PrincipalMap& map,
                             Executor& executor)
    : code_size_(round_up(rows.dims, kernels::kByteRowUnit)) {
  const auto kept = static_cast<std::size_t>(map.directions.rows());
  // A saved file must not hold what the memory held before.
  const auto per_row = [&]<class T>(std::size_t size, T zero) {
    return ids.size() < rows.count ? Buffer<T>(rows.count * size, zero)
                                   : Buffer<T>(rows.count * size);
  };
  Buffer<float> coordinates = per_row(kept, 0.0F);
  Buffer<std::int8_t> codes = per_row(code_size_, std::int8_t{0});
  Buffer<Summary> summaries = per_row(1, Summary{});
  const auto dims = static_cast<Index>(rows.dims);
  // In any order of summation, a coordinate errs by at most 2^-24 |x| for each term and run.
  const Index roundings = std::min(dims, kRun) + dims / kRun + 4;
  const double relative_drift =
      1.01 * 0x1p-24 * static_cast<double>(roundings) * std::sqrt(static_cast<double>(kept));

  const kernels::SerialBlas serial;
  executor.for_tracked_blocks(ids.size(), kBlockRows, 1.0, [&](std::size_t begin, std::size_t end) {
    const std::span<const Id> block = ids.subspan(begin, end - begin);
    kernels::Matrix centred(std::ssize(block), static_cast<Index>(code_size_));
    centred.rightCols(centred.cols() - dims).setZero();
    for (Index index = 0; const Id row : block) {
      float* values = centred.row(index++).data();
      kernels::shift_row(rows, row, map.centre.data(), map.scaling, values);
      std::int8_t* code = &codes[row * code_size_];
      const auto [step, error] = kernels::quantize_row(values, code_size_, code);
      const std::int32_t square = kernels::byte_dot(code, code, code_size_);
      const double length = step * std::sqrt(square) + error;
      summaries[row] = {step, error, static_cast<float>(relative_drift * length), 0.0F, square};
    }
    kernels::Matrix projected = kernels::Matrix::Zero(centred.rows(), map.directions.rows());
    for (Index first = 0; first < dims; first += kRun) {
      const Index run = std::min(kRun, dims - first);
      projected += kernels::row_products(centred.middleCols(first, run),
                                         map.directions.middleCols(first, run));
    }
    for (Index index = 0; const Id row : block) {
      const float left_out = centred.row(index).squaredNorm() - projected.row(index).squaredNorm();
      summaries[row].residual = std::sqrt(std::max(left_out, 0.0F));
      std::copy_n(projected.row(index++).data(), kept, &coordinates[row * kept]);
    }
  });
  coordinates_ = SharedArray(std::move(coordinates));
  codes_ = SharedArray(std::move(codes));
  summaries_ = SharedArray(std::move(summaries));
  rows_ = Rows(PointsView(coordinates_.data(), rows.count, kept));
}

ProjectedRows::ProjectedRows(FileReader& file, const Rows& rows, const PrincipalMap& map)
    : code_size_(round_up(rows.dims, kernels::kByteRowUnit)) {
  const auto kept = static_cast<std::size_t>(map.directions.rows());
  coordinates_ = read_bounded<float>(file, rows.count * kept, kLargestCoordinate, "projection");
  codes_ = file.array<std::int8_t>(rows.count * code_size_, "code");
  summaries_ = file.array<Summary>(rows.count, "code");
  rows_ = Rows(PointsView(coordinates_.data(), rows.count, kept));
}

void ProjectedRows::save(FileWriter& file) const {
  file.put_array(coordinates_);
  file.put_array(codes_);
  file.put_array(summaries_);
}

double ProjectedRows::bound(Id row, const ProjectedRows& other, Id other_row,
                            double error_share) const {
  const Summary& first = summaries_[row];
  const Summary& second = other.summaries_[other_row];
  const double first_step = first.step;
  const double second_step = second.step;
  const double dot = kernels::byte_dot(code(row), other.code(other_row), code_size_);
  const double square = first_step * (first_step * first.code_square - 2.0 * second_step * dot) +
                        second_step * second_step * second.code_square;
  const double length =
      std::sqrt(std::max(square, 0.0)) - error_share * first.error - error_share * second.error;
  return length > 0.0 ? length * length : 0.0;
}

void ProjectedRows::prefetch(Id row) const {
  __builtin_prefetch(&summaries_[row]);
  prefetch_bytes(code(row), code_size_);
}

}  // namespace lowdist::sketch
