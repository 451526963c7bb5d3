# shellcheck shell=bash
# hproxy starts agents in each of the ways in which real sites log in.
. "${BASH_SOURCE%/*}/lib.sh"

readonly whoami_by_agent='printenv HPROXY_PARENT >/dev/null && whoami'

bed lab 2

test_an_agent_is_started_by() {
    local -A method=([kerberos]=gssapi-with-mic [host-based]=hostbased [certificates]='publickey.*ED25519-CERT')
    site "$1"
    expect_agent_runs n1
    grep -q "^Accepted ${method[$1]}" /run/lab/sshd/n1.log
}
variants test_an_agent_is_started_by kerberos host-based certificates

test_an_agent_is_started_for_a_user_and_a_host_that_only_the_directory_knows() {
    site directory
    cd /
    expect_output "$1" as-user "$1" hproxy n1-ib "$whoami_by_agent"
}
variants test_an_agent_is_started_for_a_user_and_a_host_that_only_the_directory_knows carol dave.long@ad.example

test_an_agent_is_started_through_a_master_that_took_a_second_factor() {
    site second-factor -m
    cd /
    capture on n2 as-user bob typist ssh cluster true
    expect_status 0
    expect_match terminal 'passwords typed: 1$' "$(<"$scratch/out")"
    expect_output alice on n2 as-user bob hproxy n1 "$whoami_by_agent"
}

has_tcp_link() { [[ $(in-cgroup "$1" hproxy status --json | jq -r '.hosts[0].transport') == tcp ]]; }

# logind sends TERM first. After KILL alone, a command may run on as under ssh.
test_a_command_ends_with_its_callers_cgroup() {
    in-cgroup terminal hproxy up n1
    wait_until has_tcp_link terminal
    in-cgroup terminal hproxy n1 "echo \$\$ >$scratch/pid; exec sleep 60" &
    wait_until test -s pid
    xargs kill -TERM </run/lab/cgroup/terminal/cgroup.procs || true # One may have ended with another.
    wait_until gone $! "$(<pid)"
    kill-cgroup terminal
}
