#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/executor.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/rows.h"

namespace lowdist::cuda {

/// Some rows on the GPU: a copy, or a choice among rows that are there already.
class DeviceRows {
 public:
  [[nodiscard]] const RowsView& view() const { return view_; }

  /// The row at `order[index]` moves to `index`.
  void reorder(std::span<const Id> order);

 private:
  friend class RowSource;

  void pick(std::vector<Id> rows);

  RowsView view_;
  DeviceArray<std::byte> values_;
  DeviceArray<double> multipliers_;
  std::vector<Id> picks_;
  DeviceArray<Id> device_picks_;
};

/// Borrowed rows, in the processor's memory or in the GPU's.
class RowSource {
 public:
  /// Rows that are fetched get the type `type`, which must hold their values exactly.
  static RowSource on_host(const Rows& rows, Rows::Type type) { return {rows, type, false}; }
  static RowSource on_gpu(const Rows& rows) { return {rows, rows.type, true}; }

  [[nodiscard]] DeviceRows fetch(std::span<const Id> rows, Executor& executor) const;

  /// What a fetched row adds to the GPU's memory.
  [[nodiscard]] std::size_t bytes_per_row() const;

 private:
  RowSource(const Rows& rows, Rows::Type type, bool is_on_gpu)
      : rows_(rows), type_(type), is_on_gpu_(is_on_gpu) {}

  template <class From, class To>
  void upload(std::span<const Id> rows, DeviceArray<std::byte>& to, Executor& executor) const;

  Rows rows_;
  Rows::Type type_;
  bool is_on_gpu_;
};

/// A copy goes in parts of about this size, between which it can be cancelled.
inline constexpr std::size_t kTransferBytes = std::size_t{16} << 20;

}  // namespace lowdist::cuda
