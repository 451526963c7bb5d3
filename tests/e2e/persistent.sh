# shellcheck shell=bash
# Persistent agents stand in for sshd.
. "${BASH_SOURCE%/*}/fault-lib.sh"

cards=~/.local/state/hproxy/persistent
declare -A persistent_pid

# persist NODE [OPTION]...: start one there, as systemd would, and wait until it says that it is ready.
persist() {
    rm -f "$1.log"
    on "$1" as-user alice "${agent:-hproxy-agent}" --persist "${@:2}" 2>"$1.log" &
    wait_until grep -qs ready "$1.log"
    persistent_pid[$1]=$(grep -o '[0-9]*$' "$1.log")
}

persist_without_sshd() {
    local node
    stop-sshd login
    for node; do
        stop-sshd "$node"
        persist "$node"
    done
}

stop_persistent() {
    kill "${persistent_pid[$1]}"
    wait_until gone "${persistent_pid[$1]}"
}

bed lab 3

test_they_serve_an_mpi_job_with_no_sshd() {
    persist_without_sshd n{1..3}
    HPROXY_FANOUT=2 HPROXY_DIRECT_LOGINS=1 capture mpi-job "$1" hproxy n1,n2,n3 3
    expect_status 0
    expect_equal results "$(seq -f 'on n%g: sum 3' 3)" "$(grep -o 'on n.*' out | sort)"
}
variants test_they_serve_an_mpi_job_with_no_sshd mpich4 openmpi4

bed lab 1

test_one_that_is_a_calls_command_ends_with_the_call() {
    hproxy run n1 'exec hproxy-agent --persist' 2>log &
    wait_until grep -qs ready log
    kill -KILL $!
    wait_until gone "$(grep -o '[0-9]*$' log)"
}

test_a_command_runs_as_under_sshd_by_any_name_of_the_host() {
    local name
    persist_without_sshd n1
    echo 'export FROM_RC=yes' >~/.bashrc
    ssh_config 'Host alias' 'HostName n1' 'SetEnv FROM_CONFIG=yes'
    expect_output 'yes yes /home/alice 10.77.0.1' hproxy alias 'echo $FROM_RC $FROM_CONFIG $PWD ${SSH_CLIENT%% *}'
    for name in n1 alice@n1 n1-ipv6 10.77.0.11; do expect_output n1 hproxy "$name" hostname; done
    expect_failure 'port 22: Connection refused' hproxy bob@n1 hostname
    expect_equal 'modes of the cards' '600 600' "$(stat -c %a "$cards"/* | xargs)"
}

test_the_next_call_after_a_reboot_works() {
    persist_without_sshd n1
    settle n1
    crash n1
    wait_until not host_has n1 state up # No real host is back within a heartbeat.
    reboot-node n1
    wait_until socat -u /dev/null TCP:n1:22 # Until then, our kernel remembers that it had no route.
    stop-sshd n1
    persist n1
    expect_agent_runs n1
}

test_one_that_hproxy_has_started_outlives_idleness_and_down() {
    local worker
    hproxy run n1 'setsid -f hproxy-agent --persist >/dev/null 2>&1'
    wait_until test -e "$cards/10.77.0.11"
    stop_agents
    stop-sshd n1
    worker=$(HPROXY_IDLE_TIMEOUT=100ms hproxy n1 'printenv HPROXY_PARENT >/dev/null && echo $(ps -o ppid= $PPID)')
    wait_until gone "$worker"
    expect_agent_runs n1
    stop_agents
    expect_agent_runs n1
}

