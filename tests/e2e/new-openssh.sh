# shellcheck shell=bash
# What OpenSSH has gained since Debian's release, with conda-forge's ssh and sshd.
. "${BASH_SOURCE%/*}/fault-lib.sh"

readonly openssh=/var/cache/openssh/bin

# use_new_openssh [SSHD OPTION]...
use_new_openssh() {
    [[ -x $openssh/sshd ]] || skip 'a new OpenSSH needs micromamba'
    mkdir bin && ln -s $openssh/ssh bin
    PATH=$scratch/bin:$PATH
    SSHD=$openssh/sshd start-sshd n1 "$@"
}

bed lab 1

test_a_login_is_made_by() {
    use_new_openssh
    [[ $1 == libssh2 ]] || ssh_config 'KexAlgorithms mlkem768x25519-sha256'
    capture hproxy run -v n1 hostname
    expect_stdout n1
    expect_stderr_match "log(ged|ging) in with (the system's )?$1"
    expect_agent_runs n1
}
variants test_a_login_is_made_by libssh2 ssh

test_logins_that_only_ssh_can_make_do_not_get_this_host_shut_out() {
    local tag
    ssh-keygen -q -N '' -t ecdsa -f ~/.ssh/id_ecdsa
    mv ~/.ssh/id_ecdsa.pub ~/.ssh/authorized_keys # Without its public half, libssh2 offers only the other key.
    use_new_openssh
    for tag in {1..8}; do expect_agent_runs -o "Tag=$tag" n1; done
    expect_equal logins 8 "$(logins n1)"
    not grep 'drop connection' /run/lab/sshd/n1.log
}

test_a_host_that_is_shut_out_is_told_so() {
    use_new_openssh -o 'PerSourcePenalties authfail:60'
    not ssh -o BatchMode=yes bob@n1 true
    wait_until grep -q 'penalty' /run/lab/sshd/n1.log
    [[ $1 == libssh2 ]] || ssh_config 'CheckHostIP yes'
    expect_failure 'cannot log in to n1: .*PerSourcePenalties' hproxy --connect-timeout 5 n1 true
}
variants test_a_host_that_is_shut_out_is_told_so libssh2 ssh

test_variables_in_the_configuration_are_the_current_callers() {
    local call='echo $USER $LC_X'
    use_new_openssh
    ssh_config 'User ${WHO}' 'SetEnv LC_X=${WHAT}.%h'
    as-root cp ~/.ssh/authorized_keys ~bob/.ssh
    WHO=alice WHAT=1 expect_output 'alice 1.n1' hproxy n1 "$call"
    WHO=alice WHAT=2 expect_output 'alice 2.n1' hproxy n1 "$call"
    WHO=bob WHAT=2 expect_output 'bob 2.n1' hproxy n1 "$call"
}

test_a_connection_that_the_configuration_refuses_is_not_made() {
    use_new_openssh
    ssh_config 'Match sessiontype exec' 'RefuseConnection "not here"'
    capture hproxy n1 true
    expect_status 255
    expect_stderr_match 'not here'
    expect_equal logins 0 "$(logins n1)"
}

test_a_command_outlives_the_timeout_of_its_idle_session() {
    use_new_openssh -o 'ChannelTimeout global=4'
    settle n1
    hproxy n1 "until test -e $scratch/enough; do sleep 0.05; done; echo whole" >got &
    wait_until host_has n1 commands 1
    wait_until has_logins n1 $(($(logins n1) + 1))
    touch enough
    wait $!
    expect_equal output whole "$(<got)"
}
