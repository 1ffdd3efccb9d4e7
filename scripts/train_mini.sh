#!/usr/bin/env bash
# Collects episodes and trains `mini` under $WORK. Run it again to go on after a stop.
#   train_mini.sh       train from scratch, for as many steps as the shipped weights had
#   train_mini.sh gpu   train the shipped weights further, on new episodes, in a piece of under 10 minutes
set -euo pipefail
cd "$(dirname "$0")/.."
WORK=${WORK:-out}
physeval() { python3 -m physeval_model "$@"; }

case "${1:-}" in
    "")
        physeval collect --out "$WORK/episodes" --attempts 12 --episodes 13200
        physeval train --data "$WORK/episodes" --out "$WORK/mini" --stage2-steps 61500
        ;;
    gpu)
        if [ ! -d "$WORK/mini_gpu" ]; then
            python3 -m pytest -q test/imagination/test_world.py -k gpu
            physeval collect --out "$WORK/episodes_gpu" --seed 1 --attempts 12 --episodes 36000 --minutes 4
        fi
        physeval train --data "$WORK/episodes_gpu" --out "$WORK/mini_gpu" --init mini \
            --stage2-steps 20000 --batch 1024 --learning-rate 2e-3 --minutes $((SECONDS < 420 ? 8 - SECONDS / 60 : 1))
        ;;
    *)
        echo "Usage: $0 [gpu]" >&2
        exit 2
        ;;
esac
