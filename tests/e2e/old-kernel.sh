# shellcheck shell=bash
# RHEL 8's kernel lacks every system call from pidfd and close_range on.
. "${BASH_SOURCE%/*}/fault-lib.sh"

bed local

test_descriptors_are_closed_and_descendants_ended_without_new_calls() {
    capture without new-calls python3 -c 'import os; os.pidfd_open(os.getpid())'
    expect_stderr_match 'not implemented'
    # Agents are born of this call, and inherit its kernel. Were descriptor 9 theirs too, cat would never end.
    expect_output '0 1 2' bash -c 'without new-calls hproxy n1 "ls /proc/\$\$/fd; true" 9>&1 | cat | xargs'
    mkdir bin
    lines '#!/bin/sh' "exec $(command -v without) new-calls $(command -v hproxy) \"\$@\"" >bin/hproxy # As that call was.
    chmod +x bin/hproxy
    PATH=$PWD/bin:$PATH
    expect_output 2 hproxy n1 "awk '/^Seccomp:/ { print \$2 }' /proc/self/status"
    begin_family job run n1 --kill-grace 100ms
    kill -KILL "${pid_of[job]}"
    wait_until family_gone job
    stop_agents
}
