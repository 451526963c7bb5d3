# shellcheck shell=bash
# run, up, down and status, the command line, and the life of an agent.
. "${BASH_SOURCE%/*}/lib.sh"

# hold HOST: run a command there in the background, which lasts until `release`.
hold() {
    mkfifo gate
    hproxy "$1" "touch $scratch/holding; cat $scratch/gate" >held 2>&1 &
    holder=$!
    wait_until test -e holding
}

release() {
    echo finished >gate
    wait "$holder"
    expect_equal 'output of the long command' finished "$(<held)"
}

bed local

test_help_and_version_start_no_agent() {
    local word
    expect_match version '^hproxy [0-9]+\.[0-9]+' "$(hproxy --version)"
    expect_equal "the agent's version" "$(hproxy --version | cut -d ' ' -f 2)" "$(hproxy-agent --version | cut -d ' ' -f 2)"
    hproxy --help >help
    for word in run up down status config; do grep -qw "$word" help; done
    hproxy status
    tree_has '.pid == null and .hosts == []'
}

test_a_wrong_command_line_gets_one_line() {
    expect_failure no-such-flag hproxy --no-such-flag n1 true
    expect_failure fanout hproxy --fanout
    expect_failure '' hproxy run
    expect_failure '' hproxy run n1
    expect_failure '' hproxy run '' true
    expect_failure '' hproxy run n1,-oProxyCommand=id true
    expect_failure '' hproxy run $'n1\a' true
    expect_failure '' hproxy up
    expect_failure 'at most 1024, not 1025' hproxy up 'n[1-1025]'
    expect_failure bogus hproxy status --bogus
    expect_failure extra hproxy config extra
    expect_equal 'the agent' null "$(tree .pid)"
}

test_run_on_one_host_is_like_ssh() {
    capture hproxy run n1 'cat; printf err >&2; exit 3' <<<input
    expect_status 3
    expect_stdout input
    expect_stderr err
}

test_run_on_several_hosts_labels_lines_and_gives_the_largest_status() {
    capture hproxy run n1,n7,n3 'echo out; exit $((${HPROXY_NODE#n} == 1 ? 0 : ${HPROXY_NODE#n}))'
    expect_status 7
    expect_equal stdout "$(lines 'n1: out' 'n3: out' 'n7: out')" "$(sort out)"
    expect_equal 'hosts named on stderr' "$(lines n3 n7)" "$(grep -o 'n[0-9]' err | sort)"
}

test_verbose_adds_events_on_stderr_only() {
    capture hproxy -v n1 echo hello
    expect_stdout hello
    expect_stderr_match n1
    not grep -v '^hproxy: ' err
    expect_output hello hproxy n1 echo hello
}

test_up_starts_agents_that_later_calls_use() {
    local agents
    expect_output '' hproxy up n1,n2
    agents=$(tree '[.pid, .hosts[].pid] | unique | map(values)')
    expect_equal agents 3 "$(jq length <<<"$agents")"
    hproxy up n1,n2
    hproxy run n1,n2 true
    expect_equal 'agents later' "$agents" "$(tree '[.pid, .hosts[].pid] | unique')"
}

test_status_draws_each_host_under_its_parent() {
    local host parent
    host=$(deep_host)
    parent=$(host_field "$host" parent)
    hproxy status >drawing
    expect_equal 'hosts drawn' "$(tree '.hosts[].host')" "$(grep -ow 'n[0-9]' drawing | awk '!seen[$0]++')"
    indent() { grep -m 1 -o "^[^a-z]*$1" drawing | wc -m; }
    (($(indent "$host") > $(indent "$parent"))) || fail "$host is not drawn under $parent: $(<drawing)"
}

test_status_counts_commands_and_shows_events() {
    hold n1
    wait_until host_has n1 commands 1
    release
    wait_until host_has n1 commands 0
    capture hproxy status -v
    expect_stderr_match 'n1: command .* started.*n1: command .* ended'
}

