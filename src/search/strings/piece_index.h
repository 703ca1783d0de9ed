#pragma once

#include <cstddef>
#include <vector>

#include "search/strings/sorted_strings.h"

namespace lowdist::search {

/// The filter that looks up, for one group and one radius (Li, Deng, Wang and Feng 2011). Each
/// string is cut into one piece more than the radius, so a near string holds one of them unedited,
/// and close to its place.
class PieceIndex {
 public:
  /// The group's strings must be longer than the radius.
  PieceIndex(const SortedStrings& strings, const SortedStrings::Group& group, std::size_t radius,
             Executor& executor);

  /// Writes the places before `end` that may be within the radius of the query, in order. Returns
  /// false instead if that costs more than `most` exact distances, as when many strings start
  /// alike.
  bool candidates(Text query, Id end, std::size_t most, std::vector<Id>& places) const;

 private:
  struct Posting {
    Id place;
    std::uint32_t parities;
  };

  [[nodiscard]] std::size_t start_of(std::size_t piece) const {
    return piece * length_ / (radius_ + 1);
  }
  /// Of the part of `text` from `start` on, if it were this piece.
  [[nodiscard]] std::size_t bucket_of(Text text, std::size_t start, std::size_t piece) const;

  std::size_t length_;
  std::size_t radius_;
  std::size_t buckets_per_piece_;
  /// Each piece has its own range of both arrays. Its starts count from its own first posting.
  std::vector<Id> starts_;
  std::vector<Posting> postings_;
};

}  // namespace lowdist::search
