#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "lowdist/k_center.h"
#include "neighbors/balls.h"

namespace lowdist::centers {

/// Throws Error unless `given`, an argument called `name`, lists distinct rows.
std::vector<Id> distinct_rows(std::span<const std::int64_t> given, std::size_t rows,
                              std::string_view name);

/// Constraints that some picks are known to meet, in the form that the solvers use.
///
/// Each required row is moved to a group of its own with a quota of exactly one. Without quotas,
/// the other rows are one group.
class Rules {
 public:
  /// Throws Error, in the caller's terms, if the constraints are malformed or cannot be met.
  Rules(const CenterConstraints& given, std::size_t rows, std::int64_t k);

  [[nodiscard]] std::size_t groups() const { return least.size(); }
  /// The groups before those of the required rows.
  [[nodiscard]] std::size_t open_groups() const { return groups() - required.size(); }
  [[nodiscard]] Id group(Id row) const { return group_of_.empty() ? 0 : group_of_[row]; }
  [[nodiscard]] neighbors::Among members(std::size_t group) const;

  std::size_t picks;  ///< At most; k, lowered to what the other constraints leave.
  std::size_t spare;  ///< The picks that no group's minimum claims.
  std::size_t min_size;
  std::size_t outliers;
  std::vector<Id> required;
  bool has_quotas;
  std::vector<std::size_t> least;
  std::vector<std::size_t> most;

 private:
  void split_groups(const CenterConstraints& given, std::size_t rows);

  std::vector<Id> group_of_;
  std::vector<Id> members_;
  std::vector<Id> starts_;
};

/// Counts picks by group, so that the minimums can still be met.
class Tally {
 public:
  explicit Tally(const Rules& rules, std::span<const Id> picks = {})
      : rules_(rules), counts_(rules.groups()), spare_(rules.spare) {
    for (const Id row : picks) add(rules.group(row));
  }

  [[nodiscard]] bool is_short(Id group) const { return counts_[group] < rules_.least[group]; }
  [[nodiscard]] bool has_surplus(Id group) const { return counts_[group] > rules_.least[group]; }
  [[nodiscard]] bool is_full(Id group) const { return counts_[group] == rules_.most[group]; }
  [[nodiscard]] bool can_add(Id group) const {
    return is_short(group) || (spare_ > 0 && !is_full(group));
  }

  void add(Id group) { spare_ -= ++counts_[group] > rules_.least[group] ? 1 : 0; }
  void remove(Id group) { spare_ += counts_[group]-- > rules_.least[group] ? 1 : 0; }

 private:
  const Rules& rules_;
  std::vector<std::size_t> counts_;
  std::size_t spare_;
};

}  // namespace lowdist::centers
