//! `identify`, `sweeps` and `study`

mod common;

use std::{fs, path::Path};

use common::{failure, setsort, stdout};
use serde_json::{Value, json};
use setsort_catalog::{CatalogBuilder, Color, ColorId, Entry, Role, Set};

const NAME: &str = "=HYPERLINK(\"x\") Crane";

/// Forty sets of thirty parts each, two of every part.
fn stock_catalog(home: &Path) {
    let mut builder = CatalogBuilder::default();
    builder.add_color(Color { id: ColorId(4), name: "Red".into(), rgb: [200, 0, 0], transparent: false });
    for set in 0..40 {
        let mut entry = |part: u32| {
            let part = builder.add_part(&format!("p{}", 30 * set + part), "Brick", None);
            Entry { part, color: ColorId(4), quantity: 2, role: Role::Needed }
        };
        let entries = (0..30).map(&mut entry).collect();
        builder.add_set(Set { number: format!("{set}-1"), name: NAME.into(), year: 2000, ..Set::default() }, entries);
    }
    builder.build().unwrap().save(&home.join("catalog.bin")).unwrap();
    fs::write(home.join("prices.csv"), "set_num,price\n0-1,40\n1-1,20\n").unwrap();
    fs::write(home.join("setsort.toml"), "data_dir = '.'\ncontroller.prices = 'prices.csv'").unwrap();
}

#[test]
fn a_list_in_any_format_gives_its_sets_their_missing_pieces_and_its_unknown_parts() {
    let home = tempfile::tempdir().unwrap();
    stock_catalog(home.path());
    let run = |arguments: &[&str]| setsort(home.path()).arg("identify").args(arguments).output().unwrap();
    let lots = Vec::from_iter((0..59).map(|part| (format!("p{part}"), 2)).chain([("nothing".to_owned(), 7)]));
    let write = |name: &str, frame: [&str; 2], row: fn(&(String, u32)) -> String| {
        fs::write(
            home.path().join(name),
            format!("{}{}{}", frame[0], String::from_iter(lots.iter().map(row)), frame[1]),
        )
        .unwrap()
    };
    write("a.csv", ["Part,Color,Quantity\n", ""], |(part, n)| format!("{part},4,{n}\n"));
    write("b.csv", ["My pile\n\nquantity;COLOR;part\r\n", "\r\n1.25E+02;;Total\r\n"], |(part, n)| {
        format!("{n}.000E+00;red;{part}\r\n")
    });
    write("c.bsx", ["<BrickStoreXML><Inventory>", "</Inventory></BrickStoreXML>"], |(part, n)| {
        format!(
            "<Item><ItemID>{part}</ItemID><ItemTypeID>P</ItemTypeID><ColorID>5</ColorID><ColorName>Red</ColorName><Qty>{n}</Qty></Item>"
        )
    });
    write("d.xml", ["<INVENTORY>", "</INVENTORY>"], |(part, n)| {
        format!("<ITEM><ITEMTYPE>P</ITEMTYPE><ITEMID>{part}</ITEMID><COLOR>5</COLOR><MINQTY>{n}</MINQTY></ITEM>")
    });
    assert!(failure(&run(&["d.xml"])).contains("import its colors.txt"));
    fs::write(home.path().join("colors.txt"), "Color ID\tColor Name\tRGB\n5\tRed\tB30006\n").unwrap();
    stdout(&setsort(home.path()).args(["catalog", "import", "colors.txt"]).output().unwrap());

    for (file, method) in [("a.csv", "finite"), ("b.csv", "finite"), ("c.bsx", "em"), ("d.xml", "gibbs")] {
        let report: Value = serde_json::from_str(&stdout(&run(&[file, "--json", "--method", method]))).unwrap();
        let sets = report["sets"].as_array().unwrap();
        let rows = Value::from_iter(sets.iter().map(|set| json!([set["set"], set["missing_pieces"], set["counted"]])));
        assert_eq!(rows, json!([["0-1", 0, true], ["1-1", 2, true]]), "{file}");
        assert_eq!((&sets[0]["worth"], &sets[1]["missing"][0]["part"]), (&json!(40.0), &json!("p59")));
        assert_eq!(
            (&report["pieces"], &report["unknown_pieces"], &report["unknown"][0]["part"]),
            (&json!(125), &json!(7), &json!("nothing"))
        );
    }
    let table = stdout(&run(&["a.csv"]));
    assert!(table.contains("2  Red Brick (p59)") && table.contains("7 unknown pieces"), "{table}");
    assert!(stdout(&run(&["a.csv", "--csv"])).contains("\n0-1,\"'=HYPERLINK("));
    assert!(failure(&run(&["prices.csv"])).contains("prices.csv"));
}

