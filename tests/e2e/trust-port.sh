# shellcheck shell=bash
# An agent's port serves only those who hold a login's secret, and its links trust only real agents.
. "${BASH_SOURCE%/*}/lib.sh"

readonly port=50000
export HPROXY_PORT_RANGE=$port-$port

# Runs a dialogue through n1's agent around CMD: no junk may break the link, or lose a byte of it.
expect_link_survives() {
    local agent answer
    settle n1
    agent=$(host_field n1 pid)
    coproc hproxy n1 cat
    "$@"
    echo 'still here' >&"${COPROC[1]}"
    read -r answer <&"${COPROC[0]}"
    expect_equal answer 'still here' "$answer"
    expect_agent_runs n1
    expect_equal "n1's agent" "$agent tcp" "$(host_field n1 pid) $(host_field n1 transport)"
}

# divert_to PORT: whoever dials n1's agent from outside reaches this port instead.
divert_to() {
    wait_until listens n1 "$1"
    on n1 nft "add table inet divert
        add chain inet divert prerouting { type nat hook prerouting priority dstnat; }
        add rule inet divert prerouting tcp dport $port redirect to $1"
}

connections_to_agent() { on n1 ss -Htnp sport $port | grep -c '"hproxy-agent"'; }

only_the_link_is_left() { (($(connections_to_agent) == 1)); }

bed lab 2

test_a_wrong_secret_gets_nothing() {
    lines '#!/bin/sh' "ssh \"\$@\" | $(command -v spoil-secret)" >spoiling-ssh && chmod +x spoiling-ssh
    export HPROXY_BOOTSTRAP=command HPROXY_BOOTSTRAP_COMMAND=ssh
    hproxy -v --bootstrap-command "$scratch/spoiling-ssh" n1 touch "$scratch/ran" 2>events &
    wait_until grep -qs 'TCP link .* did not open: .*TLS failed' events
    wait_until grep -qs 'ssh session .* did not open: .*TLS failed' events
    kill $!
    not wait $!
    grep -F '[not started]' events
    not test -e ran
    stop_agents
    expect_agent_runs n1
}

test_a_client_with_no_secret_or_a_guess_gets_no_session() {
    local guess
    settle n1
    for guess in '' "-psk $(printf %064d 0)" '-tls1_2 -psk 00'; do
        # shellcheck disable=SC2086 # Each guess is several words.
        capture openssl s_client -connect n1:$port $guess </dev/null
        expect_match "the handshake with '$guess'" 'CONNECTED.*Cipher is \(NONE\)' "$(<out)"
    done
}

test_a_server_without_the_secret_gets_nothing() {
    openssl req -x509 -newkey ed25519 -nodes -subj /CN=n1 -keyout key -out certificate 2>/dev/null
    on n1 as-user alice openssl s_server -quiet -accept 40000 -cert certificate -key key >overheard 2>failures &
    divert_to 40000
    expect_agent_runs n1
    wait_until test -s failures
    expect_agent_runs n1
    expect_equal transport ssh "$(host_field n1 transport)"
    not test -s overheard
}

test_what_travels_is_encrypted_and_cannot_be_replayed() {
    on n1 as-user alice socat -r sent -R received TCP-LISTEN:40000 TCP:n1:$port &
    divert_to 40000
    settle n1
    expect_output confidential hproxy n1 "echo confidential | tee -a $scratch/ran"
    not grep -a confidential sent received
    on n1 socat - TCP:n1:$port <sent >/dev/null || true
    expect_agent_runs n1
    expect_equal runs 1 "$(wc -l <ran)"
}

send_junk() {
    random_file random 1000000
    printf 'GET / HTTP/1.0\r\n\r\n' >request
    printf '\x16\x03\x01\xff\xff\x01' >overlong-record
    printf '\x16\x03\x01\x00\x04\x01\xff\xff\xff' >overlong-hello
    for junk in /dev/null random request overlong-record overlong-hello; do
        socat - TCP:n1:$port <$junk >answer 2>/dev/null || true
        (($(wc -c <answer) <= 7)) || fail "$junk got more than a TLS alert"
    done
    wait_until only_the_link_is_left
}

test_junk_costs_only_its_own_connection() {
    expect_link_survives send_junk
}

hold_idle_connections() {
    local descriptor
    # shellcheck disable=SC2034 # They only have to stay open.
    for _ in {1..600}; do exec {descriptor}<>/dev/tcp/n1/$port; done
    isolate_sshd n1 # So that n2 has to use the port.
    expect_output n1 hproxy n2 hproxy n1 hostname
}

test_idle_connections_crowd_out_nobody() {
    lines 'alice - nofile 256' | as-root tee -a /etc/security/limits.conf >/dev/null
    expect_link_survives hold_idle_connections
}

test_an_idle_connection_is_short_lived() {
    settle n1
    timeout 20 cat </dev/tcp/n1/$port
}
