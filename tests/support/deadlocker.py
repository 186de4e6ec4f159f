"""Provokes Fast DDS's deadlock in a node of the test's graph: `deadlocker.py NAME`.

It takes a writer that leaves while the node answers it, just as a lease is due for a check. So
this peer has a very short lease, and many writers that keep asking and leaving.
"""

import os
import sys
import time
from pathlib import Path

import rclpy
from rcl_interfaces.srv import ListParameters

PROFILE = """<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles"><profiles>
<participant profile_name="restless" is_default_profile="true"><rtps><builtin><discovery_config>
  <leaseDuration><sec>0</sec><nanosec>50000000</nanosec></leaseDuration>
  <leaseAnnouncement><sec>0</sec><nanosec>10000000</nanosec></leaseAnnouncement>
</discovery_config></builtin></rtps></participant>
<data_writer profile_name="insistent" is_default_profile="true"><times>
  <heartbeatPeriod><sec>0</sec><nanosec>200000</nanosec></heartbeatPeriod>
</times></data_writer>
</profiles></dds>"""

Path("restless.xml").write_text(PROFILE)
os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = "restless.xml"
rclpy.init(args=[])
node = rclpy.create_node("deadlocker")
while True:
    service = f"/{sys.argv[1]}/list_parameters"
    clients = [node.create_client(ListParameters, service) for _ in range(10)]
    time.sleep(0.01)
    for client in clients:
        client.call_async(ListParameters.Request())
    for client in clients:
        node.destroy_client(client)
