# shellcheck shell=bash
# A host is trusted exactly when ssh would trust it.
. "${BASH_SOURCE%/*}/lib.sh"

readonly known_hosts=~/.ssh/known_hosts

host_key() { cat /run/lab/host_key.pub; }

new_key() { ssh-keygen -q -N '' -C '' -t "$2" "${@:3}" -f "$1" && cat "$1.pub"; }

offer_three_key_types() {
    new_key ecdsa ecdsa
    new_key rsa rsa -b 2048
    start-sshd n1 -h "$scratch/ecdsa" -h "$scratch/rsa"
}

expect_refusal() {
    expect_failure "cannot log in to n1: $1.*\[not started\]" hproxy n1 touch "$scratch/ran"
    not test -e ran
    expect_equal logins 0 "$(logins n1)"
}

bed lab 1

test_a_host_is_known_by() {
    local key
    key=$(host_key)
    : >"$known_hosts"
    case $1 in
    name) echo "n1 $key" >"$known_hosts" ;;
    list) printf '# A comment\n\nn0,n1,10.77.0.11\t%s with a comment' "$key" >"$known_hosts" ;;
    pattern) echo "n?,!n2 $key" >"$known_hosts" ;;
    second-line) lines "n1 $(new_key old ed25519)" "n1 $key" >"$known_hosts" ;;
    ecdsa-of-three | rsa-of-three)
        offer_three_key_types
        echo "n1 $(<"${1%%-*}.pub")" >"$known_hosts"
        ;;
    hash-with-port)
        start-sshd n1 -p 2222
        ssh_config 'Port 2222'
        echo "[n1]:2222 $key" >"$known_hosts"
        ssh-keygen -q -H -f "$known_hosts"
        ;;
    system-file) echo "n1 $key" | as-root tee /etc/ssh/ssh_known_hosts ;;
    other-file)
        echo "n1 $key" >'my hosts'
        ssh_config "UserKnownHostsFile ~/none \"$scratch/my hosts\""
        ;;
    alias)
        echo "cluster $key" >"$known_hosts"
        ssh_config 'HostKeyAlias cluster'
        ;;
    command) ssh_config "KnownHostsCommand /bin/echo n1 $key" ;;
    certificate)
        echo "@cert-authority * $(new_key authority ed25519)" >"$known_hosts"
        host_key >host.pub
        ssh-keygen -q -s authority -h -I n1 -n n1 host.pub
        start-sshd n1 -o "HostCertificate $scratch/host-cert.pub"
        ;;
    esac
    expect_agent_runs n1
}
variants test_a_host_is_known_by name list pattern second-line ecdsa-of-three rsa-of-three hash-with-port \
    system-file other-file alias command certificate

test_a_changed_key_is_refused_naming_file_and_line() {
    lines '# The old key' "n1 $(new_key old ed25519)" >"$known_hosts"
    expect_refusal ".*$known_hosts(:|,? line )2"
    echo "n1 $(host_key)" >"$known_hosts"
    expect_agent_runs n1
}

test_a_revoked_key_is_refused() {
    case $1 in
    marker) echo "@revoked * $(host_key)" >>"$known_hosts" ;;
    file) ssh_config 'RevokedHostKeys /run/lab/host_key.pub' ;;
    esac
    expect_refusal '.*(revoked|REVOKED)'
}
variants test_a_revoked_key_is_refused marker file

test_an_unknown_key_is_refused() {
    echo "*,!n1 $(host_key)" >"$known_hosts"
    expect_refusal ''
}

test_an_unknown_key_is_accepted_and_recorded_if_the_user_says_so() {
    : >"$known_hosts"
    expect_agent_runs -q -o StrictHostKeyChecking=accept-new n1
    ssh-keygen -q -F n1
}
