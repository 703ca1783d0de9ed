#include "neighbors/index.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "core/fail.h"
#include "neighbors/fixed_reach.h"
#include "neighbors/gpu.h"
#include "neighbors/kd_tree.h"
#include "neighbors/list_prover.h"
#include "neighbors/nearest_heaps.h"
#include "neighbors/screen_index.h"
#include "neighbors/table_index.h"

namespace lowdist::neighbors {
namespace {

/// Up to here the tree always wins.
constexpr std::size_t kSurelyTreeDims = 5;

bool tree_is_possible(const Space& space) {
  return space.norm() != Norm::hamming && space.points().dims <= kMaxTreeDims;
}

// Costs in nanoseconds, fitted to whole spanning trees of Gaussian, clustered and low-rank points.
double screen_cost_per_query(double dims, double length, double members_scanned) {
  return 1200.0 + 220.0 * length + members_scanned * (0.11 + dims / 1000.0);
}

double tree_cost_per_point(double dims, double length) {
  return std::max(0.5, 0.2 * (dims - 6.0)) + length / 200.0;
}

constexpr std::size_t kMostTableBytes = std::size_t{1} << 26;

bool table_is_faster(const Space& space, std::size_t members, double pairs, std::size_t memory) {
  const std::size_t guests = space.queries().count;
  const std::size_t dims = space.points().dims;
  // Coding a row for the screen takes about as long as its keys to this many others.
  const double coding = std::min(static_cast<double>(dims) / 4.0, 128.0);
  return space.norm() == Norm::l2 && dims > kMaxTreeDims &&
         pairs <= coding * static_cast<double>(members + guests) &&
         members * (guests > 0 ? guests : members) * sizeof(float) <=
             std::min(memory, kMostTableBytes);
}

std::unique_ptr<Index> build(const Space& space, std::span<const Id> member_rows,
                             double members_scanned, const sketch::Workload& workload,
                             const RunOptions& options, Executor& executor) {
  executor.stage("indexing");
  const std::size_t dims = space.points().dims;
  if (options.search == Search::tree && !tree_is_possible(space)) {
    fail("search \"tree\" takes at most {} columns, and not Hamming distance", kMaxTreeDims);
  }
  if (runs_on_gpu(space, options)) return build_gpu_index(space, member_rows, options, executor);
  if (options.search != Search::screen && tree_is_possible(space)) {
    auto tree = std::make_unique<KdTree>(space, member_rows, executor);
    if (options.search == Search::tree || dims <= kSurelyTreeDims) return tree;
    // Counts, unlike timings, make the same choice on every run.
    const auto length = static_cast<double>(workload.list_length);
    const double limit = screen_cost_per_query(static_cast<double>(dims), length, members_scanned) /
                         tree_cost_per_point(static_cast<double>(dims), length);
    if (static_cast<double>(member_rows.size()) <= limit ||
        tree->points_per_query(workload.list_length, limit) <= limit) {
      return tree;
    }
  }
  if (options.search == Search::automatic && !workload.lasting &&
      table_is_faster(space, member_rows.size(), workload.pairs, options.memory)) {
    return std::make_unique<TableIndex>(space, member_rows, executor);
  }
  const sketch::ScreenInput input{space.norm(), space.points(), space.queries(), space.largest(),
                                  member_rows};
  return std::make_unique<ScreenIndex>(sketch::Screen(input, workload, options.seed, executor),
                                       options.memory);
}

}  // namespace

void Index::save(FileWriter& file) const {
  file.put_array(rows_);
  file.put_integer(dynamic_cast<const KdTree*>(this) != nullptr ? 1 : 0);
  save_back_end(file);
}

std::unique_ptr<Index> Index::with_guests(const Rows& /*guests*/, Executor& /*executor*/) const {
  throw std::logic_error("this index does not last");
}

void Index::save_back_end(FileWriter& /*file*/) const {
  throw std::logic_error("this index does not last");
}

double Index::probe(const ProbeRequest& /*request*/, const ListSink& /*sink*/,
                    Executor& /*executor*/) const {
  throw std::logic_error("this index cannot be probed");
}

void Index::nearest(const ListRequest& request, const ListSink& sink, Executor& executor) const {
  ListProver prover(request, sink);
  std::vector<ListProver::Doubt>& doubts = prover.doubts();
  const bool shortlisted = shortlist(request, prover, executor);
  if (!shortlisted) {
    const std::size_t end = members() + (request.guests ? guests() : 0);
    for (std::size_t query = request.guests ? members() : 0; query < end; ++query) {
      doubts.push_back({static_cast<Id>(query), {}});
    }
  }
  if (doubts.empty()) return;

  if (shortlisted) executor.stage("proving neighbours");
  const double slack = request.bounded ? request.slack : 1.0;
  std::ranges::sort(doubts, {}, &ListProver::Doubt::query);
  executor.for_tracked_blocks(
      doubts.size(), kScanBatch, 1.0, [&](std::size_t begin, std::size_t end) {
        NearestHeaps heaps(*this, end - begin, request.length, slack);
        std::vector<Id> queries;
        for (const auto& [query, cap] : std::span(doubts).subspan(begin, end - begin)) {
          heaps.start(queries.size(), cap);
          queries.push_back(query);
        }
        scan_batch(queries, 0, heaps, executor);
        for (std::size_t slot = 0; slot < queries.size(); ++slot) {
          const std::span<const Neighbor> list = heaps.sorted(slot);
          sink({queries[slot], list, slack == 1.0 ? list.size() : 0, heaps.reach(slot).weight});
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
  return build_index_for_reach(space, member_rows, list_length, kInfinity, options, executor);
}

std::unique_ptr<Index> build_index_for_reach(const Space& space, std::span<const Id> member_rows,
                                             std::size_t list_length, double reach,
                                             const RunOptions& options, Executor& executor) {
  const auto members = static_cast<double>(member_rows.size());
  const auto guests = static_cast<double>(space.queries().count);
  const double scanned = guests > 0.0 ? members : members / 2.0;
  return build(space, member_rows, scanned,
               {scanned * (guests > 0.0 ? guests : members), list_length, false, reach}, options,
               executor);
}

std::unique_ptr<Index> build_lasting_index(const Space& space, std::span<const Id> member_rows,
                                           std::size_t list_length, const RunOptions& options,
                                           Executor& executor) {
  const auto members = static_cast<double>(member_rows.size());
  return build(space, member_rows, members, {members * 4.0 * members, list_length, true}, options,
               executor);
}

std::unique_ptr<Index> read_index(FileReader& file, const Space& space,
                                  std::span<const Id> member_rows, const RunOptions& options) {
  SharedArray<Id> order = file.array<Id>(member_rows.size(), "order of rows");
  std::vector<bool> awaited(space.points().count);
  for (const Id row : member_rows) awaited[row] = true;
  for (const Id row : order) {
    file.require(row < awaited.size() && awaited[row], "order of rows");
    awaited[row] = false;
  }
  if (file.integer(0, tree_is_possible(space) ? 1 : 0, "kind of search") == 1) {
    return std::make_unique<KdTree>(file, space, std::move(order));
  }
  return std::make_unique<ScreenIndex>(
      sketch::Screen(file, space.norm(), space.points(), std::move(order)), options.memory);
}

}  // namespace lowdist::neighbors
