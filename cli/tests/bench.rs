mod common;

use common::{setsort, stdout};
use serde_json::Value;

#[test]
fn setsort_earns_more_per_machine_hour_than_either_rival() {
    let home = tempfile::tempdir().unwrap();
    let arguments = ["bench", "value", "--made-up", "6000", "--tubs", "1", "--json", "--svg", "value.svg"];
    let rows: Vec<Value> =
        serde_json::from_str(&stdout(&setsort(home.path()).args(arguments).output().unwrap())).unwrap();
    assert_eq!(rows.len(), 21);
    for methods in rows.chunks(3) {
        let [scan, mixture, own] = [0, 1, 2].map(|method| methods[method]["yield"].as_f64().unwrap());
        assert!(0.0 < scan.min(mixture) && scan.max(mixture) < own, "{methods:?}");
    }
    assert!(std::fs::read_to_string(home.path().join("value.svg")).unwrap().contains("camera with habits"));
}

#[test]
fn two_hundred_runs_full_of_faults_keep_a_true_ledger() {
    let home = tempfile::tempdir().unwrap();
    let run =
        |seeds| stdout(&setsort(home.path()).args(["bench", "faults", "--json", "--seeds", seeds]).output().unwrap());
    let report: serde_json::Value = serde_json::from_str(&run("200")).unwrap();
    let faults = report["faults"].as_object().unwrap();
    assert!(faults.len() == 19 && faults.values().all(|count| count.as_u64() >= Some(20)), "{report}");
    assert_eq!(run("4"), run("4"), "a seed reproduces its run");
}

#[test]
fn the_latency_benchmark_times_real_pieces() {
    let home = tempfile::tempdir().unwrap();
    let output =
        setsort(home.path()).args(["bench", "latency", "--json", "--timed", "10", "--pieces", "1"]).output().unwrap();
    let report: serde_json::Value = serde_json::from_str(&stdout(&output)).unwrap();
    let number = |name: &str| report[name].as_f64().unwrap();
    assert!(0.0 < number("p50_ms") && number("p50_ms") <= number("p99_ms") && number("pieces_per_s") > 0.0, "{report}");
    assert_eq!(report["ledger_mismatches"], 0);
}
