# shellcheck shell=bash
# Seeded trials of hproxy copy. For more seeds:
#
#     tests/lab/lab -n 3 -i build/test/prefix sh -c 'cd && python3 -B /mnt/tests/e2e/trials/churn.py 1 2000'
# shellcheck source=copy-lib.sh
. "${BASH_SOURCE%/*}/copy-lib.sh"

trial() { python3 -B "$repository/tests/e2e/trials/$1.py" "${@:2}"; }

bed lab 3 180

variants test_no_changing_source_loses_a_byte_and_status_0_is_a_true_copy local network
test_no_changing_source_loses_a_byte_and_status_0_is_a_true_copy() {
    [[ $1 == local ]] || hide_kernels n1 n2
    settle n1,n2
    trial churn 1 100
}

test_random_trees_arrive_as_with_cp_and_scp() { trial compare 1 60; }
