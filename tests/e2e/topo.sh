# shellcheck shell=bash
# hproxy topo: hosts' hardware, and files for other launchers. tests/unit/placement.c has the rules' cases.
# shellcheck disable=SC2016 # The ranks' shells expand these.
. "${BASH_SOURCE%/*}/placement-lib.sh"

# threads FIELD: that field of each thread of n1.
threads() { hproxy topo n1 --json | jq -r "[.topologies[0].threads[].$1] | join(\",\")"; }

bed local

test_topo_shows_both_numberings_and_what_the_job_may_use() {
    describe_confined_job machine.xml
    HWLOC_XMLFILE=$PWD/machine.xml expect_output "$(
        cat <<'END'
n[1-3]: 2 packages, 1 NUMA node, 5 cores, 6 threads, as an HWLOC_ variable describes it
  the job may use cores 0-4 (threads 0-5), OS CPUs 3,11-13,21,29 of 0-31
  NUMA node 0 (OS 0) has 1 GiB
  logical numbers                          | OS numbers (--physical)
  core  package:core  threads   NUMA  L3   | CPUs         package:core  NUMA
  0     0:0           0         0     -    | 3            0:3           0
  1     0:1           1         0     -    | 21           0:5           0
  2     1:0           2         0     -    | 11           1:11          0
  3     1:1           3         0     -    | 12           1:12          0
  4     1:2           4-5       0     -    | 13,29        1:13          0
END
    )" hproxy topo 'n[1-3]'
}

test_this_machine_is_numbered_as_hwlocs_own_tools_number_it() {
    expect_equal 'the OS CPUs' "$(hwloc-calc --physical-output --intersect pu all)" "$(threads os_cpu)"
    expect_equal cores "$(hwloc-calc --number-of core all)" "$(hproxy topo --json | jq '.topologies[0].cores')"
}

test_a_host_remembers_its_topology_until_anything_changes() {
    local kept
    export HWLOC_SYNTHETIC='core:2 pu:1'
    expect_equal 'at first' 0,1 "$(threads core)"
    kept=$(echo "$HPROXY_RUNTIME_DIR"/hproxy-*/topology-*)
    touch -d @0 "$kept"
    expect_equal again 0,1 "$(threads core)"
    expect_equal 'when it was written' 0 "$(stat -c %Y "$kept")"
    truncate -s -3 "$kept"
    expect_equal 'after damage' 0,1 "$(threads core)"
    expect_equal 'of another description' 0,1,2 "$(HWLOC_SYNTHETIC='core:3 pu:1' threads core)"

    export HWLOC_SYNTHETIC='' HWLOC_XMLFILE=$PWD/machine.xml
    describe machine.xml 'core:1 pu:2'
    expect_equal 'of a file' 0,0 "$(threads core)"
    describe machine.xml 'core:1 pu:3'
    expect_equal 'of the changed file' 0,0,0 "$(threads core)"
}

test_a_description_that_hwloc_cannot_read_is_not_passed_over() {
    HWLOC_SYNTHETIC=junk expect_failure 'n\[1-2\]: hwloc cannot read HWLOC_SYNTHETIC=junk' hproxy topo n1,n2
    HWLOC_XMLFILE=/no/such expect_failure 'cannot read HWLOC_XMLFILE=/no/such' hproxy topo n1
}

test_options_of_placement_show_where_ranks_would_run() {
    export HWLOC_SYNTHETIC='package:2 numa:1 core:3 pu:2(indexes=2*6:1*2)'
    expect_output "$(lines \
        'rank 0  n1  [../BB/..][../../..]  core 1 (threads 2-3), OS CPUs 1,7; memory on NUMA node 0 (OS 0)' \
        'rank 1  n2  [../../..][BB/BB/..]  cores 3-4 (threads 6-9), OS CPUs 3-4,9-10; memory on NUMA node 1 (OS 1)')" \
        hproxy topo --membind local --rankfile <(lines 'rank 0=n1 slot=1' 'rank 1=n2 slot=1:0-1')
    expect_equal 'the JSON' \
        '{"rank":1,"host":"n1","binding":{"map":"[.B/../..][../../..]","cores":[0],"threads":[1],"os_cpus":[6]},"memory":null}' \
        "$(hproxy topo n1 -n 2 --bind-to hwthread --json | jq -c '.ranks[1]')"
    expect_failure '--bind-to is "cores", but must be hwthread, core' hproxy topo n1 --bind-to cores
}

bed lab 3

test_equal_hosts_are_folded_and_unequal_ones_placed_by_their_own_hardware() {
    export HWLOC_XMLFILE=/tmp/machine.xml # Each node has its own /tmp.
    describe small.xml 'core:1 pu:2'
    describe large.xml 'core:2 pu:1'
    hproxy run n1,n3 cp "$PWD/small.xml" $HWLOC_XMLFILE
    hproxy n2 cp "$PWD/large.xml" $HWLOC_XMLFILE
    capture hproxy topo n1,nosuch,n2,n3
    expect_status 255
    expect_stderr_match 'cannot resolve nosuch'
    expect_equal 'the headings' "$(lines 'n[1,3]' n2)" "$(grep -o '^n[^:]*' out)"
    expect_output "$(lines 'n1:1 binding=user:0+1' 'n2:2 binding=user:0,1')" \
        hproxy topo n1,n2 --bind-to core --write machinefile
}

bed lab 2

variants test_a_written_file_puts_ranks_where_hproxy_would mpich4 mpich5 mvapich openmpi4 openmpi5
test_a_written_file_puts_ranks_where_hproxy_would() {
    local kind mpis=/var/cache/mpis options=('n1,n2' --map-by node --ppn 2 --bind-to core) mpirun
    need_launcher "$1"
    need_two_cores
    for kind in rankfile hostfile machinefile; do hproxy topo "${options[@]}" --write $kind >$kind.txt; done
    case $1 in
    mpich4) mpirun=(mpiexec.mpich) ;;&
    mpich5) mpirun=("$mpis/mpich/bin/mpiexec") ;;&
    mvapich) mpirun=("$mpis/mvapich/bin/mpiexec") ;;&
    m*) mpirun+=(-bootstrap ssh -bootstrap-exec hproxy -f machinefile.txt) ;;
    openmpi4) mpirun=(mpirun.openmpi --mca plm_rsh_agent hproxy --rankfile rankfile.txt) ;;
    openmpi5) mpirun=("$mpis/openmpi/bin/mpirun" --prtemca plm_ssh_agent hproxy --hostfile hostfile.txt
        --map-by rankfile:FILE=rankfile.txt) ;;
    esac
    "${mpirun[@]}" sh -c 'echo ${PMI_RANK:-$OMPI_COMM_WORLD_RANK} $(hostname) '"\$($print_cpus)" >places &
    # After so short a program, Open MPI 5's mpirun hangs now and then, under ssh too.
    if [[ $1 == openmpi5 ]]; then wait_until awk 'END { exit NR < 4 }' places; else wait $!; fi
    expect_equal places "$(lines "0 n1 $(cpus_of core:0)" "1 n2 $(cpus_of core:0)" "2 n1 $(cpus_of core:1)" \
        "3 n2 $(cpus_of core:1)")" "$(sort places)"
}
