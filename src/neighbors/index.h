#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "core/basics.h"
#include "core/buffer.h"
#include "core/executor.h"
#include "core/file_format.h"
#include "core/shared_array.h"
#include "lowdist/run.h"
#include "neighbors/space.h"
#include "neighbors/weighted.h"

namespace lowdist::neighbors {

struct Neighbor {
  double key;
  Id point;
  Id row;

  /// Nearer first, and then the lower row.
  friend bool operator<(const Neighbor& first, const Neighbor& second) {
    return first.key < second.key || (first.key == second.key && first.row < second.row);
  }
};

/// A pair's key raised to both of its cores, if there are any.
inline double weight_of(double key, std::span<const double> cores, Id first, Id second) {
  return cores.empty() ? key : std::max({key, cores[first], cores[second]});
}

/// How far a query needs to look. Points at exactly `weight` matter only up to the plain `key`, and
/// those at both only up to `last_row`. Without cores, a point's key is its weight.
struct Reach {
  double weight = kInfinity;
  Id last_row = kNoId;
  double key = weight;

  [[nodiscard]] bool admits(double its_weight, double its_key, Id its_row) const {
    return its_weight < weight ||
           (its_weight == weight && (its_key < key || (its_key == key && its_row <= last_row)));
  }
};

/// Receives the results of a scan. A query is named by its *slot*, its place in the batch.
/// Different slots are served by different threads at once.
class Visitor {
 public:
  virtual ~Visitor() = default;
  /// It may shrink at any time, and must not grow.
  [[nodiscard]] virtual Reach reach(std::size_t slot) const = 0;
  /// Gets every point within reach, and maybe some beyond, with its key before any core is applied.
  virtual void visit(std::size_t slot, Id point, double key) = 0;
  /// The scan is over, and no point with another label has a weight below `floor`.
  virtual void finish(std::size_t /*slot*/, double /*floor*/) {}
  /// Members with lower numbers may be left out, also from the floor. This lets a join skip the
  /// pairs that it has met from their other end.
  [[nodiscard]] virtual Id first_member() const { return 0; }
};

struct ListRequest {
  /// Which points ask: the guests, or else the members.
  bool guests = false;
  /// How many neighbours are worth having.
  std::size_t length = 1;
  /// How many must be the true nearest, if there are so many.
  std::size_t proven = 1;
  /// Above 1, the search may miss points that are less than this factor nearer than a listed one,
  /// and nothing is proven. The lists still do not depend on the thread count.
  double slack = 1.0;
  /// With slack, whether each of the first `proven` keys must still be within that factor of the
  /// true key of its rank.
  bool bounded = false;
};

/// How hard an approximate search looks.
struct Effort {
  /// It scans the nearest cells, and then each cell whose centre's key exceeds the nearest one's by
  /// at most this multiple of the last key listed so far.
  double width = 0.0;
  /// It ranks this many of the scanned points again, by better keys.
  std::size_t checks = 0;
};

struct ProbeRequest {
  std::span<const Id> queries;  ///< Ascending, so that near ones share their work.
  std::size_t length;           ///< At most the number of members that a query may find.
  Effort effort;
  /// If there are any: for each row of the guests, a member that it must not find.
  std::span<const Id> left_out = {};
};

struct NeighborList {
  Id query;
  std::span<const Neighbor> neighbors;  ///< In order.
  std::size_t proven;                   ///< This many are the true nearest.
  double floor;                         ///< No member outside the list has a lower key.
};

/// Called once for each query, from many threads.
using ListSink = std::function<void(const NeighborList&)>;

class ListProver;

inline constexpr std::size_t kScanBatch = 64;

/// The proximity layer: exact searches among the distinct rows of a Space, its *members*.
///
/// The index numbers its points so that near points have near numbers. The members come first, and
/// then the Space's queries as *guests*, which search but are never found. A *lasting* index
/// is built without guests, and takes any number of batches of them later.
class Index {
 public:
  virtual ~Index() = default;

