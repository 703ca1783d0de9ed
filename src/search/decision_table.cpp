// The table of Kushilevitz, Ostrovsky and Rabani (1998): an answer for every sketch of a query.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "search/one_probe.h"
#include "search/sketcher.h"

namespace lowdist::lsh {
namespace {

using search::HashedItems;

// An entry is the number of bits in which a row's sketch differs from its index, above that row.
constexpr std::size_t kRowBits = 26;
constexpr Id kOneBit = Id{1} << kRowBits;
constexpr double kMostBits = 36.0;
constexpr Id kUnreached = 62 * kOneBit;

struct Plan {
  SketchOptions sketch;
  bool guaranteed;
};

/// Picks the scale at which a bit best tells the radius from 1 + eps times it. By Hoeffding's
/// bound, m bits then misjudge a pair with a chance of at most exp(-m gap^2 / 2).
Plan plan_sketch(const HashedItems& data, const TableOptions& options) {
  if (data.size() > kOneBit) fail("X has {} rows, but the limit is {}", data.size(), kOneBit);
  SketchOptions best{options.distance, static_cast<std::int64_t>(data.columns()), 0, options.radius,
                     options.run.seed};
  const double far = (1.0 + options.eps) * options.radius;
  double gap = 0.0;
  for (SketchOptions trial = best; trial.scale < 4.0 * far; trial.scale *= 1.1) {
    const double its_gap =
        search::flip_probability(trial, far) - search::flip_probability(trial, options.radius);
    if (its_gap > gap) best = trial;
    gap = std::max(gap, its_gap);
  }
  if (gap == 0.0) fail("radius is {}, which no two rows can exceed", options.radius);
  const double needed = std::ceil(
      2.0 * std::log(static_cast<double>(data.size()) / (1.0 - options.confidence)) / (gap * gap));
  const double bits = options.size == 0 ? std::max(needed, 1.0) : static_cast<double>(options.size);
  const double log_bytes = bits * std::numbers::ln2 + std::log(sizeof(Id));
  check_table_fits(log_bytes, options.run.memory, fmt::format("{:.0f} bits", bits),
                   options.size == 0 ? "Set bits to about 24 for a table without the guarantee"
                                     : "Use fewer bits");
  if (bits > kMostBits) fail("the table needs {:.0f} bits, but the limit is {}", bits, kMostBits);
  best.bits = static_cast<std::int64_t>(bits);
  return {best, bits >= needed};
}

class DecisionTable final : public OneProbeTable::Impl {
 public:
  DecisionTable(const Items& items, const TableOptions& options, Executor& executor)
      : Impl(items, options, executor),
        plan_(plan_sketch(data, options)),
        sketcher_(plan_.sketch),
        entries_(std::size_t{1} << sketcher_.bits()) {
    guaranteed = plan_.guaranteed;
    executor.for_each(entries_.size(), 16 * kLightBlock,
                      [&](std::size_t index) { entries_[index] = kUnreached; });
    for (Id row = 0; const std::uint64_t sketch : sketcher_.sketch(data, executor)) {
      entries_[sketch] = std::min(entries_[sketch], row++);
    }
    for (std::size_t bit = 0; bit < sketcher_.bits(); ++bit) {
      executor.stage("filling the table",
                     static_cast<double>(bit) / static_cast<double>(sketcher_.bits()));
      spread_along(std::size_t{1} << bit, executor);
    }
  }

  [[nodiscard]] std::vector<Id> look_up(const HashedItems& queries,
                                        Executor& executor) const override {
    std::vector<Id> rows;
    for (const std::uint64_t sketch : sketcher_.sketch(queries, executor)) {
      rows.push_back(entries_[sketch] % kOneBit);
    }
    return rows;
  }

  [[nodiscard]] std::size_t bytes() const override { return entries_.size() * sizeof(Id); }

 private:
  /// Lets each entry take its neighbour's row across one bit. After every bit has had its turn,
  /// each holds the row with the nearest sketch.
  void spread_along(std::size_t step, Executor& executor) {
    executor.for_blocks(entries_.size() / 2, 16 * kLightBlock, [&](auto begin, auto end) {
      const std::size_t run = std::min(step, end - begin);
      for (std::size_t pair = begin; pair < end; pair += run) {
        Id* low = &entries_[2 * pair - (pair & (step - 1))];
        Id* high = low + step;
        for (std::size_t index = 0; index < run; ++index) {
          const Id from_low = low[index] + kOneBit;
          low[index] = std::min(low[index], high[index] + kOneBit);
          high[index] = std::min(high[index], from_low);
        }
      }
    });
  }

  Plan plan_;
  search::Sketcher sketcher_;
  Buffer<Id> entries_;
};

}  // namespace

OneProbeTable OneProbeTable::decision(const Items& items, const TableOptions& options) {
  Executor executor(options.run);
  return OneProbeTable(std::make_shared<DecisionTable>(items, options, executor));
}

}  // namespace lowdist::lsh
