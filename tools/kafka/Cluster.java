import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;

/**
 * A KRaft cluster on loopback. Its nodes share one JVM, since each JVM takes seconds to start.
 *
 * <p>It keeps its data in the folder that its first argument names. A second names a folder for {@link Security}. It
 * answers each line of standard input with one line, and ends when the input does, so that it can't outlive whoever
 * started it.
 *
 * <pre>
 * start ID RACK [DIR...]          Starts a broker, perhaps with several log dirs, and gives the address of the first
 * stop ID                         Stops a broker, other than the first
 * create TOPIC LIST=MESSAGES...   Makes a topic with those partitions, as in 1,2=500. A message is 1000 bytes
 * delete TOPIC                    Deletes a topic
 * stream TOPIC PARTITIONS RATE    Keeps writing so many messages a second to each partition, and reading them
 * read                            Ends that, fails unless every message is as it was written, and gives their number
 * lists, limits                   Give what {@link Operations} says
 * set topic|broker NAME KEY VALUE Sets a rate limit
 * reassign TOPIC PARTITION [LIST] Starts a reassignment, or cancels one
 * addresses                       Gives the first broker's listeners for SASL_SSL and for SSL
 * user NAME PASSWORD              Adds a user for SCRAM
 * allow USER OPERATION RESOURCE   Gives a permission on the cluster, or on every topic or group
 * </pre>
 */
public final class Cluster {
    private static final int CONTROLLER = 1000;
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private final Path folder;
    private final Security security;
    private final String id = Uuid.randomUuid().toString();
    private final String controller = freeAddress();
    private final Map<Integer, KafkaRaftServer> brokers = new TreeMap<>();
    private String bootstrap;
    private String secureAddresses;
    private Admin admin;
    private Messages messages;

