#!/usr/bin/env bash
# Carries out a trimtab plan with Kafka's own tools. Stop it at any time, and run it again to go on.
# It keeps no record of its progress: it compares the cluster with lists.txt.
set -euo pipefail

usage() {
  cat <<END
Usage: $0 --bootstrap-server HOST:PORT [OPTIONS]

  --command-config FILE  Settings for Kafka's tools, such as those of TLS and SASL
  --throttle BYTES       Bytes a second for each broker, or "none" [default: $throttle]
  --tools DIR            Where Kafka's tools are, with or without ".sh" [default: the PATH]
  --until WAVE           Stop once the cluster is as that wave leaves it
  --rollback             Undo the waves, from the last that has begun
  --status, --dry-run    Say how far the cluster has come, and change nothing
  --allow-drift          Go on although partitions that the plan leaves alone have moved
  --poll SECONDS         How often to ask whether a wave is done [default: 5]
END
}

wave() { summary[$1]=$2 busiest[$1]=$3 elects[$1]=$4 leaves_stopped[$1]=$5; }

throttle=none waves=0 undone=0 is_partial=false emptied=''
# The plan's facts go here.

here=$(dirname -- "$0")
server='' config='' tools='' until='' poll=5 rollback=false status=false allow_drift=false

warn() { printf '%s\n' "$@" >&2; }
fail() { warn "$@" && exit 1; }
misuse() { warn "$1" "Try $0 --help" && exit 2; }

read_options() {
  while (($#)); do
    case $1 in
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
      --rollback) rollback=true ;;
      --dry-run | --status) status=true ;;
      --allow-drift) allow_drift=true ;;
      -h | --help) usage && exit ;;
      --bootstrap-server | --command-config | --throttle | --tools | --until | --poll)
        [[ -n ${2:-} ]] || misuse "$1 needs a value."
        case $1 in
          --bootstrap-server) server=$2 ;;
          --command-config) config=$2 ;;
          --throttle) throttle=$2 ;;
          --tools) tools=$2/ ;;
          --until) until=$2 ;;
          --poll) poll=$2 ;;
        esac
        shift
        ;;
      *) misuse "There is no option $1." ;;
    esac
    shift
  done
  if $rollback; then until=${until:-0}; else until=${until:-$waves}; fi
  [[ -n $server ]] || misuse "--bootstrap-server is required."
  [[ -z $config || -r $config ]] || misuse "Can't read $config."
  [[ $throttle =~ ^(none|[1-9][0-9]{0,17})$ ]] || misuse "--throttle takes a whole number of bytes a second, or none."
  [[ $poll =~ ^[0-9]+(\.[0-9]+)?$ ]] || misuse "--poll takes a number of seconds."
  [[ $until =~ ^(0|[1-9][0-9]{0,8})$ && $until -le $waves ]] || misuse "--until takes a wave from 0 to $waves."
}

path_of() {
  command -v -- "${tools}kafka-$1.sh" || command -v -- "${tools}kafka-$1" ||
    misuse "Can't find ${tools}kafka-$1.sh or ${tools}kafka-$1: name their folder with --tools."
}

# Runs one of Kafka's tools, and leaves what it printed in $said.
kafka() {
  local tool flag=--command-config
  tool=$(path_of "$1") || exit
  [[ $1 != leader-election ]] || flag=$election_flag
  said=$("$tool" --bootstrap-server "$server" ${config:+"$flag" "$config"} "${@:2}" 2>&1 </dev/null)
}

watches_log_dirs() { grep -qE '^[^ ]+ [0-9]+ [0-9]+ (dir|empty) ' "$here/lists.txt"; }

find_tools() {
  local election
  path_of topics >/dev/null
  path_of reassign-partitions >/dev/null
  ! watches_log_dirs || path_of log-dirs >/dev/null
  election=$(path_of leader-election)
  # It had a flag of its own before Kafka 4.2.
  election_flag=--command-config
  [[ -z $config || $("$election" --help 2>&1) == *--command-config* ]] || election_flag=--admin.config
}

# Gives a line for each copy that `kafka-log-dirs.sh` lists. Versions order the keys differently, so each object is
# taken whole: a copy is at depth 4, its log dir at 3, and its broker at 2.
copies() {
  grep -oE '"(broker|logDir|partition|isFuture)": *("([^"\]|\\.)*"|[a-z0-9]+)|[{}]' | awk '
    /^"/ { name = text = $0; sub(/:.*/, "", name); sub(/^[^:]*: */, "", text); value[name] = text; next }
    $0 == "{" { depth++; next }
    depth == 4 { copy[++count] = value["\"partition\""] " " value["\"isFuture\""] }
    depth == 3 { while (located < count) path[++located] = value["\"logDir\""] }
    depth == 2 { while (shown++ < count) print "Copy: " value["\"broker\""] " " copy[shown] " " path[shown]; shown-- }
    { depth-- }'
}

