# shellcheck shell=bash
# `hproxy fabric`: on made-up InfiniBand adapters in the lab, and on Soft-RoCE in the guest.
. "${BASH_SOURCE%/*}/guest-lib.sh"

# put NODE FILE TEXT: set a file of a made-up port.
put() {
    local file=$scratch/$1/infiniband/mlx5_0/ports/1/$2
    mkdir -p "${file%/*}"
    echo "$3" >"$file"
}

give_adapter() {
    put "$1" state '4: ACTIVE'
    put "$1" phys_state '5: LinkUp'
    put "$1" rate '100 Gb/sec (4X EDR)'
    put "$1" link_layer InfiniBand
    put "$1" lid "0x${1#n}"
    put "$1" gids/0 "fe80:0000:0000:0000:0002:c903:0000:000${1#n}"
    put "$1" counters/port_xmit_data 1048576
    put "$1" counters/symbol_error 0
    on "$1" mount --bind "$scratch/$1" /sys/class
}

# keep_raising NODE COUNTER: it counts the node's real packets, so each question raises it.
keep_raising() {
    on "$1" mount -m -t sysfs sysfs /tmp/sys
    ln -sf /tmp/sys/class/net/eth0/statistics/rx_packets "$scratch/$1/infiniband/mlx5_0/ports/1/counters/$2"
}

# row HOST: its first row in what was captured, with single spaces.
row() { grep -m 1 "^$1 " "$scratch/out" | tr -s ' '; }

# last_round_has CONDITION: whether a jq condition holds for the hosts in the last line of the file rounds.
last_round_has() { tail -n 1 rounds | jq -e -s "any(.[].hosts; $1)" &>/dev/null; }

bed lab 5

test_the_odd_ports_come_first_and_an_absent_counter_is_not_zero() {
    for node in n1 n2 n3 n4; do give_adapter $node; done
    keep_raising n2 symbol_error
    put n3 rate '25 Gb/sec (1X EDR)'
    put n4 state '1: DOWN'
    put n4 phys_state $'2: Polling\e[2J'

    capture hproxy fabric 'n[1-5]'
    expect_status 0
    expect_equal summary $'4 ports on 4 hosts, 3 odd\nn5: no RDMA device' "$(head -n 2 out)"
    expect_equal order 'n4 n3 n2 n1 n4 n3 n2 n1' "$(grep -o '^n[1-4]' out | xargs)"
    expect_equal n1 'n1 mlx5_0/1 active 100 InfiniBand - - 1 fe80::2:c903:0:1' "$(row n1)"
    expect_match n2 'symbol_error is rising \(\+[0-9]+\)$' "$(row n2)"
    expect_match n3 'slower than the rest \(25 of 100 Gb/s\)$' "$(row n3)"
    expect_match n4 'down \(polling \[2j\)$' "$(row n4)"
    expect_equal "n1's counters" 'n1 mlx5_0/1 4.0M - - - 0' "$(tail -n 1 out | tr -s ' ')"

    capture hproxy fabric --json n1,n3,nosuch
    expect_status 255
    expect_stderr_match nosuch
    expect_equal JSON '[4194304,null,null,"slow","string"]' "$(jq -c '.hosts |
        [(.[0].ports[0] | .traffic.sent_bytes.total, .traffic.received_bytes, .odd), .[1].ports[0].odd,
         (.[2].error | type)]' out)"

    capture hproxy doctor 'n[1-5]'
    expect_match doctor 'fault +fabric +n4: mlx5_0/1: down' "$(<out)"
    expect_match doctor 'warning +fabric +n3: mlx5_0/1: slower than the rest' "$(<out)"

    capture hproxy fabric --check n1,n2,n5
    expect_status 1
    expect_match check $'not checked: n\[1-2\]: no active port has an IP address.*\nnot checked: n5: it has no RDMA' "$(<out)"
}

bed lab 2

test_watch_shows_rates_and_goes_on_past_a_frozen_host() {
    give_adapter n1
    give_adapter n2
    keep_raising n1 port_xmit_packets
    hproxy fabric --watch --interval 100ms --suspect-after 2 --json n1,n2 >rounds 2>troubles &
    wait_until last_round_has '.[0].ports[0].traffic | .sent_packets.per_second > 0 and .sent_bytes.per_second == 0'

    freeze n2
    wait_until last_round_has '.[0].ports != [] and .[1].error != null'
    wait_until grep -q 'n2 did not answer' troubles
    thaw n2
    wait_until last_round_has 'all(.error == null)'

    capture hproxy fabric --watch --interval 100ms --count 2 n2
    expect_status 0
    expect_equal rounds $'n2 mlx5_0/1 active 100 0B - - -\nn2 mlx5_0/1 active 100 0B - - -' "$(grep ^n2 out | tr -s ' ')"
}

