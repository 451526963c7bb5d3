# shellcheck shell=bash
# -v, logs, `hproxy trace`, and the traces that failures save.
# shellcheck disable=SC2016 # Remote commands and jq filters are in single quotes.
. "${BASH_SOURCE%/*}/fault-lib.sh"

saved_trace() { sed -n 's/^hproxy: .*; trace: //p' "$@" | head -n 1; }
last_id() { hproxy trace --json | jq '[.commands[].id] | max'; }
has_text() { grep -Eq -- "$2" "$1" || fail "no '$2' in $1: $(<"$1")"; }
lacks_text() { ! grep -Eq -- "$2" "$1" || fail "'$2' is in $1: $(<"$1")"; }

bed local

# cold_call_shows FILE REGEX ARGUMENT...: it may not, as a phase whose two ends a busy agent reads at once is left out.
cold_call_shows() {
    stop_agents
    hproxy "${@:3}" 2>"$1" || fail "$(<"$1")"
    grep -Eq -- "$2" "$1"
}

test_each_v_shows_more() {
    lines 'fanout = 7' >config
    install -D config ~/.config/hproxy/config
    wait_until cold_call_shows one 'n1: command [0-9]+ ended with status 0 \(.*agent start [0-9.]+[um]?s, .*spawn .*run ' \
        -v --kill-grace 2 n1 true
    hproxy -vv n1 true 2>two
    hproxy -v -vv n1 true 2>three
    has_text one 'fanout = 7 \(.*/hproxy/config:1\)'
    has_text one 'kill-grace = 2 \(--kill-grace\)'
    has_text one 'n1: sending command [0-9]+: .* -(tcp|ssh)-> n1'
    has_text one 'on n1: exited with status 0 after .* of CPU, .* at peak'
    lacks_text one 'isolated-after'
    has_text two 'isolated-after = 300s \(default\)'
    lacks_text two 'its output has ended'
    has_text three 'on n1: its output has ended: 0 bytes'
}

test_the_variable_wins_over_q_and_sets_levels_by_subsystem() {
    HPROXY_VERBOSE=ssh=3,tree=1 hproxy -q n1 true 2>cold
    has_text cold 'n1: agent [0-9]+ answered'
    lacks_text cold 'command|bootstrap ='
    HPROXY_VERBOSE=command=1 hproxy -q n1 true 2>warm
    has_text warm 'on n1: spawning true'
    expect_failure 'must be a level from 0 to 3' hproxy --verbose=shh=3 n1 true
}

test_a_log_file_takes_the_lines_and_stays_bounded() {
    PMI_RANK=7 expect_output hello hproxy --log-file 'logs/%h.%r.%p.100%%' n1 echo hello
    local log
    log=$(echo logs/n1.7.*.100%)
    has_text "$log" "^[0-9T:.-]+Z hproxy\\[$(cut -d . -f 3 <<<"$log")\\]: .* n1: command [0-9]+ ended with status 0"
    expect_equal mode 600 "$(stat -c %a "$log")"

    head -c 8M /dev/zero >full
    hproxy --log-file full n1 true
    expect_equal 'what was set aside' $((8 << 20)) "$(stat -c %s full.old)"
    has_text full 'ended with status 0'

    capture hproxy --log-file /dev/null/log n1 echo hello
    expect_status 0
    expect_stderr_match '^hproxy: cannot open the log-file /dev/null/log: .*ended with status 0'
}

test_trace_lists_commands_with_what_they_used() {
    expect_match 'without an agent' 'no agent on .* remembers a command' "$(hproxy trace)"
    hproxy run n1,n2 /bin/true
    not hproxy n1 'exit 3'
    hproxy run --json --exec n2 python3 -c 'import time
memory = b"x" * (80 << 20)
while time.process_time() < 0.1: pass' >result
    jq -e '.[0].usage | .cpu_us >= 100000 and .wall_us >= .cpu_us and .peak_memory > 80 * 1048576' result
    hproxy trace >list
    has_text list ' ok +true +n\[1-2\]$'
    has_text list ' status 3 +exit +n1$'
    has_text list ' ([89][0-9]\.[0-9]|10[0-9])M +ok +python3 +n2$'
    expect_equal 'with --last' 2 "$(hproxy trace --last 1 | wc -l)"
    expect_failure 'remembers command 999' hproxy trace 999
}

