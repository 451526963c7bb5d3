# shellcheck shell=bash
# HOSTS is a list, a host file or the job's allocation. tests/unit/hosts.c has the syntax's cases.
. "${BASH_SOURCE%/*}/lib.sh"

bed local

test_hosts_expands_folds_and_counts() {
    expect_output "$(lines n09 n10 gpu n09)" hproxy hosts 'n[09-10],gpu,n09'
    expect_output 3 hproxy hosts --count 'n[09-10],gpu,n09'
    expect_output 'r1n[1-2],r2n[1-2]' hproxy hosts r1n1,r1n2,r2n1,r2n2 --fold
    expect_output 'node[01-99,100-128]' hproxy hosts --fold 'node[01-128]'
    expect_output 'n[1-3]' hproxy hosts --fold @<(lines n1 n2 n1 n3)
    expect_output 0 hproxy hosts --count 'n1&n2'
    expect_failure 'choose one' hproxy hosts --fold --count n1
    expect_failure 'needs a list' hproxy hosts
}

test_json_has_each_host_once_with_its_slots() {
    lines n1:2 'n2 user=LAB\bob' 'n1 slots=3' >~/nodes
    expect_equal 'the JSON' '{"hosts":[{"host":"n1","slots":5},{"host":"LAB\\bob@n2","slots":1}],"slots":6}' \
        "$(hproxy hosts --json @~/nodes | jq -c .)"
}

test_a_mistake_in_an_include_is_named_with_its_own_line() {
    lines n1 '#include racks' >all
    expect_failure 'all:2: cannot read ./racks: No such file' hproxy hosts @all
    lines n2 '#include most' >racks
    lines n3 n4 'n[2-1]' >most
    expect_failure '' hproxy hosts @all
    expect_stderr_match '^hproxy: ./most:3: "2-1" runs backwards'
    lines '#include racks # spare' >all
    expect_failure 'all:1: "#include racks # spare" does not name one file' hproxy hosts @all
}

test_includes_end_in_a_cycle_and_at_their_limit() {
    local i
    lines a:2 '#include link' '#include two' -c >one
    lines b:3 c '#include one' '#include two' >two
    ln -s one link
    expect_equal slots '[2,3]' "$(hproxy hosts --json @one | jq -c '[.hosts[].slots]')"
    for i in {1..1001}; do lines "n$i" "#include $((i + 1))" >"$i"; done
    echo last >./1002
    expect_output 1001 hproxy hosts --count @2
    expect_failure '1001:2: more than 1,000 of #include' hproxy hosts @1
}

test_every_command_visits_each_host_once_in_order() {
    lines 'n3 slots=2' 'n[1-2]' n3 >nodes
    hproxy up @nodes
    hproxy run --window 1 @nodes "printenv HPROXY_NODE >>$scratch/visits"
    expect_equal visits "$(lines n3 n1 n2)" "$(<visits)"
    hproxy down 'n[1-3]!n2'
    wait_until tree_has '[.hosts[].host] == ["n2"]'
}

test_job_is_the_schedulers_allocation() {
    LSB_MCPU_HOSTS='n1 1 n2 40 ' hproxy run @job printenv HPROXY_NODE >printed
    expect_equal output "$(lines 'n1: n1' 'n2: n2')" "$(sort printed)"
    expect_failure 'not inside a job' hproxy run @job true
}

test_a_mistake_runs_nothing_and_stops_nothing() {
    lines n1 '10.0.0.5 worker1' >nodes
    expect_failure 'nodes:2: "worker1"' hproxy run @nodes touch "$scratch/ran"
    expect_failure '1,000,000' hproxy run 'n[1-99999999999]' touch "$scratch/ran"
    not test -e ran
    hproxy up n1
    expect_failure empty hproxy down 'n1!n1'
    host_has n1 state up
}

bed lab 2

test_includes_are_found_where_pdsh_finds_them() {
    mkdir -p group/racks
    lines a '#include spare' '#include ./spare' "#include $PWD/far" '#include racks/one' ' #include off' z >group/all
    lines 'b[1-2]' >group/spare
    lines c >spare
    lines d >far
    lines e '#include	last' '#include spare' >group/racks/one
    lines f >group/last
    lines wrong | tee group/racks/last group/off >last
    expect_output "$(lines a b1 b2 c d e f z)" hproxy hosts @group/all
    expect_equal "pdsh's hosts" a,b1,b2,c,d,e,f,z "$(pdsh -Q -w ^group/all | tail -n 1)"
}

# random_names SEED: runs of numbered names. Each run has a letter of its own, so no name comes twice.
random_names() {
    local letter shape number width count
    local shapes=('%s%0*d' '%s%0*d' '%s-%0*d' '%s7n%0*d' '%s%0*d-ib' '%s%0*d-ib0' '%s%0*d.ex.test' '%s1c2n%0*d'
        '%s.0.%0*d' '%s1234567890123456%0*d')
    RANDOM=$1
    for letter in {a..f}; do
        shape=${shapes[RANDOM % ${#shapes[@]}]} number=$((RANDOM % 3 ? RANDOM % 12 : 990 + RANDOM % 12))
        width=$((1 + RANDOM % 3))
        for ((count = RANDOM % 5 ? 1 + RANDOM % 12 : 105; count > 0; count--)); do
            # shellcheck disable=SC2059 # The shape is the format.
            printf "$shape\n" "$letter" $width $number
            number=$((number + (RANDOM % 150 ? 1 : 2))) width=$((RANDOM % 150 ? width : 1 + RANDOM % 3))
        done
    done
}

# expect_others_read_fold WHAT REGEX: Slurm, ClusterShell and pdsh expand the fold of the file `names` to those
# names. pdsh shows a host only by running a command for it, so it does that for those that match.
expect_others_read_fold() {
    local list
    list=$(hproxy hosts --fold @names)
    lines ClusterName=test SlurmctldHost=localhost >slurm.conf
    expect_equal "Slurm, $1" "$(<names)" "$(SLURM_CONF=$PWD/slurm.conf scontrol show hostnames "$list")"
    expect_equal "ClusterShell, $1" "$(sort names)" "$(nodeset --expand --separator '\n' "$list" | sort)"
    expect_equal "pdsh, $1" "$(grep "$2" names | sort)" "$(pdsh -R exec -N -w "$list" -w "/$2/" echo %h | sort)"
}

test_slurm_clustershell_and_pdsh_read_a_fold() {
    local seed
    for seed in {1..10}; do
        random_names "$seed" >names
        expect_others_read_fold "seed $seed" .
    done
    seq -f n%.0f 20000 >names
    expect_others_read_fold 'a long range' '000$'
    seq -f n%.0f 2 2 21000 >names
    expect_others_read_fold 'many ranges' '000$'
}

test_a_files_users_and_ports_are_logged_in_with() {
    start-sshd n2 -p 22 -p 2222
    as-user bob tee -a /home/bob/.ssh/authorized_keys <~/.ssh/id_ed25519.pub >/dev/null
    lines n1 'n1 user=bob' 'bob@n2 port=2222' >nodes
    hproxy run --output-dir kept @nodes 'echo $USER ${SSH_CONNECTION##* }'
    expect_output "$(lines 'alice 22' 'bob 22' 'bob 2222')" cat kept/{n1,bob@n1,bob@n2:2222}.out
}
