#include <algorithm>
#include <cmath>

#include "core/sort_unique.h"
#include "stream/heavy_table.h"
#include "stream/vector_loops.h"

namespace lowdist::stream {
namespace {

constexpr std::size_t kMostPeelings = 12;
constexpr double kCheckEps = 0.03;

std::uint64_t magnitude_of(std::uint64_t sum) { return std::min(sum, 0 - sum); }

/// The magnitude that no more than `share` of the sums exceed.
std::uint64_t level_exceeded_by(std::span<const std::uint64_t> sums, double share) {
  std::vector<std::uint64_t> sizes(sums.size());
  std::ranges::transform(sums, sizes.begin(), magnitude_of);
  const auto place =
      sizes.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(sizes.size()));
  std::ranges::nth_element(sizes, place, std::greater());
  return *place;
}

/// Buckets for each term, enough that missing a term of a few deviations costs about eps.
std::size_t buckets_for(const Plan& plan, std::size_t terms, std::size_t factor) {
  return factor * counter_count(std::max(static_cast<double>(terms) / plan.options.eps, 64.0));
}

struct HeavyHittersPlan : Plan {
  HeavyHittersPlan(const Options& options, std::size_t k)
      : Plan(Kind::heavy_hitters, options, {{"k", k}}), k(k), table(*this, k, 64, failure()) {
    cost = 30;
    kept_texts = 8 * k + 1024;
  }

  void add(Batch batch, Counters& counters) const override {
    table.add(Condensed(batch).batch(), counters);
  }

  [[nodiscard]] double prominence(const Counters& counters, std::uint64_t key) const override {
    const auto size = [&](std::size_t row) {
      return std::abs(
          static_cast<double>(table.rows().read(table.rows().sums(counters), row, key)));
    };
    const double first = size(0);
    const double second = size(1);
    return std::clamp(size(2), std::min(first, second), std::max(first, second));
  }

  std::size_t k;
  HeavyTable table;
};

}  // namespace

HeavyTable::HeavyTable(Plan& plan, std::size_t terms, std::size_t bits, double check_failure)
    : bits_(round_up(bits, 8)),
      width_(buckets_for(plan, terms, 3)),
      first_(plan.layout.take(&Layout::sums, kFinderRows * width_ * bits_)),
      hashes_{table_hash(plan, 0), table_hash(plan, 1)},
      rows_(plan, 5 + 2 * counter_count(std::log10(0.4 / plan.failure()) + 0.09),
            buckets_for(plan, terms, 8)),
      check_(plan, kCheckEps, check_failure) {}

void HeavyTable::add_to_finder(Batch batch, std::uint64_t* finder) const {
  for (std::size_t row = 0; row < kFinderRows; ++row) {
    add_key_bits(batch, hashes_[row], width_, bits_, finder + row * width_ * bits_);
  }
}

void HeavyTable::add(Batch batch, Counters& counters) const {
  add_to_finder(batch, &counters.sums[first_]);
  rows_.add(batch, rows_.sums(counters));
  check_.add(batch, check_.sums(counters));
}

void HeavyTable::spell_keys(const std::vector<std::uint64_t>& finder,
                            std::vector<std::uint64_t>& keys) const {
  for (std::size_t bucket = 0; bucket < kFinderRows * width_; ++bucket) {
    std::uint64_t signs = 0;
    std::uint64_t any = 0;
    for (std::size_t bit = 0; bit < bits_; ++bit) {
      signs |= (finder[bucket * bits_ + bit] >> 63) << bit;
      any |= finder[bucket * bits_ + bit];
    }
    // The count's own sign is unknown, so the key is this or its complement.
    for (const std::uint64_t key : {signs, ~signs & (~std::uint64_t{0} >> (64 - bits_))}) {
      if (any != 0 && bucket_of(hashes_[bucket / width_](key), width_) == bucket % width_) {
        keys.push_back(key);
      }
    }
  }
  sort_unique(keys);
}

