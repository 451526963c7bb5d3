# shellcheck shell=bash
# Real MPI launchers run an MPI_Allreduce job through hproxy.
. "${BASH_SOURCE%/*}/lib.sh"

# expect_job_runs LAUNCHER N: one rank runs on each of N nodes, and all get the right sum.
expect_job_runs() {
    local launcher=$1 size=$2
    capture mpi-job "$launcher" hproxy "$(hosts "$size")" "$size"
    expect_status 0
    expect_equal ranks "$(seq 0 $((size - 1)))" "$(awk '/^rank/ { print $2 }' out | sort -n)"
    expect_equal results "$(seq -f "of $size on n%g: sum $((size * (size - 1) / 2))" "$size")" \
        "$(grep ^rank out | cut -d ' ' -f 3- | sort -V)"
    not grep hproxy: err
}

bed lab 3 120

test_a_job_runs_cold_then_warm_on_one_login_per_node() {
    need_launcher "$1"
    expect_job_runs "$1" 3
    expect_equal 'hosts in the tree' "$(hosts 3)" "$(tree '[.hosts[].host] | sort | join(",")')"
    expect_job_runs "$1" 3
    expect_equal logins '1 1 1' "$(logins n1) $(logins n2) $(logins n3)"
}
variants test_a_job_runs_cold_then_warm_on_one_login_per_node "${launchers[@]}"

test_open_mpi_daemons_that_detach_live_on() {
    OMPI_MCA_plm_rsh_no_tree_spawn=1 expect_job_runs openmpi4 3
}

test_a_failing_rank_fails_the_job() {
    capture mpi-job "$1" hproxy n1,n2 2 sh -c 'exit 3'
    expect_status 3
}
variants test_a_failing_rank_fails_the_job mpich4 openmpi4

bed lab 7 120

test_a_job_runs_through_a_tree_three_deep() {
    need_launcher "$1"
    export HPROXY_FANOUT=2
    expect_job_runs "$1" 7
    wait_until tree_has '[.hosts[].depth] | max == 3'
    expect_job_runs "$1" 7
}
variants test_a_job_runs_through_a_tree_three_deep "${launchers[@]}"

bed lab 5 120

test_tree_spawn_works_where_nodes_cannot_ssh_to_each_other() {
    local node nested=0
    need_launcher "$1"
    isolate_sshd n{1..5}
    export I_MPI_HYDRA_BRANCH_COUNT=2 OMPI_MCA_routed_radix=2 PRTE_MCA_routed_radix=2
    expect_job_runs "$1" 5
    for node in n{1..5}; do nested=$((nested + $(hproxy "$node" hproxy status --json | jq '.hosts | length'))); done
    ((nested > 0)) || fail 'the launcher made no call from a node'
    expect_job_runs "$1" 5
}
variants test_tree_spawn_works_where_nodes_cannot_ssh_to_each_other intel openmpi4 openmpi5
