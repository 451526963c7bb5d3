# Options, each given as -DNAME=ON or OFF:
#   HPROXY_STATIC_CLIENT  link hproxy statically, which shortens every launch (default: where possible)
#   HPROXY_RDMA           build what uses RDMA (default: where its libraries are found)
#   HPROXY_TESTS          build the unit tests and the simulator; needs cmocka
#   HPROXY_WERROR         make warnings errors
#   HPROXY_SANITIZE       build with AddressSanitizer and UndefinedBehaviorSanitizer
cmake_minimum_required(VERSION 3.18)
project(hproxy VERSION 0.1.0 LANGUAGES C)

option(HPROXY_STATIC_CLIENT "Link hproxy statically where the libraries allow" ON)
option(HPROXY_RDMA "Build what uses RDMA where the libraries allow" ON)
option(HPROXY_TESTS "Build the unit tests and the simulator" OFF)
option(HPROXY_WERROR "Make warnings errors" OFF)
option(HPROXY_SANITIZE "Build with ASan and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_RELWITHDEBINFO "${CMAKE_C_FLAGS_RELWITHDEBINFO}")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
set(private_folder libexec/hproxy) # Beside bin, in every tree: system/installation.c counts on it.

include(GNUInstallDirs)
include(CheckCSourceCompiles)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(AGENT_LIBS REQUIRED IMPORTED_TARGET libevent_core libssl libcrypto libssh2)
pkg_check_modules(CLIENT_LIBS REQUIRED IMPORTED_TARGET jansson)
find_program(PROTOC_C protoc-c REQUIRED)

add_compile_definitions(_GNU_SOURCE HP_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion -Wstrict-prototypes -fstack-protector-strong)
if(HPROXY_WERROR)
  add_compile_options(-Werror)
endif()
if(HPROXY_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # Linked as two shared libraries, the second runtime would ignore log_path.
  add_link_options(-fsanitize=address,undefined -static-libasan -static-libubsan)
  set(sanitizer_options system/sanitizer_options.c)
endif()

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} protocol/*.proto)
foreach(schema ${schemas})
  string(REPLACE ".proto" ".pb-c" stem ${schema})
  add_custom_command(
    OUTPUT ${generated}/${stem}.c ${generated}/${stem}.h
    COMMAND ${PROTOC_C} --c_out=${generated} -I ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${schema}
    DEPENDS ${schema})
  list(APPEND generated_sources ${generated}/${stem}.c)
endforeach()

# Writes PATH.bytes, which a source can include as the initializer of an array.
function(embed path)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes ${bytes})
  file(CONFIGURE OUTPUT ${generated}/${path}.bytes CONTENT "${bytes}\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endfunction()

# A library of a folder's sources. It leaves out main, so that unit tests can link it.
function(add_folder folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/(main|sanitizer_options)\\.c$")
  list(REMOVE_ITEM sources "" ${private_sources})
  add_library(${folder} STATIC ${sources} ${ARGN})
endfunction()

# Users' library paths hold other builds of OpenSSL. An old-style RPATH is searched before them.
function(pin_libraries target)
  set(folders "")
  foreach(library ${ARGN})
    get_filename_component(folder ${library} DIRECTORY)
    list(APPEND folders ${folder})
  endforeach()
  list(REMOVE_DUPLICATES folders)
  list(JOIN folders ":" path)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags LINKER:-rpath,${path})
endfunction()

# add_private(PROGRAM|MODULE NAME FOLDER [NEEDS pkg-config-name...] [LINKS target...] [COMPONENT name])
# Builds libexec/hproxy/NAME, or NAME.so, from a folder's sources, which keeps their libraries out of hproxy and
# the agent. Unit tests get the same code from the library NAME-code. With a COMPONENT it is optional: it can
# be packaged apart, and is left out where its libraries are absent.
function(add_private kind name folder)
  cmake_parse_arguments(its "" COMPONENT "NEEDS;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  set(private_sources ${private_sources} ${sources} PARENT_SCOPE)
  if(its_COMPONENT STREQUAL "rdma" AND NOT HPROXY_RDMA)
    message(STATUS "Left out: ${name}, as HPROXY_RDMA is off")
    return()
  elseif(NOT its_COMPONENT)
    set(its_COMPONENT ${CMAKE_INSTALL_DEFAULT_COMPONENT_NAME})
    set(required REQUIRED)
  endif()
  if(its_NEEDS)
    pkg_check_modules(${name} ${required} IMPORTED_TARGET ${its_NEEDS})
    if(NOT ${name}_FOUND)
      list(JOIN its_NEEDS " and " needs)
      message(STATUS "Left out: ${name}, which needs ${needs}")
      return()
    endif()
    list(APPEND its_LINKS PkgConfig::${name})
  endif()
  set(libraries ${its_LINKS} system protocol PkgConfig::PROTOBUF_C)

  if(kind STREQUAL "MODULE")
    # It takes our own code from the agent that loads it: a second copy would clash with that one.
    add_library(${name} MODULE ${sources})
    target_link_libraries(${name} PRIVATE ${its_LINKS})
    target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:protocol,INTERFACE_INCLUDE_DIRECTORIES>)
    add_dependencies(${name} protocol)
  else()
    add_executable(${name} ${sources} ${sanitizer_options})
    target_link_libraries(${name} PRIVATE ${libraries})
  endif()
  pin_libraries(${name} ${${name}_LINK_LIBRARIES} ${PROTOBUF_C_LINK_LIBRARIES})
  set_target_properties(${name} PROPERTIES PREFIX ""
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${private_folder}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${private_folder})
  install(TARGETS ${name} DESTINATION ${private_folder} COMPONENT ${its_COMPONENT})

  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  if(sources)
    add_library(${name}-code STATIC EXCLUDE_FROM_ALL ${sources})
    target_link_libraries(${name}-code PUBLIC ${libraries})
    set(private_code ${private_code} ${name}-code PARENT_SCOPE)
  endif()
endfunction()

# The private programs and modules.
add_private(PROGRAM hproxy-topology agent/place/hwloc NEEDS hwloc>=2.1)
add_private(MODULE rdma agent/rdma NEEDS librdmacm libibverbs COMPONENT rdma)
add_private(PROGRAM hproxy-top proxy/top NEEDS ncursesw jansson LINKS proxy)
add_private(PROGRAM hproxy-echo agent/echo NEEDS librdmacm libibverbs LINKS pthread COMPONENT rdma)

add_folder(protocol ${generated_sources})
target_include_directories(protocol PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(protocol SYSTEM PUBLIC ${generated} ${PROTOBUF_C_INCLUDE_DIRS})
add_folder(system)
target_link_libraries(system PUBLIC protocol)
add_folder(agent)
target_link_libraries(agent PUBLIC system PkgConfig::AGENT_LIBS ${CMAKE_DL_LIBS} pthread
  PRIVATE proxy) # --persist reads the configuration.
embed(proxy/doctor/probe.sh)
add_folder(proxy)
target_link_libraries(proxy PUBLIC system)
target_include_directories(proxy SYSTEM PUBLIC ${CLIENT_LIBS_INCLUDE_DIRS})

add_executable(hproxy-agent agent/main.c ${sanitizer_options})
target_link_libraries(hproxy-agent PRIVATE agent protocol PkgConfig::PROTOBUF_C)
set_target_properties(hproxy-agent PROPERTIES ENABLE_EXPORTS ON) # For its modules.
target_link_options(hproxy-agent PRIVATE LINKER:-z,now) # Or each task would look its symbols up anew.
pin_libraries(hproxy-agent ${AGENT_LIBS_LINK_LIBRARIES} ${PROTOBUF_C_LINK_LIBRARIES})

add_executable(hproxy proxy/main.c ${sanitizer_options})
target_link_libraries(hproxy PRIVATE proxy system protocol)
set(static_libraries -static ${CLIENT_LIBS_STATIC_LDFLAGS} ${PROTOBUF_C_STATIC_LDFLAGS})
if(HPROXY_STATIC_CLIENT AND NOT HPROXY_SANITIZE)
  set(CMAKE_REQUIRED_LIBRARIES ${static_libraries})
  check_c_source_compiles("int main(void) { return 0; }" HAVE_STATIC_LIBRARIES)
endif()
if(HPROXY_STATIC_CLIENT AND NOT HPROXY_SANITIZE AND HAVE_STATIC_LIBRARIES)
  target_link_libraries(hproxy PRIVATE ${static_libraries})
  # Spack and its kin ask for an RPATH, which a static program has no place for.
  set_target_properties(hproxy PROPERTIES INSTALL_RPATH "" INSTALL_RPATH_USE_LINK_PATH OFF)
else()
  target_link_libraries(hproxy PRIVATE PkgConfig::CLIENT_LIBS PkgConfig::PROTOBUF_C)
  pin_libraries(hproxy ${CLIENT_LIBS_LINK_LIBRARIES} ${PROTOBUF_C_LINK_LIBRARIES})
  message(STATUS "Left out: a static hproxy, which needs static libc, protobuf-c and jansson, and no sanitizer")
endif()
add_custom_command(TARGET hproxy POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink hproxy ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/hproxy-ssh)

install(TARGETS hproxy hproxy-agent)
install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/hproxy-ssh TYPE BIN)
add_subdirectory(packaging)

if(HPROXY_TESTS)
  link_libraries(${private_code})
  enable_testing()
  add_subdirectory(tests)
else()
  message(STATUS "Left out: the unit tests, as HPROXY_TESTS is off")
endif()