# Reads lists.txt, then what `--describe` and `copies` print. Each line of its output is a word, and what the word
# applies to.
#
# The cluster is at wave N if every partition has its list of wave N, or of N + 1, or is moving between the two.
# Each partition votes for the waves that it allows, and the last wave that all vote for is the answer.
compare() {
  awk -v waves="$waves" -v emptied="$emptied" '
    function field(name, line) {
      line = $0
      if (!sub("^(.*[ \t])?" name ": *", "", line)) return ""
      sub(/[ \t\r].*/, "", line)
      return line ~ /:$/ ? "" : line
    }
    function has(list, id) { return index("," list ",", "," id ",") }
    function is_rest(list, whole, less, ids, others, n, count) {
      for (n = split(whole, ids, ","); n > 0; n--) {
        if (has(less, ids[n])) continue
        if (!has(list, ids[n])) return 0
        count++
      }
      return count == split(list, others, ",")
    }
    function quoted_path(line) { line = $0; sub(/^[^ ]+ [^ ]+ [^ ]+ [^ ]+ ([0-9]+ )?/, "", line); return line }
    # Whether each replica is in its log dir of state i, and on its way to that of state j if that is another.
    function in_dirs(key, i, j, ids, n, from, to) {
      for (n = split(tracked[key, i], ids, " "); n > 0; n--) {
        from = dir[key, wave[key, i], ids[n]]
        to = dir[key, wave[key, j], ids[n]]
        if (copy[key, ids[n], "false"] != from || copy[key, ids[n], "true"] != (to == from ? "" : to)) return 0
      }
      return 1
    }
    function is_at(key, i) {
      if (adding[key] removing[key] != "" || !in_dirs(key, i, i)) return 0
      return (key, i) in unordered ? is_rest(list[key, i], now[key], "") : list[key, i] == now[key] ""
    }
    function is_between(key, i, j) {
      return is_rest(list[key, i], now[key], adding[key]) && is_rest(list[key, j], now[key], removing[key]) &&
        in_dirs(key, i, j)
    }
    function allows(key, at, i) {
      for (i = last[key]; wave[key, i] > at; i--) {}
      if (is_at(key, i)) return "yes"
      if (i == last[key] || wave[key, i + 1] != at + 1) return ""
      if (is_at(key, i + 1)) return "arrived"
      return is_between(key, i, i + 1) ? "advancing" : is_between(key, i + 1, i) ? "returning" : ""
    }
    function state(key) {
      if (now[key] == "") return key " is gone"
      return key (adding[key] removing[key] == "" ? " is on " : " is being reassigned, among ") now[key]
    }
    NR == FNR {
      if (/^#/) next
      if ($4 == "empty") { drained[$5, quoted_path()] = 1; next }
      key = $1 "/" $2
      if ($4 == "dir") {
        dir[key, $3 + 0, $5] = quoted_path()
        for (i = 0; i <= last[key]; i++) if (wave[key, i] == $3 + 0) tracked[key, i] = tracked[key, i] " " $5
        next
      }
      if ($3 == 0) { keys[++count] = key; last[key] = 0 } else last[key]++
      wave[key, last[key]] = $3 + 0
      list[key, last[key]] = $4
      if ($5 == "unordered") unordered[key, 0] = 1
      next
    }
    /^Copy: / && match($3, /-[0-9]+"$/) {
      key = substr($3, 2, RSTART - 2) "/" substr($3, RSTART + 1, RLENGTH - 2)
      copy[key, $2, $4] = quoted_path()
      if (($2, quoted_path()) in drained) print "stranded " key " is in " quoted_path() " of broker " $2
    }
    /^[ \t]*Topic:/ && field("Partition") != "" {
      key = field("Topic") "/" field("Partition")
      adding[key] = field("Adding Replicas")
      removing[key] = field("Removing Replicas")
      gsub(/(Adding|Removing) Replicas/, "Other")
      now[key] = field("Replicas")
      for (n = split(now[key], first, ","); n > 0; n--)
        if (has(emptied, first[n])) print "stranded " key " is on broker " first[n]
      if (adding[key] removing[key] != "" && !(key in last && last[key])) print "foreign " state(key)
      if (!(key in last)) print "new " state(key)
      else if (adding[key] removing[key] == "" && field("Leader") != first[1] && has(field("Isr"), first[1]))
        print "unelected " key
    }
    END {
      for (k = 1; k <= count; k++) {
        key = keys[k]
        if (last[key]) for (at = 0; at <= waves; at++) votes[at] += allows(key, at) != ""
        else if (now[key] == "") print "new " state(key)
        else if (list[key, 0] != "any" && !is_at(key, 0)) print "drifted " state(key) ", not " list[key, 0]
      }
      for (best = at = 0; at <= waves; at++) if (votes[at] >= votes[best]) best = at
      for (k = 1; k <= count; k++) {
        if (!last[keys[k]]) continue
        verdict = allows(keys[k], best)
        if (verdict == "") print "astray " state(keys[k])
        else if (verdict != "yes") print "begun " keys[k] "\n" verdict " " keys[k]
      }
      print "at " best
    }' "$here/lists.txt" -
}

found() { sed -n "s/^$1 //p" <<<"$findings"; }
some() { found "$1" | awk 'NR <= 10 { print "  " $0 } END { if (NR > 10) print "  and " NR - 10 " more" }'; }
any() { [[ -n $(found "$1") ]]; }

# Sets $at to the last wave that is done.
look() {
  local dirs=''
  if watches_log_dirs; then
    kafka log-dirs --describe || fail "$said" "Can't describe the log dirs."
    dirs=$(copies <<<"$said")
  fi
  kafka topics --describe || fail "$said" "Can't describe the topics."
  findings=$(printf '%s\n' "$said" "$dirs" | compare)
  at=$(found at)
}

# Stops if the cluster isn't one that the plan passes through.
vet() {
  ! any astray || fail "The cluster has changed since the import, and not by this plan:" "$(some astray)" \
    "Import and plan again."
  ! any foreign || fail "Another reassignment is running:" "$(some foreign)" "Wait for it to end."
  ! any drifted || $allow_drift || fail "Partitions that the plan leaves alone have moved since the import:" \
    "$(some drifted)" "Import and plan again, or pass --allow-drift."
}

# Brokers hear of a change a moment after the controller makes it, so an answer is asked for again before it is believed.
patiently() {
  "$@" || { sleep "$poll" && "$@"; } || { sleep "$poll" && "$@"; } || { sleep "$poll" && "$@"; }
}

# `--execute --throttle` fails if a replica leaves a stopped broker, since it tries to configure that broker too.
throttle_running_brokers() {
  local kind name setting rates="leader.replication.throttled.rate=$throttle,follower.replication.throttled.rate=$throttle"
  while read -r kind name setting; do
    kafka configs --alter --entity-type "$kind" --entity-name="$name" --add-config "${setting:-$rates}" ||
      fail "$said" "Can't set the throttle."
  done <"$here/throttle-$1.txt"
}

execute() {
  local file=$1 number=$2 flags=(--execute)
  [[ $(cksum <"$here/lists.txt") == "$checksum" ]] || fail "Another plan has been exported to $here meanwhile."
  # Told to turn round, Kafka would first finish the copies that it has begun.
  if { $rollback && any advancing; } || { ! $rollback && any returning; }; then
    kafka reassign-partitions --reassignment-json-file "$here/$file" --cancel --preserve-throttles ||
      fail "$said" "Can't cancel wave $number."
  fi
  # To ask again for what is moving is harmless, and sets the throttle anew.
  if any advancing || any returning; then flags+=(--additional); fi
  if [[ $throttle == none ]]; then
    :
  elif ${leaves_stopped[number]} && ! $rollback; then
    throttle_running_brokers "$number"
  else
    flags+=(--throttle "$throttle")
  fi
  if [[ $throttle != none ]] && grep -q '"log_dirs"' "$here/$file"; then
    flags+=(--replica-alter-log-dirs-throttle "$throttle")
  fi
  # Some versions exit with 0 after an error.
  if ! kafka reassign-partitions --reassignment-json-file "$here/$file" "${flags[@]}" ||
    [[ $said != *"Successfully started"* ]]; then
    fail "$said" "Kafka refused $file. A throttle may be left on."
  fi
}

is_in_wrong_dir() { grep -qE 'is not being moved from|is being moved to log dir|not found in any live log dir' <<<"$said"; }

# `--verify` exits with 0 whatever it finds, so each partition must be seen to be complete. It also lifts the throttle.
verify() {
  local total complete moving shown=''
  total=$(grep -c '"topic"' "$here/$1")
  while kafka reassign-partitions --reassignment-json-file "$here/$1" --verify; do
    complete=$(grep -cE '^Reassignment of partition .* (is complete|completed successfully)' <<<"$said" || true)
    moving=$(grep -c '^Reassignment of partition .* is still in progress' <<<"$said" || true)
    if ((complete >= total)); then
      ! is_in_wrong_dir || break
      grep -q '^Reassignment of replica .* is still in progress' <<<"$said" || return 0
    fi
    ((complete + moving == total)) || break
    [[ $shown == "$complete" ]] || echo "  $complete of $total partitions are done"
    shown=$complete
    sleep "$poll"
  done
  return 1
}

# Kafka is asked for the brokers first, and then for the log dirs. A run that was stopped between the two asks again.
await() {
  patiently verify "$1" || { is_in_wrong_dir && execute "$1" "${1//[^0-9]/}" && patiently verify "$1"; } ||
    fail "$said" "The cluster doesn't match $1."
  [[ $said == *[Tt]hrottle* ]] || warn "Kafka keeps the throttle on while another reassignment runs."
}

elect() {
  patiently kafka leader-election --election-type preferred --path-to-json-file "$1" ||
    fail "$said" "The election failed. Run this again once the first replicas are in sync."
}

finish_wave() {
  await "wave-$1.json"
  ! ${elects[$1]} || elect "$here/elect-$1.json"
}

is_at() { look && ! any astray && ((at == $1)) && ! any begun; }

reaches() {
  local verdict=0
  patiently is_at "$1" || verdict=1
  vet
  return $verdict
}

announce() {
  local seconds time=''
  if [[ $throttle != none ]] && ((busiest[$1] > 0)); then
    seconds=$(((busiest[$1] + throttle - 1) / throttle))
    if ((seconds < 120)); then time=", about $seconds s"; else time=", about $(((seconds + 59) / 60)) min"; fi
  fi
  echo "Wave $1 of $waves: ${summary[$1]}$time"
}

go_forward() {
  local number
  # The last run may have been stopped before it lifted the throttle, or held the election.
  if ((at > 0)) && ! any begun; then finish_wave "$at"; fi
  for ((number = at + 1; number <= until; number++)); do
    announce "$number"
    execute "wave-$number.json" "$number"
    finish_wave "$number"
    reaches "$number" || ((at >= number)) || fail "The cluster isn't as wave $number should leave it."
  done
}

go_back() {
  local number=$at
  if any begun; then
    number=$((at + 1))
  elif ((at < waves)) && ! ${leaves_stopped[at + 1]}; then
    await "rollback-$((at + 1)).json"
  fi
  for (( ; number > until; number--)); do
    echo "Undoing wave $number of $waves"
    execute "rollback-$number.json" "$number"
    await "rollback-$number.json"
    reaches $((number - 1)) || fail "The cluster isn't as it was before wave $number."
  done
}

# Leaders change by themselves, as when a broker restarts, so the elect files can't name them all.
elect_the_rest() {
  any unelected || return 0
  # Under one name, so that runs which are killed leave no more than one behind.
  scratch=$here/elect-the-rest.json
  trap 'rm -f "$scratch"' EXIT
  found unelected | awk -F/ '
    { printf "%s{\"topic\":\"%s\",\"partition\":%s}", (NR == 1 ? "{\"partitions\":[" : ","), $1, $2 }
    END { print "]}" }' >"$scratch"
  elect "$scratch"
}

report() {
  if any begun; then echo "Waves done: $at of $waves, and the next has begun."; else echo "Waves done: $at of $waves."; fi
  ! any new || warn "Partitions have come or gone since the import. The plan takes no account of them:" "$(some new)"
  ((undone == 0)) || warn "Partitions whose steps Kafka can't take, as the export said: $undone."
}

# Whoever goes on to stop a drained broker must learn that the goal is not reached.
judge_the_end() {
  ! any stranded || fail "Brokers or log dirs that were to be emptied still hold replicas:" "$(some stranded)" \
    "Import and plan again."
  ! $is_partial || fail "The plan is partial: it leaves a replica unplaced, or a hard rule broken."
  ((undone == 0))
}

read_options "$@"
find_tools
checksum=$(cksum <"$here/lists.txt")
look
vet
if ! $status; then
  if $rollback; then go_back; else go_forward; fi
  elect_the_rest
fi
report
$status || $rollback || ((until < waves)) || judge_the_end