#[test]
fn sweeps_answers_in_words_json_and_a_picture() {
    let home = tempfile::tempdir().unwrap();
    let run = |arguments: &str| setsort(home.path()).arg("sweeps").args(arguments.split(' ')).output().unwrap();
    let json: Value = serde_json::from_str(&stdout(&run("135 48 11 --model constant --json --svg left.svg"))).unwrap();
    assert_eq!([&json["remaining"]["low"], &json["remaining"]["high"], &json["total"]["high"]], [1, 14, 208]);
    assert!(fs::read_to_string(home.path().join("left.svg")).unwrap().contains("95% from 1 to 14"));

    let words = stdout(&run("135 48 11 4 3 0"));
    assert!(words.contains("Any left    57.7%") && words.contains("Stop.") && words.contains('█'), "{words}");
    assert!(stdout(&run("135")).contains("One sweep cannot show"));
    assert!(stdout(&run("10 20 40")).contains("Sweep until they fall"));
    assert!(failure(&run("0 0")).contains("no sweep found anything"));
}

#[test]
fn a_study_writes_every_cell_of_its_grid_and_a_plot() {
    for tubs in ["original", "finite"] {
        let home = tempfile::tempdir().unwrap();
        let arguments = ["study", "--made-up", "1500", "--trials", "1", "--iterations", "20", "--tubs", tubs];
        assert!(stdout(&setsort(home.path()).args(arguments).output().unwrap()).contains("gibbs from em"));
        let table = fs::read_to_string(home.path().join("study.csv")).unwrap();
        assert_eq!(table.lines().count(), 1 + 8 * 3 * 3 * 2);
        assert!(table.contains("\nem,false,1,1000,1000,20,1,1.00000,"), "{table}");
        assert!(fs::read_to_string(home.path().join("study.svg")).unwrap().contains("Candidate sets"));
    }
}

#[test]
fn rules_in_the_settings_collect_a_set_and_what_a_wanted_list_still_lacks() {
    let home = tempfile::tempdir().unwrap();
    stock_catalog(home.path());
    let item = "<ITEM><ITEMTYPE>P</ITEMTYPE><ITEMID>p90</ITEMID><MINQTY>3</MINQTY><QTYFILLED>2</QTYFILLED></ITEM>";
    fs::write(home.path().join("wanted.xml"), format!("<INVENTORY>{item}</INVENTORY>")).unwrap();
    let rules = "leftovers = [{ name = 'list', wanted_list = 'wanted.xml', bucket = 3 }, { name = 'set', set = 1, bucket = 2 }, { name = 'red', colours = [4] }]";
    fs::write(home.path().join("setsort.toml"), format!("data_dir = '.'\n[controller]\nmethod = 'rules'\n{rules}"))
        .unwrap();
    let pieces = [90, 90, 30, 30, 30, 0].map(|part| {
        format!("{}\n", json!({ "op": "piece", "parts": [[format!("p{part}"), 0.9]], "colors": [[4, 1]] }))
    });
    fs::write(home.path().join("lines"), format!("{}\n{}", json!({ "op": "start", "buckets": 4 }), pieces.concat()))
        .unwrap();
    let replies = stdout(
        &setsort(home.path()).arg("pipe").stdin(fs::File::open(home.path().join("lines")).unwrap()).output().unwrap(),
    );
    assert_eq!(replies.replace(|c: char| !c.is_ascii_digit(), ""), "312211", "{replies}");
}

#[test]
fn an_endless_xml_file_is_refused() {
    let home = tempfile::tempdir().unwrap();
    setsort_sim::made_up_catalog(100).catalog.save(&home.path().join("catalog.bin")).unwrap();
    std::os::unix::fs::symlink("/dev/zero", home.path().join("endless.xml")).unwrap();
    let output = setsort(home.path()).args(["identify", "endless.xml", "--catalog", "catalog.bin"]).output().unwrap();
    assert!(failure(&output).contains("larger than 256 MiB"));
}
