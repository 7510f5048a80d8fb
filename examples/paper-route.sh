#!/usr/bin/env bash
# The synthesis paper's route into MinerU: examples/paper-route.sh DOCBANK YOUR_PAGES
# DOCBANK is a folder of DocBank's pages. YOUR_PAGES are labelled with MinerU's ten classes (title, plain text,
# abandon, figure, figure_caption, table, table_caption, table_footnote, isolate_formula, formula_caption), or MAP
# names a file that maps their labels to those.
#
# As it stands it trains YOLO11m for 20 epochs twice, which wants a GPU. TRAIN holds options for both runs, such as
# "--model yolo11n --minutes 10".
set -euo pipefail
docbank="${1:?Name a folder of DocBank pages.}"
pages="${2:?Name a folder of your labelled pages.}"
export DLA_WORKSPACE="${PAPER_WORKSPACE:-paper-work}"
read -ra train <<< "${TRAIN:-}"

# Pre-train on synthetic pages that are made of DocBank's blocks, in its classes.
dla ingest "$docbank" --name docbank
dla split docbank
dla synth docbank:train --split median --sample shuffle -n "${SYNTHETIC:-10000}"
dla train --preset paper --data synth --pretrain none --val docbank:val --init "${INIT:-published}" \
    --name pretrained ${train[@]+"${train[@]}"}

# Fine-tune on your pages. The head starts anew for each class that DocBank lacks.
dla ingest "$pages" ${MAP:+--map "$MAP"}
dla split
dla train --preset paper-finetune --init pretrained --data real --pretrain none --name finetuned ${train[@]+"${train[@]}"}
dla eval finetuned

dla export-mineru finetuned -o "${OUT:-mineru-layout}" --mineru-version "${MINERU:-4}" --min-score "${MIN_SCORE:-0.25}"
