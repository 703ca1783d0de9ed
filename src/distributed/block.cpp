#include "distributed/block.h"

#include <algorithm>
#include <charconv>

#include "core/fail.h"
#include "core/random.h"
#include "distributed/step.h"
#include "kernels/sort.h"

namespace lowdist::distributed {
namespace {

std::size_t row_bytes(const Block& block) {
  return block.columns * (block.is_float ? sizeof(float) : sizeof(double));
}

}  // namespace

PointsView Block::view() const {
  if (is_float) return {reinterpret_cast<const float*>(values.data()), size(), columns};
  return {reinterpret_cast<const double*>(values.data()), size(), columns};
}

void Block::add(const Block& other, std::size_t first, std::size_t count) {
  if (count == 0) return;
  columns = other.columns;
  is_float = other.is_float;
  const auto append = [&](auto& to, const auto& from, std::size_t width) {
    to.insert(to.end(), from.data() + first * width, from.data() + (first + count) * width);
  };
  append(ids, other.ids, 1);
  append(values, other.values, row_bytes(other));
  if (!other.tags.empty()) append(tags, other.tags, 1);
}

Block Block::select(std::span<const Id> rows) const {
  const std::size_t width = row_bytes(*this);
  Block chosen{columns, is_float, std::vector<std::int64_t>(rows.size()),
               std::vector<char>(rows.size() * width),
               std::vector<double>(tags.empty() ? 0 : rows.size())};
  for (std::size_t place = 0; place < rows.size(); ++place) {
    chosen.ids[place] = ids[rows[place]];
    std::copy_n(&values[rows[place] * width], width, &chosen.values[place * width]);
    if (!tags.empty()) chosen.tags[place] = tags[rows[place]];
  }
  return chosen;
}

Block merge_by_id(std::vector<Block> blocks) {
  std::size_t bytes = 0;
  for (const Block& block : blocks) bytes += block.values.size();
  Block all;
  all.values.reserve(bytes);
  for (Block& block : blocks) all.add(std::exchange(block, {}));
  if (all.size() > kMaxRows) {
    fail("a task got {} rows, but the limit is {}. Ask for more partitions", all.size(), kMaxRows);
  }
  if (std::ranges::is_sorted(all.ids)) return all;

  Buffer<kernels::WideKey> keys(all.size());
  for (std::size_t row = 0; row < all.size(); ++row) {
    keys[row] = {row, static_cast<std::uint64_t>(all.ids[row]) ^ std::uint64_t{1} << 63};
  }
  Executor serial({.threads = 1});
  kernels::sort(keys, serial);
  std::vector<Id> order(all.size());
  for (std::size_t row = 0; row < all.size(); ++row) order[row] = static_cast<Id>(keys[row].low);
  return all.select(order);
}

Id place_of(std::span<const std::int64_t> ids, std::int64_t id) {
  return static_cast<Id>(std::ranges::lower_bound(ids, id) - ids.begin());
}

neighbors::Space Geometry::open(const Block& points, Executor& executor,
                                const Block* queries) const {
  try {
    return {points.view(),
            queries == nullptr ? std::nullopt : std::optional(queries->view()),
            metric,
            executor,
            {.whole = range}};
  } catch (const Error& error) {
    constexpr std::string_view kPlace = "X, row ";
    const std::string_view text = error.what();
    if (!text.starts_with(kPlace)) throw;
    std::size_t row = 0;
    const char* rest = std::from_chars(&text[kPlace.size()], text.end(), row).ptr;
    fail("id {}{}", points.ids.at(row), rest);
  }
}

std::vector<double> coordinates(const neighbors::Space& space) {
  const Rows& rows = space.points();
  std::vector<double> values(rows.count * rows.dims);
  for (std::size_t row = 0; row < rows.count; ++row) rows.read(row, &values[row * rows.dims]);
  return values;
}

double key_between(Norm norm, std::size_t dims, const double* low, const double* high,
                   const double* other_low, const double* other_high) {
  // Each operation is one that a pair's key makes on numbers no smaller, and rounding is monotone.
  return with_norm(norm, [&](auto fixed) {
    return kernels::sum_in_order<fixed()>(0.0, 0, dims, [&](std::size_t dim) {
      return std::max({0.0, other_low[dim] - high[dim], low[dim] - other_high[dim]});
    });
  });
}

std::uint64_t hash_of(std::uint64_t seed, std::int64_t id) {
  return Random(seed, static_cast<std::uint64_t>(id)).bits();
}

std::string pack_rows(const RowBatch& batch) {
  const std::size_t rows = batch.ids.size();
  for (std::size_t row = 0; row < batch.lengths.size(); ++row) {
    const std::int64_t length = batch.lengths[row];
    if (length <= 0) {
      return pack_error(fmt::format("id {}: the vector is {}. Fill it in or remove the row",
                                    batch.ids[row], length < 0 ? "null" : "empty"));
    }
    if (length != batch.lengths[0]) {
      return pack_error(ragged(batch.ids[0], batch.lengths[0], batch.ids[row], length));
    }
  }
  Block block{rows == 0 ? 0 : batch.values.rows() / rows,
              batch.values.is_float(),
              {batch.ids.begin(), batch.ids.end()},
              {},
              {batch.tags.begin(), batch.tags.end()}};
  const auto* first =
      static_cast<const char*>(batch.values.visit([](const void* data) { return data; }));
  block.values.assign(first, first + rows * row_bytes(block));
  return pack(block);
}

std::string ragged(std::int64_t id, std::size_t length, std::int64_t other_id,
                   std::size_t other_length) {
  return fmt::format(
      "id {} has a vector of length {} and id {} one of length {}, but all need the same length",
      other_id, other_length, id, length);
}

}  // namespace lowdist::distributed
