// Jaccard joins by prefix filtering (Chaudhuri, Ganti and Kaushik 2006; Xiao and others 2008). With
// the tokens in order of rarity, two similar sets share one of their first few.
#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>

#include "core/fail.h"
#include "core/random.h"
#include "kernels/dispatch.h"
#include "kernels/sort.h"
#include "search/link_source.h"
#include "search/marks.h"
#include "search/sorted_sets.h"

namespace lowdist::search {
namespace {

/// Replaces each token by its rank, the rarest first.
SortedSets<Id> by_rarity(SetsView sets, Executor& executor) {
  const std::span<const std::int64_t> tokens = sets.tokens;
  std::uint64_t largest = 0;
  for (const std::int64_t token : tokens) {
    largest = std::max(largest, static_cast<std::uint64_t>(token));
  }
  // Tokens that are spread thinly, such as hashes, are numbered first.
  if (largest > 2 * tokens.size()) {
    std::vector<std::uint64_t> known(tokens.begin(), tokens.end());
    kernels::sort(known);
    known.erase(std::unique(known.begin(), known.end()), known.end());
    Buffer<std::int64_t> numbers(tokens.size());
    executor.for_each(tokens.size(), kLightBlock, [&](std::size_t index) {
      const auto token = static_cast<std::uint64_t>(tokens[index]);
      numbers[index] = std::ranges::lower_bound(known, token) - known.begin();
    });
    return by_rarity({sets.offsets, numbers}, executor);
  }
  std::vector<std::uint64_t> order(largest + 1);  // A count above each token.
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    if (index % (16 * kLightBlock) == 0) executor.poll();
    order[tokens[index]] += std::uint64_t{1} << 32;
  }
  kernels::sort(order);
  Buffer<Id> ranks(order.size());
  for (Id rank = 0; const std::uint64_t entry : order) ranks[static_cast<Id>(entry)] = rank++;
  return {sets, executor, [&](std::int64_t token) { return ranks[token]; }};
}

neighbors::DistinctRows distinct_sets(const SortedSets<Id>& sets, Executor& executor) {
  std::unordered_map<std::string_view, double> numbers(sets.size());
  std::vector<double> column(sets.size());
  for (std::size_t row = 0; row < sets.size(); ++row) {
    if (row % 1024 == 0) executor.poll();
    const std::string_view bytes(reinterpret_cast<const char*>(sets[row].data()),
                                 sets[row].size_bytes());
    column[row] = numbers.try_emplace(bytes, static_cast<double>(row)).first->second;
  }
  neighbors::DistinctRows distinct(Rows(PointsView(column.data(), column.size(), 1)), executor);
  distinct.link_copies();
  return distinct;
}

/// Each bit in which two of these differ is a token that only one of their sets has.
std::uint64_t signature_of(std::span<const Id> set) {
  std::uint64_t bits = 0;
  for (const Id token : set) bits ^= std::uint64_t{1} << (mix_bits(token) & 63);
  return bits;
}

/// The originals are in *places* by size, and each looks for partners in the places before its own.
class SetLinks final : public LinkSource {
 public:
  SetLinks(SetsView sets, double radius, Executor& executor)
      : radius_(radius),
        sets_(by_rarity(sets, executor)),
        distinct_(distinct_sets(sets_, executor)),
        rows_(distinct_.originals().begin(), distinct_.originals().end()) {
    std::ranges::stable_sort(rows_, {}, [&](Id row) { return sets_[row].size(); });
    tabulate_sizes();
    if (radius < 1.0) post_prefixes(executor);
  }

  [[nodiscard]] std::size_t rows() const override { return sets_.size(); }
  [[nodiscard]] const neighbors::DistinctRows& distinct() const override { return distinct_; }
  [[nodiscard]] double distance(double key) const override { return key; }

 private:
  /// A token in the prefix of a set.
  struct Posting {
    Id place;
    Id size;
    Id rest;  ///< The tokens from this one on.
    std::uint64_t signature;
  };

  [[nodiscard]] std::span<const Id> set_at(std::size_t place) const { return sets_[rows_[place]]; }

  /// The filters use the arithmetic of the final test, so rounding cannot lose a pair.
  void tabulate_sizes() {
    const std::size_t largest = set_at(rows_.size() - 1).size();
    for (std::size_t total = 0, shared = 0; total <= 2 * largest; ++total) {
      while (2 * shared <= total && jaccard_distance(shared, total) > radius_) ++shared;
      needed_.push_back(static_cast<Id>(shared));
    }
    for (std::size_t size = 0, partner = 0; size <= largest; ++size) {
      while (jaccard_distance(partner, size + partner) > radius_) ++partner;
      least_partner_.push_back(static_cast<Id>(partner));
    }
  }

