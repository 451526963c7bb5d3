# shellcheck shell=bash
# Inside batch jobs: a real Slurm, and the variables of PBS, LSF, Grid Engine and OAR.
# shellcheck disable=SC2016 # Remote shells expand these.
. "${BASH_SOURCE%/*}/lib.sh"

readonly this_file=${BASH_SOURCE[0]}

# job_script NAME FUNCTION [ARG...]: write a script that runs a function of this file in the folder NAME, and
# then leaves its status there.
job_script() {
    mkdir "$1"
    lines '#!/bin/bash' "cd $PWD/$1 && exec &>log" \
        "bash -euo pipefail -c '. $this_file; \"\$@\"' - ${*:2}" 'echo $? >status' >"$1/script"
    chmod +x "$1/script"
}

# submit NAME FUNCTION [ARG...]: start it as a Slurm job with one CPU on each of three nodes; print the job's id.
submit() {
    job_script "$@"
    sbatch --parsable -N 3 -o /dev/null "$1/script"
}

# expect_success NAME
expect_success() {
    patience=30 wait_until test -s "$1/status"
    [[ $(<"$1/status") == 0 ]] || fail "the job failed: $(<"$1/log")"
}

slurm_without_ssh() {
    local node
    start-slurm "$@"
    for node in login n{1..3}; do stop-sshd "$node"; done
}

nothing_is_left() { not pgrep -u alice 'hproxy|srun|lingering'; } >/dev/null
steps() { squeue -h -s -j "$SLURM_JOB_ID" -o '%j' | grep -c hproxy; }
agent_on() { hproxy run "$1" 'ps -o ppid= $PPID' | xargs; }

# expect_allocation_runs LAUNCHER RANKS
expect_allocation_runs() {
    capture mpi-job "$1" hproxy @job "$2"
    expect_status 0
    expect_equal "results of $1" "$(seq -f "of $2 on n%g: sum $(($2 * ($2 - 1) / 2))" 3)" \
        "$(grep ^rank out | cut -d ' ' -f 3- | sort -u)"
    not grep hproxy: err
    expect_equal "hosts that $1 reached" n2,n3 "$(tree '[.hosts[].host] - ["n1"] | sort | join(",")')"
}

each_launcher() {
    local launcher
    for launcher in "${launchers[@]}"; do
        [[ -x /var/cache/mpis/hello.$launcher ]] || continue
        expect_allocation_runs "$launcher" 3
        stop_agents
    done
}

bed lab 3 150

test_every_launcher_runs_in_a_slurm_job_without_ssh() {
    slurm_without_ssh
    submit job each_launcher
    expect_success job
    wait_until nothing_is_left
}

use_the_step() {
    local agent
    umask 027
    expect_output 0027 hproxy n2 umask
    expect_output "$(lines n1 n2 n3)" sh -c 'hproxy run @job hostname | cut -d " " -f 2 | sort'
    expect_equal "the user's own srun" n1,n2,n3 "$(timeout 20 srun hostname | sort | paste -sd,)"
    expect_output "n3 $SLURM_JOB_ID 1(x3) slurm.$SLURM_JOB_ID no task" \
        hproxy n3 'echo $SLURMD_NODENAME $SLURM_JOB_ID $SLURM_TASKS_PER_NODE $HPROXY_JOB ${SLURM_PROCID-no task}'

    SLURM_PROCID=9 expect_output "$(lines '0 n1' '1 n2' '2 n3')" hproxy launch sh -c \
        'all=$(hproxy oob gather "$PMI_RANK $SLURMD_NODENAME$SLURM_PROCID"); [ $PMI_RANK != 0 ] || echo "$all"'

    expect_output n3 hproxy n2 hproxy n3 hostname
    expect_equal 'steps after a nested call' 1 "$(steps)"

    agent=$(agent_on n2)
    kill -KILL "$agent"
    wait_until tree_has 'all(.hosts[]; .host != "n2")'
    expect_output n2 hproxy n2 hostname

    export HPROXY_LOGIN_LIFETIME=2
    agent=$(agent_on n3)
    hproxy n3 sleep 3
    expect_equal 'the agent after login-lifetime' "$agent" "$(agent_on n3)"
    expect_equal 'steps at the end' 1 "$(steps)"
    expect_failure 'login.*refused.*not a node of this Slurm job' hproxy login true
}

test_one_step_serves_nested_calls_and_new_agents_for_the_whole_job() {
    slurm_without_ssh
    submit job use_the_step
    expect_success job
    wait_until nothing_is_left
}

