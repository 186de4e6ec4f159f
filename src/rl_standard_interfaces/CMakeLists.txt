# colcon does not look below this package, so the folders here never override a ROS installation's.
cmake_minimum_required(VERSION 3.20)
project(rl_standard_interfaces NONE)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
include(ExternalProject)

option(RL_DRIVER_TYPES "Also build the types that only robots' drivers need" ON)
set(inherited "")
if(CMAKE_PROJECT_INCLUDE)
  set(inherited "-DCMAKE_PROJECT_INCLUDE=${CMAKE_PROJECT_INCLUDE}")
endif()

# What an earlier build put here does not count as installed.
set(own_prefix "${CMAKE_INSTALL_PREFIX}")
set(other_prefixes "$ENV{AMENT_PREFIX_PATH}")
string(REPLACE ":" ";" other_prefixes "${other_prefixes}")
list(REMOVE_ITEM other_prefixes "${own_prefix}")

foreach(package control_msgs franka_msgs tf2_msgs ur_msgs)
  find_file(${package}_manifest "share/${package}/package.xml"
    PATHS ${other_prefixes} NO_DEFAULT_PATH NO_CACHE)
  if(NOT ${package}_manifest AND (RL_DRIVER_TYPES OR package STREQUAL "tf2_msgs"))
    ExternalProject_Add(${package}
      SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}/${package}"
      BUILD_ALWAYS ON
      CMAKE_ARGS
        -DBUILD_TESTING=OFF ${inherited}
        "-DCMAKE_INSTALL_PREFIX=${own_prefix}"
        "-DPython3_EXECUTABLE=${Python3_EXECUTABLE}")
  endif()
endforeach()

ament_get_python_install_dir(PYTHON_INSTALL_DIR)
ament_environment_hooks(paths.dsv.in)
ament_package()
