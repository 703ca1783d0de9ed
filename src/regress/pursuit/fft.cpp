#include "regress/pursuit/fft.h"

#include <algorithm>
#include <bit>
#include <numbers>
#include <unsupported/Eigen/FFT>
#include <vector>

namespace lowdist::pursuit {
namespace {

/// Eigen's time for each value grows with the length's prime factors, and it cannot take length 1.
bool suits_eigen(std::size_t length) {
  std::size_t rest = length;
  for (std::size_t factor = 2; factor < 40; ++factor) {
    while (rest % factor == 0) rest /= factor;
  }
  return rest == 1 && length > 1;
}

}  // namespace

Complex unit_root(std::size_t turns, std::size_t period) {
  return std::polar(1.0, -2.0 * std::numbers::pi * static_cast<double>(turns % period) /
                             static_cast<double>(period));
}

struct Fft::Plan {
  using Engine = Eigen::FFT<double>;

  explicit Plan(std::size_t size) : length(size) {
    engine.SetFlag(Engine::Unscaled);
    engine.SetFlag(Engine::HalfSpectrum);
    if (suits_eigen(length)) return;
    std::size_t padded = std::bit_ceil(2 * length);
    for (const std::size_t eighths : {5, 6}) {
      if (padded / 8 * eighths >= 2 * length && std::has_single_bit(padded))
        padded = padded / 8 * eighths;
    }
    line.resize(padded);
    spectrum.resize(padded);
    filter.resize(padded);
    for (std::size_t index = 0; index < length; ++index) {
      chirp.push_back(unit_root(index * index, 2 * length));
      line[index] = line[(padded - index) % padded] =
          std::conj(chirp[index]) / static_cast<double>(padded);
    }
    engine.fwd(filter.data(), line.data(), std::ssize(line));
  }

  /// Bluestein's transform, as a convolution of a length that suits Eigen.
  template <class Read, class Write>
  void convolve(const Read& read, std::size_t outputs, const Write& write) {
    std::ranges::fill(line, 0.0);
    for (std::size_t index = 0; index < length; ++index) line[index] = read(index) * chirp[index];
    engine.fwd(spectrum.data(), line.data(), std::ssize(line));
    std::ranges::transform(spectrum, filter, spectrum.begin(), std::multiplies());
    engine.inv(line.data(), spectrum.data(), std::ssize(line));
    for (std::size_t index = 0; index < outputs; ++index) write(index, line[index] * chirp[index]);
  }

  std::size_t length;
  Engine engine;
  std::vector<Complex> chirp;  ///< Empty if the length suits Eigen, as are the next three.
  std::vector<Complex> filter;
  std::vector<Complex> line;
  std::vector<Complex> spectrum;
};

Fft::Fft(std::size_t length) : plan_(std::make_unique<Plan>(length)) {}
Fft::Fft(Fft&&) noexcept = default;
Fft::~Fft() = default;

void Fft::forward(const Complex* values, Complex* out) {
  if (plan_->chirp.empty())
    return plan_->engine.fwd(out, values, static_cast<Eigen::Index>(plan_->length));
  plan_->convolve([&](std::size_t index) { return values[index]; }, plan_->length,
                  [&](std::size_t index, Complex value) { out[index] = value; });
}

void Fft::backward(const Complex* values, Complex* out) {
  if (plan_->chirp.empty())
    return plan_->engine.inv(out, values, static_cast<Eigen::Index>(plan_->length));
  plan_->convolve([&](std::size_t index) { return std::conj(values[index]); }, plan_->length,
                  [&](std::size_t index, Complex value) { out[index] = std::conj(value); });
}

void Fft::forward(const double* values, Complex* spectrum) {
  if (plan_->chirp.empty())
    return plan_->engine.fwd(spectrum, values, static_cast<Eigen::Index>(plan_->length));
  plan_->convolve([&](std::size_t index) { return values[index]; }, plan_->length / 2 + 1,
                  [&](std::size_t index, Complex value) { spectrum[index] = value; });
}

void Fft::backward(const Complex* spectrum, double* out) {
  const std::size_t length = plan_->length;
  if (plan_->chirp.empty())
    return plan_->engine.inv(out, spectrum, static_cast<Eigen::Index>(length));
  plan_->convolve(
      [&](std::size_t index) {
        return 2 * index <= length ? std::conj(spectrum[index]) : spectrum[length - index];
      },
      length, [&](std::size_t index, Complex value) { out[index] = value.real(); });
}

}  // namespace lowdist::pursuit
