// What a thread does with its products. A pair's *value* is its bound less the query's own term, so
// that testing it takes four operations.
#pragma once

#include <cfloat>
#include <limits>

#include "kernels/cuda/products.cuh"

namespace lowdist::cuda {

/// What the bounds need of a tile's members.
struct MemberTerms {
  float terms[kTileMembers];
  float steps[kTileMembers];
  Id labels[kTileMembers];
};

/// A member tile's number, one of the thread's queries, and a bit for each of its own members that
/// survived. Keeping these spares the block a wait for the shared counter after each tile.
using Note = std::uint32_t;
inline constexpr unsigned kMostNotes = 3 * kOwnQueries;

template <bool Labelled>
class Sieve {
 public:
  __device__ Sieve(const SiftJob& job, Stretch tile, Stretch leg, Note (&notes)[kMostNotes])
      : job_(job), tile_(tile), leg_(leg), notes_(notes) {}

  /// Reads the queries' limits. Returns whether any of them can reach the leg's cell.
  __device__ bool open() {
    const bool has_room = *static_cast<volatile unsigned long long*>(job_.count) <= job_.capacity;
    bool wanted = false;
#pragma unroll
    for (unsigned query = 0; query < kOwnQueries; ++query) {
      const double reach = job_.reaches[slot(query)];
      const float limit = fminf(__double2float_ru(reach * job_.key_scale * (1 + 0x1p-20)), FLT_MAX);
      bool asks = own_query(query) < tile_.count && reach >= 0.0;
      if constexpr (Labelled) {
        labels_[query] = job_.labels.queries[slot(query)];
        asks = asks && labels_[query] != job_.labels.cells[leg_.cell];
        const float least = __uint_as_float(job_.labels.likeliest[slot(query)] >> 32);
        least_[query] = asks ? __fsub_ru(least, term(query)) : kShut;
        likeliest_[query] = kNoId;
      }
      wanted |= asks && gap(query) <= limit;
      factors_[query] = job_.factor * job_.queries.steps[place(query)];
      limits_[query] = asks && has_room ? __fsub_ru(limit, term(query)) : kShut;
    }
    return wanted && (Labelled || has_room);
  }

  /// For a leg that no query reaches.
  __device__ void pass_by() {
    if constexpr (Labelled) {
      if (warp_member() != 0 || threadIdx.x % 4 != 0) return;
#pragma unroll
      for (unsigned query = 0; query < kOwnQueries; ++query) {
        if (!isnan(least_[query])) offer(query, gap(query), kNoId);
      }
    }
  }

  /// The whole warp calls this.
  template <class Sum>
  __device__ void test(const Sum (&sums)[kOwnQueries][kOwnMembers], const MemberTerms& members,
                       unsigned tile) {
    float terms[kOwnMembers];
    float steps[kOwnMembers];
#pragma unroll
    for (unsigned member = 0; member < kOwnMembers; ++member) {
      terms[member] = members.terms[own_member(member)];
      steps[member] = members.steps[own_member(member)];
    }
#pragma unroll
    for (unsigned query = 0; query < kOwnQueries; ++query) {
      float values[kOwnMembers];
      float least[4];  // Four chains hide each other's latency.
#pragma unroll
      for (unsigned member = 0; member < kOwnMembers; ++member) {
        const float product = static_cast<float>(sums[query][member]) * steps[member];
        values[member] = fmaf(product, factors_[query], terms[member]);
        least[member % 4] = member < 4 ? values[member] : fminf(least[member % 4], values[member]);
      }
      const float gate = Labelled ? fmaxf(limits_[query], least_[query]) : limits_[query];
      if (fminf(fminf(least[0], least[1]), fminf(least[2], least[3])) <= gate) {
        examine(query, values, members, tile);
      }
    }
    if (__any_sync(kWholeWarp, note_count_ > kMostNotes - kOwnQueries)) flush();
  }

  /// The whole warp calls this.
  __device__ void close() {
    flush();
    if constexpr (Labelled) {
#pragma unroll
      for (unsigned query = 0; query < kOwnQueries; ++query) {
        if (likeliest_[query] == kNoId) continue;
        offer(query, __fadd_rd(term(query), least_[query]),
              leg_.first + min(likeliest_[query], leg_.count - 1));
      }
    }
  }

