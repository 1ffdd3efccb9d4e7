<?xml version="1.0"?>
<!-- Two arms with the joint layout and dimensions of the AgileX Piper. The table is z = 0, and +x is forward. -->
<robot name="dual_arm">
  <material name="shell"><color rgba="0.88 0.89 0.9 1"/></material>
  <material name="joint"><color rgba="0.2 0.21 0.23 1"/></material>
  <material name="pad"><color rgba="0.11 0.11 0.12 1"/></material>
  <material name="accent"><color rgba="0.5 0.33 0.72 1"/></material>

  <link name="world">
    <visual><origin xyz="-0.09 0 0.005"/><geometry><box size="0.08 0.08 0.01"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="-0.09 0 0.34"/><geometry><cylinder radius="0.012" length="0.68"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.067 0 0.674"/><geometry><box size="0.07 0.02 0.012"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="-0.0285 0 0.6636" rpy="0 1.0123 0"/><geometry><box size="0.025 0.09 0.025"/></geometry><material name="joint"/></visual>
  </link>

  <joint name="left_mount" type="fixed">
    <parent link="world"/><child link="left_base_link"/><origin xyz="0 0.3 0"/>
  </joint>
  <link name="left_base_link">
    <visual><origin xyz="-0.009 0 0.004"/><geometry><box size="0.1 0.09 0.008"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0 0.041"/><geometry><cylinder radius="0.04" length="0.066"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.078"/><geometry><cylinder radius="0.0405" length="0.008"/></geometry><material name="accent"/></visual>
  </link>
  <joint name="left_joint1" type="revolute">
    <parent link="left_base_link"/><child link="left_link1"/><origin xyz="0 0 0.123" rpy="0 0 -1.5708"/>
    <axis xyz="0 0 1"/><limit lower="-2.618" upper="2.618" effort="100" velocity="3"/>
  </joint>
  <link name="left_link1">
    <visual><origin xyz="0 0 -0.02"/><geometry><cylinder radius="0.037" length="0.042"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.032" length="0.07"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="left_joint2" type="revolute">
    <parent link="left_link1"/><child link="left_link2"/><origin xyz="0 0 0" rpy="1.5708 -0.10095 -1.5708"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="3.14" effort="100" velocity="3"/>
  </joint>
  <link name="left_link2">
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.03" length="0.094"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.018" length="0.098"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="0.1075 -0.02 0" rpy="0 1.5708 -0.1839"/><geometry><cylinder radius="0.022" length="0.2187"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.215 -0.04 0"/><geometry><sphere radius="0.0225"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.25 -0.02 0" rpy="0 1.5708 0.5191"/><geometry><cylinder radius="0.022" length="0.0806"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.28503 0 0"/><geometry><cylinder radius="0.03" length="0.094"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0.28503 0 0"/><geometry><cylinder radius="0.018" length="0.098"/></geometry><material name="accent"/></visual>
  </link>
  <joint name="left_joint3" type="revolute">
    <parent link="left_link2"/><child link="left_link3"/><origin xyz="0.28503 0 0" rpy="0 0 1.3826"/>
    <axis xyz="0 0 1"/><limit lower="-2.967" upper="0" effort="100" velocity="3"/>
  </joint>
  <link name="left_link3">
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.0315" length="0.066"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.011 0.035 0" rpy="0 1.5708 1.2663"/><geometry><cylinder radius="0.02" length="0.0734"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.022 0.105 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.0175" length="0.09"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.022 0.1765 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.028" length="0.063"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.022 0.2115 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.0285" length="0.007"/></geometry><material name="accent"/></visual>
  </link>
  <joint name="left_joint4" type="revolute">
    <parent link="left_link3"/><child link="left_link4"/><origin xyz="0.021984 0.25075 0" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 -1"/><limit lower="-1.832" upper="1.832" effort="100" velocity="3"/>
  </joint>
  <link name="left_link4">
    <visual><origin xyz="0 0 -0.018"/><geometry><cylinder radius="0.027" length="0.036"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.028" length="0.062"/></geometry><material name="joint"/></visual>
  </link>
  <joint name="left_joint5" type="revolute">
    <parent link="left_link4"/><child link="left_link5"/><origin xyz="0 0 0" rpy="1.5708 -0.087266 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.22" upper="1.22" effort="100" velocity="3"/>
  </joint>
  <link name="left_link5">
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.017" length="0.066"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="0 0.0225 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.025" length="0.035"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.0635 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.029" length="0.055"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="left_joint6" type="revolute">
    <parent link="left_link5"/><child link="left_link6"/><origin xyz="0 0.091 0.0014165" rpy="-1.5708 -1.5708 0"/>
    <axis xyz="0 0 -1"/><limit lower="-3.14" upper="3.14" effort="100" velocity="3"/>
  </joint>
  <link name="left_link6">
    <visual><origin xyz="0 0 0.02"/><geometry><cylinder radius="0.0285" length="0.04"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0.005 0.05"/><geometry><box size="0.144 0.07 0.02"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.0635"/><geometry><box size="0.145 0.02 0.007"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0.005 0.05"/><geometry><box size="0.06 0.072 0.006"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="0 0.044 0.008"/><geometry><box size="0.02 0.04 0.005"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0.0744 0.0128" rpy="0.3491 0 0"/><geometry><box size="0.042 0.03 0.02"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0.0707 0.0231" rpy="0.3491 0 0"/><geometry><cylinder radius="0.007" length="0.002"/></geometry><material name="pad"/></visual>
  </link>
  <joint name="left_joint7" type="prismatic">
    <parent link="left_link6"/><child link="left_link7"/><origin xyz="0 0 0.13503" rpy="1.5708 0 1.5708"/>
    <axis xyz="0 0 -1"/><limit lower="-0.038" upper="0" effort="20" velocity="0.2"/>
  </joint>
  <link name="left_link7">
    <visual><origin xyz="0 -0.00403 0.003"/><geometry><box size="0.026 0.018 0.006"/></geometry><material name="pad"/></visual>
    <visual><origin xyz="0 -0.02303 0.005"/><geometry><box size="0.03 0.02 0.01"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 -0.04253 0.008"/><geometry><box size="0.039 0.019 0.016"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 -0.06153 0.011"/><geometry><box size="0.052 0.019 0.022"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="left_joint8" type="prismatic">
    <parent link="left_link6"/><child link="left_link8"/><origin xyz="0 0 0.13503" rpy="-1.5708 0 1.5708"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="0.038" effort="20" velocity="0.2"/>
  </joint>
  <link name="left_link8">
    <visual><origin xyz="0 0.00403 0.003"/><geometry><box size="0.026 0.018 0.006"/></geometry><material name="pad"/></visual>
    <visual><origin xyz="0 0.02303 0.005"/><geometry><box size="0.03 0.02 0.01"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0.04253 0.008"/><geometry><box size="0.039 0.019 0.016"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0.06153 0.011"/><geometry><box size="0.052 0.019 0.022"/></geometry><material name="shell"/></visual>
  </link>

  <joint name="right_mount" type="fixed">
    <parent link="world"/><child link="right_base_link"/><origin xyz="0 -0.3 0"/>
  </joint>
  <link name="right_base_link">
    <visual><origin xyz="-0.009 0 0.004"/><geometry><box size="0.1 0.09 0.008"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0 0.041"/><geometry><cylinder radius="0.04" length="0.066"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.078"/><geometry><cylinder radius="0.0405" length="0.008"/></geometry><material name="accent"/></visual>
  </link>
  <joint name="right_joint1" type="revolute">
    <parent link="right_base_link"/><child link="right_link1"/><origin xyz="0 0 0.123" rpy="0 0 -1.5708"/>
    <axis xyz="0 0 1"/><limit lower="-2.618" upper="2.618" effort="100" velocity="3"/>
  </joint>
  <link name="right_link1">
    <visual><origin xyz="0 0 -0.02"/><geometry><cylinder radius="0.037" length="0.042"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.032" length="0.07"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="right_joint2" type="revolute">
    <parent link="right_link1"/><child link="right_link2"/><origin xyz="0 0 0" rpy="1.5708 -0.10095 -1.5708"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="3.14" effort="100" velocity="3"/>
  </joint>
  <link name="right_link2">
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.03" length="0.094"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.018" length="0.098"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="0.1075 -0.02 0" rpy="0 1.5708 -0.1839"/><geometry><cylinder radius="0.022" length="0.2187"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.215 -0.04 0"/><geometry><sphere radius="0.0225"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.25 -0.02 0" rpy="0 1.5708 0.5191"/><geometry><cylinder radius="0.022" length="0.0806"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.28503 0 0"/><geometry><cylinder radius="0.03" length="0.094"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0.28503 0 0"/><geometry><cylinder radius="0.018" length="0.098"/></geometry><material name="accent"/></visual>
  </link>
  <joint name="right_joint3" type="revolute">
    <parent link="right_link2"/><child link="right_link3"/><origin xyz="0.28503 0 0" rpy="0 0 1.3826"/>
    <axis xyz="0 0 1"/><limit lower="-2.967" upper="0" effort="100" velocity="3"/>
  </joint>
  <link name="right_link3">
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.0315" length="0.066"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.011 0.035 0" rpy="0 1.5708 1.2663"/><geometry><cylinder radius="0.02" length="0.0734"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.022 0.105 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.0175" length="0.09"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.022 0.1765 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.028" length="0.063"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.022 0.2115 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.0285" length="0.007"/></geometry><material name="accent"/></visual>
  </link>
  <joint name="right_joint4" type="revolute">
    <parent link="right_link3"/><child link="right_link4"/><origin xyz="0.021984 0.25075 0" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 -1"/><limit lower="-1.832" upper="1.832" effort="100" velocity="3"/>
  </joint>
  <link name="right_link4">
    <visual><origin xyz="0 0 -0.018"/><geometry><cylinder radius="0.027" length="0.036"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.028" length="0.062"/></geometry><material name="joint"/></visual>
  </link>
  <joint name="right_joint5" type="revolute">
    <parent link="right_link4"/><child link="right_link5"/><origin xyz="0 0 0" rpy="1.5708 -0.087266 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.22" upper="1.22" effort="100" velocity="3"/>
  </joint>
  <link name="right_link5">
    <visual><origin xyz="0 0 0"/><geometry><cylinder radius="0.017" length="0.066"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="0 0.0225 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.025" length="0.035"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.0635 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.029" length="0.055"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="right_joint6" type="revolute">
    <parent link="right_link5"/><child link="right_link6"/><origin xyz="0 0.091 0.0014165" rpy="-1.5708 -1.5708 0"/>
    <axis xyz="0 0 -1"/><limit lower="-3.14" upper="3.14" effort="100" velocity="3"/>
  </joint>
  <link name="right_link6">
    <visual><origin xyz="0 0 0.02"/><geometry><cylinder radius="0.0285" length="0.04"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0.005 0.05"/><geometry><box size="0.144 0.07 0.02"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.0635"/><geometry><box size="0.145 0.02 0.007"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0.005 0.05"/><geometry><box size="0.06 0.072 0.006"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="0 0.044 0.008"/><geometry><box size="0.02 0.04 0.005"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0.0744 0.0128" rpy="0.3491 0 0"/><geometry><box size="0.042 0.03 0.02"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0.0707 0.0231" rpy="0.3491 0 0"/><geometry><cylinder radius="0.007" length="0.002"/></geometry><material name="pad"/></visual>
  </link>
  <joint name="right_joint7" type="prismatic">
    <parent link="right_link6"/><child link="right_link7"/><origin xyz="0 0 0.13503" rpy="1.5708 0 1.5708"/>
    <axis xyz="0 0 -1"/><limit lower="-0.038" upper="0" effort="20" velocity="0.2"/>
  </joint>
  <link name="right_link7">
    <visual><origin xyz="0 -0.00403 0.003"/><geometry><box size="0.026 0.018 0.006"/></geometry><material name="pad"/></visual>
    <visual><origin xyz="0 -0.02303 0.005"/><geometry><box size="0.03 0.02 0.01"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 -0.04253 0.008"/><geometry><box size="0.039 0.019 0.016"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 -0.06153 0.011"/><geometry><box size="0.052 0.019 0.022"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="right_joint8" type="prismatic">
    <parent link="right_link6"/><child link="right_link8"/><origin xyz="0 0 0.13503" rpy="-1.5708 0 1.5708"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="0.038" effort="20" velocity="0.2"/>
  </joint>
  <link name="right_link8">
    <visual><origin xyz="0 0.00403 0.003"/><geometry><box size="0.026 0.018 0.006"/></geometry><material name="pad"/></visual>
    <visual><origin xyz="0 0.02303 0.005"/><geometry><box size="0.03 0.02 0.01"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0.04253 0.008"/><geometry><box size="0.039 0.019 0.016"/></geometry><material name="joint"/></visual>
    <visual><origin xyz="0 0.06153 0.011"/><geometry><box size="0.052 0.019 0.022"/></geometry><material name="shell"/></visual>
  </link>
</robot>
