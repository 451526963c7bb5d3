# shellcheck shell=bash
# Programs that expect ssh work through hproxy.
. "${BASH_SOURCE%/*}/lib.sh"

# Only n1 sees its /tmp, so what arrives there has really travelled.
make_files() {
    mkdir -p files/folder
    random_file files/large 3000000
    echo text >'files/folder/with space'
}

expect_files_on_n1() { on n1 diff -r "$scratch/files" "$1"; }

expect_no_login_but_the_agents() { expect_equal logins 1 "$(logins n1)"; }

bed lab 2

test_rsync_copies_both_ways() {
    make_files
    rsync -a -e hproxy files/ n1:/tmp/files
    expect_files_on_n1 /tmp/files
    rsync -az -e hproxy n1:/tmp/files/ back
    diff -r files back
    expect_no_login_but_the_agents
}

test_scp_copies_both_ways() {
    local scp=(scp -qr -S hproxy)
    [[ $1 == sftp ]] || scp+=(-O)
    make_files
    "${scp[@]}" files n1:/tmp/files
    expect_files_on_n1 /tmp/files
    "${scp[@]}" n1:/tmp/files back
    diff -r files back
    [[ $1 == sftp ]] || expect_no_login_but_the_agents
}
variants test_scp_copies_both_ways sftp classic

test_sftp_copies_both_ways() {
    make_files
    lines 'put -r files /tmp/files' 'get -r /tmp/files back' | sftp -q -S hproxy -b - n1
    expect_files_on_n1 /tmp/files
    diff -r files back
}

test_git_pushes_and_clones() {
    export GIT_SSH_COMMAND=hproxy
    make_files
    hproxy n1 git init -q --bare -b main /tmp/shared.git
    git init -q -b main files
    git -C files add .
    git -C files -c user.name=Alice -c user.email=alice@login commit -qm Start
    git -C files push -q n1:/tmp/shared.git main
    git clone -q n1:/tmp/shared.git clone
    diff -r -x .git files clone
    expect_no_login_but_the_agents
    expect_output "$(git -C files rev-parse main)"$'\trefs/heads/main' git ls-remote ssh://alice@n1:22/tmp/shared.git main
}

test_pdsh_runs_on_each_host() {
    capture pdsh -S -R exec -w n1,n2 hproxy %h 'hostname; test $(hostname) = n1 || exit 4'
    expect_status 4
    expect_equal output "$(lines 'n1: n1' 'n2: n2')" "$(sort out)"
    expect_no_login_but_the_agents
}

test_pdsh_takes_hproxy_for_ssh() {
    mkdir bin && ln -s "$(command -v hproxy-ssh)" bin/ssh
    PATH=$scratch/bin:$PATH expect_output 'n1: agent' pdsh -S -R ssh -w n1 'test "$HPROXY_PARENT" && echo agent'
}

test_clush_runs_on_each_host_and_copies() {
    capture clush -S -O ssh_path=hproxy -w 'n[1-2]' 'echo $(hostname) $(cat) ${HPROXY_PARENT:+agent}' <<<input
    expect_status 0
    expect_equal output "$(lines 'n1: n1 input agent' 'n2: n2 input agent')" "$(sort out)"
    make_files
    clush -O scp_path='scp -S hproxy' -w n1 --copy files --dest /tmp/files
    expect_files_on_n1 /tmp/files
}
