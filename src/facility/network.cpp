#include "facility/network.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>

#include "core/fail.h"

namespace lowdist::facility {

using neighbors::kScanBatch;

class Network::LoadVisitor final : public neighbors::Visitor {
 public:
  LoadVisitor(const Network& network, std::span<const Id> rows, std::span<const double> radii,
              double* loads)
      : network_(network), loads_(loads) {
    for (const Id row : rows) {
      payers_.push_back({network.demand_.weights[row], radii[row], network.key_beyond(radii[row])});
    }
  }

  [[nodiscard]] neighbors::Reach reach(std::size_t slot) const override {
    return {payers_[slot].reach};
  }

  void visit(std::size_t slot, Id site, double key) override {
    constexpr double kRounding = 0x1p-34;
    const Payer& payer = payers_[slot];
    const double cost = network_.cost_at(key) * (1.0 - kRounding);
    loads_[site] += payer.weight * std::max(payer.radius - cost, 0.0);
  }

 private:
  struct Payer {
    double weight;
    double radius;
    double reach;
  };

  const Network& network_;
  std::vector<Payer> payers_;
  double* loads_;
};

Network::Network(const Demand& demand, const Sites& sites, std::size_t typical_length,
                 const Context& context)
    : demand_(demand),
      context_(context),
      space_(sites.points, demand.points, demand.metric, context.executor),
      index_(build_index(space_, sites.rows, typical_length, context.run, context.executor)) {
  double total = 0.0;
  const std::size_t end = index_->members() + index_->guests();
  for (auto guest = static_cast<Id>(index_->members()); guest < end; ++guest) {
    const double weight = demand.weights[index_->row(guest)];
    if (weight == 0.0) continue;
    guests_.push_back(guest);
    client_rows_.push_back(index_->row(guest));
    weights_.push_back(weight);
    total += weight;
  }
  const double largest = space_.largest();
  const double extent = cost_at(space_.norm() == Norm::l2 ? largest * largest : largest);
  unit_ = std::max(std::max(total * extent, sites.least_cost()) * 0x1p-60, 0x1p-1020);
  if (std::isinf(unit_)) fail("the costs are too large for float64. Scale X or the weights down");
  std::vector<Id> rows(index_->members());
  for (Id site = 0; site < rows.size(); ++site) rows[site] = index_->row(site);
  number_sites(sites, std::move(rows));
}

Network::Network(Network whole, std::span<const Id> site_rows) : Network(std::move(whole)) {
  if (site_rows.size() == sites()) return;
  std::vector<bool> is_chosen(space_.points().count);
  for (const Id row : site_rows) is_chosen[row] = true;
  std::vector<Id> chosen;
  for (Id site = 0; site < sites(); ++site) {
    if (!is_chosen[site_rows_[site]]) continue;
    site_rows_[chosen.size()] = site_rows_[site];
    opening_costs_[chosen.size()] = opening_costs_[site];
    chosen.push_back(site);
  }
  site_rows_.resize(chosen.size());
  opening_costs_.resize(chosen.size());
  table_ = std::make_shared<neighbors::LengthTable>(*table_, chosen, context_.executor);
}

void Network::tabulate(const Sites& sites) {
  const auto view = [](const Rows& of) { return std::tuple(of.data, of.stride, of.type); };
  const bool mirrored =
      sites.rows == demand_.clients() && view(Rows(sites.points)) == view(Rows(demand_.points));
  if (mirrored) number_sites(sites, client_rows_);
  table_ = std::make_shared<neighbors::LengthTable>(space_, space_.queries(), client_rows_,
                                                    site_rows_, mirrored, context_.executor);
  index_.reset();
}

void Network::number_sites(const Sites& sites, std::vector<Id> rows) {
  site_rows_ = std::move(rows);
  opening_costs_.clear();
  for (const Id row : site_rows_) opening_costs_.push_back(rounded_down(sites.cost(row) / unit_));
}

double Network::key_beyond(double cost) const {
  const double distance = demand_.power == 2 ? std::sqrt(cost) : cost;
  if (demand_.metric == Metric::haversine && distance >= std::numbers::pi * kEarthRadiusKm) {
    return kInfinity;
  }
  return space_.key(distance) * (1.0 + 0x1p-30);
}

float Network::ceiling(std::size_t client) const {
  return rounded_down(weights_[client] * demand_.ceiling(client_row(client)) / unit_);
}

std::vector<double> Network::loads(std::span<const double> radii) const {
  SiteSums sums(sites(), divide_up(clients(), kScanBatch), 1);
  sums.collect(context_.executor, [&](std::size_t batch, double* out) {
    const std::size_t first = batch * kScanBatch;
    const std::size_t count = std::min(kScanBatch, clients() - first);
    LoadVisitor visitor(*this, {&client_rows_[first], count}, radii, out);
    if (index_) index_->scan_batch({&guests_[first], count}, 0, visitor, context_.executor);
    for (std::size_t slot = 0; table_ && slot < count; ++slot) {
      table_->nearest(first + slot, sites(), visitor.reach(slot).weight,
                      [&](Id site, double key) { visitor.visit(slot, site, key); });
    }
    context_.executor.poll();
  });
  std::vector<double> loads(sites());
  for (Id site = 0; site < sites(); ++site) loads[site] = sums.take(site);
  return loads;
}

SiteSums::SiteSums(std::size_t sites, std::size_t items, std::size_t least_chunk)
    : sites_(sites),
      items_(items),
      // An even number of equal chunks keeps two threads busy alike.
      chunk_(divide_up(
          items, std::bit_floor(std::clamp<std::size_t>(items / least_chunk, 1, kMostChunks)))),
      sums_(divide_up(items, chunk_) * sites, 0.0),
      chunks_of_(sites, static_cast<std::uint16_t>((1U << divide_up(items, chunk_)) - 1)) {}

void SiteSums::follow(std::span<const Tile> tiles) {
  if (rows_followed_.empty()) std::ranges::fill(chunks_of_, 0);
  rows_followed_.resize(tiles.size());
  for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
    const std::size_t rows = tiles[tile].sites.size();
    if (std::exchange(rows_followed_[tile], rows) == rows) continue;
    const auto bit = static_cast<std::uint16_t>(1U << tile / chunk_);
    for (const Id site : tiles[tile].sites) chunks_of_[site] |= bit;
  }
}

}  // namespace lowdist::facility
