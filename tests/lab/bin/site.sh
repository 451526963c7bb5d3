# shellcheck shell=bash
# What the scripts that turn the lab into a site share. Sourcing this runs the script again as root.
set -euo pipefail

((EUID == 0)) || exec as-root "$0" "$@"
umask 022

all_nodes() { ls /run/lab/ns; }

need_program() {
    [[ -e $1 ]] || { echo "${0##*/}: $1 is missing; run tests/lab/get-servers" >&2 && exit 1; }
}

# configure_ssh LINE...: add to every user's ssh configuration.
configure_ssh() { printf '%s\n' "$@" >>/etc/ssh/ssh_config.d/lab.conf; }

# configure_sshd LINE...: add to every sshd's configuration, and start them anew.
configure_sshd() {
    local node
    printf '%s\n' "$@" >>/run/lab/sshd_config
    for node in $(all_nodes); do start-sshd "$node"; done
}
