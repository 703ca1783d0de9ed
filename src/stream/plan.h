#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/executor.h"
#include "lowdist/stream.h"
#include "stream/counters.h"

namespace lowdist::stream {

using Shape = std::vector<std::pair<std::string, double>>;

/// The linear map from updates to counters that a kind and its settings define. It holds no
/// counters, so it is cheap to make before a file's sizes are believed.
class Plan {
 public:
  /// Throws Error for options out of range.
  Plan(Kind kind, const Options& options, Shape shape);
  virtual ~Plan() = default;

  virtual void add(Batch batch, Counters& counters) const = 0;
  /// Throws Error for keys that this kind cannot take.
  virtual void check_keys(const Keys& /*keys*/) const {}
  /// Keys for which this is large are the likeliest to be listed.
  [[nodiscard]] virtual double prominence(const Counters& /*counters*/,
                                          std::uint64_t /*key*/) const {
    return 0.0;
  }

  /// What a count of 1 in the counters stands for.
  [[nodiscard]] double unit() const { return options.resolution > 0.0 ? options.resolution : 1.0; }
  [[nodiscard]] double failure() const { return 1.0 - options.confidence; }

  Kind kind;
  Options options;
  Shape shape;
  std::uint32_t modulus;
  Layout layout;
  std::size_t cost = 2;        ///< About the nanoseconds of one update.
  std::size_t kept_texts = 0;  ///< How many texts are worth remembering.
};

/// Each checks the values of `Plan::shape`, which may come from a file.
std::shared_ptr<const Plan> norm_plan(const Options& options, double p);
std::shared_ptr<const Plan> distinct_plan(const Options& options);
std::shared_ptr<const Plan> heavy_hitters_plan(const Options& options, double k);
std::shared_ptr<const Plan> sampler_plan(const Options& options, double size);
std::shared_ptr<const Plan> histogram_plan(const Options& options, double domain, double buckets);
std::shared_ptr<const Plan> points_plan(const Options& options, double levels,
                                        std::span<const double> low, std::span<const double> high);

/// Throws Error, naming the setting, unless it is a whole number in the range.
std::size_t whole_setting(std::string_view name, double value, double least, double most);

inline Estimate scaled(const Estimate& estimate, double factor) {
  return {estimate.value * factor, estimate.lower * factor, estimate.upper * factor};
}

/// The counts of one call, as whole numbers of the plan's unit.
class WholeCounts {
 public:
  WholeCounts(const Counts& counts, std::size_t rows, const Plan& plan);

  /// For at most kLightBlock rows, and a power of two as `limit`. Throws Error for a count that is
  /// not below `limit` in magnitude, and else adds them to `total`.
  std::span<const std::int64_t> checked(std::size_t begin, std::size_t end, std::int64_t limit,
                                        Wide& total) const;

 private:
  std::vector<std::int64_t> owned_;
  std::span<const std::int64_t> values_;
  bool repeated_ = false;
};

/// Calls `add` on blocks of at most kLightBlock rows, each with counters that no other thread is
/// using, and adds those to `target` at the end. A short job is a single call on `target` itself,
/// so `add` must throw before it writes.
void accumulate(const Plan& plan, std::size_t rows, Counters& target, const RunOptions& run,
                const std::function<void(std::size_t, std::size_t, Counters&)>& add);

/// Updates in which the counts of equal keys are summed.
class Condensed {
 public:
  /// At most `most` updates may be added.
  explicit Condensed(std::size_t most);
  explicit Condensed(Batch batch) : Condensed(batch.size()) { add(batch); }

  void add(Batch batch);
  [[nodiscard]] Batch batch() const { return {keys_, counts_}; }

 private:
  std::vector<std::uint32_t> places_;  ///< An open hash table of positions, counted from 1.
  std::vector<std::uint64_t> keys_;
  std::vector<std::int64_t> counts_;
};

}  // namespace lowdist::stream
