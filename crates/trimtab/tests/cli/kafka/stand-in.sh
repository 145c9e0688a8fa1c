#!/usr/bin/env bash
# Stands in for each of Kafka's tools, by the name that it is called by. The cluster is topics.txt, and each call is
# added to calls.txt. Where a file ACTION.says exists, it is printed once in place of the action.
set -eu
tool=${0##*/kafka-} action=${0##*/kafka-} file=''
echo "$tool $*" >>calls.txt
for word; do
  case $word in
    --execute | --cancel | --verify | --help) action=${word#--} ;;
    *.json | */tmp*) file=$word ;;
  esac
done
if [[ -e $action.says ]]; then
  cat "$action.says" && rm "$action.says" && exit
fi

entries() { tr '{' '\n' <"$file" | sed -nE 's/"topic":"t","partition":([0-9]+)(,"replicas":\[([0-9,]*))?.*/\1 \3/p'; }
edit() { sed -E "/Partition: $1 /s/$2/$3/" topics.txt >topics.new && mv topics.new topics.txt; }

case $action in
  topics) cat topics.txt ;;
  log-dirs) cat log-dirs.txt ;;
  execute)
    entries | while read -r number list; do edit "$number" 'Replicas.*' "Replicas: $list Isr: $list"; done
    rm -f wrong-dir
    echo "Successfully started partition reassignments"
    ;;
  verify)
    entries | while read -r number list; do
      if grep -q "Partition: $number .*Replicas: $list " topics.txt && [[ ! -e mismatch ]]; then
        echo "Reassignment of partition t-$number is completed."
      else
        echo "There is no active reassignment of partition t-$number, but replica set is 7 rather than $list."
      fi
    done
    [[ ! -e wrong-dir ]] || echo "Partition t-0 on broker 3 is not being moved from log dir /d0 to /d1."
    [[ ! -e stale ]] || mv stale topics.says
    echo "Clearing broker-level throttles"
    ;;
  leader-election)
    [[ ! -e no-election ]]
    entries | while read -r number _; do edit "$number" 'Leader: [0-9]+ Replicas: ([0-9]+)' 'Leader: \1 Replicas: \1'; done
    ;;
esac
