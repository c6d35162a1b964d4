# What is installed beside the programs. Each component is one Debian package. The units name their
# programs without a folder, so they work under /usr and under /usr/local.
set(RDMATGT_UNIT_ROOT lib CACHE STRING "The folder that holds systemd/system and udev/rules.d")
set(units "${RDMATGT_UNIT_ROOT}/systemd/system")

function(rdmatgt_man_page component file page name)
  cmake_path(GET file EXTENSION LAST_ONLY section)
  string(SUBSTRING "${section}" 1 1 section)
  set(source "${PROJECT_SOURCE_DIR}/docs/${page}")
  set(converter "${CMAKE_CURRENT_SOURCE_DIR}/make-man-page")
  add_custom_command(OUTPUT "${file}" DEPENDS "${source}" "${converter}" VERBATIM
                     COMMAND "${converter}" "${source}" "${file}" "${PROJECT_VERSION}" "${name}")
  add_custom_target("man-${file}" ALL DEPENDS "${file}")
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${file}"
          DESTINATION "${CMAKE_INSTALL_MANDIR}/man${section}" COMPONENT ${component})
endfunction()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME daemon)
install(FILES systemd/rdmatgt.service systemd/rdmatgt-sampler.service DESTINATION "${units}")
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME rdmatgt.conf)
install(FILES systemd/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME rdmatgt.conf)
install(FILES rdmatgt.rules.yml DESTINATION "${CMAKE_INSTALL_DATADIR}/rdmatgt")
install(DIRECTORY ../config/examples TYPE DOC)
rdmatgt_man_page(daemon rdmatgtd.8 service.md
                 "rdmatgtd, rdmatgt-sampler - block storage target for SRP, iSER and iSCSI")
install(FILES rdmatgt-sampler.8 DESTINATION "${CMAKE_INSTALL_MANDIR}/man8")
rdmatgt_man_page(daemon rdmatgt.toml.5 configuration.md
                 "rdmatgt.toml - the configuration file of rdmatgtd")

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cli)
install(PROGRAMS rdmatgt-connect TYPE SBIN)
install(FILES systemd/rdmatgt-connect@.service DESTINATION "${units}")
install(FILES 70-rdmatgt-rescan.rules DESTINATION "${RDMATGT_UNIT_ROOT}/udev/rules.d")
install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
rdmatgt_man_page(cli rdmatgt.1 cli.md "rdmatgt - administer rdmatgtd, and log in to it over SRP")
rdmatgt_man_page(cli rdmatgt-connect.8 hosts.md "rdmatgt-connect - keep a host connected to rdmatgtd")

if(TARGET rdmatgt-gui)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME gui)
  install(FILES desktop/rdmatgt-gui.desktop DESTINATION "${CMAKE_INSTALL_DATADIR}/applications")
  install(FILES desktop/rdmatgt-gui.svg
          DESTINATION "${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps")
  install(FILES desktop/org.example.rdmatgt.metainfo.xml
          DESTINATION "${CMAKE_INSTALL_DATADIR}/metainfo")
  rdmatgt_man_page(gui rdmatgt-gui.1 gui.md "rdmatgt-gui - watch and administer rdmatgtd in a window")
endif()
