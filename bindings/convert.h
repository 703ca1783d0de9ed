#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lowdist/dendrogram.h"
#include "lowdist/error.h"
#include "lowdist/knn.h"
#include "lowdist/points.h"
#include "lowdist/run.h"
#include "lowdist/spanning_tree.h"

namespace lowdist::bindings {

namespace nb = nanobind;

/// float32 or float64, with adjacent columns, as `_arrays.as_points` returns.
using PointsArray = nb::ndarray<nb::ro, nb::ndim<2>, nb::device::cpu>;
using EdgeArray = nb::ndarray<const std::int64_t, nb::shape<-1, 2>, nb::c_contig, nb::device::cpu>;
using DoubleArray = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

PointsView to_points(const PointsArray& array);

/// Reads a `_run.RunOptions`, which must outlive the result. Its progress callback takes the GIL,
/// raises pending signals such as Ctrl-C, and calls the user's own callback.
RunOptions to_run_options(nb::handle options);

/// The distances and the rows, each with one row for each query.
nb::tuple to_tuple(Neighbors found);

/// Borrows the arrays.
TreeView to_tree_view(const EdgeArray& edges, const DoubleArray& weights);

/// Between the C++ tree and the fields of `lowdist.SpanningTree`.
nb::dict tree_fields(SpanningTree tree);
SpanningTree to_tree(nb::handle tree);

template <class Array>
Array array_field(nb::handle result, const char* name) {
  Array array;
  if (!nb::try_cast(result.attr(name), array)) {
    throw Error(std::string(name) + " is not an array of the right shape and type");
  }
  return array;
}

/// A copy of a result's flat array. None gives no elements.
template <class T>
std::vector<T> vector_field(nb::handle result, const char* name) {
  if (result.attr(name).is_none()) return {};
  const auto array =
      array_field<nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>>(result, name);
  return {array.data(), array.data() + array.size()};
}

template <class Function>
auto without_gil(const Function& function) {
  const nb::gil_scoped_release released;
  return function();
}

/// A NumPy array of `Scalar` that takes over a vector's memory.
template <class Scalar, class T>
nb::object to_array(std::vector<T> values, std::initializer_list<std::size_t> shape) {
  values.reserve(1);  // NumPy wants an address even for no elements.
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  void* data = owned->data();
  const nb::capsule owner(
      owned.get(), [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  static_cast<void>(owned.release());
  return nb::ndarray<nb::numpy, Scalar>(data, shape, owner).cast();
}

template <class T>
nb::object to_array(std::vector<T> values) {
  const std::size_t size = values.size();
  return to_array<T>(std::move(values), {size});
}

}  // namespace lowdist::bindings
