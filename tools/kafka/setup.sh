#!/usr/bin/env bash
# Installs Apache Kafka in target/tools/kafka, for tests and for compare.py. Needs a JDK of 17 or later, and Maven.
# Given a version, it installs that one in target/tools/kafka-VERSION.
# Its bin/ gets `cluster` (see Cluster.java), and Kafka's own tools, whose scripts the jars come without.
set -euo pipefail
cd "$(dirname "$0")"
mkdir -p ../../target/tools
home="$(cd ../../target/tools && pwd -P)/kafka${1:+-$1}"

stamp=$({ cat pom.xml ./*.java setup.sh && java -version 2>&1 && echo "$home"; } | cksum)
[[ $(cat "$home/stamp" 2>/dev/null) != "$stamp" ]] || exit 0
rm -rf "$home"
mkdir -p "$home/bin"

MAVEN_OPTS="${MAVEN_OPTS:-} -XX:TieredStopAtLevel=1" \
  mvn --quiet --batch-mode dependency:copy-dependencies -DoutputDirectory="$home/jars" ${1:+"-Dkafka.version=$1"}
javac -proc:none -cp "$home/jars/*" -d "$home/classes" ./*.java
jar --create --file "$home/jars/cluster.jar" -C "$home/classes" .

jars=("$home"/jars/*.jar)
java=(java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xmx768m -Xlog:disable
  -cp "$(IFS=: && echo "${jars[*]}")")

# Classes that one run has archived load several times faster in every later one.
printf '%s\n' 'start 1 a' 'create t 1=1' read |
  "${java[@]}" -XX:ArchiveClassesAtExit="$home/classes.jsa" Cluster "$home/trial" >"$home/trial.log" 2>&1 ||
  { cat "$home/trial.log" >&2 && exit 1; }
rm -rf "$home/trial" "$home/classes"

wrap() {
  printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${java[@]}" -XX:SharedArchiveFile="$home/classes.jsa" "$2")" \
    >"$home/bin/$1"
  chmod +x "$home/bin/$1"
}
wrap cluster Cluster
wrap kafka-broker-api-versions.sh org.apache.kafka.tools.BrokerApiVersionsCommand
wrap kafka-configs.sh org.apache.kafka.tools.ConfigCommand
wrap kafka-leader-election.sh org.apache.kafka.tools.LeaderElectionCommand
wrap kafka-log-dirs.sh org.apache.kafka.tools.LogDirsCommand
wrap kafka-reassign-partitions.sh org.apache.kafka.tools.reassign.ReassignPartitionsCommand
wrap kafka-topics.sh org.apache.kafka.tools.TopicCommand
echo "$stamp" >"$home/stamp"
