#!/usr/bin/env bash
# From unlabelled PDFs to a trained detector: examples/labelling-loop.sh FOLDER_OF_PDFS
# It needs three PDFs or more, and LabelMe (`pip install labelme`). PAGES are the pages of each PDF to label first.
# Each run is one round, and ends by choosing the NEXT pages to label. Run it again until the scores are good enough.
set -euo pipefail
pdfs="${1:?Name a folder of PDFs.}"
export DLA_WORKSPACE="${LOOP_WORKSPACE:-loop-work}"

# Each round has its own folder, and the last one is taken up.
to_label="$DLA_WORKSPACE-to-label"
round=2
while [ -d "$DLA_WORKSPACE-to-label-$round" ]; do
    to_label="$DLA_WORKSPACE-to-label-$round"
    round=$((round + 1))
done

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
dla synth -n "${SYNTHETIC:-2000}" --force
dla train --init "${INIT:-starter}" --minutes "${MINUTES:-15}"
dla eval

# Add the PDFs' other pages, and export the next ones to label, with the new model's blocks as drafts.
dla ingest "$pdfs"
dla split
if dla suggest -n "${NEXT:-10}" | dla export - --to labelme -o "$DLA_WORKSPACE-to-label-$round"; then
    echo "Run this script again to correct them."
else
    echo "This round is done, but no pages were chosen for another."
fi
