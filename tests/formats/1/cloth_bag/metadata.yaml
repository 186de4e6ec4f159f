rosbag2_bagfile_information:
  version: 8
  storage_identifier: mcap
  starting_time:
    nanoseconds_since_epoch: 1798703437477837365
  duration:
    nanoseconds: 2186058422
  message_count: 37
  topics_with_message_count:
  - topic_metadata:
      name: /run_config
      type: rl_interfaces/msg/RunConfig
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1\n  reliability: 1\n  durability:
        1\n  liveliness: 1\n  deadline:\n    sec: 9223372036\n    nsec: 854775807\n\
        \  lifespan:\n    sec: 9223372036\n    nsec: 854775807\n  liveliness_lease_duration:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  avoid_ros_namespace_conventions:
        false\n"
      type_description_hash: 
        RIHS01_26a50ab7f8aafcac323d2556abe899e5c92b44d24989150ccea37f817479a57b
    message_count: 1
  - topic_metadata:
      name: /robot_feedback
      type: rl_interfaces/msg/RobotFeedback
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1\n  reliability: 1\n  durability:
        1\n  liveliness: 1\n  deadline:\n    sec: 9223372036\n    nsec: 854775807\n\
        \  lifespan:\n    sec: 9223372036\n    nsec: 854775807\n  liveliness_lease_duration:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  avoid_ros_namespace_conventions:
        false\n"
      type_description_hash: 
        RIHS01_8076f8f617c727f7d90fe8cf1dcc541c3e2029746090b90359d34a93093aeae1
    message_count: 4
  - topic_metadata:
      name: /joint_states
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1\n  reliability: 1\n  durability:
        1\n  liveliness: 1\n  deadline:\n    sec: 9223372036\n    nsec: 854775807\n\
        \  lifespan:\n    sec: 9223372036\n    nsec: 854775807\n  liveliness_lease_duration:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  avoid_ros_namespace_conventions:
        false\n"
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
    message_count: 4
  - topic_metadata:
      name: /truth
      type: rl_interfaces/msg/Truth
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1\n  reliability: 1\n  durability:
        1\n  liveliness: 1\n  deadline:\n    sec: 9223372036\n    nsec: 854775807\n\
        \  lifespan:\n    sec: 9223372036\n    nsec: 854775807\n  liveliness_lease_duration:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  avoid_ros_namespace_conventions:
        false\n"
      type_description_hash: 
        RIHS01_f2210eb7cbe0eea6394c090ff7b81f837b71a9933bf2fe7010589ea1a0fc06bd
    message_count: 4
  - topic_metadata:
      name: /tf
      type: tf2_msgs/msg/TFMessage
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 100\n  reliability: 1\n  durability:
        2\n  liveliness: 1\n  deadline:\n    sec: 9223372036\n    nsec: 854775807\n\
        \  lifespan:\n    sec: 9223372036\n    nsec: 854775807\n  liveliness_lease_duration:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  avoid_ros_namespace_conventions:
        false\n"
      type_description_hash: 
        RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
    message_count: 5
  - topic_metadata:
      name: /observation
      type: rl_interfaces/msg/Observation
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1\n  reliability: 1\n  durability:
        1\n  liveliness: 1\n  deadline:\n    sec: 9223372036\n    nsec: 854775807\n\
        \  lifespan:\n    sec: 9223372036\n    nsec: 854775807\n  liveliness_lease_duration:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  avoid_ros_namespace_conventions:
        false\n"
      type_description_hash: 
        RIHS01_a4158bf3c73996cf2a0e1394741e11f87d60269f7a63d9685eb4c2e31ec27e11
    message_count: 4
  - topic_metadata:
      name: /camera/overhead/color/image_raw
      type: sensor_msgs/msg/Image
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 10\n  reliability: 1\n  durability:
        2\n  liveliness: 1\n  deadline:\n    sec: 9223372036\n    nsec: 854775807\n\
        \  lifespan:\n    sec: 9223372036\n    nsec: 854775807\n  liveliness_lease_duration:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  avoid_ros_namespace_conventions:
        false\n"
      type_description_hash: 
        RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
    message_count: 4
  - topic_metadata:
      name: /camera/overhead/aligned_depth_to_color/image_raw
      type: sensor_msgs/msg/Image
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 10\n  reliability: 1\n  durability:
        2\n  liveliness: 1\n  deadline:\n    sec: 9223372036\n    nsec: 854775807\n\
        \  lifespan:\n    sec: 9223372036\n    nsec: 854775807\n  liveliness_lease_duration:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  avoid_ros_namespace_conventions:
        false\n"
      type_description_hash: 
        RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
    message_count: 4
  - topic_metadata:
      name: /camera/overhead/color/camera_info
      type: sensor_msgs/msg/CameraInfo
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 10\n  reliability: 1\n  durability:
        2\n  liveliness: 1\n  deadline:\n    sec: 9223372036\n    nsec: 854775807\n\
        \  lifespan:\n    sec: 9223372036\n    nsec: 854775807\n  liveliness_lease_duration:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  avoid_ros_namespace_conventions:
        false\n"
      type_description_hash: 
        RIHS01_b3dfd68ff46c9d56c80fd3bd4ed22c7a4ddce8c8348f2f59c299e73118e7e275
    message_count: 4
  - topic_metadata:
      name: /transitions
      type: rl_interfaces/msg/Transition
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 300\n  reliability: 1\n  durability:
        1\n  liveliness: 1\n  deadline:\n    sec: 9223372036\n    nsec: 854775807\n\
        \  lifespan:\n    sec: 9223372036\n    nsec: 854775807\n  liveliness_lease_duration:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  avoid_ros_namespace_conventions:
        false\n"
      type_description_hash: 
        RIHS01_45972e58199943d2f913dfe6f64c80d2509080e2c2ba29919f2389bd76ede3c7
    message_count: 3
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - bag_0.mcap
  files:
  - path: bag_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1798703437477837365
    duration:
      nanoseconds: 2186058422
    message_count: 37
  custom_data: {}
  ros_distro: jazzy
