# shellcheck shell=bash
# A command that sshd forces sees what it would see from ssh, and little more.
# shellcheck disable=SC2016 # Remote shells expand these.
. "${BASH_SOURCE%/*}/lib.sh"

# force key|ForceCommand[-by-ssh] LINE...: have n1 run this script at each login, and count its runs.
force() {
    lines '#!/bin/sh' "cd $scratch; echo >>runs" "${@:2}" >forced
    chmod +x forced
    case $1 in
    key*) sed -i "s|^|command=\"$scratch/forced\" |" ~/.ssh/authorized_keys ;;
    ForceCommand*) start-sshd n1 -o "ForceCommand=$scratch/forced" ;;
    esac
    [[ $1 != *-by-ssh ]] || ssh_config 'KexAlgorithms sntrup761x25519-sha512@openssh.com'
}

expect_runs() { expect_equal 'runs of the forced command' "$1" "$(wc -l <runs)"; }

# extra_runs WAY: only a ForceCommand cannot be foreseen.
extra_runs() { [[ $1 == key* ]] && echo 0 || echo 1; }

readonly ways=(key key-by-ssh ForceCommand ForceCommand-by-ssh)

bed lab 1

test_it_reads_only_the_callers_data_under() {
    force "$1" 'exec cat >>stored'
    capture hproxy n1 backup <<<data
    expect_status 0
    expect_equal 'what was stored' data "$(<stored)"
    expect_runs $((1 + $(extra_runs "$1")))
}
variants test_it_reads_only_the_callers_data_under "${ways[@]}"

test_it_gets_no_variables_among_its_data_under() {
    force "$1" 'exec cat >>stored'
    : >stored
    capture hproxy run --env A=b n1 backup <<<data
    expect_status 255
    expect_equal 'what was stored' '' "$(<stored)"
    capture hproxy run n1 backup <<<data
    expect_equal 'what was stored' data "$(<stored)"
}
variants test_it_gets_no_variables_among_its_data_under key ForceCommand

test_its_failure_is_its_own_and_is_not_tried_again_under() {
    force "$1" 'echo "Connection reset by peer" >&2' 'exit 255'
    capture hproxy n1 true
    expect_status 255
    expect_equal 'last line' "$(ssh n1 true 2>&1)" "$(tail -n 1 err)"
    not grep 'not started' err
    expect_runs $((2 + $(extra_runs "$1")))
}
variants test_its_failure_is_its_own_and_is_not_tried_again_under "${ways[@]}"

test_a_filter_sees_every_command_under() {
    force "$1" 'case $SSH_ORIGINAL_COMMAND in touch*) echo "not allowed"; exit 9 ;; esac' 'eval "$SSH_ORIGINAL_COMMAND"'
    capture hproxy n1 hostname
    expect_stdout n1
    capture hproxy n1 touch made
    expect_status 9
    expect_stdout "$(ssh n1 touch made)"
    capture hproxy run n1 touch made
    expect_status 9
    expect_failure 'cannot start an agent on n1: .*sshd forces a command' hproxy launch --hosts n1 -n 1 touch made
    not test -e made
    expect_equal 'agents on n1' '' "$(pids n1 hproxy-agent || true)"
}
variants test_a_filter_sees_every_command_under "${ways[@]}"

test_a_key_with_a_command_costs_no_extra_run_however_often_it_is_used() {
    local call
    force "$1" 'echo done'
    for call in {1..10}; do
        expect_output 'done' hproxy -o "HostKeyAlias=name$call" n1 true
    done
    expect_runs 10
}
variants test_a_key_with_a_command_costs_no_extra_run_however_often_it_is_used key key-by-ssh

has_note() { [[ -s $(echo ~/.local/state/hproxy/forced/*) ]]; }

test_the_extra_run_is_told_and_later_agents_do_not_repeat_it() {
    force ForceCommand 'echo "only backups here"'
    capture hproxy n1 true
    expect_stderr_match '^hproxy: n1 goes by plain ssh .* a forced command .*only backups here'
    wait_until has_note
    stop_agents
    expect_output 'only backups here' hproxy n1 true
    expect_output 'only backups here' hproxy run n1 true
    expect_runs 4

    start-sshd n1
    hproxy up n1
    stop_agents
    expect_agent_runs n1
}

test_a_failure_after_the_extra_run_does_not_say_not_started() {
    force ForceCommand 'echo "only backups here"'
    expect_failure 'cannot start an agent on n1: .*only backups here \[unknown\]' hproxy up n1
    expect_runs 1
}

test_a_certificates_command_costs_no_extra_run_by() {
    force certificate
    ssh-keygen -q -t ed25519 -N '' -f authority
    ssh-keygen -q -s authority -I alice -n alice -O "force-command=$scratch/forced" ~/.ssh/id_ed25519.pub
    : >~/.ssh/authorized_keys
    if [[ $1 == a-new-openssh ]]; then
        [[ -x /var/cache/openssh/bin/sshd ]] || skip 'a new OpenSSH needs micromamba'
        mkdir bin && ln -s /var/cache/openssh/bin/ssh bin
        PATH=$scratch/bin:$PATH
        export SSHD=/var/cache/openssh/bin/sshd
    fi
    start-sshd n1 -o "TrustedUserCAKeys=$scratch/authority.pub"
    expect_output '' hproxy n1 true
    expect_runs 1
}
variants test_a_certificates_command_costs_no_extra_run_by the-systems-openssh a-new-openssh

test_behind_a_master_it_reads_only_the_callers_data() {
    force key 'exec cat >>stored'
    ssh_config 'ControlPath ~/master'
    ssh -M -N n1 &
    wait_until test -S ~/master
    capture hproxy n1 backup <<<data
    expect_status 0
    expect_equal 'what was stored' data "$(<stored)"
    expect_runs 2
}

test_doctor_sends_it_no_script() {
    force key 'exec cat >stored'
    capture hproxy doctor n1
    expect_match report 'fault +login +n1: .*sshd forces a command on this key' "$(<out)"
    not test -e runs
}

test_rc_files_that_are_as_slow_as_a_reader_still_get_an_agent() {
    [[ $1 == libssh2 ]] || ssh_config 'CheckHostIP yes'
    echo 'mkdir ~/slow 2>/dev/null && sleep 12' >~/.bashrc
    expect_agent_runs n1
    expect_equal logins 2 "$(logins n1)"
}
variants test_rc_files_that_are_as_slow_as_a_reader_still_get_an_agent libssh2 ssh
