# shellcheck shell=bash
# The files of examples/, and `hproxy env`. The quick start is run by .ci/run.
. "${BASH_SOURCE%/*}/lib.sh"

examples=$repository/examples

# load LAUNCHER: what a site's module would do. It sets $hello to a program for that MPI.
load() {
    local mpis=/var/cache/mpis
    local -A mpirun_of=([mpich4]=mpirun.mpich [openmpi4]=mpirun.openmpi [mpich5]=$mpis/mpich/bin/mpirun
        [mvapich]=$mpis/mvapich/bin/mpirun [openmpi5]=$mpis/openmpi/bin/mpirun [intel]=$mpis/impi_rt/bin/mpirun)
    need_launcher "$1"
    mkdir "$1"
    lines '#!/bin/sh' "exec ${mpirun_of[$1]} \"\$@\"" >"$1/mpirun"
    chmod +x "$1/mpirun"
    export PATH=$scratch/$1:$PATH UCX_TLS=sysv,self FI_PROVIDER=tcp
    export OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,vader,self OMPI_MCA_mpi_yield_when_idle=1
    if [[ $1 == intel ]]; then
        export I_MPI_ROOT=$mpis/impi_rt I_MPI_FABRICS=ofi I_MPI_PIN=0
        export PATH=$PATH:$I_MPI_ROOT/bin FI_PROVIDER_PATH=$I_MPI_ROOT/lib LD_LIBRARY_PATH=$I_MPI_ROOT/lib
    fi
    hello=$mpis/hello.$1
}

# expect_ranks_on HOST...: in the captured output, rank by rank.
expect_ranks_on() {
    expect_status 0
    expect_equal 'hosts of the ranks' "$*" "$(sort out | sed -n 's/^rank .* on \(.*\):.*/\1/p' | xargs)"
}

expect_agents_served() { expect_equal 'hosts in the tree' "$1" "$(tree '[.hosts[].host] | sort | join(",")')"; }

job_has_ended() { [[ -z $(squeue -h -j "$1") ]]; }

bed lab 2

test_mpirun() {
    load "$1"
    capture "$examples/mpirun" "$1" n1,n2 "$hello"
    expect_ranks_on n1 n2
    expect_agents_served n1,n2
}
variants test_mpirun "${launchers[@]}"

# A rank that came by srun would have no HPROXY_PARENT.
test_slurm_job_needs_no_flag_after_hproxy_env() {
    local job
    load "$1"
    start-slurm
    stop-sshd n1
    stop-sshd n2
    lines '#!/bin/sh' "test \$(hostname) = n1 || test -n \"\$HPROXY_PARENT\" && exec $hello" >program
    chmod +x program
    job=$(sbatch --parsable -o out "$examples/slurm-job" program)
    wait_until job_has_ended "$job"
    expect_match "the job, which said $(<out)" JobState=COMPLETED "$(scontrol show job "$job")"
    status=0 expect_ranks_on n1 n1 n2 n2
    not on n2 test -e "/tmp/job.$job"
}
variants test_slurm_job_needs_no_flag_after_hproxy_env "${launchers[@]}"

test_wien2k() {
    load mpich4
    capture "$examples/wien2k/many-jobs" n1,n2 64 "$hello"
    expect_ranks_on n1 n2
    expect_equal results '32 n1 32 n2' "$(sort result.* | uniq -c | xargs)"
    expect_equal logins '1 1' "$(logins n1) $(logins n2)"
    capture "$examples/wien2k/many-jobs" n1,nosuch 2
    expect_status 1
}

test_gasnet() {
    capture "$examples/gasnet" 'n[1-2]' sh -c 'echo "$(hostname) $PWD ${HPROXY_PARENT:+agent}"'
    expect_status 0
    expect_equal output "$(lines n{1,2}" $scratch agent")" "$(sort out)"
}

test_rankfile() {
    load openmpi4
    export HWLOC_SYNTHETIC='package:2 core:4 pu:1'
    declare -p HWLOC_SYNTHETIC >~/.bashrc
    capture mpirun --mca plm_rsh_agent hproxy --host n1:2,n2:2 --rankfile "$examples/rankfile" "$hello"
    expect_ranks_on n1 n2 n1 n2
    capture hproxy launch --hosts n1,n2 --rankfile "$examples/rankfile" --report-bindings /var/cache/mpis/hello.mpich4
    expect_ranks_on n1 n2 n1 n2
    expect_stderr_match 'rank 3 .*cores 4-5'
}

test_env_serves_an_installation_with_a_space_in_its_path() {
    load "$1"
    cp -r /usr/local 'my tools'
    eval "$('my tools/bin/hproxy' env)"
    capture mpirun -host n1,n2 -n 2 "$hello"
    expect_ranks_on n1 n2
    expect_agents_served n1,n2
}
variants test_env_serves_an_installation_with_a_space_in_its_path mpich4 openmpi4

bed lab 0

test_env_speaks_the_language_of_the_shell_that_asks() {
    local wanted=/usr/local/bin/hproxy-ssh
    SHELL=/bin/tcsh expect_output $wanted sh -c 'eval "$(hproxy env)"; printenv GASNET_SSH_CMD'
    expect_output $wanted tcsh -fc 'eval "`hproxy env`"; printenv GASNET_SSH_CMD'
    expect_output $wanted tcsh -fc "$(hproxy env --csh) printenv GASNET_SSH_CMD"
    expect_equal --sh "$(hproxy env)" "$(tcsh -fc 'hproxy env --sh; exit')"
    expect_equal --json $wanted "$(hproxy env --json | jq -r .GASNET_SSH_CMD)"
    expect_failure 'exclude each other' hproxy env --sh --csh
}