test_a_timeline_has_every_level_in_order_from_both_ends() {
    local host
    host=$(deep_host)
    hproxy "$host" true
    hproxy trace "$(last_id)" >timeline
    expect_match timeline "$host: sending command [0-9]+: .*-> n.*-> n.*-> $host.*on $host: spawning true.*on $host: exited.*$host: command [0-9]+ ended" "$(<timeline)"
    lacks_text timeline 'in step with'
    hproxy trace --verbose=tree=3 "$(last_id)" >detail
    has_text detail "on $host: in step with the origin"
    lacks_text detail spawning
}

is_named() { hproxy trace "$(last_id)" >timeline && grep -q '^  n3: agent start took .*, where most took' timeline; }

straggler_phase() { hproxy trace --json | jq -r ".commands[] | select(.host == \"$1\").straggler.phase"; }

test_stragglers_are_named_with_their_phase() {
    printf '#!/bin/sh\nhost=$1; shift\n[ "$host" != n3 ] || cat %s/gate\nHPROXY_NODE=$host exec sh -c "$*"\n' "$scratch" >gated-ssh
    chmod +x gated-ssh
    mkfifo gate
    begin call hproxy run --bootstrap command --bootstrap-command "$scratch/gated-ssh" "$(hosts 5)" echo
    wait_until has_lines call.out 4
    wait_until is_named
    expect_match timeline 'Not started yet, and their phases:.  n3: agent start' "$(<timeline)"
    expect_equal "n3's phase" 'agent start' "$(straggler_phase n3)"
    : >gate
    finish call
    expect_status 0
    expect_match "n3's phase at the end" '^(agent start|link|spawn|run)$' "$(straggler_phase n3)"
}

test_perfetto_has_a_slice_for_each_phase() {
    hproxy run n1,n2 true
    hproxy trace --perfetto "$(last_id)" >export.json
    expect_equal tracks 'n1 n2' "$(jq -r '[.traceEvents[] | select(.name == "thread_name" and .pid > 0).args.name] | sort | join(" ")' export.json)"
    jq -e '[.traceEvents[] | select(.ph == "X")] | (map(.name) | contains(["agent start", "spawn", "run"])) and all(.dur > 0)' export.json
}

is_followed() { hproxy n1 true && grep -q '"spawning true", "remote": true' follow.out; }

test_follow_shows_both_ends_until_the_agent_stops() {
    begin follow hproxy trace --follow --json
    wait_until is_followed
    hproxy down
    finish follow
    expect_status 0
    jq -es 'any(.text | test("ended with status 0"))' out
}

test_a_failure_saves_the_events_of_the_hosts_that_are_left() {
    begin call hproxy run n1,n2 'echo; exec sleep 100'
    wait_until has_lines call.out 2
    kill -KILL "$(host_field n2 pid)"
    wait_for_line call 'agent on n2 lost: .*; trace: '
    local trace
    trace=$(saved_trace call.err)
    wait_until grep -q spawning "$trace" # While the call goes on.
    expect_equal mode 600 "$(stat -c %a "$trace")"
    hproxy down --force
    finish call
    hproxy trace "$trace" >timeline
    has_text timeline '^  n2: run: agent on n2 lost'
    hproxy trace >list
    has_text list "^$trace"
}

test_a_trace_is_saved_without_an_agent_or_a_home() {
    begin call env HOME=/nonexistent hproxy n1 'echo; exec sleep 100'
    wait_until has_lines call.out 1
    kill -KILL "$(tree .pid)"
    finish call
    expect_match place "^$HPROXY_RUNTIME_DIR/hproxy-$UID/traces/" "$(saved_trace err)"
    expect_match timeline 'n1: .*which made the call, has died' "$(hproxy trace "$(saved_trace err)")"
}

