#include "transport/simplex.h"

#include <algorithm>
#include <cmath>

namespace lowdist::transport {
namespace {

constexpr std::uint64_t kPivotsPerPoll = 32;

}  // namespace

Simplex::Simplex(std::span<const Mass> supplies, std::span<const double> potentials)
    : basis_(supplies),
      potentials_(supplies.size() + 1),
      anchors_(potentials.begin(), potentials.end()) {}

void Simplex::add_arc(Id tail, Id head, double cost) {
  arcs_.push_back({tail, head, 0});
  costs_.push_back(cost);
}

bool Simplex::add_violated_arc(Id tail, Id head, double cost) {
  const double quanta = std::min(cost / quantum_, 0x1p62);
  if (slack({tail, head, static_cast<std::int64_t>(quanta)}) >= 0) return false;
  add_arc(tail, head, cost);
  return true;
}

void Simplex::press(double step) {
  for (Id node = 0; node < basis_.root(); ++node) {
    if (basis_.is_anchored(node)) anchors_[node] += basis_[node].flow < 0 ? -step : step;
  }
}

/// Chooses the finest quantum at which no slack can overflow, and derives the potentials.
void Simplex::round_costs() {
  const Id root = basis_.root();
  // A path in the tree starts with an anchor, and has at most two arcs with any one tail.
  std::vector<double> dearest(root);
  for (std::size_t arc = 0; arc < arcs_.size(); ++arc) {
    dearest[arcs_[arc].tail] = std::max(dearest[arcs_[arc].tail], costs_[arc]);
  }
  double farthest = 0.0;
  double path = 0.0;
  for (Id node = 0; node < root; ++node) {
    if (basis_.is_anchored(node)) farthest = std::max(farthest, std::abs(anchors_[node]));
    path += 2.0 * dearest[node];
  }
  // It never shrinks, or the costs could change for ever.
  if (farthest + path > quantum_ * 0x1p61) {
    quantum_ = std::ldexp(1.0, std::ilogb(farthest + path) - 60);
  }

  const double scale = 1.0 / quantum_;
  for (std::size_t arc = 0; arc < arcs_.size(); ++arc) {
    arcs_[arc].cost = static_cast<std::int64_t>(costs_[arc] * scale);
  }
  for (Id node = basis_.next(root); node != root; node = basis_.next(node)) {
    const std::int64_t rise = basis_.is_anchored(node)
                                  ? static_cast<std::int64_t>(anchors_[node] * scale)
                                  : arcs_[basis_.arc(node)].cost * (basis_[node].flow < 0 ? -1 : 1);
    potentials_[node] = potentials_[basis_[node].parent] + static_cast<std::uint64_t>(rise);
  }
}

/// Returns whether any slack is below `allowed`. Pivots shift potentials by about as much as arcs
/// are violated, so those with far more slack than that will stay satisfied for a while.
bool Simplex::choose_candidates(std::int64_t allowed) {
  std::size_t count = 0;
  const std::int64_t margin = margin_;
  for (std::size_t arc = 0; arc < arcs_.size(); ++arc) {
    candidate_ids_[count] = static_cast<Id>(arc);
    count += static_cast<std::size_t>(slack(arcs_[arc]) <= margin) & (is_basic_[arc] ^ 1U);
  }
  candidate_count_ = count;
  if (candidates_.size() < count) candidates_.resize(count);
  double violation = 0.0;
  std::size_t violated = 0;
  for (std::size_t place = 0; place < count; ++place) {
    candidates_[place] = arcs_[candidate_ids_[place]];
    const std::int64_t spare = slack(candidates_[place]);
    violation -= static_cast<double>(spare < allowed ? spare : 0);
    violated += spare < allowed ? 1 : 0;
  }
  if (violated == 0) return false;
  const double mean = violation / static_cast<double>(violated);
  margin_ = static_cast<std::int64_t>(std::min(2.0 * mean, 0x1p62));
  return true;
}

bool Simplex::optimize(double tolerance, std::uint64_t& pivots_left, Executor& executor) {
  round_costs();
  is_basic_.resize(arcs_.size());
  candidate_ids_.resize(arcs_.size());
  const auto allowed = -static_cast<std::int64_t>(std::min(tolerance / quantum_, 0x1p62));
  while (choose_candidates(allowed)) {
    // The candidates go stale, so they get about twice the work that choosing them took.
    for (std::size_t seen = 0; seen < 2 * arcs_.size(); seen += candidate_count_) {
      if (pivots_left == 0) return false;
      if (!sweep(allowed, pivots_left, executor)) break;
    }
  }
  return true;
}

void Simplex::route(double step, Executor& executor) {
  for (auto unlimited = ~std::uint64_t{0}; !is_routed(); step *= 4.0) {
    step = std::max(step, 4.0 * quantum_);
    press(step);
    optimize(0.0, unlimited, executor);
  }
}

/// Pivots on the most violated arc of each block of candidates. Returns whether there was any.
bool Simplex::sweep(std::int64_t allowed, std::uint64_t& pivots_left, Executor& executor) {
  const std::size_t count = candidate_count_;
  const auto block = static_cast<std::size_t>(8.0 + 0.5 * std::sqrt(count));
  const std::uint64_t before = pivots_left;
  for (std::size_t begin = 0; begin < count && pivots_left > 0; begin += block) {
    std::int64_t least = allowed;
    std::size_t entering = 0;
    for (std::size_t place = begin; place < std::min(begin + block, count); ++place) {
      const std::int64_t spare = slack(candidates_[place]);
      entering = spare < least ? place : entering;
      least = std::min(least, spare);
    }
    if (least == allowed) continue;
    if (pivots_left-- % kPivotsPerPoll == 0) executor.poll();
    pivot(entering);
  }
  return pivots_left != before;
}

/// The leaving arc takes the candidate's place.
void Simplex::pivot(std::size_t candidate) {
  const Arc arc = candidates_[candidate];
  const Id entering = candidate_ids_[candidate];
  const auto [leaving, top] = basis_.exchange(entering, arc.tail, arc.head);
  const std::int64_t shift = top == arc.tail ? slack(arc) : -slack(arc);
  basis_.shift_subtree(top, static_cast<std::uint64_t>(shift), potentials_.data());
  is_basic_[entering] = 1;
  if (leaving == kNoId) return;
  is_basic_[leaving] = 0;
  candidates_[candidate] = arcs_[leaving];
  candidate_ids_[candidate] = leaving;
}

bool Simplex::is_routed() const {
  for (Id node = 0; node < basis_.root(); ++node) {
    if (unrouted(node) != 0) return false;
  }
  return true;
}

std::vector<Flow> Simplex::flows() const {
  std::vector<Flow> flows;
  flows.reserve(basis_.root());
  for (Id node = 0; node < basis_.root(); ++node) {
    if (basis_.is_anchored(node) || basis_[node].flow == 0) continue;
    const Id arc = basis_.arc(node);
    flows.push_back({arcs_[arc].tail, arcs_[arc].head, std::abs(basis_[node].flow), costs_[arc]});
  }
  return flows;
}

}  // namespace lowdist::transport
