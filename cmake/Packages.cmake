# The Debian packages that scripts/package makes: harrow, harrow-coordinator and harrow-agent.
set(HARROW_MAINTAINER "The Harrow developers <harrow@localhost>" CACHE STRING "Whom the packages name as their maker")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT ${HARROW_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GPU test farm for ML compilers")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_COMPONENTS_ALL cli coordinator coordinator_config agent agent_config)

set(CPACK_COMPONENT_CLI_GROUP harrow)
set(CPACK_DEBIAN_HARROW_PACKAGE_NAME harrow)
set(CPACK_DEBIAN_HARROW_DESCRIPTION "The command line, with the shipped suites and jobs, and the manual.")
set(CPACK_DEBIAN_HARROW_PACKAGE_SUGGESTS "harrow-coordinator, harrow-agent")

# harrow_daemon_package(ROLE DESCRIPTION ... DEPENDS ... RECOMMENDS ... CONFIG FILES...)
function(harrow_daemon_package role)
  cmake_parse_arguments(ARG "" "DESCRIPTION;DEPENDS;RECOMMENDS" "CONFIG" ${ARGN})
  set(control ${PROJECT_BINARY_DIR}/debian/${role})
  foreach(script postinst prerm postrm)
    configure_file(deploy/debian/${script} ${control}/${script} @ONLY)
  endforeach()
  list(JOIN ARG_CONFIG "\n" conffiles)
  file(CONFIGURE OUTPUT ${control}/conffiles CONTENT "${conffiles}\n")

  string(TOUPPER ${role} component)
  set(package CPACK_DEBIAN_HARROW_${component})
  set(CPACK_COMPONENT_${component}_GROUP harrow_${role} PARENT_SCOPE)
  set(CPACK_COMPONENT_${component}_CONFIG_GROUP harrow_${role} PARENT_SCOPE)
  set(${package}_PACKAGE_NAME harrow-${role} PARENT_SCOPE)
  set(${package}_DESCRIPTION ${ARG_DESCRIPTION} PARENT_SCOPE)
  set(${package}_PACKAGE_DEPENDS "systemd-standalone-sysusers | systemd, ${ARG_DEPENDS}" PARENT_SCOPE)
  set(${package}_PACKAGE_RECOMMENDS ${ARG_RECOMMENDS} PARENT_SCOPE)
  set(${package}_PACKAGE_CONTROL_EXTRA ${control}/conffiles ${control}/postinst ${control}/prerm ${control}/postrm
      PARENT_SCOPE)
endfunction()

harrow_daemon_package(
  coordinator
  DESCRIPTION "The coordinator, which holds the job queue and the results, and serves the dashboard."
  # Hooks call the command line, and schedules have time zones.
  DEPENDS "harrow (= ${PROJECT_VERSION}), tzdata"
  RECOMMENDS "git, python3"
  CONFIG /etc/harrow/coordinator.yaml)
harrow_daemon_package(
  agent
  DESCRIPTION "The agent, which runs a farm's tasks on this host's cards."
  DEPENDS ca-certificates
  # What the shipped suites use.
  RECOMMENDS "g++, git, python3, python3-dev, python3-venv"
  CONFIG /etc/harrow/agent.yaml /etc/harrow/agent.env)

include(CPack)
