# shellcheck shell=bash
# Only a person at a terminal is ever asked anything.
. "${BASH_SOURCE%/*}/lib.sh"

# Makes ssh want a password, a passphrase, or a yes to a new host key.
need_answer() {
    case $1 in
    password) start-sshd n1 -o PasswordAuthentication=yes -o PubkeyAuthentication=no ;;
    passphrase) ssh-keygen -q -p -N secret -f ~/.ssh/id_ed25519 ;;
    host-key) : >~/.ssh/known_hosts ;;
    esac
}

# in_terminal SCRIPT: run a shell with job control on a terminal, whose keys come from the fifo `keyboard`.
in_terminal() {
    [[ -p keyboard ]] || mkfifo keyboard
    script --quiet --return --command "bash -mc ${1@Q}" /dev/null <>keyboard
}

expect_no_prompt() {
    capture in_terminal "$1"
    ((status != 0)) || fail "$1 succeeded"
    expect_match terminal 'hproxy: cannot log in to n1: ' "$(<out)"
    not grep -E "password:|Enter passphrase|Are you sure" out
}

bed lab 1

test_nothing_is_asked_of_a_launcher_or_a_background_job() {
    need_answer "$1"
    expect_no_prompt 'mpi-job openmpi4 hproxy n1 1 true'
    expect_no_prompt 'hproxy n1 true & wait $!'
    expect_no_prompt 'hproxy -o BatchMode=yes n1 true'
}
variants test_nothing_is_asked_of_a_launcher_or_a_background_job password passphrase host-key

test_no_dialog_is_opened_for_a_launcher() {
    need_answer password
    lines '#!/bin/sh' "touch $scratch/asked" >askpass && chmod +x askpass
    export SSH_ASKPASS=$scratch/askpass SSH_ASKPASS_REQUIRE=force DISPLAY=:0
    expect_no_prompt 'mpi-job openmpi4 hproxy n1 1 true'
    not test -e asked
}

test_a_person_is_asked_by_ssh() {
    need_answer passphrase
    in_terminal 'hproxy n1 echo on \$HOSTNAME' >screen &
    wait_until grep -q 'Enter passphrase' screen
    echo secret >keyboard
    wait $!
    grep -q 'on n1' screen
}

test_a_refused_key_is_not_offered_again_for_each_password() {
    need_answer password
    lines '#!/bin/sh' 'exit 1' >askpass && chmod +x askpass
    export SSH_ASKPASS=$scratch/askpass SSH_ASKPASS_REQUIRE=force
    capture hproxy -v n1 true
    expect_stderr_match 'sshd answers.*handing over to ssh'
    capture hproxy -v n1 true
    expect_stderr_match 'handing over to ssh'
    not grep 'sshd answers' err

    start-sshd n1
    expect_agent_runs -o BatchMode=yes n1
    expect_agent_runs n1
}

was_denied() { [[ $(hproxy status -v 2>&1) == *'Permission denied'* ]]; }

test_a_refused_renewal_leaves_the_login_that_still_holds() {
    export SSH_ASKPASS=/bin/false SSH_ASKPASS_REQUIRE=force HPROXY_LOGIN_LIFETIME=28 # Renewed after 21 s.
    expect_agent_runs n1
    need_answer password
    patience=40 wait_until was_denied
    expect_agent_runs n1
    expect_equal renewals 1 "$(hproxy status -v 2>&1 | grep -c 'renewing the login')"
}

bed lab 2

# BatchMode does not reach the ssh that logs in to the jump host.
test_a_jump_host_gets_no_empty_password_and_opens_no_dialog() {
    need_answer password
    case $1 in
    ProxyJump) ssh_config 'Host n2' 'ProxyJump n1' ;;
    ProxyCommand) ssh_config 'Host n2' 'ProxyCommand ssh -W %h:%p n1' 'ControlPath ~/%C' 'ControlPersist yes' ;;
    esac
    expect_failure 'cannot log in to n2: .*n1.s password' hproxy n2 true
    lines '#!/bin/sh' "touch $scratch/asked" >askpass && chmod +x askpass
    SSH_ASKPASS=$scratch/askpass DISPLAY=:0 expect_failure 'cannot log in to n2' hproxy -o BatchMode=yes n2 true
    not test -e asked
    not grep -E 'Failed (none|password)' /run/lab/sshd/n1.log
}
variants test_a_jump_host_gets_no_empty_password_and_opens_no_dialog ProxyJump ProxyCommand