change_between_calls() {
    local show='echo $(ulimit -Ss) $(umask) ${CUDA_VISIBLE_DEVICES-none}' host
    echo data >file
    CUDA_VISIBLE_DEVICES=3 hproxy copy @job file /tmp/file
    CUDA_VISIBLE_DEVICES=3 expect_output 3 hproxy n1 'echo $CUDA_VISIBLE_DEVICES'
    ulimit -Ss unlimited
    umask 007
    for host in n1 n2; do expect_output 'unlimited 0007 none' hproxy "$host" "$show"; done
    expect_output "$(printf 'unlimited 0007 none\n%.0s' 1 2 3)" \
        mpiexec.mpich -bootstrap ssh -bootstrap-exec "$(command -v hproxy)" -n 3 sh -c "$show"
}

test_each_call_in_a_job_has_its_own_limits_umask_and_devices() {
    start-slurm
    [[ $1 == by-ssh ]] || for node in n{1..3}; do stop-sshd "$node"; done
    [[ $1 == by-step ]] || export HPROXY_BOOTSTRAP=ssh
    submit job change_between_calls
    expect_success job
}
variants test_each_call_in_a_job_has_its_own_limits_umask_and_devices by-step by-ssh

linger() {
    lines "$(agent_on n1)" "$(agent_on n2)" "$(agent_on n3)" >agents
    ln -s /bin/sleep lingering
    hproxy run @job "setsid $PWD/lingering 1000 & $PWD/lingering 1000"
}

lingering_are() { [[ $(pgrep -cx lingering) == "$1" ]]; }

test_two_jobs_share_no_agent_and_scancel_leaves_nothing() {
    local first second agents
    slurm_without_ssh
    first=$(submit first linger) second=$(submit second linger)
    wait_until lingering_are 12
    expect_equal 'different agents' 6 "$(sort -u {first,second}/agents | wc -l)"

    scancel "$first"
    mapfile -t agents <first/agents
    wait_until gone "${agents[@]}"
    wait_until lingering_are 6
    scancel "$second"
    wait_until nothing_is_left
}

fall_back_on_ssh() {
    expect_output login hproxy login hostname
    hproxy n2 true
    expect_equal 'logins to a node of the job' 0 "$(logins n2)"

    scancel "$(squeue -h -s -j "$SLURM_JOB_ID" -o '%i %j' | awk '/hproxy/ { print $1 }')"
    wait_until not pgrep -x srun
    wait_until tree_has 'all(.hosts[]; .host != "n2")'
    expect_output n2 hproxy n2 hostname
    expect_equal 'logins once the step is replaced' 0 "$(logins n2)"

    stop_agents
    mkdir bin
    ln -s /bin/false bin/srun
    PATH=$PWD/bin:$PATH expect_agent_runs n2
    expect_equal 'logins when srun fails' 1 "$(logins n2)"
}

test_ssh_stands_behind_slurm() {
    start-slurm
    submit job fall_back_on_ssh
    expect_success job
    wait_until nothing_is_left
}

reach_the_job() {
    expect_output "$(lines "$@")" sh -c 'hproxy run @job hostname | cut -d " " -f 2 | sort'
    grep -qzx SLURM_OOM_KILL_STEP=0 "/proc/$(pgrep -ox srun)/environ" # Debian's Slurm is too old to heed it.
}

test_the_step_covers_every_node_where_slurm_packs_tasks() {
    slurm_without_ssh 's/CR_CPU/&,CR_Pack_Nodes/'
    job_script job reach_the_job n1 n2 n3
    sbatch -N 3 -n 12 -o /dev/null job/script
    expect_success job
}

test_the_step_covers_the_first_component_of_a_heterogeneous_job_from() {
    slurm_without_ssh
    job_script job reach_the_job n1 n2
    [[ $1 == salloc ]] || set -- sbatch -o /dev/null
    "$@" -N 2 -w n1,n2 : -N 1 job/script
    expect_success job
}
variants test_the_step_covers_the_first_component_of_a_heterogeneous_job_from salloc sbatch

# The prolog's text comes before the first task's.
test_a_prolog_that_leaves_its_line_open_costs_no_node() {
    lines '#!/bin/sh' 'printf "notice: "' >prolog && chmod +x prolog
    slurm_without_ssh "\$a SrunProlog=$scratch/prolog"
    submit job reach_the_job n1 n2 n3
    expect_success job
}

stay_on_the_jobs_cpus() {
    expect_output "$(lines n{1..3}": $1")" sh -c "hproxy run @job \"sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status\" | sort"
}

# All that this Slurm starts has one CPU, as under task/affinity, and no cpuset holds it there.
test_commands_keep_to_the_jobs_cpus() {
    local cpu
    cpu=$(grep -om 1 '^Cpus_allowed_list:\s*[0-9]*' /proc/self/status | cut -f 2)
    taskset -c "$cpu" start-slurm
    submit job stay_on_the_jobs_cpus "$cpu"
    expect_success job
}

