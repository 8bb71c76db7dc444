cmake_minimum_required(VERSION 3.24)
project(ordhinge LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

set(ORDHINGE_VARIANTS "" CACHE STRING "Instruction sets to build (baseline;avx2;avx512); empty: all")
set(ORDHINGE_CUDA AUTO CACHE STRING "Build the CUDA module: ON, OFF, or AUTO where nvcc is found")
option(ORDHINGE_OPENMP "Use OpenMP where the compiler has it" ON)
option(ORDHINGE_WERROR "Treat warnings as errors" OFF)

find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
# The build requirements keep their CMake files inside site-packages.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "import pathlib, sys; print(*(pathlib.Path(p).as_posix() for p in sys.path), sep=';', end='')"
  OUTPUT_VARIABLE python_path)
list(TRANSFORM python_path APPEND "/cmeel.prefix" OUTPUT_VARIABLE eigen_hints)
find_package(pybind11 CONFIG REQUIRED HINTS ${python_path})
find_package(Eigen3 3.4 CONFIG REQUIRED HINTS ${eigen_hints})

add_library(ordhinge_settings INTERFACE)
target_link_libraries(ordhinge_settings INTERFACE Eigen3::Eigen)
target_compile_definitions(ordhinge_settings INTERFACE EIGEN_DONT_PARALLELIZE)
if(ORDHINGE_OPENMP AND CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  # Plain /openmp, which CMake would choose, is OpenMP 2.0 and rejects `omp simd`.
  target_compile_options(ordhinge_settings INTERFACE /openmp:experimental)
elseif(ORDHINGE_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(ordhinge_settings INTERFACE OpenMP::OpenMP_CXX)
  endif()
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # It would take each file of a unity build for a header.
  target_compile_options(ordhinge_settings INTERFACE -Wno-subobject-linkage)
endif()
if(MSVC)
  set(flags_avx2 /arch:AVX2)
  set(flags_avx512 /arch:AVX512)
else()
  # Not -ffast-math: in a shared library it flushes denormals in the whole process.
  target_compile_options(ordhinge_settings INTERFACE
    -fno-trapping-math -fno-math-errno -ffp-contract=fast -fopenmp-simd)
  set(flags_avx2 -mavx2 -mfma)
  set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 warns about the placeholder operands in its own AVX-512 headers (GCC bug 105593).
    list(APPEND flags_avx512 -Wno-maybe-uninitialized -Wno-uninitialized)
  endif()
endif()

if(NOT ORDHINGE_VARIANTS)
  set(ORDHINGE_VARIANTS baseline)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
    list(APPEND ORDHINGE_VARIANTS avx2 avx512)
  endif()
endif()

function(add_extension module)
  pybind11_add_module(${module} ${ARGN})
  target_include_directories(${module} PRIVATE cpp)
  if(NOT MSVC)
    set(warnings -Wall -Wextra $<$<BOOL:${ORDHINGE_WERROR}>:-Werror>)
    target_compile_options(${module} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
  endif()
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    target_link_options(${module} PRIVATE
                        "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cpp/bindings/exports.map")
  endif()
  install(TARGETS ${module} LIBRARY DESTINATION ordhinge)
endfunction()

# Each folder compiles as one unit, which halves the time that goes to Eigen and pybind11.
file(GLOB folders RELATIVE "${PROJECT_SOURCE_DIR}/cpp" CONFIGURE_DEPENDS cpp/*)
list(REMOVE_ITEM folders cuda)
foreach(folder IN LISTS folders)
  file(GLOB files CONFIGURE_DEPENDS cpp/${folder}/*.cpp)
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${folder})
  list(APPEND sources ${files})
endforeach()

# One module for each instruction set. In a single binary the linker would merge their inline
# functions, and an older CPU could reach a newer instruction.
foreach(variant IN LISTS ORDHINGE_VARIANTS)
  set(module _core_${variant})
  add_extension(${module} ${sources})
  set_target_properties(${module} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_link_libraries(${module} PRIVATE ordhinge_settings)
  target_compile_options(${module} PRIVATE ${flags_${variant}})
  target_compile_definitions(${module} PRIVATE ORDHINGE_MODULE=${module})
endforeach()

if(ORDHINGE_CUDA)
  include(cpp/cuda/module.cmake)
endif()
