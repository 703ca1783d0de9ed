// Two good plans differ in separate regions, and each region can follow either one.
#include <algorithm>

#include "core/union_find.h"
#include "facility/local_search.h"

namespace lowdist::facility {
namespace {

/// What following the other plan in a region would change.
struct Region {
  double saving = 0.0;
  int extra_sites = 0;
  bool follows_other = false;
};

/// With a limit on the centres, a region that needs one more is paired with one that spares one.
void choose(std::vector<Region>& regions, bool is_limited) {
  std::vector<Region*> growing;
  std::vector<Region*> shrinking;
  for (Region& region : regions) {
    if (!is_limited || region.extra_sites == 0) region.follows_other = region.saving > 0.0;
    if (is_limited && region.extra_sites == 1) growing.push_back(&region);
    if (is_limited && region.extra_sites == -1) shrinking.push_back(&region);
  }
  const auto saves_more = [](Region* first, Region* second) {
    return first->saving > second->saving;
  };
  std::ranges::stable_sort(growing, saves_more);
  std::ranges::stable_sort(shrinking, saves_more);
  for (std::size_t rank = 0; rank < std::min(growing.size(), shrinking.size()); ++rank) {
    if (growing[rank]->saving + shrinking[rank]->saving <= 0.0) break;
    growing[rank]->follows_other = shrinking[rank]->follows_other = true;
  }
}

}  // namespace

std::vector<Id> crossover(const Plan& plan, const Plan& other, const Network& network) {
  std::vector<int> sides(network.sites());  // Zero for the sites of both plans.
  for (const Id site : plan.open) --sides[site];
  for (const Id site : other.open) ++sides[site];
  const auto differs = [&](Id site) { return site != kNoId && sides[site] != 0; };

  UnionFind parts(network.sites());
  for (std::size_t client = 0; client < network.clients(); ++client) {
    if (!differs(plan.nearest[client]) || !differs(other.nearest[client])) continue;
    const Id first = parts.find(plan.nearest[client]);
    const Id second = parts.find(other.nearest[client]);
    if (first != second) parts.join(first, second);
  }
  std::vector<Region> regions(network.sites());
  for (std::size_t client = 0; client < network.clients(); ++client) {
    const Id site = differs(plan.nearest[client]) ? plan.nearest[client] : other.nearest[client];
    if (differs(site)) regions[parts.find(site)].saving += plan.costs[client] - other.costs[client];
  }
  for (Id site = 0; site < network.sites(); ++site) {
    Region& region = regions[parts.find(site)];
    region.saving -= sides[site] * network.opening_cost(site);
    region.extra_sites += sides[site];
  }
  choose(regions, network.demand().k > 0);

  std::vector<Id> sites;
  for (const Id site : plan.open) {
    if (!differs(site) || !regions[parts.find(site)].follows_other) sites.push_back(site);
  }
  for (const Id site : other.open) {
    if (differs(site) && regions[parts.find(site)].follows_other) sites.push_back(site);
  }
  return sites;
}

}  // namespace lowdist::facility
