# shellcheck shell=bash
# New commands need a recent login, and an agent that is out of date makes way. Running commands go on.
. "${BASH_SOURCE%/*}/fault-lib.sh"

prints() { [[ $(hproxy "${@:2}") =~ $1 ]]; }

# expect_retired PID: that agent serves its running echo to the end, and then ends.
expect_retired() {
    expect_echo_flows old
    not gone "$1"
    expect_echo_whole old
    expect_stderr ''
    wait_until gone "$1"
}

set_hard_file_limit() { echo "alice hard nofile $1" | as-root tee /etc/security/limits.conf >/dev/null; }

bed lab 1

test_a_login_in_use_is_renewed_and_old_sessions_close() {
    export HPROXY_LOGIN_LIFETIME=2
    [[ $1 == tcp ]] || only_ssh n1
    begin_echo old n1
    local agent
    agent=$(host_field n1 pid)
    until has_logins n1 4; do expect_agent_runs n1 && sleep 0.1; done
    expect_echo_whole old
    expect_equal agent "$agent" "$(host_field n1 pid)"
    # The latest, and the one whose channel is the link.
    wait_until prints '^[12]$' n1 pgrep -cx hproxy-session
}
variants test_a_login_in_use_is_renewed_and_old_sessions_close tcp ssh

test_a_renewal_leaves_commands_the_variables_of_their_own_session() {
    export HPROXY_LOGIN_LIFETIME=2
    start-sshd n1 -o ExposeAuthInfo=yes
    hproxy up n1
    wait_until has_logins n1 3
    expect_output publickey hproxy n1 'cut -d " " -f 1 $SSH_USER_AUTH'
}

test_no_renewal_is_tried_with_keys_that_have_gone() {
    export HPROXY_LOGIN_LIFETIME=8
    eval "$(ssh-agent)" >/dev/null
    ssh-add -q && rm ~/.ssh/id_ed25519
    hproxy up n1
    kill "$SSH_AGENT_PID"
    wait_until has_agents n1 0
    not grep 'authenticating user' /run/lab/sshd/n1.log
}

test_the_login_of_one_brief_call_is_not_renewed() {
    HPROXY_LOGIN_LIFETIME=2 hproxy n1 true
    wait_until has_agents n1 0
    expect_equal logins 1 "$(logins n1)"
}

test_a_locked_account_starts_nothing_new() {
    export HPROXY_LOGIN_LIFETIME=2
    begin_echo old n1
    case $1 in
    expired) as-root usermod --expiredate 1 alice ;;
    keyless) : >~/.ssh/authorized_keys ;;
    esac
    wait_until not hproxy n1 true
    expect_failure 'cannot log in to n1: .*\[not started\]' hproxy n1 true
    expect_echo_flows old
    expect_echo_whole old
}
variants test_a_locked_account_starts_nothing_new expired keyless

test_an_agent_retires_when_its_groups_are() {
    local agent wanted=bob
    export HPROXY_LOGIN_LIFETIME=2
    [[ $1 == joined ]] || { as-root usermod --groups bob alice && wanted='^alice$'; }
    begin_echo old n1
    agent=$(host_field n1 pid)
    as-root usermod --groups "$([[ $1 == left ]] || echo bob)" alice
    wait_until prints "$wanted" n1 id -Gn
    expect_retired "$agent"
}
variants test_an_agent_retires_when_its_groups_are joined left

test_an_agent_lends_no_login_the_setting_in_which_it_was_started() {
    local show='id -gn; grep NoNewPrivs /proc/self/status; ls /srv' start=(hproxy n1 true)
    as-root usermod --groups bob alice
    case $1 in
    group) on n1 as-user alice sg bob "${start[*]}" ;;
    no-new-privileges) on n1 as-user alice setpriv --no-new-privs "${start[@]}" ;;
    container) on n1 unshare --mount sh -ec 'mkdir /run/lab/root; mount -t overlay -o lowerdir=/run/lab/bin:/ overlay /run/lab/root
        cd /run/lab/root; for folder in dev proc tmp home run etc usr; do mount --rbind /$folder $folder; done
        mount -t tmpfs tmpfs srv; touch srv/private; exec chroot . as-user alice "$@"' - "${start[@]}" ;;
    esac
    expect_output "$(ssh n1 sh <<<"$show")" hproxy n1 "$show"
}
variants test_an_agent_lends_no_login_the_setting_in_which_it_was_started group no-new-privileges container

test_changed_limits_reach_new_commands() {
    local agent
    export HPROXY_LOGIN_LIFETIME=2
    set_hard_file_limit 500
    begin_echo old n1
    agent=$(host_field n1 pid)
    set_hard_file_limit 400
    wait_until prints 400 n1 ulimit -Hn
    set_hard_file_limit 900
    wait_until prints 900 n1 ulimit -Hn
    expect_retired "$agent"
}

test_agents_retire_when_their_program_is_replaced() {
    local origin target
    cp -r /usr/local/bin .
    PATH=$scratch/bin:$PATH
    begin_echo old n1
    origin=$(tree .pid) target=$(host_field n1 pid)
    cp --remove-destination /usr/local/bin/hproxy-agent bin
    wait_until tree_has ".pid != $origin"
    wait_until prints 'hproxy-agent$' n1 'readlink /proc/$PPID/exe'
    expect_retired "$target"
    wait_until gone "$origin"
}

bed lab 2

# With a ticket cache, each renewal starts a new agent.
test_a_long_command_keeps_only_the_agents_that_its_nested_calls_use() {
    local most=0 agents
    export HPROXY_LOGIN_LIFETIME=2
    as-root sh -c 'echo KRB5CCNAME=/tmp/cache >>/etc/environment'
    isolate_sshd n2
    begin driver hproxy n1 "until test -e $scratch/enough; do hproxy n2 sleep 0.2 || exit; done"
    until has_logins n2 9 || gone "${pid_of[driver]}"; do
        agents=$(pids n2 hproxy-agent | wc -l)
        most=$((agents > most ? agents : most))
    done
    touch enough
    finish driver
    expect_status 0
    ((most <= 5)) || fail "n2 had $most agents"
}
