<?xml version="1.0" encoding="UTF-8"?>
<!-- A burst of large images overruns Fast DDS's buffers, and a reader asks again for what it lost
     only at the writer's next heartbeat, by default 3 s later. Idle writers send no heartbeats.
     Nearly every RGB-D frame needs such a repair, so neither side waits its usual 5 ms to answer.
     A second, larger shared-memory transport was no faster, and with it listeners that lack this
     profile sometimes heard nothing. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <data_writer profile_name="quick_repair" is_default_profile="true">
      <times>
        <heartbeatPeriod>
          <sec>0</sec>
          <nanosec>20000000</nanosec>
        </heartbeatPeriod>
        <nackResponseDelay>
          <sec>0</sec>
          <nanosec>0</nanosec>
        </nackResponseDelay>
      </times>
    </data_writer>
    <data_reader profile_name="quick_request" is_default_profile="true">
      <times>
        <heartbeatResponseDelay>
          <sec>0</sec>
          <nanosec>0</nanosec>
        </heartbeatResponseDelay>
      </times>
    </data_reader>
  </profiles>
</dds>