# count_gpus LIST...: one for each node, in any order.
count_gpus() {
    hproxy run @job 'echo ${CUDA_VISIBLE_DEVICES-none}' >gpus
    expect_equal GPUs "$*" "$(cut -d ' ' -f 2 gpus | sort | xargs)"
}

test_commands_see_all_the_gpus_that_the_job_has_on_their_node() {
    slurm_without_ssh
    case $1 in
    gpus*) job_script job count_gpus 0,1,2 0,1,2,3{,} && set -- "$1" -n 11 ;;
    ntasks*) job_script job count_gpus 0 0 0 && set -- "$1" -n 6 ;;
    exclusive) job_script job count_gpus 0,1,2,3{,,} ;;
    esac
    sbatch -N 3 "--$1" "${@:2}" -o /dev/null job/script
    expect_success job
}
variants test_commands_see_all_the_gpus_that_the_job_has_on_their_node gpus-per-task=1 gpus=11 ntasks-per-gpu=2 exclusive

test_a_node_without_gpus_is_reached_beside_those_that_have_some() {
    slurm_without_ssh 's/^NodeName=[^ ]*/NodeName=n3 CPUs=4\nNodeName=n[1-2]/'
    job_script job reach_the_job n1 n2 n3
    sbatch -N 3 --exclusive -o /dev/null job/script
    expect_success job
}

heed_signals() {
    local step tasks
    hproxy n2 "cd $PWD; trap 'touch warned' USR1; trap 'sleep 0.3; touch saved; exit' TERM; touch began
        while :; do sleep 0.05; done" &
    wait_until test -e began
    step=$(squeue -h -s -j "$SLURM_JOB_ID" -o '%i %j' | awk '/hproxy/ { print $1 }')
    scancel -s USR1 "$step"
    wait_until test -e warned
    expect_output n2 hproxy n2 hostname
    kill -0 $!

    mapfile -t tasks < <(pgrep -x hproxy-step)
    kill -TERM "${tasks[@]}" # With cgroups, Slurm signals only the task.
    wait_until test -e saved
    wait_until gone "${tasks[@]}" # The job's end brings CONT, which would hang ASan's leak check as they exit.
}

test_a_warning_from_slurm_kills_nothing_and_its_term_leaves_time_to_save() {
    slurm_without_ssh
    submit job heed_signals
    expect_success job
    wait_until nothing_is_left
}

use_an_old_slurm() {
    mkdir bin
    lines '#!/bin/sh' '[ "$1" = --version ] && echo slurm-wlm 21.08.5 || exec /usr/bin/srun "$@"' >bin/srun
    chmod +x bin/srun
    PATH=$PWD/bin:$PATH
    expect_failure 'before Slurm 22.05 .* SLURM_OVERLAP=1' hproxy n2 true
    stop_agents
    SLURM_OVERLAP=1 expect_output n2 hproxy n2 hostname

    stop_agents
    lines '#!/bin/sh' 'printf "srun: %s\n" "a notice" "error: the cause" >&2' >bin/srun
    expect_failure 'since srun: error: the cause' hproxy n2 true
}

test_no_step_is_started_that_would_block_the_users_own() {
    slurm_without_ssh
    submit job use_an_old_slurm
    expect_success job
}

lose_a_node() {
    HPROXY_CONNECT_TIMEOUT=2 HPROXY_PORT_RANGE=30000-30009 capture mpi-job mpich4 hproxy @job 3
    ((status != 0)) || fail 'the launcher succeeded'
    expect_stderr_match 'hproxy: .*n2.*port cannot be reached'

    expect_output n3 hproxy n3 hostname
    touch ready
    wait_until test -e crashed
    expect_output n3 hproxy --interface eth0 n3 hostname # Another setting needs another login.
    expect_equal steps 1 "$(steps)"
}

test_a_bad_node_ends_the_launcher_but_not_the_step() {
    slurm_without_ssh
    firewall n2 'tcp dport 30000-30009 reject with tcp reset'
    submit job lose_a_node
    wait_until test -e job/ready -o -e job/status
    crash n2
    touch job/crashed
    expect_success job
}

# simulate SCHEDULER FUNCTION [ARG...]: run it as a job's script, which no scheduler tracks.
simulate() {
    local variables
    lines n1 n1 n2 n3 >nodes
    lines 'n1 2 all.q UNDEFINED' 'n2 1 all.q UNDEFINED' 'n3 1 all.q UNDEFINED' >queues
    case $1 in
    pbs) variables=(PBS_JOBID=7.server PBS_ENVIRONMENT=PBS_BATCH "PBS_NODEFILE=$PWD/nodes") ;;
    lsf) variables=(LSB_JOBID=7 LSF_BINDIR=/none LSF_ENVDIR=/none 'LSB_MCPU_HOSTS=n1 2 n2 1 n3 1') ;;
    sge) variables=(JOB_ID=7 SGE_ROOT=/none ARC=lx "PE_HOSTFILE=$PWD/queues") ;;
    oar) variables=(OAR_JOB_ID=7 "OAR_NODEFILE=$PWD/nodes") ;;
    esac
    job_script "$@"
    env "${variables[@]}" "$1/script" &
}

