#include "cut/search.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "cut/best_move.h"
#include "cut/relaxation.h"
#include "kernels/key_table.h"

namespace lowdist::cut {
namespace {

using kernels::Dense;

constexpr std::size_t kWaveringRowsOnASide = 256;
constexpr std::size_t kStarts = 8;
/// Gains below this share of a row's summed distances may be rounding.
constexpr double kNoise = 1e-11;

/// A cut of a few rows whose distances are at hand. Other rows may add to their field.
struct SmallCut {
  SmallCut(const Dense& matrix, Signs sides)
      : SmallCut(matrix, sides, kernels::multiply(matrix, sides)) {}
  SmallCut(const Dense& matrix, Signs sides, std::vector<double> sums)
      : distances(matrix), signs(std::move(sides)), field(std::move(sums)) {}

  /// What moving a row across adds to the value.
  [[nodiscard]] double gain(std::size_t row) const { return signs[row] * field[row]; }

  void flip(std::size_t row) {
    gained += gain(row);
    signs[row] = -signs[row];
    kernels::add_scaled(2.0 * signs[row], distances.row(row), field);
  }

  const Dense& distances;
  Signs signs;
  std::vector<double> field;
  double gained = 0.0;
};

/// Makes the best move even if it loses, and forbids its return for a while. Single gains alone
/// would stop early, as any one move upsets the balance of the sides.
Signs tabu_search(SmallCut cut, std::size_t patience, double noise, Random& random) {
  const std::size_t count = cut.signs.size();
  Signs best = cut.signs;
  double best_gain = 0.0;
  std::vector<double> frozen_until(count);
  for (std::size_t step = 1, improved = 0; step <= improved + patience; ++step) {
    const double record = best_gain + noise - cut.gained;
    const std::size_t chosen = best_move(
        {cut.signs, cut.field.data(), frozen_until.data(), static_cast<double>(step), record});
    const double most = cut.gain(chosen);
    cut.flip(chosen);
    frozen_until[chosen] = static_cast<double>(step + 2 + random.below(count / 16 + 6));
    if (most > record) {
      best = cut.signs;
      best_gain = cut.gained;
      improved = step;
    }
  }
  return best;
}

/// Rounds the relaxation along random directions, and improves each result.
Signs cut_sample(const Dense& distances, Random& random, Executor& executor) {
  const std::size_t count = distances.rows;
  const std::vector<double> sums = kernels::multiply(distances, Signs(count, 1.0));
  const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  if (total == 0.0) return Signs(count, 1.0);
  const std::vector<double> vectors = relax(centred(distances, sums, total), random, executor);

  std::vector<std::pair<double, Signs>> cuts(kStarts);
  const std::uint64_t seed = random.bits();
  executor.for_each(kStarts, 1, [&](std::size_t start) {
    Random own(seed, start);
    std::array<double, kRank> direction{};
    for (double& value : direction) value = own.normal();
    Signs signs(count);
    for (std::size_t row = 0; row < count; ++row) {
      const double along =
          std::inner_product(direction.begin(), direction.end(), &vectors[row * kRank], 0.0);
      signs[row] = along < 0.0 ? -1.0 : 1.0;
    }
    signs = tabu_search({distances, signs}, std::min<std::size_t>(count, 500),
                        kNoise * std::ranges::max(sums), own);
    cuts[start] = {value_of(signs, {sums, kernels::multiply(distances, signs)}), signs};
  });
  return std::ranges::max_element(cuts)->second;
}

/// The rows of each side that would gain most, or lose least, by moving.
std::vector<Id> wavering_rows(const Signs& signs, const std::vector<double>& field) {
  std::vector<Id> wavering;
  for (const double side : {1.0, -1.0}) {
    std::vector<std::pair<double, Id>> losses;
    for (Id row = 0; row < signs.size(); ++row) {
      if (signs[row] == side) losses.emplace_back(-side * field[row], row);
    }
    const auto last =
        losses.begin() + std::min<std::ptrdiff_t>(kWaveringRowsOnASide, std::ssize(losses));
    std::nth_element(losses.begin(), last, losses.end());
    std::for_each(losses.begin(), last, [&](const auto& loss) { wavering.push_back(loss.second); });
  }
  return wavering;
}

std::vector<double> gathered(const std::vector<double>& values, std::span<const Id> rows) {
  std::vector<double> chosen(rows.size());
  std::ranges::transform(rows, chosen.begin(), [&](Id row) { return values[row]; });
  return chosen;
}

std::vector<Id> sample_rows(std::size_t rows, std::size_t most, Random& random) {
  std::vector<Id> sample(std::min(rows, most));
  for (std::size_t index = 0; index < sample.size(); ++index) {
    sample[index] = static_cast<Id>(random.stratified(index, sample.size(), rows));
  }
  return sample;
}

}  // namespace

Signs best_of_all(const Rows& rows, Executor& executor) {
  std::vector<Id> all(rows.count);
  std::iota(all.begin(), all.end(), 0);
  const Dense distances = distance_matrix(rows, all, executor);
  SmallCut cut(distances, Signs(rows.count, 1.0));
  Signs best = cut.signs;
  double best_gain = 0.0;
  // A Gray code reaches each cut by one move. The last row stays, as the sides have no order.
  for (std::uint32_t code = 1; code >> (rows.count - 1) == 0; ++code) {
    cut.flip(static_cast<std::size_t>(std::countr_zero(code)));
    if (cut.gained <= best_gain) continue;
    best = cut.signs;
    best_gain = cut.gained;
  }
  return best;
}

Signs first_cut(const Rows& rows, std::size_t sample_size, Random& random, Executor& executor) {
  executor.stage("cutting a sample");
  const std::vector<Id> sample = sample_rows(rows.count, sample_size, random);
  Signs sample_signs = cut_sample(distance_matrix(rows, sample, executor), random, executor);
  if (sample.size() == rows.count) return sample_signs;

  // The field's sign alone would leave the sides out of balance, so keep the sample's shares.
  std::vector<double> field(rows.count);
  add_field(rows, sample, sample_signs, field, executor);
  const auto positive = static_cast<std::size_t>(std::ranges::count(sample_signs, 1.0));
  std::vector<Id> order(rows.count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Id row) { return field[row]; });
  Signs signs(rows.count, -1.0);
  for (std::size_t rank = 0; rank < positive * rows.count / sample.size(); ++rank) {
    signs[order[rank]] = 1.0;
  }
  return signs;
}

void improve(const Rows& rows, Signs& signs, Sums& sums, Random& random, Executor& executor) {
  const double noise = kNoise * std::ranges::max(sums.distances);
  // Each move costs a row of distances. This many cost a few times what summing them all did.
  const std::size_t most_moves = 2 * rows.count;
  for (std::size_t moves = 0; moves < most_moves;) {
    executor.stage("moving rows across",
                   static_cast<double>(moves) / static_cast<double>(most_moves));
    const std::vector<Id> wavering = wavering_rows(signs, sums.field);
    const Dense distances = distance_matrix(rows, wavering, executor);
    const Signs better = tabu_search(
        {distances, gathered(signs, wavering), gathered(sums.field, wavering)}, 100, noise, random);
    std::vector<Id> moved;
    std::vector<double> changes;
    for (std::size_t index = 0; const Id row : wavering) {
      if (signs[row] == better[index++]) continue;
      signs[row] = -signs[row];
      moved.push_back(row);
      changes.push_back(2.0 * signs[row]);
    }
    if (moved.empty()) return;
    add_field(rows, moved, changes, sums.field, executor);
    moves += round_up(moved.size(), kernels::kTableRows);
  }
}

}  // namespace lowdist::cut
