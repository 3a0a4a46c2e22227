#!/bin/sh
# damage_corpus.sh PROGRAM COUNT, in the folder of the real models: damages each `first` one.
# shellcheck disable=SC2046 # The names have no spaces.
exec "$1" "$2" $(awk -F '\t' '$2 ~ /first/ { print "corpus/" $1 "/model.rknn" }' corpus/cases.tsv)
