# shellcheck shell=bash
# No host gains a hold on another: only those that share the home, or are named, relay.
. "${BASH_SOURCE%/*}/lib.sh"

# Alice can log in there, but what she finds is not the origin's home, and holds no private key.
give_own_home() {
    local node
    for node; do
        on "$node" sh -ec 'cp -a /home/alice /tmp/home; rm -rf /tmp/home/.ssh/id_* /tmp/home/.local
            mount --bind /tmp/home /home/alice'
    done
}

parents() { tree '[.hosts[].parent] | unique | join(",")'; }

expect_no_way() {
    capture hproxy "$1" hproxy "${@:2}" touch /tmp/ran
    expect_status 255
    expect_stderr_match '^hproxy: cannot (log in|connect) to .*\[not started\]'
    not on "${*: -1}" test -e /tmp/ran
}

bed lab 5

test_a_host_with_another_home_does_not_relay() {
    give_own_home n1 n2
    export HPROXY_FANOUT=2
    settle n1,n2
    settle "$(hosts 5)"
    expect_equal relays n3,n4,n5 "$(tree '[.hosts[] | select(.relay).host] | sort | join(",")')"
    tree_has '.hosts | all(.parent != "n1" and .parent != "n2")'
}

test_a_token_of_its_own_does_not_make_a_host_a_relay() {
    give_own_home n1
    on n1 as-user alice sh -c 'hproxy --bootstrap local up a; hproxy down
        mkdir -p .local/state/hproxy; head -c 32 /dev/urandom >/home/alice/.local/state/hproxy/token'
    settle n1,n2
    expect_equal 'may relay' 'false true' "$(host_field n1 relay) $(host_field n2 relay)"
}

test_hosts_named_in_relays_do_relay() {
    give_own_home n{1..5}
    export HPROXY_FANOUT=2 HPROXY_RELAYS='n1,n[2]'
    settle n1,n2
    settle "$(hosts 5)"
    wait_until tree_has '[.hosts[] | select(.depth == 2)] | length == 3'
    expect_equal parents login,n1,n2 "$(parents)"
}

bed lab 3

# n1's agent has commands on n2 and n3, and says so. The user trusts n1 with n2 only.
test_ps_follows_a_named_relay_only_to_hosts_named_in_relays() {
    on n1 sh -ec 'cp -a /home/alice /tmp/home; rm -rf /tmp/home/.local; mount --bind /tmp/home /home/alice'
    export HPROXY_RELAYS=n1,n2
    touch out
    hproxy n1 "hproxy run n2,n3 'echo up; exec sleep 600'" >out &
    wait_until awk 'END { exit NR != 2 }' out
    expect_equal hosts login,n1,n2 "$(hproxy ps --json --wait 30 | jq -r 'map(.host) | join(",")')"
    expect_equal 'logins to n3' 1 "$(logins n3)"
}

bed lab 2

test_a_server_cannot_run_anything_on_the_host_that_dialled_it() {
    give_own_home n1
    expect_no_way n1 login
}

test_a_host_with_another_home_is_not_introduced_to_others() {
    give_own_home n1
    hproxy up n1,n2
    expect_no_way n1 n2
}

test_nobody_is_introduced_to_a_host_with_another_home() {
    give_own_home n2
    isolate_sshd n2
    hproxy up n1,n2
    expect_no_way n1 n2
}

test_an_introduction_is_for_a_plain_name_only() {
    as-user bob tee -a /home/bob/.ssh/authorized_keys <~/.ssh/id_ed25519.pub >/dev/null
    isolate_sshd n2
    expect_no_way n1 -l bob n2
    expect_no_way n1 -o ProxyCommand=false n2
    expect_output n2 hproxy n1 hproxy n2 hostname
}

test_only_a_command_of_the_origins_gets_an_introduction() {
    isolate_sshd n2
    hproxy up n1,n2
    expect_failure 'cannot connect to n2' on n1 as-user alice hproxy n2 true
}
