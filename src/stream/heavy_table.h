#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "stream/tables.h"

namespace lowdist::stream {

/// Finds the keys of large count from the counters alone, as it must after deletions and merges.
///
/// A key that dominates its bucket of the *finder* spells itself in the signs of that bucket's
/// sums. Independent rows estimate its count, and it is then taken out of both to uncover others.
class HeavyTable {
 public:
  /// What is left of the estimating rows once the keys that were found are taken out.
  struct Peeled {
    std::unordered_map<std::uint64_t, std::int64_t> counts;
    std::vector<std::uint64_t> rest;
    std::size_t candidates = 0;
  };

  /// For the `terms` largest among keys below 2^`bits`.
  HeavyTable(Plan& plan, std::size_t terms, std::size_t bits, double check_failure);

  [[nodiscard]] const SignedRows& rows() const { return rows_; }
  /// Rows that take no part in `peel`, and so can measure what it leaves.
  [[nodiscard]] const SquareSums& check() const { return check_; }

  void add(Batch batch, Counters& counters) const;
  [[nodiscard]] Peeled peel(const Counters& counters, Executor& executor) const;

  /// The error that a key's estimate exceeds with the chance `failure`.
  [[nodiscard]] double margin(const Peeled& peeled, double failure) const;
  /// At most `count` of the keys whose counts exceed `least` in magnitude, largest first.
  [[nodiscard]] static std::vector<Term> largest(const Peeled& peeled, std::size_t count,
                                                 double least);

 private:
  static constexpr std::size_t kFinderRows = 2;

  void add_to_finder(Batch batch, std::uint64_t* finder) const;
  void spell_keys(const std::vector<std::uint64_t>& finder, std::vector<std::uint64_t>& keys) const;

  std::size_t bits_;
  std::size_t width_;
  std::size_t first_;
  std::array<sketch::KeyHash, kFinderRows> hashes_;
  SignedRows rows_;
  SquareSums check_;
};

}  // namespace lowdist::stream
