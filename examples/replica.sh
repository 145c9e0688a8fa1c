#!/bin/sh
# A hook for `trimtab agent`. Each replica is a folder under ./replicas, and a leader has a file with its epoch.
# Any verb may be repeated, so each is safe to run twice.
set -eu

replica="replicas/${TRIMTAB_HOST:?}/${TRIMTAB_WORKLOAD:?}/${TRIMTAB_PARTITION:?}"
for name in "$TRIMTAB_HOST" "$TRIMTAB_WORKLOAD" "$TRIMTAB_PARTITION"; do
  case "$name" in
    . | .. | */*) echo "$name can't be a folder's name" >&2; exit 1 ;;
  esac
done

case "$1" in
  add | sync)
    # A real service copies its data from the first of $TRIMTAB_PEERS here, and returns when it can serve.
    mkdir -p "$replica"
    ;;
  lead) echo "$TRIMTAB_EPOCH" > "$replica/leader" ;;
  follow) rm -f "$replica/leader" ;;
  drop) rm -rf "$replica" ;;
  *) ;; # It has no use for `peers`, `resize`, or a verb yet to come.
esac