test_top_metrics_and_the_report_show_the_ports_too() {
    give_adapter n1
    put n1 counters/port_rcv_data 5
    put n1 counters/symbol_error 3
    hproxy metrics --wait 30 n1 >node.prom
    expect_equal counters '20 4194304 3' "$(awk '/^hproxy_fabric_.*port="mlx5_0\/1"/ { print $2 }' node.prom | xargs)"
    hproxy report --wait 30 n1 >report.html
    grep -q '<tr class=slow><td>n1<td class=text>mlx5_0/1<td class=text>RDMA, active, 100 Gb/s' report.html
    keep_raising n1 port_rcv_data
    hproxy top --json -d 100ms --wait 30 n1 >rounds &
    wait_until grep -qE '"fabric": true, [^}]*"receive_rate": [1-9][0-9]*, "send_rate": 0,' rounds
}

bed local

test_options_that_make_no_sense_are_refused() {
    expect_failure 'not both' hproxy fabric --watch --check n1
    expect_failure '--peers needs --check' hproxy fabric --peers 2 n1
    expect_failure 'at least 100ms' hproxy fabric --watch --interval 1ms n1
}

test_watch_ends_with_its_reader() {
    capture bash -o pipefail -c 'hproxy fabric --watch --interval 100ms n1 | head -n 1'
    expect_status 141
    expect_stderr ''
}

bed guest 4 120

test_check_times_pairs_over_the_devices_and_names_those_that_fail() {
    export HPROXY_TRANSPORT=tcp # So that the devices count the check's packets alone.
    ulimit -Sl 0                # Only the hard limit counts.
    capture hproxy fabric --check "$(nodes 4)"
    expect_status 0
    expect_match port '^10.77.0.2 rxe2/1 active [0-9.]+ Ethernet - 10.77.0.2 - ::ffff:10.77.0.2$' "$(row 10.77.0.2)"
    expect_match pairs '6 pairs checked, 0 failed; the median round trip is [1-9]' "$(<out)"
    for n in 1 2 3 4; do (($(counter $n sent_pkts) > 0)); done

    cut_rdma 2
    unplug 4
    capture hproxy fabric --check --connect-timeout 4 "$(nodes 4)"
    expect_status 1
    expect_match 'the port that is down' '^10.77.0.4 rxe4/1 down ' "$(sed -n 4p out | tr -s ' ')"
    expect_match 'the host left out' 'not checked: 10.77.0.4: no port is active' "$(<out)"
    expect_equal 'failed pairs' $'10.77.0.1 10.77.0.2\n10.77.0.2 10.77.0.3' "$(awk '$5 == "failed" { print $1, $3 }' out)"
}

bed guest 3 120

test_ranks_find_each_others_ports_and_talk_over_their_own_queue_pairs() {
    export HPROXY_TRANSPORT=tcp
    cc -Wall -Wextra -Wconversion -Werror -o verbs "$repository/examples/verbs.c" -libverbs
    capture hproxy launch --hosts 10.77.0.1,10.77.0.3 --ppn 1 ./verbs
    expect_status 0
    expect_equal greetings $'rank 0 got: hello from rank 1 on rxe3\nrank 1 got: hello from rank 0 on rxe1' "$(sort out)"
    expect_equal 'messages received' '1 0 1' "$(counter 1 rdma_recvs) $(counter 2 rdma_recvs) $(counter 3 rdma_recvs)"
}

test_check_says_why_a_host_cannot_take_part() {
    ulimit -l 0
    capture hproxy fabric --check "$(nodes 2)"
    expect_status 1
    expect_match reason 'not checked: 10.77.0.1: rxe1/1: cannot lock a page of memory \(see `ulimit -l`\)' "$(<out)"

    as-root mount --bind /dev/null "$(realpath /usr/lib/*/librdmacm.so.1)"
    capture hproxy fabric --check "$(nodes 2)"
    expect_status 1
    expect_match reason 'not checked: 10.77.0.\[1-2\]: hproxy-echo: .*librdmacm' "$(<out)"
}
