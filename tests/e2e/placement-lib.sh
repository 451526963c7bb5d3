# shellcheck shell=bash
# What the tests of placement share. hwloc's own tools are their judge.
. "${BASH_SOURCE%/*}/lib.sh"

# shellcheck disable=SC2034 # The test files read it.
readonly print_cpus='sed -n "s/^Cpus_allowed_list:\t//p" /proc/self/status'

need_two_cores() { (($(hwloc-calc --number-of core all) >= 2)) || skip 'it needs two cores'; }

# cpus_of LOCATION: what /proc/self/status says of a process that hwloc has bound there, such as to core:1.
cpus_of() { hwloc-bind "$1" -- sh -c "$print_cpus"; }

# describe FILE SYNTHETIC-DESCRIPTION [LSTOPO-OPTION...]: write a machine for HWLOC_XMLFILE.
describe() { lstopo-no-graphics --force --input "$2" "${@:3}" "$1" 2>/dev/null; }

# A job whose cpuset has OS CPUs 3, 11, 12, 13, 21 and 29 of a host with 16 cores.
describe_confined_job() { describe "$1" 'package:2 core:8 pu:2(indexes=2*16:1*2)' --disallowed --allow 0x20203808; }
