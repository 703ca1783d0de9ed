#include "centers/assignment.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <unordered_set>

#include "core/fail.h"

namespace lowdist::centers {

Assignment nearest_assignment(neighbors::Balls& balls, std::span<const Id> picks) {
  Assignment assignment(balls.rows());
  balls.executor().stage("assigning rows");
  balls.nearest_sites(picks, std::nullopt, assignment);
  for (Id place = 0; place < picks.size(); ++place) assignment[picks[place]].site = place;
  return assignment;
}

double radius_of(const Assignment& assignment, std::size_t outliers) {
  if (outliers == 0) return std::ranges::max(assignment, {}, &Nearest::key).key;
  std::vector<double> keys(assignment.size());
  std::ranges::transform(assignment, keys.begin(), &Nearest::key);
  const auto cut = keys.begin() + static_cast<std::ptrdiff_t>(outliers);
  std::nth_element(keys.begin(), cut, keys.end(), std::greater());
  return *cut;
}

NearestPicks labels_of(const Assignment& assignment, double radius, const neighbors::Balls& balls) {
  NearestPicks found{result_vector<std::int64_t>(assignment.size()),
                     result_vector<double>(assignment.size())};
  balls.executor().for_each(assignment.size(), kLightBlock, [&](std::size_t row) {
    found.labels[row] = assignment[row].key > radius ? -1 : std::int64_t{assignment[row].site};
    found.distances[row] = balls.space().distance(assignment[row].key);
  });
  return found;
}

/// Augmenting paths in the graph on the picks, where one points to another that holds a row within
/// its reach. The outliers are held by one more node, which can spare them all.
class Balancer::Flow {
 public:
  Flow(Balancer& owner, std::span<const Id> picks, Assignment& assignment, double key)
      : owner_(owner),
        picks_(picks),
        assignment_(assignment),
        min_size_(owner.problem_.rules.min_size),
        key_(key),
        sizes_(picks.size() + 1),
        depths_(picks.size() + 1, kNoId),
        cursors_(picks.size() + 1) {
    sizes_.back() = min_size_;
    for (Id row = 0; row < assignment.size(); ++row) ++sizes_[holder(row)];
    for (const Id pick : picks) lists_.push_back(&owner.lists_[pick]);
  }

  Balance run(double ceiling) {
    std::vector<Id> needy;
    for (Id place = 0; place < picks_.size(); ++place) {
      if (sizes_[place] < min_size_) needy.push_back(place);
    }
    std::vector<Id> unlisted = needy;
    std::erase_if(unlisted, [&](Id place) { return !lists_[place]->empty(); });
    owner_.extend(picks_, unlisted);
    // The loneliest goes first, since it is the likeliest to set the radius.
    std::ranges::stable_sort(needy, std::greater(),
                             [&](Id place) { return (*lists_[place])[min_size_ - 1].key; });

    Balance result{key_, {}};
    for (const Id place : needy) {
      while (sizes_[place] < min_size_) {
        owner_.problem_.executor().poll();
        if (explore(place)) {
          augment(place);
        } else if (const double relief = key_that_relieves(); !extend_below(relief, ceiling)) {
          if (relief > ceiling) return {std::nextafter(ceiling, kInfinity), reached_};
          result = {relief, reached_};
          widen(relief);
        }
      }
    }
    reclaim_own_rows();
    return result;
  }

 private:
  [[nodiscard]] Id holder(Id row) const {
    return assignment_[row].key > key_ ? static_cast<Id>(picks_.size()) : assignment_[row].site;
  }

  /// Outliers within the new key join their picks.
  void widen(double key) {
    for (Id row = 0; sizes_.back() > min_size_ && row < assignment_.size(); ++row) {
      if (assignment_[row].key <= key_ || assignment_[row].key > key) continue;
      --sizes_.back();
      ++sizes_[assignment_[row].site];
    }
    key_ = key;
  }

  /// Searches breadth first, to the first depth that has a row to spare. Returns whether one does.
  bool explore(Id start) {
    for (const Id place : reached_) depths_[place] = kNoId;
    reached_ = {start};
    depths_[start] = cursors_[start] = 0;
    Id spare_depth = kNoId;
    for (std::size_t head = 0; head < reached_.size() && depths_[reached_[head]] < spare_depth;
         ++head) {
      for (const NearRow& near : *lists_[reached_[head]]) {
        if (near.key > key_) break;
        const Id other = holder(near.row);
        if (depths_[other] != kNoId) continue;
        depths_[other] = depths_[reached_[head]] + 1;
        cursors_[other] = 0;
        reached_.push_back(other);
        if (sizes_[other] > min_size_) spare_depth = depths_[other];
      }
    }
    return spare_depth != kNoId;
  }

  /// The holder of the next row that a pick could take from one step deeper, or kNoId.
  Id next_donor(Id place) {
    if (place == picks_.size()) return kNoId;
    const std::vector<NearRow>& list = *lists_[place];
    for (Id& cursor = cursors_[place]; cursor < list.size() && list[cursor].key <= key_; ++cursor) {
      const Id other = holder(list[cursor].row);
      if (depths_[other] == depths_[place] + 1) return other;
    }
    return kNoId;
  }

