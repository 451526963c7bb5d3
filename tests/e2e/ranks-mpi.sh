# shellcheck shell=bash
# Real MPI programs under `hproxy launch`, with no mpirun.
. "${BASH_SOURCE%/*}/lib.sh"

readonly mpis=/var/cache/mpis pmi_libraries=(mpich4 mpich5 mvapich intel)

# use_library LIBRARY: set what it needs on the lab's network, and name its build of neighbours.c.
use_library() {
    need_launcher "$1"
    neighbours=$mpis/neighbours.$1
    export UCX_TLS=tcp,self FI_PROVIDER=tcp
    case $1 in
    mpich4) UCX_TLS=sysv,self ;; # See mpi-job.
    intel) export I_MPI_ROOT=$mpis/impi_rt FI_PROVIDER_PATH=$mpis/impi_rt/lib LD_LIBRARY_PATH=$mpis/impi_rt/lib ;;
    esac
}

# expect_neighbours HOST...: the captured job had its ranks on these, and those of a host shared memory.
expect_neighbours() {
    local placed=("$@") rank other
    expect_status 0
    for rank in "${!placed[@]}"; do
        printf 'rank %d of %d on %s: sum %d, with' "$rank" $# "${placed[rank]}" $(($# * ($# - 1) / 2))
        for other in "${!placed[@]}"; do [[ ${placed[other]} != "${placed[rank]}" ]] || printf ' %d' "$other"; done
        echo
    done >wanted
    expect_equal 'what the ranks found' "$(<wanted)" "$(grep ^rank out | sort -V)"
    not grep hproxy: err
}

bed lab 7 120

test_programs_run_across_a_tree_three_deep_and_share_memory_by_host() {
    local deep near
    use_library "$1"
    deep=$(deep_host)
    near=$(tree 'first(.hosts[] | select(.depth == 1)).host')
    export HPROXY_FANOUT=2 I_MPI_PMI_LIBRARY=libpmix.so.2 # As a site sets it, for srun.
    capture hproxy launch --hosts "$deep:2,$near:3" "$neighbours"
    expect_neighbours "$deep" "$deep" "$near" "$near" "$near"
    capture hproxy launch --hosts "$near:3,$deep:2" --map-by node "$neighbours"
    expect_neighbours "$near" "$deep" "$near" "$deep" "$near"

    capture hproxy launch --hosts "$near:2,$deep:1" "$neighbours" abort 42
    expect_status 42
    expect_stderr_match "hproxy: rank 2 on $deep called MPI_Abort with code 42$"
    not pgrep neighbours
}
variants test_programs_run_across_a_tree_three_deep_and_share_memory_by_host "${pmi_libraries[@]}"

bed lab 2 120

test_a_rank_that_never_calls_mpi_init_fails_the_others_by_name() {
    use_library mpich4
    capture hproxy launch --hosts n1,n2 --ppn 1 sh -c '[ $PMI_RANK = 1 ] || exec $0' "$neighbours"
    expect_status 255
    expect_stderr_match "rank 0 on n1 cannot pass MPI's barrier: rank 1 on n2 exited before the barrier$"
}

test_open_mpi_programs_are_sent_to_mpirun() {
    use_library "$1"
    capture hproxy launch --hosts n1,n2 --ppn 1 "$neighbours"
    not grep ^rank out
    expect_stderr_match "hproxy: rank . on n. exited with status [0-9]+: $neighbours is built with Open MPI.*use mpirun$"

    capture hproxy launch --hosts n1,n2 --ppn 1 sh -c '$0; exit' "$neighbours"
    not grep ^rank out
    expect_stderr_match 'use "?mpirun.*hproxy: rank . on n. exited with status'
}
variants test_open_mpi_programs_are_sent_to_mpirun openmpi4 openmpi5

test_a_rank_can_call_open_mpis_mpirun() {
    need_launcher "$1"
    capture hproxy launch --hosts n1,n2 --ppn 1 sh -c '[ $PMI_RANK = 0 ] || exec mpi-job $0 ssh n1,n2 2' "$1"
    expect_status 0
    expect_equal ranks 2 "$(grep -c 'of 2 on n.: sum 1' out)"
}
variants test_a_rank_can_call_open_mpis_mpirun openmpi4 openmpi5
