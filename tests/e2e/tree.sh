# shellcheck shell=bash
# Calls travel through the tree, relays help to log in, and any node can call any other.
. "${BASH_SOURCE%/*}/lib.sh"

# Bytes that the agent on NODE has received over TCP.
bytes_received() {
    on "$1" ss -HtniOp state established |
        awk '/"hproxy-agent"/ && match($0, /bytes_received:[0-9]+/) { sum += substr($0, RSTART + 15) } END { print sum + 0 }'
}

# Where NODE's logins came from, by name.
logins_from() { awk '/^Accepted/ { print $6 }' "/run/lab/sshd/$1.log" | xargs getent hosts | awk '{ print $2 }'; }

expect_each_answers() {
    capture hproxy run "$(hosts "$1")" hostname
    expect_status 0
    expect_equal answers "$(seq "$1" | sed 's/.*/n&: n&/')" "$(sort -V out)"
}

bed lab 7

test_a_call_to_one_host_travels_through_its_relays() {
    local host parent
    host=$(deep_host)
    parent=$(host_field "$host" parent)
    expect_equal bytes 3000000 "$(hproxy "$host" head -c 3000000 /dev/zero | wc -c)"
    for host in "$parent" "$(host_field "$parent" parent)"; do
        (($(bytes_received "$host") > 3000000)) || fail "the output did not pass through $host"
    done
}

test_calls_to_one_host_each_grow_one_tree() {
    local node
    for node in n{1..7}; do expect_output "$node" hproxy --fanout 2 "$node" hostname; done
    wait_until tree_has '[.hosts[].depth] | sort == [1, 1, 2, 2, 2, 2, 3]'
    tree_has '.hosts | group_by(.parent) | all(length <= 2)'
}

test_the_origin_makes_the_logins_up_to_direct_logins() {
    local node
    HPROXY_FANOUT=2 expect_each_answers 7
    for node in n{1..7}; do expect_equal "logins to $node" login "$(logins_from "$node")"; done
}

test_relays_log_in_past_direct_logins() {
    local node
    export HPROXY_FANOUT=2 HPROXY_DIRECT_LOGINS=2
    expect_each_answers 7
    expect_equal 'logins by the origin' 2 "$(tree '[.hosts[] | select(.login_by == "login")] | length')"
    for node in n{1..7}; do
        expect_equal "logins to $node" "$(host_field "$node" login_by)" "$(logins_from "$node")"
    done
}

test_the_origin_logs_in_where_relays_cannot() {
    isolate_sshd n{1..7}
    export HPROXY_FANOUT=2 HPROXY_DIRECT_LOGINS=2
    expect_each_answers 7
    tree_has '.hosts | all(.login_by == "login")'
}

bed lab 3

test_nested_calls_carry_streams_and_status() {
    capture hproxy n1 hproxy n2 hproxy n3 "\"'hostname; cat; echo err >&2; exit 7'\"" <<<input
    expect_status 7
    expect_stdout $'n3\ninput'
    expect_stderr err
    expect_equal 'logins to n3' n2 "$(logins_from n3)"
}

test_a_nested_call_can_reach_its_own_host_and_the_origin() {
    expect_output n1 hproxy n1 hproxy n1 hostname
    expect_equal agents 2 "$(pgrep -cx hproxy-agent)"
    expect_output login hproxy n1 hproxy login hostname
}

test_a_nested_call_that_cannot_log_in_is_introduced() {
    isolate_sshd n{1..3}
    expect_output n3 hproxy n1 hproxy n2 hproxy n3 hostname
    expect_equal 'logins to n3' login "$(logins_from n3)"
}

test_origins_that_race_for_a_host_get_an_agent_each() {
    local node calls=()
    for node in login n1 n2; do
        on $node as-user alice hproxy n3 true &
        calls+=($!)
    done
    for call in "${calls[@]}"; do wait "$call"; done
    expect_equal 'agents on n3' 3 "$(pids n3 hproxy-agent | wc -l)"
}

bed local

test_nested_calls_inherit_settings() {
    local hproxy print
    hproxy=$(command -v hproxy) print="$hproxy config | grep ^kill-grace"
    expect_match 'by flag' 7 "$(hproxy --kill-grace 7 n1 "$print")"
    expect_match 'by variable' 8 "$(HPROXY_KILL_GRACE=8 hproxy n1 "$print")"
    expect_match 'by default' 3 "$(hproxy n1 "$print")"
    expect_output n2 hproxy n1 "$hproxy" n2 printenv HPROXY_NODE
}