  void augment(Id start) {
    for (std::vector<Id> path = {start}; !path.empty() && sizes_[start] < min_size_;) {
      const Id donor = next_donor(path.back());
      if (donor == kNoId) {
        depths_[path.back()] = kNoId;
        path.pop_back();
      } else if (sizes_[donor] <= min_size_) {
        path.push_back(donor);
      } else {
        for (const Id place : path) {
          const NearRow& taken = (*lists_[place])[cursors_[place]];
          assignment_[taken.row] = {taken.key, place};
        }
        --sizes_[donor];
        ++sizes_[start];
        path.resize(1);
      }
    }
  }

  /// The least key at which the reached picks' lists have enough rows between them.
  [[nodiscard]] double key_that_relieves() const {
    std::size_t lacking = 0;
    for (const Id place : reached_) lacking += min_size_ - sizes_[place];
    std::vector<NearRow> outside;
    for (const Id place : reached_) {
      const std::size_t enough = outside.size() + lacking;
      for (auto near = lists_[place]->begin();
           near != lists_[place]->end() && outside.size() < enough; ++near) {
        if (near->key > key_ && depths_[holder(near->row)] == kNoId) outside.push_back(*near);
      }
    }
    std::sort(outside.begin(), outside.end());
    std::unordered_set<Id> rows;
    for (const NearRow& near : outside) {
      if (rows.insert(near.row).second && rows.size() == lacking) return near.key;
    }
    return kInfinity;
  }

  /// Extends the reached picks' lists that may lack a row below `key`. Returns whether any did.
  bool extend_below(double key, double ceiling) {
    std::vector<Id> cut_short = reached_;
    std::erase_if(cut_short, [&](Id place) {
      const std::vector<NearRow>& list = *lists_[place];
      return list.size() == assignment_.size() ||
             (!list.empty() && (list.back().key >= key || list.back().key > ceiling));
    });
    owner_.extend(picks_, cut_short);
    return !cut_short.empty();
  }

  /// Gives each pick its own row back, if another of its rows can go the other way.
  void reclaim_own_rows() {
    std::vector<Id> lost;
    for (Id place = 0; place < picks_.size(); ++place) {
      if (assignment_[picks_[place]].site != place) lost.push_back(place);
    }
    if (lost.empty()) return;
    std::vector<bool> is_pick(assignment_.size());
    for (const Id pick : picks_) is_pick[pick] = true;
    for (Id row = 0; row < assignment_.size(); ++row) {
      const Id place = holder(row);
      if (place == picks_.size() || is_pick[row]) continue;
      const Id taker = assignment_[picks_[place]].site;
      if (taker == place) continue;
      const double key = owner_.problem_.balls.key(row, picks_[taker]);
      if (key > key_) continue;
      assignment_[row] = {key, taker};
      assignment_[picks_[place]] = {0.0, place};
    }
  }

  Balancer& owner_;
  std::span<const Id> picks_;
  Assignment& assignment_;
  std::size_t min_size_;
  double key_;
  std::vector<const std::vector<NearRow>*> lists_;
  std::vector<std::size_t> sizes_;
  std::vector<Id> depths_;
  std::vector<Id> cursors_;
  std::vector<Id> reached_;
};

void Balancer::extend(std::span<const Id> picks, std::span<const Id> places) {
  if (places.empty()) return;
  // One pass serves the shortest lists. The others may never need theirs.
  std::size_t shortest = problem_.rows();
  for (const Id place : places) shortest = std::min(shortest, lists_[picks[place]].size());
  const std::size_t count =
      std::min(std::max(3 * shortest, 2 * problem_.rules.min_size), problem_.rows());
  std::vector<Id> sites;
  for (const Id place : places) {
    if (lists_[picks[place]].size() < count) sites.push_back(picks[place]);
  }

  const std::size_t room =
      4 * problem_.rows() + problem_.options.run.memory / (2 * sizeof(NearRow));
  if (listed_ + sites.size() * count > room) {
    const std::unordered_set<Id> current(picks.begin(), picks.end());
    std::erase_if(lists_, [&](const auto& entry) { return !current.contains(entry.first); });
    listed_ = 0;
    for (const Id pick : picks) listed_ += lists_[pick].size();
  }
  if (listed_ + sites.size() * count > room) {
    fail(
        "giving each of {} picks min_size {} rows needs over {} bytes here. Raise memory, or lower "
        "min_size or k",
        picks.size(), problem_.rules.min_size, problem_.options.run.memory);
  }
  auto found = problem_.balls.nearest_rows(sites, {count});
  for (std::size_t index = 0; index < sites.size(); ++index) {
    listed_ += count - lists_[sites[index]].size();
    lists_[sites[index]] = std::move(found[index]);
  }
}

Balance Balancer::balance(std::span<const Id> picks, Assignment& assignment, double ceiling) {
  const double key = radius_of(assignment, problem_.rules.outliers);
  if (problem_.rules.min_size == 1 || key > ceiling) return {key, {}};
  return Flow(*this, picks, assignment, key).run(ceiling);
}

double Balancer::radius(std::span<const Id> picks, double ceiling) {
  Assignment assignment = nearest_assignment(problem_.balls, picks);
  return balance(picks, assignment, ceiling).key;
}

}  // namespace lowdist::centers
