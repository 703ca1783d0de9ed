#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "kernels/dispatch.h"
#include "regress/pursuit/fft.h"
#include "regress/pursuit/haar.h"
#include "regress/pursuit/sensor.h"

namespace lowdist {
namespace pursuit {
namespace {

/// Below this many values, a transform is over before another thread wakes.
constexpr std::size_t kParallelSignal = 8192;
constexpr std::size_t kMostPhases = 4;

kernels::Block as_image(const PartialFourier& sensing, std::span<double> values) {
  return {values.data(), sensing.height, sensing.width, sensing.width};
}

/// Transforms the signal as lines. An image's are its rows, whose spectra's columns are then
/// transformed too. A long signal's are its interleaved *phases*, which threads can take apart, and
/// whose spectra are combined only at the measured frequencies.
class FourierSensor final : public Sensor {
 public:
  FourierSensor(const PartialFourier& sensing, Executor& executor)
      : sensing_(sensing),
        executor_(executor),
        height_(sensing.width == 1 ? 1 : sensing.height),
        size_(sensing.height * sensing.width),
        phases_(height_ == 1 && size_ >= kParallelSignal && size_ % (4 * kMostPhases) == 0
                    ? kMostPhases
                    : 1),
        length_(size_ / height_ / phases_),
        half_(length_ / 2 + 1),
        spectra_(height_ * phases_ * half_) {
    rows = 2 * sensing.frequencies.size();
    columns = size_;
    const std::size_t tasks =
        size_ < kParallelSignal ? 1 : std::min(executor.threads(), height_ * phases_);
    for (std::size_t task = 0; task < tasks; ++task) {
      workers_.push_back(
          {Fft(length_), Fft(height_), Vector(length_), std::vector<Complex>(2 * height_)});
    }
    place_taps();
    size_rows();
  }

  void apply(std::span<const double> x, std::span<double> out) override {
    if (sensing_.haar) {
      signal_.assign(x.begin(), x.end());
      from_haar(as_image(sensing_, signal_));
      x = signal_;
    }
    for_lines(height_ * phases_, [&](Worker& worker, std::size_t line) {
      for (std::size_t index = 0; index < length_; ++index)
        worker.line[index] = x[place(line, index)];
      worker.across.forward(worker.line.data(), &spectra_[line * half_]);
    });
    transform_columns(true);
    for (std::size_t row = 0; row < taps_.size(); ++row) {
      Complex sum = 0.0;
      for (std::size_t phase = 0; phase < phases_; ++phase) {
        sum += spectra_[phase * half_ + taps_[row].place] * factors_[row * phases_ + phase];
      }
      out[2 * row] = sum.real();
      out[2 * row + 1] = taps_[row].sign * sum.imag();
    }
  }

  void adjoint(std::span<const double> y, std::span<double> out) override {
    std::ranges::fill(spectra_, 0.0);
    for (std::size_t row = 0; row < taps_.size(); ++row) {
      const Complex value(0.5 * y[2 * row], 0.5 * taps_[row].sign * y[2 * row + 1]);
      for (std::size_t phase = 0; phase < phases_; ++phase) {
        spectra_[phase * half_ + taps_[row].place] +=
            value * std::conj(factors_[row * phases_ + phase]);
      }
    }
    transform_columns(false);
    double* lines = phases_ > 1 ? signal_.data() : out.data();
    for_lines(height_ * phases_, [&](Worker& worker, std::size_t line) {
      // The inverse counts every entry twice, as itself and as its mirror image, except the ends.
      Complex* spectrum = &spectra_[line * half_];
      spectrum[0] = 2.0 * spectrum[0].real();
      if (length_ % 2 == 0) spectrum[half_ - 1] = 2.0 * spectrum[half_ - 1].real();
      worker.across.backward(spectrum, lines + line * length_);
    });
    if (phases_ > 1)
      kernels::transpose({lines, phases_, length_, length_},
                         {out.data(), length_, phases_, phases_});
    if (sensing_.haar) to_haar(as_image(sensing_, out));
  }

  /// An FFT's error has a norm of about 7 log2(n) 2^-53 of its result's. The
  /// factor here leaves room for large radices, Bluestein's three transforms and the wavelets.
  /// It is not derived from Eigen's code, so a test measures the margin.
  [[nodiscard]] double rounding(std::span<const double> y) const override {
    const double depth = 128.0 * std::log2(2.0 * static_cast<double>(size_)) + widest_ * widest_;
    return depth * 0x1p-53 * widest_ * kernels::length(y);
  }

 private:
  struct Worker {
    Fft across;
    Fft down;
    Vector line;
    std::vector<Complex> column;
  };

  /// A measurement is the sum over the phases of an entry times a factor, or else its conjugate.
  struct Tap {
    std::size_t place;
    double sign;
  };

  [[nodiscard]] std::size_t place(std::size_t line, std::size_t index) const {
    return phases_ > 1 ? index * phases_ + line : line * length_ + index;
  }

  [[nodiscard]] std::size_t mirrored(std::size_t frequency) const {
    const std::size_t width = size_ / height_;
    return (height_ - frequency / width) % height_ * width + (width - frequency % width) % width;
  }

