// Squared Euclidean distances among the rows of a dense or a sparse matrix.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "core/basics.h"
#include "core/executor.h"
#include "kernels/key_table.h"
#include "lowdist/distortion.h"

namespace lowdist::reduce {

class PairKeys {
 public:
  /// Fills a line for each row from `first` on.
  using Table = std::function<void(std::size_t first, std::span<kernels::Line> keys)>;

  virtual ~PairKeys() = default;

  [[nodiscard]] virtual std::size_t rows() const = 0;
  /// Keys are those of the input times two to this power, so that none overflows.
  [[nodiscard]] virtual int exponent() const = 0;
  [[nodiscard]] virtual double key(Id first, Id second) const = 0;
  /// For one thread's keys from at most kTableRows rows, one in each lane.
  [[nodiscard]] virtual Table table(std::span<const Id> lanes) const = 0;
};

/// Checks the rows, and borrows them.
std::unique_ptr<PairKeys> pair_keys(const DenseOrSparse& rows, std::string_view name,
                                    Executor& executor);

}  // namespace lowdist::reduce
