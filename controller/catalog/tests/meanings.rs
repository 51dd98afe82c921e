//! What numbers mean, on small made-up tables that have the real ones' oddities.

use std::fs;

use setsort_catalog::{
    Catalog, ColorId, ColorKey, Element,
    bricklink::{Downloads, link},
    rebrickable,
};
use setsort_proto::IdSpace;

/// A part, its name, the colour in which a set has it, and its element code there. Colour 99 is in no set.
type Row = (&'static str, &'static str, i32, u32);

const PARTS: [Row; 24] = [
    ("40a", "Plate 1 x 1 with Thin Clip", 0, 0),
    ("40b", "Plate 1 x 1 with Thick Clip", 0, 0),
    ("42a", "Jumper without Groove", 0, 0),
    ("42b", "Jumper with Groove", 0, 421),
    ("41a", "Slope 45° 2 x 2", 0, 0),
    ("41", "Slope 45° 2 x 2 of Unknown Type", 99, 0),
    ("50", "Cone without Groove", 7, 501),
    ("51", "Cone with Groove", 0, 511),
    ("60", "Hinge [Complete Assembly]", 0, 0),
    ("61", "Hinge Base", 99, 0),
    ("62", "Hinge Top", 99, 0),
    ("63", "Wheel with Black Tyre", 7, 0),
    ("64", "Wheel Hub", 99, 0),
    ("65", "Tyre 43.2 x 22", 99, 0),
    ("70pr1", "Head", 1, 701),
    ("80", "Duplo Chair 2 x 2 x 3", 351, 801),
    ("83", "Duplo Table", 352, 831),
    ("84", "Duplo Bed", 352, 0),
    ("81", "Technic Axle 12", 0, 811),
    ("82", "Rock", 0, 821),
    ("970c03", "Hips and Black Legs", 0, 901),
    ("970c03", "Hips and Black Legs", 1, 902),
    ("970c28", "Hips and Blue Legs", 1, 903),
    ("970x106", "Legs and Orange Hips", 7, 904),
];
const CODES: &str = "50\tLight Gray\t501\n50b\tBlack\t511\n70PB9\tBlue\t701\n80\tDark Pink\t801\n80\tDark Pink\t802\n\
    80\tDark Pink\t803\n81\tBlack\t811\nbigrock\tBlack\t821\n970c00\tBlack\t901\n970c11\tBlue\t902\n970c00\tBlue\t903\n\
    970c09\tOrange\t904\n42a\tBlack\t421\n42b\tBlack\t421\n50\tBlack\t511\n83\tDark Pink\t831\n84\tBlack\t841\n";
const COLORS: &str = "4\tOrange\n7\tBlue\n9\tLight Gray\n11\tBlack\n47\tDark Pink\n94\tMedium Dark Pink\n";
const MEASURES: &str = "bigrock\toldrock, 8200\t12.5\t4 x 10 x 6\n81\t\t?\t? x ? x ?\n70PB9\t\t0.5\t\n";

fn catalog() -> Catalog {
    let rows = |row: &dyn Fn(&Row) -> Option<String>| String::from_iter(PARTS.iter().filter_map(row));
    let parts = rows(&|&(part, name, _, code)| (code != 902).then(|| format!("{part},{name},1\n")));
    let lines = rows(&|&(part, _, color, _)| (color != 99).then(|| format!("1,{part},{color},1,f\n")));
    let codes = rows(&|&(part, _, color, code)| (code > 0).then(|| format!("{code},{part},{color},d{part}\n")));
    let colors =
        "0,Black,0,f\n1,Blue,0,f\n7,Light Gray,0,f\n25,Orange,0,f\n351,Medium Dark Pink,0,f\n352,Rare Pink,0,f\n";
    let files = [
        ("colors.csv", format!("id,name,rgb,is_trans\n{colors}")),
        ("part_categories.csv", "id,name\n1,Any\n".to_owned()),
        ("parts.csv", format!("part_num,name,part_cat_id\n{parts}")),
        (
            "part_relationships.csv",
            "rel_type,child_part_num,parent_part_num\nM,50,51\nB,61,60\nB,62,60\nB,64,63\nB,65,63\n".into(),
        ),
        ("elements.csv", format!("element_id,part_num,color_id,design_id\n{codes}802,80,351,\n803,80,351,\n")),
        ("sets.csv", "set_num,name,year,theme_id,num_parts\n1-1,All,2000,1,15\n".to_owned()),
        ("inventories.csv", "id,version,set_num\n1,1,1-1\n".to_owned()),
        ("inventory_parts.csv", format!("inventory_id,part_num,color_id,quantity,is_spare\n{lines}1,51,1,1,f\n")),
        ("codes.txt", format!("Item No\tColor\tCode\n{CODES}")),
        ("colors.txt", format!("Color ID\tColor Name\n{COLORS}")),
        ("parts.txt", format!("Number\tAlternate Item Number\tWeight (in Grams)\tDimensions\n{MEASURES}")),
    ];
    let (folder, mut downloads) = (tempfile::tempdir().unwrap(), Downloads::default());
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
        if name.ends_with(".txt") {
            downloads.read(&folder.path().join(name)).unwrap();
        }
    }
    link(rebrickable::import(folder.path()).unwrap().catalog, &downloads).unwrap().0
}

