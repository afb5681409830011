cmake_minimum_required(VERSION 3.18)
project(caller LANGUAGES CXX)

set(KERNELS "" CACHE FILEPATH "The static library of the kernels, if cargo is not to build it")
add_library(kernels STATIC IMPORTED)
if(NOT KERNELS)
  set(KERNELS ${CMAKE_BINARY_DIR}/cargo/einkorn/release/examples/libheat_kernels.a)
  # cargo knows what has changed, so it runs in every build.
  add_custom_target(cargo
    COMMAND ${CMAKE_COMMAND} -E env CARGO_TARGET_DIR=${CMAKE_BINARY_DIR}/cargo cargo einkorn build --release --example heat_kernels
    WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
    BYPRODUCTS ${KERNELS}
    USES_TERMINAL)
  add_dependencies(kernels cargo)
endif()
find_package(Threads REQUIRED)
set_target_properties(kernels PROPERTIES IMPORTED_LOCATION ${KERNELS})
target_link_libraries(kernels INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m rt)
target_link_options(kernels INTERFACE LINKER:--gc-sections)

option(WITH_FORTRAN "Build the Fortran program" ON)
if(WITH_FORTRAN)
  enable_language(Fortran)
  add_executable(from-fortran kernels.f90 main.f90)
  target_link_libraries(from-fortran kernels)
endif()

option(WITH_CUDA "Give the C++ program a CUDA array and stream" OFF)
if(WITH_CUDA)
  enable_language(CUDA)
  set_source_files_properties(main.cpp PROPERTIES LANGUAGE CUDA)
endif()
add_executable(from-cpp main.cpp)
target_link_libraries(from-cpp kernels)