each_hydra() {
    local launcher
    for launcher in mpich4 intel; do
        [[ ! -x /var/cache/mpis/hello.$launcher ]] || expect_allocation_runs "$launcher" 4
    done
}

test_hydra_needs_no_other_flag_and_the_agents_end_with_the_script() {
    simulate "$1" each_hydra
    expect_success "$1"
    wait_until nothing_is_left
}
variants test_hydra_needs_no_other_flag_and_the_agents_end_with_the_script pbs lsf sge

note_agents() {
    agent_on n1 >agent
    expect_output oar.7 hproxy n1 'hproxy n2 printenv HPROXY_JOB'
    ln -s /bin/sleep lingering
    setsid hproxy n1 "$PWD/lingering" 1000 &
    echo $! >caller
    wait_until lingering_are 1
}

test_a_job_has_its_own_agents_which_end_with_its_last_caller() {
    local outside
    outside=$(agent_on n1)
    simulate oar note_agents
    expect_success oar
    kill -KILL "$(<oar/caller)" # As the scheduler would.
    wait_until gone "$(<oar/agent)"
    wait_until lingering_are 0
    expect_equal 'the agent outside the job' "$outside" "$(agent_on n1)"
}

test_a_call_outlives_the_script_that_started_it_where_a_jobs_id_is_only_exported() {
    mkfifo go
    lines '#!/bin/bash' "nohup hproxy n1 'echo begun; read -r _ <$PWD/go; sleep 2; echo ended' >log 2>err &" \
        'until [[ -s log ]]; do sleep 0.05; done' >script
    SLURM_JOB_ID=7 HPROXY_BOOTSTRAP=ssh bash script
    echo >go # Agents look for their job's end twice a second, so the command's sleep spans that.
    wait_until not pgrep -x hproxy
    expect_equal output "$(lines begun ended)" "$(cat log err)"
    wait_until nothing_is_left
}

# The recipe of docs/jobs.md. Slurm gives all the rest TERM at the same time.
save_on_term() {
    hproxy launch sh -c 'trap "trap : TERM; sleep 12; echo saved; exit" TERM; touch began.$HPROXY_RANK
        while :; do sleep 0.05; done' >output &
    trap 'kill -TERM $!; wait $!' TERM
    wait
}

test_ranks_save_their_work_and_say_so_when_slurm_ends_the_job() {
    local job
    slurm_without_ssh
    mkdir job
    lines '#!/bin/bash' "cd $PWD/job && exec &>log" "$(declare -f save_on_term)" save_on_term 'touch ended' >job/script
    job=$(sbatch --parsable -N 3 -o /dev/null job/script)
    wait_until test -e job/began.0 -a -e job/began.1 -a -e job/began.2
    scancel "$job"
    patience=40 wait_until test -e job/ended
    expect_equal "output, beside '$(<job/log)'" "$(lines saved saved saved)" "$(<job/output)"
    wait_until nothing_is_left
}

bed local

test_a_schedulers_form_passes_arguments_variables_and_the_directory_unchanged() {
    local words=('48(x3)' 'a b' "it's" '$HOME' '' $'two\nlines') value=$'48(x3) it\'s $HOME\n"'
    lines '#!/bin/bash' 'printf "<%s>" "$HPROXY_NODE" "$PWD" "$VALUE" "$@" >"got.$SLURM_NODEID"' >hydra_pmi_proxy
    chmod +x hydra_pmi_proxy
    VALUE=$value expect_output '' hproxy --nodelist n2,n1, -N 2 -n 2 --input none --external-launcher \
        "$PWD/hydra_pmi_proxy" --launcher slurm "${words[@]}"
    expect_equal first "$(printf '<%s>' n2 "$PWD" "$value" --launcher slurm "${words[@]}")" "$(<got.0)"
    expect_match second '^<n1>' "$(<got.1)"

    expect_failure 'srun: they ask for 3 of 2 hosts' hproxy --nodelist n1,n2 -N 3 /hydra_pmi_proxy --launcher slurm
    expect_failure 'pbsdsh: .*not inside a job' hproxy -n 0 -- /hydra_bstrap_proxy --launcher pbs
    expect_failure 'qrsh: they name no host' hproxy -inherit -V /hydra_pmi_proxy --launcher sge
}
