#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/rows.h"

namespace lowdist::kernels {

/// A panel is up to 64 points side by side: element `i * kPanel + lane` is one point's i-th value.
inline constexpr std::size_t kPanel = 64;
/// Coordinates in one word of a code. Panels are padded with zeros to whole words.
inline constexpr std::size_t kWordBytes = 4;

/// Covers the relative error of a float sum over the coordinates, and of a few steps after it.
constexpr float sum_tolerance(std::size_t dims) { return static_cast<float>(dims + 64) * 0x1p-23F; }

template <class T>
struct alignas(64) PerLane : std::array<T, kPanel> {};

struct CodeShape {
  Norm norm;
  std::size_t words;   ///< For each point.
  std::size_t planes;  ///< For Hamming distance; see Rows.
  bool floats;         ///< Each word is one coordinate, and scores are floats. For l1 and linf.
};

/// Float coordinates whose origin is at `-shift` from a cell's centre.
struct FloatPanel {
  const float* coordinates;
  const float* shift;
  std::size_t dims;
  const PerLane<float>* drift;  ///< How far each point may be from its true place.
  std::size_t count = kPanel;   ///< Lanes from here on may be left as they are.
};

/// What is known of a cell's points, relative to its centre.
struct CellFrame {
  const float* low = nullptr;
  const float* high = nullptr;
  float radius = 0.0F;       ///< Of the true points.
  float drift = 0.0F;        ///< The true points are within this of the box.
  float step = 0.0F;         ///< For l1 and linf, the one length of a code's unit.
  float code_length = 0.0F;  ///< For l2, the longest code or true point, in its own units.
  float code_error = 0.0F;   ///< For l2, the largest rounding error, likewise.
};

/// A panel as seen from a cell's centre.
struct Measures {
  PerLane<float> length;
  PerLane<float> largest;  ///< The largest coordinate's magnitude.
  PerLane<float> outside;  ///< The distance to the box.
  PerLane<float> drift;
  PerLane<float> gap;  ///< A lower bound on the key to any point of the cell.
};

/// With the score of two codes, these give a lower bound on the key:
/// (score + query.bias) * query.scale * point.scale + query.offset + point.offset.
struct Terms {
  PerLane<float> scale;
  PerLane<float> offset;
  PerLane<std::int32_t> bias;
};

enum class Role {
  point,  ///< One of the cell's own. Encoding it raises the frame's code length and error.
  query,  ///< Its terms allow for every rounding error.
};

/// Extends a box to hold the points of a panel.
void widen_box(const float* coordinates, std::size_t dims, float* low, float* high);

void measure_panel(Norm norm, const FloatPanel& panel, const CellFrame& frame, Measures& measures);

/// Writes a measured panel's codes in a cell's frame. Returns the frame, changed as Role says.
CellFrame encode_panel(const CodeShape& shape, Role role, const FloatPanel& panel,
                       const Measures& measures, CellFrame frame, std::uint32_t* words,
                       Terms& terms);

}  // namespace lowdist::kernels
