// Data-dependent LSH, after Andoni and Razenshteyn (2015). Seen from afar, the rows of a dense
// cluster all get the same hashes. Seen from its centre they point in every direction, so each is
// hashed by hyperplanes through its own centre. The rows in no dense cluster share one centre.
#include <algorithm>
#include <numbers>

#include "kernels/distance.h"
#include "search/lsh_layout.h"
#include "sketch/cells.h"
#include "sketch/collisions.h"

namespace lowdist::search {
namespace {

using sketch::Range;

constexpr double kRounding = 0x1p-30;

/// The rows of a cluster are from `inner` to `outer` from its centre, so a distance bounds an
/// angle.
struct Shell {
  double inner;
  double outer;

  /// The least chance that a hyperplane through the centre leaves a row of the shell on the side
  /// of a query, if that is `away` from the centre and within `reach` of the row.
  [[nodiscard]] double agreement(double away, double reach) const {
    // The angle is widest where the row's direction touches the query's ball, or nearest to there.
    const double touching = std::sqrt(std::max((away - reach) * (away + reach), 0.0));
    const double radius = std::clamp(touching, inner, outer);
    if (radius == 0.0 || away == 0.0) return 0.0;
    const double gap = std::abs(away - radius);
    const double versine = std::max(reach - gap, 0.0) / away * (reach + gap) / (2.0 * radius);
    return 1.0 - sketch::angle_of(versine) / std::numbers::pi;
  }
};

double distance_to(const Rows& rows, std::size_t row, std::span<const double> centre) {
  const Rows centres(PointsView(centre.data(), 1, centre.size()));
  return std::sqrt(kernels::row_key(Norm::l2, rows, row, centres, 0));
}

/// Orders the rows by cluster. A cell is a cluster if it is small for its distance from the centre
/// of all the rows. The other cells together are the last.
std::vector<Range> dense_clusters(const Rows& rows, std::vector<Id>& order, std::uint64_t seed,
                                  Executor& executor) {
  const std::size_t most = std::max<std::size_t>(1024, rows.count / 32);
  const std::vector<Range> cells = sketch::split_into_cells(rows, order, most, seed, executor);
  const std::vector<double> middle = sketch::typical_centre(rows, order);
  std::vector<Range> clusters;
  std::vector<Id> dense;
  std::vector<Id> rest;
  for (const Range cell : cells) {
    executor.poll();
    const std::span<const Id> ids(&order[cell.begin], cell.size());
    const std::vector<double> centre = sketch::typical_centre(rows, ids);
    const auto nearer = std::ranges::count_if(ids, [&](Id row) {
      return distance_to(rows, row, centre) < 0.85 * distance_to(rows, row, middle);
    });
    const bool is_dense = 2 * nearer > std::ssize(ids);
    if (is_dense) clusters.push_back({dense.size(), dense.size() + ids.size()});
    std::ranges::copy(ids, std::back_inserter(is_dense ? dense : rest));
  }
  if (!rest.empty()) clusters.push_back({dense.size(), rows.count});
  std::ranges::copy(rest, std::ranges::copy(dense, order.begin()).out);
  return clusters;
}

class RecentredLayout final : public LshLayout {
 public:
  RecentredLayout(const HashedItems& data, const lsh::IndexOptions& options, Executor& executor)
      : data_(data),
        tables_(data.size(), static_cast<std::size_t>(options.tables), 1),
        hashes_({.family = lsh::Family::hyperplane,
                 .columns = static_cast<std::int64_t>(data.columns()),
                 .hashes = static_cast<std::int64_t>(tables_.hashes()),
                 .seed = options.run.seed}) {
    std::vector<Id> order = sketch::points_of({0, data.size()});
    parts_ = dense_clusters(data.rows(), order, options.run.seed, executor);
    for (const Range places : parts_) add_cluster(places, order, executor);
    tables_.sort(parts_, executor);
  }

