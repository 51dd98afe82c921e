mod common;

use std::{collections::BTreeSet, fs};

use common::{catalog, gzip, rewritten, table};
use setsort_catalog::{Catalog, Prices, rebrickable};

/// Part, colour, needs, how many of those are in figures, spares.
fn lines(catalog: &Catalog, set: &str) -> Vec<(String, i32, u16, u16, u16)> {
    let lines = catalog.set(catalog.find_set(set).unwrap()).lines.iter().map(|line| {
        let element = catalog.element(line.element);
        (catalog.part(element.part).number.clone(), element.color.0, line.needs, line.in_figures, line.spares)
    });
    lines.collect()
}

fn error_after(name: &str, from: &str, to: &str) -> String {
    let folder = rewritten(|table, text| if table == name { text.replace(from, to) } else { text });
    let error = rebrickable::import(folder.path()).unwrap_err().to_string();
    error.replace(&format!("{}/", folder.path().display()), "")
}

#[test]
fn a_set_has_its_figures_apart_moulds_merged_and_no_stickers() {
    let expected = [("b1", 4, 5, 0, 1), ("b2b", 0, 3, 0, 0), ("head", 47, 2, 2, 0), ("torso", 4, 2, 2, 0)];
    assert_eq!(lines(&catalog(), "10-1"), expected.map(|(part, a, b, c, d)| (part.to_owned(), a, b, c, d)));
}

#[test]
fn every_version_of_an_inventory_counts_and_shares_its_sets_price() {
    let catalog = catalog();
    let first = catalog.find_set("10-1").unwrap();
    let prices = Prices::new(&catalog, [(first, 24.0)]);
    let describe = |set| (catalog.set(set).title(), catalog.set(set).size(), prices.of(set).amount);
    let versions = Vec::from_iter(catalog.versions(first).map(describe));
    assert_eq!(versions, [("Crane".to_owned(), 12, 24.0), ("Crane (version 2)".to_owned(), 99, 24.0)]);
    assert_eq!(catalog.first_versions().count(), 4);
}

#[test]
fn a_version_that_lists_only_its_figures_is_left_out() {
    let folder = rewritten(|table, text| match table {
        "inventories" => text + "7,3,10-1\n",
        "inventory_minifigs" => text + "7,fig-1,2\n",
        _ => text,
    });
    let catalog = rebrickable::import(folder.path()).unwrap().catalog;
    let versions = catalog.versions(catalog.find_set("10-1").unwrap());
    assert_eq!(Vec::from_iter(versions.map(|set| catalog.set(set).version)), [1, 2]);
}

#[test]
fn a_set_keeps_its_figures_its_own_moulds_and_their_codes() {
    let catalog = catalog();
    let (crane, element) = (catalog.find_set("10-1").unwrap(), |part, color| catalog.element_of(part, color).unwrap());
    let &[(sailor, 2)] = &catalog.set(crane).figures[..] else { panic!("it has two of one figure") };
    let sailor = catalog.figure(sailor);
    assert_eq!(
        (&sailor.name[..], &sailor.parts[..]),
        ("Sailor", &[(element("head", 47), 1), (element("torso", 4), 1)][..])
    );

    let grooved = catalog.set(crane).line(catalog.id_of(element("b2c", 0)).unwrap()).unwrap();
    assert_eq!(catalog.own_moulds(crane, grooved), [(element("b2a", 0), 1), (element("b2b", 0), 2)]);
    assert_eq!(catalog.as_listed(crane, grooved, 2), [(element("b2a", 0), 1), (element("b2b", 0), 1)]);
    assert_eq!(catalog.element_with_code(1001), Some(element("b1", 4)));
}

