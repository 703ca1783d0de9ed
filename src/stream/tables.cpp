#include "stream/tables.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "stream/vector_loops.h"

namespace lowdist::stream {
namespace {

constexpr std::size_t kMostRows = 63;
/// The relative deviation of a count from many keys, times the root of a level's width.
constexpr double kOccupancyDeviation = 0.65;

/// The point between `low` and `high` at which `is_below` turns false.
template <class Test>
double crossing(double low, double high, const Test& is_below) {
  for (int step = 0; step < 44; ++step) {
    const double middle = (low + high) / 2;
    (is_below(middle) ? low : high) = middle;
  }
  return low;
}

/// Weighs the memory, which more rows may save, against the time of an update.
std::size_t rows_for_median(double failure) {
  const auto price = [=](std::size_t rows) {
    return std::pow(static_cast<double>(rows), 1.5) / row_failure(rows, failure);
  };
  std::size_t rows = 1;
  while (rows < kMostRows && price(rows + 2) < price(rows)) rows += 2;
  return rows;
}

/// The median of |X| for a standard p-stable X, and the density of ln |X| there.
struct StableLaw {
  double p = 0.0;
  double median = 0.0;
  double density = 0.0;
};

/// Given its angle, |X| is a power of an exponential variable, which leaves one integral.
StableLaw integrate_stable_law(double p) {
  constexpr std::size_t kAngles = 4096;
  std::vector<double> logs(kAngles);
  for (std::size_t index = 0; index < kAngles; ++index) {
    const double angle = (static_cast<double>(index) + 0.5) / kAngles * std::numbers::pi / 2;
    logs[index] = std::log(std::sin(p * angle)) - std::log(std::cos(angle)) / p +
                  std::log(std::cos((1 - p) * angle)) * (1 - p) / p;
  }
  const auto share_below = [&](double log_x) {
    double sum = 0.0;
    for (const double each : logs) sum += std::exp(-std::exp((each - log_x) * p / (1 - p)));
    return p < 1 ? sum / kAngles : 1 - sum / kAngles;
  };
  const double middle = crossing(-2.0, 2.0, [&](double log_x) { return share_below(log_x) < 0.5; });
  return {p, std::exp(middle), (share_below(middle + 0.1) - share_below(middle - 0.1)) / 0.2};
}

StableLaw stable_law(double p) {
  // The integral takes longer than a small sketch's whole life.
  thread_local StableLaw last;
  if (last.p != p) last = integrate_stable_law(p);
  return last;
}

/// The chance that a key is in one given cell of a level.
double cell_chance(std::size_t level, std::size_t width) {
  const auto halvings = static_cast<int>(std::min(level + 1, kOccupancyLevels - 1));
  return std::ldexp(1.0 / static_cast<double>(width), -halvings);
}

}  // namespace

sketch::KeyHash table_hash(const Plan& plan, std::size_t number) {
  return {plan.options.seed, (plan.layout.bytes() << 8) + number};
}

// The excess covers the estimate's skew.
double normal_reach(double failure) {
  return 1.05 * crossing(0.0, 10.0, [=](double reach) {
           return std::erfc(reach / std::numbers::sqrt2) > failure;
         });
}

double row_failure(std::size_t rows, double failure) {
  if (rows == 1) return failure;
  return crossing(0.0, 0.5, [=](double chance) {
    double tail = 0.0;
    double term = std::pow(chance, static_cast<double>(rows));
    for (std::size_t failed = rows; 2 * failed > rows; --failed) {
      tail += term;
      term *= (1 - chance) / chance * static_cast<double>(failed) /
              static_cast<double>(rows - failed + 1);
    }
    return tail <= failure;
  });
}

SignedRows::SignedRows(Plan& plan, std::size_t rows, std::size_t width)
    : width_(width), first_(plan.layout.take(&Layout::sums, rows * width)) {
  for (std::size_t row = 0; row < rows; ++row) hashes_.push_back(table_hash(plan, row));
}

void SignedRows::add(Batch batch, std::span<std::uint64_t> sums) const {
  for (std::size_t row = 0; row < rows(); ++row) {
    add_signed(batch, hashes_[row], width_, &sums[row * width_]);
  }
}

std::int64_t SignedRows::read(std::span<const std::uint64_t> sums, std::size_t row,
                              std::uint64_t key) const {
  const std::uint64_t hash = hashes_[row](key);
  return static_cast<std::int64_t>(with_sign(hash, sums[row * width_ + bucket_of(hash, width_)]));
}

std::int64_t SignedRows::median(std::span<const std::uint64_t> sums, std::uint64_t key) const {
  std::array<std::int64_t, kMostRows> reads;
  for (std::size_t row = 0; row < rows(); ++row) reads[row] = read(sums, row, key);
  std::nth_element(reads.begin(), reads.begin() + rows() / 2, reads.begin() + rows());
  return reads[rows() / 2];
}

std::vector<double> SignedRows::squares(const Counters& counters,
                                        std::span<const Term> terms) const {
  std::vector<double> found;
  std::vector<long double> cells(width_);
  for (std::size_t row = 0; row < rows(); ++row) {
    std::ranges::transform(sums(counters).subspan(row * width_, width_), cells.begin(),
                           [](std::uint64_t sum) { return static_cast<std::int64_t>(sum); });
    for (const Term& term : terms) {
      const std::uint64_t hash = hashes_[row](term.key);
      cells[bucket_of(hash, width_)] -= (hash & 1) != 0 ? -term.count : term.count;
    }
    found.push_back(
        static_cast<double>(std::inner_product(cells.begin(), cells.end(), cells.begin(), 0.0L)));
  }
  return found;
}

SquareSums::SquareSums(Plan& plan, double eps, double failure)
    : SquareSums(plan, 1 - 1 / ((1 + eps) * (1 + eps)), failure, rows_for_median(failure)) {}

// A row's sum of squares has a relative variance of at most 2 / width.
SquareSums::SquareSums(Plan& plan, double spread, double failure, std::size_t rows)
    : SignedRows(plan, rows, counter_count(2 / (row_failure(rows, failure) * spread * spread))),
      spread_(spread) {}

Estimate SquareSums::norm(std::vector<double> squares, double known) const {
  std::ranges::sort(squares);
  const double middle = squares[squares.size() / 2];
  return {std::sqrt(known + middle), std::sqrt(known + middle / (1 + spread_)),
          std::sqrt(known + middle / (1 - spread_))};
}

StableSums::StableSums(Plan& plan, double p, double eps, double failure)
    : p_(p),
      reach_(normal_reach(failure)),
      size_(round_up(
          counter_count(std::pow(reach_ / (2 * stable_law(p).density * std::log1p(eps)), 2)),
          kStableTile)),
      first_(plan.layout.take(&Layout::wide, size_)),
      hash_(table_hash(plan)) {}

void StableSums::add(Batch batch, Counters& counters) const {
  add_stable(batch, hash_, static_cast<float>(p_), counters.wide.slice(first_, size_));
}

Estimate StableSums::norm(std::span<const Wide> wide) const {
  std::vector<double> sizes(size_);
  std::ranges::transform(wide.subspan(first_, size_), sizes.begin(),
                         [](Wide sum) { return std::abs(signed_value(sum)); });
  std::ranges::sort(sizes);
  const std::size_t half = size_ / 2;
  const std::size_t ranks =
      std::min(half - 1, counter_count(reach_ * std::sqrt(static_cast<double>(size_)) / 2));
  // Sums that have wrapped are random, and so nearly all of them are still above this.
  if (sizes[half] > 0x1p116) fail("the norm is over 2^100 units, which is too much for the sketch");
  const Estimate raw{(sizes[half - 1] + sizes[half]) / 2, sizes[half - 1 - ranks],
                     sizes[half + ranks]};
  return scaled(raw, std::ldexp(1 / stable_law(p_).median, -kStableFractionBits));
}

Occupancy::Occupancy(Plan& plan, Of of, double eps, double failure)
    : of_(of),
      modulus_(plan.modulus),
      failure_(failure),
      reach_(normal_reach(failure)),
      width_(std::max<std::size_t>(
          64, counter_count(std::pow(reach_ * kOccupancyDeviation / std::log1p(eps), 2)))),
      first_(plan.layout.take(of == Of::odd_counts ? &Layout::parities : &Layout::marks,
                              kOccupancyLevels * width_)),
      hash_(table_hash(plan)) {}

void Occupancy::add(Batch batch, Counters& counters) const {
  if (of_ == Of::odd_counts) {
    add_parities(batch, hash_, width_, &counters.parities[first_]);
  } else {
    add_marks(batch, hash_, width_, modulus_, &counters.marks[first_]);
  }
}

Estimate Occupancy::count(const Counters& counters) const {
  const auto width = static_cast<double>(width_);
  std::array<double, kOccupancyLevels> taken{};
  for (std::size_t level = 0; level < kOccupancyLevels; ++level) {
    const auto count_in = [&](const auto& cells) {
      return width - static_cast<double>(
                         std::ranges::count(cells.slice(first_ + level * width_, width_), 0U));
    };
    taken[level] = of_ == Of::odd_counts ? count_in(counters.parities) : count_in(counters.marks);
  }
  const double least = std::accumulate(taken.begin(), taken.end(), 0.0);
  if (least == 0) return {};
  if (taken.back() == width) fail("there are too many keys for the sketch to count. Lower eps");

  // The likeliest mean of a Poisson number of keys, and its Fisher information.
  const double keys = std::exp(crossing(-1.0, 45.0, [&](double log_keys) {
    double slope = 0.0;
    for (std::size_t level = 0; level < kOccupancyLevels; ++level) {
      const double chance = cell_chance(level, width_);
      slope +=
          chance * (taken[level] / std::expm1(std::exp(log_keys) * chance) - width + taken[level]);
    }
    return slope > 0;
  }));
  double information = 0.0;
  for (std::size_t level = 0; level < kOccupancyLevels; ++level) {
    const double chance = cell_chance(level, width_);
    information += width * chance * chance / std::expm1(keys * chance);
  }
  // With few keys, the error is a small whole number of collisions: none, or a Poisson count.
  if (keys - least < failure_ / 4) return {least, least, least};
  const double factor = std::exp(reach_ * std::sqrt(std::max(1 / information - keys, 0.0)) / keys);
  return {std::round(keys), std::max(least, std::floor(keys / factor)),
          std::ceil(keys * factor + (reach_ * reach_ - 1) / 6)};
}

}  // namespace lowdist::stream
