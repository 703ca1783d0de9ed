cmake_minimum_required(VERSION 3.22)
project(single_linkage LANGUAGES CXX)

find_package(lowdist REQUIRED)
add_executable(single_linkage single_linkage.cpp)
target_link_libraries(single_linkage PRIVATE lowdist::lowdist)