 private:
  /// No value is at or below this, not even minus infinity.
  static constexpr float kShut = std::numeric_limits<float>::quiet_NaN();

  __device__ Id slot(unsigned query) const {
    return tile_.first + min(own_query(query), tile_.count - 1);
  }
  __device__ Id place(unsigned query) const { return job_.places[slot(query)]; }
  __device__ float term(unsigned query) const {
    return job_.queries.terms[std::size_t{leg_.cell} * job_.queries.count + place(query)];
  }

  /// A bound for the leg's whole cell.
  __device__ float gap(unsigned query) const {
    return __fadd_rd(__fsub_rd(term(query), job_.queries.norms[place(query)]),
                     job_.least_terms[tile_.cell * job_.cells + leg_.cell]);
  }

  __device__ void offer(unsigned query, float bound, Id member) const {
    const Likeliest bits = bound > 0.0F ? __float_as_uint(bound) : 0;
    atomicMin(reinterpret_cast<unsigned long long*>(&job_.labels.likeliest[slot(query)]),
              bits << 32 | member);
  }

  __device__ __forceinline__ void examine(unsigned query, const float (&values)[kOwnMembers],
                                          const MemberTerms& members, unsigned tile) {
    Note marks = 0;
#pragma unroll
    for (unsigned member = 0; member < kOwnMembers; ++member) {
      const bool counts = !Labelled || members.labels[own_member(member)] != labels_[query];
      if (counts && values[member] <= limits_[query]) marks |= 1U << member;
      if (Labelled && counts && values[member] <= least_[query]) {
        least_[query] = values[member];
        likeliest_[query] = tile * kTileMembers + own_member(member);
      }
    }
    // A leg's last tile is filled up with copies of its last member.
    while (marks != 0 && tile * kTileMembers + own_member(31 - __clz(marks)) >= leg_.count) {
      marks ^= 1U << (31 - __clz(marks));
    }
    if (marks != 0) notes_[note_count_++] = (tile * kOwnQueries + query) << kOwnMembers | marks;
  }

  __device__ __forceinline__ void flush() {
    constexpr Note kMarks = (1U << kOwnMembers) - 1;
    const unsigned count = note_count_;
    note_count_ = 0;
    unsigned own = 0;
#pragma unroll 1
    for (unsigned index = 0; index < count; ++index) own += __popc(notes_[index] & kMarks);
    const unsigned total = __reduce_add_sync(kWholeWarp, own);
    if (total == 0) return;
    unsigned long long next = 0;
    if (threadIdx.x % kWarp == 0) next = atomicAdd(job_.count, total);
    next = __shfl_sync(kWholeWarp, next, 0);
    if (next + total > job_.capacity) {
#pragma unroll
      for (float& limit : limits_) limit = kShut;
      return;
    }
    next += sum_of_earlier_lanes(own);
#pragma unroll 1
    for (unsigned index = 0; index < count; ++index) {
      const Note note = notes_[index];
      const Pair query = slot((note >> kOwnMembers) % kOwnQueries);
      const Id first = leg_.first + (note >> kOwnMembers) / kOwnQueries * kTileMembers;
      for (Note marks = note & kMarks; marks != 0; marks &= marks - 1) {
        job_.survivors[next++] = query << 32 | (first + own_member(__ffs(marks) - 1));
      }
    }
  }

  __device__ static unsigned sum_of_earlier_lanes(unsigned own) {
    unsigned sum = own;
    for (unsigned span = 1; span < kWarp; span *= 2) {
      const unsigned earlier = __shfl_up_sync(kWholeWarp, sum, span);
      if (threadIdx.x % kWarp >= span) sum += earlier;
    }
    return sum - own;
  }

  const SiftJob& job_;
  Stretch tile_;
  Stretch leg_;
  float factors_[kOwnQueries];
  float limits_[kOwnQueries];
  Id labels_[kOwnQueries];
  float least_[kOwnQueries];
  Id likeliest_[kOwnQueries];  ///< Counted from the leg's first member.
  /// Outside the object, since indexing them at run time would move all of it out of registers.
  Note (&notes_)[kMostNotes];
  unsigned note_count_ = 0;
};

}  // namespace lowdist::cuda
