#!/usr/bin/env bash
# The main job on built-in pages, with no download. MINUTES is the training time, and GATE the mAP50 to reach.
set -euo pipefail
export DLA_WORKSPACE="${DEMO_WORKSPACE:-demo-work}"

dla ingest "${SOURCE:-demo:pages}"
dla split
dla synth -n "${SYNTHETIC:-2000}" --force
dla train --minutes "${MINUTES:-5}"
dla eval --sheet "$DLA_WORKSPACE/predictions.jpg" --fail-under "map50=${GATE:-0.80}"
dla predict --on real:test | dla order > "$DLA_WORKSPACE/ordered.jsonl"

echo "Predictions on documents that the model never saw: $DLA_WORKSPACE/predictions.jpg"
