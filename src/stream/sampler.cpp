#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/fail.h"
#include "stream/tables.h"
#include "stream/vector_loops.h"

namespace lowdist::stream {
namespace {

namespace modular = sketch::modular;

/// A key is on level l with chance 2^-(l + 1), in one cell of each of that level's parts. A cell
/// sums the counts, and their products with both halves of the key and with its fingerprint.
struct SamplerPlan : Plan {
  static constexpr std::size_t kLevels = 40;
  static constexpr std::size_t kParts = 4;
  using Cell = std::array<std::uint64_t, 4>;
  static constexpr std::size_t kCellSize = std::tuple_size_v<Cell>;

  struct Entry {
    std::uint64_t key;
    std::uint64_t count;
  };

  SamplerPlan(const Options& options, std::size_t size)
      : Plan(Kind::sampler, options, {{"size", size}}),
        size(size),
        width(part_width(static_cast<double>(size), failure())),
        first(layout.take(&Layout::residues, kLevels * level_size())),
        order(table_hash(*this, 0)),
        print(table_hash(*this, 1)) {
    cost = 20;
    kept_texts = 4 * size + 1024;
  }

  /// The last level needed has about as many keys as the sparser ones, which have under `size`.
  /// Peeling needs 1.3 cells for each, and no two of them with all their cells in common.
  static std::size_t part_width(double size, double failure) {
    const double surprise = std::log(2 / failure);
    const double keys = size + 2 * std::sqrt(size * surprise) + 2 * surprise;
    return counter_count(
        std::max((1.4 * keys + 32) / kParts, std::pow(keys * keys / failure, 0.25)));
  }

  [[nodiscard]] std::size_t level_size() const { return kParts * width * kCellSize; }
  [[nodiscard]] std::size_t level_of(std::uint64_t key) const {
    return std::min<std::size_t>(std::countl_zero(order(key)), kLevels - 1);
  }

  /// Returns the cells that it changed.
  std::array<std::size_t, kParts> put(Entry entry, std::uint64_t* level) const {
    const std::uint64_t mark = print.fingerprint(entry.key);
    const Cell change = {entry.count, modular::multiply(entry.count, entry.key & 0xFFFFFFFF),
                         modular::multiply(entry.count, entry.key >> 32),
                         modular::multiply(entry.count, mark)};
    std::array<std::size_t, kParts> cells{};
    for (std::size_t part = 0; part < kParts; ++part) {
      cells[part] = part * width + bucket_of(print(mark + part), width);
      std::uint64_t* cell = level + cells[part] * kCellSize;
      std::transform(change.begin(), change.end(), cell, cell, modular::add);
    }
    return cells;
  }

  void add(Batch batch, Counters& counters) const override {
    for (std::size_t index = 0; index < batch.size(); ++index) {
      const std::uint64_t key = batch.keys[index];
      put({key, modular::from_signed(batch.counts[index])},
          &counters.residues[first + level_of(key) * level_size()]);
    }
  }

  [[nodiscard]] double prominence(const Counters& /*counters*/, std::uint64_t key) const override {
    return 1 / (static_cast<double>(order(key)) + 1);
  }

  [[nodiscard]] std::optional<Entry> lone_entry(const std::uint64_t* cell) const {
    if (cell[0] == 0) return std::nullopt;
    const std::uint64_t inverse = modular::inverse(cell[0]);
    const std::uint64_t low = modular::multiply(cell[1], inverse);
    const std::uint64_t high = modular::multiply(cell[2], inverse);
    const std::uint64_t key = low | (high << 32);
    if ((low | high) >> 32 != 0 || modular::multiply(cell[0], print.fingerprint(key)) != cell[3]) {
      return std::nullopt;
    }
    return Entry{key, cell[0]};
  }

  /// Appends a level's entries, unless it has too many to peel.
  bool peel(const Counters& counters, std::size_t level, std::vector<Entry>& entries,
            Executor& executor) const {
    const auto stored = counters.residues.slice(first + level * level_size(), level_size());
    std::vector<std::uint64_t> cells(stored.begin(), stored.end());
    std::vector<std::size_t> pending(kParts * width);
    std::iota(pending.begin(), pending.end(), 0);
    const std::size_t before = entries.size();
    // Each entry empties a cell for good. Only forged counters could go on for longer.
    while (!pending.empty() && entries.size() - before <= kParts * width) {
      if (pending.size() % kLightBlock == 0) executor.poll();
      const auto entry = lone_entry(&cells[pending.back() * kCellSize]);
      pending.pop_back();
      if (!entry) continue;
      entries.push_back(*entry);
      const auto changed = put({entry->key, modular::negate(entry->count)}, cells.data());
      pending.insert(pending.end(), changed.begin(), changed.end());
    }
    if (std::ranges::all_of(cells, [](std::uint64_t sum) { return sum == 0; })) return true;
    entries.resize(before);
    return false;
  }

  /// The keys of least hash, up to `most` of them.
  [[nodiscard]] Sample least_hashes(const Counters& counters, std::size_t most,
                                    const RunOptions& run) const {
    counters.check_range();
    Executor executor(run);
    std::vector<Entry> entries;
    std::size_t left = kLevels;
    while (left > 0 && entries.size() <= most && peel(counters, left - 1, entries, executor))
      --left;
    std::ranges::sort(entries, {}, [&](const Entry& entry) { return order(entry.key); });
    Sample sample;
    sample.complete = left == 0 && entries.size() <= most;
    for (const Entry& entry : std::span(entries).first(std::min(most, entries.size()))) {
      sample.keys.push_back(entry.key);
      sample.counts.push_back(static_cast<double>(modular::to_signed(entry.count)) * unit());
    }
    return sample;
  }

  std::size_t size;
  std::size_t width;
  std::size_t first;
  sketch::KeyHash order;
  sketch::KeyHash print;
};

}  // namespace

std::shared_ptr<const Plan> sampler_plan(const Options& options, double size) {
  if (size != 0) return std::make_shared<SamplerPlan>(options, whole_setting("size", size, 1, 1e6));
  const SamplerPlan checked(options, 1);
  const double hoeffding = std::log(2 / checked.failure()) / (2 * options.eps * options.eps);
  return std::make_shared<SamplerPlan>(options, counter_count(hoeffding));
}

Sampler::Sampler(std::int64_t size, const Options& options)
    : Sketch(sampler_plan(options, static_cast<double>(size))) {}

Sample Sampler::sample(const RunOptions& run) const {
  return plan<SamplerPlan>().least_hashes(counters(), plan<SamplerPlan>().size, run);
}

Sample Sampler::recover(const RunOptions& run) const {
  Sample all = plan<SamplerPlan>().least_hashes(counters(), SIZE_MAX, run);
  if (!all.complete) {
    fail("the keys cannot all be recovered, so there are probably more than {}. Use a larger size",
         plan<SamplerPlan>().size);
  }
  return all;
}

}  // namespace lowdist::stream
