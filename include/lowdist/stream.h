// Linear sketches of a stream of updates x[key] += count, where counts may be negative.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "lowdist/run.h"

namespace lowdist::stream {

/// Every count, and the sum of those of a key, must be less than this in magnitude.
inline constexpr std::int64_t kCountLimit = std::int64_t{1} << 60;

struct Options {
  /// The relative error that the sketch is sized for. Each kind says of what.
  double eps = 0.02;
  /// The share of seeds for which an interval holds, if the updates do not depend on the seed.
  double confidence = 0.95;
  std::uint64_t seed = 0;
  /// Counts are rounded to multiples of this. Zero accepts only whole counts.
  double resolution = 0.0;
};

/// Borrowed byte strings. Text i runs from `offsets[i]` up to, but without, `offsets[i + 1]`.
struct Texts {
  std::span<const std::int64_t> offsets;
  std::string_view bytes;
  /// Takes "-12", but not "012" or "+12", for the integer key, as a reader of text files must.
  bool parse_integers = false;
};

/// An integer key is its 64 bits, whether they are signed or not.
using Keys = std::variant<std::span<const std::uint64_t>, Texts>;
/// One count for each key, or a single one for all.
using Counts = std::variant<std::span<const std::int64_t>, std::span<const double>>;

struct Estimate {
  double value = 0.0;
  double lower = 0.0;
  double upper = 0.0;
};

enum class Kind : std::uint8_t { norm, distinct, heavy_hitters, sampler, histogram, points };

struct Counters;
class Plan;

/// What all kinds share. Counters are integers, so the bytes depend only on the settings and on x,
/// not on the order, the batches, the threads or the processor. A call that throws changes nothing.
/// As with a standard container, only const calls may overlap.
class Sketch {
 public:
  Sketch(const Sketch& other);
  Sketch(Sketch&& other) noexcept;
  Sketch& operator=(Sketch other) noexcept;
  ~Sketch();

  void update(const Keys& keys, const Counts& counts, const RunOptions& run = {});
  /// Both throw Error, naming the setting, unless the kinds and all settings are equal.
  void merge(const Sketch& other) { combine(other, false); }
  void subtract(const Sketch& other) { combine(other, true); }

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] const Options& options() const;
  /// The settings that are particular to the kind, by name.
  [[nodiscard]] const std::vector<std::pair<std::string, double>>& shape() const;
  /// The memory of the counters, which never grows.
  [[nodiscard]] std::size_t bytes() const;
  /// The sum of all counts, which is not an estimate.
  [[nodiscard]] double total() const;

  /// The integers that stand for the keys. A text's depends on the seed.
  [[nodiscard]] std::vector<std::uint64_t> ids(const Keys& keys, const RunOptions& run = {}) const;
  /// Whether an id is in the range of texts, which as signed numbers are 2^62 or more from zero.
  [[nodiscard]] static bool may_be_text(std::uint64_t id) { return ((id ^ (id << 1)) >> 63) != 0; }
  /// HeavyHitters and Sampler remember the texts that they are likeliest to list. This memory is
  /// bounded, depends on the order of the updates, and is not saved.
  [[nodiscard]] std::optional<std::string> text_of(std::uint64_t id) const;

  [[nodiscard]] std::vector<std::byte> to_bytes() const;
  /// The file appears whole or not at all.
  void save(const std::filesystem::path& path) const;
  /// Both throw Error for anything but an undamaged sketch. Pass the result to its kind's class.
  [[nodiscard]] static Sketch from_bytes(std::span<const std::byte> bytes);
  [[nodiscard]] static Sketch load(const std::filesystem::path& path);

 protected:
  explicit Sketch(std::shared_ptr<const Plan> plan);
  /// Throws Error if `other` is of another kind.
  Sketch(Sketch other, Kind kind);

  template <class KindOfPlan>
  [[nodiscard]] const KindOfPlan& plan() const {
    return static_cast<const KindOfPlan&>(*plan_);
  }
  [[nodiscard]] const Counters& counters() const { return *counters_; }
  [[nodiscard]] Counters& counters() { return *counters_; }
  void check_match(const Sketch& other) const;

 private:
  friend struct SketchFile;

  void combine(const Sketch& other, bool negated);
  void remember(const Texts& texts, std::span<const std::uint64_t> ids);
  /// Returns the least prominence that is kept.
  double forget_faint_texts();

