#include "search/index/contents.h"

#include <algorithm>

namespace lowdist::search {
namespace {

/// The first segment takes in the others once it has under this many times their rows.
constexpr std::size_t kLeastDominance = 16;
constexpr std::size_t kQueriesPerTask = 256;

/// The best `k` of two tables, where the second's rows count from `offset`.
Neighbors merged(const Neighbors& first, const Neighbors& second, std::size_t offset, std::size_t k,
                 Executor& executor) {
  const std::size_t queries = first.rows.size() / first.k;
  k = std::min(k, first.k + second.k);
  Neighbors all{k, result_vector<double>(queries * k), result_vector<std::int64_t>(queries * k)};
  executor.for_each(queries, block_for(k), [&](std::size_t query) {
    std::size_t left = query * first.k;
    std::size_t right = query * second.k;
    for (std::size_t cell = query * k; cell < (query + 1) * k; ++cell) {
      const bool from_first =
          right == (query + 1) * second.k ||
          (left < (query + 1) * first.k && first.distances[left] <= second.distances[right]);
      all.distances[cell] = from_first ? first.distances[left] : second.distances[right];
      all.rows[cell] = from_first ? first.rows[left++]
                                  : second.rows[right++] + static_cast<std::int64_t>(offset);
    }
  });
  return all;
}

}  // namespace

Calibrations::Table Calibrations::known() const {
  const std::scoped_lock lock(mutex_);
  return known_;
}

neighbors::Calibrated Calibrations::get(const Segment& segment, std::size_t k, double recall,
                                        Executor& executor) {
  if (recall == 1.0) return {};
  std::unique_lock lock(mutex_);
  if (const auto found = known_.find({k, recall}); found != known_.end()) return found->second;
  lock.unlock();
  const neighbors::Calibrated result = segment.calibrate(sample_.given(), k, recall, executor);
  lock.lock();
  return known_.try_emplace({k, recall}, result).first->second;
}

std::size_t Contents::rows() const {
  std::size_t count = 0;
  for (const auto& segment : segments) count += segment->rows();
  return count;
}

Contents Contents::with_rows(PointsView points, Executor& executor) const {
  const std::size_t first_rows = segments.front()->rows();
  const bool rebuild_all = (rows() - first_rows + points.rows()) * kLeastDominance > first_rows;
  // Each later segment stays over twice the size of the next, so there are few, and a row is
  // indexed again only a few times.
  Contents next = *this;
  std::vector<PointsView> parts = {points};
  for (std::size_t taken = points.rows();
       !next.segments.empty() && (rebuild_all || next.segments.back()->rows() <= 2 * taken);
       next.segments.pop_back()) {
    parts.insert(parts.begin(), next.segments.back()->points());
    taken += parts.front().rows();
  }
  if (next.segments.empty())
    next.calibrations = std::make_shared<Calibrations>(calibrations->sample());
  next.segments.push_back(std::make_shared<const Segment>(parts, options, executor));
  return next;
}

Neighbors Contents::nearest(PointsView queries, std::size_t k, Accuracy accuracy,
                            Executor& executor) const {
  if (queries.rows() == 0) return {k, {}, {}};
  auto effort = calibrations->get(*segments.front(), k, accuracy.recall, executor).effort;
  Neighbors all;
  for (std::size_t offset = 0; const auto& segment : segments) {
    Neighbors part = segment->nearest(queries, std::min(k, segment->rows()), accuracy.eps,
                                      std::exchange(effort, std::nullopt), executor);
    all = offset == 0 ? std::move(part) : merged(all, part, offset, k, executor);
    offset += segment->rows();
  }
  return all;
}

Matches Contents::within(PointsView queries, double most, std::size_t limit,
                         Executor& executor) const {
  if (queries.rows() == 0) return {{0}, {}, {}};
  MatchBudget budget(limit);
  MatchLists lists = segments.front()->within(queries, most, budget, executor);
  for (std::size_t part = 1, offset = 0; part < segments.size(); ++part) {
    offset += segments[part - 1]->rows();
    const MatchLists more = segments[part]->within(queries, most, budget, executor);
    executor.for_each(lists.size(), kQueriesPerTask, [&](std::size_t query) {
      for (const auto [score, row] : more[query]) {
        lists[query].push_back({score, static_cast<Id>(row + offset)});
      }
    });
  }

  Matches matches{{0}, {}, {}};
  for (const auto& list : lists)
    matches.offsets.push_back(matches.offsets.back() + std::ssize(list));
  matches.distances = result_vector<double>(matches.offsets.back());
  matches.rows = result_vector<std::int64_t>(matches.offsets.back());
  executor.for_each(lists.size(), kQueriesPerTask, [&](std::size_t query) {
    std::vector<Match> list = std::move(lists[query]);
    if (list.size() > kQueriesPerTask) executor.poll();
    std::sort(list.begin(), list.end());
    for (std::size_t cell = matches.offsets[query]; const Match& match : list) {
      matches.distances[cell] = match.score;
      matches.rows[cell++] = match.row;
    }
  });
  return matches;
}

}  // namespace lowdist::search
