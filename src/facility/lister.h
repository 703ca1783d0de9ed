#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "facility/network.h"

namespace lowdist::facility {

/// Fills tiles with each client's nearest among some of a network's sites.
class Lister {
 public:
  /// Among all of them.
  explicit Lister(const Network& network);
  Lister(const Network& network, std::span<const Id> sites, std::size_t typical_length);

  [[nodiscard]] const Network& network() const { return network_; }

  /// Tiles in which each client lists about `length` sites.
  [[nodiscard]] std::vector<Tile> list(std::size_t length) const;

  /// Asks `length(client)` of each client whose list could be longer, and lists that many sites
  /// unless the answer is zero. Returns whether any list grew.
  bool lengthen(std::span<Tile> tiles, const std::function<std::size_t(Id)>& length) const;

 private:
  struct Listing;

  [[nodiscard]] Listing start_listing(Id client) const;
  void number();
  void scan(std::span<Listing> listings) const;
  void look_up(Listing& listing) const;
  void write(std::span<Listing> listings, Tile& tile) const;

  const Network& network_;
  std::optional<neighbors::LengthTable> own_table_;
  std::unique_ptr<neighbors::Index> own_index_;
  const neighbors::Index* index_ = nullptr;  ///< Unless the network has a table.
  std::vector<Id> sites_;                    ///< For each member of the index, or each column.
  std::vector<Id> guests_;                   ///< For each client.
  std::vector<Id> clients_;                  ///< For each of the demand's rows, or kNoId.
};

}  // namespace lowdist::facility
