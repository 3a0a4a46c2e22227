#!/bin/sh
# Runs a command that needs the real models, in their folder. Without them it skips, but not in CI.
set -eu

RKNN_TEST_DATA=${RKNN_TEST_DATA:-$(dirname "$0")/../../shared}
case $RKNN_TEST_DATA in
  /*) ;;
  *) RKNN_TEST_DATA=$(dirname "$0")/../$RKNN_TEST_DATA ;;
esac

if [ ! -f "$RKNN_TEST_DATA/corpus/cases.tsv" ]; then
  echo "No real models in $RKNN_TEST_DATA. Set RKNN_TEST_DATA to the folder that holds corpus/."
  if [ -n "${CI:-}" ]; then
    exit 1
  fi
  exit 77
fi
export RKNN_TEST_DATA
cd "$RKNN_TEST_DATA"
exec "$@"
