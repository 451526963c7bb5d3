# shellcheck shell=bash
# shellcheck disable=SC2016 # The hosts expand these.
# Words do what the user meant, or the error says what to write. tests/unit/command_line.c has many more.
. "${BASH_SOURCE%/*}/lib.sh"

readonly unsent='hproxy: stdin was not sent to the hosts; give --stdin to send it, or -n to leave it alone'

bed local

test_help_is_a_command_too() {
    expect_output "$(hproxy --help)" hproxy help
    expect_output "$(hproxy --help)" hproxy -h
    expect_output "$(hproxy run --help)" hproxy help run
    expect_failure 'no command "walk"' hproxy help walk
}

test_a_list_of_hosts_in_the_ssh_form_names_run() {
    expect_failure 'hproxy run HOSTS' hproxy n1,n2 touch "$scratch/ran"
    [[ ! -e ran ]]
}

test_run_leaves_out_excluded_hosts() {
    lines n1 n2 bob@n3 n4 >nodes
    expect_output n1 hproxy run -x n2 n1,n2 printenv HPROXY_NODE
    expect_output n4 hproxy run -x 'n[1-2]' @nodes --exclude n3 printenv HPROXY_NODE
    expect_failure 'leaves none' hproxy run -x @nodes n1 true
    expect_failure '--exclude: ' hproxy run -x 'n[' n1 true
}

test_run_says_when_input_was_not_sent() {
    lines hostname >script
    capture bash -c 'echo hostname | hproxy run n1,n2 bash'
    expect_status 0
    expect_stderr "$unsent"
    capture bash -c 'hproxy run n1,n2 bash; cat' <script
    expect_stdout hostname
    expect_stderr "$unsent"
    # This writer has written nothing by the time that the call ends.
    mkfifo gate
    capture bash -c 'hproxy run n1,n2 bash < <(cat gate); : >gate'
    expect_stderr "$unsent"
}

test_run_says_nothing_of_input_that_is_not_meant_for_it() {
    lines a b >list
    mkfifo idle
    expect_output '' hproxy run n1,n2 true </dev/null
    expect_output '' hproxy run -n n1,n2 true <list
    expect_output '' hproxy run --stdin n1,n2 'cat >/dev/null' <list
    expect_output '' hproxy run n1,n2 true <>idle
    expect_output '' script -qec 'hproxy run n1,n2 true >/dev/null 2>said' /dev/null
    expect_equal 'said at a terminal' '' "$(grep stdin said || true)"
    expect_output "$(<list)" bash -c 'while read -r item; do hproxy run n1,n2 true; echo $item; done <list'
    expect_output "$(<list)" bash -c 'cat list | while read -r item; do hproxy run -n n1,n2 true; echo $item; done'
}

test_a_relative_directory_keeps_the_name_of_a_link() {
    mkdir -p real/below && ln -s real link && cd link || exit
    expect_output "$scratch/link" hproxy run --cwd . n1 pwd
    expect_output "$scratch/link/below" hproxy run --cwd ./below n1 pwd
    expect_output "$scratch/link" hproxy launch -n 1 --cwd . printenv PWD
}

test_launch_takes_hydras_words() {
    expect_output "0: 1 2 /" hproxy launch -np 1 -genv A 1 -env B 2 -wdir / -prepend-rank sh -c 'echo $A $B $PWD'
}

test_launch_refuses_what_it_would_get_wrong() {
    expect_failure 'one program, so for A : B' hproxy launch -n 1 touch a : -n 1 touch b
    expect_failure '-o is "out.%t".*redirect' hproxy launch -n 1 -o out.%t touch a
    expect_failure 'no option -J: .*sbatch' hproxy launch -n 1 -J job touch a
    [[ ! -e a && ! -e b ]]
    expect_output 'a : b' hproxy launch -n 1 -- echo a : b
}

bed lab 1

test_a_mistyped_subcommand_gets_a_suggestion() {
    local words
    for words in 'lauch -n 4 ./a' 'lauch --hosts n1 ./a' lauch 'mpirun -np 4 ./a'; do
        # shellcheck disable=SC2086 # Several words.
        capture hproxy $words
        expect_status 255
        expect_stderr_match 'did you mean `hproxy launch`'
    done
}

test_a_real_host_may_resemble_a_subcommand() {
    local host
    ssh_config 'Host lauch' 'HostName n1' 'Host host1' 'HostKeyAlias n1' 'LogLevel ERROR'
    echo '10.77.0.11 host1' | as-root tee -a /etc/hosts >/dev/null
    for host in lauch host1; do
        expect_agent_runs "$host"
        capture hproxy "$host" exit 255
        expect_status 255
        expect_stderr ''
        expect_output n1 hproxy -A "$host" hostname
    done
}

test_a_command_that_mentions_a_daemon_is_an_ordinary_one() {
    ssh_config 'ForwardAgent yes'
    lines less >sorted.txt
    expect_output less ssh-agent hproxy n1 "test -S \$SSH_AUTH_SOCK &&" grep ess "$scratch/sorted.txt"
}
