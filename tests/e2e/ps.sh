# shellcheck shell=bash
# ps, kill and metrics.
. "${BASH_SOURCE%/*}/watch-lib.sh"

is_stopped() { [[ $(ps -o state= -p "$1") == T ]]; }

# What /proc says of a stopped rank: host, pid, rank, state, ticks of CPU time, memory and binding.
truth_of() {
    local pid=$2
    wait_until is_stopped "$pid"
    echo "$1 $pid $(grep -zm 1 -E '^(PMI|OMPI_COMM_WORLD)_RANK=' "/proc/$pid/environ" | tr -dc 0-9) stopped" \
        "$(awk '{ print $14 + $15 }' "/proc/$pid/stat")" \
        "$(awk '/^VmRSS/ { print $2 * 1024 } /^Cpus_allowed_list/ { print $2 }' "/proc/$pid/status" | xargs)"
}

# ps_agrees_with_proc NAME. Even a stopped process may lose pages between the two looks.
ps_agrees_with_proc() {
    local host pid
    for host in login n1 n2; do
        for pid in $(pids $host "$1"); do truth_of $host "$pid"; done
    done | sort >truth
    seen '.[] | .host as $host | .commands[].processes[] | select(.rank)
        | "\($host) \(.pid) \(.rank) \(.state) \(.cpu_time * 100 | round) \(.memory) \(.cpus)"' | sort | diff truth -
}

hasty_ps_shows_n1() {
    capture hproxy ps --wait 200ms
    grep -q '^n1 .* sleep 600$' out
}

states_are() { [[ $(seen '.[].commands[].processes | sort_by(.rank)[] | select(.rank).state' | xargs) == "$*" ]]; }

bed lab 2

test_ps_agrees_with_proc_on_every_rank_of_an_mpi_job() {
    local name=hello.$1 pid
    need_launcher "$1"
    mpi-job "$1" hproxy login,n1,n2 6 hello 600 >job &
    wait_until awk 'END { exit NR < 6 }' job
    for pid in $(pgrep -x "$name"); do
        taskset -cp "$(grep -om 1 '^Cpus_allowed_list:\s*[0-9]*' /proc/self/status | cut -f 2)" "$pid" >/dev/null
        kill -STOP "$pid"
    done
    wait_until ps_agrees_with_proc "$name"
    expect_equal ranks "$(seq 0 5)" "$(cut -d ' ' -f 3 truth | sort)"
    expect_equal 'ids of the job' 1 "$(seen '[.[].commands[].id] | unique | length')"
    capture hproxy ps "${patient[@]}"
    expect_equal 'rows of ranks' 6 "$(grep -cE "^\w+ +[0-9]+ +[0-5] stopped .* \[stopped\] \[shared core\] .*$name 600$" out)"
}
variants test_ps_agrees_with_proc_on_every_rank_of_an_mpi_job mpich4 openmpi4 intel

test_a_silent_host_is_shown_as_such_beside_the_others() {
    hproxy run n1,n2 sleep 600 2>/dev/null &
    wait_until running 2 sleep n1,n2
    freeze n2
    wait_until hasty_ps_shows_n1
    expect_status 255
    expect_match 'the row of n2' '^n2 +no answer: ' "$(grep ^n2 out)"
    expect_stderr_match '^hproxy: no answer from .*n2$'

    # Once it is suspect, nobody waits for it.
    wait_until host_has n2 state stalled
    capture hproxy metrics --wait 1h
    expect_status 0
    expect_equal 'hosts that are up' 'login 1 n1 1 n2 0' "$(awk -F '[" ]' '/^hproxy_host_up/ { print $2, $4 }' out | xargs)"
    thaw n2
    wait_until running 2 sleep
}

test_ps_follows_a_command_to_the_hosts_that_it_has_called() {
    hproxy n1 hproxy -o Port=22 n2 sleep 600 & # With an option, n1 never asks for an introduction.
    wait_until pgrep -fx 'sleep 600'
    expect_equal 'hosts in the tree' n1 "$(tree '.hosts[].host')"
    expect_equal 'the host of sleep' n2 "$(seen '.[] | select(.commands[].processes[].name == "sleep").host')"
    expect_match 'its id' '^[0-9]+@n1:[0-9]+$' "$(seen '.[] | select(.host == "n2").commands[].id')"
}

test_ps_uses_the_agent_that_is_there_and_sees_the_commands_of_retired_ones() {
    hproxy -o ConnectTimeout=30 n1 sleep 600 &
    wait_until pgrep -fx 'sleep 600'
    wait_until running 1 sleep
    expect_equal logins 1 "$(logins n1)"
    hproxy down n1 2>/dev/null
    running 1 sleep n1
    expect_equal 'logins, once its agent has retired' 1 "$(logins n1)"
}

bed local

test_looking_starts_no_agent() {
    expect_output "no agent is running on $(hostname)" hproxy ps
    expect_output '[]' hproxy ps --json
    expect_output '' hproxy metrics
    expect_failure 'no command 999 is running' hproxy kill 999
    tree_has '.pid == null'
    expect_output 'no command is running' hproxy ps "${patient[@]}" a,b
}

