// A screen in a file. docs/file-format.md lists the fields.
#include "sketch/bounded_arrays.h"
#include "sketch/screen.h"

namespace lowdist::sketch {
namespace {

constexpr std::size_t kFrameNumbers = 5;

void put_scaling(FileWriter& file, kernels::Scaling scaling) {
  file.put_real(scaling.limit);
  file.put_real(scaling.scale);
}

/// Refuses a scaling that would take coordinates up to `largest` out of a screen's range.
kernels::Scaling read_scaling(FileReader& file, double largest) {
  const kernels::Scaling scaling{file.real(), file.real()};
  file.require(scaling.limit > 0.0 && scaling.scale > 0.0 &&
                   std::min(scaling.limit, largest) * scaling.scale <= kLargestCoordinate,
               "scale");
  return scaling;
}

PrincipalMap read_map(FileReader& file, std::size_t kept, std::size_t dims) {
  const auto centre = read_bounded<double>(file, dims, kLargestValue, "centre");
  const kernels::Scaling scaling = read_scaling(file, kLargestValue);
  const auto directions = read_bounded<float>(file, kept * dims, 1.0, "direction");
  return {{centre.begin(), centre.end()},
          scaling,
          kernels::Matrix::Map(directions.data(), static_cast<Eigen::Index>(kept),
                               static_cast<Eigen::Index>(dims))};
}

std::vector<Range> read_ranges(FileReader& file, std::size_t members) {
  std::vector<Range> ranges;
  std::size_t begin = 0;
  for (const Id end : file.array<Id>()) {
    file.require(end > begin, "cell");
    ranges.push_back({std::exchange(begin, end), end});
  }
  file.require(begin == members, "cell");
  return ranges;
}

}  // namespace

void Screen::save(FileWriter& file) const {
  file.put_integer(seed_);
  file.put_integer(is_projected() ? sides_[0].coded.dims : 0);
  if (is_projected()) {
    file.put_array(map_->centre);
    put_scaling(file, map_->scaling);
    file.put_array(std::span(map_->directions.data(), map_->directions.size()));
    sides_[0].projected.save(file);
  }
  file.put_integer(shape_.floats ? 1 : 0);
  put_scaling(file, coding_.scaling);

  std::vector<Id> ends;
  std::vector<float> frames;
  for (const Cell& cell : cells_) {
    const kernels::CellFrame& frame = cell.frame;
    ends.push_back(static_cast<Id>(cell.points.end));
    frames.insert(frames.end(),
                  {frame.radius, frame.drift, frame.step, frame.code_length, frame.code_error});
  }
  file.put_owned(std::move(ends));
  file.put_owned(std::move(frames));
  file.put_array(centres_);
  file.put_array(boxes_);
  file.put_array(words_);
  file.put_array(terms_);
}

Screen::Screen(FileReader& file, Norm norm, const Rows& points, SharedArray<Id> order)
    : seed_(file.integer()) {
  Side& side = sides_[0];
  side.order = std::move(order);
  side.source = side.coded = points;
  if (const std::size_t kept = file.integer(0, norm == Norm::l2 ? points.dims : 0, "projection")) {
    map_ = std::make_shared<const PrincipalMap>(read_map(file, kept, points.dims));
    side.projected = ProjectedRows(file, points, *map_);
    side.coded = side.projected.rows();
  }
  if (file.integer(0, norm == Norm::l1 || norm == Norm::linf ? 1 : 0, "coding") == 1) {
    coding_.kind = Coding::Kind::floats;
  }
  if (norm == Norm::hamming) coding_.kind = Coding::Kind::exact;
  const double largest = is_projected() || has_exact_bounds() ? kLargestCoordinate : kLargestValue;
  coding_.scaling = read_scaling(file, largest);
  set_shape(norm);

  const std::vector<Range> ranges = read_ranges(file, members());
  const std::size_t framed = has_exact_bounds() ? 0 : ranges.size();
  const auto frames = file.array<float>(ranges.size() * kFrameNumbers, "frame");
  centres_ = read_bounded<double>(file, framed * side.coded.dims, largest, "centre");
  boxes_ = read_bounded<float>(file, framed * 2 * dims(), 2.0 * kLargestCoordinate, "box");
  std::vector<Cell> cells = lay_out(ranges);
  for (std::size_t cell = 0; cell < framed; ++cell) {
    const float* box = &boxes_[cell * 2 * dims()];
    const float* frame = &frames[cell * kFrameNumbers];
    cells[cell].frame = {box, box + dims(), frame[0], frame[1], frame[2], frame[3], frame[4]};
  }
  cells_ = SharedArray(std::move(cells));
  words_ = file.array<std::uint32_t>(panels().size() * panel_words(), "code");
  terms_ = file.array<kernels::Terms>(panels().size(), "code");
  if (norm == Norm::l2) build_router();
}

}  // namespace lowdist::sketch
