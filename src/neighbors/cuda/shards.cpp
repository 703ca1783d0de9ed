#include "neighbors/cuda/shards.h"

#include <algorithm>
#include <numeric>

namespace lowdist::cuda {
namespace {

// Multiples of the golden ratio spread evenly.
constexpr Id kScramble = 0x9E3779B9;
constexpr Id kUnscramble = 0x144CBC89;
static_assert(kScramble * kUnscramble == 1);

/// Rows times cells times columns that take some 20 ms.
constexpr std::size_t kSliceWork = std::size_t{1} << 34;

}  // namespace

Shards::Shards(Workshop& workshop, const RowSource& source, std::span<const Id> rows,
               std::size_t shard_size, Order order)
    : workshop_(workshop),
      source_(source),
      rows_(rows.begin(), rows.end()),
      shard_size_(shard_size),
      order_(order),
      positions_(rows.size()),
      loaded_(divide_up(rows.size(), shard_size)) {}

std::shared_ptr<const Shard> Shards::load(std::size_t index, Executor& executor) {
  last_ = loaded_[index].lock();
  if (last_) return last_;
  const auto shard = std::make_shared<Shard>();
  const sketch::Range range = points(index);
  shard->first_point = static_cast<Id>(range.begin);
  shard->values = source_.fetch(std::span(rows_).subspan(range.begin, range.size()), executor);
  code(*shard, place_rows(*shard, executor), executor);
  loaded_[index] = last_ = shard;
  return shard;
}

template <class Function>
void Shards::for_slices(const Shard& shard, Executor& executor, const Function& function) const {
  const std::size_t count = shard.values.view().count;
  const std::size_t most =
      divide_up(kSliceWork, workshop_.frames().cells() * workshop_.code_width());
  for (std::size_t first = 0; first < count; first += most) {
    if (first > 0) wait_for_gpu();
    executor.poll();
    function(Slice{first, std::min(first + most, count)});
  }
}

DeviceArray<std::uint64_t> Shards::place_rows(Shard& shard, Executor& executor) {
  const Frames& frames = workshop_.frames();
  const std::size_t count = shard.values.view().count;
  const bool scrambled = order_ == Order::scrambled;
  DeviceArray<std::uint64_t> assignments(count);
  for_slices(shard, executor, [&](Slice slice) {
    assign_cells(frames.view(), shard.values.view(), slice, scrambled ? kScramble : 1,
                 assignments.data());
  });
  workshop_.sorter.sort(assignments.data(), count);

  const std::vector<std::uint64_t> sorted = assignments.to_vector();
  std::vector<Id> order(count);
  std::vector<Id> rows(count);
  executor.for_each(count, kLightBlock, [&](std::size_t place) {
    order[place] = static_cast<Id>(sorted[place]) * (scrambled ? kUnscramble : 1);
    positions_[shard.first_point + place] = shard.first_point + order[place];
    rows[place] = rows_[shard.first_point + order[place]];
  });
  for (std::uint64_t cell = 0; cell <= frames.cells(); ++cell) {
    const auto start = std::ranges::lower_bound(sorted, cell << 32);
    shard.starts.push_back(static_cast<Id>(start - sorted.begin()));
  }
  shard.values.reorder(order);
  shard.rows = DeviceArray<Id>(rows);
  return assignments;
}

void Shards::code(Shard& shard, const DeviceArray<std::uint64_t>& assignments,
                  Executor& executor) const {
  const FramesView& frames = workshop_.frames().view();
  const std::size_t count = shard.size();
  shard.codes = DeviceArray<std::uint8_t>(count * workshop_.code_width());
  shard.steps = DeviceArray<float>(count);
  shard.norms = DeviceArray<float>(count);
  shard.terms = DeviceArray<float>(count * frames.cells);
  shard.least_terms = DeviceArray<float>(std::size_t{frames.cells} * frames.cells);
  shard.view = {shard.codes.data(), shard.steps.data(),     shard.norms.data(),
                shard.terms.data(), workshop_.code_width(), static_cast<Id>(count)};
  for_slices(shard, executor, [&](Slice slice) {
    code_rows(frames, shard.values.view(), slice, assignments.data(), shard.view);
  });
  const DeviceArray<Id> starts(shard.starts);
  least_terms(shard.view, starts.data(), frames.cells, shard.least_terms.data());
}

}  // namespace lowdist::cuda
