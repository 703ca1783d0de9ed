#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "neighbors/distinct.h"
#include "search/strings/alphabet.h"

namespace lowdist::search {

/// Filters tell symbols apart only by their remainder after this, their *class*.
inline constexpr std::size_t kClasses = 32;

/// The distinct strings, in *places* by length and then by their first symbols.
class SortedStrings {
 public:
  /// The strings of one length.
  struct Group {
    std::size_t length;
    Id begin;
    Id end;
    std::size_t first_symbol;

    [[nodiscard]] std::size_t size() const { return end - begin; }
  };

  /// Copies checked strings, of which there is at least one.
  SortedStrings(StringsView strings, Executor& executor);

  [[nodiscard]] const Alphabet& alphabet() const { return alphabet_; }
  /// Its copies are linked.
  [[nodiscard]] const neighbors::DistinctRows& distinct() const { return *distinct_; }
  [[nodiscard]] std::size_t places() const { return rows_.size(); }
  [[nodiscard]] Id row(std::size_t place) const { return rows_[place]; }

  /// By length.
  [[nodiscard]] std::span<const Group> groups() const { return groups_; }
  [[nodiscard]] std::size_t group_of(std::size_t place) const;
  /// The first group whose strings are at least so long.
  [[nodiscard]] std::size_t first_group_from(std::size_t length) const;

  [[nodiscard]] Text text(const Group& group, std::size_t place) const {
    return symbols_.slice(group.first_symbol + (place - group.begin) * group.length, group.length);
  }

 private:
  Alphabet alphabet_;
  std::optional<neighbors::DistinctRows> distinct_;
  std::vector<Id> rows_;
  std::vector<Group> groups_;
  Buffer<Symbol> symbols_;
};

}  // namespace lowdist::search
