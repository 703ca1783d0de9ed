#include "facility/means/centre_table.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "sketch/cells.h"

namespace lowdist::means {
namespace {

using kernels::kTableRows;
using kernels::Line;

constexpr std::size_t kLeastCodedDims = 17;
/// With fewer products for a row, an exact table is as quick as a coded one and its corrections.
constexpr std::size_t kLeastCodedWork = 1200;
/// Beyond this, dot products of bytes could overflow.
constexpr std::size_t kMostCodedDims = std::size_t{1} << 15;
/// A coded distance is trusted if it is this many times its row's error.
constexpr double kTrust = 16.0;
/// A key on its own costs as much as this many in a table.
constexpr std::size_t kLoneKeyCost = 6;

}  // namespace

CodedRows::CodedRows(const Rows& rows, double largest, std::size_t k, Executor& executor)
    : rows_(rows) {
  if (rows.dims < kLeastCodedDims || rows.dims > kMostCodedDims ||
      rows.dims * (k + 8) < kLeastCodedWork)
    return;
  std::vector<Id> spread(std::min<std::size_t>(rows.count, 256));
  for (std::size_t index = 0; index < spread.size(); ++index) {
    spread[index] = static_cast<Id>(index * rows.count / spread.size());
  }
  origin_ = sketch::typical_centre(rows, spread);
  // The least step that a code can have then still has a normal square.
  scaling_.scale = std::ldexp(1.0, std::min(60 - std::ilogb(largest), 440));
  encode(127.0F, executor);
}

CodedRows::CodedRows(std::span<const double> centres, const CodedRows& data, Executor& executor)
    : rows_(PointsView(centres.data(), centres.size() / data.rows_.dims, data.rows_.dims)),
      origin_(data.origin_),
      scaling_(data.scaling_) {
  if (has_codes()) encode(kernels::point_levels(), executor);
}

void CodedRows::encode(float levels, Executor& executor) {
  const std::size_t stride = round_up(rows_.dims, kernels::kByteRowUnit);
  codes_ = Buffer<std::int8_t>(rows_.count * stride);
  terms_ = Buffer<kernels::ByteTerms>(rows_.count);
  errors_ = Buffer<double>(rows_.count);
  const std::vector<std::int8_t> ones(stride, 1);
  executor.for_blocks(rows_.count, block_for(stride), [&](std::size_t begin, std::size_t end) {
    std::vector<float> shifted(stride);
    for (std::size_t row = begin; row < end; ++row) {
      std::int8_t* code = &codes_[row * stride];
      kernels::shift_row(rows_, row, origin_.data(), scaling_, shifted.data());
      const kernels::ByteRow rounded = kernels::quantize_row(shifted.data(), stride, code, levels);
      const double step = rounded.step / scaling_.scale;
      const double square = step * step * kernels::byte_dot(code, code, stride);
      terms_[row] = {step, square, kernels::byte_dot(code, ones.data(), stride)};
      // The second term covers the rounding to float, and cancellation in a coded key.
      errors_[row] = rounded.error / scaling_.scale + 0x1p-22 * std::sqrt(square);
    }
  });
}

kernels::ByteRows CodedRows::bytes() const {
  return {codes_.data(), terms_.data(), round_up(rows_.dims, kernels::kByteRowUnit),
          divide_up(rows_.dims, 4)};
}

std::size_t CodedRows::work(std::size_t centres) const {
  const std::size_t dims = rows_.dims;
  return 20 +
         (has_codes() ? dims / 3 + centres * (dims + 96) / 128 : dims + centres * (dims + 6) / 16);
}

std::size_t CodedRows::block(std::size_t centres) const {
  return round_up(divide_up(std::size_t{1} << 18, work(centres)), kTableRows);
}

CentreTable::CentreTable(const CodedRows& data, const CodedRows& centres)
    : data_(data), centres_(centres), keys_(centres.rows().count) {
  if (!data.has_codes()) return;
  words_ = Buffer<kernels::Lanes<std::int32_t>>(data.bytes().stride / 4);
  masks_ = Buffer<std::uint32_t>(keys_.size());
}

std::span<const Line> CentreTable::estimate(std::span<const Id> rows) {
  if (!data_.has_codes()) {
    fill_exactly(rows);
    return keys_;
  }
  kernels::byte_table(data_.bytes(), rows, centres_.bytes(), words_.data(), keys_);
  Line reach{};
  for (std::size_t lane = 0; lane < rows.size(); ++lane) {
    reach[lane] = kTrust * data_.errors()[rows[lane]];
  }
  correct_within(rows, reach);
  return keys_;
}

std::span<const Line> CentreTable::decide(std::span<const Id> rows) {
  if (!data_.has_codes()) return estimate(rows);
  for (const Id row : rows) data_.rows().prefetch(row);
  kernels::byte_table(data_.bytes(), rows, centres_.bytes(), words_.data(), keys_);
  const kernels::NearestTwo coded = kernels::nearest_two(keys_);
  Line reach{};
  for (std::size_t lane = 0; lane < rows.size(); ++lane) {
    // No true distance that matters passes this, and the row's error counts twice.
    reach[lane] = std::sqrt(std::max(coded.key[lane], 0.0)) + 2.0 * data_.errors()[rows[lane]] +
                  centres_.errors()[static_cast<Id>(coded.line[lane])];
  }
  correct_within(rows, reach);
  return keys_;
}

void CentreTable::fill_exactly(std::span<const Id> rows) {
  if (columns_.empty()) columns_ = Buffer<Line>(data_.rows().dims);
  kernels::load_columns(data_.rows(), rows, columns_.data());
  kernels::key_table(columns_.data(), centres_.rows(), 0, keys_);
}

void CentreTable::correct_within(std::span<const Id> rows, const Line& reach) {
  const std::size_t marked = kernels::mark_within(keys_, reach, centres_.errors(), masks_.data());
  if (marked == 0) return;
  if (marked * kLoneKeyCost > (keys_.size() + 12) * kTableRows) return fill_exactly(rows);
  const std::uint32_t in_use = ~std::uint32_t{0} >> (kTableRows - rows.size());
  for (Id centre = 0; centre < keys_.size(); ++centre) {
    for (std::uint32_t mask = masks_[centre] & in_use; mask != 0; mask &= mask - 1) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(mask));
      keys_[centre][lane] =
          kernels::row_key(Norm::l2, data_.rows(), rows[lane], centres_.rows(), centre);
    }
  }
}

}  // namespace lowdist::means
