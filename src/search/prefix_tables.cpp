#include "search/prefix_tables.h"

#include <algorithm>
#include <cmath>

#include "kernels/sort.h"

namespace lowdist::search {
namespace {

constexpr std::size_t kKeyBits = 36;

static_assert(kMaxRows == std::size_t{1} << (64 - kKeyBits));

Id row_of(std::uint64_t entry) { return static_cast<Id>(entry & (kMaxRows - 1)); }

/// The entries of one table that share a prefix with a key.
class Bucket {
 public:
  Bucket(std::span<const std::uint64_t> entries, std::uint64_t key)
      : entries_(entries),
        key_(key),
        begin_(static_cast<std::size_t>(std::ranges::lower_bound(entries, key) - entries.begin())),
        end_(begin_) {}

  /// Offers the rows that a prefix of so many bits adds.
  void widen(std::size_t bits, Candidates& candidates) {
    const std::uint64_t ignored = ~std::uint64_t{0} >> bits;
    while (begin_ > 0 && (entries_[begin_ - 1] ^ key_) <= ignored) {
      candidates.offer(row_of(entries_[--begin_]));
    }
    while (end_ < entries_.size() && (entries_[end_] ^ key_) <= ignored) {
      candidates.offer(row_of(entries_[end_++]));
    }
    candidates.check();
  }

 private:
  std::span<const std::uint64_t> entries_;
  std::uint64_t key_;
  std::size_t begin_;
  std::size_t end_;
};

}  // namespace

void Candidates::start(std::size_t query) {
  query_ = query;
  checked_ = 0;
  marks_.clear();
  heap_.clear();
}

void Candidates::check() {
  constexpr std::size_t kRun = 256;
  for (std::size_t begin = 0; begin < queue_.size(); begin += kRun) {
    const auto rows = std::span(queue_).subspan(begin, std::min(kRun, queue_.size() - begin));
    double distances[kRun];
    queries_.distances(query_, data_, rows, distances);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (distances[index] > reach()) continue;
      heap_.emplace_back(distances[index], rows[index]);
      std::ranges::push_heap(heap_);
      if (heap_.size() <= k_) continue;
      std::ranges::pop_heap(heap_);
      heap_.pop_back();
    }
    if (checked_ % kRun + rows.size() >= kRun) executor_.poll();
    checked_ += rows.size();
  }
  queue_.clear();
}

void Candidates::finish(lsh::Found& found) {
  std::ranges::sort(heap_);
  for (std::size_t cell = query_ * k_; const auto& [distance, row] : heap_) {
    found.neighbors.distances[cell] = distance;
    found.neighbors.rows[cell++] = row;
  }
  found.checked[query_] = static_cast<std::int64_t>(checked_);
}

PrefixTables::PrefixTables(std::size_t rows, std::size_t tables, std::size_t bits_per_hash)
    : rows_(rows),
      tables_(tables),
      bits_(bits_per_hash),
      depth_(kKeyBits / bits_per_hash),
      entries_(rows * tables) {}

std::uint64_t PrefixTables::key(const std::int64_t* hashes, std::size_t table) const {
  const std::uint64_t mask = (std::uint64_t{1} << bits_) - 1;
  std::uint64_t bits = 0;
  for (const std::int64_t hash : std::span(hashes + table * depth_, depth_)) {
    bits = bits << bits_ | (static_cast<std::uint64_t>(hash) & mask);
  }
  return bits << (64 - depth_ * bits_);
}

void PrefixTables::put(std::size_t place, Id row, const std::int64_t* hashes) {
  for (std::size_t table = 0; table < tables_; ++table) {
    entries_[table * rows_ + place] = key(hashes, table) | row;
  }
}

void PrefixTables::sort(std::span<const sketch::Range> parts, Executor& executor) {
  executor.for_each(tables_ * parts.size(), 1, [&](std::size_t task) {
    const sketch::Range part = parts[task % parts.size()];
    kernels::sort(entries_.slice(task / parts.size() * rows_ + part.begin, part.size()));
  });
}

void PrefixTables::probe(sketch::Range part, const std::int64_t* hashes, double recall,
                         const Agreement& agreement, Candidates& candidates) const {
  const double allowed = std::log1p(-recall);
  std::vector<Bucket> buckets;
  buckets.reserve(tables_);
  for (std::size_t depth = depth_; depth > 0 && recall < 1.0; --depth) {
    // The logarithms of the chances that one table misses a row, at this depth and at the last.
    double now = 0.0;
    double before = 0.0;
    double reach = kInfinity;
    for (std::size_t table = 0; table < tables_; ++table) {
      if (depth == depth_) {
        buckets.emplace_back(entries_.slice(table * rows_ + part.begin, part.size()),
                             key(hashes, table));
      }
      buckets[table].widen(depth * bits_, candidates);
      if (candidates.reach() < reach) {
        reach = candidates.reach();
        const double chance = std::min(agreement(reach), 1.0 - 0x1p-40);
        now = std::log1p(-std::pow(chance, depth));
        before = depth == depth_ ? 0.0 : std::log1p(-std::pow(chance, depth + 1));
      }
      const auto done = static_cast<double>(table + 1);
      if (done * now + (static_cast<double>(tables_) - done) * before <= allowed) return;
    }
  }
  for (const std::uint64_t entry : entries_.slice(part.begin, part.size())) {
    candidates.offer(row_of(entry));
  }
  candidates.check();
}

}  // namespace lowdist::search
