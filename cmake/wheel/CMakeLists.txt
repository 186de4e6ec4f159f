# What a wheel holds beyond Python: the compiled interfaces, and what makes its environment a ROS
# prefix. It builds against the ROS wheels in pip's build environment.
cmake_minimum_required(VERSION 3.20)
project(ros2_robot_learning NONE)
cmake_path(SET root NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../..")
set(stage "${CMAKE_BINARY_DIR}/stage")

function(ask_python variable code)
  execute_process(COMMAND "${Python3_EXECUTABLE}" -c "${code}"
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${answer}" PARENT_SCOPE)
endfunction()
ask_python(ros "import ament_package, pathlib; print(pathlib.Path(ament_package.__file__).parents[4])")
ask_python(headers "import sysconfig; print(sysconfig.get_path('include'))")
ask_python(numpy_headers "import numpy; print(numpy.get_include())")

# The ROS wheels name include folders of the machine that built them, which stops CMake.
file(GLOB exports "${ros}/share/*/cmake/export_*__rosidl_generator_pyExport.cmake")
foreach(export IN LISTS exports)
  file(READ "${export}" text)
  string(REGEX REPLACE "/opt/python/[^;\"]*/numpy/_?core/include" "${numpy_headers}" text "${text}")
  string(REGEX REPLACE "/opt/python/[^/]*/include/python[0-9.]*" "${headers}" text "${text}")
  file(WRITE "${export}" "${text}")
endforeach()

set(ENV{AMENT_PREFIX_PATH} "${ros}")
set(ENV{CMAKE_PREFIX_PATH} "${ros}")
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
foreach(package rl_interfaces rl_standard_interfaces/control_msgs rl_standard_interfaces/franka_msgs
    rl_standard_interfaces/tf2_msgs rl_standard_interfaces/ur_msgs)
  set(build "${CMAKE_BINARY_DIR}/${package}")
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND "${CMAKE_COMMAND}"
    -S "${root}/src/${package}" -B "${build}" -G "Unix Makefiles" -DBUILD_TESTING=OFF
    "-DCMAKE_PROJECT_INCLUDE=${root}/cmake/python_types_only.cmake"
    "-DCMAKE_INSTALL_PREFIX=${stage}" "-DPython3_EXECUTABLE=${Python3_EXECUTABLE}")
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND "${CMAKE_COMMAND}"
    --build "${build}" --target install --parallel ${cores})
endforeach()

file(GLOB modules "${stage}/lib/python*/site-packages")
file(GLOB libraries "${stage}/lib/*.so")
install(DIRECTORY "${modules}/" DESTINATION "${SKBUILD_PLATLIB_DIR}"
  PATTERN __pycache__ EXCLUDE PATTERN *.egg-info EXCLUDE)
install(FILES ${libraries} DESTINATION "${SKBUILD_DATA_DIR}/lib")
install(DIRECTORY "${stage}/share/" DESTINATION "${SKBUILD_DATA_DIR}/share"
  FILES_MATCHING PATTERN *.msg PATTERN *.srv PATTERN *.action REGEX /resource_index/packages/)

install(DIRECTORY "${root}/config" "${root}/launch" DESTINATION "${SKBUILD_DATA_DIR}/share/rl_bringup"
  PATTERN __pycache__ EXCLUDE)
foreach(package rl_bringup rl_nodes)
  install(FILES "${root}/src/rl_nodes/resource/rl_nodes" RENAME ${package}
    DESTINATION "${SKBUILD_DATA_DIR}/share/ament_index/resource_index/packages")
endforeach()
file(GLOB sources "${root}/src/rl_nodes/rl_nodes/*.py")
foreach(source IN LISTS sources)
  file(STRINGS "${source}" is_node REGEX "^NODE = ")
  if(is_node)
    cmake_path(GET source STEM node)
    install(PROGRAMS node RENAME ${node} DESTINATION "${SKBUILD_DATA_DIR}/lib/rl_nodes")
  endif()
endforeach()