HeavyTable::Peeled HeavyTable::peel(const Counters& counters, Executor& executor) const {
  const auto stored = counters.sums.slice(first_, kFinderRows * width_ * bits_);
  std::vector<std::uint64_t> finder(stored.begin(), stored.end());
  Peeled peeled;
  peeled.rest.assign(rows_.sums(counters).begin(), rows_.sums(counters).end());
  std::vector<std::uint64_t> keys;
  bool changed = true;
  for (std::size_t round = 0; round < kMostPeelings && changed; ++round) {
    executor.poll();
    spell_keys(finder, keys);
    std::vector<std::pair<std::uint64_t, std::uint64_t>> by_size;
    by_size.reserve(keys.size());
    for (const std::uint64_t key : keys) {
      by_size.emplace_back(magnitude_of(rows_.median(peeled.rest, key)), key);
    }
    std::ranges::sort(by_size, std::greater());
    const std::uint64_t noise = level_exceeded_by(peeled.rest, 0.25);
    changed = false;
    for (const auto& [size, key] : by_size) {
      const std::int64_t found = rows_.median(peeled.rest, key);
      // Taking out more keys would fit the noise, and the margin would come out too small.
      const bool is_new = magnitude_of(found) > noise && peeled.counts.size() < rows_.width() / 8;
      if (found == 0 || !(is_new || peeled.counts.contains(key))) continue;
      std::int64_t& count = peeled.counts[key];
      const auto removed = static_cast<std::int64_t>(0 - static_cast<std::uint64_t>(found));
      count = static_cast<std::int64_t>(static_cast<std::uint64_t>(count) + found);
      add_to_finder({{&key, 1}, {&removed, 1}}, finder.data());
      rows_.add({{&key, 1}, {&removed, 1}}, peeled.rest);
      changed = changed || magnitude_of(found) > noise;
    }
  }
  peeled.candidates = keys.size();
  return peeled;
}

// A key's error in a row is distributed as a random sum of that row, and is as likely to be
// positive as negative. The median errs only if most rows err on one side.
double HeavyTable::margin(const Peeled& peeled, double failure) const {
  constexpr double kSamplingAllowance = 0.8;
  const double share = 2 * row_failure(rows_.rows(), failure / 2);
  return static_cast<double>(level_exceeded_by(peeled.rest, kSamplingAllowance * share));
}

std::vector<Term> HeavyTable::largest(const Peeled& peeled, std::size_t count, double least) {
  std::vector<Term> terms;
  for (const auto& [key, value] : peeled.counts) {
    const auto exact = static_cast<long double>(value);
    if (std::abs(exact) > least) terms.push_back({key, exact});
  }
  std::ranges::sort(terms, {},
                    [](const Term& term) { return std::pair(-std::abs(term.count), term.key); });
  terms.resize(std::min(count, terms.size()));
  return terms;
}

std::shared_ptr<const Plan> heavy_hitters_plan(const Options& options, double k) {
  return std::make_shared<HeavyHittersPlan>(options, whole_setting("k", k, 1, 1e6));
}

HeavyHitters::HeavyHitters(std::int64_t k, const Options& options)
    : Sketch(heavy_hitters_plan(options, static_cast<double>(k))) {}

KeyCounts HeavyHitters::top(std::int64_t count, const RunOptions& run) const {
  const auto& own = plan<HeavyHittersPlan>();
  const std::size_t wanted =
      whole_setting("k", static_cast<double>(count), 1, static_cast<double>(own.k));
  counters().check_range();
  Executor executor(run);
  const HeavyTable::Peeled peeled = own.table.peel(counters(), executor);
  // Any candidate could have been listed for its error alone, so the margin holds for them all.
  const double margin =
      own.table.margin(peeled, own.failure() / static_cast<double>(peeled.candidates + 1));
  const std::vector<Term> terms = HeavyTable::largest(peeled, wanted, margin);
  KeyCounts found;
  for (const Term& term : terms) {
    found.keys.push_back(term.key);
    found.counts.push_back(static_cast<double>(term.count) * own.unit());
  }
  found.margin = margin * own.unit();
  const SquareSums& check = own.table.check();
  found.rest = scaled(check.norm(check.squares(counters(), terms)), own.unit());
  return found;
}

KeyCounts HeavyHitters::estimate(const Keys& keys, const RunOptions& run) const {
  const auto& own = plan<HeavyHittersPlan>();
  counters().check_range();
  KeyCounts found;
  found.keys = ids(keys, run);
  found.counts.resize(found.keys.size());
  Executor executor(run);
  const HeavyTable::Peeled peeled = own.table.peel(counters(), executor);
  executor.for_each(found.keys.size(), kLightBlock, [&](std::size_t row) {
    const auto known = peeled.counts.find(found.keys[row]);
    const std::int64_t count = known != peeled.counts.end()
                                   ? known->second
                                   : own.table.rows().median(peeled.rest, found.keys[row]);
    found.counts[row] = static_cast<double>(count) * own.unit();
  });
  const auto estimates = static_cast<double>(peeled.candidates + found.keys.size() + 1);
  found.margin = own.table.margin(peeled, own.failure() / estimates) * own.unit();
  return found;
}

}  // namespace lowdist::stream
