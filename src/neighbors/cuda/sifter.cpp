#include "neighbors/cuda/sifter.h"

#include <algorithm>
#include <array>

namespace lowdist::cuda {
namespace {

using Piece = Sifter::Piece;

/// Pairs times bytes of code that take some 50 ms on the tensor cores.
constexpr double kLongestWork = 1.5e13;
/// Sums of floats take about this many times as long for each byte.
constexpr double kFloatCost = 10.0;

/// The earlier legs come first, so that each query meets its members in order.
std::array<Piece, 2> halves(const Piece& piece) {
  std::array parts = {piece, piece};
  const auto side = piece.tiles.size() > piece.legs.size() ? &Piece::tiles : &Piece::legs;
  (parts[0].*side).end = (parts[1].*side).begin = (piece.*side).begin + (piece.*side).size() / 2;
  return parts;
}

}  // namespace

Sifter::Sifter(Workshop& workshop, std::shared_ptr<const Shard> queries, std::span<const Id> places,
               const double* reaches)
    : workshop_(workshop), queries_(std::move(queries)), places_(places) {
  const Frames& frames = workshop.frames();
  Id slot = 0;
  for (Id cell = 0; cell < frames.cells(); ++cell) {
    const auto end = static_cast<Id>(std::ranges::lower_bound(places, queries_->starts[cell + 1]) -
                                     places.begin());
    for (; slot < end; slot += tiles_.back().count) {
      tiles_.push_back({slot, std::min(end - slot, kTileQueries), cell});
    }
  }
  device_tiles_ = DeviceArray<Stretch>(tiles_);
  job_.norm = frames.norm();
  job_.factor = product_factor(frames.norm(), queries_->values.view().stored);
  job_.key_scale = frames.key_scale();
  job_.queries = queries_->view;
  job_.cells = static_cast<Id>(frames.cells());
  job_.places = places_.data();
  job_.reaches = reaches;
  job_.survivors = workshop.pairs.data();
  job_.count = workshop.count.data();
}

sketch::Range Sifter::slots(const Piece& piece) const {
  const Stretch& last = tiles_[piece.tiles.end - 1];
  return {tiles_[piece.tiles.begin].first, last.first + last.count};
}

void Sifter::meet(const Shard& members, const SiftLabels& labels, const Pace& pace,
                  const std::function<void(const Piece&, double)>& work) {
  members_ = &members;
  job_.members = members.view;
  job_.least_terms = members.least_terms.data();
  job_.labels = labels;
  const std::size_t first_place =
      std::max(pace.first_point, members.first_point) - members.first_point;
  const std::size_t length = members.size() - std::min(first_place, members.size());
  for (std::size_t begin = 0, end = pace.first_stage; begin < length; end *= pace.growth) {
    plan_stage(members, first_place, begin, end);
    const double done = static_cast<double>(begin) / static_cast<double>(length);
    in_short_pieces({{0, tiles_.size()}, {0, job_.legs_stride}},
                    [&](const Piece& piece) { work(piece, done); });
    begin = end;
  }
}

void Sifter::plan_stage(const Shard& members, std::size_t first_place, std::size_t begin,
                        std::size_t end) {
  // The survivors of one tile on one leg always fit.
  const std::size_t most = std::min<std::size_t>(workshop_.capacity() / kTileQueries, kLongestLeg);
  std::vector<std::vector<Stretch>> routes(job_.cells);
  longest_leg_ = 0;
  job_.legs_stride = 0;
  for (Id own = tiles_.front().cell; own <= tiles_.back().cell; ++own) {
    std::size_t passed = 0;
    for (const Id cell : workshop_.frames().route(own)) {
      const std::size_t start = std::max<std::size_t>(members.starts[cell], first_place);
      const std::size_t size = std::max<std::size_t>(members.starts[cell + 1], start) - start;
      const std::size_t stop = std::min(passed + size, end);
      for (std::size_t at = std::max(passed, begin); at < stop; at += most) {
        const std::size_t count = std::min(most, stop - at);
        routes[own].push_back({static_cast<Id>(start + at - passed), static_cast<Id>(count), cell});
        longest_leg_ = std::max(longest_leg_, count);
      }
      if ((passed += size) >= end) break;
    }
    job_.legs_stride = std::max(job_.legs_stride, static_cast<Id>(routes[own].size()));
  }
  std::vector<Stretch> legs(routes.size() * job_.legs_stride);
  for (std::size_t own = 0; own < routes.size(); ++own) {
    std::ranges::copy(routes[own], &legs[own * job_.legs_stride]);
  }
  legs_.reserve(legs.size());
  legs_.write(legs);
}

void Sifter::in_short_pieces(const Piece& piece,
                             const std::function<void(const Piece&)>& work) const {
  const std::size_t blocks = piece.tiles.size() * piece.legs.size();
  const bool is_float = job_.norm == Norm::l1 || job_.norm == Norm::linf;
  const double cost = static_cast<double>(blocks * kTileQueries) *
                      static_cast<double>(longest_leg_ * workshop_.code_width()) *
                      (is_float ? kFloatCost : 1.0);
  // Fewer blocks would leave part of the GPU idle, and end no sooner.
  constexpr std::size_t kFewBlocks = 256;
  if ((cost <= kLongestWork || blocks <= kFewBlocks) && piece.legs.size() <= kMostLegs) {
    return work(piece);
  }
  for (const Piece& half : halves(piece)) in_short_pieces(half, work);
}

std::optional<std::size_t> Sifter::sift(const Piece& piece, std::size_t most) {
  job_.tiles = device_tiles_.data() + piece.tiles.begin;
  job_.tile_count = static_cast<Id>(piece.tiles.size());
  job_.legs = legs_.data() + piece.legs.begin;
  job_.leg_count = static_cast<Id>(piece.legs.size());
  job_.capacity = std::min(most, workshop_.capacity());
  cuda::sift(job_);
  const std::size_t count = workshop_.count.to_vector()[0];
  return count <= job_.capacity ? std::optional(count) : std::nullopt;
}

void Sifter::drain(const Piece& piece, Executor& executor,
                   const std::function<void(const Piece&, std::size_t)>& take) {
  executor.poll();
  if (const auto count = sift(piece, workshop_.capacity())) return take(piece, *count);
  for (const Piece& half : halves(piece)) drain(half, executor, take);
}

Survivors Sifter::with_keys(std::size_t count) const {
  pair_keys(job_.norm, queries_->values.view(), places_.data(), members_->values.view(),
            workshop_.pairs.data(), count, workshop_.keys.data());
  return {workshop_.pairs.data(), workshop_.keys.data(), count};
}

}  // namespace lowdist::cuda
