# shellcheck shell=bash
# Links find a way through whatever network there is.
. "${BASH_SOURCE%/*}/lib.sh"

expect_echo() {
    random_file data 5000000
    hproxy "$1" cat <data >copy
    cmp data copy
}

# The addresses on NODE's side of its agent's TCP links.
linked_addresses() { on "$1" ss -Htnp state established | awk '/"hproxy-agent"/ && $3 !~ /:22$/ { print $3 }'; }

# add_interface NODE NAME ADDRESS: one that leads nowhere, like a container bridge.
add_interface() { on "$1" sh -ec "ip link add $2 up type bridge; ip address add $3 dev $2"; }

bed lab 1

test_tcp_takes_over_from_the_ssh_channel_in_mid_stream() {
    hproxy n1 seq 3000000 | {
        wait_until host_has n1 transport tcp
        cmp <(seq 3000000)
    }
}

test_status_has_each_links_round_trip_and_bytes() {
    settle n1
    head -c 3000000 /dev/zero | hproxy n1 'cat >/dev/null; head -c 1000000 /dev/zero'
    wait_until tree_has '.hosts[0] | .rtt_us > 0 and ([.sent, .received | . / 1e5 | floor] == [30, 10])'
}

test_agents_listen_within_port_range() {
    export HPROXY_PORT_RANGE=50000-50001
    firewall n1 'tcp dport != { 22, 50000-50001 } drop'
    on n1 as-user bob socat TCP6-LISTEN:50000,fork /dev/null &
    wait_until listens n1 50000
    settle n1
    expect_equal ports 50001 "$(agent_addresses n1 | sed 's/.*://' | sort -u)"
}

test_agents_listen_on_the_named_interface_only() {
    on login sh -ec 'ip link add fast0 up type veth peer name fast1 netns /run/lab/ns/n1/net
        ip address add 10.78.0.1/24 dev fast0'
    on n1 sh -ec 'ip link set fast1 up; ip address add 10.78.0.2/24 dev fast1'
    HPROXY_INTERFACE=fast0,fast1 settle n1
    expect_match link '^10\.78\.0\.2:[0-9]+$' "$(linked_addresses n1)"
    not bash -c "exec 3<>/dev/tcp/n1/$(linked_addresses n1 | cut -d : -f 2)"
}

test_an_interface_that_a_host_lacks_leaves_the_ssh_channel() {
    export HPROXY_INTERFACE=nosuch0
    expect_agent_runs n1
    expect_equal transport ssh "$(host_field n1 transport)"
}

test_ipv6_alone_is_enough() {
    on n1 ip -4 address flush dev eth0
    settle n1-ipv6
    expect_echo n1-ipv6
    expect_match link '^\[fd77::1:1\]:' "$(linked_addresses n1)"
}

test_an_ipv6_address_is_a_host() {
    expect_agent_runs fd77::1:1
    expect_agent_runs alice@fd77::1:1
    expect_output n1 hproxy -6 n1-ipv6 hostname
}

test_ipv4_alone_is_enough() {
    local node
    for node in login n1; do on $node sysctl -q net.ipv6.conf.all.disable_ipv6=1; done
    settle n1
    expect_echo n1
}

test_a_name_with_several_addresses_is_reached_by_the_one_that_works() {
    on n1 ip address add 10.77.9.1/16 dev eth0
    firewall n1 "ip daddr 10.77.9.1 $1"
    lines '10.77.9.1 several' '10.77.0.11 several' | as-root tee -a /etc/hosts >/dev/null
    echo 'multi on' | as-root tee /etc/host.conf >/dev/null
    # The resolver would otherwise sort the nearer address first.
    lines 'precedence ::ffff:10.77.9.1/128 100' 'precedence ::/0 1' | as-root tee /etc/gai.conf >/dev/null
    expect_match 'first address' '^10\.77\.9\.1 ' "$(getent ahosts several)"
    settle several
    expect_output n1 hproxy several hostname
}
variants test_a_name_with_several_addresses_is_reached_by_the_one_that_works reject drop

bed lab 4

test_port_22_alone_is_enough() {
    local node
    for node in login n{1..4}; do firewall "$node" "tcp dport != 22 $1"; done
    export HPROXY_FANOUT=2
    capture hproxy run "$(hosts 4)" hostname
    expect_status 0
    expect_equal output "$(lines 'n1: n1' 'n2: n2' 'n3: n3' 'n4: n4')" "$(sort out)"
    expect_echo n4
    expect_output n2 hproxy n4 hproxy n2 hostname
    tree_has '.hosts | length == 4 and all(.transport == "ssh")'
}
variants test_port_22_alone_is_enough drop reject

test_a_bridge_address_that_all_nodes_share_misleads_no_link() {
    local node
    for node in login n{1..4}; do add_interface "$node" docker0 172.17.0.1/16; done
    # With one port for all, the shared address leads each dialler to a real agent: its own.
    export HPROXY_FANOUT=2 HPROXY_PORT_RANGE=50000-50000
    on n1 as-user alice HPROXY_PORT_RANGE=50000-50000 hproxy login true
    settle "$(hosts 4)"
    for node in n{1..4}; do expect_output "$node" hproxy "$node" hostname; done
    not grep 172.17 <(for node in n{1..4}; do linked_addresses "$node"; done)
}

test_nothing_calls_back_to_the_origin() {
    as-root sed -i '/login/d' /etc/hosts
    lines '127.0.1.1 login' | cat /etc/hosts - >origins-hosts
    as-root mount --bind origins-hosts /etc/hosts
    firewall login drop
    HPROXY_FANOUT=2 settle "$(hosts 4)"
    expect_output n4 hproxy n4 hostname
    expect_output n2 hproxy n4 hproxy n2 hostname
}