fn meant(catalog: &Catalog, ids: IdSpace, number: &str, color: i32) -> Vec<String> {
    let elements = catalog.elements_meant(ids, number, catalog.color_numbered(ids, color).unwrap());
    elements.iter().map(|(element, _)| format!("{} {}", catalog.part(element.part).number, element.color.0)).collect()
}

#[test]
fn a_number_may_lack_its_mould_letter_or_be_a_former_one() {
    let catalog = catalog();
    let ours = |number| meant(&catalog, IdSpace::Rebrickable, number, 0);
    assert_eq!(ours("40"), ["40a 0", "40b 0"]);
    assert_eq!([ours("41"), ours("81B"), ours("d81"), ours("40b")], [["41a 0"], ["81 0"], ["81 0"], ["40b 0"]]);
    assert_eq!([ours("4"), ours("81z"), ours("40c")], [[""; 0]; 3]);

    let theirs = |number, color| meant(&catalog, IdSpace::BrickLink, number, color);
    assert_eq!([theirs("70cpb9", 7), theirs("81b", 11), theirs("OldRock", 11)], [["70pr1 1"], ["81 0"], ["82 0"]]);
}

#[test]
fn a_part_in_a_colour_that_no_set_has_is_still_that_part() {
    let catalog = catalog();
    assert_eq!(meant(&catalog, IdSpace::Rebrickable, "82", 25), ["82 25"]);
    assert_eq!(meant(&catalog, IdSpace::BrickLink, "bigrock", 4), ["82 25"]);
    assert_eq!(catalog.bricklink().ids_of(catalog.element_of("82", 25).unwrap()), Some(("bigrock", 4)));
}

#[test]
fn bricklinks_ids_map_by_part_and_colour_together() {
    let catalog = catalog();
    let cases = [
        (("970c00", 7), ("970c28", 1)),
        (("970c00", 11), ("970c03", 0)),
        (("970c11", 7), ("970c03", 1)),
        (("970c09", 4), ("970x106", 7)),
        (("70PB9", 7), ("70pr1", 1)),
        (("80", 47), ("80", 351)),
        (("84", 47), ("84", 352)),
        (("50", 9), ("50", 7)),
        (("50b", 11), ("51", 0)),
    ];
    for (theirs, (part, color)) in cases {
        assert_eq!(meant(&catalog, IdSpace::BrickLink, theirs.0, theirs.1), [format!("{part} {color}")]);
        assert_eq!(catalog.bricklink().ids_of(catalog.element_of(part, color).unwrap()), Some(theirs));
    }
    let back = |part, color| catalog.bricklink().ids_of(catalog.element_of(part, color).unwrap());
    assert_eq!(back("970x106", 0), None, "the colour is that of the hips there, and of the legs here");
    assert_eq!(back("82", 351), Some(("bigrock", 47)), "the codes overrule the equal name");
    assert_eq!(catalog.color_named(IdSpace::BrickLink, "dark pink"), Some(ColorKey::BrickLink(47)));
}

#[test]
fn a_code_that_bricklink_gives_to_several_moulds_changes_no_number() {
    let catalog = catalog();
    for (theirs, ours) in [("42a", "42a"), ("42b", "42b"), ("50", "50"), ("50b", "51")] {
        assert_eq!(meant(&catalog, IdSpace::BrickLink, theirs, 11)[0], format!("{ours} 0"));
        assert_eq!(catalog.bricklink().ids_of(catalog.element_of(ours, 0).unwrap()), Some((theirs, 11)));
    }
}

#[test]
fn only_parts_that_share_an_assemblys_colour_are_its_halves() {
    let catalog = catalog();
    let half = |part, color| catalog.as_half(catalog.element_of(part, color).unwrap());
    let base = half("61", 0).unwrap();
    assert_eq!(catalog.element(base.assembly), catalog.element_of("60", 0).unwrap());
    assert_eq!(half("62", 0), Some(base.other()));
    assert_eq!(
        catalog.element_of_half(base.other()),
        Element { part: catalog.find_part("62").unwrap(), color: ColorId(0) }
    );
    assert_eq!([half("61", 1), half("64", 7)], [None; 2]);
}

#[test]
fn a_parts_length_comes_from_its_size_its_name_or_its_weight() {
    let catalog = catalog();
    let length = |part| catalog.length_mm(catalog.find_mould(part).unwrap()).map(f32::round);
    assert_eq!(["82", "41a", "65", "80", "81", "70pr1"].map(length), [80.0, 16.0, 43.0, 58.0, 96.0, 19.0].map(Some));
    assert_eq!((length("60"), catalog.part(catalog.find_part("82").unwrap()).grams), (None, Some(12.5)));
}
