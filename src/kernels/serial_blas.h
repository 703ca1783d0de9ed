#pragma once

namespace lowdist::kernels {

/// Keeps BLAS on its caller's thread while one of these exists, since lowdist has its own threads.
class SerialBlas {
 public:
  SerialBlas();
  ~SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
};

}  // namespace lowdist::kernels
