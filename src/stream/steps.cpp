#include "stream/steps.h"

#include <algorithm>
#include <map>

namespace lowdist::stream {

long double StepFunction::sum(std::uint64_t begin, std::uint64_t end) const {
  long double total = 0;
  auto step = static_cast<std::size_t>(std::ranges::upper_bound(edges, begin) - edges.begin()) - 1;
  for (; step < heights.size() && edges[step] < end; ++step) {
    total += heights[step] * (std::min(end, edges[step + 1]) - std::max(begin, edges[step]));
  }
  return total;
}

StepFunction to_steps(const HaarSeries& series, std::uint64_t end) {
  std::map<std::uint64_t, long double> jumps = {{0, std::ldexp(series.total, -series.levels)}};
  for (const HaarTerm& term : series.terms) {
    const long double height = std::ldexp(term.difference, -term.level);
    const std::uint64_t first = term.index << term.level;
    const std::uint64_t half = std::uint64_t{1} << (term.level - 1);
    jumps[first] += height;
    jumps[first + half] -= 2 * height;
    jumps[first + 2 * half] += height;
  }
  StepFunction steps{{}, {}};
  long double height = 0;
  for (const auto& [edge, jump] : jumps) {
    if (edge >= end || (edge > 0 && jump == 0)) continue;
    steps.edges.push_back(edge);
    steps.heights.push_back(height += jump);
  }
  steps.edges.push_back(end);
  return steps;
}

HaarSeries to_series(const StepFunction& steps, int levels) {
  HaarSeries series{levels, steps.sum(0, steps.edges.back()), {}};
  for (int level = 1; level <= levels; ++level) {
    const std::uint64_t half = std::uint64_t{1} << (level - 1);
    std::uint64_t covered = 0;
    for (const std::uint64_t edge : steps.edges) {
      const std::uint64_t first = edge >> level << level;
      if (first == edge || edge < covered) continue;
      covered = first + 2 * half;
      series.terms.push_back({level, edge >> level,
                              steps.sum(first, first + half) - steps.sum(first + half, covered)});
    }
  }
  return series;
}

StepFit fit_steps(const StepFunction& target, std::size_t count, Executor& executor) {
  const std::size_t pieces = target.heights.size();
  if (pieces <= count) return {target, 0.0};
  const std::vector<double> heights(target.heights.begin(), target.heights.end());
  const std::vector<double> edges(target.edges.begin(), target.edges.end());
  // errors[b][j] is the least error of the first j pieces with at most b steps.
  std::vector errors(count + 1, std::vector(pieces + 1, 0.0));
  std::fill(errors[0].begin() + 1, errors[0].end(), kInfinity);
  std::vector starts(count + 1, std::vector<std::uint32_t>(pieces + 1));
  std::vector<double> spreads(pieces);
  for (std::size_t end = 1; end <= pieces; ++end) {
    executor.stage("fitting buckets", static_cast<double>(end) / static_cast<double>(pieces));
    // Running means keep a small error that differences of prefix sums would round away.
    double mean = 0.0;
    double spread = 0.0;
    for (std::size_t start = end; start-- > 0;) {
      const double length = edges[start + 1] - edges[start];
      const double span = edges[end] - edges[start];
      const double gap = heights[start] - mean;
      spreads[start] = spread += gap * gap * length * (span - length) / span;
      mean += gap * (length / span);
    }
    for (std::size_t steps = 1; steps <= count; ++steps) {
      double least = kInfinity;
      for (std::size_t start = end; start-- > 0;) {
        if (spreads[start] >= least) break;
        if (const double error = errors[steps - 1][start] + spreads[start]; error < least) {
          least = error;
          starts[steps][end] = static_cast<std::uint32_t>(start);
        }
      }
      errors[steps][end] = least;
    }
  }

  StepFit fit{{{target.edges.back()}, {}}, errors[count][pieces]};
  for (std::size_t end = pieces, steps = count; end > 0; end = starts[steps--][end]) {
    const std::uint64_t first = target.edges[starts[steps][end]];
    fit.steps.edges.push_back(first);
    fit.steps.heights.push_back(target.sum(first, target.edges[end]) / (target.edges[end] - first));
  }
  std::ranges::reverse(fit.steps.edges);
  std::ranges::reverse(fit.steps.heights);
  return fit;
}

}  // namespace lowdist::stream
