#include "facility/lister.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>

#include "kernels/shortlist.h"

namespace lowdist::facility {
namespace {

/// The head of a key above a site, so that entries compare as integers. The key is rounded down.
using Entry = std::uint64_t;
constexpr Entry kSiteBits = kMaxRows - 1;

Entry entry_of(double key, Id site) { return (std::bit_cast<Entry>(key) << 1 & ~kSiteBits) | site; }
double key_of(Entry entry) { return std::bit_cast<double>((entry & ~kSiteBits) >> 1); }
Id site_of(Entry entry) { return static_cast<Id>(entry & kSiteBits); }

/// Finds a site's row in a tile, and adds the row if there is none.
class RowFinder {
 public:
  RowFinder(std::vector<Id>& sites, std::size_t most_new)
      : sites_(sites), slots_(std::bit_ceil(sites.size() + most_new + most_new / 2 + 8), kNoId) {
    for (Id row = 0; row < sites.size(); ++row) slot_of(sites[row]) = row;
  }

  Id row_of(Id site) {
    Id& slot = slot_of(site);
    if (slot == kNoId) {
      slot = static_cast<Id>(sites_.size());
      sites_.push_back(site);
    }
    return slot;
  }

 private:
  Id& slot_of(Id site) {
    for (std::size_t hash = site * 0x9E3779B97F4A7C15 >> 32;; ++hash) {
      Id& slot = slots_[hash & (slots_.size() - 1)];
      if (slot == kNoId || sites_[slot] == site) return slot;
    }
  }

  std::vector<Id>& sites_;
  std::vector<Id> slots_;
};

std::vector<Id> rows_of(const Network& network, std::span<const Id> sites) {
  std::vector<Id> rows;
  for (const Id site : sites) rows.push_back(network.site_row(site));
  std::ranges::sort(rows);
  return rows;
}

}  // namespace

/// A client's nearest sites, in no order.
struct Lister::Listing {
  void offer(Id member, double key) {
    if (key >= reach) return;
    entries.push_back(entry_of(key, member));
    if (entries.size() > length + length / 2 + 8) cut();
  }

  void cut() {
    if (entries.size() <= length) return;
    std::ranges::nth_element(entries, entries.begin() + length);
    keep_first();
  }

  /// No later entry may be less than the one after the last that stays.
  void keep_first() {
    reach = key_of(entries[length]);
    entries.resize(length);
    is_cut = true;
  }

