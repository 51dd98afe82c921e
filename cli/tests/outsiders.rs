//! With programs that `cargo test` cannot count on. `.ci/run` installs them and runs all but the one with a partition.

mod common;

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, process::Command};

use common::{eventually, failure, outside_broker, shop::*, stdout};
use nix::sys::signal::Signal;
use setsort_sim::{Blueprint, BoardKind};

fn shell(shop: &Shop, script: &str) {
    stdout(&Command::new("sh").args(["-ec", script]).current_dir(shop.home.path()).output().unwrap());
}

#[test]
#[ignore = "needs Mosquitto and OpenSSL"]
fn a_rig_runs_with_a_password_over_tls_and_the_password_stays_secret() {
    const PASSWORD: &str = "correct-horse";
    let (port, blueprint) = (
        TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port(),
        Blueprint::instant(BoardKind::Native, 10),
    );
    let mut shop = Shop::furnish(Some(format!("mqtts://localhost:{port}")), blueprint);
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    shell(
        &shop,
        &format!(
            "for name in ca other; do openssl req -x509 {key} -subj /CN=$name -keyout $name.key -out $name.pem; done
             openssl req -x509 {key} -subj /CN=broker -keyout broker.key -out broker.pem -CA ca.pem -CAkey ca.key \
                 -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE
             mosquitto_passwd -c -b passwords rig {PASSWORD}
             echo {PASSWORD} > password
             chmod a+r broker.key passwords"
        ),
    );
    // Started as root, Mosquitto becomes another user.
    fs::set_permissions(shop.home.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let configuration = format!(
        "listener {port} 127.0.0.1\ncertfile broker.pem\nkeyfile broker.key\npassword_file passwords\nset_tcp_nodelay true\n"
    );
    fs::write(shop.path("mosquitto.conf"), configuration).unwrap();
    shop.spawn("mosquitto", Command::new("mosquitto").args(["-c", "mosquitto.conf"]).current_dir(shop.home.path()));
    eventually("Mosquitto runs", || shop.log("mosquitto").contains("running"));

    for (of_broker, cause) in [
        ("ca_file = 'ca.pem'", "refuses this login"),
        ("ca_file = 'ca.pem'\nusername = 'rig'\npassword = 'wrong-horse'", "refuses this login"),
        ("ca_file = 'other.pem'\nusername = 'rig'\npassword_file = 'password'", "certificate"),
    ] {
        shop.configure(blueprint, of_broker);
        let error = failure(&shop.run(&["status"]));
        assert!(error.contains(cause) && !error.contains("horse"), "{error}");
    }
    shop.configure(blueprint, &format!("ca_file = 'ca.pem'\nusername = 'rig'\npassword = '{PASSWORD}'"));
    shop.spawn("record", &mut shop.command(&["record", "all.mcap"]));
    shop.spawn("actuator", shop.command(&["actuator", "--record", "actuator.mcap"]).env("SETSORT_LOG", "trace"));
    for node in &NODES[1..] {
        shop.spawn(node, shop.command(&[node]).env("SETSORT_LOG", "trace"));
    }
    shop.await_nodes();
    shop.start();
    shop.finish_pass(0);
    NODES.into_iter().chain(["record"]).for_each(|process| shop.end(process, Signal::SIGTERM));
    let telling = Command::new("grep").args(["-rl", PASSWORD, "."]).current_dir(shop.home.path()).output().unwrap();
    assert_eq!(
        std::collections::BTreeSet::from_iter(stdout(&telling).lines()),
        ["./password", "./setsort.toml"].into()
    );
}

#[test]
#[ignore = "needs Python with paho-mqtt"]
fn the_python_actuator_stands_in_for_ours() {
    let blueprint = Blueprint::instant(BoardKind::Grbl, 6);
    let mut shop = Shop::furnish(outside_broker(), blueprint);
    let mut python = Command::new("python3");
    python
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/examples/actuator.py"))
        .arg("--port")
        .arg(shop.path("port"));
    python.args([
        "--rig",
        &shop.name,
        "--broker-port",
        &shop.address.port.to_string(),
        "--gate",
        "0",
        "--pulse",
        "0.001",
        "--positions",
    ]);
    shop.spawn("actuator", python.args(blueprint.stops().iter().map(|stop| stop.position.unwrap().to_string())));
    NODES[1..].iter().for_each(|node| shop.start_node(node));
    shop.await_nodes();
    shop.start();
    shop.finish_pass(0);
    assert!(stdout(&shop.tub(&["end-pass", "--finish"])).contains("Pack bucket"));
}

#[test]
#[ignore = "needs root, iproute2 and Mosquitto"]
fn nodes_on_hosts_of_their_own_survive_a_partition() {
    struct Namespaces;
    impl Drop for Namespaces {
        fn drop(&mut self) {
            let script = "for name in hub actuator vision-bridge controller; do ip netns del setsort-$name; done";
            Command::new("sh").args(["-c", script]).status().unwrap();
        }
    }
    let mut shop = Shop::furnish(Some("10.0.0.1".to_owned()), Blueprint::instant(BoardKind::Native, 10));
    let _namespaces = Namespaces;
    shell(
        &shop,
        "ip netns add setsort-hub; hub='ip -n setsort-hub'
         $hub link add wire type bridge; $hub address add 10.0.0.1/24 dev wire; $hub link set wire up; $hub link set lo up
         number=1
         for node in actuator vision-bridge controller; do
             ip netns add setsort-$node; number=$((number + 1))
             $hub link add $node type veth peer eth0 netns setsort-$node; $hub link set $node master wire up
             ip -n setsort-$node address add 10.0.0.$number/24 dev eth0; ip -n setsort-$node link set eth0 up
         done
         printf 'listener 1883\\nallow_anonymous true\\nset_tcp_nodelay true\\n' > mosquitto.conf",
    );
    let home = shop.home.path().to_owned();
    let inside = |name: &str, program: &str| {
        let mut command = Command::new("ip");
        command
            .args(["netns", "exec", &format!("setsort-{name}"), program])
            .current_dir(&home)
            .env_remove("SETSORT_DATA_DIR");
        command
    };
    shop.spawn("mosquitto", inside("hub", "mosquitto").args(["-c", "mosquitto.conf"]));
    NODES.into_iter().for_each(|node| shop.spawn(node, inside(node, env!("CARGO_BIN_EXE_setsort")).arg(node)));
    // The operator works at the hub.
    nix::sched::setns(fs::File::open("/run/netns/setsort-hub").unwrap(), nix::sched::CloneFlags::CLONE_NEWNET).unwrap();
    shop.await_nodes();
    shop.start_slowly();
    for node in NODES {
        shell(&shop, &format!("ip link set {node} nomaster"));
        eventually("the node finds itself alone", || shop.log(node).contains("no connection to the broker"));
        eventually("the feeder holds", || shop.rig.with_rig(|rig| !rig.machine.feeder_on));
        shell(&shop, &format!("ip link set {node} master wire"));
        shop.await_pieces(20);
    }
    shop.finish_pass(6);
    println!("{}", stdout(&shop.run(&["status"])));
}

#[test]
#[ignore = "needs Mosquitto and OpenSSL"]
fn the_recipe_for_several_computers_gives_each_node_its_own_topics_alone() {
    let ports =
        [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|free| free.local_addr().unwrap().port());
    let blueprint = Blueprint::instant(BoardKind::Native, 10);
    let mut shop = Shop::furnish(Some(format!("mqtts://127.0.0.1:{}", ports[1])), blueprint);
    let ([plain, secure], deploy) = (ports, concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/mosquitto"));
    shell(
        &shop,
        &format!(
            "chmod 755 .; '{deploy}/share-broker' 127.0.0.1 broker
             cat '{deploy}/setsort.conf' broker/network.conf | sed 's/r 1883 /r {plain} /; s/r 8883$/r {secure} 127.0.0.1/' > mosquitto.conf"
        ),
    );
    shop.spawn("mosquitto", Command::new("mosquitto").args(["-c", "mosquitto.conf"]).current_dir(shop.home.path()));
    eventually("Mosquitto runs", || shop.log("mosquitto").contains("running"));
    let folder = shop.path("broker");
    let login = |user: &str| {
        let lines = fs::read_to_string(folder.join(format!("{user}.env"))).unwrap();
        Vec::from_iter(
            lines
                .lines()
                .filter_map(|line| line.split_once('='))
                .map(|(name, value)| (name.to_owned(), value.to_owned())),
        )
    };
    shop.configure(
        blueprint,
        &format!("ca_file = 'broker/ca.pem'\nusername = 'operator'\npassword = '{}'", login("operator")[1].1),
    );
    for node in NODES {
        shop.spawn(node, shop.command(&[node]).envs(login(node)));
    }
    shop.await_nodes();
    assert!(
        failure(&shop.command(&["stop"]).envs(login("vision-bridge")).output().unwrap()).contains("does not answer")
    );
    let origin = shop.origin();
    assert_eq!(
        common::http::request(&format!("{origin}/act"), &[("Origin", &origin)], Some("act=start&moment=0")).status,
        303
    );
    shop.finish_pass(0);
    assert!(String::from_utf8_lossy(&shop.run(&["doctor"]).stdout).contains("passes a message on"));
}
