import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.helix.HelixConstants.ChangeType;
import org.apache.helix.HelixRebalanceException;
import org.apache.helix.controller.dataproviders.ResourceControllerDataProvider;
import org.apache.helix.controller.rebalancer.util.WagedRebalanceUtil;
import org.apache.helix.controller.rebalancer.waged.constraints.ConstraintBasedAlgorithmFactory;
import org.apache.helix.controller.rebalancer.waged.model.ClusterModelProvider;
import org.apache.helix.model.BuiltInStateModelDefinitions;
import org.apache.helix.model.ClusterConfig;
import org.apache.helix.model.IdealState;
import org.apache.helix.model.InstanceConfig;
import org.apache.helix.model.LiveInstance;
import org.apache.helix.model.Partition;
import org.apache.helix.model.Resource;
import org.apache.helix.model.ResourceAssignment;
import org.apache.helix.model.ResourceConfig;

/**
 * Solves a problem of {@code trimtab-bench compare} with Apache Helix's WAGED, without ZooKeeper.
 *
 * <p>Usage: {@code Waged PROBLEM ANSWER}. It solves twice and times the second run, when the JVM is warm.
 */
public final class Waged {
  public record Host(String name, String zone, boolean open, long[] capacity) {}

  public record Shard(String workload, String name, int replicas, long[] size, List<String> hosts) {}

  public record Problem(List<String> resources, double tolerance, List<Host> hosts, List<Shard> partitions) {}

  public record Answer(double seconds, List<List<String>> hosts) {}

  private static final BuiltInStateModelDefinitions STATES = BuiltInStateModelDefinitions.OnlineOffline;

  private final Problem problem;
  /** Helix sums capacities in 32 bits, so each resource's total is scaled to a billion. */
  private final double[] scales;

  private final ResourceControllerDataProvider data = new ResourceControllerDataProvider("bench");
  private final Map<String, Resource> resources = new HashMap<>();
  private final Map<String, ResourceAssignment> start = new HashMap<>();

  public static void main(String[] arguments) throws IOException, HelixRebalanceException {
    var json = new ObjectMapper();
    var waged = new Waged(json.readValue(new File(arguments[0]), Problem.class));
    waged.solve();
    json.writeValue(new File(arguments[1]), waged.solve());
  }

  private Waged(Problem problem) throws IOException {
    this.problem = problem;
    scales = new double[problem.resources().size()];
    Arrays.setAll(scales, at -> 1e9 / problem.hosts().stream().mapToLong(h -> h.capacity()[at]).sum());
    var config = new ClusterConfig("bench");
    config.setTopologyAwareEnabled(true);
    config.setTopology("/zone/host");
    config.setFaultZoneType("zone");
    config.setInstanceCapacityKeys(problem.resources());
    data.setClusterConfig(config);
    data.setStateModelDefMap(Map.of(STATES.name(), STATES.getStateModelDefinition()));
    addHosts();
    addWorkloads();
  }

  private void addHosts() {
    var configs = new HashMap<String, InstanceConfig>();
    var live = new ArrayList<LiveInstance>();
    for (Host host : problem.hosts().stream().filter(Host::open).toList()) {
      var config = new InstanceConfig(host.name());
      config.setDomain(Map.of("zone", host.zone(), "host", host.name()));
      config.setInstanceCapacityMap(scaled(host.capacity()));
      configs.put(host.name(), config);
      live.add(new LiveInstance(host.name()));
    }
    data.setInstanceConfigMap(configs);
    data.setLiveInstances(live);
  }

  private void addWorkloads() throws IOException {
    var ideals = new HashMap<String, IdealState>();
    var weights = new HashMap<String, Map<String, Map<String, Integer>>>();
    for (Shard shard : problem.partitions()) {
      IdealState ideal = ideals.computeIfAbsent(shard.workload(), IdealState::new);
      ideal.setRebalanceMode(IdealState.RebalanceMode.FULL_AUTO);
      ideal.setStateModelDefRef(STATES.name());
      ideal.setReplicas(String.valueOf(shard.replicas()));
      ideal.setPreferenceList(id(shard), List.of());
      resources.computeIfAbsent(shard.workload(), Resource::new).addPartition(id(shard));
      var sizes = weights.computeIfAbsent(shard.workload(), name -> new HashMap<>());
      sizes.put(id(shard), scaled(shard.size()));
      sizes.putIfAbsent(ResourceConfig.DEFAULT_PARTITION_KEY, scaled(shard.size()));
      if (!shard.hosts().isEmpty()) {
        var states = new HashMap<String, String>();
        shard.hosts().forEach(host -> states.put(host, "ONLINE"));
        start.computeIfAbsent(shard.workload(), ResourceAssignment::new).addReplicaMap(partition(shard), states);
      }
    }
    var configs = new HashMap<String, ResourceConfig>();
    for (var workload : weights.entrySet()) {
      configs.computeIfAbsent(workload.getKey(), ResourceConfig::new).setPartitionCapacityMap(workload.getValue());
    }
    data.setIdealStates(new ArrayList<>(ideals.values()));
    data.setResourceConfigMap(configs);
  }

  private Answer solve() throws HelixRebalanceException {
    // A change to the hosts is what makes WAGED reconsider every replica.
    Set<String> hosts = data.getInstanceConfigMap().keySet();
    var changes = Map.of(ChangeType.INSTANCE_CONFIG, hosts);
    var model = ClusterModelProvider.generateClusterModelForBaseline(data, resources, hosts, changes, start);
    var algorithm = ConstraintBasedAlgorithmFactory.getInstance(ClusterConfig.DEFAULT_GLOBAL_REBALANCE_PREFERENCE);
    long began = System.nanoTime();
    Map<String, ResourceAssignment> end = WagedRebalanceUtil.calculateAssignment(model, algorithm);
    double seconds = (System.nanoTime() - began) / 1e9;
    var placed = problem.partitions().stream().map(shard -> end.get(shard.workload()).getReplicaMap(partition(shard)));
    return new Answer(seconds, placed.map(states -> List.copyOf(states.keySet())).toList());
  }

  private Map<String, Integer> scaled(long[] amounts) {
    var named = new HashMap<String, Integer>();
    for (int at = 0; at < amounts.length; at++) {
      named.put(problem.resources().get(at), (int) Math.round(amounts[at] * scales[at]));
    }
    return named;
  }

  private static Partition partition(Shard shard) {
    return new Partition(id(shard));
  }

  private static String id(Shard shard) {
    return shard.workload() + "_" + shard.name();
  }
}
