// What a sample of recalls, each from 0 to 1, says of their mean.
#pragma once

#include <span>
#include <vector>

namespace lowdist::neighbors {

/// The chance that a stated bound on a mean recall is wrong.
inline constexpr double kRisk = 0.05;

/// Whether the sample shows that the mean is above `target`. If it is not, the chance of a yes is
/// at most `risk`, whatever the distribution.
bool shows_recall_above(std::span<const double> recalls, double target, double risk);

struct RecallSummary {
  double mean = 1.0;
  double lower_bound = 1.0;  ///< The largest target that the sample shows the mean to be above.
  double fifth_percentile = 1.0;
  double least = 1.0;
};

RecallSummary summarize_recalls(std::vector<double> recalls, double risk);

}  // namespace lowdist::neighbors
