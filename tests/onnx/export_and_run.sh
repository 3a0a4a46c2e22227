#!/bin/bash
# export_and_run.sh RKNN COMMAND... MODEL.rknn ARGUMENT...
# Runs the command with the model's ONNX form in the model's place.
set -euo pipefail
rknn=$1
shift
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

command=()
for argument in "$@"; do
  if [[ $argument == *.rknn ]]; then
    "$rknn" convert "$argument" "$folder/model.onnx"
    argument=$folder/model.onnx
  fi
  command+=("$argument")
done
"${command[@]}"
