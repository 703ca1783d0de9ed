#include "neighbors/recall.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

namespace lowdist::neighbors {

// A gambler stakes a share of a purse on each recall, at odds that are fair if the mean is the
// target. With a lower mean the purse does not grow on average, so by Markov's inequality it grows
// 1 / risk times with at most that chance (Waudby-Smith and Ramdas 2024). Unlike a binomial test,
// this gains from recalls that vary little. The purse is split among three gamblers.
bool shows_recall_above(std::span<const double> recalls, double target, double risk) {
  constexpr std::array kStakes = {0.15, 0.5, 0.9};
  double purse = 0.0;
  for (const double stake : kStakes) {
    double growth = 0.0;
    double gain = 0.0;
    for (double last = -1.0; const double recall : recalls) {
      // Runs of equal recalls are long.
      if (std::exchange(last, recall) != recall) gain = std::log1p(stake * (recall / target - 1.0));
      growth += gain;
    }
    purse += std::exp(growth) / kStakes.size();
  }
  return purse * risk >= 1.0;
}

RecallSummary summarize_recalls(std::vector<double> recalls, double risk) {
  std::ranges::sort(recalls);
  const double mean =
      std::accumulate(recalls.begin(), recalls.end(), 0.0) / static_cast<double>(recalls.size());
  double shown = 0.0;
  for (double beyond = mean; beyond - shown > 1e-3 * (1.0 - shown);) {
    const double middle = (shown + beyond) / 2.0;
    (shows_recall_above(recalls, middle, risk) ? shown : beyond) = middle;
  }
  return {mean, shown, recalls[recalls.size() / 20], recalls.front()};
}

}  // namespace lowdist::neighbors
