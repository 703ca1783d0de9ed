#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "core/fail.h"
#include "core/file_format.h"
#include "sketch/modular.h"
#include "stream/plan.h"

namespace lowdist::stream {
namespace {

constexpr FileKind kSketchFile{"stream sketch", 1};
constexpr std::array kKindNames = {"Norm",    "Distinct",  "HeavyHitters",
                                   "Sampler", "Histogram", "Points"};
/// From this cost of an update, equal keys are summed over this many rows first.
constexpr std::size_t kDearUpdate = 200;
constexpr std::size_t kCondensedRows = 256 * kLightBlock;

const char* name_of(Kind kind) { return kKindNames[static_cast<std::size_t>(kind)]; }

std::string_view text_at(const Texts& texts, std::size_t row) {
  const std::int64_t first = texts.offsets[row];
  const std::int64_t last = texts.offsets[row + 1];
  if (first < 0 || last < first || static_cast<std::size_t>(last) > texts.bytes.size()) {
    fail("keys, row {}: its offsets are out of order or out of range", row);
  }
  return {texts.bytes.data() + first, static_cast<std::size_t>(last - first)};
}

/// The integer whose one plain spelling is `text`.
std::optional<std::uint64_t> spelled_integer(std::string_view text) {
  const bool negative = text.starts_with('-');
  const std::string_view digits = text.substr(negative ? 1 : 0);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end() || (digits[0] == '0' && text.size() > 1) ||
      (negative && value > std::uint64_t{1} << 63)) {
    return std::nullopt;
  }
  return negative ? 0 - value : value;
}

std::uint64_t text_id(std::string_view text, const sketch::KeyHash& hash) {
  std::uint64_t id = hash(text.size());
  for (; text.size() >= 8; text.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data(), 8);
    id = hash(id ^ word);
  }
  std::uint64_t rest = 0;
  for (const char letter : text) rest = (rest << 8) | static_cast<unsigned char>(letter);
  id = hash(id ^ rest);
  return Sketch::may_be_text(id) ? id : id ^ (std::uint64_t{1} << 62);
}

void add_plainly(const Plan& plan, std::span<const std::uint64_t> keys, const WholeCounts& counts,
                 Counters& target, const RunOptions& run) {
  accumulate(plan, keys.size(), target, run,
             [&](std::size_t begin, std::size_t end, Counters& own) {
               const auto checked = counts.checked(begin, end, kCountLimit, own.wide[0]);
               plan.add({keys.subspan(begin, end - begin), checked}, own);
             });
}

void add_condensed(const Plan& plan, std::span<const std::uint64_t> keys, const WholeCounts& counts,
                   Counters& target, const RunOptions& run) {
  Executor executor(run);
  Counters change(plan.layout);
  for (std::size_t first = 0; first < keys.size(); first += kCondensedRows) {
    const std::size_t last = std::min(first + kCondensedRows, keys.size());
    Condensed condensed(last - first);
    for (std::size_t begin = first; begin < last; begin += kLightBlock) {
      const std::size_t end = std::min(begin + kLightBlock, last);
      executor.poll();
      condensed.add({keys.subspan(begin, end - begin),
                     counts.checked(begin, end, kCountLimit, change.wide[0])});
    }
    const Batch all = condensed.batch();
    accumulate(
        plan, all.size(), change, run, [&](std::size_t begin, std::size_t end, Counters& own) {
          plan.add({all.keys.subspan(begin, end - begin), all.counts.subspan(begin, end - begin)},
                   own);
        });
  }
  target.add(change, plan.modulus);
}

}  // namespace

Sketch::Sketch(std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)), counters_(std::make_unique<Counters>(plan_->layout)) {}

Sketch::Sketch(const Sketch& other) : Sketch(other.plan_) {
  counters_->add(*other.counters_, plan_->modulus);
  texts_ = other.texts_;
}

Sketch::Sketch(Sketch other, Kind kind) : Sketch(std::move(other)) {
  if (plan_->kind != kind) {
    fail("this is a {} sketch, not a {} sketch", name_of(plan_->kind), name_of(kind));
  }
}