#[test]
fn a_few_rows_that_refer_to_nothing_are_skipped_with_a_note_and_many_are_refused() {
    let orphans = [
        ("inventory_parts", "77,b1,4,1,f\n"),
        ("inventory_minifigs", "77,fig-1,1\n"),
        ("inventory_sets", "77,20-1,1\n"),
    ];
    for (orphaned, row) in orphans {
        let import = |rows: usize| {
            let folder = rewritten(|name, text| if name == orphaned { text + &row.repeat(rows) } else { text });
            rebrickable::import(folder.path())
        };
        let few = import(4).unwrap();
        assert_eq!(few.catalog, catalog());
        assert!(few.notes[0].contains(&format!("rows of {orphaned}.csv that refer to nothing are skipped: 4")));
        assert!(import(21).unwrap_err().to_string().contains("21 rows refer to nothing"));
    }
    let folder = rewritten(|_, text| text.replace("head,Head,2", "head,Head,99"));
    let import = rebrickable::import(folder.path()).unwrap();
    assert_eq!((lines(&import.catalog, "10-1"), import.notes.len()), (lines(&catalog(), "10-1"), 1));
}

#[test]
fn moulds_merge_through_a_chain_but_alternates_do_not() {
    let catalog = catalog();
    assert_eq!(catalog.part(catalog.find_part("B2C").unwrap()).number, "b2b");
    assert_ne!(catalog.find_part("pin1"), catalog.find_part("pin2"));
}

#[test]
fn sets_with_the_same_needs_are_identical_whatever_their_spares() {
    let catalog = catalog();
    let identical = |set| catalog.identical_to(catalog.find_set(set).unwrap()).collect::<Vec<_>>();
    assert_eq!(identical("10"), [catalog.find_set("11-1").unwrap()]);
    assert_eq!(identical("20-1"), []);
}

#[test]
fn pictures_are_kept_where_the_tables_have_them() {
    let folder = rewritten(|_, text| text.replace('\n', ",http://x/p.jpg\n").replacen("http://x/p.jpg", "img_url", 1));
    let (with, without) = (rebrickable::import(folder.path()).unwrap().catalog, catalog());
    assert_eq!((&with.sets()[0].picture[..], &without.sets()[0].picture[..]), ("http://x/p.jpg", ""));
    assert!(
        with.elements().iter().all(|&element| with.picture(element).is_some() && without.picture(element).is_none())
    );
}

#[test]
fn the_new_layout_and_spreadsheet_habits_give_the_same_catalogue() {
    let changes: [fn(String) -> String; 7] = [
        |text| text.replace(",f\n", ",False\n").replace(",t\n", ",True\n").replace('\n', ",extra\n"),
        |text| text.replace(',', ";").replace("Brick; Long", "Brick, Long"),
        |text| text.replace(',', "\t").replace("Brick\t Long", "Brick, Long"),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| format!("Exported today\n\n{}", text.replace('\n', "\n,,\n\n")),
        |text| text.replacen("id", "ID", 1).replace("_num,", " Num ,"),
        |text| text.trim_end().replace('\n', "\r"),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let folder = rewritten(|_, text| change(text));
        assert_eq!(Catalog::open(folder.path()).unwrap(), catalog(), "change {index}");
    }
}

#[test]
fn gzipped_tables_give_the_same_catalogue_unless_cut_short() {
    let folder = tempfile::tempdir().unwrap();
    for name in rebrickable::TABLES {
        fs::write(folder.path().join(format!("{name}.csv.gz")), gzip(&table(name))).unwrap();
    }
    assert_eq!(Catalog::open(folder.path()).unwrap(), catalog());

    let whole = gzip(&table("inventory_parts"));
    fs::write(folder.path().join("inventory_parts.csv.gz"), &whole[..whole.len() - 12]).unwrap();
    assert!(Catalog::open(folder.path()).unwrap_err().to_string().contains("inventory_parts.csv.gz"));
}

#[test]
fn a_bad_row_is_reported_with_its_file_and_line() {
    assert_eq!(
        error_after("inventory_parts", "1,b2b,0,2,f", "1,b2b,0,two,f"),
        "inventory_parts.csv, line 5: quantity is \"two\", which is not a whole number"
    );
    assert_eq!(
        error_after("inventory_parts", "f\n4,b2c", "f\r\n\r\nfour,b2c"),
        "inventory_parts.csv, line 13: inventory_id is \"four\", which is not a whole number"
    );
    assert!(error_after("sets", "11-1,", "10-1,").starts_with("sets.csv, line 3: set_num"));
    assert!(error_after("sets", "Boat", "Boat, Red").starts_with("sets.csv, line 4: the row has more cells"));
    assert!(error_after("parts", "head,Head", "head,\"Head").starts_with("parts.csv, line 8: a quotation mark"));
    assert!(error_after("colors", "rgb", "shade").starts_with("colors.csv: no header row names rgb"));
    assert!(error_after("colors", "Black", &"x".repeat(100_000)).contains("longer than 64 KiB"));
}

