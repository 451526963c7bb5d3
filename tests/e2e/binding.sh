# shellcheck shell=bash
# What the kernel says of the ranks that hproxy launch has bound.
# shellcheck disable=SC2016 # The ranks' shells expand these.
. "${BASH_SOURCE%/*}/placement-lib.sh"

# places OPTION...: each rank's number, host and CPUs.
places() { hproxy launch "$@" sh -c 'echo $HPROXY_RANK $HPROXY_NODE '"\$($print_cpus)" | sort; }

# policy OPTION...: the memory policy of one rank.
policy() { hproxy launch -n 1 "$@" awk '{ print $2; exit }' /proc/self/numa_maps; }

bed local

test_ranks_run_on_the_cpus_that_they_were_given() {
    local first second
    need_two_cores
    first=$(cpus_of core:0) second=$(cpus_of core:1)
    expect_output "$(lines "0 a $first" "1 a $second" "2 b $first")" places --hosts a:2,b:1 --bind-to core
    expect_output "0 a $(cpus_of core:0-1)" places --hosts a:1 --cpus-per-rank 2
    expect_output "0 a $(cpus_of all)" places --hosts a:1
    lines 'rank 1=a slot=0' 'rank 0=b slot=1' >ranks
    expect_output "$(lines "0 b $second" "1 a $first")" places --rankfile ranks
    echo "rank 0=a slot=$second" >ranks
    expect_output "0 a $second" places --rankfile ranks --physical
}

test_ranks_run_on_the_cpus_that_a_host_file_gives() {
    local first second
    need_two_cores
    first=$(cpus_of core:0) second=$(cpus_of core:1)
    hproxy topo a:2,b:1 --bind-to core --write machinefile >machines
    expect_output "$(lines "0 a $first" "1 a $second" "2 b $first")" places --hosts @machines
    first=$(cpus_of pu:0) second=$(cpus_of pu:1)
    lines "a $second" "a $first" "b $second" >affinity
    expect_output "$(lines "0 a $second" "1 a $first" "2 b $second")" places --hosts @affinity
    echo 'a:2 binding=socket' >machines
    expect_failure 'machines:1: "binding=socket" .* --bind-to' hproxy launch --hosts @machines true
    expect_output ran hproxy run @machines echo ran
}

test_the_callers_affinity_confines_the_job_on_its_own_host() {
    need_two_cores
    hproxy launch --bind-to core true # Now the topology is remembered.
    hwloc-bind --pid $BASHPID core:1
    expect_match 'the places' "^0 [^ ]* ?$(cpus_of core:1)\$" "$(places --bind-to core)"
    expect_match 'the map' '^rank 0 +[^ ]+ +\[~+/B' "$(hproxy launch --bind-to core --dry-run)"
    expect_match 'the chart' "not the job's" "$(hproxy topo)"
    expect_failure ":1: rank 0 cannot have slot=0 on .*: core 0 is not the job's" \
        hproxy launch --rankfile <(echo "rank 0=$HOSTNAME slot=0") true
}

test_one_impossible_slot_keeps_every_rank_from_starting() {
    describe_confined_job machine.xml
    lines 'rank 0=a slot=3' '# The next is wrong.' 'rank 1=b slot=12,28' >ranks
    HWLOC_XMLFILE=$PWD/machine.xml expect_failure \
        "ranks:3: rank 1 cannot have slot=12,28 on b: OS CPU 28 is not the job's; the job has cores 0-4 \(threads 0-5\), OS CPUs 3,11-13,21,29" \
        hproxy launch --rankfile ranks --physical touch started
    not test -e started
}

test_bindings_are_reported_and_those_of_another_machine_not_applied() {
    local report
    export HWLOC_SYNTHETIC='package:2 core:3 pu:2'
    report=$(lines 'rank 0  a  [BB/../..][../../..]  core 0 (threads 0-1), OS CPUs 0-1' \
        'rank 1  a  [../BB/..][../../..]  core 1 (threads 2-3), OS CPUs 2-3')
    expect_output "$report" hproxy launch --hosts a -n 2 --bind-to core --dry-run touch started
    not test -e started
    capture places --hosts a -n 2 --bind-to core --report-bindings
    unset HWLOC_SYNTHETIC
    expect_stdout "$(lines "0 a $(cpus_of all)" "1 a $(cpus_of all)")"
    expect_match warning 'not really bound' "$(head -n 1 err)"
    expect_equal report "$report" "$(tail -n +2 err)"
}

test_memory_is_bound() {
    local node
    node=$(hwloc-calc --physical-output --intersect numa numa:0)
    hwloc-bind --strict --membind numa:0 true || skip 'this machine forbids memory policies'
    expect_output default policy
    expect_output "bind:$node" policy --membind local
    expect_output "interleave:$node" policy --membind interleave:0
}

test_a_forbidden_memory_policy_is_one_warning_for_the_job() {
    capture without memory-policies hproxy launch --hosts a:2,b:2 --membind local echo ran
    expect_status 0
    expect_stdout "$(lines ran ran ran ran)"
    expect_stderr_match '^hproxy: on [ab], cannot bind memory: Operation not permitted'
    expect_equal warnings 1 "$(wc -l <err)"
}
