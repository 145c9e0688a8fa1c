#!/usr/bin/env bash
# Migrates guests as trimtab planned, wave by wave. Run it as root on any node of the cluster.
# It stops when a migration fails or a wave takes too long. Run it again, and it carries on.
#
#   --dry-run          check the cluster, and say what is left to do
#   --poll SECONDS     the time between looks at the cluster (3)
#   --timeout SECONDS  how long a wave may take (3600)
set -euo pipefail

# move GUEST FROM TO COMMAND...
plan() {
  : moves
}

is_dry_run='' poll=3 timeout=3600 emptied='' is_partial='' expects_no_ha_rules=''
readonly HA_FOLDER=${HA_FOLDER:-/etc/pve/ha}
# HA takes up a request within a few of its rounds of 10 s, or has dropped it.
readonly HA_PATIENCE=120

# The plan: a list of move numbers for each wave, and the rest by move number.
declare -a waves=() guests=() sources=() targets=() commands=()
# The cluster: where each guest is and what it is doing, and each node's status and address.
declare -A places=() activities=() statuses=() addresses=() titles=()

# What a guest is called, by its id.
title() { printf %s "${titles[$1]:-$1}"; }

wave() { current_wave=$1; }

move() {
  waves[current_wave]+=" ${#guests[@]}"
  guests+=("$1") sources+=("$2") targets+=("$3") commands+=("${*:4}")
}

stop() {
  printf '%s\n' "$@" >&2
  exit 1
}

# Prints these fields of each row of an API path, as one word each, with `-` for a missing one.
table() {
  pvesh get "$1" --output-format json | perl -MJSON::PP -0777 -e '
    for my $row (@{ JSON::PP->new->decode(scalar <STDIN>) }) {
      print join(" ", map { ($row->{$_} // "") =~ /\A([\w.:-]+)\z/a ? $1 : "-" } @ARGV), "\n";
    }' "${@:2}"
}

look() {
  local rows type id node status lock ha
  rows=$(table /cluster/resources type vmid node status lock hastate) || stop "Can't list the cluster's guests."
  places=() activities=() statuses=()
  while read -r type id node status lock ha; do
    case $type in
      node) if [[ $status,$ha == online,maintenance ]]; then statuses[$node]=$ha; else statuses[$node]=$status; fi ;;
      qemu | lxc)
        places[$id]=$node
        case $lock,$ha in
          *,error) activities[$id]=failed ;;
          migrate,* | *,migrate | *,relocate) activities[$id]=moving ;;
        esac
        ;;
    esac
  done <<<"$rows"
}

# Nodes need not be able to resolve each other's names.
find_addresses() {
  local type name address
  while read -r type name address; do
    if [[ $type == node && $address != - ]]; then addresses[$name]=$address; fi
  done < <(table /cluster/status type name ip)
}

# Runs a command on a node, with the host keys that Proxmox itself uses.
on_node() {
  local options=(-n -o BatchMode=yes -o "HostKeyAlias=$1") keys=/etc/pve/nodes/$1/ssh_known_hosts
  if [[ -f $keys ]]; then options+=(-o "UserKnownHostsFile=$keys"); fi
  # shellcheck disable=SC2029 # The command is meant to be expanded here.
  ssh "${options[@]}" "root@${addresses[$1]:-$1}" "${@:2}"
}

