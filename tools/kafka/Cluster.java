import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Time;

/**
 * A KRaft cluster on loopback. Its nodes share one JVM, since each JVM takes seconds to start.
 *
 * <p>It keeps its data in the folder that its argument names. It answers each line of standard input with one line,
 * and ends when the input does, so that it can't outlive whoever started it.
 *
 * <pre>
  * start ID RACK [DIR...]         Starts a broker, perhaps with several log dirs, and gives the address of the first
 * stop ID                        Stops a broker, other than the first
 * create TOPIC LIST=MESSAGES...  Makes a topic with those partitions, as in 1,2=500. A message is 1000 bytes
 * read                           Fails unless every message is as it was written, and gives their number
 * </pre>
 */
public final class Cluster {
    private static final int CONTROLLER = 1000;
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private final Path folder;
    private final String id = Uuid.randomUuid().toString();
    private final String controller = freeAddress();
    private final Map<Integer, KafkaRaftServer> brokers = new TreeMap<>();
    private final Map<TopicPartition, Integer> written = new HashMap<>();
    private String bootstrap;
    private Admin admin;

    public static void main(String[] arguments) {
        try {
            var cluster = new Cluster(Path.of(arguments[0]));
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

    private Cluster(Path folder) throws IOException {
        this.folder = folder;
        launch(CONTROLLER, Map.of("process.roles", "controller", "listeners", "CONTROLLER://" + controller));
    }

    private Object obey(String[] words) throws Exception {
        return switch (words[0]) {
            case "start" -> start(Integer.parseInt(words[1]), words[2], Arrays.copyOfRange(words, 3, words.length));
            case "stop" -> stop(Integer.parseInt(words[1]));
            case "create" -> create(words[1], Arrays.copyOfRange(words, 2, words.length));
            case "read" -> read();
            default -> throw new IllegalArgumentException("there is no command " + words[0]);
        };
    }

    private String start(int broker, String rack, String[] dirs) throws Exception {
        var address = freeAddress();
        var own = new HashMap<>(Map.of("process.roles", "broker", "listeners", "PLAINTEXT://" + address));
        own.put("broker.rack", rack);
        for (var dir : dirs) {
            own.merge("log.dirs", folder.resolve("node-" + broker + "-" + dir).toString(), (all, one) -> all + "," + one);
        }
        brokers.put(broker, launch(broker, own));
        if (bootstrap == null) {
            bootstrap = address;
            admin = Admin.create(client());
        }
        awaitBrokers();
        return bootstrap;
    }

    private String stop(int broker) throws Exception {
        brokers.remove(broker).shutdown();
        awaitBrokers();
        return "stopped";
    }

    private String create(String topic, String[] partitions) throws Exception {
        var lists = new HashMap<Integer, List<Integer>>();
        for (var partition : partitions) {
            var parts = partition.split("=");
            written.put(new TopicPartition(topic, lists.size()), Integer.valueOf(parts[1]));
            lists.put(lists.size(), Arrays.stream(parts[0].split(",")).map(Integer::valueOf).toList());
        }
        admin.createTopics(List.of(new NewTopic(topic, lists))).all().get();
        var sent = new ArrayList<Future<?>>();
        try (var producer = new KafkaProducer<>(client(), new StringSerializer(), new StringSerializer())) {
            for (int number : lists.keySet()) {
                var partition = new TopicPartition(topic, number);
                for (int index = 0; index < written.get(partition); index++) {
                    sent.add(producer.send(new ProducerRecord<>(topic, number, null, message(partition, index))));
                }
            }
        }
        for (var acknowledgement : sent) {
            acknowledgement.get();
        }
        return "created";
    }

    private int read() throws Exception {
        var seen = new HashMap<TopicPartition, Integer>();
        try (var consumer = new KafkaConsumer<>(client(), new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(written.keySet());
            consumer.seekToBeginning(written.keySet());
            await("every message", () -> {
                for (var record : consumer.poll(Duration.ofMillis(100))) {
                    var partition = new TopicPartition(record.topic(), record.partition());
                    if (!record.value().equals(message(partition, seen.merge(partition, 1, Integer::sum) - 1))) {
                        throw new IllegalStateException(partition + " is wrong at offset " + record.offset());
                    }
                }
                return written.keySet().stream().allMatch(it -> seen.getOrDefault(it, 0) >= written.get(it));
            });
        }
        return seen.values().stream().mapToInt(Integer::intValue).sum();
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

    private Properties client() {
        var settings = new Properties();
        settings.put("bootstrap.servers", bootstrap);
        // With more, a batch that a new partition refuses is overtaken by the next.
        settings.put("max.in.flight.requests.per.connection", "1");
        return settings;
    }

    private void awaitBrokers() throws Exception {
        await("the brokers", () -> admin.describeCluster().nodes().get().size() == brokers.size());
    }

    private static void await(String what, Callable<Boolean> condition) throws Exception {
        for (var deadline = Instant.now().plus(PATIENCE); !condition.call(); Thread.sleep(20)) {
            if (Instant.now().isAfter(deadline)) {
                throw new IllegalStateException("gave up waiting for " + what);
            }
        }
    }

    private static String message(TopicPartition partition, int index) {
        var title = partition + " " + index;
        return title + ".".repeat(1000 - title.length());
    }

    private static String freeAddress() throws IOException {
        try (var socket = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
            return "127.0.0.1:" + socket.getLocalPort();
        }
    }
}
