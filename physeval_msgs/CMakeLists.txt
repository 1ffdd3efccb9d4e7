cmake_minimum_required(VERSION 3.16)
project(physeval_msgs)

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/ActionChunk.msg
  msg/EpisodeEvent.msg
  srv/Reset.srv
  srv/Step.srv
  DEPENDENCIES builtin_interfaces std_msgs
)

# Where .venv lies in the source tree, so do NumPy's headers, and CMake refuses to export such a path.
set(python_target ${PROJECT_NAME}__rosidl_generator_py)
if(TARGET ${python_target})
  get_property(headers TARGET ${python_target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  list(TRANSFORM headers REPLACE "^/.+" "$<BUILD_INTERFACE:\\0>")
  set_property(TARGET ${python_target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${headers})
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
