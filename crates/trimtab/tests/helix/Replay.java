import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import org.apache.helix.model.IdealState;
import org.apache.helix.zookeeper.datamodel.ZNRecord;

/**
 * Stands in for Helix's REST API, with Helix's own classes to read, merge and interpret the records that are posted.
 * It prints its port, and once its input ends, the assignment. A record that would lose a replica is refused.
 *
 * <p>A new replica is OFFLINE at first, and serves at the next look, unless the file `stuck` names another state.
 * The replicas of the host that the file `broken` names are in ERROR.
 */
public class Replay {
  static final ObjectMapper JSON = new ObjectMapper();
  static final Map<String, IdealState> ideals = new TreeMap<>();
  static final Map<String, ZNRecord> views = new TreeMap<>();

  public static void main(String[] files) throws IOException {
    for (String file : files) {
      ZNRecord record = JSON.treeToValue(JSON.readTree(Path.of(file).toFile()).get("idealState"), ZNRecord.class);
      IdealState ideal = new IdealState(record);
      ZNRecord view = new ZNRecord(record.getId());
      ideal.getPartitionSet().forEach(partition -> view.setMapField(partition, wanted(ideal, partition)));
      ideals.put(record.getId(), ideal);
      views.put(record.getId(), view);
    }
    HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
    server.createContext("/admin/v2/clusters/c/resources/", Replay::handle);
    server.start();
    System.out.println(server.getAddress().getPort());
    System.in.readAllBytes();
    server.stop(0);

    Map<String, Map<String, Map<String, String>>> assignment = new TreeMap<>();
    ideals.forEach((name, ideal) -> {
      require(ideal.isValid(), name + " is not valid");
      assignment.put(name, new TreeMap<>());
      ideal.getPartitionSet().forEach(partition -> assignment.get(name).put(partition, wanted(ideal, partition)));
    });
    System.out.println(JSON.writeValueAsString(assignment));
  }

  static void handle(HttpExchange exchange) throws IOException {
    String name = exchange.getRequestURI().getPath().split("/")[6];
    int status = 200;
    Object reply = "";
    try {
      if (exchange.getRequestMethod().equals("POST")) {
        require(exchange.getRequestURI().toString().endsWith("/idealState?command=update"), "not an update");
        update(name, JSON.readValue(exchange.getRequestBody(), ZNRecord.class));
      } else {
        reply = Map.of("idealState", ideals.get(name).getRecord(), "externalView", advance(name));
      }
    } catch (IOException | RuntimeException | LinkageError error) {
      status = 400;
      reply = error.toString();
    }
    exchange.sendResponseHeaders(status, 0);
    JSON.writeValue(exchange.getResponseBody(), reply);
  }

  /** How many replicas each partition of each resource had before the first update. */
  static final Map<List<String>, Integer> foundReplicas = new HashMap<>();

  static void update(String name, ZNRecord posted) {
    require(posted.getId().equals(name), "the record is another resource's");
    IdealState before = ideals.get(name);
    ZNRecord merged = new ZNRecord(before.getRecord());
    // What ZKHelixAdmin.updateIdealState does with the stored record.
    merged.update(new IdealState(posted).getRecord());
    IdealState after = new IdealState(merged);
    require(after.getPartitionSet().equals(before.getPartitionSet()), "the partitions have changed");
    for (String partition : before.getPartitionSet()) {
      Set<String> old = before.getInstanceSet(partition), kept = after.getInstanceSet(partition);
      int found = foundReplicas.computeIfAbsent(List.of(name, partition), key -> old.size());
      if (kept.containsAll(old)) continue;
      require(old.containsAll(kept), partition + " drops a replica before its successor is listed");
      require(kept.size() >= Math.min(found, Integer.parseInt(after.getReplicas())), partition + " is left short");
      for (String host : kept) {
        String state = views.get(name).getMapField(partition).getOrDefault(host, "OFFLINE");
        require(!Set.of("OFFLINE", "ERROR").contains(state), partition + " drops a replica before " + host + " serves");
      }
    }
    ideals.put(name, after);
  }

  static ZNRecord advance(String name) throws IOException {
    String stuck = Files.exists(Path.of("stuck")) ? Files.readString(Path.of("stuck")) : null;
    ZNRecord view = views.get(name);
    for (String partition : ideals.get(name).getPartitionSet()) {
      Map<String, String> now = view.getMapField(partition), next = wanted(ideals.get(name), partition);
      next.replaceAll((host, state) -> !now.containsKey(host) ? "OFFLINE"
          : stuck != null && Set.of("OFFLINE", "ERROR").contains(now.get(host)) ? stuck : state);
      if (Files.exists(Path.of("broken"))) next.replace(Files.readString(Path.of("broken")), "ERROR");
      view.setMapField(partition, next);
    }
    return view;
  }

  static Map<String, String> wanted(IdealState ideal, String partition) {
    if (ideal.getRebalanceMode() == IdealState.RebalanceMode.CUSTOMIZED) {
      return new TreeMap<>(ideal.getInstanceStateMap(partition));
    }
    Map<String, String> states = new LinkedHashMap<>();
    ideal.getPreferenceList(partition).forEach(host -> states.put(host, states.isEmpty() ? "MASTER" : "SLAVE"));
    return states;
  }

  static void require(boolean condition, String message) {
    if (!condition) throw new IllegalStateException(message);
  }
}