  /// The tokens of which a set must share one with any partner of at least the given size.
  [[nodiscard]] std::span<const Id> prefix(std::span<const Id> set, std::size_t partner) const {
    return set.first(std::min(set.size(), set.size() + 1 - needed_[set.size() + partner]));
  }

  void post_prefixes(Executor& executor) {
    std::size_t tokens = 0;
    for (const Id row : rows_) {
      if (!sets_[row].empty()) tokens = std::max<std::size_t>(tokens, sets_[row].back() + 1);
    }
    starts_.resize(tokens + 2);
    for (const Id row : rows_) {
      for (const Id token : prefix(sets_[row], sets_[row].size())) ++starts_[token + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    postings_ = Buffer<Posting>(starts_.back());
    for (Id place = 0; place < rows_.size(); ++place) {
      if (place % 1024 == 0) executor.poll();
      const std::span<const Id> set = set_at(place);
      const auto size = static_cast<Id>(set.size());
      Posting posting{place, size, size, signature_of(set)};
      for (const Id token : prefix(set, size)) {
        postings_[starts_[token + 1]++] = posting;
        --posting.rest;
      }
    }
  }

  void scan_originals(std::size_t begin, std::size_t end, LinkSink& sink,
                      Executor& executor) const override {
    Marks marks(end);
    for (auto place = static_cast<Id>(begin); place < end; ++place) {
      executor.poll();
      if (radius_ < 1.0) {
        probe(place, marks, sink);
        continue;
      }
      // Even disjoint sets are within the radius.
      for (Id other = 0; other < place; ++other) {
        check(place, set_at(place).size(), other, set_at(other).size(), sink);
      }
    }
  }

  void probe(Id place, Marks& marks, LinkSink& sink) const {
    const std::span<const Id> set = set_at(place);
    const Id least = least_partner_[set.size()];
    const std::uint64_t signature = signature_of(set);
    marks.clear();
    auto rest = static_cast<Id>(set.size());
    for (const Id token : prefix(set, least)) {
      const auto list = postings_.slice(starts_[token], starts_[token + 1] - starts_[token]);
      for (auto other = std::ranges::lower_bound(list, least, {}, &Posting::size);
           other != list.end() && other->place < place; ++other) {
        const std::size_t total = set.size() + other->size;
        const Id needed = needed_[total];
        if (needed > rest) break;
        // A set that fails these at its first shared token fails them at the later ones too.
        if (needed > other->rest) continue;
        const auto unshared = static_cast<std::size_t>(std::popcount(signature ^ other->signature));
        if (unshared + 2 * std::size_t{needed} > total) continue;
        if (marks.mark(other->place)) check(place, rest, other->place, other->rest, sink);
      }
      --rest;
    }
  }

  /// The sets share nothing before their last `rest` and `other_rest` tokens.
  void check(Id place, std::size_t rest, Id other, std::size_t other_rest, LinkSink& sink) const {
    const std::size_t total = set_at(place).size() + set_at(other).size();
    const std::size_t shared =
        overlap(set_at(place).last(rest), set_at(other).last(other_rest), needed_[total]);
    if (shared < needed_[total]) return;
    sink.add({std::min(rows_[place], rows_[other]), std::max(rows_[place], rows_[other]),
              jaccard_distance(shared, total)});
  }

  double radius_;
  SortedSets<Id> sets_;
  neighbors::DistinctRows distinct_;
  std::vector<Id> rows_;           ///< Of each place.
  std::vector<Id> needed_;         ///< The least overlap within the radius, by the sum of sizes.
  std::vector<Id> least_partner_;  ///< The smallest partner, by size.
  std::vector<Id> starts_;         ///< Of each token's postings, which are in order of place.
  Buffer<Posting> postings_;
};

}  // namespace

std::unique_ptr<LinkSource> link_sets(SetsView sets, double radius, Executor& executor) {
  kernels::choose_kernels();
  if (check_sets(sets, "X") == 0) fail("X has no rows");
  if (!(radius >= 0.0 && (radius <= 1.0 || radius == kInfinity))) {
    fail("radius must be from 0 to 1 for Jaccard distance, but it is {}", radius);
  }
  executor.stage("indexing");
  return std::make_unique<SetLinks>(sets, radius, executor);
}

}  // namespace lowdist::search
