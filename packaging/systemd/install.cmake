# Runs at install time, as only then is the prefix known.
function(install_unit path wanted_by)
  set(template ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/service.in)
  get_filename_component(CMAKE_INSTALL_PREFIX "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  get_filename_component(name ${path} NAME)
  get_filename_component(folder ${path} DIRECTORY)
  set(made "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${path}")
  file(INSTALL ${template} DESTINATION "${CMAKE_INSTALL_PREFIX}/${folder}" RENAME ${name})
  configure_file(${template} "${made}" @ONLY)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()

install_unit(share/systemd/user/hproxy-agent.service default.target)

set(for_whom " of %i")
set(unit_lines "Wants=network-online.target\nAfter=network-online.target remote-fs.target nss-user-lookup.target\n")
set(service_lines "User=%i\n")
install_unit(lib/systemd/system/hproxy-agent@.service multi-user.target)
