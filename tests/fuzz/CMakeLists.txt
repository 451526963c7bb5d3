add_compile_options(-UNDEBUG) # A target's checks are asserts.
# Each target is a test that replays its seeds. tests/fuzz/run builds them again, with libFuzzer as the engine.
set(HPROXY_FUZZ_ENGINE "" CACHE STRING "The option that links a fuzzing engine")

add_library(fuzz-harness OBJECT harness.c)
target_link_libraries(fuzz-harness PRIVATE proxy)
foreach(function open access getpwuid exit _exit hp_launcher_call_failed hp_pattern_count)
  target_link_options(fuzz-harness PUBLIC LINKER:--wrap=${function})
endforeach()
add_library(fuzz-replay OBJECT replay.c)
target_link_libraries(fuzz-replay PRIVATE system)

file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  file(GLOB parts CONFIGURE_DEPENDS targets/${name}/*.c)
  file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
  add_executable(fuzz-${name} ${source} ${parts})
  target_link_libraries(fuzz-${name} PRIVATE
    fuzz-harness proxy agent system protocol PkgConfig::CLIENT_LIBS PkgConfig::PROTOBUF_C)
  if(HPROXY_FUZZ_ENGINE)
    target_link_libraries(fuzz-${name} PRIVATE ${HPROXY_FUZZ_ENGINE})
  else()
    target_link_libraries(fuzz-${name} PRIVATE fuzz-replay)
    add_test(NAME fuzz-${name} COMMAND fuzz-${name} ${seeds})
  endif()
endforeach()
