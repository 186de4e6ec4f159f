<?xml version="1.0" encoding="UTF-8"?>
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <!-- Fast DDS's own shared memory, of 512 kB, loses part of nearly every RGB-D frame. This one
         is added to the usual transports, and a graph's still fit into Docker's 64 MB. -->
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>room_for_a_frame</transport_id>
        <type>SHM</type>
        <segment_size>2000000</segment_size>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="large_messages" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>room_for_a_frame</transport_id>
        </userTransports>
      </rtps>
    </participant>
    <!-- A burst of large images still overruns it, and a reader asks again for what it lost only
         at the writer's next heartbeat, by default 3 s later. Idle writers send no heartbeats. -->
    <data_writer profile_name="quick_repair" is_default_profile="true">
      <times>
        <heartbeatPeriod>
          <sec>0</sec>
          <nanosec>20000000</nanosec>
        </heartbeatPeriod>
      </times>
    </data_writer>
  </profiles>
</dds>
