# What `cmake --install` puts in place. Each component becomes a package (see Packages.cmake).
include(GNUInstallDirs)
set(share ${CMAKE_INSTALL_DATADIR})

install(TARGETS harrow COMPONENT cli)
# Side by side, since jobs name suites as ../suites/NAME.
install(DIRECTORY deploy/hooks deploy/jobs deploy/suites DESTINATION ${share}/harrow COMPONENT cli
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(DIRECTORY deploy/github deploy/gitlab DESTINATION ${share}/harrow COMPONENT cli PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT cli)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT cli)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright COMPONENT cli)
if(HARROW_STATIC_GRPC)
  foreach(package libabsl-dev libgrpc-dev libprotobuf-dev libre2-dev)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright.${package}
            COMPONENT cli OPTIONAL)
  endforeach()
endif()
install(FILES deploy/completion/harrow.bash DESTINATION ${share}/bash-completion/completions RENAME harrow COMPONENT cli)
install(FILES deploy/completion/harrow.zsh DESTINATION ${share}/zsh/vendor-completions RENAME _harrow COMPONENT cli)
install(FILES deploy/completion/harrow.fish DESTINATION ${share}/fish/vendor_completions.d COMPONENT cli)

install(DIRECTORY deploy/prometheus DESTINATION ${share}/harrow COMPONENT coordinator)

foreach(role coordinator agent)
  install(TARGETS harrow-${role} COMPONENT ${role})
  install(FILES LICENSE DESTINATION ${share}/doc/harrow-${role} RENAME copyright COMPONENT ${role})
  install(FILES deploy/systemd/harrow-${role}.service DESTINATION lib/systemd/system COMPONENT ${role})
  install(FILES deploy/systemd/harrow-${role}.conf DESTINATION lib/sysusers.d COMPONENT ${role})
  install(FILES deploy/systemd/${role}.yaml DESTINATION ${share}/harrow/config COMPONENT ${role})
  # Only for the packages: dpkg keeps an admin's edits, and a second `cmake --install` would not.
  install(FILES deploy/systemd/${role}.yaml DESTINATION /etc/harrow COMPONENT ${role}_config EXCLUDE_FROM_ALL)
endforeach()
install(FILES deploy/systemd/agent.env DESTINATION /etc/harrow PERMISSIONS OWNER_READ OWNER_WRITE
        COMPONENT agent_config EXCLUDE_FROM_ALL)
