#!/bin/bash
# run.sh BUILD TARGET SECONDS [OPTION...] runs one fuzzer, which keeps its corpus for the next time.
# With "brief" for SECONDS it replays the seeds and the regressions, and tries a fixed few more.
set -euo pipefail
build=$1 target=$2 duration=$3
shift 3
work=$build/fuzz
inputs=("$work/seeds/$target")
regressions=$(dirname "$0")/regressions/$target
[ ! -d "$regressions" ] || inputs+=("$regressions")

corpus=$work/corpus/$target
length=(-max_total_time="$duration")
if [ "$duration" = brief ]; then
  corpus=$(mktemp -d)
  trap 'rm -r "$corpus"' EXIT
  length=(-seed=1 -runs=300)
fi
mkdir -p "$corpus" "$work/findings"

# The log would have a line for each refusal. The timeout is generous since it counts wall time.
# The entropic schedule, and a search for leaks after each input, would each take three quarters of
# the time. Leaks are still found at the end.
"$build/fuzz_$target" "${length[@]}" -close_fd_mask=2 -timeout=120 -malloc_limit_mb=256 \
  -entropic=0 -detect_leaks=0 -max_len=16384 -print_final_stats=1 -print_funcs=0 \
  -artifact_prefix="$work/findings/$target-" "$@" "$corpus" "${inputs[@]}"