test_down_stops_the_named_agents_only() {
    local n1 n2
    hproxy up n1,n2
    n1=$(host_field n1 pid) n2=$(host_field n2 pid)
    expect_output '' hproxy down n1
    wait_until gone "$n1"
    hproxy run n1,n2 true
    expect_equal "n2's agent" "$n2" "$(host_field n2 pid)"
}

test_down_on_a_relay_leaves_the_hosts_below_it() {
    local host agent
    host=$(deep_host)
    agent=$(host_field "$host" pid)
    hproxy down "$(host_field "$host" parent)"
    expect_output "$host" hproxy "$host" printenv HPROXY_NODE
    expect_equal "$host's agent" "$agent" "$(host_field "$host" pid)"
}

test_down_lets_a_busy_agent_finish() {
    local agents
    hold n1
    mapfile -t agents < <(tree '.pid, .hosts[].pid')
    hproxy down
    expect_output meanwhile hproxy n1 echo meanwhile
    release
    wait_until gone "${agents[@]}"
}

test_down_with_force_ends_commands_and_says_so() {
    hold n1
    stop_agents
    capture wait "$holder"
    expect_status 255
    expect_match 'what the caller saw' '^hproxy: .*n1.*\[started\]' "$(<held)"
}

test_down_with_force_ends_what_an_earlier_down_let_go_on() {
    local agents
    hold n1
    mapfile -t agents < <(tree '.pid, .hosts[].pid')
    hproxy down
    hproxy down --force
    wait_until gone "${agents[@]}"
    capture wait "$holder"
    expect_status 255
}

test_down_without_agents_is_no_error() {
    expect_output '' hproxy down
    expect_equal 'the agent' null "$(tree .pid)"
}

test_idle_agents_end_but_busy_ones_stay() {
    local origin busy idle
    export HPROXY_IDLE_TIMEOUT=1
    hold n1
    hproxy up n2
    read -r origin busy idle < <(tree '[.pid, (.hosts | sort_by(.host)[].pid)] | join(" ")')
    wait_until gone "$idle"
    release
    wait_until gone "$origin" "$busy"
    expect_output again hproxy n1 echo again
}

bed lab 3

nothing_is_left() { ! pgrep '^hproxy' >/dev/null && [[ -z $(ss -Htn state established dport 22) ]]; }

test_no_process_or_session_is_left_after() {
    export HPROXY_FANOUT=2
    [[ $1 != idling ]] || export HPROXY_IDLE_TIMEOUT=1
    hproxy run "$(hosts 3)" true
    [[ $1 != down ]] || hproxy down
    wait_until nothing_is_left
}
variants test_no_process_or_session_is_left_after down idling

test_up_names_a_bad_host_and_starts_the_others() {
    expect_failure 'cannot resolve nosuch' hproxy up n1,nosuch,n2
    expect_equal 'hosts up' n1,n2 "$(tree '[.hosts[] | select(.state == "up").host] | sort | join(",")')"
}

test_local_agents_listen_on_loopback_only() {
    HPROXY_BOOTSTRAP=local settle a,b
    agent_addresses login >addresses
    test -s addresses
    not grep -Ev '^(127\.0\.0\.1|\[::1\]):' addresses
}

bed local

test_the_quick_start_runs_an_mpi_job_and_leaves_nothing() {
    local prefix
    prefix=$(command -v hproxy)
    TMPDIR=$scratch/tmp
    mkdir "$TMPDIR"
    TMPDIR=$TMPDIR capture "$repository/examples/quickstart" "${prefix%/bin/*}"
    expect_status 0
    expect_equal ranks 4 "$(grep -c '^rank [0-3] of 4 .*: sum 6$' out)"
    expect_equal agents 4 "$(grep -c '^\(node[1-4]\): I stand for \1$' out)"
    expect_equal 'files left' '' "$(ls -A "$TMPDIR")"
}
