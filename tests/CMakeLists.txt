file(GLOB simulator_sources CONFIGURE_DEPENDS sim/*.c)
add_executable(simulate ${simulator_sources})
target_link_libraries(simulate PRIVATE protocol PkgConfig::PROTOBUF_C)
add_test(NAME simulate COMMAND simulate --count 400)
add_test(NAME simulate-large COMMAND simulate --hosts 1000)
add_test(NAME simulate-renewals COMMAND simulate --renewals 500)

list(FILTER simulator_sources EXCLUDE REGEX "/(main|process)\\.c$")
add_executable(simulate-barrier sim/barrier/main.c ${simulator_sources})
target_link_libraries(simulate-barrier PRIVATE protocol PkgConfig::PROTOBUF_C)
add_test(NAME simulate-barrier COMMAND simulate-barrier)

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(test-${name} ${source})
  target_link_libraries(test-${name} PRIVATE
    proxy agent system protocol PkgConfig::CLIENT_LIBS PkgConfig::PROTOBUF_C PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND test-${name})
endforeach()
target_compile_definitions(test-troubleshooting PRIVATE HP_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

if(TARGET rdma-code)
  add_executable(rdma-speed speed/rdma_speed.c)
  target_link_libraries(rdma-speed PRIVATE agent system protocol PkgConfig::PROTOBUF_C)
endif()

add_subdirectory(fuzz)