#[test]
fn figures_are_not_dropped_for_want_of_their_table() {
    let folder = rewritten(|_, text| text);
    fs::remove_file(folder.path().join("inventory_minifigs.csv")).unwrap();
    assert!(rebrickable::import(folder.path()).unwrap_err().to_string().contains("no inventory_minifigs.csv"));
}

#[test]
fn a_download_from_before_figures_had_tables_imports() {
    let folder = rewritten(|_, text| text.replace("5,1,fig-1", "5,2,20-1"));
    for name in ["inventory_minifigs", "minifigs", "elements", "part_relationships"] {
        fs::remove_file(folder.path().join(format!("{name}.csv"))).unwrap();
    }
    let import = rebrickable::import(folder.path()).unwrap();
    assert_eq!(import.catalog.set(import.catalog.find_set("10-1").unwrap()).size(), 8);
    assert!(import.notes[0].contains("mould variants"));
}

#[test]
fn a_stored_catalogue_opens_whole_and_a_damaged_one_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let path = setsort_catalog::stored_path(folder.path());
    catalog().save(&path).unwrap();
    assert_eq!(Catalog::open(&path).unwrap(), catalog());

    let stored = fs::read(&path).unwrap();
    for (position, cause) in [(0, "neither a catalogue"), (18, "has format 3"), (60, "damaged")] {
        let mut bytes = stored.clone();
        bytes[position] += 1;
        fs::write(&path, bytes).unwrap();
        assert!(Catalog::open(&path).unwrap_err().to_string().contains(cause), "{cause}");
    }
}

#[test]
fn a_catalogue_stored_in_format_1_still_opens() {
    let path = common::tables().with_file_name("format-1.bin");
    let (old, new) = (Catalog::open(&path).unwrap(), catalog());
    assert_eq!((old.parts(), old.colors(), old.themes()), (new.parts(), new.colors(), new.themes()));
    assert_eq!((old.sets().len(), old.element_with_code(1001)), (4, new.element_with_code(1001)));
    for set in new.first_versions().map(|set| new.set(set)) {
        let same = old.set(old.find_set(&set.number).unwrap());
        assert_eq!((&same.name, same.year, same.theme, same.bundle), (&set.name, set.year, set.theme, set.bundle));
        let sorted = |catalog| BTreeSet::from_iter(lines(catalog, &set.number));
        assert_eq!(sorted(&old), sorted(&new));
    }
    let checksum = u32::from_le_bytes(fs::read(&path).unwrap()[19..23].try_into().unwrap());
    assert_eq!(old.fingerprint(), checksum, "recordings that were made with it name it so");
}

#[test]
fn tables_that_do_not_add_up_are_refused() {
    let import = |rows_per_set: &[usize]| {
        let extra = |row: &dyn Fn(usize) -> String| (100..110).map(row).collect::<String>();
        let folder = rewritten(|name, text| match name {
            "sets" => text + &extra(&|id| format!("{id}-1,Tub,2000,1,60\n")),
            "inventories" => text + &extra(&|id| format!("{id},1,{id}-1\n")),
            "inventory_parts" => {
                text + &extra(&|id| format!("{id},b1,0,60,f\n").repeat(rows_per_set[id % rows_per_set.len()]))
            }
            _ => text,
        });
        rebrickable::import(folder.path()).map(|import| import.notes).map_err(|error| error.to_string())
    };
    assert_eq!(import(&[1]), Ok(vec![]));
    assert!(import(&[0, 1]).unwrap_err().contains("line 6: set 100-1 should have 60 pieces, and its inventory has 0"));
    assert!(import(&[2]).unwrap_err().contains("10 of 10 sets do not add up"));
    assert!(error_after("inventory_minifigs", "1,fig-1,2\n2,fig-1,2\n3,fig-1,1\n", "").contains("is empty"));
}
