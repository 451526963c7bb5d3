# What is installed beside the programs.

# Each page of docs/ is a manual page too: hproxy-NAME(7), unless it is named here.
set(page_of_usage hproxy.1)
set(page_of_persistent hproxy-agent.1)
set(page_of_configuration hproxy.conf.5)

find_program(AWK awk REQUIRED)
set(to_roff ${CMAKE_CURRENT_SOURCE_DIR}/manual/to-roff.awk)
file(GLOB documents CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(document ${documents})
  get_filename_component(name ${document} NAME_WE)
  if(NOT page_of_${name})
    set(page_of_${name} hproxy-${name}.7)
  endif()
  string(APPEND page_names " ${name}=${page_of_${name}}")
endforeach()
foreach(document ${documents})
  get_filename_component(name ${document} NAME_WE)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${page_of_${name}})
  add_custom_command(OUTPUT ${page} DEPENDS ${document} ${to_roff} VERBATIM COMMENT ""
    COMMAND ${AWK} -v "pages=${page_names}" -v version=${PROJECT_VERSION} -f ${to_roff} ${document} > ${page})
  string(REGEX MATCH ".$" section ${page})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  list(APPEND pages ${page})
endforeach()
add_custom_target(manual ALL DEPENDS ${pages})
install(FILES manual/hproxy-ssh.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN quickstart EXCLUDE)

install(FILES completions/hproxy.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME hproxy)
install(FILES completions/hproxy.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _hproxy)
install(FILES modulefile DESTINATION share/modulefiles/hproxy RENAME ${PROJECT_VERSION})
install(SCRIPT systemd/install.cmake)