test_a_command_keeps_the_id_of_its_trace_and_its_strays_whatever_it_does() {
    local command='(setsid sleep 601 &); exec env -i sleep 600'
    hproxy run a "$command" &
    wait_until running 2 sleep
    hproxy trace --json | jq '.commands[].id' >id
    expect_equal 'the command' "a $(<id) $command" "$(seen '.[] | "\(.host) " + (.commands[] | "\(.id) \(.command)")')"
    expect_output '' hproxy kill "${patient[@]}" "$(<id)"
    capture wait $!
    expect_status 143
    wait_until running 0 sleep
}

test_kill_signals_only_what_it_is_told_to() {
    local id
    hproxy run a,b 'PMI_RANK=0 sleep 600 & PMI_RANK=1 sleep 600 & wait' 2>/dev/null &
    wait_until running 4 sleep
    id=$(seen '.[] | select(.host == "b").commands[].id')

    expect_failure 'no command 999 is running' hproxy kill "${patient[@]}" -9 "$id" 999
    expect_failure 'has no rank 2' hproxy kill "${patient[@]}" --rank 2 "$id"
    expect_failure '--signal is "LOUD"' hproxy kill -s LOUD "$id"
    expect_failure '--rank is "-1"' hproxy kill --rank -1 "$id"
    expect_failure "needs a command's id" hproxy kill
    expect_output '' hproxy kill "${patient[@]}" -STOP --rank 1 --hosts b "$id"
    wait_until states_are sleeping sleeping sleeping stopped
    expect_output '' hproxy kill "${patient[@]}" -s sigcont "$id"
    wait_until states_are sleeping sleeping sleeping sleeping
    expect_output '' hproxy kill "${patient[@]}" -19 --rank 0 "$id"
    wait_until states_are stopped sleeping stopped sleeping
    expect_failure 'one signal, but was given 9 and 15' hproxy kill -9 -15 "$id"
    expect_output '' hproxy kill "${patient[@]}" -9 "$id"
    wait_until running 0 sleep
}

test_kill_takes_a_signals_name_in_lower_case() {
    hproxy a exec sleep 600 2>/dev/null &
    wait_until running 1 sleep
    expect_output '' hproxy kill "${patient[@]}" -int "$(seen '.[].commands[].id')"
    capture wait $!
    expect_status 130
}

test_metrics_name_programs_but_not_their_arguments() {
    hproxy a 'TOKEN=secret sleep 600.5' &
    hproxy b /bin/sleep 600.5 &
    hproxy launch --hosts c -n 1 sleep 600.5 &
    wait_until running 3 sleep
    hproxy metrics "${patient[@]}" -o node.prom
    hproxy metrics "${patient[@]}" --json >node.json
    expect_equal programs "$(lines shell-script sleep sleep)" "$(sed -n 's/.*,command="\(.*\)"} 1$/\1/p' node.prom)"
    expect_equal 'lines with arguments' '' "$(grep -E 'secret|sleep 600' node.prom node.json || true)"
    expect_match 'when asked' 'command="/bin/sleep 600.5"' "$(hproxy metrics "${patient[@]}" --command-lines)"
}

test_a_file_that_is_replaced_keeps_its_mode() {
    install -m 664 /dev/null node.prom
    (umask 077 && hproxy metrics -o node.prom)
    expect_equal mode 664 "$(stat -c %a node.prom)"
}

test_a_reader_that_has_left_ends_a_listing_quietly() {
    local subcommand
    hproxy a true
    exec 3> >(:)
    wait $!
    for subcommand in status trace {ps,metrics}" ${patient[*]}" 'topo a' 'launch --dry-run'; do
        capture bash -c "exec hproxy $subcommand >&3"
        expect_status 141
        expect_stderr ''
    done
}

test_command_lines_stay_text_and_promtool_accepts_the_metrics() {
    local plain=' [31m???"\ <script>alert(1)</script>&é'
    hproxy run --exec --env PMI_RANK=7 a bash -c 'exec -a "$0" sleep 600' "$nasty" &
    wait_until running 1 sleep
    expect_equal 'in JSON' "$plain 600" "$(seen '.[].commands[].processes[].command_line')"
    capture hproxy ps "${patient[@]}"
    expect_equal 'in the table' 2 "$(grep -cF -- "$plain" out)"

    echo old >node.prom
    expect_output '' hproxy metrics "${patient[@]}" --command-lines -o node.prom
    promtool check metrics <node.prom
    grep -qF ' [31m???\"\\ <script>' node.prom
    grep -qE '^hproxy_rank_stopped\{host="a",id="[0-9]+",pid="[0-9]+",rank="7"\} 0$' node.prom
    grep -qx "hproxy_host_memory_bytes{host=\"a\"} $(($(awk '/^MemTotal/ { print $2 }' /proc/meminfo) * 1024))" node.prom
    expect_failure 'cannot write missing/node.prom: No such file' hproxy metrics -o missing/node.prom
}
