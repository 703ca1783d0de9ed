# The libraries that lowdist links. The installed package finds them through this file too.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(TBB REQUIRED)
find_package(ZLIB REQUIRED)

function(lowdist_find_openblas)
  set(BLA_VENDOR OpenBLAS)
  find_package(BLAS REQUIRED)
endfunction()
lowdist_find_openblas()
