#!/bin/sh
# Leaves a model, paidan.toml and the topics ready in the current folder. What exists is kept.
# Usage: first-start.sh FOLDER_OF_LABELLED_FILES KAFKA_ADDRESS [MORE OPTIONS OF paidan init]
set -eu
files=$1 bootstrap=$2
shift 2

if [ ! -e paidan.toml ]; then
    # paidan knows a format by its content, so it gets every file but a README and what Office and Windows leave.
    # The bundled sample is so small that little could be dispatched at the usual 95%.
    find -L "$files" -maxdepth 1 -type f \
        ! -name '.*' ! -name '~$*' ! -iname 'readme*' ! -iname thumbs.db ! -iname desktop.ini -print0 | sort -z |
        xargs -0 paidan train --out model --recipe "${RECIPE:-cascade}" --target-accuracy "${TARGET_ACCURACY:-0.9}" \
            ${ENCODER:+--encoder "$ENCODER"}
fi
paidan init model --bootstrap "$bootstrap" --create-topics "$@"
