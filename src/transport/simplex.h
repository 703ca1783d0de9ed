#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/executor.h"
#include "transport/basis.h"
#include "transport/solution.h"

namespace lowdist::transport {

/// A network simplex for arcs without capacities, which can be given more arcs and resume.
///
/// Every node starts out hanging from a root by an *anchor*: an artificial arc that carries its
/// supply and fixes its potential. Anchors at good guesses, unlike the usual huge costs, keep the
/// basis a forest of small trees, whose pivots are cheap. `press` then drives the flow out of them.
/// An anchor that leaves the basis never returns.
///
/// An arc is satisfied when potential(tail) - potential(head) is at most its cost. Costs are
/// rounded to multiples of a `quantum`, so pivots are exact.
class Simplex {
 public:
  /// The supplies sum to zero.
  Simplex(std::span<const Mass> supplies, std::span<const double> potentials);

  void add_arc(Id tail, Id head, double cost);
  /// Adds the arc only if it is violated after rounding, which shows that it is new.
  bool add_violated_arc(Id tail, Id head, double cost);

  /// Lowers the trees that lack mass by `step`, and raises the others.
  void press(double step);

  /// Pivots until no arc is violated by more than `tolerance`. Returns false if `pivots_left` runs
  /// out first.
  bool optimize(double tolerance, std::uint64_t& pivots_left, Executor& executor);

  /// Presses, from `step` up, until all mass takes the cheapest way. The arcs must offer some way.
  void route(double step, Executor& executor);

  /// These tell of the last `optimize`.
  [[nodiscard]] double quantum() const { return quantum_; }
  [[nodiscard]] double potential(Id node) const {
    return static_cast<double>(difference(node, basis_.root())) * quantum_;
  }
  /// What a node's anchor still takes from it; negative if it gives.
  [[nodiscard]] Mass unrouted(Id node) const {
    return basis_.is_anchored(node) ? basis_[node].flow : 0;
  }
  [[nodiscard]] bool is_routed() const;
  /// The arcs that carry mass, with the tail as the source.
  [[nodiscard]] std::vector<Flow> flows() const;

 private:
  struct Arc {
    Id tail;
    Id head;
    std::int64_t cost;
  };

  [[nodiscard]] std::int64_t difference(Id first, Id second) const {
    return static_cast<std::int64_t>(potentials_[first] - potentials_[second]);
  }
  [[nodiscard]] std::int64_t slack(const Arc& arc) const {
    return arc.cost - difference(arc.tail, arc.head);
  }

  void round_costs();
  bool choose_candidates(std::int64_t allowed);
  bool sweep(std::int64_t allowed, std::uint64_t& pivots_left, Executor& executor);
  void pivot(std::size_t candidate);

  Basis basis_;
  /// Only their differences matter, and they may wrap around.
  std::vector<std::uint64_t> potentials_;
  std::vector<double> anchors_;
  std::vector<Arc> arcs_;
  std::vector<double> costs_;
  std::vector<std::uint8_t> is_basic_;
  /// The arcs outside the basis that are violated or nearly so, and their numbers.
  std::vector<Arc> candidates_;
  std::vector<Id> candidate_ids_;
  std::size_t candidate_count_ = 0;
  double quantum_ = 0x1p-1020;
  std::int64_t margin_ = 0;  ///< The slack up to which an arc is a candidate.
};

}  // namespace lowdist::transport
