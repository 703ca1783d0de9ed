#include "linkage/candidates.h"

#include <array>

#include "neighbors/cores.h"

namespace lowdist::boruvka {
namespace {

using neighbors::NeighborList;

/// Reorders a list by mutual reachability. A stable sort leaves ties in order of plain distance.
void reorder_by_cores(const neighbors::Index& index, Id point, Candidates& candidates) {
  const std::span<Candidate> list = candidates.list(point);
  Progress& progress = candidates.progress[point];
  const double core = candidates.cores[point];
  std::array<double, Candidates::kMaxLength> weights{};
  std::array<Id, Candidates::kMaxLength> targets{};
  std::size_t proven = 0;
  for (std::size_t rank = 0; rank < list.size(); ++rank) {
    const Id target = targets[rank] = list[rank].target;
    double weight = std::max(core, candidates.cores[target]);
    if (list[rank].weight >= coarse(weight)) weight = std::max(weight, index.key(point, target));
    // Unlisted edges weigh at least the core, and lose a tie to a nearer point.
    const bool first =
        (weight == core && rank < progress.proven) || coarse(weight) < progress.floor;
    proven += first && target != point ? 1 : 0;
    weights[rank] = target == point ? kInfinity : weight;
  }
  for (std::size_t rank = 0; rank < list.size(); ++rank) {
    std::size_t place = 0;
    for (std::size_t other = 0; other < rank; ++other)
      place += weights[other] <= weights[rank] ? 1 : 0;
    for (std::size_t other = rank + 1; other < list.size(); ++other) {
      place += weights[other] < weights[rank] ? 1 : 0;
    }
    list[place] = {targets[rank], coarse(weights[rank])};
  }
  progress.proven = static_cast<std::uint8_t>(proven);
}

}  // namespace

Candidates::Candidates(std::size_t points, std::size_t list_length, bool has_cores)
    : length(list_length),
      entries(points * length),
      progress(points),
      active(divide_up(points, kWordBits), ~std::uint64_t{0}) {
  active[active.size() - 1] >>= active.size() * kWordBits - points;
  if (has_cores) cores = Buffer<double>(points);
}

void Candidates::store(const NeighborList& found) {
  const std::span<Candidate> own = list(found.query);
  const std::size_t count = std::min(length, found.neighbors.size());
  for (std::size_t rank = 0; rank < count; ++rank) {
    own[rank] = {found.neighbors[rank].point, coarse(found.neighbors[rank].key)};
  }
  for (std::size_t rank = count; rank < length; ++rank) own[rank] = {found.query, 0};
  double floor = found.floor;
  if (count < found.neighbors.size()) floor = std::min(floor, found.neighbors[count].key);
  if (!cores.empty()) floor = std::max(floor, cores[found.query]);
  // With slack, a neighbour may list a lighter edge to this point, but it offers that edge itself.
  progress[found.query] = {coarse(floor * slack),
                           static_cast<std::uint8_t>(std::min(count, found.proven)), false};
}

void Candidates::apply_cores(neighbors::Index& index, Executor& executor) {
  executor.for_each(cores.size(), kLightBlock / 4, [&](std::size_t point) {
    reorder_by_cores(index, static_cast<Id>(point), *this);
  });
  index.set_cores(cores, executor);
}

Buffer<double> Candidates::cores_by_row(const neighbors::Index& index, std::size_t rows,
                                        Executor& executor) const {
  if (cores.empty()) return {};
  Buffer<double> by_row(rows);
  executor.for_each(cores.size(), kLightBlock, [&](std::size_t point) {
    by_row[index.row(static_cast<Id>(point))] = cores[point];
  });
  return by_row;
}

Candidates find_candidates(neighbors::Index& index, const neighbors::DistinctRows& distinct,
                           std::size_t min_samples, std::span<const double> given_cores,
                           double slack, Executor& executor) {
  const std::size_t points = index.members();
  const std::size_t others = std::max<std::size_t>(points - 1, 1);
  const std::size_t for_cores = std::min(min_samples - 1, others);
  const bool has_cores = min_samples > 1 || !given_cores.empty();
  neighbors::ListRequest request;
  request.length = std::min(list_length(min_samples), others);
  request.proven = std::max<std::size_t>(for_cores, 1);
  request.slack = has_cores ? 1.0 : slack;  // Cores are part of the weights: they are exact.

  Candidates candidates(points, std::min(request.length, Candidates::kMaxLength), has_cores);
  candidates.slack = slack;
  executor.stage("finding neighbours");
  index.nearest(
      request,
      [&](const NeighborList& found) {
        if (min_samples > 1) {
          candidates.cores[found.query] = neighbors::core_key(index, distinct, found, min_samples);
        } else if (has_cores) {
          candidates.cores[found.query] = given_cores[index.row(found.query)];
        }
        candidates.store(found);
      },
      executor);

  if (has_cores) candidates.apply_cores(index, executor);
  return candidates;
}

}  // namespace lowdist::boruvka
