#!/bin/sh
# Stands in for a model: prints a design that was written for this example, or its revision if asked for one.
if grep -q '<your_answer>'; then name="$1.revised.sv"; else name="$1.sv"; fi
cat "$(dirname "$0")/$name"
