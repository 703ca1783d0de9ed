#include <algorithm>
#include <bit>
#include <cmath>

#include "core/fail.h"
#include "stream/heavy_table.h"
#include "stream/steps.h"

namespace lowdist::stream {
namespace {

/// The fit takes time in the square of this, unless the buckets need more.
constexpr std::size_t kFittedTerms = 1500;
/// For each bucket, how many terms a sketched level may offer.
constexpr std::size_t kOfferedTerms = 4;

/// x's sums over blocks of 2^`fine.size()` keys are stored. They give the Haar terms of all longer
/// blocks, and each shorter length has a table that finds its large terms.
struct HistogramPlan : Plan {
  HistogramPlan(const Options& options, std::uint64_t domain, std::size_t buckets)
      : Plan(Kind::histogram, options, {{"domain", domain}, {"buckets", buckets}}),
        domain(domain),
        buckets(buckets),
        levels(static_cast<int>(std::bit_width(domain - 1))) {
    // A level is stored once that takes no more than its table would.
    const double table_size = std::max(200 * static_cast<double>(buckets) / options.eps, 65536.0);
    const auto stored = static_cast<int>(std::min<double>(levels, std::log2(table_size) + 1));
    for (int level = 1; level <= levels - stored; ++level) {
      fine.emplace_back(*this, buckets, levels - level, failure() / 2);
    }
    blocks = std::size_t{1} << stored;
    first = layout.take(&Layout::sums, blocks);
    cost = 2 + 25 * fine.size();
  }

  void check_keys(const Keys& keys) const override {
    const auto* integers = std::get_if<0>(&keys);
    if (integers == nullptr) fail("a histogram's keys must be whole numbers, but these are texts");
    const auto outside = std::ranges::find_if(*integers, [&](auto key) { return key >= domain; });
    if (outside != integers->end()) {
      fail("keys, row {}: {} is outside the domain, which is 0 to {}", outside - integers->begin(),
           static_cast<std::int64_t>(*outside), domain - 1);
    }
  }

  void add(Batch batch, Counters& counters) const override {
    for (std::size_t row = 0; row < batch.size(); ++row) {
      counters.sums[first + (batch.keys[row] >> fine.size())] += batch.counts[row];
    }
    std::vector<std::uint64_t> indices(fine.empty() ? 0 : batch.size());
    std::vector<std::int64_t> differences(indices.size());
    for (std::size_t bit = 0; bit < fine.size(); ++bit) {
      for (std::size_t row = 0; row < batch.size(); ++row) {
        indices[row] = batch.keys[row] >> (bit + 1);
        differences[row] =
            ((batch.keys[row] >> bit) & 1) != 0 ? -batch.counts[row] : batch.counts[row];
      }
      fine[bit].add({indices, differences}, counters);
    }
  }

  std::uint64_t domain;
  std::size_t buckets;
  int levels;
  std::vector<HeavyTable> fine;  ///< For the levels from 1.
  std::size_t blocks;
  std::size_t first;
};

void keep_largest(std::vector<HaarTerm>& terms, std::size_t count) {
  const auto end = terms.begin() + static_cast<std::ptrdiff_t>(std::min(count, terms.size()));
  std::ranges::partial_sort(terms, end, {}, [](const HaarTerm& term) {
    return std::tuple(-term.energy(), -term.level, term.index);
  });
  terms.erase(end, terms.end());
}

/// What the counters tell of x's Haar terms.
class Spectrum {
 public:
  Spectrum(const HistogramPlan& plan, const Counters& counters, Executor& executor)
      : plan_(plan), counters_(counters), known_(plan.levels + 1) {
    counters.check_range();
    std::vector<long double> sums;
    for (const std::uint64_t sum : counters.sums.slice(plan.first, plan.blocks)) {
      sums.push_back(static_cast<std::int64_t>(sum));
    }
    for (int level = sketched() + 1; level <= plan.levels; ++level) {
      executor.poll();
      for (std::size_t index = 0; 2 * index < sums.size(); ++index) {
        known_[level].push_back({index, sums[2 * index] - sums[2 * index + 1]});
        sums[index] = sums[2 * index] + sums[2 * index + 1];
      }
      sums.resize(sums.size() / 2);
    }
    total_ = sums.front();
    for (int level = 1; level <= sketched(); ++level) read_table(level, executor);
  }

