# shellcheck shell=bash
# A launch needs no ssh on the caller's own host, and the names of one machine are one host.
. "${BASH_SOURCE%/*}/placement-lib.sh"

readonly print_place='echo $HPROXY_RANK $HPROXY_LOCAL_RANK/$HPROXY_LOCAL_SIZE $HPROXY_HOST_INDEX/$HPROXY_HOST_COUNT'

sorted() { "$@" | sort; }

bed lab 1

test_names_of_one_machine_share_its_cores() {
    need_two_cores
    local hosts
    for hosts in localhost,login n1,n1-ipv6; do
        expect_output "$(lines "0 0/2 0/1 $(cpus_of core:0)" "1 1/2 0/1 $(cpus_of core:1)")" \
            sorted hproxy launch --hosts $hosts --ppn 1 --bind-to core sh -c "$print_place \$($print_cpus)"
        expect_equal "ranks on $hosts" "$(hwloc-calc --number-of core all)" \
            "$(hproxy launch --hosts $hosts --bind-to core echo | wc -l)"
    done
    local cores
    cores=$(hwloc-calc --number-of core all)
    expect_failure "localhost gets $((cores + 1)) ranks" hproxy launch --hosts "localhost:$cores,login:1" --bind-to core true
}

test_names_of_one_machine_share_their_local_ranks() {
    expect_output "$(lines '0 0/2 0/2' '1 0/2 1/2' '2 1/2 0/2' '3 1/2 1/2')" \
        sorted hproxy launch --hosts 127.0.0.1:1,n1:1,login:1,n1-ipv6:1 sh -c "hproxy oob barrier; $print_place"
}

bed lab 0

test_any_name_of_this_host_needs_no_sshd() {
    as-root sh -c 'echo 10.77.0.1 login.example.org >>/etc/hosts'
    local name
    for name in 127.0.0.1 ::1 10.77.0.1 login-ipv6 login.example.org localhost; do
        expect_output login hproxy launch --hosts "$name" -n 1 hostname
    done
}

test_a_launch_here_needs_nothing_of_ssh() {
    local name names=(login localhost 127.0.0.1 10.77.0.1)
    case $1 in
    no-client) as-root mount --bind /dev/null /usr/bin/ssh ;;
    no-account) as-root sed -i '/^alice:/d' /etc/passwd ;;
    another-user) ssh_config 'Host *' 'User bob' && names=(login localhost) ;;
    freeipa) ssh_config 'ProxyCommand /usr/bin/sss_ssh_knownhostsproxy -p %p %h' ;;
    esac
    expect_output "login $UID" hproxy launch -n 1 sh -c 'echo $(hostname) $(id -u)'
    for name in "${names[@]}"; do expect_output login hproxy launch --hosts "$name" -n 1 hostname; done
}
variants test_a_launch_here_needs_nothing_of_ssh no-client no-account another-user freeipa
