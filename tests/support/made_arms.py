"""Writes the package of an arm, as a maker would: xacro with arguments, meshes and a gripper."""

import trimesh

_ROBOT = """<?xml version="1.0"?>
<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="$(arg name)">
  <xacro:arg name="name" default="lanky"/>
  <xacro:arg name="dof" default="6"/>
  <xacro:arg name="size" default="1.0"/>
  <xacro:arg name="hand" default="slides"/>
  <xacro:arg name="kind" default="plain"/>
  <xacro:include filename="$(find lanky_description)/urdf/parts.xacro"/>
  <xacro:property name="limits"
    value="${xacro.load_yaml('$(find lanky_description)/config/$(arg kind).yaml')}"/>
  <link name="world"/>
  <xacro:arm prefix="" at="0 0 0" dof="$(arg dof)" s="$(arg size)" hand="$(arg hand)"/>
</robot>
"""
_PARTS = """<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:macro name="part" params="name parent up axis length type:=revolute range:=3.0 s:=^">
    <link name="${name}">
      <collision><origin xyz="0 0 ${s * length / 2}"/><geometry>
        <mesh filename="package://lanky_description/meshes/tube.stl"
          scale="${s * 0.001} ${s * 0.001} ${s * length * 0.001}"/>
      </geometry></collision>
    </link>
    <joint name="${name}_joint" type="${type}">
      <parent link="${parent}"/><child link="${name}"/>
      <origin xyz="0 0 ${s * up}"/><axis xyz="${axis}"/>
      <limit lower="${-range}" upper="${range}" velocity="${limits['speed']}" effort="0"/>
    </joint>
  </xacro:macro>
  <xacro:macro name="finger" params="name parent side type s:=^ *joint">
    <link name="${name}"><collision><origin xyz="0 ${s * side * 0.006} ${s * 0.03}"/>
      <geometry><box size="${s * 0.02} ${s * 0.012} ${s * 0.06}"/></geometry></collision></link>
    <joint name="${name}_joint" type="${type}">
      <parent link="${parent}"/><child link="${name}"/><origin xyz="0 0 ${s * 0.08}"/>
      <axis xyz="0 ${side} 0"/><limit lower="0" upper="${s * 0.05}" velocity="0.1" effort="9"/>
      <xacro:insert_block name="joint"/>
    </joint>
  </xacro:macro>
  <xacro:macro name="arm" params="prefix at dof s hand">
    <link name="${prefix}base_link"><collision><origin xyz="0 0 ${s * 0.05}"/>
      <geometry><cylinder radius="${s * 0.07}" length="${s * 0.1}"/></geometry></collision></link>
    <joint name="${prefix}mount" type="fixed">
      <parent link="world"/><child link="${prefix}base_link"/><origin xyz="${at}"/></joint>
    <xacro:part name="${prefix}turret" parent="${prefix}base_link" up="0.1" axis="0 0 1"
      length="0.15" type="continuous"/>
    <xacro:part name="${prefix}upper" parent="${prefix}turret" up="0.15" axis="0 1 0"
      length="0.2" range="2.0"/>
    <xacro:part name="${prefix}twist" parent="${prefix}upper" up="0.2" axis="0 0 1" length="0.25"
      type="${'revolute' if dof == 7 else 'fixed'}"/>
    <xacro:part name="${prefix}fore" parent="${prefix}twist" up="0.25" axis="0 1 0" length="0.2"
      range="2.7"/>
    <xacro:part name="${prefix}roll" parent="${prefix}fore" up="0.2" axis="0 0 -1" length="0.22"
      type="${'fixed' if dof == 5 else 'revolute'}"/>
    <xacro:part name="${prefix}wrist" parent="${prefix}roll" up="0.22" axis="0 1 0" length="0.06"
      range="2.2"/>
    <xacro:part name="${prefix}palm" parent="${prefix}wrist" up="0.06" axis="0 0 1" length="0.08"/>
    <link name="${prefix}tool0"/>
    <joint name="${prefix}to_tool" type="fixed"><parent link="${prefix}palm"/>
      <child link="${prefix}tool0"/><origin xyz="0 0 ${s * 0.08}"/></joint>
    <xacro:unless value="${hand == 'none'}">
      <xacro:finger name="${prefix}left_finger" parent="${prefix}palm" side="1" type="prismatic">
        <dynamics/></xacro:finger>
      <xacro:finger name="${prefix}right_finger" parent="${prefix}palm" side="-1"
        type="${'fixed' if hand == 'one' else 'prismatic'}">
        <mimic joint="${prefix}left_finger_joint"/></xacro:finger>
    </xacro:unless>
  </xacro:macro>
</robot>
"""
_PAIR = """<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="pair">
  <xacro:include filename="parts.xacro"/>
  <xacro:property name="limits" value="${dict(speed=2)}"/>
  <link name="world"/>
  <xacro:arm prefix="a_" at="0.3 0.5 0.8" dof="6" s="1" hand="slides"/>
  <xacro:arm prefix="b_" at="0.3 -0.5 0.8" dof="6" s="1" hand="slides"/>
</robot>
"""


def write_maker(folder):
    """Return the arm's xacro file. As in a clone, the folder is not named after the package."""
    package = folder / "Lanky-Robots"
    for name in ("urdf", "config", "meshes"):
        (package / name).mkdir(parents=True)
    (package / "package.xml").write_text("<package><name>lanky_description</name></package>")
    (package / "config" / "plain.yaml").write_text("speed: 2.5")
    (package / "config" / "slow.yaml").write_text("speed: 0.6")
    trimesh.creation.cylinder(30, 1000, sections=12).export(package / "meshes" / "tube.stl")
    (package / "urdf" / "parts.xacro").write_text(_PARTS)
    (package / "urdf" / "pair.xacro").write_text(_PAIR)
    (package / "urdf" / "lanky.urdf.xacro").write_text(_ROBOT)
    return package / "urdf" / "lanky.urdf.xacro"
