#!/usr/bin/env bash
# Everything that waits for a GPU, under $WORK. Each run does one piece, meant to take under 10 minutes.
#   on_gpu.sh        the next piece: run it again and again, until it prints "All finished."
#   on_gpu.sh JOB    a piece of that job
set -euo pipefail
cd "$(dirname "$0")/.."
export WORK=${WORK:-out}
LOGS=$WORK/on_gpu
JOBS=(tests wan-chunk wan-training mini study)
physeval() { python3 -m physeval_model "$@"; }

piece() {
    case "$1" in
        tests) python3 -m pytest -q -m gpu test/codecs test/controls test/imagination && echo Finished ;;
        wan-chunk) physeval bench-wan --only operations --only chunk && echo Finished ;;
        wan-training) physeval bench-wan --only training && echo Finished ;;
        mini) bash scripts/train_mini.sh gpu ;;
        study)
            physeval ablate --data "${DATA:-$WORK/episodes_gpu}" --out "$WORK/ablation_gpu" --budget "${BUDGET:-10}" \
                ${TRAINED:+--model "$TRAINED"} --model mini --minutes 7
            ;;
    esac
}
finished() { grep -qs '^Finished' "$LOGS/$1.log"; }

if [ $# -gt 1 ] || { [ $# = 1 ] && ! printf '%s\n' "${JOBS[@]}" | grep -qxF -- "$1"; }; then
    echo "Usage: $0 [JOB], where JOB is one of: ${JOBS[*]}" >&2
    exit 2
fi
if ! python3 -c 'import sys, torch; sys.exit(not torch.cuda.is_available())'; then
    echo "Error: torch finds no GPU." >&2
    exit 1
fi
mkdir -p "$LOGS"
TRAINED=$(finished mini && echo "$WORK/mini_gpu" || true)
for job in "${JOBS[@]}"; do
    if [ "${1:-}" = "$job" ] || { [ $# = 0 ] && ! finished "$job"; }; then
        echo "A piece of '$job'. Its output is kept in $LOGS/$job.log."
        piece "$job" | tee "$LOGS/$job.log"
        exit
    fi
done
echo "All finished."
