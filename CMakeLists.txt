cmake_minimum_required(VERSION 3.16)
project(physeval)

option(PHYSEVAL_INSTALL_PYTHON "Install the Python packages; off where pip has installed them" ON)

# Before the subdirectory, so that both packages see ament's variables.
find_package(ament_cmake REQUIRED)
add_subdirectory(physeval_msgs)

if(PHYSEVAL_INSTALL_PYTHON)
  ament_python_install_package(physeval_model)
  ament_python_install_package(physeval_ros)
endif()
install(PROGRAMS scripts/sim_robot DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY launch urdf config DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

# colcon sources only this package's hooks, and the message libraries must be found too.
ament_environment_hooks("${ament_cmake_package_templates_ENVIRONMENT_HOOK_LIBRARY_PATH}")
ament_package()
