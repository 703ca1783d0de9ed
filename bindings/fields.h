// Reads the fields of Python objects, and fills those of results.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "convert.h"

namespace lowdist::bindings {

template <class T>
using FlatArray = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using IntegerArray = FlatArray<std::int64_t>;
using MatrixArray = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

/// A view of a flat array that already has the type. A converted copy would not outlive the call.
template <class T>
std::span<const T> borrowed(nb::handle array) {
  const auto flat = nb::cast<FlatArray<T>>(array, false);
  return {flat.data(), flat.size()};
}

template <class T>
T field(nb::handle owner, const char* name) {
  return nb::cast<T>(owner.attr(name));
}

/// A copy of a result's matrix, row by row. None gives no elements.
inline std::vector<double> matrix_field(nb::handle result, const char* name) {
  if (result.attr(name).is_none()) return {};
  const auto array = array_field<MatrixArray>(result, name);
  return {array.data(), array.data() + array.size()};
}

/// The fields that every minimisation has.
template <class Result>
nb::dict bound_fields(const Result& result) {
  nb::dict fields;
  fields["cost"] = result.cost;
  fields["lower_bound"] = result.lower_bound;
  fields["ratio"] = result.ratio;
  fields["exact"] = result.exact;
  return fields;
}

/// Completes `result` with the same fields of its Python counterpart.
template <class Result>
Result with_bound_fields(nb::handle source, Result result) {
  result.cost = field<double>(source, "cost");
  result.lower_bound = field<double>(source, "lower_bound");
  result.ratio = field<double>(source, "ratio");
  result.exact = field<bool>(source, "exact");
  return result;
}

}  // namespace lowdist::bindings
