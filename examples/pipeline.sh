#!/bin/sh
# A small pipeline whose programs need very different amounts of memory. `npm run demo` measures it.
set -eu
work=$(mktemp -d /var/tmp/pipeline.XXXXXX)
trap 'rm -rf "$work"' EXIT

# Writing a file is charged to the job as cache, though none of it is needed.
seq -f 'record %.0f of a file that is large enough to notice' 3000000 >"$work/records"

LC_ALL=C sort --reverse --buffer-size=120M --temporary-directory="$work" "$work/records" | gzip --fast >"$work/sorted.gz"

# This buffer is gone as soon as it is full. A scheduler that looks every 30 s never sees it.
dd if=/dev/zero of=/dev/null bs=400M count=1 status=none