  void search(const HashedItems& queries, double recall, lsh::Found& found,
              Executor& executor) const override {
    executor.for_tracked_blocks(
        queries.size(), query_block(hashes_), 1.0, [&](auto begin, auto end) {
          const Buffer<double> projected =
              hashes_.project(queries.rows(), sketch::points_of({begin, end}));
          Candidates candidates(data_, queries, found.neighbors.k, executor);
          for (std::size_t query = begin; query < end; ++query) {
            executor.poll();
            candidates.start(query);
            visit_clusters(queries.rows(), query, &projected[(query - begin) * hashes_.count()],
                           recall, candidates);
            candidates.finish(found);
          }
        });
  }

 private:
  struct Cluster {
    std::vector<double> centre;
    Buffer<double> projected;
    Shell shell;
  };

  void add_cluster(Range places, std::span<const Id> order, Executor& executor) {
    const Rows& rows = data_.rows();
    const std::span<const Id> ids = order.subspan(places.begin, places.size());
    Cluster& cluster = clusters_.emplace_back();
    cluster.centre = sketch::typical_centre(rows, ids);
    const Rows centre(PointsView(cluster.centre.data(), 1, rows.dims));
    cluster.projected = hashes_.project(centre, sketch::points_of({0, 1}));

    Buffer<double> radii(ids.size());
    const double share = static_cast<double>(ids.size()) / static_cast<double>(rows.count);
    executor.for_tracked_blocks(ids.size(), hashes_.block(), share, [&](auto begin, auto end) {
      const Buffer<double> projected = hashes_.project(rows, ids.subspan(begin, end - begin));
      std::vector<std::int64_t> sides(hashes_.count());
      for (std::size_t index = begin; index < end; ++index) {
        recentre(&projected[(index - begin) * sides.size()], cluster, sides);
        tables_.put(places.begin + index, ids[index], sides.data());
        radii[index] = distance_to(rows, ids[index], cluster.centre);
      }
    });
    cluster.shell = {std::ranges::min(radii), std::ranges::max(radii)};
  }

  /// A projection is linear, so one of the row serves for every centre.
  static void recentre(const double* projected, const Cluster& cluster,
                       std::span<std::int64_t> sides) {
    for (std::size_t hash = 0; hash < sides.size(); ++hash) {
      sides[hash] = projected[hash] > cluster.projected[hash] ? 1 : 0;
    }
  }

  /// A row lies in one cluster, so the guarantee for that cluster is the guarantee for the row.
  void visit_clusters(const Rows& queries, std::size_t query, const double* projected,
                      double recall, Candidates& candidates) const {
    std::vector<std::pair<double, std::size_t>> route;
    route.reserve(clusters_.size());
    for (const Cluster& cluster : clusters_) {
      route.emplace_back(distance_to(queries, query, cluster.centre), route.size());
    }
    std::ranges::sort(route);
    const double blur = projection_blur(queries, query);
    std::vector<std::int64_t> sides(hashes_.count());
    for (const auto& stop : route) {
      const double away = stop.first;
      const auto padded = [&](double distance) {
        const bool cosine = data_.kind() == lsh::Distance::cosine;
        const double length = cosine ? std::sqrt(2.0 * distance) : distance;
        return length + blur + kRounding * (length + away);
      };
      const Shell& shell = clusters_[stop.second].shell;
      if (std::max(away - shell.outer, shell.inner - away) > padded(candidates.reach())) continue;
      recentre(projected, clusters_[stop.second], sides);
      tables_.probe(
          parts_[stop.second], sides.data(), recall,
          [&](double distance) { return shell.agreement(away, padded(distance)); }, candidates);
    }
  }

  const HashedItems& data_;
  PrefixTables tables_;
  sketch::Hashes hashes_;
  std::vector<Cluster> clusters_;
  std::vector<Range> parts_;  ///< The places of each cluster.
};

}  // namespace

std::unique_ptr<LshLayout> hash_recentred(const HashedItems& data, const lsh::IndexOptions& options,
                                          Executor& executor) {
  return std::make_unique<RecentredLayout>(data, options, executor);
}

}  // namespace lowdist::search
