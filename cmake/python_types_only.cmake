# For CMAKE_PROJECT_INCLUDE on the ROS wheels. They have no rclcpp, so nothing could use the C++
# forms of our messages, which take most of a build's time. rclpy uses the C forms.
find_package(ament_cmake_core REQUIRED)

macro(ament_register_extension extension_point package_name cmake_filename)
  if(NOT "${package_name}" MATCHES "^rosidl_.*_cpp$")
    list(APPEND AMENT_EXTENSIONS_${extension_point} "${package_name}:${cmake_filename}")
  endif()
endmacro()
