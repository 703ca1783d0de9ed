#include "centers/swap_search.h"

#include <algorithm>
#include <functional>

#include "core/shuffle.h"

namespace lowdist::centers {
namespace {

constexpr std::size_t kCandidatesPerStep = 64;
constexpr std::size_t kMeasuredAtOnce = 16;

}  // namespace

SwapSearch::SwapSearch(Problem& problem, const Incidence& incidence, SizeKeys& size_keys,
                       std::vector<Id> picks)
    : rules_(problem.rules),
      incidence_(incidence),
      size_keys_(size_keys),
      random_(problem.options.run.seed, 1),
      picks_(std::move(picks)),
      is_pick_(problem.rows()),
      tally_(rules_, picks_),
      losses_(rules_.picks),
      reliefs_(rules_.picks),
      ages_(rules_.picks) {
  for (const Id row : picks_) is_pick_[row] = true;
}

template <class Function>
void SwapSearch::for_targets(Id row, const Function& function) const {
  const double limit = incidence_.limit(goal_);
  for (const Incidence::Link& link : incidence_.targets_near(incidence_.candidate_of(row))) {
    if (link.key < limit) function(link.other);
  }
}

void SwapSearch::cover(Id place) {
  for_targets(picks_[place], [&](Id index) {
    Target& target = targets_[index];
    if (target.covers == 1) losses_[target.places] -= target.weight;
    target.places ^= place;
    if (target.covers++ > 0) return;
    losses_[place] += target.weight;
    targets_[uncovered_[target.position] = uncovered_.back()].position = target.position;
    uncovered_.pop_back();
  });
}

void SwapSearch::uncover(Id place) {
  losses_[place] = 0;
  for_targets(picks_[place], [&](Id index) {
    Target& target = targets_[index];
    target.places ^= place;
    if (--target.covers == 1) losses_[target.places] += target.weight;
    if (target.covers > 0) return;
    target.position = static_cast<Id>(uncovered_.size());
    uncovered_.push_back(index);
  });
}

void SwapSearch::aim(double goal, double best, const std::vector<bool>& is_exempt) {
  goal_ = goal;
  best_ = best;
  targets_.resize(incidence_.targets().size());
  uncovered_.clear();
  for (Id index = 0; index < targets_.size(); ++index) {
    // An exempt target counts as covered twice more than it is.
    targets_[index] = {targets_[index].weight, is_exempt[index] ? 2U : 0U, 0,
                       static_cast<Id>(uncovered_.size())};
    if (!is_exempt[index]) uncovered_.push_back(index);
  }
  std::ranges::fill(losses_, 0);
  for (Id place = 0; place < picks_.size(); ++place) cover(place);
}

void SwapSearch::replace(Id place, Id row) {
  is_pick_[picks_[place]] = false;
  if (row != kNoId) {
    is_pick_[picks_[place] = row] = true;
    return;
  }
  tally_.remove(rules_.group(picks_[place]));
  picks_[place] = picks_.back();
  picks_.pop_back();
}

bool SwapSearch::is_cheaper(Id place, Id than) const {
  if (than == kNoId) return true;
  const auto price = [&](Id of) { return std::pair(losses_[of] - reliefs_[of], ages_[of]); };
  return price(place) < price(than);
}

void SwapSearch::find_cheapest() {
  cheapest_of_group_.assign(rules_.groups(), kNoId);
  cheapest_spare_ = kNoId;
  for (Id place = 0; place < picks_.size(); ++place) {
    if (is_frozen(picks_[place])) continue;
    const Id group = rules_.group(picks_[place]);
    if (is_cheaper(place, cheapest_of_group_[group])) cheapest_of_group_[group] = place;
    if (tally_.has_surplus(group) && is_cheaper(place, cheapest_spare_)) cheapest_spare_ = place;
  }
}

std::vector<Id> SwapSearch::sample_candidates(Id target) {
  const std::span<const Incidence::Link> links = incidence_.candidates_near(target);
  const std::size_t tries = std::min(links.size(), 4 * kCandidatesPerStep);
  const double limit = incidence_.limit(goal_);
  std::vector<Id> rows;
  for (std::size_t index = 0; index < tries; ++index) {
    const Incidence::Link& link =
        links[tries == links.size() ? index : random_.stratified(index, tries, links.size())];
    const Id row = incidence_.candidates()[link.other];
    if (link.key < limit && size_keys_[row] < goal_ && !is_frozen(row)) rows.push_back(row);
  }
  keep_random(rows, kCandidatesPerStep, random_);
  return rows;
}

SwapSearch::Move SwapSearch::best_move(Id row) {
  std::int64_t gain = 0;
  relieved_.clear();
  for_targets(row, [&](Id index) {
    const Target& target = targets_[index];
    gain += target.covers == 0 ? target.weight : 0;
    if (target.covers != 1) return;
    if (reliefs_[target.places] == 0) relieved_.push_back(target.places);
    reliefs_[target.places] += target.weight;
  });
  const Id group = rules_.group(row);
  const bool may_grow = !tally_.is_full(group);
  Id out = cheapest_of_group_[group];
  if (may_grow && cheapest_spare_ != kNoId && is_cheaper(cheapest_spare_, out))
    out = cheapest_spare_;
  for (const Id place : relieved_) {
    const Id other = rules_.group(picks_[place]);
    const bool permitted = other == group || (may_grow && tally_.has_surplus(other));
    if (permitted && !is_frozen(picks_[place]) && is_cheaper(place, out)) out = place;
  }
  const std::int64_t loss = out == kNoId ? 0 : losses_[out] - reliefs_[out];
  for (const Id place : relieved_) reliefs_[place] = 0;
  // A further pick is the last resort, since each needs rows of its own.
  if ((out == kNoId || loss > 0) && tally_.can_add(group))
    return {gain, row, static_cast<Id>(picks_.size())};
  return {gain - loss, row, out};
}

void SwapSearch::make(const Move& move) {
  if (move.place == picks_.size()) {
    picks_.push_back(move.row);
  } else {
    uncover(move.place);
    last_out_ = std::exchange(picks_[move.place], move.row);
    is_pick_[last_out_] = false;
    tally_.remove(rules_.group(last_out_));
  }
  is_pick_[last_in_ = move.row] = true;
  tally_.add(rules_.group(move.row));
  ages_[move.place] = ++clock_;
  cover(move.place);
}

void SwapSearch::step(Budget& budget) {
  budget.spend(1.0);
  find_cheapest();
  std::vector<Move> moves;
  for (const Id row : sample_candidates(uncovered_[random_.below(uncovered_.size())])) {
    if (const Move move = best_move(row); move.place != kNoId) moves.push_back(move);
  }
  std::ranges::stable_sort(moves, std::greater(), &Move::gain);
  last_in_ = last_out_ = kNoId;
  for (std::size_t rank = 0; rank < moves.size(); ++rank) {
    if (!size_keys_.is_known(moves[rank].row)) {
      std::vector<Id> rows;
      for (const Move& move :
           std::span(moves).subspan(rank, std::min(kMeasuredAtOnce, moves.size() - rank)))
        rows.push_back(move.row);
      size_keys_.measure(std::move(rows), best_, budget);
    }
    if (size_keys_[moves[rank].row] >= goal_) continue;
    make(moves[rank]);
    break;
  }
  for (const Id index : uncovered_) ++targets_[index].weight;
}

}  // namespace lowdist::centers
