#include "neighbors/distinct.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/random.h"

namespace lowdist::neighbors {
namespace {

constexpr std::uint64_t kEmptySlot = ~std::uint64_t{0};
/// Rows hashed, with their slots prefetched, before any is looked up.
constexpr std::size_t kLookahead = 64;

template <class T>
std::uint64_t value_bits(T value, double factor) {
  return std::bit_cast<std::uint64_t>(static_cast<double>(value) * factor + 0.0);  // -0 becomes 0.
}

template <class T>
std::uint64_t hash_row(const Rows& rows, std::size_t row) {
  const T* values = rows.row<T>(row);
  const double factor = rows.multiplier(row);
  std::uint64_t hash = 0;
  std::uint64_t salt = 0;
  for (std::size_t dim = 0; dim < rows.dims; ++dim) {
    salt += 0x9E3779B97F4A7C15;
    const __uint128_t product =
        __uint128_t{value_bits(values[dim], factor) ^ salt} * 0xD1342543DE82EF95;
    hash += static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
  }
  return mix_bits(hash);
}

template <class T>
bool equal_rows(const Rows& rows, std::size_t first, std::size_t second) {
  return std::equal(
      rows.row<T>(first), rows.row<T>(first) + rows.dims, rows.row<T>(second),
      [&](T x, T y) { return x * rows.multiplier(first) == y * rows.multiplier(second); });
}

/// Points each row at a lower equal row, or at itself if there is none.
template <class T>
void link_equal_rows(const Rows& rows, Buffer<Id>& lower, Executor& executor) {
  // A slot holds half of a hash, and the lowest row seen so far with those values.
  Buffer<std::uint64_t> table(std::bit_ceil(rows.count + rows.count / 2 + 1));
  executor.for_each(table.size(), 16 * kLightBlock,
                    [&](std::size_t slot) { table[slot] = kEmptySlot; });
  executor.for_each(rows.count, 16 * kLightBlock,
                    [&](std::size_t row) { lower[row] = static_cast<Id>(row); });
  const std::size_t mask = table.size() - 1;

  const auto insert = [&](std::uint64_t hash, Id row) {
    const std::uint64_t entry = (hash >> 32 << 32) | row;
    for (std::size_t slot = hash & mask;;) {
      std::uint64_t seen = load_shared(table[slot]);
      const auto other = static_cast<Id>(seen);
      if (seen == kEmptySlot) {
        if (replace_shared(table[slot], seen, entry)) return;
      } else if (seen >> 32 != hash >> 32 || !equal_rows<T>(rows, row, other)) {
        slot = (slot + 1) & mask;
      } else if (other < row || replace_shared(table[slot], seen, entry)) {
        lower[std::max(row, other)] = std::min(row, other);
        return;
      }
    }
  };
  executor.for_blocks(rows.count, block_for(rows.dims), [&](std::size_t begin, std::size_t end) {
    for (; begin < end; begin += kLookahead) {
      const std::size_t count = std::min(kLookahead, end - begin);
      std::uint64_t hashes[kLookahead];
      for (std::size_t index = 0; index < count; ++index) {
        hashes[index] = hash_row<T>(rows, begin + index);
        __builtin_prefetch(&table[hashes[index] & mask], 1);
      }
      for (std::size_t index = 0; index < count; ++index) {
        insert(hashes[index], static_cast<Id>(begin + index));
      }
    }
  });
}

}  // namespace

DistinctRows::DistinctRows(const Rows& rows, Executor& executor)
    : original_of_(rows.count), originals_(rows.count) {
  if (rows.type == Rows::Type::bit_planes) {
    link_equal_rows<std::uint32_t>(rows, original_of_, executor);
  } else if (rows.type == Rows::Type::float32) {
    link_equal_rows<float>(rows, original_of_, executor);
  } else {
    link_equal_rows<double>(rows, original_of_, executor);
  }
  count_ = executor.select(
      rows.count, [&](std::size_t row) { return original_of_[row] == row; },
      [&](std::size_t row, std::size_t rank) { originals_[rank] = static_cast<Id>(row); });
  if (count_ == rows.count) original_of_ = {};
  // Links point down, so one ascending pass shortens each chain to its end.
  for (Id& original : original_of_) original = original_of_[original];
}

void DistinctRows::link_copies() {
  if (!has_copies()) return;
  copies_ = Buffer<Id>(original_of_.size(), 1);
  next_copy_ = Buffer<Id>(original_of_.size(), kNoId);
  for (std::size_t row = original_of_.size(); row-- > 0;) {
    const Id original = original_of_[row];
    if (original == row) continue;
    ++copies_[original];
    next_copy_[row] = std::exchange(next_copy_[original], static_cast<Id>(row));
  }
}

}  // namespace lowdist::neighbors