Sketch::Sketch(Sketch&& other) noexcept = default;
Sketch::~Sketch() = default;

Sketch& Sketch::operator=(Sketch other) noexcept {
  plan_.swap(other.plan_);
  counters_.swap(other.counters_);
  texts_.swap(other.texts_);
  return *this;
}

Kind Sketch::kind() const { return plan_->kind; }
const Options& Sketch::options() const { return plan_->options; }
const Shape& Sketch::shape() const { return plan_->shape; }
std::size_t Sketch::bytes() const { return plan_->layout.bytes(); }
double Sketch::total() const { return static_cast<double>(counters_->total()) * plan_->unit(); }

std::vector<std::uint64_t> Sketch::ids(const Keys& keys, const RunOptions& run) const {
  if (const auto* integers = std::get_if<0>(&keys)) return {integers->begin(), integers->end()};
  const auto& texts = std::get<Texts>(keys);
  std::vector<std::uint64_t> found(std::max<std::size_t>(texts.offsets.size(), 1) - 1);
  const sketch::KeyHash hash(options().seed, 1);
  Executor(run).for_each(found.size(), kLightBlock, [&](std::size_t row) {
    const std::string_view text = text_at(texts, row);
    const auto integer = texts.parse_integers ? spelled_integer(text) : std::nullopt;
    found[row] = integer ? *integer : text_id(text, hash);
  });
  return found;
}

void Sketch::update(const Keys& keys, const Counts& counts, const RunOptions& run) {
  plan_->check_keys(keys);
  const auto* texts = std::get_if<Texts>(&keys);
  const auto hashed = texts != nullptr ? ids(keys, run) : std::vector<std::uint64_t>();
  const auto integers = texts != nullptr ? std::span(hashed) : std::get<0>(keys);
  const WholeCounts whole(counts, integers.size(), *plan_);
  const bool dear = plan_->cost >= kDearUpdate && integers.size() * plan_->cost > bytes();
  if (dear) {
    add_condensed(*plan_, integers, whole, *counters_, run);
  } else {
    add_plainly(*plan_, integers, whole, *counters_, run);
  }
  if (texts != nullptr && plan_->kept_texts > 0) remember(*texts, hashed);
}

void Sketch::remember(const Texts& texts, std::span<const std::uint64_t> ids) {
  double least = 0.0;
  std::array<std::uint64_t, 4096> recent{};  // Spares most repeats of a common text.
  for (std::size_t row = 0; row < ids.size(); ++row) {
    const std::uint64_t id = ids[row];
    if (!may_be_text(id) || std::exchange(recent[id % recent.size()], id) == id) continue;
    if (plan_->prominence(*counters_, id) <= least) continue;
    texts_.try_emplace(id, text_at(texts, row));
    if (texts_.size() > 2 * plan_->kept_texts) least = forget_faint_texts();
  }
}

double Sketch::forget_faint_texts() {
  std::vector<std::pair<double, std::uint64_t>> ranked;
  ranked.reserve(texts_.size());
  for (const auto& [id, text] : texts_) ranked.emplace_back(plan_->prominence(*counters_, id), id);
  const auto kept = ranked.end() - static_cast<std::ptrdiff_t>(plan_->kept_texts);
  std::ranges::nth_element(ranked, kept);
  std::for_each(ranked.begin(), kept, [&](const auto& faint) { texts_.erase(faint.second); });
  return kept->first;
}

std::optional<std::string> Sketch::text_of(std::uint64_t id) const {
  const auto found = texts_.find(id);
  return found == texts_.end() ? std::nullopt : std::optional(found->second);
}

void Sketch::check_match(const Sketch& other) const {
  const auto compare = [](std::string_view name, const auto& own, const auto& theirs) {
    if (own != theirs)
      fail("the sketches do not match: {} is {} in one and {} in the other", name, own, theirs);
  };
  compare("the kind", std::string_view(name_of(kind())), std::string_view(name_of(other.kind())));
  compare("seed", options().seed, other.options().seed);
  compare("eps", options().eps, other.options().eps);
  compare("confidence", options().confidence, other.options().confidence);
  compare("resolution", options().resolution, other.options().resolution);
  // A setting that fixes the length of a shape comes first.
  for (std::size_t index = 0; index < shape().size(); ++index) {
    compare(shape()[index].first, shape()[index].second, other.shape()[index].second);
  }
}

