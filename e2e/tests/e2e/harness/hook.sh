#!/bin/sh
# Logs when each verb begins and ends. Files in the working directory make a verb fail, or hold it up.
verb=$1
note() {
  echo "$1|$$|$TRIMTAB_HOST|$verb|$TRIMTAB_WORKLOAD/$TRIMTAB_PARTITION|$TRIMTAB_EPOCH|$TRIMTAB_PEERS|$TRIMTAB_RESOURCES" >> verbs.log
}

note began
if [ -e "fail-$verb-$TRIMTAB_HOST" ]; then
  echo "looking for room"
  echo "the disk is on fire" >&2
  exit 1
fi
while [ -e "hold-$verb-$TRIMTAB_HOST" ]; do sleep 0.05; done
note ended
