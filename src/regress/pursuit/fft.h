#pragma once

#include <complex>
#include <cstddef>
#include <memory>

namespace lowdist::pursuit {

using Complex = std::complex<double>;

/// exp(-2 pi i turns / period).
Complex unit_root(std::size_t turns, std::size_t period);

/// Unscaled Fourier transforms of one length, in O(n log n) time at any length. It serves one
/// thread at a time, and the input and the output must not overlap.
class Fft {
 public:
  explicit Fft(std::size_t length);
  Fft(Fft&&) noexcept;
  ~Fft();

  void forward(const Complex* values, Complex* out);
  void backward(const Complex* values, Complex* out);

  /// The spectrum of real values is its first length / 2 + 1 entries.
  void forward(const double* values, Complex* spectrum);
  void backward(const Complex* spectrum, double* out);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace lowdist::pursuit
