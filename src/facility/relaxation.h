#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "facility/start.h"

namespace lowdist::facility {

/// Solves the linear relaxation on a network's sites, by a preconditioned primal-dual iteration
/// (Pock and Chambolle 2011) in the clients' radii and the sites' fractional openings.
///
/// No radius passes its list's cap, so the lists give the loads of all sites, and the bound is
/// true after any number of iterations. Costs are in the network's unit.
class Relaxation {
 public:
  Relaxation(const Lister& lister, Start start);

  void iterate(std::size_t count);

  [[nodiscard]] double bound() const { return bound_; }
  /// The radii that prove the bound, and their loads.
  [[nodiscard]] std::span<const Lanes> radii() const { return best_radii_; }
  [[nodiscard]] double load(Id site) const { return best_loads_[site]; }
  [[nodiscard]] double price() const { return mean_price_; }
  /// Averaged over the later iterations.
  [[nodiscard]] std::span<const float> openings() const { return mean_openings_; }

  /// Those radii by the demand's rows, in its own units.
  [[nodiscard]] std::vector<double> row_radii() const;

 private:
  /// An active site.
  struct Tender {
    Id site;
    float load;
    double step;
    double wanted;  ///< Its next opening, before the price is charged.
  };

  void step();
  void update_price();
  void measure(Lanes TileRadii::*radii);
  void review();
  void lengthen_pressed_lists();
  void choose_active_sites();

  const Lister& lister_;
  const Network& network_;
  Executor& executor_;
  std::vector<Tile> tiles_;
  std::vector<TileRadii> radii_;
  SiteSums sums_;
  std::vector<double> loads_;
  std::vector<float> openings_;
  std::vector<float> mean_openings_;
  std::vector<std::uint8_t> is_active_;
  std::vector<std::uint32_t> active_until_;
  std::vector<Tender> active_;
  double price_;
  double mean_price_;
  float idle_decay_ = 1.0F;  ///< Of the mean openings of inactive sites, since the last review.
  std::size_t iterations_ = 0;

  double bound_ = -kInfinity;
  std::vector<Lanes> best_radii_;
  std::vector<double> best_loads_;
};

}  // namespace lowdist::facility
