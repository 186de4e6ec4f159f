<launch>
  <!-- Written by `rl drivers`. After a change to the rig, write it again. -->
  <arg name="mock" default="false" description="The makers' mock hardware, and no cameras."/>
  <set_env name="ROS_AUTOMATIC_DISCOVERY_RANGE" value="{{ discovery | upper }}"/>
  <let name="folder" value="$(dirname)"/>
{% for device in devices %}

{% include device.kind ~ ".xml" %}
{% endfor %}
</launch>
