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
    expect_no_prompt 'hproxy run n1 true & wait $!'
    expect_no_prompt 'hproxy up -o BatchMode=yes n1'
    expect_no_prompt 'setsid --wait hproxy up n1'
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

# answer QUESTION ANSWER: type at the terminal whose screen is the file `screen`.
answer() {
    wait_until grep -qs "$1" screen
    echo "$2" >keyboard
}

test_run_shows_a_yes_but_no_passphrase_and_keeps_both_from_the_command() {
    need_answer host-key
    need_answer passphrase
    in_terminal "hproxy run n1 'echo asked; head -n 1 >$scratch/input'" >screen &
    answer 'Are you sure' yes
    answer 'Enter passphrase' secret
    answer asked 'for the command'
    wait $!
    expect_equal input 'for the command' "$(<input)"
    grep -q '? yes' screen
    not grep secret screen
    expect_agent_runs n1
}

test_a_call_with_no_terminal_does_not_wait_for_anothers_prompt() {
    need_answer passphrase
    in_terminal 'hproxy up n1' >screen &
    wait_until grep -qs 'Enter passphrase' screen
    expect_failure "cannot log in to n1: .*another call's terminal" hproxy n1 true
    echo secret >keyboard
    wait $!
    expect_agent_runs n1
}

test_an_interrupted_prompt_ends_the_login_and_restores_the_terminal() {
    need_answer password
    in_terminal "set +m; trap : INT; hproxy $1 n1 ${1/up/}; echo status \$?; stty -a" >screen &
    wait_until grep -qs 'password:' screen
    printf '\3' >keyboard
    wait $!
    expect_match screen 'status (130|255).* echo ' "$(<screen)"
    wait_until not pgrep -x ssh
    not grep -E 'Failed (none|password)' /run/lab/sshd/n1.log
}
variants test_an_interrupted_prompt_ends_the_login_and_restores_the_terminal up run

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

test_a_renewal_asks_nobody_and_its_refusal_stops_new_commands() {
    export HPROXY_LOGIN_LIFETIME=8
    hproxy up n1 # The login of one brief call is not renewed.
    in_terminal "hproxy run n1 'echo begun; until test -e $scratch/enough; do sleep 0.05; done; echo whole'" >screen &
    wait_until grep -qs begun screen
    need_answer password
    wait_until was_denied
    expect_failure 'cannot log in to n1' hproxy n1 true
    touch enough
    wait $!
    expect_match screen 'whole' "$(<screen)"
    not grep password: screen
}

bed lab 3

on_laptop() { on n3 as-user bob HPROXY_LOGIN_LIFETIME=2 "$@"; }

# A login by key, which is renewed, measures the time that the other has outlasted.
has_been_renewed() { hproxy --login-lifetime 2 n2 true && (($(logins n2) > 4)); }

test_a_second_factor_is_asked_for_once_by() {
    local host=${1#*-} command=(true)
    [[ $1 == run-* ]] || command=()
    site second-factor
    cd /
    expect_failure 'cannot log in' on_laptop hproxy up "$host"
    capture on_laptop typist hproxy "${1%-*}" "$host" "${command[@]}"
    expect_status 0
    expect_match terminal 'passwords typed: 1$' "$(<"$scratch/out")"
    wait_until has_been_renewed
    expect_output alice on_laptop hproxy "$host" 'printenv HPROXY_PARENT >/dev/null && whoami'
    expect_output 'passwords typed: 0' on_laptop typist hproxy run "$host" true
    not grep renewing <(on_laptop hproxy status -v 2>&1)
}
variants test_a_second_factor_is_asked_for_once_by up-cluster run-cluster up-n1

test_logins_that_each_need_a_second_factor_ask_in_turn() {
    site second-factor
    cd /
    capture on_laptop typist hproxy run n1,n2 hostname
    expect_status 0
    expect_equal terminal "$(lines 'n1: n1' 'n2: n2' 'passwords typed: 2')" \
        "$(grep -Eo 'n.: n.$|passwords.*' "$scratch/out" | sort)"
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