test_only_hproxys_own_failures_are_saved_and_old_ones_go() {
    local folder=~/.local/state/hproxy/traces
    not hproxy n1 exit 255
    expect_failure 'no nosuch on' hproxy run --exec n1 nosuch
    [[ ! -e $folder ]]
    mkdir -p "$folder"
    touch -d yesterday "$folder"/20000101T000000.{100..299}Z-old-1.json "$folder/notes.txt"
    capture hproxy --timeout 0.1 n1 sleep 100
    expect_equal files 101 "$(find "$folder" -type f | wc -l)"
    [[ -s $(saved_trace err) && -e $folder/notes.txt && -e $folder/20000101T000000.299Z-old-1.json ]]
}

test_no_trace_or_log_holds_a_value_an_argument_or_data() {
    local command
    export LC_TOKEN=confidential
    for command in 'cat; echo $LC_TOKEN confidential' 'A="b confidential" cat' 'PATH=/confidential:$PATH; cat' '"confidential"x; cat'; do
        hproxy -vvv --log-file log -o SendEnv=LC_TOKEN -o SetEnv=B=confidential n1 "$command" <<<confidential &>>output
    done
    not hproxy run -vvv --log-file log --timeout 0.2 --env C=confidential n1 'echo confidential; sleep 100' &>>output
    not hproxy -vvv --log-file log --bootstrap command --bootstrap-command 'false -p confidential' --timeout 5 n9 true
    hproxy trace --json >everything
    has_text output confidential
    has_text everything 'spawning cat'
    expect_equal traces 2 "$(find ~/.local/state/hproxy/traces -type f | wc -l)"
    not grep -r confidential log everything ~/.local/state/hproxy/traces
    # Keys, tickets and tokens would show as long runs of digits, or as escapes.
    not grep -rE '[0-9a-fA-F]{17}|\\u00' log everything ~/.local/state/hproxy/traces
}

test_a_trace_of_the_first_format_still_opens() {
    local old=$repository/tests/e2e/data/trace-format-1.json
    hproxy trace "$old" >timeline
    has_text timeline '^  n2: log in: cannot log in to n2: '
    has_text timeline 'on n1: exited with status 0'
    expect_equal 'as JSON' "$(jq -S . "$old")" "$(hproxy trace --json "$old" | jq -S .)"
    { printf '\357\273\277' && sed 's/$/\r/' "$old"; } >mailed.json
    expect_equal 'with a BOM and CRLF' "$(<timeline)" "$(hproxy trace mailed.json)"
    sed 's/"format": 1/"format": 2/' "$old" >later.json
    expect_failure 'read it with that release' hproxy trace later.json
    head -c 300 "$old" >cut.json
    expect_failure 'cut.json:[0-9]+ is no trace' hproxy trace cut.json
    sed 's/"n1"/"n1\\u001b[2J"/' "$old" >forged.json
    not grep -q $'\033' <(hproxy trace forged.json)
}

bed lab 1

test_v_times_each_phase_of_a_real_login() {
    wait_until cold_call_shows events 'ended with status 0 \(.*resolve .*, connect .*, log in .*, agent start .*, spawn .*, run ' \
        -vvv n1 true
    has_text events 'n1: trying 10\.77\.'
    has_text events 'n1: SSH-2.0-OpenSSH.* agrees on '
    has_text events 'n1: the key in .* was accepted'
}

test_a_timeout_names_its_phase() {
    lines 'sleep 100' >~/.bashrc
    capture hproxy --timeout 3 n1 true
    expect_one_line 'timed out on n1: not done after 3 s, in phase "agent start" \[not started\]'
}

