#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <vector>

#include "core/random.h"
#include "facility/lister.h"

namespace lowdist::facility {

/// Open sites and who uses them, in a network's numbers and unit.
struct Plan {
  std::vector<Id> open;
  std::vector<Id> nearest;   ///< For each client; kNoId if it pays its ceiling.
  std::vector<float> costs;  ///< For each client.
  double cost = kInfinity;
};

/// The sites of `plan`, with those of `other` wherever they serve a region for less.
std::vector<Id> crossover(const Plan& plan, const Plan& other, const Network& network);

/// The least of many values that change.
class Tournament {
 public:
  explicit Tournament(std::size_t count);
  void set(Id item, double value);
  [[nodiscard]] Id least() const { return winners_[1]; }

 private:
  std::vector<double> values_;
  std::vector<Id> winners_;
};

/// Opens, closes and swaps sites while that saves something. One pass over a closed site's clients
/// prices all its moves (Resende and Werneck 2007).
class LocalSearch {
 public:
  /// Each client lists its `length` nearest `candidates`, and all within its radius. `price` is
  /// roughly what one more centre is worth. No site is open yet.
  LocalSearch(const Network& network, std::span<const Id> candidates, std::size_t length,
              std::span<const Lanes> radii, double price);

  /// Goes through `order`, and opens each site that gets half of its load from unserved clients.
  void round(std::span<const Id> order);
  void open_only(std::span<const Id> sites);

  /// Ends at a local optimum with at most k sites, and with the true cost of every client.
  void descend();

  /// Forces each site open in turn, and keeps the local optimum that follows unless it is worse.
  /// It stops early once the cost is down to `enough`, or once kicks have long gained nothing that
  /// matters beside `eps`. Call `descend` before and after.
  void kick(std::span<const Id> sites, double enough, double eps);

  [[nodiscard]] double cost() const { return cost_; }
  [[nodiscard]] Plan plan() const;

 private:
  struct Move {
    Id opened = kNoId;
    Id closed = kNoId;
    double saving = -kInfinity;  ///< Less what rounding could have added.
  };

  [[nodiscard]] std::span<const Link> links(Id site) const {
    return std::span(links_).subspan(starts_[site], starts_[site + 1] - starts_[site]);
  }

  void link();
  void recount();
  void toggle(Id site, bool wake);
  void enqueue(Id site);
  void mark_stale(Id site);
  double loss(Id site);
  Id cheapest_to_close();
  Move best_move(Id site);
  void apply(const Move& move);
  bool drain();
  void meet_limit();
  bool lengthen_unserved_lists();

  const Network& network_;
  Lister lister_;
  std::size_t most_;
  std::span<const Lanes> radii_;
  double price_;
  std::vector<Tile> tiles_;
  std::vector<Service> services_;
  std::vector<std::size_t> starts_;
  std::vector<Link> links_;
  std::vector<Id> listed_;  ///< The sites with links.

  std::vector<std::uint8_t> is_open_;
  std::size_t open_count_ = 0;
  double cost_ = 0.0;
  std::vector<double> losses_;  ///< Negative where stale.
  std::vector<Id> stale_;
  Tournament least_loss_;

  std::deque<Id> queue_;
  std::vector<std::uint8_t> is_queued_;
  std::size_t work_ = 0;   ///< Links that were priced since a kick last gained.
  Id held_ = kNoId;        ///< May not be closed.
  std::vector<Id> trail_;  ///< The sites toggled since the last kick began.
  std::vector<Relief> reliefs_;
  std::vector<double> relief_sums_;
  std::vector<Id> in_reach_;
};

}  // namespace lowdist::facility
