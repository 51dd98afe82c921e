//! Files as people really save them. Those in `files/` are made up; `released/` was written by setsort 0.1.0.

mod common;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Output,
};

use common::{failure, setsort, stdout};
use serde_json::{Value, json};
use tempfile::TempDir;

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

/// A user's home, with a catalogue.
struct Home(TempDir);

impl Home {
    fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// The tiny catalogue, with the sets, parts and codes that the files name.
    fn stocked() -> Self {
        let more = [
            ("colors.csv", "14,Yellow,F2CD37,False\n15,White,FFFFFF,False\n"),
            (
                "sets.csv",
                "7140-1,Fighter,1999,1,30\n6848-1,Pursuer,1988,1,0\n6848-2,Shuttle,1985,1,0\n30240-1,Hunter,2013,1,0\n",
            ),
            ("inventories.csv", "4,1,7140-1\n"),
            (
                "inventory_parts.csv",
                "4,3020,15,25,f\n4,3626cpr1,14,1,f\n4,3626cpr2,14,1,f\n4,3068bpr3,15,1,f\n4,3709,0,1,f\n4,60475a,0,1,f\n",
            ),
            (
                "elements.csv",
                "300121,3001,4\n201,3626cpr1,14\n202,3626cpr2,14\n203,3068bpr3,15\n204,3709,0\n205,60475a,0\n",
            ),
            ("bl/colors.txt", "1\tWhite\n3\tYellow\n"),
            (
                "bl/codes.txt",
                "3626pb0267\tYellow\t201\n3626pb0273\tYellow\t202\n3068pb1105\tWhite\t203\n3709\tBlack\t204\n60475\tBlack\t205\n",
            ),
            ("parts.csv", ""),
            ("part_categories.csv", ""),
        ];
        let home = Self::empty();
        fs::create_dir_all(home.0.path().join("tables/bl")).unwrap();
        for (name, rows) in more {
            home.write(&format!("tables/{name}"), fs::read_to_string(fixture("files/tiny").join(name)).unwrap() + rows);
        }
        stdout(&home.run("catalog import tables tables/bl"));
        home
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    /// A word that starts with `@` is a path in `files/`.
    fn command(&self, words: &str) -> std::process::Command {
        let argument = |word: &str| word.strip_prefix('@').map_or(word.into(), |name| fixture("files").join(name));
        let mut command = setsort(self.0.path());
        command.args(words.split(' ').map(argument));
        command
    }

    fn run(&self, words: &str) -> Output {
        self.command(words).output().unwrap()
    }

    fn identify(&self, file: &str) -> Value {
        serde_json::from_str(&stdout(&self.run(&format!("identify --json {file}")))).unwrap()
    }
}

fn stderr(output: &Output) -> String {
    stdout(output);
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn first_set(report: &Value) -> Value {
    let set = &report["sets"][0];
    json!([set["set"], set["version"], set["missing_pieces"], set["counted"]])
}

#[test]
fn a_row_that_refers_to_nothing_is_skipped_with_a_note() {
    assert!(stderr(&Home::empty().run("catalog import @orphan")).contains("inventory_sets.csv that refer to nothing"));
}

#[test]
fn legs_in_bricklinks_ids_and_a_second_version_make_complete_sets() {
    let home = Home::empty();
    stdout(&home.run("catalog import @tiny @tiny/bl"));
    assert_eq!(first_set(&home.identify("@blue-legs.xml")), json!(["1-1", 1, 0, true]));
    assert_eq!(first_set(&home.identify("@second-version.csv")), json!(["2-1", 2, 0, true]));
}

#[test]
fn every_list_gives_its_pieces() {
    let home = Home::stocked();
    let brickset = "SetNumber,PartID,Quantity,Colour,Category,DesignID,PartName,ImageURL,SetCount\n\
        \"1-1\",300121,2,\"Bright Red\",\"Bricks\",3001,\"Brick 2X4\",\"\",9\n\"1-1\",999,1,\"Dark Green\",\"Bricks\",3001,\"Brick 2X4\",\"\",9\n";
    home.write("brickset.csv", brickset);
    home.write("newer.csv", brickset.replace("PartID,Quantity", "ElementID,Qty"));
    home.write("no-code.csv", brickset.replace(",999,", ",,"));
    home.write("no-colour.csv", "Item No,Color,Qty\n3001,Red,2\nstk1,(Not Applicable),1\n");
    home.write("negative.csv", "Part,Color,Quantity\n3001,4,\"1,000\"\n3003,4,-3\n3004,4,\n3004,,1\n,,1001\n");
    let utf16 = "\u{feff}Part;Color;Quantity\n3001;4;1\u{a0}000\n".encode_utf16().flat_map(u16::to_be_bytes);
    home.write("big-endian.csv", Vec::from_iter(utf16));
    // Each with its pieces, the unknown among them, and its notes.
    let lists = [
        ("@old-ids.xml", 6, 0, 0),
        ("@qty-minus-one.bsx", 10, 0, 1),
        ("@qty-minus-two.bsx", 10, 0, 1),
        ("@studio.csv", 2, 0, 0),
        ("@pick-a-brick.csv", 2, 0, 0),
        ("@itemno-colour-name.csv", 2, 0, 0),
        ("@custom-lot.xml", 11, 1, 0),
        ("@qty-comma.xml", 1200, 0, 0),
        ("@bare-ampersand.xml", 2, 0, 0),
        ("@empty-tag.xml", 1, 0, 0),
        ("@excel-unicode.txt", 2, 0, 0),
        ("@utf16.xml", 2, 0, 0),
        ("@latin1.xml", 2, 0, 0),
        ("brickset.csv", 3, 1, 0),
        ("newer.csv", 3, 1, 0),
        ("no-code.csv", 3, 1, 0),
        ("no-colour.csv", 3, 1, 0),
        ("negative.csv", 1001, 1, 1),
        ("big-endian.csv", 1000, 0, 0),
    ];
    for (file, pieces, unknown, notes) in lists {
        let report = home.identify(file);
        let found = json!([report["pieces"], report["unknown_pieces"], report["notes"].as_array().unwrap().len()]);
        assert_eq!(found, json!([pieces, unknown, notes]), "{file}");
    }
    home.write("colourless.csv", "Part,Quantity\n3001,2\n");
    assert!(failure(&home.run("identify colourless.csv")).contains("neither a color nor an element_id"));
}

#[test]
fn former_ids_are_todays_parts() {
    let report = Home::stocked().identify("@old-ids.xml --set 7140 --least 0");
    let fighter = report["sets"].as_array().unwrap().iter().find(|set| set["set"] == "7140-1").unwrap();
    assert_eq!(Vec::from_iter(fighter["missing"].as_array().unwrap().iter().map(|lot| &lot["part"])), ["3020"]);
}

#[test]
fn prices_are_read_as_brickset_and_spreadsheets_write_them() {
    let home = Home::stocked();
    home.write("mine.csv", "SetID,Number,Variant,Value new (USD),Value used (USD)\n6848,7140,1,200,54\n");
    home.write("older.csv", "Number,RRP (USD),UsedValue(USD)\n7140-1,30,54\n");
    home.write("pounds.csv", b"set;price\n7140;\xa354,00\n6848;1\xa0200,00\xa0\x80\n");
    for file in ["@brickset.csv --popularity @brickset.csv", "@prices-1252.csv", "mine.csv", "older.csv", "pounds.csv"]
    {
        assert!(
            stdout(&home.run(&format!("catalog show 7140 --prices {file}"))).contains("\nPrice: 54.00\n"),
            "{file}"
        );
    }
    home.write("owners.csv", "Number,OwnCount\n7140-1,\"9,000\"\n");
    for file in ["@brickset.csv", "owners.csv"] {
        assert!(stdout(&home.run(&format!("catalog show 7140 --popularity {file}"))).contains("9000 owners"), "{file}");
    }
    home.write("new-only.csv", "Number,BrickLinkSoldPriceNew\n7140-1,200\n");
    assert!(failure(&home.run("catalog show 7140 --prices new-only.csv")).contains("bricklink_sold_price_used"));
    let show = |set| stdout(&home.run(&format!("catalog show {set} --prices @number-variant.csv")));
    assert!(show("6848-1").contains("(estimated)") && show("6848-2").contains("\nPrice: 30.00\n"));
    for command in ["catalog show 7140", "identify @studio.csv"] {
        let warning = stderr(&home.run(&format!("{command} --prices @prices-excel-dates.csv")));
        assert!(warning.contains("lacks 2 of its sets, such as \"Jan-40\""), "{command}");
    }
}

#[test]
fn a_wanted_lists_colour_9999_is_any() {
    let (home, pieces) = (Home::stocked(), fs::File::open(fixture("files/wanted-pieces.jsonl")).unwrap());
    let replies = stdout(&home.command("pipe --config @wanted-any-colour.toml").stdin(pieces).output().unwrap());
    assert_eq!(replies.replace(|c: char| !c.is_ascii_digit(), ""), "550");
}

#[test]
fn what_the_first_release_stored_opens_whole() {
    let home = Home::empty();
    home.write("setsort.toml", "data_dir = '.'");
    for name in ["catalog.bin", "bricklink.json"] {
        home.write(name, fs::read(fixture("released").join(name)).unwrap());
    }
    home.write(
        "added.xml",
        fs::read_to_string(fixture("files/blue-legs.xml"))
            .unwrap()
            .replace(">5<", ">7<")
            .replace("970c00</ITEMID><COLOR>7</COLOR><QTY>1", "x9</ITEMID><COLOR>11</COLOR><QTY>2"),
    );
    assert!(stderr(&home.run("catalog info")).contains("imported by setsort 0.1.0"));
    assert_eq!(first_set(&home.identify("added.xml")), json!(["3-1", 1, 0, true]));

    stdout(&home.run("catalog import @tiny/bl"));
    assert!(stderr(&home.run("catalog info")).contains("imported by setsort 0.1.0"));

    // The downloads that it kept apply to the next import.
    stdout(&home.run("catalog import @tiny"));
    assert_eq!(first_set(&home.identify("added.xml")), json!(["3-1", 1, 0, true]));
    assert_eq!(first_set(&home.identify("@blue-legs.xml")), json!(["1-1", 1, 0, true]));

    home.write("old.mcap", fs::read(fixture("released/recording.mcap")).unwrap());
    let orders = stdout(&home.run("tail old.mcap --topic controller/orders"));
    assert!(orders.contains("\"with_figures\":["), "{orders}");
    assert!(stdout(&home.run("replay old.mcap --check --node actuator")).starts_with("The actuator made all"));
    stdout(&home.run("replay old.mcap --renew"));
    assert!(stdout(&home.run("replay old.mcap --check")).starts_with("The controller made all"));
}
