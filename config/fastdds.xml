<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's own shared-memory segment, 512 KB, is smaller than one image: pieces are overwritten
     before they are read, and come again 100 ms or more later. Only the publisher needs this file. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>whole_frames</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="sim_robot" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>whole_frames</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
