#include "centers/incidence.h"

#include <algorithm>
#include <cmath>

#include "core/random.h"

namespace lowdist::centers {
namespace {

constexpr std::size_t kSampledRows = 40000;
/// So that a small group is not missed.
constexpr std::size_t kSampledOfGroup = 256;
constexpr std::size_t kNeighbours = 16;
constexpr std::size_t kMostLinks = std::size_t{1} << 23;

float rounded_up(double value) {
  const auto rounded = static_cast<float>(value);
  return rounded < value ? std::nextafter(rounded, 2.0F) : rounded;
}

}  // namespace

Incidence::Incidence(Problem& problem, double best)
    : problem_(problem),
      unit_(best),
      linked_below_(best),
      room_(std::min(kMostLinks, problem.rows() + problem.options.run.memory / (8 * sizeof(Link)))),
      candidate_of_(problem.rows(), kNoId),
      target_of_(problem.rows(), kNoId) {
  Random random(problem.options.run.seed, 0);
  const double share =
      std::min(1.0, static_cast<double>(std::max(kSampledRows, 8 * problem.rules.picks)) /
                        static_cast<double>(problem.rows()));
  std::vector<Id> sample;
  for (std::size_t group = 0; group < problem.rules.groups(); ++group) {
    const Among members = problem.rules.members(group);
    const std::size_t count = members ? members->size() : problem.rows();
    const auto wanted = static_cast<std::size_t>(share * static_cast<double>(count));
    const std::size_t size =
        problem.rules.most[group] == 0 ? 0 : std::min(count, std::max(wanted, kSampledOfGroup));
    for (std::size_t index = 0; index < size; ++index) {
      const std::size_t place = random.stratified(index, size, count);
      sample.push_back(members ? (*members)[place] : static_cast<Id>(place));
    }
  }
  add_candidates(sample, best);
}

std::size_t Incidence::link(std::span<const Id> sites, std::size_t first, Lists& of_site,
                            std::span<const Id> others, Lists& of_other,
                            std::span<const Id> place_of, double best) {
  of_site.resize(sites.size());
  if (first == sites.size() || others.empty()) return 0;
  const double reach = just_below(best);
  problem_.balls.scan(
      sites.subspan(first), others, [&](std::size_t) { return reach; },
      [&](std::size_t slot, Id row, double key) {
        of_site[first + slot].push_back({rounded_up(limit(key)), place_of[row]});
      });
  const std::size_t before = links_;
  for (auto site = static_cast<Id>(first); site < sites.size(); ++site) {
    for (const Link& link : of_site[site]) of_other[link.other].push_back({link.key, site});
    links_ += of_site[site].size();
  }
  return links_ - before;
}

void Incidence::drop_links_from(double best) {
  if (best == linked_below_ || (best > 0.9 * linked_below_ && !is_full())) return;
  linked_below_ = best;
  const auto is_far = [far = limit(best)](const Link& link) { return link.key >= far; };
  for (auto& list : of_candidate_) std::erase_if(list, is_far);
  for (auto& list : of_target_) links_ -= std::erase_if(list, is_far);
}

void Incidence::add_candidates(std::span<const Id> rows, double best) {
  const std::size_t first = candidates_.size();
  for (const Id row : rows) {
    if (candidate_of_[row] != kNoId) continue;
    candidate_of_[row] = static_cast<Id>(candidates_.size());
    candidates_.push_back(row);
  }
  link(candidates_, first, of_candidate_, targets_, of_target_, target_of_, best);
}

void Incidence::add_targets(std::span<const Id> rows, double best, Budget& budget) {
  drop_links_from(best);
  // In batches, so that the links overshoot their room by little.
  const std::size_t batch = std::max<std::size_t>(room_ / candidates_.size(), 64);
  const std::size_t before = targets_.size();
  std::size_t made = 0;
  for (std::size_t begin = 0; begin < rows.size() && !is_full(); begin += batch) {
    const std::size_t first = targets_.size();
    for (const Id row : rows.subspan(begin, std::min(batch, rows.size() - begin))) {
      target_of_[row] = static_cast<Id>(targets_.size());
      targets_.push_back(row);
    }
    made += link(targets_, first, of_target_, candidates_, of_candidate_, candidate_of_, best);
  }
  budget.spend_on_pass((targets_.size() - before) * candidates_.size(), made);

  // The sample has few rows where the data are sparse.
  std::vector<Id> lonely;
  for (std::size_t target = before;
       target < targets_.size() && candidates_.size() < problem_.rows(); ++target) {
    if (of_target_[target].size() < kNeighbours) lonely.push_back(targets_[target]);
  }
  if (lonely.empty()) return;
  std::vector<Id> neighbours;
  for (const auto& list : problem_.balls.nearest_rows(lonely, {kNeighbours, best})) {
    for (const NearRow& near : list) neighbours.push_back(near.row);
  }
  budget.spend_on_pass(lonely.size() * problem_.rows() + neighbours.size() * targets_.size(), 0);
  add_candidates(neighbours, best);
}

}  // namespace lowdist::centers
