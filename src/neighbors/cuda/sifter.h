#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/cuda/lists.h"
#include "kernels/cuda/sift.h"
#include "neighbors/cuda/shards.h"

namespace lowdist::cuda {

/// Takes some queries of one shard through shards of members, nearest cells first.
///
/// The kernel's limits are fixed while it runs. So the members come in *stages*, each some times
/// as long as all before it, and the reaches fall in between. A reach that has seen a fair sample
/// lets through about as many pairs in each stage.
class Sifter {
 public:
  /// Some tiles of queries, each with some legs of its present stage.
  struct Piece {
    sketch::Range tiles;
    sketch::Range legs;
  };

  struct Pace {
    std::size_t first_stage;  ///< How many members it has.
    std::size_t growth;
    Id first_point = 0;  ///< Members with lower numbers may be left out.
  };

  /// `places` ascend, and a query's slot is its position there. `reaches` is on the GPU.
  Sifter(Workshop& workshop, std::shared_ptr<const Shard> queries, std::span<const Id> places,
         const double* reaches);

  /// On the GPU.
  [[nodiscard]] const Id* places() const { return places_.data(); }
  [[nodiscard]] sketch::Range slots(const Piece& piece) const;

  /// Calls `work` with pieces that cover each pair once, and with the share of the pairs done
  /// before that stage. The next three calls serve it.
  void meet(const Shard& members, const SiftLabels& labels, const Pace& pace,
            const std::function<void(const Piece&, double done)>& work);

  /// Leaves a piece's survivors in the workshop and counts them, unless there are more than `most`.
  [[nodiscard]] std::optional<std::size_t> sift(const Piece& piece, std::size_t most);
  /// Sifts a piece in as many parts as its survivors need, and calls `take` after each.
  void drain(const Piece& piece, Executor& executor,
             const std::function<void(const Piece& part, std::size_t count)>& take);
  /// Gives exact keys to the workshop's first pairs.
  [[nodiscard]] Survivors with_keys(std::size_t count) const;

 private:
  /// Plans the legs that cover each route from its `begin`-th member to its `end`-th.
  void plan_stage(const Shard& members, std::size_t first_place, std::size_t begin,
                  std::size_t end);
  /// Calls `work` with the piece, or with parts of it that are short enough to cancel between.
  void in_short_pieces(const Piece& piece, const std::function<void(const Piece&)>& work) const;

  Workshop& workshop_;
  std::shared_ptr<const Shard> queries_;
  const Shard* members_ = nullptr;
  DeviceArray<Id> places_;
  std::vector<Stretch> tiles_;
  DeviceArray<Stretch> device_tiles_;
  DeviceArray<Stretch> legs_;
  std::size_t longest_leg_ = 0;  ///< Of this stage.
  SiftJob job_{};
};

}  // namespace lowdist::cuda
