#include <algorithm>
#include <atomic>
#include <functional>
#include <numeric>

#include "centers/ruler.h"
#include "lowdist/k_center.h"

namespace lowdist {
namespace {

using verification::Ruler;

/// The quotas of a result, with one unlimited group if it has none.
class Limits {
 public:
  Limits(const KCenter& result, std::size_t rows) : given_(result.constraints) {
    if (given_.quotas.empty()) return;
    const auto is_named = [&](std::int32_t group) {
      return static_cast<std::size_t>(group) < given_.quotas.size();
    };
    if (given_.groups.of_row.size() != rows || given_.groups.names.size() != given_.quotas.size() ||
        !std::ranges::all_of(given_.groups.of_row, is_named)) {
      fail("the groups do not fit the {} rows and the {} quotas", rows, given_.quotas.size());
    }
  }

  [[nodiscard]] std::size_t groups() const {
    return std::max<std::size_t>(given_.quotas.size(), 1);
  }
  [[nodiscard]] std::size_t group(std::size_t row) const {
    return given_.quotas.empty() ? 0 : given_.groups.of_row[row];
  }
  [[nodiscard]] Quota quota(std::size_t group) const {
    return given_.quotas.empty() ? Quota{} : given_.quotas[group];
  }

 private:
  const CenterConstraints& given_;
};

void check_picks(const KCenter& result, const Limits& limits, std::size_t rows) {
  if (result.rows.empty() || std::ssize(result.rows) > result.k)
    fail("there are {} picks, but k is {}", result.rows.size(), result.k);
  const std::vector<bool> is_pick = verification::check_rows(result.rows, rows, "picks");
  verification::check_rows(result.constraints.required, rows, "required rows");
  for (const std::int64_t row : result.constraints.required) {
    if (!is_pick[row]) fail("row {} is required, but it is not picked", row);
  }
  std::vector<std::int64_t> counts(limits.groups());
  for (const std::int64_t row : result.rows) ++counts[limits.group(row)];
  for (std::size_t group = 0; group < counts.size(); ++group) {
    const Quota quota = limits.quota(group);
    if (counts[group] >= quota.least && counts[group] <= quota.most) continue;
    fail("group \"{}\" has {} picks, but its {} is {}", result.constraints.groups.names[group],
         counts[group], counts[group] < quota.least ? "minimum" : "maximum",
         counts[group] < quota.least ? quota.least : quota.most);
  }
}

void check_sizes(const KCenter& result, std::size_t rows) {
  if (result.labels.size() != rows || result.distances.size() != rows) {
    fail("there are {} labels and {} distances, but X has {} rows", result.labels.size(),
         result.distances.size(), rows);
  }
  std::vector<std::int64_t> sizes(result.rows.size() + 1);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::int64_t label = result.labels[row];
    if (label < -1 || label >= std::ssize(result.rows))
      fail("row {} has label {}, which is no pick's", row, label);
    ++sizes[label + 1];
  }
  if (sizes[0] > result.constraints.outliers)
    fail("{} rows are left out, but only {} may be", sizes[0], result.constraints.outliers);
  for (std::size_t place = 0; place < result.rows.size(); ++place) {
    if (sizes[place + 1] >= result.constraints.min_size) continue;
    fail("the pick at row {} has {} rows, but min_size is {}", result.rows[place], sizes[place + 1],
         result.constraints.min_size);
  }
}

void check_cost(const KCenter& result, const Ruler& ruler) {
  ruler.executor().for_each(ruler.rows(), 1024, [&](std::size_t row) {
    const std::int64_t label = result.labels[row];
    double distance = label < 0 ? kInfinity : ruler(row, result.rows[label]);
    for (std::size_t place = 0; label < 0 && place < result.rows.size(); ++place) {
      distance = std::min(distance, ruler(row, result.rows[place]));
    }
    if (!ruler.tolerance().equal(result.distances[row], distance)) {
      fail("row {} is {} from its pick, not {}", row, distance, result.distances[row]);
    }
  });
  double radius = 0.0;
  for (std::size_t row = 0; row < ruler.rows(); ++row)
    radius = std::max(radius, result.labels[row] < 0 ? 0.0 : result.distances[row]);
  if (radius != result.cost) fail("the radius is {}, not the cost {}", radius, result.cost);
}

/// Finds the most that permitted picks could be worth: their loads, less one if they are confined.
class WitnessCheck {
 public:
  WitnessCheck(const KCenter& result, const Limits& limits, Ruler& ruler)
      : result_(result),
        witness_(result.witness),
        limits_(limits),
        ruler_(ruler),
        min_size_(std::max<std::int64_t>(result.constraints.min_size, 1)),
        worth_(ruler.rows()),
        is_examined_(ruler.rows(), min_size_ == 1 && witness_.districts.empty()),
        choices_(limits.groups()) {
    check_shape();
    const std::vector<Id> sites(witness_.rows.begin(), witness_.rows.end());
    ruler.scan(sites, result.lower_bound, [&](std::size_t slot, Id row) {
      std::atomic_ref(worth_[row]).fetch_add(witness_.weights[slot], std::memory_order_relaxed);
      return true;
    });
    const auto& required = result.constraints.required;
    const std::vector<bool> is_required =
        verification::check_rows(required, ruler.rows(), "required rows");
    for (Id row = 0; row < ruler.rows(); ++row) {
      if (!is_required[row]) choices_[limits.group(row)].push_back(row);
    }
    examine({required.begin(), required.end()});
  }

