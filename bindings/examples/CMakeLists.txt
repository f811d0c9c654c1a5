# cmake -S . -B build -DMPI_HOME=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(examples C CXX Fortran)
find_package(MPI 5.0 REQUIRED)

add_executable(jacobi jacobi.c)
add_executable(user_threads user_threads.c)
add_library(profiler SHARED profiler.c)
foreach(target jacobi user_threads profiler)
  target_link_libraries(${target} MPI::MPI_C m)
endforeach()

add_executable(ring ring.f90)
target_link_libraries(ring MPI::MPI_Fortran)