  Id client = kNoId;
  Id length = 0;
  double reach = 0.0;  ///< Every site with a lower key is listed.
  bool is_cut = false;
  std::vector<Entry> entries;
};

Lister::Lister(const Network& network) : network_(network) {
  if (network.table() == nullptr) {
    index_ = &network.index();
    number();
    return;
  }
  sites_.resize(network.sites());
  std::iota(sites_.begin(), sites_.end(), 0);
}

Lister::Lister(const Network& network, std::span<const Id> sites, std::size_t typical_length)
    : network_(network) {
  if (network.table() != nullptr) {
    sites_.assign(sites.begin(), sites.end());
    own_table_.emplace(*network.table(), sites, network.context().executor);
    return;
  }
  own_index_ = build_index(network.space(), rows_of(network, sites), typical_length,
                           network.context().run, network.context().executor);
  index_ = own_index_.get();
  number();
}

void Lister::number() {
  std::vector<Id> site_at(network_.space().points().count);
  for (Id site = 0; site < network_.sites(); ++site) site_at[network_.site_row(site)] = site;
  const auto members = static_cast<Id>(index_->members());
  for (Id member = 0; member < members; ++member) sites_.push_back(site_at[index_->row(member)]);
  clients_.assign(index_->guests(), kNoId);
  for (Id client = 0; client < network_.clients(); ++client)
    clients_[network_.client_row(client)] = client;
  guests_.resize(network_.clients());
  for (Id guest = members; guest < members + index_->guests(); ++guest) {
    if (const Id client = clients_[index_->row(guest)]; client != kNoId) guests_[client] = guest;
  }
}

Lister::Listing Lister::start_listing(Id client) const {
  const double ceiling = network_.demand().ceiling(network_.client_row(client));
  return {client, 0, std::isinf(ceiling) ? ceiling : network_.key_beyond(ceiling), false, {}};
}

std::vector<Tile> Lister::list(std::size_t length) const {
  network_.context().executor.stage("listing sites");
  std::vector<Tile> tiles(network_.tiles());
  for (std::size_t client = 0; client < network_.clients(); ++client) {
    tiles[client / kLanes].incomplete |= 1U << client % kLanes;
  }
  // Asking for all rows at once is faster, unless most are copies.
  if (index_ == nullptr || length >= std::min(kMaxShortlist, sites_.size()) ||
      3 * guests_.size() < clients_.size()) {
    lengthen(tiles, [&](Id) { return length; });
    return tiles;
  }
  std::vector<Listing> listings(network_.clients());
  std::vector<std::atomic<std::size_t>> arrivals(tiles.size());
  const auto take = [&](const neighbors::NeighborList& found) {
    const Id client = clients_[index_->row(found.query)];
    if (client == kNoId) return;
    Listing& listing = listings[client] = start_listing(client);
    listing.entries.reserve(found.proven);
    for (const neighbors::Neighbor& site : found.neighbors.first(found.proven)) {
      if (site.key < listing.reach) listing.entries.push_back(entry_of(site.key, site.point));
    }
    listing.is_cut = found.floor < listing.reach;
    listing.reach = std::min(listing.reach, found.floor);
    const std::size_t first = client / kLanes * kLanes;
    const std::size_t count = std::min(kLanes, listings.size() - first);
    if (++arrivals[first / kLanes] < count) return;
    write(std::span(listings).subspan(first, count), tiles[first / kLanes]);
  };
  index_->nearest({.guests = true, .length = length}, take, network_.context().executor);
  return tiles;
}

bool Lister::lengthen(std::span<Tile> tiles, const std::function<std::size_t(Id)>& length) const {
  std::vector<Listing> listings;
  std::vector<std::size_t> batches = {0};  // No tile is split between two.
  for (Id tile = 0; tile < tiles.size(); ++tile) {
    const std::size_t before = listings.size();
    for (unsigned lanes = tiles[tile].incomplete; lanes != 0; lanes &= lanes - 1) {
      const auto client = static_cast<Id>(tile * kLanes + std::countr_zero(lanes));
      const auto wanted = static_cast<Id>(std::min(length(client), sites_.size()));
      if (wanted > 0) listings.emplace_back(start_listing(client)).length = wanted;
    }
    if (listings.size() > batches.back() + neighbors::kScanBatch) batches.push_back(before);
  }
  if (listings.empty()) return false;
  batches.push_back(listings.size());

  network_.context().executor.for_each(batches.size() - 1, 1, [&](std::size_t index) {
    const auto batch =
        std::span(listings).subspan(batches[index], batches[index + 1] - batches[index]);
    scan(batch);
    for (std::size_t begin = 0, end = 0; begin < batch.size(); begin = end) {
      const std::size_t tile = batch[begin].client / kLanes;
      while (end < batch.size() && batch[end].client / kLanes == tile) ++end;
      write(batch.subspan(begin, end - begin), tiles[tile]);
    }
  });
  return true;
}

void Lister::look_up(Listing& listing) const {
  std::vector<Entry>& entries = listing.entries;
  entries.reserve(listing.length + 1);
  const neighbors::LengthTable& table = own_table_ ? *own_table_ : *network_.table();
  table.nearest(listing.client, listing.length + 1, listing.reach, [&](Id place, double key) {
    if (key < listing.reach) entries.push_back(entry_of(key, place));
  });
  if (entries.size() <= listing.length) return;
  std::swap(*std::ranges::max_element(entries), entries.back());
  listing.keep_first();
}

void Lister::scan(std::span<Listing> listings) const {
  if (index_ == nullptr) {
    for (Listing& listing : listings) look_up(listing);
    return;
  }
  struct Collector final : neighbors::Visitor {
    [[nodiscard]] neighbors::Reach reach(std::size_t slot) const override {
      return {slots[slot]->reach};
    }
    void visit(std::size_t slot, Id member, double key) override {
      slots[slot]->offer(member, key);
    }

    std::vector<Listing*> slots;
  } collector;
  for (Listing& listing : listings) collector.slots.push_back(&listing);
  std::ranges::sort(collector.slots, {},
                    [&](const Listing* listing) { return guests_[listing->client]; });
  std::vector<Id> guests;
  guests.reserve(collector.slots.size());
  for (const Listing* listing : collector.slots) guests.push_back(guests_[listing->client]);
  index_->scan_batch(guests, 0, collector, network_.context().executor);
  for (Listing& listing : listings) listing.cut();
}

/// Frees the listings' entries.
void Lister::write(std::span<Listing> listings, Tile& tile) const {
  std::size_t listed = 0;
  for (const Listing& listing : listings) listed += listing.entries.size();
  RowFinder rows(tile.sites, listed);
  for (Listing& listing : listings) {
    for (Entry& entry : listing.entries)
      entry = entry_of(key_of(entry), rows.row_of(sites_[site_of(entry)]));
  }
  Lanes unlisted;
  unlisted.fill(kUnlisted);
  tile.costs.reserve(tile.sites.size());
  tile.costs.resize(tile.sites.size(), unlisted);

  const double per_unit = 1.0 / network_.unit();
  for (Listing& listing : listings) {
    const std::size_t lane = listing.client % kLanes;
    const double weight = network_.weight(listing.client);
    const auto cost = [&](double key) {
      return rounded_down(weight * network_.cost_at(key) * per_unit);
    };
    for (const Entry entry : listing.entries)
      tile.costs[site_of(entry)][lane] = cost(key_of(entry));
    const float ceiling = network_.ceiling(listing.client);
    const float cap = listing.is_cut ? std::min(cost(listing.reach), ceiling) : ceiling;
    tile.caps[lane] = std::max(tile.caps[lane], cap);
    tile.lengths[lane] = static_cast<std::uint32_t>(listing.entries.size());
    if (!listing.is_cut) tile.incomplete &= ~(1U << lane);
    listing.entries = std::vector<Entry>();
  }
}

}  // namespace lowdist::facility
