import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.ClientQuotaFilter;

/** What an operator would see and do with Kafka's own client, so that no test takes trimtab's word. */
record Operations(Admin admin) {
    /** As in {@code orders/0=1,2}. A star follows one that is being reassigned, and a ! one that its first doesn't lead. */
    String lists() throws Exception {
        var moving = admin.listPartitionReassignments().reassignments().get().keySet();
        var lists = new TreeSet<String>();
        for (var topic : admin.describeTopics(topics()).allTopicNames().get().values()) {
            for (var partition : topic.partitions()) {
                var brokers = partition.replicas().stream().map(node -> node.idString()).collect(Collectors.joining(","));
                var isLed = partition.leader() != null && partition.leader().id() == partition.replicas().get(0).id();
                var mark = moving.contains(new TopicPartition(topic.name(), partition.partition())) ? "*" : isLed ? "" : "!";
                lists.add(topic.name() + "/" + partition.partition() + "=" + brokers + mark);
            }
        }
        return String.join(" ", lists);
    }

    /** Every rate limit and quota that is set, but for the own settings of brokers that are stopped. */
    String limits() throws Exception {
        var resources = new ArrayList<>(List.of(new ConfigResource(ConfigResource.Type.BROKER, "")));
        admin.describeCluster().nodes().get().forEach(node -> resources.add(new ConfigResource(ConfigResource.Type.BROKER, node.idString())));
        topics().forEach(topic -> resources.add(new ConfigResource(ConfigResource.Type.TOPIC, topic)));
        var limits = new TreeSet<String>();
        admin.describeConfigs(resources).all().get().forEach((resource, config) -> {
            for (var entry : config.entries()) {
                var isInherited = entry.source() == ConfigEntry.ConfigSource.DYNAMIC_DEFAULT_BROKER_CONFIG && !resource.isDefault();
                if (entry.source().name().startsWith("DYNAMIC") && !isInherited && entry.name().matches(".*(throttled|per.second).*")) {
                    limits.add(resource.name() + ":" + entry.name() + "=" + entry.value());
                }
            }
        });
        admin.describeClientQuotas(ClientQuotaFilter.all()).entities().get().keySet().forEach(it -> limits.add(it.entries().toString()));
        return String.join(" ", limits);
    }

    void set(String type, String name, String key, String value) throws Exception {
        var resource = new ConfigResource(ConfigResource.Type.valueOf(type.toUpperCase()), name);
        var operation = new AlterConfigOp(new ConfigEntry(key, value), AlterConfigOp.OpType.SET);
        admin.incrementalAlterConfigs(Map.of(resource, List.of(operation))).all().get();
        Cluster.await("the setting", () -> limits().contains(name + ":" + key + "=" + value));
    }

    /** With no brokers, it cancels the reassignment. */
    void reassign(TopicPartition partition, List<Integer> brokers) throws Exception {
        var list = Optional.of(brokers).filter(it -> !it.isEmpty()).map(NewPartitionReassignment::new);
        admin.alterPartitionReassignments(Map.of(partition, list)).all().get();
    }

    private List<String> topics() throws Exception {
        return List.copyOf(admin.listTopics(new ListTopicsOptions().listInternal(true)).names().get());
    }
}
