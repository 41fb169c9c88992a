#!/bin/bash
# A daemon for each GPU. Each has its URL in a file of FOLDER for as long as it takes events.
#
#   sbatch --ntasks=8 trackd.sbatch FOLDER --token-file tokens [OTHER_TRACKD_OPTION...]
#   trackctl status --token-file tokens --server "$(cat FOLDER/*.url | paste -sd,)"
#
# TRACKD is the program, if it is not on the PATH. TRACKD_HOST_SUFFIX follows the node's name in the URL, as in
# -ib or .example.org.

#SBATCH --job-name=trackd
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#SBATCH --signal=TERM@90

set -euo pipefail

# publish FILE. Passes on a daemon's log, and keeps FILE up to date from it.
publish() {
    trap '' HUP INT TERM # the daemon still has things to say
    local line listening='listening on (https?)://[^ "]*:([0-9]+)' draining='(SIGTERM|SIGINT|is left): draining'
    local published=''
    while IFS= read -r line; do
        printf '%s\n' "$line"
        if [[ -z $published && $line =~ $listening ]]; then
            published=yes
            echo "${BASH_REMATCH[1]}://$SLURMD_NODENAME${TRACKD_HOST_SUFFIX:-}:${BASH_REMATCH[2]}" >"$1.part"
            mv "$1.part" "$1"
        elif [[ $line =~ $draining && $line != *request* ]]; then
            rm -f "$1"
        fi
    done
    rm -f "$1"
}

# serve PREFIX [OPTION...]. The daemon becomes the task, so Slurm's signals reach it.
serve() {
    local listen=(--listen=0.0.0.0:0)
    [[ " ${*:2}" != *" --listen"* ]] || listen=() # the user's address would otherwise be opened beside this one
    exec "${TRACKD:-trackd}" "${listen[@]}" --device=cuda "${@:2}" \
        2> >(publish "$1.$SLURM_PROCID.url")
}

if [[ $# -lt 1 || $1 == -* || -z ${SLURM_JOB_ID:-} ]]; then
    echo "usage: sbatch --ntasks=GPUS trackd.sbatch FOLDER [TRACKD_OPTION...]" >&2
    exit 2
fi
mkdir -p -- "$1"
prefix=$(realpath -- "$1")/$SLURM_JOB_ID
trap 'rm -f "$prefix".*.url' EXIT
trap : TERM # outlives the daemons' drain

# This file exists only on the first node, so the functions travel as text. One daemon's end spares the rest.
srun --label --kill-on-bad-exit=0 --wait=0 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
    bash -c "$(declare -f publish serve); serve \"\$@\"" trackd "$prefix" "${@:2}"