  void run() {
    // A row's worth only falls when it is examined, so few need to be.
    for (std::size_t batch = 64;; batch *= 2) {
      std::vector<Id> picks;
      if (!pick_worthiest(picks)) return;
      std::vector<bool> is_doubted(choices_.size());
      std::int64_t worth = 0;
      for (const Id row : picks) {
        worth += worth_[row];
        if (!is_examined_[row]) is_doubted[limits_.group(row)] = true;
      }
      if (worth < needed_worth()) return;
      std::vector<Id> doubts;
      for (std::size_t group = 0; group < choices_.size(); ++group) {
        const std::size_t enough = doubts.size() + (is_doubted[group] ? batch : 0);
        for (auto row = choices_[group].begin();
             row != choices_[group].end() && doubts.size() < enough; ++row) {
          if (!is_examined_[*row]) doubts.push_back(*row);
        }
      }
      if (doubts.empty()) {
        fail("the witness does not prove the bound {}: picks can be worth {}, and need only {}",
             result_.lower_bound, worth, needed_worth());
      }
      examine(std::move(doubts));
    }
  }

 private:
  static constexpr std::int64_t kBarred = -2;
  /// Keeps every sum in range.
  static constexpr std::int64_t kMostWeight = std::int64_t{1} << 34;

  void check_shape() const {
    verification::check_rows(witness_.rows, ruler_.rows(), "witness rows");
    const auto is_weight = [](std::int64_t weight) { return weight >= 0 && weight <= kMostWeight; };
    if (witness_.weights.size() != witness_.rows.size() ||
        !std::ranges::all_of(witness_.weights, is_weight)) {
      fail("the witness needs a weight from 0 to {} for each of its rows", kMostWeight);
    }
    const auto is_district = [&](std::int64_t district) {
      return district >= -1 && std::cmp_less(district, ruler_.rows());
    };
    if (!witness_.districts.empty() && (witness_.districts.size() != ruler_.rows() ||
                                        !std::ranges::all_of(witness_.districts, is_district))) {
      fail("the witness needs a district, or -1, for each row");
    }
  }

