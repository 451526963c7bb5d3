# shellcheck shell=bash
# On a host with no agent, `run` goes through plain ssh, and still means the same.
# shellcheck disable=SC2016 # Remote shells expand these.
. "${BASH_SOURCE%/*}/fault-lib.sh"

remove_agent() { on n1 mount -t tmpfs tmpfs /usr/local/bin; }

bed lab 1

test_any_name_is_run_as_a_program() {
    local name
    remove_agent
    for name in lr=0.1.sh -a; do
        lines '#!/bin/sh' 'echo "$#: $1 $A"' >"./$name"
        chmod +x "./$name"
        expect_output '1: x y ' hproxy run --cwd . --exec n1 "./$name" 'x y'
        expect_output '1: x y 1' hproxy run --env A=1 --env "PATH=$scratch:/usr/bin" --exec n1 -- "$name" 'x y'
    done
}

test_variables_arrive_whole_and_on_no_command_line_under() {
    export SECRET=$'it\'s "top"\n$secret\\n!`'
    as-root chsh -s "/bin/$1" alice
    remove_agent
    expect_output "$SECRET"$'\ninput' hproxy run --env SECRET n1 'printenv SECRET; cat' <<<input
    expect_output "$SECRET" hproxy run -n --env SECRET --exec n1 printenv SECRET
    hproxy run --env SECRET --exec n1 ps -eww -o args >processes
    grep -q 'ssh .*n1' processes
    expect_equal 'command lines with the value' 0 "$(grep -c 'top' processes || true)"
}
variants test_variables_arrive_whole_and_on_no_command_line_under bash tcsh

test_the_users_ssh_agent_is_not_forwarded() {
    remove_agent
    ssh_config 'ForwardAgent yes'
    expect_output none ssh-agent hproxy run n1 'echo ${SSH_AUTH_SOCK-none}'
}

test_a_command_that_could_not_be_ended_is_mentioned_after() {
    remove_agent
    if [[ $1 == a-timeout ]]; then
        begin call hproxy run --timeout 4 n1 'echo begun; sleep 100'
    else
        begin call hproxy run n1 'echo begun; sleep 100'
        wait_until test -s call.out
        kill -TERM "${pid_of[call]}"
    fi
    finish call
    expect_status "$([[ $1 == a-timeout ]] && echo 124 || echo 143)"
    expect_stderr_match 'on n1: .*only ssh was ended, and the command may still be running there'
}
variants test_a_command_that_could_not_be_ended_is_mentioned_after a-timeout a-signal
