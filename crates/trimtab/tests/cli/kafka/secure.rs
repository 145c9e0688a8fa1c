//! TLS, SASL and permissions.

use rcgen::{BasicConstraints, CertificateParams, DistinguishedName, DnType, IsCa, Issuer, KeyPair};

use super::harness::{Kafka, LATEST};
use crate::support::{Folder, Run};

const TRUST: &str = "ssl.truststore.location=trust.jks\nssl.truststore.password=store-secret";

fn certified() -> Folder {
    let parameters = |name: &str| {
        let mut parameters = CertificateParams::new([name.to_owned()]).unwrap();
        parameters.distinguished_name = DistinguishedName::new();
        parameters.distinguished_name.push(DnType::CommonName, name);
        parameters
    };
    let (folder, key, mut authority) =
        (Folder::with_cluster(""), KeyPair::generate().unwrap(), parameters("authority"));
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    folder.write("ca.pem", &authority.self_signed(&key).unwrap().pem());
    folder.write("stranger.pem", &authority.self_signed(&KeyPair::generate().unwrap()).unwrap().pem());
    let issuer = Issuer::new(authority, key);
    for (file, name) in [("broker", "127.0.0.1"), ("client", "client")] {
        let key = KeyPair::generate().unwrap();
        let certificate = parameters(name).signed_by(&key, &issuer).unwrap().pem();
        folder.write(&format!("{file}.pem"), &(certificate + &key.serialize_pem()));
        std::fs::write(folder.path(&format!("{file}.der")), key.serialize_der()).unwrap();
    }
    folder
}

fn sasl(mechanism: &str, user: &str, password: &str) -> String {
    let jaas = format!(
        "org.apache.kafka.common.security.scram.ScramLoginModule required \\\n  username=\"{user}\" password=\"{password}\";"
    );
    format!("security.protocol=SASL_SSL\nsasl.mechanism={mechanism}\nsasl.jaas.config={jaas}\n{TRUST}")
}

/// Runs a command with some properties, and checks that it lets no secret out.
fn with(kafka: &Kafka, address: &str, properties: &str, arguments: &str) -> Run {
    kafka.folder.write("client.properties", properties);
    let run = kafka.folder.run(&format!("{arguments} --bootstrap-server {address} --command-config client.properties"));
    assert!(
        ![&run.stdout, &run.stderr, &kafka.folder.read("cluster.yaml")].iter().any(|text| text.contains("-secret"))
    );
    run
}

#[test]
fn each_way_to_sign_in_works_and_each_refusal_names_its_cause() {
    let mut kafka = Kafka::start_in(certified(), LATEST, true);
    kafka.orders(&["start 2 a", "create orders 1=100 1=100", "stream orders 2 10", "user ops a=b;c-secret"]);
    let addresses = kafka.order("addresses");
    let (sasl_ssl, ssl) = addresses.split_once(' ').unwrap();
    let import = "import kafka --sample 100ms --capacity disk=1Gi -o cluster.yaml";

    let continued = |file: &str| kafka.folder.read(file).trim().replace('\n', " \\\n    ");
    let stores = |kind: &str| {
        format!(
            "ssl.keystore.location=client.{kind}\nssl.keystore.password=store-secret\n{}",
            TRUST.replace("jks", kind)
        )
    };
    let inline =
        format!("ssl.truststore.certificates={}\nssl.keystore.key={}", continued("ca.pem"), continued("client.pem"));
    for stores in [
        stores("jks"),
        stores("pkcs12"),
        "ssl.truststore.location=ca.pem\nssl.keystore.location=client.pem".into(),
        inline,
    ] {
        with(&kafka, ssl, &format!("security.protocol = SSL\r\n{stores}"), import).exits(0);
    }
    let arguments = ["pkcs8", "-topk8", "-in", "client.pem", "-passout", "pass:key-secret"];
    let key = super::run(&kafka.folder, "openssl".as_ref(), &arguments).exits(0).stdout;
    kafka
        .folder
        .write("locked.pem", &(key + kafka.folder.read("client.pem").split("-----BEGIN PRIVATE").next().unwrap()));
    let locked =
        format!("security.protocol=SSL\n{TRUST}\nssl.keystore.location=locked.pem\nssl.key.password=key-secret");
    with(&kafka, ssl, &locked, import).exits(0);
    let plain = sasl("PLAIN", "plain", "plain-secret");
    with(&kafka, sasl_ssl, &plain, import).exits(0);
    let by_name = sasl_ssl.replace("127.0.0.1", "localhost");
    with(&kafka, &by_name, &format!("{plain}\nssl.endpoint.identification.algorithm="), import).exits(0);

    for (address, properties, cause) in [
        (sasl_ssl, sasl("SCRAM-SHA-512", "ops", "wrong-secret"), "the name or the password is wrong"),
        (sasl_ssl, sasl("PLAIN", "plain", "wrong-secret"), "the name or the password is wrong"),
        (sasl_ssl, plain.replace("store-secret", "wrong-secret"), "`ssl.truststore.password` is wrong"),
        (sasl_ssl, plain.replace("trust.jks", "stranger.pem"), "the authority that signed its certificate"),
        (sasl_ssl, plain.replace("password=\"", "password\""), "`sasl.jaas.config` gives no password"),
        (sasl_ssl, plain.replace("security.protocol", "protocol"), "`security.protocol` is missing"),
        (ssl, locked.replace("key-secret", "wrong-secret"), "doesn't unlock the private key"),
        (sasl_ssl, String::new(), "If it expects TLS"),
        (sasl_ssl, format!("security.protocol=SSL\n{TRUST}"), "If it expects SASL"),
        (ssl, format!("security.protocol=SSL\n{TRUST}"), "client certificate"),
        (&by_name, plain.clone(), "subject alternative names"),
        (&kafka.address, plain.clone(), "If it doesn't use TLS"),
    ] {
        with(&kafka, address, &properties, import).refuses_for(&[cause]);
    }

    let (scram, run) = (sasl("SCRAM-SHA-256", "ops", "a=b;c-secret"), "run kafka cluster.yaml plan.json --yes");
    let demand = |kafka: &mut Kafka, command: &str, permission: &str| {
        let grant = permission.replace(" on the ", " ").replace(" on every ", " ").replace("Configs", "_configs");
        kafka.comes_to(true, |kafka| {
            let run = with(kafka, sasl_ssl, &scram, command);
            (run.stdout + &run.stderr).contains(&format!("takes the permission {permission}"))
        });
        kafka.order(&format!("allow ops {grant}"));
    };
    for permission in [
        "Describe on the cluster",
        "Describe on every topic",
        "Describe on every group",
        "DescribeConfigs on every topic",
    ] {
        demand(&mut kafka, import, permission);
    }
    kafka.comes_to(true, |kafka| with(kafka, sasl_ssl, &scram, import).stdout.contains("Imported"));
    let planned =
        super::harness::lists_of(&kafka.folder.run("plan cluster.yaml -o plan.json --format json").exits(0).json());
    for permission in [
        "DescribeConfigs on the cluster",
        "AlterConfigs on the cluster",
        "AlterConfigs on every topic",
        "Alter on the cluster",
    ] {
        demand(&mut kafka, run, permission);
    }
    kafka.comes_to(true, |kafka| {
        with(kafka, sasl_ssl, &scram.replace("256", "512"), run).stdout.contains("The goal is reached")
    });
    kafka.ends_with(&planned, "");
}