  void place_taps() {
    const double scale = 1.0 / std::sqrt(static_cast<double>(size_));
    for (const std::int64_t given : sensing_.frequencies) {
      const bool stored = static_cast<std::size_t>(given) % length_ < half_;
      const std::size_t frequency = stored ? given : mirrored(given);
      taps_.push_back(
          {frequency / (size_ / height_) * half_ + frequency % length_, stored ? 1.0 : -1.0});
      for (std::size_t phase = 0; phase < phases_; ++phase) {
        factors_.push_back(scale * unit_root(phase * frequency, size_));
      }
    }
  }

  /// A frequency and its mirror image measure the same thing. Dividing the rows by these sizes
  /// makes A^T A a projection.
  void size_rows() {
    std::vector<Id> counts(size_);
    for (const std::int64_t frequency : sensing_.frequencies) {
      ++counts[frequency];
      ++counts[mirrored(frequency)];
    }
    for (const std::int64_t frequency : sensing_.frequencies) {
      row_sizes.insert(row_sizes.end(), 2, std::sqrt(0.5 * counts[frequency]));
    }
    widest_ = std::ranges::max(row_sizes);
  }

  template <class Function>
  void for_lines(std::size_t count, const Function& function) {
    const std::size_t block = divide_up(count, workers_.size());
    executor_.for_blocks(count, block, [&](std::size_t begin, std::size_t end) {
      for (std::size_t line = begin; line < end; ++line) function(workers_[begin / block], line);
    });
  }

  void transform_columns(bool forward) {
    if (height_ == 1) return;
    for_lines(half_, [&](Worker& worker, std::size_t column) {
      Complex* before = worker.column.data();
      Complex* after = before + height_;
      for (std::size_t row = 0; row < height_; ++row) before[row] = spectra_[row * half_ + column];
      forward ? worker.down.forward(before, after) : worker.down.backward(before, after);
      for (std::size_t row = 0; row < height_; ++row) spectra_[row * half_ + column] = after[row];
    });
  }

  const PartialFourier& sensing_;
  Executor& executor_;
  std::size_t height_;
  std::size_t size_;
  std::size_t phases_;
  std::size_t length_;  ///< Of a line.
  std::size_t half_;    ///< Of a line's spectrum.
  std::vector<Complex> spectra_;
  Vector signal_ = Vector(size_);
  std::vector<Worker> workers_;
  std::vector<Tap> taps_;
  std::vector<Complex> factors_;
  double widest_ = 1.0;  ///< A's largest singular value.
};

Vector change_basis(const PartialFourier& sensing, std::span<const double> given,
                    std::string_view name, void (*turn)(kernels::Block)) {
  check(sensing);
  kernels::choose_kernels();
  Executor executor({});
  check_vector(given, sensing.height * sensing.width, name, executor);
  Vector values(given.begin(), given.end());
  if (sensing.haar) turn(as_image(sensing, values));
  return values;
}

}  // namespace

std::unique_ptr<Sensor> fourier_sensor(const PartialFourier& sensing, Executor& executor) {
  check(sensing);
  return std::make_unique<FourierSensor>(sensing, executor);
}

}  // namespace pursuit

void check(const PartialFourier& sensing) {
  const auto& [height, width, frequencies, haar] = sensing;
  if (height == 0 || width == 0 || height > kMaxSignalSize / width) {
    fail("the signal is {} x {}, but it needs from 1 to {} values", height, width, kMaxSignalSize);
  }
  if (frequencies.empty() || frequencies.size() > kMaxSignalSize) {
    fail("there are {} frequencies, but there must be from 1 to {}", frequencies.size(),
         kMaxSignalSize);
  }
  for (std::size_t row = 0; row < frequencies.size(); ++row) {
    if (static_cast<std::size_t>(frequencies[row]) >= height * width) {
      fail("frequencies, row {}: {} is not from 0 to {}", row, frequencies[row],
           height * width - 1);
    }
  }
}

std::vector<double> measure(const PartialFourier& sensing, std::span<const double> x) {
  kernels::choose_kernels();
  Executor executor({});
  const auto sensor = pursuit::fourier_sensor(sensing, executor);
  pursuit::check_vector(x, sensor->columns, "x", executor);
  std::vector<double> y(sensor->rows);
  sensor->apply(x, y);
  return y;
}

std::vector<double> back_project(const PartialFourier& sensing, std::span<const double> y) {
  kernels::choose_kernels();
  Executor executor({});
  const Sensing held = sensing;
  const auto sensor = pursuit::make_sensor(held, y, executor);
  std::vector<double> x(sensor->columns);
  sensor->adjoint(y, x);
  return x;
}

std::vector<double> to_signal(const PartialFourier& sensing, std::span<const double> x) {
  return pursuit::change_basis(sensing, x, "x", pursuit::from_haar);
}

std::vector<double> to_unknowns(const PartialFourier& sensing, std::span<const double> signal) {
  return pursuit::change_basis(sensing, signal, "signal", pursuit::to_haar);
}

}  // namespace lowdist
