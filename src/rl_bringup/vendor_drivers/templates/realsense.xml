  <arg name="{{ device.name }}_serial" default="" description="This RealSense's number, if there are several."/>
  <group unless="$(var mock)">
    <include file="$(find-pkg-share realsense2_camera)/launch/rs_launch.py">
      <arg name="camera_namespace" value="{{ device.namespace or '/' }}"/>
      <arg name="camera_name" value="{{ device.node }}"/>
      <!-- The driver drops the _, which keeps the number a text. -->
      <arg name="serial_no" value="_$(var {{ device.name }}_serial)"/>
      <arg name="rgb_camera.color_profile" value="{{ device.profile }}"/>
      <arg name="align_depth.enable" value="{{ device.aligns | lower }}"/>
      <arg name="pointcloud.enable" value="{{ device.has_points | lower }}"/>
    </include>
  </group>