  [[nodiscard]] std::int64_t needed_worth() const {
    std::vector<std::int64_t> weights = witness_.weights;
    std::ranges::sort(weights);
    weights.resize(weights.size() -
                   std::min<std::size_t>(weights.size(), result_.constraints.outliers));
    std::int64_t needed = std::reduce(weights.begin(), weights.end());
    std::vector<std::int64_t> sizes(witness_.districts.size() + 1);
    for (const std::int64_t district : witness_.districts) ++sizes[district + 1];
    for (std::size_t district = 1; district < sizes.size(); ++district)
      needed -= sizes[district] / min_size_;
    return needed;
  }

  /// Bars the rows with too few rows around them, and charges those that are confined.
  void examine(std::vector<Id> rows) {
    std::erase_if(rows, [&](Id row) { return is_examined_[row]; });
    const auto district = [&](Id row) {
      return witness_.districts.empty() ? -1 : witness_.districts[row];
    };
    struct Finding {
      std::int64_t around;
      bool confined;
    };
    std::vector<Finding> findings;
    findings.reserve(rows.size());
    for (const Id row : rows) findings.push_back({0, district(row) >= 0});
    ruler_.scan(rows, result_.lower_bound, [&](std::size_t slot, Id row) {
      Finding& finding = findings[slot];
      finding.confined &= district(row) == district(rows[slot]);
      return ++finding.around < min_size_ || finding.confined;
    });
    for (std::size_t slot = 0; slot < rows.size(); ++slot) {
      is_examined_[rows[slot]] = true;
      worth_[rows[slot]] = findings[slot].around < min_size_
                               ? kBarred
                               : worth_[rows[slot]] - (findings[slot].confined ? 1 : 0);
    }
  }

  /// The required rows, each group's best for its minimum, and then the best that fit. Returns
  /// false if no picks are permitted at all.
  bool pick_worthiest(std::vector<Id>& picks) {
    const auto is_worthier = [&](Id first, Id second) {
      return std::pair(worth_[second], first) < std::pair(worth_[first], second);
    };
    std::vector<std::int64_t> taken(choices_.size());
    for (const std::int64_t row : result_.constraints.required) {
      picks.push_back(static_cast<Id>(row));
      ++taken[limits_.group(row)];
    }
    std::vector<Id> optional;
    for (std::size_t group = 0; group < choices_.size(); ++group) {
      std::ranges::sort(choices_[group], is_worthier);
      for (const Id row : choices_[group]) {
        if (taken[group] >= limits_.quota(group).least &&
            (taken[group] >= limits_.quota(group).most || worth_[row] <= 0))
          break;
        (taken[group]++ < limits_.quota(group).least ? picks : optional).push_back(row);
      }
    }
    if (std::ranges::any_of(picks, [&](Id row) { return worth_[row] == kBarred; })) return false;
    std::ranges::sort(optional, is_worthier);
    const std::int64_t most = std::min(result_.k, std::ssize(worth_) / min_size_);
    optional.resize(std::min<std::size_t>(optional.size(), most - std::ssize(picks)));
    picks.insert(picks.end(), optional.begin(), optional.end());
    return true;
  }

  const KCenter& result_;
  const RadiusWitness& witness_;
  const Limits& limits_;
  Ruler& ruler_;
  std::int64_t min_size_;
  std::vector<std::int64_t> worth_;
  std::vector<bool> is_examined_;
  std::vector<std::vector<Id>> choices_;  ///< Each group's rows but the required.
};

}  // namespace

void verify(const KCenter& result, PointsView points, const VerifyOptions& options) {
  Executor executor(options.run);
  Ruler ruler(points, result.metric, options, executor);
  const Limits limits(result, points.rows());
  executor.stage("checking the picks");
  check_picks(result, limits, points.rows());
  check_sizes(result, points.rows());
  check_cost(result, ruler);
  verification::check_ratio(result);
  executor.stage("checking the bound");
  if (result.lower_bound > 0.0) WitnessCheck(result, limits, ruler).run();
}

}  // namespace lowdist
