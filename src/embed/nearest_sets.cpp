// The nearest sets under Hausdorff distance. No two sets' distances to one landmark differ by more
// than their Hausdorff distance, so the vectors of those distances are the filter.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/point_sets.h"
#include "embed/landmarks.h"
#include "kernels/distance.h"
#include "lowdist/hausdorff.h"
#include "neighbors/filter_verify.h"
#include "neighbors/space.h"

namespace lowdist {
namespace {

using embed::PackedSets;

constexpr std::size_t kMostLandmarks = 64;
/// Two sets with more pairs of values than this are compared through an index.
constexpr double kMostPairedValues = 3e7;

/// The sets or the queries, with their lengths to the landmarks.
struct Side {
  Side(const PointSetsView& sets, const Rows& rows, const neighbors::Space& space,
       std::span<const Id> landmarks, Executor& executor)
      : packed(sets, rows, space.norm(), executor),
        lengths(embed::landmark_keys(space.points(), landmarks, packed, executor)),
        vectors(PointsView(lengths.data(), sets.size(), landmarks.size())) {
    if (space.norm() != Norm::l2) return;
    for (double& length : lengths) length = std::sqrt(length);
  }

  /// Every `step`-th row of one of these sets, against a set of the other side.
  [[nodiscard]] PackedSets::Sweep sweep(std::size_t own, std::size_t step,
                                        std::size_t other) const {
    const PointSetsView& sets = packed.sets();
    return {packed.rows(), sets.first_row(own), sets.first_row(own + 1), step, other};
  }

  PackedSets packed;
  std::vector<double> lengths;
  Rows vectors;
};

struct Comparison {
  const neighbors::Space& space;
  const Side& sets;
  const Side& queries;
  /// For two large sets. It runs inside another loop.
  HausdorffOptions indexed;
};

class HausdorffQuery final : public neighbors::BoundedQuery {
 public:
  HausdorffQuery(const Comparison& all, std::size_t query) : all_(all), query_(query) {}

  void lower_bounds(std::size_t first, std::span<double> bounds) override {
    items_.resize(bounds.size());
    std::iota(items_.begin(), items_.end(), static_cast<Id>(first));
    const Rows& vectors = all_.queries.vectors;
    kernels::row_keys(Norm::linf, vectors, query_, all_.sets.vectors, items_, bounds.data());
    const double* own = vectors.row<double>(query_);
    const double largest = *std::max_element(own, own + vectors.dims);
    const double share = embed::rounding_share(all_.space.columns());
    const bool squared = all_.space.norm() == Norm::l2;
    for (double& bound : bounds) {
      const double length = std::max(bound - share * (largest + bound), 0.0);
      bound = all_.space.distance(squared ? length * length : length);
    }
  }

  double distance(Id item, double cutoff) override {
    const PointsView own = all_.queries.packed.sets()[query_];
    const PointsView other = all_.sets.packed.sets()[item];
    if (static_cast<double>(own.rows() * other.rows()) * static_cast<double>(own.columns()) >
        kMostPairedValues) {
      return hausdorff(own, other, all_.indexed).distance;
    }
    if (cutoff != cutoff_) {
      cutoff_ = cutoff;
      cutoff_key_ = all_.space.largest_key_within(cutoff);
    }
    // A sample goes first, so that most rows meet a high floor and break off early.
    double key = 0.0;
    for (const std::size_t step : {16, 1}) {
      key = all_.sets.packed.farthest(all_.queries.sweep(query_, step, item), key, cutoff_key_);
      key = all_.queries.packed.farthest(all_.sets.sweep(item, step, query_), key, cutoff_key_);
    }
    return all_.space.distance(key);
  }

 private:
  const Comparison& all_;
  std::size_t query_;
  std::vector<Id> items_;
  double cutoff_ = kInfinity;
  double cutoff_key_ = kInfinity;
};

}  // namespace

Neighbors nearest_sets_by_hausdorff(const PointSetsView& sets,
                                    const std::optional<PointSetsView>& queries, std::int64_t k,
                                    const KnnOptions& options) {
  Executor executor(options.run);
  check_point_sets(sets, "sets", executor);
  if (queries) check_point_sets(*queries, "queries", executor);
  const neighbors::BoundedSearch request{
      sets.size(), queries ? std::optional(queries->size()) : std::nullopt, k, "sets"};
  request.check();
  if (request.queries == 0) return {static_cast<std::size_t>(k), {}, {}};
  const neighbors::Space space(sets.points, queries ? std::optional(queries->points) : std::nullopt,
                               options.metric, executor,
                               {"the sets' joined rows", "the queries' joined rows"});

  // A landmark costs about as much as one query does without any.
  const std::size_t count = std::min(kMostLandmarks, 1 + request.queries.value_or(sets.size()));
  const std::vector<Id> landmarks =
      embed::choose_landmarks(sets.points, count, options.metric, options.run);
  const Side known(sets, space.points(), space, landmarks, executor);
  std::optional<Side> asked;
  if (queries) asked.emplace(*queries, space.queries(), space, landmarks, executor);

  Comparison all{
      space, known, asked ? *asked : known, {.metric = options.metric, .run = options.run}};
  all.indexed.run.threads = 1;
  all.indexed.run.progress = [&](std::string_view, double) { executor.poll(); };
  return neighbors::nearest_by_bounds(
      request, [&](std::size_t query) { return std::make_unique<HausdorffQuery>(all, query); },
      executor);
}

}  // namespace lowdist