  [[nodiscard]] HaarSeries largest(std::size_t count) const {
    HaarSeries series{plan_.levels, total_, {}};
    for (int level = 1; level <= plan_.levels; ++level) {
      for (const Term& term : known_[level]) {
        if (term.count != 0) series.terms.push_back({level, term.key, term.count});
      }
    }
    keep_largest(series.terms, count);
    return series;
  }

  /// The l2 distance from x, of a series that may depend on all but the tables' checks.
  [[nodiscard]] Estimate distance(const HaarSeries& series) const {
    long double exact =
        std::ldexp((total_ - series.total) * (total_ - series.total), -plan_.levels);
    std::vector<double> squares(plan_.fine.empty() ? 0 : plan_.fine[0].check().rows());
    for (int level = 1; level <= plan_.levels; ++level) {
      const std::vector<Term> terms = on_level(series, level);
      if (level <= sketched()) {
        const auto rows = plan_.fine[level - 1].check().squares(counters_, terms);
        for (std::size_t row = 0; row < rows.size(); ++row)
          squares[row] += std::ldexp(rows[row], -level);
        continue;
      }
      std::vector<Term> rest = known_[level];
      for (const Term& term : terms) rest[term.key].count -= term.count;
      for (const Term& term : rest) exact += std::ldexp(term.count * term.count, -level);
    }
    const auto known = static_cast<double>(exact);
    if (!plan_.fine.empty()) return plan_.fine[0].check().norm(squares, known);
    return {std::sqrt(known), std::sqrt(known), std::sqrt(known)};
  }

  /// Bounds the energy of x less `kept`, a result of `largest`, on the terms of `kept` and of the
  /// best histogram. That has no more than `buckets` terms on a level.
  [[nodiscard]] double shared_energy(const HaarSeries& kept, std::size_t buckets) const {
    double energy = 0.0;
    for (int level = 1; level <= plan_.levels; ++level) {
      const Doubt doubt = level <= sketched() ? doubts_[level - 1] : Doubt{};
      const std::size_t taken = on_level(kept, level).size();
      std::vector<double> sizes(buckets, doubt.unlisted);
      for (const Term& term : known_[level]) {
        sizes.push_back(static_cast<double>(std::abs(term.count)) + doubt.margin);
      }
      // The kept terms are the largest known ones, and only their errors remain.
      const auto listed = std::span(sizes).subspan(buckets);
      std::ranges::nth_element(listed, listed.begin() + static_cast<std::ptrdiff_t>(taken),
                               std::greater());
      std::fill_n(listed.begin(), taken, 0.0);
      const auto end = sizes.begin() + static_cast<std::ptrdiff_t>(buckets);
      std::ranges::nth_element(sizes, end, std::greater());
      const double errors = static_cast<double>(taken) * doubt.margin * doubt.margin;
      energy += std::ldexp(std::inner_product(sizes.begin(), end, sizes.begin(), errors), -level);
    }
    return energy;
  }

 private:
  struct Doubt {
    double margin = 0.0;    ///< The error of a listed difference.
    double unlisted = 0.0;  ///< The magnitude of any other.
  };

  [[nodiscard]] int sketched() const { return static_cast<int>(plan_.fine.size()); }

  static std::vector<Term> on_level(const HaarSeries& series, int level) {
    std::vector<Term> terms;
    for (const HaarTerm& term : series.terms) {
      if (term.level == level) terms.push_back({term.index, term.difference});
    }
    return terms;
  }

  void read_table(int level, Executor& executor) {
    const HeavyTable& table = plan_.fine[level - 1];
    const HeavyTable::Peeled peeled = table.peel(counters_, executor);
    const auto estimates = static_cast<double>((peeled.candidates + plan_.buckets) * sketched());
    const double margin = table.margin(peeled, plan_.failure() / 2 / estimates);
    const std::size_t most = kOfferedTerms * plan_.buckets;
    known_[level] = HeavyTable::largest(peeled, most, margin);
    // A key that was found is no larger than the last listed. Any other reads at most the largest
    // sum.
    double unlisted = known_[level].size() < most
                          ? margin
                          : std::abs(static_cast<double>(known_[level].back().count));
    for (const std::uint64_t sum : peeled.rest) {
      unlisted = std::max(unlisted, std::abs(static_cast<double>(static_cast<std::int64_t>(sum))));
    }
    doubts_.push_back({margin, unlisted + margin});
    // Noise can spell an index that the level does not have.
    std::erase_if(known_[level],
                  [&](const Term& term) { return term.key >> (plan_.levels - level) != 0; });
  }

