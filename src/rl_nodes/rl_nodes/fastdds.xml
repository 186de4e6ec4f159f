<?xml version="1.0" encoding="UTF-8"?>
<!-- A burst of large images overruns Fast DDS's buffers, and a reader asks again for what it lost
     only at the writer's next heartbeat, by default 3 s later. Idle writers send no heartbeats. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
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
