import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialAlteration;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** TLS, SASL and permissions, from ca.pem, broker.pem, client.pem and client.der in a folder. */
record Security(Path folder) {
    private static final char[] STORE_PASSWORD = "store-secret".toCharArray();

    /** Whoever comes by the plain listener may do anything. */
    Map<String, String> settings() {
        var authorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";
        return Map.of("authorizer.class.name", authorizer, "super.users", "User:ANONYMOUS;User:CN=client;User:plain");
    }

    Map<String, String> brokerSettings() {
        var module = "org.apache.kafka.common.security.";
        return Map.of(
            "listener.security.protocol.map", "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL",
            "ssl.keystore.type", "PEM",
            "ssl.keystore.location", folder.resolve("broker.pem").toString(),
            "ssl.truststore.type", "PEM",
            "ssl.truststore.location", folder.resolve("ca.pem").toString(),
            "listener.name.ssl.ssl.client.auth", "required",
            "sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl_ssl.plain.sasl.jaas.config", module + "plain.PlainLoginModule required user_plain=\"plain-secret\";",
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config", module + "scram.ScramLoginModule required;",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config", module + "scram.ScramLoginModule required;");
    }

    /** Writes trust.jks, trust.pkcs12, client.jks and client.pkcs12 as Java itself does. */
    void writeStores() throws Exception {
        var key = KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(Files.readAllBytes(folder.resolve("client.der"))));
        for (var type : List.of("jks", "pkcs12")) {
            for (var name : List.of("trust", "client")) {
                var store = KeyStore.getInstance(type);
                store.load(null, null);
                if (name.equals("trust")) {
                    store.setCertificateEntry("ca", certificate("ca.pem"));
                } else {
                    store.setKeyEntry("client", key, STORE_PASSWORD, new Certificate[] {certificate("client.pem")});
                }
                try (var out = Files.newOutputStream(folder.resolve(name + "." + type))) {
                    store.store(out, STORE_PASSWORD);
                }
            }
        }
    }

    private Certificate certificate(String file) throws Exception {
        try (var in = Files.newInputStream(folder.resolve(file))) {
            return CertificateFactory.getInstance("X.509").generateCertificate(in);
        }
    }

    static void addUser(Admin admin, String name, String password) throws Exception {
        for (var mechanism : List.of(ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512)) {
            UserScramCredentialAlteration user = new UserScramCredentialUpsertion(name, new ScramCredentialInfo(mechanism, 4096), password);
            admin.alterUserScramCredentials(List.of(user)).all().get();
        }
        Cluster.await("the user", () -> admin.describeUserScramCredentials().users().get().contains(name));
    }

    static void allow(Admin admin, String user, String operation, String resource) throws Exception {
        var type = ResourceType.fromString(resource);
        var pattern = new ResourcePattern(type, type == ResourceType.CLUSTER ? "kafka-cluster" : "*", PatternType.LITERAL);
        var entry = new AccessControlEntry("User:" + user, "*", AclOperation.fromString(operation), AclPermissionType.ALLOW);
        var binding = new AclBinding(pattern, entry);
        admin.createAcls(List.of(binding)).all().get();
        Cluster.await("the permission", () -> !admin.describeAcls(binding.toFilter()).values().get().isEmpty());
    }
}