# Whether the guest is where this move, or a later one, takes it.
is_made() {
  local guest=${guests[$1]} later
  local place=${places[$guest]:-}
  [[ $place != "${sources[$1]}" ]] || return 1
  for ((later = $1; later < ${#guests[@]}; later++)); do
    [[ ${guests[later]} != "$guest" || ${targets[later]} != "$place" ]] || return 0
  done
  return 1
}

# Stops unless each of these moves is made, or can be once the ones before it are.
check() {
  local move guest
  local -A expected=()
  for move; do
    guest=${guests[move]}
    if [[ -z ${expected[$guest]:-} ]] && is_made "$move"; then continue; fi
    [[ ${expected[$guest]:-${places[$guest]:-}} == "${sources[move]}" ]] ||
      stop "Guest $(title "$guest") is on ${places[$guest]:-no node}, not ${sources[move]}. Import and plan again."
    [[ ${statuses[${sources[move]}]:-} =~ ^(online|maintenance)$ ]] ||
      stop "Node ${sources[move]} is not online, and guest $(title "$guest") needs it."
    [[ ${statuses[${targets[move]}]:-} == online ]] ||
      stop "Node ${targets[move]} is not online, or is in maintenance, and guest $(title "$guest") needs it."
    expected[$guest]=${targets[move]}
  done
}

migrate() {
  local words
  read -ra words <<<"${commands[$1]}"
  # HA takes requests on any node, but qm and pct act only on their own node's guests.
  if [[ ${words[0]} == ha-manager ]]; then "${words[@]}"; else on_node "${sources[$1]}" "${words[@]}"; fi
}

run_wave() {
  local wave=$1 start=$SECONDS move guest waiting=() pending=() failed=() jobs=() has_left=() idle_looks=()
  shift
  check "$@"
  for move; do
    guest=${guests[move]}
    if [[ ${activities[$guest]:-} == moving ]]; then
      echo "Wave $wave: guest $(title "$guest") is on its way already"
      has_left[move]=yes
    elif is_made "$move"; then
      continue
    else
      echo "Wave $wave: ${titles[$guest]:+${titles[$guest]} }from ${sources[move]}: ${commands[move]}"
      [[ -z $is_dry_run ]] || continue
      migrate "$move" </dev/null >"$logs/$guest.log" 2>&1 &
      jobs[move]=$!
    fi
    waiting+=("$move")
  done
  if [[ -n $is_dry_run ]]; then
    for move; do is_made "$move" || places[${guests[move]}]=${targets[move]}; done
    return
  fi

  # A failure lets the others finish: to cut a migration short is worse than to wait for it.
  while ((${#waiting[@]})); do
    sleep "$poll"
    look
    pending=()
    for move in "${waiting[@]}"; do
      guest=${guests[move]}
      if [[ ${activities[$guest]:-} == moving ]]; then has_left[move]=yes idle_looks[move]=0; fi
      if [[ -n ${jobs[move]:-} ]] && kill -0 "${jobs[move]}" 2>/dev/null; then
        pending+=("$move")
        continue
      elif [[ -n ${jobs[move]:-} ]] && ! wait "${jobs[move]}"; then
        failed+=("$guest")
        printf 'Guest %s failed to migrate:\n%s\n' "$(title "$guest")" "$(tail -n 10 "$logs/$guest.log")" >&2
      elif [[ ${activities[$guest]:-} == failed ]]; then
        failed+=("$guest")
        echo "HA has put guest $(title "$guest") in its error state." >&2
      elif [[ -n ${activities[$guest]:-} ]]; then
        pending+=("$move")
      elif ! is_made "$move"; then
        # HA reports no failure: the guest is just at rest again. One look may be out of date, so it takes two.
        if [[ -n ${has_left[move]:-} ]] || ((SECONDS - start >= HA_PATIENCE)) && ((++idle_looks[move] >= 2)); then
          failed+=("$guest")
          echo "Guest $(title "$guest") has stayed on ${places[$guest]:-no node}. Proxmox's task log says why." >&2
        else
          pending+=("$move")
        fi
      fi
      jobs[move]=
    done
    waiting=("${pending[@]}")
    if ((${#waiting[@]} && SECONDS - start >= timeout)); then
      for move in "${waiting[@]}"; do
        echo "Guest $(title "${guests[move]}") has not arrived on ${targets[move]}." >&2
      done
      stop "Wave $wave timed out after $timeout s. Migrations that are under way go on, with logs in $logs." \
        "Run this again to carry on."
    fi
  done
  ((${#failed[@]} == 0)) ||
    stop "Wave $wave failed for ${failed[*]}, with logs in $logs." "Put that right, and run this again to carry on."
  echo "Wave $wave is done."
}

read_options() {
  while (($#)); do
    case $1 in
      --dry-run) is_dry_run=yes ;;
      --poll | --timeout) printf -v "${1#--}" %s "${2:-}" && shift ;;
      *) stop "Usage: $0 [--dry-run] [--poll SECONDS] [--timeout SECONDS]" ;;
    esac
    shift || break
  done
  [[ $poll =~ ^[0-9]*\.?[0-9]+$ ]] || stop "--poll needs a number of seconds."
  [[ $timeout =~ ^(0|[1-9][0-9]*)$ ]] || stop "--timeout needs a whole number of seconds."
}

# Whoever goes on to stop a drained node must learn that the goal is not reached.
judge_the_end() {
  local guest
  echo "Every guest is where the plan puts it."
  for guest in "${!places[@]}"; do
    [[ " $emptied " != *" ${places[$guest]} "* ]] ||
      stop "Guest $(title "$guest") is on ${places[$guest]}, which was to be emptied. Import and plan again."
  done
  [[ -z $is_partial ]] || stop "The plan is partial: it leaves a guest unplaced, or a hard rule broken."
}

main() {
  local wave moves
  read_options "$@"
  plan
  if [[ -n $expects_no_ha_rules ]] && grep -qsE '^(node-affinity|resource-affinity|group):' "$HA_FOLDER"/{rules,groups}.cfg; then
    stop "HA has placement rules that the import didn't see. Import $HA_FOLDER/*.cfg too, and plan again."
  fi
  look
  check "${!guests[@]}"
  find_addresses
  # Under one name, so that runs which are killed leave no more than one behind.
  logs=$0.logs
  mkdir -p -- "$logs"
  for wave in "${!waves[@]}"; do
    read -ra moves <<<"${waves[wave]}"
    run_wave "$wave" "${moves[@]}"
  done
  rm -r "$logs"
  [[ -n $is_dry_run ]] || judge_the_end
}

main "$@"
