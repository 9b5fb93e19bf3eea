
set(CMAKE_HIP_PLATFORM amd)
set(CMAKE_HIP_COMPILER "${CMAKE_CURRENT_LIST_DIR}/bin/wavetank-cc")
if(WAVETANK_CXX)
  set(CMAKE_CXX_COMPILER "${CMAKE_HIP_COMPILER}")
endif()

# Left to itself, CMake would ask the GPU that is not there.
if(NOT "$ENV{WAVETANK_GPU}" STREQUAL "")
  set(CMAKE_HIP_ARCHITECTURES "$ENV{WAVETANK_GPU}" CACHE STRING "HIP architectures")
else()
  set(CMAKE_HIP_ARCHITECTURES gfx942 CACHE STRING "HIP architectures")
endif()

set(CMAKE_HIP_COMPILER_ROCM_ROOT "${CMAKE_CURRENT_LIST_DIR}")
set(hip_DIR "${CMAKE_CURRENT_LIST_DIR}/lib/cmake/hip" CACHE PATH "HIP's CMake package")

set(CMAKE_TEST_LAUNCHER "${WAVETANK_PROGRAM};run;--" CACHE STRING "What CTest starts each test program with")
