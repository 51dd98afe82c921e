mod common;

use common::catalog;
use setsort_catalog::{CatalogBuilder, ColorId, Entry, PartPrices, Popularity, Price, Prices, Role, Set, SetId, Theme};

fn read(text: &str) -> Result<[Price; 4], String> {
    let (file, catalog) = (tempfile::NamedTempFile::new().unwrap(), catalog());
    std::fs::write(&file, text).unwrap();
    let prices = Prices::new(&catalog, Prices::read_listing(&catalog, file.path()).map_err(|e| e.to_string())?.amounts);
    Ok(["10-1", "11-1", "20-1", "30-1"].map(|set| prices.of(catalog.find_set(set).unwrap())))
}

#[test]
fn prices_are_read_as_people_save_them() {
    let files = [
        "set_num,price\n10-1,1234.5\n20-1,7.25\n",
        "Set Number;Price\n10-1;1.234,50 €\n20-1;7,25\n",
        "My prices\n\nprice,note,SET_NUM\n\"$1,234.50\",rare,10\n,,\n7.25,,20-1\n0,,11-1\nn/a,,30-1\n",
        "set_num,Price (USD)\n10-1,1.2345E+03\n20-1,7.25\n11-1,$-\n",
        "set_num\tprice\n10-1\t1 234,5\n20-1\t7,250\n99-1\t3\n",
    ];
    for file in files {
        let [crane, _, boat, _] = read(file).unwrap();
        assert_eq!([crane, boat], [1234.5, 7.25].map(|amount| Price { amount, is_estimate: false }), "{file}");
    }
}

#[test]
fn doubtful_prices_are_refused_with_their_line() {
    let files = [
        ("set_num;price\n10-1;1,234\n", "line 2: \"1,234\" could be 1234 or 1.234"),
        ("set_num,price\n10-1,5\n20-1,-3\n", "line 3: price is \"-3\""),
        ("set_num,price\n10-1,5\n10-1,6\n", "line 3: 10-1 already has another price on line 2"),
        ("set_num,price\n10-1,12,50\n", "line 2: the row has more cells"),
        ("set_num,price\n77-7,5\n", "nothing that it lists"),
        ("set_num,price\n10-1,\n", "no row has a value for price"),
    ];
    for (file, cause) in files {
        let error = read(file).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn counts_and_numbers_are_read_as_spreadsheets_write_them() {
    let (file, catalog) = (tempfile::NamedTempFile::new().unwrap(), catalog());
    for text in ["set;owners\n10.0;5.400\n20;2.000\n", "set,owners\n10,\"5,400\"\n20,2E+03\n"] {
        std::fs::write(&file, text).unwrap();
        let owners = Popularity::read_listing(&catalog, file.path()).unwrap().amounts;
        assert_eq!(Vec::from_iter(owners.into_values()), [5400.0, 2000.0], "{text}");
    }
    std::fs::write(&file, "n\n1.2E+01\n7.00\n1.234\n1.000\n").unwrap();
    let mut read = Vec::new();
    let outcome =
        setsort_catalog::table::read(file.path(), [&["n"]], |[cell]| cell.integer::<u32>().map(|n| read.push(n)));
    assert_eq!((read, outcome.unwrap_err().line), (vec![12, 7, 1234], Some(5)), "1.000 is 1 or 1000");
}

#[test]
fn an_unpriced_set_gets_a_marked_estimate() {
    let [_, reissue, boat, gift_box] = read("set_num,price\n10-1,24\n30-1,500\n").unwrap();
    assert_eq!(reissue, Price { amount: 24.0, is_estimate: true });
    // One known price of 2 a piece pulls the boat's 10 pieces only part of the way from the usual 0.13.
    assert!(boat.is_estimate && (2.0..10.0).contains(&boat.amount), "{boat:?}");
    // The gift box's price is for the boat inside, not for its own brick.
    assert!(gift_box.is_estimate && gift_box.amount < 3.0, "{gift_box:?}");
}

#[test]
fn estimates_learn_size_age_and_theme() {
    let mut builder = CatalogBuilder::default();
    let part = builder.add_part("1", "Brick", None);
    let themes = ["Cheap", "Dear"].map(|name| builder.add_theme(Theme { name: name.into(), parent: None }));
    let mut truth = Vec::new();
    for index in 0..400_u16 {
        let (size, year, theme) =
            (20 + 3 * u32::from(index), 1970 + index * 7 % 50, themes[usize::from(index / 3 % 2)]);
        let set = Set { number: index.to_string(), year, theme: Some(theme), ..Set::default() };
        builder.add_set(set, vec![Entry { part, color: ColorId(0), quantity: size, role: Role::Needed }]);
        truth.push((size as f32).powf(0.8) * 1.03_f32.powi((2020 - year).into()) * if theme == 1 { 3.0 } else { 1.0 });
    }
    let prices = Prices::new(&builder.build().unwrap(), (0..).map(SetId).zip(truth.clone()).step_by(2));
    for (set, truth) in (0..).map(SetId).zip(truth).skip(1).step_by(2) {
        assert!((0.85..1.15).contains(&(prices.of(set).amount / truth)), "{:?} for {truth}", prices.of(set));
    }
}

#[test]
fn a_part_is_priced_by_colour_or_for_all_and_a_figure_by_its_number() {
    let (file, catalog) = (tempfile::NamedTempFile::new().unwrap(), catalog());
    std::fs::write(&file, "Part;Colour;Price\nb2a;;1,50\nb2c;4;9\nFIG-1;;12\n").unwrap();
    let prices = PartPrices::read(&catalog, file.path()).unwrap();
    let of = |part, color| prices.of(catalog.find_element(catalog.find_part(part).unwrap(), ColorId(color)).unwrap());
    assert_eq!([of("b2b", 0), of("b2b", 4), of("b1", 4)], [1.5, 9.0, 0.0]);
    assert_eq!((prices.of_uncatalogued("fig-1"), prices.of_uncatalogued("fig-2")), (Some(12.0), None));
}

#[test]
fn popularity_compares_sets_of_one_year() {
    let folder = common::rewritten(|_, text| text.replace("1999", "1990"));
    let (file, catalog) = (folder.path().join("owners.csv"), setsort_catalog::Catalog::open(folder.path()).unwrap());
    std::fs::write(&file, "Set_ID,Owned\n10-1,30.0\n11-1,10.0\n20-1,9000.0\n").unwrap();
    let popularity = Popularity::new(&catalog, &Popularity::read_listing(&catalog, &file).unwrap().amounts);
    let hundredths =
        ["10-1", "11-1", "20-1"].map(|set| (100.0 * popularity.of(catalog.find_set(set).unwrap())).round());
    assert_eq!(hundredths, [145.0, 55.0, 100.0]);
}
