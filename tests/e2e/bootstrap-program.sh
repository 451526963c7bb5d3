# shellcheck shell=bash
# The agent's program is run only where nobody else could have put it.
# shellcheck disable=SC2016,SC2029 # Remote shells expand these.
. "${BASH_SOURCE%/*}/lib.sh"

readonly where='echo $(whoami) ${HPROXY_PARENT:+by an agent}'

# Installs hproxy as /tmp/hp, here and on n1, which has no other. The program there leaves a mark when it runs.
install_in_tmp() {
    cp -r /usr/local copy
    cp -r copy /tmp/hp
    on n1 cp -a "$scratch/copy" /tmp/hp
    lines '#!/bin/sh' "touch /tmp/mark; exec $scratch/copy/bin/hproxy-agent \"\$@\"" >marker
    on n1 install -o alice -g alice "$scratch/marker" /tmp/hp/bin/hproxy-agent
    on n1 mount -t tmpfs tmpfs /usr/local/bin
    PATH=/tmp/hp/bin:$PATH
}

bed lab 1

test_it_is_not_run_if() {
    local why
    install_in_tmp
    case $1 in
    bob-owns-it) on n1 chown bob /tmp/hp/bin/hproxy-agent && why='hproxy-agent belongs to bob' ;;
    bob-owns-a-folder) on n1 chown bob /tmp/hp && why='/tmp/hp belongs to bob' ;;
    anyone-can-write) on n1 chmod 777 /tmp/hp/bin && why='anyone can write to /tmp/hp/bin' ;;
    bobs-group-can-write) on n1 sh -c 'chgrp bob /tmp/hp; chmod 775 /tmp/hp' && why='the group bob can write' ;;
    bob-owns-a-link) on n1 sh -c 'cd /tmp; mv hp real; ln -s real hp; chown -h bob hp' && why='/tmp/hp belongs to bob' ;;
    a-link-leads-to-bob) on n1 sh -c 'cd /tmp; mv hp real; ln -s real hp; chown bob real' && why='/tmp/real belongs to bob' ;;
    path-leads-there-too)
        on n1 chown -R bob /tmp/hp && why='/tmp/hp belongs to bob'
        echo 'PATH=/tmp/hp/bin/.:$PATH' >~/.bashrc
        ;;
    esac
    expect_output "$(ssh n1 "$where")" hproxy n1 "$where"
    expect_failure "cannot start an agent on n1: .*is not run, since .*$why.*set agent-path" hproxy up n1
    not on n1 test -e /tmp/mark
}
variants test_it_is_not_run_if bob-owns-it bob-owns-a-folder anyone-can-write bobs-group-can-write bob-owns-a-link \
    a-link-leads-to-bob path-leads-there-too

test_it_is_run_if() {
    install_in_tmp
    case $1 in
    it-is-the-users) ;;
    the-users-own-group-can-write) on n1 chmod -R g+w /tmp/hp ;;
    one-account-keeps-it-on-both-hosts) as-root chown -R bob /tmp/hp && on n1 chown -R bob /tmp/hp ;;
    one-group-keeps-it-on-both-hosts)
        for node in login n1; do on $node sh -c 'chgrp -R bob /tmp/hp; chmod -R g+w /tmp/hp'; done
        ;;
    the-user-names-it) on n1 chown -R bob /tmp/hp && export HPROXY_AGENT_PATH=/tmp/hp/bin/hproxy-agent ;;
    esac
    expect_output 'alice by an agent' hproxy n1 "$where"
    on n1 test -e /tmp/mark
}
variants test_it_is_run_if it-is-the-users the-users-own-group-can-write one-account-keeps-it-on-both-hosts \
    one-group-keeps-it-on-both-hosts the-user-names-it

test_the_callers_own_copy_is_not_run_as_another_user() {
    install_in_tmp
    as-root cp ~/.ssh/authorized_keys ~bob/.ssh
    expect_output "$(ssh bob@n1 "$where")" hproxy bob@n1 "$where"
    not on n1 test -e /tmp/mark
}

test_it_is_not_run_in_a_slurm_step() {
    install_in_tmp
    on n1 chown -R bob /tmp/hp
    start-slurm
    capture salloc --quiet -N 1 hproxy up n1
    expect_status 255
    expect_stderr_match '/tmp/hp belongs to bob.*by ssh, since'
    not on n1 test -e /tmp/mark
}
