#!/usr/bin/env bash
# Starts trackd, sends it simulated events and scores its seeds and tracks. `./run demo` and `make installcheck` call this.
# Usage: demo.sh PROGRAM_FOLDER [DATA_FOLDER [PICTURE_FOLDER]], where the installed models and detectors are the default.
set -euo pipefail

PATH=$(realpath "$1"):$PATH
models=() detector=()
if (($# > 1)); then
    models=(--models "$(realpath "$2")/models")
    detector=(--detector "$(realpath "$2")/detectors/trackml.json")
fi
pictures=${3:+$(realpath "$3")}

work=$(mktemp -d)
daemon=
finish() {
    if [[ $daemon ]] && kill "$daemon" 2>/dev/null; then wait "$daemon" || true; fi
    rm -rf "$work"
}
trap finish EXIT
cd "$work"

announce() { printf '\n$ %s\n' "$*"; }
show() { announce "$@" && "$@"; }

serve=(trackd --listen 127.0.0.1:0 "${models[@]}")
announce "${serve[@]}" '&'
: >trackd.log
"${serve[@]}" >>trackd.log 2>&1 &
daemon=$!
until url=$(grep -om1 'http://127\.0\.0\.1:[0-9]*' trackd.log); do
    kill -0 "$daemon" 2>/dev/null || { cat trackd.log >&2 && exit 1; }
    sleep 0.1
done
cat trackd.log

show trackctl simulate "${detector[@]}" --events 2 --pileup 200
show trackctl status --server "$url"
first=event000000000-hits.csv
show trackctl run seeds "$first" --server "$url" -o seeds.csv
show trackctl eval seeds "$first" seeds.csv

show trackctl run all_tracks event*-hits.csv --server "$url" -o tracks.csv
show trackctl eval tracks "$first" tracks.csv --pt 0.1 --double-majority

if [[ $pictures ]]; then
    show trackctl plot efficiency event*-hits.csv tracks.csv --pt 0.1 -o "$pictures/demo-efficiency.png"
    show trackctl plot event "$first" tracks.csv --truth -o "$pictures/demo-event.png"
    printf '\nThe pictures are %s and %s\n' "$pictures"/demo-{event,efficiency}.png
fi