  std::shared_ptr<const Plan> plan_;
  std::unique_ptr<Counters> counters_;
  std::unordered_map<std::uint64_t, std::string> texts_;
};

/// The lp norm of x within 1 +- eps, for p from 0.25 to 2. An update takes constant time for p = 2
/// (Alon, Matias and Szegedy), and time in 1 / eps^2 below that (Indyk).
class Norm : public Sketch {
 public:
  explicit Norm(double p = 2.0, const Options& options = {});
  explicit Norm(Sketch other) : Sketch(std::move(other), Kind::norm) {}

  [[nodiscard]] Estimate estimate() const;
};

/// The number of keys whose count is not zero, within 1 +- eps.
class Distinct : public Sketch {
 public:
  explicit Distinct(const Options& options = {});
  explicit Distinct(Sketch other) : Sketch(std::move(other), Kind::distinct) {}

  [[nodiscard]] Estimate estimate() const;
};

struct KeyCounts {
  std::vector<std::uint64_t> keys;
  std::vector<double> counts;
  /// With the sketch's confidence, no count is wrong by more than this.
  double margin = 0.0;
  /// The l2 norm of x less these counts, from counters that had no part in choosing them.
  Estimate rest;
};

/// The k counts of largest magnitude. What they leave of x is, in l2, within about 1 + eps of the
/// least that k counts can leave.
class HeavyHitters : public Sketch {
 public:
  explicit HeavyHitters(std::int64_t k = 100, const Options& options = {.eps = 0.1});
  explicit HeavyHitters(Sketch other) : Sketch(std::move(other), Kind::heavy_hitters) {}

  /// At most `count` keys, which is at most k, largest first. A key that does not stand out from
  /// the rest by the margin is left out.
  [[nodiscard]] KeyCounts top(std::int64_t count, const RunOptions& run = {}) const;
  /// The counts of any keys. `rest` is not filled in.
  [[nodiscard]] KeyCounts estimate(const Keys& keys, const RunOptions& run = {}) const;
};

struct Sample {
  std::vector<std::uint64_t> keys;  ///< In random order, so any first few are uniform too.
  std::vector<double> counts;       ///< Not estimates.
  bool complete = false;            ///< These are all of x, as a 60-bit checksum confirms.
};

/// A uniform sample, without replacement, of the keys whose count is not zero.
class Sampler : public Sketch {
 public:
  /// A size of zero asks for enough keys to measure any one proportion within +- eps.
  explicit Sampler(std::int64_t size = 0, const Options& options = {.eps = 0.05});
  explicit Sampler(Sketch other) : Sketch(std::move(other), Kind::sampler) {}

  /// With the sketch's confidence, this has `size` keys or is complete.
  [[nodiscard]] Sample sample(const RunOptions& run = {}) const;
  /// All of x. Throws Error if it has too many keys.
  [[nodiscard]] Sample recover(const RunOptions& run = {}) const;
};

/// A function that has `heights[i]` from `edges[i]` up to, but without, `edges[i + 1]`.
struct Steps {
  std::vector<std::int64_t> edges;
  std::vector<double> heights;
  Estimate error;  ///< Its l2 distance from x.
};

struct Buckets {
  Steps steps;
  /// With the sketch's confidence, no histogram with as many buckets has a smaller error.
  double least_error = 0.0;
};

/// Terms of the orthonormal Haar basis, on the domain padded with zeros to a power of two.
struct Wavelets {
  /// 0 is the constant, and 2^j + i is the i-th of the 2^j wavelets of one length.
  std::vector<std::int64_t> indices;
  std::vector<double> coefficients;
  Steps steps;  ///< Their sum, on the padded domain.
};

/// Piecewise constant approximations of x, for keys from 0 to `domain` - 1, whose l2 error is
/// within about 1 + eps of the least.
class Histogram : public Sketch {
 public:
  Histogram(std::int64_t domain, std::int64_t buckets, const Options& options = {.eps = 0.1});
  explicit Histogram(Sketch other) : Sketch(std::move(other), Kind::histogram) {}

  /// In both, `count` is at most the number of buckets that the sketch was made for.
  [[nodiscard]] Buckets buckets(std::int64_t count, const RunOptions& run = {}) const;
  [[nodiscard]] Wavelets wavelets(std::int64_t count, const RunOptions& run = {}) const;
};

}  // namespace lowdist::stream