test_an_upgrade_and_a_restart_harm_no_running_command() {
    local old agent=$scratch/bin/hproxy-agent
    cp -r /usr/local/* .
    export HPROXY_AGENT_PATH=$agent
    persist_without_sshd n1
    begin_echo job n1
    old=$(host_field n1 pid)
    cp "$agent" new && mv new "$agent"
    wait_until host_has n1 state retired
    expect_agent_runs n1
    tree_has "any(.hosts[]; .pid != $old)" || fail 'the old agent still takes commands'
    stop_persistent n1
    persist n1
    expect_echo_flows job
    expect_agent_runs n1
    expect_echo_whole job
}

test_its_one_port_is_enough_for_streams_both_ways() {
    stop-sshd n1
    persist n1 --port-range 50000 --interface=eth0
    firewall n1 'tcp dport != 50000 reject with tcp reset'
    random_file data 20000000
    hproxy n1 cat <data >copy
    cmp data copy
    expect_equal transport ssh "$(host_field n1 transport)"
}

test_ssh_takes_over_from_one_that_has_gone_and_an_error_names_both() {
    persist n1
    kill -KILL "${persistent_pid[n1]}"
    expect_agent_runs n1
    expect_equal logins 1 "$(logins n1)"
    stop_agents
    stop-sshd n1
    expect_failure 'refused \(by ssh, since its persistent agent at 10.77.0.11:[0-9]+ failed: Connection refused\)' \
        hproxy n1 true
}

test_only_the_current_secret_in_a_private_card_opens_it() {
    stop-sshd n1
    persist n1 --port-range 50000
    cp -p "$cards/10.77.0.11" old-card
    stop_persistent n1
    expect_equal 'cards left' '' "$(ls "$cards")"
    persist n1 --port-range 50000
    chmod g+r "$cards/10.77.0.11"
    expect_failure 'port 22: Connection refused \[' hproxy n1 true
    mv old-card "$cards/10.77.0.11"
    expect_failure 'it does not know the secret' hproxy n1 true
    not grep login n1.log
}

test_silent_connections_crowd_out_no_login() {
    local i silent
    stop-sshd n1
    persist n1 --port-range 50000
    # shellcheck disable=SC2034 # They only have to stay open.
    for ((i = 0; i < 200; i++)); do exec {silent}<>/dev/tcp/n1/50000; done
    expect_agent_runs n1
}

test_it_follows_a_new_address() {
    persist_without_sshd n1
    on n1 ip address add 10.77.9.9/16 dev eth0
    wait_until test -e "$cards/10.77.9.9"
    expect_output n1 hproxy 10.77.9.9 hostname
}

bed lab 0

test_it_tells_systemd_once_it_is_ready_and_refuses_what_cannot_work() {
    socat -u UNIX-RECVFROM:notify SYSTEM:"cat >notice; ls $cards >seen" &
    wait_until test -S notify
    NOTIFY_SOCKET=$scratch/notify hproxy-agent --persist &
    wait_until test -s seen
    expect_equal notice READY=1 "$(<notice)"
    expect_failure "already runs on login, as process $!" hproxy-agent --persist
    export HPROXY_RUNTIME_DIR=$scratch
    expect_failure 'no interface named ib0' hproxy-agent --persist --interface ib0
    expect_failure 'must be a range' hproxy-agent --persist --port-range 22
    expect_failure 'needs a value' hproxy-agent --persist --port-range
    expect_failure 'no option --fanout' hproxy-agent --persist --fanout 2
    SLURM_JOB_ID=7 expect_failure 'outside any job' hproxy-agent --persist
    HOME=/nowhere expect_failure 'needs a home' hproxy-agent --persist
}

# A unit names the place where it was installed, which the lab shows as /usr/local.
test_the_units_pass_systemds_check() {
    sed 's|^ExecStart=".*/bin/|ExecStart="/usr/local/bin/|' /usr/local/share/systemd/user/hproxy-agent.service >user.service
    sed 's|^ExecStart=".*/bin/|ExecStart="/usr/local/bin/|' /usr/local/lib/systemd/system/hproxy-agent@.service >system@.service
    XDG_RUNTIME_DIR=$scratch expect_output '' systemd-analyze verify --man=no --user ./user.service
    expect_output '' as-root systemd-analyze verify --man=no ./system@alice.service
}
