#!/usr/bin/env bash
# Fails if generating or tidying changes a file.
set -euo pipefail
cd "$(dirname "$0")/.."

checksums() { git ls-files -z --cached --others --exclude-standard | sort -z | xargs -0 cksum; }

before=$(checksums)
make generate
for module in $(git ls-files '*go.mod'); do
  go -C "$(dirname "$module")" mod tidy
done
if ! diff <(echo "$before") <(checksums); then
  echo "These files were stale, and have been written again: commit them." >&2
  exit 1
fi
