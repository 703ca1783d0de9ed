#include "neighbors/index.h"

#include <algorithm>
#include <numeric>

#include "core/fail.h"
#include "neighbors/kd_tree.h"
#include "neighbors/list_prover.h"
#include "neighbors/nearest_heaps.h"
#include "neighbors/screen_index.h"

namespace lowdist::neighbors {
namespace {

/// Up to here the tree always wins.
constexpr std::size_t kSurelyTreeDims = 5;

// Costs in nanoseconds, fitted to whole spanning trees of Gaussian, clustered and low-rank points.
double screen_cost_per_query(double dims, double length, double members_scanned) {
  return 1200.0 + 220.0 * length + members_scanned * (0.11 + dims / 1000.0);
}

double tree_cost_per_point(double dims, double length) {
  return std::max(0.5, 0.2 * (dims - 6.0)) + length / 200.0;
}

}  // namespace

Index::Index(const Space& space, std::span<const Id> member_rows)
    : rows_(member_rows.size() + space.queries().count), members_(member_rows.size()) {
  std::iota(std::ranges::copy(member_rows, rows_.begin()).out, rows_.end(), 0);
}

void Index::nearest(const ListRequest& request, const ListSink& sink, Executor& executor) const {
  ListProver prover(request, sink);
  std::vector<ListProver::Doubt>& doubts = prover.doubts();
  if (!shortlist(request, prover, executor)) {
    const std::size_t end = request.guests ? rows_.size() : members_;
    for (std::size_t query = request.guests ? members_ : 0; query < end; ++query) {
      doubts.push_back({static_cast<Id>(query), {}});
    }
  }
  if (doubts.empty()) return;

  executor.stage("proving neighbours");
  std::ranges::sort(doubts, {}, &ListProver::Doubt::query);
  executor.for_tracked_blocks(
      doubts.size(), kScanBatch, 1.0, [&](std::size_t begin, std::size_t end) {
        NearestHeaps heaps(*this, end - begin, request.length);
        std::vector<Id> queries;
        for (const auto& [query, cap] : std::span(doubts).subspan(begin, end - begin)) {
          heaps.start(queries.size(), cap);
          queries.push_back(query);
        }
        scan_batch(queries, 0, heaps, executor);
        for (std::size_t slot = 0; slot < queries.size(); ++slot) {
          const std::span<const Neighbor> list = heaps.sorted(slot);
          sink({queries[slot], list, list.size(), heaps.reach(slot).weight});
        }
      });
}

void Index::scan(std::span<const Id> queries, Visitor& visitor, Executor& executor) const {
  executor.for_blocks(queries.size(), kScanBatch, [&](std::size_t begin, std::size_t end) {
    scan_batch(queries.subspan(begin, end - begin), begin, visitor, executor);
  });
}

std::unique_ptr<Index> build_index(const Space& space, std::span<const Id> member_rows,
                                   std::size_t list_length, const RunOptions& options,
                                   Executor& executor) {
  executor.stage("indexing");
  const std::size_t dims = space.points().dims;
  const bool tree_possible = space.norm() != Norm::hamming && dims <= kMaxTreeDims;
  if (options.search == Search::tree && !tree_possible) {
    fail("search \"tree\" takes at most {} columns, and not Hamming distance", kMaxTreeDims);
  }
  const auto members = static_cast<double>(member_rows.size());
  const auto guests = static_cast<double>(space.queries().count);
  const double scanned = guests > 0.0 ? members : members / 2.0;

  if (options.search != Search::screen && tree_possible) {
    auto tree = std::make_unique<KdTree>(space, member_rows, executor);
    if (options.search == Search::tree || dims <= kSurelyTreeDims) return tree;
    // Counts, unlike timings, make the same choice on every run.
    const auto length = static_cast<double>(list_length);
    const double limit = screen_cost_per_query(static_cast<double>(dims), length, scanned) /
                         tree_cost_per_point(static_cast<double>(dims), length);
    if (members <= limit || tree->points_per_query(list_length, limit) <= limit) return tree;
  }
  const sketch::Workload workload{scanned * (guests > 0.0 ? guests : members), list_length};
  return std::make_unique<ScreenIndex>(space, member_rows, workload, options, executor);
}

}  // namespace lowdist::neighbors
