#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "core/rows.h"
#include "kernels/byte_table.h"
#include "kernels/distance.h"

namespace lowdist::means {

/// Rows with a byte code for each, if they are wide enough to gain by it. Unlike the screen's, the
/// codes share one frame, so centres that move are rounded once for all rows.
class CodedRows {
 public:
  /// No coordinate is larger in magnitude than `largest`. They will meet about `k` centres.
  CodedRows(const Rows& rows, double largest, std::size_t k, Executor& executor);
  /// Borrows row-major centres, and codes them in the frame of `data`.
  CodedRows(std::span<const double> centres, const CodedRows& data, Executor& executor);

  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] bool has_codes() const { return !origin_.empty(); }
  [[nodiscard]] kernels::ByteRows bytes() const;
  /// How far each row may be from what its code stands for.
  [[nodiscard]] const double* errors() const { return errors_.data(); }

  /// About how many cycles one row's keys to `centres` centres take.
  [[nodiscard]] std::size_t work(std::size_t centres) const;
  /// How many rows make a task.
  [[nodiscard]] std::size_t block(std::size_t centres) const;

 private:
  void encode(float levels, Executor& executor);

  Rows rows_;
  std::vector<double> origin_;
  kernels::Scaling scaling_;
  Buffer<std::int8_t> codes_;
  Buffer<kernels::ByteTerms> terms_;
  Buffer<double> errors_;
};

/// One thread's table of keys from at most kTableRows rows at a time to every centre.
class CentreTable {
 public:
  CentreTable(const CodedRows& data, const CodedRows& centres);

  /// Each distance is right to a few percent at worst, and far better as a rule. Pairs that are too
  /// near for their codes get exact keys.
  std::span<const kernels::Line> estimate(std::span<const Id> rows);

  /// Each row's least key is exact, and every key that is not exact is larger.
  std::span<const kernels::Line> decide(std::span<const Id> rows);

 private:
  void fill_exactly(std::span<const Id> rows);
  /// Replaces the coded keys that may stand for distances within `reach` of their row's code.
  void correct_within(std::span<const Id> rows, const kernels::Line& reach);

  const CodedRows& data_;
  const CodedRows& centres_;
  Buffer<kernels::Line> keys_;
  Buffer<kernels::Line> columns_;
  Buffer<kernels::Lanes<std::int32_t>> words_;
  Buffer<std::uint32_t> masks_;
};

}  // namespace lowdist::means
