mod common;

use common::{setsort, stdout};
use serde_json::Value;

#[test]
fn setsort_earns_more_per_machine_hour_than_either_rival() {
    let home = tempfile::tempdir().unwrap();
    let arguments = ["bench", "value", "--made-up", "6000", "--tubs", "1", "--json", "--svg", "value.svg"];
    let rows: Vec<Value> =
        serde_json::from_str(&stdout(&setsort(home.path()).args(arguments).output().unwrap())).unwrap();
    assert_eq!(rows.len(), 18);
    for methods in rows.chunks(3) {
        let [scan, mixture, own] = [0, 1, 2].map(|method| methods[method]["yield"].as_f64().unwrap());
        assert!(0.0 < scan.min(mixture) && scan.max(mixture) < own, "{methods:?}");
    }
    assert!(std::fs::read_to_string(home.path().join("value.svg")).unwrap().contains("camera with habits"));
}
