#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/executor.h"
#include "core/random.h"
#include "facility/means/lloyd.h"

namespace lowdist::means {

/// A place in a sample where a new centre could stand, and what it would save there.
struct Offer {
  double saving;
  Id place;
};

/// Draws up to `count` places in proportion to what they pay, given each one's key. The best
/// comes first. There are none if nothing is paid.
std::vector<Offer> draw_offers(const Sample& sample, std::span<const double> keys,
                               std::size_t count, Random& random, Executor& executor);

/// Adds rows to `centres` by greedy k-means++, several in a round, until there are `k` or every row
/// is a centre. `keys` are those to the present centres, or empty if there are none.
std::vector<double> add_centres(const Sample& sample, std::vector<double> centres,
                                std::vector<double> keys, std::size_t k, Random& random,
                                Executor& executor);

/// The centres of a fit, and a second one close to each of up to `count` that cost most. In many
/// dimensions a centre at a row would be left with that row alone.
std::vector<double> split_centres(const Sample& sample, const Fit& fit, std::size_t count,
                                  Random& random);

/// The `k` centres of a fit that would be missed most.
std::vector<double> drop_centres(const Fit& fit, std::size_t k, Random& random);

template <class Test>
std::vector<double> centres_where(std::span<const double> centres, std::size_t dims,
                                  const Test& test) {
  std::vector<double> kept;
  for (std::size_t first = 0; first < centres.size(); first += dims) {
    if (test(first / dims)) kept.insert(kept.end(), &centres[first], &centres[first] + dims);
  }
  return kept;
}

/// How much each row can matter to the cost, judged by rough centres: its share of their cost, plus
/// its share of its cluster's weight.
std::vector<double> importances(const Sample& all, std::span<const double> centres,
                                Executor& executor);

/// At most `count` rows, drawn in proportion to `odds` and weighted to stand for all.
Sample draw_sample(const Sample& all, std::span<const double> odds, std::size_t count,
                   Random& random);

}  // namespace lowdist::means