  [[nodiscard]] std::size_t members() const { return rows_.size(); }
  [[nodiscard]] std::size_t guests() const { return guest_rows_.size(); }
  /// A member's row among the Space's points, or a guest's among its queries.
  [[nodiscard]] Id row(Id point) const {
    return point < members() ? rows_[point] : guest_rows_[point - members()];
  }

  /// For a lasting index without labels or cores: one that shares its members, and borrows these
  /// guests, which come from `Space::with_queries`. Any number of threads may do this at once.
  [[nodiscard]] virtual std::unique_ptr<Index> with_guests(const Rows& guests,
                                                           Executor& executor) const;

  /// Writes a lasting index for `read_index`.
  void save(FileWriter& file) const;

  /// The same bits as any search reports for this pair, in either order.
  [[nodiscard]] virtual double key(Id first, Id second) const = 0;

  /// Whether slack makes lists so much cheaper that approximate answers are faster.
  [[nodiscard]] virtual bool gains_from_slack() const = 0;

  /// Lists each query's nearest other members. Labels and cores must not be set yet.
  void nearest(const ListRequest& request, const ListSink& sink, Executor& executor) const;

  /// Fills the OfferList of each guest, in the order of their rows. It ignores labels and cores.
  virtual void cheapest(const WeightedRequest& request, std::span<Offer> lists,
                        Executor& executor) const = 0;
  /// Whether `probe` works. It needs a lasting screen of Euclidean keys.
  [[nodiscard]] virtual bool can_probe() const { return false; }
  /// Gives each query a full list of near members, with exact keys and nothing proven. Returns the
  /// mean share of the members that a query scanned.
  virtual double probe(const ProbeRequest& request, const ListSink& sink, Executor& executor) const;

  /// Scans skip members that have the query's label. Without labels they skip the query alone.
  /// The labels are borrowed; set them again after changing them.
  virtual void set_labels(std::span<const Id> labels, Executor& executor) = 0;
  /// Raises the *weight* of a pair from its key to the larger of its two cores. They are borrowed.
  virtual void set_cores(std::span<const double> cores, Executor& executor) = 0;

  /// Shows `visitor` what is within each query's reach. `queries` must ascend.
  virtual void scan(std::span<const Id> queries, Visitor& visitor, Executor& executor) const;

  /// The most queries that `scan_batch` takes, and how many it needs to be fast.
  [[nodiscard]] virtual std::size_t batch_size() const { return kScanBatch; }
  /// Scans for a batch of queries on the calling thread. The first has slot `first_slot`.
  virtual void scan_batch(std::span<const Id> queries, std::size_t first_slot, Visitor& visitor,
                          Executor& executor) const = 0;

 protected:
  virtual void save_back_end(FileWriter& file) const;

  /// Gives `prover` a shortlist for each query, or returns false.
  virtual bool shortlist(const ListRequest& request, ListProver& prover,
                         Executor& executor) const = 0;

  SharedArray<Id> rows_;
  SharedArray<Id> guest_rows_;
};

/// Builds the tree, the screen or a table, whichever will find about `list_length` neighbours
/// fastest. The index borrows `space`. One on a GPU serves `nearest` and scans alone.
std::unique_ptr<Index> build_index(const Space& space, std::span<const Id> member_rows,
                                   std::size_t list_length, const RunOptions& options,
                                   Executor& executor);

/// The same for a Space without queries, as a lasting index. It takes longer to build.
std::unique_ptr<Index> build_lasting_index(const Space& space, std::span<const Id> member_rows,
                                           std::size_t list_length, const RunOptions& options,
                                           Executor& executor);

/// Reads a lasting index of these members, which stays in the file's mapping.
std::unique_ptr<Index> read_index(FileReader& file, const Space& space,
                                  std::span<const Id> member_rows, const RunOptions& options);

}  // namespace lowdist::neighbors
