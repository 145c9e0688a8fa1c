import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Writes numbered messages of 1000 bytes, and checks that each that was acknowledged can be read. */
final class Messages {
    private final Properties settings = new Properties();
    private final KafkaProducer<String, String> producer;
    private final Map<TopicPartition, Integer> written = new HashMap<>();
    private final List<Future<?>> acknowledgements = new ArrayList<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<Future<?>> clients = new ArrayList<>();
    private volatile boolean isStopping;

    Messages(String bootstrap) {
        settings.put("bootstrap.servers", bootstrap);
        // With more, a batch that a new partition refuses is overtaken by the next.
        settings.put("max.in.flight.requests.per.connection", "1");
        producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    }

    synchronized void write(TopicPartition partition, int count) {
        int first = written.merge(partition, count, Integer::sum) - count;
        for (int index = first; index < first + count; index++) {
            var record = new ProducerRecord<String, String>(partition.topic(), partition.partition(), null, message(partition, index));
            acknowledgements.add(producer.send(record));
        }
    }

    synchronized void awaitAcknowledgements() throws Exception {
        for (var acknowledgement : acknowledgements) {
            acknowledgement.get();
        }
        acknowledgements.clear();
    }

    synchronized void forget(String topic) {
        written.keySet().removeIf(partition -> partition.topic().equals(topic));
    }

    /** Until the next check, writes so many messages a second to each partition, and reads them in a group. */
    void stream(List<TopicPartition> partitions, int rate) throws Exception {
        long start = System.nanoTime();
        clients.add(threads.submit((Callable<Void>) () -> {
            for (long sent = 0; !isStopping; Thread.sleep(20)) {
                int due = (int) ((System.nanoTime() - start) * rate / 1_000_000_000 - sent);
                partitions.forEach(partition -> write(partition, due));
                sent += due;
            }
            return null;
        }));
        var own = new Properties();
        own.putAll(settings);
        own.putAll(Map.of("group.id", "readers", "auto.offset.reset", "earliest", "auto.commit.interval.ms", "1000"));
        var consumer = new KafkaConsumer<>(own, new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of(partitions.get(0).topic()));
        Cluster.await("the group", () -> !consumer.poll(Duration.ofMillis(100)).isEmpty());
        consumer.commitSync();
        clients.add(threads.submit(() -> {
            try (consumer) {
                while (!isStopping) {
                    consumer.poll(Duration.ofMillis(100));
                }
            }
        }));
    }

    /** Stops the streams, fails unless every message is as it was written, and gives their number. */
    int check() throws Exception {
        isStopping = true;
        for (var client : clients) {
            client.get();
        }
        isStopping = false;
        awaitAcknowledgements();
        var seen = new HashMap<TopicPartition, Integer>();
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(written.keySet());
            consumer.seekToBeginning(written.keySet());
            Cluster.await("every message", () -> {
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

    private static String message(TopicPartition partition, int index) {
        var title = partition + " " + index;
        return title + ".".repeat(1000 - title.length());
    }
}
