cmake_minimum_required(VERSION 3.20)
project(rl_interfaces)

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/ExecutePrimitive.action
  msg/Decision.msg
  msg/EpisodeKey.msg
  msg/FrameStamps.msg
  msg/NamedArray.msg
  msg/Observation.msg
  msg/OperatorPrompt.msg
  msg/Primitive.msg
  msg/RobotFeedback.msg
  msg/RunConfig.msg
  msg/Transition.msg
  msg/Truth.msg
  msg/Weights.msg
  srv/AnswerPrompt.srv
  srv/Reset.srv
  srv/SelectAction.srv
  DEPENDENCIES builtin_interfaces std_msgs)
ament_export_dependencies(rosidl_default_runtime)
ament_package()