test_syslog_gets_a_line_for_each_start() {
    # A /dev of the node's own, so that the machine's log is left alone.
    on n1 sh -c 'mkdir /tmp/dev && cp -a /dev/null /dev/zero /dev/urandom /tmp/dev && mount --bind /tmp/dev /dev'
    on n1 socat -u UNIX-RECV:/dev/log,mode=666 - >logged &
    wait_until on n1 test -S /dev/log
    hproxy n1 echo unasked
    hproxy --syslog yes n1 echo confidential
    wait_until grep -Eq "hproxy\[[0-9]+\]: user $UID started echo as process [0-9]+: command [0-9]+ from login" logged
    expect_equal lines 1 "$(grep -o 'started echo' logged | wc -l)"
    not grep confidential logged
}

# Prints the folder of a new cgroup with little memory, which anyone may enter.
make_small_cgroup() {
    on n1 sh -c 'mkdir /tmp/cgroup && cd /tmp
        if mount -t cgroup -o memory none cgroup 2>/dev/null; then
            group=cgroup$(sed -n "s/^[0-9]*:memory://p" /proc/self/cgroup)/$1 limit=limit_in_bytes swap=swappiness
        else
            mount -t cgroup2 none cgroup && group=cgroup/$1 limit=max swap=swap.max
        fi
        mkdir "$group" && echo 64M >"$group/memory.$limit" && echo 0 >"$group/memory.$swap" && echo "/tmp/$group"' sh "hproxy-test-$RANDOM$RANDOM"
}

test_the_out_of_memory_killer_is_named() {
    local group form
    group=$(make_small_cgroup)
    mkfifo go
    for form in 'exec tail /dev/zero' 'tail /dev/zero; exit $?'; do
        begin call hproxy -v n1 "echo \$\$; read -r _ <$scratch/go; $form"
        wait_until has_lines call.out 1
        on n1 tee "$group/cgroup.procs" <call.out
        echo >go
        finish call
        expect_status 137
        expect_stderr_match 'hproxy: the command on n1 was killed by SIGKILL as the out-of-memory killer struck'
    done
    # A rank is watched from its first quarter of a second, and the barrier shows that its host has got there.
    begin call hproxy launch --hosts n1 -n 1 sh -c "sleep 0.3; hproxy oob barrier; echo \$\$; read -r _ <go; exec tail /dev/zero"
    wait_until has_lines call.out 1
    on n1 tee "$group/cgroup.procs" <call.out
    echo >go
    finish call
    expect_status 137
    expect_one_line 'rank 0 on n1 was killed by SIGKILL as the out-of-memory killer struck'
    wait_until on n1 rmdir "$group"
    capture hproxy -v n1 'sleep 0.1; kill -KILL $$'
    expect_stderr_match 'hproxy: the command on n1 was killed by SIGKILL \(Killed\)'
}

bed lab 8 120

test_the_saved_trace_explains_one_launch_in_a_thousand() {
    local job failed=0
    for job in {1..125}; do
        if ((job == 77)); then # n5 has rebooted, and its sshd will not have us.
            start-sshd n5 -o DenyUsers=alice
            signal_agent KILL n5
            wait_until tree_has '.hosts | all(.host != "n5")'
        elif ((job == 78)); then
            start-sshd n5
        fi
        mpi-job mpich4 hproxy "$(hosts 8)" 8 true &>>output </dev/null || ((++failed))
    done
    expect_equal "failed jobs, which said '$(<output)'" 1 "$failed"
    stop_agents
    expect_equal traces "$(saved_trace output)" "$(echo ~/.local/state/hproxy/traces/*)"
    hproxy trace "$(saved_trace output)" >timeline
    has_text timeline '^command [0-9]+, hydra-proxy on n\[1-8\]'
    has_text timeline 'n5: (left|leaving) the tree: '
    has_text timeline '^  n5: log in: cannot log in to n5: .*Permission denied.*\[not started\]'
    has_text timeline 'on n1: spawning hydra-proxy'
}
