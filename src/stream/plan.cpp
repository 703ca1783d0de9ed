#include "stream/plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <mutex>

#include "core/arguments.h"
#include "core/fail.h"
#include "core/random.h"
#include "kernels/dispatch.h"
#include "sketch/modular.h"
#include "stream/vector_loops.h"

namespace lowdist::stream {
namespace {

constexpr std::size_t kMostBytes = std::size_t{1} << 30;
/// The nanoseconds of one task, and of a job that is not worth a second set of counters.
constexpr std::size_t kTaskCost = 1 << 22;

[[noreturn]] void refuse_size() {
  fail("the sketch would take over {} MiB. Raise eps, or ask for less", kMostBytes >> 20);
}

/// The test of Miller and Rabin, whose first four bases decide every number below 2^31.
bool is_odd_prime(std::uint32_t odd) {
  const int twos = std::countr_zero(odd - 1);
  return std::ranges::all_of(std::array<std::uint64_t, 4>{2, 3, 5, 7}, [=](std::uint64_t base) {
    std::uint64_t power = 1;
    for (std::uint32_t bits = odd >> twos; bits != 0; bits >>= 1, base = base * base % odd) {
      if ((bits & 1) != 0) power = power * base % odd;
    }
    if (power == 1) return true;
    for (int step = 1; step < twos && power != odd - 1; ++step) power = power * power % odd;
    return power == odd - 1;
  });
}

template <class T, class Sum>
void add_each(Buffer<T>& into, const Buffer<T>& from, Sum sum) {
  std::transform(into.begin(), into.end(), from.begin(), into.begin(), sum);
}

[[noreturn]] void refuse_count(std::size_t row, double units, std::int64_t limit) {
  fail("counts, row {}: it is {} units, but its magnitude must be below 2^{}", row, units,
       std::countr_zero(static_cast<std::uint64_t>(limit)));
}

std::int64_t in_units(double count, std::size_t row, const Plan& plan) {
  if (!std::isfinite(count)) fail("counts, row {}: {} is not a finite number", row, count);
  const double units = std::round(count / plan.unit());
  if (plan.options.resolution == 0.0 && units != count) {
    fail(
        "counts, row {}: {} is not a whole number. To round counts to hundredths, say, make the "
        "sketch with resolution 0.01",
        row, count);
  }
  if (!(std::abs(units) < static_cast<double>(kCountLimit))) refuse_count(row, units, kCountLimit);
  return static_cast<std::int64_t>(units);
}

}  // namespace

std::size_t Layout::take(std::size_t Layout::*type, std::size_t count) {
  // Whole vectors of sums then lie within cache lines.
  const std::size_t first = round_up(this->*type, 8);
  this->*type = first + count;
  if (bytes() > kMostBytes) refuse_size();
  return first;
}

std::size_t Layout::bytes() const {
  return 8 * (sums + residues) + sizeof(Wide) * wide + 4 * marks + 2 * parities;
}

std::size_t counter_count(double wanted) {
  if (!(wanted <= kMostBytes)) refuse_size();
  return static_cast<std::size_t>(std::ceil(wanted));
}

std::uint32_t mark_modulus(std::uint64_t seed) {
  Random random(seed, 0);
  while (true) {
    const auto odd = static_cast<std::uint32_t>(random.bits() >> 34) | (1U << 30) | 1U;
    if (is_odd_prime(odd)) return odd;
  }
}

Counters::Counters(const Layout& layout)
    : sums(layout.sums, 0),
      wide(layout.wide, 0),
      residues(layout.residues, 0),
      marks(layout.marks, 0),
      parities(layout.parities, 0) {}

void Counters::add(const Counters& other, std::uint32_t modulus, bool negated) {
  const auto wrapping = [negated](auto own, auto more) {
    return negated ? own - more : own + more;
  };
  add_each(sums, other.sums, wrapping);
  add_each(wide, other.wide, wrapping);
  add_each(residues, other.residues, negated ? sketch::modular::subtract : sketch::modular::add);
  add_each(marks, other.marks, [=](std::uint32_t own, std::uint32_t more) {
    const std::uint32_t sum = own + (negated ? modulus - more : more);
    return std::min(sum, sum - modulus);
  });
  add_each(parities, other.parities, std::bit_xor<std::uint16_t>());
}

void Counters::check_range() const {
  const auto is_huge = [](std::uint64_t sum) { return ((sum ^ (sum << 1)) >> 63) != 0; };
  if (total() >= kCountLimit || total() <= -kCountLimit || std::ranges::any_of(sums, is_huge)) {
    fail("the counts add up to 2^60 units or more, which is too much. Use a coarser resolution");
  }
}

Plan::Plan(Kind kind, const Options& options, Shape shape)
    : kind(kind), options(options), shape(std::move(shape)), modulus(mark_modulus(options.seed)) {
  check_fraction("eps", options.eps);
  if (!(options.confidence >= 0.5 && options.confidence <= 0.999999999)) {
    fail("confidence must be from 0.5 to 0.999999999, but it is {}", options.confidence);
  }
  if (!(options.resolution >= 0.0 && options.resolution <= 1e100)) {
    fail("resolution must be positive and at most 1e100, but it is {}", options.resolution);
  }
  kernels::choose_kernels();
}

std::size_t whole_setting(std::string_view name, double value, double least, double most) {
  if (!(value >= least && value <= most && value == std::floor(value))) {
    fail("{} must be a whole number from {} to {}, but it is {}", name, least, most, value);
  }
  return static_cast<std::size_t>(value);
}

WholeCounts::WholeCounts(const Counts& counts, std::size_t rows, const Plan& plan) {
  const std::size_t given = std::visit([](auto values) { return values.size(); }, counts);
  if (given != rows && given != 1) fail("there are {} updates, but {} counts", rows, given);
  if (counts.index() == 0 && plan.unit() == 1.0) {
    values_ = std::get<0>(counts);
  } else {
    owned_.resize(given);
    std::visit(
        [&](auto values) {
          for (std::size_t row = 0; row < given; ++row) {
            owned_[row] = in_units(static_cast<double>(values[row]), row, plan);
          }
        },
        counts);
    values_ = owned_;
  }
  if (given != rows) {
    owned_ = std::vector<std::int64_t>(std::min(rows, kLightBlock), values_[0]);
    values_ = owned_;
    repeated_ = true;
  }
}

std::span<const std::int64_t> WholeCounts::checked(std::size_t begin, std::size_t end,
                                                   std::int64_t limit, Wide& total) const {
  const auto counts = values_.subspan(repeated_ ? 0 : begin, end - begin);
  const CountSum found = sum_counts(repeated_ ? counts.first(1) : counts);
  if (found.magnitudes >= static_cast<std::uint64_t>(limit)) {
    const auto large = std::ranges::find_if(
        counts, [=](std::int64_t count) { return count >= limit || count <= -limit; });
    refuse_count(begin + (large - counts.begin()), static_cast<double>(*large), limit);
  }
  total += found.sum * (repeated_ ? counts.size() : 1);
  return counts;
}

void accumulate(const Plan& plan, std::size_t rows, Counters& target, const RunOptions& run,
                const std::function<void(std::size_t, std::size_t, Counters&)>& add) {
  Executor executor(run);
  const std::size_t block = std::clamp<std::size_t>(kTaskCost / plan.cost, 1, kLightBlock);
  if (rows <= block) {
    if (rows > 0) add(0, rows, target);
    return;
  }
  // A second thread must earn the clearing and the adding of its counters.
  const std::size_t bytes = plan.layout.bytes();
  if (executor.threads() * bytes > run.memory || rows * plan.cost < bytes / 2) {
    executor.use_one_thread();
  }
  std::mutex guard;
  std::vector<std::unique_ptr<Counters>> idle;
  executor.stage("sketching");
  executor.for_tracked_blocks(rows, block, 1.0, [&](std::size_t begin, std::size_t end) {
    std::unique_ptr<Counters> own;
    if (const std::scoped_lock lock(guard); !idle.empty()) {
      own = std::move(idle.back());
      idle.pop_back();
    }
    if (!own) own = std::make_unique<Counters>(plan.layout);
    add(begin, end, *own);
    const std::scoped_lock lock(guard);
    idle.push_back(std::move(own));
  });
  for (const auto& own : idle) target.add(*own, plan.modulus);
}

Condensed::Condensed(std::size_t most) : places_(std::bit_ceil(2 * most + 1)) {
  keys_.reserve(most);
  counts_.reserve(most);
}

void Condensed::add(Batch batch) {
  const std::size_t mask = places_.size() - 1;
  for (std::size_t index = 0; index < batch.size(); ++index) {
    const std::uint64_t key = batch.keys[index];
    std::size_t slot = mix_bits(key) & mask;
    while (places_[slot] != 0 && keys_[places_[slot] - 1] != key) slot = (slot + 1) & mask;
    // A sum that might overflow is left as it is, and the key starts again.
    if (places_[slot] != 0 && std::abs(counts_[places_[slot] - 1]) < kCountLimit) {
      counts_[places_[slot] - 1] += batch.counts[index];
    } else {
      keys_.push_back(key);
      counts_.push_back(batch.counts[index]);
      places_[slot] = static_cast<std::uint32_t>(keys_.size());
    }
  }
}

}  // namespace lowdist::stream
