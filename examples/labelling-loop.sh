#!/usr/bin/env bash
# From unlabelled PDFs to a trained detector: examples/labelling-loop.sh FOLDER_OF_PDFS
# It needs three PDFs or more, and LabelMe (`pip install labelme`). PAGES are the pages of each PDF to label.
set -euo pipefail
pdfs="${1:?Name a folder of PDFs.}"
export DLA_WORKSPACE="${LOOP_WORKSPACE:-loop-work}"
to_label="$DLA_WORKSPACE-to-label"

# Draft labels from the PDFs' text. A folder that is there already holds corrections, so it is taken up again.
if [ ! -d "$to_label" ]; then
    dla ingest "$pdfs" --prelabel pdf --pages "${PAGES:-1-10}"
    dla export real --to labelme -o "$to_label"
fi

# Correct each page and save it. If a draft is right as it is, tick its `checked` flag and save.
"${LABELME:-labelme}" "$to_label" --labels "$to_label/labels.txt"

# Saved pages become given labels. The others stay drafts, which are neither trained on nor scored against.
dla ingest "$to_label"
dla split
dla synth -n "${SYNTHETIC:-2000}"
dla train --init "${INIT:-published}" --minutes "${MINUTES:-15}"
dla eval

echo "Draft the other pages with the new model: dla ingest $pdfs --prelabel MODEL -w $DLA_WORKSPACE"
