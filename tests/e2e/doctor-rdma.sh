# shellcheck shell=bash
# hproxy doctor tells which links use RDMA, and why another does not.
. "${BASH_SOURCE%/*}/guest-lib.sh"

bed guest 3 120

test_a_host_whose_link_avoids_its_device_is_named_with_the_reason() {
    unplug 3
    ulimit -l 8192
    HPROXY_NODE=10.77.0.1 capture hproxy doctor --timeout 100 10.77.0.2,10.77.0.3
    expect_match report 'ok +ports +10.77.0.2: its link runs over rdma' "$(<out)"
    expect_match report 'fault +memlock +10.77.0.\[2-3\]: limited to 8\.0M' "$(<out)"
    expect_match 'complaints about RDMA' '^warning +rdma +10.77.0.3: .*does not use it: port rxe3/1 is down$' \
        "$(grep -E '^[a-z]+ +rdma ' out)"
}