  const HistogramPlan& plan_;
  const Counters& counters_;
  long double total_;
  std::vector<std::vector<Term>> known_;  ///< By level: all terms if stored, or else those found.
  std::vector<Doubt> doubts_;
};

Steps public_steps(const StepFunction& steps, const Estimate& error, double unit) {
  Steps found{{steps.edges.begin(), steps.edges.end()}, {}, scaled(error, unit)};
  for (const long double height : steps.heights)
    found.heights.push_back(static_cast<double>(height * unit));
  return found;
}

std::size_t checked_count(std::string_view name, std::int64_t count, const HistogramPlan& plan) {
  return whole_setting(name, static_cast<double>(count), 1, static_cast<double>(plan.buckets));
}

}  // namespace

std::shared_ptr<const Plan> histogram_plan(const Options& options, double domain, double buckets) {
  return std::make_shared<HistogramPlan>(options, whole_setting("domain", domain, 1, 0x1p52),
                                         whole_setting("buckets", buckets, 1, 1024));
}

Histogram::Histogram(std::int64_t domain, std::int64_t buckets, const Options& options)
    : Sketch(histogram_plan(options, static_cast<double>(domain), static_cast<double>(buckets))) {}

Buckets Histogram::buckets(std::int64_t count, const RunOptions& run) const {
  const auto& own = plan<HistogramPlan>();
  const std::size_t wanted = checked_count("buckets", count, own);
  Executor executor(run);
  const Spectrum spectrum(own, counters(), executor);
  const HaarSeries kept = spectrum.largest(std::max(kFittedTerms, wanted * own.levels));
  const StepFit fit = fit_steps(to_steps(kept, own.domain), wanted, executor);
  const Estimate error = spectrum.distance(to_series(fit.steps, own.levels));

  // For the kept series g and the best histogram h, |x - h|^2 >= |x - g|^2 - 2 s |g - h| + |g -
  // h|^2, where s^2 is the shared energy. No histogram is nearer to g than the fit.
  const double rest = spectrum.distance(kept).lower;
  const double shared = std::min(std::sqrt(spectrum.shared_energy(kept, wanted)), rest);
  const double beyond = std::max(std::sqrt(fit.squared_error) - shared, 0.0);
  const double least = std::sqrt(rest * rest - shared * shared + beyond * beyond);
  return {public_steps(fit.steps, error, own.unit()), std::min(least, error.upper) * own.unit()};
}

Wavelets Histogram::wavelets(std::int64_t count, const RunOptions& run) const {
  const auto& own = plan<HistogramPlan>();
  const std::size_t wanted = checked_count("terms", count, own);
  Executor executor(run);
  const Spectrum spectrum(own, counters(), executor);
  HaarSeries series = spectrum.largest(wanted);
  // The constant competes for a place like any other term.
  const HaarTerm constant{own.levels, 0, series.total};
  if (series.terms.size() == wanted) {
    if (constant.energy() > series.terms.back().energy()) {
      series.terms.pop_back();
    } else {
      series.total = 0;
    }
  }
  Wavelets found;
  const auto list = [&](std::uint64_t index, const HaarTerm& term) {
    found.indices.push_back(static_cast<std::int64_t>(index));
    found.coefficients.push_back(static_cast<double>(term.difference) * own.unit() *
                                 std::exp2(-term.level / 2.0));
  };
  if (series.total != 0) list(0, constant);
  for (const HaarTerm& term : series.terms) {
    list((std::uint64_t{1} << (own.levels - term.level)) + term.index, term);
  }
  found.steps = public_steps(to_steps(series, std::uint64_t{1} << own.levels),
                             spectrum.distance(series), own.unit());
  return found;
}

}  // namespace lowdist::stream
