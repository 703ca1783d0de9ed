#include "neighbors/cuda/row_source.h"

#include <algorithm>
#include <cstdint>

#include "core/buffer.h"

namespace lowdist::cuda {

void DeviceRows::pick(std::vector<Id> rows) {
  picks_ = std::move(rows);
  device_picks_ = DeviceArray<Id>(picks_);
  view_.picks = device_picks_.data();
}

void DeviceRows::reorder(std::span<const Id> order) {
  std::vector<Id> rows(order.begin(), order.end());
  if (!picks_.empty())
    std::ranges::transform(order, rows.begin(), [&](Id at) { return picks_[at]; });
  pick(std::move(rows));
}

std::size_t RowSource::bytes_per_row() const {
  return is_on_gpu_ ? 0 : rows_.dims * (type_ == Rows::Type::float64 ? 8 : 4);
}

template <class From, class To>
void RowSource::upload(std::span<const Id> rows, DeviceArray<std::byte>& to,
                       Executor& executor) const {
  const std::size_t dims = rows_.dims;
  if (dims == 0) return;
  const std::size_t most = std::min(divide_up(kTransferBytes, bytes_per_row()), rows.size());
  Buffer<To> gathered(most * dims);
  for (std::size_t first = 0; first < rows.size(); first += most) {
    const std::size_t count = std::min(most, rows.size() - first);
    executor.for_each(count, block_for(dims), [&](std::size_t index) {
      const From* values = rows_.row<From>(rows[first + index]);
      std::transform(values, values + dims, &gathered[index * dims],
                     [](From value) { return static_cast<To>(value); });
    });
    to.write(std::as_bytes(gathered.slice(0, count * dims)), first * bytes_per_row());
    executor.poll();
  }
}

DeviceRows RowSource::fetch(std::span<const Id> rows, Executor& executor) const {
  DeviceRows fetched;
  fetched.view_ = {rows_, nullptr, rows.size()};
  if (is_on_gpu_) {
    fetched.pick({rows.begin(), rows.end()});
    return fetched;
  }
  fetched.values_ = DeviceArray<std::byte>(rows.size() * bytes_per_row());
  if (type_ == Rows::Type::bit_planes) {
    upload<std::uint32_t, std::uint32_t>(rows, fetched.values_, executor);
  } else {
    rows_.visit(0, [&]<class From>(const From* /*first*/) {
      if (type_ == Rows::Type::float32) return upload<From, float>(rows, fetched.values_, executor);
      upload<From, double>(rows, fetched.values_, executor);
    });
  }
  if (rows_.multipliers != nullptr) {
    std::vector<double> multipliers(rows.size());
    std::ranges::transform(rows, multipliers.begin(),
                           [&](Id row) { return rows_.multiplier(row); });
    fetched.multipliers_ = DeviceArray<double>(multipliers);
  }
  Rows& stored = fetched.view_.stored;
  stored.data = fetched.values_.data();
  stored.count = rows.size();
  stored.stride = stored.dims;
  stored.type = type_;
  stored.multipliers = fetched.multipliers_.data();
  return fetched;
}

}  // namespace lowdist::cuda
