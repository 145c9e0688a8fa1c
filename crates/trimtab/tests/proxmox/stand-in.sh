#!/usr/bin/env bash
# Stands in for pvesh, ssh, qm, pct and ha-manager, by the name that it is called by. The cluster is the current folder:
#   listing.json   the guests as they began          at-ID     a guest's node, once it has moved
#   queue-ID       a request that HA has yet to see  calls     each migration that was asked for
#   fail-ID        its migration fails               stall-ID  HA starts to move it, and gets no further
set -euo pipefail

listing() {
  perl -MJSON::PP -0777 -e '
    sub content { open(my $file, "<", shift) or return; <$file> =~ s/\n//r }
    my $rows = JSON::PP->new->decode(scalar <STDIN>);
    for my $row (grep { $_->{vmid} } @$rows) {
      my $id = $row->{vmid};
      $row->{node} = content("at-$id") // $row->{node};
      $row->{hastate} = "migrate" if -e "queue-$id";
    }
    print JSON::PP->new->encode($rows)' <listing.json
}

case ${0##*/} in
  pvesh)
    if [[ $2 == /cluster/status ]]; then
      echo '[{"type": "cluster", "name": "lab"}, {"type": "node", "name": "pve1", "ip": "127.0.0.11"}]'
      exit
    fi
    requests=(queue-*)
    listing
    for request in "${requests[@]}"; do
      id=${request#queue-}
      [[ -e $request && ! -e stall-$id ]] || continue
      if [[ -e fail-$id ]]; then rm "$request"; else mv "$request" "at-$id"; fi
    done
    ;;
  ssh)
    while [[ $1 == -* ]]; do
      [[ $1 != -o ]] || shift
      shift
    done
    node=${1#root@}
    [[ $node != pve1 ]] || { echo "ssh: Could not resolve hostname pve1" >&2 && exit 255; }
    HERE=${node/127.0.0.11/pve1} exec bash -c "${*:2}"
    ;;
  qm | pct)
    echo "$HERE: ${0##*/} $*" >>calls
    [[ ! -e fail-$2 ]] || { echo "can't migrate VM which uses local devices" >&2 && exit 255; }
    echo "$3" >"moving-$2"
    mv "moving-$2" "at-$2"
    ;;
  ha-manager)
    echo "ha-manager $*" >>calls
    echo "$3" >"moving-${2#*:}"
    mv "moving-${2#*:}" "queue-${2#*:}"
    ;;
esac
