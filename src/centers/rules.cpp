#include "centers/rules.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include "core/fail.h"

namespace lowdist {
namespace {

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void check_k(std::int64_t k, std::size_t rows) {
  if (k < 1) fail("k must be at least 1, but it is {}. X has {}", k, counted(rows, "row"));
}

void check_sharing(std::span<const std::int64_t> sizes, std::int64_t k) {
  const std::int64_t rows = std::reduce(sizes.begin(), sizes.end());
  if (rows <= 0) fail("quotas need groups: one label for each row");
  check_k(k, rows);
}

void check_quota(const std::string& name, Quota quota, std::int64_t size, std::int64_t required) {
  if (quota.least < 0 || quota.most < 0) {
    fail("group \"{}\": a quota cannot be negative, but it is {}", name,
         std::min(quota.least, quota.most));
  }
  if (quota.least > quota.most) {
    fail("group \"{}\": its minimum {} exceeds its maximum {}. Change one of them", name,
         quota.least, quota.most);
  }
  if (quota.least > size) {
    fail("group \"{}\" has {} but needs at least {}. Lower its minimum to {}", name,
         size == 0 ? "no rows" : counted(size, "row"), counted(quota.least, "pick"), size);
  }
  if (required > quota.most) {
    fail("group \"{}\" has {}, but its maximum is {}. Raise that to {}", name,
         counted(required, "required row"), quota.most, required);
  }
}

}  // namespace

std::vector<std::int64_t> Groups::sizes() const {
  std::vector<std::int64_t> sizes(names.size());
  for (std::size_t row = 0; row < of_row.size(); ++row) {
    const auto group = static_cast<std::size_t>(of_row[row]);
    if (group >= sizes.size()) {
      fail("groups, row {}: group {} is not one of the {} named", row, of_row[row], sizes.size());
    }
    ++sizes[group];
  }
  return sizes;
}

std::vector<Quota> proportional_quotas(std::span<const std::int64_t> sizes, std::int64_t k) {
  check_sharing(sizes, k);
  std::vector<Quota> quotas(sizes.size(), {0, 0});
  // The strongest claim comes first, and then the earlier group.
  std::priority_queue<std::pair<double, std::int64_t>> claims;
  for (std::size_t group = 0; group < sizes.size(); ++group) {
    if (sizes[group] > 0) claims.emplace(kInfinity, -static_cast<std::int64_t>(group));
  }
  if (std::cmp_greater(claims.size(), k)) {
    fail("proportional quotas give each of the {0} groups a pick, but k is {1}. Raise k to {0}",
         claims.size(), k);
  }
  for (; k > 0 && !claims.empty(); --k) {
    const std::int64_t group = -claims.top().second;
    claims.pop();
    const std::int64_t count = quotas[group].most = ++quotas[group].least;
    const auto size = static_cast<double>(sizes[group]);
    if (count < sizes[group])
      claims.emplace(size * size / static_cast<double>(count * (count + 1)), -group);
  }
  return quotas;
}

std::vector<Quota> equal_quotas(std::span<const std::string> names,
                                std::span<const std::int64_t> sizes, std::int64_t k) {
  check_sharing(sizes, k);
  if (names.size() != sizes.size())
    fail("there are {} names for {} groups", names.size(), sizes.size());
  const auto count = std::ranges::count_if(sizes, [](std::int64_t size) { return size > 0; });
  std::vector<Quota> quotas(sizes.size(), {0, 0});
  for (std::size_t group = 0; group < sizes.size(); ++group) {
    if (sizes[group] == 0) continue;
    if (sizes[group] < k / count) {
      const std::int64_t smallest =
          std::ranges::min(sizes, {}, [&](auto size) { return size > 0 ? size : k; });
      fail(
          "equal quotas need {} from each group, but group \"{}\" has {}. Lower k to {}, or give "
          "each group's quota",
          counted(k / count, "pick"), names[group], counted(sizes[group], "row"), smallest * count);
    }
    quotas[group] = {k / count, k / count + (k % count == 0 ? 0 : 1)};
  }
  return quotas;
}

namespace centers {

std::vector<Id> distinct_rows(std::span<const std::int64_t> given, std::size_t rows,
                              std::string_view name) {
  for (const std::int64_t row : given) {
    if (row < 0 || std::cmp_greater_equal(row, rows)) {
      fail("{} has row {}, but the rows of X are 0 to {}", name, row, rows - 1);
    }
  }
  std::vector<Id> sorted(given.begin(), given.end());
  std::ranges::sort(sorted);
  const auto repeat = std::ranges::adjacent_find(sorted);
  if (repeat != sorted.end()) fail("{} has row {} twice", name, *repeat);
  return {given.begin(), given.end()};
}

Rules::Rules(const CenterConstraints& given, std::size_t rows, std::int64_t k)
    : min_size(std::max<std::int64_t>(given.min_size, 1)),
      outliers(given.outliers),
      required(distinct_rows(given.required, rows, "required")),
      has_quotas(!given.quotas.empty()) {
  check_k(k, rows);
  if (given.min_size < 0) fail("min_size must be 0 or more, but it is {}", given.min_size);
  if (outliers >= rows) {
    fail("outliers must be from 0 to {}, since X has {}, but it is {}", rows - 1,
         counted(rows, "row"), given.outliers);
  }
  if (given.groups.of_row.size() != rows && (has_quotas || !given.groups.of_row.empty())) {
    if (given.groups.of_row.empty()) fail("quotas need groups: one label for each row");
    fail("groups has {}, but X has {}", counted(given.groups.of_row.size(), "label"),
         counted(rows, "row"));
  }
  split_groups(given, rows);

  const std::size_t needed = std::reduce(least.begin(), least.end());
  const std::size_t allowed = std::reduce(most.begin(), most.end());
  if (std::cmp_greater(needed, k)) {
    const auto* what = !has_quotas        ? "required rows"
                       : required.empty() ? "minimums"
                                          : "minimums and required rows";
    fail("the {0} need {1} picks, but k is {2}. Raise k to {1}", what, needed, k);
  }
  if (allowed == 0) fail("the quotas allow no pick. Raise the maximum of a group that has rows");
  const std::size_t fewest = std::max<std::size_t>(needed, 1);
  if (min_size > rows / fewest) {
    fail(
        "{} with min_size {} would need {} rows, but X has {}. The largest min_size is {}; at this "
        "one, at most {} picks fit",
        counted(fewest, "pick"), min_size,
        static_cast<double>(fewest) * static_cast<double>(min_size), rows, rows / fewest,
        rows / min_size);
  }
  picks = std::min({static_cast<std::size_t>(k), allowed, rows / min_size});
  spare = picks - needed;
  for (std::size_t group = 0; group < groups(); ++group) {
    most[group] = std::min(most[group], least[group] + spare);
  }
}

void Rules::split_groups(const CenterConstraints& given, std::size_t rows) {
  std::vector<std::int64_t> sizes = given.groups.sizes();
  if (has_quotas && given.quotas.size() != sizes.size()) {
    fail("there are {} for {}", counted(given.quotas.size(), "quota"),
         counted(sizes.size(), "group"));
  }
  if (has_quotas) {
    group_of_.assign(given.groups.of_row.begin(), given.groups.of_row.end());
  } else {
    sizes = {static_cast<std::int64_t>(rows)};
    group_of_.resize(required.empty() ? 0 : rows);
  }
  std::vector<std::int64_t> taken(sizes.size());
  for (const Id row : required) ++taken[group_of_[row]];
  starts_ = {0};
  for (std::size_t group = 0; group < sizes.size(); ++group) {
    const Quota quota = has_quotas ? given.quotas[group] : Quota{};
    if (has_quotas) check_quota(given.groups.names[group], quota, sizes[group], taken[group]);
    least.push_back(std::max<std::int64_t>(quota.least - taken[group], 0));
    most.push_back(std::min(quota.most, sizes[group]) - taken[group]);
    starts_.push_back(static_cast<Id>(starts_.back() + sizes[group] - taken[group]));
  }
  for (const Id row : required) {
    group_of_[row] = static_cast<Id>(groups());
    least.push_back(1);
    most.push_back(1);
    starts_.push_back(starts_.back() + 1);
  }
  members_.resize(group_of_.size());
  std::vector<Id> next = starts_;
  for (Id row = 0; row < group_of_.size(); ++row) members_[next[group_of_[row]]++] = row;
}

neighbors::Among Rules::members(std::size_t group) const {
  if (group_of_.empty()) return std::nullopt;
  return std::span(members_).subspan(starts_[group], starts_[group + 1] - starts_[group]);
}

}  // namespace centers
}  // namespace lowdist