void Sketch::combine(const Sketch& other, bool negated) {
  check_match(other);
  counters_->add(*other.counters_, plan_->modulus, negated);
  if (&other != this) texts_.insert(other.texts_.begin(), other.texts_.end());
  if (texts_.size() > 2 * plan_->kept_texts) forget_faint_texts();
}

struct SketchFile {
  static FileWriter writer(const Sketch& sketch) {
    FileWriter file(kSketchFile);
    const Options& options = sketch.options();
    file.put_integer(static_cast<std::uint64_t>(sketch.kind()));
    file.put_integer(options.seed);
    for (const double value : {options.eps, options.confidence, options.resolution}) {
      file.put_real(value);
    }
    for (const auto& [name, value] : sketch.shape()) file.put_real(value);
    const Counters& counters = sketch.counters();
    file.put_array(counters.sums);
    file.put_array(counters.wide);
    file.put_array(counters.residues);
    file.put_array(counters.marks);
    file.put_array(counters.parities);
    return file;
  }

  static std::shared_ptr<const Plan> read_plan(FileReader& file) {
    const auto kind = static_cast<Kind>(file.integer(0, kKindNames.size() - 1, "kind"));
    Options options;
    options.seed = file.integer();
    for (double* value : {&options.eps, &options.confidence, &options.resolution}) {
      *value = file.real();
    }
    if (kind == Kind::distinct) return distinct_plan(options);
    const double first = file.real();
    if (kind == Kind::norm) return norm_plan(options, first);
    if (kind == Kind::heavy_hitters) return heavy_hitters_plan(options, first);
    if (kind == Kind::sampler) return sampler_plan(options, first);
    const double second = file.real();
    if (kind == Kind::histogram) return histogram_plan(options, first, second);
    const std::size_t dims = whole_setting("dims", first, 1, 64);
    std::vector<double> box(2 * dims);
    for (double& value : box) value = file.real();
    return points_plan(options, second, std::span(box).first(dims), std::span(box).last(dims));
  }

  static Sketch read(FileReader file) {
    const auto plan = read_plan(file);
    const Layout& layout = plan->layout;
    const auto sums = file.array<std::uint64_t>(layout.sums, "number of sums");
    const auto wide = file.array<Wide>(layout.wide, "number of wide sums");
    const auto residues = file.array<std::uint64_t>(layout.residues, "number of residues");
    const auto marks = file.array<std::uint32_t>(layout.marks, "number of marks");
    const auto parities = file.array<std::uint16_t>(layout.parities, "number of parities");
    file.finish();
    const auto all_below = [](const auto& values, std::uint64_t modulus) {
      return std::all_of(values.begin(), values.end(), [=](auto each) { return each < modulus; });
    };
    file.require(all_below(residues, sketch::modular::kPrime), "residue");
    file.require(all_below(marks, plan->modulus), "mark");

    Sketch sketch(plan);
    const auto copy = [](const auto& from, auto& to) {
      std::copy(from.begin(), from.end(), to.begin());
    };
    copy(sums, sketch.counters().sums);
    copy(wide, sketch.counters().wide);
    copy(residues, sketch.counters().residues);
    copy(marks, sketch.counters().marks);
    copy(parities, sketch.counters().parities);
    return sketch;
  }
};

std::vector<std::byte> Sketch::to_bytes() const { return SketchFile::writer(*this).to_bytes(); }

void Sketch::save(const std::filesystem::path& path) const {
  Executor executor({});
  SketchFile::writer(*this).save(path, executor);
}

Sketch Sketch::from_bytes(std::span<const std::byte> bytes) {
  return SketchFile::read(FileReader(bytes, kSketchFile));
}

Sketch Sketch::load(const std::filesystem::path& path) {
  Executor executor({});
  return SketchFile::read(FileReader(path, kSketchFile, executor));
}

}  // namespace lowdist::stream