    public static void main(String[] arguments) {
        try {
            var cluster = new Cluster(Path.of(arguments[0]), arguments.length > 1 ? new Security(Path.of(arguments[1])) : null);
            var input = new BufferedReader(new InputStreamReader(System.in));
            for (String line; (line = input.readLine()) != null; ) {
                System.out.println(cluster.obey(line.split(" ")));
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }

    private Cluster(Path folder, Security security) throws Exception {
        this.folder = folder;
        this.security = security;
        if (security != null) {
            security.writeStores();
        }
        launch(CONTROLLER, Map.of("process.roles", "controller", "listeners", "CONTROLLER://" + controller));
    }

    private Object obey(String[] words) throws Exception {
        var operations = new Operations(admin);
        switch (words[0]) {
            case "start" -> {
                return start(Integer.parseInt(words[1]), words[2], Arrays.copyOfRange(words, 3, words.length));
            }
            case "read" -> {
                return messages.check();
            }
            case "lists", "limits" -> {
                return words[0].equals("lists") ? operations.lists() : operations.limits();
            }
            case "addresses" -> {
                return secureAddresses;
            }
            case "stop" -> stop(Integer.parseInt(words[1]));
            case "create" -> create(words[1], Arrays.copyOfRange(words, 2, words.length));
            case "delete" -> delete(words[1]);
            case "stream" -> {
                var numbers = IntStream.range(0, Integer.parseInt(words[2]));
                messages.stream(numbers.mapToObj(it -> new TopicPartition(words[1], it)).toList(), Integer.parseInt(words[3]));
            }
            case "set" -> operations.set(words[1], words[2], words[3], words[4]);
            case "reassign" -> {
                var partition = new TopicPartition(words[1], Integer.parseInt(words[2]));
                operations.reassign(partition, words.length > 3 ? ids(words[3]) : List.of());
            }
            case "user" -> Security.addUser(admin, words[1], words[2]);
            case "allow" -> Security.allow(admin, words[1], words[2], words[3]);
            default -> throw new IllegalArgumentException("there is no command " + words[0]);
        }
        return "done";
    }

    private String start(int broker, String rack, String[] dirs) throws Exception {
        var address = freeAddress();
        var own = new HashMap<>(Map.of("process.roles", "broker", "listeners", "PLAINTEXT://" + address));
        own.put("broker.rack", rack);
        if (security != null) {
            String sasl = freeAddress(), ssl = freeAddress();
            own.merge("listeners", ",SASL_SSL://" + sasl + ",SSL://" + ssl, String::concat);
            own.putAll(security.brokerSettings());
            secureAddresses = secureAddresses == null ? sasl + " " + ssl : secureAddresses;
        }
        for (var dir : dirs) {
            own.merge("log.dirs", folder.resolve("node-" + broker + "-" + dir).toString(), (all, one) -> all + "," + one);
        }
        brokers.put(broker, launch(broker, own));
        if (bootstrap == null) {
            bootstrap = address;
            admin = Admin.create(Map.of("bootstrap.servers", bootstrap));
            messages = new Messages(bootstrap);
        }
        awaitBrokers();
        return bootstrap;
    }

    private void stop(int broker) throws Exception {
        brokers.remove(broker).shutdown();
        awaitBrokers();
    }

    private void create(String topic, String[] partitions) throws Exception {
        var lists = new HashMap<Integer, List<Integer>>();
        Arrays.stream(partitions).forEach(partition -> lists.put(lists.size(), ids(partition.split("=")[0])));
        admin.createTopics(List.of(new NewTopic(topic, lists))).all().get();
        for (int number : lists.keySet()) {
            messages.write(new TopicPartition(topic, number), Integer.parseInt(partitions[number].split("=")[1]));
        }
        messages.awaitAcknowledgements();
    }

    private void delete(String topic) throws Exception {
        messages.forget(topic);
        admin.deleteTopics(List.of(topic)).all().get();
    }

    private static List<Integer> ids(String list) {
        return Arrays.stream(list.split(",")).map(Integer::valueOf).toList();
    }

    private KafkaRaftServer launch(int node, Map<String, String> own) throws IOException {
        var settings = new Properties();
        settings.put("node.id", "" + node);
        settings.put("log.dirs", folder.resolve("node-" + node).toString());
        settings.putAll(own);
        settings.put("controller.quorum.voters", CONTROLLER + "@" + controller);
        settings.put("controller.listener.names", "CONTROLLER");
        // Small, and quick to start and to stop, yet slow to take a starved broker for dead.
        settings.put("log.cleaner.dedupe.buffer.size", "2097152");
        settings.put("log.index.size.max.bytes", "65536");
        settings.put("num.network.threads", "1");
        settings.put("num.io.threads", "2");
        settings.put("replica.fetch.backoff.ms", "100");
        settings.put("broker.heartbeat.interval.ms", "250");
        settings.put("broker.session.timeout.ms", "60000");
        settings.put("offsets.topic.num.partitions", "1");
        settings.put("offsets.topic.replication.factor", "1");
        settings.put("group.initial.rebalance.delay.ms", "0");
        settings.put("auto.create.topics.enable", "false");
        // A rate limit then holds for small partitions too.
        settings.put("replica.fetch.max.bytes", "65536");
        settings.put("replication.quota.window.num", "2");
        settings.put("alter.log.dirs.replication.quota.window.num", "2");
        if (security != null) {
            settings.putAll(security.settings());
        }
        // Or a leader might be right by luck.
        settings.put("auto.leader.rebalance.enable", "false");

        var file = Files.createDirectories(folder).resolve("node-" + node + ".properties");
        try (var out = Files.newBufferedWriter(file)) {
            settings.store(out, null);
        }
        StorageTool.execute(new String[] {"format", "-g", "--cluster-id=" + id, "-c", file.toString()}, System.err);
        var server = new KafkaRaftServer(KafkaConfig.fromProps(settings), Time.SYSTEM);
        server.startup();
        return server;
    }

    private void awaitBrokers() throws Exception {
        await("the brokers", () -> admin.describeCluster().nodes().get().size() == brokers.size());
    }

    static void await(String what, Callable<Boolean> condition) throws Exception {
        for (var deadline = Instant.now().plus(PATIENCE); !condition.call(); Thread.sleep(20)) {
            if (Instant.now().isAfter(deadline)) {
                throw new IllegalStateException("gave up waiting for " + what);
            }
        }
    }

    private static String freeAddress() throws IOException {
        try (var socket = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
            return "127.0.0.1:" + socket.getLocalPort();
        }
    }
}
